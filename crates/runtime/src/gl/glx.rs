//! A context of the driver's own under GLX. It needs the program's connection to the X server only to start and to end.

use super::Handles;
use super::functions::{Gl, Pointer, Undo, functions, open};
use super::thread::{Calls, GlThread, Server};
use crate::sync::Lock;
use crate::{Result, require};
use std::collections::BTreeMap;
use std::ffi::{c_char, c_ulong};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

type ErrorHandler = Option<unsafe extern "C" fn(Pointer, Pointer) -> i32>;

functions! {
    Xlib {
        XSync: unsafe extern "C" fn(Pointer, i32) -> i32,
        XFree: unsafe extern "C" fn(Pointer) -> i32,
        XSetErrorHandler: extern "C" fn(ErrorHandler) -> ErrorHandler,
        // What it returns starts with the extension's number.
        XAddExtension: unsafe extern "C" fn(Pointer) -> *const i32,
        XESetCloseDisplay: unsafe extern "C" fn(Pointer, i32, extern "C" fn(Pointer, Pointer) -> i32) -> Pointer,
    }
}

functions! {
    Glx {
        glXGetProcAddressARB: unsafe extern "C" fn(*const c_char) -> Pointer,
        glXGetCurrentContext: extern "C" fn() -> Pointer,
        glXQueryContext: unsafe extern "C" fn(Pointer, Pointer, i32, &mut i32) -> i32,
        glXChooseFBConfig: unsafe extern "C" fn(Pointer, i32, *const i32, &mut i32) -> *mut Pointer,
        glXCreateNewContext: unsafe extern "C" fn(Pointer, Pointer, i32, Pointer, i32) -> Pointer,
        glXDestroyContext: unsafe extern "C" fn(Pointer, Pointer),
        glXCreatePbuffer: unsafe extern "C" fn(Pointer, Pointer, *const i32) -> c_ulong,
        glXDestroyPbuffer: unsafe extern "C" fn(Pointer, c_ulong),
        glXMakeContextCurrent: unsafe extern "C" fn(Pointer, c_ulong, c_ulong, Pointer) -> i32,
    }
}

const SCREEN: i32 = 0x800C;
const DRAWABLE_TYPE: i32 = 0x8010;
const PBUFFER_BIT: i32 = 4;
const RGBA_TYPE: i32 = 0x8014;
const PBUFFER_HEIGHT: i32 = 0x8040;
const PBUFFER_WIDTH: i32 = 0x8041;

fn xlib() -> Result<Xlib> {
    // SAFETY: the library has these functions.
    unsafe { Xlib::load(open("libX11.so.6")?) }
}

/// Serves with a context that shares the program's objects.
pub fn serve(handles: Handles, server: &Server) -> Result<()> {
    let (display, theirs) = handles.pointers();
    // SAFETY: the library has these functions.
    let (xlib, glx) = (xlib()?, unsafe { Glx::load(open("libGL.so.1")?)? });
    // SAFETY: the display is open until this thread has ended, GLX checks the rest, and the lists end with 0.
    unsafe {
        let trap = Trap::set(&xlib, display);
        let (mut screen, mut count) = (0, 0);
        trap.check((glx.glXQueryContext)(display, theirs, SCREEN, &mut screen) == 0, "find this context")?;
        let configs = (glx.glXChooseFBConfig)(display, screen, [DRAWABLE_TYPE, PBUFFER_BIT, 0].as_ptr(), &mut count);
        trap.check(!configs.is_null() && count > 0, "draw off the screen")?;
        let config = *configs;
        (xlib.XFree)(configs.cast());
        let ours = (glx.glXCreateNewContext)(display, config, RGBA_TYPE, theirs, 1);
        trap.check(!ours.is_null(), "share objects with this context")?;
        let _context = Undo(|| (glx.glXDestroyContext)(display, ours));
        let surface = (glx.glXCreatePbuffer)(display, config, [PBUFFER_WIDTH, 1, PBUFFER_HEIGHT, 1, 0].as_ptr());
        trap.check(surface != 0, "make a pixel buffer")?;
        let _surface = Undo(|| (glx.glXDestroyPbuffer)(display, surface));
        trap.check((glx.glXMakeContextCurrent)(display, surface, surface, ours) != 0, "use a second context")?;
        let _current = Undo(|| _ = (glx.glXMakeContextCurrent)(display, 0, 0, null_mut()));
        drop(trap);
        let gl = Gl::load(|name| (glx.glXGetProcAddressARB)(name.as_ptr()))?;
        server.serve(&gl, Calls { current_context: glx.glXGetCurrentContext, finish: gl.glFinish })
    }
}

