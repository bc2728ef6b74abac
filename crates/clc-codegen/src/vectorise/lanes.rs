//! Operations across a sub-group, in code whose vectors are sub-groups.

use super::*;
use crate::ir::evaluate::evaluate;

impl Vectoriser<'_> {
    pub fn cross_lanes(&mut self, value: Value) {
        let (node, result) = (&self.function[value], self.function.results(value).next().expect("it has a result"));
        let operand = self.vector(node.args[0]);
        let form = match node.op {
            Op::Combine(span, op) => self.combine(span, op, operand, node.args[1]),
            Op::Borrow => self.borrow(operand, node.args[1]),
            _ => {
                let holds = self.out.and(self.mask, operand);
                self.out.pure(Op::Bits, &[holds], Scalar::I64.into())
            }
        };
        if self.shape(result).is_uniform() && self.out.ty(form).is_vector() {
            let first = self.out.long(0);
            let scalar = self.in_lane(form, first);
            return self.define_both(result, scalar, form);
        }
        self.define(result, form);
    }

    /// Each lane takes the lane of `a` that `source` names. Those of `b` follow.
    fn shuffle(&mut self, a: Value, b: Value, source: impl Fn(u8) -> u8) -> Value {
        self.out.shuffle(a, b, (0..self.lanes).map(source).collect())
    }

    fn combine(&mut self, span: Span, op: Binary, operand: Value, cluster: Value) -> Value {
        let (ty, lanes, cluster) = (self.out.ty(operand), self.lanes, self.vector(cluster));
        let identity = self.out.leaf(Op::Const(op.identity(ty.scalar)), ty);
        let shift_up = |this: &mut Self, sum, by: u8| {
            this.shuffle(sum, identity, |lane| lane.checked_sub(by).unwrap_or(lanes + lane))
        };
        let mut sum = self.out.select(self.mask, operand, identity);
        if span == Span::Exclusive {
            sum = shift_up(self, sum, 1);
        }
        for distance in (0..lanes.ilog2()).map(|step| 1 << step) {
            sum = if span == Span::Cluster {
                let (other, reach) = (
                    self.shuffle(sum, sum, |lane| lane ^ distance),
                    self.out.int(self.out.ty(cluster), distance.into()),
                );
                let (both, is_inside) =
                    (self.out.binary(op, other, sum), self.out.compare(Compare::LtU, reach, cluster));
                self.out.select(is_inside, both, sum)
            } else {
                let earlier = shift_up(self, sum, distance);
                self.out.binary(op, earlier, sum)
            };
        }
        sum
    }

    fn borrow(&mut self, operand: Value, lane: Value) -> Value {
        let (ty, last) = (self.out.ty(operand), self.lanes - 1);
        let zero = self.out.int(ty, 0);
        let operand = self.out.select(self.mask, operand, zero);
        if let Some(sources) = (0..self.lanes).map(|own| self.known_in_lane(lane, own, 8)).collect::<Option<Vec<_>>>() {
            return self.shuffle(operand, operand, |own| sources[usize::from(own)] as u8 & last);
        }
        let source = self.held_like(lane, if self.shape(lane).is_uniform() { Shape::UNIFORM } else { Shape::Varying });
        let source = self.out.immediate(Binary::And, source, last.into());
        if !self.out.ty(source).is_vector() {
            let source = self.out.reinterpret(source, Scalar::I64);
            return self.in_lane(operand, source);
        }
        let (at, element) = (self.exchange([ty].into_iter())[0], Element::of(ty.scalar));
        self.put(at, operand);
        let place = [self.in_frame(at), self.out.int(self.out.ty(self.mask), 1), source];
        self.out.transfer(
            Transfer { spread: Spread::Indexed(element.size() as u32), ..Transfer::dense(element) },
            place,
            &[],
        )[0]
    }

    /// What a value is in one lane, if some levels of arithmetic make it from constants and the lane's number.
    fn known_in_lane(&self, value: Value, lane: u8, levels: u32) -> Option<u64> {
        let node = &self.function[value];
        match node.op {
            Op::Const(bits) => Some(bits),
            Op::WorkItem(Query::SubGroupLane, _) => Some(lane.into()),
            op => {
                let (from, levels) = (self.function.ty(*node.args.first()?).scalar, levels.checked_sub(1)?);
                let args: Option<Vec<_>> = node.args.iter().map(|&arg| self.known_in_lane(arg, lane, levels)).collect();
                evaluate(op, node.ty.scalar, from, &args?)
            }
        }
    }
}
