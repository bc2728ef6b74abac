//! Directives: definitions, includes, conditionals and line numbers.

use super::Preprocessor;
use super::expand::{Definition, Macro};
use crate::diagnostics::Diagnostic;
use crate::include::normalise;
use crate::names::Symbol;
use crate::session::{Checked, Reported};
use crate::source::{self, Pos};
use crate::token::{Kind, Op, Token};
use crate::{limits, literal};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// An `#if` that has not met its `#endif`.
pub struct Conditional {
    pub pos: Pos,
    /// Whether one of its groups has been chosen.
    taken: bool,
    has_else: bool,
}

impl Preprocessor<'_, '_> {
    /// The rest of a directive's line, and the position of its end.
    fn line(&mut self) -> (Vec<Token>, Pos) {
        let mut tokens = Vec::with_capacity(16);
        loop {
            let token = self.reader.lex(self.session);
            if matches!(token.kind, Kind::Newline | Kind::End) {
                self.reader.at_line_start = true;
                return (tokens, token.pos);
            }
            tokens.push(token);
        }
    }

    /// Carries out the directive after a `#`. A pragma may leave a token.
    pub(super) fn directive(&mut self) -> Option<Token> {
        let (line, end) = self.line();
        let (&name, rest) = line.split_first()?;
        let _ = match self.session.spelling(name) {
            "define" => self.define(name, rest),
            "undef" => self.macro_name(name, rest).map(|name| {
                self.macros.entry(name.symbol).definition = Definition::Undefined;
            }),
            "include" => self.include(name, rest),
            "if" | "ifdef" | "ifndef" | "elif" | "else" | "endif" => {
                if !self.conditional(name, rest) {
                    self.skip_groups();
                }
                Ok(())
            }
            "line" => self.renumber(name, rest, end),
            _ if name.kind == Kind::Number => self.renumber(name, &line, end),
            "error" => Err(self.session.error(name.pos, self.plain_text(rest))),
            "warning" => {
                self.session.warn(name.pos, self.plain_text(rest));
                Ok(())
            }
            "pragma" => return self.pragma(name.pos, rest),
            "ident" => Ok(()),
            other => Err(self.session.error(name.pos, format!("unknown preprocessing directive '#{other}'"))),
        };
        None
    }

    fn macro_name(&self, directive: Token, rest: &[Token]) -> Checked<Token> {
        match rest.first() {
            Some(&name) if name.kind == Kind::Identifier && self.session.text(name.symbol) != "defined" => Ok(name),
            other => Err(self.session.error(other.unwrap_or(&directive).pos, "expected a macro name")),
        }
    }

    fn define(&mut self, directive: Token, rest: &[Token]) -> Checked<()> {
        let name = self.macro_name(directive, rest)?;
        let new = self.parse_macro(&rest[1..], Some(name.pos))?;
        let session = self.session;
        if let Definition::Macro(old) = self.definition(name.symbol)
            && let Some(previous) = old.pos
            && !old.is_same(&new)
        {
            let message = format!("macro '{}' is redefined", session.text(name.symbol));
            session.report(Diagnostic::warning(name.pos, message).related(previous, "previous definition"));
        }
        self.macros.entry(name.symbol).definition = Definition::Macro(Rc::new(new));
        Ok(())
    }