/// Catches one display's errors, for which Xlib's own handler would end the process.
struct Trap<'a> {
    xlib: &'a Xlib,
    display: Pointer,
    _turn: std::sync::MutexGuard<'static, ()>,
}

/// The display that the trap is set for, and the program's handler.
static TRAPPED: Lock<(usize, ErrorHandler)> = Lock::new((0, None));
static HAS_CAUGHT: AtomicBool = AtomicBool::new(false);

impl<'a> Trap<'a> {
    /// # Safety
    /// The display stays open.
    unsafe fn set(xlib: &'a Xlib, display: Pointer) -> Self {
        unsafe extern "C" fn catch(display: Pointer, error: Pointer) -> i32 {
            let (trapped, handler) = *TRAPPED.lock();
            if trapped != display.addr() {
                // SAFETY: it is the call that Xlib would have made.
                return handler.map_or(0, |handler| unsafe { handler(display, error) });
            }
            HAS_CAUGHT.store(true, Ordering::Relaxed);
            0
        }

        static TURN: Lock<()> = Lock::new(());
        let _turn = TURN.lock();
        // SAFETY: the caller's promise. The errors of earlier requests are the program's.
        unsafe { (xlib.XSync)(display, 0) };
        HAS_CAUGHT.store(false, Ordering::Relaxed);
        let mut trapped = TRAPPED.lock();
        *trapped = (display.addr(), (xlib.XSetErrorHandler)(Some(catch)));
        Self { xlib, display, _turn }
    }

    fn check(&self, succeeded: bool, what: &str) -> Result<()> {
        // SAFETY: the display is open.
        unsafe { (self.xlib.XSync)(self.display, 0) };
        let succeeded = succeeded && !HAS_CAUGHT.load(Ordering::Relaxed);
        require!(succeeded, InvalidGlSharegroupReferenceKhr, "GLX cannot {what}");
        Ok(())
    }
}

impl Drop for Trap<'_> {
    fn drop(&mut self) {
        let (_, handler) = *TRAPPED.lock();
        (self.xlib.XSetErrorHandler)(handler);
    }
}

/// Stops the thread when the program closes the display, which many do before they release their OpenCL objects.
pub fn stop_with_display(handles: Handles, thread: &Arc<GlThread>) -> Result<()> {
    static THREADS: Lock<BTreeMap<usize, Vec<Weak<GlThread>>>> = Lock::new(BTreeMap::new());

    extern "C" fn on_close(display: Pointer, _: Pointer) -> i32 {
        let threads = THREADS.lock().remove(&display.addr());
        threads.iter().flatten().filter_map(Weak::upgrade).for_each(|thread| thread.stop());
        0
    }

    let (xlib, (display, _)) = (xlib()?, handles.pointers());
    let mut displays = THREADS.lock();
    let threads = displays.entry(display.addr()).or_insert_with(|| {
        // SAFETY: the display is open. Xlib calls the newest hook first, so GLX still works in ours.
        unsafe { (xlib.XAddExtension)(display).as_ref().map(|&id| (xlib.XESetCloseDisplay)(display, id, on_close)) };
        Vec::new()
    });
    threads.retain(|thread| thread.strong_count() > 0);
    threads.push(Arc::downgrade(thread));
    Ok(())
}
