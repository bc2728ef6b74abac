//! Commands that are recorded once and enqueued many times: `cl_khr_command_buffer`.

#![allow(non_snake_case)]

use super::{Mode, NdRange, Queue};
use crate::api::{call, create, list};
use crate::info::query;
use crate::{Buffer, Device, Element, Error, Kernel, Memory, Result, Sampler};
use opencl_sys::*;
use std::ops::RangeBounds;
use std::ptr::{null, null_mut};
use std::sync::Arc;

const EXTENSION: &str = "cl_khr_command_buffer";
/// Before this version the calls had other parameters.
const OLDEST_VERSION: cl_version = make_version(0, 9, 5);

macro_rules! functions {
    ($($name:ident: $type:ty,)*) => {
        #[derive(Debug)]
        struct Functions { $($name: $type,)* }

        impl Functions {
            /// # Safety
            /// The platform's extension is not older than `OLDEST_VERSION`.
            unsafe fn of(api: &crate::Api) -> Self {
                // SAFETY: each has the type that the headers give it.
                unsafe { Self { $($name: api.extension(&crate::api::c_string("", stringify!($name)).unwrap_or_default()),)* } }
            }
        }
    };
}

functions! {
    clCreateCommandBufferKHR: clCreateCommandBufferKHR_t,
    clFinalizeCommandBufferKHR: clFinalizeCommandBufferKHR_t,
    clReleaseCommandBufferKHR: clReleaseCommandBufferKHR_t,
    clEnqueueCommandBufferKHR: clEnqueueCommandBufferKHR_t,
    clCommandCopyBufferKHR: clCommandCopyBufferKHR_t,
    clCommandFillBufferKHR: clCommandFillBufferKHR_t,
    clCommandNDRangeKernelKHR: clCommandNDRangeKernelKHR_t,
}

/// Commands that [`Queue::replay`] runs one after another. It keeps their objects alive.
///
/// ```
/// use cranecl_binding::{Buffer, Context, Filter};
///
/// let context = Context::new(&[Filter::new().platform("cranecl").fastest()?])?;
/// let (queue, buffer) = (context.queue()?, Buffer::from_slice(&context, &[1, 2])?);
/// let mut double = context.build("kernel void k(global int *v) { v[get_global_id(0)] *= 2; }")?.kernel("k")?;
/// double.set_args((&buffer,))?;
/// let mut recorder = queue.record()?;
/// // SAFETY: there is one work-item for each element.
/// unsafe { recorder.launch(&double, 2)? };
/// let commands = recorder.finish()?;
/// queue.replay(&commands)?;
/// queue.replay(&commands)?;
/// assert_eq!(queue.read_to_vec(&buffer)?, [4, 8]);
/// # Ok::<(), cranecl_binding::Error>(())
/// ```
#[derive(Debug)]
pub struct CommandBuffer {
    raw: cl_command_buffer_khr,
    functions: Functions,
    queue: Queue,
    memory: Vec<Arc<Memory>>,
    samplers: Vec<Sampler>,
}

// SAFETY: the extension's calls are thread-safe.
unsafe impl Send for CommandBuffer {}
// SAFETY: as above.
unsafe impl Sync for CommandBuffer {}

impl Drop for CommandBuffer {
    fn drop(&mut self) {
        // SAFETY: the reference is ours, and the driver keeps what is pending.
        drop(unsafe { call!(self.functions, clReleaseCommandBufferKHR(self.raw)) });
    }
}

/// A [`CommandBuffer`] that is being made.
#[derive(Debug)]
pub struct Recorder {
    buffer: CommandBuffer,
    /// The sync point that the next command waits for.
    last: Option<u32>,
}

fn check_version(device: &Device) -> Result<()> {
    let entries: Vec<u8> = query!(device.api(), clGetDeviceInfo(device.raw()), CL_DEVICE_EXTENSIONS_WITH_VERSION)
        .map_err(|_| Error::missing(EXTENSION))?;
    let is_recent = |entry: &[u8]| {
        let (version, name) = entry.split_at(size_of::<cl_version>());
        name.split(|&byte| byte == 0).next() == Some(EXTENSION.as_bytes())
            && bytemuck::pod_read_unaligned::<cl_version>(version) >= OLDEST_VERSION
    };
    let has_it = entries.chunks_exact(size_of::<cl_name_version>()).any(is_recent);
    has_it.then_some(()).ok_or_else(|| Error::missing("cl_khr_command_buffer 0.9.5 or later"))
}