    /// Reads what follows a macro's name in its definition.
    pub(super) fn parse_macro(&self, mut tokens: &[Token], pos: Option<Pos>) -> Checked<Macro> {
        let mut definition = Macro { parameters: None, variadic: false, body: Vec::new(), pos };
        if tokens.first().is_some_and(|first| first.kind == Kind::OpenParen && !first.has(Token::SPACED)) {
            tokens = self.parse_parameters(tokens, &mut definition)?;
        }
        definition.body = tokens.to_vec();
        if let Some(parameters) = &definition.parameters {
            let numbers: FxHashMap<Symbol, u32> = parameters.iter().copied().zip(0..).collect();
            if numbers.len() < parameters.len() {
                return Err(self.session.error(pos.unwrap_or_default(), "two parameters of this macro have one name"));
            }
            for token in definition.body.iter_mut().filter(|token| token.kind == Kind::Identifier) {
                if let Some(&number) = numbers.get(&token.symbol) {
                    (token.kind, token.symbol) = (Kind::Parameter, Symbol(number));
                }
            }
        }
        for (index, token) in definition.body.iter().enumerate() {
            let next = definition.body.get(index + 1).map(|next| next.kind);
            if token.kind == Kind::Paste && (index == 0 || next.is_none()) {
                return Err(self.session.error(token.pos, "'##' cannot be at either end of a macro"));
            }
            if token.kind == Kind::Hash && definition.parameters.is_some() && next != Some(Kind::Parameter) {
                return Err(self.session.error(token.pos, "'#' is not followed by a macro parameter"));
            }
        }
        Ok(definition)
    }

