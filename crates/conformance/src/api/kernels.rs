//! Kernels, their arguments and their launches.

use super::{ADD, counting};
use crate::harness::{Rig, Test, equal, needs, refused, same, tests};
use anyhow::{Result, ensure};
use cranecl_binding::{AddressSpace, Bytes, Code, Local, NdRange, Null, TypeQualifiers};

pub fn tests() -> Vec<Test> {
    tests!("kernel": guarded_vector_add work_group_queries required_group_size argument_info scalar_arguments
        arguments_are_captured_at_launch null_buffer aliased_buffers constant_buffer local_arguments
        wrong_argument_size_is_refused ids_in_three_dimensions global_offset awkward_sizes largest_group
        oversized_group_is_refused uneven_group_is_refused too_much_local_memory_is_refused printf)
}

fn guarded_vector_add(rig: &Rig) -> Result<()> {
    const LEN: usize = 11_444_777;
    needs(rig.device.max_mem_alloc_size()? >= 4 * LEN as u64, "buffers of 44 MiB")?;
    needs(rig.device.global_mem_size()? >= 13 * LEN as u64, "142 MiB of global memory")?;
    let mut add = rig.kernel(
        "kernel void k(global const int *a, global const int *b, global int *sum, int count) {
            int i = get_global_id(0);
            if (i >= count) return;
            sum[i] = a[i] + b[i];
        }",
    )?;
    let group = add.work_group_size(&rig.device)?.min(rig.device.max_work_item_sizes()?[0]);
    let (a, b) = (rig.buffer(&counting(LEN, 0))?, rig.buffer(&counting(LEN, -1000))?);
    let sum = rig.zeroed::<i32>(LEN + 1)?;
    add.set_args((&a, &b, &sum, LEN as i32))?;
    rig.launch(&add, NdRange::new([LEN]).groups_of([group]).rounded_up())?;
    let sums = rig.queue.map(&sum, ..)?;
    let wrong = sums[..LEN].iter().zip((-1000..).step_by(2)).position(|(&got, expected)| got != expected);
    equal!(wrong, None);
    equal!(sums[LEN], 0);
    Ok(())
}

fn work_group_queries(rig: &Rig) -> Result<()> {
    let kernel = rig.kernel(
        "kernel void k(global int *v) {
            local int shared[100];
            int own[64];
            for (int i = 0; i < 64; i++) own[v[i] & 63] = shared[v[i]] = i;
            barrier(CLK_LOCAL_MEM_FENCE);
            v[0] = own[v[1]] + shared[v[2]];
        }",
    )?;
    let (device, largest) = (&rig.device, kernel.work_group_size(&rig.device)?);
    ensure!((1..=device.max_work_group_size()?).contains(&largest));
    equal!(kernel.required_work_group_size(device)?, [0; 3]);
    ensure!(kernel.local_mem_size(device)? >= 400);
    if rig.has_version(1, 1) {
        ensure!(kernel.preferred_work_group_size_multiple(device)? >= 1);
        // The specification gives no least value, so only the query's success is certain.
        ensure!(kernel.private_mem_size(device)? < 1 << 20);
    }
    Ok(())
}

fn required_group_size(rig: &Rig) -> Result<()> {
    needs(rig.device.max_work_group_size()? >= 8, "work-groups of 8")?;
    let mut kernel = rig.kernel(
        "kernel __attribute__((reqd_work_group_size(4, 2, 1))) void k(global int *v) {
            v[get_global_id(1) * 8 + get_global_id(0)] = get_local_size(0) * 10 + get_local_size(1);
        }",
    )?;
    equal!(kernel.required_work_group_size(&rig.device)?, [4, 2, 1]);
    let out = rig.zeroed::<i32>(32)?;
    kernel.set_args((&out,))?;
    refused(rig.launch(&kernel, NdRange::new([8, 4]).groups_of([2, 4])), &[Code::INVALID_WORK_GROUP_SIZE])?;
    rig.launch(&kernel, NdRange::new([8, 4]).groups_of([4, 2]))?;
    rig.holds(&out, &[42; 32])
}

fn argument_info(rig: &Rig) -> Result<()> {
    rig.needs_version(1, 2)?;
    let kernel = rig.kernel(
        "typedef struct { int x; } Box;
        kernel void k(global const float4 *restrict a, local volatile unsigned int *b, constant Box *c, unsigned char d) {}",
    )?;
    let described: Vec<_> = kernel
        .parameters()
        .unwrap_or_default()
        .iter()
        .map(|it| (&*it.name, &*it.type_name, it.space, it.qualifiers))
        .collect();
    let expected = [
        ("a", "float4*", AddressSpace::GLOBAL, TypeQualifiers::CONST | TypeQualifiers::RESTRICT),
        ("b", "uint*", AddressSpace::LOCAL, TypeQualifiers::VOLATILE),
        ("c", "Box*", AddressSpace::CONSTANT, TypeQualifiers::CONST),
        ("d", "uchar", AddressSpace::PRIVATE, TypeQualifiers::empty()),
    ];
    same(&described, &expected)
}

