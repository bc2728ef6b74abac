//! The text of every file, and the way from a token back to its line and its macros.

use crate::names::Symbol;
use crate::tree::Location;
use bumpalo::Bump;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

/// Where a token is spelt, and which macro call put it where it is now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pos {
    /// All files share one range of offsets.
    pub offset: u32,
    /// One more than an index into [`Sources::expansions`], or 0.
    pub expansion: u32,
}

#[derive(Clone, Copy)]
pub struct Expansion {
    pub name: Symbol,
    pub call: Pos,
    /// The offset of the outermost call.
    root: u32,
}

struct File<'a> {
    start: u32,
    text: &'a str,
    /// Where each line of the file as it was saved starts in `text`.
    lines: Vec<u32>,
    /// The index of a line and its location: the first line, and each that follows a `#line`.
    marks: Vec<(u32, Location)>,
}

/// A line of a file.
#[derive(Clone, Default)]
pub struct Line<'a> {
    pub offsets: Range<u32>,
    pub text: &'a str,
    pub location: Location,
}

#[derive(Default)]
pub struct Sources<'a> {
    files: Vec<File<'a>>,
    expansions: Vec<Expansion>,
    pub names: Vec<String>,
    name_ids: FxHashMap<String, u32>,
    /// Neighbouring tokens mostly share a line.
    recent: Line<'a>,
}

impl<'a> Sources<'a> {
    /// The number of offsets in use.
    pub fn len(&self) -> usize {
        self.files.last().map_or(0, |file| file.start as usize + file.text.len() + 1)
    }

    /// Adds a file, and returns its first offset and its text with continued lines joined.
    pub fn add(&mut self, name: &str, text: Cow<'a, str>, arena: &'a Bump) -> (u32, &'a str) {
        let (joined, lines) = join_lines(&text);
        let text = match joined.map_or(text, Cow::Owned) {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => arena.alloc_str(&text),
        };
        let (start, first) = (self.len() as u32, Location { file: self.name_id(name), line: 1 });
        self.files.push(File { start, text, lines, marks: vec![(0, first)] });
        (start, text)
    }

    fn name_id(&mut self, name: &str) -> u32 {
        *self.name_ids.entry(name.into()).or_insert_with(|| {
            self.names.push(name.into());
            self.names.len() as u32 - 1
        })
    }

    /// The indices of the file and the line that hold `offset`.
    pub fn find(&self, offset: u32) -> (usize, usize) {
        let index = self.files.partition_point(|file| file.start <= offset) - 1;
        let file = &self.files[index];
        (index, file.lines.partition_point(|&start| start <= offset - file.start) - 1)
    }

    /// Gives a number, and perhaps another file name, to the line after the one that holds `offset`.
    pub fn renumber(&mut self, offset: u32, line: u32, name: Option<&str>) {
        let file = match name {
            Some(name) => self.name_id(name),
            None => self.line(offset).location.file,
        };
        let (index, before) = self.find(offset);
        self.files[index].marks.push((before as u32 + 1, Location { file, line }));
    }

    pub fn line(&self, offset: u32) -> Line<'a> {
        let (file, index) = self.find(offset);
        let file = &self.files[file];
        let start = file.lines[index];
        let end = file.lines.get(index + 1).copied().unwrap_or(file.text.len() as u32 + 1);
        let (marked, mark) = file.marks[file.marks.partition_point(|mark| mark.0 as usize <= index) - 1];
        Line {
            offsets: file.start + start..file.start + end,
            text: &file.text[start as usize..file.text.len().min(end as usize)],
            location: Location { line: mark.line.saturating_add(index as u32 - marked), ..mark },
        }
    }

    pub fn expansion(&self, pos: Pos) -> Option<Expansion> {
        Some(self.expansions[pos.expansion.checked_sub(1)? as usize])
    }

    /// The offset of the outermost macro call that `pos` came from, or else its own.
    pub fn root(&self, pos: Pos) -> u32 {
        self.expansion(pos).map_or(pos.offset, |expansion| expansion.root)
    }

    /// Records a macro call, and returns the value of [`Pos::expansion`] for the tokens of its body.
    pub fn add_expansion(&mut self, name: Symbol, call: Pos) -> u32 {
        self.expansions.push(Expansion { name, call, root: self.root(call) });
        self.expansions.len() as u32
    }

    pub fn location(&mut self, pos: Pos) -> Location {
        let offset = self.root(pos);
        if !self.recent.offsets.contains(&offset) {
            self.recent = self.line(offset);
        }
        self.recent.location
    }
}

/// C's first phase of translation. A byte that is not UTF-8 becomes an octal escape, which a comment ignores and a
/// string turns back into the byte.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut text = std::str::from_utf8(bytes).map_or_else(|_| Cow::Owned(escape_invalid(bytes)), Cow::Borrowed);
    if memchr::memchr(b'\n', bytes).is_none() && memchr::memchr(b'\r', bytes).is_some() {
        text = Cow::Owned(text.replace('\r', "\n"));
    }
    if memchr::memchr_iter(b'?', bytes).any(|at| bytes.get(at + 1) == Some(&b'?')) {
        for (last, meaning) in "=(/)'<!>-".chars().zip(["#", "[", "\\", "]", "^", "{", "|", "}", "~"]) {
            text = Cow::Owned(text.replace(&format!("??{last}"), meaning));
        }
    }
    text
}

fn escape_invalid(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\{byte:o}");
        }
    }
    text
}

/// C's second phase. Returns the text without its backslash-newlines, if it has any, and where its lines start.
fn join_lines(text: &str) -> (Option<String>, Vec<u32>) {
    let (mut joined, mut copied, mut start) = (String::new(), 0, 0);
    let mut lines = Vec::with_capacity(text.len() / 32 + 1);
    lines.push(0);
    for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
        if let Some(kept) = text[start..end].trim_ascii_end().strip_suffix('\\') {
            joined.push_str(&text[copied..start + kept.len()]);
            copied = end + 1;
        }
        start = end + 1;
        lines.push((joined.len() + start - copied) as u32);
    }
    ((copied > 0).then(|| joined + &text[copied..]), lines)
}
