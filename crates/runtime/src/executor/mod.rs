//! Runs the commands that are ready.
//!
//! A short command runs on the thread that made it ready, as handing it over would cost more. Any other becomes a
//! [`Job`] on the [`Pool`]'s board, where workers and waiting host threads take seats at it.

mod job;
mod pool;

use crate::command::Task;
use crate::event::Ready;
use crate::queue::Timeline;
use crate::{Code, Error, Event, Result, Status, os};
use job::Job;
use pool::Pool;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// Work that sharing would not speed up.
const SHORT: Duration = Duration::from_micros(8);
/// The same for work that cannot be shared, and so only gains by running beside the host.
const SHORT_ALONE: Duration = Duration::from_micros(40);
/// Work that is too short to be worth an event or a look at the clock.
const TINY: Duration = Duration::from_micros(2);
/// The nanoseconds after which a command that was expected to be short is handed over after all.
const OVERRUN: u64 = 50_000;
/// The most short commands that a thread of the host's runs in one call.
const MOST_IN_A_ROW: usize = 64;

/// Takes away the blocker that a command has while it is being enqueued.
pub fn start_if_ready(event: &Arc<Event>) {
    if event.unblock() {
        start(dispatch(event, true, false));
    }
}

/// Starts commands from a thread of the host's.
pub fn start(ready: Ready) {
    if !ready.is_empty() {
        start_all(ready, false);
    }
}

/// Starts commands, and those that become ready because they end.
fn start_all(ready: Ready, is_worker: bool) {
    let mut ready: VecDeque<_> = ready.into_iter().collect();
    let mut count = 0;
    while let Some(event) = ready.pop_front() {
        count += 1;
        ready.extend(dispatch(&event, is_worker || count <= MOST_IN_A_ROW, is_worker && ready.is_empty()));
    }
}

/// Runs a command or posts it, and returns the commands that this has made ready. `will_serve` says that this thread
/// is a worker that looks at the board next.
fn dispatch(event: &Arc<Event>, may_run: bool, will_serve: bool) -> Ready {
    let task = match event.take_task() {
        Ok(task) => task,
        Err(status) => return event.end(status),
    };
    let (pieces, estimate) = (task.pieces(), task.estimate());
    let job = match estimate {
        Some(time) if may_run && time <= if pieces == 1 { SHORT_ALONE } else { SHORT } => {
            event.advance(Status::RUNNING);
            task.start();
            match run_short(&*task, pieces, time) {
                Ok(done) if done < pieces => Job::new(event.clone(), task, done..pieces, None),
                outcome => return finish(event, &*task, outcome.err()),
            }
        }
        _ => {
            event.advance(Status::SUBMITTED);
            Job::new(event.clone(), task, 0..pieces, estimate)
        }
    };
    Pool::get().post(job, will_serve);
    Ready::new()
}

/// Returns how many pieces it has run: all, unless the data has made the task much longer than it used to be.
fn run_short(task: &dyn Task, pieces: u64, estimate: Duration) -> Result<u64> {
    if estimate <= TINY || pieces == 1 {
        return task.run(0..pieces).map(|()| pieces);
    }
    let (started, mut done) = (os::now(), 0);
    for end in [pieces.div_ceil(16), pieces.div_ceil(2), pieces] {
        if done > 0 && os::now() - started > OVERRUN {
            break;
        }
        if end > done {
            task.run(done..end)?;
            done = end;
        }
    }
    Ok(done)
}

/// Runs a task that nothing tracks, if it is tiny. `turn` keeps other commands from starting meanwhile.
pub fn run_if_tiny<T>(timeline: &Timeline, task: &dyn Task, turn: impl FnOnce() -> Option<T>) -> bool {
    let Some(turn) = task.estimate().filter(|&time| time <= TINY).and_then(|_| turn()) else { return false };
    task.start();
    let outcome = task.run(0..task.pieces());
    drop(turn);
    conclude(timeline, task, outcome.err());
    true
}

/// Ends a command whose pieces have all been run.
fn finish(event: &Event, task: &dyn Task, error: Option<Error>) -> Ready {
    event.end(conclude(event.timeline().expect("a command has a queue"), task, error))
}

/// Reports what went wrong in a task that is over.
fn conclude(timeline: &Timeline, task: &dyn Task, error: Option<Error>) -> Status {
    let outcome = catch_unwind(AssertUnwindSafe(|| task.finish(&timeline.context))).map_err(Error::from_panic);
    match (error, outcome) {
        (None, Ok(true)) => return Status::COMPLETE,
        (None, Ok(false)) => {}
        (Some(error), _) | (_, Err(error)) => timeline.context.report(error.reason()),
    }
    timeline.faulted.store(true, Ordering::Relaxed);
    Code::OutOfResources.into()
}

/// Works on what `event` waits for. It returns early if there is nothing to do for a while.
pub fn help_until_settled(event: &Event) {
    Pool::get().help(event);
}
