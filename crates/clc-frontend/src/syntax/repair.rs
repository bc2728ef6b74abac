//! Explains a syntax error, and changes the tokens so that parsing can go on.

use super::Input;
use crate::diagnostics::Diagnostic;
use crate::names::Symbol;
use crate::session::Session;
use crate::token::{Basic, Kind, Op, Token};

/// Reports that the token at index `at` is none of the grammar's terminals in `expected`.
pub fn repair(session: &Session, input: &mut Input, at: usize, expected: &[String]) {
    let expects = |terminal: &str| expected.iter().any(|known| known.trim_matches('"') == terminal);
    let token = input.get(at);
    if let Some(message) = unsupported(session, input, at, expects("number")) {
        session.error(token.pos, message);
        return discard(input, at);
    }
    if let Some(index) = unknown_type(input, at, expects("basic") && !expects("identifier")) {
        let name = input.get(index);
        session.error(name.pos, crate::builtins::unknown_type_message(session, session.text(name.symbol)));
        input.buffer[index].kind = Kind::Basic(Basic::Unknown);
        return;
    }
    let previous = input.get(at.saturating_sub(1));
    let open = innermost_open(input, at).map(|index| input.get(index));
    if token.kind == Kind::End {
        let error = Diagnostic::error(previous.pos, "unexpected end of the source").after();
        let error = match open {
            Some(open) => error.related(open.pos, "this is never closed"),
            None if expects(";") => Diagnostic::error(previous.pos, "expected ';'").after(),
            None => error,
        };
        session.report(error);
        input.buffer.drain(..at);
        return;
    }
    let closer = [")", "]", ";", "}", ":", "(", "{"].into_iter().find(|closer| expects(closer));
    let starts_line = session.location(previous.pos) != session.location(token.pos);
    let error = match closer {
        _ if at == 0 => Diagnostic::error(token.pos, "expected a declaration"),
        _ if expects("if") => Diagnostic::error(token.pos, "expected a statement"),
        _ if expects("number") => Diagnostic::error(token.pos, "expected an expression"),
        Some(";") if expects("(") && expects("{") && previous.kind == Kind::CloseParen && !starts_line => {
            Diagnostic::error(token.pos, "expected a function body or ';'")
        }
        Some(";") if starts_line || token.kind == Kind::CloseBrace => {
            session.report(Diagnostic::error(previous.pos, "expected ';'").after());
            input.buffer.insert(at, Token::new(Kind::Semicolon, Symbol(0), previous.pos));
            return;
        }
        Some(";") if previous.kind == Kind::CloseBrace => Diagnostic::error(previous.pos, "expected ';'").after(),
        _ if expects("identifier") && closer != Some(")") => Diagnostic::error(token.pos, "expected an identifier"),
        None if expects("basic") => Diagnostic::error(token.pos, "expected a type"),
        Some(closer) => {
            let error = Diagnostic::error(token.pos, format!("expected '{closer}'"));
            match open.filter(|_| matches!(closer, ")" | "]" | "}")) {
                Some(open) => error.related(open.pos, "to match this"),
                None => error,
            }
        }
        None if expects("while") => Diagnostic::error(token.pos, "expected 'while'"),
        None => Diagnostic::error(token.pos, "unexpected token"),
    };
    session.report(error);
    discard(input, at);
}

fn unsupported(session: &Session, input: &mut Input, at: usize, expects_value: bool) -> Option<String> {
    let token = input.get(at);
    let before = input.get(at.saturating_sub(1));
    let is_asm = before.kind == Kind::Identifier && session.text(before.symbol) == "asm";
    Some(match token.kind {
        _ if is_asm || token.kind == Kind::Asm => "inline assembly is not supported".into(),
        Kind::Pipe => "pipes are not supported by this device".into(),
        Kind::Binary(Op::Xor) if expects_value || before.kind == Kind::OpenParen => {
            "blocks are not supported: this device has no device-side enqueue".into()
        }
        Kind::UnclosedQuote => "missing closing quotation mark".into(),
        Kind::Stray | Kind::Hash | Kind::Paste => {
            format!("stray '{}' in the program", session.spelling(token).escape_debug())
        }
        _ => return None,
    })
}

