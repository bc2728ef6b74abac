//! Integer division: by multiplying where the divisor is a constant, through doubles in 32-bit lanes, and otherwise
//! with a divisor that cannot trap.

use super::arithmetic::sign_bit;
use super::*;
use Binary::*;

impl Expander<'_> {
    pub fn divide(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let (ty, is_signed) = (self.out.ty(a), matches!(op, DivS | RemS));
        let constant = self.out.constant(b);
        let divisor = self.safe_divisor(a, b, is_signed);
        let quotient = match constant {
            Some(0 | 1) => a,
            Some(bits) if is_signed => self.signed_quotient(a, ty.scalar.signed(bits)),
            Some(bits) => self.unsigned_quotient(a, bits, self.out.possible_bits(a, 3)),
            None if ty.is_vector() && ty.scalar == Scalar::I32 => self.float_quotient(a, divisor, is_signed),
            None => return self.out.binary(op, a, divisor),
        };
        if matches!(op, DivS | DivU) {
            return quotient;
        }
        let multiple = self.out.binary(Mul, quotient, if constant.is_some_and(|bits| bits != 0) { b } else { divisor });
        self.out.binary(Sub, a, multiple)
    }

    fn safe_divisor(&mut self, a: Value, b: Value, is_signed: bool) -> Value {
        let out = &mut self.out;
        let mut traps = out.compare_with(Compare::Eq, b, 0);
        if is_signed {
            let least = sign_bit(out.ty(a).scalar);
            let (is_least, is_minus_one) =
                (out.compare_with(Compare::Eq, a, least), out.compare_with(Compare::Eq, b, -1));
            let overflows = out.and(is_least, is_minus_one);
            traps = out.binary(Or, traps, overflows);
        }
        let one = out.int(out.ty(a), 1);
        out.select(traps, one, b)
    }

    /// A quotient of 32-bit numbers that is not whole is further from any whole number than a double's rounding.
    fn float_quotient(&mut self, a: Value, b: Value, is_signed: bool) -> Value {
        let (widen, narrow) = match is_signed {
            true => (Convert::SignedToFloat, Convert::Chop),
            false => (Convert::UnsignedToFloat, Convert::FloatToUnsigned),
        };
        let [a, b] = [a, b].map(|operand| self.convert(widen, operand, Scalar::F64));
        let quotient = self.out.binary(FDiv, a, b);
        self.convert(narrow, quotient, Scalar::I32)
    }

    /// Granlund and Montgomery, "Division by invariant integers using multiplication", for a dividend up to `most`.
    fn unsigned_quotient(&mut self, a: Value, divisor: u64, most: u64) -> Value {
        let bits = self.out.ty(a).scalar.bits();
        if divisor.is_power_of_two() {
            return self.immediate(ShrU, a, divisor.ilog2().into());
        }
        let (shift, divisor) = (divisor.ilog2(), u128::from(divisor));
        let power = 1u128 << (bits + shift);
        let multiplier = power / divisor + 1;
        if (multiplier * divisor - power) * u128::from(most) < power {
            let high = self.immediate(MulHighU, a, multiplier as i64);
            return self.immediate(ShrU, high, shift.into());
        }
        let multiplier = (((2 << shift) - divisor) << bits) / divisor + 1;
        let high = self.immediate(MulHighU, a, multiplier as i64);
        let rest = self.out.binary(Sub, a, high);
        let half = self.immediate(ShrU, rest, 1);
        let sum = self.out.add_values(half, high);
        self.immediate(ShrU, sum, shift.into())
    }

    fn signed_quotient(&mut self, a: Value, divisor: i64) -> Value {
        let bits = self.out.ty(a).scalar.bits();
        let negate_where = |out: &mut NodeBuilder, value, sign| {
            let flipped = out.binary(Xor, value, sign);
            out.binary(Sub, flipped, sign)
        };
        let sign = self.immediate(ShrS, a, i64::from(bits) - 1);
        let magnitude = negate_where(&mut self.out, a, sign);
        let quotient = self.unsigned_quotient(magnitude, divisor.unsigned_abs(), 1 << (bits - 1));
        let sign = if divisor < 0 { self.out.not(sign) } else { sign };
        negate_where(&mut self.out, quotient, sign)
    }
}
