//! Arithmetic that a target lacks, in terms of what it has. No expansion uses the operation that it replaces at the
//! same type, and none gives a form that the builder would fold back.

use super::*;
use Binary::*;

impl Expander<'_> {
    pub fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let from = args.first().map_or(ty.scalar, |&arg| self.out.ty(arg).scalar);
        let is_native = (self.target.has)(op, ty, from);
        let expanded = match op {
            Op::Binary(op) if op.divides_integers() => Some(self.divide(op, args[0], args[1])),
            Op::Binary(op) if op.shifts() && is_native && ty.is_vector() => {
                let count = self
                    .on_every_lane(args[1], |out, count| out.immediate(And, count, i64::from(ty.scalar.bits()) - 1));
                Some(self.out.binary(op, args[0], count))
            }
            _ if is_native => None,
            Op::Binary(op) => self.expand_binary(op, args[0], args[1], ty),
            Op::Unary(Unary::Popcount) => Some(self.count_ones(args[0])),
            Op::Unary(Unary::Clz) => Some(self.count_leading_zeros(args[0])),
            Op::Compare(op @ (Compare::LtU | Compare::LeU)) => {
                let [a, b] = [args[0], args[1]]
                    .map(|arg| self.on_every_lane(arg, |out, arg| out.immediate(Xor, arg, sign_bit(from))));
                Some(self.out.compare(op.signed(), a, b))
            }
            Op::Convert(op) => self.expand_conversion(op, args[0], ty),
            _ => None,
        };
        expanded.unwrap_or_else(|| self.out.pure(op, args, ty))
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), &[a, b], self.out.ty(a))
    }

    pub fn immediate(&mut self, op: Binary, a: Value, b: i64) -> Value {
        let b = self.out.int(self.out.ty(a), b);
        self.binary(op, a, b)
    }

    pub fn convert(&mut self, op: Convert, a: Value, to: Scalar) -> Value {
        self.emit(Op::Convert(op), &[a], self.out.ty(a).with(to))
    }

    /// Works on the scalar where all lanes are the same, so that they are still seen to be.
    fn on_every_lane(&mut self, value: Value, work: impl Fn(&mut NodeBuilder, Value) -> Value) -> Value {
        let Node { op, ty, ref args, .. } = self.out[value];
        let inner = if op == Op::Splat { args[0] } else { value };
        let result = work(&mut self.out, inner);
        self.out.splat(result, ty.lanes)
    }

    fn expand_binary(&mut self, op: Binary, a: Value, b: Value, ty: Type) -> Option<Value> {
        let bits = i64::from(ty.scalar.bits());
        Some(match op {
            RotateLeft => {
                let back = self.on_every_lane(b, |out, count| out.not(count));
                let low = match self.out.constant(b) {
                    Some(count) => self.immediate(ShrU, a, bits - count as i64),
                    None => {
                        let halved = self.immediate(ShrU, a, 1);
                        self.binary(ShrU, halved, back)
                    }
                };
                let high = self.binary(Shl, a, b);
                self.out.binary(Or, high, low)
            }
            ShrS => {
                let sign = self.out.int(ty, sign_bit(ty.scalar));
                let (shifted, sign) = (self.binary(ShrU, a, b), self.binary(ShrU, sign, b));
                let flipped = self.out.binary(Xor, shifted, sign);
                self.out.binary(Sub, flipped, sign)
            }
            MinS | MinU | MaxS | MaxU => {
                let less = if matches!(op, MinS | MaxS) { Compare::LtS } else { Compare::LtU };
                let order = if matches!(op, MinS | MinU) { [a, b] } else { [b, a] };
                let is_first = self.emit(Op::Compare(less), &order, ty.with(Scalar::Bool));
                let (difference, zero) = (self.out.binary(Xor, a, b), self.out.int(ty, 0));
                let change = self.out.select(is_first, difference, zero);
                self.out.binary(Xor, b, change)
            }
            MulHighS => [(a, b), (b, a)].into_iter().fold(self.binary(MulHighU, a, b), |high, (signed, other)| {
                let sign = self.immediate(ShrS, signed, bits - 1);
                let excess = self.out.and(sign, other);
                self.out.binary(Sub, high, excess)
            }),
            MulHighU if ty.scalar == Scalar::I32 => {
                let [a, b] = [a, b].map(|factor| self.out.convert(Convert::ZeroExtend, factor, Scalar::I64));
                let product = self.out.binary(Mul, a, b);
                let high = self.out.immediate(ShrU, product, 32);
                self.out.convert(Convert::Narrow, high, Scalar::I32)
            }
            MulHighU if self.target.register_bytes > 16 => self.multiply_halves(a, b),
            _ => return None,
        })
    }

    fn multiply_halves(&mut self, a: Value, b: Value) -> Value {
        let out = &mut self.out;
        let halves =
            |out: &mut NodeBuilder, value| [out.immediate(And, value, u32::MAX.into()), out.immediate(ShrU, value, 32)];
        let multiply_add = |out: &mut NodeBuilder, x, y, addend| {
            let product = out.binary(Mul, x, y);
            out.add_values(product, addend)
        };
        let ([a_low, a_high], [b_low, b_high]) = (halves(out, a), halves(out, b));
        let lowest = out.binary(Mul, a_low, b_low);
        let carry = halves(out, lowest)[1];
        let first = multiply_add(out, a_high, b_low, carry);
        let [first_low, first_high] = halves(out, first);
        let second = multiply_add(out, a_low, b_high, first_low);
        let carry = halves(out, second)[1];
        let high = multiply_add(out, a_high, b_high, first_high);
        out.add_values(high, carry)
    }

    fn count_ones(&mut self, mut value: Value) -> Value {
        let bits = self.out.ty(value).scalar.bits();
        for width in (0..bits.ilog2()).map(|level| 1u32 << level) {
            let (fields, upper) =
                ((u64::MAX / ((1 << width) + 1)) as i64, self.out.immediate(ShrU, value, width.into()));
            // From bytes on, no count can spill into the next field.
            let [low, high] =
                [value, upper].map(|half| self.out.immediate(And, half, if width < 8 { fields } else { -1 }));
            value = self.out.add_values(low, high);
        }
        self.out.immediate(And, value, 0x7f)
    }

    fn count_leading_zeros(&mut self, mut value: Value) -> Value {
        let ty = self.out.ty(value);
        for level in 0..ty.scalar.bits().ilog2() {
            let lower = self.out.immediate(ShrU, value, 1 << level);
            value = self.out.binary(Or, value, lower);
        }
        let above = self.out.not(value);
        self.emit(Op::Unary(Unary::Popcount), &[above], ty)
    }

    fn expand_conversion(&mut self, op: Convert, a: Value, ty: Type) -> Option<Value> {
        let (from, to) = (self.out.ty(a), ty.scalar);
        let is_at_least = |out: &mut NodeBuilder, power: u32| {
            let limit = out.float(from, 2f64.powi(power as i32));
            out.compare(Compare::FLe, limit, a)
        };
        Some(match op {
            Convert::FloatToSigned => {
                // Every target chops what is too low to the least integer.
                let (chopped, is_high) =
                    (self.out.convert(Convert::Chop, a, to), is_at_least(&mut self.out, to.bits() - 1));
                let (greatest, zero) = (self.out.int(ty, !sign_bit(to)), self.out.int(ty, 0));
                let (limited, is_number) =
                    (self.out.select(is_high, greatest, chopped), self.out.compare(Compare::FEq, a, a));
                self.out.select(is_number, limited, zero)
            }
            Convert::FloatToUnsigned => {
                let out = &mut self.out;
                let (is_upper, is_high) = (is_at_least(out, to.bits() - 1), is_at_least(out, to.bits()));
                let (zero, middle) = (out.float(from, 0.0), out.float(from, 2f64.powi(to.bits() as i32 - 1)));
                let [lower, upper] =
                    [out.binary(FMax, a, zero), out.binary(FSub, a, middle)].map(|x| out.convert(Convert::Chop, x, to));
                let (upper, greatest) = (out.immediate(Xor, upper, sign_bit(to)), out.int(ty, -1));
                let chopped = out.select(is_upper, upper, lower);
                out.select(is_high, greatest, chopped)
            }
            Convert::UnsignedToFloat if from.scalar == Scalar::I32 => {
                let out = &mut self.out;
                let [high, low] = [out.immediate(ShrU, a, 16), out.immediate(And, a, 0xffff)]
                    .map(|half| out.convert(Convert::SignedToFloat, half, to));
                let factor = out.float(ty, 65536.0);
                let high = out.binary(FMul, high, factor);
                out.binary(FAdd, high, low)
            }
            // Halving keeps the lowest bit, so that the one rounding still sees it.
            Convert::UnsignedToFloat => {
                let out = &mut self.out;
                let (half, lowest, is_large) =
                    (out.immediate(ShrU, a, 1), out.immediate(And, a, 1), out.compare_with(Compare::LtS, a, 0));
                let half = out.binary(Or, half, lowest);
                let fitting = out.select(is_large, half, a);
                let number = out.convert(Convert::SignedToFloat, fitting, to);
                let doubled = out.binary(FAdd, number, number);
                out.select(is_large, doubled, number)
            }
            _ => return None,
        })
    }
}

pub fn sign_bit(scalar: Scalar) -> i64 {
    -1 << (scalar.bits() - 1)
}
