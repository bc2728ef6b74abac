//! Algebra: rules that replace an operation with a simpler one that gives the same bits.
//!
//! Constants go to the right, and small constant addends move outwards, where they end up in addressing modes. Every rule
//! removes an operation or moves towards that form, so folding ends.

use super::build::Builder;
use super::evaluate::{self, evaluate};
use super::*;

impl Builder {
    pub(super) fn fold(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        let &first = args.first()?;
        if let Some(bits) = args.iter().map(|&arg| self.constant(arg)).collect::<Option<SmallVec<[u64; 3]>>>()
            && let Some(bits) = evaluate(op, ty.scalar, self.ty(first).scalar, &bits)
        {
            return Some(self.leaf(Op::Const(bits), ty));
        }
        let inner = &self[first];
        match (op, inner.op) {
            (Op::Binary(op), _) => self.fold_binary(op, first, args[1], ty),
            (Op::Compare(op), _) => self.fold_compare(op, first, args[1], ty),
            (Op::Convert(op), _) => self.fold_convert(op, first, ty),
            (Op::Select, _) => self.fold_select(first, args[1], args[2], ty),
            (Op::Unary(Unary::FNeg), Op::Unary(Unary::FNeg)) | (Op::ObjectOf, Op::Address) => Some(inner.args[0]),
            (Op::OffsetOf, Op::Address) => Some(inner.args[1]),
            (Op::Address, Op::Object(ObjectId::ANYWHERE)) => Some(args[1]),
            (Op::ObjectOf, Op::Const(_)) => Some(self.leaf(Op::Object(ObjectId::ANYWHERE), ty)),
            (Op::OffsetOf, Op::Const(_)) => Some(first),
            (Op::Splat | Op::Half { .. }, Op::Undef) => Some(self.undefined(ty)),
            (Op::Extract(_) | Op::Any, Op::Splat) => Some(inner.args[0]),
            (Op::Extract(lane), Op::Ramp { start, step }) => {
                Some(self.int(ty, i64::from(start) + i64::from(lane) * i64::from(step)))
            }
            (Op::Half { upper }, Op::Join) => Some(inner.args[usize::from(upper)]),
            (Op::Half { .. }, Op::Splat) => Some(self.splat(inner.args[0], ty.lanes)),
            (Op::Join, Op::Const(_)) if first == args[1] => Some(self.leaf(inner.op, ty)),
            (Op::Bits, Op::Const(on)) => Some(self.long(on * (u64::MAX >> (64 - inner.ty.lanes)))),
            _ => None,
        }
    }

    fn fold_binary(&mut self, op: Binary, a: Value, b: Value, ty: Type) -> Option<Value> {
        use Binary::*;
        if let Some(bits) = self.constant(b) {
            return self.fold_with_constant(op, a, bits, ty);
        }
        if op.commutes() && self.constant(a).is_some() {
            return Some(self.binary(op, b, a));
        }
        match op {
            And | Or | MinS | MinU | MaxS | MaxU if a == b => Some(a),
            Sub | Xor if a == b => Some(self.int(ty, 0)),
            And | Or if self.negated(a) == Some(b) || self.negated(b) == Some(a) => {
                Some(self.int(ty, -i64::from(op == Or)))
            }
            // The legaliser has the last word on the sums and the rotations of vectors.
            _ if ty.is_vector() => None,
            Add | Sub => self.fold_sum(op, a, b),
            Or | Xor => self.fold_rotation(a, b, ty).or_else(|| self.fold_rotation(b, a, ty)),
            _ => None,
        }
    }

    /// Reads a value as another plus a constant that could be part of an index. Moving any other would only hide the
    /// rotations of hashes, and keep both values alive.
    fn with_displacement(&self, value: Value) -> Option<(Value, u64)> {
        let scalar = self.ty(value).scalar;
        let most = if scalar.is_wide() { 1 << 31 } else { 1 << 22 };
        self.with_constant(Binary::Add, value).filter(|&(_, bits)| scalar.signed(bits).unsigned_abs() <= most)
    }

