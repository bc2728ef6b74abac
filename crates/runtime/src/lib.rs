//! Devices, memory, programs, queues and events of the cranecl OpenCL driver.
//!
//! Objects follow OpenCL's rules and fail with its error codes, but are shared through `Arc` and know no C handles.
//! Work is described by a [`Command`], ordered by a [`Queue`] and tracked by an [`Event`].

mod command;
mod context;
mod device;
mod error;
mod event;
mod executor;
mod findings;
pub mod gl;
mod kernel;
mod memory;
mod os;
mod profile;
mod program;
mod queue;
mod recording;
mod sandbox;
mod settings;
pub mod sync;
mod transfer;

pub use command::Command;
pub use context::{Context, Listener, log};
pub use cranecl_clc_codegen::check::{Check, Checks};
pub use cranecl_clc_codegen::image::{Addressing, Filter, Format, Sampler};
pub use cranecl_clc_codegen::{KernelInfo, ParameterInfo, ParameterKind};
pub use cranecl_clc_frontend::types::{Access, AddressSpace, ImageKind};
pub use cranecl_clc_frontend::{Version, spirv};
pub use device::{Device, Partition};
pub use error::{Code, Error, Result};
pub use event::{Event, Status, UserEvent};
pub use findings::{Finding, Location, conclude_checks};
pub use kernel::{Argument, Kernel, Range};
pub use memory::{HostPointer, Image, ImageShape, MapAccess, Memory, MemoryFlags, Pitches, Window};
pub use os::now;
pub use profile::{DeviceType, LocalMemoryType, Profile, SvmCapabilities};
pub use program::{BinaryType, BuildInfo, BuildStatus, Program};
pub use queue::{Queue, QueueProperties};
pub use recording::Recording;
