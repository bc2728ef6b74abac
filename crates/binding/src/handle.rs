//! One counted reference to an object of a driver.

use crate::api::Api;
use crate::{Error, Result};
use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;

type Counter = Option<unsafe extern "C" fn(*mut c_void) -> i32>;

pub(crate) trait Kind {
    const NAME: &str;
    fn retain(api: &Api) -> Counter;
    fn release(api: &Api) -> Counter;
}

pub(crate) mod kind {
    use super::{Api, Counter, Kind};

    macro_rules! kinds {
        ($($kind:ident $name:literal $retain:ident $release:ident,)*) => {$(
            pub enum $kind {}

            impl Kind for $kind {
                const NAME: &str = $name;

                fn retain(api: &Api) -> Counter {
                    api.$retain
                }

                fn release(api: &Api) -> Counter {
                    api.$release
                }
            }
        )*};
    }

    kinds! {
        Device "device" clRetainDevice clReleaseDevice,
        Context "context" clRetainContext clReleaseContext,
        Queue "queue" clRetainCommandQueue clReleaseCommandQueue,
        Memory "memory object" clRetainMemObject clReleaseMemObject,
        Sampler "sampler" clRetainSampler clReleaseSampler,
        Program "program" clRetainProgram clReleaseProgram,
        Kernel "kernel" clRetainKernel clReleaseKernel,
        Event "event" clRetainEvent clReleaseEvent,
    }
}

/// The driver keeps an object's parents alive, so a handle need not.
pub(crate) struct Handle<K: Kind> {
    pub api: &'static Api,
    pub raw: *mut c_void,
    kind: PhantomData<K>,
}

// SAFETY: every OpenCL call is thread-safe but those that set a kernel's arguments, and `Kernel` is not `Sync`.
unsafe impl<K: Kind> Send for Handle<K> {}
// SAFETY: as above.
unsafe impl<K: Kind> Sync for Handle<K> {}

impl<K: Kind> Handle<K> {
    /// # Safety
    /// `raw` is an object of this kind and platform, and the caller gives up one reference to it.
    pub unsafe fn adopt(api: &'static Api, raw: *mut c_void) -> Self {
        Self { api, raw, kind: PhantomData }
    }

    /// # Safety
    /// `raw` is a live object of this kind and platform.
    pub unsafe fn share(api: &'static Api, raw: *mut c_void) -> Self {
        // SAFETY: the caller's promise, and the new reference is ours.
        unsafe {
            K::retain(api).map(|retain| retain(raw));
            Self::adopt(api, raw)
        }
    }

    /// The raw handle, for a call to `api`. One driver would crash on another's.
    #[inline]
    pub fn raw_for(&self, api: &Api) -> Result<*mut c_void> {
        if std::ptr::eq(self.api, api) { Ok(self.raw) } else { Err(foreign(K::NAME)) }
    }
}

#[cold]
pub(crate) fn foreign(what: &str) -> Error {
    Error::refused(format!("the {what} belongs to another platform"))
}

impl<K: Kind> Clone for Handle<K> {
    fn clone(&self) -> Self {
        // SAFETY: our own reference keeps it alive.
        unsafe { Self::share(self.api, self.raw) }
    }
}

impl<K: Kind> Drop for Handle<K> {
    fn drop(&mut self) {
        // SAFETY: the reference is ours to give up.
        K::release(self.api).map(|release| unsafe { release(self.raw) });
    }
}

impl<K: Kind> PartialEq for Handle<K> {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl<K: Kind> Eq for Handle<K> {}

impl<K: Kind> fmt::Debug for Handle<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw.fmt(f)
    }
}

/// Defines the methods that lead from a wrapper to the C API.
macro_rules! raw_access {
    ($type:ident, $($path:tt)+) => {
        /// The C functions of its platform.
        #[inline]
        pub fn api(&self) -> &'static $crate::Api {
            self.$($path)+.api
        }

        /// The C handle, which is valid while this lives.
        #[inline]
        pub fn raw(&self) -> opencl_sys::$type {
            self.$($path)+.raw
        }
    };
}

pub(crate) use raw_access;
