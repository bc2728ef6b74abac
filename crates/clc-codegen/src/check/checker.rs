//! Serves the probes of one launch, and words its findings.

use super::board::{Board, Entry, Passage, Split};
use super::races::{Cells, Clock, Conflict, History, Stamp};
use super::{Check, Contents, Described, GLOBAL_FENCE, Instrumented, LOCAL_FENCE, Manner, ORIGIN_SHIFT, Use, Watch};
use crate::frame;
use crate::geometry::coordinates;
use crate::host::{Call, Pointer};
use crate::ir::*;
use crate::launch::{Fault, FaultKind, lock};
use crate::vectorise::Row;
use crate::worker::Worker;
use rustc_hash::FxHashSet;
use std::io;
use std::ops::Range;
use std::sync::Arc;

/// What is known of an object's memory.
struct Place {
    /// For a private object, these count from the work-item's record.
    bytes: Range<usize>,
    space: Space,
    history: Option<History>,
    watch: Watch,
    /// Whether any access may be forbidden.
    is_restricted: bool,
}

impl Place {
    /// What compiled code, which assumes cells of this size or none, may do with the object by itself.
    fn entry(&self, cells: &mut Cells, cell_size: Option<u64>, writable: u64) -> Entry {
        let first_cell = self.history.map_or(Some(0), |history| cells.address(history, self.bytes.start));
        let is_as_assumed = self.history.map(|history| history.cell_size) == cell_size;
        let Some(cells) = first_cell.filter(|_| is_as_assumed && !matches!(self.space, Space::Private)) else {
            return Entry::default();
        };
        let Watch { is_read_only, is_write_only, contents, mappings } = &self.watch;
        let unless = |is_forbidden: bool, size: u64| if is_forbidden || !mappings.is_empty() { 0 } else { size };
        let (flags, flag_mask) = contents.as_ref().map_or((0, 0), |it| (it.address(self.bytes.clone()), usize::MAX));
        let (readable, writable) = (unless(*is_write_only, self.bytes.len() as u64), unless(*is_read_only, writable));
        Entry { readable, writable, cells, flags, flag_mask }
    }
}

/// An access that is inside its object.
struct Touch {
    /// It is `ANYWHERE` for shared memory that is no argument.
    object: ObjectId,
    place: usize,
    offset: u64,
    bytes: Range<usize>,
    element: usize,
    manner: Manner,
}

impl Touch {
    #[inline]
    fn element(&self, index: usize) -> Range<usize> {
        let start = self.bytes.start + index * self.element;
        start..start + self.element
    }
}

pub struct Checker<'a> {
    kernel: &'a Instrumented,
    /// One for each object, and then for each allocation of shared memory, if stored pointers are written through.
    places: Vec<Place>,
    cells: Cells,
    board: Board,
    /// For global and for local memory.
    clocks: [Clock; 2],
    group_size: [u64; 3],
    /// The global id of the group's first work-item.
    first: [u64; 3],
    /// For each site, the object in which it last found no value.
    origins: Vec<ObjectId>,
    seen: FxHashSet<(Check, Location, Location)>,
}

