//! Queues and events.

use super::{ADD, counting};
use crate::harness::{Rig, Test, equal, launch, needs, received, same, tests};
use anyhow::{Result, anyhow, ensure};
use cranecl_binding::{Buffer, Code, CommandType, Event, Kernel, Queue, QueueProperties, Status, UserEvent};

pub fn tests() -> Vec<Test> {
    tests!("event": in_order_queue command_types order_across_queues out_of_order_queue profiling
        profiling_needs_the_property user_event_gates_commands failed_user_event_fails_commands callbacks
        callback_on_a_complete_event threads_share_a_queue)
}

const LEN: usize = 4096;

/// A kernel whose launches do not commute: each appends a digit to every element.
fn appender(rig: &Rig) -> Result<(Kernel, Buffer<i32>)> {
    let mut kernel = rig.kernel(
        "kernel void k(global int *v, int digit) { v[get_global_id(0)] = v[get_global_id(0)] * 10 + digit; }",
    )?;
    let buffer = rig.zeroed(LEN)?;
    kernel.set_arg(0, &buffer)?;
    Ok((kernel, buffer))
}

fn append(queue: &Queue, kernel: &mut Kernel, digit: i32, after: &[&Event]) -> Result<Event> {
    kernel.set_arg(1, digit)?;
    Ok(launch(&queue.after(after), kernel, LEN)?)
}

impl Rig {
    fn queue_with(&self, properties: QueueProperties) -> Result<Queue> {
        needs(self.device.queue_properties()?.contains(properties), format_args!("queues with {properties}"))?;
        Ok(Queue::new(&self.context, &self.device, properties)?)
    }
}

fn in_order_queue(rig: &Rig) -> Result<()> {
    let (mut kernel, buffer) = appender(rig)?;
    let events = (1..=8).map(|digit| append(&rig.queue, &mut kernel, digit, &[])).collect::<Result<Vec<_>>>()?;
    events[7].wait()?;
    for event in &events {
        equal!(event.status()?, Status::Complete);
    }
    rig.holds(&buffer, &[12_345_678; LEN])
}

fn command_types(rig: &Rig) -> Result<()> {
    let ((mut kernel, buffer), queue) = (appender(rig)?, rig.queue.tracked());
    equal!(append(&rig.queue, &mut kernel, 1, &[])?.command_type()?, CommandType::NDRANGE_KERNEL);
    equal!(queue.write(&buffer, 0, &[1])?.command_type()?, CommandType::WRITE_BUFFER);
    equal!(queue.read(&buffer, 0, &mut [1])?.command_type()?, CommandType::READ_BUFFER);
    equal!(queue.copy(&buffer, ..1, &buffer, 1)?.command_type()?, CommandType::COPY_BUFFER);
    equal!(queue.map(&buffer, ..)?.unmap()?.command_type()?, CommandType::UNMAP_MEM_OBJECT);
    equal!(queue.marker()?.command_type()?, CommandType::MARKER);
    Ok(queue.finish()?)
}

fn order_across_queues(rig: &Rig) -> Result<()> {
    let ((mut kernel, buffer), queues) = (appender(rig)?, [rig.queue.clone(), rig.context.queue()?]);
    let mut last = append(&queues[1], &mut kernel, 1, &[])?;
    for digit in 2..=8 {
        last = append(&queues[digit as usize % 2], &mut kernel, digit, &[&last])?;
    }
    same(&queues[1].after(&[&last]).read_to_vec(&buffer)?, &[12_345_678; LEN])
}

fn out_of_order_queue(rig: &Rig) -> Result<()> {
    let (queue, (mut kernel, buffer)) = (rig.queue_with(QueueProperties::OUT_OF_ORDER)?, appender(rig)?);
    let first = append(&queue, &mut kernel, 1, &[])?;
    append(&queue, &mut kernel, 2, &[&first])?;
    queue.barrier()?;
    append(&queue, &mut kernel, 3, &[])?;
    let marker = queue.marker()?;
    let last = append(&queue, &mut kernel, 4, &[&marker])?;
    same(&queue.after(&[&last]).read_to_vec(&buffer)?, &[1234; LEN])
}

