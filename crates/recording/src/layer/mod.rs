//! The recorder: a layer between an ICD loader and its drivers.
//!
//! It does not log calls. It reads a launch's memory through the driver just before and just after the launch, so it
//! does not matter how the bytes got there. Handles pass through unchanged.
//!
//! Every `unsafe fn` here needs its arguments to be as OpenCL requires of the call that it stands in. No lock on the
//! state or the file is held across a call to the driver, whose callbacks may come back here.

/// Calls the next layer or the driver.
macro_rules! next {
    ($name:ident($($argument:expr),* $(,)?)) => {
        match $crate::layer::recorder().next.$name {
            Some(call) => call($($argument),*),
            None => opencl_sys::CL_INVALID_OPERATION,
        }
    };
}

/// Asks a `clGet*Info` function for a value of a fixed size, or with `bytes` for one of any.
macro_rules! query {
    (bytes $name:ident($($subject:expr),*), $query:expr) => {{
        let mut size = 0;
        let code = next!($name($($subject,)* $query, 0, std::ptr::null_mut(), &mut size));
        let mut bytes = vec![0u8; if code == 0 { size } else { 0 }];
        let code = next!($name($($subject,)* $query, bytes.len(), bytes.as_mut_ptr().cast(), std::ptr::null_mut()));
        (code == 0).then_some(bytes)
    }};
    ($name:ident($($subject:expr),*), $query:expr, $type:ty) => {{
        let mut value: $type = std::mem::zeroed();
        let place = (&raw mut value).cast();
        (next!($name($($subject,)* $query, size_of::<$type>(), place, std::ptr::null_mut())) == 0).then_some(value)
    }};
}

mod command_buffers;
mod extensions;
mod facts;
mod hooks;
mod kernels;
mod launch;
mod memory;
mod order;
mod programs;
mod shared;
mod waiting;

use crate::{Argument, Event, Key, Writer};
use opencl_sys::cl_icd::cl_icd_dispatch;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ffi::{CStr, c_char, c_void};
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// Names the recording to append to.
pub const VARIABLE: &str = "CRANECL_RECORD";

type Handle = *mut c_void;

struct Recorder {
    next: cl_icd_dispatch,
    writer: Mutex<Writer>,
    state: Mutex<State>,
}

// SAFETY: the table holds functions that any thread may call, and the rest is behind locks.
unsafe impl Sync for Recorder {}
// SAFETY: as above.
unsafe impl Send for Recorder {}

/// What is known of the application's objects, by address. A new object replaces a dead one of the same address.
#[derive(Default)]
struct State {
    memories: FxHashMap<usize, memory::Object>,
    samplers: FxHashMap<usize, Argument>,
    programs: FxHashMap<usize, programs::Known>,
    kernels: FxHashMap<usize, kernels::Kernel>,
    command_buffers: FxHashMap<usize, command_buffers::CommandBuffer>,
    /// By context.
    heaps: FxHashMap<usize, Arc<shared::Heap>>,
    /// By the key of a program's description, or of a binary.
    facts: FxHashMap<Key, Arc<facts::Facts>>,
    /// The ids of the copies of programs' variables, by build and device.
    variables: FxHashMap<(u64, usize), u64>,
    /// Those that a launch used without being recorded.
    lost_variables: FxHashSet<u64>,
    /// The driver's functions that the application has stand-ins for.
    extensions: FxHashMap<String, usize>,
    /// While there are any of these two, waiting for a command might never end.
    unset_user_events: FxHashSet<usize>,
    waiting: waiting::All,
    waiting_bytes: usize,
    /// A queue was found to be held up by them, and none has changed since.
    is_blocked: bool,
    /// The application has a way to change buffers that does not pass through here.
    has_unseen_commands: bool,
    /// It has one to add to command buffers.
    has_unseen_steps: bool,
}

static RECORDER: OnceLock<Recorder> = OnceLock::new();

fn recorder() -> &'static Recorder {
    RECORDER.get().expect("the hooks are handed out after the recorder is made")
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn state() -> MutexGuard<'static, State> {
    lock(&recorder().state)
}

/// A recording with a hole in it would mislead, so a full disk ends the application.
fn give_up(error: std::io::Error) -> ! {
    let _ = writeln!(std::io::stderr(), "cranecl: cannot write the recording: {error}");
    // SAFETY: it touches no memory.
    unsafe { libc::_exit(2) }
}

fn write<T>(job: impl FnOnce(&mut Writer) -> std::io::Result<T>) -> T {
    job(&mut lock(&recorder().writer)).unwrap_or_else(|error| give_up(error))
}

/// One that no other process has either.
fn new_id() -> u64 {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    u64::from(std::process::id()) << 32 | u64::from(COUNT.fetch_add(1, Ordering::Relaxed))
}

fn store(bytes: &[u8]) -> Key {
    write(|writer| writer.data(bytes))
}

fn emit(event: Event) {
    write(|writer| writer.event(&event));
}

/// A table that records what goes through it to `next`. It is `next` itself if [`VARIABLE`] is not set.
///
/// A process may have several loaders, as when PyOpenCL brings its own and calls a library of the system's. They share
/// one recorder, which passes calls to the first: any loader leads to the driver that made the handle.
///
/// # Safety
/// The entries of `next` are OpenCL's functions, and stay loaded.
pub unsafe fn intercept(next: &cl_icd_dispatch) -> cl_icd_dispatch {
    let mut table = *next;
    if let Some(path) = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()) {
        let open = || Writer::append(path.as_ref()).unwrap_or_else(|error| give_up(error));
        RECORDER.get_or_init(|| Recorder { next: *next, writer: Mutex::new(open()), state: Mutex::default() });
        hooks::install(&mut table);
    }
    table
}

/// Starts the system's loader, if the process has it besides the one that it uses. A library that is handed a queue and
/// buffers never asks for platforms, and until then its loader passes by all layers.
fn start_other_loader() {
    static IS_STARTED: AtomicBool = AtomicBool::new(false);
    if IS_STARTED.load(Ordering::Relaxed) {
        return;
    }
    // SAFETY: nothing new is loaded, and a loader's function of this name has this type.
    unsafe {
        let loader = libc::dlopen(c"libOpenCL.so.1".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if !loader.is_null() && !IS_STARTED.swap(true, Ordering::Relaxed) {
            let function = libc::dlsym(loader, c"clGetPlatformIDs".as_ptr());
            let function = std::mem::transmute::<Handle, opencl_sys::cl_function_types::clGetPlatformIDs_fn>(function);
            function.map(|count_platforms| count_platforms(0, std::ptr::null_mut(), &mut 0));
        }
    }
}

/// An answer without the NUL at its end.
fn trimmed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
    bytes
}

fn answer_text(answer: Option<Vec<u8>>) -> String {
    String::from_utf8_lossy(&trimmed(answer.unwrap_or_default())).into_owned()
}

unsafe fn text(start: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if start.is_null() { String::new() } else { unsafe { CStr::from_ptr(start) }.to_string_lossy().into_owned() }
}

unsafe fn list<'a, T>(start: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, count) } }
}
