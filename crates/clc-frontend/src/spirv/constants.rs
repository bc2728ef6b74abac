//! Constants and a module's variables. A constant is kept as its bytes, and spelt out again wherever it is used.

use super::types::{address_space, fits, is_aggregate};
use super::{Entry, Id, Instruction, Read, Reader};
use crate::literal::Number;
use crate::tree::{Data, ExprId, ExprKind, Global, GlobalId, Init, Linkage, Relocation};
use crate::types::{AddressSpace, Scalar, Type};
use crate::{arithmetic, check, headroom, limits};
use spirv::{LinkageType, Op, SamplerAddressingMode, SamplerFilterMode, StorageClass};
use std::ops::Range;
use std::rc::Rc;

/// The relocations that lie in a range of some data, moved so that the range starts at `to`.
fn moved(data: &Data, range: Range<u64>, to: u64) -> impl Iterator<Item = Relocation> {
    let inside = data.relocations.iter().filter(move |it| range.start <= it.offset && it.offset + 8 <= range.end);
    inside.map(move |it| Relocation { offset: it.offset - range.start + to, ..*it })
}

fn write(whole: &mut Data, offset: u64, part: &Data) {
    whole.bytes[offset as usize..][..part.bytes.len()].copy_from_slice(&part.bytes);
    whole.relocations.extend(moved(part, 0..u64::MAX, offset));
}

/// A sampler's bits, as OpenCL C has them.
fn sampler(operands: &mut Instruction) -> Read<u64> {
    let addressing = operands.enumerant(SamplerAddressingMode::from_u32)? as u64;
    let is_normalised = operands.word()? != 0;
    Ok(u64::from(is_normalised) | addressing << 1 | 0x10 << operands.enumerant(SamplerFilterMode::from_u32)? as u64)
}

