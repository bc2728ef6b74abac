//! Unary, binary, assignment and conditional operators.

use super::convert::{Purpose, encloses};
use super::{Checker, Operand};
use crate::arithmetic;
use crate::literal::Number;
use crate::session::Checked;
use crate::syntax::ast;
use crate::token::{Kind, Op};
use crate::tree::*;
use crate::types::{AddressSpace, Pointee, Scalar, Type};

fn is_integral(ty: Type) -> bool {
    ty.element().is_some_and(|element| !element.is_float())
}

/// The type of a comparison of two values of a vector type.
fn mask_type(ty: Type) -> Type {
    if let Type::Vector(element, lanes) = ty { Type::Vector(element.signed(), lanes) } else { Type::BOOL }
}

impl Checker<'_, '_> {
    pub(super) fn unary(&mut self, op: Kind, operand: ExprId) -> Checked<ExprId> {
        let ty = self.ty(operand);
        let operation = match op {
            Kind::Not if ty.element().is_some() || ty.is_pointer() => {
                let result = self.compare_with_zero(CompareOp::Equal, operand);
                return Ok(self.promote(result));
            }
            Kind::Binary(Op::Add) if ty.element().is_some() => return Ok(self.promote(operand)),
            Kind::Binary(Op::Subtract) if ty.element().is_some() => UnaryOp::Negate,
            Kind::Complement if is_integral(ty) => UnaryOp::Complement,
            _ => return self.fail(format!("'{}' cannot take {}", op.punctuation().unwrap_or_default(), self.show(ty))),
        };
        let operand = self.promote(operand);
        Ok(match (self.number(operand), self.ty(operand)) {
            (Some(number), ty @ Type::Scalar(scalar)) => {
                self.add_number(arithmetic::unary(operation, number, scalar), ty)
            }
            (_, ty) => self.add(ExprKind::Unary(operation, operand), ty),
        })
    }

    fn compare_with_zero(&mut self, op: CompareOp, value: ExprId) -> ExprId {
        let zero = self.add(ExprKind::Int(0), Type::INT);
        let value = self.promote(value);
        let zero = self.widen(zero, self.ty(value));
        self.compare(op, value, zero)
    }

    fn compare(&mut self, op: CompareOp, left: ExprId, right: ExprId) -> ExprId {
        match (self.number(left), self.number(right), self.ty(left)) {
            (Some(a), Some(b), Type::Scalar(scalar)) => {
                self.add(ExprKind::Int(arithmetic::compare(op, a, b, scalar).into()), Type::BOOL)
            }
            (.., ty) => self.add(ExprKind::Compare(op, left, right), mask_type(ty)),
        }
    }

    #[cold]
    fn invalid_operands<T>(&self, op: &str, left: ExprId, right: ExprId, reason: &str) -> Checked<T> {
        self.fail(format!("'{op}' cannot take {} and {}{reason}", self.show(self.ty(left)), self.show(self.ty(right))))
    }

    /// The usual arithmetic conversions.
    fn balance(&mut self, op: &str, left: ExprId, right: ExprId) -> Checked<(ExprId, ExprId)> {
        let (ty, scalar) = match (self.ty(left), self.ty(right)) {
            (Type::Scalar(a), Type::Scalar(b)) => (Type::Scalar(a.max(b).max(Scalar::Int)), None),
            (a @ Type::Vector(..), b) if a == b => (a, None),
            (vector @ Type::Vector(..), Type::Scalar(_)) => (vector, Some(right)),
            (Type::Scalar(_), vector @ Type::Vector(..)) => (vector, Some(left)),
            _ => return self.invalid_operands(op, left, right, ""),
        };
        if let (Some(scalar), Type::Vector(element, _)) = (scalar, ty)
            && !self.fits_lane(scalar, element)
        {
            return self.invalid_operands(op, left, right, ": the scalar outranks the vector's components");
        }
        Ok((self.widen(left, ty), self.widen(right, ty)))
    }

