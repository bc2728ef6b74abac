//! Lets recursion go as deep as the source makes it.

use cranecl_clc_frontend::headroom::OutOfMemory;
use memmap2::MmapMut;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// How much of its caller's stack a recursion may take. Callers leave twice as much.
const BORROWED: usize = 512 << 10;
const SEGMENT: usize = 8 << 20;

thread_local! {
    /// The address below which the recursion must move to a new segment; 0 outside of one.
    static LIMIT: Cell<usize> = const { Cell::new(0) };
}

struct Restore(usize);

impl Drop for Restore {
    fn drop(&mut self) {
        LIMIT.set(self.0);
    }
}

/// Runs one level of a recursion.
pub fn deeper<R>(work: impl FnOnce() -> R) -> R {
    let (limit, here) = (LIMIT.get(), psm::stack_pointer() as usize);
    let _restore = Restore(limit);
    if limit == 0 {
        LIMIT.set(here - BORROWED);
    } else if here < limit {
        let (mut work, mut result) = (Some(work), None);
        on_new_segment(&mut || result = work.take().map(|work| work()));
        return result.expect("the work has run");
    }
    work()
}

#[cold]
fn on_new_segment(work: &mut dyn FnMut()) {
    let mut segment = MmapMut::map_anon(SEGMENT).unwrap_or_else(|_| resume_unwind(Box::new(OutOfMemory)));
    LIMIT.set(segment.as_ptr() as usize + BORROWED);
    // SAFETY: the mapping is page-aligned and ours alone, and no panic unwinds out of the closure.
    let outcome = unsafe { psm::on_stack(segment.as_mut_ptr(), SEGMENT, || catch_unwind(AssertUnwindSafe(work))) };
    outcome.unwrap_or_else(|panic| resume_unwind(panic));
}
