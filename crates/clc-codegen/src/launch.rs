//! One run of a kernel over a range.

use crate::ir::SourceLine;
use std::ops::Range;
use std::time::Duration;

/// Unused dimensions have offset 0 and sizes 1. Each global size is a positive multiple of its local size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u64; 3],
}

/// What is given for one of a kernel's parameters.
#[derive(Clone, Copy, Debug, Default)]
pub struct Argument<'a> {
    /// Where a buffer or an image's pixels start: 0 for a null buffer, and for anything else.
    pub address: usize,
    /// The size of that memory, or of a `local` argument.
    pub size: u64,
    /// A value, a sampler or an image's descriptor: exactly the parameter's size.
    pub bytes: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    /// It gave zero. The command succeeds.
    StrayRead,
    /// It was dropped. This and the kinds below fail the command.
    StrayWrite,
    /// `Launch::stop` ended a loop.
    Stopped,
    OutOfMemory,
}

/// The first time that something went wrong on a line.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub line: SourceLine,
    /// A whole report, with the kernel, the line, the object, the index, the length and the work-item.
    pub message: String,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub failed: bool,
    /// Only those on lines for which no earlier launch of the kernel reported the same kind.
    pub faults: Vec<Fault>,
    /// What `printf` wrote: at most `PRINTF_BUFFER_SIZE` bytes.
    pub printed: Vec<u8>,
}

pub const PRINTF_BUFFER_SIZE: usize = 16 << 20;

/// It owns a copy of the arguments' bytes, and is `Send` and `Sync`.
pub struct Launch {}

impl Launch {
    /// Work-groups are numbered from 0, with the first dimension changing fastest.
    pub fn group_count(&self) -> u64 {
        0
    }

    /// How long the whole launch should take on one thread, going by earlier ones. It is `None` if there were none,
    /// or if the kernel has loops and its arguments have changed.
    pub fn estimate(&self) -> Option<Duration> {
        None
    }

    /// Runs some work-groups on this thread, which needs about 128 KB of stack and the default floating-point modes.
    /// Any number of threads may do so at once. Each call costs some tens of nanoseconds; a kernel that has become hot
    /// changes to better code during or between them.
    ///
    /// # Safety
    /// The memory of every argument must be valid for reads and writes.
    pub unsafe fn run(&self, _groups: Range<u64>) {}

    /// Makes the calls of `run`, present and future, return soon, and fails the launch. Endless loops are only left
    /// after `make_loops_stoppable`.
    pub fn stop(&self) {}

    /// Call it once, after every `run` has returned.
    pub fn finish(&self) -> Outcome {
        Outcome::default()
    }
}

/// Makes all kernels that are compiled from now on check for `Launch::stop` in their loops, at a small cost.
pub fn make_loops_stoppable() {}