    /// The specification refuses any scalar of greater rank. A constant that loses nothing is let through.
    fn fits_lane(&self, scalar: ExprId, element: Scalar) -> bool {
        let Type::Scalar(ty) = self.ty(scalar) else { return false };
        ty <= element
            || match self.number(scalar) {
                Some(Number::Float(_)) => element.is_float(),
                Some(Number::Int(bits)) => {
                    [element.signed(), element.unsigned()].into_iter().any(|lane| arithmetic::wrap(bits, lane) == bits)
                }
                None => false,
            }
    }

    pub(super) fn binary(&mut self, op: Op, left: ExprId, right: ExprId, contract: bool) -> Checked<ExprId> {
        let (a, b) = (self.ty(left), self.ty(right));
        if let Some(comparison) = arithmetic::comparison(op) {
            let (left, right) = if a.is_pointer() || b.is_pointer() {
                self.balance_pointers(op.text(), left, right)?
            } else {
                self.balance(op.text(), left, right)?
            };
            let result = self.compare(comparison, left, right);
            return Ok(self.promote(result));
        }
        let Some(operation) = arithmetic::operation(op) else { return self.logical(op, left, right) };
        let is_shift = matches!(op, Op::ShiftLeft | Op::ShiftRight);
        let (left, right) = match op {
            Op::Add | Op::Subtract if a.is_pointer() && b.is_integer() => {
                return self.offset(left, right, op != Op::Add);
            }
            Op::Add if a.is_integer() && b.is_pointer() => return self.offset(right, left, false),
            Op::Subtract if a.is_pointer() && b.is_pointer() => return self.distance(left, right),
            Op::Add | Op::Subtract | Op::Multiply | Op::Divide => self.balance(op.text(), left, right)?,
            _ if !is_integral(a) || !is_integral(b) || is_shift && b.is_vector() && a.lanes() != b.lanes() => {
                return self.invalid_operands(op.text(), left, right, "");
            }
            _ if is_shift => {
                let left = self.promote(left);
                (left, self.widen(right, self.ty(left)))
            }
            _ => self.balance(op.text(), left, right)?,
        };
        Ok(self.operate(operation, left, right, contract))
    }

    fn operate(&mut self, op: BinaryOp, left: ExprId, right: ExprId, contract: bool) -> ExprId {
        let (ty, b) = (self.ty(left), self.number(right));
        if b == Some(Number::Int(0)) && matches!(op, BinaryOp::Divide | BinaryOp::Remainder) && self.pos.expansion == 0
        {
            self.warn("division by zero");
        }
        let folded = self.number(left).zip(b).zip(ty.element());
        match folded.and_then(|((a, b), scalar)| arithmetic::binary(op, a, b, scalar)) {
            Some(number) => self.add_number(number, ty),
            None => self.add(ExprKind::Binary { op, left, right, contract }, ty),
        }
    }

    fn logical(&mut self, op: Op, left: ExprId, right: ExprId) -> Checked<ExprId> {
        let is_and = op == Op::LogicalAnd;
        if self.ty(left).is_vector() || self.ty(right).is_vector() {
            let (left, right) = self.balance(op.text(), left, right)?;
            let [left, right] = [left, right].map(|side| self.compare_with_zero(CompareOp::NotEqual, side));
            return Ok(self.operate(if is_and { BinaryOp::And } else { BinaryOp::Or }, left, right, false));
        }
        let (left, right) = (self.truth(left)?, self.truth(right)?);
        let result = match self.number(left) {
            Some(known) if (known == Number::Int(0)) == is_and => left,
            Some(_) => right,
            None => self.add(if is_and { ExprKind::And(left, right) } else { ExprKind::Or(left, right) }, Type::BOOL),
        };
        Ok(self.promote(result))
    }

    /// The size of what a pointer points to. That of `void` is 1, as in GNU C.
    fn stride(&self, pointer: ExprId) -> Checked<u64> {
        match self.unit.types.pointee(self.ty(pointer)).map(|pointee| pointee.ty) {
            None | Some(Type::Void) => Ok(1),
            Some(ty) => self.complete_size(ty, "the pointer's target"),
        }
    }