impl<M: Mode> Queue<M> {
    /// Starts a command buffer for this queue, and for others like it.
    pub fn record(&self) -> Result<Recorder> {
        let device = self.device()?;
        check_version(&device)?;
        let able: u64 = query!(self.api(), clGetDeviceInfo(device.raw()), CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR)?;
        // Before 0.9.8, one that is still pending can be enqueued again only with this flag.
        let simultaneous = able & CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR != 0;
        let flags = if simultaneous { CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR } else { 0 };
        let properties = [CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0];
        // SAFETY: the version has been checked, and the lists are well formed.
        let (raw, functions) = unsafe {
            let functions = Functions::of(self.api());
            (create!(functions, clCreateCommandBufferKHR(1, &self.raw(), properties.as_ptr()))?, functions)
        };
        let buffer =
            CommandBuffer { raw, functions, queue: self.untracked(), memory: Vec::new(), samplers: Vec::new() };
        Ok(Recorder { buffer, last: None })
    }

    /// Enqueues the recorded commands.
    pub fn replay(&self, commands: &CommandBuffer) -> Result<M::Event> {
        commands.queue.shared.handle.raw_for(self.api())?;
        let _claims =
            commands.memory.iter().map(|memory| memory.claim_all(&self.shared)).collect::<Result<Vec<_>>>()?;
        self.submit(|mut queue, count, waits, event| {
            // SAFETY: the lists are well formed, and whoever recorded a launch has vouched for it.
            unsafe {
                call!(commands.functions, clEnqueueCommandBufferKHR(1, &mut queue, commands.raw, count, waits, event))
            }
        })
    }
}

/// Records a command after the last one. Its arguments are those between the properties and the sync points.
macro_rules! append {
    ($self:ident, $name:ident($($argument:expr),*), $($values:tt)+) => {{
        let ((count, waits), mut point) = (list($self.last.as_slice()), 0);
        call!(
            $self.buffer.functions,
            $name($self.buffer.raw, null_mut(), null(), $($argument,)* count, waits, &mut point, null_mut()),
            $($values)+
        )
        .map(|()| $self.last = Some(point))
    }};
}

impl Recorder {
    /// Records what [`Queue::launch`] would enqueue, with the arguments that the kernel has now.
    ///
    /// # Safety
    /// As for [`Queue::launch`], at every replay.
    pub unsafe fn launch<const N: usize>(&mut self, kernel: &Kernel, range: impl Into<NdRange<N>>) -> Result<()> {
        let range = range.into();
        let [offset, global, local] = range.lists();
        // SAFETY: the caller's promises, and each list has `N` entries.
        unsafe {
            let raw = kernel.ready_for(&self.buffer.queue.shared)?;
            append!(
                self,
                clCommandNDRangeKernelKHR(raw, N as u32, offset, global, local),
                "`{}`, {range}",
                kernel.name()
            )?;
        }
        self.buffer.samplers.extend(kernel.samplers().cloned());
        kernel.memory().try_for_each(|memory| self.keep(memory).map(drop))
    }

    /// Records a [`Queue::copy`].
    pub fn copy<T: Element>(
        &mut self,
        from: &Buffer<T>,
        elements: impl RangeBounds<usize>,
        to: &Buffer<T>,
        start: usize,
    ) -> Result<()> {
        let source = from.bytes_of(elements)?;
        let target = to.bytes_from(start, source.len() / size_of::<T>())?;
        let (from, to) = (self.keep(&from.memory)?, self.keep(&to.memory)?);
        // SAFETY: both ranges are inside their buffers.
        unsafe {
            append!(
                self,
                clCommandCopyBufferKHR(from, to, source.start, target.start, source.len()),
                "bytes {source:?} to {target:?}"
            )
        }
    }

    /// Records a [`Queue::fill`].
    pub fn fill<T: Element>(&mut self, buffer: &Buffer<T>, elements: impl RangeBounds<usize>, value: T) -> Result<()> {
        let (bytes, raw, pattern) = (buffer.bytes_of(elements)?, self.keep(&buffer.memory)?, (&raw const value).cast());
        // SAFETY: the driver copies the pattern before it returns.
        unsafe {
            append!(
                self,
                clCommandFillBufferKHR(raw, pattern, size_of::<T>(), bytes.start, bytes.len()),
                "bytes {bytes:?}"
            )
        }
    }

    pub fn finish(self) -> Result<CommandBuffer> {
        // SAFETY: the command buffer is alive.
        unsafe { call!(self.buffer.functions, clFinalizeCommandBufferKHR(self.buffer.raw))? };
        let mut buffer = self.buffer;
        buffer.memory.sort_by_key(Arc::as_ptr);
        buffer.memory.dedup_by_key(|memory| Arc::as_ptr(memory));
        Ok(buffer)
    }

    fn keep(&mut self, memory: &Arc<Memory>) -> Result<cl_mem> {
        let raw = memory.handle.raw_for(self.buffer.queue.api())?;
        self.buffer.memory.push(memory.clone());
        Ok(raw)
    }
}
