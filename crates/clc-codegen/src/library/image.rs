//! Reads, writes and queries of images.
//!
//! The code covers every format and sampler. Both are constants by the time that a kernel is optimised, so that only
//! the instructions for one of each remain.

use super::maths::call_routine;
use super::{Call, one};
use crate::emit::{Number, Parts, Pointer, Routine};
use crate::image::{ChannelType, DESCRIPTOR_SIZE, Order, STRAY_COORDINATE_BITS, Sampler, Source, Word, srgb};
use crate::ir::{Constant, Inline, Storage};
use cranecl_clc_frontend::types::Scalar::{self, Float, Half, Int, Long, UChar, UInt, UShort};
use cranecl_clc_frontend::types::{ImageKind, Type};
use smallvec::SmallVec;
use std::sync::{Arc, LazyLock};

/// An image is its object and the words of its descriptor.
pub const IMAGE_PARTS: usize = 1 + DESCRIPTOR_SIZE / 4;

#[derive(Clone, Copy)]
struct Image<'i, 'e>(&'i [Number<'e>]);

/// The coordinates of a pixel, as `int`s. A layer counts along the last.
type Position<'e> = [Number<'e>; 3];

pub fn call<'e>(call: &Call<'_, 'e>) -> Option<Parts<'e>> {
    let Type::Image(kind, _) = call.arguments.first()?.ty else { return None };
    let image = Image(call.parts(0));
    let query = |word| one(image.word(word).to(call.result_element()));
    Some(match call.name {
        "get_image_width" => query(Word::Width),
        "get_image_height" => query(Word::Height),
        "get_image_depth" | "get_image_array_size" => query(Word::Depth),
        "get_image_channel_order" => query(Word::Order),
        "get_image_channel_data_type" => query(Word::ChannelType),
        "get_image_dim" => {
            let sizes = [image.size(0), image.size(1), image.size(2), call.emitter.int(Int, 0)];
            sizes[..call.result.lanes().into()].into()
        }
        "read_imagef" | "read_imageh" | "read_imagei" | "read_imageui" => {
            let colour = read(call, image, kind);
            colour[..call.result.lanes().into()].iter().map(|channel| channel.to(call.result_element())).collect()
        }
        "write_imagef" | "write_imageh" | "write_imagei" | "write_imageui" => {
            let colour = call.lane_of(2).map(|channel| super::widen(channel).bits());
            let arguments = [image.0, &position(call.parts(1), kind), &colour].concat();
            let routine = Routine { name: "write_pixel", results: &[], inline: Inline::Always };
            call.emitter.call(routine, &arguments, |params| {
                let (image, rest) = params.split_at(IMAGE_PARTS);
                Image(image).write([rest[0], rest[1], rest[2]], &rest[3..]);
                Parts::new()
            })
        }
        _ => return None,
    })
}

impl<'e> Call<'_, 'e> {
    /// Four channels from an argument, which is one number for a depth image.
    fn lane_of(&self, index: usize) -> [Number<'e>; 4] {
        [0, 1, 2, 3].map(|lane| *self.parts(index).get(lane).unwrap_or(&self.scalar(index)))
    }
}

/// How many axes can be sampled along, and whether a layer's number follows them.
fn axes(kind: ImageKind) -> (usize, bool) {
    match kind {
        ImageKind::Image1d | ImageKind::Image1dBuffer => (1, false),
        ImageKind::Image1dArray => (1, true),
        ImageKind::Image2d | ImageKind::Image2dDepth => (2, false),
        ImageKind::Image2dArray | ImageKind::Image2dArrayDepth => (2, true),
        ImageKind::Image3d => (3, false),
    }
}

fn position<'e>(coordinates: &[Number<'e>], kind: ImageKind) -> Position<'e> {
    let ((count, is_layered), mut position) = (axes(kind), [coordinates[0].emitter.int(Int, 0); 3]);
    position[..count].copy_from_slice(&coordinates[..count]);
    if is_layered {
        position[2] = coordinates[count];
    }
    position
}

/// A pixel that a sample takes some of its colour from.
#[derive(Clone, Copy)]
struct Tap<'e> {
    position: Position<'e>,
    /// If so, it has the border's colour.
    is_outside: Number<'e>,
    weight: Option<Number<'e>>,
}

/// The fields of a sampler.
struct Modes<'e> {
    is_normalized: Number<'e>,
    is_linear: Number<'e>,
    has_border: Number<'e>,
    repeats: Number<'e>,
    is_mirrored: Number<'e>,
}