fn profiling(rig: &Rig) -> Result<()> {
    let (queue, (mut kernel, _buffer)) = (rig.queue_with(QueueProperties::PROFILING)?, appender(rig)?);
    let events = [append(&queue, &mut kernel, 1, &[])?, append(&queue, &mut kernel, 2, &[])?];
    queue.finish()?;
    let (first, second) = (events[0].profile()?, events[1].profile()?);
    for times in [first, second] {
        ensure!([times.queued, times.submitted, times.started, times.ended].is_sorted(), "out of order: {times:?}");
    }
    ensure!(first.queued < second.ended && first.ended <= second.started, "{first:?} is not before {second:?}");
    Ok(())
}

fn profiling_needs_the_property(rig: &Rig) -> Result<()> {
    let written = rig.queue.tracked().write(&rig.zeroed(1)?, 0, &[1])?;
    written.wait()?;
    crate::harness::refused(written.profile(), &[Code::PROFILING_INFO_NOT_AVAILABLE])
}

fn gate(rig: &Rig) -> Result<UserEvent> {
    rig.needs_version(1, 1)?;
    Ok(UserEvent::new(&rig.context)?)
}

fn user_event_gates_commands(rig: &Rig) -> Result<()> {
    let (gate, (mut kernel, buffer)) = (gate(rig)?, appender(rig)?);
    equal!((gate.status()?, gate.command_type()?), (Status::Submitted, CommandType::USER));
    let events = [append(&rig.queue, &mut kernel, 1, &[&gate])?, append(&rig.queue, &mut kernel, 2, &[])?];
    rig.queue.flush()?;
    std::thread::sleep(std::time::Duration::from_millis(10));
    for event in &events {
        let status = event.status()?;
        ensure!(matches!(status, Status::Queued | Status::Submitted), "a gated command is {status:?}");
    }
    gate.complete()?;
    rig.holds(&buffer, &[12; LEN])
}

fn failed_user_event_fails_commands(rig: &Rig) -> Result<()> {
    // The specification lets the failure spoil the whole context.
    let rig = Rig::new(&rig.device, cranecl_binding::Context::new(std::slice::from_ref(&rig.device))?)?;
    let (gate, (mut kernel, _buffer)) = (gate(&rig)?, appender(&rig)?);
    let gated = append(&rig.queue, &mut kernel, 1, &[&gate])?;
    gate.fail(Code(-1234))?;
    ensure!(gated.wait().is_err(), "waiting for the command succeeded");
    let status = gated.status()?;
    ensure!(matches!(status, Status::Failed(_)), "the command is {status:?}");
    Ok(())
}

fn callbacks(rig: &Rig) -> Result<()> {
    let (gate, (mut kernel, _buffer)) = (gate(rig)?, appender(rig)?);
    let (event, (sender, calls)) = (append(&rig.queue, &mut kernel, 1, &[&gate])?, std::sync::mpsc::channel());
    let statuses = [Status::Complete, Status::Complete, Status::Running, Status::Submitted];
    let statuses = &statuses[..if rig.has_version(1, 2) { 4 } else { 2 }];
    for (index, &wanted) in statuses.iter().enumerate() {
        let sender = sender.clone();
        event.on(wanted, move |status| _ = sender.send((index, status)))?;
    }
    gate.complete()?;
    let mut got = statuses.iter().map(|_| received(&calls, "an event's callback")).collect::<Result<Vec<_>>>()?;
    got.sort_by_key(|(index, _)| *index);
    same(&got, &statuses.iter().copied().enumerate().collect::<Vec<_>>())
}

fn callback_on_a_complete_event(rig: &Rig) -> Result<()> {
    rig.needs_version(1, 1)?;
    let (marker, (sender, calls)) = (rig.queue.marker()?, std::sync::mpsc::channel());
    marker.wait()?;
    marker.on(Status::Complete, move |status| _ = sender.send(status))?;
    drop(marker);
    equal!(received(&calls, "the event's callback")?, Status::Complete);
    Ok(())
}

fn threads_share_a_queue(rig: &Rig) -> Result<()> {
    // OpenCL 1.0 does not promise that its calls are thread-safe.
    rig.needs_version(1, 1)?;
    let (program, buffer) = (rig.context.build(ADD)?, rig.buffer(&counting(LEN, 0))?);
    let work = || {
        let mut add = program.kernel("k")?;
        add.set_args((&buffer, 1))?;
        anyhow::Ok((0..50).try_for_each(|_| rig.launch(&add, LEN))?)
    };
    std::thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(work));
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| anyhow!("a thread panicked"))?)
    })?;
    rig.holds(&buffer, &counting(LEN, 200))
}
