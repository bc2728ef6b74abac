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
    /// Into shared virtual memory.
    Pointer(usize),
}

#[derive(Clone, Default)]
pub struct Kernel {
    pub slots: Vec<Slot>,
    /// The other pointers that it may follow.
    pub listed: Vec<usize>,
}

pub fn created(kernel: Handle, original: Option<Handle>) -> Handle {
    let kernels = &mut state().kernels;
    let copy = original.and_then(|original| kernels.get(&original.addr())).cloned();
    kernels.insert(kernel.addr(), copy.unwrap_or_default());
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

impl Slot {
    pub unsafe fn of_value(size: usize, value: *const c_void) -> Self {
        if value.is_null() {
            return Self::Plain(Argument::Size(size));
        }
        // SAFETY: the driver has read as much.
        let (bytes, state) = (unsafe { list(value.cast::<u8>(), size) }, state());
        // Drivers need not describe parameters, so a handle is told from a number by being the address of an object.
        let address = bytes.try_into().map_or(0, usize::from_ne_bytes);
        if state.memories.contains_key(&address) {
            return Self::Memory(address);
        }
        Self::Plain(state.samplers.get(&address).cloned().unwrap_or_else(|| Argument::Value(bytes.to_vec())))
    }

    pub fn of_pointer(pointer: *const c_void) -> Self {
        if pointer.is_null() { Self::Plain(Argument::Size(size_of::<Handle>())) } else { Self::Pointer(pointer.addr()) }
    }
}

/// Notes an argument if the driver has taken it.
pub fn set(code: i32, kernel: Handle, index: u32, slot: impl FnOnce() -> Slot) -> i32 {
    if code == 0 {
        let (slot, mut state) = (slot(), state());
        let slots = &mut state.kernels.entry(kernel.addr()).or_default().slots;
        slots.resize(slots.len().max(index as usize + 1), Slot::Unset);
        slots[index as usize] = slot;
    }
    code
}
