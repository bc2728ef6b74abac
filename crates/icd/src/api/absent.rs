//! Entry points of optional features that no device has, with the errors that the specification gives for that.

use super::prelude::*;

fn lacks<T>(feature: &str) -> Result<T> {
    refuse!(InvalidOperation, "no device supports {feature}")
}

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
);

queries!(
    fn clGetPipeInfo(_pipe: Ref<Memory>, _query: u32) -> Result<Answer> {
        refuse!(InvalidMemObject, "the memory object is not a pipe")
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
);
