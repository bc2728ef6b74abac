//! One run of a kernel over a range.

use crate::check::{Check, Watch};
use crate::compile::{Recipe, Variant};
use crate::geometry::Geometry;
use crate::ir::SourceLine;
use crate::kernel::{Error, Kernel, Stage};
use crate::worker;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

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
    /// Every write to that memory is stray, since the host's pages may not allow it.
    pub is_protected: bool,
    /// A value, a sampler or an image's descriptor: exactly the parameter's size.
    pub bytes: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    /// It gave zero. The command succeeds.
    StrayRead,
    /// By a check. The command succeeds.
    Found(Check),
    /// A write outside an image was dropped. The command succeeds, since GPUs do the same and programs rely on it.
    StrayPixel,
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
    /// The other side of a race, or where an uninitialised value comes from.
    pub related: Option<SourceLine>,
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

/// The header's words, as `frame` lays them out.
pub(crate) type Header = smallvec::SmallVec<[u64; 40]>;

/// What the workers have had to say.
#[derive(Default)]
pub(crate) struct Report {
    pub failed: bool,
    pub faults: Vec<Fault>,
    /// With the first piece of the call that printed it, so that the order does not depend on the threads.
    pub printed: Vec<(u64, Vec<u8>)>,
}

/// It owns a copy of the arguments' bytes, and is `Send` and `Sync`.
pub struct Launch {
    pub(crate) kernel: Arc<Kernel>,
    pub(crate) header: Header,
    pub(crate) geometry: Geometry,
    /// The address and size of each allocation of shared virtual memory, in rising order. The kernel may follow a pointer
    /// that it has loaded into any of them.
    pub shared: Option<Arc<[(usize, u64)]>>,
    first: Arc<Variant>,
    /// The code that has taken over.
    better: OnceLock<Arc<Variant>>,
    /// Whether earlier launches say anything about this one's time.
    is_familiar: bool,
    /// The pieces that have run, and their nanoseconds.
    progress: [AtomicU64; 2],
    pub(crate) is_stopped: AtomicBool,
    pub(crate) printed_bytes: AtomicU64,
    report: Mutex<Report>,
    /// For a checked kernel, what is known of the memory of each argument. It may be left empty.
    pub watches: Vec<Watch>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Launch {
    pub(crate) fn new(
        kernel: Arc<Kernel>,
        header: Header,
        geometry: Geometry,
        first: Arc<Variant>,
        is_familiar: bool,
    ) -> Self {
        let (better, progress, is_stopped, printed_bytes, report, watches) = Default::default();
        Self {
            kernel,
            header,
            geometry,
            shared: None,
            first,
            is_familiar,
            better,
            progress,
            is_stopped,
            printed_bytes,
            report,
            watches,
        }
    }

    pub fn kernel_name(&self) -> &str {
        self.kernel.name()
    }

    /// How many pieces the launch has that can run apart: work-groups, or parts of rows if the kernel cannot tell.
    /// A checked launch is one piece.
    pub fn piece_count(&self) -> u64 {
        if self.kernel.instrumented.is_some() { 1 } else { self.geometry.piece_count() }
    }

    /// How long the whole launch should take on one thread, going by earlier ones. It is `None` if there were none,
    /// or if the kernel has loops and its arguments have changed.
    pub fn estimate(&self) -> Option<Duration> {
        let pace = self.first.pace.load(Relaxed);
        (self.is_familiar && pace > 0)
            .then(|| Duration::from_nanos(pace.saturating_mul(self.geometry.item_count()) >> PACE_BITS))
    }

    /// Runs some pieces on this thread, which needs 16 MB of stack and the default floating-point modes. Any number
    /// of threads may do so at once. A kernel that has become hot changes to better code between calls.
    ///
    /// # Safety
    /// The memory of every argument, and all of `shared`, must be valid for reads and writes.
    pub unsafe fn run(&self, pieces: Range<u64>) {
        let (variant, count) = (self.better.get().unwrap_or(&self.first), pieces.end - pieces.start);
        if self.is_stopped.load(Relaxed) {
            return;
        }
        let started = Instant::now();
        // SAFETY: the caller vouches for the arguments.
        unsafe { worker::run(self, variant, pieces) };
        let time = started.elapsed().as_nanos() as u64;
        if !Arc::ptr_eq(variant, &self.first) {
            return;
        }
        let (done, time) =
            (self.progress[0].fetch_add(count, Relaxed) + count, self.progress[1].fetch_add(time, Relaxed) + time);
        let left = self.piece_count().saturating_sub(done);
        if variant.is_provisional
            && left > 0
            && let Some(better) =
                self.kernel.improve_during(&self.header, variant, (time / done.max(1)).saturating_mul(left))
        {
            self.better.get_or_init(|| better);
        }
    }

    /// Makes the calls of `run`, present and future, return soon, and fails the launch. Endless loops are only left
    /// after `make_loops_stoppable`.
    pub fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    /// The kernel as text, compiled with what the launch's first code assumes.
    pub fn describe(&self, stage: Stage) -> Result<String, Error> {
        self.kernel.compilation(self.first.recipe, self.first.assumptions.clone()).describe(stage)
    }

    /// How the code that would run the next piece was made, and how many lanes it has.
    pub fn recipe(&self) -> Recipe {
        let variant = self.better.get().unwrap_or(&self.first);
        Recipe { lanes: Some(variant.plan.lanes), ..variant.recipe }
    }

    pub(crate) fn report(&self) -> MutexGuard<'_, Report> {
        lock(&self.report)
    }

    /// Call it once, after every `run` has returned.
    pub fn finish(&self) -> Outcome {
        let [done, time] = self.progress.each_ref().map(|count| count.load(Relaxed));
        let items = u128::from(done) * u128::from(self.geometry.item_count()) / u128::from(self.piece_count());
        if let Some(pace) = (u128::from(time) << PACE_BITS).checked_div(items) {
            self.first.pace.store((pace as u64).max(1), Relaxed);
            self.first.busy.fetch_add(time, Relaxed);
        }
        let Report { failed, mut faults, mut printed } = std::mem::take(&mut *self.report());
        let was_cut_short = self.is_stopped.load(Relaxed);
        if was_cut_short && !failed {
            let message = format!("kernel '{}' was stopped", self.kernel.name());
            faults.push(Fault { kind: FaultKind::Stopped, line: SourceLine::default(), related: None, message });
        }
        printed.sort_by_key(|output| output.0);
        Outcome {
            failed: failed || was_cut_short,
            faults,
            printed: printed.into_iter().flat_map(|output| output.1).collect(),
        }
    }
}

/// A pace is the nanoseconds for this power of two of work-items.
const PACE_BITS: u32 = 10;

pub(crate) static ARE_LOOPS_STOPPABLE: AtomicBool = AtomicBool::new(false);

/// Makes all kernels that are compiled from now on check for `Launch::stop` in their loops, and keep all their guards.
pub fn make_loops_stoppable() {
    ARE_LOOPS_STOPPABLE.store(true, Relaxed);
}
