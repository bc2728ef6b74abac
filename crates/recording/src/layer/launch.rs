//! Recording one launch.
//!
//! Launches normally run one at a time, and each is waited for. Where waiting could deadlock (a user event is unset, or
//! this is a callback) the reads are only queued around the launch, and are written once they are seen to have ended.

use super::kernels::Slot;
use super::memory::{self, Owned, Reach, Reading, checked, wait_list};
use super::{Handle, answer_text, emit, list, lock, programs, state};
use crate::{Argument, Device, Event, Key, Launch, Memory, Outcome};
use opencl_sys::*;
use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, Once};
use std::time::Instant;

/// The arguments of `clEnqueueNDRangeKernel`.
#[derive(Clone, Copy)]
pub struct Request {
    pub queue: Handle,
    pub kernel: Handle,
    pub axes: u32,
    pub offset: *const usize,
    pub global: *const usize,
    pub local: *const usize,
    pub count: u32,
    pub waits: *const Handle,
    pub event: *mut Handle,
}

/// Enqueues the kernel with a wait list and a place for its event.
pub trait Enqueue: Fn(u32, *const Handle, *mut Handle) -> i32 {}
impl<F: Fn(u32, *const Handle, *mut Handle) -> i32> Enqueue for F {}

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

pub unsafe fn record(request: &Request, enqueue: impl Enqueue) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        let kernel = answer_text(query!(bytes clGetKernelInfo(request.kernel), CL_KERNEL_FUNCTION_NAME));
        let slots = state().kernels.get(&request.kernel.addr()).cloned().unwrap_or_default();
        let may_wait = state().unset_user_events.is_empty() && !IN_CALLBACK.get();
        let recorded = Plan::new(request, kernel.clone(), &slots).and_then(|plan| {
            let result = if may_wait { plan.run(&enqueue) } else { plan.queue(&enqueue) };
            result.map_err(|code| format!("reading its memory failed with error {code}"))
        });
        if recorded.is_err() || !may_wait {
            slots.iter().for_each(|slot| {
                if let Slot::Memory(address) = slot {
                    memory::forget(*address)
                }
            });
        }
        collect_after(recorded.unwrap_or_else(|reason| {
            let code = enqueue(request.count, request.waits, request.event);
            if code == 0 {
                emit(Event::Skipped { kernel, reason });
            }
            code
        }))
    }
}

struct Plan<'a> {
    request: &'a Request,
    waits: &'a [Handle],
    id: u64,
    /// Without its memories.
    launch: Launch,
    reaches: Vec<Reach>,
}

impl<'a> Plan<'a> {
    /// Fails with the reason why the launch cannot be recorded. Most are mistakes that the driver will refuse.
    unsafe fn new(request: &'a Request, kernel: String, slots: &[Slot]) -> Result<Self, String> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        // SAFETY: the caller's promise.
        unsafe {
            let waits = list(request.waits, request.count as usize);
            let is_valid = (1..=3).contains(&request.axes) && wait_list(waits) == (request.count, request.waits);
            let sizes = |start: *const usize| (!start.is_null()).then(|| list(start, request.axes as usize).to_vec());
            let global = is_valid.then(|| sizes(request.global)).flatten().ok_or("it has no range")?;
            let program =
                query!(clGetKernelInfo(request.kernel), CL_KERNEL_PROGRAM, Handle).ok_or("it has no program")?;
            let program = programs::description(program)?;
            let (arguments, reaches) = gather(slots)?;
            note_device(request.queue);
            let (local, offset) = (sizes(request.local), sizes(request.offset));
            let launch = Launch { program, kernel, global, local, offset, arguments, memories: Vec::new() };
            let id = u64::from(std::process::id()) << 32 | u64::from(COUNT.fetch_add(1, Ordering::Relaxed));
            Ok(Self { request, waits, id, launch, reaches })
        }
    }

