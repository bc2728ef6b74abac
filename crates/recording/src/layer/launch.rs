//! Recording one launch.
//!
//! Launches normally run one at a time, and each is waited for. Where that could deadlock (it waits for a user event,
//! this is a callback, or the kernel may wait for the host) the reads are only queued around it.

use super::kernels::{Kernel, Slot};
use super::memory::{self, Object, Reach, Reading};
use super::order::{Enqueue, Order, Owned};
use super::programs::{self, Built};
use super::shared::{self, Heap};
use super::waiting::{self, Waiting};
use super::{Handle, answer_text, emit, list, new_id, state};
use crate::{Argument, Device, Event, Key, Launch, Outcome};
use opencl_sys::*;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Once};
use std::time::Instant;

/// A kernel with its arguments and its range, as they were when the application asked for the launch.
pub struct Call {
    name: String,
    kernel: Kernel,
    program: Result<Built, String>,
    device: Handle,
    variables: Option<u64>,
    /// The offset, and the global and local sizes.
    range: [Option<Vec<usize>>; 3],
}

impl Call {
    pub unsafe fn new(queue: Handle, kernel: Handle, axes: u32, range: [*const usize; 3]) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let name = answer_text(query!(bytes clGetKernelInfo(kernel), CL_KERNEL_FUNCTION_NAME));
            let handle = query!(clGetKernelInfo(kernel), CL_KERNEL_PROGRAM, Handle).unwrap_or_default();
            let device = query!(clGetCommandQueueInfo(queue), CL_QUEUE_DEVICE, Handle).unwrap_or_default();
            let size =
                || query!(clGetProgramBuildInfo(handle, device), CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, usize);
            let has_variables = |it: &&Built| it.facts.has_variables || (!it.facts.is_complete && size() > Some(0));
            let program = programs::built(handle);
            // Each device has its own.
            let copy = |it: &Built| *state().variables.entry((it.id, device.addr())).or_insert_with(new_id);
            let variables = program.as_ref().ok().filter(has_variables).map(copy);
            let is_given = |start: &*const usize| !start.is_null() && (1..=3).contains(&axes);
            let range = range.map(|start| is_given(&start).then(|| list(start, axes as usize).to_vec()));
            let kernel = state().kernels.get(&kernel.addr()).cloned().unwrap_or_default();
            Self { name, kernel, program, device, variables, range }
        }
    }

    pub fn memories(&self) -> impl Iterator<Item = Handle> {
        self.kernel.slots.iter().filter_map(|slot| if let Slot::Memory(it) = slot { Some(*it as Handle) } else { None })
    }

    pub unsafe fn record(&self, order: Order, enqueue: &impl Enqueue) -> i32 {
        // SAFETY: the caller's promise.
        let recorded = unsafe { Plan::new(self, order).and_then(|plan| plan.carry_out(enqueue)) };
        waiting::collect_oldest(recorded.unwrap_or_else(|reason| {
            let code = order.pass(enqueue);
            if code == 0 {
                self.skip(&reason);
            }
            code
        }))
    }

    /// Notes that it has been enqueued without being recorded.
    pub fn skip(&self, reason: &str) {
        self.memories().for_each(|memory| _ = memory::distrust(memory));
        state().lost_variables.extend(self.variables);
        emit(Event::Skipped { kernel: self.name.clone(), reason: reason.into() });
    }
}

struct Plan<'a> {
    order: Order,
    waits: &'a [Handle],
    program: &'a Built,
    heap: Arc<Heap>,
    /// Without its memories.
    launch: Launch,
    reaches: Vec<Reach>,
    /// The index of each allocation among them, by its address.
    allocations: BTreeMap<usize, usize>,
}

impl<'a> Plan<'a> {
    /// Fails with the reason why the launch cannot be recorded. Most are mistakes that the driver will refuse.
    unsafe fn new(call: &'a Call, order: Order) -> Result<Self, String> {
        let ([offset, global, local], program) = (call.range.clone(), call.program.as_ref()?);
        if call.variables.is_some_and(|it| state().lost_variables.contains(&it)) {
            return Err("its program's variables depend on a launch that was not recorded".into());
        }
        let launch = Launch {
            program: program.description,
            kernel: call.name.clone(),
            global: global.ok_or("it has no range")?,
            local,
            offset,
            arguments: Vec::new(),
            memories: Vec::new(),
            variables: call.variables,
        };
        // SAFETY: the caller's promise.
        let (waits, heap) = unsafe { (order.waits().ok_or("its wait list is wrong")?, shared::heap_of(order.queue)) };
        let mut plan = Self { order, waits, program, heap, launch, reaches: Vec::new(), allocations: BTreeMap::new() };
        plan.gather(&call.kernel)?;
        if call.variables.is_some() {
            // A variable may keep a pointer to one, for a later launch to write through.
            call.memories().for_each(|memory| _ = memory::distrust(memory));
        }
        // SAFETY: the driver gave it.
        unsafe { note_device(call.device) };
        Ok(plan)
    }

