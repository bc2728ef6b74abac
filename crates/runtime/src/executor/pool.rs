//! The threads that work on jobs.
//!
//! A worker is a rayon task that serves the board, watches it for a while when it is empty, and then gives its thread
//! back to rayon to sleep. Whoever posts a job or takes a seat calls more workers if seats would stay vacant, so they
//! wake as a tree. The last worker is held back briefly, since the host's thread usually comes to wait and works too.

use super::job::{Job, Seat};
use crate::sync::{Lock, PerProcess};
use crate::{Event, os, settings};
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock, PoisonError, RwLock, RwLockReadGuard};

/// The nanoseconds for which a thread with nothing to do watches the board before it sleeps.
const WATCH: u64 = 200_000;
/// The nanoseconds of those after which it lets other threads have its processor.
const WATCH_ALONE: u64 = 20_000;
/// The nanoseconds that the host's thread has to take a job's last seat.
const GRACE: u64 = 4_000;
/// How many workers one thread calls before it starts to work itself.
const FAN_OUT: usize = 3;
/// How far down the board a waiting thread looks.
const SEARCH_DEPTH: usize = 64;

/// Callbacks and native kernels run on it, and may expect what C's threads get.
const STACK_SIZE: usize = 8 << 20;

#[repr(align(128))]
#[derive(Default)]
struct Padded<T>(T);

#[derive(Default)]
pub struct Pool {
    /// Jobs that had vacant seats when a job was last posted, oldest first.
    board: Padded<RwLock<VecDeque<Arc<Job>>>>,
    /// Counts the jobs that have been posted.
    posts: Padded<AtomicU64>,
    /// Workers that have been called and have not left.
    workers: AtomicUsize,
    /// Those of them that have no seat.
    idle: AtomicUsize,
    threads: OnceLock<Option<Threads>>,
}

/// A rayon pool whose threads are started one at a time, as they are needed.
struct Threads {
    rayon: ThreadPool,
    unstarted: Lock<Vec<ThreadBuilder>>,
    started: AtomicUsize,
}

impl Threads {
    fn new() -> Option<Self> {
        let mut unstarted = Vec::new();
        let builder = ThreadPoolBuilder::new().num_threads(settings::threads()).spawn_handler(|thread| {
            unstarted.push(thread);
            Ok(())
        });
        let rayon = builder.build().ok()?;
        unstarted.reverse();
        Some(Self { rayon, unstarted: Lock::new(unstarted), started: AtomicUsize::new(0) })
    }

    /// Starts one more thread if there are fewer than `wanted`, and returns whether there are any.
    fn grow_to(&self, wanted: usize) -> bool {
        let next = if self.started.load(SeqCst) < wanted { self.unstarted.lock().pop() } else { None };
        if let Some(thread) = next {
            let main = move || {
                os::block_signals();
                thread.run();
            };
            if std::thread::Builder::new().name("cranecl".into()).stack_size(STACK_SIZE).spawn(main).is_ok() {
                self.started.fetch_add(1, SeqCst);
            }
        }
        self.started.load(SeqCst) > 0
    }
}

