//! The thread that has the driver's own OpenGL context current, and runs what any other asks of it.

use super::functions::*;
use super::{Handles, WindowSystem, egl, glx};
use crate::sync::Lock;
use crate::{Result, error, os, require};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

type Request = Box<dyn FnOnce(&Gl) + Send>;

/// The functions that are called on the program's threads, for the program's context.
#[derive(Clone, Copy)]
pub struct Calls {
    pub current_context: extern "C" fn() -> Pointer,
    pub finish: extern "C" fn(),
}

/// The thread's ends of its channels.
pub struct Server {
    started: Sender<Result<Calls>>,
    requests: Receiver<Request>,
}

impl Server {
    /// Runs requests in the current context until no more can come.
    pub fn serve(&self, gl: &Gl, calls: Calls) -> Result<()> {
        let version = [MAJOR_VERSION, MINOR_VERSION].map(|part| queried(|value| (gl.glGetIntegerv)(part, value)));
        require!(version >= [3, 2], InvalidGlSharegroupReferenceKhr, "sharing needs a driver of OpenGL 3.2 or later");
        (gl.glPixelStorei)(PACK_ALIGNMENT, 1);
        (gl.glPixelStorei)(UNPACK_ALIGNMENT, 1);
        (gl.glClampColor)(CLAMP_READ_COLOR, 0);
        let _ = self.started.send(Ok(calls));
        for request in &self.requests {
            gl.take_error();
            request(gl);
        }
        Ok(())
    }
}

pub struct GlThread {
    running: Lock<Option<(Sender<Request>, JoinHandle<()>)>>,
    calls: Calls,
    forks: u32,
}

impl GlThread {
    pub fn start(handles: Handles) -> Result<Arc<Self>> {
        os::count_forks();
        let ((started, start), (sender, requests)) = (channel(), channel());
        let spawned = std::thread::Builder::new().name("cranecl-gl".into()).spawn(move || {
            os::block_signals();
            let server = Server { started, requests };
            let served = match handles.system {
                WindowSystem::Glx => glx::serve(handles, &server),
                WindowSystem::Egl => egl::serve(handles, &server),
            };
            let _ = served.map_err(|error| server.started.send(Err(error)));
        });
        let thread = spawned.map_err(|cause| error!(OutOfResources, "cannot start a thread for OpenGL: {cause}"))?;
        let calls = start.recv().map_err(|_| stopped())??;
        let thread = Arc::new(Self { running: Lock::new(Some((sender, thread))), calls, forks: os::forks() });
        if handles.system == WindowSystem::Glx {
            glx::stop_with_display(handles, &thread)?;
        }
        Ok(thread)
    }

    /// Waits for the OpenGL commands of the context that is current on this thread, if one is.
    pub fn finish_callers_commands(&self) {
        if self.forks == os::forks() && !(self.calls.current_context)().is_null() {
            (self.calls.finish)();
        }
    }

    pub fn run<T: Send + 'static>(&self, work: impl FnOnce(&Gl) -> Result<T> + Send + 'static) -> Result<T> {
        require!(self.forks == os::forks(), OutOfResources, "an OpenGL context does not survive a fork");
        let (reply, outcome) = channel();
        let request = Box::new(move |gl: &Gl| drop(reply.send(work(gl))));
        self.running.lock().as_ref().and_then(|(requests, _)| requests.send(request).ok()).ok_or_else(stopped)?;
        outcome.recv().map_err(|_| stopped())?
    }

    /// Returns once the requests so far are done and the context is destroyed.
    pub fn stop(&self) {
        if self.forks != os::forks() {
            return;
        }
        // The lock is held throughout, so that a second caller waits too.
        let mut running = self.running.lock();
        if let Some((requests, thread)) = running.take() {
            drop(requests);
            drop(thread.join());
        }
    }
}

impl Drop for GlThread {
    fn drop(&mut self) {
        self.stop();
        // What is left belongs to the parent of a fork.
        std::mem::forget(self.running.get_mut().take());
    }
}

fn stopped() -> crate::Error {
    error!(OutOfResources, "the OpenGL context has gone")
}
