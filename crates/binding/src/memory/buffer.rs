//! Typed buffers.

use super::{Memory, flags_with};
use crate::api::create;
use crate::handle::{Handle, kind};
use crate::{Context, Element, Error, MemoryFlags, Result};
use opencl_sys::{CL_BUFFER_CREATE_TYPE_REGION, cl_buffer_region};
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

/// An array of `T` in device memory. A clone is another handle to the same memory.
#[derive(Clone, Debug)]
pub struct Buffer<T> {
    pub(crate) memory: Arc<Memory>,
    element: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    pub fn zeroed(context: &Context, len: usize) -> Result<Self> {
        BufferBuilder::new(context).zeroed(len)
    }

    pub fn from_slice(context: &Context, elements: &[T]) -> Result<Self> {
        BufferBuilder::new(context).copy_of(elements)
    }

    pub(crate) fn new(memory: Arc<Memory>) -> Self {
        const { assert!(size_of::<T>() > 0, "a buffer's element must have a size") };
        Self { memory, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.memory.bytes.len() / size_of::<T>()
    }

    /// Always false, since OpenCL has no empty buffers.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The same memory as elements of another type.
    pub fn cast<U: Element>(&self) -> Result<Buffer<U>> {
        let size = self.memory.bytes.len();
        if !size.is_multiple_of(size_of::<U>()) {
            return Err(Error::refused(format!(
                "{size} bytes are not a whole number of {}",
                std::any::type_name::<U>()
            )));
        }
        Ok(Buffer::new(self.memory.clone()))
    }

    /// A buffer over some of these elements. Its start must be aligned to the device's `mem_base_addr_align` bits.
    pub fn sub_buffer(&self, elements: impl RangeBounds<usize>, flags: MemoryFlags) -> Result<Self> {
        let bytes = self.bytes_of(elements)?;
        let region = cl_buffer_region { origin: bytes.start, size: bytes.len() };
        // SAFETY: the region is of the stated type, and the buffer comes with one reference.
        let handle = unsafe {
            let raw = create!(
                self.api(),
                clCreateSubBuffer(self.raw(), flags.bits(), CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast()),
                "bytes {bytes:?}, flags [{flags}]"
            )?;
            Handle::adopt(self.api(), raw)
        };
        let start = self.memory.bytes.start;
        let bytes = start + bytes.start..start + bytes.end;
        Ok(Self::new(Arc::new(Memory { handle, usage: self.memory.usage.clone(), bytes })))
    }

    /// The bytes of some elements, if they are all inside.
    pub(crate) fn bytes_of(&self, elements: impl RangeBounds<usize>) -> Result<Range<usize>> {
        let start = match elements.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match elements.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        if start > end || end > self.len() {
            return Err(Error::refused(format!("elements {start}..{end} are not inside a buffer of {}", self.len())));
        }
        Ok(start * size_of::<T>()..end * size_of::<T>())
    }

    /// The bytes of `count` elements from `start`.
    pub(crate) fn bytes_from(&self, start: usize, count: usize) -> Result<Range<usize>> {
        self.bytes_of(start..start.saturating_add(count))
    }
}

impl<T> std::ops::Deref for Buffer<T> {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        &self.memory
    }
}

/// Makes buffers with flags, or in the program's own memory.
#[derive(Clone, Copy, Debug)]
pub struct BufferBuilder<'a> {
    context: &'a Context,
    flags: MemoryFlags,
}

impl<'a> BufferBuilder<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, flags: MemoryFlags::empty() }
    }

    /// Any but `USE_HOST_PTR` and `COPY_HOST_PTR`, which `adopt` and `copy_of` set.
    pub fn flags(self, flags: MemoryFlags) -> Self {
        Self { flags, ..self }
    }

    /// A buffer that holds whatever its memory held before. This is the quickest to make.
    pub fn unspecified<T: Element>(self, len: usize) -> Result<Buffer<T>> {
        // SAFETY: there is no host pointer.
        unsafe { self.create(len, MemoryFlags::empty(), std::ptr::null_mut()) }
    }

    pub fn zeroed<T: Element>(self, len: usize) -> Result<Buffer<T>> {
        let zeros = bytemuck::allocation::try_zeroed_vec(len);
        self.copy_of(&zeros.map_err(|()| Error::refused(format!("there is no memory for {len} elements")))?)
    }

    pub fn copy_of<T: Element>(self, elements: &[T]) -> Result<Buffer<T>> {
        // SAFETY: the driver only reads them, and before it returns.
        unsafe { self.create(elements.len(), MemoryFlags::COPY_HOST_PTR, elements.as_ptr().cast_mut()) }
    }

    /// A buffer that lives in the vector's memory, and frees it after the driver has done with it.
    pub fn adopt<T: Element>(self, mut elements: Vec<T>) -> Result<Buffer<T>> {
        // SAFETY: the vector is untouched until the driver's callback, or until the unused buffer has gone.
        let buffer = unsafe { self.create(elements.len(), MemoryFlags::USE_HOST_PTR, elements.as_mut_ptr())? };
        match buffer.hand_over(Box::new(move || drop(elements))) {
            Ok(()) => Ok(buffer),
            Err((error, _elements)) => {
                drop(buffer);
                Err(error)
            }
        }
    }

    /// # Safety
    /// `host` has `len` elements, for as long as `usage` needs them.
    unsafe fn create<T: Element>(self, len: usize, usage: MemoryFlags, host: *mut T) -> Result<Buffer<T>> {
        // SAFETY: the caller's promise.
        let handle = unsafe { self.handle(len, usage, host)? };
        Ok(Buffer::new(Memory::whole(handle, len * size_of::<T>())))
    }

    /// # Safety
    /// As for `create`.
    pub(super) unsafe fn handle<T>(self, len: usize, usage: MemoryFlags, host: *mut T) -> Result<Handle<kind::Memory>> {
        let (api, flags) = (self.context.api(), flags_with(self.flags, usage)?);
        let size =
            len.checked_mul(size_of::<T>()).ok_or_else(|| Error::refused(format!("{len} elements are too many")))?;
        // SAFETY: the caller's promise, and the buffer comes with one reference.
        unsafe {
            let context = self.context.raw();
            let raw =
                create!(api, clCreateBuffer(context, flags.bits(), size, host.cast()), "{size} bytes, flags [{flags}]");
            Ok(Handle::adopt(api, raw?))
        }
    }
}
