//! How a kernel's work-groups divide into sub-groups.

use super::kernel::device_of;
use super::prelude::*;

/// The first `size` bytes of the input, as 1 to `most` sizes.
fn sizes(input: &In<c_void>, size: usize, most: usize) -> Result<Vec<usize>> {
    let count = size / size_of::<usize>();
    let is_valid = size.is_multiple_of(size_of::<usize>()) && (1..=most).contains(&count);
    require!(is_valid, InvalidValue, "the input is 1 to {most} of size_t, not {size} bytes");
    Ok(input.cast().slice(count)?.to_vec())
}

calls!(
    /// It is not among the `queries!`, since one answer depends on the room for it.
    fn clGetKernelSubGroupInfo(
        kernel: Ref<Kernel>,
        device: cl_device_id,
        query: u32,
        input_size: usize,
        input_value: In<c_void>,
        room: usize,
        value: Out<c_void>,
        size_ret: Out<usize>,
    ) -> Result<()> {
        let device = &device_of(&kernel, device)?.inner;
        let (full, profile) = (kernel.inner.sub_group_size(device)?, device.profile());
        let items = || sizes(&input_value, input_size, 3).map(|sizes| sizes.into_iter().fold(1, usize::saturating_mul));
        let answer = match query {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => size(items()?.min(full)),
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => size(items()?.div_ceil(full)),
            CL_KERNEL_MAX_NUM_SUB_GROUPS => size(profile.max_work_group_size.div_ceil(full)),
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => {
                size(kernel.inner.info().attributes.sub_group_count.unwrap_or(0) as usize)
            }
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                let widest = profile.max_work_group_size.min(profile.max_work_item_sizes[0]);
                let width = sizes(&input_value, input_size, 1)?[0].saturating_mul(full.min(widest));
                let is_required = |required: [u64; 3]| required == [width as u64, 1, 1];
                let fits =
                    (1..=widest).contains(&width) && kernel.inner.required_group_size(device)?.is_none_or(is_required);
                let dimensions = if value.is_null() { 3 } else { (room / size_of::<usize>()).clamp(1, 3) };
                list(&if fits { [width, 1, 1] } else { [0; 3] }[..dimensions])
            }
            _ => return Err(unknown(query)),
        };
        answer.give(room, value, size_ret)
    }
);
