//! Images.

use super::{Memory, flags_with};
use crate::api::create;
use crate::handle::{Handle, kind};
use crate::info::{queries, query};
use crate::{Buffer, ChannelOrder, ChannelType, Context, Element, Error, MemoryFlags, MemoryType, Result, Version};
use opencl_sys::{cl_image_desc, cl_image_format, cl_mem};
use std::ffi::c_void;
use std::fmt;
use std::ptr::null_mut;
use std::sync::Arc;

/// How a pixel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageFormat {
    pub order: ChannelOrder,
    pub channel: ChannelType,
}

impl ImageFormat {
    pub const fn new(order: ChannelOrder, channel: ChannelType) -> Self {
        Self { order, channel }
    }

    /// The bytes of a pixel, or `None` for a format that the core specification does not define.
    pub fn pixel_size(self) -> Option<usize> {
        use {ChannelOrder as O, ChannelType as T};
        let channel = match self.channel {
            T::UNORM_SHORT_565 | T::UNORM_SHORT_555 => return Some(2),
            T::UNORM_INT_101010 | T::UNORM_INT_101010_2 => return Some(4),
            T::SNORM_INT8 | T::UNORM_INT8 | T::SIGNED_INT8 | T::UNSIGNED_INT8 => 1,
            T::SNORM_INT16 | T::UNORM_INT16 | T::SIGNED_INT16 | T::UNSIGNED_INT16 | T::HALF_FLOAT => 2,
            T::SIGNED_INT32 | T::UNSIGNED_INT32 | T::FLOAT => 4,
            _ => return None,
        };
        let channels = match self.order {
            O::R | O::A | O::INTENSITY | O::LUMINANCE | O::DEPTH => 1,
            O::RG | O::RA | O::RX => 2,
            O::RGB | O::RGX | O::SRGB => 3,
            O::RGBA | O::BGRA | O::ARGB | O::ABGR | O::RGBX | O::SRGBA | O::SBGRA | O::SRGBX => 4,
            _ => return None,
        };
        Some(channel * channels)
    }
}

impl fmt::Display for ImageFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.order, self.channel)
    }
}

/// The dimensions of an image: its width, then its height, then its depth or its number of layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    D1(usize),
    D1Array(usize, usize),
    D2(usize, usize),
    D2Array(usize, usize, usize),
    D3(usize, usize, usize),
}

impl Shape {
    pub fn kind(self) -> MemoryType {
        match self {
            Self::D1(..) => MemoryType::IMAGE1D,
            Self::D1Array(..) => MemoryType::IMAGE1D_ARRAY,
            Self::D2(..) => MemoryType::IMAGE2D,
            Self::D2Array(..) => MemoryType::IMAGE2D_ARRAY,
            Self::D3(..) => MemoryType::IMAGE3D,
        }
    }

    /// The size along each coordinate.
    pub fn extent(self) -> [usize; 3] {
        match self {
            Self::D1(x) => [x, 1, 1],
            Self::D1Array(x, y) | Self::D2(x, y) => [x, y, 1],
            Self::D2Array(x, y, z) | Self::D3(x, y, z) => [x, y, z],
        }
    }

    fn descriptor(self) -> cl_image_desc {
        let (image_width, image_height, image_depth, image_array_size) = match self {
            Self::D1(x) => (x, 0, 0, 0),
            Self::D1Array(x, layers) => (x, 0, 0, layers),
            Self::D2(x, y) => (x, y, 0, 0),
            Self::D2Array(x, y, layers) => (x, y, 0, layers),
            Self::D3(x, y, z) => (x, y, z, 0),
        };
        cl_image_desc {
            image_type: self.kind().0,
            image_width,
            image_height,
            image_depth,
            image_array_size,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: null_mut(),
        }
    }
}

/// A box of pixels. A coordinate that the image lacks has origin 0 and size 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub origin: [usize; 3],
    pub size: [usize; 3],
}

