//! Atomic instructions, as C11's functions. Scopes are dropped, since the library ignores them.

use super::build::Class;
use super::{Instruction, Read, Reader};
use crate::tree::{ExprId, Stmt};
use crate::types::{AddressSpace, Scalar, Type};
use spirv::{MemorySemantics, Op};

const RELAXED: u64 = 0;
const SEQUENTIALLY_CONSISTENT: u64 = 5;

/// The operands that every atomic instruction starts with.
struct Target {
    pointer: ExprId,
    ty: Type,
    order: ExprId,
}

impl Reader<'_> {
    /// `class` is `None` if integers and floats will both do.
    fn atomic_target(&mut self, operands: &mut Instruction, class: Option<Class>) -> Read<Target> {
        let (pointer, _scope) = (self.pointer(operands)?, operands.word()?);
        let pointee = self.pointee(self.type_of(pointer))?;
        let Type::Scalar(own @ (Scalar::UInt | Scalar::ULong | Scalar::Float | Scalar::Double)) = pointee.ty else {
            bail!("{} cannot be updated atomically", self.show(pointee.ty));
        };
        ensure!(pointee.space != AddressSpace::Constant, "the pointer points to constant memory");
        let scalar = class.map_or(Ok(own), |class| self.element_in(pointee.ty, class))?;
        let atomic = self.pointer_to(Type::Atomic(scalar), pointee.space);
        let orders = MemorySemantics::ACQUIRE
            | MemorySemantics::RELEASE
            | MemorySemantics::ACQUIRE_RELEASE
            | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        let is_relaxed = self.known(operands.word()?).is_ok_and(|semantics| semantics & u64::from(orders.bits()) == 0);
        let order = self.int(Type::UINT, if is_relaxed { RELAXED } else { SEQUENTIALLY_CONSISTENT });
        Ok(Target { pointer: self.convert(pointer, atomic), ty: Type::Scalar(scalar), order })
    }

    /// `name` is without its `atomic_` and its `_explicit`.
    fn atomic_call(&mut self, name: &str, target: &Target, value: Option<ExprId>) -> Read<ExprId> {
        let args: Vec<_> = [Some(target.pointer), value, Some(target.order)].into_iter().flatten().collect();
        self.builtin(&format!("atomic_{name}_explicit"), &args)
    }

    pub(super) fn atomic_store(&mut self, operands: &mut Instruction) -> Read<()> {
        let call = if operands.op == Op::AtomicStore {
            let (target, value) = (self.atomic_target(operands, None)?, self.any(operands)?);
            self.atomic_call("store", &target, Some(value))?
        } else {
            let target = self.atomic_target(operands, Some(Class::Signed))?;
            self.atomic_call("flag_clear", &target, None)?
        };
        self.emit(Stmt::Expr(call));
        Ok(())
    }

    pub(super) fn atomic(&mut self, _: Type, operands: &mut Instruction) -> Read<Option<ExprId>> {
        let (signed, unsigned, float) = (Some(Class::Signed), Some(Class::Unsigned), Some(Class::Float));
        let (name, class) = match operands.op {
            Op::AtomicLoad => ("load", None),
            Op::AtomicExchange => ("exchange", None),
            Op::AtomicFlagTestAndSet => ("flag_test_and_set", signed),
            Op::AtomicIAdd | Op::AtomicIIncrement => ("fetch_add", unsigned),
            Op::AtomicISub | Op::AtomicIDecrement => ("fetch_sub", unsigned),
            Op::AtomicSMin => ("fetch_min", signed),
            Op::AtomicSMax => ("fetch_max", signed),
            Op::AtomicUMin => ("fetch_min", unsigned),
            Op::AtomicUMax => ("fetch_max", unsigned),
            Op::AtomicAnd => ("fetch_and", unsigned),
            Op::AtomicOr => ("fetch_or", unsigned),
            Op::AtomicXor => ("fetch_xor", unsigned),
            Op::AtomicFAddEXT => ("fetch_add", float),
            Op::AtomicFMinEXT => ("fetch_min", float),
            Op::AtomicFMaxEXT => ("fetch_max", float),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                return self.compare_exchange(operands).map(Some);
            }
            _ => return Ok(None),
        };
        let target = self.atomic_target(operands, class)?;
        let value = match operands.op {
            Op::AtomicLoad | Op::AtomicFlagTestAndSet => None,
            Op::AtomicIIncrement | Op::AtomicIDecrement => Some(self.int(target.ty, 1)),
            _ => Some(self.any(operands)?),
        };
        self.atomic_call(name, &target, value).map(Some)
    }

    fn compare_exchange(&mut self, operands: &mut Instruction) -> Read<ExprId> {
        let Target { pointer, ty, order } = self.atomic_target(operands, None)?;
        let _order_if_unequal = operands.word()?;
        let (new, expected) = (self.value_of_type(operands.word()?, ty)?, self.value_of_type(operands.word()?, ty)?);
        let (seen, private) = (self.keep(expected), self.pointer_to(ty, AddressSpace::Private));
        let args = [pointer, self.address_of(seen, private)?, new, order, order];
        let call = self.builtin("atomic_compare_exchange_strong_explicit", &args)?;
        self.emit(Stmt::Expr(call));
        Ok(self.read_local(seen))
    }
}
