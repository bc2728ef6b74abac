//! A kernel, and the machine code that has been made for it.

use crate::ir::Module;
use crate::launch::{Argument, Launch, NdRange};
use std::sync::Arc;

/// Why a kernel cannot be launched.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the kernel needs {needed} bytes of private memory for each work-item, and the limit is {limit}")]
    PrivateMemory { needed: u64, limit: u64 },
    #[error("out of memory: {0}")]
    OutOfMemory(#[from] std::io::Error),
    #[error("internal compiler error: {0}")]
    Internal(String),
}

/// A form of a kernel that `Kernel::describe` can print.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The IR as it comes from the source.
    Lowered,
    Optimised,
    Vectorised,
    Assembly,
}

/// Making one compiles nothing. It is `Send` and `Sync`, and is meant to be shared by every handle to the kernel.
pub struct Kernel {
    module: Module,
}

impl Kernel {
    pub fn new(module: Module) -> Arc<Self> {
        Arc::new(Self { module })
    }

    /// The bytes of local memory that the kernel declares, without that of its arguments.
    pub fn local_memory_size(&self) -> u64 {
        self.module.objects.len() as u64
    }

    /// The bytes of private arrays that each work-item declares.
    pub fn private_memory_size(&self) -> u64 {
        0
    }

    /// Picks machine code for these arguments, and compiles some if there is none. Any stack will do.
    pub fn prepare(self: &Arc<Self>, _range: &NdRange, _arguments: &[Argument<'_>]) -> Result<Launch, Error> {
        Err(Error::Internal("no back end".into()))
    }

    /// The kernel as text, compiled for any launch.
    pub fn describe(&self, _stage: Stage) -> Result<String, Error> {
        Ok(String::new())
    }
}
