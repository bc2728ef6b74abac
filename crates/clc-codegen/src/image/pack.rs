//! Colours to pixels, on the host.

use super::{ChannelType, Format, Order, srgb};

impl Format {
    /// The pixel for a colour of `clEnqueueFillImage`: the bits of four floats, or four integers for integer formats.
    pub fn pack(self, mut colour: [u32; 4]) -> Vec<u8> {
        if matches!(self.order, Order::Srgba | Order::Sbgra) {
            colour[..3].iter_mut().for_each(|bits| *bits = srgb::from_linear(f32::from_bits(*bits).into()).to_bits());
        }
        let channel = |&component: &usize| self.channel_type.encode(colour[component]).to_le_bytes();
        let channels = self.order.components().iter().map(channel);
        channels.flat_map(|bytes| bytes.into_iter().take(self.channel_type.size())).collect()
    }
}

impl ChannelType {
    fn encode(self, bits: u32) -> u32 {
        let scaled = |scale: f32| (f32::from_bits(bits) * scale).round_ties_even();
        match self {
            Self::Snorm8 => scaled(127.0) as i8 as u32,
            Self::Snorm16 => scaled(32767.0) as i16 as u32,
            Self::Unorm8 => (scaled(255.0) as u8).into(),
            Self::Unorm16 => (scaled(65535.0) as u16).into(),
            Self::Signed8 => (bits as i32).clamp(i8::MIN.into(), i8::MAX.into()) as u32,
            Self::Signed16 => (bits as i32).clamp(i16::MIN.into(), i16::MAX.into()) as u32,
            Self::Unsigned8 => bits.min(u8::MAX.into()),
            Self::Unsigned16 => bits.min(u16::MAX.into()),
            Self::Half => half::f16::from_f32(f32::from_bits(bits)).to_bits().into(),
            Self::Signed32 | Self::Unsigned32 | Self::Float => bits,
        }
    }
}
