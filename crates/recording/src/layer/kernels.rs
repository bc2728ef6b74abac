//! Following kernels and their arguments.

use super::{Handle, list, state};
use crate::Argument;
use opencl_sys::{CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE, CL_SAMPLER_NORMALIZED_COORDS};
use std::ffi::c_void;

#[derive(Clone, Default)]
pub enum Slot {
    #[default]
    Unset,
    Plain(Argument),
    Memory(usize),
    SharedPointer,
}

pub type Kernel = Vec<Slot>;

pub fn created(kernel: Handle, original: Option<Handle>) -> Handle {
    let kernels = &mut state().kernels;
    let slots = original.and_then(|original| kernels.get(&original.addr())).cloned();
    kernels.insert(kernel.addr(), slots.unwrap_or_default());
    kernel
}

pub unsafe fn sampler_created(sampler: Handle) -> Handle {
    // SAFETY: the sampler has just been made.
    let ask = |query| unsafe { query!(clGetSamplerInfo(sampler), query, u32) }.unwrap_or(0);
    if !sampler.is_null() {
        let (addressing, filter) = (ask(CL_SAMPLER_ADDRESSING_MODE), ask(CL_SAMPLER_FILTER_MODE));
        let argument = Argument::Sampler { normalized: ask(CL_SAMPLER_NORMALIZED_COORDS) != 0, addressing, filter };
        state().samplers.insert(sampler.addr(), argument);
    }
    sampler
}

/// Notes an argument if the driver has taken it. There is no `value` for a pointer to shared virtual memory.
pub unsafe fn set(code: i32, kernel: Handle, index: u32, value: Option<(usize, *const c_void)>) -> i32 {
    if code != 0 {
        return code;
    }
    let mut state = state();
    let slot = match value {
        None => Slot::SharedPointer,
        Some((size, value)) if value.is_null() => Slot::Plain(Argument::Size(size)),
        Some((size, value)) => {
            // SAFETY: the driver has read as much.
            let bytes = unsafe { list(value.cast::<u8>(), size) };
            // Drivers need not describe parameters, so a handle is told from a number by being the address of an object.
            let address = bytes.try_into().map_or(0, usize::from_ne_bytes);
            if state.memories.contains_key(&address) {
                Slot::Memory(address)
            } else {
                Slot::Plain(state.samplers.get(&address).cloned().unwrap_or_else(|| Argument::Value(bytes.to_vec())))
            }
        }
    };
    let slots = state.kernels.entry(kernel.addr()).or_default();
    slots.resize(slots.len().max(index as usize + 1), Slot::Unset);
    slots[index as usize] = slot;
    code
}