impl<'a> Checker<'a> {
    /// The worker's frame must be ready.
    pub fn new(worker: &Worker<'a>, kernel: &'a Instrumented) -> io::Result<Box<Self>> {
        let (frame, checks, module) = (worker.frame, kernel.checks, &worker.launch.kernel.module);
        let in_frame = frame.address(0u32) as usize..frame.get(frame::LIMIT) as usize;
        let own = checks.has(Check::Uninitialised).then(|| Contents::new(in_frame)).transpose()?.map(Arc::new);
        let place = |object: ObjectId| {
            let ((mut start, size), own) = (worker.extent(object), Watch { contents: own.clone(), ..Watch::default() });
            let (space, watch) = match *module.storage(object) {
                Storage::Private { .. } => {
                    start = worker.variant.needs.privates[object.index()].map_or(0, |private| private.start);
                    (Space::Private, own)
                }
                Storage::Local { .. } => (Space::Local, own),
                Storage::Argument(index) if module.parameters[index].memory == Memory::Local => (Space::Local, own),
                Storage::Argument(index) => {
                    (Space::Global, worker.launch.watches.get(index).cloned().unwrap_or_default())
                }
                Storage::Anywhere | Storage::Constant(_) | Storage::Variable(_) => (Space::Global, Watch::default()),
            };
            let is_restricted = watch.is_read_only || watch.is_write_only || !watch.mappings.is_empty();
            Place { bytes: start as usize..(start + size) as usize, space, history: None, watch, is_restricted }
        };
        let mut places: Vec<_> = (0..kernel.cell_sizes.len()).map(ObjectId::new).map(place).collect();
        if kernel.cell_sizes[ObjectId::ANYWHERE.index()].is_some() {
            places.extend(worker.launch.shared.iter().flat_map(|ranges| ranges.iter()).map(|&(start, size)| Place {
                bytes: start..start + size as usize,
                space: Space::Global,
                history: None,
                watch: Watch::default(),
                is_restricted: false,
            }));
        }
        let mut cells = Cells::new(give_histories(&mut places, kernel))?;
        let group_size = [0, 8, 16].map(|at| frame.get(frame::LOCAL + at));
        let entry = |(index, place): (usize, &Place)| {
            place.entry(&mut cells, kernel.cell_sizes[index], worker.room(ObjectId::new(index), true))
        };
        let board =
            Board::new(places[..kernel.cell_sizes.len()].iter().enumerate().map(entry), group_size.iter().product());
        frame.set(frame::BOARD, board.address());
        Ok(Box::new(Self {
            kernel,
            places,
            clocks: [false, true].map(|is_local| {
                Clock::new(cells.time, group_size.iter().product(), module.sub_group_size.into(), is_local)
            }),
            cells,
            board,
            group_size,
            first: [0; 3],
            origins: vec![ObjectId::ANYWHERE; worker.variant.needs.sites.len()],
            seen: FxHashSet::default(),
        }))
    }

    pub fn finish(self) {
        self.cells.keep(&self.clocks);
    }

    #[inline]
    pub fn serve(&mut self, call: &Call, probe: Probe, number: u32) {
        match probe {
            Probe::Read => self.read(call, number),
            Probe::Write => self.write(call, number),
            Probe::Update | Probe::Exchange => self.update(call, number, probe == Probe::Update),
            Probe::Fresh => {
                let place = &self.places[operand(call, 0) as usize];
                let record = call.worker.frame.get(frame::RECORD) as usize;
                let bytes = record + place.bytes.start..record + place.bytes.end;
                place.watch.contents.iter().for_each(|contents| contents.set(bytes.clone(), false));
            }
            Probe::Group => self.begin_group(call),
            Probe::Resume => self.pass_barrier(call, number == 1),
            Probe::Synchronise => self.move_clocks(u64::MAX, Clock::synchronise),
            Probe::Used => self.report_unset(call, operand(call, 0), || Use::PHRASES[number as usize].into()),
            Probe::Divisor => self.report(call, Check::Division, None, |_| "integer division by zero".into()),
            Probe::Aligned => self.report_misaligned(call, number),
            _ => unreachable!("{probe:?} is not for the host"),
        }
    }

    /// The local linear id of the work-item that is running.
    #[inline]
    fn item(&self, call: &Call) -> u64 {
        let id = |dimension: usize| call.worker.frame.get(frame::ITEM + 8 * dimension as u32) - self.first[dimension];
        id(0) + self.group_size[0] * (id(1) + self.group_size[1] * id(2))
    }

    fn begin_group(&mut self, call: &Call) {
        self.first = [0, 8, 16].map(|at| call.worker.frame.get(frame::ITEM + at));
        self.move_clocks(u64::MAX, Clock::begin_group);
        for place in self.places.iter().filter(|place| matches!(place.space, Space::Local)) {
            place.watch.contents.iter().for_each(|contents| contents.set(place.bytes.clone(), false));
        }
    }

    /// Moves those of the memory that these fences name.
    fn move_clocks(&mut self, fences: u64, step: impl Fn(&mut Clock)) {
        let clocks = self.clocks.iter_mut().zip([GLOBAL_FENCE, LOCAL_FENCE]);
        clocks.filter(|pair| fences & pair.1 != 0).for_each(|pair| step(pair.0));
        self.board.head().faces = self.clocks.each_ref().map(Clock::face);
    }

