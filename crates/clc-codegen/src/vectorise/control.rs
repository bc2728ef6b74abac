//! Regions without barriers: branches and loops, under masks where the lanes may disagree.

use super::*;
use crate::frame;

/// The most that a region may cost, for it to be run without asking if any lane wants it.
const UNTESTED_COST: u32 = 12;
const MOST_COPIED_COST: u32 = 200;

impl Vectoriser<'_> {
    pub fn region(&mut self, region: RegionId) {
        self.function[region].nodes.iter().for_each(|&value| self.node(value));
    }

    pub fn node(&mut self, value: Value) {
        let function = self.function;
        let node = &function[value];
        self.out.location = node.location;
        let results = match node.op {
            op if op.is_pure() => {
                // The vector of a value that is probably linear is left until something needs it.
                if self.shape(value).is_scalar() || self.shape(value) == Shape::Varying {
                    let form = self.compute(value, self.held_type(value).lanes);
                    self.define(value, form);
                }
                return;
            }
            Op::If { then, otherwise, rare } if self.shape(node.args[0]).is_uniform() => {
                let condition = self.scalar(node.args[0]);
                self.branch(condition, rare, |this| this.arm(value, then), |this| this.arm(value, otherwise))
            }
            Op::If { then, otherwise, rare } => self.divergent_branch(value, [(then, rare), (otherwise, false)]),
            Op::Loop { body, .. } => deeper(|| self.repeat(value, body)),
            Op::Load(access) | Op::Store(access) => self.access(node, access),
            Op::Atomic(op, access) => self.atomic(node, op, access),
            Op::Call(callee) => self.call(value, callee),
            Op::Host(index) => {
                self.remark(|this| {
                    format!(
                        "'{}' may be called for one work-item at a time",
                        this.context.module.host_functions[index as usize].name
                    )
                });
                self.ask_for_lanes(value, Request::Host(index))
            }
            Op::Print(index) => self.ask_for_lanes(value, Request::Print(index)),
            Op::Probe(probe, number) => self.probe(value, probe, number),
            Op::Fence => self.out.node(Op::Fence, &[], []),
            Op::Ballot | Op::Borrow | Op::Combine(..) => return self.cross_lanes(value),
            Op::Fresh(_) | Op::SubGroupBarrier => Values::new(),
            op => unreachable!("{op} is not part of a work-item's code"),
        };
        function.results(value).zip(results).for_each(|(result, form)| self.define(result, form));
    }

    fn arm(&mut self, branch: Value, region: RegionId) -> Values {
        self.region(region);
        self.held_for(self.function.results(branch), &self.function[region].yields)
    }

    /// Whether a region is cheap, and does nothing when all lanes are off.
    fn is_harmless(&self, region: RegionId) -> bool {
        let is_harmless = |node: &Node| match node.op {
            Op::Load(access) => access.in_bounds && self.context.plan.has_masks && self.is_dense(node, access),
            op => op.is_pure(),
        };
        self.costs[region.index()] <= UNTESTED_COST
            && self.function[region].nodes.iter().all(|&value| is_harmless(&self.function[value]))
    }

    /// Whether a condition only changes at a few places along a row, as a test of an id against a size does.
    fn is_coherent(&self, condition: Value, levels: u32) -> bool {
        let node = &self.function[condition];
        match node.op {
            _ if self.shape(condition).is_uniform() => true,
            Op::Compare(op) => op != Compare::Eq && node.args.iter().all(|&arg| self.shape(arg) != Shape::Varying),
            Op::Binary(_) => levels > 0 && node.args.iter().all(|&arg| self.is_coherent(arg, levels - 1)),
            _ => false,
        }
    }

    /// Runs code of this cost under a mask that is usually full, with a copy that needs none if that is affordable.
    pub fn mostly_unmasked(&mut self, mask: Value, cost: u32, work: impl Fn(&mut Self) -> Values) -> Values {
        if cost > MOST_COPIED_COST || !self.is_full() || self.context.setting.effort != crate::Effort::Full {
            return self.with_mask(mask, work);
        }
        let off = self.out.not(mask);
        let is_any_off = self.out.any(off);
        self.branch(is_any_off, false, |this| this.with_mask(mask, &work), &work)
    }

    fn divergent_branch(&mut self, value: Value, arms: [(RegionId, bool); 2]) -> Values {
        let condition = self.vector(self.function[value].args[0]);
        let masks = [self.out.and(self.mask, condition), self.out.and_not(self.mask, condition)];
        // Work-groups that cooperate are short, so their masks are seldom full.
        let is_coherent = !self.memory.has_many_records && self.is_coherent(self.function[value].args[0], 3);
        let [first, second] = [0, 1].map(|side| {
            let ((region, rare), mask) = (arms[side], masks[side]);
            let is_wanted = if !rare && self.is_harmless(region) { self.out.boolean(true) } else { self.out.any(mask) };
            let touches_memory = self.function[region].nodes.iter().any(|&value| !self.function[value].op.is_pure());
            let cost = if is_coherent && touches_memory && !rare { self.costs[region.index()] } else { u32::MAX };
            self.when(is_wanted, rare, |this| this.mostly_unmasked(mask, cost, |this| this.arm(value, region)))
        });
        let merge = |(index, (a, b))| match arms.map(|arm| self.shape(self.function[arm.0].yields[index])) {
            [_, Shape::Undefined] => a,
            [Shape::Undefined, _] => b,
            _ => self.out.select(condition, a, b),
        };
        first.into_iter().zip(second).enumerate().map(merge).collect()
    }

    fn repeat(&mut self, value: Value, body: RegionId) -> Values {
        let function = self.function;
        let (params, (repeat, next, results)) = (&function[body].params, function.loop_yields(body));
        let diverges = !self.shape(repeat).is_uniform();
        let mut first = self.held_for(params.iter().copied(), &function[value].args);
        // Lanes leave one by one, so the loop also carries those that are left, and the results of the others.
        if diverges {
            first.push(self.mask);
            first.extend(function.results(value).map(|result| self.out.undefined(self.held_type(result))));
        }
        let inside = self.out.open_loop(&first);
        params.iter().zip(&inside).for_each(|(&param, &form)| self.define(param, form));
        let mask = inside.get(params.len()).copied().unwrap_or(self.mask);
        self.with_mask(mask, |this| this.region(body));
        let mut next = self.held_for(params.iter().copied(), next);
        let mut results = self.held_for(function.results(value), results);
        let mut again = self.held(repeat);
        if diverges {
            for (result, &earlier) in results.iter_mut().zip(&inside[params.len() + 1..]) {
                *result = self.out.select(mask, *result, earlier);
            }
            let left = self.out.and(mask, again);
            next.push(left);
            next.extend_from_slice(&results);
            again = self.out.any(left);
        }
        let again = self.unless_stopped(again, value);
        self.out.close_loop(&first, again, &next, &results, Unroll::Never)
    }

    /// Whether a loop goes round again.
    pub fn unless_stopped(&mut self, again: Value, of: Value) -> Value {
        if !self.context.setting.stoppable {
            return again;
        }
        let mut location = self.function[of].location;
        self.function[of].op.regions().for_each(|body| {
            location = self.function[body].nodes.last().map_or(location, |&last| self.function[last].location);
        });
        self.out.location = location;
        let is_stopped = self.is_stopped();
        self.out.and_not(again, is_stopped)
    }

    /// Tells the host where the kernel is, if it is to stop.
    pub fn is_stopped(&mut self) -> Value {
        let flag = self.word(frame::STOP);
        let flag = self.out.read(flag, Element::U8, 1);
        let is_stopped = self.out.compare_with(Compare::Ne, flag, 0);
        self.when(is_stopped, true, |this| this.ask(Request::Stopped, &[], &[]));
        is_stopped
    }
}