impl<'e> Modes<'e> {
    fn of(sampler: Number<'e>) -> Self {
        use crate::image::Addressing;
        let addresses_by = |mode: Addressing| (sampler & i64::from(Sampler::ADDRESSING)).eq(i64::from(mode.bits()));
        Self {
            is_normalized: (sampler & i64::from(Sampler::NORMALIZED)).ne(0),
            is_linear: (sampler & i64::from(Sampler::LINEAR)).ne(0),
            has_border: addresses_by(Addressing::Clamp),
            repeats: addresses_by(Addressing::Repeat),
            is_mirrored: addresses_by(Addressing::MirroredRepeat),
        }
    }

    /// A coordinate in pixels, along an axis of this many.
    fn unnormalize(&self, coordinate: Number<'e>, size: Number<'e>) -> Number<'e> {
        let mirrored = (coordinate - (coordinate * 0.5).rint() * 2.0).abs();
        let wrapped =
            coordinate.unless(self.repeats, coordinate - coordinate.floor()).unless(self.is_mirrored, mirrored);
        coordinate.unless(self.is_normalized, wrapped * size.to(Float))
    }

    /// Moves a tap to pixel `index` of an axis, or to the one that stands in for it.
    fn place(&self, mut tap: Tap<'e>, axis: usize, index: Number<'e>, size: Number<'e>) -> Tap<'e> {
        let wrapped = index.unless(index.lt(0), size - 1).unless(index.ge(size), 0);
        tap.position[axis] = index.clamp(0, size - 1).unless(self.repeats, wrapped);
        Tap { is_outside: tap.is_outside | self.has_border & index.bits().ge(size.bits()), ..tap }
    }
}

/// The pixel of an integral coordinate, or one just off the axis. Clamping first makes the conversion cheap.
fn index<'e>(whole: Number<'e>, size: Number<'e>) -> Number<'e> {
    let off = whole.constant(-2.0);
    off.max(whole).min((size + 1).to(Float)).small_integer()
}

fn read<'e>(call: &Call<'_, 'e>, image: Image<'_, 'e>, kind: ImageKind) -> Parts<'e> {
    let (emitter, (count, is_layered)) = (call.emitter, axes(kind));
    let ty = if call.result_element().is_float() { Float } else { call.result_element() };
    let coordinates = call.parts(call.arguments.len() - 1);
    let mut start = Tap { position: [emitter.int(Int, 0); 3], is_outside: emitter.truth(false), weight: None };
    if call.arguments.len() == 2 {
        return image.fetch(Tap { position: position(coordinates, kind), ..start }, ty);
    }
    if is_layered {
        let layer = coordinates[count];
        start.position[2] = if layer.ty == Int { layer } else { layer.rint().to(Int) }.clamp(0, image.size(2) - 1);
    }
    let modes = Modes::of(call.scalar(1));
    let nearest = |index: &dyn Fn(usize) -> Number<'e>| {
        image.fetch((0..count).fold(start, |tap, axis| modes.place(tap, axis, index(axis), image.size(axis))), ty)
    };
    if coordinates[0].ty == Int {
        return nearest(&|axis| coordinates[axis]);
    }
    let pixels: Parts = (0..count).map(|axis| modes.unnormalize(coordinates[axis], image.size(axis))).collect();
    let nearest = || nearest(&|axis| index(pixels[axis].floor(), image.size(axis)));
    if ty != Float {
        return nearest();
    }
    emitter.choose(modes.is_linear, || blend(image, &modes, start, &pixels), nearest)
}

/// Linear filtering of the 2, 4 or 8 pixels round a point.
fn blend<'e>(image: Image<'_, 'e>, modes: &Modes<'e>, start: Tap<'e>, point: &[Number<'e>]) -> Parts<'e> {
    let mut taps = SmallVec::<[Tap; 8]>::from_elem(start, 1);
    for (axis, &coordinate) in point.iter().enumerate() {
        let (centre, size) = (coordinate - 0.5, image.size(axis));
        let (first, share) = (index(centre.floor(), size), centre - centre.floor());
        let sides = [(first, 1.0 - share), (first + 1, share)];
        let spread = |(index, share): (Number<'e>, Number<'e>), tap: Tap<'e>| Tap {
            weight: Some(tap.weight.map_or(share, |weight| weight * share)),
            ..modes.place(tap, axis, index, size)
        };
        taps = sides.iter().flat_map(|&side| taps.iter().map(move |&tap| spread(side, tap))).collect();
    }
    taps.into_iter().fold(Parts::new(), |sums, tap| {
        let weight = tap.weight.expect("there is an axis");
        let add = |(index, channel): (usize, Number<'e>)| {
            sums.get(index).map_or_else(|| channel * weight, |&sum| channel.fma(weight, sum))
        };
        image.fetch(tap, Float).into_iter().enumerate().map(add).collect()
    })
}

