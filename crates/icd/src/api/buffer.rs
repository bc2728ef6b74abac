//! Buffers, and the commands that move their bytes.

use super::memory::{Mapping, checked_properties};
use super::prelude::*;
use super::queue::wait_list;
use runtime::{MemoryFlags, Pitches, Window};

fn create(
    context: Ref<Context>,
    properties: Vec<u64>,
    flags: u64,
    size: usize,
    host: Out<c_void>,
) -> Result<Ref<Memory>> {
    let inner =
        runtime::Memory::buffer(context.inner.clone(), MemoryFlags::checked(flags)?, size, host.input().host())?;
    Ref::new(Memory { inner, gl: None, parent: None, context, properties })
}

constructors!(
    fn clCreateBuffer(context: Ref<Context>, flags: u64, size: usize, host_ptr: Out<c_void>) -> Result<Ref<Memory>> {
        create(context, Vec::new(), flags, size, host_ptr)
    }

    fn clCreateBufferWithProperties(
        context: Ref<Context>,
        properties: In<u64>,
        flags: u64,
        size: usize,
        host_ptr: Out<c_void>,
    ) -> Result<Ref<Memory>> {
        create(context, checked_properties(properties)?, flags, size, host_ptr)
    }

    fn clCreateSubBuffer(
        buffer: Ref<Memory>,
        flags: u64,
        kind: u32,
        buffer_create_info: In<c_void>,
    ) -> Result<Ref<Memory>> {
        require!(kind == CL_BUFFER_CREATE_TYPE_REGION, InvalidValue, "{kind:#x} is not a way to create a sub-buffer");
        let cl_buffer_region { origin, size } = buffer_create_info.cast().get()?;
        let inner = buffer.inner.sub_buffer(MemoryFlags::checked(flags)?, origin, size)?;
        Ref::new(Memory {
            inner,
            gl: None,
            context: buffer.context.clone(),
            parent: Some(buffer),
            properties: Vec::new(),
        })
    }

    fn clEnqueueMapBuffer(
        queue: Ref<Queue>,
        buffer: Ref<Memory>,
        blocks: bool,
        flags: u64,
        offset: usize,
        size: usize,
        wait_count: u32,
        event_wait_list: In<cl_event>,
        event: Out<cl_event>,
    ) -> Result<*mut c_void> {
        let mapping =
            Mapping { wait_list: wait_list(&queue, wait_count, event_wait_list)?, queue, blocks, flags, event };
        let window = buffer.inner.range(offset, size)?;
        require!(size > 0, InvalidValue, "the size is 0");
        mapping.map(CL_COMMAND_MAP_BUFFER, &buffer.inner, &window)
    }
);

