//! A way to wait for a queue's commands that does not keep the queue alive.

use crate::api::call;
use crate::handle::{Handle, kind};
use crate::{Event, Result, lock};
use std::sync::{Mutex, Weak};

#[derive(Debug)]
pub(crate) struct Timeline(Mutex<Tail>);

#[derive(Clone, Debug)]
enum Tail {
    Open(Handle<kind::Queue>),
    /// The queue has been dropped, and this marker is its last command.
    Ended(Event),
}

/// Enqueues a marker, and flushes.
fn mark(queue: &Handle<kind::Queue>) -> Result<Event> {
    let (api, mut raw) = (queue.api, std::ptr::null_mut());
    // SAFETY: the queue is alive, and the event comes with one reference.
    unsafe {
        call!(api, clEnqueueMarker(queue.raw, &mut raw))?;
        let marker = Event { handle: Handle::adopt(api, raw), queue: Weak::new() };
        call!(api, clFlush(queue.raw)).map(|()| marker)
    }
}

impl Timeline {
    pub fn new(queue: Handle<kind::Queue>) -> Self {
        Self(Mutex::new(Tail::Open(queue)))
    }

    /// Lets go of the queue, unless the driver refuses the marker that stands in for it.
    pub fn end(self: &std::sync::Arc<Self>) {
        let is_watched = std::sync::Arc::strong_count(self) > 1;
        let tail = lock(&self.0).clone();
        if is_watched
            && let Tail::Open(queue) = tail
            && let Ok(marker) = mark(&queue)
        {
            *lock(&self.0) = Tail::Ended(marker);
        }
    }

    /// Whether the queue has gone, and its commands have ended.
    pub fn is_over(&self) -> bool {
        matches!(&*lock(&self.0), Tail::Ended(marker) if marker.status().is_ok_and(crate::Status::has_ended))
    }

    /// An event that ends after the commands so far.
    pub fn marker(&self) -> Result<Event> {
        let tail = lock(&self.0).clone();
        match tail {
            Tail::Open(queue) => mark(&queue),
            Tail::Ended(marker) => Ok(marker),
        }
    }

    /// Blocks until the commands so far have ended, well or not.
    pub fn wait(&self) -> Result<()> {
        let marker = self.marker()?;
        marker.wait().or_else(|error| if marker.status()?.has_ended() { Ok(()) } else { Err(error) })
    }
}
