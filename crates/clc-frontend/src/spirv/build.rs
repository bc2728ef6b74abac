//! Taking operands, and writing expressions.

use super::types::{fits, like};
use super::{Entry, Id, Instruction, Read, Reader};
use crate::builtins::{self, Signature, TypeList};
use crate::headroom;
use crate::tree::{BinaryOp, CompareOp, Expr, ExprId, ExprKind, Init, Local, LocalId, Stmt};
use crate::types::{AddressSpace, Scalar, Type};

/// What the lanes of a scalar or a vector must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Bool,
    Unsigned,
    /// Any integer, which is then converted.
    Signed,
    Float,
}

fn signless(ty: Type) -> Type {
    ty.element().filter(|&it| it.is_signed()).map_or(ty, |it| like(ty, it.unsigned()))
}

fn with_other_sign(ty: Type) -> Type {
    match ty.element() {
        Some(element) if !element.is_float() && !element.is_signed() => like(ty, element.signed()),
        _ => signless(ty),
    }
}

impl Reader<'_> {
    pub(super) fn add(&mut self, kind: ExprKind, ty: Type) -> ExprId {
        self.steps_left = self.steps_left.saturating_sub(1);
        headroom::before_adding(1, 2 * self.unit.exprs.len() * size_of::<Expr>());
        self.unit.exprs.push(Expr { kind, ty, location: self.location() });
        ExprId(self.unit.exprs.len() as u32 - 1)
    }

    pub(super) fn emit(&mut self, statement: Stmt) {
        self.scope.body.statements.push(statement);
    }

    pub(super) fn type_of(&self, value: ExprId) -> Type {
        self.unit[value].ty
    }

    pub(super) fn local(&mut self, name: String, ty: Type) -> LocalId {
        let (space, align, location) = (AddressSpace::Private, self.unit.types.align(ty), self.location());
        self.steps_left = self.steps_left.saturating_sub(name.len() / 64);
        let locals = &mut self.scope.body.locals;
        locals.push(Local { name, ty, space, align, address_taken: false, is_volatile: false, location });
        LocalId(locals.len() as u32 - 1)
    }

    pub(super) fn place_of(&mut self, local: LocalId) -> ExprId {
        self.add(ExprKind::Local(local), self.scope.body[local].ty)
    }

    pub(super) fn read_place(&mut self, place: ExprId) -> ExprId {
        self.add(ExprKind::Load { place, is_volatile: false }, self.type_of(place))
    }

    pub(super) fn read_local(&mut self, local: LocalId) -> ExprId {
        let place = self.place_of(local);
        self.read_place(place)
    }

    pub(super) fn assignment(&mut self, place: ExprId, value: ExprId, is_volatile: bool) -> Stmt {
        Stmt::Expr(self.add(ExprKind::Assign { place, value, is_volatile }, self.type_of(place)))
    }

    pub(super) fn assign(&mut self, place: ExprId, value: ExprId) {
        let statement = self.assignment(place, value, false);
        self.emit(statement);
    }

    /// A place that is filled each time that it is named.
    pub(super) fn temporary(&mut self, ty: Type, init: Init) -> ExprId {
        let local = self.local(String::new(), ty);
        self.add(ExprKind::Temporary(local, init), ty)
    }

    /// Evaluates an expression here, into a new local.
    pub(super) fn keep(&mut self, value: ExprId) -> LocalId {
        let local = self.local(String::new(), self.type_of(value));
        self.emit(Stmt::Declare(local, Some(Init::Value(value))));
        local
    }

    /// Evaluates an expression here, as the result with this id.
    pub(super) fn bind(&mut self, id: Id, value: ExprId) -> Read<()> {
        if self.type_of(value) == Type::Void {
            self.emit(Stmt::Expr(value));
            return Ok(());
        }
        let local = self.keep(value);
        self.define_in_function(id, Entry::Value(local))
    }

    pub(super) fn address_of(&mut self, local: LocalId, pointer: Type) -> Read<ExprId> {
        self.stored(self.scope.body[local].ty)?;
        self.scope.body[local].address_taken = true;
        let place = self.place_of(local);
        Ok(self.add(ExprKind::Address(place), pointer))
    }

    /// An expression that has no effects, and may be evaluated more than once.
    pub(super) fn value(&mut self, id: Id) -> Read<ExprId> {
        match self.entry(id)? {
            Entry::Value(local) => Ok(self.read_local(local)),
            Entry::Deferred(value, size) => self.spend(size).map(|()| value),
            Entry::Constant(ty, data) => self.spell(id, ty, data.as_deref()),
            Entry::Variable(pointer, local) => self.address_of(local, pointer),
            Entry::BuiltIn(pointer, built_in) => {
                let value = self.built_in_variable(built_in, self.pointee(pointer)?.ty)?;
                let copy = self.keep(value);
                self.address_of(copy, pointer)
            }
            _ => bail!("%{id} is not a value"),
        }
    }

    pub(super) fn value_of_type(&mut self, id: Id, ty: Type) -> Read<ExprId> {
        let value = self.value(id)?;
        let given = self.type_of(value);
        ensure!(fits(given, ty), "%{id} is {}, where {} is needed", self.show(given), self.show(ty));
        Ok(self.convert(value, ty))
    }

    pub(super) fn any(&mut self, operands: &mut Instruction) -> Read<ExprId> {
        self.value(operands.word()?)
    }

    pub(super) fn remaining(&mut self, operands: &Instruction) -> Read<Vec<ExprId>> {
        operands.rest.iter().map(|&id| self.value(id)).collect()
    }

    /// The element of a scalar or vector type of this class.
    pub(super) fn element_in(&self, ty: Type, class: Class) -> Read<Scalar> {
        match (class, ty.element()) {
            (Class::Bool, Some(Scalar::Bool)) => Ok(Scalar::Bool),
            (Class::Float, Some(element)) if element.is_float() => Ok(element),
            (Class::Unsigned | Class::Signed, Some(element)) if !element.is_float() && element != Scalar::Bool => {
                Ok(if class == Class::Signed { element.signed() } else { element.unsigned() })
            }
            (Class::Bool, _) => bail!("expected booleans, not {}", self.show(ty)),
            (Class::Float, _) => bail!("expected floating-point numbers, not {}", self.show(ty)),
            _ => bail!("expected integers, not {}", self.show(ty)),
        }
    }

    pub(super) fn as_class(&mut self, value: ExprId, class: Class) -> Read<ExprId> {
        let element = self.element_in(self.type_of(value), class)?;
        Ok(self.convert_lanes(value, element))
    }

    pub(super) fn numbers(&mut self, operands: &mut Instruction, class: Class) -> Read<ExprId> {
        let value = self.any(operands)?;
        self.as_class(value, class)
    }

    /// Two operands of one type.
    pub(super) fn pair(&mut self, operands: &mut Instruction, class: Class) -> Read<[ExprId; 2]> {
        let (left, right) = (self.numbers(operands, class)?, self.numbers(operands, class)?);
        let (one, other) = (self.type_of(left), self.type_of(right));
        ensure!(one == other, "the operands are {} and {}", self.show(signless(one)), self.show(signless(other)));
        Ok([left, right])
    }

    /// An integer of any width, converted to this one.
    pub(super) fn integer(&mut self, operands: &mut Instruction, to: Scalar) -> Read<ExprId> {
        let value = self.numbers(operands, if to.is_signed() { Class::Signed } else { Class::Unsigned })?;
        ensure!(!self.type_of(value).is_vector(), "expected a scalar, not {}", self.show(self.type_of(value)));
        Ok(self.convert_lanes(value, to))
    }

    pub(super) fn pointer(&mut self, operands: &mut Instruction) -> Read<ExprId> {
        let value = self.any(operands)?;
        self.pointee(self.type_of(value))?;
        Ok(value)
    }

    /// Gives a value an instruction's result type, which may differ in sign, or be `bool` where OpenCL C has `int`.
    pub(super) fn as_result(&mut self, value: ExprId, ty: Type) -> Read<ExprId> {
        let given = self.type_of(value);
        let is_truth = ty == like(given, Scalar::Bool) && given.element().is_some_and(Scalar::is_signed);
        ensure!(
            fits(signless(given), ty) || is_truth,
            "the result is {}, and not {}",
            self.show(signless(given)),
            self.show(ty)
        );
        Ok(self.convert(value, ty))
    }

    /// In each lane, if the type is a vector.
    pub(super) fn int(&mut self, ty: Type, bits: u64) -> ExprId {
        let Type::Vector(element, _) = ty else { return self.add(ExprKind::Int(bits), ty) };
        let lane = self.add(ExprKind::Int(bits), Type::Scalar(element));
        self.add(ExprKind::Splat(lane), ty)
    }

    pub(super) fn convert(&mut self, value: ExprId, ty: Type) -> ExprId {
        if self.type_of(value) == ty { value } else { self.add(ExprKind::Convert(value), ty) }
    }

    pub(super) fn convert_lanes(&mut self, value: ExprId, element: Scalar) -> ExprId {
        self.convert(value, like(self.type_of(value), element))
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> ExprId {
        self.add(ExprKind::Binary { op, left, right, contract: false }, self.type_of(left))
    }

    pub(super) fn with_constant(&mut self, op: BinaryOp, left: ExprId, bits: u64) -> ExprId {
        let right = self.int(self.type_of(left), bits);
        self.binary(op, left, right)
    }

    pub(super) fn compare(&mut self, op: CompareOp, left: ExprId, right: ExprId) -> ExprId {
        self.add(ExprKind::Compare(op, left, right), like(self.type_of(left), Scalar::Bool))
    }

    pub(super) fn select(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> ExprId {
        let kind = match self.type_of(condition) {
            Type::Vector(..) => ExprKind::Select { condition, then, otherwise },
            _ => ExprKind::Conditional { condition, then, otherwise },
        };
        self.add(kind, self.type_of(then))
    }

    /// Some lanes of a vector.
    pub(super) fn lanes(&mut self, vector: ExprId, lanes: impl IntoIterator<Item = u8>) -> ExprId {
        let (lanes, element) = (crate::tree::Lanes::from_iter(lanes), self.type_of(vector).element());
        let ty = Type::with_lanes(element.expect("the caller has checked that it is a vector"), lanes.len() as u8);
        self.add(ExprKind::Shuffle { vector, lanes }, ty)
    }

    pub(super) fn step(&mut self, pointer: ExprId, index: ExprId, stride: u64) -> ExprId {
        self.add(ExprKind::Offset { pointer, index, stride }, self.type_of(pointer))
    }

    pub(super) fn skip(&mut self, pointer: ExprId, bytes: u64) -> ExprId {
        if bytes == 0 {
            return pointer;
        }
        let index = self.int(Type::LONG, bytes);
        self.step(pointer, index, 1)
    }

    /// Calls a built-in function of OpenCL C. An argument may differ from its parameter in sign, or be `bool` for `int`.
    pub(super) fn builtin(&mut self, name: &str, args: &[ExprId]) -> Read<ExprId> {
        let as_c = |ty: Type| if ty.element() == Some(Scalar::Bool) { like(ty, Scalar::Int) } else { ty };
        let key = (name.to_owned(), args.iter().map(|&arg| as_c(self.type_of(arg))).collect::<TypeList>());
        let signature = match self.overloads.get(&key) {
            Some(signature) => signature.clone(),
            None => {
                let signature = self.resolve(name, &key.1)?;
                self.overloads.entry(key).or_insert(signature).clone()
            }
        };
        let args = args.iter().zip(signature.params).map(|(&arg, param)| self.convert(arg, param)).collect();
        Ok(self.add(ExprKind::Builtin(name.into(), args), signature.result))
    }

    fn resolve(&mut self, name: &str, args: &[Type]) -> Read<Signature> {
        let Some(family) = builtins::family(self.session, name) else { bail!("this device lacks '{name}'") };
        let mut candidates = Vec::new();
        // The table matches vectors exactly, so each is offered with both signs. No function takes more than three.
        let vectors: Vec<_> = (0..args.len()).filter(|&at| args[at].is_vector()).take(3).collect();
        for flips in 0..1 << vectors.len() {
            let mut offered = TypeList::from(args);
            for (_, &at) in vectors.iter().enumerate().filter(|(bit, _)| flips >> bit & 1 == 1) {
                offered[at] = with_other_sign(args[at]);
            }
            candidates.extend(family.candidates(self.session, &mut self.unit.types, &offered));
        }
        let shape = |ty| (signless(self.unit.types.pointee(ty).map_or(ty, |it| it.ty)), ty.is_pointer());
        let takes = |it: &Signature| it.params.iter().zip(args).all(|(&param, &arg)| shape(param) == shape(arg));
        let misses = |it: &Signature| it.params.iter().zip(args).filter(|(param, arg)| param != arg).count();
        candidates.into_iter().filter(takes).min_by_key(misses).ok_or_else(|| {
            let types: Vec<_> = args.iter().take(8).map(|&ty| self.unit.types.name(ty)).collect();
            format!("no form of '{name}' takes ({})", types.join(", "))
        })
    }
}
