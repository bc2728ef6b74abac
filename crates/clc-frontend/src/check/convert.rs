//! Conversions, implicit and explicit.

use super::{Checker, Operand};
use crate::arithmetic;
use crate::literal::Number;
use crate::session::{Checked, Reported};
use crate::syntax::ast::{self, ExprKind as Syntax};
use crate::tree::*;
use crate::types::{AddressSpace, Pointee, Scalar, Type};

/// Why a value is converted.
#[derive(Clone, Copy)]
pub enum Purpose {
    Assign,
    Initialize,
    Pass,
    Return,
}

/// Whether a pointer into `from` converts implicitly to a pointer into `to`.
pub fn encloses(to: AddressSpace, from: AddressSpace) -> bool {
    to == from || to == AddressSpace::Generic && from != AddressSpace::Constant
}

impl Checker<'_, '_> {
    /// Converts between scalars and pointers, or integer vectors, without any check.
    pub(super) fn convert(&mut self, value: ExprId, to: Type) -> ExprId {
        let from = self.ty(value);
        match (self.number(value), from, to) {
            _ if from == to => value,
            (Some(number), Type::Scalar(from), Type::Scalar(scalar)) => {
                self.add_number(arithmetic::convert(number, from, scalar), to)
            }
            (Some(number @ Number::Int(0)), _, Type::Pointer(_) | Type::Event) | (Some(number), _, Type::Sampler) => {
                self.add_number(number, to)
            }
            _ => self.add(ExprKind::Convert(value), to),
        }
    }

    /// Converts a scalar to a scalar, or to a vector's element and then to the vector.
    pub(super) fn widen(&mut self, value: ExprId, to: Type) -> ExprId {
        match to {
            Type::Vector(element, _) if !self.ty(value).is_vector() => {
                let lane = self.convert(value, Type::Scalar(element));
                self.add(ExprKind::Splat(lane), to)
            }
            _ => self.convert(value, to),
        }
    }

    /// C's integer promotions.
    pub(super) fn promote(&mut self, value: ExprId) -> ExprId {
        match self.ty(value) {
            Type::Scalar(scalar) if scalar < Scalar::Int => self.convert(value, Type::INT),
            _ => value,
        }
    }

    /// Whether a scalar is not zero, as a `bool`.
    pub(super) fn truth(&mut self, value: ExprId) -> Checked<ExprId> {
        match (&self.unit[value].kind, self.ty(value)) {
            (&ExprKind::Convert(inner), Type::INT) if self.ty(inner) == Type::BOOL => Ok(inner),
            (_, Type::Scalar(_) | Type::Pointer(_)) => Ok(self.convert(value, Type::BOOL)),
            (_, ty @ Type::Vector(..)) => {
                self.fail(format!("a condition cannot be {}; use any() or all()", self.show(ty)))
            }
            (_, ty) => self.fail(format!("a condition must be a scalar, not {}", self.show(ty))),
        }
    }

    /// Whether a value is a null pointer constant.
    pub(super) fn is_null(&self, value: ExprId) -> bool {
        let ty = self.ty(value);
        let is_plain = |to: Pointee| to.ty == Type::Void && to.space == self.default_space;
        self.number(value) == Some(Number::Int(0))
            && (ty.is_integer() || self.unit.types.pointee(ty).is_some_and(is_plain))
    }

