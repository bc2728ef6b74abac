//! The table through which loaders reach the entry points.

use crate::api;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_INVALID_OPERATION, cl_int};
use std::ffi::c_void;

/// The type of a table entry, with a function of that type that only fails. Loaders call entries without looking, so
/// those of extensions that cranecl lacks cannot be null.
trait Refusing {
    const ENTRY: Self;
}

/// Implements [`Refusing`] for calls and constructors with up to this many parameters.
macro_rules! refusing {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first, $($rest),*> Refusing for Option<unsafe extern "C" fn($first, $($rest),*) -> cl_int> {
            const ENTRY: Self = {
                extern "C" fn call<$first, $($rest),*>(_: $first, $(_: $rest),*) -> cl_int {
                    CL_INVALID_OPERATION
                }
                Some(call)
            };
        }

        impl<$($rest),*> Refusing for Option<unsafe extern "C" fn($($rest,)* *mut cl_int) -> *mut c_void> {
            const ENTRY: Self = {
                unsafe extern "C" fn construct<$($rest),*>($(_: $rest,)* errcode_ret: *mut cl_int) -> *mut c_void {
                    // SAFETY: the caller has promised that it is null or valid.
                    if let Some(errcode) = unsafe { errcode_ret.as_mut() } {
                        *errcode = CL_INVALID_OPERATION;
                    }
                    std::ptr::null_mut()
                }
                Some(construct)
            };
        }

        refusing!($($rest)*);
    };
}

refusing!(A B C D E F G H);

macro_rules! table {
    ($($module:ident: [$($entry:ident)*])* ; $($refused:ident)*) => {
        /// Every handle starts with its address.
        pub static DISPATCH: cl_icd_dispatch = cl_icd_dispatch {
            $($($entry: Some(api::$module::$entry),)*)*
            $($refused: Refusing::ENTRY,)*
        };
    };
}

table! {
    absent: [
        clCreatePipe clGetPipeInfo clSetDefaultDeviceCommandQueue clSetProgramReleaseCallback
    ]
    buffer: [
        clCreateBuffer clCreateBufferWithProperties clCreateSubBuffer clEnqueueMapBuffer clEnqueueReadBuffer
        clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueFillBuffer clEnqueueReadBufferRect clEnqueueWriteBufferRect
        clEnqueueCopyBufferRect
    ]
    context: [
        clCreateContext clCreateContextFromType clSetContextDestructorCallback clGetContextInfo clRetainContext
        clReleaseContext
    ]
    device: [
        clGetDeviceIDs clCreateSubDevices clRetainDevice clReleaseDevice clGetDeviceAndHostTimer clGetHostTimer
        clGetDeviceInfo
    ]
    event: [
        clCreateUserEvent clSetUserEventStatus clWaitForEvents clSetEventCallback clGetEventInfo
        clGetEventProfilingInfo clRetainEvent clReleaseEvent
    ]
    gl: [
        clCreateFromGLBuffer clCreateFromGLTexture clCreateFromGLTexture2D clCreateFromGLTexture3D
        clCreateFromGLRenderbuffer clGetGLObjectInfo clGetGLTextureInfo clEnqueueAcquireGLObjects
        clEnqueueReleaseGLObjects clGetGLContextInfoKHR
    ]
    image: [
        clCreateImage clCreateImageWithProperties clCreateImage2D clCreateImage3D clEnqueueMapImage clEnqueueReadImage
        clEnqueueWriteImage clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage
        clEnqueueFillImage clGetSupportedImageFormats clGetImageInfo
    ]
    kernel: [
        clCreateKernel clCloneKernel clCreateKernelsInProgram clSetKernelArg clGetKernelInfo clGetKernelArgInfo
        clGetKernelWorkGroupInfo clRetainKernel clReleaseKernel
    ]
    launch: [
        clEnqueueNDRangeKernel clEnqueueTask clEnqueueNativeKernel clGetKernelSuggestedLocalWorkSize
    ]
    memory: [
        clSetMemObjectDestructorCallback clEnqueueUnmapMemObject clEnqueueMigrateMemObjects clGetMemObjectInfo
        clRetainMemObject clReleaseMemObject
    ]
    platform: [
        clGetPlatformIDs clUnloadCompiler clUnloadPlatformCompiler clGetPlatformInfo clGetExtensionFunctionAddress
        clGetExtensionFunctionAddressForPlatform
    ]
    program: [
        clCreateProgramWithSource clCreateProgramWithBinary clCreateProgramWithBuiltInKernels clLinkProgram
        clBuildProgram clCompileProgram clGetProgramInfo clGetProgramBuildInfo clRetainProgram clReleaseProgram
    ]
    queue: [
        clCreateCommandQueue clCreateCommandQueueWithProperties clSetCommandQueueProperty clFlush clFinish
        clEnqueueMarker clEnqueueBarrier clEnqueueWaitForEvents clEnqueueMarkerWithWaitList
        clEnqueueBarrierWithWaitList clGetCommandQueueInfo clRetainCommandQueue clReleaseCommandQueue
    ]
    sampler: [
        clCreateSampler clCreateSamplerWithProperties clGetSamplerInfo clRetainSampler clReleaseSampler
    ]
    spirv: [
        clCreateProgramWithIL clSetProgramSpecializationConstant
    ]
    shared: [
        clSetKernelArgSVMPointer clSetKernelExecInfo clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill
        clEnqueueSVMMap clEnqueueSVMUnmap clEnqueueSVMMigrateMem clSVMAlloc clSVMFree
    ]
    sub_group: [
        clGetKernelSubGroupInfo
    ]
    ;
    clGetDeviceIDsFromD3D10KHR clCreateFromD3D10BufferKHR clCreateFromD3D10Texture2DKHR clCreateFromD3D10Texture3DKHR
    clEnqueueAcquireD3D10ObjectsKHR clEnqueueReleaseD3D10ObjectsKHR clCreateSubDevicesEXT clRetainDeviceEXT
    clReleaseDeviceEXT clCreateEventFromGLsyncKHR clGetDeviceIDsFromD3D11KHR
    clCreateFromD3D11BufferKHR clCreateFromD3D11Texture2DKHR clCreateFromD3D11Texture3DKHR
    clCreateFromDX9MediaSurfaceKHR clEnqueueAcquireD3D11ObjectsKHR clEnqueueReleaseD3D11ObjectsKHR
    clGetDeviceIDsFromDX9MediaAdapterKHR clEnqueueAcquireDX9MediaSurfacesKHR clEnqueueReleaseDX9MediaSurfacesKHR
    clCreateFromEGLImageKHR clEnqueueAcquireEGLObjectsKHR clEnqueueReleaseEGLObjectsKHR clCreateEventFromEGLSyncKHR
    clGetKernelSubGroupInfoKHR
}

