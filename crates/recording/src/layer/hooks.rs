//! The calls that the recorder looks at.

use super::kernels::Slot;
use super::launch::Call;
use super::order::{self, Order};
use super::programs::Origin;
use super::waiting::{collect, collect_oldest};
use super::{Handle, extensions, kernels, list, memory, programs, recorder, shared, state, text};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_KERNEL_EXEC_INFO_SVM_PTRS, CL_PROGRAM_BINARIES, cl_image_desc, cl_image_format};
use std::ffi::{c_char, c_void};
use std::ptr::{null, null_mut};

pub type Code = *mut i32;
pub type Sizes = *const usize;
pub type Handles = *const Handle;
pub type In = *const c_void;
type Format = *const cl_image_format;
type Text = *const c_char;
type Free = Option<unsafe extern "C" fn(Handle, u32, *mut Handle, Handle)>;
type Notify = Option<unsafe extern "C" fn(Handle, Handle)>;
type EventCallback = Option<unsafe extern "C" fn(Handle, i32, Handle)>;

/// In each body, `call()` passes the call on. An `enqueue` also has the parameters that are in `order`, and there `call`
/// takes a wait list and a place for the event.
macro_rules! hooks {
    (
        $call:ident $order:ident;
        $($name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $body:expr;)*
        @enqueue $($command:ident($($first:ident: $first_type:ty),*) = $command_body:expr;)*
    ) => {
        hooks! {
            $call;
            $($name($($parameter: $type),*) -> $result = $body;)*
            $($command(queue: Handle, $($first: $first_type,)* count: u32, waits: Handles, event: *mut Handle) -> i32 = {
                let $order = Order { queue, count, waits, event };
                let $call = &|count, waits, event| next!($command(queue, $($first,)* count, waits, event));
                $command_body
            };)*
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
            if table.$name.and(recorder().next.$name).is_some() {
                table.$name = Some($name);
            }
        )*}
    };
}

