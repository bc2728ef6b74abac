//! The bytes behind buffers and images.

use crate::os::{self, HUGE_PAGE};
use crate::{Result, error};
use memmap2::MmapMut;
use std::alloc::Layout;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The size of `long16`.
const LEAST_ALIGNMENT: usize = 128;
/// From this size on, a huge page costs less than the small ones that it replaces.
const LARGE: usize = HUGE_PAGE / 2;
/// Large buffers start at different multiples of this into their first page. If all started a page, element `i` of
/// each would compete for one set of every cache.
const COLOUR_STEP: usize = 4096 + 512;
const COLOURS: usize = 16;
/// Freed pages are kept for later objects, up to this many bytes. New ones are slow to fault in, above all in a
/// virtual machine, where the host may have to find them first.
const MOST_SPARE: usize = 512 << 20;

/// The oldest first. It is only ever tried, since a thread may hold it during a `fork`.
static SPARE: Mutex<VecDeque<Pages>> = Mutex::new(VecDeque::new());

struct Pages {
    map: MmapMut,
    /// That of the first huge page.
    offset: usize,
    size: usize,
}

impl Pages {
    fn spare(size: usize) -> Option<Self> {
        let mut spare = SPARE.try_lock().ok()?;
        let index = spare.iter().rposition(|pages| (size..size + HUGE_PAGE).contains(&pages.size))?;
        spare.remove(index)
    }

    fn keep(mut self) {
        if self.size <= MOST_SPARE / 2
            && os::offer_back(&mut self.map).is_ok()
            && let Ok(mut spare) = SPARE.try_lock()
        {
            spare.push_back(self);
            while spare.iter().map(|pages| pages.size).sum::<usize>() > MOST_SPARE {
                spare.pop_front();
            }
        }
    }
}

pub struct Storage {
    address: usize,
    source: Source,
}

enum Source {
    Heap(usize, Layout),
    Pages(Option<Pages>),
}

impl Storage {
    /// The bytes are zero, unless the caller says that it `overwrites` them all.
    pub fn new(size: usize, alignment: usize, overwrites: bool) -> Result<Self> {
        let alignment = alignment.max(LEAST_ALIGNMENT);
        let storage = (if size < LARGE { Self::small } else { Self::large })(size, alignment, overwrites);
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

    fn large(size: usize, alignment: usize, overwrites: bool) -> Option<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let colour = (COUNT.fetch_add(1, Ordering::Relaxed) % COLOURS * COLOUR_STEP).next_multiple_of(alignment);
        let used = size.checked_add(colour)?;
        let span = if used % HUGE_PAGE < LARGE { used } else { used.checked_next_multiple_of(HUGE_PAGE)? };
        let mut pages = match Pages::spare(span) {
            Some(mut pages) if !overwrites => {
                pages.map[pages.offset + colour..][..size].fill(0);
                pages
            }
            Some(pages) => pages,
            None => {
                // With room for every colour, so that it suits the next object of this size.
                let size = span.checked_add(COLOURS * COLOUR_STEP)?;
                os::map_huge(size).map(|(map, offset)| Pages { map, offset, size }).ok()?
            }
        };
        let address = pages.map.as_mut_ptr().expose_provenance() + pages.offset + colour;
        Some(Self { address, source: Source::Pages(Some(pages)) })
    }

    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        match &mut self.source {
            // SAFETY: `small` allocated it with this layout.
            Source::Heap(base, layout) => unsafe {
                std::alloc::dealloc(std::ptr::with_exposed_provenance_mut(*base), *layout)
            },
            Source::Pages(pages) => pages.take().into_iter().for_each(Pages::keep),
        }
    }
}
