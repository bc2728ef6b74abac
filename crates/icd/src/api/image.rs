//! Images, and the commands that move their pixels.

use super::memory::{Mapping, checked_properties};
use super::prelude::*;
use super::queue::wait_list;
use runtime::{Format, ImageKind, ImageShape, MemoryFlags, Pitches, Window};

const KINDS: [(cl_mem_object_type, ImageKind); 8] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageKind::Image1d),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageKind::Image1dBuffer),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageKind::Image1dArray),
    (CL_MEM_OBJECT_IMAGE2D, ImageKind::Image2d),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageKind::Image2dArray),
    (CL_MEM_OBJECT_IMAGE3D, ImageKind::Image3d),
    (CL_MEM_OBJECT_IMAGE2D, ImageKind::Image2dDepth),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageKind::Image2dArrayDepth),
];

pub fn type_of(kind: ImageKind) -> cl_mem_object_type {
    KINDS.iter().find(|known| known.1 == kind).expect("every kind is listed").0
}

fn kind_of(image_type: cl_mem_object_type) -> Result<ImageKind> {
    let known = KINDS.iter().find(|known| known.0 == image_type);
    Ok(known.ok_or_else(|| error!(InvalidValue, "{image_type:#x} is not a type of image"))?.1)
}

/// Tells a format that OpenCL has and cranecl lacks from one that makes no sense.
fn checked_format(format: In<cl_image_format>) -> Result<Format> {
    let format = format.get().map_err(|error| error.with_code(Code::InvalidImageFormatDescriptor))?;
    let (order, channel) = (format.image_channel_order, format.image_channel_data_type);
    let is_packed = matches!(channel, CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 | CL_UNORM_INT_101010);
    let is_valid = match order {
        _ if order == CL_RGB || order == CL_RGBx => is_packed,
        CL_INTENSITY | CL_LUMINANCE => matches!(channel, CL_SNORM_INT8..=CL_UNORM_INT16 | CL_HALF_FLOAT | CL_FLOAT),
        CL_RGBA if channel == CL_UNORM_INT_101010_2 => true,
        _ => (CL_R..=CL_ABGR).contains(&order) && (CL_SNORM_INT8..=CL_FLOAT).contains(&channel) && !is_packed,
    };
    let name = format_args!("channel order {order:#x} with data type {channel:#x}");
    require!(is_valid, InvalidImageFormatDescriptor, "{name} is not an image format");
    Format::from_codes(order, channel).ok_or_else(|| error!(ImageFormatNotSupported, "no device has images of {name}"))
}

fn checked_shape(description: &cl_image_desc) -> Result<ImageShape> {
    let cl_image_desc { num_mip_levels: levels, num_samples: samples, .. } = *description;
    require!(
        levels == 0 && samples == 0,
        InvalidImageDescriptor,
        "{levels} mip levels and {samples} samples must be 0"
    );
    Ok(ImageShape {
        kind: kind_of(description.image_type).map_err(|error| error.with_code(Code::InvalidImageDescriptor))?,
        width: description.image_width,
        height: description.image_height,
        depth: description.image_depth,
        layers: description.image_array_size,
        pitches: Pitches { row: description.image_row_pitch, slice: description.image_slice_pitch },
    })
}

fn create(
    context: Ref<Context>,
    properties: Vec<u64>,
    flags: u64,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: Out<c_void>,
) -> Result<Ref<Memory>> {
    context.inner.check_image_support()?;
    let (flags, format) = (MemoryFlags::checked(flags)?, checked_format(format)?);
    let description = description.get().map_err(|error| error.with_code(Code::InvalidImageDescriptor))?;
    let shape = checked_shape(&description)?;
    if description.buffer.is_null() {
        let inner = runtime::Memory::new_image(context.inner.clone(), flags, format, &shape, host.input().host())?;
        return Ref::new(Memory { inner, gl: None, parent: None, context, properties });
    }
    let parent = Ref::<Memory>::from_handle(description.buffer)
        .map_err(|error| error.with_code(Code::InvalidImageDescriptor))?;
    context.inner.check_owns(&parent.context.inner, "the image's memory object")?;
    let inner = parent.inner.image_view(flags, format, &shape)?;
    require!(host.is_null(), InvalidHostPtr, "a host pointer is given beside a memory object");
    Ref::new(Memory { inner, gl: None, parent: Some(parent), context, properties })
}

/// The calls of OpenCL 1.1, which have one code for everything that can be wrong with a shape.
fn create_from_shape(
    context: Ref<Context>,
    flags: u64,
    format: In<cl_image_format>,
    shape: ImageShape,
    host: Out<c_void>,
) -> Result<Ref<Memory>> {
    context.inner.check_image_support()?;
    let (flags, format) = (MemoryFlags::checked(flags)?, checked_format(format)?);
    let inner = runtime::Memory::new_image(context.inner.clone(), flags, format, &shape, host.input().host());
    let inner = inner.map_err(|error| match error.code() {
        Code::InvalidImageDescriptor => error.with_code(Code::InvalidImageSize),
        _ => error,
    })?;
    Ref::new(Memory { inner, gl: None, parent: None, context, properties: Vec::new() })
}

