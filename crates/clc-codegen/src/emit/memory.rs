//! Pointers, and what is read and written through them.

use super::{Emitter, Number, Operand, Parts};
use crate::ir::{self, Access, Atomic, Element, ObjectId, Op};
use cranecl_clc_frontend::types::Scalar;
use smallvec::smallvec;

/// An object, and a byte offset into it.
#[derive(Clone, Copy)]
pub struct Pointer<'e> {
    pub object: Number<'e>,
    pub offset: Number<'e>,
    pub is_volatile: bool,
}

/// The type that stands for a scalar in memory.
fn stored(ty: Scalar) -> Scalar {
    if matches!(ty, Scalar::Bool | Scalar::Half) { ty.unsigned() } else { ty }
}

fn element(ty: Scalar) -> Element {
    match stored(ty) {
        Scalar::Char => Element::S8,
        Scalar::UChar => Element::U8,
        Scalar::Short => Element::S16,
        Scalar::UShort => Element::U16,
        whole => Element::of(super::register(whole)),
    }
}

impl Number<'_> {
    fn to_stored(self) -> Self {
        if self.ty == Scalar::Bool { self.to(Scalar::UChar) } else { self.reinterpret(stored(self.ty)) }
    }

    fn loaded_as(self, ty: Scalar) -> Self {
        if ty == Scalar::Bool { self.to(ty) } else { self.reinterpret(ty) }
    }
}

impl Emitter {
    pub fn pointer_to(&self, object: ObjectId) -> Pointer<'_> {
        let ir::cfg::Pointer { object, offset } = self.builder().pointer_to(object);
        Pointer::from_parts(&[self.wrap(object, Pointer::PARTS[0]), self.wrap(offset, Pointer::PARTS[1])])
    }

    pub fn new_object(&self, name: &str, element_size: u64, storage: ir::Storage) -> ObjectId {
        self.module().add_object(ir::Object { name: name.to_owned(), element_size, storage })
    }

    /// An object of the library that the module has at most once for each type of element.
    pub fn shared_object(&self, name: &'static str, ty: Scalar, storage: impl FnOnce() -> ir::Storage) -> Pointer<'_> {
        let known = self.output.borrow().objects.get(&(name, ty)).copied();
        let object = known.unwrap_or_else(|| self.new_object(name, ty.size(), storage()));
        self.output.borrow_mut().objects.insert((name, ty), object);
        self.pointer_to(object)
    }

    /// A scalar from the bytes that were given for a kernel's parameter.
    pub fn argument(&self, index: usize, offset: u64, ty: Scalar) -> Number<'_> {
        let op = Op::Argument { index: index as u16, offset: offset as u32, element: element(ty) };
        self.op(op, &[], stored(ty)).loaded_as(ty)
    }
}

impl<'e> Pointer<'e> {
    pub const PARTS: [Scalar; 2] = [Scalar::UInt, Scalar::Long];

    pub fn from_parts(parts: &[Number<'e>]) -> Self {
        Self { object: parts[0], offset: parts[1], is_volatile: false }
    }

    pub fn parts(self) -> Parts<'e> {
        smallvec![self.object, self.offset]
    }

    /// The pointer with a `ulong` address.
    pub fn at(address: Number<'e>) -> Self {
        let emitter = address.emitter;
        if address.known().is_some() {
            return Self { offset: address.to(Scalar::Long), ..emitter.pointer_to(ObjectId::ANYWHERE) };
        }
        let object = emitter.op(Op::ObjectOf, &[address], Self::PARTS[0]);
        Self::from_parts(&[object, emitter.op(Op::OffsetOf, &[address], Self::PARTS[1])])
    }

    pub fn address(self) -> Number<'e> {
        self.object.emitter.op(Op::Address, &self.parts(), Scalar::ULong)
    }

    pub fn volatile(self, is_volatile: bool) -> Self {
        Self { is_volatile, ..self }
    }

    /// Moves on by `index` steps of `stride` bytes.
    pub fn step(self, index: impl Operand<'e>, stride: u64) -> Self {
        let (index, stride) = (index.beside(self.offset).to(Scalar::Long), stride as i64);
        let bytes = match index.known() {
            Some(0) => return self,
            Some(index) => self.offset.constant(index.wrapping_mul(stride)),
            None if stride == 1 => index,
            None => index * stride,
        };
        Self { offset: if self.offset.known() == Some(0) { bytes } else { self.offset + bytes }, ..self }
    }

    pub fn skip(self, bytes: u64) -> Self {
        self.step(1, bytes)
    }

    fn access(self, ty: Scalar, count: usize) -> Access {
        Access { volatile: self.is_volatile, ..Access::new(element(ty), count) }
    }

    /// Reads from 1 to 16 consecutive scalars.
    pub fn load(self, ty: Scalar, count: usize) -> Parts<'e> {
        let raw = self.object.emitter.node(Op::Load(self.access(ty, count)), &self.parts(), &[stored(ty); 16][..count]);
        raw.into_iter().map(|number| number.loaded_as(ty)).collect()
    }

    /// Writes from 1 to 16 consecutive scalars of one type.
    pub fn store(self, numbers: &[Number<'e>]) {
        let mut operands = self.parts();
        operands.extend(numbers.iter().map(|number| number.to_stored()));
        self.object.emitter.node(Op::Store(self.access(numbers[0].ty, numbers.len())), &operands, &[]);
    }

    /// Updates a scalar of 32 or 64 bits, and gives its old value. A float goes as its bits.
    pub fn atomic(self, op: Atomic, numbers: &[Number<'e>]) -> Number<'e> {
        let (ty, mut operands) = (numbers[0].ty, self.parts());
        operands.extend(numbers.iter().map(|number| number.bits()));
        let op = Op::Atomic(op, Access::new(element(ty.unsigned()), 1));
        self.object.emitter.op(op, &operands, ty.unsigned()).reinterpret(ty)
    }
}
