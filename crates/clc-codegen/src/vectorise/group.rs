//! The kernel's outer loops, and control flow that holds barriers.
//!
//! Such a branch or loop runs once for the work-group, in lockstep. If its condition may differ between work-items,
//! each has a flag in its record that says whether it takes part, and a region runs if any does. So every work-item
//! finishes a segment before any starts the next, whatever the program does.

use super::segments::{self, Segments};
use super::*;
use crate::frame;

/// Which work-items take part in a region.
#[derive(Clone, Copy)]
struct Flags {
    /// Where each vector's mask is in its record.
    in_record: u64,
    /// Where the frame says whether any of them is on.
    any: u64,
}

/// What ends a segment, for each work-item.
#[derive(Default)]
struct Ending {
    /// Each saved parameter or result, with the value that it gets.
    moves: Vec<(Value, Value)>,
    /// Flags to set where the work-item takes part and this condition, if any, has this value.
    flags: Vec<(Flags, Option<(Value, bool)>)>,
}

struct Group<'a> {
    segments: &'a Segments,
    /// The global id of its first work-item, and its size. Without groups, those of the box.
    first: [Value; 3],
    size: [Value; 3],
    /// For each region, whether the host or a callee may need to know what is running.
    is_watched: Vec<bool>,
}

impl Vectoriser<'_> {
    pub fn kernel(&mut self) {
        let segments = segments::analyse(self.context, self.function, self.shapes);
        self.memory.has_many_records = segments.has_cuts();
        for value in (0..self.saved.len()).filter(|&index| segments.is_saved[index]).map(Value::new) {
            let ty = self.held_type(value);
            self.saved[value.index()] = Some(take_room(&mut self.memory.record, ty));
        }
        let is_watched = self.function.summarise(|node| self.is_watched(node), |a, b| a || b);
        let first = [0, 8, 16].map(|at| self.word(frame::START + at));
        let size = [0, 1, 2].map(|dimension| {
            let end = self.word(frame::END + 8 * dimension as u32);
            let whole = if self.context.setting.without_groups { Query::GlobalSize } else { Query::GroupCount };
            match self.context.setting.facts.query(whole, dimension) {
                Some(1) => self.out.long(1),
                _ => self.out.binary(Binary::Sub, end, first[dimension]),
            }
        });
        let mut group = Group { segments: &segments, first, size, is_watched };
        if self.context.setting.without_groups {
            self.lockstep(&group, Function::BODY, None, Ending::default());
            return;
        }
        self.nest(&[(2, 1), (1, 1), (0, 1)], size, &mut [Value::default(); 3], None, &mut |this, position, _| {
            for dimension in 0..3 {
                let id = this.out.add_values(first[dimension], position[dimension]);
                this.item.group[dimension] = id;
                group.first[dimension] = this.first_of_group(id, dimension);
                group.size[dimension] = this.query(Query::LocalSize, dimension);
                if this.context.module.functions.len() > 1 || this.context.plan.is_one_row {
                    this.put(frame::GROUP + 8 * dimension as u32, id);
                }
            }
            if this.context.plan.is_one_row {
                let one = this.out.long(1);
                group.size =
                    [group.size.into_iter().fold(one, |all, size| this.out.binary(Binary::Mul, all, size)), one, one];
            }
            this.lockstep(&group, Function::BODY, None, Ending::default());
        });
    }

    pub fn first_of_group(&mut self, group: Value, dimension: usize) -> Value {
        let (size, offset) = (self.query(Query::LocalSize, dimension), self.query(Query::GlobalOffset, dimension));
        let before = self.out.binary(Binary::Mul, group, size);
        self.out.add_values(before, offset)
    }

    /// Nests a loop for each of these dimensions, with its step. `record`, if any, moves on
    /// after each call of `body`.
    fn nest(
        &mut self,
        dimensions: &[(usize, u8)],
        size: [Value; 3],
        position: &mut [Value; 3],
        record: Option<Value>,
        body: &mut impl FnMut(&mut Self, [Value; 3], Option<Value>),
    ) -> Option<Value> {
        let Some((&(dimension, step), inner)) = dimensions.split_first() else {
            body(self, *position, record);
            let size = self.word(frame::RECORD_SIZE);
            return record.map(|record| self.out.add_values(record, size));
        };
        let zero = self.out.long(0);
        if self.out.constant(size[dimension]).is_some_and(|size| size <= step.into()) {
            position[dimension] = zero;
            return self.nest(inner, size, position, record, body);
        }
        let first: Values = [zero].into_iter().chain(record).collect();
        let inside = self.out.open_loop(&first);
        position[dimension] = inside[0];
        let record = self.nest(inner, size, position, inside.get(1).copied(), body);
        let next: Values = [self.out.offset(inside[0], step.into())].into_iter().chain(record).collect();
        let again = self.out.compare(Compare::LtU, next[0], size[dimension]);
        self.out.close_loop(&first, again, &next, record.as_slice(), Unroll::Never).first().copied()
    }

    fn lockstep(&mut self, group: &Group, region: RegionId, active: Option<Flags>, ending: Ending) {
        let function = self.function;
        let mut rest = &function[region].nodes[..];
        while let Some(cut) = rest.iter().position(|&value| group.segments.is_cut(&function[value])) {
            let (before, value) = (&rest[..cut], rest[cut]);
            let results = match function[value].op {
                Op::If { then, otherwise, .. } => self.lockstep_branch(group, before, value, [then, otherwise], active),
                Op::Loop { body, .. } => deeper(|| self.lockstep_loop(group, before, value, body, active)),
                _ => {
                    self.segment(group, before, active, Ending::default());
                    Values::new()
                }
            };
            let common = function.results(value).filter(|result| group.segments.is_common[result.index()]);
            common.zip(results).for_each(|(result, form)| self.define(result, form));
            rest = &rest[cut + 1..];
        }
        self.segment(group, rest, active, ending);
    }

    fn new_flags(&mut self) -> Flags {
        let in_record = take_room(&mut self.memory.record, self.out.ty(self.mask));
        Flags { in_record, any: take_room(&mut self.memory.slots, Scalar::Bool.into()) }
    }

    /// Parts the values that flow to `targets` into those that are common, and moves for the others.
    fn flow(
        group: &Group,
        targets: impl IntoIterator<Item = Value>,
        values: &[Value],
    ) -> (Values, Vec<(Value, Value)>) {
        let (common, moves): (Vec<_>, _) =
            targets.into_iter().zip(values.iter().copied()).partition(|pair| group.segments.is_common[pair.0.index()]);
        (common.into_iter().map(|pair| pair.1).collect(), moves)
    }

    fn scalars(&mut self, values: &[Value]) -> Values {
        values.iter().map(|&value| self.scalar(value)).collect()
    }

    fn lockstep_branch(
        &mut self,
        group: &Group,
        before: &[Value],
        value: Value,
        arms: [RegionId; 2],
        active: Option<Flags>,
    ) -> Values {
        let (function, condition) = (self.function, self.function[value].args[0]);
        let arm = |this: &mut Self, region: RegionId, active| {
            let (common, moves) = Self::flow(group, function.results(value), &function[region].yields);
            this.lockstep(group, region, active, Ending { moves, flags: Vec::new() });
            this.scalars(&common)
        };
        if group.segments.is_common[condition.index()] {
            self.segment(group, before, active, Ending::default());
            let condition = self.scalar(condition);
            return self.branch(condition, false, |this| arm(this, arms[0], active), |this| arm(this, arms[1], active));
        }
        let sides = [(arms[0], true), (arms[1], false)].into_iter();
        let sides = sides.filter(|side| !function[side.0].nodes.is_empty() || function[value].results > 0);
        let sides: Vec<_> =
            sides.map(|(region, holds)| (region, (self.new_flags(), Some((condition, holds))))).collect();
        self.segment(
            group,
            before,
            active,
            Ending { moves: Vec::new(), flags: sides.iter().map(|side| side.1).collect() },
        );
        for (region, (flags, _)) in sides {
            let is_wanted = self.get(flags.any, Scalar::Bool);
            self.when(is_wanted, false, |this| arm(this, region, Some(flags)));
        }
        Values::new()
    }

    fn lockstep_loop(
        &mut self,
        group: &Group,
        before: &[Value],
        value: Value,
        body: RegionId,
        active: Option<Flags>,
    ) -> Values {
        let function = self.function;
        let (params, (repeat, next, results)) = (&function[body].params, function.loop_yields(body));
        let own = (!group.segments.is_common[repeat.index()]).then(|| self.new_flags());
        let (first, moves) = Self::flow(group, params.iter().copied(), &function[value].args);
        self.segment(group, before, active, Ending { moves, flags: own.iter().map(|&flags| (flags, None)).collect() });
        let first = self.scalars(&first);
        let common = params.iter().filter(|param| group.segments.is_common[param.index()]);
        common.zip(self.out.open_loop(&first)).for_each(|(&param, form)| self.define(param, form));
        let ((next, mut moves), (results, more)) =
            (Self::flow(group, params.iter().copied(), next), Self::flow(group, function.results(value), results));
        moves.extend(more);
        self.lockstep(
            group,
            body,
            own.or(active),
            Ending { moves, flags: own.iter().map(|&flags| (flags, Some((repeat, true)))).collect() },
        );
        let again = match own {
            Some(flags) => self.get(flags.any, Scalar::Bool),
            None => self.scalar(repeat),
        };
        let (again, next, results) = (self.unless_stopped(again, value), self.scalars(&next), self.scalars(&results));
        self.out.close_loop(&first, again, &next, &results, Unroll::Never)
    }

    fn is_watched(&self, node: &Node) -> bool {
        match node.op {
            Op::Call(_) | Op::Print(_) | Op::Probe(..) => true,
            Op::Loop { .. } => self.context.setting.stoppable,
            op => op.access().is_some_and(|access| !access.in_bounds || !self.shape(node.args[1]).is_scalar()),
        }
    }

    /// Tells the host and callees what is running.
    fn announce(&mut self, global: [Value; 3], record: Option<Value>) {
        [0, 8, 16].into_iter().zip(global).for_each(|(at, id)| self.put(frame::ITEM + at, id));
        record.into_iter().for_each(|record| self.put(frame::RECORD, record));
    }

    fn segment(&mut self, group: &Group, nodes: &[Value], active: Option<Flags>, mut ending: Ending) {
        let function = self.function;
        let is_watched = |nodes: &[Value]| {
            let mut nodes = nodes.iter().map(|&value| &function[value]);
            nodes.any(|node| self.is_watched(node) || node.op.regions().any(|region| group.is_watched[region.index()]))
        };
        let (common, own): (Vec<_>, Vec<_>) = nodes.iter().partition(|value| group.segments.is_common[value.index()]);
        let (is_common_watched, is_own_watched) = (is_watched(&common), is_watched(&own));
        if is_common_watched {
            self.announce(group.first, None);
        }
        common.into_iter().for_each(|value| self.node(value));
        ending.moves.retain(|&(to, from)| to != from && !function.is_undefined(from));
        if own.is_empty() && ending.moves.is_empty() && ending.flags.is_empty() {
            return;
        }
        let no = self.out.boolean(false);
        ending.flags.iter().for_each(|(flags, _)| self.put(flags.any, no));
        let (records, axis) = (self.word(frame::RECORDS), self.context.axis);
        let mut order: Vec<_> =
            (0..3).rev().filter(|&dimension| dimension != axis).map(|dimension| (dimension, 1)).collect();
        order.insert(if self.context.plan.is_by_columns { 1 } else { 2 }, (axis, self.lanes));
        let moving = group.segments.has_cuts().then_some(records);
        self.nest(&order, group.size, &mut [no; 3], moving, &mut |this, local, record| {
            let global = [0, 1, 2].map(|dimension| this.out.add_values(group.first[dimension], local[dimension]));
            this.item = Item { global, local, record: record.unwrap_or(records), ..this.item };
            if is_own_watched {
                this.announce(global, record);
            }
            let mask = match active {
                Some(flags) => {
                    this.flags_in_record(flags, |this, address| this.out.restore(address, this.out.ty(this.mask)))
                }
                None => this.tail_mask(local[axis], group.size[axis]),
            };
            let is_wanted = if active.is_some() { this.out.any(mask) } else { this.out.boolean(true) };
            let nobody = this.out.int(this.out.ty(mask), 0);
            let inner = if this.lanes == 1 { this.mask } else { mask };
            let cost = if group.segments.has_cuts() { u32::MAX } else { this.costs[Function::BODY.index()] };
            let run = |this: &mut Self| this.mostly_unmasked(inner, cost, |this| this.run_segment(&own, &ending));
            let masks = this.branch(is_wanted, false, run, |_| ending.flags.iter().map(|_| nobody).collect());
            for (&(flags, _), mask) in ending.flags.iter().zip(masks) {
                this.flags_in_record(flags, |this, address| this.out.save(address, mask));
                let (earlier, now) = (this.get(flags.any, Scalar::Bool), this.out.any(mask));
                let any = this.out.binary(Binary::Or, earlier, now);
                this.put(flags.any, any);
            }
        });
    }

    fn flags_in_record<R>(&mut self, flags: Flags, work: impl FnOnce(&mut Self, Value) -> R) -> R {
        let address = self.out.offset(self.item.record, flags.in_record as i64);
        work(self, address)
    }

    fn tail_mask(&mut self, position: Value, size: Value) -> Value {
        if !self.context.plan.has_tail {
            return self.mask;
        }
        let left = self.out.binary(Binary::Sub, size, position);
        let left = self.out.immediate(Binary::MinU, left, self.lanes.into());
        let (left, zero) = (self.out.convert(Convert::Narrow, left, Scalar::I32), self.out.int(Scalar::I32, 0));
        let (lane, left) = (self.spread(zero, 1), self.spread(left, 0));
        self.out.compare(Compare::LtS, lane, left)
    }

    /// Gives the masks for the ending's flags.
    fn run_segment(&mut self, nodes: &[Value], ending: &Ending) -> Values {
        for &value in nodes {
            self.node(value);
            for value in self.function.results(value).chain([value]) {
                if let Some(at) = self.saved[value.index()] {
                    let (address, form) = (self.out.offset(self.item.record, at as i64), self.held(value));
                    self.out.save(address, form);
                }
            }
        }
        let mut mask = |&(_, condition): &(Flags, Option<(Value, bool)>)| match condition {
            None => self.mask,
            Some((condition, holds)) => {
                let condition = self.vector(condition);
                if holds { self.out.and(self.mask, condition) } else { self.out.and_not(self.mask, condition) }
            }
        };
        let masks = ending.flags.iter().map(&mut mask).collect();
        // Every source is read before any target is written, since a parameter may be both.
        let forms: Values = ending.moves.iter().map(|&(to, from)| self.held_like(from, self.shape(to))).collect();
        for (&(to, _), mut form) in ending.moves.iter().zip(forms) {
            let address = self.out.offset(self.item.record, self.saved[to.index()].expect("a target is saved") as i64);
            let ty = self.out.ty(form);
            if ty.is_vector() && self.function[to].op == Op::Result && !self.is_full() {
                let earlier = self.out.restore(address, ty);
                form = self.out.select(self.mask, form, earlier);
            }
            self.out.save(address, form);
        }
        masks
    }
}