    /// Finds the arguments, and the memory that they reach.
    fn gather(&mut self, kernel: &Kernel) -> Result<(), String> {
        let (mut objects, mut pointers, mut pointed) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (index, slot) in kernel.slots.iter().enumerate() {
            match *slot {
                Slot::Plain(Argument::Value(ref bytes)) => {
                    pointed.extend(self.heap.allocations.pointers(bytes).map(|(_, _, start)| start));
                }
                Slot::Plain(_) => {}
                Slot::Memory(address) => {
                    let object = state().memories.get(&address).cloned();
                    objects.push((index, address, object.ok_or(format!("argument {index} has been released"))?));
                }
                Slot::Pointer(address) => {
                    let outside = format!("argument {index} points to memory that is not from clSVMAlloc");
                    pointers.push((index, address, self.heap.allocations.find(address).ok_or(outside)?));
                }
                Slot::Unset => return Err(format!("argument {index} was set by an extension's function")),
            }
            self.launch.arguments.push(if let Slot::Plain(it) = slot { it.clone() } else { Argument::Size(0) });
        }
        // By the order of the arguments and not by address, so that a recording is repeatable.
        let roots: Vec<_> = objects.iter().map(|(_, _, object)| object.root).collect();
        objects.sort_by_key(|(_, _, object)| (roots.iter().position(|&root| root == object.root), object.bytes.start));
        objects.into_iter().for_each(|(argument, handle, object)| self.add_object(argument, handle, object));
        for (argument, address, allocation) in pointers {
            let (index, start) = (self.add_allocation(allocation), address - allocation);
            self.launch.arguments[argument] =
                Argument::Memory { index, start, size: self.reaches[index].size() - start };
        }
        pointed.extend(kernel.listed.iter().filter_map(|&address| self.heap.allocations.find(address)));
        pointed.into_iter().for_each(|start| _ = self.add_allocation(start));
        // Apart, they would not see each other's writes.
        let viewed = self.reaches.iter().enumerate().filter(|(_, reach)| reach.object.backing.is_some());
        for (a, view) in viewed {
            let mut others =
                self.reaches.iter().enumerate().filter(|(b, other)| a != *b && view.object.overlaps(&other.object));
            if others.any(|(b, _)| self.may_write(a) || self.may_write(b)) {
                return Err("it writes to memory that two arguments of different kinds share".into());
            }
        }
        Ok(())
    }

    fn add_object(&mut self, argument: usize, handle: usize, object: Object) {
        let bytes = object.bytes.clone();
        match self.reaches.last_mut() {
            Some(last) if last.handle == handle && last.object.bytes == bytes => {}
            Some(last) if last.object.root == object.root && bytes.start < last.object.bytes.end => {
                (last.handle, last.start) = (object.root, last.object.bytes.start);
                last.object.bytes.end = last.object.bytes.end.max(bytes.end);
                last.object.flags |= object.flags;
            }
            _ => self.reaches.push(Reach { handle, start: 0, object }),
        }
        let index = self.reaches.len() - 1;
        let start = bytes.start - self.reaches[index].object.bytes.start;
        self.launch.arguments[argument] = Argument::Memory { index, start, size: bytes.len() };
    }

    /// Gives its index.
    fn add_allocation(&mut self, start: usize) -> usize {
        let count = self.reaches.len();
        let index = *self.allocations.entry(start).or_insert(count);
        if index == count {
            self.reaches.push(Reach::of_allocation(start, self.heap.allocations.0[&start]));
        }
        index
    }

    fn may_write(&self, memory: usize) -> bool {
        let writes = |(at, argument): (usize, &Argument)| {
            matches!(argument, Argument::Memory { index, .. } if *index == memory)
                && self.program.facts.may_write(&self.launch.kernel, at)
        };
        self.reaches[memory].object.is_allocation || self.launch.arguments.iter().enumerate().any(writes)
    }

    /// Gives the launch's error code, or fails before the launch.
    unsafe fn carry_out(mut self, enqueue: &impl Enqueue) -> Result<i32, String> {
        let may_wait_for_host = self.allocations.keys().any(|start| self.heap.with_atomics.contains(start));
        // SAFETY: the caller's promise.
        let result = unsafe {
            match (!may_wait_for_host).then(|| self.order.take_turn()).flatten() {
                Some(mut scratch) => self.run(enqueue, &mut scratch),
                None => {
                    self.launch.memories = self.reaches.iter().map(|reach| reach.memory(Key::default())).collect();
                    if waiting::bytes(&self.launch) + state().waiting_bytes > waiting::MOST_BYTES {
                        return Err("it could not be waited for, and such launches already hold 1 GiB".into());
                    }
                    self.queue(enqueue)
                }
            }
        };
        result.map_err(|code| format!("reading its memory failed with error {code}"))
    }

