//! How a range is divided into work-groups, and those into sub-groups.

use crate::harness::{Rig, Test, equal, needs, refused, tests};
use anyhow::{Result, ensure};
use cranecl_binding::{Code, NdRange};

pub fn tests() -> Vec<Test> {
    let mut tests =
        tests!("work_group": non_uniform_ids non_uniform_barriers uniformity_can_be_required suggested_size);
    tests.extend(tests!("sub_group": queries_agree_with_the_kernel size_for_a_count));
    tests
}

impl Rig {
    fn needs_non_uniform_groups(&self) -> Result<()> {
        self.needs_version(3, 0)?;
        needs(self.device.non_uniform_work_group_support()?, "non-uniform work-groups")
    }
}

fn non_uniform_ids(rig: &Rig) -> Result<()> {
    rig.needs_non_uniform_groups()?;
    let mut kernel = rig.kernel_3(
        "kernel void k(global int4 *out) {
            for (int axis = 0; axis < 3; axis++)
                out[3 * get_global_linear_id() + axis] = (int4)(get_local_id(axis), get_local_size(axis),
                    get_group_id(axis), 100 * get_num_groups(axis) + get_enqueued_local_size(axis));
        }",
    )?;
    let (global, group) = ([11, 5, 3], [4, 3, 2]);
    rig.needs_group(&kernel, group)?;
    let items: usize = global.iter().product();
    let out = rig.zeroed::<[i32; 4]>(3 * items)?;
    kernel.set_args((&out,))?;
    rig.launch(&kernel, NdRange::new(global).groups_of(group))?;
    let answers = |item: usize, axis: usize| {
        let (whole, size) = (global[axis], group[axis]);
        let id = item / global[..axis].iter().product::<usize>() % whole;
        [id % size, size.min(whole - id / size * size), id / size, 100 * whole.div_ceil(size) + size]
            .map(|it| it as i32)
    };
    rig.holds(&out, &Vec::from_iter((0..3 * items).map(|at| answers(at / 3, at % 3))))
}

fn non_uniform_barriers(rig: &Rig) -> Result<()> {
    rig.needs_non_uniform_groups()?;
    let mut kernel = rig.kernel_3(
        "kernel void k(global int *out) {
            local int ids[32];
            ids[get_local_id(0)] = get_global_id(0);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = ids[get_local_size(0) - 1 - get_local_id(0)];
        }",
    )?;
    rig.needs_group(&kernel, [32, 1, 1])?;
    let out = rig.zeroed::<i32>(75)?;
    kernel.set_args((&out,))?;
    rig.launch(&kernel, NdRange::new([75]).groups_of([32]))?;
    rig.holds(&out, &Vec::from_iter([0..32, 32..64, 64..75].into_iter().flat_map(Iterator::rev)))
}

fn uniformity_can_be_required(rig: &Rig) -> Result<()> {
    rig.needs_non_uniform_groups()?;
    let kernel = rig.build("kernel void k() {}", "-cl-std=CL3.0 -cl-uniform-work-group-size")?.kernel("k")?;
    refused(rig.launch(&kernel, NdRange::new([10]).groups_of([4])), &[Code::INVALID_WORK_GROUP_SIZE])
}

fn suggested_size(rig: &Rig) -> Result<()> {
    if !rig.has_version(3, 1) {
        rig.needs("cl_khr_suggested_local_work_size")?;
    }
    let mut kernel = rig.kernel(
        "kernel void k(global int *out) {
            if (get_global_id(0) + get_global_id(1) == 0) out[0] = get_local_size(0), out[1] = get_local_size(1);
        }",
    )?;
    let out = rig.zeroed::<i32>(2)?;
    kernel.set_args((&out,))?;
    for range in [[1, 1], [97, 3], [640, 480]] {
        let suggested = rig.queue.suggested_group(&kernel, range)?;
        rig.launch(&kernel, range)?;
        rig.holds(&out, &suggested.map(|size| size as i32))?;
    }
    Ok(())
}

const SUB_GROUP_SIZES: &str = "kernel void k(global uint *out) {
    uint size = sub_group_reduce_add(1u);
    if (get_global_linear_id() == 0) out[0] = get_max_sub_group_size(), out[1] = get_num_sub_groups();
    if (get_sub_group_local_id() == 0 && size == get_sub_group_size()) out[2 + get_sub_group_id()] = size;
}";

/// What one work-group finds: the greatest size of a sub-group, and the size of each.
fn sub_group_sizes(rig: &Rig, kernel: &mut cranecl_binding::Kernel, group: [usize; 2]) -> Result<(usize, Vec<usize>)> {
    rig.needs_group(kernel, [group[0], group[1], 1])?;
    let out = rig.zeroed::<u32>(2 + group[0] * group[1])?;
    kernel.set_args((&out,))?;
    rig.launch(kernel, NdRange::new(group).groups_of(group))?;
    let out: Vec<_> = rig.read(&out)?.into_iter().map(|it| it as usize).collect();
    Ok((out[0], out[2..].iter().copied().take(out[1]).collect()))
}

fn queries_agree_with_the_kernel(rig: &Rig) -> Result<()> {
    rig.needs("__opencl_c_subgroups")?;
    let (mut kernel, device) = (rig.kernel_3(SUB_GROUP_SIZES)?, &rig.device);
    equal!(kernel.required_sub_group_count(device)?, 0);
    for group in [[1, 1], [64, 1], [50, 1], [7, 5]] {
        let (most, sizes) = sub_group_sizes(rig, &mut kernel, group)?;
        equal!(kernel.max_sub_group_size(device, &group)?, most);
        equal!(kernel.sub_group_count(device, &group)?, sizes.len());
        equal!(sizes.iter().sum::<usize>(), group[0] * group[1]);
        ensure!(sizes.iter().all(|size| (1..=most).contains(size)), "{group:?} has {sizes:?}, and at most {most}");
        ensure!(sizes.len() <= kernel.max_sub_group_count(device)?.min(device.max_num_sub_groups()? as usize));
    }
    Ok(())
}

fn size_for_a_count(rig: &Rig) -> Result<()> {
    rig.needs("__opencl_c_subgroups")?;
    let (mut kernel, device) = (rig.kernel_3(SUB_GROUP_SIZES)?, &rig.device);
    equal!(kernel.group_with_sub_groups::<2>(device, 1 << 20)?, None);
    ensure!(kernel.group_with_sub_groups::<2>(device, 1)?.is_some(), "no size gives one sub-group");
    for count in 1..4 {
        if let Some(group) = kernel.group_with_sub_groups(device, count)? {
            let (most, sizes) = sub_group_sizes(rig, &mut kernel, group)?;
            equal!(sizes, vec![most; count]);
        }
    }
    Ok(())
}
