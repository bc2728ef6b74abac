//! Handles: slots that stay mapped for ever, so that a stale, mistyped or made-up handle is only an error.
//!
//! Each type of object has a [`Pool`]. A handle is valid if it is the address of a live slot in its type's pool, which
//! is decided before anything is read through it.

use crate::dispatch::DISPATCH;
use cranecl_runtime::sync::{Lock, PerProcess};
use cranecl_runtime::{Code, Error, Result, error};
use opencl_sys::cl_icd::cl_icd_dispatch;
use std::alloc::Layout;
use std::cell::UnsafeCell;
use std::collections::VecDeque;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering};

/// The slots in a pool's first block. Each later block has twice as many as the one before.
const FIRST_BLOCK: usize = 16;
const BLOCKS: usize = 28;
/// A slot is used again only after this many others have been freed, so that a stale handle stays invalid that long.
const QUARANTINE: usize = 1024;
/// One of the program's references in a slot's counts. The low half counts ours.
const RETAINED: u64 = 1 << 32;

pub trait Object: Send + Sync + Sized + 'static {
    /// In messages.
    const NAME: &str;
    const INVALID: Code;

    fn pool() -> &'static Pool<Self>;
}

/// All zeros is a free slot.
#[repr(C)]
struct Slot<T> {
    /// The loader reads it first, from stale handles too.
    dispatch: AtomicPtr<cl_icd_dispatch>,
    counts: AtomicU64,
    /// Initialised while `counts` is not 0.
    value: UnsafeCell<MaybeUninit<T>>,
}

// SAFETY: the value is only written while no reference to it exists, and only shared otherwise.
unsafe impl<T: Send + Sync> Sync for Slot<T> {}

pub struct Pool<T: 'static> {
    blocks: [AtomicPtr<Slot<T>>; BLOCKS],
    /// How many slots have ever been handed out.
    used: AtomicUsize,
    free: PerProcess<Lock<VecDeque<&'static Slot<T>>>>,
}

impl<T: Object> Pool<T> {
    pub const fn new() -> Self {
        let blocks = [const { AtomicPtr::new(std::ptr::null_mut()) }; BLOCKS];
        Self { blocks, used: AtomicUsize::new(0), free: PerProcess::new() }
    }

    fn free_slot(&self) -> Result<&'static Slot<T>> {
        if self.used.load(Ordering::Relaxed) > QUARANTINE {
            let mut free = self.free.get().lock();
            if free.len() > QUARANTINE {
                return Ok(free.pop_front().expect("it is not empty"));
            }
        }
        let position = self.used.fetch_add(1, Ordering::Relaxed) + FIRST_BLOCK;
        let index = (position / FIRST_BLOCK).ilog2() as usize;
        // Blocks are made in order, so that a search may stop at the first that is missing.
        let block = (0..=index).try_fold(std::ptr::null_mut(), |_, index| self.block(index));
        let block = block.ok_or_else(|| error!(OutOfHostMemory, "there is no memory for another {}", T::NAME))?;
        // SAFETY: the slot is inside its block, which is never freed.
        Ok(unsafe { &*block.add(position - (FIRST_BLOCK << index)) })
    }

    fn block(&self, index: usize) -> Option<*mut Slot<T>> {
        let place = self.blocks.get(index)?;
        if place.load(Ordering::Acquire).is_null() {
            let layout = Layout::array::<Slot<T>>(FIRST_BLOCK << index).ok()?;
            // SAFETY: the layout is not empty.
            let fresh = std::ptr::NonNull::new(unsafe { std::alloc::alloc_zeroed(layout) })?.as_ptr();
            if place.compare_exchange(std::ptr::null_mut(), fresh.cast(), Ordering::AcqRel, Ordering::Acquire).is_err()
            {
                // SAFETY: another thread won, so nobody else has seen this block.
                unsafe { std::alloc::dealloc(fresh, layout) };
            }
        }
        Some(place.load(Ordering::Acquire))
    }

    fn slot_at(&self, address: usize) -> Option<&'static Slot<T>> {
        let blocks = self.blocks.iter().map(|block| block.load(Ordering::Acquire)).take_while(|block| !block.is_null());
        blocks.enumerate().find_map(|(index, block)| {
            let (offset, size) = (address.wrapping_sub(block.addr()), size_of::<Slot<T>>());
            let is_slot = offset < size * (FIRST_BLOCK << index) && offset % size == 0;
            // SAFETY: the slot is inside its block, which is never freed.
            is_slot.then(|| unsafe { &*block.add(offset / size) })
        })
    }
}

