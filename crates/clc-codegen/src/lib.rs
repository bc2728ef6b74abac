//! Checked OpenCL C to vectorised machine code.

mod emit;
pub mod image;
pub mod ir;
mod kernel;
mod launch;
mod library;
mod lower;
mod printf;
mod program;

pub use kernel::{Error, Kernel, Stage};
pub use launch::{Argument, Fault, FaultKind, Launch, NdRange, Outcome, PRINTF_BUFFER_SIZE, make_loops_stoppable};
pub use library::MAX_GROUP_SIZE;
pub use program::{KernelInfo, LinkError, ParameterInfo, ParameterKind, Program};