    fn fold_sum(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        if let Some((a, bits)) = self.with_displacement(a) {
            let sum = self.binary(op, a, b);
            return Some(self.offset(sum, bits as i64));
        }
        if let Some((b, bits)) = self.with_displacement(b) {
            let sum = self.binary(op, a, b);
            return Some(self.immediate(op, sum, bits as i64));
        }
        if op == Binary::Sub {
            if let Some((x, y)) = self.same_object(a, b) {
                return Some(self.binary(op, x, y));
            }
            let (x, y) = self.operands(Binary::Add, a)?;
            return [(x, y), (y, x)].into_iter().find(|pair| pair.0 == b).map(|pair| pair.1);
        }
        // Summing the terms that a loop does not change first takes that addition out of the loop.
        for (sum, other) in [(a, b), (b, a)] {
            if let Some((x, y)) = self.operands(Binary::Add, sum) {
                let (outer, inner) = if self.loop_depth(x) <= self.loop_depth(y) { (x, y) } else { (y, x) };
                if self.loop_depth(outer).max(self.loop_depth(other)) < self.loop_depth(inner) {
                    let steady = deeper(|| self.add_values(outer, other));
                    return Some(self.place(Op::Binary(op), &[steady, inner], self.ty(a)));
                }
            }
        }
        None
    }

    /// The offsets of two addresses in one object.
    fn same_object(&self, a: Value, b: Value) -> Option<(Value, Value)> {
        let (a, b) = (&self[a], &self[b]);
        (a.op == Op::Address && b.op == Op::Address && a.args[0] == b.args[0]).then(|| (a.args[1], b.args[1]))
    }

    fn fold_rotation(&mut self, left: Value, right: Value, ty: Type) -> Option<Value> {
        let ((a, up), (b, down)) = (self.with_constant(Binary::Shl, left)?, self.with_constant(Binary::ShrU, right)?);
        (a == b && up + down == u64::from(ty.scalar.bits())).then(|| self.immediate(Binary::RotateLeft, a, up as i64))
    }

    fn fold_with_constant(&mut self, op: Binary, a: Value, bits: u64, ty: Type) -> Option<Value> {
        use Binary::*;
        let scalar = ty.scalar;
        let (ones, width, constant) = (scalar.ones(), u64::from(scalar.bits()), bits as i64);
        let log = i64::from(bits.trailing_zeros());
        match op {
            FMul | FDiv if bits == scalar.float_bits(1.0) => return Some(a),
            FDiv => return self.fold_reciprocal(a, bits, ty),
            FAdd | FSub | FMul | FMin | FMax => return None,
            _ if op.shifts() && bits >= width => return Some(self.immediate(op, a, (bits % width) as i64)),
            Add | Or | Xor | Shl | ShrS | ShrU | RotateLeft | MaxU if bits == 0 => return Some(a),
            Mul | MulHighS | MulHighU | MinU if bits == 0 => return Some(self.int(ty, 0)),
            DivS | DivU if bits <= 1 => return Some(a),
            RemS | RemU if bits <= 1 => return Some(self.int(ty, 0)),
            Sub => return Some(self.offset(a, constant.wrapping_neg())),
            Mul if bits.is_power_of_two() => return Some(self.immediate(Shl, a, log)),
            DivU if bits.is_power_of_two() => return Some(self.immediate(ShrU, a, log)),
            RemU if bits.is_power_of_two() => return Some(self.immediate(And, a, constant.wrapping_sub(1))),
            Or if bits == ones => return Some(self.int(ty, -1)),
            And if self.possible_bits(a, 3) & !bits == 0 => return Some(a),
            And if self.possible_bits(a, 3) & bits == 0 => return Some(self.int(ty, 0)),
            ShrU if self.possible_bits(a, 3) >> bits == 0 => return Some(self.int(ty, 0)),
            Xor if scalar == Scalar::Bool && matches!(self[a].op, Op::Compare(_)) => return self.invert(a),
            _ if ty.is_vector() => {}
            // These three are how LLVM writes the arithmetic of indices.
            Or if bits < 1 << 16 && bits.unbounded_shr(self.possible_bits(a, 4).trailing_zeros()) == 0 => {
                return Some(self.offset(a, constant));
            }
            And if scalar.is_wide() && bits == u64::from(u32::MAX) && self.narrows(a, 4) => {
                let low = self.convert(Convert::Narrow, a, Scalar::I32);
                return Some(self.convert(Convert::ZeroExtend, low, scalar));
            }
            ShrS if bits == 32
                && let Some(high) = self.high_half(a) =>
            {
                return Some(self.convert(Convert::SignExtend, high, scalar));
            }
            _ => {}
        }
        // Taking apart a word that was put together from fields.
        if let (And | ShrU, Some((x, y))) = (op, self.operands(Or, a)) {
            let wanted = if op == And { bits } else { ones << bits };
            if let Some(&(_, kept)) = [(x, y), (y, x)].iter().find(|pair| self.possible_bits(pair.0, 3) & wanted == 0) {
                return Some(deeper(|| self.immediate(op, kept, constant)));
            }
        }
        let Op::Binary(inner) = self[a].op else { return None };
        let (x, earlier) = self.with_constant(inner, a)?;
        let combine = |op| evaluate::binary(op, scalar, earlier, bits) as i64;
        match (inner, op) {
            (Add, Add) | (Mul, Mul) | (And, And) | (Or, Or) | (Xor, Xor) => Some(self.immediate(op, x, combine(op))),
            (Shl, Shl) | (ShrU, ShrU) | (ShrS, ShrS) if earlier + bits < width => {
                Some(self.immediate(op, x, combine(Add)))
            }
            (Mul, Shl) => Some(self.immediate(Mul, x, combine(Shl))),
            (Shl, Mul) => Some(self.immediate(Mul, x, constant << earlier)),
            (Shl, ShrU) if earlier == bits => Some(self.immediate(And, x, (ones >> bits) as i64)),
            (Add, Mul | Shl) if !ty.is_vector() && self.with_displacement(a).is_some() => {
                let scaled = self.immediate(op, x, constant);
                Some(self.offset(scaled, combine(op)))
            }
            _ => None,
        }
    }

