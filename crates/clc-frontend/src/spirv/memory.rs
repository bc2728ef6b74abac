//! Variables of functions, pointers, and what is read and written through them.

use super::build::Class;
use super::types::fits;
use super::{Entry, Id, Instruction, Read, Reader};
use crate::limits;
use crate::tree::{BinaryOp, CompareOp, ExprId, ExprKind, Init, Loop, Stmt};
use crate::types::{AddressSpace, Scalar, Type};
use spirv::{MemoryAccess, Op, StorageClass};

#[derive(Clone, Copy, Default)]
pub struct Access {
    is_volatile: bool,
    align: Option<u32>,
}

impl Access {
    pub const UNALIGNED: Self = Self { is_volatile: false, align: Some(1) };

    fn take(operands: &mut Instruction) -> Read<Option<Self>> {
        let Some(flags) = operands.optional().map(MemoryAccess::from_bits_retain) else { return Ok(None) };
        let align = flags.contains(MemoryAccess::ALIGNED).then(|| operands.word()).transpose()?;
        Ok(Some(Self { is_volatile: flags.contains(MemoryAccess::VOLATILE), align }))
    }
}

impl Reader<'_> {
    pub(super) fn local_variable(&mut self, operands: &mut Instruction) -> Read<()> {
        let (pointer, id) = (self.ty(operands.word()?)?, operands.word()?);
        let class = operands.enumerant(StorageClass::from_u32)?;
        ensure!(class == StorageClass::Function, "a function's variable cannot be in {class:?}");
        let ty = self.sized(self.pointee(pointer)?.ty)?;
        let local = self.local(self.annotations.name_or_number(id), ty);
        self.scope.body[local].align = self.scope.body[local].align.max(self.annotations.of(id).align);
        let first = operands.optional().map(|first| self.value_of_type(first, ty)).transpose()?;
        self.emit(Stmt::Declare(local, first.map(Init::Value)));
        self.define_in_function(id, Entry::Variable(pointer, local))
    }

    pub(super) fn before_casts(&self, pointer: Id) -> Id {
        self.scope.cast_from.get(&pointer).copied().unwrap_or(pointer)
    }

    pub(super) fn start_lifetime(&mut self, operands: &mut Instruction) -> Read<()> {
        let (target, size) = (self.entry(self.before_casts(operands.word()?))?, u64::from(operands.word()?));
        if let Entry::Variable(_, local) = target
            && (size == 0 || size >= self.unit.types.size(self.scope.body[local].ty))
        {
            self.emit(Stmt::Declare(local, None));
        }
        Ok(())
    }

    /// The type of a pointer, without taking an address.
    fn pointer_type(&self, id: Id) -> Read<Type> {
        Ok(match self.entry(id)? {
            Entry::Constant(ty, _) | Entry::BuiltIn(ty, _) | Entry::Variable(ty, _) => ty,
            Entry::Value(local) => self.scope.body[local].ty,
            Entry::Deferred(value, _) => self.type_of(value),
            _ => bail!("%{id} is not a pointer"),
        })
    }

    fn target_of(&self, pointer: Id) -> Read<Type> {
        Ok(self.pointee(self.pointer_type(pointer)?)?.ty)
    }

    fn writable(&self, pointer: Id) -> Read<Id> {
        let space = self.pointee(self.pointer_type(pointer)?)?.space;
        ensure!(space != AddressSpace::Constant, "%{pointer} points to constant memory");
        Ok(pointer)
    }

    /// What a pointer points to, as this type. A variable that is only named like this needs no memory.
    fn place(&mut self, pointer: Id, ty: Type, access: Access) -> Read<ExprId> {
        if let Entry::Variable(_, local) = self.entry(pointer)?
            && fits(self.scope.body[local].ty, ty)
        {
            return Ok(self.add(ExprKind::Local(local), ty));
        }
        self.target_of(pointer)?;
        let (pointer, ty) = (self.value(pointer)?, self.stored(ty)?);
        let Some(align) = access.align.filter(|&it| it.is_power_of_two() && u64::from(it) < self.unit.types.align(ty))
        else {
            return Ok(self.add(ExprKind::Deref(pointer), ty));
        };
        // As a member of something less aligned, it is not reported by the check for alignment.
        let word = if align < 8 { Scalar::UChar } else { Scalar::ULong };
        let base = self.add(ExprKind::Deref(pointer), Type::with_lanes(word, (u64::from(align) / word.size()) as u8));
        Ok(self.add(ExprKind::Field { base, offset: 0 }, ty))
    }

    pub(super) fn load(&mut self, pointer: Id, ty: Type, access: Access) -> Read<ExprId> {
        let place = self.place(pointer, ty, access)?;
        Ok(self.add(ExprKind::Load { place, is_volatile: access.is_volatile }, ty))
    }

    fn write(&mut self, pointer: Id, value: ExprId, access: Access) -> Read<()> {
        let place = self.place(self.writable(pointer)?, self.type_of(value), access)?;
        let statement = self.assignment(place, value, access.is_volatile);
        self.emit(statement);
        Ok(())
    }

    pub(super) fn store(&mut self, operands: &mut Instruction) -> Read<()> {
        let pointer = operands.word()?;
        let value = self.value_of_type(operands.word()?, self.target_of(pointer)?)?;
        self.write(pointer, value, Access::take(operands)?.unwrap_or_default())
    }

    pub(super) fn copy_memory(&mut self, operands: &mut Instruction) -> Read<()> {
        let (to, from) = (operands.word()?, operands.word()?);
        let size = (operands.op == Op::CopyMemorySized).then(|| operands.word()).transpose()?;
        let mut writing = Access::take(operands)?.unwrap_or_default();
        let mut reading = Access::take(operands)?.unwrap_or(writing);
        let ty = match size.map(|size| (size, self.known(size))) {
            None => self.target_of(to)?,
            Some((_, Ok(0))) => return Ok(()),
            Some((_, Ok(size))) if size <= limits::OBJECT_BYTES => {
                (writing.align, reading.align) = (writing.align.or(Some(1)), reading.align.or(Some(1)));
                self.copied_type([to, from], size)?
            }
            Some((size, _)) => return self.copy_bytes([to, from], size, writing.is_volatile || reading.is_volatile),
        };
        let value = self.load(from, ty, reading)?;
        self.write(to, value, writing)
    }

    /// A type for copying this many bytes. What the pointers were cast from is best, since its parts are used later.
    fn copied_type(&mut self, pointers: [Id; 2], size: u64) -> Read<Type> {
        for pointer in pointers {
            let ty = self.target_of(self.before_casts(pointer))?;
            let is_bytes = matches!(ty, Type::Array(_)) && self.unit.types.align(ty) == 1;
            if self.unit.types.size(ty) == size && self.is_dense(ty) && !is_bytes {
                return Ok(ty);
            }
        }
        let word = if size.is_multiple_of(4) { Scalar::UInt } else { Scalar::UChar };
        Ok(self.unit.types.array_of(Type::Scalar(word), Some(size / word.size())))
    }

    fn copy_bytes(&mut self, [to, from]: [Id; 2], size: Id, is_volatile: bool) -> Read<()> {
        let (byte, zero) = (Type::Scalar(Scalar::UChar), self.int(Type::LONG, 0));
        let counter = self.keep(zero);
        let (counter, index) = (self.place_of(counter), self.read_local(counter));
        let mut places = Vec::new();
        for pointer in [self.writable(to)?, from] {
            self.target_of(pointer)?;
            let start = self.value(pointer)?;
            let at = self.step(start, index, 1);
            places.push(self.add(ExprKind::Deref(at), byte));
        }
        let size = self.value(size)?;
        ensure!(self.type_of(size).is_integer(), "the size is not an integer");
        let size = self.convert(size, Type::LONG);
        let value = self.add(ExprKind::Load { place: places[1], is_volatile }, byte);
        let next = self.with_constant(BinaryOp::Add, index, 1);
        let body = vec![self.assignment(places[0], value, is_volatile), self.assignment(counter, next, false)];
        let (condition, location) = (Some(self.compare(CompareOp::Less, index, size)), self.location());
        self.emit(Stmt::Loop(Box::new(Loop { condition, test_first: true, body, step: None, unroll: None, location })));
        Ok(())
    }

    pub(super) fn memory(&mut self, ty: Type, operands: &mut Instruction) -> Read<Option<ExprId>> {
        Ok(Some(match operands.op {
            Op::Load => {
                let pointer = operands.word()?;
                let (target, access) = (self.target_of(pointer)?, Access::take(operands)?.unwrap_or_default());
                match self.entry(pointer)? {
                    Entry::BuiltIn(_, built_in) => self.built_in_variable(built_in, target)?,
                    _ => self.load(pointer, target, access)?,
                }
            }
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                self.access_chain(operands)?
            }
            Op::PtrCastToGeneric | Op::GenericCastToPtr => self.pointer(operands)?,
            Op::GenericCastToPtrExplicit => {
                let name = match self.pointee(ty)?.space {
                    AddressSpace::Global => "to_global",
                    AddressSpace::Local => "to_local",
                    AddressSpace::Private => "to_private",
                    _ => bail!("a generic pointer cannot be cast to {}", self.show(ty)),
                };
                let pointer = self.pointer(operands)?;
                self.add(ExprKind::Builtin(name.into(), vec![pointer]), ty)
            }
            Op::GenericPtrMemSemantics => {
                let pointer = self.pointer(operands)?;
                let fence = self.add(ExprKind::Builtin("get_fence".into(), vec![pointer]), Type::UINT);
                self.with_constant(BinaryOp::ShiftLeft, fence, super::groups::FENCE_SHIFT)
            }
            Op::ConvertPtrToU => {
                let pointer = self.pointer(operands)?;
                self.convert(pointer, Type::Scalar(self.element_in(ty, Class::Unsigned)?))
            }
            Op::ConvertUToPtr => {
                self.pointee(ty)?;
                let address = self.integer(operands, Scalar::ULong)?;
                self.convert(address, ty)
            }
            op @ (Op::PtrEqual | Op::PtrNotEqual) => {
                let (left, right) = (self.pointer(operands)?, self.pointer(operands)?);
                self.compare(if op == Op::PtrEqual { CompareOp::Equal } else { CompareOp::NotEqual }, left, right)
            }
            Op::PtrDiff => {
                let (left, right) = (self.pointer(operands)?, self.pointer(operands)?);
                let stride = self.unit.types.size(self.pointee(self.type_of(left))?.ty).max(1);
                let distance = self.add(ExprKind::Distance { left, right, stride }, Type::LONG);
                self.convert_lanes(distance, self.element_in(ty, Class::Unsigned)?)
            }
            Op::SizeOf => {
                let size = self.int(Type::ULONG, self.unit.types.size(self.target_of(operands.word()?)?));
                self.convert_lanes(size, self.element_in(ty, Class::Unsigned)?)
            }
            _ => return Ok(None),
        }))
    }

    fn access_chain(&mut self, operands: &mut Instruction) -> Read<ExprId> {
        let mut pointer = self.pointer(operands)?;
        let mut target = self.pointee(self.type_of(pointer))?.ty;
        let mut is_element = matches!(operands.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
        while let Some(&index) = operands.rest.first() {
            if matches!(target, Type::Record(_)) && !is_element {
                let offset;
                (offset, target) = self.member(target, self.known(operands.word()?)?)?;
                pointer = self.skip(pointer, offset);
                continue;
            }
            if !std::mem::take(&mut is_element) {
                target = self.element_of(target)?;
            }
            let steps = self.integer(operands, Scalar::Long)?;
            if self.known(index) != Ok(0) {
                pointer = self.step(pointer, steps, self.unit.types.size(target).max(1));
            }
        }
        Ok(pointer)
    }
}
