//! Questions about how a value was made.

use super::*;

impl Function {
    pub fn is_undefined(&self, value: Value) -> bool {
        self[value].op == Op::Undef
    }

    /// The operands of a value that is this binary operation.
    pub fn operands(&self, op: Binary, value: Value) -> Option<(Value, Value)> {
        let node = &self[value];
        (node.op == Op::Binary(op)).then(|| (node.args[0], node.args[1]))
    }

    /// The same, where the second one is a constant.
    pub fn with_constant(&self, op: Binary, value: Value) -> Option<(Value, u64)> {
        let (a, b) = self.operands(op, value)?;
        Some((a, self.constant(b)?))
    }

    /// Reads a value as another times a constant.
    pub fn scaled(&self, value: Value) -> Option<(Value, u64)> {
        let shifted = self.with_constant(Binary::Shl, value);
        let shifted = shifted.map(|(a, count)| (a, 1 << (count % u64::from(self.ty(value).scalar.bits()))));
        shifted.or_else(|| self.with_constant(Binary::Mul, value))
    }

    /// Reads a value as another, if any, plus a constant.
    pub fn displaced(&self, value: Value) -> (Option<Value>, i64) {
        let signed = |bits| self.ty(value).scalar.signed(bits);
        match (self.constant(value), self.with_constant(Binary::Add, value)) {
            (Some(bits), _) => (None, signed(bits)),
            (_, Some((base, bits))) => (Some(base), signed(bits)),
            _ => (Some(value), 0),
        }
    }

    /// The operand of a value that is this conversion.
    pub fn converted(&self, op: Convert, value: Value) -> Option<Value> {
        (self[value].op == Op::Convert(op)).then(|| self[value].args[0])
    }

    /// The operand of a value that flips every bit of it.
    pub fn negated(&self, value: Value) -> Option<Value> {
        self.with_constant(Binary::Xor, value).filter(|&(_, bits)| bits == self.ty(value).scalar.ones()).map(|x| x.0)
    }

    /// The bits of an integer that may be set, going by some levels of the operations that made it.
    pub fn possible_bits(&self, value: Value, levels: u32) -> u64 {
        let node = &self[value];
        let (ones, width) = (node.ty.scalar.ones(), u64::from(node.ty.scalar.bits()));
        let operand = |index: usize| self.possible_bits(node.args[index], levels - 1);
        let count = || self.constant(node.args[1]).map(|count| count % width);
        ones & match node.op {
            Op::Const(bits) => bits,
            _ if levels == 0 => ones,
            Op::Binary(Binary::And) => operand(0) & operand(1),
            Op::Binary(Binary::Or | Binary::Xor) => operand(0) | operand(1),
            Op::Binary(Binary::Shl) => count().map_or(ones, |count| operand(0) << count),
            Op::Binary(Binary::ShrU) => count().map_or(ones, |count| operand(0) >> count),
            Op::Convert(Convert::ZeroExtend | Convert::Narrow) => operand(0),
            Op::Binary(Binary::Add | Binary::Sub) => u64::MAX.unbounded_shl((operand(0) | operand(1)).trailing_zeros()),
            Op::Binary(Binary::Mul) => {
                u64::MAX.unbounded_shl(operand(0).trailing_zeros() + operand(1).trailing_zeros())
            }
            Op::Convert(Convert::SignExtend | Convert::ExtendSmall) => {
                u64::MAX.unbounded_shl(operand(0).trailing_zeros())
            }
            Op::Convert(Convert::ToHalf) => 0xFFFF,
            Op::Select => operand(1) | operand(2),
            _ => ones,
        }
    }

    /// How much an integer changes with each step of the leaves, where `leaf` knows them, and the arithmetic is linear.
    pub fn slope(&self, value: Value, levels: u32, leaf: &impl Fn(Value) -> Option<i64>) -> Option<i64> {
        let node = &self[value];
        if let Some(known) = leaf(value).or(node.op.is_constant().then_some(0)) {
            return Some(known);
        }
        let of = |operand| self.slope(operand, levels.checked_sub(1)?, leaf);
        match node.op {
            _ if let Some((operand, factor)) = self.scaled(value) => {
                of(operand)?.checked_mul(node.ty.scalar.signed(factor))
            }
            Op::Binary(Binary::Add) => of(node.args[0])?.checked_add(of(node.args[1])?),
            Op::Binary(Binary::Sub) => of(node.args[0])?.checked_sub(of(node.args[1])?),
            Op::Convert(Convert::ExtendSmall | Convert::Narrow) => of(node.args[0]),
            op => (op.is_pure() && node.args.iter().all(|&arg| of(arg) == Some(0))).then_some(0),
        }
    }

    /// How far the offset of an access moves from one work-item to the next in a dimension, if that is plain to see.
    pub fn stride(&self, access: &Node, dimension: usize) -> Option<i64> {
        let across = |value: Value| match self[value].op {
            Op::WorkItem(query, along) => Some(
                (matches!(query, Query::GlobalId | Query::LocalId | Query::SubGroupLane)
                    && usize::from(along) == dimension)
                    .into(),
            ),
            Op::Param => Some(0),
            _ => None,
        };
        self.slope(access.args[1], 10, &across)
    }
}