/// One of the driver's own references to an object. The handle is valid while there is one, or one of the program's.
pub struct Ref<T: Object>(&'static Slot<T>);

impl<T: Object> Ref<T> {
    pub fn new(value: T) -> Result<Self> {
        let slot = T::pool().free_slot()?;
        slot.dispatch.store((&raw const DISPATCH).cast_mut(), Ordering::Relaxed);
        // SAFETY: the slot is free, so nothing reads its value until the counts are set.
        unsafe { (*slot.value.get()).write(value) };
        slot.counts.store(1, Ordering::Release);
        Ok(Self(slot))
    }

    /// It is `None` unless the handle is that of a live object of this type.
    pub fn find(handle: *mut c_void) -> Option<Self> {
        let slot = T::pool().slot_at(handle.addr())?;
        let add = |counts: u64| (counts != 0).then_some(counts + 1);
        slot.counts.fetch_update(Ordering::Acquire, Ordering::Relaxed, add).ok().map(|_| Self(slot))
    }

    /// Every live object of this type.
    pub fn all() -> impl Iterator<Item = Self> {
        let blocks = T::pool().blocks.iter().map(|block| block.load(Ordering::Acquire));
        let slots =
            |(index, block): (usize, *mut Slot<T>)| (0..FIRST_BLOCK << index).map(move |at| block.wrapping_add(at));
        blocks
            .take_while(|block| !block.is_null())
            .enumerate()
            .flat_map(slots)
            .filter_map(|slot| Self::find(slot.cast()))
    }

    pub fn from_handle(handle: *mut c_void) -> Result<Self> {
        Self::find(handle).ok_or_else(|| {
            let state = match T::pool().slot_at(handle.addr()) {
                Some(_) => "has been released",
                None => "is not one",
            };
            Error::new(T::INVALID, format_args!("the {} {handle:?} {state}", T::NAME))
        })
    }

    pub fn handle(&self) -> *mut c_void {
        std::ptr::from_ref(self.0).cast_mut().cast()
    }

    /// Makes this reference one of the program's.
    pub fn hand_over(self) -> *mut c_void {
        let handle = self.handle();
        self.0.counts.fetch_add(RETAINED - 1, Ordering::Relaxed);
        std::mem::forget(self);
        handle
    }

    /// The program's references.
    pub fn reference_count(&self) -> u32 {
        (self.0.counts.load(Ordering::Relaxed) / RETAINED) as u32
    }

    pub fn retain(&self) -> Result<()> {
        let add = |counts: u64| counts.checked_add(RETAINED);
        let outcome = self.0.counts.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add);
        outcome.map(drop).map_err(|_| error!(OutOfResources, "the {} has been retained 2^32 times", T::NAME))
    }

    pub fn release(&self) -> Result<()> {
        let subtract = |counts: u64| counts.checked_sub(RETAINED);
        let outcome = self.0.counts.fetch_update(Ordering::Release, Ordering::Relaxed, subtract);
        outcome.map(drop).map_err(|_| Error::new(T::INVALID, format_args!("the {} is released too often", T::NAME)))
    }
}

impl<T: Object> std::ops::Deref for Ref<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this reference keeps the counts above 0.
        unsafe { (*self.0.value.get()).assume_init_ref() }
    }
}

impl<T: Object> Clone for Ref<T> {
    fn clone(&self) -> Self {
        self.0.counts.fetch_add(1, Ordering::Relaxed);
        Self(self.0)
    }
}

impl<T: Object> PartialEq for Ref<T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl<T: Object> Drop for Ref<T> {
    fn drop(&mut self) {
        if self.0.counts.fetch_sub(1, Ordering::AcqRel) == 1 {
            // SAFETY: that was the last reference, and `find` makes no new ones from counts of 0.
            unsafe { (*self.0.value.get()).assume_init_drop() };
            T::pool().free.get().lock().push_back(self.0);
        }
    }
}
