//! OpenGL's internal formats, and the image formats that have the same bits.

use super::functions::FLOAT;
use crate::{Format, Result, error};
use cranecl_clc_codegen::image::{ChannelType, Order};

/// For each channel type: OpenGL's name for it in transfers, and the internal formats with the channels of `ORDERS`.
const TYPES: [(ChannelType, u32, [u32; 3]); 12] = [
    (ChannelType::Unorm8, 0x1401, [0x8229, 0x822B, 0x8058]),
    (ChannelType::Unorm16, 0x1403, [0x822A, 0x822C, 0x805B]),
    (ChannelType::Snorm8, 0x1400, [0x8F94, 0x8F95, 0x8F97]),
    (ChannelType::Snorm16, 0x1402, [0x8F98, 0x8F99, 0x8F9B]),
    (ChannelType::Half, 0x140B, [0x822D, 0x822F, 0x881A]),
    (ChannelType::Float, FLOAT, [0x822E, 0x8230, 0x8814]),
    (ChannelType::Signed8, 0x1400, [0x8231, 0x8237, 0x8D8E]),
    (ChannelType::Signed16, 0x1402, [0x8233, 0x8239, 0x8D88]),
    (ChannelType::Signed32, 0x1404, [0x8235, 0x823B, 0x8D82]),
    (ChannelType::Unsigned8, 0x1401, [0x8232, 0x8238, 0x8D7C]),
    (ChannelType::Unsigned16, 0x1403, [0x8234, 0x823A, 0x8D76]),
    (ChannelType::Unsigned32, 0x1405, [0x8236, 0x823C, 0x8D70]),
];

/// Each order with OpenGL's names for it, in transfers of other values and of integers.
const ORDERS: [(Order, [u32; 2]); 3] =
    [(Order::R, [0x1903, 0x8D94]), (Order::Rg, [0x8227, 0x8228]), (Order::Rgba, [RGBA, 0x8D99])];

const RGBA: u32 = 0x1908;
const BGRA: u32 = 0x80E1;
const BGRA8: u32 = 0x93A1;
const SRGB_ALPHA: u32 = 0x8C42;
const SRGB8_ALPHA8: u32 = 0x8C43;

/// An image format, with the arguments that make OpenGL store and transfer pixels in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pixels {
    pub format: Format,
    pub internal: u32,
    pub components: u32,
    pub component_type: u32,
}

impl Pixels {
    /// `red_bits` and `is_float` tell what OpenGL has chosen for an internal format that names no size.
    pub fn of(internal: u32, red_bits: i32, is_float: bool) -> Result<Self> {
        let chosen = match (is_float, red_bits) {
            (false, ..=8) => ChannelType::Unorm8,
            (false, _) => ChannelType::Unorm16,
            (true, ..=16) => ChannelType::Half,
            (true, _) => ChannelType::Float,
        };
        let is_srgb = matches!(internal, SRGB_ALPHA | SRGB8_ALPHA8);
        // OpenGL 1.0 gave the number of channels.
        let wanted = if is_srgb || matches!(internal, 4 | BGRA | BGRA8) { RGBA } else { internal };
        let found = TYPES.into_iter().find_map(|(channel_type, component_type, sized)| {
            let is_wanted = |&((_, names), sized): &((Order, [u32; 2]), u32)| {
                sized == wanted || (names[0] == wanted && channel_type == chosen)
            };
            let ((order, names), sized) = ORDERS.into_iter().zip(sized).find(is_wanted)?;
            let (order, internal) = if is_srgb { (Order::Srgba, SRGB8_ALPHA8) } else { (order, sized) };
            let components = names[usize::from(channel_type.is_integer())];
            Some(Self { format: Format { order, channel_type }, internal, components, component_type })
        });
        found.ok_or_else(|| error!(InvalidImageFormatDescriptor, "no image format matches OpenGL's {internal:#x}"))
    }
}
