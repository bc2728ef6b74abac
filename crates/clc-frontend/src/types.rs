//! Types and their layout.
//!
//! A [`Type`] is a small value that can be compared and matched on. The parts of pointers, arrays and records live in
//! the unit's [`Types`]. Typedefs are gone, and an enumeration is its underlying integer type.

use rustc_hash::FxHashMap;

/// The arithmetic types, in order of conversion rank. `char` is signed, and `size_t` is `ULong`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

impl Scalar {
    /// The types that vectors can be made of.
    pub const ELEMENTS: [Scalar; 11] = {
        use Scalar::*;
        [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double]
    };

    /// The size in bytes.
    pub fn size(self) -> u64 {
        use Scalar::*;
        match self {
            Bool | Char | UChar => 1,
            Short | UShort | Half => 2,
            Int | UInt | Float => 4,
            Long | ULong | Double => 8,
        }
    }

    pub fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    pub fn is_float(self) -> bool {
        self >= Scalar::Half
    }

    /// Whether this is a signed integer type.
    pub fn is_signed(self) -> bool {
        matches!(self, Scalar::Char | Scalar::Short | Scalar::Int | Scalar::Long)
    }

    /// The signed integer type of the same size.
    pub fn signed(self) -> Scalar {
        [Scalar::Char, Scalar::Short, Scalar::Int, Scalar::Long][self.size().ilog2() as usize]
    }

    /// The unsigned integer type of the same size.
    pub fn unsigned(self) -> Scalar {
        [Scalar::UChar, Scalar::UShort, Scalar::UInt, Scalar::ULong][self.size().ilog2() as usize]
    }

