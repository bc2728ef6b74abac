//! Following memory objects, and reading them.

use super::order::{Enqueue, Order, Owned, checked};
use super::{Handle, recorder, shared, start_other_loader, state, store, write};
use crate::frame::CHUNK_BYTES;
use crate::{Allocations, Image, Key, Memory};
use opencl_sys::*;
use std::collections::BTreeSet;
use std::ops::Range;
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Smaller buffers are read before and after every launch, whatever is known of them.
pub const LARGE: usize = 1 << 20;
/// Buffers are read in parts, so that no copy of a whole one is needed.
const PART_BYTES: usize = 16 * CHUNK_BYTES;

#[derive(Clone, Default)]
pub struct Object {
    /// The buffer that it is part of, or itself.
    pub root: usize,
    /// Within the root.
    pub bytes: Range<usize>,
    pub flags: u64,
    pub image: Option<Image>,
    /// Whether it is shared virtual memory, whose root is its address.
    pub is_allocation: bool,
    /// The root and the bytes of another kind of object that it is a view of.
    pub backing: Option<(usize, Range<usize>)>,
    /// Whether it can change at times that are not known here.
    is_distrusted: bool,
    mappings: usize,
    /// Tells it from other objects that have had its handle.
    serial: usize,
    /// Parts of it as they were last read, if it has not changed since.
    known: Vec<(Range<usize>, Key)>,
}

impl Object {
    fn extent(&self) -> (usize, Range<usize>) {
        self.backing.clone().unwrap_or((self.root, self.bytes.clone()))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let ((root, ours), (other_root, theirs)) = (self.extent(), other.extent());
        root == other_root && ours.start < theirs.end && theirs.start < ours.end
    }
}

pub unsafe fn created(memory: Handle) -> Handle {
    static SERIAL: AtomicUsize = AtomicUsize::new(0);

    // NVIDIA's driver may call this after it has given the handle to a new object.
    unsafe extern "C" fn destroyed(memory: Handle, serial: Handle) {
        let memories = &mut state().memories;
        if memories.get(&memory.addr()).is_some_and(|object| object.serial == serial.addr()) {
            memories.remove(&memory.addr());
        }
    }

    start_other_loader();
    // SAFETY: the object has just been made.
    unsafe {
        if !memory.is_null()
            && let Some(object) = describe(memory)
        {
            let serial = SERIAL.fetch_add(1, Relaxed);
            state().memories.insert(memory.addr(), Object { serial, ..object });
            next!(clSetMemObjectDestructorCallback(memory, Some(destroyed), without_provenance_mut(serial)));
        }
    }
    memory
}

unsafe fn describe(memory: Handle) -> Option<Object> {
    // SAFETY: the caller's promise, and each query has its type.
    unsafe {
        let kind = query!(clGetMemObjectInfo(memory), CL_MEM_TYPE, u32)?;
        let flags = query!(clGetMemObjectInfo(memory), CL_MEM_FLAGS, u64)?;
        let parent = query!(clGetMemObjectInfo(memory), CL_MEM_ASSOCIATED_MEMOBJECT, Handle).filter(|it| !it.is_null());
        let whole = Object { root: memory.addr(), flags, is_distrusted: true, ..Object::default() };
        if kind == CL_MEM_OBJECT_BUFFER {
            let start = query!(clGetMemObjectInfo(memory), CL_MEM_OFFSET, usize).unwrap_or(0);
            let bytes = start..start + query!(clGetMemObjectInfo(memory), CL_MEM_SIZE, usize)?;
            let host = query!(clGetMemObjectInfo(memory), CL_MEM_HOST_PTR, usize).unwrap_or(0);
            let allocation =
                shared::heap(query!(clGetMemObjectInfo(memory), CL_MEM_CONTEXT, Handle)?).allocations.find(host);
            let backing = allocation.map(|root| (root, host - root..host - root + bytes.len()));
            let is_distrusted = flags & CL_MEM_USE_HOST_PTR != 0;
            return Some(Object { root: parent.unwrap_or(memory).addr(), bytes, backing, is_distrusted, ..whole });
        }
        let backing = parent.map(distrust).and_then(|parent| state().memories.get(&parent.addr()).map(Object::extent));
        let size = |query| query!(clGetImageInfo(memory), query, usize).unwrap_or(1).max(1);
        let extent = match kind {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [CL_IMAGE_WIDTH, CL_IMAGE_ARRAY_SIZE, CL_IMAGE_DEPTH],
            CL_MEM_OBJECT_IMAGE2D_ARRAY => [CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_ARRAY_SIZE],
            _ => [CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH],
        }
        .map(size);
        let [order, channel] = query!(clGetImageInfo(memory), CL_IMAGE_FORMAT, [u32; 2])?;
        let access = (flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY)).max(CL_MEM_READ_WRITE);
        let bytes = 0..size(CL_IMAGE_ELEMENT_SIZE) * extent.iter().product::<usize>();
        Some(Object { bytes, image: Some(Image { kind, order, channel, access, extent }), backing, ..whole })
    }
}

