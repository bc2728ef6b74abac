//! The element types of kernel files.

use cranecl_binding::f16;
use std::fmt;

/// What `as` does, for `f16` too.
trait Cast {
    fn of(number: f64) -> Self;
    fn widened(self) -> f64;
}

macro_rules! casts {
    ($($rust:ident)*) => {$(
        impl Cast for $rust {
            fn of(number: f64) -> Self {
                number as Self
            }

            fn widened(self) -> f64 {
                self as f64
            }
        }
    )*};
}

casts!(i8 u8 i16 u16 i32 u32 i64 u64 f32 f64);

impl Cast for f16 {
    /// Through `f32`, because the library's direct way differs between processors.
    fn of(number: f64) -> Self {
        Self::from_f32(number as f32)
    }

    fn widened(self) -> f64 {
        self.into()
    }
}

macro_rules! types {
    ($($variant:ident $rust:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Type {
            $($variant,)*
        }

        impl Type {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($rust),)*
                }
            }

            pub fn size(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$rust>(),)*
                }
            }

            /// The least and the greatest value.
            pub fn limits(self) -> (f64, f64) {
                match self {
                    $(Self::$variant => ($rust::MIN.widened(), $rust::MAX.widened()),)*
                }
            }

            /// The bytes of `count` elements. Integers are rounded towards zero.
            pub fn encode(self, count: usize, mut next: impl FnMut() -> f64) -> Vec<u8> {
                match self {
                    $(Self::$variant => {
                        (0..count).map(|_| $rust::of(next()).to_ne_bytes()).collect::<Vec<_>>().into_flattened()
                    })*
                }
            }

            /// The bytes of a number that is spelt as one of this type.
            pub fn parse(self, text: &str) -> Option<Vec<u8>> {
                match self {
                    $(Self::$variant => text.parse::<$rust>().ok().map(|number| number.to_ne_bytes().to_vec()),)*
                }
            }

            pub fn number(self, element: &[u8]) -> f64 {
                match self {
                    $(Self::$variant => bytemuck::pod_read_unaligned::<$rust>(element).widened(),)*
                }
            }

            pub fn text(self, element: &[u8]) -> String {
                match self {
                    $(Self::$variant => format!("{:?}", bytemuck::pod_read_unaligned::<$rust>(element)),)*
                }
            }
        }
    };
}

types! { I8 i8, U8 u8, I16 i16, U16 u16, I32 i32, U32 u32, I64 i64, U64 u64, F16 f16, F32 f32, F64 f64, }

impl Type {
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether a parameter of this type reads it as meant. Random bits will do for any integer type or structure.
    pub fn suits(self, type_name: &str) -> bool {
        match type_name.trim_end_matches(|c: char| c == '*' || c.is_ascii_digit()) {
            "float" => self == Self::F32,
            "double" => self == Self::F64,
            "char" | "uchar" | "short" | "ushort" | "int" | "uint" | "long" | "ulong" => !self.is_float(),
            _ => true,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
