//! The thread that stops kernels after `CRANECL_TIMEOUT`.

use super::run::Run;
use crate::sync::{Lock, PerProcess};
use crate::{os, settings};
use std::sync::Arc;
use std::time::{Duration, Instant};

#[derive(Default)]
struct Watched {
    /// The kernels that are running and when they started, oldest first.
    runs: Vec<(Instant, Arc<Run>)>,
    has_thread: bool,
}

static WATCHED: PerProcess<Lock<Watched>> = PerProcess::new();

pub fn watch(run: Arc<Run>) {
    let Some(limit) = settings::timeout() else { return };
    let mut watched = WATCHED.get().lock();
    watched.runs.push((Instant::now(), run));
    if !watched.has_thread {
        match std::thread::Builder::new().name("cranecl-timeout".into()).spawn(move || patrol(limit)) {
            Ok(_) => watched.has_thread = true,
            Err(cause) => settings::warn(&format!("CRANECL_TIMEOUT needs a thread: {cause}")),
        }
    }
}

pub fn forget(run: &Arc<Run>) {
    WATCHED.get().lock().runs.retain(|(_, watched)| !Arc::ptr_eq(watched, run));
}

/// It needs no waking: a kernel that starts during a sleep is not due before the end of it.
fn patrol(limit: Duration) {
    const SHORTEST_SLEEP: Duration = Duration::from_millis(1);
    os::block_signals();
    loop {
        let mut watched = WATCHED.get().lock();
        watched.runs.extract_if(.., |(started, _)| started.elapsed() >= limit).for_each(|(_, run)| run.stop());
        let oldest = watched.runs.first().map_or(Duration::ZERO, |(started, _)| started.elapsed());
        drop(watched);
        std::thread::sleep(limit.saturating_sub(oldest).max(SHORTEST_SLEEP));
    }
}