    pub(super) fn offset(&mut self, pointer: ExprId, index: ExprId, backwards: bool) -> Checked<ExprId> {
        let (stride, mut index) = (self.stride(pointer)?, self.convert(index, Type::LONG));
        if backwards {
            index = self.unary(Kind::Binary(Op::Subtract), index)?;
        }
        Ok(self.add(ExprKind::Offset { pointer, index, stride }, self.ty(pointer)))
    }

    fn distance(&mut self, left: ExprId, right: ExprId) -> Checked<ExprId> {
        let stride = self.stride(left)?;
        if stride != self.stride(right)? || stride == 0 {
            return self.invalid_operands("-", left, right, "");
        }
        let (left, right) = self.balance_pointers("-", left, right)?;
        Ok(self.add(ExprKind::Distance { left, right, stride }, Type::LONG))
    }

    /// Gives one type to two operands, of which at least one is a pointer.
    fn balance_pointers(&mut self, op: &str, left: ExprId, right: ExprId) -> Checked<(ExprId, ExprId)> {
        let (a, b) = (self.ty(left), self.ty(right));
        let ty = match (self.unit.types.pointee(a), self.unit.types.pointee(b)) {
            (Some(_), _) if self.is_null(right) => a,
            (_, Some(_)) if self.is_null(left) => b,
            (Some(x), Some(y)) => {
                if !encloses(x.space, y.space) && !encloses(y.space, x.space) {
                    return self.invalid_operands(op, left, right, ": the address spaces differ");
                }
                if x.ty != y.ty && x.ty != Type::Void && y.ty != Type::Void {
                    self.warn(format!("'{op}' mixes the pointer types {} and {}", self.show(a), self.show(b)));
                }
                self.unit.types.pointer_to(Pointee {
                    ty: if x.ty == y.ty { x.ty } else { Type::Void },
                    space: if x.space == y.space { x.space } else { AddressSpace::Generic },
                    is_const: x.is_const || y.is_const,
                    is_volatile: x.is_volatile || y.is_volatile,
                })
            }
            _ if a.is_integer() || b.is_integer() => {
                self.warn(format!("'{op}' mixes a pointer and an integer"));
                if a.is_pointer() { a } else { b }
            }
            _ => return self.invalid_operands(op, left, right, ""),
        };
        Ok((self.convert(left, ty), self.convert(right, ty)))
    }

    /// The object that an operand names, if it can be assigned to.
    fn modifiable(&self, operand: Operand) -> Checked<Pointee> {
        let Some(object) = operand.place else { return self.fail("the expression is not assignable") };
        let repeats = |lanes: &[u8]| lanes.iter().enumerate().any(|(index, lane)| lanes[..index].contains(lane));
        match (&self.unit[operand.id].kind, object.ty) {
            _ if object.space == AddressSpace::Constant => self.fail("cannot write to __constant memory"),
            (&ExprKind::Local(id), _) if object.is_const => {
                self.fail(format!("cannot assign to the const variable '{}'", self.function.body[id].name))
            }
            _ if object.is_const => self.fail("cannot assign to a read-only object"),
            (ExprKind::Swizzle { lanes, .. }, _) if repeats(lanes) => self.fail("cannot assign to a component twice"),
            (_, Type::Atomic(_)) => self.fail("an atomic object is written with atomic_store"),
            (_, ty @ (Type::Array(_) | Type::Image(..) | Type::Sampler)) => {
                self.fail(format!("cannot assign to {}", self.show(ty)))
            }
            (_, ty @ Type::Record(_)) if self.facts(ty).has_const => {
                self.fail(format!("cannot assign to {}, which has a const member", self.show(ty)))
            }
            (_, ty) => self.complete_size(ty, "the object").and_then(|_| self.require_half(ty)).map(|()| object),
        }
    }

