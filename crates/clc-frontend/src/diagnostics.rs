//! Errors and warnings as data, and the build log made from them.

use crate::session::Session;
use crate::source::Pos;
use crate::token::Kind;
use codespan_reporting::diagnostic::{self, Label};
use codespan_reporting::files::{self, Files};
use codespan_reporting::term::{self, Chars, Config};
use logos::Logos;
use std::ops::Range;

/// The most bytes of a line that are shown on each side of a caret.
const CONTEXT_BYTES: usize = 160;
/// The most macros shown for one diagnostic.
const MACRO_LEVELS: usize = 6;
/// The length at which a message is cut, since it may quote any amount of source.
const MESSAGE_BYTES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Warning,
    Error,
}

pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub pos: Pos,
    /// Whether the caret belongs just after the token at `pos`.
    pub after: bool,
    pub related: Option<(Pos, &'static str)>,
    pub notes: Vec<String>,
}

impl Diagnostic {
    pub fn error(pos: Pos, message: impl Into<String>) -> Self {
        let message = shorten(message.into());
        Diagnostic { severity: Severity::Error, message, pos, after: false, related: None, notes: Vec::new() }
    }

    pub fn warning(pos: Pos, message: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Warning, ..Self::error(pos, message) }
    }

    pub fn after(self) -> Self {
        Diagnostic { after: true, ..self }
    }

    pub fn related(self, pos: Pos, label: &'static str) -> Self {
        Diagnostic { related: Some((pos, label)), ..self }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(shorten(note.into()));
        self
    }
}

fn shorten(message: String) -> String {
    if message.len() <= MESSAGE_BYTES {
        return message;
    }
    format!("{}...", &message[..message.floor_char_boundary(MESSAGE_BYTES)])
}

/// All or part of one line.
#[derive(PartialEq)]
struct Excerpt {
    file: String,
    line: usize,
    columns_before: usize,
    text: String,
}

/// Each excerpt is a file of its own to the renderer, because `#line` can rename any line.
#[derive(Default)]
struct Excerpts(Vec<Excerpt>);

impl Excerpts {
    /// Returns the excerpt that shows the token at `offset`, and the token's place in it.
    fn add(&mut self, session: &Session, offset: u32) -> (usize, Range<usize>) {
        let sources = session.sources.borrow();
        let line = sources.line(offset);
        let text = line.text.trim_ascii_end();
        let at = text.floor_char_boundary((offset - line.offsets.start) as usize);
        let start = if at > CONTEXT_BYTES { text.floor_char_boundary(at - CONTEXT_BYTES / 2) } else { 0 };
        let shown = &text[start..text.floor_char_boundary(start + 2 * CONTEXT_BYTES)];
        let mut lexer = Kind::lexer(&shown[at - start..]);
        lexer.next();
        let excerpt = Excerpt {
            file: sources.names[line.location.file as usize].clone(),
            // `#line 0` is possible, but the renderer counts from 1.
            line: line.location.line.max(1) as usize,
            columns_before: text[..start].chars().count(),
            text: shown.replace(|c: char| c.is_ascii_control() && c != '\t', " "),
        };
        let id = self.0.iter().position(|known| *known == excerpt).unwrap_or_else(|| {
            self.0.push(excerpt);
            self.0.len() - 1
        });
        (id, at - start..at - start + lexer.span().end)
    }
}

impl<'a> Files<'a> for Excerpts {
    type FileId = usize;
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, id: usize) -> Result<&'a str, files::Error> {
        Ok(&self.0[id].file)
    }

    fn source(&'a self, id: usize) -> Result<&'a str, files::Error> {
        Ok(&self.0[id].text)
    }

    fn line_index(&'a self, _: usize, _: usize) -> Result<usize, files::Error> {
        Ok(0)
    }

    fn line_number(&'a self, id: usize, _: usize) -> Result<usize, files::Error> {
        Ok(self.0[id].line)
    }

    fn column_number(&'a self, id: usize, _: usize, byte: usize) -> Result<usize, files::Error> {
        let Excerpt { text, columns_before, .. } = &self.0[id];
        Ok(columns_before + files::column_index(text, 0..text.len(), byte) + 1)
    }

    fn line_range(&'a self, id: usize, line: usize) -> Result<Range<usize>, files::Error> {
        if line == 0 { Ok(0..self.0[id].text.len()) } else { Err(files::Error::LineTooLarge { given: line, max: 0 }) }
    }
}

/// The caret goes where the program uses a macro, and each macro on the way to the token gets a label.
fn labels(session: &Session, diagnostic: &Diagnostic, excerpts: &mut Excerpts) -> Vec<Label<usize>> {
    let sources = session.sources.borrow();
    let (mut macros, mut pos) = (Vec::new(), diagnostic.pos);
    while let Some(expansion) = sources.expansion(pos) {
        macros.push((pos.offset, expansion.name));
        pos = expansion.call;
    }
    if macros.len() > MACRO_LEVELS {
        macros.drain(MACRO_LEVELS / 2..macros.len() - MACRO_LEVELS / 2);
    }
    let (id, token) = excerpts.add(session, pos.offset);
    let caret = if diagnostic.after && macros.is_empty() { token.end..token.end } else { token };
    let macros = macros.iter().rev().map(|&(at, name)| (at, format!("expanded from macro '{}'", session.text(name))));
    let related = diagnostic.related.map(|(pos, label)| (sources.root(pos), label.into()));
    let others = macros.chain(related).map(|(offset, message)| {
        let (id, token) = excerpts.add(session, offset);
        Label::secondary(id, token).with_message(shorten(message))
    });
    [Label::primary(id, caret)].into_iter().chain(others).collect()
}

/// The build log.
pub fn render(session: &Session) -> String {
    let mut log = String::new();
    let mut diagnostics = session.diagnostics.take();
    // A function is preprocessed and parsed to its end before it is checked.
    let sources = session.sources.borrow();
    let file = |diagnostic: &Diagnostic| sources.find(sources.root(diagnostic.pos)).0;
    for run in diagnostics.chunk_by_mut(|a, b| file(a) == file(b)) {
        run.sort_by_key(|diagnostic| sources.root(diagnostic.pos));
    }
    for diagnostic in diagnostics {
        let mut excerpts = Excerpts::default();
        let labels = labels(session, &diagnostic, &mut excerpts);
        let report = match diagnostic.severity {
            Severity::Warning => diagnostic::Diagnostic::warning(),
            Severity::Error => diagnostic::Diagnostic::error(),
        };
        let report = report.with_message(&diagnostic.message).with_labels(labels).with_notes(diagnostic.notes);
        let config = Config { chars: Chars::ascii(), ..Config::default() };
        term::emit_to_string(&mut log, &config, &excerpts, &report).expect("every label lies in its excerpt");
    }
    if session.reached_limit() {
        log += "note: too many errors or warnings; any others are not shown\n";
    }
    // The log is handed out as a C string.
    log.retain(|c| c != '\0');
    log
}
