//! What a kernel should read from the bytes of a pixel.

use cranecl_binding::{ChannelOrder, ChannelType, ImageFormat};

/// A format whose channels all have one size.
pub struct Layout {
    pub format: ImageFormat,
    /// For each stored channel, the components that it gives.
    channels: &'static [&'static [usize]],
    channel_size: usize,
}

impl Layout {
    /// `None` for a packed, padded, sRGB or depth format.
    pub fn of(format: ImageFormat) -> Option<Self> {
        let channels: &[&[usize]] = match format.order {
            ChannelOrder::R => &[&[0]],
            ChannelOrder::A => &[&[3]],
            ChannelOrder::RG => &[&[0], &[1]],
            ChannelOrder::RA => &[&[0], &[3]],
            ChannelOrder::RGBA => &[&[0], &[1], &[2], &[3]],
            ChannelOrder::BGRA => &[&[2], &[1], &[0], &[3]],
            ChannelOrder::ARGB => &[&[3], &[0], &[1], &[2]],
            ChannelOrder::ABGR => &[&[3], &[2], &[1], &[0]],
            ChannelOrder::LUMINANCE => &[&[0, 1, 2]],
            ChannelOrder::INTENSITY => &[&[0, 1, 2, 3]],
            _ => return None,
        };
        let channel_size =
            format.pixel_size().filter(|_| format.channel != ChannelType::UNORM_INT_101010_2)? / channels.len();
        Some(Self { format, channels, channel_size })
    }

    /// The end of the name of `read_image` for it.
    pub fn suffix(&self) -> &'static str {
        match self.format.channel {
            ChannelType::SIGNED_INT8 | ChannelType::SIGNED_INT16 | ChannelType::SIGNED_INT32 => "i",
            ChannelType::UNSIGNED_INT8 | ChannelType::UNSIGNED_INT16 | ChannelType::UNSIGNED_INT32 => "ui",
            _ => "f",
        }
    }

    /// Random pixels, each of which a kernel can read and write back unchanged.
    pub fn random(&self, count: usize) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(1);
        let channel = |_| {
            let value = (random.f32() - 0.5) * 200.0;
            let bits = match self.format.channel {
                ChannelType::FLOAT => value.to_bits(),
                ChannelType::HALF_FLOAT => half::f16::from_f32(value).to_bits().into(),
                // The least value of a signed normalised channel reads like its neighbour.
                _ => random.u32(..) | 1,
            };
            bits.to_le_bytes().into_iter().take(self.channel_size)
        };
        (0..count * self.channels.len()).flat_map(channel).collect()
    }

    /// The four components of each pixel.
    pub fn decode(&self, pixels: &[u8]) -> Vec<f64> {
        let pixel = |bytes: &[u8]| {
            let mut components = [0.0, 0.0, 0.0, 1.0];
            for (targets, channel) in self.channels.iter().zip(bytes.chunks(self.channel_size)) {
                targets.iter().for_each(|&target| components[target] = self.value(channel));
            }
            components
        };
        pixels.chunks(self.channel_size * self.channels.len()).flat_map(pixel).collect()
    }

    fn value(&self, channel: &[u8]) -> f64 {
        let unsigned = channel.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
        let spare = 32 - 8 * self.channel_size;
        let (signed, greatest) = (f64::from((unsigned << spare) as i32 >> spare), u32::MAX >> spare);
        match self.format.channel {
            ChannelType::FLOAT => f32::from_bits(unsigned).into(),
            ChannelType::HALF_FLOAT => half::f16::from_bits(unsigned as u16).to_f64(),
            ChannelType::UNORM_INT8 | ChannelType::UNORM_INT16 => f64::from(unsigned) / f64::from(greatest),
            ChannelType::SNORM_INT8 | ChannelType::SNORM_INT16 => signed / f64::from(greatest / 2),
            _ if self.suffix() == "i" => signed,
            _ => unsigned.into(),
        }
    }

    /// A component as a kernel has stored it.
    pub fn component(&self, bits: u32) -> f64 {
        match self.suffix() {
            "f" => f32::from_bits(bits).into(),
            "i" => (bits as i32).into(),
            _ => bits.into(),
        }
    }
}
