//! Macro expansion.

use super::{Preprocessor, predefined};
use crate::diagnostics::Diagnostic;
use crate::limits;
use crate::names::Symbol;
use crate::session::with_stack;
use crate::source::Pos;
use crate::stored::quote;
use crate::token::{Kind, Token};
use smallvec::SmallVec;
use std::ops::Range;
use std::rc::Rc;

pub struct Macro {
    /// `None` for an object-like macro.
    pub parameters: Option<Vec<Symbol>>,
    /// Whether the last parameter takes all remaining arguments.
    pub variadic: bool,
    pub body: Vec<Token>,
    /// `None` for a predefined macro.
    pub pos: Option<Pos>,
}

#[derive(Clone, Default)]
pub enum Definition {
    /// Nobody has yet asked whether the name is predefined.
    #[default]
    Unknown,
    Undefined,
    Macro(Rc<Macro>),
    File,
    Line,
    Counter,
    /// `_Pragma`.
    Pragma,
    /// `__has_include` and its kin, which only `#if` understands.
    Query,
}

#[derive(Clone, Default)]
pub struct Slot {
    pub definition: Definition,
    /// Whether the macro is being expanded.
    pub disabled: bool,
}

/// The arguments of one call.
#[derive(Default)]
struct Arguments {
    /// The arguments as written, and then the expansions of some.
    tokens: Vec<Token>,
    written: SmallVec<[Range<usize>; 8]>,
    expanded: SmallVec<[Option<Range<usize>>; 8]>,
}

impl Preprocessor<'_, '_> {
    #[inline]
    pub(super) fn definition(&mut self, name: Symbol) -> &Definition {
        if matches!(self.macros.entry(name).definition, Definition::Unknown) {
            self.macros.entry(name).definition = self.predefined(name);
        }
        &self.macros.entry(name).definition
    }

    fn predefined(&mut self, name: Symbol) -> Definition {
        match self.session.text(name) {
            _ if self.is_stored => Definition::Undefined,
            "__FILE__" => Definition::File,
            "__LINE__" => Definition::Line,
            "__COUNTER__" => Definition::Counter,
            "_Pragma" => Definition::Pragma,
            "__has_include" | "__has_attribute" | "__has_builtin" | "__has_feature" | "__has_extension" => {
                Definition::Query
            }
            text => predefined::lookup(self.session, text)
                .and_then(|text| self.parse_macro(&self.tokenize(&text, Pos::default()), None).ok())
                .map_or(Definition::Undefined, |definition| Definition::Macro(Rc::new(definition))),
        }
    }

    pub(super) fn is_pragma_operator(&mut self, name: Symbol) -> bool {
        matches!(self.definition(name), Definition::Pragma)
    }

    /// The next token that is not the start of a macro call.
    pub(super) fn expanded(&mut self) -> Token {
        loop {
            let token = self.raw();
            if token.kind != Kind::Identifier || token.has(Token::PAINTED) {
                return token;
            }
            let (kind, text) = match self.definition(token.symbol) {
                Definition::Macro(definition) => {
                    let definition = Rc::clone(definition);
                    if self.call(token, &definition) {
                        continue;
                    }
                    return token;
                }
                Definition::File => {
                    let file = self.session.location(token.pos).file;
                    (Kind::Text, quote(&self.session.sources.borrow().names[file as usize]))
                }
                Definition::Line => (Kind::Number, self.session.location(token.pos).line.to_string()),
                Definition::Counter => {
                    self.counter += 1;
                    (Kind::Number, (self.counter - 1).to_string())
                }
                _ => return token,
            };
            self.spend(text.len(), token.pos);
            return Token { kind, symbol: self.session.names.intern_copy(&text), ..token };
        }
    }

    /// Makes `tokens` come next, followed by a [`Kind::End`].
    pub(super) fn push_isolated(&mut self, tokens: &[Token], pos: Pos) {
        self.pending.push(Token::new(Kind::End, Symbol(0), pos));
        if self.spend(tokens.len(), pos) {
            self.pending.extend(tokens.iter().rev());
        }
    }

