//! Code that settles the usual probes inside the kernel, several times faster than a call of the checker.
//!
//! An access is usual if it is inside an object that is known and allows it, covers whole cells of history, has only
//! initialised bytes, and is ordered after every earlier access that could clash. The shortcut then notes it as the
//! checker would. It changes nothing for any other, and leaves all judging to the checker.

use super::board::{ALL_SET, Entry, Head, MOST_BYTES};
use super::races::{CELL_SIZE, Face, READS, Stamp, TIME_SHIFT, WRITE};
use super::{Check, Described, Instrumented, Manner};
use crate::ir::*;
use std::mem::offset_of;

const MOST_CELLS: u64 = 4;

pub struct Shortcuts<'a> {
    pub module: &'a Module,
    pub kernel: &'a Instrumented,
    /// The address of the checker's board.
    pub board: Value,
    /// The work-item's local linear id.
    pub item: Value,
    pub location: Location,
    /// Accesses get none.
    pub is_sparing: bool,
}

/// An access that may turn out to be usual.
struct Candidate {
    object: ObjectId,
    offset: Value,
    access: Described,
    writes: bool,
    cell_size: Option<u64>,
    /// Of what is written.
    shadows: Values,
}

fn word(out: &mut NodeBuilder, base: Value, offset: usize) -> Value {
    let address = out.offset(base, offset as i64);
    out.restore(address, Scalar::I64.into())
}

fn set_word(out: &mut NodeBuilder, base: Value, offset: usize, value: Value) {
    let address = out.offset(base, offset as i64);
    out.save(address, value);
}

fn or(out: &mut NodeBuilder, a: Value, b: Value) -> Value {
    out.binary(Binary::Or, a, b)
}

