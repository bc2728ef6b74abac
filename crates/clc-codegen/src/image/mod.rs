//! Image formats, and the bytes that describe an image or a sampler to a kernel.
//!
//! Kernels read and write pixels with the code in `library/image.rs`.

mod pack;
pub(crate) mod srgb;

use cranecl_clc_frontend::types::ImageKind;

/// A write outside an image goes to an offset with the top bit set, and this many bits of each coordinate below it.
pub(crate) const STRAY_COORDINATE_BITS: i64 = 21;

/// Declares an enum whose discriminants are OpenCL's codes.
macro_rules! codes {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $code:literal $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($variant = $code),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn from_code(code: u32) -> Option<Self> {
                Self::ALL.iter().copied().find(|&known| known as u32 == code)
            }

            /// The constant's name, without `CL_`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }
        }
    };
}

codes! {
    /// A `cl_channel_order`.
    Order {
        R = 0x10B0 "R",
        A = 0x10B1 "A",
        Rg = 0x10B2 "RG",
        Ra = 0x10B3 "RA",
        Rgba = 0x10B5 "RGBA",
        Bgra = 0x10B6 "BGRA",
        Argb = 0x10B7 "ARGB",
        Intensity = 0x10B8 "INTENSITY",
        Luminance = 0x10B9 "LUMINANCE",
        Depth = 0x10BD "DEPTH",
        Srgba = 0x10C1 "sRGBA",
        Sbgra = 0x10C2 "sBGRA",
        Abgr = 0x10C3 "ABGR",
    }
}

codes! {
    /// A `cl_channel_type`.
    ChannelType {
        Snorm8 = 0x10D0 "SNORM_INT8",
        Snorm16 = 0x10D1 "SNORM_INT16",
        Unorm8 = 0x10D2 "UNORM_INT8",
        Unorm16 = 0x10D3 "UNORM_INT16",
        Signed8 = 0x10D7 "SIGNED_INT8",
        Signed16 = 0x10D8 "SIGNED_INT16",
        Signed32 = 0x10D9 "SIGNED_INT32",
        Unsigned8 = 0x10DA "UNSIGNED_INT8",
        Unsigned16 = 0x10DB "UNSIGNED_INT16",
        Unsigned32 = 0x10DC "UNSIGNED_INT32",
        Half = 0x10DD "HALF_FLOAT",
        Float = 0x10DE "FLOAT",
    }
}

impl Order {
    /// For each channel in memory, which of red, green, blue and alpha it stores.
    fn components(self) -> &'static [usize] {
        match self {
            Self::R | Self::Depth | Self::Intensity | Self::Luminance => &[0],
            Self::A => &[3],
            Self::Rg => &[0, 1],
            Self::Ra => &[0, 3],
            Self::Rgba | Self::Srgba => &[0, 1, 2, 3],
            Self::Bgra | Self::Sbgra => &[2, 1, 0, 3],
            Self::Argb => &[3, 0, 1, 2],
            Self::Abgr => &[3, 2, 1, 0],
        }
    }

    /// For each of red, green, blue and alpha: the channel in memory that it is read from, or else a `Source`.
    fn sources(self) -> [u8; 4] {
        let stored = |component| self.components().iter().position(|&stored| stored == component);
        std::array::from_fn(|component| match (self, component) {
            (Self::Intensity, _) | (Self::Luminance, 0..3) => 0,
            (_, 3) => stored(component).map_or(Source::One as u8, |channel| channel as u8),
            _ => stored(component).map_or(Source::Zero as u8, |channel| channel as u8),
        })
    }
}

impl ChannelType {
    pub fn size(self) -> usize {
        match self {
            Self::Snorm8 | Self::Unorm8 | Self::Signed8 | Self::Unsigned8 => 1,
            Self::Snorm16 | Self::Unorm16 | Self::Signed16 | Self::Unsigned16 | Self::Half => 2,
            Self::Signed32 | Self::Unsigned32 | Self::Float => 4,
        }
    }

    /// Whether kernels see its values as integers.
    pub fn is_integer(self) -> bool {
        (Self::Signed8 as u32..=Self::Unsigned32 as u32).contains(&(self as u32))
    }
}

/// A format that kernels can read and write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub order: Order,
    pub channel_type: ChannelType,
}

impl Format {
    /// Takes the fields of a `cl_image_format`. It is `None` for formats that are not in `supported`.
    pub fn from_codes(order: u32, channel_type: u32) -> Option<Self> {
        let (order, channel_type) = (Order::from_code(order)?, ChannelType::from_code(channel_type)?);
        let is_valid = match order {
            Order::Intensity | Order::Luminance => !channel_type.is_integer(),
            Order::Depth => matches!(channel_type, ChannelType::Unorm16 | ChannelType::Float),
            Order::Srgba | Order::Sbgra => channel_type == ChannelType::Unorm8,
            _ => true,
        };
        is_valid.then_some(Self { order, channel_type })
    }

