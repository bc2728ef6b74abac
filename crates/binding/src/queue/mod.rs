//! Command queues.

mod buffers;
mod command_buffer;
mod images;
mod launch;
mod timeline;
mod transfer;

pub use buffers::Layout;
pub use command_buffer::{CommandBuffer, Recorder};
pub use images::Color;
pub use launch::NdRange;
pub(crate) use timeline::Timeline;
pub use transfer::Transfer;

use crate::api::{call, create, list};
use crate::context::Listener;
use crate::handle::{Handle, kind, raw_access};
use crate::info::{queries, query};
use crate::{Context, Device, Event, Memory, QueueProperties, Result, Version};
use opencl_sys::{CL_MIGRATE_MEM_OBJECT_HOST, cl_command_queue, cl_event};
use std::ptr::null_mut;
use std::sync::Arc;

/// Runs commands on one device. A clone is another handle to the same queue.
///
/// Events cost time, so its commands return none. Those of [`tracked`](Self::tracked) and [`after`](Self::after) do.
#[derive(Clone, Debug)]
pub struct Queue<M = Untracked> {
    pub(crate) shared: Arc<Shared>,
    mode: M,
}

#[derive(Debug)]
pub(crate) struct Shared {
    pub handle: Handle<kind::Queue>,
    pub in_order: bool,
    pub timeline: Arc<Timeline>,
    _listener: Arc<Listener>,
}

impl Shared {
    pub fn flush(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(self.handle.api, clFlush(self.handle.raw)) }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.timeline.end();
    }
}

/// Commands wait for no event, and return `()`.
#[derive(Clone, Copy, Debug)]
pub struct Untracked;

/// Commands wait for some events, and return an [`Event`].
#[derive(Clone, Copy, Debug)]
pub struct Tracked<'a>(&'a [&'a Event]);

/// [`Untracked`] or [`Tracked`].
pub trait Mode: Sized + sealed::Sealed {
    type Event;

    #[doc(hidden)]
    fn submit(queue: &Queue<Self>, enqueue: impl Enqueue) -> Result<Self::Event>;

    #[doc(hidden)]
    fn waits(&self) -> &[&Event];
}

mod sealed {
    use super::{Result, cl_command_queue, cl_event};

    pub trait Sealed {}
    impl Sealed for super::Untracked {}
    impl Sealed for super::Tracked<'_> {}

    /// A call with a queue, the length and the start of a wait list, and the place for an event.
    pub trait Enqueue: FnOnce(cl_command_queue, u32, *const cl_event, *mut cl_event) -> Result<()> {}
    impl<F: FnOnce(cl_command_queue, u32, *const cl_event, *mut cl_event) -> Result<()>> Enqueue for F {}
}
use sealed::Enqueue;

impl Mode for Untracked {
    type Event = ();

    #[inline]
    fn submit(queue: &Queue<Self>, enqueue: impl Enqueue) -> Result<()> {
        enqueue(queue.raw(), 0, std::ptr::null(), null_mut())
    }

    fn waits(&self) -> &[&Event] {
        &[]
    }
}

impl Mode for Tracked<'_> {
    type Event = Event;

    fn submit(queue: &Queue<Self>, enqueue: impl Enqueue) -> Result<Event> {
        let mut waits = Vec::with_capacity(queue.mode.0.len());
        for event in queue.mode.0 {
            waits.push(event.handle.raw_for(queue.api())?);
            // A command may wait for one of another queue only if that has been flushed.
            if !std::ptr::eq(event.queue.as_ptr(), Arc::as_ptr(&queue.shared)) {
                event.flush()?;
            }
        }
        let ((count, waits), mut raw) = (list(&waits), null_mut());
        enqueue(queue.raw(), count, waits, &mut raw)?;
        // SAFETY: the event comes with one reference.
        Ok(Event { handle: unsafe { Handle::adopt(queue.api(), raw) }, queue: Arc::downgrade(&queue.shared) })
    }

    fn waits(&self) -> &[&Event] {
        self.0
    }
}