    /// Reads a list in parentheses, and returns what follows it.
    fn parse_parameters<'t>(&self, tokens: &'t [Token], definition: &mut Macro) -> Checked<&'t [Token]> {
        let parameters = definition.parameters.insert(Vec::new());
        let mut previous = Kind::OpenParen;
        for (index, token) in tokens.iter().enumerate().skip(1) {
            match (previous, token.kind) {
                (Kind::OpenParen | Kind::Identifier | Kind::Ellipsis, Kind::CloseParen) => {
                    return Ok(&tokens[index + 1..]);
                }
                (Kind::OpenParen | Kind::Comma, Kind::Identifier) => parameters.push(token.symbol),
                (Kind::OpenParen | Kind::Comma, Kind::Ellipsis) => {
                    parameters.push(self.session.names.intern("__VA_ARGS__"));
                }
                (Kind::Identifier, Kind::Comma | Kind::Ellipsis) => {}
                _ => return Err(self.session.error(token.pos, "invalid token in a macro's parameters")),
            }
            previous = token.kind;
            definition.variadic |= token.kind == Kind::Ellipsis;
        }
        Err(self.session.error(tokens[0].pos, "the macro's parameters have no closing ')'"))
    }

    /// The name in `"name"` or `<name>`, which macros may produce.
    pub(super) fn header_name(&mut self, tokens: &[Token], pos: Pos) -> Checked<String> {
        let is_computed = tokens.first().is_some_and(|first| first.kind == Kind::Identifier);
        let tokens = if is_computed { Cow::Owned(self.expand_all(tokens, pos)) } else { Cow::Borrowed(tokens) };
        let close = tokens.iter().position(|token| token.kind == Kind::Binary(Op::Greater));
        match (tokens.first(), close) {
            (Some(&first), _) if first.kind == Kind::Text => Ok(self.session.spelling(first).trim_matches('"').into()),
            (Some(first), Some(close)) if first.kind == Kind::Binary(Op::Less) => {
                Ok(self.plain_text(&tokens[1..close]))
            }
            _ => Err(self.session.error(pos, "expected \"file\" or <file>")),
        }
    }

    /// Finds a header. One that has said `#pragma once` is empty.
    pub(super) fn find_header(&self, name: &str) -> Option<(PathBuf, Vec<u8>)> {
        let beside = self.reader.path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let folders = beside.into_iter().chain([Path::new("")]);
        folders.chain(self.session.options.include_dirs.iter().map(PathBuf::as_path)).find_map(|folder| {
            let path = folder.join(name);
            let is_done = !self.once.is_empty() && self.once.contains(&normalise(&path));
            let contents = if is_done { Vec::new() } else { self.resolver.read(&path)? };
            Some((path, contents))
        })
    }

    fn include(&mut self, directive: Token, rest: &[Token]) -> Checked<()> {
        let pos = rest.first().unwrap_or(&directive).pos;
        let name = self.header_name(rest, pos)?;
        let stop = |message: String| -> Reported { self.session.fatal(pos, message) };
        self.includes += 1;
        if self.includers.len() >= limits::INCLUDE_DEPTH {
            return Err(stop(format!("#include is nested more than {} deep", limits::INCLUDE_DEPTH)));
        }
        if self.includes > limits::INCLUDES {
            return Err(stop(format!("there are more than {} #include directives", limits::INCLUDES)));
        }
        let (path, contents) = self.find_header(&name).ok_or_else(|| stop(format!("cannot find the file '{name}'")))?;
        if self.session.sources.borrow().len() + contents.len() > limits::SOURCE_BYTES {
            return Err(stop(format!("the source and its includes exceed {} MiB", limits::SOURCE_BYTES >> 20)));
        }
        self.open(path, Cow::Owned(source::decode(&contents).into_owned()));
        Ok(())
    }

    fn renumber(&mut self, directive: Token, rest: &[Token], end: Pos) -> Checked<()> {
        let tokens = self.expand_all(rest, directive.pos);
        let line = tokens.first().and_then(|&number| self.session.spelling(number).parse().ok());
        let line = line.ok_or_else(|| self.session.error(directive.pos, "#line needs a line number"))?;
        let mut name = None;
        if let Some(&token) = tokens.get(1) {
            let mut bytes = Vec::new();
            if token.kind != Kind::Text || literal::unescape(self.session.spelling(token), &mut bytes).is_err() {
                return Err(self.session.error(token.pos, "expected a file name in quotes"));
            }
            name = Some(String::from_utf8_lossy(&bytes).into_owned());
        }
        self.session.sources.borrow_mut().renumber(end.offset, line, name.as_deref());
        Ok(())
    }

    /// Carries out one of the conditional directives, and returns whether the lines after it are wanted.
    fn conditional(&mut self, directive: Token, rest: &[Token]) -> bool {
        let name = self.session.spelling(directive);
        if name.starts_with("if") {
            self.conditionals.push(Conditional { pos: directive.pos, taken: false, has_else: false });
        }
        let Some(open) = self.conditionals[self.reader.outer_conditionals..].last_mut() else {
            self.session.error(directive.pos, format!("#{name} without #if"));
            return true;
        };
        if name == "endif" {
            self.conditionals.pop();
            return true;
        }
        if std::mem::replace(&mut open.has_else, name == "else") {
            self.session.error(directive.pos, format!("#{name} after #else"));
        }
        let wanted = !open.taken
            && match name {
                "else" => true,
                "if" | "elif" => self.condition(directive.pos, rest),
                _ => self.macro_name(directive, rest).is_ok_and(|it| self.is_defined(it.symbol) == (name == "ifdef")),
            };
        if let Some(open) = self.conditionals.last_mut() {
            open.taken |= wanted;
        }
        wanted
    }

    pub(super) fn is_defined(&mut self, name: Symbol) -> bool {
        !matches!(self.definition(name), Definition::Undefined)
    }

    /// Skips lines up to a group that is wanted, or to the end of the innermost conditional.
    fn skip_groups(&mut self) {
        let (mut depth, mut previous) = (0, Kind::Newline);
        loop {
            let mut token = self.reader.scan(self.session);
            if token.kind == Kind::Hash && previous == Kind::Newline {
                token = self.reader.lex(self.session);
                match self.session.spelling(token) {
                    "if" | "ifdef" | "ifndef" => depth += 1,
                    "endif" if depth > 0 => depth -= 1,
                    "elif" | "else" | "endif" if depth == 0 => {
                        let (rest, _) = self.line();
                        if self.conditional(token, &rest) {
                            return;
                        }
                        continue;
                    }
                    _ => {}
                }
            }
            if token.kind == Kind::End {
                return;
            }
            previous = token.kind;
        }
    }
}

impl Macro {
    fn is_same(&self, other: &Macro) -> bool {
        fn tokens(body: &[Token]) -> impl Iterator<Item = (Kind, Symbol, bool)> {
            body.iter().enumerate().map(|(index, it)| (it.kind, it.symbol, index > 0 && it.has(Token::SPACED)))
        }
        (&self.parameters, self.variadic) == (&other.parameters, other.variadic)
            && tokens(&self.body).eq(tokens(&other.body))
    }
}
