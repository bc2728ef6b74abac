//! Finds accesses by two work-items that nothing orders.
//!
//! Each work-item gets a number, its time, for each interval between barriers. Times only grow, so a comparison or two
//! tells whether an earlier access was by another group, or by another work-item in this interval. Each cell of memory
//! remembers one write and two reads: enough for one of the readers to differ from any writer.

use super::Manner;
use crate::ir::Location;
use memmap2::{MmapMut, MmapOptions};
use std::io;
use std::mem::offset_of;
use std::ops::Range;

pub const TIME_SHIFT: u32 = 24;
const LAST_TIME: u64 = u64::MAX >> TIME_SHIFT;
const LINE_SHIFT: u32 = 7;
const LINES: u32 = 1 << (TIME_SHIFT - LINE_SHIFT);
const MANNER_SHIFT: u32 = 4;
/// Marks a plain write that is kept among a cell's reads.
const IS_DISPLACED: u64 = 1 << 6;
/// The most bytes in a cell.
pub const WIDEST_CELL: u64 = 4;
/// A cell's size, and where its stamps are.
pub const CELL_SIZE: usize = size_of::<Cell>();
pub const WRITE: usize = offset_of!(Cell, write);
pub const READS: [usize; 2] = [offset_of!(Cell, reads), offset_of!(Cell, reads) + size_of::<Stamp>()];
/// More cells than this are given back after each launch.
const MOST_KEPT_BYTES: usize = 64 << 20;

thread_local! {
    static KEPT: std::cell::Cell<Option<Cells>> = const { std::cell::Cell::new(None) };
}

/// An access: its time, its line, its manner, and a bit for each byte of the cell that it covers. Zero is none.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Stamp(pub u64);

impl Stamp {
    #[inline]
    pub fn new(time: u64, location: Location, manner: Manner) -> Self {
        let line = if location.0 < LINES { location.0 } else { 0 };
        Self(time << TIME_SHIFT | u64::from(line << LINE_SHIFT | (manner as u32) << MANNER_SHIFT))
    }

    #[inline]
    fn time(self) -> u64 {
        self.0 >> TIME_SHIFT
    }

    pub fn location(self) -> Location {
        Location(self.0 as u32 >> LINE_SHIFT & (LINES - 1))
    }

    pub fn manner(self) -> Manner {
        Manner::from_bits(self.0 as u32 >> MANNER_SHIFT)
    }

    /// Whether a write would clash with an access that nothing orders it with. Reading a volatile value that atomics
    /// change is how OpenCL 1.x loads it atomically.
    fn clashes_with(self, other: Self, other_writes: bool) -> bool {
        let is_atomic = other.manner() == Manner::Atomic || (other.manner() == Manner::Volatile && !other_writes);
        self.0 & other.0 & ((1 << WIDEST_CELL) - 1) != 0 && !(is_atomic && self.manner() == Manner::Atomic)
    }
}

/// The time in local or in global memory.
pub struct Clock {
    group_size: u64,
    sub_group_size: u64,
    is_local: bool,
    /// All before this belongs to earlier launches.
    start: u64,
    /// All before this is ordered before the present.
    floor: u64,
    /// The first times of the present group and interval, and of every group so far.
    group: u64,
    interval: u64,
    groups: Vec<u64>,
    /// The first time since the last barrier of any kind, and for each sub-group since the last of its own.
    phase: u64,
    fenced: Vec<u64>,
}

impl Clock {
    pub fn new(start: u64, group_size: u64, sub_group_size: u64, is_local: bool) -> Self {
        let (floor, group, interval, phase) = (start, start, start, start);
        let fenced = vec![0; group_size.div_ceil(sub_group_size) as usize];
        Self { group_size, sub_group_size, is_local, start, floor, group, interval, phase, fenced, groups: Vec::new() }
    }

    /// What `is_unordered` goes by, for compiled code.
    pub fn face(&self) -> Face {
        let others = self.floor.min(self.group)..self.group;
        Face {
            others: others.start,
            other_count: others.end - others.start,
            interval: self.interval,
            phase: self.phase,
        }
    }

