//! Commands on buffers. Positions and sizes count elements.

use super::{Mode, Queue, Transfer};
use crate::api::{call, create};
use crate::memory::Purpose;
use crate::{Buffer, Element, Error, Mapping, MappingMut, Result};
use opencl_sys::{CL_MAP_READ, CL_MAP_WRITE, CL_TRUE};
use std::ops::{Range, RangeBounds};

/// Where a box lies in an array that holds rows and slices. All count elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The box's first column, row and slice.
    pub origin: [usize; 3],
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Layout {
    /// The same in bytes, if a box of this size is inside `len` elements.
    fn in_bytes<T>(self, size: [usize; 3], len: usize) -> Result<Self> {
        let Self { origin, row_pitch, slice_pitch } = self;
        let end = || {
            let last = |axis: usize| origin[axis].checked_add(size[axis].checked_sub(1)?);
            last(2)?.checked_mul(slice_pitch)?.checked_add(last(1)?.checked_mul(row_pitch)?)?.checked_add(last(0)?)
        };
        let holds_box = row_pitch >= size[0] && row_pitch.checked_mul(size[1]).is_some_and(|rows| slice_pitch >= rows);
        let bytes = |elements: usize| elements.checked_mul(size_of::<T>());
        match (end(), bytes(origin[0]), bytes(row_pitch), bytes(slice_pitch)) {
            (Some(last), Some(x), Some(row_pitch), Some(slice_pitch)) if holds_box && last < len => {
                Ok(Self { origin: [x, origin[1], origin[2]], row_pitch, slice_pitch })
            }
            _ => Err(Error::refused(format!("a box of {size:?} at {self:?} does not fit {len} elements"))),
        }
    }
}

/// Enqueues one of the commands that take two boxes.
macro_rules! rectangle {
    ($self:ident, $name:ident($($memory:expr),*), $first:ident, $second:ident, $size:ident $(, $host:expr)?) => {
        $self.submit(|queue, count, waits, event| {
            let region = [$size[0] * size_of::<T>(), $size[1], $size[2]];
            // SAFETY: both boxes are inside their arrays, and a command that uses host memory blocks.
            unsafe {
                call!(
                    $self.api(),
                    $name(
                        queue, $($memory,)* $first.origin.as_ptr(), $second.origin.as_ptr(), region.as_ptr(),
                        $first.row_pitch, $first.slice_pitch, $second.row_pitch, $second.slice_pitch,
                        $($host,)? count, waits, event
                    ),
                    "in bytes: {region:?}, {:?}, {:?}", $first, $second
                )
            }
        })
    };
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Read,
    Write,
}

impl<M: Mode> Queue<M> {
    /// # Safety
    /// `host` has `len` elements until the command has ended, and a read may write them.
    unsafe fn transfer<T: Element>(
        &self,
        (direction, blocking): (Direction, bool),
        buffer: &Buffer<T>,
        start: usize,
        (host, len): (*mut T, usize),
    ) -> Result<M::Event> {
        let bytes = buffer.bytes_from(start, len)?;
        let _claim = buffer.claim(&self.shared, bytes.clone(), Purpose::Command)?;
        let (api, raw, blocking, host) = (self.api(), buffer.raw(), blocking.into(), host.cast());
        let (offset, size) = (bytes.start, bytes.len());
        self.submit(|queue, count, waits, event| {
            // SAFETY: the caller's promise, and the bytes are inside the buffer.
            unsafe {
                match direction {
                    Direction::Read => call!(
                        api,
                        clEnqueueReadBuffer(queue, raw, blocking, offset, size, host, count, waits, event),
                        "bytes {bytes:?}"
                    ),
                    Direction::Write => call!(
                        api,
                        clEnqueueWriteBuffer(queue, raw, blocking, offset, size, host, count, waits, event),
                        "bytes {bytes:?}"
                    ),
                }
            }
        })
    }

    /// Fills `into` with the elements from `start` on, and blocks until that is done.
    pub fn read<T: Element>(&self, buffer: &Buffer<T>, start: usize, into: &mut [T]) -> Result<M::Event> {
        // SAFETY: it blocks.
        unsafe { self.transfer((Direction::Read, true), buffer, start, (into.as_mut_ptr(), into.len())) }
    }

