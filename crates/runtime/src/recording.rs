//! Command buffers: commands that are checked once and enqueued many times.

use crate::sync::Lock;
use crate::{Command, Event, Kernel, Queue, Range, Result, error, require};
use std::sync::Arc;

enum Step {
    Plain(Command),
    Launch {
        /// A copy, with the arguments that it was recorded with.
        kernel: Kernel,
        sizes: [Option<Vec<usize>>; 3],
        /// It keeps those arguments alive.
        _checked: Command,
    },
}

impl Step {
    fn command(&self, queue: &Queue) -> Result<Command> {
        match self {
            Self::Plain(command) => {
                command.duplicate().ok_or_else(|| error!(InvalidOperation, "it cannot be repeated"))
            }
            Self::Launch { kernel, sizes, .. } => {
                let [offset, global, local] = sizes.each_ref().map(Option::as_deref);
                Command::launch(queue, kernel, Range { offset, global: global.unwrap_or_default(), local })
            }
        }
    }
}

#[derive(Default)]
struct State {
    steps: Vec<Step>,
    is_final: bool,
}

/// Its commands run one after another, which satisfies any order that may have been asked for among them.
#[derive(Default)]
pub struct Recording(Lock<State>);

impl Recording {
    /// Adds a copy, a fill or a barrier, and returns its index.
    pub fn record(&self, command: Command) -> Result<usize> {
        self.push(Step::Plain(command))
    }

    /// Adds a launch with the kernel's present arguments, and returns its index.
    pub fn record_launch(&self, queue: &Queue, kernel: &Kernel, range: Range<'_>) -> Result<usize> {
        let (kernel, sizes) = (kernel.duplicate()?, [range.offset, Some(range.global), range.local]);
        let _checked = Command::launch(queue, &kernel, range)?;
        self.push(Step::Launch { kernel, sizes: sizes.map(|sizes| sizes.map(Vec::from)), _checked })
    }

    fn push(&self, step: Step) -> Result<usize> {
        let mut state = self.0.lock();
        require!(!state.is_final, InvalidOperation, "the command buffer has been finalized");
        state.steps.push(step);
        Ok(state.steps.len() - 1)
    }

    pub fn step_count(&self) -> usize {
        self.0.lock().steps.len()
    }

    pub fn is_final(&self) -> bool {
        self.0.lock().is_final
    }

    pub fn finalize(&self) -> Result<()> {
        let was_final = std::mem::replace(&mut self.0.lock().is_final, true);
        require!(!was_final, InvalidOperation, "the command buffer has been finalized before");
        Ok(())
    }

    /// Enqueues the commands, on a queue of the context and the device that they were recorded for. The events mark
    /// the start and the end of them all.
    pub fn replay<'a>(
        &self,
        queue: &Queue,
        wait_list: impl ExactSizeIterator<Item = &'a Event>,
    ) -> Result<[Arc<Event>; 2]> {
        let state = self.0.lock();
        require!(state.is_final, InvalidOperation, "the command buffer has not been finalized");
        let commands = state.steps.iter().map(|step| step.command(queue)).collect::<Result<Vec<_>>>()?;
        drop(state);
        Ok(queue.enqueue_chain(commands, wait_list))
    }
}