/// The linear value of each byte.
fn srgb_table() -> Storage {
    static BYTES: LazyLock<Arc<[u8]>> = LazyLock::new(|| {
        (0..=u8::MAX).flat_map(|byte| srgb::to_linear(f64::from(byte) / 255.0).to_le_bytes()).collect()
    });
    Storage::Constant(Constant { bytes: BYTES.clone(), align: 4, pointers: Vec::new() })
}

fn to_srgb(linear: Number) -> Number {
    let curved = call_routine("powr", &[linear, linear.constant(1.0 / srgb::GAMMA)]).fma(1.0 + srgb::LIFT, -srgb::LIFT);
    curved.unless(linear.lt(srgb::KNEE), linear * srgb::SLOPE)
}

/// How pixels of 1, 2, 4, 8 and 16 bytes are loaded and stored.
const PIXELS: [(Scalar, usize); 5] = [(UChar, 1), (UShort, 1), (UInt, 1), (UInt, 2), (UInt, 4)];

impl<'e> Image<'_, 'e> {
    fn word(self, word: Word) -> Number<'e> {
        self.0[1 + word as usize]
    }

    fn size(self, axis: usize) -> Number<'e> {
        self.word([Word::Width, Word::Height, Word::Depth][axis]).to(Int)
    }

    fn has_type(self, types: &[ChannelType]) -> Number<'e> {
        let is = |&ty: &ChannelType| self.word(Word::ChannelType).eq(ty as i64);
        types[1..].iter().fold(is(&types[0]), |found, ty| found | is(ty))
    }

    fn is_signed(self) -> Number<'e> {
        use ChannelType::*;
        self.has_type(&[Snorm8, Snorm16, Signed8, Signed16, Signed32])
    }

    fn is_srgb(self) -> Number<'e> {
        self.word(Word::Order).eq(Order::Srgba as i64) | self.word(Word::Order).eq(Order::Sbgra as i64)
    }

    fn is_normalized(self) -> Number<'e> {
        self.word(Word::ChannelType).le(ChannelType::Unorm16 as i64)
    }

    /// The greatest integer that a channel holds, and how many bits of a word a channel leaves unused.
    fn range(self) -> (Number<'e>, Number<'e>) {
        let bits = self.word(Word::ChannelBits);
        let unused = bits.constant(32) - bits;
        (bits.constant(-1) >> (unused + self.is_signed().to(UInt)), unused)
    }

    fn pixel(self, [x, y, z]: Position<'e>) -> Pointer<'e> {
        let offset = |ty: Scalar| {
            let word = |word| self.word(word).to(ty);
            let index = x.to(ty) + y.to(ty) * word(Word::RowPitch) + z.to(ty) * word(Word::SlicePitch);
            index.to(Long) * self.word(Word::PixelSize).to(Long)
        };
        Pointer::from_parts(&[self.0[0], offset(Int).unless(self.word(Word::IsLarge).ne(0), offset(Long))])
    }

    /// Runs `access` with the way to load and store this image's pixels.
    fn by_pixel_size(self, ways: &[(Scalar, usize)], access: &impl Fn(Scalar, usize) -> Parts<'e>) -> Parts<'e> {
        let (size, (ty, count)) = (self.word(Word::PixelSize), ways[0]);
        if ways.len() == 1 {
            return access(ty, count);
        }
        let matches = size.eq(ty.size() as i64 * count as i64);
        size.emitter.choose(matches, || access(ty, count), || self.by_pixel_size(&ways[1..], access))
    }

    fn fetch(self, tap: Tap<'e>, ty: Scalar) -> Parts<'e> {
        let routine = Routine { name: "read_pixel", results: &[UInt; 4], inline: Inline::Always };
        let colour = self.0[0].emitter.call(routine, &[self.0, &tap.position, &[tap.is_outside]].concat(), |params| {
            let (image, rest) = params.split_at(IMAGE_PARTS);
            Image(image).read([rest[0], rest[1], rest[2]], rest[3])
        });
        colour.into_iter().map(|channel| channel.reinterpret(ty)).collect()
    }

    /// The bits of red, green, blue and alpha. A pixel of zeros happens to have the border's colour in every format.
    fn read(self, position: Position<'e>, is_outside: Number<'e>) -> Parts<'e> {
        let (emitter, pixel) = (self.0[0].emitter, self.pixel(position));
        let words = self.by_pixel_size(&PIXELS, &|ty, count| {
            let mut words: Parts =
                pixel.load(ty, count).iter().map(|word| word.to(UInt).unless(is_outside, 0)).collect();
            words.resize(4, emitter.int(UInt, 0));
            words
        });
        let ((greatest, unused), is_signed) = (self.range(), self.is_signed());
        let sources = [0, 8, 16, 24].map(|shift| self.word(Word::Sources) >> shift & 0xFF);
        let fields = sources.map(|source| {
            let start = source * self.word(Word::ChannelBits);
            let raised = (start >> 5).pick(&words) << (unused - start);
            (raised >> unused).unless(is_signed, (raised.to(Int) >> unused).bits())
        });
        let decode =
            |decode: &dyn Fn(Number<'e>) -> Number<'e>| fields.iter().map(|&field| decode(field).bits()).collect();
        let normalized = || {
            let scale = 1.0 / greatest.to(Int).to(Float);
            decode(&|field| {
                let scaled = field.to(Int).to(Float) * scale;
                scaled.unless(is_signed, scaled.max(-1.0))
            })
        };
        let halves = || decode(&|field| field.retyped(UShort).reinterpret(Half).to(Float));
        let others = || emitter.choose(self.has_type(&[ChannelType::Half]), halves, || fields[..].into());
        let plain = || emitter.choose(self.is_normalized(), normalized, others);
        let decompressed = || {
            let table = emitter.shared_object("the sRGB curve", Float, srgb_table);
            let colours = fields[..3].iter().map(|&field| table.step(field & 0xFF, 4).load(UInt, 1)[0]);
            colours.chain([(fields[3].to(Int).to(Float) * (1.0 / 255.0)).bits()]).collect()
        };
        let channels = emitter.choose(self.is_srgb(), decompressed, plain);
        let is_float = self.is_normalized() | self.has_type(&[ChannelType::Half, ChannelType::Float]);
        let one = emitter.int(UInt, 1).unless(is_float, i64::from(1f32.to_bits()));
        let complete = |(channel, source): (Number<'e>, Number<'e>)| {
            channel.unless(source.eq(Source::Zero as i64), 0).unless(source.eq(Source::One as i64), one)
        };
        channels.into_iter().zip(sources).map(complete).collect()
    }

    /// Takes the bits of red, green, blue and alpha. A write outside the image becomes a stray one, to be reported.
    fn write(self, position: Position<'e>, colour: &[Number<'e>]) {
        let (emitter, (greatest, unused), is_signed) = (self.0[0].emitter, self.range(), self.is_signed());
        let compressed =
            || colour[..3].iter().map(|&bits| to_srgb(bits.reinterpret(Float)).bits()).chain([colour[3]]).collect();
        let colour = emitter.choose(self.is_srgb(), compressed, || colour.into());
        let channels = [0, 8, 16, 24].map(|shift| (self.word(Word::Components) >> shift & 3).pick(&colour));
        let encode =
            |encode: &dyn Fn(Number<'e>) -> Number<'e>| channels.iter().map(|&bits| encode(bits).to(UInt)).collect();
        let normalized = || {
            let (high, low) = (greatest.to(Int).to(Float), (!greatest).to(Int).unless(!is_signed, 0).to(Float));
            encode(&|bits| {
                let scaled = bits.reinterpret(Float) * high;
                low.max(scaled.unless(is_signed & scaled.is_nan(), 0.0)).min(high).small_integer()
            })
        };
        let halves = || encode(&|bits| bits.reinterpret(Float).to(Half).bits());
        let clamped = || {
            encode(&|bits| {
                bits.min(greatest).unless(is_signed, bits.to(Int).clamp(!greatest.to(Int), greatest.to(Int)).bits())
            })
        };
        let others = || emitter.choose(self.has_type(&[ChannelType::Half]), halves, clamped);
        let fields = emitter.choose(self.is_normalized(), normalized, others);

        let mut words = [emitter.int(UInt, 0); 4];
        for (channel, field) in (0..).zip(fields) {
            let start = self.word(Word::ChannelBits) * channel;
            let placed = (field & field.constant(-1) >> unused) << start;
            (0..=channel)
                .zip(&mut words)
                .for_each(|(index, word)| *word = word.unless((start >> 5).eq(index), *word | placed));
        }
        let is_inside = |axis: usize| position[axis].bits().lt(self.size(axis).bits());
        let outside = || {
            emitter.hint_rare();
            let field = |axis: usize| {
                (position[axis].to(Long) & ((1 << STRAY_COORDINATE_BITS) - 1)) << (STRAY_COORDINATE_BITS * axis as i64)
            };
            Pointer::from_parts(&[self.0[0], field(0) | field(1) | field(2) | i64::MIN]).store(&[words[0]]);
            Parts::new()
        };
        emitter.choose(!(is_inside(0) & is_inside(1) & is_inside(2)), outside, || {
            let pixel = self.pixel(position);
            self.by_pixel_size(&PIXELS, &|ty, count| {
                pixel.store(&words.map(|word| word.to(ty))[..count]);
                Parts::new()
            })
        });
    }
}