    pub(super) fn assign(
        &mut self,
        op: Option<Op>,
        left: &ast::Expr,
        right: &ast::Expr,
        contract: bool,
    ) -> Checked<ExprId> {
        let (target, value) = (self.expr(left), self.value(right));
        let (target, value) = (target?, value?);
        if let Some(op) = op {
            return self.modify(target, op, value, contract, false);
        }
        let Pointee { ty, is_volatile, .. } = self.modifiable(target)?;
        let value = self.coerce(value, ty, Purpose::Assign)?;
        Ok(self.add(ExprKind::Assign { place: target.id, value, is_volatile }, ty))
    }

    pub(super) fn step(&mut self, op: Op, operand: &ast::Expr, postfix: bool) -> Checked<ExprId> {
        let target = self.expr(operand)?;
        let one = self.add(ExprKind::Int(1), Type::INT);
        self.modify(target, op, one, false, postfix)
    }

    fn modify(&mut self, target: Operand, op: Op, right: ExprId, contract: bool, yields_old: bool) -> Checked<ExprId> {
        let Pointee { ty, is_volatile, .. } = self.modifiable(target)?;
        let current = self.add(ExprKind::Current, ty);
        let value = self.binary(op, current, right, contract)?;
        let value = self.coerce(value, ty, Purpose::Assign)?;
        Ok(self.add(ExprKind::Modify { place: target.id, value, yields_old, is_volatile }, ty))
    }

    pub(super) fn conditional(
        &mut self,
        test: &ast::Expr,
        then: Option<&ast::Expr>,
        otherwise: &ast::Expr,
    ) -> Checked<ExprId> {
        let (test, then, otherwise) = (self.value(test), then.map(|then| self.value(then)), self.value(otherwise));
        let (test, then) = match then {
            Some(then) => (test?, then?),
            None => self.twice(test?)?,
        };
        let otherwise = otherwise?;
        if self.ty(test).is_vector() {
            return self.select(test, then, otherwise);
        }
        let condition = self.truth(test)?;
        let (then, otherwise) = match (self.ty(then), self.ty(otherwise)) {
            (Type::Void, _) | (_, Type::Void) => (self.convert(then, Type::Void), self.convert(otherwise, Type::Void)),
            (a, b) if a == b => (self.promote(then), self.promote(otherwise)),
            (Type::Pointer(_), _) | (_, Type::Pointer(_)) => self.balance_pointers("?:", then, otherwise)?,
            _ => self.balance("?:", then, otherwise)?,
        };
        Ok(match self.number(condition) {
            Some(Number::Int(0)) => otherwise,
            Some(_) => then,
            None => self.add(ExprKind::Conditional { condition, then, otherwise }, self.ty(then)),
        })
    }

    /// For `a ?: b`: an expression that computes a value, and one that then repeats it.
    fn twice(&mut self, value: ExprId) -> Checked<(ExprId, ExprId)> {
        if self.number(value).is_some() {
            return Ok((value, value));
        }
        let first = self.temporary(Init::Value(value), self.ty(value), true);
        let local = LocalId(self.function.values.len() as u32 - 1);
        let second = Operand { id: self.add(ExprKind::Local(local), self.ty(value)), ..first };
        Ok((self.load(first)?, self.load(second)?))
    }

    fn select(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> Checked<ExprId> {
        let mask = self.ty(condition);
        let (then, otherwise) = match (self.ty(then), self.ty(otherwise)) {
            (Type::Scalar(a), Type::Scalar(b)) => {
                let ty = Type::Vector(a.max(b).max(Scalar::Char), mask.lanes());
                (self.widen(then, ty), self.widen(otherwise, ty))
            }
            _ => self.balance("?:", then, otherwise)?,
        };
        let ty = self.ty(then);
        if !is_integral(mask) || mask_type(mask) != mask_type(ty) {
            let (mask, ty) = (self.show(mask), self.show(ty));
            return self
                .fail(format!("the condition {mask} needs integer components as many and as wide as those of {ty}"));
        }
        Ok(self.add(ExprKind::Select { condition, then, otherwise }, ty))
    }
}