    /// Reads all of it.
    pub fn read_to_vec<T: Element>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let mut elements = bytemuck::zeroed_vec(buffer.len());
        self.read(buffer, 0, &mut elements)?;
        Ok(elements)
    }

    /// Writes the elements from `start` on, and blocks until the driver has done with `from`.
    pub fn write<T: Element>(&self, buffer: &Buffer<T>, start: usize, from: &[T]) -> Result<M::Event> {
        // SAFETY: it blocks, and only reads.
        unsafe { self.transfer((Direction::Write, true), buffer, start, (from.as_ptr().cast_mut(), from.len())) }
    }

    /// Like `read`, without blocking.
    pub fn read_async<T: Element>(&self, buffer: &Buffer<T>, start: usize, into: Vec<T>) -> Result<Transfer<T>> {
        self.transfer_async(Direction::Read, buffer, start, into)
    }

    /// Like `write`, without blocking.
    pub fn write_async<T: Element>(&self, buffer: &Buffer<T>, start: usize, from: Vec<T>) -> Result<Transfer<T>> {
        self.transfer_async(Direction::Write, buffer, start, from)
    }

    fn transfer_async<T: Element>(
        &self,
        direction: Direction,
        buffer: &Buffer<T>,
        start: usize,
        host: Vec<T>,
    ) -> Result<Transfer<T>> {
        let queue = self.after(self.mode.waits());
        // SAFETY: the transfer keeps the memory until the command has ended.
        Transfer::start(host, |host, len| unsafe { queue.transfer((direction, false), buffer, start, (host, len)) })
    }

    /// Copies some elements of `from` to those of `to` from `start` on.
    pub fn copy<T: Element>(
        &self,
        from: &Buffer<T>,
        elements: impl RangeBounds<usize>,
        to: &Buffer<T>,
        start: usize,
    ) -> Result<M::Event> {
        let source = from.bytes_of(elements)?;
        let target = to.bytes_from(start, source.len() / size_of::<T>())?;
        let _claims = (
            from.claim(&self.shared, source.clone(), Purpose::Command)?,
            to.claim(&self.shared, target.clone(), Purpose::Command)?,
        );
        self.submit(|queue, count, waits, event| {
            // SAFETY: both ranges are inside their buffers.
            unsafe {
                call!(
                    self.api(),
                    clEnqueueCopyBuffer(
                        queue,
                        from.raw(),
                        to.raw(),
                        source.start,
                        target.start,
                        source.len(),
                        count,
                        waits,
                        event
                    ),
                    "bytes {source:?} to {target:?}"
                )
            }
        })
    }

    /// Sets some elements to a value, whose size must be a power of two up to 128 bytes.
    pub fn fill<T: Element>(
        &self,
        buffer: &Buffer<T>,
        elements: impl RangeBounds<usize>,
        value: T,
    ) -> Result<M::Event> {
        let bytes = buffer.bytes_of(elements)?;
        let _claim = buffer.claim(&self.shared, bytes.clone(), Purpose::Command)?;
        let (pattern, size) = ((&raw const value).cast(), size_of::<T>());
        self.submit(|queue, count, waits, event| {
            // SAFETY: the driver copies the pattern before it returns.
            unsafe {
                call!(
                    self.api(),
                    clEnqueueFillBuffer(
                        queue,
                        buffer.raw(),
                        pattern,
                        size,
                        bytes.start,
                        bytes.len(),
                        count,
                        waits,
                        event
                    ),
                    "bytes {bytes:?}, a pattern of {size}"
                )
            }
        })
    }

    /// Reads a box of `size` columns, rows and slices, and blocks until that is done.
    pub fn read_rect<T: Element>(
        &self,
        (buffer, from): (&Buffer<T>, Layout),
        (host, to): (&mut [T], Layout),
        size: [usize; 3],
    ) -> Result<M::Event> {
        let (from, to) = (from.in_bytes::<T>(size, buffer.len())?, to.in_bytes::<T>(size, host.len())?);
        let _claim = buffer.claim_all(&self.shared)?;
        rectangle!(self, clEnqueueReadBufferRect(buffer.raw(), CL_TRUE), from, to, size, host.as_mut_ptr().cast())
    }

    /// Writes a box, and blocks until the driver has done with the host's memory.
    pub fn write_rect<T: Element>(
        &self,
        (host, from): (&[T], Layout),
        (buffer, to): (&Buffer<T>, Layout),
        size: [usize; 3],
    ) -> Result<M::Event> {
        let (from, to) = (from.in_bytes::<T>(size, host.len())?, to.in_bytes::<T>(size, buffer.len())?);
        let _claim = buffer.claim_all(&self.shared)?;
        rectangle!(self, clEnqueueWriteBufferRect(buffer.raw(), CL_TRUE), to, from, size, host.as_ptr().cast())
    }

    pub fn copy_rect<T: Element>(
        &self,
        (source, from): (&Buffer<T>, Layout),
        (target, to): (&Buffer<T>, Layout),
        size: [usize; 3],
    ) -> Result<M::Event> {
        let (from, to) = (from.in_bytes::<T>(size, source.len())?, to.in_bytes::<T>(size, target.len())?);
        let _claims = (source.claim_all(&self.shared)?, target.claim_all(&self.shared)?);
        rectangle!(self, clEnqueueCopyBufferRect(source.raw(), target.raw()), from, to, size)
    }

    /// Maps some elements for reading. It blocks until every queue that has used the buffer has caught up.
    pub fn map<'a, T: Element>(
        &self,
        buffer: &'a Buffer<T>,
        elements: impl RangeBounds<usize>,
    ) -> Result<Mapping<'a, T>> {
        self.map_bytes(buffer, buffer.bytes_of(elements)?, Purpose::MapForReading)
    }

    /// Like `map`, for reading and writing.
    ///
    /// ```
    /// use cranecl_binding::{Buffer, Context, Device};
    ///
    /// let context = Context::new(&[Device::fastest()?])?;
    /// let (queue, buffer) = (context.queue()?, Buffer::<u8>::zeroed(&context, 4)?);
    /// let mut mapped = queue.map_mut(&buffer, 1..3)?;
    /// mapped.fill(9);
    /// assert!(queue.read_to_vec(&buffer).is_err());
    /// drop(mapped);
    /// assert_eq!(queue.read_to_vec(&buffer)?, [0, 9, 9, 0]);
    /// # Ok::<(), cranecl_binding::Error>(())
    /// ```
    pub fn map_mut<'a, T: Element>(
        &self,
        buffer: &'a Buffer<T>,
        elements: impl RangeBounds<usize>,
    ) -> Result<MappingMut<'a, T>> {
        self.map_bytes(buffer, buffer.bytes_of(elements)?, Purpose::MapForWriting).map(MappingMut)
    }

    fn map_bytes<'a, T: Element>(
        &self,
        buffer: &'a Buffer<T>,
        bytes: Range<usize>,
        purpose: Purpose,
    ) -> Result<Mapping<'a, T>> {
        let claim = buffer.claim(&self.shared, bytes.clone(), purpose)?;
        claim.wait_for_earlier_commands(&self.shared)?;
        let (flags, mut start) = (map_flags(purpose), std::ptr::null_mut());
        self.submit(|queue, count, waits, event| {
            // SAFETY: the bytes are inside the buffer.
            start = unsafe {
                create!(
                    self.api(),
                    clEnqueueMapBuffer(
                        queue,
                        buffer.raw(),
                        CL_TRUE,
                        flags,
                        bytes.start,
                        bytes.len(),
                        count,
                        waits,
                        event
                    ),
                    "bytes {bytes:?}"
                )?
            };
            Ok(())
        })?;
        // SAFETY: the map has blocked, after the other queues' commands, and the claim refuses new ones.
        unsafe { Mapping::new(self.untracked(), buffer, claim, start, bytes.len()) }
    }
}

pub(super) fn map_flags(purpose: Purpose) -> u64 {
    if purpose == Purpose::MapForWriting { CL_MAP_READ | CL_MAP_WRITE } else { CL_MAP_READ }
}