    pub fn name(self) -> &'static str {
        ["bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"]
            [self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressSpace {
    Private,
    Global,
    Constant,
    Local,
    Generic,
}

impl AddressSpace {
    pub fn name(self) -> &'static str {
        ["__private", "__global", "__constant", "__local", "__generic"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageKind {
    Image1d,
    Image1dBuffer,
    Image1dArray,
    Image2d,
    Image2dArray,
    Image3d,
    Image2dDepth,
    Image2dArrayDepth,
}

impl ImageKind {
    pub const ALL: [ImageKind; 8] = {
        use ImageKind::*;
        [Image1d, Image1dBuffer, Image1dArray, Image2d, Image2dArray, Image3d, Image2dDepth, Image2dArrayDepth]
    };

    pub fn name(self) -> &'static str {
        [
            "image1d_t",
            "image1d_buffer_t",
            "image1d_array_t",
            "image2d_t",
            "image2d_array_t",
            "image3d_t",
            "image2d_depth_t",
            "image2d_array_depth_t",
        ][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

impl Access {
    pub fn name(self) -> &'static str {
        ["__read_only", "__write_only", "__read_write"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PointerId(u32);
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArrayId(u32);
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Scalar(Scalar),
    /// 2, 3, 4, 8 or 16 elements. Three take the room of four.
    Vector(Scalar, u8),
    Pointer(PointerId),
    Array(ArrayId),
    /// A struct or a union.
    Record(RecordId),
    /// `atomic_int` and its kin, laid out as the scalar. `atomic_flag` is `Atomic(Int)`.
    Atomic(Scalar),
    /// Images, samplers and events each take 8 bytes.
    Image(ImageKind, Access),
    Sampler,
    Event,
    /// The type of something wrong. It never appears in a unit.
    Error,
}

impl Type {
    pub const BOOL: Type = Type::Scalar(Scalar::Bool);
    pub const INT: Type = Type::Scalar(Scalar::Int);
    pub const UINT: Type = Type::Scalar(Scalar::UInt);
    pub const LONG: Type = Type::Scalar(Scalar::Long);
    pub const ULONG: Type = Type::Scalar(Scalar::ULong);

    /// A scalar if `lanes` is 1, or else a vector.
    pub fn with_lanes(element: Scalar, lanes: u8) -> Type {
        if lanes == 1 { Type::Scalar(element) } else { Type::Vector(element, lanes) }
    }

    /// The scalar itself, or a vector's element.
    pub fn element(self) -> Option<Scalar> {
        match self {
            Type::Scalar(element) | Type::Vector(element, _) => Some(element),
            _ => None,
        }
    }

    /// A vector's length, and 1 for every other type.
    pub fn lanes(self) -> u8 {
        if let Type::Vector(_, lanes) = self { lanes } else { 1 }
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Type::Pointer(_))
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Type::Vector(..))
    }

    /// Whether this is a scalar integer type, `bool` included.
    pub fn is_integer(self) -> bool {
        matches!(self, Type::Scalar(scalar) if !scalar.is_float())
    }
}

/// The type of an object in memory. The qualifiers of an array are those of its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pointee {
    pub ty: Type,
    pub space: AddressSpace,
    pub is_const: bool,
    pub is_volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Array {
    pub element: Type,
    /// `None` for `[]`.
    pub len: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Record {
    /// The tag, or the first typedef name of a record without one, or else empty.
    pub name: String,
    pub has_tag: bool,
    pub is_union: bool,
    pub is_complete: bool,
    pub fields: Vec<Field>,
    pub size: u64,
    pub align: u64,
}

#[derive(Clone, Debug)]
pub struct Field {
    /// Empty for an anonymous struct or union.
    pub name: String,
    pub ty: Type,
    pub offset: u64,
    pub is_const: bool,
    pub is_volatile: bool,
}

/// The pointer, array and record types of one unit.
#[derive(Clone, Debug, Default)]
pub struct Types {
    pointers: Vec<Pointee>,
    /// Each with its size and alignment.
    arrays: Vec<(Array, u64, u64)>,
    records: Vec<Record>,
    pointer_ids: FxHashMap<Pointee, PointerId>,
    array_ids: FxHashMap<Array, ArrayId>,
}

impl Types {
    /// What `ty` points to, if it is a pointer.
    pub fn pointee(&self, ty: Type) -> Option<Pointee> {
        if let Type::Pointer(id) = ty { Some(self[id]) } else { None }
    }

    /// The size in bytes. It is 0 for `void` and incomplete types.
    pub fn size(&self, ty: Type) -> u64 {
        match ty {
            Type::Void | Type::Error => 0,
            Type::Scalar(scalar) | Type::Atomic(scalar) => scalar.size(),
            Type::Vector(element, lanes) => element.size() * u64::from(lanes.next_power_of_two()),
            Type::Pointer(_) | Type::Image(..) | Type::Sampler | Type::Event => 8,
            Type::Array(id) => self.arrays[id.0 as usize].1,
            Type::Record(id) => self[id].size,
        }
    }

    pub fn align(&self, ty: Type) -> u64 {
        match ty {
            Type::Array(id) => self.arrays[id.0 as usize].2,
            Type::Record(id) => self[id].align.max(1),
            _ => self.size(ty).max(1),
        }
    }

    /// The type as source code spells it, such as `const __global float4 *`.
    pub fn name(&self, ty: Type) -> String {
        match ty {
            Type::Void => "void".into(),
            Type::Scalar(scalar) => scalar.name().into(),
            Type::Vector(element, lanes) => format!("{}{lanes}", element.name()),
            Type::Atomic(scalar) => format!("atomic_{}", scalar.name()),
            Type::Image(kind, access) => format!("{} {}", access.name(), kind.name()),
            Type::Sampler => "sampler_t".into(),
            Type::Event => "event_t".into(),
            Type::Error => "<error>".into(),
            Type::Pointer(id) => {
                let Pointee { ty, space, is_const, is_volatile } = self[id];
                let constness = if is_const { "const " } else { "" };
                let volatility = if is_volatile { "volatile " } else { "" };
                let (name, space) = (self.name(ty), space.name());
                if ty.is_pointer() {
                    format!("{name}{constness}{volatility}{space} *")
                } else {
                    format!("{constness}{volatility}{space} {name} *")
                }
            }
            Type::Array(_) => {
                let (mut element, mut lengths) = (ty, String::new());
                while let Type::Array(id) = element {
                    lengths += &self[id].len.map_or("[]".into(), |len| format!("[{len}]"));
                    element = self[id].element;
                }
                self.name(element) + &lengths
            }
            Type::Record(id) => {
                let record = &self[id];
                let keyword = if record.is_union { "union" } else { "struct" };
                match (record.has_tag, record.name.as_str()) {
                    (_, "") => format!("{keyword} (unnamed)"),
                    (true, name) => format!("{keyword} {name}"),
                    (false, name) => name.into(),
                }
            }
        }
    }

    pub fn pointer_to(&mut self, pointee: Pointee) -> Type {
        Type::Pointer(*self.pointer_ids.entry(pointee).or_insert_with(|| {
            self.pointers.push(pointee);
            PointerId(self.pointers.len() as u32 - 1)
        }))
    }

    pub fn array_of(&mut self, element: Type, len: Option<u64>) -> Type {
        let array = Array { element, len };
        let (size, align) = (self.size(element).saturating_mul(len.unwrap_or(0)), self.align(element));
        Type::Array(*self.array_ids.entry(array).or_insert_with(|| {
            self.arrays.push((array, size, align));
            ArrayId(self.arrays.len() as u32 - 1)
        }))
    }

    pub fn add_record(&mut self, record: Record) -> RecordId {
        self.records.push(record);
        RecordId(self.records.len() as u32 - 1)
    }
}

impl std::ops::Index<PointerId> for Types {
    type Output = Pointee;
    fn index(&self, id: PointerId) -> &Pointee {
        &self.pointers[id.0 as usize]
    }
}

impl std::ops::Index<ArrayId> for Types {
    type Output = Array;
    fn index(&self, id: ArrayId) -> &Array {
        &self.arrays[id.0 as usize].0
    }
}

impl std::ops::Index<RecordId> for Types {
    type Output = Record;
    fn index(&self, id: RecordId) -> &Record {
        &self.records[id.0 as usize]
    }
}

impl std::ops::IndexMut<RecordId> for Types {
    fn index_mut(&mut self, id: RecordId) -> &mut Record {
        &mut self.records[id.0 as usize]
    }
}
