//! Type declarations, which get OpenCL C's layout.

use super::{Entry, Id, Instruction, Read, Reader};
use crate::builtins::has_scalar;
use crate::limits;
use crate::types::{Access, AddressSpace, Field, ImageKind, Pointee, Record, Scalar, Type};
use spirv::{AccessQualifier, Dim, Op, StorageClass};

pub fn address_space(class: StorageClass) -> Read<AddressSpace> {
    Ok(match class {
        StorageClass::CrossWorkgroup => AddressSpace::Global,
        StorageClass::UniformConstant => AddressSpace::Constant,
        StorageClass::Workgroup => AddressSpace::Local,
        StorageClass::Generic => AddressSpace::Generic,
        StorageClass::Function | StorageClass::Input => AddressSpace::Private,
        _ => bail!("the storage class {class:?} is not supported"),
    })
}

fn image_type(operands: &mut Instruction) -> Read<Type> {
    let (_sampled_type, dimensions) = (operands.word()?, operands.enumerant(Dim::from_u32)?);
    let (depth, arrayed, multisampled) = (operands.word()?, operands.word()?, operands.word()?);
    let (_sampled, _format) = (operands.word()?, operands.word()?);
    ensure!(multisampled == 0, "multisampled images are not supported");
    let kind = match (dimensions, depth == 1, arrayed == 1) {
        (Dim::Dim1D, false, false) => ImageKind::Image1d,
        (Dim::Dim1D, false, true) => ImageKind::Image1dArray,
        (Dim::DimBuffer, false, false) => ImageKind::Image1dBuffer,
        (Dim::Dim2D, false, false) => ImageKind::Image2d,
        (Dim::Dim2D, false, true) => ImageKind::Image2dArray,
        (Dim::Dim2D, true, false) => ImageKind::Image2dDepth,
        (Dim::Dim2D, true, true) => ImageKind::Image2dArrayDepth,
        (Dim::Dim3D, false, false) => ImageKind::Image3d,
        _ => bail!("OpenCL has no such image"),
    };
    let access = match operands.enumerant(AccessQualifier::from_u32)? {
        AccessQualifier::ReadOnly => Access::ReadOnly,
        AccessQualifier::WriteOnly => Access::WriteOnly,
        AccessQualifier::ReadWrite => Access::ReadWrite,
    };
    Ok(Type::Image(kind, access))
}

/// Whether a value of one type may stand for one of the other. A type that was announced before it was defined makes
/// pointers differ that should not, so all of them fit.
pub fn fits(one: Type, other: Type) -> bool {
    one == other || one.is_pointer() && other.is_pointer()
}

pub fn is_aggregate(ty: Type) -> bool {
    matches!(ty, Type::Array(_) | Type::Record(_))
}

/// The same number of lanes with another element.
pub fn like(ty: Type, element: Scalar) -> Type {
    Type::with_lanes(element, ty.lanes())
}

