//! The values of `clGet...Info` queries. Each query names its C type by the function that it calls.

use crate::parameter::Out;
use cranecl_runtime::{Error, Result, error, require};
use opencl_sys::{CL_NAME_VERSION_MAX_NAME_SIZE, cl_name_version, cl_version};
use smallvec::SmallVec;
use std::ffi::c_void;

pub struct Answer(SmallVec<[u8; 32]>);

impl Answer {
    /// Carries out the size-then-value protocol.
    pub fn give(&self, room: usize, value: Out<c_void>, size: Out<usize>) -> Result<()> {
        announce(self.0.len(), room, value.is_null(), size)?;
        value.cast().set_all(self.0.iter().copied());
        Ok(())
    }
}

/// Checks that a value of `needed` bytes fits, if one is asked for, and gives its size.
pub fn announce(needed: usize, room: usize, is_only_size: bool, size: Out<usize>) -> Result<()> {
    require!(
        is_only_size || room >= needed,
        InvalidValue,
        "the value takes {needed} bytes, and there is room for {room}"
    );
    size.set(needed);
    Ok(())
}

/// A type with no padding.
pub trait Plain: Copy {}

impl Plain for u8 {}
impl Plain for u32 {}
impl Plain for i32 {}
impl Plain for u64 {}
impl Plain for usize {}
impl Plain for isize {}
impl Plain for *mut c_void {}
impl Plain for cl_name_version {}

pub fn list<T: Plain>(values: &[T]) -> Answer {
    // SAFETY: every byte of a `Plain` value is initialised.
    Answer(SmallVec::from_slice(unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }))
}

pub fn int(value: i32) -> Answer {
    list(&[value])
}

pub fn uint(value: u32) -> Answer {
    list(&[value])
}

pub fn ulong(value: u64) -> Answer {
    list(&[value])
}

pub fn size(value: usize) -> Answer {
    list(&[value])
}

pub fn boolean(value: bool) -> Answer {
    uint(value.into())
}

pub fn pointer(value: impl Into<Option<*mut c_void>>) -> Answer {
    list(&[value.into().unwrap_or_default()])
}

pub fn handles<T: crate::handle::Object>(objects: &[crate::handle::Ref<T>]) -> Answer {
    list(&objects.iter().map(|object| object.handle()).collect::<Vec<_>>())
}

pub fn text(value: impl AsRef<[u8]>) -> Answer {
    let mut answer = list(value.as_ref());
    answer.0.push(0);
    answer
}

pub fn nothing() -> Answer {
    Answer(SmallVec::new())
}

pub fn named_versions<'a>(entries: impl IntoIterator<Item = (&'a str, cl_version)>) -> Answer {
    let entry = |(text, version): (&str, _)| {
        let mut name = [0; CL_NAME_VERSION_MAX_NAME_SIZE];
        name[..text.len()].copy_from_slice(text.as_bytes());
        cl_name_version { version, name }
    };
    list(&entries.into_iter().map(entry).collect::<Vec<_>>())
}

pub fn unknown(query: u32) -> Error {
    error!(InvalidValue, "{query:#x} is not one of its queries")
}
