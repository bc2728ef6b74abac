//! An OpenGL context with no window, from libraries that are loaded at run time.

use crate::harness::{Skip, needs};
use anyhow::Result;
use cranecl_binding::GlContext;
use std::ffi::{CString, c_char, c_ulong, c_void};
use std::ptr::{null, null_mut};

pub type Pointer = *mut c_void;

/// Finds functions by name. A window system's are the library's symbols, and OpenGL's come from its `GetProcAddress`.
#[derive(Clone, Copy)]
pub enum Functions {
    Library(&'static libloading::Library),
    Queried(unsafe extern "C" fn(*const c_char) -> Pointer),
}

/// `c!(functions.name(arguments) -> type)` calls a C function. Each argument must have its parameter's type.
macro_rules! c {
    ($functions:ident . $name:ident($($argument:expr),*) $(-> $result:ty)?) => {
        $functions.find::<unsafe extern "C" fn($($crate::opengl::host::c!(@type $argument)),*) $(-> $result)?>(
            stringify!($name),
        )?($($argument),*)
    };
    (@type $argument:expr) => { _ };
}

pub(super) use c;

impl Functions {
    fn open(name: &str) -> Result<Self> {
        // SAFETY: these are the system's graphics libraries, and they are never unloaded.
        let library = unsafe { libloading::Library::new(name) }.map_err(|_| Skip(format!("needs {name}")))?;
        Ok(Self::Library(Box::leak(Box::new(library))))
    }

    /// # Safety
    /// `F` is the type of a pointer to that function.
    pub unsafe fn find<F>(self, name: &str) -> Result<F> {
        // SAFETY: the caller's promise.
        unsafe {
            let address = match self {
                Self::Library(library) => library.get::<Pointer>(name).map_or(null_mut(), |found| *found),
                Self::Queried(query) => query(CString::new(name)?.as_ptr()),
            };
            needs(!address.is_null(), name)?;
            Ok(std::mem::transmute_copy(&address))
        }
    }
}

/// A context that is current on this thread.
pub struct Host {
    pub gl: Functions,
    pub handles: GlContext,
    destroy: Box<dyn Fn() -> Result<()>>,
}

impl Drop for Host {
    fn drop(&mut self) {
        drop((self.destroy)());
    }
}

impl Host {
    /// On the display that `DISPLAY` names.
    pub fn glx() -> Result<Self> {
        const DRAWABLE_TYPE: i32 = 0x8010;
        const PBUFFER_BIT: i32 = 4;
        const RGBA_TYPE: i32 = 0x8014;
        const PBUFFER_HEIGHT: i32 = 0x8040;
        const PBUFFER_WIDTH: i32 = 0x8041;
        let (xlib, glx) = (Functions::open("libX11.so.6")?, Functions::open("libGL.so.1")?);
        // SAFETY: the arguments have the headers' types, and the lists end with 0.
        unsafe {
            c!(xlib.XInitThreads() -> i32);
            let display = c!(xlib.XOpenDisplay(null::<c_char>()) -> Pointer);
            needs(!display.is_null(), "an X display")?;
            let (screen, wanted, mut count) =
                (c!(xlib.XDefaultScreen(display) -> i32), [DRAWABLE_TYPE, PBUFFER_BIT, 0], 0i32);
            let configs = c!(glx.glXChooseFBConfig(display, screen, wanted.as_ptr(), &raw mut count) -> *mut Pointer);
            needs(count > 0, "GLX with pixel buffers")?;
            let size = [PBUFFER_WIDTH, 1, PBUFFER_HEIGHT, 1, 0];
            let surface = c!(glx.glXCreatePbuffer(display, *configs, size.as_ptr()) -> c_ulong);
            let context = c!(glx.glXCreateNewContext(display, *configs, RGBA_TYPE, NOTHING, 1i32) -> Pointer);
            c!(xlib.XFree(configs) -> i32);
            needs(c!(glx.glXMakeContextCurrent(display, surface, surface, context) -> i32) != 0, "a GLX context")?;
            let destroy = Box::new(move || {
                c!(glx.glXMakeContextCurrent(display, 0 as c_ulong, 0 as c_ulong, NOTHING) -> i32);
                c!(glx.glXDestroyContext(display, context));
                c!(xlib.XCloseDisplay(display) -> i32);
                Ok(())
            });
            let gl = Functions::Queried(glx.find("glXGetProcAddressARB")?);
            Ok(Self { gl, handles: GlContext::glx(display, context), destroy })
        }
    }

    /// On Mesa's surfaceless platform.
    pub fn egl() -> Result<Self> {
        const SURFACELESS: u32 = 0x31DD;
        const OPENGL_API: u32 = 0x30A2;
        let egl = Functions::open("libEGL.so.1")?;
        // SAFETY: the arguments have the headers' types, and EGL checks its handles.
        unsafe {
            let display = c!(egl.eglGetPlatformDisplay(SURFACELESS, NOTHING, NOTHING) -> Pointer);
            needs(c!(egl.eglInitialize(display, NOTHING, NOTHING) -> u32) != 0, "EGL's surfaceless platform")?;
            c!(egl.eglBindAPI(OPENGL_API) -> u32);
            let context = c!(egl.eglCreateContext(display, NOTHING, NOTHING, NOTHING) -> Pointer);
            let is_current = c!(egl.eglMakeCurrent(display, NOTHING, NOTHING, context) -> u32) != 0;
            needs(!context.is_null() && is_current, "OpenGL under EGL")?;
            let destroy = Box::new(move || {
                c!(egl.eglMakeCurrent(display, NOTHING, NOTHING, NOTHING) -> u32);
                c!(egl.eglDestroyContext(display, context) -> u32);
                Ok(())
            });
            let gl = Functions::Queried(egl.find("eglGetProcAddress")?);
            Ok(Self { gl, handles: GlContext::egl(display, context), destroy })
        }
    }
}

const NOTHING: Pointer = null_mut();
