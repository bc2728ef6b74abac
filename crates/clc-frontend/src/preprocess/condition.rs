//! The expressions of `#if`.

use super::Preprocessor;
use super::expand::Definition;
use crate::arithmetic;
use crate::literal::{self, Number};
use crate::session::{Checked, Session, with_stack};
use crate::source::Pos;
use crate::token::{Kind, Op, Token};
use crate::types::Scalar;
use crate::{builtins, limits};

impl Preprocessor<'_, '_> {
    /// Whether a condition holds. One with an error does not.
    pub(super) fn condition(&mut self, pos: Pos, tokens: &[Token]) -> bool {
        self.push_isolated(tokens, pos);
        let (mut expanded, mut valid) = (Vec::new(), true);
        loop {
            let mut token = self.expanded();
            match token.kind {
                Kind::End => break,
                Kind::Identifier => {
                    let value = self.identifier_value(token);
                    valid &= value.is_ok();
                    token.kind = Kind::Boolean(value.unwrap_or(false));
                }
                _ => {}
            }
            expanded.push(token);
        }
        let value = valid.then(|| evaluate(self.session, &expanded, pos));
        value.is_some_and(|value| value.map_err(|(pos, why)| self.session.error(pos, why)).is_ok_and(|it| it != 0))
    }

    /// The value of an identifier that is left after expansion, with its operand if it is an operator.
    fn identifier_value(&mut self, name: Token) -> Checked<bool> {
        let text = self.session.text(name.symbol);
        if text != "defined" && !matches!(self.definition(name.symbol), Definition::Query) {
            return Ok(text == "true");
        }
        let mut operand = vec![self.raw()];
        if operand[0].kind == Kind::OpenParen {
            operand.clear();
            while !operand.last().is_some_and(|last: &Token| matches!(last.kind, Kind::CloseParen | Kind::End)) {
                operand.push(self.raw());
            }
            operand.pop_if(|last| last.kind == Kind::CloseParen);
        }
        if let Some(end) = operand.pop_if(|last| last.kind == Kind::End) {
            self.pending.push(end);
            operand.clear();
        }
        if text == "__has_include" {
            let header = self.header_name(&operand, name.pos)?;
            return Ok(self.find_header(&header).is_some());
        }
        let [Token { kind: Kind::Identifier, symbol, .. }] = operand[..] else {
            return Err(self.session.error(name.pos, format!("'{text}' needs a name")));
        };
        let subject = self.session.text(symbol);
        Ok(match text {
            "defined" => self.is_defined(symbol),
            "__has_attribute" => crate::check::is_known_attribute(subject),
            "__has_builtin" => crate::check::is_intrinsic(subject) || builtins::exists(self.session, subject),
            _ => matches!(subject, "c_alignas" | "c_alignof" | "c_generic_selections" | "c_static_assert"),
        })
    }
}

type Outcome<T> = Result<T, (Pos, String)>;

/// The value of an integer expression without identifiers.
pub fn evaluate(session: &Session, tokens: &[Token], pos: Pos) -> Outcome<u64> {
    let mut evaluator = Evaluator { session, tokens, pos, depth: 0 };
    let (value, _) = evaluator.conditional(true)?;
    match evaluator.tokens.first() {
        Some(extra) => Err((extra.pos, "expected an operator in the condition".into())),
        None => Ok(value),
    }
}

/// A `long` or a `ulong`.
type Value = (u64, Scalar);

/// Its methods take whether the value is used, since `0 && 1 / 0` is no error.
struct Evaluator<'e, 'a> {
    session: &'e Session<'a>,
    tokens: &'e [Token],
    /// That of the last token taken.
    pos: Pos,
    depth: usize,
}

impl Evaluator<'_, '_> {
    fn take(&mut self) -> Option<Token> {
        self.tokens.split_off_first().copied().inspect(|token| self.pos = token.pos)
    }

    fn accept(&mut self, kind: Kind) -> bool {
        self.tokens.first().is_some_and(|next| next.kind == kind) && self.take().is_some()
    }