    pub fn supported() -> impl Iterator<Item = Self> {
        let of_order =
            |&order| ChannelType::ALL.iter().filter_map(move |&ty| Self::from_codes(order as u32, ty as u32));
        Order::ALL.iter().flat_map(of_order)
    }

    /// Whether an image of this kind may have the format. Depths are only for two dimensions.
    pub fn suits(self, kind: ImageKind) -> bool {
        use ImageKind::*;
        self.order != Order::Depth || matches!(kind, Image2d | Image2dArray | Image2dDepth | Image2dArrayDepth)
    }

    /// The bytes in one pixel.
    pub fn pixel_size(self) -> usize {
        self.order.components().len() * self.channel_type.size()
    }
}

/// What a component that a format does not store reads as.
pub(crate) enum Source {
    Zero = 4,
    One,
}

/// The 32-bit words of a descriptor, in order.
#[derive(Clone, Copy)]
pub(crate) enum Word {
    Order,
    ChannelType,
    PixelSize,
    ChannelBits,
    /// A byte for each of `Order::sources`.
    Sources,
    /// A byte for each of `Order::components`.
    Components,
    /// Smaller images are addressed with 32-bit arithmetic.
    IsLarge,
    Width,
    Height,
    Depth,
    /// In pixels, like `SlicePitch`.
    RowPitch,
    SlicePitch,
}

pub const DESCRIPTOR_SIZE: usize = 4 * (Word::SlicePitch as usize + 1);
/// Code is compiled for one value of this many of a descriptor's first bytes.
pub(crate) const FIXED_SIZE: usize = 4 * Word::Width as usize;

/// The shape of an image. Pixel `(x, y, z)` starts `x * pixel_size + y * row_pitch + z * slice_pitch` bytes in.
///
/// The layers of an array count along `z`, for 1D arrays too. Sizes that an image lacks are 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    pub format: Format,
    pub width: usize,
    pub height: usize,
    /// The depth, or the number of layers.
    pub depth: usize,
    /// In bytes, and a multiple of the pixel's size. So is `slice_pitch`.
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Descriptor {
    pub fn to_bytes(&self) -> [u8; DESCRIPTOR_SIZE] {
        let pixel = self.format.pixel_size();
        let span = self.width * pixel + self.height * self.row_pitch + self.depth * self.slice_pitch;
        let Format { order, channel_type } = self.format;
        let words = [
            order as usize,
            channel_type as usize,
            pixel,
            channel_type.size() * 8,
            u32::from_le_bytes(order.sources()) as usize,
            order.components().iter().rfold(0, |word, component| word << 8 | component),
            usize::from(span > i32::MAX as usize),
            self.width,
            self.height,
            self.depth,
            self.row_pitch / pixel,
            self.slice_pitch / pixel,
        ];
        std::array::from_fn(|index| words[index / 4].to_le_bytes()[index % 4])
    }
}

codes! {
    /// A `cl_addressing_mode`.
    Addressing {
        None = 0x1130 "ADDRESS_NONE",
        ClampToEdge = 0x1131 "ADDRESS_CLAMP_TO_EDGE",
        Clamp = 0x1132 "ADDRESS_CLAMP",
        Repeat = 0x1133 "ADDRESS_REPEAT",
        MirroredRepeat = 0x1134 "ADDRESS_MIRRORED_REPEAT",
    }
}

codes! {
    /// A `cl_filter_mode`.
    Filter {
        Nearest = 0x1140 "FILTER_NEAREST",
        Linear = 0x1141 "FILTER_LINEAR",
    }
}

pub const SAMPLER_SIZE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    pub normalized: bool,
    pub addressing: Addressing,
    pub filter: Filter,
}

impl Addressing {
    /// The `CLK_ADDRESS_` constant.
    pub(crate) fn bits(self) -> u32 {
        (self as u32 - Self::None as u32) << 1
    }
}

impl Sampler {
    pub(crate) const NORMALIZED: u32 = 0x01;
    pub(crate) const ADDRESSING: u32 = 0x0E;
    const NEAREST: u32 = 0x10;
    pub(crate) const LINEAR: u32 = 0x20;

    /// The `CLK_` constants for these modes, or-ed together.
    pub fn to_bytes(self) -> [u8; SAMPLER_SIZE] {
        let normalized = if self.normalized { Self::NORMALIZED } else { 0 };
        let filter = if self.filter == Filter::Linear { Self::LINEAR } else { Self::NEAREST };
        (normalized | self.addressing.bits() | filter).to_le_bytes()
    }
}
