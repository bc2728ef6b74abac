//! Buffers and images, and what they have in common.

mod buffer;
mod image;
mod mapping;
mod svm;
mod usage;

pub use buffer::{Buffer, BufferBuilder};
pub use image::{Image, ImageFormat, Region, Shape};
pub use mapping::{Mapping, MappingMut};
pub use svm::{AnySvm, AtomicElement, Atomics, Grain, Svm, SvmPointer};
pub(crate) use usage::{Claim, Purpose};

use crate::api::call;
use crate::handle::{Handle, kind, raw_access};
use crate::info::queries;
use crate::{Error, MemoryFlags, MemoryType, Result, in_callback};
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;
use usage::Usage;

/// What buffers and images dereference to.
#[derive(Debug)]
pub struct Memory {
    pub(crate) handle: Handle<kind::Memory>,
    /// Shared by all the objects over one allocation.
    pub(crate) usage: Arc<Usage>,
    /// The bytes of the allocation that this object covers.
    pub(crate) bytes: Range<usize>,
}

impl Memory {
    pub(crate) fn whole(handle: Handle<kind::Memory>, size: usize) -> Arc<Self> {
        Arc::new(Self { handle, usage: Arc::default(), bytes: 0..size })
    }

    /// Calls back, on any thread, when the driver frees the object: after its last handle and its last command.
    pub fn on_destruction<F: FnOnce() + Send + 'static>(&self, callback: F) -> Result<()> {
        self.hand_over(Box::new(callback)).map_err(|(error, _)| error)
    }

    /// Gives the callback to the driver, or back to the caller.
    fn hand_over<F: FnOnce() + Send + 'static>(&self, callback: Box<F>) -> std::result::Result<(), (Error, Box<F>)> {
        unsafe extern "C" fn run<F: FnOnce()>(_: opencl_sys::cl_mem, callback: *mut c_void) {
            // SAFETY: this is the box from below, and the driver calls once.
            in_callback(unsafe { Box::from_raw(callback.cast::<F>()) });
        }

        let callback = Box::into_raw(callback);
        // SAFETY: the box is the driver's unless the call fails.
        unsafe {
            call!(self.api(), clSetMemObjectDestructorCallback(self.raw(), Some(run::<F>), callback.cast()))
                .map_err(|error| (error, Box::from_raw(callback)))
        }
    }

    raw_access!(cl_mem, handle);

    queries! { clGetMemObjectInfo;
        kind: MemoryType = CL_MEM_TYPE,
        flags: MemoryFlags = CL_MEM_FLAGS,
        size: usize = CL_MEM_SIZE,
        offset: usize = CL_MEM_OFFSET,
        map_count: u32 = CL_MEM_MAP_COUNT,
        reference_count: u32 = CL_MEM_REFERENCE_COUNT,
    }
}

/// The flags for the driver. The binding alone decides what is done with a host pointer.
fn flags_with(flags: MemoryFlags, host: MemoryFlags) -> Result<MemoryFlags> {
    if flags.intersects(MemoryFlags::USE_HOST_PTR | MemoryFlags::COPY_HOST_PTR) {
        return Err(Error::refused("USE_HOST_PTR and COPY_HOST_PTR follow from the constructor, and cannot be given"));
    }
    Ok(flags | host)
}