fn window(image: &Memory, origin: In<usize>, region: In<usize>) -> Result<Window> {
    image.inner.image()?;
    image.inner.region(origin.triple()?, region.triple()?)
}

constructors!(
    fn clCreateImage(
        context: Ref<Context>,
        flags: u64,
        image_format: In<cl_image_format>,
        image_desc: In<cl_image_desc>,
        host_ptr: Out<c_void>,
    ) -> Result<Ref<Memory>> {
        create(context, Vec::new(), flags, image_format, image_desc, host_ptr)
    }

    fn clCreateImageWithProperties(
        context: Ref<Context>,
        properties: In<u64>,
        flags: u64,
        image_format: In<cl_image_format>,
        image_desc: In<cl_image_desc>,
        host_ptr: Out<c_void>,
    ) -> Result<Ref<Memory>> {
        create(context, checked_properties(properties)?, flags, image_format, image_desc, host_ptr)
    }

    fn clCreateImage2D(
        context: Ref<Context>,
        flags: u64,
        image_format: In<cl_image_format>,
        width: usize,
        height: usize,
        row: usize,
        host_ptr: Out<c_void>,
    ) -> Result<Ref<Memory>> {
        let shape = ImageShape {
            kind: ImageKind::Image2d,
            width,
            height,
            depth: 1,
            layers: 1,
            pitches: Pitches { row, slice: 0 },
        };
        create_from_shape(context, flags, image_format, shape, host_ptr)
    }

    fn clCreateImage3D(
        context: Ref<Context>,
        flags: u64,
        image_format: In<cl_image_format>,
        width: usize,
        height: usize,
        depth: usize,
        row: usize,
        slice: usize,
        host_ptr: Out<c_void>,
    ) -> Result<Ref<Memory>> {
        require!(depth > 1, InvalidImageSize, "the depth is {depth}, and this call needs at least 2");
        let shape =
            ImageShape { kind: ImageKind::Image3d, width, height, depth, layers: 1, pitches: Pitches { row, slice } };
        create_from_shape(context, flags, image_format, shape, host_ptr)
    }

    fn clEnqueueMapImage(
        queue: Ref<Queue>,
        image: Ref<Memory>,
        blocks: bool,
        flags: u64,
        origin: In<usize>,
        region: In<usize>,
        image_row_pitch: Out<usize>,
        image_slice_pitch: Out<usize>,
        wait_count: u32,
        event_wait_list: In<cl_event>,
        event: Out<cl_event>,
    ) -> Result<*mut c_void> {
        let mapping =
            Mapping { wait_list: wait_list(&queue, wait_count, event_wait_list)?, queue, blocks, flags, event };
        let (window, pitches) = (window(&image, origin, region)?, image.inner.image()?.pitches());
        if pitches.slice != 0 {
            image_slice_pitch.required()?;
        }
        image_row_pitch.required()?.set(pitches.row);
        image_slice_pitch.set(pitches.slice);
        mapping.map(CL_COMMAND_MAP_IMAGE, &image.inner, &window)
    }
);

