//! The stored form of a unit: a header with its options, then its tokens, pragmas and `#line` directives.

use crate::limits;
use crate::options::Options;
use crate::session::Session;
use crate::token::{Kind, Token, UNROLL_FULLY};
use crate::tree::Location;
use std::fmt::Write;

/// Starts the first line. The number is the format's version.
const HEADER: &str = "#pragma cranecl unit 1 ";
/// The longest gap that is written as empty lines.
const BLANK_LINES: u32 = 8;

/// The options in the header of a stored unit.
pub fn options(text: &str) -> Option<Options> {
    Options::parse(text.lines().next()?.strip_prefix(HEADER)?).ok()
}

pub struct Writer {
    text: String,
    /// That of the line being written.
    location: Option<Location>,
}

impl Writer {
    pub fn new(session: &Session) -> Writer {
        let mut text = String::with_capacity(session.sources.borrow().len() + 256);
        text += HEADER;
        text += &session.options.after_preprocessing();
        Writer { text, location: None }
    }

    pub fn write(&mut self, session: &Session, token: Token) {
        let value = token.symbol.0;
        let pragma = match token.kind {
            Kind::Pack if value == 0 => "pack()".into(),
            Kind::Pack => format!("pack({value})"),
            Kind::Contract => format!("OPENCL FP_CONTRACT {}", if value == 0 { "OFF" } else { "ON" }),
            Kind::Unroll if value == UNROLL_FULLY => "unroll".into(),
            Kind::Unroll => format!("unroll {value}"),
            _ => return self.write_token(session, token),
        };
        let _ = write!(self.text, "\n#pragma {pragma}");
        self.location = self.location.map(|location| Location { line: u32::MAX, ..location });
    }

    fn write_token(&mut self, session: &Session, token: Token) {
        let location = session.location(token.pos);
        if self.location == Some(location) {
            self.text.push(' ');
        } else {
            self.move_to(session, location);
        }
        // The syntax tree's arena doubles too.
        crate::headroom::before_adding(1, 2 * (self.text.len() + session.arena.allocated_bytes()));
        self.text += session.spelling(token);
        if self.text.len() > limits::SOURCE_BYTES {
            let message = format!("the source is longer than {} MiB after preprocessing", limits::SOURCE_BYTES >> 20);
            session.fatal(token.pos, message);
        }
    }

    fn move_to(&mut self, session: &Session, location: Location) {
        let Location { file, line } = location;
        match self.location.replace(location).filter(|last| last.file == file) {
            Some(last) if line > last.line && line - last.line <= BLANK_LINES => {
                (last.line..line).for_each(|_| self.text.push('\n'));
            }
            Some(_) => drop(write!(self.text, "\n#line {line}\n")),
            None => {
                let name = quote(&session.sources.borrow().names[file as usize]);
                let _ = write!(self.text, "\n#line {line} {name}\n");
            }
        }
    }

    pub fn finish(self) -> String {
        self.text + "\n"
    }
}

/// `text` as a string literal.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
