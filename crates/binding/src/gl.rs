//! Sharing with OpenGL: `cl_khr_gl_sharing`.

use crate::api::{call, create, list};
use crate::handle::Handle;
use crate::info::query;
use crate::{
    Buffer, Context, Device, Element, GlObjectType, Image, Memory, MemoryFlags, Mode, Platform, Queue, Result,
};
use opencl_sys::*;
use std::ffi::c_void;

/// An OpenGL context that the program has made.
#[derive(Clone, Copy, Debug)]
pub struct GlContext([cl_context_properties; 4]);

impl GlContext {
    /// From a `Display *` and a `GLXContext`.
    ///
    /// # Safety
    /// - Both stay valid while this value, or an OpenCL context made from it, is used.
    /// - A shared object is neither deleted nor redefined while OpenCL uses it, and OpenCL uses it only between
    ///   [`acquire_gl`](Queue::acquire_gl) and [`release_gl`](Queue::release_gl). (cranecl needs neither promise.)
    pub unsafe fn glx(display: *mut c_void, context: *mut c_void) -> Self {
        Self::new(CL_GLX_DISPLAY_KHR, display, context)
    }

    /// From an `EGLDisplay` and an `EGLContext`.
    ///
    /// # Safety
    /// As for [`glx`](Self::glx).
    pub unsafe fn egl(display: *mut c_void, context: *mut c_void) -> Self {
        Self::new(CL_EGL_DISPLAY_KHR, display, context)
    }

    fn new(kind: cl_context_properties, display: *mut c_void, context: *mut c_void) -> Self {
        Self([kind, display.expose_provenance() as isize, CL_GL_CONTEXT_KHR, context.expose_provenance() as isize])
    }

    /// The devices of a platform that can share with it.
    pub fn devices(&self, platform: &Platform) -> Result<Vec<Device>> {
        #[allow(non_snake_case)]
        struct Functions {
            clGetGLContextInfoKHR: clGetGLContextInfoKHR_t,
        }

        let api = platform.api();
        // SAFETY: that is the function's type.
        let functions = Functions { clGetGLContextInfoKHR: unsafe { api.extension(c"clGetGLContextInfoKHR") } };
        let properties = crate::context::properties(api, &self.0);
        let ids: Vec<cl_device_id> =
            query!(functions, clGetGLContextInfoKHR(properties.as_ptr()), CL_DEVICES_FOR_GL_CONTEXT_KHR)?;
        Ok(ids.into_iter().map(|id| Device::named(api, id)).collect())
    }
}

impl Context {
    /// A context that can use the buffers, textures and renderbuffers of an OpenGL context.
    pub fn with_gl(devices: &[Device], gl: &GlContext) -> Result<Self> {
        Self::with_properties(devices, &gl.0)
    }
}

impl<T: Element> Buffer<T> {
    /// The whole of an OpenGL buffer. The flags say only what kernels may do.
    pub fn from_gl(context: &Context, flags: MemoryFlags, name: u32) -> Result<Self> {
        let api = context.api();
        // SAFETY: the driver checks the name, and the buffer comes with one reference.
        let handle = unsafe {
            Handle::adopt(api, create!(api, clCreateFromGLBuffer(context.raw(), flags.bits(), name), "buffer {name}")?)
        };
        let size = query!(api, clGetMemObjectInfo(handle.raw), CL_MEM_SIZE)?;
        Buffer::<u8>::new(Memory::whole(handle, size)).cast()
    }
}

impl Image {
    /// One level of an OpenGL texture. `target` is such as `GL_TEXTURE_2D`, or a face of a cube map.
    pub fn from_gl_texture(context: &Context, flags: MemoryFlags, target: u32, level: i32, name: u32) -> Result<Self> {
        let (api, context) = (context.api(), context.raw());
        // SAFETY: the driver checks the name, and the image comes with one reference.
        Self::described_by_driver(unsafe {
            let raw = create!(
                api,
                clCreateFromGLTexture(context, flags.bits(), target, level, name),
                "texture {name}, target {target:#x}, level {level}"
            );
            Handle::adopt(api, raw?)
        })
    }

    pub fn from_gl_renderbuffer(context: &Context, flags: MemoryFlags, name: u32) -> Result<Self> {
        let (api, context) = (context.api(), context.raw());
        // SAFETY: the driver checks the name, and the image comes with one reference.
        Self::described_by_driver(unsafe {
            let raw = create!(api, clCreateFromGLRenderbuffer(context, flags.bits(), name), "renderbuffer {name}");
            Handle::adopt(api, raw?)
        })
    }

    crate::info::queries! { clGetGLTextureInfo;
        gl_target: u32 = CL_GL_TEXTURE_TARGET,
        gl_level: i32 = CL_GL_MIPMAP_LEVEL,
    }
}

impl Memory {
    /// The type and the name of the OpenGL object that it was made from.
    pub fn gl_object(&self) -> Result<(GlObjectType, u32)> {
        let (mut kind, mut name) = (0, 0);
        // SAFETY: the object is alive.
        unsafe { call!(self.api(), clGetGLObjectInfo(self.raw(), &mut kind, &mut name))? };
        Ok((GlObjectType(kind), name))
    }
}

impl<M: Mode> Queue<M> {
    /// Takes shared objects from OpenGL. A portable program calls `glFinish` first.
    pub fn acquire_gl(&self, objects: &[&Memory]) -> Result<M::Event> {
        self.hand_over("clEnqueueAcquireGLObjects", self.api().clEnqueueAcquireGLObjects, objects)
    }

    /// Gives them back. OpenGL may use them once the command has ended.
    pub fn release_gl(&self, objects: &[&Memory]) -> Result<M::Event> {
        self.hand_over("clEnqueueReleaseGLObjects", self.api().clEnqueueReleaseGLObjects, objects)
    }

    fn hand_over(
        &self,
        name: &'static str,
        function: clEnqueueAcquireGLObjects_t,
        objects: &[&Memory],
    ) -> Result<M::Event> {
        let _claims = objects.iter().map(|memory| memory.claim_all(&self.shared)).collect::<Result<Vec<_>>>()?;
        let handles: Vec<_> = objects.iter().map(|memory| memory.raw()).collect();
        let (length, start) = list(&handles);
        self.submit(|queue, count, waits, event| {
            // SAFETY: the lists are well formed, and the claims have checked that the objects are this driver's.
            let call = |function: unsafe extern "C" fn(_, _, _, _, _, _) -> _| unsafe {
                function(queue, length, start, count, waits, event)
            };
            crate::api::checked(name, function, call, String::new)
        })
    }
}
