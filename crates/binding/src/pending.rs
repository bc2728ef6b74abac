//! A result that another thread will deliver.

use crate::{Error, Result, lock};
use std::pin::Pin;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};

/// The result of work that goes on elsewhere. Await it on any executor, or `wait`. Dropping it cancels nothing.
#[must_use]
pub struct Pending<T>(Arc<Shared<T>>);

/// Delivers the result, or an error if it is dropped first.
pub(crate) struct Promise<T>(Option<Arc<Shared<T>>>);

struct Shared<T> {
    state: Mutex<(Option<Result<T>>, Option<Waker>)>,
    delivered: Condvar,
}

impl<T> Pending<T> {
    pub(crate) fn new() -> (Promise<T>, Self) {
        let shared = Arc::new(Shared { state: Mutex::new((None, None)), delivered: Condvar::new() });
        (Promise(Some(shared.clone())), Self(shared))
    }

    pub(crate) fn ready(result: Result<T>) -> Self {
        let (promise, pending) = Self::new();
        promise.deliver(result);
        pending
    }

    /// Blocks until the result is there.
    pub fn wait(self) -> Result<T> {
        let mut state = lock(&self.0.state);
        loop {
            match state.0.take() {
                Some(result) => return result,
                None => state = self.0.delivered.wait(state).unwrap_or_else(PoisonError::into_inner),
            }
        }
    }
}

impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let mut state = lock(&self.0.state);
        state.1 = Some(context.waker().clone());
        state.0.take().map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T> Promise<T> {
    pub fn deliver(mut self, result: Result<T>) {
        self.settle(|| result);
    }

    fn settle(&mut self, result: impl FnOnce() -> Result<T>) {
        let Some(shared) = self.0.take() else { return };
        let (_, waker) = std::mem::replace(&mut *lock(&shared.state), (Some(result()), None));
        shared.delivered.notify_all();
        waker.into_iter().for_each(Waker::wake);
    }
}

impl<T> Drop for Promise<T> {
    fn drop(&mut self) {
        self.settle(|| Err(Error::refused("the task panicked, or could not be started")));
    }
}