/// Pixels in device memory. A clone is another handle to the same memory.
#[derive(Clone, Debug)]
pub struct Image {
    pub(crate) memory: Arc<Memory>,
    format: ImageFormat,
    shape: Shape,
    pub(crate) pixel_size: usize,
}

fn packed_size(format: ImageFormat, shape: Shape) -> Result<(usize, usize)> {
    let pixel = format.pixel_size().ok_or_else(|| Error::refused(format!("the pixel size of {format} is unknown")))?;
    let size = shape.extent().into_iter().try_fold(pixel, usize::checked_mul);
    Ok((pixel, size.ok_or_else(|| Error::refused(format!("an image of {shape:?} is too large")))?))
}

impl Image {
    /// An image that holds whatever its memory held before.
    pub fn unspecified(context: &Context, flags: MemoryFlags, format: ImageFormat, shape: Shape) -> Result<Self> {
        // SAFETY: there is no host pointer.
        unsafe { Self::create(context, flags_with(flags, MemoryFlags::empty())?, format, shape, null_mut(), None) }
    }

    /// An image with a copy of these pixels, which have no gaps between their rows.
    pub fn from_slice<T: Element>(
        context: &Context,
        flags: MemoryFlags,
        format: ImageFormat,
        shape: Shape,
        pixels: &[T],
    ) -> Result<Self> {
        check_size(size_of_val(pixels), packed_size(format, shape)?.1)?;
        let flags = flags_with(flags, MemoryFlags::COPY_HOST_PTR)?;
        // SAFETY: the driver only reads the pixels, and there are enough.
        unsafe { Self::create(context, flags, format, shape, pixels.as_ptr().cast_mut().cast(), None) }
    }

    /// An `image1d_buffer_t` over the memory of a buffer.
    pub fn over_buffer<T: Element>(context: &Context, format: ImageFormat, buffer: &Buffer<T>) -> Result<Self> {
        let shape = Shape::D1(buffer.bytes.len() / packed_size(format, Shape::D1(1))?.0);
        // SAFETY: there is no host pointer.
        unsafe { Self::create(context, MemoryFlags::empty(), format, shape, null_mut(), Some(buffer)) }
    }

    /// An `image2d_t` over the memory of a buffer, in rows of `width` pixels: `cl_khr_image2d_from_buffer`.
    pub fn over_rows<T: Element>(
        context: &Context,
        format: ImageFormat,
        buffer: &Buffer<T>,
        width: usize,
    ) -> Result<Self> {
        let height = buffer.bytes.len().checked_div(packed_size(format, Shape::D1(width))?.1).unwrap_or(0);
        // SAFETY: there is no host pointer.
        unsafe {
            Self::create(context, MemoryFlags::empty(), format, Shape::D2(width, height), null_mut(), Some(buffer))
        }
    }

    /// An image whose format and shape the driver has chosen.
    pub(crate) fn described_by_driver(handle: Handle<kind::Memory>) -> Result<Self> {
        let (api, raw) = (handle.api, handle.raw);
        let [order, channel] = query!(api, clGetImageInfo(raw), CL_IMAGE_FORMAT)?;
        let (x, y) =
            (query!(api, clGetImageInfo(raw), CL_IMAGE_WIDTH)?, query!(api, clGetImageInfo(raw), CL_IMAGE_HEIGHT)?);
        let layers = || query!(api, clGetImageInfo(raw), CL_IMAGE_ARRAY_SIZE);
        let shape = match query!(api, clGetMemObjectInfo(raw), CL_MEM_TYPE)? {
            MemoryType::IMAGE1D_ARRAY => Shape::D1Array(x, layers()?),
            MemoryType::IMAGE2D => Shape::D2(x, y),
            MemoryType::IMAGE2D_ARRAY => Shape::D2Array(x, y, layers()?),
            MemoryType::IMAGE3D => Shape::D3(x, y, query!(api, clGetImageInfo(raw), CL_IMAGE_DEPTH)?),
            _ => Shape::D1(x),
        };
        let format = ImageFormat::new(ChannelOrder(order), ChannelType(channel));
        let (pixel_size, size) = packed_size(format, shape)?;
        Self { memory: Memory::whole(handle, size), format, shape, pixel_size }.checked()
    }