    fn pass_barrier(&mut self, call: &Call, is_of_sub_group: bool) {
        let sub_group_size = call.worker.launch.kernel.module.sub_group_size;
        let Passage { split, fences, teams } =
            self.board.open_barrier(if is_of_sub_group { sub_group_size.into() } else { usize::MAX });
        if let Some(Split { arrived, size, first_missing }) = split {
            self.report(call, Check::Barriers, None, |this| {
                let (team, place) = if is_of_sub_group { ("a sub-group", "call") } else { ("the group", "barrier") };
                let missing = this.name_item(call, this.first, first_missing as u64);
                format!("only {arrived} of {team}'s {size} work-items reach this {place}; work-item {missing} does not")
            });
        }
        self.move_clocks(fences, |clock| {
            if is_of_sub_group { clock.pass_sub_group_barrier(&teams) } else { clock.pass_barrier() }
        });
    }

    /// It is `None` for a stray access, which its guard reports.
    #[inline(always)]
    fn touch(&self, call: &Call, number: u32) -> Option<Touch> {
        let (Described { manner, element, count }, mut pointer) = (Described::from_bits(number), pointer(call));
        let (element, size) = (element as usize, (element * count) as usize);
        if pointer.object == ObjectId::ANYWHERE {
            pointer = call.check(pointer, size as u64)?;
        }
        let Pointer { object, mut offset, .. } = pointer;
        let (mut index, (objects, shared)) = (object.index(), self.places.split_at(self.kernel.cell_sizes.len()));
        if object == ObjectId::ANYWHERE {
            let allocation = shared.partition_point(|place| place.bytes.start as u64 <= offset).checked_sub(1)?;
            (index, offset) = (objects.len() + allocation, offset - shared[allocation].bytes.start as u64);
        } else if index >= objects.len() {
            return None;
        }
        let place = &self.places[index];
        let record = if matches!(place.space, Space::Private) { call.worker.frame.get(frame::RECORD) } else { 0 };
        (offset as usize <= place.bytes.len().checked_sub(size)?).then(|| {
            let start = place.bytes.start + (record + offset) as usize;
            Touch { object, place: index, offset, bytes: start..start + size, element, manner }
        })
    }

    /// Checks that the access is allowed, and ordered with all others.
    #[inline(always)]
    fn admit(&mut self, call: &Call, touch: &Touch, writes: bool, changes: impl Fn() -> bool) {
        let place = &self.places[touch.place];
        let is_restricted = place.is_restricted;
        if let Some(history) = place.history {
            let clock = &self.clocks[usize::from(matches!(place.space, Space::Local))];
            let now = Stamp::new(clock.time(self.item(call)), call.site.location, touch.manner);
            let (cells, bytes) = (&mut self.cells, touch.bytes.clone());
            let found = if writes {
                cells.write(history, clock, bytes, now, changes)
            } else {
                cells.read(history, clock, bytes, now)
            };
            if let Some(conflict) = found {
                self.report_race(call, touch, writes, conflict);
            }
        }
        if is_restricted {
            self.check_restrictions(call, touch, writes);
        }
    }

    /// The guard also drops and reports a write to memory that allows none.
    #[inline(always)]
    fn touch_to_write(&self, call: &Call, number: u32) -> Option<Touch> {
        self.touch(call, number)
            .filter(|touch| touch.object == ObjectId::ANYWHERE || call.worker.room(touch.object, true) > 0)
    }

    #[inline]
    fn read(&mut self, call: &Call, number: u32) {
        let Some(touch) = self.touch(call, number) else {
            return call.site.results.iter().for_each(|&row| call.set(row, 0, 0));
        };
        self.admit(call, &touch, false, || false);
        let contents = &self.places[touch.place].watch.contents;
        for (index, &row) in call.site.results.iter().enumerate() {
            let mut shadow = contents.as_ref().map_or(0, |contents| contents.missing(touch.element(index)));
            if shadow != 0 {
                self.origins[call.number] = touch.object;
                shadow |= ((self.kernel.variables.len() + call.number) as u32) << ORIGIN_SHIFT;
            }
            call.set(row, 0, shadow.into());
        }
    }

