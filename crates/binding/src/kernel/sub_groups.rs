//! How a device divides a kernel's work-groups into sub-groups.

use crate::api::call;
use crate::{Device, Kernel, Result};
use opencl_sys::*;

impl Kernel {
    /// The size of the largest sub-group in work-groups of this size.
    pub fn max_sub_group_size(&self, device: &Device, group: &[usize]) -> Result<usize> {
        self.sub_group_info(device, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, group).map(|[size]| size)
    }

    /// The number of sub-groups in work-groups of this size.
    pub fn sub_group_count(&self, device: &Device, group: &[usize]) -> Result<usize> {
        self.sub_group_info(device, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, group).map(|[count]| count)
    }

    /// A size of work-groups that have this many whole sub-groups, if there is one.
    pub fn group_with_sub_groups<const N: usize>(&self, device: &Device, count: usize) -> Result<Option<[usize; N]>> {
        let group = self.sub_group_info(device, CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[count])?;
        Ok((!group.contains(&0)).then_some(group))
    }

    /// The most sub-groups that one of its work-groups can have.
    pub fn max_sub_group_count(&self, device: &Device) -> Result<usize> {
        self.sub_group_info(device, CL_KERNEL_MAX_NUM_SUB_GROUPS, &[]).map(|[count]| count)
    }

    /// The number of sub-groups that the kernel asks for, or 0.
    pub fn required_sub_group_count(&self, device: &Device) -> Result<usize> {
        self.sub_group_info(device, CL_KERNEL_COMPILE_NUM_SUB_GROUPS, &[]).map(|[count]| count)
    }

    fn sub_group_info<const N: usize>(&self, device: &Device, query: u32, input: &[usize]) -> Result<[usize; N]> {
        let (device, mut answer) = (device.0.raw_for(self.api())?, [0; N]);
        let (size, start) = (size_of_val(input), crate::api::list(input).1.cast());
        let (room, place, unwanted) = (size_of_val(&answer), answer.as_mut_ptr().cast(), std::ptr::null_mut());
        // SAFETY: the handles are alive, and each pointer comes with its size.
        unsafe {
            call!(
                self.api(),
                clGetKernelSubGroupInfo(self.raw(), device, query, size, start, room, place, unwanted),
                "`{}`, query {query:#x}, {input:?}",
                self.name
            )?;
        }
        Ok(answer)
    }
}
