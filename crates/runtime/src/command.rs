//! What a queue is asked to do.

use crate::sync::Lock;
use crate::{Context, Memory, Queue, Result, require, sandbox};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// Work in independent pieces, which any threads may do in any order.
pub(crate) trait Task: Send + Sync {
    /// At least 1.
    fn pieces(&self) -> u64;

    /// How long all the pieces should take on one thread, if that is known.
    fn estimate(&self) -> Option<Duration>;

    /// Called once, when the first piece is about to be run.
    fn start(&self) {}

    fn run(&self, pieces: Range<u64>) -> Result<()>;

    /// Called once, after the last piece. It returns whether the task has succeeded.
    fn finish(&self, _context: &Context) -> bool {
        true
    }

    /// The same work again, if nothing in the task is used up by running it.
    fn duplicate(&self) -> Option<Box<dyn Task>> {
        None
    }
}

/// How a command takes part in the order of an out-of-order queue.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Role {
    #[default]
    Work,
    Marker,
    Barrier,
}

/// Checked work for the queue that it was made for.
#[derive(Default)]
pub struct Command {
    pub(crate) task: Option<Box<dyn Task>>,
    /// The memory that must stay alive until the task is over.
    pub(crate) kept: SmallVec<[Arc<dyn Send + Sync>; 4]>,
    pub(crate) role: Role,
}

impl Command {
    /// Only takes its turn. Mapping, unmapping and migrating need no more, as devices use the host's memory.
    pub fn nothing() -> Self {
        Self::default()
    }

    /// Completes after its wait list, or with an empty one after all earlier commands.
    pub fn marker() -> Self {
        Self { role: Role::Marker, ..Self::default() }
    }

    /// A marker that later commands wait for.
    pub fn barrier() -> Self {
        Self { role: Role::Barrier, ..Self::default() }
    }

    /// Calls a function of the host's, which may use `memory`.
    pub fn native(queue: &Queue, memory: Vec<Arc<Memory>>, function: impl FnOnce() + Send + 'static) -> Result<Self> {
        let device = queue.device();
        require!(device.profile().native_kernels, InvalidOperation, "'{}' runs no native kernels", device.name());
        memory.iter().try_for_each(|memory| memory.check_usable_on(queue))?;
        memory.iter().for_each(|memory| memory.note_written());
        Ok(Self { kept: memory.into_iter().map(|memory| memory as _).collect(), ..Self::call(function) })
    }

    /// Calls a function in the queue's order.
    pub fn call(function: impl FnOnce() + Send + 'static) -> Self {
        Self::new(Native(Lock::new(Some(Box::new(function)))), None)
    }

    pub(crate) fn duplicate(&self) -> Option<Self> {
        let task = match &self.task {
            Some(task) => Some(task.duplicate()?),
            None => None,
        };
        Some(Self { task, kept: self.kept.clone(), role: Role::Work })
    }

    /// Fills a window of an image with a colour: the bits of four floats, or four integers for an integer format.
    pub fn fill_colour(queue: &Queue, window: crate::Window, colour: [u32; 4]) -> Result<Self> {
        let format = window.format()?;
        Self::fill(queue, window, &sandbox::run(|| format.pack(colour))?)
    }

    pub(crate) fn new(task: impl Task + 'static, memory: impl IntoIterator<Item = Arc<Memory>>) -> Self {
        Self {
            task: Some(Box::new(task)),
            kept: memory.into_iter().map(|memory| memory as _).collect(),
            role: Role::Work,
        }
    }
}

struct Native(Lock<Option<Box<dyn FnOnce() + Send>>>);

impl Task for Native {
    fn pieces(&self) -> u64 {
        1
    }

    fn estimate(&self) -> Option<Duration> {
        None
    }

    fn run(&self, _: Range<u64>) -> Result<()> {
        if let Some(function) = self.0.lock().take() {
            function();
        }
        Ok(())
    }
}