fn scalar_arguments(rig: &Rig) -> Result<()> {
    let mut kernel = rig.kernel(
        "kernel void k(global long *out, char a, ulong b, ushort c, float d, short4 e, uchar f, int16 g) {
            out[0] = a, out[1] = b, out[2] = c, out[3] = d * 4, out[4] = e.w, out[5] = f, out[6] = g.sf;
        }",
    )?;
    let (out, lanes): (_, [i32; 16]) = (rig.zeroed::<i64>(7)?, std::array::from_fn(|lane| -(lane as i32)));
    kernel.set_args((&out, -3i8, 1u64 << 40, 65535u16, 2.25f32, [1i16, 2, 3, -4], 200u8, lanes))?;
    rig.launch(&kernel, 1)?;
    rig.holds(&out, &[-3, 1 << 40, 65535, 9, -4, 200, -15])
}

fn arguments_are_captured_at_launch(rig: &Rig) -> Result<()> {
    let (mut add, buffers) = (rig.kernel(ADD)?, [rig.zeroed::<i32>(256)?, rig.zeroed(256)?]);
    for step in 0..200 {
        add.set_args((&buffers[step as usize % 2], step))?;
        rig.launch(&add, 256)?;
    }
    rig.holds(&buffers[0], &[9900; 256])?;
    rig.holds(&buffers[1], &[10000; 256])
}

fn null_buffer(rig: &Rig) -> Result<()> {
    let mut kernel = rig.kernel("kernel void k(global int *out, global int *maybe) { *out = maybe ? *maybe : -1; }")?;
    let out = rig.zeroed::<i32>(1)?;
    kernel.set_args((&out, Null))?;
    rig.launch(&kernel, 1)?;
    rig.holds(&out, &[-1])
}

fn aliased_buffers(rig: &Rig) -> Result<()> {
    let mut kernel = rig.kernel(
        "kernel void k(global int *a, global int *b) {
            size_t i = get_global_id(0);
            for (int n = 0; n < 4; n++) a[i] += b[i] + 1;
        }",
    )?;
    let (a, b) = (rig.zeroed::<i32>(100)?, rig.zeroed::<i32>(100)?);
    kernel.set_args((&a, &b))?;
    rig.launch(&kernel, 100)?;
    kernel.set_args((&b, &b))?;
    rig.launch(&kernel, 100)?;
    rig.holds(&a, &[4; 100])?;
    rig.holds(&b, &[15; 100])
}

fn constant_buffer(rig: &Rig) -> Result<()> {
    const LEN: usize = 16 << 10;
    let mut kernel = rig.kernel(
        "kernel void k(global int *v, constant int *table) { v[get_global_id(0)] = table[v[get_global_id(0)]]; }",
    )?;
    let indices = rig.buffer(&counting(LEN, 0).into_iter().rev().collect::<Vec<_>>())?;
    kernel.set_args((&indices, &rig.buffer(&counting(LEN, 5))?))?;
    rig.launch(&kernel, LEN)?;
    rig.holds(&indices, &counting(LEN, 5).into_iter().rev().collect::<Vec<_>>())
}

const REVERSE: &str = "kernel void k(global int *v, local int *a, local int *b) {
    size_t i = get_local_id(0), last = get_local_size(0) - 1;
    a[i] = v[get_global_id(0)];
    b[i] = 1000000;
    barrier(CLK_LOCAL_MEM_FENCE);
    v[get_global_id(0)] = a[last - i] + b[last - i];
}";

/// Runs `REVERSE` in groups of the size that `choose` picks from the largest.
fn reverse_in_groups(rig: &Rig, choose: impl Fn(usize) -> usize) -> Result<()> {
    let mut kernel = rig.kernel(REVERSE)?;
    let fitting = rig.device.local_mem_size()? as usize / 16;
    let group = choose(kernel.work_group_size(&rig.device)?.min(rig.device.max_work_item_sizes()?[0]).min(fitting));
    let buffer = rig.buffer(&counting(5 * group, 0))?;
    kernel.set_args((&buffer, Local::<i32>::new(group), Local::<i32>::new(group)))?;
    rig.launch(&kernel, NdRange::new([5 * group]).groups_of([group]))?;
    let mut expected = counting(5 * group, 1_000_000);
    expected.chunks_mut(group).for_each(<[i32]>::reverse);
    rig.holds(&buffer, &expected)
}

fn local_arguments(rig: &Rig) -> Result<()> {
    reverse_in_groups(rig, |largest| largest.min(7))
}

fn largest_group(rig: &Rig) -> Result<()> {
    reverse_in_groups(rig, |largest| largest)
}

fn wrong_argument_size_is_refused(rig: &Rig) -> Result<()> {
    let mut add = rig.kernel(ADD)?;
    add.set_arg(0, &rig.zeroed::<i32>(1)?)?;
    refused(add.set_arg(1, Bytes(&[0; 2])).and_then(|()| rig.launch(&add, 1)), &[Code::INVALID_ARG_SIZE])
}

