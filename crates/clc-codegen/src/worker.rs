//! Sets up this thread's frame for a launch, and calls compiled code on it.

use crate::check::Checker;
use crate::compile::Variant;
use crate::frame::{self, Bump, Home};
use crate::ir::{Memory, ObjectId, Scalar, SourceLine, Storage};
use crate::launch::{Fault, FaultKind, Launch};
use memmap2::{MmapMut, MmapOptions};
use std::cell::Cell;
use std::ops::Range;

/// A larger arena is given back after each use.
const MOST_KEPT_BYTES: usize = 64 << 20;

thread_local! {
    static ARENA: Cell<Option<MmapMut>> = const { Cell::new(None) };
}

/// The address of a frame that is large enough for its launch.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Frame(pub *mut u8);

impl Frame {
    pub fn address(self, offset: impl Into<u64>) -> u64 {
        self.0 as u64 + offset.into()
    }

    pub fn get(self, offset: impl Into<u64>) -> u64 {
        // SAFETY: offsets come from the frame's layout, and a margin follows the last.
        unsafe { (self.address(offset) as *const u64).read_unaligned() }
    }

    /// Reads no more than was stored for this type, since a wider load would have to wait for the store.
    #[inline]
    pub fn get_as(self, offset: impl Into<u64>, scalar: Scalar) -> u64 {
        if scalar.is_wide() {
            return self.get(offset);
        }
        // SAFETY: as for `get`.
        unsafe { (self.address(offset) as *const u32).read_unaligned() }.into()
    }

    pub fn set(self, offset: impl Into<u64>, word: u64) {
        self.copy(offset, &word.to_le_bytes());
    }

