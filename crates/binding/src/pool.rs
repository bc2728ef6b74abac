//! A pool of queues, across devices and platforms.

use crate::{Context, Device, Error, Pending, Queue, Result, in_callback, lock};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

type Task<S> = Box<dyn FnOnce(&Queue, &mut S) + Send>;

/// Queues with a thread and a state `S` each. A task goes to whichever is free first, so a faster device takes more.
/// Tasks that were submitted still run after the pool is dropped.
///
/// ```
/// use cranecl_binding::{Buffer, Filter, QueuePool};
///
/// let pool = QueuePool::on_devices(&Filter::new().devices()?, |context, _| Buffer::<u32>::zeroed(context, 8))?;
/// let sums = pool.map(1..=4, |queue, buffer, value| {
///     queue.fill(buffer, .., value)?;
///     Ok(queue.read_to_vec(buffer)?.iter().sum::<u32>())
/// })?;
/// assert_eq!(sums, [8, 16, 24, 32]);
/// # Ok::<(), cranecl_binding::Error>(())
/// ```
pub struct QueuePool<S> {
    tasks: Sender<Task<S>>,
    queues: Vec<Queue>,
}

impl<S: Send + 'static> QueuePool<S> {
    pub fn new(workers: impl IntoIterator<Item = (Queue, S)>) -> Result<Self> {
        let (tasks, waiting) = channel::<Task<S>>();
        let waiting = Arc::new(Mutex::new(waiting));
        let mut queues = Vec::new();
        for (queue, mut state) in workers {
            queues.push(queue.clone());
            let waiting = waiting.clone();
            let work = move || {
                let next = || lock(&waiting).recv().ok();
                std::iter::from_fn(next).for_each(|task| in_callback(|| task(&queue, &mut state)));
            };
            let started = std::thread::Builder::new().name("opencl-queue".into()).spawn(work);
            started.map_err(|error| Error::refused(format!("cannot start a queue's thread: {error}")))?;
        }
        if queues.is_empty() { Err(Error::refused("a pool needs a queue")) } else { Ok(Self { tasks, queues }) }
    }

    /// A context and a queue for each device. `prepare` makes what its tasks share, such as kernels and buffers.
    pub fn on_devices(devices: &[Device], mut prepare: impl FnMut(&Context, &Queue) -> Result<S>) -> Result<Self> {
        let worker = |device: &Device| {
            let context = Context::new(std::slice::from_ref(device))?;
            let queue = context.queue()?;
            let state = prepare(&context, &queue)?;
            Ok((queue, state))
        };
        Self::new(devices.iter().map(worker).collect::<Result<Vec<_>>>()?)
    }

    pub fn queues(&self) -> &[Queue] {
        &self.queues
    }

    /// If the task panics its result is an error, and the pool goes on.
    pub fn submit<R: Send + 'static>(
        &self,
        task: impl FnOnce(&Queue, &mut S) -> Result<R> + Send + 'static,
    ) -> Pending<R> {
        let (promise, pending) = Pending::new();
        // If it cannot be sent, the dropped promise says so.
        drop(self.tasks.send(Box::new(|queue, state| promise.deliver(task(queue, state)))));
        pending
    }

    /// Runs a task for each input, and gives the results in order.
    pub fn map<I: Send + 'static, R: Send + 'static>(
        &self,
        inputs: impl IntoIterator<Item = I>,
        task: impl Fn(&Queue, &mut S, I) -> Result<R> + Send + Sync + 'static,
    ) -> Result<Vec<R>> {
        let task = Arc::new(task);
        let submit = |input| {
            let task = task.clone();
            self.submit(move |queue, state| task(queue, state, input))
        };
        let pending: Vec<_> = inputs.into_iter().map(submit).collect();
        pending.into_iter().map(Pending::wait).collect()
    }
}
