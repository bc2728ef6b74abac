//! Events: the nodes of the graph of commands.
//!
//! An event *ends* when its status becomes complete or an error. It *settles* after its callbacks have returned, and
//! only then lets its successors start and its waiters go.

use crate::command::{Command, Task};
use crate::queue::Timeline;
use crate::sync::Lock;
use crate::{Code, Result, executor, os, require};
use smallvec::SmallVec;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, PoisonError};

/// An execution status, with OpenCL's values: it only ever falls, and an error is negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Status(pub i32);

impl Status {
    pub const QUEUED: Self = Self(3);
    pub const SUBMITTED: Self = Self(2);
    pub const RUNNING: Self = Self(1);
    pub const COMPLETE: Self = Self(0);

    pub fn is_error(self) -> bool {
        self < Self::COMPLETE
    }
}

impl From<Code> for Status {
    fn from(code: Code) -> Self {
        Self(code as i32)
    }
}

type Callback = (Status, Box<dyn FnOnce(Status) + Send>);

/// Events whose commands can start.
pub(crate) type Ready = SmallVec<[Arc<Event>; 2]>;

/// Where a command stands in its queue.
pub(crate) struct Place {
    pub timeline: Arc<Timeline>,
    pub number: u64,
    /// Whether it waits for all commands with lower numbers.
    pub follows_all: bool,
}

#[derive(Default)]
struct State {
    command: Command,
    /// With each, whether it fails if this event does.
    successors: SmallVec<[(Arc<Event>, bool); 1]>,
    callbacks: Vec<Callback>,
    has_sleepers: bool,
}

pub struct Event {
    /// `None` for a user event.
    place: Option<Place>,
    status: AtomicI32,
    settled: AtomicBool,
    /// The unsettled events that it waits for, and one more while it is being enqueued.
    blockers: AtomicUsize,
    /// Whether an event in its wait list has failed.
    doomed: AtomicBool,
    /// When it was queued, submitted, started and ended.
    times: Option<[AtomicU64; 4]>,
    forks: u32,
    state: Lock<State>,
    settling: Condvar,
}

thread_local! {
    /// The ended event whose callbacks this thread is in.
    static CALLING_BACK: Cell<*const Event> = const { Cell::new(std::ptr::null()) };
}

impl Event {
    pub(crate) fn new(place: Option<Place>, command: Command, profiled: bool) -> Arc<Self> {
        Arc::new(Self {
            status: AtomicI32::new(if place.is_some() { Status::QUEUED } else { Status::SUBMITTED }.0),
            place,
            settled: AtomicBool::new(false),
            blockers: AtomicUsize::new(1),
            doomed: AtomicBool::new(false),
            times: profiled.then(|| [os::now(), 0, 0, 0].map(AtomicU64::new)),
            forks: os::forks(),
            state: Lock::new(State { command, ..State::default() }),
            settling: Condvar::new(),
        })
    }

    pub fn status(&self) -> Status {
        self.is_settled();
        Status(self.status.load(Ordering::Acquire))
    }

    /// When the command was queued, submitted, started and ended, by [`crate::now`].
    pub fn times(&self) -> Result<[u64; 4]> {
        let Some(times) = &self.times else {
            crate::refuse!(ProfilingInfoNotAvailable, "the event is not from a queue with profiling enabled");
        };
        let status = self.status();
        require!(status == Status::COMPLETE, ProfilingInfoNotAvailable, "the command's status is {}", status.0);
        Ok(times.each_ref().map(|time| time.load(Ordering::Relaxed)))
    }

    /// Calls `callback` once the status is `trigger` or later, with `trigger` or the error. That may be at once.
    pub fn on_status(&self, trigger: Status, callback: impl FnOnce(Status) + Send + 'static) {
        let mut state = self.state.lock();
        let status = self.status();
        if status > trigger {
            state.callbacks.push((trigger, Box::new(callback)));
        } else {
            drop(state);
            callback(if status.is_error() { status } else { trigger });
        }
    }

    /// Returns the final status. Meanwhile this thread works on the commands that it is waiting for.
    pub fn wait(&self) -> Status {
        if !self.is_settled() {
            // A callback that blocks may be waiting for the successors of its own event.
            // SAFETY: `end` borrows the event for as long as the pointer is set.
            if let Some(calling) = unsafe { CALLING_BACK.replace(std::ptr::null()).as_ref() } {
                executor::start(calling.settle());
            }
            executor::help_until_settled(self);
        }
        if !self.is_settled() {
            let mut state = self.state.lock();
            while !self.is_settled() {
                state.has_sleepers = true;
                state = self.settling.wait(state).unwrap_or_else(PoisonError::into_inner);
            }
        }
        self.status()
    }

    pub(crate) fn is_settled(&self) -> bool {
        if self.settled.load(Ordering::Acquire) {
            return true;
        }
        // The threads that would finish a command do not exist in the child of a fork.
        let is_orphan = self.forks != os::forks() && self.place.is_some();
        if is_orphan {
            self.status.store(Status::from(Code::OutOfResources).0, Ordering::Release);
        }
        is_orphan
    }

