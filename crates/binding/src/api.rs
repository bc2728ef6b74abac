//! The raw entry points of a platform, and the macros that turn their error codes into results.

use crate::Version;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::cl_platform_id;

/// The C functions of one platform, for calls that the binding does not wrap. Those that it lacks are `None`.
pub struct Api {
    pub(crate) platform: cl_platform_id,
    pub(crate) version: Version,
    pub(crate) functions: cl_icd_dispatch,
}

// SAFETY: a platform's id and entry points are valid on every thread.
unsafe impl Send for Api {}
// SAFETY: as above, and nothing here changes.
unsafe impl Sync for Api {}

impl std::ops::Deref for Api {
    type Target = cl_icd_dispatch;

    fn deref(&self) -> &cl_icd_dispatch {
        &self.functions
    }
}

impl Api {
    /// A function of an extension.
    ///
    /// # Safety
    /// `F` is a pointer to a function, of the type that this one has.
    pub(crate) unsafe fn extension<F>(&self, name: &std::ffi::CStr) -> Option<F> {
        // SAFETY: the platform is alive, and the caller's promise.
        unsafe {
            let address = self.clGetExtensionFunctionAddressForPlatform?(self.platform, name.as_ptr());
            (!address.is_null()).then(|| std::mem::transmute_copy(&address))
        }
    }
}

/// Where the entry points come from.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    /// The exported names of a loader.
    Symbols(&'a libloading::Library),
    /// The table that each handle of an installable driver points to. An old driver's is shorter than ours.
    Table,
}

macro_rules! entry_points {
    ($($major:literal $minor:literal: $($name:ident)*;)*) => {
        impl Api {
            /// # Safety
            /// `platform` is a platform of `source` that implements `version`, and its library is never unloaded.
            pub(crate) unsafe fn new(source: Source, platform: cl_platform_id, version: Version) -> Self {
                // SAFETY: every field is an optional function, whose zero is `None`.
                let mut functions: cl_icd_dispatch = unsafe { std::mem::zeroed() };
                $(if version >= Version::new($major, $minor) {
                    // SAFETY: each name has the type that the headers give it, and the table reaches this version.
                    $(functions.$name = unsafe {
                        match source {
                            Source::Symbols(library) => library.get(stringify!($name)).ok().map(|symbol| *symbol),
                            Source::Table => (**platform.cast::<*const cl_icd_dispatch>()).$name,
                        }
                    };)*
                })*
                Self { platform, version, functions }
            }
        }
    };
}

entry_points! {
    1 0: clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo clCreateContext clCreateContextFromType clRetainContext
        clReleaseContext clGetContextInfo clCreateCommandQueue clRetainCommandQueue clReleaseCommandQueue
        clGetCommandQueueInfo clCreateBuffer clCreateImage2D clCreateImage3D clRetainMemObject clReleaseMemObject
        clGetSupportedImageFormats clGetMemObjectInfo clGetImageInfo clCreateSampler clRetainSampler clReleaseSampler
        clGetSamplerInfo clCreateProgramWithSource clCreateProgramWithBinary clRetainProgram clReleaseProgram
        clBuildProgram clGetProgramInfo clGetProgramBuildInfo clCreateKernel clCreateKernelsInProgram clRetainKernel
        clReleaseKernel clSetKernelArg clGetKernelInfo clGetKernelWorkGroupInfo clWaitForEvents clGetEventInfo
        clRetainEvent clReleaseEvent clGetEventProfilingInfo clFlush clFinish clEnqueueReadBuffer clEnqueueWriteBuffer
        clEnqueueCopyBuffer clEnqueueReadImage clEnqueueWriteImage clEnqueueCopyImage clEnqueueCopyImageToBuffer
        clEnqueueCopyBufferToImage clEnqueueMapBuffer clEnqueueMapImage clEnqueueUnmapMemObject clEnqueueNDRangeKernel
        clEnqueueTask clEnqueueNativeKernel clEnqueueMarker clEnqueueWaitForEvents clEnqueueBarrier
        clCreateFromGLBuffer clCreateFromGLRenderbuffer clGetGLObjectInfo clGetGLTextureInfo clEnqueueAcquireGLObjects
        clEnqueueReleaseGLObjects;
    1 1: clSetEventCallback clCreateSubBuffer clSetMemObjectDestructorCallback clCreateUserEvent clSetUserEventStatus
        clEnqueueReadBufferRect clEnqueueWriteBufferRect clEnqueueCopyBufferRect;
    1 2: clCreateSubDevices clRetainDevice clReleaseDevice clCreateImage clCreateProgramWithBuiltInKernels
        clCompileProgram clLinkProgram clUnloadPlatformCompiler clGetKernelArgInfo clEnqueueFillBuffer clEnqueueFillImage
        clEnqueueMigrateMemObjects clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList
        clGetExtensionFunctionAddressForPlatform clCreateFromGLTexture;
    2 0: clCreateCommandQueueWithProperties clCreatePipe clGetPipeInfo clSVMAlloc clSVMFree clEnqueueSVMFree
        clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap clEnqueueSVMUnmap clCreateSamplerWithProperties
        clSetKernelArgSVMPointer clSetKernelExecInfo;
    2 1: clCloneKernel clCreateProgramWithIL clEnqueueSVMMigrateMem clGetDeviceAndHostTimer clGetHostTimer
        clGetKernelSubGroupInfo clSetDefaultDeviceCommandQueue;
    2 2: clSetProgramSpecializationConstant;
    3 0: clCreateBufferWithProperties clCreateImageWithProperties clSetContextDestructorCallback;
    3 1: clGetKernelSuggestedLocalWorkSize;
}

/// Calls a function that returns an error code. The format, which runs only on failure, describes its values.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?) $(, $($values:tt)+)?) => {
        $crate::api::checked(
            stringify!($name),
            $api.$name,
            |function| function($($argument),*),
            || [$(format!($($values)+),)? String::new()].concat(),
        )
    };
}

/// Like `call`, for a function that returns a pointer and takes the place of its error code last.
macro_rules! create {
    ($api:expr, $name:ident($($argument:expr),* $(,)?) $(, $($values:tt)+)?) => {{
        let mut created = std::ptr::null_mut();
        let mut code = 0;
        $crate::api::checked(
            stringify!($name),
            $api.$name,
            |function| {
                created = function($($argument,)* &mut code);
                code
            },
            || [$(format!($($values)+),)? String::new()].concat(),
        )
        .map(|()| created)
    }};
}

pub(crate) use {call, create};

#[inline(always)]
pub(crate) fn checked<F>(
    name: &'static str,
    function: Option<F>,
    call: impl FnOnce(F) -> i32,
    values: impl FnOnce() -> String,
) -> crate::Result<()> {
    let function = function.ok_or_else(|| crate::Error::missing(name))?;
    crate::context::forget_explanation();
    match call(function) {
        0 => Ok(()),
        code => Err(crate::Error::call(name, code, values())),
    }
}

/// The length and the start of a list, which OpenCL wants null when it is empty.
#[inline]
pub(crate) fn list<T>(items: &[T]) -> (u32, *const T) {
    (items.len() as u32, if items.is_empty() { std::ptr::null() } else { items.as_ptr() })
}

pub(crate) fn c_string(what: &str, text: &str) -> crate::Result<std::ffi::CString> {
    std::ffi::CString::new(text).map_err(|_| crate::Error::refused(format!("{what} contains a NUL character")))
}
