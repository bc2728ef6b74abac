//! The types that entry points receive C's arguments as.
//!
//! Handles are checked on the way in. Pointers cannot be, so their wrappers stand for the caller's promise that each is
//! null or leads to as much as the specification says. That keeps `unsafe` out of the entry points themselves.

use crate::handle::{Object, Ref};
use cranecl_runtime::{Error, HostPointer, Result, error, require};
use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::fmt::Debug;

pub trait Parameter: Sized {
    /// The type in C.
    type Raw: Copy;

    /// # Safety
    /// `raw` must be what OpenCL requires of this parameter, apart from the mistakes that it has error codes for.
    unsafe fn from_raw(raw: Self::Raw, name: &'static str) -> Result<Self>;

    /// The handle that it is, if it is one.
    fn handle(_: Self::Raw) -> *mut c_void {
        std::ptr::null_mut()
    }
}

macro_rules! plain {
    ($($plain:ty)*) => {$(
        impl Parameter for $plain {
            type Raw = Self;

            unsafe fn from_raw(raw: Self, _: &'static str) -> Result<Self> {
                Ok(raw)
            }
        }
    )*};
}

plain!(i32 u32 u64 usize *mut c_void *const c_void);

impl Parameter for bool {
    type Raw = u32;

    unsafe fn from_raw(raw: u32, _: &'static str) -> Result<Self> {
        Ok(raw != 0)
    }
}

impl<T: Object> Parameter for Ref<T> {
    type Raw = *mut c_void;

    unsafe fn from_raw(raw: *mut c_void, _: &'static str) -> Result<Self> {
        Self::from_handle(raw)
    }

    fn handle(raw: *mut c_void) -> *mut c_void {
        raw
    }
}

fn missing(name: &str) -> Error {
    error!(InvalidValue, "{name} is null")
}

/// A function of the program's, or null.
pub struct Callback<F>(pub Option<F>, &'static str);

impl<F: Copy> Parameter for Callback<F> {
    type Raw = Option<F>;

    unsafe fn from_raw(raw: Option<F>, name: &'static str) -> Result<Self> {
        Ok(Self(raw, name))
    }
}

impl<F: Copy> Callback<F> {
    pub fn required(&self) -> Result<F> {
        self.0.ok_or_else(|| missing(self.1))
    }

    /// Refuses user data that comes without a function.
    pub fn optional(&self, data: UserData) -> Result<Option<F>> {
        require!(self.0.is_some() || data.0 == 0, InvalidValue, "user_data is given without {}", self.1);
        Ok(self.0)
    }
}

/// A pointer that is only ever given back to the program, on any thread.
#[derive(Clone, Copy)]
pub struct UserData(usize);

impl UserData {
    pub fn new(pointer: *mut c_void) -> Self {
        Self(pointer.expose_provenance())
    }

    pub fn get(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}

impl Parameter for UserData {
    type Raw = *mut c_void;

    unsafe fn from_raw(raw: *mut c_void, _: &'static str) -> Result<Self> {
        Ok(Self::new(raw))
    }
}

/// Something to read, or null.
#[derive(Clone, Copy)]
pub struct In<T>(*const T, &'static str);

impl<T> Parameter for In<T> {
    type Raw = *const T;

    unsafe fn from_raw(raw: *const T, name: &'static str) -> Result<Self> {
        Ok(Self(raw, name))
    }
}

impl<T> In<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn cast<U>(&self) -> In<U> {
        In(self.0.cast(), self.1)
    }

    /// Follows a pointer that was read from this one.
    pub fn follow<U>(&self, pointer: *const U) -> In<U> {
        In(pointer, self.1)
    }

    /// `count` must be the one that the caller gave with the pointer.
    pub fn optional_slice<'a>(&self, count: usize) -> Option<&'a [T]> {
        // SAFETY: the caller's promise. The slice is not kept past the call.
        (!self.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.0, count) })
    }

    pub fn slice<'a>(&self, count: usize) -> Result<&'a [T]> {
        self.optional_slice(count).ok_or_else(|| missing(self.1))
    }

    /// A list that is null exactly when it is empty.
    pub fn list<'a>(&self, count: u32) -> Result<&'a [T]> {
        match self.optional_slice(count as usize) {
            None if count == 0 => Ok(&[]),
            Some(list) if count > 0 => Ok(list),
            _ => Err(error!(InvalidValue, "{} is {:?}, and its length is {count}", self.1, self.0)),
        }
    }

    pub fn nonempty_list<'a>(&self, count: u32) -> Result<&'a [T]> {
        require!(count > 0, InvalidValue, "{} is empty", self.1);
        self.list(count)
    }

    pub fn host(&self) -> Option<HostPointer> {
        // SAFETY: the caller's promise.
        unsafe { HostPointer::new(self.0.cast()) }
    }

    pub fn required_host(&self) -> Result<HostPointer> {
        self.host().ok_or_else(|| missing(self.1))
    }
}

impl<T: Copy> In<T> {
    pub fn get(&self) -> Result<T> {
        self.nth(0)
    }