    fn expect(&mut self, kind: Kind) -> Outcome<()> {
        let missing = |pos| (pos, format!("expected '{}' in the condition", kind.punctuation().unwrap_or_default()));
        if self.accept(kind) { Ok(()) } else { Err(missing(self.pos)) }
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Outcome<Value>) -> Outcome<Value> {
        if self.depth == limits::BRACKET_NESTING {
            return Err((self.pos, format!("the condition is nested more than {} deep", limits::BRACKET_NESTING)));
        }
        self.depth += 1;
        let value = with_stack(self.depth, || parse(self));
        self.depth -= 1;
        value
    }

    fn conditional(&mut self, used: bool) -> Outcome<Value> {
        let (test, ty) = self.binary(0, used)?;
        if !self.accept(Kind::Question) {
            return Ok((test, ty));
        }
        let then = self.nested(|this| this.conditional(used && test != 0))?;
        self.expect(Kind::Colon)?;
        let otherwise = self.nested(|this| this.conditional(used && test == 0))?;
        Ok((if test != 0 { then.0 } else { otherwise.0 }, then.1.max(otherwise.1)))
    }

    fn binary(&mut self, above: u8, used: bool) -> Outcome<Value> {
        let mut left = self.unary(used)?;
        while let Some(&Token { kind: Kind::Binary(op), pos, .. }) = self.tokens.first()
            && op.precedence() > above
        {
            self.take();
            let skips = op == Op::LogicalAnd && left.0 == 0 || op == Op::LogicalOr && left.0 != 0;
            let right = self.binary(op.precedence(), used && !skips)?;
            let ty = if matches!(op, Op::ShiftLeft | Op::ShiftRight) { left.1 } else { left.1.max(right.1) };
            let (a, b) = (Number::Int(left.0), Number::Int(right.0));
            left = match (arithmetic::operation(op), arithmetic::comparison(op)) {
                (Some(op), _) => match arithmetic::binary(op, a, b, ty) {
                    Some(Number::Int(value)) => (value, ty),
                    _ if used => return Err((pos, "division by zero in the condition".into())),
                    _ => (0, ty),
                },
                (_, Some(op)) => (arithmetic::compare(op, a, b, ty).into(), Scalar::Long),
                _ => ((if skips { left.0 } else { right.0 } != 0).into(), Scalar::Long),
            };
        }
        Ok(left)
    }

    fn unary(&mut self, used: bool) -> Outcome<Value> {
        let token = self.take();
        let (text, pos) = (token.map_or("", |token| self.session.spelling(token)), self.pos);
        let mut operand = || self.nested(|this| this.unary(used));
        match token.map_or(Kind::End, |token| token.kind) {
            Kind::Binary(Op::Add) => operand(),
            Kind::Binary(Op::Subtract) => operand().map(|(value, ty)| (value.wrapping_neg(), ty)),
            Kind::Complement => operand().map(|(value, ty)| (!value, ty)),
            Kind::Not => operand().map(|(value, _)| ((value == 0).into(), Scalar::Long)),
            Kind::Boolean(value) => Ok((value.into(), Scalar::Long)),
            Kind::Character => Ok((literal::character(text).map_err(|why| (pos, why))? as u64, Scalar::Long)),
            Kind::Number => match literal::number(text, Scalar::Double).map_err(|why| (pos, why))?.0 {
                Number::Int(value) if text.contains(['u', 'U']) || (value as i64) < 0 => Ok((value, Scalar::ULong)),
                Number::Int(value) => Ok((value, Scalar::Long)),
                Number::Float(_) => Err((pos, "a floating constant is not allowed in a condition".into())),
            },
            Kind::OpenParen => {
                let mut value = self.nested(|this| this.conditional(used))?;
                while self.accept(Kind::Comma) {
                    value = self.nested(|this| this.conditional(used))?;
                }
                self.expect(Kind::CloseParen).map(|()| value)
            }
            _ => Err((pos, "expected a value in the condition".into())),
        }
    }
}