    #[inline]
    fn write(&mut self, call: &Call, number: u32) {
        let Some(touch) = self.touch_to_write(call, number) else { return };
        let count = touch.bytes.len() / touch.element;
        let differs = |index: usize| {
            let bytes = touch.element(index);
            // SAFETY: the element is inside one of the launch's objects.
            let old = unsafe { std::slice::from_raw_parts(bytes.start as *const u8, bytes.len()) };
            old != &operand(call, 2 + index).to_le_bytes()[..bytes.len()]
        };
        self.admit(call, &touch, true, || (0..count).any(differs));
        for index in 0..count {
            let (shadow, place) = (operand(call, 2 + count + index), &self.places[touch.place]);
            let is_published = touch.manner != Manner::Copy && matches!(place.space, Space::Global);
            let missing = match shadow {
                _ if touch.manner == Manner::Copy => shadow as u32,
                1.. if !is_published => u32::MAX,
                _ => 0,
            };
            place.watch.contents.iter().for_each(|contents| contents.set_missing(touch.element(index), missing));
            if shadow != 0 && is_published {
                self.report_unset(call, shadow, || format!("is written to {}", name(call, touch.object, touch.offset)));
            }
        }
    }

    fn update(&mut self, call: &Call, number: u32, needs_value: bool) {
        let Some(touch) = self.touch_to_write(call, number) else { return };
        self.admit(call, &touch, true, || true);
        let Some(contents) = &self.places[touch.place].watch.contents else { return };
        if contents.missing(touch.bytes.clone()) != 0 {
            contents.set(touch.bytes.clone(), true);
            if needs_value {
                self.report(call, Check::Uninitialised, None, |_| {
                    format!(
                        "an atomic function uses {}, which is uninitialised",
                        name(call, touch.object, touch.offset)
                    )
                });
            }
        }
    }

    #[inline(never)]
    fn check_restrictions(&mut self, call: &Call, touch: &Touch, writes: bool) {
        let watch = &self.places[touch.place].watch;
        let mapped = watch.mappings.iter().find(|it| it.forbids(&touch.bytes, writes)).map(|it| it.purpose());
        let access =
            || format!("{} {}", if writes { "write to" } else { "read of" }, name(call, touch.object, touch.offset));
        if if writes { watch.is_read_only } else { watch.is_write_only } {
            let why = if writes { "which is read-only" } else { "which is write-only" };
            self.report(call, Check::Access, None, |_| format!("{}, {why}", access()));
        }
        if let Some(purpose) = mapped {
            self.report(call, Check::Mapped, None, |_| {
                format!("{}, which the host has mapped for {purpose}", access())
            });
        }
    }

    #[cold]
    fn report_misaligned(&mut self, call: &Call, align: u32) {
        let Some(pointer) = call.check(pointer(call), 1) else { return };
        self.report(call, Check::Alignment, None, |_| {
            let (object, offset) = (&call.worker.launch.kernel.module.objects[pointer.object.index()], pointer.offset);
            let cause = if offset.is_multiple_of(align.into()) { ", which the object's start is not" } else { "" };
            format!("misaligned access at byte {offset} of {}: it must be aligned to {align} bytes{cause}", object.name)
        });
    }

    #[cold]
    fn report_race(&mut self, call: &Call, touch: &Touch, writes: bool, conflict: Conflict) {
        self.report(call, Check::Races, Some(conflict.stamp.location()), |this| {
            let is_local = matches!(this.places[touch.place].space, Space::Local);
            let (group, item) = this.clocks[usize::from(is_local)].who(conflict.stamp);
            let words = |at: u32| [0, 8, 16].map(|dimension| call.worker.frame.get(at + dimension));
            let (group, offset) = (coordinates(group, words(frame::GROUPS)), words(frame::OFFSET));
            let first = [0, 1, 2].map(|dimension| offset[dimension] + group[dimension] * this.group_size[dimension]);
            let action = |writes, manner| match (writes, manner) {
                (_, Manner::Atomic) => "atomic access",
                (true, _) => "write",
                (false, _) => "read",
            };
            format!(
                "data race on {} in {} memory: this {} conflicts with the {} at {} by work-item {}{}",
                name(call, touch.object, touch.offset + (conflict.address - touch.bytes.start) as u64),
                if is_local { "local" } else { "global" },
                action(writes, touch.manner),
                action(conflict.is_write, conflict.stamp.manner()),
                line(call, conflict.stamp.location()),
                this.name_item(call, first, item),
                if first == this.first { "" } else { " of another group" },
            )
        });
    }

