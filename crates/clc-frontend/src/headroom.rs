//! Makes a lack of memory an error. Rust aborts the process when an allocation fails, so whatever grows with the source
//! asks ahead whether the memory for its next steps could be had.

use std::cell::Cell;

/// What a compilation unwinds with when memory is short. No panic hook sees it.
pub struct OutOfMemory;

/// How many items may be added between two questions, and the room that is always left for them.
const STEP: usize = 4096;
const MARGIN: usize = 40 << 20;

thread_local! {
    static ADDED: Cell<usize> = const { Cell::new(0) };
}

/// Call it before adding some tokens or nodes to tables that would take `bytes` more if they all had to grow.
#[inline]
pub fn before_adding(items: usize, bytes: usize) {
    ADDED.set(ADDED.get() + items);
    if ADDED.get() >= STEP {
        ADDED.set(0);
        require(bytes);
    }
}

/// Call it before allocating this much at once.
#[inline]
pub fn before_taking(bytes: usize) {
    before_adding(bytes / 1024, bytes);
}

#[cold]
fn require(bytes: usize) {
    let mut trial = Vec::<u8>::new();
    if trial.try_reserve_exact(bytes.saturating_add(MARGIN)).is_err() {
        std::panic::resume_unwind(Box::new(OutOfMemory));
    }
    // The compiler may remove an allocation that nothing sees.
    std::hint::black_box(trial);
}