commands!(
    fn clEnqueueReadImage(
        queue: &runtime::Queue,
        image: Ref<Memory>,
        blocks: bool,
        origin: In<usize>,
        region: In<usize>,
        row: usize,
        slice: usize,
        ptr: Out<c_void>,
    ) -> Result<Submission> {
        let source = window(&image, origin, region)?;
        let target = source.host_counterpart(ptr.input().required_host()?, Pitches { row, slice })?;
        Ok(Submission::new(CL_COMMAND_READ_IMAGE, Command::copy(queue, source, target)?).blocking_if(blocks))
    }

    fn clEnqueueWriteImage(
        queue: &runtime::Queue,
        image: Ref<Memory>,
        blocks: bool,
        origin: In<usize>,
        region: In<usize>,
        row: usize,
        slice: usize,
        ptr: In<c_void>,
    ) -> Result<Submission> {
        let target = window(&image, origin, region)?;
        let source = target.host_counterpart(ptr.required_host()?, Pitches { row, slice })?;
        Ok(Submission::new(CL_COMMAND_WRITE_IMAGE, Command::copy(queue, source, target)?).blocking_if(blocks))
    }

    #[recorded_by(clCommandCopyImageKHR)]
    fn clEnqueueCopyImage(
        queue: &runtime::Queue,
        source: Ref<Memory>,
        target: Ref<Memory>,
        src_origin: In<usize>,
        dst_origin: In<usize>,
        region: In<usize>,
    ) -> Result<Submission> {
        let (source, target) = (window(&source, src_origin, region)?, window(&target, dst_origin, region)?);
        Ok(Submission::new(CL_COMMAND_COPY_IMAGE, Command::copy(queue, source, target)?))
    }

    #[recorded_by(clCommandCopyImageToBufferKHR)]
    fn clEnqueueCopyImageToBuffer(
        queue: &runtime::Queue,
        image: Ref<Memory>,
        buffer: Ref<Memory>,
        src_origin: In<usize>,
        region: In<usize>,
        offset: usize,
    ) -> Result<Submission> {
        let source = window(&image, src_origin, region)?;
        let target = source.packed_in(&buffer.inner, offset)?;
        Ok(Submission::new(CL_COMMAND_COPY_IMAGE_TO_BUFFER, Command::copy(queue, source, target)?))
    }

    #[recorded_by(clCommandCopyBufferToImageKHR)]
    fn clEnqueueCopyBufferToImage(
        queue: &runtime::Queue,
        buffer: Ref<Memory>,
        image: Ref<Memory>,
        offset: usize,
        dst_origin: In<usize>,
        region: In<usize>,
    ) -> Result<Submission> {
        let target = window(&image, dst_origin, region)?;
        let source = target.packed_in(&buffer.inner, offset)?;
        Ok(Submission::new(CL_COMMAND_COPY_BUFFER_TO_IMAGE, Command::copy(queue, source, target)?))
    }

    #[recorded_by(clCommandFillImageKHR)]
    fn clEnqueueFillImage(
        queue: &runtime::Queue,
        image: Ref<Memory>,
        fill_color: In<c_void>,
        origin: In<usize>,
        region: In<usize>,
    ) -> Result<Submission> {
        let target = window(&image, origin, region)?;
        let colour = match image.inner.image()?.format().order as u32 {
            CL_DEPTH => [fill_color.cast().get()?; 4],
            _ => fill_color.cast().get()?,
        };
        Ok(Submission::new(CL_COMMAND_FILL_IMAGE, Command::fill_colour(queue, target, colour)?))
    }
);

calls!(
    fn clGetSupportedImageFormats(
        context: Ref<Context>,
        flags: u64,
        image_type: u32,
        room: u32,
        image_formats: Out<cl_image_format>,
        count: Out<u32>,
    ) -> Result<()> {
        let (kind, access) = (kind_of(image_type)?, MemoryFlags::checked(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?);
        let may_write = access.intersects(MemoryFlags::WRITE_ONLY | MemoryFlags::READ_WRITE);
        let writes_3d = kind == ImageKind::Image3d && may_write;
        let able = context.inner.devices().iter().filter(|device| {
            (flags & CL_MEM_KERNEL_READ_AND_WRITE == 0 || device.has("__opencl_c_read_write_images"))
                && (!writes_3d || device.has("cl_khr_3d_image_writes"))
        });
        let is_offered = |format: &Format| {
            let writes_srgb = [CL_sRGBA, CL_sBGRA].contains(&(format.order as u32)) && may_write;
            let mut able = able.clone().filter(|device| !writes_srgb || device.has("cl_khr_srgb_image_writes"));
            format.suits(kind) && able.any(|device| device.image_formats().contains(format))
        };
        let formats: Vec<_> = Format::supported().filter(is_offered).collect();
        let describe = |format: Format| cl_image_format {
            image_channel_order: format.order as u32,
            image_channel_data_type: format.channel_type as u32,
        };
        image_formats.set_list(room, count, formats.into_iter().map(describe))
    }
);

queries!(
    fn clGetImageInfo(memory: Ref<Memory>, query: u32) -> Result<Answer> {
        let image = memory.inner.image()?;
        let (format, descriptor) = (image.format(), &image.descriptor);
        let size_if = |has: bool, extent| size(if has { extent } else { 0 });
        Ok(match query {
            CL_IMAGE_FORMAT => list(&[format.order as u32, format.channel_type as u32]),
            CL_IMAGE_ELEMENT_SIZE => size(format.pixel_size()),
            CL_IMAGE_ROW_PITCH => size(image.pitches().row),
            CL_IMAGE_SLICE_PITCH => size(image.pitches().slice),
            CL_IMAGE_WIDTH => size(descriptor.width),
            CL_IMAGE_HEIGHT => size_if(image.has_rows(), descriptor.height),
            CL_IMAGE_DEPTH => size_if(image.kind == ImageKind::Image3d, descriptor.depth),
            CL_IMAGE_ARRAY_SIZE => size_if(image.is_array(), descriptor.depth),
            CL_IMAGE_BUFFER => pointer(memory.parent.as_ref().map(Ref::handle)),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => uint(0),
            _ => return Err(unknown(query)),
        })
    }
);
