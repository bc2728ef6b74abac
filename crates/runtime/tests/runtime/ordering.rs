use super::*;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};

fn out_of_order() -> Rig {
    Rig::with(Profile::default(), QueueProperties::all())
}

fn call(rig: &Rig, wait_list: &[&Event], function: impl FnOnce() + Send + 'static) -> Arc<Event> {
    rig.queue.enqueue(Command::native(&rig.queue, Vec::new(), function).unwrap(), wait_list.iter().copied())
}

#[test]
fn a_long_command_does_not_block_its_enqueue_and_starts_unasked() {
    let (rig, (go, may_go), (has_started, started)) = (Rig::new(), mpsc::channel(), mpsc::channel());
    let event = call(&rig, &[], move || has_started.send(()).map(|()| may_go.recv().unwrap()).unwrap());
    started.recv().unwrap();
    assert_eq!(event.status(), Status::RUNNING);
    go.send(()).unwrap();
    assert_eq!(event.wait(), Status::COMPLETE);
}

#[test]
fn a_failure_spreads_along_wait_lists_but_not_along_the_queue() {
    let (rig, gate) = (Rig::new(), UserEvent::default());
    let gated = call(&rig, &[gate.event()], || panic!("it must not run"));
    let dependent = call(&rig, &[&gated], || panic!("it must not run"));
    let later = call(&rig, &[], || {});
    assert_eq!([gated.status(), later.status()], [Status::QUEUED; 2]);
    gate.set(Status(-1000)).unwrap();
    assert_eq!(later.wait(), Status::COMPLETE);
    assert!(gated.status().is_error());
    assert_refused(rig.queue.complete(&dependent), Code::ExecStatusErrorForEventsInWaitList, "wait list");
    assert_refused(gate.set(Status::COMPLETE), Code::InvalidOperation, "before");
}

#[test]
fn a_long_chain_behind_a_dropped_user_event_ends() {
    let (rig, gate) = (Rig::new(), UserEvent::default());
    let first = rig.queue.enqueue(Command::marker(), [&**gate.event()].into_iter());
    (0..100_000).for_each(|_| drop(rig.queue.enqueue(Command::nothing(), [].into_iter())));
    drop(gate);
    rig.queue.finish().unwrap();
    assert!(first.status().is_error());
}

#[test]
fn out_of_order_only_barriers_hold_later_commands_back() {
    let (rig, gate) = (out_of_order(), UserEvent::default());
    let gated = call(&rig, &[gate.event()], || {});
    let marker = rig.queue.enqueue(Command::marker(), [].into_iter());
    assert_eq!(call(&rig, &[], || {}).wait(), Status::COMPLETE);
    rig.queue.enqueue(Command::barrier(), [].into_iter());
    let held = rig.queue.enqueue(Command::nothing(), [].into_iter());
    assert_eq!([gated.status(), marker.status(), held.status()], [Status::QUEUED; 3]);
    assert_refused(held.times(), Code::ProfilingInfoNotAvailable, "status is 3");
    gate.set(Status::COMPLETE).unwrap();
    rig.queue.finish().unwrap();
    let (earlier, later) = (gated.times().unwrap(), held.times().unwrap());
    assert!(earlier.is_sorted() && later.is_sorted() && earlier[3] <= later[2]);
}

#[test]
fn callbacks_come_in_order_and_before_a_wait_returns() {
    let (rig, gate, heard) = (Rig::new(), UserEvent::default(), Arc::new(Mutex::new(Vec::new())));
    let event = call(&rig, &[gate.event()], || {});
    let listen = |trigger| {
        let heard = heard.clone();
        event.on_status(trigger, move |status| heard.lock().unwrap().push(status.0));
    };
    [Status::COMPLETE, Status::RUNNING, Status::SUBMITTED].into_iter().for_each(listen);
    gate.set(Status::COMPLETE).unwrap();
    event.wait();
    listen(Status::RUNNING);
    assert_eq!(*heard.lock().unwrap(), [2, 1, 0, 1]);
}

#[test]
fn a_callback_may_wait_for_its_own_queue() {
    let (rig, gate, (sender, results)) = (Arc::new(Rig::new()), UserEvent::default(), mpsc::channel());
    let (event, buffer, shared) = (call(&rig, &[gate.event()], || {}), rig.buffer(&[5]), rig.clone());
    event.on_status(Status::COMPLETE, move |_| sender.send(shared.read(&buffer)).unwrap());
    gate.set(Status::COMPLETE).unwrap();
    assert_eq!(results.recv().unwrap(), [5]);
}

#[test]
fn random_graphs_from_many_threads_run_each_command_once_and_after_its_wait_list() {
    let (rigs, runs) = ([Rig::new(), out_of_order()], Arc::new(AtomicUsize::new(0)));
    let enqueue_some = |seed| {
        let (mut random, mut events) = (fastrand::Rng::with_seed(seed), Vec::<Arc<Event>>::new());
        for _ in 0..1000 {
            let earlier: Vec<_> = (0..random.usize(..3)).filter_map(|_| random.choice(&events).cloned()).collect();
            let (checked, runs) = (earlier.clone(), runs.clone());
            let count = move || {
                let is_in_turn = checked.iter().all(|event| event.status() == Status::COMPLETE);
                runs.fetch_add(is_in_turn.into(), Ordering::Relaxed);
            };
            events.push(call(
                &rigs[random.usize(..2)],
                &earlier.iter().map(|event| &**event).collect::<Vec<_>>(),
                count,
            ));
            if random.u8(..20) == 0 {
                assert_eq!(random.choice(&events).unwrap().wait(), Status::COMPLETE);
            }
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|seed| drop(scope.spawn(move || enqueue_some(seed)))));
    rigs.iter().for_each(|rig| rig.queue.finish().unwrap());
    assert_eq!(runs.load(Ordering::Relaxed), 4000);
}
