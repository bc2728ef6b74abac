//! Following memory objects, and reading them.

use super::{Handle, recorder, state, store, write};
use crate::frame::CHUNK_BYTES;
use crate::{Image, Key};
use opencl_sys::*;
use std::ops::Range;
use std::ptr::{null, null_mut};

/// Smaller buffers are read before and after every launch, whatever is known of them.
const LARGE: usize = 1 << 20;
/// Buffers are read in parts, so that no copy of a whole one is needed.
const PART_BYTES: usize = 16 * CHUNK_BYTES;

#[derive(Clone)]
pub struct Object {
    /// The buffer that it is part of, or itself.
    pub root: usize,
    /// Within the root.
    pub bytes: Range<usize>,
    pub flags: u64,
    pub image: Option<Image>,
    /// Whether it can change without a command that names it.
    is_shared: bool,
    /// Counts the commands that may have changed it.
    version: u64,
    /// Some of its bytes as they were last read, if it has not changed since.
    known: Option<(Range<usize>, Key)>,
}

pub unsafe fn created(memory: Handle) -> Handle {
    unsafe extern "C" fn destroyed(memory: Handle, _: Handle) {
        state().memories.remove(&memory.addr());
    }

    // SAFETY: the object has just been made.
    unsafe {
        if !memory.is_null()
            && let Some(object) = describe(memory)
        {
            state().memories.insert(memory.addr(), object);
            next!(clSetMemObjectDestructorCallback(memory, Some(destroyed), null_mut()));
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
        let is_shared = flags & CL_MEM_USE_HOST_PTR != 0;
        let whole = Object { root: memory.addr(), bytes: 0..0, flags, image: None, is_shared, version: 0, known: None };
        if kind == CL_MEM_OBJECT_BUFFER {
            let start = query!(clGetMemObjectInfo(memory), CL_MEM_OFFSET, usize).unwrap_or(0);
            let bytes = start..start + query!(clGetMemObjectInfo(memory), CL_MEM_SIZE, usize)?;
            return Some(Object { root: parent.unwrap_or(memory).addr(), bytes, ..whole });
        }
        parent.map(shared);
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
        Some(Object { bytes, image: Some(Image { kind, order, channel, access, extent }), is_shared: true, ..whole })
    }
}

fn with_root<T>(memory: usize, job: impl FnOnce(&mut Object) -> T) -> Option<T> {
    let memories = &mut state().memories;
    let root = memories.get(&memory)?.root;
    memories.get_mut(&root).map(job)
}

/// Notes that it can change without a command that names it.
pub fn shared(memory: Handle) -> Handle {
    with_root(memory.addr(), |root| root.is_shared = true);
    memory
}

pub fn forget(memory: usize) {
    with_root(memory, |root| (root.version, root.known) = (root.version + 1, None));
}

/// Passes on a command that may change it. Another thread may launch a kernel at any point of this.
pub fn change<T>(memory: Handle, call: impl Fn() -> T) -> T {
    forget(memory.addr());
    let result = call();
    forget(memory.addr());
    result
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
    pub fn size(&self) -> usize {
        self.object.bytes.len()
    }

    /// The version of its root, if what is learnt of it is worth keeping and can be trusted.
    pub fn version(&self) -> Option<u64> {
        let is_followed = self.size() >= LARGE && !state().has_unseen_commands;
        with_root(self.handle, |root| (is_followed && !root.is_shared).then_some(root.version))?
    }

    pub fn recall(&self) -> Option<Key> {
        let (bytes, key) = with_root(self.handle, |root| root.known.clone())??;
        (bytes == self.object.bytes && self.version().is_some()).then_some(key)
    }

    pub fn remember(&self, version: Option<u64>, key: Key) {
        let known = (self.object.bytes.clone(), key);
        with_root(self.handle, |root| root.known = (Some(root.version) == version).then_some(known));
    }

    /// Stores what it holds once the commands before have finished.
    pub unsafe fn save(&self, queue: Handle, waits: &[Handle], scratch: &mut Vec<u8>) -> Result<Key, i32> {
        let part_bytes = if self.object.image.is_some() { self.size() } else { PART_BYTES };
        scratch.resize(scratch.len().max(part_bytes.min(self.size())), 0);
        let mut keys = Vec::new();
        for start in (0..self.size()).step_by(part_bytes) {
            let part = &mut scratch[..part_bytes.min(self.size() - start)];
            // SAFETY: the caller's promise, and the read blocks.
            unsafe { self.read(queue, start, part, waits, None)? };
            write(|writer| writer.part(part, &mut keys));
        }
        Ok(write(|writer| writer.whole(&keys)))
    }

    /// Starts to read all of it.
    pub unsafe fn start_reading(&self, queue: Handle, waits: &[Handle]) -> Result<Reading, i32> {
        let (mut bytes, mut event) = (vec![0; self.size()], null_mut());
        // SAFETY: the caller's promise. The bytes are freed only once the event has ended.
        unsafe { self.read(queue, 0, &mut bytes, waits, Some(&mut event))? };
        Ok(Reading { bytes, event: Owned(event) })
    }

    /// Blocks unless there is a place for an event.
    unsafe fn read(
        &self,
        queue: Handle,
        start: usize,
        into: &mut [u8],
        waits: &[Handle],
        event: Option<&mut Handle>,
    ) -> Result<(), i32> {
        let (blocking, event) = (event.is_none().into(), event.map_or(null_mut(), std::ptr::from_mut));
        let (memory, start, size, into) =
            (self.handle as Handle, self.start + start, into.len(), into.as_mut_ptr().cast());
        let (count, waits) = wait_list(waits);
        let (origin, extent) = ([0; 3], self.object.image.map(|image| image.extent));
        // SAFETY: the caller's promise, and `into` is as large as what is read.
        unsafe {
            if self.object.flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY) == 0 {
                return checked(match extent {
                    Some(all) => next!(clEnqueueReadImage(
                        queue,
                        memory,
                        blocking,
                        origin.as_ptr(),
                        all.as_ptr(),
                        0,
                        0,
                        into,
                        count,
                        waits,
                        event
                    )),
                    None => next!(clEnqueueReadBuffer(queue, memory, blocking, start, size, into, count, waits, event)),
                });
            }
            // The host may not read it, but may read a copy.
            let context = query!(clGetMemObjectInfo(memory), CL_MEM_CONTEXT, Handle).ok_or(CL_INVALID_MEM_OBJECT)?;
            let (create, mut code) = (recorder().next.clCreateBuffer.ok_or(CL_INVALID_OPERATION)?, 0);
            let (copy, mut copied) = (create(context, 0, size, null_mut(), &mut code), Owned(null_mut()));
            checked(code)?;
            let copying = checked(match extent {
                Some(all) => next!(clEnqueueCopyImageToBuffer(
                    queue,
                    memory,
                    copy,
                    origin.as_ptr(),
                    all.as_ptr(),
                    0,
                    count,
                    waits,
                    &mut copied.0
                )),
                None => next!(clEnqueueCopyBuffer(queue, memory, copy, start, 0, size, count, waits, &mut copied.0)),
            });
            let read =
                |()| checked(next!(clEnqueueReadBuffer(queue, copy, blocking, 0, size, into, 1, &copied.0, event)));
            let result = copying.and_then(read);
            next!(clReleaseMemObject(copy));
            result
        }
    }
}

pub fn checked(code: i32) -> Result<(), i32> {
    if code == 0 { Ok(()) } else { Err(code) }
}

pub fn wait_list(events: &[Handle]) -> (u32, *const Handle) {
    (events.len() as u32, if events.is_empty() { null() } else { events.as_ptr() })
}

/// A reference to an event, or null.
pub struct Owned(pub Handle);

impl Owned {
    pub fn status(&self) -> i32 {
        // SAFETY: the event is alive.
        unsafe { query!(clGetEventInfo(self.0), CL_EVENT_COMMAND_EXECUTION_STATUS, i32) }.unwrap_or(CL_INVALID_EVENT)
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: this reference is ours.
            unsafe { next!(clReleaseEvent(self.0)) };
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
