//! Shared virtual memory.

use super::{Claim, Memory, Purpose, Usage};
use crate::handle::{Handle, kind};
use crate::{Buffer, BufferBuilder, Context, Element, Error, MemoryFlags, Mode, Queue, Result};
use opencl_sys::{CL_MEM_READ_WRITE, CL_MEM_SVM_ATOMICS, CL_MEM_SVM_FINE_GRAIN_BUFFER};
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

/// How closely the host and the devices share an allocation. `Device::svm_capabilities` tells which they can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grain {
    /// The host sees it only through transfers and mappings.
    Coarse,
    /// The host may also use its address, between commands.
    Fine,
    /// The host may also use [`atomics`](Queue::atomics) on it while kernels run.
    FineWithAtomics,
}

/// An array with the same address for the host and for kernels, so that it can hold pointers.
///
/// It dereferences to a [`Buffer`] over its memory, for transfers and mappings. It is freed once its last handle has
/// gone and the queues that have used it have caught up.
///
/// ```
/// use cranecl_binding::{Context, Device, Grain, Svm};
///
/// let context = Context::new(&[Device::fastest()?])?;
/// let (queue, values) = (context.queue()?, Svm::from_slice(&context, Grain::Coarse, &[10, 20, 30])?);
/// let pointers = Svm::from_slice(&context, Grain::Coarse, &[values.address(2), values.address(0)])?;
/// let source = "kernel void k(global ulong *p) { *(global int *)p[get_global_id(0)] += 1; }";
/// let mut kernel = context.build(source)?.kernel("k")?;
/// kernel.set_args((&pointers,))?;
/// kernel.set_indirect(&[&values])?;
/// // SAFETY: both pointers lead into `values`.
/// unsafe { queue.launch(&kernel, 2)? };
/// assert_eq!(*queue.map(&values, ..)?, [11, 20, 31]);
/// # Ok::<(), cranecl_binding::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Svm<T> {
    buffer: Buffer<T>,
    pub(crate) start: usize,
    grain: Grain,
}

/// A kernel's argument that points into an [`Svm`].
#[derive(Clone, Copy, Debug)]
pub struct SvmPointer<'a, T> {
    pub(crate) memory: &'a Arc<Memory>,
    pub(crate) address: usize,
    element: PhantomData<T>,
}

/// An [`Svm`] of any element.
pub trait AnySvm {
    #[doc(hidden)]
    fn untyped(&self) -> SvmPointer<'_, u8>;
}

impl<T: Element> AnySvm for Svm<T> {
    fn untyped(&self) -> SvmPointer<'_, u8> {
        SvmPointer { memory: &self.buffer.memory, address: self.start, element: PhantomData }
    }
}

#[derive(Debug)]
pub(super) struct Allocation {
    context: Handle<kind::Context>,
    start: usize,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let start = std::ptr::with_exposed_provenance_mut(self.start);
        if let Some(free) = self.context.api.clSVMFree {
            // SAFETY: the allocation is ours, and its `Usage` has waited for the commands on it.
            unsafe { free(self.context.raw, start) };
        }
    }
}

impl<T: Element> Svm<T> {
    /// An array that holds whatever its memory held before.
    pub fn unspecified(context: &Context, grain: Grain, len: usize) -> Result<Self> {
        let allocate = context.api().clSVMAlloc.ok_or_else(|| Error::missing("clSVMAlloc"))?;
        let flags = match grain {
            Grain::Coarse => CL_MEM_READ_WRITE,
            Grain::Fine => CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER,
            Grain::FineWithAtomics => CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS,
        };
        crate::context::forget_explanation();
        // SAFETY: the context is alive. An alignment of 0 suits every type of OpenCL C.
        let start = unsafe { allocate(context.raw(), flags, len.saturating_mul(size_of::<T>()), 0) };
        if start.is_null() {
            let why = crate::context::take_explanation();
            return Err(Error::refused(format!("clSVMAlloc({len} elements, {grain:?}) failed. {why}").trim_end()));
        }
        let allocation = Allocation { context: context.handle.clone(), start: start.expose_provenance() };
        // SAFETY: the buffer's `Usage` keeps the memory.
        let handle = unsafe { BufferBuilder::new(context).handle(len, MemoryFlags::USE_HOST_PTR, start.cast::<T>())? };
        let (start, usage) = (allocation.start, Arc::new(Usage::owning(allocation)));
        Ok(Self {
            buffer: Buffer::new(Arc::new(Memory { handle, usage, bytes: 0..len * size_of::<T>() })),
            start,
            grain,
        })
    }