hooks! {
    call order;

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
        = memory::distrust(memory::created(call()));
    clCreateFromGLRenderbuffer(context: Handle, flags: u64, name: u32, code: Code) -> Handle = memory::created(call());
    clCreateFromGLTexture2D(context: Handle, flags: u64, target: u32, level: i32, name: u32, code: Code) -> Handle
        = memory::created(call());
    clCreateFromGLTexture3D(context: Handle, flags: u64, target: u32, level: i32, name: u32, code: Code) -> Handle
        = memory::created(call());
    clCreateFromGLTexture(context: Handle, flags: u64, target: u32, level: i32, name: u32, code: Code) -> Handle
        = memory::created(call());
    clSVMAlloc(context: Handle, flags: u64, size: usize, alignment: u32) -> Handle
        = shared::allocated(call(), context, flags, size);
    clSVMFree(context: Handle, start: Handle) -> () = {
        shared::freed(start);
        call()
    };
    clCreateSampler(context: Handle, normalized: u32, addressing: u32, filter: u32, code: Code) -> Handle
        = kernels::sampler_created(call());
    clCreateSamplerWithProperties(context: Handle, properties: *const u64, code: Code) -> Handle
        = kernels::sampler_created(call());

    clCreateProgramWithSource(context: Handle, count: u32, parts: *mut Text, lengths: Sizes, code: Code) -> Handle
        = programs::created(call(), Origin::Source);
    clCreateProgramWithIL(context: Handle, il: In, length: usize, code: Code) -> Handle
        = programs::created_from_module(call(), il.cast(), length);
    clSetProgramSpecializationConstant(program: Handle, id: u32, size: usize, value: In) -> i32
        = programs::specialised(call(), program, id, value.cast(), size);
    clCreateProgramWithBuiltInKernels(context: Handle, count: u32, devices: Handles, names: Text, code: Code) -> Handle
        = programs::created(call(), Origin::Opaque("the device's built-in kernels"));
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
        if code == 0 && next!(clCreateKernelsInProgram(program, 0, null_mut(), &mut total)) == 0 {
            list(made, room.min(total) as usize).iter().for_each(|&kernel| _ = kernels::created(kernel, None));
        }
        code
    };
    clSetKernelArg(kernel: Handle, index: u32, size: usize, value: In) -> i32
        = kernels::set(call(), kernel, index, || Slot::of_value(size, value));
    clSetKernelArgSVMPointer(kernel: Handle, index: u32, pointer: In) -> i32
        = kernels::set(call(), kernel, index, || Slot::of_pointer(pointer));
    clSetKernelExecInfo(kernel: Handle, name: u32, size: usize, value: In) -> i32 = {
        let code = call();
        if code == 0 && name == CL_KERNEL_EXEC_INFO_SVM_PTRS {
            state().kernels.entry(kernel.addr()).or_default().listed = list(value.cast(), size / size_of::<In>()).to_vec();
        }
        code
    };

    clEnqueueMapBuffer(queue: Handle, buffer: Handle, blocking: u32, flags: u64, start: usize, size: usize, count: u32,
        waits: Handles, event: *mut Handle, code: Code) -> Handle = {
        let mapped = call();
        memory::count_mapping(buffer, (!mapped.is_null()).into());
        collect_if(blocking, mapped)
    };

    clCreateUserEvent(context: Handle, code: Code) -> Handle = {
        let event = call();
        state().unset_user_events.extend((!event.is_null()).then_some(event.addr()));
        event
    };
    clSetUserEventStatus(event: Handle, status: i32) -> i32 = {
        let code = call();
        if code == 0 {
            let mut state = state();
            state.unset_user_events.remove(&event.addr());
            state.is_blocked = false;
        }
        code
    };
    clSetEventCallback(event: Handle, status: i32, callback: EventCallback, data: Handle) -> i32 = match callback {
        Some(callback) => order::set_callback(event, status, callback, data),
        None => call(),
    };
    clGetEventInfo(event: Handle, query: u32, room: usize, value: Handle, size: *mut usize) -> i32 = collect_oldest(call());
    clFinish(queue: Handle) -> i32 = collect(call());
    clWaitForEvents(count: u32, events: Handles) -> i32 = collect(call());
    clReleaseCommandQueue(queue: Handle) -> i32 = collect(call());
    clGetExtensionFunctionAddress(name: Text) -> Handle = extensions::fetched(&text(name), call());
    clGetExtensionFunctionAddressForPlatform(platform: Handle, name: Text) -> Handle
        = extensions::fetched(&text(name), call());

    @enqueue
    clEnqueueNDRangeKernel(kernel: Handle, axes: u32, offset: Sizes, global: Sizes, local: Sizes)
        = Call::new(order.queue, kernel, axes, [offset, global, local]).record(order, call);
    clEnqueueTask(kernel: Handle) = Call::new(order.queue, kernel, 1, [null(), &1, &1]).record(order, call);
    clEnqueueNativeKernel(function: Option<unsafe extern "C" fn(Handle)>, arguments: Handle, size: usize, used: u32,
        buffers: Handles, places: *mut In) = {
        state().has_unseen_commands = true;
        order.pass(call)
    };

    clEnqueueReadBuffer(buffer: Handle, blocking: u32, start: usize, size: usize, into: Handle)
        = collect_if(blocking, order.pass(call));
    clEnqueueReadImage(image: Handle, blocking: u32, origin: Sizes, region: Sizes, row: usize, slice: usize, into: Handle)
        = collect_if(blocking, order.pass(call));
    clEnqueueSVMMap(blocking: u32, flags: u64, start: Handle, size: usize) = collect_if(blocking, order.pass(call));

    clEnqueueWriteBuffer(to: Handle, blocking: u32, start: usize, size: usize, from: In) = memory::change(to, order, call);
    clEnqueueWriteBufferRect(to: Handle, blocking: u32, origin: Sizes, host_origin: Sizes, region: Sizes, row: usize,
        slice: usize, host_row: usize, host_slice: usize, from: In) = memory::change(to, order, call);
    clEnqueueCopyBuffer(from: Handle, to: Handle, from_start: usize, to_start: usize, size: usize)
        = memory::change(to, order, call);
    clEnqueueCopyBufferRect(from: Handle, to: Handle, from_origin: Sizes, to_origin: Sizes, region: Sizes,
        from_row: usize, from_slice: usize, to_row: usize, to_slice: usize) = memory::change(to, order, call);
    clEnqueueFillBuffer(to: Handle, pattern: In, pattern_size: usize, start: usize, size: usize)
        = memory::change(to, order, call);
    clEnqueueCopyImageToBuffer(from: Handle, to: Handle, origin: Sizes, region: Sizes, start: usize)
        = memory::change(to, order, call);
    clEnqueueUnmapMemObject(mapped: Handle, pointer: Handle) = {
        let code = memory::change(mapped, order, call);
        memory::count_mapping(mapped, -isize::from(code == 0));
        code
    };
    clEnqueueSVMMemcpy(blocking: u32, to: Handle, from: In, size: usize)
        = collect_if(blocking, memory::change(null_mut(), order, call));
    clEnqueueSVMMemFill(to: Handle, pattern: In, pattern_size: usize, size: usize)
        = memory::change(null_mut(), order, call);
    clEnqueueSVMFree(freed: u32, starts: *mut Handle, free: Free, data: Handle) = {
        // A function of the application's frees them itself, if at all.
        if free.is_none() {
            list(starts, freed as usize).iter().copied().for_each(shared::freed);
        }
        order.pass(call)
    };
}

fn collect_if<T>(blocking: u32, result: T) -> T {
    if blocking == 0 { result } else { collect(result) }
}
