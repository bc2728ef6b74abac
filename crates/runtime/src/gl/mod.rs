//! Sharing with OpenGL, by copying when an object is acquired and when it is released.
//!
//! The copies are made in an OpenGL context of the driver's own, which shares the program's objects and stays current on
//! a thread of its own. So they change none of the program's state, and can happen whenever their commands become ready,
//! whichever thread has the program's context then.

mod egl;
mod formats;
mod functions;
mod glx;
mod objects;
mod thread;

pub use objects::{GlName, texture_kind};

use crate::command::Task;
use crate::{Code, Command, Context, ImageKind, ImageShape, Memory, MemoryFlags, Pitches, Queue, Result, require};
use functions::{Gl, Pointer};
use objects::{Description, Direction, Picture};
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;
use thread::GlThread;

/// What handing a copy to the OpenGL thread costs.
const HANDOVER: Duration = Duration::from_micros(20);
const BYTES_PER_NANOSECOND: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum WindowSystem {
    Glx,
    Egl,
}

/// The program's OpenGL context.
#[derive(Clone, Copy)]
pub struct Handles {
    system: WindowSystem,
    display: usize,
    context: usize,
}

impl Handles {
    /// # Safety
    /// `display` is an open display of this window system.
    pub unsafe fn new(system: WindowSystem, display: usize, context: usize) -> Self {
        Self { system, display, context }
    }

    fn pointers(self) -> (Pointer, Pointer) {
        (with_exposed_provenance_mut(self.display), with_exposed_provenance_mut(self.context))
    }
}

/// The way to the objects of one OpenGL context, and of those that share with it.
pub struct ShareGroup(Arc<GlThread>);

/// A memory object that stands for an object of OpenGL's.
pub struct GlObject {
    pub memory: Arc<Memory>,
    pub name: GlName,
    description: Description,
    /// Whether the contents are in `memory`. Copying them from anywhere else would lose them.
    is_acquired: AtomicBool,
}

impl ShareGroup {
    /// Loads the window system's libraries.
    pub fn open(handles: Handles) -> Result<Self> {
        GlThread::start(handles).map(Self)
    }

    pub fn share(&self, context: Arc<Context>, flags: MemoryFlags, name: GlName) -> Result<Arc<GlObject>> {
        let others = flags - MemoryFlags::KERNEL_ACCESS;
        require!(others.is_empty(), InvalidValue, "an OpenGL object cannot be {}", others.names());
        self.0.finish_callers_commands();
        let description = self.0.run(move |gl| gl.describe(name))?;
        let memory = allocate(context, flags, description).map_err(|error| match error.code() {
            Code::InvalidOperation => error,
            Code::ImageFormatNotSupported => error.with_code(Code::InvalidImageFormatDescriptor),
            _ => error.with_code(Code::OutOfResources),
        })?;
        memory.note_written();
        Ok(Arc::new(GlObject { memory, name, description, is_acquired: AtomicBool::new(false) }))
    }

    /// It first waits for the OpenGL commands of this thread.
    pub fn acquire(&self, queue: &Queue, objects: Vec<Arc<GlObject>>) -> Result<Command> {
        self.0.finish_callers_commands();
        self.command(queue, objects, Direction::FromGl)
    }

    pub fn release(&self, queue: &Queue, objects: Vec<Arc<GlObject>>) -> Result<Command> {
        self.command(queue, objects, Direction::ToGl)
    }

    fn command(&self, queue: &Queue, objects: Vec<Arc<GlObject>>, direction: Direction) -> Result<Command> {
        objects.iter().try_for_each(|object| object.memory.check_usable_on(queue))?;
        let copies = objects.iter().map(Arc::downgrade).collect();
        let bytes = objects.iter().map(|object| object.description.bytes).sum();
        let task = Handover { thread: Arc::downgrade(&self.0), objects: copies, bytes, direction };
        let kept = objects.into_iter().map(|object| object as _).chain([self.0.clone() as _]).collect();
        Ok(Command { kept, ..Command::new(task, None) })
    }
}

fn allocate(context: Arc<Context>, flags: MemoryFlags, description: Description) -> Result<Arc<Memory>> {
    let buffer = |context| Memory::buffer(context, flags, description.bytes, None);
    let Some(Picture { kind, pixels, size }) = description.picture else { return buffer(context) };
    let [width, height, depth] = size.map(|size| size as usize);
    let layers = if kind == ImageKind::Image1dArray { height } else { depth };
    let shape = ImageShape { kind, width, height, depth, layers, pitches: Pitches::default() };
    match kind {
        ImageKind::Image1dBuffer => buffer(context)?.image_view(flags, pixels.format, &shape),
        _ => Memory::new_image(context, flags, pixels.format, &shape, None),
    }
}

impl GlObject {
    fn hand_over(&self, gl: &Gl, direction: Direction) -> Result<()> {
        let acquires = direction == Direction::FromGl;
        if self.is_acquired.load(Ordering::Relaxed) == acquires {
            return Ok(());
        }
        // SAFETY: the memory was made for this description.
        let copied = unsafe {
            gl.copy(self.name, self.description, with_exposed_provenance_mut(self.memory.address()), direction)
        };
        self.is_acquired.store(acquires && copied.is_ok(), Ordering::Relaxed);
        copied
    }
}

/// Its command keeps what it refers to alive, and lets go of that before it is seen to end, which a task does not.
struct Handover {
    thread: Weak<GlThread>,
    objects: Vec<Weak<GlObject>>,
    bytes: usize,
    direction: Direction,
}

impl Task for Handover {
    fn pieces(&self) -> u64 {
        1
    }

    fn estimate(&self) -> Option<Duration> {
        Some(HANDOVER + Duration::from_nanos((self.bytes / BYTES_PER_NANOSECOND) as u64))
    }

    fn run(&self, _: Range<u64>) -> Result<()> {
        let (objects, direction) = (self.objects.clone(), self.direction);
        self.thread.upgrade().expect("the command keeps it").run(move |gl| {
            let outcomes = objects.iter().filter_map(Weak::upgrade).map(|object| object.hand_over(gl, direction));
            let outcome = outcomes.fold(Ok(()), Result::and);
            // Other contexts see a change only once it is complete.
            if direction == Direction::ToGl {
                (gl.glFinish)();
            }
            outcome
        })
    }
}