    #[inline]
    pub fn time(&self, item: u64) -> u64 {
        self.phase + item
    }

    pub fn pass_barrier(&mut self) {
        self.pass_sub_group_barrier(&[]);
        self.interval = self.phase;
    }

    pub fn pass_sub_group_barrier(&mut self, sub_groups: &[usize]) {
        self.phase += self.group_size;
        sub_groups.iter().for_each(|&index| self.fenced[index] = self.phase);
        if self.phase + self.group_size > LAST_TIME {
            self.floor = u64::MAX;
        }
    }

    pub fn begin_group(&mut self) {
        self.floor = if self.is_local { self.phase + self.group_size } else { self.start };
        self.pass_barrier();
        self.group = self.interval;
        self.groups.push(self.group);
    }

    /// Orders everything so far before the rest of this group. That hides some races, and never makes one up.
    pub fn synchronise(&mut self) {
        self.floor = self.phase + self.group_size;
        self.pass_barrier();
    }

    #[inline]
    fn is_unordered(&self, earlier: Stamp, now: Stamp) -> bool {
        let time = earlier.time();
        let is_apart = || {
            let is_fenced = self.share_sub_group(earlier, now) && time < self.fenced[self.sub_group(now)];
            !is_fenced && !(now.time() - time).is_multiple_of(self.group_size)
        };
        let is_recent = || time >= self.phase || (time >= self.interval && is_apart());
        time >= self.floor && time != now.time() && (time < self.group || is_recent())
    }

    /// Of an access by the present group.
    fn sub_group(&self, stamp: Stamp) -> usize {
        ((stamp.time() - self.group) % self.group_size / self.sub_group_size) as usize
    }

    fn share_sub_group(&self, earlier: Stamp, now: Stamp) -> bool {
        earlier.time() >= self.group && self.sub_group(earlier) == self.sub_group(now)
    }

    /// The linear ids of the group and of the work-item in it.
    pub fn who(&self, stamp: Stamp) -> (u64, u64) {
        let group = self.groups.partition_point(|&start| start <= stamp.time()) - 1;
        (group as u64, (stamp.time() - self.groups[group]) % self.group_size)
    }
}

/// The times that may not be ordered with the present: those of other groups, and those of other work-items from
/// `interval` on.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Face {
    pub others: u64,
    pub other_count: u64,
    pub interval: u64,
    /// The time of the first work-item.
    pub phase: u64,
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Cell {
    write: Stamp,
    reads: [Stamp; 2],
}

impl Cell {
    /// With whether it is really a write.
    #[inline]
    fn clashing_read(&self, clock: &Clock, now: Stamp) -> Option<(Stamp, bool)> {
        let mut reads = self.reads.into_iter().map(|read| (read, read.0 & IS_DISPLACED != 0));
        reads.find(|&(read, is_write)| clock.is_unordered(read, now) && now.clashes_with(read, is_write))
    }

    #[inline]
    fn add_read(&mut self, clock: &Clock, read: Stamp, now: Stamp) {
        let [first, second] = self.reads;
        if !clock.is_unordered(first, now) {
            self.reads[0] = read;
            return;
        }
        // Readers in two sub-groups are worth more than two in one, which a sub-group's barrier would both order.
        let spans_sub_groups = || clock.is_unordered(second, now) && !clock.share_sub_group(second, now);
        if !(clock.share_sub_group(first, now) && spans_sub_groups()) {
            self.reads[1] = read;
        }
    }
}

/// The earlier side of a race.
#[derive(Clone, Copy)]
pub struct Conflict {
    pub stamp: Stamp,
    pub is_write: bool,
    /// Of the cell.
    pub address: usize,
}

/// Which cells hold the accesses to some memory.
#[derive(Clone, Copy)]
pub struct History {
    start: usize,
    pub cell_size: u64,
    first: usize,
}

impl History {
    /// Takes its cells from those after the first `used`.
    pub fn new(bytes: Range<usize>, cell_size: u64, used: &mut usize) -> Self {
        let first = std::mem::replace(used, used.saturating_add(bytes.len().div_ceil(cell_size as usize)));
        Self { start: bytes.start, cell_size, first }
    }
}