fn with_root<T>(memory: Handle, job: impl FnOnce(&mut Object) -> T) -> Option<T> {
    let memories = &mut state().memories;
    let root = memories.get(&memory.addr())?.root;
    memories.get_mut(&root).map(job)
}

/// Has it read for every launch from now on.
pub fn distrust(memory: Handle) -> Handle {
    with_root(memory, |root| root.is_distrusted = true);
    memory
}

pub fn forget(memory: Handle) {
    with_root(memory, |root| root.known.clear());
}

/// Counts a new mapping, or with -1 the end of one.
pub fn count_mapping(memory: Handle, step: isize) {
    with_root(memory, |root| root.mappings = root.mappings.saturating_add_signed(step));
    forget(memory);
}

/// Passes on a command that may change it. That takes its turn, since a launch on another queue may use other parts.
pub unsafe fn change(memory: Handle, order: Order, enqueue: &impl Enqueue) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        let Some(_turn) = order.take_turn() else {
            distrust(memory);
            return order.pass(enqueue);
        };
        forget(memory);
        // A blocking command may give an event together with an error.
        let mut event = Owned::NONE;
        let code = enqueue(order.count, order.waits, &mut event.0);
        if !event.0.is_null() {
            let _ = event.wait();
            order.hand_over(event);
        }
        code
    }
}

/// Memory that a launch can reach: one argument, or several that overlap.
pub struct Reach {
    /// The object to read, and where in it.
    pub handle: usize,
    pub start: usize,
    /// With the bytes and the flags of all its arguments.
    pub object: Object,
}

impl Reach {
    pub fn of_allocation(start: usize, size: usize) -> Self {
        let object = Object { root: start, bytes: 0..size, is_allocation: true, ..Object::default() };
        Self { handle: start, start: 0, object }
    }

    pub fn size(&self) -> usize {
        self.object.bytes.len()
    }

    pub fn memory(&self, content: Key) -> Memory {
        let address = self.object.is_allocation.then_some(self.handle);
        Memory { size: self.size(), content, image: self.object.image, constant: false, address }
    }

    /// Works on what is known of its root, if that is worth keeping and can be trusted.
    fn with_known<T>(&self, job: impl FnOnce(&mut Vec<(Range<usize>, Key)>) -> T) -> Option<T> {
        let is_followed = self.size() >= LARGE && !state().has_unseen_commands;
        let trusted = |root: &mut Object| {
            (is_followed && !root.is_distrusted && root.mappings == 0).then(|| job(&mut root.known))
        };
        with_root(self.handle as Handle, trusted)?
    }

    pub fn recall(&self) -> Option<Key> {
        self.with_known(|known| known.iter().find(|(bytes, _)| *bytes == self.object.bytes).map(|(_, key)| *key))?
    }

    pub fn remember(&self, key: Key) {
        self.with_known(|known| known.push((self.object.bytes.clone(), key)));
    }

