//! Launching kernels.

use super::{Mode, Queue};
use crate::api::{call, checked};
use crate::{Kernel, Result};
use std::fmt;

/// The work-items of a launch, in `N` dimensions. A number or an array converts to one.
///
/// ```
/// let range = cranecl_binding::NdRange::new([1000, 30]).groups_of([16, 16]).rounded_up();
/// assert_eq!(range.to_string(), "global [1008, 32], local [16, 16]");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange<const N: usize> {
    global: [usize; N],
    local: Option<[usize; N]>,
    offset: Option<[usize; N]>,
}

impl<const N: usize> NdRange<N> {
    /// The driver chooses the size of the work-groups.
    pub const fn new(global: [usize; N]) -> Self {
        const { assert!(N >= 1 && N <= 3, "a range has one, two or three dimensions") };
        Self { global, local: None, offset: None }
    }

    pub const fn groups_of(self, local: [usize; N]) -> Self {
        Self { local: Some(local), ..self }
    }

    /// Starts the global ids here instead of at zero.
    pub const fn offset(self, offset: [usize; N]) -> Self {
        Self { offset: Some(offset), ..self }
    }

    /// Grows the range to a whole number of groups. The kernel must ignore the extra work-items.
    pub fn rounded_up(mut self) -> Self {
        for (global, local) in self.global.iter_mut().zip(self.local.into_iter().flatten()) {
            *global = global.checked_next_multiple_of(local).unwrap_or(*global);
        }
        self
    }

    /// The offset, the global size and the local size, as C takes them.
    #[inline]
    pub(super) fn lists(&self) -> [*const usize; 3] {
        let start = |sizes: &Option<[usize; N]>| sizes.as_ref().map_or(std::ptr::null(), |sizes| sizes.as_ptr());
        [start(&self.offset), self.global.as_ptr(), start(&self.local)]
    }
}

impl From<usize> for NdRange<1> {
    fn from(global: usize) -> Self {
        Self::new([global])
    }
}

impl<const N: usize> From<[usize; N]> for NdRange<N> {
    fn from(global: [usize; N]) -> Self {
        Self::new(global)
    }
}

impl<const N: usize> fmt::Display for NdRange<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "global {:?}", self.global)?;
        self.local.map_or(Ok(()), |local| write!(f, ", local {local:?}"))?;
        self.offset.map_or(Ok(()), |offset| write!(f, ", offset {offset:?}"))
    }
}

impl<M: Mode> Queue<M> {
    /// The size of work-groups that the driver would choose for a launch. The kernel's arguments must be set.
    ///
    /// It needs OpenCL 3.1 or `cl_khr_suggested_local_work_size`.
    pub fn suggested_group<const N: usize>(&self, kernel: &Kernel, range: impl Into<NdRange<N>>) -> Result<[usize; N]> {
        let (api, range, mut group) = (self.api(), range.into(), [0; N]);
        let ([offset, global, _], raw) = (range.lists(), kernel.handle.raw_for(api)?);
        // SAFETY: the extension's function is the same as the later one, and each list has `N` entries.
        unsafe {
            let function = api
                .clGetKernelSuggestedLocalWorkSize
                .or_else(|| api.extension(c"clGetKernelSuggestedLocalWorkSizeKHR"));
            checked(
                "clGetKernelSuggestedLocalWorkSize",
                function,
                |suggest| suggest(self.raw(), raw, N as u32, offset, global, group.as_mut_ptr()),
                || format!("`{}`, {range}", kernel.name()),
            )?;
        }
        Ok(group)
    }

    /// Runs a kernel with the arguments that it has now.
    ///
    /// # Safety
    /// - The kernel must stay inside its memory objects and do nothing else that OpenCL leaves undefined. On a vendor's
    ///   driver it can corrupt this process. (cranecl catches stray accesses.)
    /// - If the driver gave no [`parameters`](Kernel::parameters), or one is a `typedef`, the arguments must suit them.
    /// - No other thread may be starting to map one of its arguments during this call.
    #[inline]
    pub unsafe fn launch<const N: usize>(&self, kernel: &Kernel, range: impl Into<NdRange<N>>) -> Result<M::Event> {
        let range = range.into();
        let [offset, global, local] = range.lists();
        // SAFETY: the caller's promises, and each list has `N` entries.
        unsafe {
            let raw = kernel.ready_for(&self.shared)?;
            self.submit(|queue, count, waits, event| {
                call!(
                    self.api(),
                    clEnqueueNDRangeKernel(queue, raw, N as u32, offset, global, local, count, waits, event),
                    "`{}`, {range}",
                    kernel.name()
                )
            })
        }
    }
}