/// The cells of all histories. Only the pages that are used take room. A thread's next launch has the same ones, and
/// starts at a later time instead of clearing them.
pub struct Cells {
    bytes: MmapMut,
    /// It is later than every stamp.
    pub time: u64,
}

impl Cells {
    pub fn new(count: usize) -> io::Result<Self> {
        let size = count.saturating_mul(CELL_SIZE);
        let kept = KEPT.try_with(|kept| kept.take()).ok().flatten();
        if let Some(cells) = kept.filter(|cells| cells.bytes.len() >= size && cells.time < LAST_TIME / 2) {
            return Ok(cells);
        }
        Ok(Self { bytes: MmapOptions::new().len(size).no_reserve_swap().map_anon()?, time: 1 })
    }

    pub fn keep(mut self, clocks: &[Clock]) {
        self.time = clocks.iter().map(|clock| clock.phase + clock.group_size).fold(self.time, u64::max);
        if self.bytes.len() <= MOST_KEPT_BYTES {
            // While a thread ends, they are unmapped instead.
            let _ = KEPT.try_with(|kept| kept.set(Some(self)));
        }
    }

    /// The address of the cell that starts at this address, if one does.
    pub fn address(&mut self, history: History, address: usize) -> Option<usize> {
        let (distance, size) = (address - history.start, history.cell_size as usize);
        (distance % size == 0).then(|| self.bytes.as_mut_ptr() as usize + (history.first + distance / size) * CELL_SIZE)
    }

    /// Gives each cell of some bytes to `visit`, with the access's stamp for it.
    #[inline]
    fn each_cell(
        &mut self,
        History { start, cell_size, first: base }: History,
        bytes: Range<usize>,
        now: Stamp,
        mut visit: impl FnMut(&mut Cell, Stamp) -> Option<(Stamp, bool)>,
    ) -> Option<Conflict> {
        let (mut at, end, mut found) = (bytes.start - start, bytes.end - start, None);
        let shift = cell_size.ilog2();
        while at < end {
            let index = at >> shift;
            let (first, next) = (index << shift, end.min((index + 1) << shift));
            let cell = bytemuck::from_bytes_mut(&mut self.bytes[(base + index) * CELL_SIZE..][..CELL_SIZE]);
            if let Some((stamp, is_write)) = visit(cell, Stamp(now.0 | ((1 << (next - first)) - (1 << (at - first))))) {
                found.get_or_insert(Conflict { stamp, is_write, address: start + at });
            }
            at = next;
        }
        found
    }

    #[inline]
    pub fn read(&mut self, history: History, clock: &Clock, bytes: Range<usize>, now: Stamp) -> Option<Conflict> {
        self.each_cell(history, bytes, now, |cell, now| {
            cell.add_read(clock, now, now);
            (clock.is_unordered(cell.write, now) && cell.write.clashes_with(now, false)).then_some((cell.write, true))
        })
    }

    /// Two plain writes of one value are no race, so `changes` is asked whether this one changes the memory.
    #[inline]
    pub fn write(
        &mut self,
        history: History,
        clock: &Clock,
        bytes: Range<usize>,
        now: Stamp,
        changes: impl Fn() -> bool,
    ) -> Option<Conflict> {
        self.each_cell(history, bytes, now, |cell, now| {
            let earlier = cell.write;
            if !clock.is_unordered(earlier, now) {
                cell.write = now;
                // Other work-items' atomics race with a plain write, though not with the atomic that follows it.
                let is_plain = earlier.manner() != Manner::Atomic && earlier.time() >= clock.floor;
                let may_race = || !clock.is_local || earlier.time() >= clock.interval;
                if now.manner() == Manner::Atomic && is_plain && may_race() {
                    let found = cell.clashing_read(clock, now);
                    cell.add_read(clock, Stamp(earlier.0 | IS_DISPLACED), now);
                    return found;
                }
            } else if now.clashes_with(earlier, true) && (earlier.manner() == Manner::Atomic || changes()) {
                return Some((earlier, true));
            }
            cell.clashing_read(clock, now)
        })
    }
}