    /// Dividing by a power of two is the same as multiplying by its exact inverse.
    fn fold_reciprocal(&mut self, a: Value, bits: u64, ty: Type) -> Option<Value> {
        let divisor = if ty.scalar.is_wide() { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() };
        (divisor.to_bits() << 12 == 0 && (1e-30..1e30).contains(&divisor.abs())).then(|| {
            let inverse = self.float(ty, 1.0 / divisor);
            self.binary(Binary::FMul, a, inverse)
        })
    }

    fn invert(&mut self, comparison: Value) -> Option<Value> {
        let Node { op: Op::Compare(op), args, .. } = &self[comparison] else { return None };
        op.inverse().map(|op| (op, args[1], args[0])).map(|(op, a, b)| self.compare(op, a, b))
    }

    fn fold_compare(&mut self, op: Compare, a: Value, b: Value, ty: Type) -> Option<Value> {
        use Compare::*;
        if self.ty(a).scalar.is_float() {
            return None;
        }
        if a == b {
            return Some(self.int(ty, matches!(op, Eq | LeS | LeU).into()));
        }
        if self.ty(a).scalar == Scalar::Bool {
            let differ = self.binary(Binary::Xor, a, b);
            return Some(if op == Eq { self.not(differ) } else { differ });
        }
        if matches!(op, Eq | Ne) && self.constant(a).is_some() {
            return Some(self.compare(op, b, a));
        }
        if let (Eq | Ne | LtU | LeU, Some((x, y))) = (op, self.same_object(a, b)) {
            return Some(self.compare(op.signed(), x, y));
        }
        // A truth value that was turned into a number, and back.
        for (side, chosen, other) in [(0, a, b), (1, b, a)] {
            if let (Op::Select, Some(_)) = (self[chosen].op, self.constant(other))
                && let [condition, x, y] = self[chosen].args[..]
                && self.constant(x).and(self.constant(y)).is_some()
            {
                let [x, y] =
                    [x, y].map(|v| if side == 0 { self.compare(op, v, other) } else { self.compare(op, other, v) });
                return Some(self.select(condition, x, y));
            }
        }
        match (op, self.constant(a), self.constant(b)) {
            (LtU, _, Some(0)) => Some(self.int(ty, 0)),
            (LeU, Some(0), _) => Some(self.int(ty, 1)),
            _ => None,
        }
    }

