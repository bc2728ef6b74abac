//! Reads, writes and queries of images.

use super::build::Class;
use super::{Entry, Instruction, Read, Reader};
use crate::tree::{BinaryOp, ExprId, Stmt};
use crate::types::{ImageKind, Scalar, Type};
use spirv::{ImageOperands, Op};

/// `CL_R` and `CL_SNORM_INT8`, from which SPIR-V counts.
const FIRST_ORDER: u64 = 0x10B0;
const FIRST_CHANNEL_TYPE: u64 = 0x10D0;

/// The queries for the size along each coordinate.
fn size_queries(kind: ImageKind) -> &'static [&'static str] {
    use ImageKind::*;
    match kind {
        Image1d | Image1dBuffer => &["get_image_width"],
        Image1dArray => &["get_image_width", "get_image_array_size"],
        Image2d | Image2dDepth => &["get_image_width", "get_image_height"],
        Image2dArray | Image2dArrayDepth => &["get_image_width", "get_image_height", "get_image_array_size"],
        Image3d => &["get_image_width", "get_image_height", "get_image_depth"],
    }
}

fn is_depth(kind: ImageKind) -> bool {
    matches!(kind, ImageKind::Image2dDepth | ImageKind::Image2dArrayDepth)
}

/// Takes the image operands, and gives the end of the name of the function for this texel.
fn texel_suffix(texel: Type, operands: &mut Instruction) -> Read<&'static str> {
    let flags = ImageOperands::from_bits_retain(operands.optional().unwrap_or(0));
    let known = ImageOperands::LOD | ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND;
    ensure!(known.contains(flags), "of the image operands, only Lod, SignExtend and ZeroExtend are supported");
    Ok(match texel.element() {
        Some(Scalar::Float) => "f",
        Some(Scalar::Half) => "h",
        _ if flags.contains(ImageOperands::ZERO_EXTEND) => "ui",
        _ => "i",
    })
}

impl Reader<'_> {
    pub(super) fn sampled_image(&mut self, operands: &mut Instruction) -> Read<()> {
        ensure!(matches!(self.entry(operands.word()?)?, Entry::SampledImageType), "the result is not a sampled image");
        let (id, image, sampler) = (operands.word()?, operands.word()?, operands.word()?);
        self.define_in_function(id, Entry::SampledImage { image, sampler })
    }

    /// The image and the sampler of a sampled image.
    fn halves(&mut self, operands: &mut Instruction) -> Read<[ExprId; 2]> {
        let id = operands.word()?;
        let Entry::SampledImage { image, sampler } = self.entry(id)? else { bail!("%{id} is not a sampled image") };
        Ok([self.value(image)?, self.value(sampler)?])
    }

    fn kind_of(&self, image: ExprId) -> Read<ImageKind> {
        match self.type_of(image) {
            Type::Image(kind, _) => Ok(kind),
            other => bail!("expected an image, not {}", self.show(other)),
        }
    }

    /// With as many lanes as OpenCL C wants.
    fn coordinates(&mut self, image: ExprId, operands: &mut Instruction) -> Read<ExprId> {
        let (count, given) = (size_queries(self.kind_of(image)?).len() as u8, self.any(operands)?);
        let ty = self.type_of(given);
        ensure!(ty.lanes() >= count, "the image needs {count} coordinates, not {}", self.show(ty));
        let lanes = (0..count.next_power_of_two()).map(|lane| lane.min(count - 1));
        Ok(if ty.is_vector() { self.lanes(given, lanes) } else { given })
    }

    pub(super) fn write_image(&mut self, operands: &mut Instruction) -> Read<()> {
        let image = self.any(operands)?;
        let (place, mut texel) = (self.coordinates(image, operands)?, self.any(operands)?);
        if is_depth(self.kind_of(image)?) && self.type_of(texel).is_vector() {
            texel = self.lanes(texel, [0]);
        }
        let name = format!("write_image{}", texel_suffix(self.type_of(texel), operands)?);
        let call = self.builtin(&name, &[image, place, texel])?;
        self.emit(Stmt::Expr(call));
        Ok(())
    }

    /// `args` are the image, and the sampler if there is one.
    fn read_image(&mut self, ty: Type, mut args: Vec<ExprId>, operands: &mut Instruction) -> Read<ExprId> {
        args.push(self.coordinates(args[0], operands)?);
        let texel = self.builtin(&format!("read_image{}", texel_suffix(ty, operands)?), &args)?;
        if !is_depth(self.kind_of(args[0])?) || !ty.is_vector() {
            return Ok(texel);
        }
        let rest = [0, 0, 1].map(|channel| self.int(Type::INT, channel));
        let rest = rest.map(|channel| self.convert_lanes(channel, Scalar::Float));
        self.join([texel].into_iter().chain(rest).collect())
    }

    pub(super) fn image_instruction(&mut self, ty: Type, operands: &mut Instruction) -> Read<Option<ExprId>> {
        Ok(Some(match operands.op {
            Op::Image => self.halves(operands)?[0],
            Op::ImageSampleExplicitLod => {
                let args = self.halves(operands)?;
                self.read_image(ty, args.into(), operands)?
            }
            Op::ImageRead => {
                let image = self.any(operands)?;
                self.read_image(ty, vec![image], operands)?
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let (image, element) = (self.any(operands)?, self.element_in(ty, Class::Unsigned)?);
                let mut sizes = Vec::new();
                for name in size_queries(self.kind_of(image)?) {
                    let size = self.builtin(name, &[image])?;
                    sizes.push(self.convert_lanes(size, element));
                }
                self.join(sizes)?
            }
            op @ (Op::ImageQueryOrder | Op::ImageQueryFormat) => {
                let (name, first) = match op {
                    Op::ImageQueryOrder => ("get_image_channel_order", FIRST_ORDER),
                    _ => ("get_image_channel_data_type", FIRST_CHANNEL_TYPE),
                };
                let image = self.any(operands)?;
                let value = self.builtin(name, &[image])?;
                self.with_constant(BinaryOp::Subtract, value, first)
            }
            _ => return Ok(None),
        }))
    }
}
