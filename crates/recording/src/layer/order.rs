//! Making commands run one at a time, where that cannot deadlock.

use super::{Handle, list, lock, state};
use opencl_sys::*;
use std::cell::Cell;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// A queue that has not caught up after this long is taken to be waiting for the application.
const PATIENCE: Duration = Duration::from_millis(20);

/// The arguments that every enqueue has.
#[derive(Clone, Copy)]
pub struct Order {
    pub queue: Handle,
    pub count: u32,
    pub waits: *const Handle,
    pub event: *mut Handle,
}

/// Enqueues a command with a wait list and a place for its event.
pub trait Enqueue: Fn(u32, *const Handle, *mut Handle) -> i32 {}
impl<F: Fn(u32, *const Handle, *mut Handle) -> i32> Enqueue for F {}

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

impl Order {
    pub fn pass(self, enqueue: &impl Enqueue) -> i32 {
        enqueue(self.count, self.waits, self.event)
    }

    /// `None` if the driver will refuse it.
    pub unsafe fn waits<'a>(self) -> Option<&'a [Handle]> {
        // SAFETY: the caller's promise.
        Some(unsafe { list(self.waits, self.count as usize) }).filter(|it| wait_list(it) == (self.count, self.waits))
    }

    /// Waits until the command may run alone, unless that might take for ever. It gives a buffer for reading.
    pub unsafe fn take_turn(self) -> Option<MutexGuard<'static, Vec<u8>>> {
        static TURN: Mutex<Vec<u8>> = Mutex::new(Vec::new());
        let (is_free, is_blocked) = {
            let state = state();
            (state.unset_user_events.is_empty() && state.waiting.is_empty(), state.is_blocked)
        };
        // SAFETY: the caller's promise.
        unsafe {
            let waits = self.waits().filter(|_| !IN_CALLBACK.get() && (is_free || !is_blocked))?;
            if !is_free && !self.catches_up() {
                state().is_blocked = true;
                return None;
            }
            // Before the turn is taken, since this may take long.
            (waits.is_empty() || next!(clWaitForEvents(self.count, self.waits)) == 0).then(|| lock(&TURN))
        }
    }

    unsafe fn catches_up(self) -> bool {
        let (start, mut marker) = (Instant::now(), Owned::NONE);
        // SAFETY: the caller's promise.
        unsafe {
            next!(clEnqueueMarkerWithWaitList(self.queue, self.count, self.waits, &mut marker.0));
            next!(clFlush(self.queue));
        }
        while marker.status() > CL_COMPLETE && start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_micros(50));
        }
        marker.status() == CL_COMPLETE
    }

    /// Gives the application its event.
    pub unsafe fn hand_over(self, mut event: Owned) {
        // SAFETY: the caller's promise.
        if let Some(place) = unsafe { self.event.as_mut() } {
            *place = std::mem::replace(&mut event.0, null_mut());
        }
    }
}

pub fn checked(code: i32) -> Result<(), i32> {
    if code == 0 { Ok(()) } else { Err(code) }
}

pub fn wait_list(events: &[Handle]) -> (u32, *const Handle) {
    (events.len() as u32, if events.is_empty() { null() } else { events.as_ptr() })
}

/// A reference to an event, or null.
pub struct Owned(pub Handle);

impl Owned {
    pub const NONE: Self = Self(null_mut());

    /// The event of a command that waits for these.
    pub fn of(waits: &[Handle], enqueue: &impl Enqueue) -> Result<Self, i32> {
        let (mut event, (count, waits)) = (Self::NONE, wait_list(waits));
        checked(enqueue(count, waits, &mut event.0)).map(|()| event)
    }

    pub fn status(&self) -> i32 {
        // SAFETY: the event is alive, or null.
        unsafe { query!(clGetEventInfo(self.0), CL_EVENT_COMMAND_EXECUTION_STATUS, i32) }.unwrap_or(CL_INVALID_EVENT)
    }

    pub fn wait(&self) -> Result<(), i32> {
        // SAFETY: as above.
        unsafe { next!(clWaitForEvents(1, &self.0)) };
        checked(self.status())
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: this reference is ours.
            unsafe { next!(clReleaseEvent(self.0)) };
        }
    }
}

type Callback = unsafe extern "C" fn(Handle, i32, Handle);

/// Registers a callback so that commands from within it are known to be such.
pub unsafe fn set_callback(event: Handle, status: i32, callback: Callback, data: Handle) -> i32 {
    unsafe extern "C" fn relay(event: Handle, status: i32, boxed: Handle) {
        let was_in_callback = IN_CALLBACK.replace(true);
        // SAFETY: the box is the one made below, and a callback is called once.
        unsafe {
            let (callback, data) = *Box::from_raw(boxed.cast::<(Callback, Handle)>());
            callback(event, status, data);
        }
        IN_CALLBACK.set(was_in_callback);
    }

    let boxed = Box::into_raw(Box::new((callback, data)));
    // SAFETY: the caller's promise. The driver keeps the box only if it succeeds.
    unsafe {
        let code = next!(clSetEventCallback(event, status, Some(relay), boxed.cast()));
        if code != 0 {
            drop(Box::from_raw(boxed));
        }
        code
    }
}