    /// Gives the launch's error code, or fails before the launch.
    unsafe fn run(mut self, enqueue: &impl Enqueue) -> Result<i32, i32> {
        static TURN: Mutex<Vec<u8>> = Mutex::new(Vec::new());
        let (Request { queue, count, waits, .. }, id) = (*self.request, self.id);
        // SAFETY: the caller's promise.
        unsafe {
            // Before the turn is taken, since this may take long, and the time should be the kernel's alone.
            if count > 0 {
                checked(next!(clWaitForEvents(count, waits)))?;
            }
            let scratch = &mut *lock(&TURN);
            let versions: Vec<_> = self.reaches.iter().map(Reach::version).collect();
            let readers: Vec<_> = (0..versions.len()).map(|at| versions[at].and_then(|_| self.reader(at))).collect();
            for (reach, reader) in self.reaches.iter().zip(&readers) {
                let content = reach.recall().map_or_else(|| reach.save(queue, &[], scratch), Ok)?;
                let constant = reader.as_ref().is_some_and(|reader| state().readers.contains(reader));
                self.launch.memories.push(Memory { size: reach.size(), content, image: reach.object.image, constant });
            }
            emit(Event::Launch { id, launch: self.launch.clone() });
            let (start, mut event) = (Instant::now(), Owned(null_mut()));
            let code = enqueue(count, waits, &mut event.0);
            if code != 0 {
                emit(Event::Outcome { id, outcome: Outcome::Refused { code } });
                return Ok(code);
            }
            next!(clWaitForEvents(1, &event.0));
            let nanoseconds = Some(start.elapsed().as_nanos() as u64);
            let after = |(index, reader): (usize, Option<_>)| {
                let (reach, memory) = (&self.reaches[index], &self.launch.memories[index]);
                let content = if memory.constant { memory.content } else { reach.save(queue, &[], scratch)? };
                state().readers.extend(reader.filter(|_| content == memory.content));
                reach.remember(versions[index], content);
                Ok(content)
            };
            let contents = checked(event.status()).and_then(|()| readers.into_iter().enumerate().map(after).collect());
            if contents.is_err() {
                self.reaches.iter().for_each(|reach| memory::forget(reach.handle));
            }
            emit(Event::Outcome { id, outcome: outcome(contents, nanoseconds) });
            self.hand_over(event);
            Ok(0)
        }
    }

    /// Identifies the only argument of a memory, if it is declared read-only.
    unsafe fn reader(&self, memory: usize) -> Option<(Key, String, usize)> {
        let is_it = |argument: &Argument| matches!(argument, Argument::Memory { index, .. } if *index == memory);
        let mut users = self.launch.arguments.iter().enumerate().filter(|(_, argument)| is_it(argument));
        let (index, _) = users.next().filter(|_| users.next().is_none())?;
        // SAFETY: the caller's promise.
        let is_const = unsafe { programs::is_const(self.request.kernel, &self.launch, index) };
        let is_read_only = is_const.unwrap_or(self.reaches[memory].object.flags & CL_MEM_READ_ONLY != 0);
        is_read_only.then(|| (self.launch.program, self.launch.kernel.clone(), index))
    }

    /// Like `run`, but never blocks.
    unsafe fn queue(mut self, enqueue: &impl Enqueue) -> Result<i32, i32> {
        let queue = self.request.queue;
        let and_reads = |first: &[Handle], reads: &[Reading]| -> Vec<_> {
            first.iter().copied().chain(reads.iter().map(|read| read.event.0)).collect()
        };
        // SAFETY: the caller's promise.
        unsafe {
            let read_all = |waits: &[Handle]| -> Result<Vec<_>, i32> {
                self.reaches.iter().map(|reach| reach.start_reading(queue, waits)).collect()
            };
            let (before, mut event) = (read_all(self.waits)?, Owned(null_mut()));
            let first = and_reads(self.waits, &before);
            let code = enqueue(wait_list(&first).0, wait_list(&first).1, &mut event.0);
            if code != 0 {
                return Ok(code);
            }
            let after = read_all(&[event.0]);
            // The application's next commands must wait for the reads too, so it gets a marker for an event.
            let (all, mut marker) = (and_reads(&[event.0], after.as_deref().unwrap_or_default()), Owned(null_mut()));
            if next!(clEnqueueMarkerWithWaitList(queue, all.len() as u32, all.as_ptr(), &mut marker.0)) != 0 {
                next!(clRetainEvent(event.0));
                marker.0 = event.0;
            }
            self.hand_over(marker);
            emit(Event::Waiting { id: self.id, kernel: self.launch.kernel.clone() });
            let memory = |it: &Reach| Memory {
                size: it.size(),
                content: Key::default(),
                image: it.object.image,
                constant: false,
            };
            self.launch.memories = self.reaches.iter().map(memory).collect();
            let waiting = Waiting { id: self.id, launch: self.launch, before, event, after };
            state().waiting.push(waiting);
            Ok(0)
        }
    }

    unsafe fn hand_over(&self, mut event: Owned) {
        // SAFETY: the caller's promise.
        if let Some(place) = unsafe { self.request.event.as_mut() } {
            *place = std::mem::replace(&mut event.0, null_mut());
        }
    }
}

fn outcome(contents: Result<Vec<Key>, i32>, nanoseconds: Option<u64>) -> Outcome {
    contents.map_or_else(|code| Outcome::Failed { code }, |contents| Outcome::Done { contents, nanoseconds })
}

