//! The Rust types that OpenCL C's stand for.

use std::fmt;

/// A type that can be a buffer's element or a kernel's argument. An array stands for a vector: `[f32; 4]` is `float4`,
/// and also `float3`, which has the same size.
///
/// ```
/// #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
/// #[repr(C)]
/// struct Particle { position: [f32; 4], mass: f32, padding: [u32; 3] }
///
/// impl cranecl_binding::Element for Particle {}
/// ```
pub trait Element: bytemuck::Pod + Send + Sync {
    /// The built-in type that it stands for, if any. Without one, only the driver checks it, by its size.
    const TYPE: Option<VectorType> = None;
}

macro_rules! scalars {
    ($($variant:ident $name:literal $($rust:ident)?,)*) => {
        /// A built-in scalar type of OpenCL C.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Scalar {
            $($variant,)*
        }

        impl Scalar {
            const NAMES: &[(Self, &str)] = &[$((Self::$variant, $name)),*];
        }

        $($(impl Element for $rust {
            const TYPE: Option<VectorType> = Some(VectorType { scalar: Scalar::$variant, lanes: 1 });
        })?)*
    };
}

scalars! {
    Char "char" i8, UChar "uchar" u8, Short "short" i16, UShort "ushort" u16, Int "int" i32, UInt "uint" u32,
    Long "long" i64, ULong "ulong" u64, Half "half", Float "float" f32, Double "double" f64,
}

/// A parameter of `half` also takes the bits, as `u16`.
impl Element for half::f16 {
    const TYPE: Option<VectorType> = Some(VectorType { scalar: Scalar::Half, lanes: 1 });
}

impl<T: Element, const N: usize> Element for [T; N] {
    const TYPE: Option<VectorType> = match T::TYPE {
        Some(VectorType { scalar, lanes }) => Some(VectorType { scalar, lanes: lanes * N as u32 }),
        None => None,
    };
}

/// A built-in vector type, or a scalar one if it has one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorType {
    pub scalar: Scalar,
    pub lanes: u32,
}

impl VectorType {
    /// The type of exactly this name, as the host stores it: three lanes take the room of four.
    pub(crate) fn stored(name: &str) -> Option<Self> {
        let (scalar, lanes) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let lanes = match lanes {
            "" => 1,
            "3" => 4,
            "2" | "4" | "8" | "16" => lanes.parse().ok()?,
            _ => return None,
        };
        Scalar::NAMES.iter().find(|(_, name)| *name == scalar).map(|&(scalar, _)| Self { scalar, lanes })
    }
}

impl Scalar {
    /// Whether an argument of the `given` type suits a parameter of this one.
    #[inline]
    pub(crate) fn takes(self, given: Self) -> bool {
        self == given || (self, given) == (Self::Half, Self::UShort)
    }
}

impl fmt::Display for VectorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Scalar::NAMES[self.scalar as usize].1)?;
        if self.lanes == 1 { Ok(()) } else { self.lanes.fmt(f) }
    }
}