    pub fn from_slice(context: &Context, grain: Grain, elements: &[T]) -> Result<Self> {
        let (svm, queue) = (Self::unspecified(context, grain, elements.len())?, context.queue()?);
        queue.map_mut(&svm, ..)?.copy_from_slice(elements);
        queue.finish()?;
        Ok(svm)
    }

    /// The first element. The host may follow it if the grain is fine.
    pub fn as_ptr(&self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.start)
    }

    /// The pointer to an element, to store for a kernel to follow. See [`Kernel::set_indirect`](crate::Kernel::set_indirect).
    pub fn address(&self, index: usize) -> u64 {
        self.as_ptr().wrapping_add(index).addr() as u64
    }

    /// The argument that points to an element. `&svm` is the one that points to the first.
    pub fn pointer_to(&self, index: usize) -> Result<SvmPointer<'_, T>> {
        let address = self.start + self.bytes_from(index, 1)?.start;
        Ok(SvmPointer { memory: &self.buffer.memory, address, element: PhantomData })
    }
}

impl<T> Deref for Svm<T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.buffer
    }
}

/// An integer that both Rust and OpenCL C have atomic operations on.
///
/// # Safety
/// `Atomic` has the size of the type, accepts any bits, and is changed only atomically.
pub unsafe trait AtomicElement: Element {
    type Atomic: Sync;
}

macro_rules! atomic_elements {
    ($($element:ty: $atomic:ty),*) => {$(
        // SAFETY: the standard library promises it.
        unsafe impl AtomicElement for $element {
            type Atomic = $atomic;
        }
    )*};
}

atomic_elements!(i32: AtomicI32, u32: AtomicU32, i64: AtomicI64, u64: AtomicU64);

/// Shared virtual memory as a slice of atomics. Kernels may use it meanwhile, but it cannot be mapped.
pub struct Atomics<'a, T: AtomicElement> {
    elements: &'a [T::Atomic],
    _claim: Claim<'a>,
}

impl<T: AtomicElement> Deref for Atomics<'_, T> {
    type Target = [T::Atomic];

    fn deref(&self) -> &[T::Atomic] {
        self.elements
    }
}

impl<M: Mode> Queue<M> {
    /// The elements of an array of [`Grain::FineWithAtomics`]. It waits for no command.
    ///
    /// # Safety
    /// While the result lives, only kernels' atomic functions may use those elements that the host uses. No transfer or
    /// fill of them may be pending or be enqueued.
    pub unsafe fn atomics<'a, T: AtomicElement>(&self, svm: &'a Svm<T>) -> Result<Atomics<'a, T>> {
        if svm.grain != Grain::FineWithAtomics {
            return Err(Error::refused(format!("atomics need Grain::FineWithAtomics, not {:?}", svm.grain)));
        }
        let _claim = svm.claim(&self.shared, 0..svm.bytes.len(), Purpose::Command)?;
        // SAFETY: the host may use fine-grained memory, it is aligned for any type, the claim keeps mappings away,
        // and the caller has vouched for commands.
        Ok(Atomics { elements: unsafe { std::slice::from_raw_parts(svm.as_ptr().cast(), svm.len()) }, _claim })
    }
}
