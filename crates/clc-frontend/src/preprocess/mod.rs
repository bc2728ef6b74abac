//! The C99 preprocessor, as a stream of tokens.
//!
//! A macro's replacement is pushed on a stack of pending tokens, above a marker. The macro is disabled until that
//! marker is popped, and a token that names a disabled macro is painted and never expanded, so expansion ends. It can
//! still grow exponentially, so every token pushed is paid for from a budget.

mod condition;
mod directive;
mod expand;
mod pragma;
mod predefined;

use crate::Source;
use crate::include::Resolver;
use crate::limits;
use crate::names::{PerSymbol, Symbol};
use crate::session::Session;
use crate::source::{self, Pos};
use crate::token::{Kind, Token};
use directive::Conditional;
use expand::Slot;
use logos::{Lexer, Logos};
use rustc_hash::FxHashSet;
use std::borrow::Cow;
use std::path::PathBuf;

/// A file that is being read.
struct Reader<'a> {
    lexer: Lexer<'a, Kind>,
    /// The offset of its first byte.
    start: u32,
    path: PathBuf,
    /// The number of conditionals that were open when it began.
    outer_conditionals: usize,
    at_line_start: bool,
}

impl<'a> Reader<'a> {
    fn new(start: u32, text: &'a str, path: PathBuf, outer_conditionals: usize) -> Self {
        Reader { lexer: Kind::lexer(text), start, path, outer_conditionals, at_line_start: true }
    }

    /// The next token that is not a comment, without its symbol.
    #[inline]
    fn scan(&mut self, session: &Session) -> Token {
        let previous_end = self.lexer.span().end;
        loop {
            let kind = self.lexer.next().map_or(Kind::End, |kind| kind.unwrap_or(Kind::Stray));
            let start = self.lexer.span().start;
            let pos = Pos { offset: self.start + start as u32, expansion: 0 };
            match kind {
                Kind::Comment => {}
                Kind::UnclosedComment => drop(session.fatal(pos, "unterminated comment")),
                _ => {
                    let flags = if start == previous_end { 0 } else { Token::SPACED };
                    return Token { kind, flags, symbol: Symbol(0), pos };
                }
            }
        }
    }

    #[inline]
    fn lex(&mut self, session: &Session<'a>) -> Token {
        let mut token = self.scan(session);
        if token.kind.has_text() {
            token.symbol = session.names.intern(self.lexer.slice());
        }
        token
    }
}

pub struct Preprocessor<'s, 'a> {
    session: &'s Session<'a>,
    resolver: &'s dyn Resolver,
    /// Whether the source is a stored unit, which has no macros.
    is_stored: bool,
    reader: Reader<'a>,
    includers: Vec<Reader<'a>>,
    /// What comes before the rest of the file, last first.
    pending: Vec<Token>,
    macros: PerSymbol<Slot>,
    conditionals: Vec<Conditional>,
    /// The files that have said `#pragma once`.
    once: FxHashSet<PathBuf>,
    /// What `#pragma push_macro` has saved.
    saved_macros: rustc_hash::FxHashMap<Symbol, Vec<Slot>>,
    pack: u32,
    saved_packs: Vec<u32>,
    includes: usize,
    /// The tokens that expansion may still produce.
    budget: usize,
    /// How many it has produced.
    expanded: usize,
    nesting: usize,
    counter: u32,
}

impl<'s, 'a> Preprocessor<'s, 'a> {
    pub fn new(session: &'s Session<'a>, source: Source<'a>, resolver: &'s dyn Resolver, is_stored: bool) -> Self {
        let mut preprocessor = Preprocessor {
            session,
            resolver,
            is_stored,
            reader: Reader::new(0, "", PathBuf::new(), 0),
            includers: Vec::new(),
            pending: Vec::new(),
            macros: PerSymbol::default(),
            conditionals: Vec::new(),
            once: FxHashSet::default(),
            saved_macros: Default::default(),
            pack: 0,
            saved_packs: Vec::new(),
            includes: 0,
            budget: limits::EXPANSION_TOKENS,
            expanded: 0,
            nesting: 0,
            counter: 0,
        };
        let text = if is_stored { String::from_utf8_lossy(source.text) } else { source::decode(source.text) };
        preprocessor.open(source.name.into(), text);
        preprocessor.includers.clear();
        if !session.options.macros.is_empty() {
            let lines = session.options.macros.iter().map(|(name, replacement)| match replacement {
                // The comment stops a backslash at the end from continuing the line.
                Some(text) if text.trim_end().ends_with('\\') => format!("#define {name} {text}/**/\n"),
                Some(text) => format!("#define {name} {}\n", text.replace('\n', " ")),
                None => format!("#undef {name}\n"),
            });
            preprocessor.open("<build options>".into(), Cow::Owned(lines.collect()));
        }
        preprocessor
    }

