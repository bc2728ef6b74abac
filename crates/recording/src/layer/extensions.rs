//! Functions that are fetched by name bypass every layer, so the application is given stand-ins for them.

use super::command_buffers::{self, Work};
use super::hooks::{Code, Handles, In, Sizes};
use super::kernels::{self, Slot};
use super::launch::Call;
use super::order::Order;
use super::{Handle, emit, programs, state};
use crate::Event;
use std::ptr::{null, null_mut};

pub type Create = unsafe extern "C" fn(u32, Handles, *const u64, Code) -> Handle;
pub type Single = unsafe extern "C" fn(Handle) -> i32;
pub type Enqueue = unsafe extern "C" fn(u32, Handles, Handle, u32, Handles, *mut Handle) -> i32;

/// The driver's function, if the application has fetched it. `F` must be its type.
pub unsafe fn next<F>(name: &str) -> Option<F> {
    // SAFETY: the caller's promise.
    state().extensions.get(name).map(|address| unsafe { std::mem::transmute_copy(address) })
}

/// In each body, `next` is the driver's function. A `command` has the parameters that all `clCommand*` calls have too,
/// and its body says what it does to `buffer`.
macro_rules! stand_ins {
    (
        $next:ident $buffer:ident;
        $($name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $body:expr;)*
        @command $($command:ident($($own:ident: $own_type:ty),*) = $work:expr;)*
    ) => {
        stand_ins! {
            $next;
            $($name($($parameter: $type),*) -> $result = $body;)*
            $($command($buffer: Handle, queue: Handle, properties: *const u64, $($own: $own_type,)* count: u32,
                points: *const u32, point: *mut u32, mutable: *mut Handle) -> i32 = command_buffers::add(
                $next($buffer, queue, properties, $($own,)* count, points, point, mutable),
                $buffer,
                !mutable.is_null(),
                || $work,
                |single| $next(single, queue, properties, $($own,)* 0, null(), null_mut(), null_mut()),
            );)*
        }
    };
    ($next:ident; $($name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {
        fn stand_in(name: &str) -> Option<Handle> {
            $(#[allow(non_snake_case, clippy::too_many_arguments)]
            unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
                // SAFETY: the application's promises are passed on.
                unsafe {
                    let $next: unsafe extern "C" fn($($type),*) -> $result =
                        self::next(stringify!($name)).expect("it was noted when this was handed out");
                    $body
                }
            })*
            match name {
                $(stringify!($name) => Some($name as Handle),)*
                _ => None,
            }
        }
    };
}

stand_ins! {
    next buffer;

    clCreateProgramWithILKHR(context: Handle, il: In, length: usize, code: Code) -> Handle
        = programs::created_from_module(next(context, il, length, code), il.cast(), length);
    clSetKernelArgMemPointerINTEL(kernel: Handle, index: u32, pointer: In) -> i32
        = kernels::set(next(kernel, index, pointer), kernel, index, || Slot::Unset);
    clSetKernelArgDevicePointerEXT(kernel: Handle, index: u32, address: u64) -> i32 = {
        // Which buffer that address is in is unknown.
        state().has_unseen_commands = true;
        kernels::set(next(kernel, index, address), kernel, index, || Slot::Unset)
    };

    clCreateCommandBufferKHR(count: u32, queues: Handles, properties: *const u64, code: Code) -> Handle
        = command_buffers::created(next(count, queues, properties, code), queues, count, properties);
    clRetainCommandBufferKHR(buffer: Handle) -> i32 = command_buffers::retained(next(buffer), buffer);
    clReleaseCommandBufferKHR(buffer: Handle) -> i32 = {
        command_buffers::release(buffer);
        next(buffer)
    };
    clFinalizeCommandBufferKHR(buffer: Handle) -> i32 = command_buffers::finalize(buffer, |buffer| next(buffer));
    clEnqueueCommandBufferKHR(queue_count: u32, queues: Handles, buffer: Handle, count: u32, waits: Handles,
        event: *mut Handle) -> i32
        = command_buffers::enqueue(buffer, (queue_count, queues), Order { queue: null_mut(), count, waits, event }, next);

    @command
    clCommandNDRangeKernelKHR(kernel: Handle, axes: u32, offset: Sizes, global: Sizes, local: Sizes)
        = Work::Launch(Call::new(command_buffers::queue(buffer), kernel, axes, [offset, global, local]));
    clCommandCopyBufferKHR(from: Handle, to: Handle, from_start: usize, to_start: usize, size: usize) = Work::Change(to);
    clCommandCopyBufferRectKHR(from: Handle, to: Handle, from_origin: Sizes, to_origin: Sizes, region: Sizes,
        from_row: usize, from_slice: usize, to_row: usize, to_slice: usize) = Work::Change(to);
    clCommandCopyBufferToImageKHR(from: Handle, to: Handle, start: usize, origin: Sizes, region: Sizes) = Work::Change(to);
    clCommandCopyImageKHR(from: Handle, to: Handle, from_origin: Sizes, to_origin: Sizes, region: Sizes) = Work::Change(to);
    clCommandCopyImageToBufferKHR(from: Handle, to: Handle, origin: Sizes, region: Sizes, start: usize) = Work::Change(to);
    clCommandFillBufferKHR(to: Handle, pattern: In, pattern_size: usize, start: usize, size: usize) = Work::Change(to);
    clCommandFillImageKHR(to: Handle, colour: In, origin: Sizes, region: Sizes) = Work::Change(to);
    clCommandSVMMemcpyKHR(to: Handle, from: In, size: usize) = Work::Change(null_mut());
    clCommandSVMMemFillKHR(to: Handle, pattern: In, pattern_size: usize, size: usize) = Work::Change(null_mut());
}

/// What the application gets for the driver's `function`. Barriers need none, since the commands run in order.
pub fn fetched(name: &str, function: Handle) -> Handle {
    if function.is_null() {
        return function;
    }
    let Some(stand_in) = stand_in(name) else {
        state().has_unseen_commands |= name.starts_with("clEnqueue");
        if name.starts_with("clCommand") && !name.starts_with("clCommandBarrier") {
            state().has_unseen_commands = true;
            state().has_unseen_steps = true;
        }
        return function;
    };
    if *state().extensions.entry(name.into()).or_insert(function.addr()) == function.addr() {
        return stand_in;
    }
    state().has_unseen_commands = true;
    emit(Event::Note { text: format!("the program fetched {name} from a second platform, where it is not followed") });
    function
}
