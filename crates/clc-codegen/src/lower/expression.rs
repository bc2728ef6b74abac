//! Expressions that are values.

use super::function::{Lowering, Modified};
use super::layout;
use crate::emit::{Number, Parts, Pointer};
use crate::ir::ObjectId;
use crate::library::{self, Argument, Call};
use crate::stack::deeper;
use cranecl_clc_frontend::tree::{BinaryOp, CompareOp, ExprId, ExprKind, UnaryOp};
use cranecl_clc_frontend::types::{AddressSpace, Scalar, Type};
use smallvec::smallvec;

/// How many nodes an operand of `?:`, `&&` or `||` may have, for it to be evaluated without a branch.
const CHEAP_NODES: usize = 24;

fn zip<'e>(left: Parts<'e>, right: Parts<'e>, combine: impl Fn(Number<'e>, Number<'e>) -> Number<'e>) -> Parts<'e> {
    left.into_iter().zip(right).map(|(left, right)| combine(left, right)).collect()
}

impl<'e> Lowering<'e> {
    pub fn scalar(&self, id: ExprId) -> Number<'e> {
        self.value(id)[0]
    }

    pub fn pointer(&self, id: ExprId) -> Pointer<'e> {
        Pointer::from_parts(&self.value(id))
    }

    pub fn element(&self, id: ExprId) -> Scalar {
        self.unit[id].ty.element().expect("the expression is a scalar or a vector")
    }

    pub fn zero(&self, ty: Type) -> Parts<'e> {
        if ty.is_pointer() {
            return self.emitter.pointer_to(ObjectId::ANYWHERE).parts();
        }
        layout::part_types(&self.unit.types, ty).into_iter().map(|ty| self.emitter.int(ty, 0)).collect()
    }

    pub fn value(&self, id: ExprId) -> Parts<'e> {
        deeper(|| self.evaluate(id))
    }

    fn evaluate(&self, id: ExprId) -> Parts<'e> {
        let (expr, emitter) = (&self.unit[id], self.emitter);
        let ty = expr.ty;
        self.locate(expr.location);
        match expr.kind {
            ExprKind::Int(bits) if ty.is_pointer() => Pointer::at(emitter.int(Scalar::ULong, bits as i64)).parts(),
            ExprKind::Int(bits) => smallvec![emitter.int(layout::part_types(&self.unit.types, ty)[0], bits as i64)],
            ExprKind::Float(value) => smallvec![emitter.float(self.element(id), value)],
            ExprKind::Load { place, is_volatile } => {
                self.note_read(place);
                let place = self.accessed(place, is_volatile);
                self.locate(expr.location);
                self.read(&place, ty)
            }
            ExprKind::Address(place) => self.address(&self.place(place)).parts(),
            ExprKind::Assign { place, value, is_volatile } => {
                let (parts, place) = (self.value(value), self.accessed(place, is_volatile));
                self.locate(expr.location);
                self.write(&place, ty, &parts);
                parts
            }
            ExprKind::Modify { place, value, yields_old, is_volatile } => {
                let modified = Modified { place: self.accessed(place, is_volatile), ty, old: Parts::new() };
                self.modified.borrow_mut().push(modified);
                let new = self.value(value);
                let Modified { place, old, .. } = self.modified.borrow_mut().pop().expect("it was just pushed");
                self.locate(expr.location);
                self.write(&place, ty, &new);
                if yields_old { old } else { new }
            }
            ExprKind::Current => {
                let mut stack = self.modified.borrow_mut();
                let modified = stack.last_mut().expect("`Current` is inside `Modify`");
                modified.old = self.read(&modified.place, modified.ty);
                modified.old.clone()
            }
            ExprKind::Unary(UnaryOp::Negate, operand) => self.value(operand).into_iter().map(|lane| -lane).collect(),
            ExprKind::Unary(UnaryOp::Complement, operand) => {
                self.value(operand).into_iter().map(|lane| !lane).collect()
            }
            ExprKind::Binary { op, left, right, contract } => {
                let fused = if contract { self.fuse(op, left, right) } else { None };
                fused.unwrap_or_else(|| zip(self.value(left), self.value(right), |a, b| self.arithmetic(op, a, b)))
            }
            ExprKind::Compare(op, left, right) => self.compare(op, left, right, self.element(id)),
            ExprKind::And(left, right) => self.short_circuit(left, right, false),
            ExprKind::Or(left, right) => self.short_circuit(left, right, true),
            ExprKind::Conditional { condition, then, otherwise } => {
                let condition = self.scalar(condition);
                if self.is_cheap(then) && self.is_cheap(otherwise) {
                    return zip(self.value(then), self.value(otherwise), |a, b| condition.select(a, b));
                }
                emitter.choose(self.deciding(condition), || self.value(then), || self.value(otherwise))
            }
            ExprKind::Select { condition, then, otherwise } => {
                let lanes = self.value(condition).into_iter().zip(self.value(then)).zip(self.value(otherwise));
                let holds = |lane: Number<'e>| if lane.ty == Scalar::Bool { lane } else { lane.has_sign() };
                lanes.map(|((condition, then), otherwise)| holds(condition).select(then, otherwise)).collect()
            }
            ExprKind::Offset { pointer, index, stride } => {
                self.pointer(pointer).step(self.scalar(index), stride).parts()
            }
            ExprKind::Distance { left, right, stride } => {
                let bytes = (self.pointer(left).address() - self.pointer(right).address()).to(Scalar::Long);
                smallvec![if stride.is_power_of_two() {
                    bytes >> i64::from(stride.ilog2())
                } else {
                    bytes / stride as i64
                }]
            }
            ExprKind::Convert(operand) => self.convert(operand, ty),
            ExprKind::Reinterpret(operand) => library::reinterpret(&self.numbers(operand), ty),
            ExprKind::Splat(operand) => smallvec![self.scalar(operand); ty.lanes().into()],
            ExprKind::Vector(ref pieces) => pieces.iter().flat_map(|&piece| self.value(piece)).collect(),
            ExprKind::Shuffle { vector, ref lanes } => {
                let all = self.value(vector);
                lanes.iter().map(|&lane| all.get(usize::from(lane)).copied().unwrap_or(all[0])).collect()
            }
            ExprKind::Comma(first, second) => {
                self.value(first);
                self.value(second)
            }
            ExprKind::Call(function, ref arguments) => self.call(function, arguments, ty, expr.location),
            ExprKind::Builtin(ref name, ref arguments) => self.builtin(id, name, arguments),
            ExprKind::Statements(ref statements, value) => {
                self.statement_expressions.update(|count| count + 1);
                self.statements(statements);
                value.map_or_else(Parts::new, |value| self.value(value))
            }
            ExprKind::Local(_)
            | ExprKind::Global(_)
            | ExprKind::Deref(_)
            | ExprKind::Field { .. }
            | ExprKind::Swizzle { .. }
            | ExprKind::Lane { .. }
            | ExprKind::Temporary(..) => self.read(&self.place(id), ty),
        }
    }

    /// The lanes of a scalar or a vector, or the address of a pointer.
    fn numbers(&self, id: ExprId) -> Parts<'e> {
        if self.unit[id].ty.is_pointer() { smallvec![self.pointer(id).address()] } else { self.value(id) }
    }

    fn convert(&self, operand: ExprId, ty: Type) -> Parts<'e> {
        match ty {
            Type::Void => {
                self.value(operand);
                Parts::new()
            }
            Type::Pointer(_) if self.unit[operand].ty.is_pointer() => self.value(operand),
            Type::Pointer(_) => Pointer::at(self.scalar(operand).to(Scalar::ULong)).parts(),
            Type::Record(_) | Type::Image(..) => self.value(operand),
            _ => {
                let element = layout::part_types(&self.unit.types, ty)[0];
                self.numbers(operand).into_iter().map(|lane| lane.to(element)).collect()
            }
        }
    }

    fn arithmetic(&self, op: BinaryOp, left: Number<'e>, right: Number<'e>) -> Number<'e> {
        match op {
            BinaryOp::Add => left + right,
            BinaryOp::Subtract => left - right,
            BinaryOp::Multiply => left * right,
            BinaryOp::Divide if self.unit.options.unsafe_math && right.known_float().is_some() => left * (1.0 / right),
            BinaryOp::Divide => left / self.divisor(right),
            BinaryOp::Remainder => left % self.divisor(right),
            BinaryOp::And => left & right,
            BinaryOp::Or => left | right,
            BinaryOp::Xor => left ^ right,
            BinaryOp::ShiftLeft => left << right,
            BinaryOp::ShiftRight => left >> right,
        }
    }

    /// Makes one operation of a sum or a difference and a product that is its operand, the left one for choice.
    fn fuse(&self, op: BinaryOp, left: ExprId, right: ExprId) -> Option<Parts<'e>> {
        if !matches!((op, self.element(left)), (BinaryOp::Add | BinaryOp::Subtract, Scalar::Float | Scalar::Double)) {
            return None;
        }
        let factors = |id: ExprId| match self.unit[id].kind {
            ExprKind::Binary { op: BinaryOp::Multiply, left, right, contract: true } => Some((left, right)),
            _ => None,
        };
        let signed =
            |id| self.value(id).into_iter().map(|lane| if op == BinaryOp::Add { lane } else { -lane }).collect();
        let (first, second, addend): (Parts, Parts, Parts) = if let Some((first, second)) = factors(left) {
            (self.value(first), self.value(second), signed(right))
        } else {
            let (first, second) = factors(right)?;
            let addend = self.value(left);
            (signed(first), self.value(second), addend)
        };
        Some(first.into_iter().zip(second).zip(addend).map(|((a, b), c)| a.fma(b, c)).collect())
    }

    fn compare(&self, op: CompareOp, left: ExprId, right: ExprId, result: Scalar) -> Parts<'e> {
        zip(self.numbers(left), self.numbers(right), |left, right| {
            let holds = match op {
                CompareOp::Equal => left.eq(right),
                CompareOp::NotEqual => left.ne(right),
                CompareOp::Less => left.lt(right),
                CompareOp::LessEqual => left.le(right),
                CompareOp::Greater => left.gt(right),
                CompareOp::GreaterEqual => left.ge(right),
            };
            if result == Scalar::Bool { holds } else { holds.mask(result) }
        })
    }

    /// `||` if a true left side decides it, and `&&` if a false one does.
    fn short_circuit(&self, left: ExprId, right: ExprId, decisive: bool) -> Parts<'e> {
        let left = self.scalar(left);
        if self.is_cheap(right) {
            return smallvec![if decisive { left | self.scalar(right) } else { left & self.scalar(right) }];
        }
        let is_open = if decisive { !left } else { left };
        self.emitter.choose(self.deciding(is_open), || self.value(right), || smallvec![self.emitter.truth(decisive)])
    }

    /// Whether an expression is quick to evaluate, and harmless even where the program would not have.
    fn is_cheap(&self, id: ExprId) -> bool {
        let mut pending: smallvec::SmallVec<[_; 8]> = smallvec![id];
        for _ in 0..CHEAP_NODES {
            let Some(id) = pending.pop() else { return true };
            match self.unit[id].kind {
                ExprKind::Int(_) | ExprKind::Float(_) => {}
                ExprKind::Local(local) if self.body[local].space == AddressSpace::Private => {}
                ExprKind::Binary { op: BinaryOp::Divide | BinaryOp::Remainder, .. } => return false,
                ExprKind::Load { place: inner, is_volatile: false }
                | ExprKind::Field { base: inner, .. }
                | ExprKind::Swizzle { base: inner, .. }
                | ExprKind::Shuffle { vector: inner, .. }
                | ExprKind::Unary(_, inner)
                | ExprKind::Convert(inner)
                | ExprKind::Reinterpret(inner)
                | ExprKind::Splat(inner) => pending.push(inner),
                ExprKind::Binary { left, right, .. }
                | ExprKind::Offset { pointer: left, index: right, .. }
                | ExprKind::Compare(_, left, right)
                | ExprKind::And(left, right)
                | ExprKind::Or(left, right) => pending.extend([left, right]),
                ExprKind::Conditional { condition, then, otherwise } => pending.extend([condition, then, otherwise]),
                ExprKind::Vector(ref operands) => pending.extend_from_slice(operands),
                ExprKind::Builtin(ref name, ref operands) if library::is_cheap(name) => {
                    pending.extend_from_slice(operands);
                }
                _ => return false,
            }
        }
        pending.is_empty()
    }

    fn builtin(&self, id: ExprId, name: &str, arguments: &[ExprId]) -> Parts<'e> {
        let argument = |&id: &ExprId| {
            let ty = self.unit[id].ty;
            Argument { ty, pointee: self.unit.types.pointee(ty), parts: self.value(id) }
        };
        let (arguments, result) = (arguments.iter().map(argument).collect(), self.unit[id].ty);
        self.locate(self.unit[id].location);
        let is_checked = self.context.checks.has(crate::check::Check::Races);
        self.library_call(&Call { emitter: self.emitter, name, arguments, result, is_checked }).unwrap_or_else(|| {
            self.fail::<()>(&format!("the built-in function '{name}'"));
            self.zero(result)
        })
    }
}
