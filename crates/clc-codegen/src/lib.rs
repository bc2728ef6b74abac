//! Checked OpenCL C to vectorised machine code.

mod backend;
pub mod check;
mod compile;
mod emit;
mod facts;
mod frame;
mod geometry;
mod host;
pub mod image;
pub mod ir;
mod kernel;
mod launch;
mod legalise;
mod library;
mod lower;
mod opt;
mod printf;
mod profiling;
mod program;
mod stack;
mod sub_groups;
mod tiers;
mod vectorise;
mod worker;

pub use backend::Backend;
pub use compile::Recipe;
pub use kernel::{Error, Kernel, Stage};
pub use launch::{Argument, Fault, FaultKind, Launch, NdRange, Outcome, PRINTF_BUFFER_SIZE, make_loops_stoppable};
pub use library::MAX_GROUP_SIZE;
pub use opt::Effort;
pub use profiling::{NewCode, observe_code};
pub use program::{KernelInfo, LinkError, ParameterInfo, ParameterKind, Part, Program};
pub use sub_groups::LARGEST_GROUP;
pub use tiers::force_backend;

/// The most bytes of local memory that a device may offer.
pub const LARGEST_LOCAL_MEMORY: u64 = 64 << 20;
