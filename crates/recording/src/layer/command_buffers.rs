//! `cl_khr_command_buffer`. Memory must be read between a command buffer's commands, so each is also put in a command
//! buffer of its own, and those are enqueued in its place.

use super::extensions::{self, Create, Enqueue, Single};
use super::launch::Call;
use super::order::{Order, Owned, wait_list};
use super::{Handle, emit, list, memory, state};
use crate::Event;
use opencl_sys::*;
use std::sync::Arc;

/// Earlier versions' functions have other parameters.
const OLDEST_VERSION: u32 = make_version(0, 9, 5);

pub enum Work {
    Launch(Call),
    /// It changes this memory object, or null for any other memory.
    Change(Handle),
}

struct Step {
    /// Null if it could not be made.
    single: Handle,
    work: Work,
}

// SAFETY: any thread may use and release OpenCL's objects.
unsafe impl Send for Step {}
// SAFETY: as above.
unsafe impl Sync for Step {}

#[derive(Clone)]
pub struct CommandBuffer {
    references: usize,
    queue: usize,
    properties: Vec<u64>,
    can_be_split: bool,
    is_final: bool,
    steps: Vec<Arc<Step>>,
}

impl Step {
    /// The application may release them before it enqueues the command.
    fn memories(&self) -> impl Iterator<Item = Handle> {
        let call = if let Work::Launch(call) = &self.work { Some(call) } else { None };
        call.into_iter().flat_map(Call::memories)
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        // SAFETY: these references are ours, and the function has this type.
        unsafe {
            if !self.single.is_null() {
                extensions::next::<Single>("clReleaseCommandBufferKHR").map(|release| release(self.single));
            }
            self.memories().for_each(|memory| _ = next!(clReleaseMemObject(memory)));
        }
    }
}

fn with<T>(buffer: Handle, job: impl FnOnce(&mut CommandBuffer) -> T) -> Option<T> {
    state().command_buffers.get_mut(&buffer.addr()).map(job)
}

pub fn queue(buffer: Handle) -> Handle {
    with(buffer, |buffer| buffer.queue).unwrap_or(0) as Handle
}

pub unsafe fn created(buffer: Handle, queues: *const Handle, count: u32, given: *const u64) -> Handle {
    if buffer.is_null() {
        return buffer;
    }
    // SAFETY: the driver has accepted at least one queue, and the properties.
    unsafe {
        let pairs = (0..).map(|index| given.wrapping_add(2 * index)).take_while(|pair| !given.is_null() && **pair != 0);
        let properties = pairs.flat_map(|pair| list(pair, 2)).copied().chain([0]).collect();
        let device = query!(clGetCommandQueueInfo(*queues), CL_QUEUE_DEVICE, Handle).unwrap_or_default();
        let versions = query!(bytes clGetDeviceInfo(device), CL_DEVICE_EXTENSIONS_WITH_VERSION).unwrap_or_default();
        let is_recent = versions.chunks(size_of::<cl_name_version>()).filter_map(<[u8]>::split_first_chunk).any(
            |(version, name)| {
                name.starts_with(b"cl_khr_command_buffer\0") && u32::from_ne_bytes(*version) >= OLDEST_VERSION
            },
        );
        let (queue, can_be_split) = ((*queues).addr(), is_recent && count == 1);
        let new = CommandBuffer { references: 1, queue, properties, can_be_split, is_final: false, steps: Vec::new() };
        let _replaced = state().command_buffers.insert(buffer.addr(), new);
    }
    buffer
}

pub fn retained(code: i32, buffer: Handle) -> i32 {
    with(buffer, |buffer| buffer.references += usize::from(code == 0));
    code
}

pub fn release(buffer: Handle) {
    let is_last = with(buffer, |buffer| {
        buffer.references -= 1;
        buffer.references == 0
    });
    if is_last == Some(true) {
        // It is dropped after the lock.
        let _released = state().command_buffers.remove(&buffer.addr());
    }
}