impl Queue {
    pub fn new(context: &Context, device: &Device, properties: QueueProperties) -> Result<Self> {
        let api = context.api();
        let id = device.0.raw_for(api)?;
        // SAFETY: both are alive, and the queue comes with one reference.
        let handle = unsafe {
            let raw =
                create!(api, clCreateCommandQueue(context.raw(), id, properties.bits()), "{device:?}, [{properties}]");
            Handle::adopt(api, raw?)
        };
        let shared = Shared {
            in_order: !properties.contains(QueueProperties::OUT_OF_ORDER),
            timeline: Arc::new(Timeline::new(handle.clone())),
            handle,
            _listener: context.listener.clone(),
        };
        Ok(Self { shared: Arc::new(shared), mode: Untracked })
    }
}

impl<M: Mode> Queue<M> {
    /// The same queue, with commands that return their events.
    pub fn tracked(&self) -> Queue<Tracked<'static>> {
        self.after(&[])
    }

    /// The same queue, with commands that wait for `events` and return their own.
    pub fn after<'a>(&self, events: &'a [&'a Event]) -> Queue<Tracked<'a>> {
        Queue { shared: self.shared.clone(), mode: Tracked(events) }
    }

    fn untracked(&self) -> Queue {
        Queue { shared: self.shared.clone(), mode: Untracked }
    }

    #[inline]
    pub(crate) fn submit(
        &self,
        enqueue: impl FnOnce(cl_command_queue, u32, *const cl_event, *mut cl_event) -> Result<()>,
    ) -> Result<M::Event> {
        M::submit(self, enqueue)
    }

    /// Sends the commands so far to the device.
    pub fn flush(&self) -> Result<()> {
        self.shared.flush()
    }

    /// Blocks until the commands so far have ended.
    #[inline]
    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(self.api(), clFinish(self.raw())) }
    }

    /// An event that ends after the events to wait for, or if there are none after all the commands so far.
    pub fn marker(&self) -> Result<Event> {
        let api = self.api();
        self.after(self.mode.waits()).submit(|queue, count, waits, event| {
            // SAFETY: the lists are well formed.
            unsafe {
                if api.version >= Version::new(1, 2) {
                    return call!(api, clEnqueueMarkerWithWaitList(queue, count, waits, event));
                }
                if count > 0 {
                    call!(api, clEnqueueWaitForEvents(queue, count, waits))?;
                }
                call!(api, clEnqueueMarker(queue, event))
            }
        })
    }

    /// Like a marker, and later commands wait for it.
    pub fn barrier(&self) -> Result<Event> {
        let api = self.api();
        if api.version < Version::new(1, 2) {
            let marker = self.marker()?;
            // SAFETY: the queue is alive.
            return unsafe { call!(api, clEnqueueBarrier(self.raw())) }.map(|()| marker);
        }
        self.after(self.mode.waits()).submit(|queue, count, waits, event| {
            // SAFETY: the lists are well formed.
            unsafe { call!(api, clEnqueueBarrierWithWaitList(queue, count, waits, event)) }
        })
    }

    /// Moves a buffer or an image to this queue's device, or to the host, ahead of its use there.
    pub fn migrate(&self, memory: &Memory, to_host: bool) -> Result<M::Event> {
        let _claim = memory.claim_all(&self.shared)?;
        let flags = if to_host { CL_MIGRATE_MEM_OBJECT_HOST } else { 0 };
        self.submit(|queue, count, waits, event| {
            // SAFETY: the list has one live object.
            unsafe {
                call!(self.api(), clEnqueueMigrateMemObjects(queue, 1, &memory.raw(), flags, count, waits, event))
            }
        })
    }

    pub fn device(&self) -> Result<Device> {
        query!(self.api(), clGetCommandQueueInfo(self.raw()), CL_QUEUE_DEVICE).map(|id| Device::named(self.api(), id))
    }

    raw_access!(cl_command_queue, shared.handle);

    queries! { clGetCommandQueueInfo;
        properties: QueueProperties = CL_QUEUE_PROPERTIES,
        reference_count: u32 = CL_QUEUE_REFERENCE_COUNT,
    }
}