    /// Starts to read a file, inside the current one.
    fn open(&mut self, path: PathBuf, text: Cow<'a, str>) {
        crate::headroom::before_taking(3 * text.len());
        self.budget += text.len() * limits::EXPANSION_PER_BYTE;
        let (start, text) = self.session.sources.borrow_mut().add(&path.to_string_lossy(), text, self.session.arena);
        if text.starts_with("\\377\\376") || text.starts_with("\\376\\377") {
            self.session.fatal(Pos { offset: start, expansion: 0 }, "the file is UTF-16; save it as UTF-8");
        }
        let reader = Reader::new(start, text, path, self.conditionals.len());
        self.includers.push(std::mem::replace(&mut self.reader, reader));
    }

    /// The next token of the program.
    pub fn next(&mut self) -> Token {
        loop {
            let token = self.expanded();
            if token.kind != Kind::Identifier || !self.is_pragma_operator(token.symbol) {
                return token;
            }
            if let Some(pragma) = self.pragma_operator(token) {
                return pragma;
            }
        }
    }

    /// The next token, which is not expanded.
    #[inline]
    fn raw(&mut self) -> Token {
        let mut spacing = 0;
        let mut token = loop {
            match self.pending.pop() {
                Some(marker) if marker.kind == Kind::EndMacro => {
                    self.macros.entry(marker.symbol).disabled = false;
                    spacing |= marker.flags;
                }
                Some(token) => break token,
                None => break self.read(),
            }
        };
        token.flags |= spacing;
        if self.session.stopped() {
            token.kind = Kind::End;
        } else if token.kind == Kind::Identifier && self.macros.get(token.symbol).is_some_and(|slot| slot.disabled) {
            token.flags |= Token::PAINTED;
        }
        token
    }

    /// The next token from the files, after any directives.
    fn read(&mut self) -> Token {
        loop {
            let mut token = self.reader.lex(self.session);
            let at_line_start = std::mem::replace(&mut self.reader.at_line_start, token.kind == Kind::Newline);
            match token.kind {
                _ if self.session.stopped() => return token,
                Kind::Newline => {}
                Kind::Hash if at_line_start => {
                    if let Some(pragma) = self.directive() {
                        return pragma;
                    }
                }
                Kind::End => {
                    if let Some(open) = self.conditionals.get(self.reader.outer_conditionals) {
                        self.session.fatal(open.pos, "this conditional has no #endif");
                    }
                    let Some(includer) = self.includers.pop() else { return token };
                    self.reader = includer;
                }
                _ => {
                    token.flags |= if at_line_start { Token::SPACED } else { 0 };
                    return token;
                }
            }
        }
    }

    /// The tokens of some text that the preprocessor made, all placed at `pos`.
    fn tokenize(&self, text: &str, pos: Pos) -> Vec<Token> {
        let (mut tokens, mut previous_end) = (Vec::new(), 0);
        for (kind, span) in Kind::lexer(text).spanned() {
            let kind = kind.unwrap_or(Kind::Stray);
            let flags = if span.start == previous_end { 0 } else { Token::SPACED };
            previous_end = span.end;
            let symbol = if kind.has_text() { self.session.names.intern_copy(&text[span]) } else { Symbol(0) };
            tokens.push(Token { kind, flags, symbol, pos });
        }
        tokens
    }

    /// The tokens as text, with a space wherever the source had any.
    fn spell(&mut self, tokens: &[Token], mut each: impl FnMut(Token, &str, &mut String)) -> String {
        let mut text = String::new();
        for &token in tokens {
            let spelling = self.session.spelling(token);
            if !self.spend(spelling.len(), token.pos) {
                break;
            }
            if token.has(Token::SPACED) && !text.is_empty() {
                text.push(' ');
            }
            each(token, spelling, &mut text);
        }
        text
    }

    fn plain_text(&mut self, tokens: &[Token]) -> String {
        self.spell(tokens, |_, spelling, text| text.push_str(spelling))
    }

    /// Takes from the budget, and returns whether there was enough.
    fn spend(&mut self, tokens: usize, pos: Pos) -> bool {
        let enough = tokens <= self.budget;
        self.expanded += tokens.min(self.budget);
        crate::headroom::before_adding(tokens, 2 * self.expanded * size_of::<Token>());
        self.budget = self.budget.saturating_sub(tokens);
        if !enough {
            let (fixed, per_byte) = (limits::EXPANSION_TOKENS, limits::EXPANSION_PER_BYTE);
            self.session
                .fatal(pos, format!("macros expand to more than {fixed} tokens and {per_byte} per source byte"));
        }
        enough
    }
}