commands!(
    fn clEnqueueReadBuffer(
        queue: &runtime::Queue,
        buffer: Ref<Memory>,
        blocks: bool,
        offset: usize,
        size: usize,
        ptr: Out<c_void>,
    ) -> Result<Submission> {
        let (source, target) =
            (buffer.inner.range(offset, size)?, Window::of_host(ptr.input().required_host()?, size)?);
        Ok(Submission::new(CL_COMMAND_READ_BUFFER, Command::copy(queue, source, target)?).blocking_if(blocks))
    }

    fn clEnqueueWriteBuffer(
        queue: &runtime::Queue,
        buffer: Ref<Memory>,
        blocks: bool,
        offset: usize,
        size: usize,
        ptr: In<c_void>,
    ) -> Result<Submission> {
        let (target, source) = (buffer.inner.range(offset, size)?, Window::of_host(ptr.required_host()?, size)?);
        Ok(Submission::new(CL_COMMAND_WRITE_BUFFER, Command::copy(queue, source, target)?).blocking_if(blocks))
    }

    #[recorded_by(clCommandCopyBufferKHR)]
    fn clEnqueueCopyBuffer(
        queue: &runtime::Queue,
        source: Ref<Memory>,
        target: Ref<Memory>,
        source_offset: usize,
        target_offset: usize,
        size: usize,
    ) -> Result<Submission> {
        let (source, target) = (source.inner.range(source_offset, size)?, target.inner.range(target_offset, size)?);
        Ok(Submission::new(CL_COMMAND_COPY_BUFFER, Command::copy(queue, source, target)?))
    }

    #[recorded_by(clCommandFillBufferKHR)]
    fn clEnqueueFillBuffer(
        queue: &runtime::Queue,
        buffer: Ref<Memory>,
        pattern: In<c_void>,
        pattern_size: usize,
        offset: usize,
        size: usize,
    ) -> Result<Submission> {
        let fill = Command::fill(queue, buffer.inner.range(offset, size)?, fill_pattern(pattern, pattern_size)?)?;
        Ok(Submission::new(CL_COMMAND_FILL_BUFFER, fill))
    }

    fn clEnqueueReadBufferRect(
        queue: &runtime::Queue,
        buffer: Ref<Memory>,
        blocks: bool,
        buffer_origin: In<usize>,
        host_origin: In<usize>,
        region: In<usize>,
        buffer_row: usize,
        buffer_slice: usize,
        host_row: usize,
        host_slice: usize,
        ptr: Out<c_void>,
    ) -> Result<Submission> {
        let source = rectangle(&buffer, buffer_origin, region, buffer_row, buffer_slice)?;
        let target = host_rectangle(ptr.input(), host_origin, region, host_row, host_slice)?;
        Ok(Submission::new(CL_COMMAND_READ_BUFFER_RECT, Command::copy(queue, source, target)?).blocking_if(blocks))
    }

    fn clEnqueueWriteBufferRect(
        queue: &runtime::Queue,
        buffer: Ref<Memory>,
        blocks: bool,
        buffer_origin: In<usize>,
        host_origin: In<usize>,
        region: In<usize>,
        buffer_row: usize,
        buffer_slice: usize,
        host_row: usize,
        host_slice: usize,
        ptr: In<c_void>,
    ) -> Result<Submission> {
        let target = rectangle(&buffer, buffer_origin, region, buffer_row, buffer_slice)?;
        let source = host_rectangle(ptr, host_origin, region, host_row, host_slice)?;
        Ok(Submission::new(CL_COMMAND_WRITE_BUFFER_RECT, Command::copy(queue, source, target)?).blocking_if(blocks))
    }

    #[recorded_by(clCommandCopyBufferRectKHR)]
    fn clEnqueueCopyBufferRect(
        queue: &runtime::Queue,
        source: Ref<Memory>,
        target: Ref<Memory>,
        src_origin: In<usize>,
        dst_origin: In<usize>,
        region: In<usize>,
        source_row: usize,
        source_slice: usize,
        target_row: usize,
        target_slice: usize,
    ) -> Result<Submission> {
        let from = rectangle(&source, src_origin, region, source_row, source_slice)?;
        let to = rectangle(&target, dst_origin, region, target_row, target_slice)?;
        let (ours, theirs) = (from.pitches(), to.pitches());
        let are_compatible = source != target || ours.row == theirs.row || ours.slice == theirs.slice;
        require!(are_compatible, InvalidValue, "one buffer is given both {ours:?} and {theirs:?}");
        Ok(Submission::new(CL_COMMAND_COPY_BUFFER_RECT, Command::copy(queue, from, to)?))
    }
);

/// Refuses a size that no pattern has before it makes a slice of that size.
pub fn fill_pattern<'a>(pattern: In<c_void>, size: usize) -> Result<&'a [u8]> {
    require!(size <= size_of::<[u64; 16]>(), InvalidValue, "no type has the pattern's size, {size}");
    pattern.cast().slice(size)
}

fn rectangle(buffer: &Memory, origin: In<usize>, region: In<usize>, row: usize, slice: usize) -> Result<Window> {
    buffer.inner.rectangle(origin.triple()?, region.triple()?, Pitches { row, slice })
}

fn host_rectangle(ptr: In<c_void>, origin: In<usize>, region: In<usize>, row: usize, slice: usize) -> Result<Window> {
    Window::of_host_box(ptr.required_host()?, origin.triple()?, region.triple()?, Pitches { row, slice })
}
