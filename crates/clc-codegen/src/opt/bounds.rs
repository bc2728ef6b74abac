//! Finds an interval for each integer, and uses them to prove guards, branches and signs away.
//!
//! The intervals come from the launch, from the conditions of the branches around a node, and from loop counters.
//! Nothing is assumed of what is loaded, nor that arithmetic does not wrap. A proof holds only where its node stands,
//! so no later pass may move an access out of a branch.

use super::Setting;
use super::interval::Interval;
use super::rewrite::{Rewrite, Source, emits};
use crate::ir::*;
use smallvec::SmallVec;

/// How many levels of operands are looked at again, in the light of the branches around their use.
const REVISITED_LEVELS: u32 = 5;

struct Prover<'a> {
    out: NodeBuilder,
    module: &'a Module,
    setting: &'a Setting<'a>,
    function: &'a Function,
    intervals: Vec<Interval>,
    /// The intervals that the open branches have narrowed, as they were before.
    undo: Vec<(Value, Interval)>,
    /// What each region may yield.
    yielded: Vec<Vec<Option<Interval>>>,
}

emits!(Prover<'_>);

pub fn prove(module: &Module, function: &Function, setting: &Setting) -> Function {
    let initial = |node: &Node| match (node.op, node.ty.scalar) {
        (Op::Const(bits), Scalar::Bool) => Interval::new(bits as i64, bits as i64),
        (Op::Const(bits), scalar) if scalar.is_integer() => Interval::new(scalar.signed(bits), scalar.signed(bits)),
        (Op::WorkItem(query, dimension), _) => setting.facts.interval(query, dimension.into()),
        (Op::Argument { element, .. }, _) => Interval::of_element(element),
        (_, scalar) => Interval::all(scalar),
    };
    let mut this = Prover {
        out: NodeBuilder::like(function),
        module,
        setting,
        function,
        intervals: function.nodes.iter().map(initial).collect(),
        undo: Vec::new(),
        yielded: vec![Vec::new(); function.regions.len()],
    };
    let results = Rewrite::function(&mut this, function);
    this.out.finish(&results)
}

impl Rewrite for Prover<'_> {
    fn node(&mut self, source: &mut Source, value: Value) -> Values {
        let function = self.function;
        let node = &function[value];
        match node.op {
            Op::If { then, otherwise, .. } => {
                let copies = self.copy_if(source, value, |this, source, region| {
                    let start = this.undo.len();
                    this.assume(node.args[0], region == then, 8);
                    let copies = this.region(source, region);
                    this.yielded[region.index()] =
                        function[region].yields.iter().map(|&value| this.defined(value)).collect();
                    this.undo.drain(start..).rev().for_each(|(value, old)| this.intervals[value.index()] = old);
                    copies
                });
                for (index, result) in function.results(value).enumerate() {
                    let sides =
                        [then, otherwise].map(|region| self.yielded[region.index()].get(index).copied().flatten());
                    if let Some(hull) = sides.into_iter().flatten().reduce(Interval::hull) {
                        self.intervals[result.index()] = hull;
                    }
                }
                copies
            }
            Op::Loop { body, .. } => {
                self.bound_counters(source, node, body);
                let copies = self.copy(source, value);
                for (result, &yielded) in function.results(value).zip(function.loop_yields(body).2) {
                    self.intervals[result.index()] = self.interval(yielded);
                }
                copies
            }
            op if op.is_pure() => [self.value(source, value)][..].into(),
            mut op => {
                if let Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) = &mut op {
                    access.in_bounds = cfg!(feature = "unguarded") || self.is_inside(node, access.size());
                    function
                        .results(value)
                        .for_each(|result| self.intervals[result.index()] = Interval::of_element(access.element));
                }
                self.copy_as(source, value, op)
            }
        }
    }
}

