//! Splits each vector into registers.
//!
//! A register holds some 32-bit lanes, or as many `Bool` lanes, or half as many 64-bit lanes. An operation that has
//! any 64-bit type works on halves of the other registers. What the target still lacks is done lane by lane.

use super::*;
use crate::frame::SCRATCH;

pub struct Splitter<'a> {
    pub out: NodeBuilder,
    pub target: &'a Target,
    function: &'a Function,
    pub frame: Value,
    /// The lanes of a whole vector, and those of a register of 32-bit lanes.
    pub lanes: u8,
    pub register_lanes: u8,
    parts: Vec<Values>,
}

emits!(Splitter<'_>);

pub fn split(function: &Function, target: &Target, lanes: u8) -> Function {
    let mut out = NodeBuilder::like(function);
    let frame = out.param(Scalar::I64.into());
    let (register_lanes, parts) = (lanes.min(target.register_bytes / 4), vec![Values::new(); function.nodes.len()]);
    let mut this = Splitter { out, target, function, frame, lanes, register_lanes, parts };
    this.parts[function[Function::BODY].params[0].index()].push(frame);
    this.region(Function::BODY);
    this.out.finish(&[])
}

impl Splitter<'_> {
    pub fn lanes_for(&self, is_wide: bool) -> u8 {
        self.register_lanes >> u8::from(is_wide)
    }

    fn part_count(&self, ty: Type) -> usize {
        if ty.is_vector() { (self.lanes / self.lanes_for(ty.scalar.is_wide())).into() } else { 1 }
    }

    /// The `index`th run of this many lanes of a value. A scalar is the same in all.
    pub fn piece(&mut self, value: Value, index: u8, lanes: u8) -> Value {
        let Node { op, ty, .. } = self.function[value];
        let (piece, first) = (Type { lanes: lanes.min(ty.lanes), ..ty }, i32::from(index * lanes));
        match op {
            Op::Ramp { start, step } => {
                match step.checked_mul(first).and_then(|distance| distance.checked_add(start)) {
                    Some(start) => self.out.leaf(Op::Ramp { start, step }, piece),
                    None => {
                        let ramp = self.out.leaf(op, piece);
                        self.out.offset(ramp, i64::from(step) * i64::from(first))
                    }
                }
            }
            _ if op.is_constant() => self.out.leaf(op, piece),
            _ if !ty.is_vector() => self.parts[value.index()][0],
            _ if lanes == self.lanes_for(ty.scalar.is_wide()) => self.parts[value.index()][usize::from(index)],
            _ => self.out.pure(
                Op::Half { upper: index % 2 == 1 },
                &[self.parts[value.index()][usize::from(index / 2)]],
                piece,
            ),
        }
    }

    fn flatten(&mut self, values: &[Value]) -> Values {
        let mut parts = Values::new();
        for &value in values {
            let ty = self.function.ty(value);
            let lanes = self.lanes_for(ty.scalar.is_wide());
            parts.extend((0..self.part_count(ty) as u8).map(|index| self.piece(value, index, lanes)));
        }
        parts
    }

    fn unflatten(&mut self, values: impl IntoIterator<Item = Value>, mut parts: &[Value]) {
        for value in values {
            let (own, rest) = parts.split_at(self.part_count(self.function.ty(value)));
            (self.parts[value.index()], parts) = (own.into(), rest);
        }
    }

    pub fn join(&mut self, lower: Value, upper: Value) -> Value {
        let ty = self.out.ty(lower);
        self.out.pure(Op::Join, &[lower, upper], Type { lanes: 2 * ty.lanes, ..ty })
    }

    fn define(&mut self, value: Value, pieces: Values) {
        self.parts[value.index()] = match pieces.len() > self.part_count(self.function.ty(value)) {
            true => pieces.chunks(2).map(|pair| self.join(pair[0], pair[1])).collect(),
            false => pieces,
        };
    }

    fn region(&mut self, region: RegionId) -> Values {
        self.function[region].nodes.iter().for_each(|&value| self.node(value));
        self.flatten(&self.function[region].yields)
    }

    fn node(&mut self, value: Value) {
        let function = self.function;
        let node = &function[value];
        let results = match node.op {
            Op::If { then, otherwise, rare } => {
                let condition = self.piece(node.args[0], 0, 1);
                self.branch(condition, rare, |this| this.region(then), |this| this.region(otherwise))
            }
            Op::Loop { body, unroll } => {
                let first = self.flatten(&node.args);
                let params = self.out.open_loop(&first);
                self.unflatten(function[body].params.iter().copied(), &params);
                let yields = deeper(|| self.region(body));
                let (next, results) = yields[1..].split_at(first.len());
                self.out.close_loop(&first, yields[0], next, results, unroll)
            }
            Op::Read(transfer) | Op::Write(transfer) if function.ty(node.args[1]).is_vector() => {
                return self.split_transfer(value, transfer);
            }
            Op::Any | Op::Bits if function.ty(node.args[0]).is_vector() => {
                return self.parts[value.index()] = [self.reduce(node)][..].into();
            }
            Op::Shuffle(pattern) => return self.split_shuffle(value, &function.patterns[pattern as usize]),
            op if op.is_pure() => return self.split_pure(value, node),
            op => {
                let args = self.flatten(&node.args);
                self.out.node(op, &args, function.results(value).map(|result| function.ty(result)))
            }
        };
        self.unflatten(function.results(value), &results);
    }

    fn reduce(&mut self, node: &Node) -> Value {
        let mut parts = self.flatten(&node.args);
        if node.op == Op::Bits {
            for (part, first) in parts.iter_mut().zip((0..).step_by(self.register_lanes.into())) {
                let bits = self.out.pure(Op::Bits, &[*part], node.ty);
                *part = self.out.immediate(Binary::Shl, bits, first);
            }
        }
        while parts.len() > 1 {
            parts = parts.chunks(2).map(|pair| self.out.binary(Binary::Or, pair[0], pair[1])).collect();
        }
        if node.op == Op::Any { self.out.any(parts[0]) } else { parts[0] }
    }

    fn split_shuffle(&mut self, value: Value, pattern: &[u8]) {
        let node = &self.function[value];
        let (registers, lanes) = (self.flatten(&node.args), self.lanes_for(node.ty.scalar.is_wide()));
        let picks: Vec<_> = pattern.iter().map(|lane| (usize::from(lane / lanes), lane % lanes)).collect();
        self.parts[value.index()] = picks.chunks(lanes.into()).map(|picks| self.pick(&registers, picks)).collect();
    }

    fn split_pure(&mut self, value: Value, node: &Node) {
        let is_wide = node.args.iter().chain([&value]).any(|&value| self.function.ty(value).scalar.is_wide());
        let lanes = self.lanes_for(is_wide).min(node.ty.lanes);
        let piece = |index| {
            let args: Values = node.args.iter().map(|&arg| self.piece(arg, index, lanes)).collect();
            self.pure(node.op, &args, Type { lanes, ..node.ty })
        };
        let pieces = (0..node.ty.lanes / lanes).map(piece).collect();
        self.define(value, pieces);
    }

    fn pure(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let is_same_count = |count: Value| matches!(self.out[count].op, Op::Splat | Op::Const(_));
        let lacks_count =
            matches!(op, Op::Binary(op) if op.shifts() && !self.target.has_lane_shifts && !is_same_count(args[1]));
        if !ty.is_vector() || (!lacks_count && (self.target.has)(op, ty, self.out.ty(args[0]).scalar)) {
            return self.out.pure(op, args, ty);
        }
        let lanes: Vec<_> = args.iter().map(|&arg| self.take_apart(arg)).collect();
        let scalar =
            |lane: usize| self.out.pure(op, &lanes.iter().map(|arg| arg[lane]).collect::<Values>(), ty.scalar.into());
        let scalars: Values = (0..ty.lanes.into()).map(scalar).collect();
        self.put_together(&scalars)
    }

    fn in_scratch(&mut self, scalar: Scalar, lane: u8) -> Value {
        self.out.offset(self.frame, i64::from(SCRATCH) + i64::from(lane) * Element::of(scalar).size() as i64)
    }

    pub fn take_apart(&mut self, vector: Value) -> Values {
        let ty = self.out.ty(vector);
        if self.target.has_lane_moves || matches!(self.out[vector].op, Op::Splat | Op::Const(_) | Op::Ramp { .. }) {
            return (0..ty.lanes).map(|lane| self.out.pure(Op::Extract(lane), &[vector], ty.scalar.into())).collect();
        }
        let start = self.in_scratch(ty.scalar, 0);
        self.out.save(start, vector);
        let lane = |lane| {
            let address = self.in_scratch(ty.scalar, lane);
            self.out.restore(address, ty.scalar.into())
        };
        (0..ty.lanes).map(lane).collect()
    }

    pub fn put_together(&mut self, scalars: &[Value]) -> Value {
        let ty = self.out.ty(scalars[0]).scalar.lanes(scalars.len());
        if self.target.has_lane_moves {
            let first = self.out.splat(scalars[0], ty.lanes);
            return (1..)
                .zip(&scalars[1..])
                .fold(first, |vector, (lane, &scalar)| self.out.pure(Op::Insert(lane), &[vector, scalar], ty));
        }
        for (lane, &scalar) in (0..).zip(scalars) {
            let address = self.in_scratch(ty.scalar, lane);
            self.out.save(address, scalar);
        }
        let start = self.in_scratch(ty.scalar, 0);
        self.out.restore(start, ty)
    }

    fn split_transfer(&mut self, value: Value, transfer: Transfer) {
        let function = self.function;
        let args = &function[value].args;
        let has_wide_index = matches!(transfer.spread, Spread::Indexed(_)) && function.ty(args[2]).scalar.is_wide();
        let lanes = self.lanes_for(transfer.element.size() == 8 || has_wide_index);
        let mut results = vec![Values::new(); function[value].results as usize];
        for number in 0..self.lanes / lanes {
            let args: Values = args.iter().map(|&arg| self.piece(arg, number, lanes)).collect();
            let distance = if let Spread::Stride(stride) = transfer.spread {
                i64::from(stride) * i64::from(number * lanes)
            } else {
                0
            };
            let access = Move { transfer, address: self.out.offset(args[0], distance), mask: args[1], index: args[2] };
            results.iter_mut().zip(self.transfer(access, &args[3..])).for_each(|(pieces, piece)| pieces.push(piece));
        }
        function.results(value).zip(results).for_each(|(result, pieces)| self.define(result, pieces));
    }
}