    /// Stores what it holds once the commands before have finished, and gives the allocations that it points to too.
    pub unsafe fn save(
        &self,
        queue: Handle,
        allocations: &Allocations,
        scratch: &mut Vec<u8>,
    ) -> Result<(Key, BTreeSet<usize>), i32> {
        let part_bytes = if self.object.image.is_some() { self.size() } else { PART_BYTES };
        scratch.resize(scratch.len().max(part_bytes.min(self.size())), 0);
        let (mut keys, mut pointed) = (Vec::new(), BTreeSet::new());
        for start in (0..self.size()).step_by(part_bytes) {
            let part = &mut scratch[..part_bytes.min(self.size() - start)];
            // SAFETY: the caller's promise, and the read is waited for.
            unsafe { self.read(queue, start, part, &[])?.wait()? };
            pointed.extend(allocations.pointers(part).map(|(_, _, start)| start));
            write(|writer| writer.part(part, &mut keys));
        }
        Ok((write(|writer| writer.whole(&keys)), pointed))
    }

    /// Starts to read all of it.
    pub unsafe fn start_reading(&self, queue: Handle, waits: &[Handle]) -> Result<Reading, i32> {
        let mut bytes = vec![0; self.size()];
        // SAFETY: the caller's promise. The bytes are freed only once the event has ended.
        let event = unsafe { self.read(queue, 0, &mut bytes, waits)? };
        Ok(Reading { bytes, event })
    }

    /// It does not block, since a blocking read could take the news of an earlier fault from the application.
    unsafe fn read(&self, queue: Handle, start: usize, into: &mut [u8], waits: &[Handle]) -> Result<Owned, i32> {
        let (from, start, size, into) =
            (self.handle as Handle, self.start + start, into.len(), into.as_mut_ptr().cast());
        let (origin, extent) = ([0; 3], self.object.image.map_or([0; 3], |image| image.extent));
        let (origin, all, is_image) = (origin.as_ptr(), extent.as_ptr(), self.object.image.is_some());
        // SAFETY: the caller's promise, and `into` is as large as what is read.
        unsafe {
            let read_buffer = |from, start, waits: &[Handle]| {
                Owned::of(waits, &|n, waits, event| {
                    next!(clEnqueueReadBuffer(queue, from, 0, start, size, into, n, waits, event))
                })
            };
            if self.object.is_allocation {
                let from = from.wrapping_byte_add(start);
                return Owned::of(waits, &|n, waits, event| {
                    next!(clEnqueueSVMMemcpy(queue, 0, into, from, size, n, waits, event))
                });
            }
            if self.object.flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY) == 0 {
                let image = |n, waits, event| {
                    next!(clEnqueueReadImage(queue, from, 0, origin, all, 0, 0, into, n, waits, event))
                };
                return if is_image { Owned::of(waits, &image) } else { read_buffer(from, start, waits) };
            }
            // The host may not read it, but may read a copy.
            let context = query!(clGetMemObjectInfo(from), CL_MEM_CONTEXT, Handle).ok_or(CL_INVALID_MEM_OBJECT)?;
            let (create, mut code) = (recorder().next.clCreateBuffer.ok_or(CL_INVALID_OPERATION)?, 0);
            let copy = create(context, 0, size, null_mut(), &mut code);
            checked(code)?;
            let copied = Owned::of(waits, &|n, waits, event| match is_image {
                true => next!(clEnqueueCopyImageToBuffer(queue, from, copy, origin, all, 0, n, waits, event)),
                false => next!(clEnqueueCopyBuffer(queue, from, copy, start, 0, size, n, waits, event)),
            });
            let result = copied.and_then(|copied| read_buffer(copy, 0, &[copied.0]));
            next!(clReleaseMemObject(copy));
            result
        }
    }
}

/// A read that may not have finished.
pub struct Reading {
    bytes: Vec<u8>,
    pub event: Owned,
}

impl Reading {
    /// The event must have ended.
    pub fn save(&self) -> Result<Key, i32> {
        checked(self.event.status()).map(|()| store(&self.bytes))
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        if self.event.status() > CL_COMPLETE {
            // The driver has yet to write them.
            std::mem::forget(std::mem::take(&mut self.bytes));
        }
    }
}
