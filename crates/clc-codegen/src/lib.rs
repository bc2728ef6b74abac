//! Checked OpenCL C to vectorised machine code.

pub mod image;
pub mod ir;
mod kernel;
mod launch;
mod lower;
mod program;

pub use kernel::{Error, Kernel, Stage};
pub use launch::{Argument, Fault, FaultKind, Launch, NdRange, Outcome, PRINTF_BUFFER_SIZE, make_loops_stoppable};
pub use program::{KernelInfo, LinkError, ParameterInfo, ParameterKind, Program};
