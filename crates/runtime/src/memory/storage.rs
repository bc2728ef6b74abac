//! The bytes behind buffers and images.

use crate::os::{self, HUGE_PAGE};
use crate::{Result, error};
use memmap2::MmapMut;
use std::alloc::Layout;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The size of `long16`.
const LEAST_ALIGNMENT: usize = 128;
/// From this size on, a huge page costs less than the small ones that it replaces.
const LARGE: usize = HUGE_PAGE / 2;
/// Large buffers start at different multiples of this into their first page. If all started a page, element `i` of
/// each would compete for one set of every cache.
const COLOUR_STEP: usize = 4096 + 512;
const COLOURS: usize = 16;

pub struct Storage {
    address: usize,
    source: Source,
}

enum Source {
    Heap(usize, Layout),
    Pages { _map: MmapMut },
}

impl Storage {
    /// The bytes are zero, unless the caller says that it `overwrites` them all.
    pub fn new(size: usize, alignment: usize, overwrites: bool) -> Result<Self> {
        let alignment = alignment.max(LEAST_ALIGNMENT);
        let storage =
            if size < LARGE { Self::small(size, alignment, overwrites) } else { Self::large(size, alignment) };
        storage.ok_or_else(|| error!(MemObjectAllocationFailure, "the host cannot allocate {size} bytes"))
    }

    fn small(size: usize, alignment: usize, overwrites: bool) -> Option<Self> {
        // The allocator is much quicker at its own alignment.
        let layout = Layout::from_size_align(size + alignment, 1).ok()?;
        // SAFETY: the layout is not empty.
        let start = unsafe { if overwrites { std::alloc::alloc(layout) } else { std::alloc::alloc_zeroed(layout) } };
        let base = start.expose_provenance();
        (base != 0).then(|| Self { address: base.next_multiple_of(alignment), source: Source::Heap(base, layout) })
    }

    fn large(size: usize, alignment: usize) -> Option<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let colour = (COUNT.fetch_add(1, Ordering::Relaxed) % COLOURS * COLOUR_STEP).next_multiple_of(alignment);
        let used = size.checked_add(colour)?;
        let span = if used % HUGE_PAGE < LARGE { used } else { used.checked_next_multiple_of(HUGE_PAGE)? };
        let (mut map, offset) = os::map_huge(span).ok()?;
        let address = map.as_mut_ptr().expose_provenance() + offset + colour;
        Some(Self { address, source: Source::Pages { _map: map } })
    }

    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Source::Heap(base, layout) = self.source {
            // SAFETY: `small` allocated it with this layout.
            unsafe { std::alloc::dealloc(std::ptr::with_exposed_provenance_mut(base), layout) };
        }
    }
}
