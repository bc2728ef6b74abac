//! Images: memory with a format and a shape.

use super::{HostPointer, Memory, MemoryFlags, Pitches, Window, check_host_pointer};
use crate::{Code, Context, Device, Format, ImageKind, Result, error, refuse, require, transfer};
use cranecl_clc_codegen::image::{Descriptor, Order};
use std::sync::Arc;

/// The fields of a `cl_image_desc`. Those that the kind of image lacks are ignored.
#[derive(Clone, Copy, Debug)]
pub struct ImageShape {
    pub kind: ImageKind,
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    pub layers: usize,
    /// Those of the memory that the image is made from.
    pub pitches: Pitches,
}

#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub kind: ImageKind,
    pub descriptor: Descriptor,
}

impl Image {
    /// An image with no gaps between its rows.
    fn new(context: &Context, format: Format, shape: &ImageShape) -> Result<Self> {
        context.check_image_support()?;
        let (kind, width) = match shape.kind {
            ImageKind::Image2d if format.order == Order::Depth => (ImageKind::Image2dDepth, shape.width),
            ImageKind::Image2dArray if format.order == Order::Depth => (ImageKind::Image2dArrayDepth, shape.width),
            kind => (kind, shape.width),
        };
        let (height, depth) = match kind {
            ImageKind::Image1d | ImageKind::Image1dBuffer => (1, 1),
            ImageKind::Image1dArray => (1, shape.layers),
            ImageKind::Image2d | ImageKind::Image2dDepth => (shape.height, 1),
            ImageKind::Image2dArray | ImageKind::Image2dArrayDepth => (shape.height, shape.layers),
            ImageKind::Image3d => (shape.height, shape.depth),
        };
        let size = [width, height, depth];
        require!(!size.contains(&0), InvalidImageDescriptor, "an image of size {size:?} is empty");
        let row_pitch = width.saturating_mul(format.pixel_size());
        let descriptor =
            Descriptor { format, width, height, depth, row_pitch, slice_pitch: row_pitch.saturating_mul(height) };
        let image = Self { kind, descriptor };
        let devices = context.devices().iter().filter(|device| device.profile().image_support);
        devices.map(|device| image.check_fits(device)).reduce(|first, second| first.or(second)).unwrap_or(Ok(()))?;
        Ok(image)
    }

    /// The same image in memory that is laid out with these pitches.
    fn with_pitches(self, given: Pitches) -> Result<Self> {
        let Descriptor { height, row_pitch: width, .. } = self.descriptor;
        let given = Pitches { slice: if self.has_slices() { given.slice } else { 0 }, ..given };
        let resolved = given.resolve_whole_rows([width, height, 1]);
        let Pitches { row, slice } = resolved.map_err(|error| error.with_code(Code::InvalidImageDescriptor))?;
        let pixel = self.format().pixel_size();
        require!(row % pixel == 0, InvalidImageDescriptor, "the row pitch {row} is not a multiple of {pixel} bytes");
        Ok(Self { descriptor: Descriptor { row_pitch: row, slice_pitch: slice, ..self.descriptor }, ..self })
    }

    /// This image, laid out as another whose pixels it gives a different meaning.
    fn reinterpreting(self, original: &Self, given: Pitches) -> Result<Self> {
        let plain = |order| match order {
            Order::Srgba => Order::Rgba,
            Order::Sbgra => Order::Bgra,
            Order::Depth => Order::R,
            other => other,
        };
        let (ours, theirs) = (self.descriptor, original.descriptor);
        let is_alike = original.has_rows()
            && !original.has_slices()
            && (ours.width, ours.height) == (theirs.width, theirs.height)
            && [0, theirs.row_pitch].contains(&given.row);
        require!(is_alike, InvalidImageDescriptor, "the shape differs from that of the original image, {theirs:?}");
        let (ours, theirs) = (ours.format, theirs.format);
        let is_compatible = plain(ours.order) == plain(theirs.order) && ours.channel_type == theirs.channel_type;
        require!(is_compatible, InvalidImageFormatDescriptor, "an image of {theirs:?} cannot be read as {ours:?}");
        self.with_pitches(original.pitches())
    }

    pub fn format(&self) -> Format {
        self.descriptor.format
    }

    pub fn has_rows(&self) -> bool {
        !matches!(self.kind, ImageKind::Image1d | ImageKind::Image1dBuffer | ImageKind::Image1dArray)
    }

    pub fn is_array(&self) -> bool {
        matches!(self.kind, ImageKind::Image1dArray | ImageKind::Image2dArray | ImageKind::Image2dArrayDepth)
    }

    pub fn has_slices(&self) -> bool {
        self.is_array() || self.kind == ImageKind::Image3d
    }

    /// The pitches as OpenCL reports them.
    pub fn pitches(&self) -> Pitches {
        Pitches {
            row: self.descriptor.row_pitch,
            slice: if self.has_slices() { self.descriptor.slice_pitch } else { 0 },
        }
    }

    fn bytes(&self) -> usize {
        self.descriptor.slice_pitch.saturating_mul(self.descriptor.depth)
    }

    /// The size and pitches along the three axes of a transfer, where a 1D array's layers are the second.
    fn axes(&self) -> ([usize; 3], Pitches) {
        let Descriptor { width, height, depth, row_pitch, slice_pitch, .. } = self.descriptor;
        match self.kind {
            ImageKind::Image1dArray => ([width, depth, 1], Pitches { row: slice_pitch, slice: self.bytes() }),
            _ => ([width, height, depth], Pitches { row: row_pitch, slice: slice_pitch }),
        }
    }

