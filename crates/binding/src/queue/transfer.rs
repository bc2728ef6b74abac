//! Host memory that a command is using.

use crate::{Element, Event, Pending, Result, Status};
use std::mem::ManuallyDrop;

/// A non-blocking read or write. It owns the host memory until the command has ended, and then gives it back: await
/// it, or `wait`. Dropping it does not block; the memory is freed when the command ends.
///
/// ```
/// use cranecl_binding::{Buffer, Context, Device};
///
/// let context = Context::new(&[Device::fastest()?])?;
/// let (queue, buffer) = (context.queue()?, Buffer::<i32>::zeroed(&context, 3)?);
/// queue.write_async(&buffer, 0, vec![1, 2, 3])?;
/// let reading = queue.read_async(&buffer, 1, vec![0; 2])?;
/// assert_eq!(reading.wait()?, [2, 3]);
/// # Ok::<(), cranecl_binding::Error>(())
/// ```
#[derive(Debug)]
pub struct Transfer<T: Element> {
    event: Event,
    host: Option<Vec<T>>,
}

impl<T: Element> Transfer<T> {
    /// `enqueue` starts a command on the memory that it is given.
    pub(super) fn start(mut host: Vec<T>, enqueue: impl FnOnce(*mut T, usize) -> Result<Event>) -> Result<Self> {
        Ok(Self { event: enqueue(host.as_mut_ptr(), host.len())?, host: Some(host) })
    }

    pub fn event(&self) -> &Event {
        &self.event
    }

    pub fn wait(mut self) -> Result<Vec<T>> {
        self.event.wait()?;
        Ok(self.host.take().unwrap_or_default())
    }

    /// Passes the memory on when the command has ended. If the driver will not say when that is, it is never freed.
    fn on_end(&mut self, callback: impl FnOnce(Status, Vec<T>) + Send + 'static) -> Result<()> {
        let host = ManuallyDrop::new(self.host.take().unwrap_or_default());
        let finish = move |status| callback(status, ManuallyDrop::into_inner(host));
        match self.event.status()? {
            status if status.has_ended() => finish(status),
            _ => self.event.on(Status::Complete, finish)?,
        }
        Ok(())
    }
}

impl<T: Element> IntoFuture for Transfer<T> {
    type Output = Result<Vec<T>>;
    type IntoFuture = Pending<Vec<T>>;

    fn into_future(mut self) -> Pending<Vec<T>> {
        let (promise, pending) = Pending::new();
        match self.on_end(|status, host| promise.deliver(status.outcome().map(|()| host))) {
            Ok(()) => pending,
            Err(error) => Pending::ready(Err(error)),
        }
    }
}

impl<T: Element> Drop for Transfer<T> {
    fn drop(&mut self) {
        if self.host.is_some() {
            drop(self.on_end(|_, host| drop(host)));
        }
    }
}
