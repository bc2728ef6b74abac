//! What a kernel's parameters take.

use crate::handle::{Handle, kind};
use crate::info::query;
use crate::{AddressSpace, ImageAccess, Result, Scalar, TypeQualifiers, VectorType};
use std::fmt;

/// A parameter as the kernel declares it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    /// Without qualifiers, such as `float4*`.
    pub type_name: String,
    pub space: AddressSpace,
    pub access: ImageAccess,
    pub qualifiers: TypeQualifiers,
}

impl Parameter {
    pub(super) fn of(kernel: &Handle<kind::Kernel>, index: u32) -> Result<Self> {
        Ok(Self {
            name: query!(kernel.api, clGetKernelArgInfo(kernel.raw, index), CL_KERNEL_ARG_NAME)?,
            type_name: query!(kernel.api, clGetKernelArgInfo(kernel.raw, index), CL_KERNEL_ARG_TYPE_NAME)?,
            space: query!(kernel.api, clGetKernelArgInfo(kernel.raw, index), CL_KERNEL_ARG_ADDRESS_QUALIFIER)?,
            access: query!(kernel.api, clGetKernelArgInfo(kernel.raw, index), CL_KERNEL_ARG_ACCESS_QUALIFIER)?,
            qualifiers: query!(kernel.api, clGetKernelArgInfo(kernel.raw, index), CL_KERNEL_ARG_TYPE_QUALIFIER)?,
        })
    }

    /// SPIR-V's integers have no sign, and what its pointers point to may be its compiler's guess.
    pub(super) fn class(&self, is_spirv: bool) -> Class {
        let is_float = |it: &VectorType| matches!(it.scalar, Scalar::Half | Scalar::Float | Scalar::Double);
        let is_sure = |it: &VectorType| !is_spirv || is_float(it) && self.space == AddressSpace::PRIVATE;
        let element = VectorType::stored(self.type_name.trim_end_matches(['*', ' '])).filter(is_sure);
        match self.space {
            _ if self.access != ImageAccess::NONE => Class::Image,
            AddressSpace::LOCAL => Class::Local(element),
            AddressSpace::GLOBAL | AddressSpace::CONSTANT => Class::Buffer(element),
            _ if self.type_name == "sampler_t" => Class::Sampler,
            _ => Class::Value(element),
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let space = match self.space {
            _ if self.access != ImageAccess::NONE => "",
            AddressSpace::GLOBAL => "global ",
            AddressSpace::CONSTANT => "constant ",
            AddressSpace::LOCAL => "local ",
            _ => "",
        };
        write!(f, "{space}{} {}", self.type_name, self.name)
    }
}

/// The kind of a parameter or of an argument, with its element's type if that is a built-in one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Value(Option<VectorType>),
    Buffer(Option<VectorType>),
    Local(Option<VectorType>),
    Image,
    Sampler,
}

pub(super) enum Fit {
    Yes,
    No,
    /// The driver might take the argument's bytes for a handle of another kind, and follow it.
    Unknown,
}

impl Class {
    /// Whether this parameter takes an argument of `size` bytes.
    #[inline]
    pub(super) fn takes(self, argument: Self, size: usize) -> Fit {
        let fits = match (self, argument) {
            (Self::Value(Some(wanted)), Self::Value(Some(given))) => {
                wanted.scalar.takes(given.scalar) && wanted.lanes == given.lanes
            }
            // A name that we do not know may be a `typedef` of `sampler_t`.
            (Self::Value(None), Self::Value(_) | Self::Sampler) if size == size_of::<usize>() => return Fit::Unknown,
            (Self::Buffer(Some(wanted)), Self::Buffer(Some(given)))
            | (Self::Local(Some(wanted)), Self::Local(Some(given))) => {
                wanted.scalar.takes(given.scalar)
                    && (wanted.lanes == given.lanes || wanted.lanes == 1 || given.lanes == 1)
            }
            _ => std::mem::discriminant(&self) == std::mem::discriminant(&argument),
        };
        if fits { Fit::Yes } else { Fit::No }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, element) = match *self {
            Self::Value(element) => ("a value", element),
            Self::Buffer(element) => ("a buffer", element),
            Self::Local(element) => ("local memory", element),
            Self::Image => ("an image", None),
            Self::Sampler => ("a sampler", None),
        };
        f.write_str(kind)?;
        element.map_or(Ok(()), |element| write!(f, " of {element}"))
    }
}
