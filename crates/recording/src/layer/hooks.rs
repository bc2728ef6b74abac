//! The calls that the recorder looks at.

use super::launch::{self, Request};
use super::{Handle, emit, kernels, list, memory, programs, recorder, state, text};
use crate::Event;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_PROGRAM_BINARIES, cl_image_desc, cl_image_format};
use std::ffi::{c_char, c_void};
use std::ptr::null;

type Code = *mut i32;
type Sizes = *const usize;
type Handles = *const Handle;
type Format = *const cl_image_format;
type Text = *const c_char;
type In = *const c_void;
type Notify = Option<unsafe extern "C" fn(Handle, Handle)>;
type EventCallback = Option<unsafe extern "C" fn(Handle, i32, Handle)>;

/// In each body, `call()` passes the call on. An `enqueue` also gets the three parameters that such calls end with.
macro_rules! hooks {
    (
        $call:ident;
        $($name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $body:expr;)*
        @enqueue $($command:ident($($first:ident: $first_type:ty),*) = $command_body:expr;)*
    ) => {
        hooks! {
            $call;
            $($name($($parameter: $type),*) -> $result = $body;)*
            $($command(queue: Handle, $($first: $first_type,)* count: u32, waits: Handles, event: *mut Handle) -> i32
                = $command_body;)*
        }
    };
    ($call:ident; $($name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {
        pub fn install(table: &mut cl_icd_dispatch) {$(
            #[allow(non_snake_case, unused_variables, clippy::too_many_arguments)]
            unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
                let next = recorder().next.$name.expect("only entries that exist are replaced");
                // SAFETY: the application's promises are passed on.
                unsafe {
                    let $call = || next($($parameter),*);
                    $body
                }
            }
            table.$name = table.$name.and(Some($name));
        )*}
    };
}

hooks! {
    call;

    clCreateBuffer(context: Handle, flags: u64, size: usize, host: Handle, code: Code) -> Handle
        = memory::created(call());
    clCreateBufferWithProperties(context: Handle, more: *const u64, flags: u64, size: usize, host: Handle, code: Code)
        -> Handle = memory::created(call());
    clCreateSubBuffer(parent: Handle, flags: u64, kind: u32, region: In, code: Code) -> Handle = memory::created(call());
    clCreateImage(context: Handle, flags: u64, format: Format, shape: *const cl_image_desc, host: Handle, code: Code)
        -> Handle = memory::created(call());
    clCreateImageWithProperties(context: Handle, more: *const u64, flags: u64, format: Format,
        shape: *const cl_image_desc, host: Handle, code: Code) -> Handle = memory::created(call());
    clCreateImage2D(context: Handle, flags: u64, format: Format, width: usize, height: usize, row: usize, host: Handle,
        code: Code) -> Handle = memory::created(call());
    clCreateImage3D(context: Handle, flags: u64, format: Format, width: usize, height: usize, depth: usize, row: usize,
        slice: usize, host: Handle, code: Code) -> Handle = memory::created(call());
    clCreateFromGLBuffer(context: Handle, flags: u64, name: u32, code: Code) -> Handle
        = memory::shared(memory::created(call()));
    clCreateFromGLTexture(context: Handle, flags: u64, target: u32, level: i32, name: u32, code: Code) -> Handle
        = memory::created(call());
    clCreateSampler(context: Handle, normalized: u32, addressing: u32, filter: u32, code: Code) -> Handle
        = kernels::sampler_created(call());
    clCreateSamplerWithProperties(context: Handle, properties: *const u64, code: Code) -> Handle
        = kernels::sampler_created(call());

    clCreateProgramWithSource(context: Handle, count: u32, parts: *mut Text, lengths: Sizes, code: Code) -> Handle
        = programs::created(call(), programs::Known::Source(None));
    clCreateProgramWithIL(context: Handle, il: In, length: usize, code: Code) -> Handle
        = programs::created(call(), programs::Known::Opaque("an intermediate language"));
    clCreateProgramWithBuiltInKernels(context: Handle, count: u32, devices: Handles, names: Text, code: Code) -> Handle
        = programs::created(call(), programs::Known::Opaque("the device's built-in kernels"));
    clCreateProgramWithBinary(context: Handle, count: u32, devices: Handles, lengths: Sizes, binaries: *mut *const u8,
        statuses: Code, code: Code) -> Handle = programs::loaded(call(), lengths, binaries);
    clBuildProgram(program: Handle, count: u32, devices: Handles, options: Text, notify: Notify, data: Handle) -> i32
        = programs::build(program, text(options), None, call);
    clCompileProgram(program: Handle, count: u32, devices: Handles, options: Text, included: u32, headers: Handles,
        names: *mut Text, notify: Notify, data: Handle) -> i32 = {
        let headers = (list(names, included as usize), list(headers, included as usize));
        programs::build(program, text(options), Some(headers), call)
    };
    clLinkProgram(context: Handle, count: u32, devices: Handles, options: Text, linked: u32, inputs: Handles,
        notify: Notify, data: Handle, code: Code) -> Handle
        = programs::linked(call(), list(inputs, linked as usize), text(options));
    clGetProgramInfo(program: Handle, query: u32, room: usize, value: Handle, size: *mut usize) -> i32 = {
        let code = call();
        if code == 0 && query == CL_PROGRAM_BINARIES {
            programs::fetched(program, list(value.cast(), room / size_of::<Handle>()));
        }
        code
    };

    clCreateKernel(program: Handle, name: Text, code: Code) -> Handle = kernels::created(call(), None);
    clCloneKernel(kernel: Handle, code: Code) -> Handle = kernels::created(call(), Some(kernel));
    clCreateKernelsInProgram(program: Handle, room: u32, made: *mut Handle, count: *mut u32) -> i32 = {
        let mut total = 0;
        let code = call();
        if code == 0 && next!(clCreateKernelsInProgram(program, 0, std::ptr::null_mut(), &mut total)) == 0 {
            list(made, room.min(total) as usize).iter().for_each(|&kernel| _ = kernels::created(kernel, None));
        }
        code
    };
    clSetKernelArg(kernel: Handle, index: u32, size: usize, value: In) -> i32
        = kernels::set(call(), kernel, index, Some((size, value)));
    clSetKernelArgSVMPointer(kernel: Handle, index: u32, pointer: In) -> i32 = kernels::set(call(), kernel, index, None);

    clEnqueueNDRangeKernel(queue: Handle, kernel: Handle, axes: u32, offset: Sizes, global: Sizes, local: Sizes,
        count: u32, waits: Handles, event: *mut Handle) -> i32 = {
        let request = Request { queue, kernel, axes, offset, global, local, count, waits, event };
        launch::record(&request, |count, waits, event| {
            next!(clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local, count, waits, event))
        })
    };
    clEnqueueTask(queue: Handle, kernel: Handle, count: u32, waits: Handles, event: *mut Handle) -> i32 = {
        let request = Request { queue, kernel, axes: 1, offset: null(), global: &1, local: &1, count, waits, event };
        launch::record(&request, |count, waits, event| next!(clEnqueueTask(queue, kernel, count, waits, event)))
    };
    clEnqueueMapBuffer(queue: Handle, buffer: Handle, blocking: u32, flags: u64, start: usize, size: usize, count: u32,
        waits: Handles, event: *mut Handle, code: Code) -> Handle = launch::collect_after(memory::change(buffer, call));

    clCreateUserEvent(context: Handle, code: Code) -> Handle = {
        let event = call();
        state().unset_user_events.extend((!event.is_null()).then_some(event.addr()));
        event
    };
    clSetUserEventStatus(event: Handle, status: i32) -> i32 = {
        let code = call();
        if code == 0 {
            state().unset_user_events.remove(&event.addr());
        }
        code
    };
    clSetEventCallback(event: Handle, status: i32, callback: EventCallback, data: Handle) -> i32 = match callback {
        Some(callback) => launch::set_callback(event, status, callback, data),
        None => call(),
    };
    clFinish(queue: Handle) -> i32 = launch::collect_after(call());
    clWaitForEvents(count: u32, events: Handles) -> i32 = launch::collect_after(call());
    clReleaseCommandQueue(queue: Handle) -> i32 = launch::collect_after(call());
    clGetExtensionFunctionAddress(name: Text) -> Handle = extension(&text(name), call());
    clGetExtensionFunctionAddressForPlatform(platform: Handle, name: Text) -> Handle = extension(&text(name), call());

    @enqueue
    clEnqueueReadBuffer(buffer: Handle, blocking: u32, start: usize, size: usize, into: Handle)
        = launch::collect_after(call());
    clEnqueueWriteBuffer(buffer: Handle, blocking: u32, start: usize, size: usize, from: In)
        = memory::change(buffer, call);
    clEnqueueWriteBufferRect(buffer: Handle, blocking: u32, origin: Sizes, host_origin: Sizes, region: Sizes, row: usize,
        slice: usize, host_row: usize, host_slice: usize, from: In) = memory::change(buffer, call);
    clEnqueueCopyBuffer(from: Handle, to: Handle, from_start: usize, to_start: usize, size: usize)
        = memory::change(to, call);
    clEnqueueCopyBufferRect(from: Handle, to: Handle, from_origin: Sizes, to_origin: Sizes, region: Sizes,
        from_row: usize, from_slice: usize, to_row: usize, to_slice: usize) = memory::change(to, call);
    clEnqueueFillBuffer(buffer: Handle, pattern: In, pattern_size: usize, start: usize, size: usize)
        = memory::change(buffer, call);
    clEnqueueCopyImageToBuffer(from: Handle, to: Handle, origin: Sizes, region: Sizes, start: usize)
        = memory::change(to, call);
    clEnqueueUnmapMemObject(mapped: Handle, pointer: Handle) = memory::change(mapped, call);
    clEnqueueNativeKernel(function: Option<unsafe extern "C" fn(Handle)>, arguments: Handle, size: usize, used: u32,
        buffers: Handles, places: *mut In) = {
        state().has_unseen_commands = true;
        call()
    };
}

/// Functions that are fetched by name bypass every layer.
fn extension(name: &str, function: Handle) -> Handle {
    if !function.is_null() && name.starts_with("clEnqueue") {
        state().has_unseen_commands = true;
    }
    if !function.is_null() && name == "clEnqueueCommandBufferKHR" {
        emit(Event::Note { text: "the program may use command buffers, whose launches are not recorded".into() });
    }
    function
}