impl Prover<'_> {
    fn interval(&self, value: Value) -> Interval {
        self.intervals[value.index()]
    }

    fn defined(&self, value: Value) -> Option<Interval> {
        (!self.function.is_undefined(value)).then(|| self.interval(value))
    }

    fn revisit(&self, value: Value, levels: u32) -> Interval {
        let node = &self.function[value];
        if levels == 0 || !node.op.is_pure() || node.args.iter().any(|&arg| self.function.ty(arg).scalar.is_float()) {
            return self.interval(value);
        }
        let args: SmallVec<[_; 3]> = node.args.iter().map(|&arg| self.revisit(arg, levels - 1)).collect();
        Interval::of(node.op, node.ty.scalar, &args)
            .map_or(self.interval(value), |found| found.meet(self.interval(value)))
    }

    fn is_inside(&self, node: &Node, size: u64) -> bool {
        let room = self
            .function
            .object(node.args[0])
            .and_then(|object| self.setting.facts.size(self.module, object, node.op.writes()));
        let last = room.and_then(|room| i64::try_from(room.checked_sub(size)?).ok());
        last.is_some_and(|last| self.revisit(node.args[1], REVISITED_LEVELS).is_inside(Interval::new(0, last)))
    }

    fn value(&mut self, source: &mut Source, value: Value) -> Value {
        let node = &self.function[value];
        let interval = self.revisit(value, 1);
        self.intervals[value.index()] = interval;
        if interval.low == interval.high && !node.ty.scalar.is_float() {
            return self.out.int(node.ty, interval.low);
        }
        let args: SmallVec<[_; 3]> = node.args.iter().map(|&arg| self.interval(arg)).collect();
        let are_natural = args.iter().all(|arg| arg.is_natural());
        let op = match node.op {
            Op::Convert(Convert::SignExtend | Convert::ZeroExtend) if interval.is_small() => {
                Op::Convert(Convert::ExtendSmall)
            }
            Op::Convert(Convert::UnsignedToFloat) if are_natural => Op::Convert(Convert::SignedToFloat),
            Op::Binary(Binary::DivS) if are_natural => Op::Binary(Binary::DivU),
            Op::Binary(Binary::RemS) if are_natural => Op::Binary(Binary::RemU),
            Op::Binary(op) => match Self::unchanged_operand(op, args[0], args[1]) {
                Some(index) => return source.get(&mut self.out, node.args[index]),
                None => node.op,
            },
            op => op,
        };
        if let Some(narrowed) = self.in_32_bits(source, op, node) {
            return narrowed;
        }
        self.copy_as(source, value, op)[0]
    }

    /// Work-item ids are 64 bits wide, which halves the lanes of whatever is computed from them.
    fn in_32_bits(&mut self, source: &mut Source, op: Op, node: &Node) -> Option<Value> {
        let gains = matches!(
            op,
            Op::Compare(_) | Op::Convert(Convert::SignedToFloat) | Op::Binary(Binary::DivU | Binary::RemU)
        );
        let fits = |&arg: &Value| self.function.ty(arg).scalar == Scalar::I64 && self.interval(arg).is_small();
        if !gains || !node.args.iter().all(fits) {
            return None;
        }
        let args = source.all(&mut self.out, &node.args);
        let args: Values = args.iter().map(|&arg| self.out.convert(Convert::Narrow, arg, Scalar::I32)).collect();
        let Op::Binary(op) = op else { return Some(self.out.pure(op, &args, node.ty)) };
        let result = self.out.binary(op, args[0], args[1]);
        node.args
            .iter()
            .all(|&arg| self.interval(arg).is_natural())
            .then(|| self.out.convert(Convert::ExtendSmall, result, Scalar::I64))
    }

    fn unchanged_operand(op: Binary, a: Interval, b: Interval) -> Option<usize> {
        let are_natural = a.is_natural() && b.is_natural();
        let lesser = (a.high <= b.low).then_some(0).or((b.high <= a.low).then_some(1));
        match op {
            Binary::MinS => lesser,
            Binary::MaxS => lesser.map(|index| 1 - index),
            Binary::MinU if are_natural => lesser,
            Binary::RemU if are_natural && a.high < b.low => Some(0),
            Binary::And
                if are_natural && b.low == b.high && (b.low as u64 + 1).is_power_of_two() && a.high <= b.low =>
            {
                Some(0)
            }
            _ => None,
        }
    }

    fn assume(&mut self, condition: Value, holds: bool, levels: u32) {
        let node = &self.function[condition];
        self.narrow(condition, Interval::new(holds.into(), holds.into()));
        match (node.op, holds) {
            (Op::Binary(Binary::And), true) | (Op::Binary(Binary::Or), false) if levels > 0 => {
                node.args.iter().for_each(|&arg| self.assume(arg, holds, levels - 1));
            }
            (Op::Binary(Binary::Xor), _) if self.function.negated(condition).is_some() => {
                self.assume(node.args[0], !holds, levels)
            }
            (Op::Compare(op), _) if self.function.ty(node.args[0]).scalar.is_integer() => {
                let (a, b) = (node.args[0], node.args[1]);
                let (op, a, b) = if holds { (op, a, b) } else { (op.inverse().expect("integers are ordered"), b, a) };
                let [first, second] = Interval::given(op, self.interval(a), self.interval(b));
                self.narrow(a, first);
                self.narrow(b, second);
            }
            _ => {}
        }
    }

    /// Also narrows what the value was made from, where that step did not wrap.
    fn narrow(&mut self, value: Value, to: Interval) {
        let (node, old) = (&self.function[value], self.interval(value));
        self.undo.push((value, old));
        self.intervals[value.index()] = old.meet(to);
        let (from, addend) = match (node.op, self.function.displaced(value)) {
            (Op::Convert(Convert::SignExtend | Convert::ZeroExtend | Convert::Narrow), _) => (node.args[0], 0),
            (Op::Binary(Binary::Add), (Some(base), addend)) if base != value => (base, i128::from(addend)),
            _ => return,
        };
        let changes_sign = node.op == Op::Convert(Convert::ZeroExtend) && !self.interval(from).is_natural();
        if !changes_sign
            && Interval::around(&self.interval(from).ends().map(|end| end + addend), node.ty.scalar).is_some()
            && let Some(before) = Interval::around(&to.ends().map(|end| end - addend), self.function.ty(from).scalar)
        {
            deeper(|| self.narrow(from, before));
        }
    }

    /// The comparisons that must all hold for a loop to repeat.
    fn conditions(&self, repeat: Value, levels: u32, found: &mut Vec<(Compare, Value, Value)>) {
        let node = &self.function[repeat];
        match node.op {
            Op::Compare(op) => found.push((op, node.args[0], node.args[1])),
            Op::Binary(Binary::And) if levels > 0 => {
                node.args.iter().for_each(|&arg| self.conditions(arg, levels - 1, found))
            }
            _ => {}
        }
    }

    /// Gives intervals to the parameters that step steadily, before the body is looked at.
    fn bound_counters(&mut self, source: &Source, node: &Node, body: RegionId) {
        let function = self.function;
        let (repeat, next, _) = function.loop_yields(body);
        let mut conditions = Vec::new();
        self.conditions(repeat, 4, &mut conditions);
        let steady = |value: Value| source.is_copied(value).then(|| self.interval(value));
        let counters: Vec<_> = function[body].params.iter().zip(next).zip(&node.args).collect();
        let step = |param: Value, next: Value| {
            let (a, b) = function.operands(Binary::Add, next)?;
            steady([(a, b), (b, a)].into_iter().find(|pair| pair.0 == param)?.1)
        };
        // The most steps that any counter takes before its condition fails.
        let most_steps = counters.iter().flat_map(|&((&param, &next), &first)| {
            let (first, step) = (self.interval(first), step(param, next));
            conditions.iter().filter_map(move |&(op, a, b)| {
                let is_up = a == next;
                let limit = steady(if is_up { b } else { a }).filter(|_| is_up || b == next)?;
                Self::count_steps(op, is_up, first, step?, limit, function.ty(param).scalar)
            })
        });
        let most_steps = most_steps.min_by_key(|found| found.0);
        let mut found = Vec::new();
        for &((&param, &next), &first) in &counters {
            let (first, scalar, next_node) = (self.interval(first), function.ty(param).scalar, &function[next]);
            let shrinks = matches!(next_node.op, Op::Binary(Binary::ShrS | Binary::ShrU | Binary::DivU))
                || function.with_constant(Binary::DivS, next).is_some_and(|(_, divisor)| scalar.signed(divisor) > 0);
            let mut interval = match (step(param, next), most_steps) {
                _ if shrinks && next_node.args[0] == param && first.is_natural() => Some(Interval::new(0, first.high)),
                (Some(step), Some((steps, _))) => {
                    let [low, high] = step.ends().map(|end| end.saturating_mul(steps));
                    Interval::around(
                        &[first.ends()[0].saturating_add(low.min(0)), first.ends()[1].saturating_add(high.max(0))],
                        scalar,
                    )
                }
                _ => None,
            };
            // Whatever the step, a value that goes round again has passed the conditions on it.
            for &(op, a, b) in &conditions {
                let all = Interval::all(scalar);
                let passed = match (steady(a), steady(b)) {
                    (None, Some(limit)) if a == next => Interval::given(op, all, limit)[0],
                    (Some(limit), None) if b == next => Interval::given(op, limit, all)[1],
                    _ => continue,
                };
                let steps = step(param, next).and_then(|step| {
                    Self::count_steps(op, a == next, first, step, steady(if a == next { b } else { a })?, scalar)
                });
                interval = Some(interval.unwrap_or(all).meet(steps.map_or(passed.hull(first), |found| found.1)));
            }
            // LLVM tests a counter before its step: `i < 63` in place of `i + 1 < 64`.
            for &(op, a, b) in conditions.iter().filter(|&&(op, a, b)| op != Compare::Ne && (a == param || b == param))
            {
                let steps = step(param, next).zip(steady(if a == param { b } else { a })).and_then(|(step, limit)| {
                    let moved = Interval::around(&[0, 1].map(|end| limit.ends()[end] + step.ends()[end]), scalar)?;
                    Self::count_steps(op, a == param, first, step, moved, scalar).filter(|_| limit.is_natural())
                });
                interval = steps.map(|found| interval.map_or(found.1, |known| known.meet(found.1))).or(interval);
            }
            found.extend(interval.filter(|_| scalar.is_integer()).map(|interval| (param, interval)));
        }
        found.into_iter().for_each(|(param, interval)| self.intervals[param.index()] = interval);
    }

    /// For a counter that steps towards a limit without wrapping: how often it may step, and its interval.
    fn count_steps(
        op: Compare,
        is_up: bool,
        first: Interval,
        step: Interval,
        limit: Interval,
        scalar: Scalar,
    ) -> Option<(i128, Interval)> {
        // Single steps from one side cannot miss the limit.
        let (op, is_up) = match (op, step.ends()) {
            (Compare::Ne, [1, 1]) if first.high < limit.low => (Compare::LtS, true),
            (Compare::Ne, [-1, -1]) if first.low > limit.high => (Compare::LtS, false),
            _ => (op, is_up),
        };
        let gap = match op.signed() {
            Compare::LtS => 1,
            Compare::LeS => 0,
            _ => return None,
        };
        let ([first_low, first_high], [step_low, step_high]) = (first.ends(), step.ends());
        let (low, high, least_step) = match is_up {
            true => (first_low, first_high.max(limit.ends()[1] - gap), step_low),
            false => (first_low.min(limit.ends()[0] + gap), first_high, -step_high),
        };
        let stepped = Interval::around(&[low + step_low.min(0), high + step_high.max(0)], scalar)?;
        let is_ordered = op == op.signed() || (stepped.is_natural() && limit.is_natural());
        (least_step > 0 && is_ordered).then(|| ((high - low) / least_step, Interval::new(low as i64, high as i64)))
    }
}
