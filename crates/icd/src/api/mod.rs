//! The entry points, by the kind of object that they are about.

pub mod absent;
pub mod buffer;
pub mod context;
pub mod device;
pub mod event;
pub mod gl;
pub mod image;
pub mod kernel;
pub mod launch;
pub mod memory;
pub mod platform;
pub mod program;
pub mod queue;
pub mod recording;
pub mod sampler;
pub mod shared;
pub mod spirv;
pub mod sub_group;

/// What nearly every entry point uses.
mod prelude {
    pub use super::queue::Submission;
    pub use crate::answer::*;
    pub use crate::handle::Ref;
    pub use crate::objects::*;
    pub use crate::parameter::{Callback, In, Out, Pointers, UserData, objects, pairs};
    pub use cranecl_runtime::{self as runtime, Code, Command, Result, error, refuse, require};
    pub use opencl_sys::*;
    pub use std::ffi::{c_char, c_void};
}