/// Notes a command if the driver has taken it. `again` adds it to another command buffer. The application can change
/// one that `is_mutable` later, in ways that are not followed.
pub unsafe fn add(
    code: i32,
    buffer: Handle,
    is_mutable: bool,
    work: impl FnOnce() -> Work,
    again: impl Fn(Handle) -> i32,
) -> i32 {
    let known = with(buffer, |it| (it.queue as Handle, it.properties.clone(), it.can_be_split));
    let (0, Some((queue, properties, can_be_split))) = (code, known) else { return code };
    let mut step = Step { single: std::ptr::null_mut(), work: work() };
    // SAFETY: the caller's promise, and the function has this type.
    unsafe {
        step.memories().for_each(|memory| _ = next!(clRetainMemObject(memory)));
        if let Some(create) =
            extensions::next::<Create>("clCreateCommandBufferKHR").filter(|_| can_be_split && !is_mutable)
        {
            let properties = if properties == [0] { std::ptr::null() } else { properties.as_ptr() };
            step.single = create(1, &queue, properties, &mut 0);
        }
    }
    let (is_made, step) = (!step.single.is_null() && again(step.single) == 0, Arc::new(step));
    with(buffer, |buffer| {
        buffer.can_be_split &= is_made;
        buffer.steps.push(step.clone());
    });
    code
}

pub fn finalize(buffer: Handle, call: impl Fn(Handle) -> i32) -> i32 {
    let code = call(buffer);
    if let (0, Some(known)) = (code, with(buffer, |buffer| buffer.clone())) {
        let can_be_split = known.can_be_split && known.steps.iter().all(|step| call(step.single) == 0);
        with(buffer, |buffer| (buffer.is_final, buffer.can_be_split) = (true, can_be_split));
    }
    code
}

/// `order` has no queue, and `queues` are those of the call.
pub unsafe fn enqueue(buffer: Handle, queues: (u32, *const Handle), order: Order, next: Enqueue) -> i32 {
    // SAFETY: the caller's promise.
    let to = |buffer| move |count, waits, event| unsafe { next(queues.0, queues.1, buffer, count, waits, event) };
    let (known, is_whole) = (with(buffer, |buffer| buffer.clone()), !state().has_unseen_steps);
    let Some(known) = known.as_ref().filter(|it| is_whole && it.can_be_split && it.is_final && !it.steps.is_empty())
    else {
        let code = order.pass(&to(buffer));
        if code == 0 {
            skip(known.as_ref());
        }
        return code;
    };
    // SAFETY: the caller's promise.
    unsafe {
        let queue = list(queues.1, queues.0 as usize).first().copied().unwrap_or(known.queue as Handle);
        let mut last = Owned::NONE;
        for step in &known.steps {
            let (before, mut event) = ([last.0], Owned::NONE);
            let (count, waits) = if last.0.is_null() { (order.count, order.waits) } else { wait_list(&before) };
            let order = Order { queue, count, waits, event: &mut event.0 };
            let code = match &step.work {
                Work::Launch(call) => call.record(order, &to(step.single)),
                Work::Change(memory) => memory::change(*memory, order, &to(step.single)),
            };
            if code != 0 {
                return code;
            }
            last = event;
        }
        order.hand_over(last);
    }
    0
}

fn skip(buffer: Option<&CommandBuffer>) {
    let Some(buffer) = buffer else {
        state().has_unseen_commands = true;
        return emit(Event::Skipped {
            kernel: "?".into(),
            reason: "its command buffer was not seen being made".into(),
        });
    };
    state().has_unseen_commands |= !buffer.steps.is_empty();
    for step in &buffer.steps {
        if let Work::Launch(call) = &step.work {
            call.skip(
                "its command buffer is mutable, has several queues, is older than 0.9.5, or may have unknown commands",
            );
        }
    }
}
