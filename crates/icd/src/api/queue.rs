//! Command queues, and what all commands have in common.

use super::event::events_to_wait_for;
use super::prelude::*;
use runtime::QueueProperties;
use smallvec::SmallVec;

pub type WaitList = SmallVec<[Ref<Event>; 4]>;

#[inline]
pub fn wait_list(queue: &Queue, count: u32, events: In<cl_event>) -> Result<WaitList> {
    if count == 0 && events.is_null() {
        return Ok(WaitList::new());
    }
    let events =
        events.list(count).and_then(|handles| handles.iter().map(|&handle| Ref::from_handle(handle)).collect());
    let events: WaitList = events.map_err(|error| error.with_code(Code::InvalidEventWaitList))?;
    check_contexts(&queue.context, &events)?;
    Ok(events)
}

pub fn check_contexts(context: &Context, events: &[Ref<Event>]) -> Result<()> {
    events.iter().try_for_each(|event| context.inner.check_owns(&event.context().inner, "an event to wait for"))
}

/// A command, with what the call that made it says about it.
pub struct Submission {
    command_type: cl_command_type,
    pub command: Command,
    blocks: bool,
}

impl Submission {
    pub fn new(command_type: cl_command_type, command: Command) -> Self {
        Self { command_type, command, blocks: false }
    }

    pub fn blocking_if(self, blocks: bool) -> Self {
        Self { blocks, ..self }
    }

    #[inline]
    pub fn submit(self, queue: &Ref<Queue>, wait_list: &[Ref<Event>], event: Out<cl_event>) -> Result<()> {
        if event.is_null() && wait_list.is_empty() && queue.inner.run_if_idle(&self.command) {
            return if self.blocks { queue.inner.take_fault() } else { Ok(()) };
        }
        let inner = queue.inner.enqueue(self.command, wait_list.iter().map(|event| event.inner()));
        if self.blocks {
            queue.inner.complete(&inner)?;
        }
        if !event.is_null() {
            event.set(
                Ref::new(Event::Command { inner, start: None, queue: queue.clone(), command_type: self.command_type })?
                    .hand_over(),
            );
        }
        Ok(())
    }
}

fn checked_properties(bits: u64) -> Result<QueueProperties> {
    QueueProperties::from_bits(bits).ok_or_else(|| {
        let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        if bits & !(CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_PROFILING_ENABLE) == on_device {
            error!(InvalidQueueProperties, "the device has no queues of its own")
        } else {
            error!(InvalidValue, "the queue properties {bits:#x} are not valid")
        }
    })
}

fn create(context: Ref<Context>, device: Ref<Device>, bits: u64, properties: Vec<u64>) -> Result<Ref<Queue>> {
    let inner = runtime::Queue::new(context.inner.clone(), device.inner.clone(), checked_properties(bits)?)?;
    Ref::new(Queue { inner, context, device, properties })
}

constructors!(
    fn clCreateCommandQueue(context: Ref<Context>, device: Ref<Device>, bits: u64) -> Result<Ref<Queue>> {
        require!(bits & CL_QUEUE_ON_DEVICE == 0, InvalidValue, "this call makes no queues on a device");
        create(context, device, bits, Vec::new())
    }

    fn clCreateCommandQueueWithProperties(
        context: Ref<Context>,
        device: Ref<Device>,
        properties: In<u64>,
    ) -> Result<Ref<Queue>> {
        let properties = properties.properties().map_err(|error| error.with_code(Code::InvalidValue))?;
        let find = |wanted: u32| pairs(&properties).find(|&(name, _)| name == u64::from(wanted));
        let bits = find(CL_QUEUE_PROPERTIES).map_or(0, |(_, bits)| bits);
        checked_properties(bits)?;
        if let Some((name, _)) = pairs(&properties).find(|&(name, _)| name != u64::from(CL_QUEUE_PROPERTIES)) {
            refuse!(InvalidValue, "{name:#x} is not a property of queues on the host");
        }
        create(context, device, bits, properties)
    }
);

counted!(Queue, clRetainCommandQueue, clReleaseCommandQueue);

calls!(
    fn clSetCommandQueueProperty(queue: Ref<Queue>, bits: u64, enable: bool, old_properties: Out<u64>) -> Result<()> {
        let mut properties = queue.inner.properties();
        old_properties.set(properties.bits());
        properties.set(checked_properties(bits)?, enable);
        queue.inner.set_properties(properties)
    }

    fn clFlush(_queue: Ref<Queue>) -> Result<()> {
        Ok(())
    }

    fn clFinish(queue: Ref<Queue>) -> Result<()> {
        queue.inner.finish()
    }

    fn clEnqueueMarker(queue: Ref<Queue>, event: Out<cl_event>) -> Result<()> {
        Submission::new(CL_COMMAND_MARKER, Command::marker()).submit(&queue, &[], *event.required()?)
    }

    fn clEnqueueBarrier(queue: Ref<Queue>) -> Result<()> {
        queue.inner.enqueue(Command::barrier(), [].into_iter());
        Ok(())
    }

    fn clEnqueueWaitForEvents(queue: Ref<Queue>, count: u32, event_list: In<cl_event>) -> Result<()> {
        let events = events_to_wait_for(count, event_list)?;
        check_contexts(&queue.context, &events)?;
        queue.inner.enqueue(Command::barrier(), events.iter().map(|event| event.inner()));
        Ok(())
    }
);

commands!(
    fn clEnqueueMarkerWithWaitList(_queue: &runtime::Queue) -> Result<Submission> {
        Ok(Submission::new(CL_COMMAND_MARKER, Command::marker()))
    }

    #[recorded_by(clCommandBarrierWithWaitListKHR)]
    fn clEnqueueBarrierWithWaitList(_queue: &runtime::Queue) -> Result<Submission> {
        Ok(Submission::new(CL_COMMAND_BARRIER, Command::barrier()))
    }
);

queries!(
    fn clGetCommandQueueInfo(queue: Ref<Queue>, query: u32) -> Result<Answer> {
        Ok(match query {
            CL_QUEUE_CONTEXT => pointer(queue.context.handle()),
            CL_QUEUE_DEVICE => pointer(queue.device.handle()),
            CL_QUEUE_REFERENCE_COUNT => uint(queue.reference_count()),
            CL_QUEUE_PROPERTIES => ulong(queue.inner.properties().bits()),
            CL_QUEUE_PROPERTIES_ARRAY => list(&queue.properties),
            CL_QUEUE_DEVICE_DEFAULT => pointer(None),
            CL_QUEUE_SIZE => refuse!(InvalidCommandQueue, "only a queue on a device has a size"),
            _ => return Err(unknown(query)),
        })
    }
);
