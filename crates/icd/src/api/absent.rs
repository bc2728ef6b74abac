//! Entry points of optional features that no device has, with the errors that the specification gives for that.

use super::prelude::*;

fn lacks<T>(feature: &str) -> Result<T> {
    refuse!(InvalidOperation, "no device supports {feature}")
}

const SVM: &str = "shared virtual memory";

constructors!(
    fn clCreatePipe(
        _context: Ref<Context>,
        _flags: u64,
        _size: u32,
        _packets: u32,
        _list: In<isize>,
    ) -> Result<Ref<Memory>> {
        lacks("pipes")
    }

    fn clCreateProgramWithIL(_context: Ref<Context>, _il: In<c_void>, _length: usize) -> Result<Ref<Program>> {
        lacks("an intermediate language")
    }
);

queries!(
    fn clGetPipeInfo(_pipe: Ref<Memory>, _query: u32) -> Result<Answer> {
        refuse!(InvalidMemObject, "the memory object is not a pipe")
    }

    fn clGetKernelSubGroupInfo(
        _kernel: Ref<Kernel>,
        _device: cl_device_id,
        _query: u32,
        _input_size: usize,
        _input: In<c_void>,
    ) -> Result<Answer> {
        lacks("sub-groups")
    }
);

calls!(
    fn clSetDefaultDeviceCommandQueue(
        _context: Ref<Context>,
        _device: Ref<Device>,
        _queue: cl_command_queue,
    ) -> Result<()> {
        lacks("queues on the device")
    }

    fn clSetProgramReleaseCallback(
        _program: Ref<Program>,
        _notify: Callback<super::context::Destructor>,
        _data: UserData,
    ) -> Result<()> {
        lacks("program-scope destructors")
    }

    fn clSetProgramSpecializationConstant(
        _program: Ref<Program>,
        _id: u32,
        _size: usize,
        _value: In<c_void>,
    ) -> Result<()> {
        lacks("an intermediate language")
    }

    fn clSetKernelArgSVMPointer(_kernel: Ref<Kernel>, _index: u32, _pointer: *const c_void) -> Result<()> {
        lacks(SVM)
    }

    fn clSetKernelExecInfo(_kernel: Ref<Kernel>, _name: u32, _size: usize, _value: In<c_void>) -> Result<()> {
        lacks(SVM)
    }
);

commands!(
    fn clEnqueueSVMFree(
        _queue: &runtime::Queue,
        _count: u32,
        _pointers: Out<*mut c_void>,
        _free: Callback<unsafe extern "C" fn(cl_command_queue, u32, *mut *mut c_void, *mut c_void)>,
        _data: UserData,
    ) -> Result<Submission> {
        lacks(SVM)
    }

    fn clEnqueueSVMMemcpy(
        _queue: &runtime::Queue,
        _blocks: bool,
        _target: Out<c_void>,
        _source: In<c_void>,
        _size: usize,
    ) -> Result<Submission> {
        lacks(SVM)
    }

    fn clEnqueueSVMMemFill(
        _queue: &runtime::Queue,
        _target: Out<c_void>,
        _pattern: In<c_void>,
        _length: usize,
        _size: usize,
    ) -> Result<Submission> {
        lacks(SVM)
    }

    fn clEnqueueSVMMap(
        _queue: &runtime::Queue,
        _blocks: bool,
        _flags: u64,
        _pointer: *mut c_void,
        _size: usize,
    ) -> Result<Submission> {
        lacks(SVM)
    }

    fn clEnqueueSVMUnmap(_queue: &runtime::Queue, _pointer: *mut c_void) -> Result<Submission> {
        lacks(SVM)
    }

    fn clEnqueueSVMMigrateMem(
        _queue: &runtime::Queue,
        _count: u32,
        _pointers: Pointers<c_void>,
        _sizes: In<usize>,
        _flags: u64,
    ) -> Result<Submission> {
        lacks(SVM)
    }
);

c_function! {
    fn clSVMAlloc(_context: cl_context, _flags: u64, _size: usize, _alignment: u32) -> *mut c_void {
        std::ptr::null_mut()
    }
}

c_function! {
    fn clSVMFree(_context: cl_context, _pointer: *mut c_void) -> () {}
}
