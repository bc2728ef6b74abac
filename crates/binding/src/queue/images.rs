//! Commands on images. Pixels on the host, or in a buffer, have no gaps between their rows.

use super::buffers::{Direction, map_flags};
use super::{Mode, Queue, Transfer};
use crate::api::{call, create};
use crate::memory::Purpose;
use crate::{Buffer, Element, Error, Image, Mapping, MappingMut, Region, Result, Shape};
use opencl_sys::CL_TRUE;
use std::ops::Range;

/// Red, green, blue and alpha, in the type that a kernel reads from the image's format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Color {
    Float([f32; 4]),
    Int([i32; 4]),
    UInt([u32; 4]),
}

impl<M: Mode> Queue<M> {
    /// # Safety
    /// `host` has `len` elements until the command has ended, and a read may write them.
    unsafe fn transfer_image<T>(
        &self,
        (direction, blocking): (Direction, bool),
        image: &Image,
        region: Region,
        (host, len): (*mut T, usize),
    ) -> Result<M::Event> {
        image.check_transfer(region, len * size_of::<T>())?;
        let _claim = image.claim_all(&self.shared)?;
        let (api, raw, blocking, host) = (self.api(), image.raw(), blocking.into(), host.cast());
        let (origin, size) = (region.origin.as_ptr(), region.size.as_ptr());
        self.submit(|queue, count, waits, event| {
            // SAFETY: the caller's promise, and the region is inside the image.
            unsafe {
                match direction {
                    Direction::Read => call!(
                        api,
                        clEnqueueReadImage(queue, raw, blocking, origin, size, 0, 0, host, count, waits, event),
                        "{region:?}"
                    ),
                    Direction::Write => call!(
                        api,
                        clEnqueueWriteImage(queue, raw, blocking, origin, size, 0, 0, host, count, waits, event),
                        "{region:?}"
                    ),
                }
            }
        })
    }

    /// Blocks until the pixels are read.
    pub fn read_image<T: Element>(&self, image: &Image, region: Region, into: &mut [T]) -> Result<M::Event> {
        // SAFETY: it blocks.
        unsafe { self.transfer_image((Direction::Read, true), image, region, (into.as_mut_ptr(), into.len())) }
    }

    /// Reads all of it.
    pub fn read_image_to_vec<T: Element>(&self, image: &Image) -> Result<Vec<T>> {
        let mut pixels = bytemuck::zeroed_vec(image.size_of(image.whole())? / size_of::<T>());
        self.read_image(image, image.whole(), &mut pixels)?;
        Ok(pixels)
    }

    /// Blocks until the driver has done with `from`.
    pub fn write_image<T: Element>(&self, image: &Image, region: Region, from: &[T]) -> Result<M::Event> {
        // SAFETY: it blocks, and only reads.
        unsafe { self.transfer_image((Direction::Write, true), image, region, (from.as_ptr().cast_mut(), from.len())) }
    }

    pub fn read_image_async<T: Element>(&self, image: &Image, region: Region, into: Vec<T>) -> Result<Transfer<T>> {
        self.transfer_image_async(Direction::Read, image, region, into)
    }

    pub fn write_image_async<T: Element>(&self, image: &Image, region: Region, from: Vec<T>) -> Result<Transfer<T>> {
        self.transfer_image_async(Direction::Write, image, region, from)
    }

    fn transfer_image_async<T: Element>(
        &self,
        direction: Direction,
        image: &Image,
        region: Region,
        host: Vec<T>,
    ) -> Result<Transfer<T>> {
        let queue = self.after(self.mode.waits());
        // SAFETY: the transfer keeps the memory until the command has ended.
        Transfer::start(host, |at, len| unsafe { queue.transfer_image((direction, false), image, region, (at, len)) })
    }

    pub fn copy_image(&self, from: &Image, region: Region, to: &Image, origin: [usize; 3]) -> Result<M::Event> {
        from.size_of(region)?;
        to.size_of(Region { origin, ..region })?;
        let _claims = (from.claim_all(&self.shared)?, to.claim_all(&self.shared)?);
        let (source, target, size) = (region.origin.as_ptr(), origin.as_ptr(), region.size.as_ptr());
        self.submit(|queue, count, waits, event| {
            // SAFETY: both regions are inside their images.
            unsafe {
                call!(
                    self.api(),
                    clEnqueueCopyImage(queue, from.raw(), to.raw(), source, target, size, count, waits, event),
                    "{region:?} of {} to {origin:?} of {}",
                    from.format(),
                    to.format()
                )
            }
        })
    }

