//! Turns Rust functions into C entry points, which check handles, catch panics, and explain and return errors.
//!
//! There is a macro for each shape of call, and it adds the parameters that all such calls end with.

use crate::handle::{Object, Ref};
use crate::objects::context_of;
use cranecl_runtime::{Error, Result};
use opencl_sys::{CL_SUCCESS, cl_int};
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs the body of the entry point `call`. `subject` is the handle whose context should hear of an error.
#[inline]
pub fn guard(call: &str, subject: *mut c_void, body: impl FnOnce() -> Result<()>) -> cl_int {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => CL_SUCCESS,
        Ok(Err(error)) => explain(call, subject, &error),
        Err(panic) => explain(call, subject, &Error::from_panic(panic)),
    }
}

#[cold]
fn explain(call: &str, subject: *mut c_void, error: &Error) -> cl_int {
    let _ = catch_unwind(AssertUnwindSafe(|| {
        let message = format!("{call}: {error}");
        cranecl_runtime::log(&message);
        context_of(subject).iter().for_each(|context| context.inner.notify(&message));
    }));
    error.code() as cl_int
}

/// What a constructor makes: a pointer for the program, which in one case comes with an error.
pub trait Created {
    fn into_parts(self) -> (*mut c_void, Result<()>);
}

impl Created for *mut c_void {
    fn into_parts(self) -> (*mut c_void, Result<()>) {
        (self, Ok(()))
    }
}

impl<T: Object> Created for Ref<T> {
    fn into_parts(self) -> (*mut c_void, Result<()>) {
        (self.hand_over(), Ok(()))
    }
}

impl<T: Object> Created for (Ref<T>, Result<()>) {
    fn into_parts(self) -> (*mut c_void, Result<()>) {
        (self.0.hand_over(), self.1)
    }
}

