//! Guards over mapped memory.

use super::{Claim, Memory};
use crate::api::call;
use crate::{Element, Error, Event, Queue, Result};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// Device memory as a slice. Commands on it are refused until the guard is dropped, which unmaps it.
#[derive(Debug)]
pub struct Mapping<'a, T> {
    queue: Queue,
    memory: &'a Memory,
    start: NonNull<T>,
    len: usize,
    pub(crate) pitches: [usize; 2],
    /// `None` once it is unmapped.
    claim: Option<Claim<'a>>,
}

/// A [`Mapping`] that can be written.
#[derive(Debug)]
pub struct MappingMut<'a, T>(pub(crate) Mapping<'a, T>);

// SAFETY: it is a slice of plain data, and any thread may unmap it.
unsafe impl<T: Element> Send for Mapping<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Element> Sync for Mapping<'_, T> {}

impl<'a, T: Element> Mapping<'a, T> {
    /// # Safety
    /// `queue` has mapped `size` bytes of `memory` at `start`, `claim` covers them, and no command on them is pending.
    pub(crate) unsafe fn new(
        queue: Queue,
        memory: &'a Memory,
        claim: Claim<'a>,
        start: *mut std::ffi::c_void,
        size: usize,
    ) -> Result<Self> {
        let start = NonNull::new(start.cast::<T>()).ok_or_else(|| Error::refused("the driver mapped it at null"))?;
        let mapping = Self { queue, memory, start, len: size / size_of::<T>(), pitches: [0; 2], claim: Some(claim) };
        if !start.is_aligned() {
            return Err(Error::refused(format!("the mapping is not aligned for {}", std::any::type_name::<T>())));
        }
        Ok(mapping)
    }
}

impl<T> Mapping<'_, T> {
    /// For an image, the elements from one row to the next, and from one slice or layer to the next.
    pub fn pitches(&self) -> [usize; 2] {
        self.pitches
    }

    /// Unmaps it. The event is for other queues to wait for.
    pub fn unmap(mut self) -> Result<Event> {
        self.enqueue_unmap()
    }

    fn enqueue_unmap(&mut self) -> Result<Event> {
        let _claim = self.claim.take();
        let (api, memory, start) = (self.memory.api(), self.memory.raw(), self.start.as_ptr().cast());
        self.queue.tracked().submit(|queue, count, waits, event| {
            // SAFETY: this is the mapped pointer, and the slice is out of reach from here on.
            unsafe { call!(api, clEnqueueUnmapMemObject(queue, memory, start, count, waits, event)) }
        })
    }
}

impl<T> MappingMut<'_, T> {
    /// See [`Mapping::pitches`].
    pub fn pitches(&self) -> [usize; 2] {
        self.0.pitches
    }

    /// See [`Mapping::unmap`].
    pub fn unmap(self) -> Result<Event> {
        self.0.unmap()
    }
}

impl<T> Drop for Mapping<'_, T> {
    fn drop(&mut self) {
        // Nobody gets the event, so the next command of an out-of-order queue could not wait for it.
        if self.claim.is_some()
            && let Ok(event) = self.enqueue_unmap()
            && !self.queue.shared.in_order
        {
            drop(event.wait());
        }
    }
}

impl<T> Deref for Mapping<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: it is mapped and aligned, and the claim keeps writers away.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl<T> Deref for MappingMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for MappingMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: it is mapped for writing and aligned, and the claim keeps everyone else away.
        unsafe { std::slice::from_raw_parts_mut(self.0.start.as_ptr(), self.0.len) }
    }
}