    /// Appends the expansion of everything up to a [`Kind::End`].
    fn expand_rest(&mut self, output: &mut Vec<Token>) {
        output.extend(std::iter::repeat_with(|| self.expanded()).take_while(|token| token.kind != Kind::End));
    }

    pub(super) fn expand_all(&mut self, tokens: &[Token], pos: Pos) -> Vec<Token> {
        let mut output = Vec::new();
        self.push_isolated(tokens, pos);
        self.expand_rest(&mut output);
        output
    }

    /// Replaces a call of a macro. Returns false if a function-like macro's name has no `(` after it.
    fn call(&mut self, name: Token, definition: &Macro) -> bool {
        let mut arguments = Arguments::default();
        if let Some(parameters) = &definition.parameters {
            let next = self.raw();
            if next.kind != Kind::OpenParen {
                self.pending.push(next);
                return false;
            }
            if !self.read_arguments(name, definition, parameters.len(), &mut arguments) {
                return true;
            }
        }
        let mut output = self.substitute(name, definition, &mut arguments);
        let mut marker = Token::new(Kind::EndMacro, name.symbol, name.pos);
        let first = output.first_mut().unwrap_or(&mut marker);
        first.flags = first.flags & !Token::SPACED | name.flags & Token::SPACED;
        self.macros.entry(name.symbol).disabled = true;
        self.pending.push(marker);
        self.pending.extend(output.iter().rev());
        true
    }

    fn read_arguments(&mut self, name: Token, definition: &Macro, wanted: usize, arguments: &mut Arguments) -> bool {
        let Arguments { tokens, written, expanded } = arguments;
        let (mut depth, mut start) = (0, 0);
        loop {
            let token = self.raw();
            let takes_rest = definition.variadic && written.len() + 1 == wanted;
            match token.kind {
                Kind::End => {
                    self.pending.push(token);
                    let name_text = self.session.text(name.symbol);
                    self.session.fatal(name.pos, format!("the call of macro '{name_text}' has no closing ')'"));
                    return false;
                }
                Kind::CloseParen if depth == 0 => break,
                Kind::Comma if depth == 0 && !takes_rest => {
                    written.push(std::mem::replace(&mut start, tokens.len())..tokens.len());
                    continue;
                }
                Kind::OpenParen => depth += 1,
                Kind::CloseParen => depth -= 1,
                _ => {}
            }
            tokens.push(token);
        }
        if wanted > 0 || !tokens.is_empty() || !written.is_empty() {
            written.push(start..tokens.len());
        }
        if definition.variadic && written.len() + 1 == wanted {
            written.push(0..0);
        }
        expanded.resize(written.len(), None);
        if written.len() != wanted {
            let (name_text, given) = (self.session.text(name.symbol), written.len());
            let message = format!("wrong number of arguments for macro '{name_text}': expected {wanted}, have {given}");
            let related = definition.pos.map(|pos| (pos, "defined here"));
            self.session.report(Diagnostic { related, ..Diagnostic::error(name.pos, message) });
            // A value in its place causes the fewest further errors.
            self.pending.push(Token::new(Kind::Number, self.session.names.intern("0"), name.pos));
        }
        written.len() == wanted
    }