    pub fn nth(&self, index: usize) -> Result<T> {
        require!(!self.is_null(), InvalidValue, "{} is null", self.1);
        // SAFETY: the caller's promise.
        Ok(unsafe { self.0.add(index).read_unaligned() })
    }
}

impl In<usize> {
    /// An origin or a region.
    pub fn triple(&self) -> Result<[usize; 3]> {
        self.cast().get()
    }
}

impl<T: Copy + Default + PartialEq + Debug> In<T> {
    /// A list of names and values with the zero that ends it, or nothing for null. No name may come twice.
    pub fn properties(&self) -> Result<Vec<T>> {
        let mut list = Vec::new();
        while let Ok(name) = self.nth(list.len()) {
            let is_repeated = list.iter().step_by(2).any(|earlier| *earlier == name);
            require!(!is_repeated, InvalidProperty, "the property {name:#x?} is given twice");
            list.push(name);
            if name == T::default() {
                break;
            }
            list.push(self.nth(list.len())?);
        }
        Ok(list)
    }
}

/// The names and values in what `In::properties` gives.
pub fn pairs<T: Copy>(properties: &[T]) -> impl Iterator<Item = (T, T)> {
    properties.chunks_exact(2).map(|pair| (pair[0], pair[1]))
}

impl In<c_char> {
    /// The bytes before the terminating zero.
    pub fn bytes<'a>(&self) -> Result<&'a [u8]> {
        require!(!self.is_null(), InvalidValue, "{} is null", self.1);
        // SAFETY: the caller's promise. The text is not kept past the call.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn text<'a>(&self) -> Result<Cow<'a, str>> {
        self.bytes().map(String::from_utf8_lossy)
    }

    pub fn text_or_empty<'a>(&self) -> Cow<'a, str> {
        if self.is_null() { Cow::Borrowed("") } else { self.text().unwrap_or_default() }
    }
}

/// A `const T **`, which is only read although its type does not say so.
pub struct Pointers<T>(In<*const T>);

impl<T> Parameter for Pointers<T> {
    type Raw = *mut *const T;

    unsafe fn from_raw(raw: Self::Raw, name: &'static str) -> Result<Self> {
        Ok(Self(In(raw, name)))
    }
}

impl<T> std::ops::Deref for Pointers<T> {
    type Target = In<*const T>;

    fn deref(&self) -> &In<*const T> {
        &self.0
    }
}

pub fn objects<T: Object>(handles: &[*mut c_void]) -> Result<Vec<Ref<T>>> {
    handles.iter().map(|&handle| Ref::from_handle(handle)).collect()
}

/// Somewhere to write, or null.
#[derive(Clone, Copy)]
pub struct Out<T>(*mut T, &'static str);

impl<T> Parameter for Out<T> {
    type Raw = *mut T;

    unsafe fn from_raw(raw: *mut T, name: &'static str) -> Result<Self> {
        Ok(Self(raw, name))
    }
}

impl<T> Out<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn required(&self) -> Result<&Self> {
        if self.is_null() { Err(missing(self.1)) } else { Ok(self) }
    }

    pub fn cast<U>(&self) -> Out<U> {
        Out(self.0.cast(), self.1)
    }

    /// The same memory, to read.
    pub fn input(&self) -> In<T> {
        In(self.0, self.1)
    }

    /// Follows a pointer that was read from this one.
    pub fn follow<U>(&self, pointer: *mut U) -> Out<U> {
        Out(pointer, self.1)
    }

    /// It does nothing for null.
    pub fn set(&self, value: T) {
        self.set_all([value]);
    }

    /// It does nothing for null. There must be no more values than the caller has said that it has room for.
    pub fn set_all(&self, values: impl IntoIterator<Item = T>) {
        if !self.is_null() {
            // SAFETY: the caller's promise.
            values
                .into_iter()
                .enumerate()
                .for_each(|(index, value)| unsafe { self.0.add(index).write_unaligned(value) });
        }
    }

    /// Gives as much of a list as there is room for, and its whole length.
    pub fn set_list(&self, room: u32, length: Out<u32>, list: impl ExactSizeIterator<Item = T>) -> Result<()> {
        require!(room > 0 || self.is_null(), InvalidValue, "{} is given with room for no entries", self.1);
        length.set(list.len() as u32);
        self.set_all(list.take(room as usize));
        Ok(())
    }
}