    pub(crate) fn timeline(&self) -> Option<&Timeline> {
        self.place.as_ref().map(|place| &*place.timeline)
    }

    /// Whether this event is known to settle no sooner than `other`.
    pub(crate) fn awaits(&self, other: &Event) -> bool {
        let is_later = |(ours, theirs): (&Place, &Place)| {
            ours.follows_all && Arc::ptr_eq(&ours.timeline, &theirs.timeline) && theirs.number < ours.number
        };
        std::ptr::eq(self, other) || self.place.as_ref().zip(other.place.as_ref()).is_some_and(is_later)
    }

    /// Keeps this command, which is being enqueued, from starting until `earlier` settles.
    pub(crate) fn follow(self: &Arc<Self>, earlier: &Event, fails_with_it: bool) {
        if !earlier.is_settled() {
            let mut state = earlier.state.lock();
            if !earlier.is_settled() {
                self.blockers.fetch_add(1, Ordering::Relaxed);
                state.successors.push((self.clone(), fails_with_it));
                return;
            }
        }
        if fails_with_it && earlier.status().is_error() {
            self.doomed.store(true, Ordering::Relaxed);
        }
    }

    /// Takes away one blocker, and returns whether that was the last.
    pub(crate) fn unblock(&self) -> bool {
        self.blockers.fetch_sub(1, Ordering::AcqRel) == 1
    }

    /// Gives the task of a command that has become ready, or else the status that it must end with.
    pub(crate) fn take_task(&self) -> Result<Box<dyn Task>, Status> {
        let task = self.state.lock().command.task.take();
        if self.doomed.load(Ordering::Relaxed) || self.is_settled() {
            return Err(Code::ExecStatusErrorForEventsInWaitList.into());
        }
        task.ok_or(Status::COMPLETE)
    }

    /// Moves on to being submitted or running.
    pub(crate) fn advance(&self, status: Status) {
        let due = self.change_status(status, &mut self.state.lock());
        call(due, status);
    }

    /// Sets the final status, calls the callbacks and settles.
    #[must_use]
    pub(crate) fn end(&self, status: Status) -> Ready {
        // Whoever sees the end may release the memory, and expects its destructors to be called then.
        let command = std::mem::take(&mut self.state.lock().command);
        drop(command);
        let mut state = self.state.lock();
        let due = self.change_status(status, &mut state);
        if due.is_empty() {
            return self.settle_locked(&mut state);
        }
        drop(state);
        let outer = CALLING_BACK.replace(self);
        call(due, status);
        CALLING_BACK.set(outer);
        self.settle()
    }

    /// Returns the callbacks that have become due.
    fn change_status(&self, status: Status, state: &mut State) -> Vec<Callback> {
        if let Some(times) = &self.times {
            let index = |status: i32| (Status::QUEUED.0 - status.max(0)) as usize;
            let (now, passed) = (os::now(), index(self.status.load(Ordering::Relaxed)) + 1..index(status.0) + 1);
            times.iter().take(passed.end).skip(passed.start).for_each(|time| time.store(now, Ordering::Relaxed));
        }
        self.status.store(status.0, Ordering::Release);
        if state.callbacks.is_empty() {
            return Vec::new();
        }
        state.callbacks.extract_if(.., |(trigger, _)| status <= *trigger).collect()
    }

    fn settle(&self) -> Ready {
        self.settle_locked(&mut self.state.lock())
    }

    fn settle_locked(&self, state: &mut State) -> Ready {
        self.settled.store(true, Ordering::Release);
        if std::mem::take(&mut state.has_sleepers) {
            self.settling.notify_all();
        }
        let failed = self.status().is_error();
        let release = |(successor, fails_with_it): (Arc<Event>, bool)| {
            if failed && fails_with_it {
                successor.doomed.store(true, Ordering::Relaxed);
            }
            successor.unblock().then_some(successor)
        };
        state.successors.drain(..).filter_map(release).collect()
    }
}

fn call(mut callbacks: Vec<Callback>, status: Status) {
    callbacks.sort_by_key(|&(trigger, _)| std::cmp::Reverse(trigger));
    for (trigger, callback) in callbacks {
        callback(if status.is_error() { status } else { trigger });
    }
}

/// The right to end an event. Dropping it unused fails the event, since nothing else could ever end it.
pub struct UserEvent {
    event: Arc<Event>,
    is_set: AtomicBool,
}

impl Default for UserEvent {
    fn default() -> Self {
        Self { event: Event::new(None, Command::nothing(), false), is_set: AtomicBool::new(false) }
    }
}

impl UserEvent {
    pub fn event(&self) -> &Arc<Event> {
        &self.event
    }

    pub fn set(&self, status: Status) -> Result<()> {
        require!(status <= Status::COMPLETE, InvalidValue, "status {} is neither complete nor an error", status.0);
        require!(!self.is_set.swap(true, Ordering::Relaxed), InvalidOperation, "the status has been set before");
        executor::start(self.event.end(status));
        Ok(())
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        if !*self.is_set.get_mut() {
            executor::start(self.event.end(Code::InvalidEvent.into()));
        }
    }
}
