//! One command, shared between threads.
//!
//! The pieces are cut into one contiguous share for each seat. A thread works through its own share, which tends to be
//! the same from launch to launch and so stays in its cache, and then helps with the others. It takes chunks whose
//! size follows the measured speed, and that shrink towards the end of a share.

use crate::command::Task;
use crate::event::Ready;
use crate::sync::Lock;
use crate::{Error, Event, Status, os, settings};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

/// The nanoseconds of work that make another thread worth its while.
const PER_SEAT: u64 = 3_000;
/// The nanoseconds that a chunk should take: enough to hide its cost, and little enough to even out the end.
const LONGEST_CHUNK: u64 = 100_000;
const SHORTEST_CHUNK: u64 = 1_500;

/// On cache lines of its own.
#[repr(align(128))]
struct Share {
    next: AtomicU64,
    end: u64,
    has_owner: AtomicBool,
}

impl Share {
    /// Takes a small part of what is left, within limits, since cheap pieces may be followed by costly ones. Up to
    /// half is taken where that is still quick.
    fn take(&self, fewest: u64, most: u64) -> Option<Range<u64>> {
        let wanted = |left: u64| (left / 16).max((left / 2).min(most / 8));
        let end_from = |start: u64| start + wanted(self.end - start).clamp(fewest, most).min(self.end - start);
        let claim = |start| (start < self.end).then(|| end_from(start));
        let start = self.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, claim).ok()?;
        Some(start..end_from(start))
    }
}

pub struct Job {
    pub event: Arc<Event>,
    /// When it was made, by `os::now`.
    pub posted: u64,
    task: Box<dyn Task>,
    shares: Box<[Share]>,
    /// The expected picoseconds for a piece.
    pace: Option<u64>,
    vacancies: AtomicUsize,
    /// The pieces that have not been reported done, and one more until the start has been announced.
    unfinished: AtomicU64,
    error: Lock<Option<Error>>,
}

/// The right to work on a job.
pub struct Seat {
    job: Arc<Job>,
    is_first: bool,
}

impl Job {
    pub fn new(event: Arc<Event>, task: Box<dyn Task>, pieces: Range<u64>, estimate: Option<Duration>) -> Arc<Self> {
        let count = pieces.end - pieces.start;
        let nanoseconds = estimate.map(|time| u64::try_from(time.as_nanos()).unwrap_or(u64::MAX));
        let mut seats = nanoseconds.map_or(count, |time| (time / PER_SEAT).clamp(1, count));
        if seats > 1 {
            let units = event.timeline().map_or(1, |timeline| timeline.device.compute_units());
            seats = seats.min(units.into()).min(settings::threads() as u64);
        }
        let edge = |seat: u64| pieces.start + (u128::from(count) * u128::from(seat) / u128::from(seats)) as u64;
        let share = |seat| Share { next: edge(seat).into(), end: edge(seat + 1), has_owner: false.into() };
        Arc::new(Self {
            event,
            posted: os::now(),
            task,
            shares: (0..seats).map(share).collect(),
            pace: nanoseconds.map(|time| time.saturating_mul(1000) / count),
            vacancies: AtomicUsize::new(seats as usize),
            unfinished: AtomicU64::new(count + 1),
            error: Lock::new(None),
        })
    }

    pub fn vacancies(&self) -> usize {
        self.vacancies.load(Ordering::SeqCst)
    }

    pub fn take_seat(self: &Arc<Self>) -> Option<Seat> {
        let before =
            self.vacancies.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1)).ok()?;
        Some(Seat { job: self.clone(), is_first: before == self.shares.len() })
    }

    /// Runs chunks until none are left, and returns the number of pieces in them.
    fn run_chunks(&self, preferred_share: usize) -> u64 {
        let from = |first: usize| (0..self.shares.len()).map(move |step| (first + step) % self.shares.len());
        let own = from(preferred_share).find(|&index| !self.shares[index].has_owner.swap(true, Ordering::Relaxed));
        let pieces_in = |nanoseconds: u64, pace: u64| (nanoseconds * 1000 / pace.max(1)).max(1);
        let limits = |pace| (pieces_in(SHORTEST_CHUNK, pace), pieces_in(LONGEST_CHUNK, pace));
        let (mut fewest, mut most) = self.pace.map_or((1, 1), limits);
        let (mut done, mut started) = (0, os::now());
        for share in from(own.unwrap_or(0)).map(|index| &self.shares[index]) {
            while let Some(chunk) = share.take(fewest, most) {
                let count = chunk.end - chunk.start;
                if let Err(error) = self.task.run(chunk) {
                    self.error.lock().get_or_insert(error);
                }
                let now = os::now();
                (fewest, most) = limits((now - started).saturating_mul(1000) / count);
                // A few cheap pieces say little about the rest.
                most = most.min(count.saturating_mul(8));
                fewest = fewest.min(most);
                (done, started) = (done + count, now);
            }
        }
        done
    }
}

impl Seat {
    /// Works until nothing is left to take. The thread that is last to finish ends the command, and gets the commands
    /// that this makes ready.
    pub fn work(self, preferred_share: usize) -> Ready {
        let job = &*self.job;
        if self.is_first && job.event.status() > Status::RUNNING {
            job.event.advance(Status::RUNNING);
            job.task.start();
        }
        let done = job.run_chunks(preferred_share) + u64::from(self.is_first);
        job.vacancies.store(0, Ordering::Release);
        if done == 0 || job.unfinished.fetch_sub(done, Ordering::AcqRel) != done {
            return Ready::new();
        }
        let error = job.error.lock().take();
        super::finish(&job.event, &*job.task, error)
    }

    pub fn job(&self) -> &Job {
        &self.job
    }
}
