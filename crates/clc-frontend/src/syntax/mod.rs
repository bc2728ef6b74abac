//! The parser, which takes one external declaration at a time.
//!
//! After a syntax error the declaration's tokens are repaired and parsed again. Each attempt reports an error, and
//! errors are limited, so the work stays linear.

pub mod ast;
mod builder;
mod repair;
mod tokens;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, unused_imports)]
    grammar,
    "/syntax/grammar.rs"
);

use crate::preprocess::Preprocessor;
use crate::session::Session;
use crate::token::{Kind, Token};
use builder::{Builder, TypeNames};
use bumpalo::Bump;
use lalrpop_util::ParseError;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use tokens::Tokens;

/// Passes each external declaration to `consume`, and returns the stored form of the unit.
pub fn parse<'s, 'a>(
    session: &'s Session<'a>,
    preprocessor: Preprocessor<'s, 'a>,
    mut consume: impl FnMut(&ast::Stmt),
) -> String {
    let mut input = Input { tokens: Tokens::new(session, preprocessor), buffer: VecDeque::with_capacity(128) };
    let (mut arena, names) = (Bump::with_capacity(4000), RefCell::default());
    while !session.stopped() && input.get(0).kind != Kind::End {
        let builder = Builder { arena: &arena, names: &names, in_function: Cell::new(false) };
        let mut feed = Feed { input: &mut input, builder: &builder, taken: 0, depth: 0, name: None, finished: false };
        let outcome = grammar::ExternalParser::new().parse(&builder, &mut feed);
        let taken = feed.taken;
        match outcome {
            Ok(declaration) => {
                input.buffer.drain(..taken);
                consume(declaration);
            }
            Err(error) => {
                let (at, expected) = match error {
                    ParseError::UnrecognizedToken { expected, .. } => (taken - 1, expected),
                    ParseError::UnrecognizedEof { expected, .. } => (taken, expected),
                    _ => (taken - 1, Vec::new()),
                };
                repair::repair(session, &mut input, at, &expected);
                let TypeNames { scopes, .. } = &mut *names.borrow_mut();
                while !scopes.at_file_scope() {
                    scopes.leave();
                }
            }
        }
        arena.reset();
    }
    input.tokens.writer.finish()
}

/// The tokens from the start of the current declaration.
struct Input<'s, 'a> {
    tokens: Tokens<'s, 'a>,
    buffer: VecDeque<Token>,
}

impl Input<'_, '_> {
    fn get(&mut self, index: usize) -> Token {
        while self.buffer.len() <= index {
            self.buffer.push_back(self.tokens.next());
        }
        self.buffer[index]
    }
}

/// Gives the grammar the tokens of one declaration.
struct Feed<'f, 's, 'a, 't> {
    input: &'f mut Input<'s, 'a>,
    builder: &'f Builder<'t>,
    taken: usize,
    depth: usize,
    /// A `Name` whose second token is still to come, and whether it is a built-in type.
    name: Option<(Token, bool)>,
    finished: bool,
}

impl Iterator for Feed<'_, '_, '_, '_> {
    type Item = ((), Token, ());

    fn next(&mut self) -> Option<Self::Item> {
        if let Some((name, is_built_in)) = self.name.take() {
            let is_type = self.builder.names.borrow().scopes.get(name.symbol).unwrap_or(is_built_in);
            return Some(((), Token { kind: if is_type { Kind::IsType } else { Kind::IsVariable }, ..name }, ()));
        }
        if self.finished {
            return None;
        }
        let mut token = self.input.get(self.taken);
        match token.kind {
            Kind::End => return None,
            Kind::Name => {
                *self.builder.names.borrow_mut().ever.entry(token.symbol) = true;
                self.name = Some((token, true));
            }
            Kind::Identifier if self.builder.names.borrow().may_be_type(token.symbol) => {
                token.kind = Kind::Name;
                self.name = Some((token, false));
            }
            Kind::Semicolon => self.finished = self.depth == 0,
            Kind::OpenBrace => self.depth += 1,
            Kind::CloseBrace => {
                self.depth = self.depth.saturating_sub(1);
                self.finished = self.depth == 0 && self.builder.in_function.get();
            }
            _ => {}
        }
        self.taken += 1;
        Some(((), token, ()))
    }
}
