//! The part of OpenGL that sharing uses, and the loading of C functions at run time.

#![allow(non_snake_case)]

use crate::{Result, error};
use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;

pub type Pointer = *mut c_void;

/// Declares a table of C functions. Those that no argument can make unsound are typed as safe.
macro_rules! functions {
    ($(#[$doc:meta])* $table:ident { $($name:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[allow(non_snake_case)]
        pub struct $table { $(pub $name: $type,)* }

        impl $table {
            /// # Safety
            /// `find` gives the function of a name, which is never unloaded, or null.
            pub unsafe fn load(find: impl Fn(&std::ffi::CStr) -> Pointer) -> $crate::Result<Self> {
                Ok(Self { $($name: {
                    let name = std::ffi::CString::new(stringify!($name)).unwrap_or_default();
                    // SAFETY: the caller's promise, and this is the type that the headers give it.
                    let found = unsafe { std::mem::transmute::<Pointer, Option<$type>>(find(&name)) };
                    found.ok_or_else(|| $crate::error!(InvalidGlSharegroupReferenceKhr, "there is no {name:?}"))?
                },)* })
            }
        }
    };
}

pub(super) use functions;

/// Gives the symbols of one of the system's libraries, which stays loaded.
pub fn open(name: &str) -> Result<impl Fn(&CStr) -> Pointer + use<>> {
    // SAFETY: these are the libraries that the program has made its OpenGL context with.
    let library = unsafe { libloading::Library::new(name) };
    let library = ManuallyDrop::new(library.map_err(|_| error!(InvalidOperation, "cannot load {name}"))?);
    // SAFETY: only the address is taken.
    Ok(move |symbol: &CStr| unsafe { library.get::<Pointer>(symbol) }.map_or(std::ptr::null_mut(), |found| *found))
}

functions! {
    /// Only the thread that has the driver's context current may call them, apart from `glFinish`.
    Gl {
        glGetError: extern "C" fn() -> u32,
        glFinish: extern "C" fn(),
        glGetIntegerv: extern "C" fn(u32, &mut i32),
        glPixelStorei: extern "C" fn(u32, i32),
        glClampColor: extern "C" fn(u32, u32),
        glIsBuffer: extern "C" fn(u32) -> u8,
        glGenBuffers: extern "C" fn(One, &mut u32),
        glDeleteBuffers: extern "C" fn(One, &u32),
        glBindBuffer: extern "C" fn(u32, u32),
        glGetBufferParameteri64v: extern "C" fn(u32, u32, &mut i64),
        glBufferData: unsafe extern "C" fn(u32, usize, Pointer, u32),
        glBufferSubData: unsafe extern "C" fn(u32, usize, usize, Pointer),
        glGetBufferSubData: unsafe extern "C" fn(u32, usize, usize, Pointer),
        glCopyBufferSubData: extern "C" fn(u32, u32, usize, usize, usize),
        glIsTexture: extern "C" fn(u32) -> u8,
        glGenTextures: extern "C" fn(One, &mut u32),
        glDeleteTextures: extern "C" fn(One, &u32),
        glBindTexture: extern "C" fn(u32, u32),
        glGetTexParameteriv: extern "C" fn(u32, u32, &mut i32),
        glGetTexLevelParameteriv: extern "C" fn(u32, i32, u32, &mut i32),
        glGetTexImage: unsafe extern "C" fn(u32, i32, u32, u32, Pointer),
        glTexImage2D: unsafe extern "C" fn(u32, i32, u32, i32, i32, i32, u32, u32, Pointer),
        glTexSubImage1D: unsafe extern "C" fn(u32, i32, i32, i32, u32, u32, Pointer),
        glTexSubImage2D: unsafe extern "C" fn(u32, i32, i32, i32, i32, i32, u32, u32, Pointer),
        glTexSubImage3D: unsafe extern "C" fn(u32, i32, i32, i32, i32, i32, i32, i32, u32, u32, Pointer),
        glIsRenderbuffer: extern "C" fn(u32) -> u8,
        glBindRenderbuffer: extern "C" fn(u32, u32),
        glGetRenderbufferParameteriv: extern "C" fn(u32, u32, &mut i32),
        glGenFramebuffers: extern "C" fn(One, &mut u32),
        glDeleteFramebuffers: extern "C" fn(One, &u32),
        glBindFramebuffer: extern "C" fn(u32, u32),
        glFramebufferRenderbuffer: extern "C" fn(u32, u32, u32, u32),
        glFramebufferTexture2D: extern "C" fn(u32, u32, u32, u32, i32),
        glReadPixels: unsafe extern "C" fn(i32, i32, i32, i32, u32, u32, Pointer),
        glBlitFramebuffer: extern "C" fn(i32, i32, i32, i32, i32, i32, i32, i32, u32, u32),
    }
}

/// The length of a list of one name.
#[repr(i32)]
pub enum One {
    Name = 1,
}

/// The value that a query stores, or 0 if it fails.
pub fn queried<T: Default>(query: impl FnOnce(&mut T)) -> T {
    let mut value = T::default();
    query(&mut value);
    value
}

/// Calls a function when it is dropped.
pub struct Undo<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for Undo<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Binds an object until the result is dropped. A binding would keep it alive after the program has deleted it.
pub fn bound(bind: extern "C" fn(u32, u32), target: u32, name: u32) -> Undo<impl FnMut()> {
    bind(target, name);
    Undo(move || bind(target, 0))
}

/// Makes an object that lasts until the second result is dropped.
pub fn temporary(make: extern "C" fn(One, &mut u32), delete: extern "C" fn(One, &u32)) -> (u32, Undo<impl FnMut()>) {
    let name = queried(|name| make(One::Name, name));
    (name, Undo(move || delete(One::Name, &name)))
}

impl Gl {
    /// The first error since the last call, or 0.
    pub fn take_error(&self) -> u32 {
        let first = (self.glGetError)();
        // There may be one flag for each kind, and a lost context reports that for ever.
        (0..8).take_while(|_| first != 0 && (self.glGetError)() != 0).for_each(drop);
        first
    }
}

pub const MAJOR_VERSION: u32 = 0x821B;
pub const MINOR_VERSION: u32 = 0x821C;
pub const PACK_ALIGNMENT: u32 = 0x0D05;
pub const UNPACK_ALIGNMENT: u32 = 0x0CF5;
pub const CLAMP_READ_COLOR: u32 = 0x891C;
pub const COPY_READ_BUFFER: u32 = 0x8F36;
pub const COPY_WRITE_BUFFER: u32 = 0x8F37;
pub const BUFFER_SIZE: u32 = 0x8764;
pub const BUFFER_IMMUTABLE_STORAGE: u32 = 0x821F;
pub const STREAM_DRAW: u32 = 0x88E0;
pub const TEXTURE_1D: u32 = 0x0DE0;
pub const TEXTURE_2D: u32 = 0x0DE1;
pub const TEXTURE_3D: u32 = 0x806F;
pub const TEXTURE_1D_ARRAY: u32 = 0x8C18;
pub const TEXTURE_2D_ARRAY: u32 = 0x8C1A;
pub const TEXTURE_BUFFER: u32 = 0x8C2A;
pub const TEXTURE_RECTANGLE: u32 = 0x84F5;
pub const TEXTURE_CUBE_MAP: u32 = 0x8513;
pub const TEXTURE_CUBE_MAP_POSITIVE_X: u32 = 0x8515;
pub const TEXTURE_CUBE_MAP_NEGATIVE_Z: u32 = 0x851A;
pub const TEXTURE_BASE_LEVEL: u32 = 0x813C;
pub const TEXTURE_MAX_LEVEL: u32 = 0x813D;
pub const TEXTURE_WIDTH: u32 = 0x1000;
pub const TEXTURE_HEIGHT: u32 = 0x1001;
pub const TEXTURE_DEPTH: u32 = 0x8071;
pub const TEXTURE_INTERNAL_FORMAT: u32 = 0x1003;
pub const TEXTURE_BORDER: u32 = 0x1005;
pub const TEXTURE_RED_SIZE: u32 = 0x805C;
pub const TEXTURE_RED_TYPE: u32 = 0x8C10;
pub const TEXTURE_BUFFER_DATA_STORE_BINDING: u32 = 0x8C2D;
pub const TEXTURE_BUFFER_OFFSET: u32 = 0x919D;
pub const RENDERBUFFER: u32 = 0x8D41;
pub const RENDERBUFFER_WIDTH: u32 = 0x8D42;
pub const RENDERBUFFER_HEIGHT: u32 = 0x8D43;
pub const RENDERBUFFER_INTERNAL_FORMAT: u32 = 0x8D44;
pub const RENDERBUFFER_RED_SIZE: u32 = 0x8D50;
pub const RENDERBUFFER_SAMPLES: u32 = 0x8CAB;
pub const FRAMEBUFFER: u32 = 0x8D40;
pub const READ_FRAMEBUFFER: u32 = 0x8CA8;
pub const COLOR_ATTACHMENT0: u32 = 0x8CE0;
pub const COLOR_BUFFER_BIT: u32 = 0x4000;
pub const NEAREST: u32 = 0x2600;
pub const FLOAT: u32 = 0x1406;