    /// Converts as if by assignment.
    pub(super) fn coerce(&mut self, value: ExprId, to: Type, purpose: Purpose) -> Checked<ExprId> {
        let from = self.ty(value);
        if from == to && to != Type::Void {
            return Ok(value);
        }
        let action = |this: &Self| {
            let (from, to) = (this.show(from), this.show(to));
            match purpose {
                Purpose::Assign => format!("assigning {from} to {to}"),
                Purpose::Initialize => format!("initialising {to} with {from}"),
                Purpose::Pass => format!("passing {from} to a parameter of type {to}"),
                Purpose::Return => format!("returning {from} from a function whose result is {to}"),
            }
        };
        match (from, to) {
            (_, Type::Error) => return Err(Reported),
            (Type::Scalar(_), Type::Scalar(element) | Type::Vector(element, _)) => {
                self.warn_if_changed(value, element);
                return Ok(self.widen(value, to));
            }
            (_, Type::Pointer(_) | Type::Event) if self.is_null(value) => {}
            (Type::Pointer(_), Type::BOOL) => {}
            (Type::Pointer(source), Type::Pointer(target)) => {
                let (source, target) = (self.unit.types[source], self.unit.types[target]);
                let is_sign = matches!((source.ty, target.ty), (Type::Scalar(a), Type::Scalar(b))
                    if !a.is_float() && !b.is_float() && a.size() == b.size());
                if !encloses(target.space, source.space) {
                    return self.fail(format!("{} changes the address space", action(self)));
                } else if source.ty != target.ty && source.ty != Type::Void && target.ty != Type::Void && !is_sign {
                    self.warn(format!("{} mixes incompatible pointer types", action(self)));
                } else if source.is_const && !target.is_const && target.space != AddressSpace::Constant {
                    self.warn(format!("{} discards 'const'", action(self)));
                }
            }
            _ if from.is_pointer() && to.is_integer() || from.is_integer() && to.is_pointer() => {
                self.warn(format!("{} converts between a pointer and an integer without a cast", action(self)));
            }
            (_, Type::Sampler) if from.is_integer() => {
                let bits = self.convert(value, Type::UINT);
                return Ok(self.convert(bits, to));
            }
            (Type::Vector(_, a), Type::Vector(_, b)) if a == b => {
                let name = self.unit.types.name(to);
                return self.fail(format!("{} needs convert_{name}() or as_{name}()", action(self)));
            }
            _ => return self.fail(format!("incompatible types: {}", action(self))),
        }
        Ok(self.convert(value, to))
    }

    fn warn_if_changed(&self, value: ExprId, to: Scalar) {
        let (Some(Number::Int(bits)), Type::Scalar(from)) = (self.number(value), self.ty(value)) else { return };
        let exact = arithmetic::exact(bits, from);
        if !to.is_float() && to != Scalar::Bool && !(-(1 << to.bits())..1 << to.bits()).contains(&exact) {
            let changed = arithmetic::exact(arithmetic::wrap(bits, to), to);
            self.warn(format!("converting to '{}' changes {exact} to {changed}", to.name()));
        }
    }

    pub(super) fn cast_expr(&mut self, name: &ast::Parameter, operand: &ast::Expr) -> Checked<Operand> {
        let to = self.type_name(name)?;
        if let Syntax::List(_) = operand.kind {
            return self.compound_literal(to, operand);
        }
        // In `(float4)(a, b, c, d).xy` the literal comes first, though the grammar applied the cast last.
        let mut first = operand;
        while let Syntax::Member { base, .. } | Syntax::Index(base, _) = first.kind {
            first = base;
        }
        if to.ty.is_vector() && matches!(first.kind, Syntax::Paren(_)) {
            self.vector_literal = Some((std::ptr::from_ref(first).addr(), to.ty));
            let literal = self.expr(operand);
            self.vector_literal = None;
            return literal;
        }
        let value = self.value(operand)?;
        self.cast(value, to.ty).map(Operand::from)
    }

    pub(super) fn cast(&mut self, mut value: ExprId, to: Type) -> Checked<ExprId> {
        let from = self.ty(value);
        self.require_half(to)?;
        let reason = match (from, to) {
            _ if from == to => "",
            (_, Type::Void) => "",
            (Type::BOOL, Type::Vector(element, _)) if !element.is_float() => {
                // True becomes a lane with every bit set.
                value = self.unary(crate::token::Kind::Binary(crate::token::Op::Subtract), value)?;
                ""
            }
            (Type::Scalar(_), Type::Scalar(_) | Type::Vector(..)) => "",
            (_, Type::Pointer(_) | Type::Event) if self.is_null(value) => "",
            (Type::Pointer(source), Type::Pointer(target)) => {
                let (source, target) = (self.unit.types[source].space, self.unit.types[target].space);
                if encloses(source, target) || encloses(target, source) { "" } else { ": the address spaces differ" }
            }
            _ if from.is_pointer() && to.is_integer() || from.is_integer() && to.is_pointer() => "",
            (_, Type::Sampler) => return self.coerce(value, to, Purpose::Initialize),
            (Type::Vector(..), Type::Vector(..)) => ": use convert_ or as_ functions",
            _ => " ",
        };
        if !reason.is_empty() {
            return self.fail(format!("cannot cast {} to {}{}", self.show(from), self.show(to), reason.trim_end()));
        }
        Ok(self.widen(value, to))
    }
}