impl Reader<'_> {
    pub(super) fn declare_type(&mut self, operands: &mut Instruction) -> Read<()> {
        let id = operands.word()?;
        let ty = match operands.op {
            Op::TypeVoid => Type::Void,
            Op::TypeBool => Type::BOOL,
            Op::TypeInt | Op::TypeFloat => {
                let (bits, is_float) = (operands.word()?, operands.op == Op::TypeFloat);
                let is_it = |it: &Scalar| it.bits() == bits && it.is_float() == is_float && !it.is_signed();
                let scalar = Scalar::ELEMENTS.into_iter().find(is_it).filter(|_| !is_float || operands.is_empty());
                let scalar = scalar.filter(|&it| it == Scalar::Half || has_scalar(self.session, it));
                Type::Scalar(scalar.ok_or_else(|| format!("this device has no such number of {bits} bits"))?)
            }
            Op::TypeVector => match (self.ty(operands.word()?)?, operands.word()?) {
                (Type::Scalar(element), lanes @ (2 | 3 | 4 | 8 | 16)) => Type::Vector(element, lanes as u8),
                _ => bail!("a vector has 2, 3, 4, 8 or 16 scalars"),
            },
            Op::TypeArray => {
                let (element, length) = (self.stored(self.ty(operands.word()?)?)?, self.known(operands.word()?)?);
                let array = self.unit.types.array_of(element, Some(length));
                self.nest(array, &[element])?
            }
            Op::TypeStruct => self.record(id, operands.rest)?,
            Op::TypeOpaque => {
                let record = Record { name: operands.string()?, has_tag: true, ..Record::default() };
                Type::Record(self.unit.types.add_record(record))
            }
            Op::TypePointer | Op::TypeForwardPointer => {
                let space = address_space(operands.enumerant(StorageClass::from_u32)?)?;
                if operands.op == Op::TypeForwardPointer {
                    let pointer = self.pointer_to(Type::Void, space);
                    return self.define(id, Entry::ForwardPointer(pointer));
                }
                let target = self.ty(operands.word()?)?;
                let pointer = self.pointer_to(target, space);
                self.nest(pointer, &[target])?
            }
            Op::TypeFunction => {
                let result = self.ty(operands.word()?)?;
                let result = if result == Type::Void { result } else { self.sized(result)? };
                let params = operands.rest.iter().map(|&param| self.sized(self.ty(param)?)).collect::<Read<_>>()?;
                return self.define(id, Entry::FunctionType(result, params));
            }
            Op::TypeImage => image_type(operands)?,
            Op::TypeSampledImage => return self.define(id, Entry::SampledImageType),
            Op::TypeSampler => Type::Sampler,
            Op::TypeEvent => Type::Event,
            _ => bail!("this type is not supported"),
        };
        self.define(id, Entry::Type(ty))
    }

    fn record(&mut self, id: Id, members: &[Id]) -> Read<Type> {
        let members = members.iter().map(|&member| self.stored(self.ty(member)?)).collect::<Read<Vec<_>>>()?;
        let name = self.annotations.name(id).unwrap_or_default();
        let name = name.strip_prefix("struct.").unwrap_or(name).to_owned();
        let mut record = Record { name, has_tag: true, is_complete: true, align: 1, ..Record::default() };
        let (is_packed, types) = (self.annotations.of(id).is_packed, &self.unit.types);
        for &ty in &members {
            let align = if is_packed { 1 } else { types.align(ty) };
            let offset = record.size.next_multiple_of(align);
            record.fields.push(Field { name: String::new(), ty, offset, is_const: false, is_volatile: false });
            (record.size, record.align) = (offset + types.size(ty), record.align.max(align));
        }
        record.size = record.size.next_multiple_of(record.align);
        let is_dense = members.iter().map(|&ty| types.size(ty)).sum::<u64>() == record.size
            && members.iter().all(|&ty| self.is_dense(ty));
        let record = self.unit.types.add_record(record);
        self.padded.extend((!is_dense).then_some(record));
        self.nest(Type::Record(record), &members)
    }

    /// Checks the depth and the size of a type that is made of others.
    fn nest(&mut self, ty: Type, parts: &[Type]) -> Read<Type> {
        let depth = 1 + parts.iter().filter_map(|part| self.depths.get(part)).max().unwrap_or(&0);
        ensure!(depth <= limits::TYPE_DEPTH, "types nest more than {} deep", limits::TYPE_DEPTH);
        ensure!(self.unit.types.size(ty) <= limits::OBJECT_BYTES, "the type exceeds {} bytes", limits::OBJECT_BYTES);
        self.depths.insert(ty, depth);
        Ok(ty)
    }

    /// Whether copying a value copies all of its bytes as they are.
    pub(super) fn is_dense(&self, ty: Type) -> bool {
        match ty {
            Type::Array(array) => self.is_dense(self.unit.types[array].element),
            Type::Record(record) => !self.padded.contains(&record),
            Type::Scalar(element) | Type::Vector(element, _) => {
                ty.lanes() != 3 && !matches!(element, Scalar::Bool | Scalar::Half)
            }
            _ => ty.is_pointer(),
        }
    }

    pub(super) fn ty(&self, id: Id) -> Read<Type> {
        match self.entry(id)? {
            Entry::Type(ty) | Entry::ForwardPointer(ty) => Ok(ty),
            _ => bail!("%{id} is not the type of any data"),
        }
    }

    /// Checks that there are values of a type.
    pub(super) fn sized(&self, ty: Type) -> Read<Type> {
        let is_opaque = matches!(ty, Type::Record(record) if !self.unit.types[record].is_complete);
        ensure!(ty != Type::Void && !is_opaque, "there are no values of the type {}", self.show(ty));
        Ok(ty)
    }

    /// Checks that values of a type can be kept in memory.
    pub(super) fn stored(&self, ty: Type) -> Read<Type> {
        ensure!(!matches!(ty, Type::Image(..)), "an image can only be kept in a variable of its own");
        self.sized(ty)
    }

    pub(super) fn pointer_to(&mut self, ty: Type, space: AddressSpace) -> Type {
        self.unit.types.pointer_to(Pointee { ty, space, is_const: false, is_volatile: false })
    }

    pub(super) fn pointee(&self, ty: Type) -> Read<Pointee> {
        self.unit.types.pointee(ty).ok_or_else(|| format!("expected a pointer, not {}", self.show(ty)))
    }

    /// How many members a composite has.
    pub(super) fn member_count(&self, ty: Type) -> Read<u64> {
        Ok(match ty {
            Type::Vector(_, lanes) => lanes.into(),
            Type::Array(array) => self.unit.types[array].len.unwrap_or(0),
            Type::Record(record) => self.unit.types[record].fields.len() as u64,
            _ => bail!("expected a composite, not {}", self.show(ty)),
        })
    }

    /// The offset and the type of one of a composite's members.
    pub(super) fn member(&self, ty: Type, index: u64) -> Read<(u64, Type)> {
        ensure!(index < self.member_count(ty)?, "{} has no member {index}", self.show(ty));
        if let Type::Record(record) = ty {
            let field = &self.unit.types[record].fields[index as usize];
            return Ok((field.offset, field.ty));
        }
        let element = self.element_of(ty)?;
        Ok((index * self.unit.types.size(element), element))
    }

    /// The offset and the type of a member of a member, and so on.
    pub(super) fn nested_member(&self, ty: Type, path: &[u32]) -> Read<(u64, Type)> {
        path.iter().try_fold((0, ty), |(start, ty), &index| {
            self.member(ty, index.into()).map(|(offset, member)| (start + offset, member))
        })
    }

    /// Of an array or a vector.
    pub(super) fn element_of(&self, ty: Type) -> Read<Type> {
        match ty {
            Type::Vector(element, _) => Ok(Type::Scalar(element)),
            Type::Array(array) => Ok(self.unit.types[array].element),
            _ => bail!("{} cannot be indexed", self.show(ty)),
        }
    }

    pub(super) fn show(&self, ty: Type) -> String {
        format!("'{}'", self.unit.types.name(ty))
    }
}
