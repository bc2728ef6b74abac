//! Finding the files that a source may include.
//!
//! Another driver may take other branches of an `#if`, so every `#include` in the text counts. Only one whose name comes
//! from a macro needs a preprocessor.

use cranecl_clc_frontend::{self as frontend, Files, Resolver};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use frontend::normalise;

/// The words of build options, with their quotes. A separate value is joined to its `-I` or `-D`.
pub fn words(options: &str) -> Vec<String> {
    let (mut words, mut word, mut quote, mut is_escaped) = (Vec::new(), String::new(), None, false);
    for character in options.chars() {
        match character {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            '"' | '\'' if quote.is_none() => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            _ if character.is_whitespace() && quote.is_none() => {
                if !matches!(word.as_str(), "" | "-I" | "-D" | "-U") {
                    words.push(std::mem::take(&mut word));
                }
                continue;
            }
            _ => {}
        }
        word.push(character);
    }
    words.extend((!word.is_empty()).then_some(word));
    words
}

/// The folder of a `-I` word.
pub fn include_folder(word: &str) -> Option<PathBuf> {
    frontend::Options::parse(word).ok()?.include_dirs.pop()
}

/// The options that our own front end knows.
pub fn known_options(options: &str) -> frontend::Options {
    let known: Vec<_> = words(options).into_iter().filter(|word| frontend::Options::parse(word).is_ok()).collect();
    frontend::Options::parse(&known.join(" ")).unwrap_or_default()
}

/// Runs our front end, on a stack that is large enough for it.
pub fn with_front_end<T: Send>(job: impl FnOnce() -> T + Send) -> Option<T> {
    let builder = std::thread::Builder::new().stack_size(frontend::limits::STACK_BYTES);
    std::thread::scope(|scope| builder.spawn_scoped(scope, job).ok()?.join().ok())
}

/// Where the name of each `#include` is in a text, or `None` for one that is computed.
pub fn directives(text: &[u8]) -> impl Iterator<Item = Option<Range<usize>>> {
    let mut end = 0;
    text.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')).filter_map(move |line| {
        end += line.len();
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let rest = line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start().strip_prefix(b"include")?;
        let name = match rest.trim_ascii_start() {
            [b'"' | b'<', name @ ..] => name,
            _ => return Some(None),
        };
        let start = end - name.len();
        Some(name.iter().position(|byte| matches!(byte, b'"' | b'>')).map(|length| start..start + length))
    })
}

struct Search<'a> {
    folder: &'a Path,
    embedded: &'a [(&'a str, &'a [u8])],
    found: RefCell<BTreeMap<PathBuf, Vec<u8>>>,
}

impl Search<'_> {
    /// Follows the directives of a text in `folder`, and says whether any was computed.
    fn follow(&self, text: &[u8], folder: &Path, searched: &[PathBuf]) -> bool {
        let (mut texts, mut is_computed) = (vec![(text.to_vec(), folder.to_owned())], false);
        while let Some((text, folder)) = texts.pop() {
            for name in directives(&text) {
                is_computed |= name.is_none();
                let Some(name) = name.and_then(|name| str::from_utf8(&text[name]).ok()) else { continue };
                for path in [&folder].into_iter().chain(searched).map(|folder| folder.join(name)) {
                    let is_new = !self.found.borrow().contains_key(&self.absolute(&path));
                    if is_new && let Some(contents) = self.read_file(&path) {
                        texts.push((contents, path.parent().unwrap_or(&path).to_owned()));
                    }
                }
            }
        }
        is_computed
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        normalise(&self.folder.join(path))
    }

    fn read_file(&self, path: &Path) -> Option<Vec<u8>> {
        let contents = Files::default().read(path)?;
        self.found.borrow_mut().insert(self.absolute(path), contents.clone());
        Some(contents)
    }
}

impl Resolver for Search<'_> {
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        self.read_file(path)
            .filter(|_| self.embedded.is_empty())
            .or_else(|| Files { embedded: self.embedded }.read(path))
    }
}

/// The files by their absolute paths. `folder` is the working directory.
pub(crate) fn find(
    source: &[u8],
    options: &str,
    embedded: &[(&str, &[u8])],
    folder: &Path,
) -> BTreeMap<PathBuf, Vec<u8>> {
    if directives(source).next().is_none() {
        return BTreeMap::new();
    }
    let options = known_options(options);
    let searched = [&[PathBuf::new()], &options.include_dirs[..]].concat();
    let search = Search { folder, embedded, found: RefCell::default() };
    let texts = embedded.iter().map(|(_, text)| *text).chain([source]);
    if texts.filter(|text| search.follow(text, Path::new(""), &searched)).count() == 0 {
        return search.found.take();
    }
    let preprocess = move || {
        frontend::compile(frontend::Source { name: "", text: source }, &options, &frontend::Target::FULL, &search);
        search.found.take()
    };
    with_front_end(preprocess).unwrap_or_default()
}
