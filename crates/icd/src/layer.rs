//! The functions that make this library a loader layer too. `cranecl record` names it in `OPENCL_LAYERS`.

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_INVALID_PROPERTY, CL_INVALID_VALUE, CL_SUCCESS};
use std::ffi::c_void;

const CL_LAYER_API_VERSION: u32 = 0x4240;
const CL_LAYER_API_VERSION_100: u32 = 100;
const CL_LAYER_NAME: u32 = 0x4241;

const ENTRIES: usize = size_of::<cl_icd_dispatch>() / size_of::<usize>();

/// # Safety
/// The pointers are null or valid, as for any query.
#[unsafe(no_mangle)]
unsafe extern "C" fn clGetLayerInfo(query: u32, room: usize, value: *mut c_void, size: *mut usize) -> i32 {
    let answer: &[u8] = match query {
        CL_LAYER_API_VERSION => &CL_LAYER_API_VERSION_100.to_ne_bytes(),
        CL_LAYER_NAME => b"cranecl recorder\0",
        _ => return CL_INVALID_VALUE,
    };
    if !value.is_null() && room < answer.len() {
        return CL_INVALID_VALUE;
    }
    // SAFETY: the caller's promise, and there is room.
    unsafe {
        if !value.is_null() {
            value.cast::<u8>().copy_from_nonoverlapping(answer.as_ptr(), answer.len());
        }
        if !size.is_null() {
            size.write(answer.len());
        }
    }
    CL_SUCCESS
}

/// # Safety
/// `target` is a dispatch table of `entries` entries, and the other pointers are null or valid.
#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    entries: u32,
    target: *const usize,
    entries_ret: *mut u32,
    table_ret: *mut *const cl_icd_dispatch,
) -> i32 {
    if target.is_null() || entries_ret.is_null() || table_ret.is_null() {
        return CL_INVALID_VALUE;
    }
    // The loader's table may be shorter or longer than ours.
    let entries = ENTRIES.min(entries as usize);
    // SAFETY: the caller's promise, and an entry of zero is `None`.
    unsafe {
        let mut next: cl_icd_dispatch = std::mem::zeroed();
        (&raw mut next).cast::<usize>().copy_from_nonoverlapping(target, entries);
        table_ret.write(Box::leak(Box::new(cranecl_recording::layer::intercept(&next))));
        entries_ret.write(entries as u32);
    }
    CL_SUCCESS
}

/// ocl-icd 2.3.5 looks for no other.
///
/// # Safety
/// As for `clInitLayer`, and `properties` is null or a list that ends with zero.
#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayerWithProperties(
    entries: u32,
    target: *const usize,
    entries_ret: *mut u32,
    table_ret: *mut *const cl_icd_dispatch,
    properties: *const u64,
) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        if properties.as_ref().is_some_and(|&name| name != 0) {
            return CL_INVALID_PROPERTY;
        }
        clInitLayer(entries, target, entries_ret, table_ret)
    }
}
