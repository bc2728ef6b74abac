//! Command queues. They only add edges to the graph of events: a command starts as soon as it is ready, with no flush.

use crate::command::Role;
use crate::event::Place;
use crate::sync::Lock;
use crate::{Command, Context, Device, Event, Result, executor, require};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

bitflags::bitflags! {
    /// With the values of `cl_command_queue_properties`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct QueueProperties: u64 {
        const OUT_OF_ORDER = 1;
        const PROFILING = 2;
    }
}

impl QueueProperties {
    pub fn supported_by(device: &Device) -> Self {
        if device.profile().out_of_order_queues { Self::all() } else { Self::PROFILING }
    }
}

/// The part of a queue that its commands need, and may outlive it with.
pub(crate) struct Timeline {
    pub context: Arc<Context>,
    pub device: Arc<Device>,
    /// Whether a command has failed since a blocking call last said so.
    pub faulted: AtomicBool,
}

#[derive(Default)]
struct Order {
    properties: QueueProperties,
    enqueued: u64,
    /// What every later command waits for: the last command, or out of order the last barrier.
    gate: Option<Arc<Event>>,
    /// Commands that the gate may not be waiting for.
    loose: Vec<Arc<Event>>,
}

pub struct Queue {
    timeline: Arc<Timeline>,
    order: Lock<Order>,
}

impl Queue {
    pub fn new(context: Arc<Context>, device: Arc<Device>, properties: QueueProperties) -> Result<Self> {
        context.check_device(&device)?;
        let timeline = Arc::new(Timeline { context, device, faulted: AtomicBool::new(false) });
        let queue = Self { timeline, order: Lock::default() };
        queue.set_properties(properties)?;
        Ok(queue)
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.timeline.context
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.timeline.device
    }

    pub fn properties(&self) -> QueueProperties {
        self.order.lock().properties
    }

    pub fn set_properties(&self, properties: QueueProperties) -> Result<()> {
        let missing = properties - QueueProperties::supported_by(self.device());
        require!(missing.is_empty(), InvalidQueueProperties, "'{}' has no out-of-order queues", self.device().name());
        self.order.lock().properties = properties;
        Ok(())
    }

    /// Adds a command, which fails without running if an event in `wait_list` fails. A short one that is ready is run
    /// before this returns.
    pub fn enqueue<'a>(&self, command: Command, wait_list: impl ExactSizeIterator<Item = &'a Event>) -> Arc<Event> {
        let event = self.link(&mut self.order.lock(), command, wait_list);
        executor::start_if_ready(&event);
        event
    }

    /// Does what `enqueue` would with no wait list, without the cost of an event, if the command is tiny and nothing is
    /// ahead of it. Otherwise it returns false.
    #[inline]
    pub fn run_if_idle(&self, command: &Command) -> bool {
        let is_idle =
            |order: &Order| order.loose.is_empty() && order.gate.as_ref().is_none_or(|gate| gate.is_settled());
        let turn = || Some(self.order.lock()).filter(|order| is_idle(order));
        command.task.as_deref().is_some_and(|task| executor::run_if_tiny(&self.timeline, task, turn))
    }

    /// Adds commands that run one after another, each only if the one before has succeeded, and with no other command
    /// between them in the queue's order. The events mark the start and the end of them all.
    pub(crate) fn enqueue_chain<'a>(
        &self,
        commands: Vec<Command>,
        wait_list: impl ExactSizeIterator<Item = &'a Event>,
    ) -> [Arc<Event>; 2] {
        let mut order = self.order.lock();
        let mut events = vec![self.link(&mut order, Command::nothing(), wait_list)];
        for command in commands {
            let event = self.link(&mut order, command, events.last().into_iter().map(|last| &**last));
            events.push(event);
        }
        drop(order);
        events.iter().for_each(executor::start_if_ready);
        [events[0].clone(), events[events.len() - 1].clone()]
    }

    /// Puts a command into the graph. It keeps one blocker, since it must not start while the order is locked.
    #[inline]
    fn link<'a>(
        &self,
        order: &mut Order,
        command: Command,
        wait_list: impl ExactSizeIterator<Item = &'a Event>,
    ) -> Arc<Event> {
        let role = command.role;
        let in_order = !order.properties.contains(QueueProperties::OUT_OF_ORDER);
        let follows_all = in_order || (role != Role::Work && wait_list.len() == 0);
        order.enqueued += 1;
        let place = Place { timeline: self.timeline.clone(), number: order.enqueued, follows_all };
        let event = Event::new(Some(place), command, order.properties.contains(QueueProperties::PROFILING));
        wait_list.for_each(|earlier| event.follow(earlier, true));
        order.gate.iter().for_each(|gate| event.follow(gate, false));
        if follows_all {
            order.loose.drain(..).for_each(|earlier| event.follow(&earlier, false));
        }
        if in_order || role == Role::Barrier {
            order.gate = Some(event.clone());
        } else {
            if order.loose.len() == order.loose.capacity() {
                order.loose.retain(|earlier| !earlier.is_settled());
                // Doubling keeps the sweeps to a constant cost for each command.
                let kept = order.loose.len();
                order.loose.reserve(kept);
            }
            order.loose.push(event.clone());
        }
        event
    }

    /// Waits for one of this queue's commands, as a blocking call does.
    pub fn complete(&self, event: &Event) -> Result<()> {
        let status = event.wait();
        self.take_fault()?;
        require!(!status.is_error(), ExecStatusErrorForEventsInWaitList, "an event in the wait list has failed");
        Ok(())
    }

    /// Waits for all commands so far.
    pub fn finish(&self) -> Result<()> {
        let order = self.order.lock();
        let unsettled = order.gate.iter().chain(&order.loose).filter(|event| !event.is_settled());
        let unsettled: SmallVec<[_; 1]> = unsettled.cloned().collect();
        drop(order);
        for event in unsettled {
            event.wait();
        }
        self.take_fault()
    }

    /// Fails once after a command has failed, as every blocking call does.
    pub fn take_fault(&self) -> Result<()> {
        let faulted = &self.timeline.faulted;
        let has_fault = faulted.load(Ordering::Relaxed) && faulted.swap(false, Ordering::Relaxed);
        require!(!has_fault, OutOfResources, "a command on this queue has failed, as was reported");
        Ok(())
    }
}