impl Shortcuts<'_> {
    /// Gives the probe's results, of which there are this many. `ask` calls the checker.
    pub fn probe<E: Emit>(
        &self,
        emitter: &mut E,
        probe: Probe,
        number: u32,
        args: &[Value],
        results: usize,
        ask: impl FnOnce(&mut E) -> Values,
    ) -> Values {
        let out = emitter.out();
        let is_unsettled = match probe {
            Probe::Arrive => return self.arrive(out, args[0]),
            Probe::Resume => self.resume(out),
            Probe::Read | Probe::Write => match self.candidate(out, probe == Probe::Write, number, args) {
                Some(candidate) => self.access(out, &candidate),
                None => return ask(emitter),
            },
            _ => return ask(emitter),
        };
        let clean = Values::from_elem(out.int(Scalar::I32, 0), results);
        emitter.branch(is_unsettled, true, ask, |_| clean)
    }

    fn arrive(&self, out: &mut NodeBuilder, fences: Value) -> Values {
        let (waiting, one) = (word(out, self.board, offset_of!(Head, waiting)), out.int(Scalar::I32, 1));
        let flag = out.add_values(waiting, self.item);
        out.write(flag, Element::U8, one);
        let (earlier, fences) = (word(out, self.board, offset_of!(Head, fences)), out.reinterpret(fences, Scalar::I64));
        let common = out.and(earlier, fences);
        set_word(out, self.board, offset_of!(Head, fences), common);
        Values::new()
    }

    /// Whether this is the first work-item to go on. The checker then says how many follow.
    fn resume(&self, out: &mut NodeBuilder) -> Value {
        let leaving = word(out, self.board, offset_of!(Head, leaving));
        let fewer = out.offset(leaving, -1);
        set_word(out, self.board, offset_of!(Head, leaving), fewer);
        out.compare_with(Compare::Eq, leaving, 0)
    }

    fn candidate(&self, out: &NodeBuilder, writes: bool, number: u32, args: &[Value]) -> Option<Candidate> {
        let (object, access) = (ObjectId(out.constant(args[0])? as u32), Described::from_bits(number));
        if self.is_sparing || matches!(self.module.storage(object), Storage::Anywhere | Storage::Private { .. }) {
            return None;
        }
        if writes && access.manner == Manner::Atomic {
            return None;
        }
        let (size, cell_size) = (access.element * access.count, self.kernel.cell_sizes[object.index()]);
        let shadows = if writes { args[2 + access.count as usize..].into() } else { Values::new() };
        (size <= MOST_BYTES && cell_size.is_none_or(|cell| size % cell == 0 && size / cell <= MOST_CELLS))
            .then_some(Candidate { object, offset: args[1], access, writes, cell_size, shadows })
    }

    fn entry(&self, out: &mut NodeBuilder, object: ObjectId, field: usize) -> Value {
        word(out, self.board, size_of::<Head>() + size_of::<Entry>() * object.index() + field)
    }

    /// Notes the access if it is usual, and gives whether it is not.
    fn access(&self, out: &mut NodeBuilder, candidate: &Candidate) -> Value {
        let &Candidate { object, offset, access, writes, cell_size, .. } = candidate;
        let room = if writes { offset_of!(Entry, writable) } else { offset_of!(Entry, readable) };
        let room = self.entry(out, object, room);
        let limit = out.offset(room, 1 - (access.element * access.count) as i64);
        let limit = out.immediate(Binary::MaxS, limit, 0);
        let (is_outside, skew) = (
            out.compare(Compare::LeU, limit, offset),
            out.immediate(Binary::And, offset, cell_size.map_or(0, |size| size as i64 - 1)),
        );
        let is_skewed = out.compare_with(Compare::Ne, skew, 0);
        let is_misplaced = or(out, is_outside, is_skewed);
        unless(out, is_misplaced, |out| {
            let (flags, cells) = (self.flags(out, candidate), self.cells(out, candidate));
            let mut is_unusual = out.boolean(false);
            for &(address, element) in flags.iter().filter(|_| !writes) {
                let found = out.read(address, element, 1);
                let has_gap = out.compare_with(Compare::Ne, found, (ALL_SET >> (64 - 8 * element.size())) as i64);
                is_unusual = or(out, is_unusual, has_gap);
            }
            for &shadow in &candidate.shadows {
                let is_unset = out.compare_with(Compare::Ne, shadow, 0);
                is_unusual = or(out, is_unusual, is_unset);
            }
            let present = self.present(out, object);
            // With sub-groups' barriers, it is for the checker to choose between readers.
            let reads = &READS[..if writes { 2 } else { self.kernel.has_sub_group_barriers.into() }];
            for &cell in &cells {
                for &at in [WRITE].iter().chain(reads) {
                    let may_race = present.is_unordered(out, cell, at);
                    is_unusual = or(out, is_unusual, may_race);
                }
            }
            unless(out, is_unusual, |out| {
                for &(address, element) in flags.iter().filter(|_| writes) {
                    let set = out.int(element.scalar(), ALL_SET as i64);
                    out.write(address, element, set);
                }
                cells.iter().for_each(|&cell| self.stamp(out, candidate, &present, cell));
                out.boolean(false)
            })
        })
    }

    /// The addresses of the access's flags, in pieces of these sizes.
    fn flags(&self, out: &mut NodeBuilder, candidate: &Candidate) -> Vec<(Value, Element)> {
        if !self.kernel.checks.has(Check::Uninitialised) {
            return Vec::new();
        }
        let [start, mask] = [offset_of!(Entry, flags), offset_of!(Entry, flag_mask)]
            .map(|field| self.entry(out, candidate.object, field));
        let distance = out.and(candidate.offset, mask);
        let (start, size) = (out.add_values(start, distance), candidate.access.element * candidate.access.count);
        let fits = |element: &Element| size % element.size() == 0;
        let element = [Element::I64, Element::I32, Element::U16].into_iter().find(fits).unwrap_or(Element::U8);
        (0..size as i64).step_by(element.size() as usize).map(|at| (out.offset(start, at), element)).collect()
    }

    /// The addresses of the access's cells.
    fn cells(&self, out: &mut NodeBuilder, &Candidate { object, offset, access, cell_size, .. }: &Candidate) -> Values {
        let Some(size) = cell_size else { return Values::new() };
        let start = self.entry(out, object, offset_of!(Entry, cells));
        let distance = out.immediate(Binary::Mul, offset, CELL_SIZE as i64 / size as i64);
        let first = out.add_values(start, distance);
        (0..access.element * access.count / size)
            .map(|cell| out.offset(first, cell as i64 * CELL_SIZE as i64))
            .collect()
    }

    fn present(&self, out: &mut NodeBuilder, object: ObjectId) -> Present {
        let is_local = self.module.is_in_frame(object);
        let face = offset_of!(Head, faces) + size_of::<Face>() * usize::from(is_local);
        let mut field = |field| word(out, self.board, face + field);
        // Other groups have other local memory.
        let others = (!is_local).then(|| [offset_of!(Face, others), offset_of!(Face, other_count)].map(&mut field));
        let interval = field(offset_of!(Face, interval));
        let phase = field(offset_of!(Face, phase));
        Present { others, interval, time: out.add_values(phase, self.item) }
    }

    fn stamp(&self, out: &mut NodeBuilder, candidate: &Candidate, present: &Present, cell: Value) {
        let whole_cell = (1 << candidate.cell_size.unwrap_or(0)) - 1;
        let time = out.immediate(Binary::Shl, present.time, TIME_SHIFT.into());
        let rest = Stamp::new(0, self.location, candidate.access.manner).0 | whole_cell;
        let stamp = out.immediate(Binary::Or, time, rest as i64);
        let place = if candidate.writes {
            out.long(WRITE as u64)
        } else {
            let [first, second] = READS.map(|at| out.long(at as u64));
            let keeps_first = present.is_unordered(out, cell, READS[0]);
            out.select(keeps_first, second, first)
        };
        let address = out.add_values(cell, place);
        out.save(address, stamp);
    }
}

/// A clock's face, and the work-item's time.
struct Present {
    others: Option<[Value; 2]>,
    interval: Value,
    time: Value,
}

impl Present {
    /// Of one of a cell's stamps. It takes no account of sub-groups' barriers, and so errs towards the checker.
    fn is_unordered(&self, out: &mut NodeBuilder, cell: Value, at: usize) -> Value {
        let stamp = word(out, cell, at);
        let time = out.immediate(Binary::ShrU, stamp, TIME_SHIFT.into());
        let (is_recent, is_foreign) =
            (out.compare(Compare::LeU, self.interval, time), out.compare(Compare::Ne, time, self.time));
        let is_neighbour = out.and(is_recent, is_foreign);
        let Some([first, count]) = self.others else { return is_neighbour };
        let position = out.binary(Binary::Sub, time, first);
        let is_of_other_group = out.compare(Compare::LtU, position, count);
        or(out, is_neighbour, is_of_other_group)
    }
}

/// True if the condition holds, as it seldom does, and else what `otherwise` gives.
fn unless(out: &mut NodeBuilder, condition: Value, otherwise: impl FnOnce(&mut NodeBuilder) -> Value) -> Value {
    out.branch(condition, true, |out| [out.boolean(true)][..].into(), |out| [otherwise(out)][..].into())[0]
}
