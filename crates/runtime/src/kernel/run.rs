//! A kernel's launch as a task.

use super::watchdog;
use crate::command::Task;
use crate::memory::Snapshot;
use crate::{Context, Finding, Result, os, sandbox, settings};
use cranecl_clc_codegen::{FaultKind, Launch};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

pub struct Run {
    /// One for each part of the range whose groups are alike. Their pieces are numbered one after another.
    launches: SmallVec<[Launch; 1]>,
    shared: Option<Arc<Snapshot>>,
    print_limit: usize,
}

impl Run {
    #[inline]
    pub fn task(
        mut launches: SmallVec<[Launch; 1]>,
        shared: Option<Arc<Snapshot>>,
        print_limit: usize,
    ) -> Box<dyn Task> {
        launches.iter_mut().for_each(|launch| launch.shared = shared.as_ref().map(|shared| shared.ranges.clone()));
        let run = Self { launches, shared, print_limit };
        if settings::timeout().is_some() { Box::new(Timed(Arc::new(run))) } else { Box::new(run) }
    }

    pub fn stop(&self) {
        self.launches.iter().for_each(Launch::stop);
    }
}

impl Task for Run {
    fn pieces(&self) -> u64 {
        self.launches.iter().map(Launch::piece_count).sum()
    }

    fn estimate(&self) -> Option<Duration> {
        // A kernel that may be waiting for the host must never be taken for short, and run on the host's thread.
        let may_wait = self.shared.as_ref().is_some_and(|shared| shared.has_atomics);
        if may_wait { None } else { self.launches.iter().map(Launch::estimate).sum() }
    }

    fn run(&self, pieces: Range<u64>) -> Result<()> {
        sandbox::run(|| {
            let Range { mut start, mut end } = pieces;
            for launch in &self.launches {
                let count = launch.piece_count();
                if start < end.min(count) {
                    // SAFETY: the command keeps the memory of every argument alive, and this task the shared memory.
                    unsafe { launch.run(start..end.min(count)) };
                }
                (start, end) = (start.saturating_sub(count), end.saturating_sub(count));
            }
        })
    }

    fn finish(&self, context: &Context) -> bool {
        let (mut room, mut has_succeeded) = (self.print_limit, true);
        for launch in &self.launches {
            let outcome = launch.finish();
            let printed = &outcome.printed[..outcome.printed.len().min(room)];
            if !printed.is_empty() {
                os::print(printed);
                room -= printed.len();
            }
            for fault in &outcome.faults {
                Finding::of_fault(launch, fault).iter().for_each(Finding::record);
                match settings::timeout().filter(|_| fault.kind == FaultKind::Stopped) {
                    Some(limit) => context.report(&format!("{} (CRANECL_TIMEOUT is {limit:?})", fault.message)),
                    None => context.report(&fault.message),
                }
            }
            has_succeeded &= !outcome.failed;
        }
        has_succeeded
    }
}

/// A run that the watchdog stops if it takes too long.
struct Timed(Arc<Run>);

impl Task for Timed {
    fn pieces(&self) -> u64 {
        self.0.pieces()
    }

    fn estimate(&self) -> Option<Duration> {
        self.0.estimate()
    }

    fn start(&self) {
        watchdog::watch(self.0.clone());
    }

    fn run(&self, pieces: Range<u64>) -> Result<()> {
        self.0.run(pieces)
    }

    fn finish(&self, context: &Context) -> bool {
        watchdog::forget(&self.0);
        self.0.finish(context)
    }
}