fn ids_in_three_dimensions(rig: &Rig) -> Result<()> {
    let mut kernel = rig.kernel(
        "kernel void k(global uint *out) {
            out += 16 * ((get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0));
            for (uint d = 0; d < get_work_dim(); d++) {
                *out++ = get_local_id(d), *out++ = get_group_id(d), *out++ = get_local_size(d);
                *out++ = get_num_groups(d), *out++ = get_global_size(d);
            }
            *out = get_work_dim();
        }",
    )?;
    let (global, local) = ([10, 6, 4], [5, 3, 2]);
    rig.needs_group(&kernel, local)?;
    let out = rig.zeroed::<u32>(16 * 240)?;
    kernel.set_args((&out,))?;
    rig.launch(&kernel, NdRange::new(global).groups_of(local))?;
    let item = |index: usize| {
        let id = [index % 10, index / 10 % 6, index / 60];
        (0..3).flat_map(move |d| [id[d] % local[d], id[d] / local[d], local[d], 2, global[d]]).chain([3])
    };
    rig.holds(&out, &(0..240).flat_map(item).map(|value| value as u32).collect::<Vec<_>>())
}

fn global_offset(rig: &Rig) -> Result<()> {
    rig.needs_version(1, 1)?;
    let mut kernel = rig.kernel(
        "kernel void k(global uint *out) {
            size_t x = get_global_id(0), y = get_global_id(1);
            out[(y - get_global_offset(1)) * 6 + x - get_global_offset(0)] = x + 1000 * y;
        }",
    )?;
    let out = rig.zeroed::<u32>(12)?;
    kernel.set_args((&out,))?;
    rig.launch(&kernel, NdRange::new([6, 2]).offset([101, 7]))?;
    rig.holds(&out, &(0..12).map(|at| 101 + at % 6 + 1000 * (7 + at / 6)).collect::<Vec<_>>())
}

fn awkward_sizes(rig: &Rig) -> Result<()> {
    const SIZES: [usize; 9] = [1, 2, 3, 15, 17, 63, 129, 1009, 65_537];
    let (mut add, buffer) = (rig.kernel(ADD)?, rig.zeroed::<i32>(66_000)?);
    add.set_args((&buffer, 1))?;
    SIZES.into_iter().try_for_each(|size| rig.launch(&add, size))?;
    let launches_over = |at| SIZES.iter().filter(|&&size| at < size).count() as i32;
    rig.holds(&buffer, &(0..66_000).map(launches_over).collect::<Vec<_>>())
}

/// Checks that a launch of `ADD` is refused. Its buffer is large enough in case it is not.
fn refuses_group(rig: &Rig, global: usize, local: usize, codes: &[Code]) -> Result<()> {
    let mut add = rig.kernel(ADD)?;
    add.set_args((&rig.zeroed::<i32>(global + local)?, 1))?;
    refused(rig.launch(&add, NdRange::new([global]).groups_of([local])), codes)
}

fn oversized_group_is_refused(rig: &Rig) -> Result<()> {
    let size = 2 * rig.device.max_work_group_size()?;
    refuses_group(rig, size, size, &[Code::INVALID_WORK_GROUP_SIZE, Code::INVALID_WORK_ITEM_SIZE])
}

fn uneven_group_is_refused(rig: &Rig) -> Result<()> {
    needs(rig.device.max_work_group_size()? >= 2, "work-groups of 2")?;
    refuses_group(rig, 7, 2, &[Code::INVALID_WORK_GROUP_SIZE])
}

fn too_much_local_memory_is_refused(rig: &Rig) -> Result<()> {
    let (mut kernel, each) = (rig.kernel(REVERSE)?, Local::<i32>::new(rig.device.local_mem_size()? as usize / 4));
    let set = kernel.set_args((&rig.zeroed::<i32>(1)?, each, each));
    let ran =
        set.and_then(|()| rig.launch(&kernel, NdRange::new([1]).groups_of([1]))).and_then(|()| rig.queue.finish());
    refused(ran, &[Code::OUT_OF_RESOURCES])
}

fn printf(rig: &Rig) -> Result<()> {
    rig.needs_version(1, 2)?;
    let mut kernel = rig.kernel(
        r#"kernel void k(int n, float x) {
            printf("%d|%5d|%-5d|%05d|%+d|%u|%#x|%o|%c|%%|%s|%.2s\n", -n, n, n, n, n, n, n, n, n + 23, "text", "text");
            printf("%f|%.1f|%e|%g|%8.3f|%ld|%hhd\n", x, x, x, x, -x, (long)n << 40, (char)(n * 5));
            printf("%v4hld|%.1v2hlf\n", (int4)(1, 2, 3, n), (float2)(x, 1));
        }"#,
    )?;
    kernel.set_args((42, 2.5f32))?;
    let printed = rig.printed(|| Ok(rig.launch(&kernel, 1)?))?;
    let expected = [
        "-42|   42|42   |00042|+42|42|0x2a|52|A|%|text|te",
        "2.500000|2.5|2.500000e+00|2.5|  -2.500|46179488366592|-46",
        "1,2,3,42|2.5,1.0",
    ];
    same(&printed.lines().collect::<Vec<_>>(), &expected)
}
