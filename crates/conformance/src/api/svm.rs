//! Shared virtual memory.

use super::{ADD, counting};
use crate::harness::{Rig, Test, equal, needs, same, tests};
use anyhow::Result;
use cranecl_binding::{Element, Grain, Svm, SvmCapabilities};
use std::sync::atomic::Ordering;

pub fn tests() -> Vec<Test> {
    tests!("svm": addresses_are_the_hosts pointer_into_an_allocation also_a_buffer list_across_allocations
        pointers_stored_by_a_kernel fine_grain_needs_no_mapping atomics_with_the_host)
}

impl Rig {
    fn svm<T: Element>(&self, grain: Grain, elements: &[T]) -> Result<Svm<T>> {
        let (wanted, what) = match grain {
            Grain::Coarse => (SvmCapabilities::COARSE_GRAIN_BUFFER, "shared virtual memory"),
            Grain::Fine => (SvmCapabilities::FINE_GRAIN_BUFFER, "fine-grained memory"),
            Grain::FineWithAtomics => (SvmCapabilities::FINE_GRAIN_BUFFER | SvmCapabilities::ATOMICS, "shared atomics"),
        };
        needs(self.has_version(2, 0) && self.device.svm_capabilities()?.contains(wanted), what)?;
        needs(self.device.address_bits()? == 64, "64-bit addresses")?;
        Ok(Svm::from_slice(&self.context, grain, elements)?)
    }
}

fn addresses_are_the_hosts(rig: &Rig) -> Result<()> {
    let cells = rig.svm(Grain::Coarse, &[0u64; 40])?;
    let mut kernel = rig.kernel("kernel void k(global ulong *v) { v += get_global_id(0); *v = (ulong)v; }")?;
    kernel.set_args((&cells,))?;
    rig.launch(&kernel, 40)?;
    let mapped = rig.queue.map(&cells, ..)?;
    equal!(mapped.as_ptr(), cells.as_ptr().cast_const());
    same(&mapped, &Vec::from_iter((0..40).map(|index| cells.address(index))))
}

fn pointer_into_an_allocation(rig: &Rig) -> Result<()> {
    let values = rig.svm(Grain::Coarse, &counting(8, 0))?;
    let mut kernel = rig.kernel("kernel void k(global int *v) { int i = get_global_id(0); v[i] = 10 * v[i - 3]; }")?;
    kernel.set_args((values.pointer_to(5)?,))?;
    rig.launch(&kernel, 3)?;
    rig.holds(&values, &[0, 1, 2, 3, 4, 20, 30, 40])
}

fn also_a_buffer(rig: &Rig) -> Result<()> {
    let (values, mut add) = (rig.svm(Grain::Coarse, &counting(100, 0))?, rig.kernel(ADD)?);
    add.set_args((&values, 1))?;
    rig.launch(&add, 100)?;
    add.set_args((&*values, 20))?;
    rig.launch(&add, 100)?;
    rig.holds(&values, &counting(100, 21))
}

/// Each node is a value and a pointer. A list runs through both arrays in turn, and only the first is an argument.
fn list_across_allocations(rig: &Rig) -> Result<()> {
    const LEN: usize = 30;
    let arrays = [rig.svm(Grain::Coarse, &[[0u64; 2]; LEN])?, rig.svm(Grain::Coarse, &[[0u64; 2]; LEN])?];
    for (array, other) in [(&arrays[0], &arrays[1]), (&arrays[1], &arrays[0])] {
        for (index, node) in rig.queue.map_mut(array, ..)?.iter_mut().enumerate() {
            *node = [index as u64, if index == 0 { 0 } else { other.address(index - 1) }];
        }
    }
    let mut kernel = rig.kernel(
        "typedef struct Node { long value; global struct Node *next; } Node;
        kernel void k(global ulong *heads, global int *sums) {
            int i = get_global_id(0);
            for (global Node *node = (global Node *)heads + i; node; node = node->next) sums[i] += node->value;
        }",
    )?;
    let sums = rig.zeroed::<i32>(LEN)?;
    kernel.set_args((&arrays[0], &sums))?;
    kernel.set_indirect(&[&arrays[1]])?;
    rig.launch(&kernel, LEN)?;
    rig.holds(&sums, &Vec::from_iter((0..LEN as i32).map(|last| (0..=last).sum())))
}

fn pointers_stored_by_a_kernel(rig: &Rig) -> Result<()> {
    let (values, pointers) = (rig.svm(Grain::Coarse, &[0; 20])?, rig.svm(Grain::Coarse, &[0u64; 20])?);
    let program = rig.build(
        "#define SLOT ((global int *global *)pointers)[get_global_id(0)]
        kernel void point(global ulong *pointers, global int *v) { SLOT = v + 19 - get_global_id(0); }
        kernel void follow(global ulong *pointers) { *SLOT = get_global_id(0); }",
        "",
    )?;
    let (mut point, mut follow) = (program.kernel("point")?, program.kernel("follow")?);
    point.set_args((&pointers, &values))?;
    follow.set_args((&pointers,))?;
    follow.set_indirect(&[&values])?;
    rig.launch(&point, 20)?;
    rig.launch(&follow, 20)?;
    rig.holds(&values, &Vec::from_iter((0..20).rev()))
}

fn fine_grain_needs_no_mapping(rig: &Rig) -> Result<()> {
    let (values, mut add) = (rig.svm(Grain::Fine, &[0; 3])?, rig.kernel(ADD)?);
    let place = values.as_ptr().cast::<[i32; 3]>();
    // SAFETY: the memory is fine-grained, and no command is using it.
    unsafe { place.write([1, 2, 3]) };
    add.set_args((&values, 10))?;
    rig.launch(&add, 3)?;
    rig.queue.finish()?;
    // SAFETY: as above.
    same(&unsafe { place.read() }, &[11, 12, 13])
}

fn atomics_with_the_host(rig: &Rig) -> Result<()> {
    const ITEMS: usize = 100_000;
    let counter = rig.svm(Grain::FineWithAtomics, &[0u32])?;
    rig.needs("__opencl_c_atomic_scope_all_devices")?;
    let mut kernel = rig.kernel_3(
        "kernel void k(global atomic_uint *counter) {
            atomic_fetch_add_explicit(counter, 1u, memory_order_relaxed, memory_scope_all_svm_devices);
        }",
    )?;
    kernel.set_args((&counter,))?;
    // SAFETY: the only command adds atomically.
    let atomics = unsafe { rig.queue.atomics(&counter)? };
    rig.launch(&kernel, ITEMS)?;
    rig.queue.flush()?;
    (0..ITEMS).for_each(|_| _ = atomics[0].fetch_add(2, Ordering::Relaxed));
    rig.queue.finish()?;
    equal!(atomics[0].load(Ordering::Relaxed) as usize, 3 * ITEMS);
    Ok(())
}