    pub fn copy(self, offset: impl Into<u64>, bytes: &[u8]) {
        // SAFETY: as for `get`, and nothing else refers to the frame.
        unsafe { (self.address(offset) as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }
}

/// One call of `Launch::run`.
pub struct Worker<'a> {
    pub launch: &'a Launch,
    pub variant: &'a Variant,
    pub frame: Frame,
    pub printed: Vec<u8>,
    pub checker: Option<Box<Checker<'a>>>,
}

/// # Safety
/// The memory of every argument must be valid for reads and writes.
pub unsafe fn run(launch: &Launch, variant: &Variant, mut pieces: Range<u64>) {
    let (kernel, needs) = (&*launch.kernel, &variant.needs);
    let word = |offset| launch.header[frame::word(offset)];
    let locals = || {
        kernel
            .module
            .parameters
            .iter()
            .zip(&kernel.layout.memories)
            .filter_map(|(it, &at)| at.filter(|_| it.memory == Memory::Local))
    };
    let mut end = needs.slots;
    locals().for_each(|at| _ = end.take(word(at + frame::SIZE) + frame::GAP, frame::ALIGN));
    let record_size = needs.record.0.next_multiple_of(needs.record_align);
    let vectors = |dimension: usize| {
        let lanes = if dimension == variant.plan.axis { variant.plan.lanes.into() } else { 1 };
        word(frame::LOCAL + 8 * dimension as u32).div_ceil(lanes)
    };
    let record_count = if needs.has_many_records { (0..3).map(vectors).product() } else { 1 };
    let records = end.take(record_size.saturating_mul(record_count), kernel.layout.align);
    let size = end.0.saturating_add(u64::from(frame::MARGIN) + kernel.layout.align) as usize;
    let kept = ARENA.try_with(Cell::take).ok().flatten().filter(|arena| arena.len() >= size);
    let Some(mut arena) = kept.or_else(|| MmapOptions::new().len(size.max(1 << 20)).map_anon().ok()) else {
        return lack(launch, &format!("{size} bytes for the memory of a work-group"));
    };
    let frame = Frame(arena.as_mut_ptr().map_addr(|address| address.next_multiple_of(kernel.layout.align as usize)));
    let mut worker = Worker { launch, variant, frame, printed: Vec::new(), checker: None };
    frame.copy(frame::HEADER, bytemuck::cast_slice(&launch.header));
    frame.copy(frame::ZEROS, &[0; 128]);
    let mut next: Bump = needs.slots;
    locals().for_each(|at| {
        frame.set(at + frame::BASE, frame.address(next.take(word(at + frame::SIZE) + frame::GAP, frame::ALIGN)))
    });
    for &object in needs.escaping.iter().chain(&[ObjectId::ANYWHERE]) {
        let ((base, size), writable) = (worker.extent(object), worker.room(object, true));
        let entry = match needs.privates[object.index()] {
            Some(private) => [private.start, size, writable, private.stride, u64::MAX],
            None => [base, size, writable, 0, 0],
        };
        frame.copy(kernel.layout.entry(object), bytemuck::cast_slice(&entry));
    }
    let words = [
        (frame::STUB, variant.stub as u64),
        (frame::HANDLER, crate::host::handle as *const () as u64),
        (frame::FUNCTIONS, variant.code.entries.as_ptr() as u64),
        (frame::STOP, launch.is_stopped.as_ptr() as u64),
        (frame::RECORDS, frame.address(records)),
        (frame::RECORD, frame.address(records)),
        (frame::LIMIT, frame.address(end.0) + 1),
        (frame::RECORD_SIZE, record_size),
        (frame::WORKER, &raw mut worker as u64),
    ];
    words.into_iter().for_each(|(offset, word)| frame.set(offset, word));
    if let Some(instrumented) = &kernel.instrumented {
        let Ok(checker) = Checker::new(&worker, instrumented) else { return lack(launch, "the memory to check it") };
        (worker.checker, pieces) = (Some(checker), 0..launch.geometry.piece_count());
    }
    let first_piece = pieces.start;
    // SAFETY: the last function is the kernel, compiled with this signature.
    let entry: unsafe extern "C" fn(Frame) =
        unsafe { std::mem::transmute(variant.code.entries[variant.code.entries.len() - 1]) };
    while let Some(corners) = launch.geometry.take_box(&mut pieces) {
        frame.copy(frame::START, bytemuck::cast_slice(&corners));
        // SAFETY: the launch meets the code's assumptions, so its guards keep it inside the frame and the arguments.
        unsafe { entry(frame) };
    }
    if let Some(checker) = worker.checker {
        checker.finish();
    }
    if !worker.printed.is_empty() {
        launch.report().printed.push((first_piece, worker.printed));
    }
    if arena.len() <= MOST_KEPT_BYTES {
        // While a thread ends, the arena is unmapped instead.
        let _ = ARENA.try_with(|kept| kept.set(Some(arena)));
    }
}

fn lack(launch: &Launch, what: &str) {
    let (message, mut report) = (format!("kernel '{}': cannot allocate {what}", launch.kernel.name()), launch.report());
    if !std::mem::replace(&mut report.failed, true) {
        report.faults.push(Fault { kind: FaultKind::OutOfMemory, line: SourceLine::default(), related: None, message });
    }
}

impl Worker<'_> {
    /// How many bytes of an object may be read, or written.
    pub fn room(&self, object: ObjectId, writes: bool) -> u64 {
        let kernel = &self.launch.kernel;
        match (kernel.layout.homes[object.index()], kernel.module.storage(object)) {
            (Home::Argument(at), _) if writes => self.frame.get(at + frame::WRITABLE),
            (_, Storage::Constant(_)) if writes => 0,
            _ => self.extent(object).1,
        }
    }

    /// The address and the size of an object. The address of a private one is that of the current record.
    pub fn extent(&self, object: ObjectId) -> (u64, u64) {
        let kernel = &self.launch.kernel;
        let size = match kernel.module.storage(object) {
            Storage::Private { size, .. } | Storage::Local { size, .. } => *size,
            Storage::Variable(variable) => variable.size,
            Storage::Constant(constant) => constant.bytes.len() as u64,
            Storage::Anywhere | Storage::Argument(_) => 0,
        };
        match kernel.layout.homes[object.index()] {
            Home::Nowhere => (0, 0),
            Home::Argument(at) => (self.frame.get(at + frame::BASE), self.frame.get(at + frame::SIZE)),
            Home::Frame(offset) => (self.frame.address(offset), size),
            Home::Address(address) => (address, size),
            Home::Record => (self.frame.get(frame::RECORD), size),
        }
    }
}