    /// Resolves the pitches that the host gives for its side of a transfer.
    pub(super) fn host_pitches(&self, extent: [usize; 3], given: Pitches) -> Result<Pitches> {
        let slice = given.slice;
        require!(
            self.has_slices() || slice == 0,
            InvalidValue,
            "a slice pitch of {slice} is given for an image with no slices"
        );
        match self.kind {
            ImageKind::Image1dArray => {
                Pitches { row: given.resolve([extent[0], 1, 1])?.slice, slice: 0 }.resolve(extent)
            }
            _ => given.resolve(extent),
        }
    }

    pub(super) fn check_fits(&self, device: &Device) -> Result<()> {
        let (profile, Descriptor { format, width, height, depth, .. }) = (device.profile(), self.descriptor);
        require!(profile.image_support, InvalidOperation, "'{}' does not support images", device.name());
        let limits = match self.kind {
            ImageKind::Image1dBuffer => [profile.image_max_buffer_size.min(i32::MAX as usize), 1, 1],
            ImageKind::Image3d => [profile.image3d_max_width, profile.image3d_max_height, profile.image3d_max_depth],
            _ => [profile.image2d_max_width, profile.image2d_max_height, profile.image_max_array_size.max(1)],
        };
        let size = [width, height, depth];
        let fits = size.iter().zip(&limits).all(|(size, limit)| size <= limit);
        require!(fits, InvalidImageSize, "an image of size {size:?} exceeds the {limits:?} of '{}'", device.name());
        require!(
            device.image_formats().contains(&format) && format.suits(self.kind),
            ImageFormatNotSupported,
            "'{}' has no such images of CL_{} and CL_{}",
            device.name(),
            format.order.name(),
            format.channel_type.name()
        );
        Ok(())
    }
}

impl Memory {
    pub fn new_image(
        context: Arc<Context>,
        flags: MemoryFlags,
        format: Format,
        shape: &ImageShape,
        host: Option<HostPointer>,
    ) -> Result<Arc<Self>> {
        let packed = Image::new(&context, format, shape)?;
        require!(shape.kind != ImageKind::Image1dBuffer, InvalidImageDescriptor, "a 1D buffer image needs a buffer");
        check_host_pointer(flags, host)?;
        require!(
            host.is_some() || shape.pitches == Pitches::default(),
            InvalidImageDescriptor,
            "{:?} are given without a host pointer",
            shape.pitches
        );
        let on_host = packed.with_pitches(shape.pitches)?;
        let image = if flags.contains(MemoryFlags::USE_HOST_PTR) { on_host } else { packed };
        let too_large = |error: crate::Error| error.with_code(Code::MemObjectAllocationFailure);
        let memory = Self::allocate(context, flags, image.bytes(), host).map_err(too_large)?;
        let memory = Arc::new(Self { image: Some(image), ..memory });
        if let Some(host) = host.filter(|_| flags.contains(MemoryFlags::COPY_HOST_PTR)) {
            let window = memory.region([0; 3], image.axes().0)?;
            transfer::copy_now(&window.host_counterpart(host, on_host.pitches())?, &window);
        }
        Ok(memory)
    }

    /// An image whose pixels are the bytes of this buffer, or of this 2D image.
    pub fn image_view(self: &Arc<Self>, flags: MemoryFlags, format: Format, shape: &ImageShape) -> Result<Arc<Self>> {
        let image = Image::new(&self.context, format, shape)?;
        let has_2d_views = self.context.devices().iter().any(|device| device.has("cl_khr_image2d_from_buffer"));
        let image = match (shape.kind, &self.image) {
            (ImageKind::Image1dBuffer, None) => image,
            (ImageKind::Image2d, _) if !has_2d_views => {
                refuse!(InvalidOperation, "no device has cl_khr_image2d_from_buffer")
            }
            (ImageKind::Image2d, None) => image.with_pitches(shape.pitches)?,
            (ImageKind::Image2d, Some(original)) => image.reinterpreting(original, shape.pitches)?,
            _ => refuse!(InvalidImageDescriptor, "this kind of image cannot be made from this memory object"),
        };
        let (needed, size) = (image.bytes(), self.size);
        require!(needed <= size, InvalidImageSize, "the image needs {needed} bytes, and the buffer has {size}");
        Ok(Arc::new(Self { image: Some(image), ..self.view(flags, 0, needed)? }))
    }

    /// It is `None` for a buffer.
    pub fn as_image(&self) -> Option<&Image> {
        self.image.as_ref()
    }

    pub fn image(&self) -> Result<&Image> {
        self.as_image().ok_or_else(|| error!(InvalidMemObject, "a buffer is given where an image is needed"))
    }

    /// A box of an image, in pixels.
    pub fn region(self: &Arc<Self>, origin: [usize; 3], region: [usize; 3]) -> Result<Window> {
        let image = self.image()?;
        let (size, pitches) = image.axes();
        let fits = (0..3).all(|axis| region[axis] > 0 && origin[axis].saturating_add(region[axis]) <= size[axis]);
        require!(
            fits,
            InvalidValue,
            "the region {region:?} at {origin:?} is empty or leaves an image of size {size:?}"
        );
        let in_bytes = |[x, y, z]: [usize; 3]| [x * image.format().pixel_size(), y, z];
        Window::of(self, in_bytes(origin), in_bytes(region), pitches)
    }
}