    /// Copies a region to the elements from `start` on.
    pub fn copy_image_to_buffer<T: Element>(
        &self,
        from: &Image,
        region: Region,
        to: &Buffer<T>,
        start: usize,
    ) -> Result<M::Event> {
        let bytes = bytes_for(from, region, to, start)?;
        let _claims = (from.claim_all(&self.shared)?, to.claim(&self.shared, bytes.clone(), Purpose::Command)?);
        let (origin, size) = (region.origin.as_ptr(), region.size.as_ptr());
        self.submit(|queue, count, waits, event| {
            // SAFETY: the region and the bytes are inside their objects.
            unsafe {
                call!(
                    self.api(),
                    clEnqueueCopyImageToBuffer(
                        queue,
                        from.raw(),
                        to.raw(),
                        origin,
                        size,
                        bytes.start,
                        count,
                        waits,
                        event
                    ),
                    "{region:?} to bytes {bytes:?}"
                )
            }
        })
    }

    /// Copies the elements from `start` on to a region.
    pub fn copy_buffer_to_image<T: Element>(
        &self,
        from: &Buffer<T>,
        start: usize,
        to: &Image,
        region: Region,
    ) -> Result<M::Event> {
        let bytes = bytes_for(to, region, from, start)?;
        let _claims = (from.claim(&self.shared, bytes.clone(), Purpose::Command)?, to.claim_all(&self.shared)?);
        let (origin, size) = (region.origin.as_ptr(), region.size.as_ptr());
        self.submit(|queue, count, waits, event| {
            // SAFETY: the bytes and the region are inside their objects.
            unsafe {
                call!(
                    self.api(),
                    clEnqueueCopyBufferToImage(
                        queue,
                        from.raw(),
                        to.raw(),
                        bytes.start,
                        origin,
                        size,
                        count,
                        waits,
                        event
                    ),
                    "bytes {bytes:?} to {region:?}"
                )
            }
        })
    }

    pub fn fill_image(&self, image: &Image, region: Region, color: Color) -> Result<M::Event> {
        image.size_of(region)?;
        let _claim = image.claim_all(&self.shared)?;
        let bits: [u32; 4] = match color {
            Color::Float(channels) => bytemuck::cast(channels),
            Color::Int(channels) => bytemuck::cast(channels),
            Color::UInt(channels) => channels,
        };
        let (origin, size) = (region.origin.as_ptr(), region.size.as_ptr());
        self.submit(|queue, count, waits, event| {
            // SAFETY: the region is inside, and the driver copies the colour before it returns.
            unsafe {
                call!(
                    self.api(),
                    clEnqueueFillImage(queue, image.raw(), bits.as_ptr().cast(), origin, size, count, waits, event),
                    "{region:?}, {color:?}"
                )
            }
        })
    }

    /// Like [`map`](Self::map). The rows are [`Mapping::pitches`] apart.
    pub fn map_image<'a, T: Element>(&self, image: &'a Image, region: Region) -> Result<Mapping<'a, T>> {
        self.map_region(image, region, Purpose::MapForReading)
    }

    pub fn map_image_mut<'a, T: Element>(&self, image: &'a Image, region: Region) -> Result<MappingMut<'a, T>> {
        self.map_region(image, region, Purpose::MapForWriting).map(MappingMut)
    }

    fn map_region<'a, T: Element>(&self, image: &'a Image, region: Region, purpose: Purpose) -> Result<Mapping<'a, T>> {
        image.size_of(region)?;
        if !image.pixel_size.is_multiple_of(size_of::<T>()) {
            return Err(Error::refused(format!("a pixel is not a whole number of {}", std::any::type_name::<T>())));
        }
        // The slice takes in the gaps between the region's rows, so the claim is on the whole image.
        let claim = image.claim(&self.shared, 0..image.bytes.len(), purpose)?;
        claim.wait_for_earlier_commands(&self.shared)?;
        let (origin, size, flags) = (region.origin.as_ptr(), region.size.as_ptr(), map_flags(purpose));
        let (mut start, mut row, mut slice) = (std::ptr::null_mut(), 0, 0);
        self.submit(|queue, count, waits, event| {
            // SAFETY: the region is inside the image.
            start = unsafe {
                create!(
                    self.api(),
                    clEnqueueMapImage(
                        queue,
                        image.raw(),
                        CL_TRUE,
                        flags,
                        origin,
                        size,
                        &mut row,
                        &mut slice,
                        count,
                        waits,
                        event
                    ),
                    "{region:?}"
                )?
            };
            Ok(())
        })?;
        if matches!(image.shape(), Shape::D1Array(..)) {
            row = slice;
        }
        let [width, height, depth] = region.size;
        let span = (depth - 1) * slice + (height - 1) * row + width * image.pixel_size;
        // SAFETY: the map has blocked, after the other queues' commands, and the claim refuses new ones.
        let mut mapping = unsafe { Mapping::new(self.untracked(), image, claim, start, span)? };
        mapping.pitches = [row, slice].map(|pitch| pitch / size_of::<T>());
        Ok(mapping)
    }
}

/// The bytes of a buffer that a region takes.
fn bytes_for<T: Element>(image: &Image, region: Region, buffer: &Buffer<T>, start: usize) -> Result<Range<usize>> {
    buffer.bytes_from(start, image.size_of(region)?.div_ceil(size_of::<T>()))
}