    fn fold_convert(&mut self, op: Convert, a: Value, ty: Type) -> Option<Value> {
        use Convert::*;
        let Node { op: inner, args, ty: from, .. } = self[a].clone();
        match (op, inner) {
            (Bitcast, _) if from == ty => Some(a),
            (_, Op::Undef) => Some(self.undefined(ty)),
            (Bitcast, Op::Convert(Bitcast)) | (Narrow, Op::Convert(SignExtend | ZeroExtend | ExtendSmall)) => {
                Some(args[0])
            }
            (FromHalf, Op::Convert(ToHalf)) => Some(args[0]),
            (FromHalf, Op::Binary(Binary::And)) if self.constant(args[1]) == Some(0xFFFF) => {
                Some(self.convert(op, args[0], ty.scalar))
            }
            (ToHalf, Op::Convert(FromHalf)) => Some(self.immediate(Binary::And, args[0], 0xFFFF)),
            (ExtendSmall, Op::Binary(Binary::Add)) => {
                let (base, addend) = self.displaced(a);
                let base = base.filter(|&base| base != a && addend.abs() <= 1 << 24)?;
                let wide = self.convert(op, base, ty.scalar);
                Some(self.offset(wide, addend))
            }
            (Narrow, _) if self.possible_bits(a, 2) as u32 == 0 => Some(self.int(ty, 0)),
            (Narrow, Op::Binary(op)) if self.narrows(a, 4) => {
                let [x, y] = [0, 1].map(|index| self.convert(Narrow, args[index], ty.scalar));
                Some(self.binary(op, x, y))
            }
            (Narrow, Op::Binary(Binary::Or)) if self.possible_bits(args[1], 2) as u32 == 0 => {
                Some(self.convert(Narrow, args[0], ty.scalar))
            }
            _ => None,
        }
    }

    /// Whether the low half of a 64-bit value can be computed in 32 bits all the way from its sources.
    fn narrows(&self, value: Value, levels: u32) -> bool {
        use Binary::*;
        let node = &self[value];
        match node.op {
            Op::Const(_) | Op::WorkItem(..) => true,
            Op::Convert(Convert::SignExtend | Convert::ZeroExtend | Convert::ExtendSmall) => true,
            Op::Binary(Shl) if self.constant(node.args[1]).is_none_or(|count| count >= 32) => false,
            Op::Binary(Add | Sub | Mul | And | Or | Xor | Shl) => {
                levels > 0 && node.args.iter().all(|&arg| self.narrows(arg, levels - 1))
            }
            _ => false,
        }
    }

    /// The high half of a 64-bit value that is an index shifted up by 32 or more, plus a constant.
    fn high_half(&mut self, value: Value) -> Option<Value> {
        let (base, addend) = self.displaced(value);
        let (index, factor) = self.scaled(base?)?;
        (addend as u32 == 0 && factor as u32 == 0 && self.narrows(index, 4)).then(|| {
            let low = self.convert(Convert::Narrow, index, Scalar::I32);
            let product = self.immediate(Binary::Mul, low, (factor >> 32) as i64);
            self.offset(product, addend >> 32)
        })
    }

    fn fold_select(&mut self, condition: Value, a: Value, b: Value, ty: Type) -> Option<Value> {
        if a == b || self.is_undefined(b) || self.constant(condition) == Some(1) {
            return Some(a);
        }
        if self.is_undefined(a) || self.constant(condition) == Some(0) {
            return Some(b);
        }
        if let Some(opposite) = self.negated(condition) {
            return Some(self.select(opposite, b, a));
        }
        if ty.scalar == Scalar::Bool {
            let opposite = self.not(condition);
            let (x, y) = match (self.constant(a), self.constant(b)) {
                (Some(1), _) => (condition, b),
                (_, Some(1)) => (opposite, a),
                _ => (self.and(condition, a), self.and(opposite, b)),
            };
            return Some(self.binary(Binary::Or, x, y));
        }
        let Node { op: Op::Compare(comparison), args, .. } = &self[condition] else { return None };
        let (least, greatest) = match comparison {
            Compare::LtS | Compare::LeS => (Binary::MinS, Binary::MaxS),
            Compare::LtU | Compare::LeU => (Binary::MinU, Binary::MaxU),
            Compare::FLt => (Binary::FMin, Binary::FMax),
            _ => return None,
        };
        let op = [(least, [a, b]), (greatest, [b, a])].into_iter().find(|(_, order)| args[..] == order[..])?.0;
        Some(self.binary(op, a, b))
    }
}
