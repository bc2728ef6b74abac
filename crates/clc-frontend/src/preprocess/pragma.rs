//! Pragmas. Those that matter after preprocessing become tokens, and unknown ones are ignored.

use super::{Preprocessor, condition};
use crate::include::normalise;
use crate::names::Symbol;
use crate::source::Pos;
use crate::token::{Kind, Token, UNROLL_FULLY};

impl Preprocessor<'_, '_> {
    /// Carries out `_Pragma("...")`.
    pub(super) fn pragma_operator(&mut self, name: Token) -> Option<Token> {
        let operand = [(); 3].map(|()| self.expanded());
        if operand.map(|token| token.kind) != [Kind::OpenParen, Kind::Text, Kind::CloseParen] {
            self.session.error(name.pos, "_Pragma needs a string in parentheses");
            return None;
        }
        let quoted = self.session.spelling(operand[1]).trim_start_matches(['L', 'u', '8']);
        self.spend(quoted.len(), name.pos);
        let text = quoted[1..quoted.len() - 1].replace("\\\"", "\"").replace("\\\\", "\\");
        self.pragma(name.pos, &self.tokenize(&text, name.pos))
    }

    pub(super) fn pragma(&mut self, pos: Pos, tokens: &[Token]) -> Option<Token> {
        let words: Vec<&str> = tokens.iter().map(|&token| self.session.spelling(token)).collect();
        let (kind, value) = match words[..] {
            ["OPENCL" | "STDC", "FP_CONTRACT", "ON" | "DEFAULT"] => (Kind::Contract, 1),
            ["OPENCL" | "STDC", "FP_CONTRACT", "OFF"] => (Kind::Contract, 0),
            ["nounroll"] | ["clang", "loop", "unroll", "(", "disable", ")"] => (Kind::Unroll, 1),
            ["clang", "loop", "unroll", "(", "full" | "enable", ")"] => (Kind::Unroll, UNROLL_FULLY),
            ["unroll", ..] => {
                let count = self.expand_all(&tokens[1..], pos);
                let count = condition::evaluate(self.session, &count, pos).ok().and_then(|it| it.try_into().ok());
                (Kind::Unroll, count.unwrap_or(UNROLL_FULLY).max(1))
            }
            ["pack", ..] => (Kind::Pack, self.pack(pos, &tokens[1..])),
            _ => {
                self.pragma_without_token(pos, &words);
                return None;
            }
        };
        Some(Token::new(kind, Symbol(value), pos))
    }

    fn pragma_without_token(&mut self, pos: Pos, words: &[&str]) {
        match *words {
            ["once"] => drop(self.once.insert(normalise(&self.reader.path))),
            ["OPENCL", "EXTENSION", name, ":", "enable"] if name != "all" && !self.session.target.has(name) => {
                self.session.warn(pos, format!("this device does not have the extension '{name}'"));
            }
            [action @ ("push_macro" | "pop_macro"), "(", name, ")"] => {
                let name = self.session.names.intern_copy(name.trim_matches('"'));
                let (saved, slot) = (self.saved_macros.entry(name).or_default(), self.macros.entry(name));
                if action == "push_macro" {
                    saved.push(slot.clone());
                } else if let Some(previous) = saved.pop() {
                    slot.definition = previous.definition;
                }
            }
            _ => {}
        }
    }

    /// Returns the alignment that holds from here on.
    fn pack(&mut self, pos: Pos, operands: &[Token]) -> u32 {
        let operands = self.expand_all(operands, pos);
        if operands.len() == 2 {
            self.pack = 0;
        }
        for token in operands {
            match self.session.spelling(token) {
                "push" => self.saved_packs.push(self.pack),
                "pop" => self.pack = self.saved_packs.pop().unwrap_or(0),
                number if token.kind == Kind::Number => match number.parse() {
                    Ok(pack @ (0 | 1 | 2 | 4 | 8 | 16)) => self.pack = pack,
                    _ => self.session.warn(token.pos, "#pragma pack takes 1, 2, 4, 8 or 16"),
                },
                _ => {}
            }
        }
        self.pack
    }
}