    unsafe fn run(mut self, enqueue: &impl Enqueue, scratch: &mut Vec<u8>) -> Result<i32, i32> {
        let (queue, id, heap, mut has_pointers) = (self.order.queue, new_id(), self.heap.clone(), false);
        // SAFETY: the caller's promise.
        let mut save = |reach: &Reach| unsafe { reach.save(queue, &heap.allocations, scratch) };
        // What a memory points to joins the list.
        while let Some(reach) = self.reaches.get(self.launch.memories.len()) {
            let (content, pointed) = reach.recall().map_or_else(|| save(reach), |key| Ok((key, BTreeSet::new())))?;
            let mut memory = reach.memory(content);
            memory.constant = memory.size >= memory::LARGE && !self.may_write(self.launch.memories.len());
            self.launch.memories.push(memory);
            has_pointers |= !pointed.is_empty();
            pointed.into_iter().for_each(|start| _ = self.add_allocation(start));
        }
        emit(Event::Launch { id, launch: self.launch.clone() });
        let start = Instant::now();
        let event = match Owned::of(self.waits, enqueue) {
            Ok(event) => event,
            Err(code) => {
                emit(Event::Outcome { id, outcome: Outcome::Refused { code } });
                return Ok(code);
            }
        };
        let (status, nanoseconds) = (event.wait(), start.elapsed().as_nanos() as u64);
        self.reaches.iter().for_each(|reach| memory::forget(reach.handle as Handle));
        let after = |(reach, memory): (&Reach, &crate::Memory)| {
            let (content, pointed) = if memory.constant { (memory.content, BTreeSet::new()) } else { save(reach)? };
            if !has_pointers && pointed.is_empty() {
                reach.remember(content);
            }
            Ok(content)
        };
        let contents = status.and_then(|()| self.reaches.iter().zip(&self.launch.memories).map(after).collect());
        emit(Event::Outcome { id, outcome: Outcome::of(contents, Some(nanoseconds)) });
        // SAFETY: the caller's promise.
        unsafe { self.order.hand_over(event) };
        Ok(0)
    }

    /// Like `run`, but never blocks.
    unsafe fn queue(self, enqueue: &impl Enqueue) -> Result<i32, i32> {
        let queue = self.order.queue;
        let and_reads = |first: &[Handle], reads: &[Reading]| -> Vec<_> {
            first.iter().copied().chain(reads.iter().map(|read| read.event.0)).collect()
        };
        self.reaches.iter().for_each(|reach| _ = memory::distrust(reach.handle as Handle));
        // SAFETY: the caller's promise.
        unsafe {
            let read_all = |waits: &[Handle]| -> Result<Vec<_>, i32> {
                self.reaches.iter().map(|reach| reach.start_reading(queue, waits)).collect()
            };
            let before = read_all(self.waits)?;
            let event = match Owned::of(&and_reads(self.waits, &before), enqueue) {
                Ok(event) => event,
                Err(code) => return Ok(code),
            };
            let after = read_all(&[event.0]);
            // The application's next commands must wait for the reads too, so it gets a marker for an event.
            let all = and_reads(&[event.0], after.as_deref().unwrap_or_default());
            let mark = |count, waits, event| next!(clEnqueueMarkerWithWaitList(queue, count, waits, event));
            self.order.hand_over(Owned::of(&all, &mark).unwrap_or_else(|_| {
                next!(clRetainEvent(event.0));
                Owned(event.0)
            }));
            Waiting { launch: self.launch, before, event, after, is_saved: false.into() }.add(new_id());
            Ok(0)
        }
    }
}

unsafe fn note_device(device: Handle) {
    static NOTED: Once = Once::new();
    // SAFETY: the caller's promise.
    unsafe {
        let Some(platform) = query!(clGetDeviceInfo(device), CL_DEVICE_PLATFORM, Handle) else { return };
        NOTED.call_once(|| {
            emit(Event::Device(Device {
                platform: answer_text(query!(bytes clGetPlatformInfo(platform), CL_PLATFORM_NAME)),
                device: answer_text(query!(bytes clGetDeviceInfo(device), CL_DEVICE_NAME)),
                driver: answer_text(query!(bytes clGetDeviceInfo(device), CL_DRIVER_VERSION)),
            }));
        });
    }
}