/// Defines a C function, and exports a second one of its name that calls it. The dispatch table must hold the first:
/// the dynamic linker may bind an exported name to the loader's function, which would call the table again.
macro_rules! c_function {
    ($(#[$meta:meta])* fn $name:ident($($parameter:ident: $raw:ty),*) -> $result:ty $body:block) => {
        $(#[$meta])*
        /// # Safety
        /// The arguments must be as the OpenCL specification requires.
        #[inline(never)]
        #[allow(non_snake_case, clippy::too_many_arguments, private_interfaces)]
        pub unsafe extern "C" fn $name($($parameter: $raw),*) -> $result $body

        #[cfg(feature = "exports")]
        const _: () = {
            #[unsafe(export_name = stringify!($name))]
            unsafe extern "C" fn exported($($parameter: $raw),*) -> $result {
                // SAFETY: the caller's promise is passed on.
                unsafe { $name($($parameter),*) }
            }
        };
    };
}

/// Runs a body with the raw parameters converted in order, and gives the error code.
macro_rules! guarded {
    ($name:ident($($parameter:ident: $type:ty),*) $body:block) => {{
        let handles: &[*mut ::std::ffi::c_void] = &[$(<$type as $crate::parameter::Parameter>::handle($parameter)),*];
        $crate::entry::guard(stringify!($name), handles.first().copied().unwrap_or_default(), || {
            $(
                let from_raw = <$type as $crate::parameter::Parameter>::from_raw;
                // SAFETY: the entry point's caller has promised it.
                let $parameter = unsafe { from_raw($parameter, stringify!($parameter)) }?;
            )*
            $body
        })
    }};
}

/// Entry points that return an error code.
macro_rules! calls {
    ($($(#[$meta:meta])* fn $name:ident($($parameter:ident: $type:ty),* $(,)?) -> $result:ty $body:block)*) => {$(
        c_function! {
            $(#[$meta])*
            fn $name($($parameter: <$type as $crate::parameter::Parameter>::Raw),*) -> ::opencl_sys::cl_int {
                #[allow(clippy::too_many_arguments)]
                #[inline]
                fn body($($parameter: $type),*) -> $result $body
                guarded!($name($($parameter: $type),*) { body($($parameter),*) })
            }
        }
    )*};
}

/// Entry points that return something [`Created`], and end with `errcode_ret`.
macro_rules! constructors {
    ($($(#[$meta:meta])* fn $name:ident($($parameter:ident: $type:ty),* $(,)?) -> $result:ty $body:block)*) => {$(
        c_function! {
            $(#[$meta])*
            fn $name(
                $($parameter: <$type as $crate::parameter::Parameter>::Raw,)* errcode_ret: *mut ::opencl_sys::cl_int
            ) -> *mut ::std::ffi::c_void {
                #[allow(clippy::too_many_arguments)]
                fn body($($parameter: $type),*) -> $result $body
                let mut created = ::std::ptr::null_mut();
                let code = guarded!($name($($parameter: $type),*) {
                    let outcome;
                    (created, outcome) = $crate::entry::Created::into_parts(body($($parameter),*)?);
                    outcome
                });
                // SAFETY: the caller has promised that it is null or valid.
                if let Some(errcode) = unsafe { errcode_ret.as_mut() } {
                    *errcode = code;
                }
                created
            }
        }
    )*};
}

/// Entry points that return an `Answer`, and end with the room for it, the place for it and the place for its size.
macro_rules! queries {
    ($(fn $name:ident($($parameter:ident: $type:ty),* $(,)?) -> $result:ty $body:block)*) => {$(
        calls! {
            fn $name(
                $($parameter: $type,)*
                room: usize,
                param_value: $crate::parameter::Out<::std::ffi::c_void>,
                size_ret: $crate::parameter::Out<usize>,
            ) -> ::cranecl_runtime::Result<()> {
                fn answer($($parameter: $type),*) -> $result $body
                answer($($parameter),*)?.give(room, param_value, size_ret)
            }
        }
    )*};
}

/// Entry points that return a `Submission` for their queue, and end with a wait list and the place for an event.
/// `#[recorded_by(NAME)]` also defines the call that records the same command in a command buffer.
macro_rules! commands {
    ($(
        $(#[recorded_by($recorder:ident)])?
        fn $name:ident $parameters:tt -> $result:ty $body:block
    )*) => {$(
        command!($name $parameters $result, $body $($recorder)?);
    )*};
}

macro_rules! command {
    ($name:ident($queue:ident: $queue_type:ty $(, $parameter:ident: $type:ty)* $(,)?) $result:ty, $body:block) => {
        calls! {
            fn $name(
                $queue: $crate::handle::Ref<$crate::objects::Queue>,
                $($parameter: $type,)*
                wait_count: u32,
                event_wait_list: $crate::parameter::In<::opencl_sys::cl_event>,
                event: $crate::parameter::Out<::opencl_sys::cl_event>,
            ) -> ::cranecl_runtime::Result<()> {
                #[allow(clippy::too_many_arguments)]
                #[inline]
                fn submission($queue: $queue_type, $($parameter: $type),*) -> $result $body
                let wait_list = $crate::api::queue::wait_list(&$queue, wait_count, event_wait_list)?;
                submission(&$queue.inner, $($parameter),*)?.submit(&$queue, &wait_list, event)
            }
        }
    };
    (
        $name:ident($queue:ident: $queue_type:ty $(, $parameter:ident: $type:ty)* $(,)?)
        $result:ty, $body:block $recorder:ident
    ) => {
        command!($name($queue: $queue_type $(, $parameter: $type)*) $result, $body);
        recorders! {
            fn $recorder(
                buffer: &$crate::objects::CommandBuffer $(, $parameter: $type)*
            ) -> ::cranecl_runtime::Result<usize> {
                #[allow(clippy::too_many_arguments)]
                fn submission($queue: $queue_type, $($parameter: $type),*) -> $result $body
                buffer.inner.record(submission(&buffer.queue.inner, $($parameter),*)?.command)
            }
        }
    };
}

/// Entry points that add a command to a command buffer and return its index.
macro_rules! recorders {
    ($(
        fn $name:ident($buffer:ident: $buffer_type:ty $(, $parameter:ident: $type:ty)* $(,)?) -> $result:ty $body:block
    )*) => {$(
        calls! {
            fn $name(
                $buffer: $crate::handle::Ref<$crate::objects::CommandBuffer>,
                command_queue: ::opencl_sys::cl_command_queue,
                properties: $crate::parameter::In<u64>,
                $($parameter: $type,)*
                wait_count: u32,
                sync_point_wait_list: $crate::parameter::In<u32>,
                sync_point: $crate::parameter::Out<u32>,
                mutable_handle: $crate::parameter::Out<*mut ::std::ffi::c_void>,
            ) -> ::cranecl_runtime::Result<()> {
                #[allow(clippy::too_many_arguments)]
                fn add($buffer: $buffer_type, $($parameter: $type),*) -> $result $body
                let entry = $crate::api::recording::Entry {
                    command_queue, properties, wait_count, sync_point_wait_list, sync_point, mutable_handle,
                };
                entry.record(&$buffer, || add(&$buffer, $($parameter),*))
            }
        }
    )*};
}

/// The calls that retain and release a type of object.
macro_rules! counted {
    ($object:ty, $retain:ident, $release:ident) => {
        calls! {
            fn $retain(object: $crate::handle::Ref<$object>) -> ::cranecl_runtime::Result<()> {
                object.retain()
            }

            fn $release(object: $crate::handle::Ref<$object>) -> ::cranecl_runtime::Result<()> {
                object.release()
            }
        }
    };
}
