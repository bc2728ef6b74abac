//! Keeps commands away from memory that Rust has a reference to.
//!
//! Commands that race with one another only leave unspecified bytes, which every `Element` allows. A mapping is
//! different, since it is a slice. So an allocation records which ranges are mapped, to refuse commands on them, and
//! which queues have used it, so that a new mapping can wait for them.

use super::Memory;
use super::svm::Allocation;
use crate::queue::{Shared, Timeline};
use crate::{Error, Result, Status, lock};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A call that enqueues a command is in progress.
    Command,
    MapForReading,
    MapForWriting,
}

#[derive(Debug, Default)]
pub(crate) struct Usage {
    /// The address of a member of `timelines` while nothing is mapped, or zero. A launch on it has nothing to record.
    recent: AtomicUsize,
    state: Mutex<State>,
    /// Shared virtual memory, which no command keeps alive.
    allocation: Option<Arc<Allocation>>,
}

impl Usage {
    pub(super) fn owning(allocation: Allocation) -> Self {
        Self { recent: AtomicUsize::new(0), state: Mutex::default(), allocation: Some(Arc::new(allocation)) }
    }
}

impl Drop for Usage {
    fn drop(&mut self) {
        let Some(allocation) = &self.allocation else { return };
        for timeline in &lock(&self.state).timelines {
            // If the driver will not say when the commands have ended, the memory is never freed.
            let kept = std::mem::ManuallyDrop::new(allocation.clone());
            let let_go = move |_| drop(std::mem::ManuallyDrop::into_inner(kept));
            drop(timeline.marker().and_then(|marker| match marker.status()? {
                status if status.has_ended() => {
                    let_go(status);
                    Ok(())
                }
                _ => marker.on(Status::Complete, let_go),
            }));
        }
    }
}

#[derive(Debug, Default)]
struct State {
    claims: Vec<(Range<usize>, Purpose)>,
    timelines: Vec<Arc<Timeline>>,
}

/// The right to use some bytes of an allocation.
#[derive(Debug)]
pub(crate) struct Claim<'a> {
    usage: &'a Usage,
    entry: (Range<usize>, Purpose),
}

impl Memory {
    /// Claims some of this object's bytes for a command or a mapping on `queue`.
    pub(crate) fn claim(&self, queue: &Shared, bytes: Range<usize>, purpose: Purpose) -> Result<Claim<'_>> {
        self.handle.raw_for(queue.handle.api)?;
        let wanted = self.bytes.start + bytes.start..self.bytes.start + bytes.end;
        let mut state = lock(&self.usage.state);
        let conflicts = |(held, other): &&(Range<usize>, Purpose)| {
            held.start < wanted.end
                && wanted.start < held.end
                && (purpose != *other || purpose == Purpose::MapForWriting)
        };
        if let Some((held, other)) = state.claims.iter().find(conflicts) {
            let state = if *other == Purpose::Command { "in use on another thread" } else { "mapped" };
            return Err(Error::refused(format!("bytes {held:?} of the memory object are {state}")));
        }
        if !state.timelines.iter().any(|timeline| Arc::ptr_eq(timeline, &queue.timeline)) {
            state.timelines.retain(|timeline| !timeline.is_over());
            state.timelines.push(queue.timeline.clone());
        }
        state.claims.push((wanted.clone(), purpose));
        let unmapped = state.claims.iter().all(|(_, purpose)| *purpose == Purpose::Command);
        self.usage.recent.store(if unmapped { Arc::as_ptr(&queue.timeline).addr() } else { 0 }, Ordering::Relaxed);
        Ok(Claim { usage: &self.usage, entry: (wanted, purpose) })
    }

    /// Claims all of it for a command.
    pub(crate) fn claim_all(&self, queue: &Shared) -> Result<Claim<'_>> {
        self.claim(queue, 0..self.bytes.len(), Purpose::Command)
    }

    /// Records a launch. It holds no claim: the launch's caller promises that no other thread is mapping.
    #[inline]
    pub(crate) fn note_launch(&self, queue: &Shared) -> Result<()> {
        if self.usage.recent.load(Ordering::Relaxed) == Arc::as_ptr(&queue.timeline).addr() {
            return Ok(());
        }
        self.claim_all(queue).map(drop)
    }
}

impl Claim<'_> {
    /// Waits for the commands so far of every queue that has used the allocation, unless `queue` itself will.
    pub fn wait_for_earlier_commands(&self, queue: &Shared) -> Result<()> {
        let timelines = lock(&self.usage.state).timelines.clone();
        let ordered = |timeline: &Arc<Timeline>| queue.in_order && Arc::ptr_eq(timeline, &queue.timeline);
        timelines.iter().filter(|timeline| !ordered(timeline)).try_for_each(|timeline| timeline.wait())
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.usage.state);
        if let Some(index) = state.claims.iter().position(|entry| *entry == self.entry) {
            state.claims.swap_remove(index);
        }
    }
}
