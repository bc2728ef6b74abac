//! `cl_khr_command_buffer`. Most calls that record are made from the enqueue of the same name, by `commands!`.

use super::prelude::*;
use super::queue::wait_list;
use super::{launch, shared};

pub const EXTENSION: &str = "cl_khr_command_buffer";
/// The extension is provisional, and its calls have changed between versions.
pub const EXTENSION_VERSION: cl_version = make_version(0, 9, 8);

/// The arguments that every call that records has.
pub struct Entry {
    pub command_queue: cl_command_queue,
    pub properties: In<u64>,
    pub wait_count: u32,
    pub sync_point_wait_list: In<u32>,
    pub sync_point: Out<u32>,
    pub mutable_handle: Out<*mut c_void>,
}

impl Entry {
    /// `add` records a command and gives its index. Sync points count from 1.
    pub fn record(self, buffer: &CommandBuffer, add: impl FnOnce() -> Result<usize>) -> Result<()> {
        require!(self.command_queue.is_null(), InvalidCommandQueue, "command_queue must be null");
        require!(!buffer.inner.is_final(), InvalidOperation, "the command buffer has been finalized");
        require!(self.properties.get().unwrap_or(0) == 0, InvalidValue, "commands have no properties");
        require!(self.mutable_handle.is_null(), InvalidValue, "mutable_handle must be null");
        let points = self.sync_point_wait_list.list(self.wait_count);
        for &point in points.map_err(|error| error.with_code(Code::InvalidSyncPointWaitListKhr))? {
            let is_known = (1..=buffer.inner.step_count()).contains(&(point as usize));
            require!(is_known, InvalidSyncPointWaitListKhr, "{point} is not one of the command buffer's sync points");
        }
        self.sync_point.set(add()? as u32 + 1);
        Ok(())
    }
}

fn only_queue(count: u32, queues: In<cl_command_queue>) -> Result<Ref<Queue>> {
    require!(count == 1, InvalidValue, "a command buffer has one queue, not {count}");
    Ref::from_handle(queues.get()?)
}

constructors!(
    fn clCreateCommandBufferKHR(
        count: u32,
        queues: In<cl_command_queue>,
        properties: In<u64>,
    ) -> Result<Ref<CommandBuffer>> {
        let queue = only_queue(count, queues)?;
        let device = &queue.device.inner;
        require!(device.has(EXTENSION), InvalidOperation, "'{}' has no {EXTENSION}", device.name());
        let properties = properties.properties().map_err(|error| error.with_code(Code::InvalidValue))?;
        if let Some((name, value)) = pairs(&properties).find(|&pair| pair != (CL_COMMAND_BUFFER_FLAGS_KHR, 0)) {
            refuse!(InvalidValue, "{name:#x} with the value {value:#x} is not a property of command buffers");
        }
        Ref::new(CommandBuffer { inner: runtime::Recording::default(), queue, properties })
    }
);

counted!(CommandBuffer, clRetainCommandBufferKHR, clReleaseCommandBufferKHR);

calls!(
    fn clFinalizeCommandBufferKHR(buffer: Ref<CommandBuffer>) -> Result<()> {
        buffer.inner.finalize()
    }

    fn clEnqueueCommandBufferKHR(
        count: u32,
        queues: In<cl_command_queue>,
        buffer: Ref<CommandBuffer>,
        wait_count: u32,
        event_wait_list: In<cl_event>,
        event: Out<cl_event>,
    ) -> Result<()> {
        let queue = if queues.list(count)?.is_empty() { buffer.queue.clone() } else { only_queue(count, queues)? };
        buffer.queue.context.inner.check_owns(&queue.context.inner, "the queue")?;
        require!(queue.device == buffer.queue.device, InvalidDevice, "the commands were recorded for another device");
        let wait_list = wait_list(&queue, wait_count, event_wait_list)?;
        let [start, inner] = buffer.inner.replay(&queue.inner, wait_list.iter().map(|event| event.inner()))?;
        if !event.is_null() {
            let command_type = CL_COMMAND_COMMAND_BUFFER_KHR;
            event.set(Ref::new(Event::Command { inner, start: Some(start), queue, command_type })?.hand_over());
        }
        Ok(())
    }
);

recorders!(
    fn clCommandNDRangeKernelKHR(
        buffer: &CommandBuffer,
        kernel: Ref<Kernel>,
        dimensions: u32,
        offset: In<usize>,
        global: In<usize>,
        local: In<usize>,
    ) -> Result<usize> {
        buffer.inner.record_launch(
            &buffer.queue.inner,
            &kernel.inner,
            launch::range(dimensions, offset, global, Some(local))?,
        )
    }

    fn clCommandSVMMemcpyKHR(
        buffer: &CommandBuffer,
        dst_ptr: Out<c_void>,
        src_ptr: In<c_void>,
        size: usize,
    ) -> Result<usize> {
        buffer.inner.record(shared::copy(&buffer.queue.inner, dst_ptr, src_ptr, size)?)
    }
);

queries!(
    fn clGetCommandBufferInfoKHR(buffer: Ref<CommandBuffer>, query: u32) -> Result<Answer> {
        Ok(match query {
            CL_COMMAND_BUFFER_QUEUES_KHR => pointer(buffer.queue.handle()),
            CL_COMMAND_BUFFER_NUM_QUEUES_KHR => uint(1),
            CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => uint(buffer.reference_count()),
            CL_COMMAND_BUFFER_STATE_KHR if buffer.inner.is_final() => uint(CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR),
            CL_COMMAND_BUFFER_STATE_KHR => uint(CL_COMMAND_BUFFER_STATE_RECORDING_KHR),
            CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => list(&buffer.properties),
            CL_COMMAND_BUFFER_CONTEXT_KHR => pointer(buffer.queue.context.handle()),
            _ => return Err(unknown(query)),
        })
    }
);

/// The device's queries that belong to the extension.
pub fn device_query(device: &runtime::Device, query: u32) -> Option<Answer> {
    let value = match query {
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR,
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => {
            runtime::QueueProperties::supported_by(device).bits()
        }
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => 0,
        _ => return None,
    };
    device.has(EXTENSION).then(|| ulong(value))
}
