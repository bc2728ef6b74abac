//! Events, as callbacks and as futures.

use crate::api::{call, create};
use crate::handle::{Handle, kind, raw_access};
use crate::info::{queries, query};
use crate::{Code, CommandType, Context, ErrorKind, Pending, Result, in_callback};
use opencl_sys::{CL_COMPLETE, CL_QUEUED, CL_RUNNING, CL_SUBMITTED, cl_event};
use std::ffi::c_void;
use std::sync::Weak;
use std::time::Duration;

/// How far a command has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Queued,
    Submitted,
    Running,
    Complete,
    Failed(Code),
}

impl Status {
    fn from_raw(raw: i32) -> Self {
        match raw {
            CL_COMPLETE => Self::Complete,
            CL_RUNNING => Self::Running,
            CL_SUBMITTED => Self::Submitted,
            CL_QUEUED.. => Self::Queued,
            _ => Self::Failed(Code(raw)),
        }
    }

    fn raw(self) -> i32 {
        match self {
            Self::Queued => CL_QUEUED,
            Self::Submitted => CL_SUBMITTED,
            Self::Running => CL_RUNNING,
            Self::Complete => CL_COMPLETE,
            Self::Failed(code) => code.0,
        }
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Complete | Self::Failed(_))
    }

    pub(crate) fn outcome(self) -> Result<()> {
        match self {
            Self::Failed(code) => Err(ErrorKind::Command(code).into()),
            _ => Ok(()),
        }
    }
}

/// When a command reached each state, in nanoseconds of the device's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Profile {
    pub queued: u64,
    pub submitted: u64,
    pub started: u64,
    pub ended: u64,
}

impl Profile {
    /// How long the command ran.
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.ended.saturating_sub(self.started))
    }
}

/// The state of one command. It can be awaited on any executor.
#[derive(Clone, Debug)]
pub struct Event {
    pub(crate) handle: Handle<kind::Event>,
    /// A queue that has gone was flushed as it went.
    pub(crate) queue: Weak<crate::queue::Shared>,
}

impl Event {
    pub(crate) fn flush(&self) -> Result<()> {
        self.queue.upgrade().map_or(Ok(()), |queue| queue.flush())
    }

    pub fn status(&self) -> Result<Status> {
        query!(self.api(), clGetEventInfo(self.raw()), CL_EVENT_COMMAND_EXECUTION_STATUS).map(Status::from_raw)
    }

    /// Blocks until the command has ended. If it failed, the error has the command's own code.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the list has one live event.
        let waited = unsafe { call!(self.api(), clWaitForEvents(1, &self.raw())) };
        waited.or_else(|error| self.status()?.outcome().and(Err(error)))
    }

    /// Waits for them all, even if they are of different platforms or some fail, and gives the first error.
    pub fn wait_all<'a>(events: impl IntoIterator<Item = &'a Self>) -> Result<()> {
        let outcomes: Vec<_> = events.into_iter().map(Self::wait).collect();
        outcomes.into_iter().collect()
    }

    /// Calls back once, on any thread, when the command has reached `status` or has failed. The callback must not wait
    /// for OpenCL. The command's queue is flushed, so that the time comes.
    pub fn on<F: FnOnce(Status) + Send + 'static>(&self, status: Status, callback: F) -> Result<()> {
        unsafe extern "C" fn run<F: FnOnce(Status)>(_: cl_event, status: i32, callback: *mut c_void) {
            // SAFETY: this is the box from below, and the driver calls once.
            let callback = unsafe { Box::from_raw(callback.cast::<F>()) };
            in_callback(|| callback(Status::from_raw(status)));
        }

        self.flush()?;
        // SAFETY: the box goes to the driver, or comes back if the driver refuses it.
        unsafe {
            let callback = Box::into_raw(Box::new(callback));
            call!(
                self.api(),
                clSetEventCallback(self.raw(), status.raw(), Some(run::<F>), callback.cast()),
                "{status:?}"
            )
            .inspect_err(|_| drop(Box::from_raw(callback)))
        }
    }

    /// The times of a complete command, whose queue has [`PROFILING`](crate::QueueProperties::PROFILING).
    pub fn profile(&self) -> Result<Profile> {
        Ok(Profile {
            queued: query!(self.api(), clGetEventProfilingInfo(self.raw()), CL_PROFILING_COMMAND_QUEUED)?,
            submitted: query!(self.api(), clGetEventProfilingInfo(self.raw()), CL_PROFILING_COMMAND_SUBMIT)?,
            started: query!(self.api(), clGetEventProfilingInfo(self.raw()), CL_PROFILING_COMMAND_START)?,
            ended: query!(self.api(), clGetEventProfilingInfo(self.raw()), CL_PROFILING_COMMAND_END)?,
        })
    }

    raw_access!(cl_event, handle);

    queries! { clGetEventInfo;
        command_type: CommandType = CL_EVENT_COMMAND_TYPE,
        reference_count: u32 = CL_EVENT_REFERENCE_COUNT,
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = Pending<()>;

    fn into_future(self) -> Pending<()> {
        let (promise, pending) = Pending::new();
        match self.on(Status::Complete, |status| promise.deliver(status.outcome())) {
            Ok(()) => pending,
            Err(error) => Pending::ready(Err(error)),
        }
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Pending<()>;

    fn into_future(self) -> Pending<()> {
        (&self).into_future()
    }
}

/// An event that the program ends. Dropping it unended fails it, so that no command waits for ever.
///
/// ```
/// use cranecl_binding::{Buffer, Context, Device, UserEvent};
///
/// let context = Context::new(&[Device::fastest()?])?;
/// let (queue, buffer) = (context.queue()?, Buffer::<u32>::zeroed(&context, 4)?);
/// let gate = UserEvent::new(&context)?;
/// let filled = queue.after(&[&gate]).fill(&buffer, .., 7)?;
/// assert!(!filled.status()?.has_ended());
/// gate.complete()?;
/// assert_eq!(queue.read_to_vec(&buffer)?, [7; 4]);
/// # Ok::<(), cranecl_binding::Error>(())
/// ```
#[derive(Debug)]
pub struct UserEvent {
    event: Event,
    ended: bool,
}

impl UserEvent {
    pub fn new(context: &Context) -> Result<Self> {
        // SAFETY: the context is alive, and the event comes with one reference.
        let handle = unsafe { Handle::adopt(context.api(), create!(context.api(), clCreateUserEvent(context.raw()))?) };
        Ok(Self { event: Event { handle, queue: Weak::new() }, ended: false })
    }

    pub fn complete(mut self) -> Result<()> {
        self.end(Status::Complete)
    }

    /// Fails it, and with it the commands that wait for it.
    pub fn fail(mut self, code: Code) -> Result<()> {
        self.end(Status::Failed(code))
    }

    fn end(&mut self, status: Status) -> Result<()> {
        // SAFETY: the event is alive.
        unsafe { call!(self.api(), clSetUserEventStatus(self.raw(), status.raw()), "{status:?}")? };
        self.ended = true;
        Ok(())
    }
}

impl std::ops::Deref for UserEvent {
    type Target = Event;

    fn deref(&self) -> &Event {
        &self.event
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        if !self.ended {
            drop(self.end(Status::Failed(Code::INVALID_EVENT)));
        }
    }
}
