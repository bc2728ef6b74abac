//! Rewrites vectorised code into operations that a back end has instructions for, on types that fit its registers.

mod arithmetic;
mod division;
mod halves;
mod narrow;
mod schedule;
mod shuffles;
mod split;
mod sums;
mod transfers;

use crate::ir::*;
use crate::opt::rewrite::{Rewrite, Source, emits};
use crate::opt::{check, sweep};
use std::cell::OnceCell;

/// What a back end can do. It must have every scalar operation that is not expanded here, all of logic, addition,
/// floating-point arithmetic, signed comparison and selection on vectors, and `Splat`, `Half`, `Join` and `Shuffle`.
/// It is only given divisors that do not trap, shift counts in range where they differ by lane, and atomics that add
/// or exchange.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub registers: u8,
    pub register_bytes: u8,
    /// Whether it has an operation for this result and this first operand.
    pub has: fn(Op, Type, Scalar) -> bool,
    /// Vector shifts may have a count for each lane.
    pub has_lane_shifts: bool,
    /// Dense reads and writes take a mask if their elements have at least this many bytes.
    pub least_masked_bytes: u64,
    /// Conversions of halves, which may make a NaN quiet, and rounding to them.
    pub has_halves: bool,
    pub has_gathers: bool,
    pub has_scatters: bool,
    /// `Extract` and `Insert`. Without them, lanes go through memory.
    pub has_lane_moves: bool,
}

pub fn legalise(function: &Function, target: &Target, lanes: u8) -> Function {
    let is_partial_sum = if lanes > 1 { sums::find_partial_sums(function) } else { Vec::new() };
    let is_mere_operand = OnceCell::new();
    let mut expander =
        Expander { out: NodeBuilder::like(function), target, is_partial_sum, is_mere_operand, heights: Vec::new() };
    let results = expander.function(function);
    let mut function = expander.out.finish(&results);
    if lanes > 1 {
        sweep(&mut function);
        function = split::split(&function, target, lanes);
    }
    sweep(&mut function);
    if lanes > 1 {
        schedule::schedule(&mut function, target.registers);
    }
    check("legalising", std::slice::from_ref(&function));
    function
}

/// Replaces operations with others of the same width.
struct Expander<'a> {
    out: NodeBuilder,
    target: &'a Target,
    is_partial_sum: Vec<bool>,
    /// Found only for a function with halves.
    is_mere_operand: OnceCell<Vec<bool>>,
    heights: Vec<u32>,
}

emits!(Expander<'_>);

impl Rewrite for Expander<'_> {
    fn node(&mut self, source: &mut Source, value: Value) -> Values {
        let node = &source.function[value];
        match node.op {
            Op::Read(transfer) | Op::Write(transfer) => {
                let args = source.all(&mut self.out, &node.args);
                self.transfer(Move { transfer, address: args[0], mask: args[1], index: args[2] }, &args[3..])
            }
            Op::Update(op) if !matches!(op, Atomic::Add | Atomic::Exchange | Atomic::CompareExchange) => {
                let args = source.all(&mut self.out, &node.args);
                self.retry(op.binary().expect("it is no exchange"), args[0], args[1])
            }
            Op::Binary(Binary::Add) if node.ty.is_vector() && !self.is_partial_sum[value.index()] => {
                [self.sum(source, node)][..].into()
            }
            Op::Unary(Unary::NearestHalf) | Op::Convert(Convert::FromHalf | Convert::ToHalf) => {
                let is_mere = self.is_mere_operand.get_or_init(|| halves::find_mere_operands(source.function));
                let (may_quieten, a) = (is_mere[value.index()], source.get(&mut self.out, node.args[0]));
                [self.convert_half(node.op, a, node.ty, may_quieten)][..].into()
            }
            op if op.is_pure() => {
                let args = source.all(&mut self.out, &node.args);
                [self.emit(op, &args, node.ty)][..].into()
            }
            _ => self.copy(source, value),
        }
    }
}

impl Expander<'_> {
    /// An atomic update as a loop that exchanges. One that would change nothing is only a read, which leaves the
    /// cache line shared.
    fn retry(&mut self, op: Binary, address: Value, operand: Value) -> Values {
        let ty = self.out.ty(operand);
        let first = [self.out.restore(address, ty)];
        let seen = self.out.open_loop(&first);
        let new = self.out.binary(op, seen[0], operand);
        let is_needed = self.out.compare(Compare::Ne, new, seen[0]);
        let exchange =
            |this: &mut Self| this.out.node(Op::Update(Atomic::CompareExchange), &[address, seen[0], new], [ty]);
        let old = self.branch(is_needed, false, exchange, |_| seen.clone());
        let has_changed = self.out.compare(Compare::Ne, old[0], seen[0]);
        self.out.close_loop(&first, has_changed, &old, &old, Unroll::Never)
    }
}

/// A read or a write, without the values.
#[derive(Clone, Copy)]
struct Move {
    transfer: Transfer,
    address: Value,
    mask: Value,
    index: Value,
}

impl Move {
    /// Reads, or writes `values` if there are any.
    fn emit(self, out: &mut NodeBuilder, values: &[Value]) -> Values {
        out.transfer(self.transfer, [self.address, self.mask, self.index], values)
    }

    /// The same lanes, for some other elements, which start this many bytes further on.
    fn part(self, out: &mut NodeBuilder, offset: u64, element: Element, count: usize) -> Self {
        let transfer = Transfer { element, count: count as u8, ..self.transfer };
        Self { transfer, address: out.offset(self.address, offset as i64), ..self }
    }

    /// Each element with its own access, and its value if there is one.
    fn elements<'a>(self, out: &mut NodeBuilder, values: &'a [Value]) -> Vec<(Self, &'a [Value])> {
        let element = self.transfer.element;
        let part = |index: usize| {
            (self.part(out, index as u64 * element.size(), element, 1), values.get(index..=index).unwrap_or(&[]))
        };
        (0..self.transfer.count.into()).map(part).collect()
    }
}
