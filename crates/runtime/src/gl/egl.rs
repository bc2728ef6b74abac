//! A context of the driver's own under EGL.

use super::Handles;
use super::functions::{Gl, Pointer, Undo, functions, open};
use super::thread::{Calls, Server};
use crate::{Result, require};
use std::ffi::c_char;
use std::ptr::null_mut;

functions! {
    Egl {
        eglGetProcAddress: unsafe extern "C" fn(*const c_char) -> Pointer,
        eglGetError: extern "C" fn() -> i32,
        eglGetCurrentContext: extern "C" fn() -> Pointer,
        eglBindAPI: extern "C" fn(u32) -> u32,
        eglChooseConfig: unsafe extern "C" fn(Pointer, *const i32, &mut Pointer, i32, &mut i32) -> u32,
        eglCreateContext: unsafe extern "C" fn(Pointer, Pointer, Pointer, *const i32) -> Pointer,
        eglMakeCurrent: unsafe extern "C" fn(Pointer, Pointer, Pointer, Pointer) -> u32,
        eglDestroyContext: unsafe extern "C" fn(Pointer, Pointer) -> u32,
        eglReleaseThread: extern "C" fn() -> u32,
    }
}

const NONE: i32 = 0x3038;
const OPENGL_API: u32 = 0x30A2;
const OPENGL_BIT: i32 = 8;
const RENDERABLE_TYPE: i32 = 0x3040;
const SURFACE_TYPE: i32 = 0x3033;
const RESET_NOTIFICATION_STRATEGY: i32 = 0x31BD;
const LOSE_CONTEXT_ON_RESET: i32 = 0x31BF;

/// Serves with a context that shares the program's objects. It is of OpenGL even if theirs is of OpenGL ES, which
/// cannot read textures.
pub fn serve(handles: Handles, server: &Server) -> Result<()> {
    let (display, theirs) = handles.pointers();
    // SAFETY: the library has these functions.
    let egl = unsafe { Egl::load(open("libEGL.so.1")?)? };
    let check = |succeeded: bool, what: &str| {
        require!(succeeded, InvalidGlSharegroupReferenceKhr, "EGL cannot {what}: error {:#x}", (egl.eglGetError)());
        Ok(())
    };
    let _thread = Undo(|| _ = (egl.eglReleaseThread)());
    check((egl.eglBindAPI)(OPENGL_API) != 0, "use OpenGL")?;
    // SAFETY: EGL checks its handles, and the lists end with `NONE`.
    unsafe {
        let (wanted, mut config, mut count) = ([RENDERABLE_TYPE, OPENGL_BIT, SURFACE_TYPE, 0, NONE], null_mut(), 0);
        (egl.eglChooseConfig)(display, wanted.as_ptr(), &mut config, 1, &mut count);
        check(count > 0, "use OpenGL on this display")?;
        // Contexts that share must agree about resets, and EGL does not tell what the program has chosen.
        let attempts: [&[i32]; 2] = [&[NONE], &[RESET_NOTIFICATION_STRATEGY, LOSE_CONTEXT_ON_RESET, NONE]];
        let create = |attributes: &[i32]| (egl.eglCreateContext)(display, config, theirs, attributes.as_ptr());
        let ours = attempts.into_iter().map(create).find(|context| !context.is_null()).unwrap_or_default();
        check(!ours.is_null(), "share objects with this context")?;
        let _context = Undo(|| _ = (egl.eglDestroyContext)(display, ours));
        check((egl.eglMakeCurrent)(display, null_mut(), null_mut(), ours) != 0, "use a context without a surface")?;
        let gl = Gl::load(|name| (egl.eglGetProcAddress)(name.as_ptr()))?;
        server.serve(&gl, Calls { current_context: egl.eglGetCurrentContext, finish: gl.glFinish })
    }
}