/// The index of an identifier that is used as a type.
fn unknown_type(input: &mut Input, at: usize, expects_type: bool) -> Option<usize> {
    let (token, next) = (input.get(at).kind, input.get(at + 1).kind);
    let declares = |kind| matches!(kind, Kind::Identifier | Kind::Name | Kind::Qualifier(_));
    if expects_type && token == Kind::Identifier && next != Kind::OpenParen {
        return Some(at);
    }
    let before = input.get(at.checked_sub(2)?).kind;
    let starts =
        matches!(before, Kind::Semicolon | Kind::Broken | Kind::OpenBrace | Kind::CloseBrace | Kind::OpenParen);
    (starts && input.get(at - 1).kind == Kind::Identifier && declares(token)).then_some(at - 1)
}

fn innermost_open(input: &Input, at: usize) -> Option<usize> {
    let mut open = Vec::new();
    for (index, token) in input.buffer.range(..at).enumerate() {
        if token.kind.opens() {
            open.push(index);
        } else if token.kind.closes() {
            open.pop();
        }
    }
    open.pop()
}

/// Replaces the statement or member around the token at `at` with [`Kind::Broken`], or drops the whole declaration.
fn discard(input: &mut Input, at: usize) {
    let (start, mut braces, mut parens) = statement_start(input, at);
    let mut end = at;
    loop {
        match input.get(end).kind {
            Kind::End => break,
            Kind::CloseBrace if braces == 0 && start > 0 => break,
            Kind::OpenBrace => braces += 1,
            Kind::CloseBrace => braces = braces.saturating_sub(1),
            Kind::OpenParen => parens += 1,
            Kind::CloseParen => parens = parens.saturating_sub(1),
            _ => {}
        }
        let last = input.get(end).kind;
        end += 1;
        let in_for = parens > 0 && input.get(start).kind == Kind::For;
        let next = input.get(end).kind;
        let ends = match last {
            Kind::Semicolon => !in_for,
            Kind::CloseBrace => !matches!(next, Kind::Semicolon | Kind::Comma | Kind::CloseParen | Kind::While),
            _ => false,
        };
        if ends && braces == 0 && next != Kind::Else {
            break;
        }
    }
    let pos = input.get(at).pos;
    input.buffer.drain(start..end);
    if start > 0 {
        input.buffer.insert(start, Token::new(Kind::Broken, Symbol(0), pos));
    }
}

/// The first token of the statement or member around `at`, and the braces and parentheses open between the two.
fn statement_start(input: &Input, at: usize) -> (usize, usize, usize) {
    let kind = |index: usize| input.buffer[index].kind;
    // For the declaration and each block or record that is open, the same three figures.
    let mut levels = vec![(0, 0, 0)];
    for index in 0..at {
        let nested = levels.len() > 1;
        let Some((start, braces, parens)) = levels.last_mut() else { break };
        let is_list = || *braces > 0 || *parens > 0 || opens_list(input, *start, index);
        match kind(index) {
            Kind::OpenBrace if is_list() => *braces += 1,
            Kind::OpenBrace => levels.push((index + 1, 0, 0)),
            Kind::CloseBrace if *braces > 0 => *braces -= 1,
            Kind::CloseBrace if nested => drop(levels.pop()),
            Kind::OpenParen => *parens += 1,
            Kind::CloseParen => *parens = usize::saturating_sub(*parens, 1),
            _ => {}
        }
        let nested = levels.len() > 1;
        if let Some((start, 0, 0)) = levels.last_mut().filter(|_| nested) {
            let is_block = || !matches!(kind(*start), Kind::Do | Kind::Struct | Kind::Union | Kind::Qualifier(_));
            let ends =
                matches!(kind(index), Kind::Semicolon | Kind::Broken) || kind(index) == Kind::CloseBrace && is_block();
            if ends && kind(index + 1) != Kind::Else {
                *start = index + 1;
            }
        }
    }
    levels.pop().unwrap_or_default()
}

/// Whether the brace at `index`, in the statement from `start`, opens an initialiser or an enumeration.
fn opens_list(input: &Input, start: usize, index: usize) -> bool {
    let mut before = input.buffer.range(start..index).rev().take(2).map(|token| token.kind);
    matches!((before.next(), before.next()), (Some(Kind::Assign | Kind::Enum), _) | (_, Some(Kind::Enum)))
}