    /// A macro's body, with its parameters replaced and `#` and `##` carried out.
    fn substitute(&mut self, name: Token, definition: &Macro, arguments: &mut Arguments) -> SmallVec<[Token; 16]> {
        let mut output = SmallVec::new();
        if !self.spend(definition.body.len() + 1, name.pos) {
            return output;
        }
        let expansion = definition.pos.map(|_| self.session.sources.borrow_mut().add_expansion(name.symbol, name.pos));
        let place = |token: Token| {
            let pos = expansion.map_or(name.pos, |expansion| Pos { expansion, ..token.pos });
            Token { pos, ..token }
        };
        // Whether `##` came before this item, and whether the operand before that had any tokens.
        let (mut pasting, mut has_left) = (false, false);
        let mut body = definition.body.iter().map(|&token| place(token)).peekable();
        while let Some(token) = body.next() {
            let start = output.len();
            match token.kind {
                Kind::Paste => {
                    pasting = true;
                    continue;
                }
                Kind::Hash if definition.parameters.is_some() => {
                    let index = body.next().map_or(0, |parameter| parameter.symbol.0 as usize);
                    output.push(self.stringify(token, &arguments.tokens[arguments.written[index].clone()]));
                }
                Kind::Parameter => {
                    let index = token.symbol.0 as usize;
                    let range = if pasting || body.peek().is_some_and(|next| next.kind == Kind::Paste) {
                        arguments.written[index].clone()
                    } else {
                        self.expand_argument(arguments, index, name.pos)
                    };
                    // In `, ## __VA_ARGS__` nothing is pasted, and the comma goes if there are no arguments.
                    let is_rest = definition.variadic && index + 1 == arguments.written.len();
                    if pasting && has_left && is_rest && output[start - 1].kind == Kind::Comma {
                        output.truncate(start - usize::from(range.is_empty()));
                        pasting = false;
                    }
                    if !self.spend(range.len(), name.pos) {
                        break;
                    }
                    output.extend_from_slice(&arguments.tokens[range]);
                    if let Some(first) = output.get_mut(start) {
                        first.flags = first.flags & !Token::SPACED | token.flags & Token::SPACED;
                    }
                }
                _ => output.push(token),
            }
            let has_right = output.len() > start;
            if pasting && has_left && has_right {
                output[start - 1] = self.paste(output[start - 1], output[start], token.pos);
                output.remove(start);
            }
            has_left = has_right || pasting && has_left;
            pasting = false;
        }
        output
    }

    fn expand_argument(&mut self, arguments: &mut Arguments, index: usize, pos: Pos) -> Range<usize> {
        if let Some(range) = &arguments.expanded[index] {
            return range.clone();
        }
        let mut range = arguments.written[index].clone();
        let written = &arguments.tokens[range.clone()];
        let mut names = written.iter().filter(|token| token.kind == Kind::Identifier);
        if names.any(|name| !matches!(self.definition(name.symbol), Definition::Undefined)) {
            if self.nesting == limits::MACRO_NESTING {
                self.session.fatal(pos, format!("macro calls are nested more than {} deep", limits::MACRO_NESTING));
                return 0..0;
            }
            self.push_isolated(written, pos);
            let start = arguments.tokens.len();
            self.nesting += 1;
            with_stack(self.nesting, || self.expand_rest(&mut arguments.tokens));
            self.nesting -= 1;
            range = start..arguments.tokens.len();
        }
        arguments.expanded[index] = Some(range.clone());
        range
    }

    fn stringify(&mut self, hash: Token, argument: &[Token]) -> Token {
        let text = self.spell(argument, |token, spelling, text| match token.kind {
            Kind::Text | Kind::Character | Kind::UnclosedQuote => {
                text.push_str(&spelling.replace('\\', "\\\\").replace('"', "\\\""));
            }
            _ => text.push_str(spelling),
        });
        let dangling = (text.len() - text.trim_end_matches('\\').len()) % 2;
        let symbol = self.session.names.intern_copy(&format!("\"{}\"", &text[..text.len() - dangling]));
        Token { kind: Kind::Text, symbol, ..hash }
    }

    fn paste(&mut self, left: Token, right: Token, pos: Pos) -> Token {
        let text = [self.session.spelling(left), self.session.spelling(right)].concat();
        self.spend(text.len() / 4, pos);
        match self.tokenize(&text, pos)[..] {
            [token] if !matches!(token.kind, Kind::Comment | Kind::UnclosedComment) => {
                Token { flags: left.flags & Token::SPACED, ..token }
            }
            _ => {
                self.session.error(pos, format!("pasting forms '{text}', which is not a token"));
                left
            }
        }
    }
}