impl Pool {
    pub fn get() -> &'static Self {
        static POOL: PerProcess<Pool> = PerProcess::new();
        POOL.get()
    }

    /// `will_serve` says that this thread is a worker that looks at the board next.
    pub fn post(&'static self, job: Arc<Job>, will_serve: bool) {
        self.sweep(Some(job));
        self.posts.0.fetch_add(1, SeqCst);
        if !will_serve && self.idle.load(SeqCst) == 0 && !self.call_worker() {
            // The system gives us no threads, so this one has to do.
            while let Some(seat) = self.find_seat(usize::MAX, |_| true) {
                super::start_all(seat.work(0), true);
            }
        }
    }

    /// Works on the jobs that `event` waits for, until it settles or none has come for a while.
    pub fn help(&'static self, event: &Event) {
        while !event.is_settled() {
            let posts = self.posts.0.load(SeqCst);
            if let Some(seat) = self.find_seat(SEARCH_DEPTH, |job| event.awaits(&job.event)) {
                self.recruit(seat.job());
                super::start(seat.work(0));
            } else if self.workers.load(SeqCst) >= settings::threads() && self.idle.load(SeqCst) == 0
                || !watch(|| event.is_settled() || self.posts.0.load(SeqCst) != posts)
            {
                return;
            }
        }
    }

    fn board(&self) -> RwLockReadGuard<'_, VecDeque<Arc<Job>>> {
        self.board.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn find_seat(&self, depth: usize, is_wanted: impl Fn(&Job) -> bool) -> Option<Seat> {
        let board = self.board();
        let full = board.iter().take_while(|job| job.vacancies() == 0).count();
        let seat = board.range(full..).take(depth).filter(|job| is_wanted(job)).find_map(|job| job.take_seat());
        drop(board);
        if full > 1 {
            self.sweep(None);
        }
        seat
    }

    /// Takes the full jobs off the front of the board, and puts a new one at the back.
    fn sweep(&self, new: Option<Arc<Job>>) {
        let mut board = self.board.0.write().unwrap_or_else(PoisonError::into_inner);
        let full = board.iter().take_while(|job| job.vacancies() == 0).count();
        // Dropping a job may call a context's destructors, which must not find the board locked.
        let swept: SmallVec<[_; 2]> = board.drain(..full).collect();
        board.extend(new);
        drop(board);
        drop(swept);
    }

    /// The vacant seats that no idle worker will take, up to `FAN_OUT`.
    fn shortfall(&self) -> usize {
        let idle = self.idle.load(SeqCst);
        let board = self.board();
        let vacancies = board.iter().map(|job| job.vacancies()).filter(|&seats| seats > 0).take(idle + FAN_OUT);
        vacancies.sum::<usize>().saturating_sub(idle).min(FAN_OUT)
    }

    /// Calls workers to the vacant seats, after this thread has taken one at `job`.
    fn recruit(&'static self, job: &Job) {
        for _ in 0..FAN_OUT {
            if self.shortfall() == 0 {
                return;
            }
            let (workers, threads) = (self.workers.load(SeqCst), settings::threads());
            if workers + 1 == threads {
                while job.vacancies() > 0 && os::now() < job.posted + GRACE {
                    std::hint::spin_loop();
                }
            }
            if workers >= threads || self.shortfall() == 0 {
                return;
            }
            self.call_worker();
        }
    }

    /// Adds a worker unless all threads are at work. It returns false if there are no threads.
    fn call_worker(&'static self) -> bool {
        let Some(threads) = self.threads.get_or_init(Threads::new) else { return false };
        let add = |workers| (workers < settings::threads()).then_some(workers + 1);
        let Ok(others) = self.workers.fetch_update(SeqCst, SeqCst, add) else { return true };
        self.idle.fetch_add(1, SeqCst);
        let caller = os::processor();
        let has_threads = threads.grow_to(others + 1);
        if has_threads {
            threads.rayon.spawn(move || self.serve(caller));
        } else {
            self.idle.fetch_sub(1, SeqCst);
            self.workers.fetch_sub(1, SeqCst);
        }
        has_threads
    }

    /// The life of a worker that was called from the processor `caller`.
    fn serve(&'static self, caller: Option<usize>) {
        // In a virtual machine, Linux may wake a thread beside its waker although another processor is idle, and leave
        // the two to share for most of a second.
        if let Some(shared) = caller.filter(|_| os::processor() == caller) {
            os::leave_processor(shared);
        }
        // The first share is the waiting host's.
        let share = rayon::current_thread_index().unwrap_or(0) + 1;
        loop {
            let posts = self.posts.0.load(SeqCst);
            if let Some(seat) = self.find_seat(usize::MAX, |_| true) {
                self.idle.fetch_sub(1, SeqCst);
                self.recruit(seat.job());
                super::start_all(seat.work(share), true);
                self.idle.fetch_add(1, SeqCst);
                continue;
            }
            // One processor is left for the host.
            let all = settings::threads();
            if self.workers.compare_exchange(all, all - 1, SeqCst, SeqCst).is_ok() {
                break;
            }
            if !watch(|| self.posts.0.load(SeqCst) != posts) {
                self.workers.fetch_sub(1, SeqCst);
                break;
            }
        }
        self.idle.fetch_sub(1, SeqCst);
        self.sweep(None);
        // A job may have been posted in the belief that this worker would see it.
        if self.shortfall() > 0 {
            self.call_worker();
        }
    }
}

/// Spins for a while, and returns whether the condition came to hold.
fn watch(condition: impl Fn() -> bool) -> bool {
    let started = os::now();
    loop {
        for _ in 0..16 {
            if condition() {
                return true;
            }
            std::hint::spin_loop();
        }
        match os::now() - started {
            ..WATCH_ALONE => {}
            WATCH_ALONE..WATCH => std::thread::yield_now(),
            _ => return false,
        }
    }
}
