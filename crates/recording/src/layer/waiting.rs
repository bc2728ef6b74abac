//! Launches that could not be waited for. Their reads are queued around them, and are saved once they have ended.

use super::memory::Reading;
use super::order::{Owned, checked};
use super::{emit, state};
use crate::{Event, Launch, Outcome};
use opencl_sys::CL_COMPLETE;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// For the copies of their memory.
pub const MOST_BYTES: usize = 1 << 30;

pub struct Waiting {
    /// Without its memories' contents.
    pub launch: Launch,
    pub before: Vec<Reading>,
    pub event: Owned,
    pub after: Result<Vec<Reading>, i32>,
    pub is_saved: AtomicBool,
}

// SAFETY: any thread may ask about events and release them, and the bytes are read only once they have been written.
unsafe impl Send for Waiting {}
// SAFETY: as above.
unsafe impl Sync for Waiting {}

/// By id, which is the order of enqueueing.
pub type All = BTreeMap<u64, Arc<Waiting>>;

pub fn bytes(launch: &Launch) -> usize {
    2 * launch.memories.iter().map(|memory| memory.size).sum::<usize>()
}

impl Waiting {
    pub fn add(self, id: u64) {
        emit(Event::Waiting { id, kernel: self.launch.kernel.clone() });
        let mut state = state();
        state.waiting_bytes += bytes(&self.launch);
        state.waiting.insert(id, Arc::new(self));
    }

    /// Says whether it has ended.
    fn save_if_ended(&self, id: u64) -> bool {
        let reads = self.after.iter().flatten().chain(&self.before).map(|read| &read.event);
        if !reads.chain([&self.event]).all(|event| event.status() <= CL_COMPLETE)
            || self.is_saved.swap(true, Ordering::SeqCst)
        {
            return false;
        }
        let save_all = |reads: &[Reading]| reads.iter().map(Reading::save).collect::<Result<Vec<_>, _>>();
        let outcome = match save_all(&self.before) {
            // What it waited for has failed, so it never ran.
            Err(code) => Outcome::Refused { code },
            Ok(inputs) => {
                let mut launch = self.launch.clone();
                launch.memories.iter_mut().zip(inputs).for_each(|(memory, content)| memory.content = content);
                emit(Event::Launch { id, launch });
                let after = checked(self.event.status()).and(self.after.as_deref().map_err(|code| *code));
                Outcome::of(after.and_then(save_all), None)
            }
        };
        emit(Event::Outcome { id, outcome });
        let mut state = state();
        // The caller's reference outlives the lock, so the driver is not called under it.
        state.waiting.remove(&id);
        state.waiting_bytes -= bytes(&self.launch);
        state.is_blocked &= !state.waiting.is_empty();
        true
    }
}

/// Saves the oldest for as long as they have ended.
pub fn collect_oldest<T>(result: T) -> T {
    let oldest = || state().waiting.first_key_value().map(|(id, waiting)| (*id, waiting.clone()));
    while oldest().is_some_and(|(id, waiting)| waiting.save_if_ended(id)) {}
    result
}

/// Saves all that have ended, after a call that may have waited for them.
pub fn collect<T>(result: T) -> T {
    let all = state().waiting.clone();
    all.into_iter().for_each(|(id, waiting)| _ = waiting.save_if_ended(id));
    result
}