impl Reader<'_> {
    pub(super) fn declare_constant(&mut self, operands: &mut Instruction) -> Read<()> {
        let (ty, id) = (self.sized(self.ty(operands.word()?)?)?, operands.word()?);
        let size = self.unit.types.size(ty);
        let number = |bits: u64| Data { bytes: bits.to_le_bytes()[..size as usize].into(), relocations: Vec::new() };
        let data = match (operands.op, ty) {
            (Op::ConstantNull | Op::Undef, _) | (Op::ConstantFalse | Op::SpecConstantFalse, Type::BOOL) => None,
            (Op::ConstantTrue | Op::SpecConstantTrue, Type::BOOL) => Some(number(1)),
            (Op::Constant | Op::SpecConstant, Type::Scalar(_)) => Some(number(operands.literal(size)?)),
            (Op::ConstantSampler, Type::Sampler) => Some(number(sampler(operands)?)),
            (Op::ConstantComposite | Op::SpecConstantComposite, _) => Some(self.constant_composite(ty, operands.rest)?),
            (Op::SpecConstantOp, _) => {
                let op = operands.enumerant(Op::from_u32)?;
                Some(self.fold(ty, id, &mut Instruction { op, ..*operands })?)
            }
            _ => bail!("it cannot make a constant of the type {}", self.show(ty)),
        };
        self.define(id, Entry::Constant(ty, data.map(Rc::new)))
    }

    /// Counts against the limit for all of a unit's data.
    fn zeroed(&mut self, ty: Type) -> Read<Data> {
        let size = self.unit.types.size(ty);
        ensure!(size <= self.bytes_left, "the constants and variables exceed {} MiB", limits::GLOBAL_BYTES >> 20);
        self.bytes_left -= size;
        headroom::before_taking(size as usize);
        Ok(Data { bytes: vec![0; size as usize], relocations: Vec::new() })
    }

    fn constant(&self, id: Id) -> Read<(Type, Option<Rc<Data>>)> {
        let Entry::Constant(ty, data) = self.entry(id)? else { bail!("%{id} is not a constant") };
        Ok((ty, data))
    }

    /// Puts a constant of this type into data that is still zero there.
    fn put(&mut self, whole: &mut Data, offset: u64, ty: Type, id: Id) -> Read<()> {
        let (given, part) = self.constant(id)?;
        ensure!(fits(given, ty), "%{id} is {}, where {} is needed", self.show(given), self.show(ty));
        let Some(part) = part else { return Ok(()) };
        self.spend(part.relocations.len())?;
        write(whole, offset, &part);
        Ok(())
    }

    fn copy_of(&mut self, ty: Type, id: Id) -> Read<Data> {
        let mut data = self.zeroed(ty)?;
        self.put(&mut data, 0, ty, id)?;
        Ok(data)
    }

    fn constant_composite(&mut self, ty: Type, members: &[Id]) -> Read<Data> {
        let count = self.member_count(ty)?;
        ensure!(members.len() as u64 == count, "{} has {count} members, not {}", self.show(ty), members.len());
        let mut data = self.zeroed(ty)?;
        for (index, &id) in (0..).zip(members) {
            let (offset, member) = self.member(ty, index)?;
            self.put(&mut data, offset, member, id)?;
        }
        Ok(data)
    }

    /// Carries out an operation on constants.
    fn fold(&mut self, ty: Type, id: Id, operands: &mut Instruction) -> Read<Data> {
        let (op, size) = (operands.op, self.unit.types.size(self.stored(ty)?));
        match (op, operands.rest) {
            (Op::CompositeExtract, &[whole, ref path @ ..]) => {
                let (whole_type, whole) = self.constant(whole)?;
                let (start, member) = self.nested_member(whole_type, path)?;
                ensure!(fits(member, ty), "the member is {}, not {}", self.show(member), self.show(ty));
                let mut data = self.zeroed(ty)?;
                if let Some(whole) = whole {
                    self.spend(whole.relocations.len())?;
                    data.bytes.copy_from_slice(&whole.bytes[start as usize..][..size as usize]);
                    data.relocations.extend(moved(&whole, start..start + size, 0));
                }
                Ok(data)
            }
            (Op::CompositeInsert, &[part, whole, ref path @ ..]) => {
                let ((start, member), mut data) = (self.nested_member(ty, path)?, self.copy_of(ty, whole)?);
                let part = self.copy_of(member, part)?;
                data.relocations.retain(|it| !(start..start + part.bytes.len() as u64).contains(&it.offset));
                write(&mut data, start, &part);
                data.relocations.sort_by_key(|it| it.offset);
                Ok(data)
            }
            (Op::Select, &[condition, then, otherwise]) if self.constant(condition)?.0 == Type::BOOL => {
                self.copy_of(ty, if self.known(condition)? != 0 { then } else { otherwise })
            }
            (Op::ConvertPtrToU, &[pointer]) if ty == Type::ULONG && self.constant(pointer)?.0.is_pointer() => {
                self.copy_of(self.constant(pointer)?.0, pointer)
            }
            _ => {
                let value = self.compute(ty, id, operands)?;
                let data = check::constant_contents(&self.unit, value).filter(|it| it.bytes.len() as u64 == size);
                data.ok_or_else(|| format!("Op{op:?} gives no constant here"))
            }
        }
    }

    /// The value of a constant integer or `bool`.
    pub(super) fn known(&self, id: Id) -> Read<u64> {
        match self.constant(id)? {
            (ty, None) if ty.is_integer() => Ok(0),
            (ty, Some(data)) if ty.is_integer() && data.relocations.is_empty() => {
                Ok(data.bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
            }
            _ => bail!("%{id} is not a constant integer"),
        }
    }

    /// An expression for a constant.
    pub(super) fn spell(&mut self, id: Id, ty: Type, data: Option<&Data>) -> Read<ExprId> {
        if is_aggregate(ty) {
            let place = match data {
                Some(_) => self.table(id, ty).map(|table| self.global(table))?,
                None => self.temporary(ty, Init::Parts(Vec::new())),
            };
            return Ok(self.read_place(place));
        }
        if let Type::Image(..) = ty {
            let unset = self.local(String::new(), ty);
            return Ok(self.read_local(unset));
        }
        let Type::Vector(element, lanes) = ty else { return Ok(self.spell_scalar(ty, data, 0)) };
        let lane = |lane| self.spell_scalar(Type::Scalar(element), data, u64::from(lane) * element.size());
        let lanes = (0..lanes).map(lane).collect();
        Ok(self.add(ExprKind::Vector(lanes), ty))
    }

    fn spell_scalar(&mut self, ty: Type, data: Option<&Data>, offset: u64) -> ExprId {
        if let Some(relocation) = data.and_then(|data| data.relocations.iter().find(|it| it.offset == offset)) {
            let (place, target) = (self.global(relocation.target), &self.unit[relocation.target]);
            let pointer = if ty.is_pointer() { ty } else { self.pointer_to(target.ty, target.space) };
            let start = self.add(ExprKind::Address(place), pointer);
            let address = self.skip(start, relocation.addend as u64);
            return self.convert(address, ty);
        }
        let scalar = ty.element().unwrap_or(Scalar::ULong);
        let bytes = data.map_or(&[][..], |data| &data.bytes[offset as usize..][..scalar.size() as usize]);
        match arithmetic::decode(bytes, scalar) {
            Number::Int(bits) => self.int(ty, if scalar == Scalar::Bool { (bits != 0).into() } else { bits }),
            Number::Float(value) if !value.is_nan() => self.add(ExprKind::Float(value), ty),
            // Its payload would not survive the way through a `double`.
            Number::Float(_) => {
                let bits = self.spell_scalar(Type::Scalar(scalar.unsigned()), data, offset);
                self.add(ExprKind::Reinterpret(bits), ty)
            }
        }
    }

    fn table(&mut self, id: Id, ty: Type) -> Read<GlobalId> {
        if let Some(&table) = self.tables.get(&id) {
            return Ok(table);
        }
        let data = self.copy_of(ty, id)?;
        let table = self.add_global(id, ty, AddressSpace::Constant, Some(data))?;
        self.tables.insert(id, table);
        Ok(table)
    }

    fn add_global(&mut self, id: Id, ty: Type, space: AddressSpace, data: Option<Data>) -> Read<GlobalId> {
        let is_local = |it: &Relocation| self.unit[it.target].space == AddressSpace::Local;
        ensure!(!data.iter().flat_map(|data| &data.relocations).any(is_local), "a constant points to local memory");
        let (name, linkage) = self.linkage(id)?;
        let align = self.unit.types.align(ty).max(self.annotations.of(id).align);
        self.unit.globals.push(Global { name, ty, space, align, linkage, data, location: self.location() });
        Ok(GlobalId(self.unit.globals.len() as u32 - 1))
    }

    /// The name of a function or a variable, and who may use it.
    pub(super) fn linkage(&mut self, id: Id) -> Read<(String, Linkage)> {
        let (name, linkage) = match self.annotations.of(id).linkage {
            Some((name, LinkageType::LinkOnceODR)) => (name.to_string(), Linkage::Inline),
            Some((name, _)) => (name.to_string(), Linkage::External),
            None => (self.annotations.name_or_number(id), Linkage::Internal),
        };
        self.spend(name.len() / 16)?;
        Ok((name, linkage))
    }

    fn global(&mut self, id: GlobalId) -> ExprId {
        self.scope.body.globals.extend(self.scope.globals.insert(id).then_some(id));
        self.add(ExprKind::Global(id), self.unit[id].ty)
    }

    pub(super) fn global_variable(&mut self, operands: &mut Instruction) -> Read<()> {
        let (pointer, id) = (self.ty(operands.word()?)?, operands.word()?);
        let (class, decorations) = (operands.enumerant(StorageClass::from_u32)?, self.annotations.of(id));
        let ty = self.stored(self.pointee(pointer)?.ty)?;
        if let Some(built_in) = decorations.built_in {
            return self.define(id, Entry::BuiltIn(pointer, built_in));
        }
        let space = match address_space(class)? {
            // LLVM's translator leaves tables that the optimiser made in this class.
            AddressSpace::Private if decorations.is_const => AddressSpace::Constant,
            AddressSpace::Private | AddressSpace::Generic => bail!("a module's variable cannot be in {class:?}"),
            space => space,
        };
        let has_variables = self.session.target.has("__opencl_c_program_scope_global_variables");
        ensure!(space != AddressSpace::Global || has_variables, "this device has no program-scope variables");
        let data = match operands.optional() {
            Some(_) if space == AddressSpace::Local => bail!("local memory cannot have an initialiser"),
            Some(first) => Some(self.copy_of(ty, first)?),
            None if matches!(decorations.linkage, Some((_, LinkageType::Import))) => None,
            None if space == AddressSpace::Local => Some(Data::default()),
            None => Some(self.zeroed(ty)?),
        };
        let target = self.add_global(id, ty, space, data)?;
        let address = Data { bytes: vec![0; 8], relocations: vec![Relocation { offset: 0, target, addend: 0 }] };
        self.define(id, Entry::Constant(pointer, Some(Rc::new(address))))
    }
}
