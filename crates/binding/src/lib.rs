//! Safe OpenCL for any driver.
//!
//! ```
//! use cranecl_binding::{Buffer, Context, Device};
//!
//! let context = Context::new(&[Device::fastest()?])?;
//! let queue = context.queue()?;
//! let source = "kernel void scale(global float *v, float by) { v[get_global_id(0)] *= by; }";
//! let mut scale = context.build(source)?.kernel("scale")?;
//! let values = Buffer::from_slice(&context, &[1.0f32, 2.0, 3.0])?;
//! scale.set_args((&values, 10.0f32))?;
//! // SAFETY: there is one work-item for each element.
//! unsafe { queue.launch(&scale, values.len())? };
//! assert_eq!(queue.read_to_vec(&values)?, [10.0, 20.0, 30.0]);
//! # Ok::<(), cranecl_binding::Error>(())
//! ```
//!
//! Three things are `unsafe`, because a vendor's driver cannot make them sound: [`Queue::launch`],
//! [`Program::with_binaries`] and [`Library::open`]. Every object is `Send`, all but [`Kernel`] are `Sync`, and they may
//! be dropped in any order on any thread.
//!
//! The `embedded` feature links cranecl's own driver in, so that no driver has to be installed.

mod api;
mod constants;
mod context;
mod device;
mod element;
mod error;
mod event;
mod filter;
mod gl;
mod handle;
mod info;
mod kernel;
mod library;
mod memory;
mod pending;
mod platform;
mod pool;
mod program;
mod queue;
mod sampler;

pub use api::Api;
pub use constants::*;
pub use context::Context;
pub use device::{Device, Partition};
pub use element::{Element, Scalar, VectorType};
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, Profile, Status, UserEvent};
pub use filter::Filter;
pub use gl::GlContext;
pub use half::f16;
pub use info::{NameVersion, Version};
pub use kernel::{Argument, Arguments, Bytes, Kernel, Local, Null, Parameter, Untyped};
pub use library::Library;
pub use memory::{AnySvm, AtomicElement, Atomics, Grain, Svm, SvmPointer};
pub use memory::{Buffer, BufferBuilder, Image, ImageFormat, Mapping, MappingMut, Memory, Region, Shape};
pub use opencl_sys as sys;
pub use pending::Pending;
pub use platform::Platform;
pub use pool::QueuePool;
pub use program::{Program, ProgramBuilder};
pub use queue::{Color, CommandBuffer, Layout, Mode, NdRange, Queue, Recorder, Tracked, Transfer, Untracked};
pub use sampler::Sampler;

/// Locks a mutex whose contents are valid at every step, so that a panic elsewhere does not spoil them.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Runs the user's code on a driver's thread. The panic hook has reported a panic, which must not unwind into C.
fn in_callback(callback: impl FnOnce()) {
    drop(std::panic::catch_unwind(std::panic::AssertUnwindSafe(callback)));
}
