//! Copies and fills, cut into pieces so that large ones use every thread.

mod bytes;

use crate::command::Task;
use crate::{Command, Pitches, Queue, Result, Window, require};
use bytes::{PATTERN_SIZE, Pattern};
use std::ops::Range;
use std::time::Duration;

/// The bytes in a piece: a multiple of every pattern's size.
const PIECE: usize = 32 << 10;
const BYTES_PER_NANOSECOND: usize = 24;
const NANOSECONDS_PER_ROW: usize = 4;

impl Command {
    /// Copies between two windows of the same extent, of which one may be the host's.
    pub fn copy(queue: &Queue, source: Window, target: Window) -> Result<Self> {
        [&source, &target]
            .into_iter()
            .flat_map(|window| &window.owner)
            .try_for_each(|owner| owner.check_usable_on(queue))?;
        match (&source.owner, &target.owner) {
            (Some(read), None) => read.flags().check_host_access(true, false)?,
            (None, Some(written)) => written.flags().check_host_access(false, true)?,
            (Some(read), Some(written)) => {
                if let (Some(from), Some(to)) = (read.as_image(), written.as_image()) {
                    let (from, to) = (from.format(), to.format());
                    require!(from == to, ImageFormatMismatch, "the images have the formats {from:?} and {to:?}");
                }
                source.check_apart_from(&target)?;
            }
            (None, None) => {}
        }
        require!(source.extent == target.extent, InvalidValue, "the source and the destination differ in size");
        // A program brings its own memory up to date by reading a buffer that uses it.
        if source.bytes() == 0 || (source.address(), source.pitches) == (target.address(), target.pitches) {
            return Ok(Self::nothing());
        }
        Ok(Self::transfer(Copy::new(&source, &target), Some(source), target))
    }

    /// Repeats a pattern over a window.
    pub fn fill(queue: &Queue, target: Window, pattern: &[u8]) -> Result<Self> {
        let size = pattern.len();
        require!(
            size.is_power_of_two() && size <= PATTERN_SIZE,
            InvalidValue,
            "no type has the pattern's size, {size}"
        );
        target.owner.iter().try_for_each(|owner| owner.check_usable_on(queue))?;
        let offset = target.address() - target.owner.as_ref().map_or(0, |owner| owner.address());
        require!(
            offset.is_multiple_of(size) && target.extent[0].is_multiple_of(size),
            InvalidValue,
            "the offset {offset} and the size {} must be multiples of the pattern's {size} bytes",
            target.extent[0]
        );
        if target.bytes() == 0 {
            return Ok(Self::nothing());
        }
        Ok(Self::transfer(Fill { walk: Walk::new([&target]), pattern: Pattern::new(pattern) }, None, target))
    }
}

/// Copies on this thread, into an object that no command knows yet.
pub fn copy_now(source: &Window, target: &Window) {
    let copy = Copy::new(source, target);
    copy.copy(0..copy.pieces());
}

/// Goes through `N` windows of one extent side by side.
#[derive(Clone)]
struct Walk<const N: usize> {
    extent: [usize; 3],
    starts: [(usize, Pitches); N],
    /// Whether so much is written that it should go round the caches.
    streams: bool,
}

impl<const N: usize> Walk<N> {
    fn new(windows: [&Window; N]) -> Self {
        let [mut width, mut rows, mut slices] = windows[0].extent;
        if rows == 1 || windows.iter().all(|window| window.pitches.row == width) {
            (width, rows) = (width * rows, 1);
            if windows.iter().all(|window| window.pitches.slice == width) {
                (width, slices) = (width * slices, 1);
            }
        }
        let starts = windows.map(|window| (window.address(), window.pitches));
        Self { extent: [width, rows, slices], starts, streams: bytes::should_stream(width, N * windows[0].bytes()) }
    }

    fn bytes(&self) -> usize {
        self.extent.iter().product()
    }

    fn pieces(&self) -> u64 {
        self.bytes().div_ceil(PIECE) as u64
    }

    fn estimate(&self) -> Duration {
        let rows = self.extent[1] * self.extent[2];
        Duration::from_nanos((self.bytes() / BYTES_PER_NANOSECOND + rows * NANOSECONDS_PER_ROW) as u64)
    }

    /// Gives the address in each window, and the length, of every run of consecutive bytes in some pieces.
    fn visit(&self, pieces: Range<u64>, visitor: impl Fn([*mut u8; N], usize)) {
        let [width, rows, _] = self.extent;
        let (mut at, end) = (pieces.start as usize * PIECE, (pieces.end as usize * PIECE).min(self.bytes()));
        let (mut x, mut y, mut z) =
            if at == 0 { (0, 0, 0) } else { (at % width, at / width % rows, at / width / rows) };
        while at < end {
            let length = (width - x).min(end - at);
            let address = |(start, pitches): (usize, Pitches)| start + x + y * pitches.row + z * pitches.slice;
            visitor(self.starts.map(address).map(std::ptr::with_exposed_provenance_mut), length);
            at += length;
            (x, y, z) = if y + 1 < rows { (0, y + 1, z) } else { (0, 0, z + 1) };
        }
    }
}

#[derive(Clone)]
struct Copy {
    walk: Walk<2>,
    /// The host may read a buffer into a part of the memory that the buffer uses. Such a copy is one piece.
    may_overlap: bool,
}

impl Copy {
    fn new(source: &Window, target: &Window) -> Self {
        let involves_host = source.owner.is_none() || target.owner.is_none();
        let may_overlap = involves_host && source.address() < target.end() && target.address() < source.end();
        Self { walk: Walk::new([source, target]), may_overlap }
    }

    fn copy(&self, pieces: Range<u64>) {
        let pieces = if self.may_overlap { 0..self.walk.pieces() } else { pieces };
        let streams = self.walk.streams && !self.may_overlap;
        // SAFETY: each run lies inside its window, whose object the command keeps alive or the host vouches for.
        self.walk.visit(pieces, |[source, target], length| unsafe { bytes::copy(source, target, length, streams) });
    }
}

impl Task for Copy {
    fn pieces(&self) -> u64 {
        if self.may_overlap { 1 } else { self.walk.pieces() }
    }

    fn estimate(&self) -> Option<Duration> {
        Some(self.walk.estimate())
    }

    fn duplicate(&self) -> Option<Box<dyn Task>> {
        Some(Box::new(self.clone()))
    }

    fn run(&self, pieces: Range<u64>) -> Result<()> {
        self.copy(pieces);
        Ok(())
    }
}

#[derive(Clone)]
struct Fill {
    walk: Walk<1>,
    pattern: Pattern,
}

impl Task for Fill {
    fn pieces(&self) -> u64 {
        self.walk.pieces()
    }

    fn estimate(&self) -> Option<Duration> {
        Some(self.walk.estimate() / 2)
    }

    fn duplicate(&self) -> Option<Box<dyn Task>> {
        Some(Box::new(self.clone()))
    }

    fn run(&self, pieces: Range<u64>) -> Result<()> {
        // SAFETY: each run lies inside the window, whose object the command keeps alive.
        self.walk.visit(pieces, |[target], length| unsafe { self.pattern.fill(target, length, self.walk.streams) });
        Ok(())
    }
}
