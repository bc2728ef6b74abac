//! What checks know of a memory object: which of its bytes have been written, and which are mapped.

use super::{MapAccess, Memory, MemoryFlags, Window};
use crate::command::Task;
use crate::sync::Lock;
use crate::{Check, Command, Context, Finding, Result, error, settings};
use cranecl_clc_codegen::check::{Contents, Mapping, Watch};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// An object shares it with its views.
#[derive(Default)]
pub struct Tracking {
    contents: Option<Arc<Contents>>,
    mappings: Lock<Vec<Mapping>>,
    has_reported: AtomicBool,
}

impl Tracking {
    /// For an object whose bytes all have values. It is `None` without checks.
    pub fn new() -> Option<Arc<Self>> {
        (!settings::checks().is_empty()).then(Arc::default)
    }

    pub fn map(&self, rows: impl Iterator<Item = Range<usize>>, access: MapAccess) {
        if settings::checks().has(Check::Mapped) {
            let is_writable = !(access - MapAccess::READ).is_empty();
            self.mappings.lock().push(Mapping { rows: rows.collect(), is_writable });
        }
    }

    pub fn unmap(&self, address: usize) {
        let mut mappings = self.mappings.lock();
        if let Some(index) = mappings.iter().rposition(|mapping| mapping.rows[0].start == address) {
            mappings.remove(index);
        }
    }

    /// What a checked launch needs to know of memory with these flags.
    pub fn watch(&self, flags: MemoryFlags) -> Watch {
        Watch {
            is_read_only: flags.contains(MemoryFlags::READ_ONLY),
            is_write_only: flags.contains(MemoryFlags::WRITE_ONLY),
            contents: self.contents.clone(),
            mappings: self.mappings.lock().clone(),
        }
    }
}

impl Window {
    fn row_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.rows().map(|start| start..start + self.extent[0])
    }

    fn tracking(&self) -> Option<&Tracking> {
        self.owner.as_ref()?.tracking.as_deref()
    }

    fn contents(&self) -> Option<&Contents> {
        self.tracking()?.contents.as_deref()
    }

    fn note_written(&self) {
        self.contents().into_iter().for_each(|contents| self.row_ranges().for_each(|row| contents.set(row, true)));
    }

    fn check_unmapped(&self, writes: bool) {
        let (Some(owner), Some(tracking)) = (&self.owner, self.tracking()) else { return };
        let forbids = |mapping: &&Mapping| self.row_ranges().any(|row| mapping.forbids(&row, writes));
        let Some(purpose) = tracking.mappings.lock().iter().find(forbids).map(Mapping::purpose) else { return };
        if !tracking.has_reported.swap(true, Ordering::Relaxed) {
            let (verb, size) = (if writes { "writes" } else { "reads" }, self.bytes());
            let (offset, object) = (self.address() - owner.address, owner.describe());
            let message = format!(
                "a command {verb} {size} bytes at offset {offset} of {object}, which the host has mapped for {purpose}"
            );
            owner.context.report(&message);
            Finding::of_host(Check::Mapped, message).record();
        }
    }
}

impl Memory {
    /// Names it in a message.
    pub fn describe(&self) -> String {
        format!("{} of {} bytes", if self.image.is_some() { "an image" } else { "a buffer" }, self.size)
    }

    /// For a new buffer that was given no contents.
    pub(super) fn track_contents(&mut self) -> Result<()> {
        if settings::checks().has(Check::Uninitialised) {
            let contents = Contents::new(self.address..self.address + self.size)
                .map_err(|cause| error!(MemObjectAllocationFailure, "there is no memory to check it: {cause}"))?;
            self.tracking = Some(Arc::new(Tracking { contents: Some(Arc::new(contents)), ..Tracking::default() }));
        }
        Ok(())
    }

    /// For when the host may write anywhere in it.
    pub(crate) fn note_written(&self) {
        if let Some(contents) = self.tracking.as_ref().and_then(|tracking| tracking.contents.as_ref()) {
            contents.set(self.address..self.address + self.size, true);
        }
    }

    pub(super) fn note_mapped(&self, window: &Window, access: MapAccess) {
        let Some(tracking) = &self.tracking else { return };
        // With no flags at all, drivers let the host write.
        if access != MapAccess::READ {
            window.note_written();
        }
        tracking.map(window.row_ranges(), access);
    }

    pub(crate) fn watch(&self) -> Option<Watch> {
        Some(self.tracking.as_ref()?.watch(self.flags))
    }
}

impl Command {
    /// Makes a copy or a fill known to the checks.
    #[inline]
    pub(crate) fn transfer(task: impl Task + 'static, source: Option<Window>, target: Window) -> Self {
        if source.iter().chain([&target]).all(|window| window.tracking().is_none()) {
            return Self::new(task, source.and_then(|source| source.owner).into_iter().chain(target.owner));
        }
        source.iter().for_each(|source| source.check_unmapped(false));
        target.check_unmapped(true);
        let owners = [source.as_ref().and_then(|source| source.owner.clone()), target.owner.clone()];
        let contents = |window: &Window| window.tracking().and_then(|tracking| tracking.contents.clone());
        let side = |window: Window| Some((contents(&window)?, window.without_owner()));
        let tracked = Tracked { task: Box::new(task), source: source.and_then(side), target: side(target) };
        Self::new(tracked, owners.into_iter().flatten())
    }
}

/// A transfer that also updates the contents of its target, in the queue's order.
struct Tracked {
    task: Box<dyn Task>,
    source: Option<(Arc<Contents>, Window)>,
    target: Option<(Arc<Contents>, Window)>,
}

impl Task for Tracked {
    fn pieces(&self) -> u64 {
        self.task.pieces()
    }

    fn estimate(&self) -> Option<Duration> {
        self.task.estimate()
    }

    fn start(&self) {
        self.task.start();
        let Some((contents, target)) = &self.target else { return };
        match &self.source {
            Some((from, source)) => {
                source.row_ranges().zip(target.rows()).for_each(|(row, to)| from.copy(row, contents, to))
            }
            None => target.row_ranges().for_each(|row| contents.set(row, true)),
        }
    }

    fn run(&self, pieces: Range<u64>) -> Result<()> {
        self.task.run(pieces)
    }

    fn finish(&self, context: &Context) -> bool {
        self.task.finish(context)
    }

    fn duplicate(&self) -> Option<Box<dyn Task>> {
        Some(Box::new(Self { task: self.task.duplicate()?, source: self.source.clone(), target: self.target.clone() }))
    }
}