    #[cold]
    fn report_unset(&mut self, call: &Call, shadow: u64, purpose: impl FnOnce() -> String) {
        let (origin, variables) = ((shadow >> ORIGIN_SHIFT) as usize, &self.kernel.variables);
        let ((object, location), verb) = match origin.checked_sub(variables.len()) {
            None => (variables[origin], "declared"),
            Some(site) if site < self.origins.len() => {
                ((self.origins[site], call.worker.variant.needs.sites[site].location), "read")
            }
            // A jump past an array's declaration leaves its twin with any contents.
            Some(_) => ((ObjectId::ANYWHERE, call.site.location), "read"),
        };
        self.report(call, Check::Uninitialised, Some(location), |_| {
            let name = match &*call.worker.launch.kernel.module.objects[object.index()].name {
                "" => "a temporary".into(),
                name => format!("'{name}'"),
            };
            format!("an uninitialised value {}; it comes from {name}, {verb} at {}", purpose(), line(call, location))
        });
    }

    /// The global id of a work-item in the group that starts at `first`.
    fn name_item(&self, call: &Call, first: [u64; 3], item: u64) -> String {
        let local = coordinates(item, self.group_size);
        call.name_item([0, 1, 2].map(|dimension| first[dimension] + local[dimension]))
    }

    /// Reports once for each line, or each pair of them.
    #[cold]
    fn report(&mut self, call: &Call, check: Check, other: Option<Location>, what: impl FnOnce(&Self) -> String) {
        let (here, there) = (call.site.location, other.unwrap_or_default());
        if !self.kernel.checks.has(check) || !self.seen.insert((check, here, there)) {
            return;
        }
        let (kind, mut lines) = (FaultKind::Found(check), [here, there].map(|location| line(call, location).clone()));
        lines.sort_by(|a, b| (a.line, &a.file).cmp(&(b.line, &b.file)));
        if lock(&self.kernel.reported).insert((kind, lines)) {
            let (related, message) = (other.map(|other| line(call, other).clone()), call.message(0, &what(self)));
            call.worker.launch.report().faults.push(Fault { kind, line: line(call, here).clone(), related, message });
        }
    }
}

/// One for each run of overlapping objects of which any may be written. It gives the number of their cells.
fn give_histories(places: &mut [Place], kernel: &Instrumented) -> usize {
    let is_shared = |&index: &usize| !matches!(places[index].space, Space::Private) && !places[index].bytes.is_empty();
    let mut shared: Vec<_> = (0..places.len()).filter(is_shared).collect();
    shared.sort_by_key(|&index| places[index].bytes.start);
    let cell_size =
        |&index: &usize| *kernel.cell_sizes.get(index).unwrap_or(&kernel.cell_sizes[ObjectId::ANYWHERE.index()]);
    let (mut used, mut rest) = (0, &shared[..]);
    while let Some(&first) = rest.first() {
        let (mut bytes, mut count) = (places[first].bytes.clone(), 1);
        while let Some(next) = rest.get(count).map(|&index| &places[index].bytes).filter(|next| next.start < bytes.end)
        {
            (bytes.end, count) = (bytes.end.max(next.end), count + 1);
        }
        let members = rest.split_off(..count).expect("they were counted");
        if let Some(size) = members.iter().filter_map(cell_size).min() {
            let history = History::new(bytes, size, &mut used);
            members.iter().for_each(|&index| places[index].history = Some(history));
        }
    }
    used
}

#[inline(always)]
fn operand(call: &Call, index: usize) -> u64 {
    match call.site.operands[1 + index] {
        Row::Constant(bits) => bits,
        Row::Linear(at, scalar, _) | Row::Vector(at, scalar) => call.worker.frame.get_as(at, scalar),
    }
}

#[inline(always)]
fn pointer(call: &Call) -> Pointer {
    Pointer { object: ObjectId(operand(call, 0) as u32), offset: operand(call, 1), lane: 0 }
}

fn line<'a>(call: &Call<'a, '_>, location: Location) -> &'a SourceLine {
    &call.worker.launch.kernel.module.lines[location.index()]
}

/// The element with this byte in it.
fn name(call: &Call, object: ObjectId, offset: u64) -> String {
    if object == ObjectId::ANYWHERE {
        return format!("byte {offset} of a shared allocation");
    }
    let (Object { name, element_size, storage }, size) =
        (&call.worker.launch.kernel.module.objects[object.index()], call.worker.extent(object).1);
    let is_array = size > *element_size || matches!(storage, Storage::Argument(_));
    if is_array { format!("{name}[{}]", offset / (*element_size).max(1)) } else { name.clone() }
}