macro_rules! by_name {
    ($($module:ident: [$($function:ident)*])*) => {
        /// The functions that programs and loaders get by name.
        pub fn extension_function(name: &str) -> Option<*mut c_void> {
            match name {
                $($(stringify!($function) => Some(api::$module::$function as *mut c_void),)*)*
                "clGetKernelSuggestedLocalWorkSizeKHR" => Some(api::launch::clGetKernelSuggestedLocalWorkSize as _),
                "clCreateProgramWithILKHR" => Some(api::spirv::clCreateProgramWithIL as _),
                _ => None,
            }
        }
    };
}

by_name! {
    // ocl-icd asks for `clGetPlatformInfo` before it trusts the dispatch table.
    platform: [clIcdGetPlatformIDsKHR clGetPlatformInfo]
    buffer: [clCommandCopyBufferKHR clCommandCopyBufferRectKHR clCommandFillBufferKHR]
    gl: [
        clCreateFromGLBuffer clCreateFromGLTexture clCreateFromGLTexture2D clCreateFromGLTexture3D
        clCreateFromGLRenderbuffer clGetGLObjectInfo clGetGLTextureInfo clEnqueueAcquireGLObjects
        clEnqueueReleaseGLObjects clGetGLContextInfoKHR
    ]
    image: [clCommandCopyImageKHR clCommandCopyImageToBufferKHR clCommandCopyBufferToImageKHR clCommandFillImageKHR]
    queue: [clCommandBarrierWithWaitListKHR]
    shared: [clCommandSVMMemFillKHR]
    recording: [
        clCreateCommandBufferKHR clRetainCommandBufferKHR clReleaseCommandBufferKHR clFinalizeCommandBufferKHR
        clEnqueueCommandBufferKHR clGetCommandBufferInfoKHR clCommandNDRangeKernelKHR clCommandSVMMemcpyKHR
    ]
}
