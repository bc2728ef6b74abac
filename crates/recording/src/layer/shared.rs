//! Following shared virtual memory.

use super::{Handle, state};
use crate::Allocations;
use opencl_sys::{CL_MEM_SVM_ATOMICS, CL_QUEUE_CONTEXT};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// That of one context.
#[derive(Clone, Default)]
pub struct Heap {
    pub allocations: Allocations,
    /// Those that the host may use while a kernel runs.
    pub with_atomics: FxHashSet<usize>,
}

pub fn allocated(start: Handle, context: Handle, flags: u64, size: usize) -> Handle {
    if !start.is_null() {
        let heaps = &mut state().heaps;
        let heap = Arc::make_mut(heaps.entry(context.addr()).or_default());
        heap.allocations.0.insert(start.addr(), size);
        heap.with_atomics.extend((flags & CL_MEM_SVM_ATOMICS != 0).then_some(start.addr()));
    }
    start
}

pub fn freed(start: Handle) {
    for heap in state().heaps.values_mut().filter(|heap| heap.allocations.0.contains_key(&start.addr())) {
        let heap = Arc::make_mut(heap);
        heap.allocations.0.remove(&start.addr());
        heap.with_atomics.remove(&start.addr());
    }
}

pub fn heap(context: Handle) -> Arc<Heap> {
    state().heaps.get(&context.addr()).cloned().unwrap_or_default()
}

pub unsafe fn heap_of(queue: Handle) -> Arc<Heap> {
    // SAFETY: the caller's promise.
    heap(unsafe { query!(clGetCommandQueueInfo(queue), CL_QUEUE_CONTEXT, Handle) }.unwrap_or_default())
}