    /// Every transfer is sized by our idea of a pixel, and the driver moves as many bytes as it sees fit.
    fn checked(self) -> Result<Self> {
        check_size(self.pixel_size, self.element_size()?).map(|()| self)
    }

    /// # Safety
    /// `host` suits `flags`.
    unsafe fn create(
        context: &Context,
        flags: MemoryFlags,
        format: ImageFormat,
        shape: Shape,
        host: *mut c_void,
        over: Option<&Memory>,
    ) -> Result<Self> {
        let (api, context, bits) = (context.api(), context.raw(), flags.bits());
        let (pixel_size, size) = packed_size(format, shape)?;
        let raw_format =
            cl_image_format { image_channel_order: format.order.0, image_channel_data_type: format.channel.0 };
        let mut descriptor = shape.descriptor();
        if let Some(buffer) = over {
            if let Shape::D1(_) = shape {
                descriptor.image_type = MemoryType::IMAGE1D_BUFFER.0;
            }
            descriptor.buffer = buffer.handle.raw_for(api)?;
        }
        let values = || format!("{shape:?}, {format}, flags [{flags}]");
        let is_old = api.version < Version::new(1, 2);
        // SAFETY: the caller's promise, and the image comes with one reference.
        let handle = unsafe {
            let raw: Result<cl_mem> = match shape {
                Shape::D2(x, y) if is_old && over.is_none() => {
                    create!(api, clCreateImage2D(context, bits, &raw_format, x, y, 0, host), "{}", values())
                }
                Shape::D3(x, y, z) if is_old => {
                    create!(api, clCreateImage3D(context, bits, &raw_format, x, y, z, 0, 0, host), "{}", values())
                }
                _ => create!(api, clCreateImage(context, bits, &raw_format, &descriptor, host), "{}", values()),
            };
            Handle::adopt(api, raw?)
        };
        let memory = match over {
            Some(buffer) => Arc::new(Memory { handle, usage: buffer.usage.clone(), bytes: buffer.bytes.clone() }),
            None => Memory::whole(handle, size),
        };
        Self { memory, format, shape, pixel_size }.checked()
    }

    pub fn format(&self) -> ImageFormat {
        self.format
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// All of its pixels.
    pub fn whole(&self) -> Region {
        Region { origin: [0; 3], size: self.shape.extent() }
    }

    /// The bytes of a region with no gaps between its rows, if it is inside.
    pub(crate) fn size_of(&self, region: Region) -> Result<usize> {
        let extent = self.shape.extent();
        let fits = |axis: usize| (1..=extent[axis].saturating_sub(region.origin[axis])).contains(&region.size[axis]);
        if !(0..3).all(fits) {
            return Err(Error::refused(format!("{region:?} is empty or not inside an image of {extent:?}")));
        }
        Ok(self.pixel_size * region.size.iter().product::<usize>())
    }

    /// Checks that `given` bytes are exactly those of a region.
    pub(crate) fn check_transfer(&self, region: Region, given: usize) -> Result<()> {
        check_size(given, self.size_of(region)?)
    }

    queries! { clGetImageInfo;
        element_size: usize = CL_IMAGE_ELEMENT_SIZE,
        row_pitch: usize = CL_IMAGE_ROW_PITCH,
        slice_pitch: usize = CL_IMAGE_SLICE_PITCH,
        width: usize = CL_IMAGE_WIDTH,
        height: usize = CL_IMAGE_HEIGHT,
        depth: usize = CL_IMAGE_DEPTH,
        array_size: usize = CL_IMAGE_ARRAY_SIZE,
    }
}

fn check_size(given: usize, needed: usize) -> Result<()> {
    if given == needed { Ok(()) } else { Err(Error::refused(format!("the pixels take {needed} bytes, not {given}"))) }
}

impl std::ops::Deref for Image {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        &self.memory
    }
}