/// The arguments, and the memory that they reach.
fn gather(slots: &[Slot]) -> Result<(Vec<Argument>, Vec<Reach>), String> {
    let (state, mut arguments, mut objects) = (state(), Vec::new(), Vec::new());
    for (index, slot) in slots.iter().enumerate() {
        arguments.push(match slot {
            Slot::Plain(argument) => argument.clone(),
            Slot::Memory(address) => {
                let object =
                    state.memories.get(address).ok_or_else(|| format!("argument {index} has been released"))?;
                objects.push((index, *address, object));
                Argument::Size(0)
            }
            Slot::SharedPointer => return Err(format!("argument {index} points to shared virtual memory")),
            Slot::Unset => return Err(format!("argument {index} was set by an extension's function")),
        });
    }
    // By the order of the arguments and not by address, so that a recording is repeatable.
    let roots: Vec<_> = objects.iter().map(|(_, _, object)| object.root).collect();
    objects.sort_by_key(|(_, _, object)| (roots.iter().position(|&root| root == object.root), object.bytes.start));
    let mut reaches: Vec<Reach> = Vec::new();
    for (argument, handle, object) in objects {
        match reaches.last_mut() {
            Some(last) if last.handle == handle && last.object.bytes == object.bytes => {}
            Some(last) if last.object.root == object.root && object.bytes.start < last.object.bytes.end => {
                (last.handle, last.start) = (object.root, last.object.bytes.start);
                last.object.bytes.end = last.object.bytes.end.max(object.bytes.end);
                last.object.flags |= object.flags;
            }
            _ => reaches.push(Reach { handle, start: 0, object: object.clone() }),
        }
        let index = reaches.len() - 1;
        let start = object.bytes.start - reaches[index].object.bytes.start;
        arguments[argument] = Argument::Memory { index, start, size: object.bytes.len() };
    }
    Ok((arguments, reaches))
}

unsafe fn note_device(queue: Handle) {
    static NOTED: Once = Once::new();
    // SAFETY: the caller's promise.
    unsafe {
        let Some(device) = query!(clGetCommandQueueInfo(queue), CL_QUEUE_DEVICE, Handle) else { return };
        NOTED.call_once(|| {
            let platform = query!(clGetDeviceInfo(device), CL_DEVICE_PLATFORM, Handle).unwrap_or_default();
            emit(Event::Device(Device {
                platform: answer_text(query!(bytes clGetPlatformInfo(platform), CL_PLATFORM_NAME)),
                device: answer_text(query!(bytes clGetDeviceInfo(device), CL_DEVICE_NAME)),
                driver: answer_text(query!(bytes clGetDeviceInfo(device), CL_DRIVER_VERSION)),
            }));
        });
    }
}

/// A launch whose reads are queued.
pub struct Waiting {
    id: u64,
    launch: Launch,
    before: Vec<Reading>,
    event: Owned,
    after: Result<Vec<Reading>, i32>,
}

impl Waiting {
    fn has_ended(&self) -> bool {
        let reads = self.after.iter().flatten().chain(&self.before).map(|read| &read.event);
        reads.chain([&self.event]).all(|event| event.status() <= CL_COMPLETE)
    }

    fn save(mut self) {
        let save_all = |reads: &[Reading]| reads.iter().map(Reading::save).collect::<Result<Vec<_>, _>>();
        let outcome = match save_all(&self.before) {
            // What it waited for has failed, so it never ran.
            Err(code) => Outcome::Refused { code },
            Ok(inputs) => {
                self.launch.memories.iter_mut().zip(inputs).for_each(|(memory, content)| memory.content = content);
                emit(Event::Launch { id: self.id, launch: self.launch });
                outcome(checked(self.event.status()).and(self.after).and_then(|reads| save_all(&reads)), None)
            }
        };
        emit(Event::Outcome { id: self.id, outcome });
    }
}

/// Writes the waiting launches that have ended, after a call that may have waited for them.
pub fn collect_after<T>(result: T) -> T {
    let waiting = std::mem::take(&mut state().waiting);
    let (ended, rest): (Vec<_>, Vec<_>) = waiting.into_iter().partition(Waiting::has_ended);
    state().waiting.extend(rest);
    ended.into_iter().for_each(Waiting::save);
    result
}

type Callback = unsafe extern "C" fn(Handle, i32, Handle);

/// Registers a callback so that launches from within it are known to be such.
pub unsafe fn set_callback(event: Handle, status: i32, callback: Callback, data: Handle) -> i32 {
    unsafe extern "C" fn relay(event: Handle, status: i32, boxed: Handle) {
        let was_in_callback = IN_CALLBACK.replace(true);
        // SAFETY: the box is the one made below, and a callback is called once.
        unsafe {
            let (callback, data) = *Box::from_raw(boxed.cast::<(Callback, Handle)>());
            callback(event, status, data);
        }
        IN_CALLBACK.set(was_in_callback);
    }

    let boxed = Box::into_raw(Box::new((callback, data)));
    // SAFETY: the caller's promise. The driver keeps the box only if it succeeds.
    unsafe {
        let code = next!(clSetEventCallback(event, status, Some(relay), boxed.cast()));
        if code != 0 {
            drop(Box::from_raw(boxed));
        }
        code
    }
}
