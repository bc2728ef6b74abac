//! Tests of the host API.

mod buffers;
mod command_buffers;
mod devices;
mod events;
mod groups;
mod images;
mod kernels;
mod pixels;
mod programs;
mod spirv;
mod svm;

use crate::harness::Test;

pub fn tests() -> Vec<Test> {
    let groups = [
        devices::tests(),
        buffers::tests(),
        programs::tests(),
        kernels::tests(),
        events::tests(),
        images::tests(),
        groups::tests(),
        spirv::tests(),
        svm::tests(),
        command_buffers::tests(),
    ];
    groups.into_iter().flatten().collect()
}

/// A kernel `k` that adds a number to each element.
pub const ADD: &str = "kernel void k(global int *v, int n) { v[get_global_id(0)] += n; }";

/// The numbers from 0, each with `offset` added.
pub fn counting(len: usize, offset: i32) -> Vec<i32> {
    (offset..).take(len).collect()
}
