//! Checked OpenCL C to vectorised machine code.

pub mod ir;
mod kernel;
mod launch;

pub use kernel::{Error, Kernel, Stage};
pub use launch::{Argument, Fault, FaultKind, Launch, NdRange, Outcome, PRINTF_BUFFER_SIZE, make_loops_stoppable};
