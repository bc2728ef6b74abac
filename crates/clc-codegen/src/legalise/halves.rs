//! Conversions between floats and halves. Instructions for them make a NaN quiet, which a mere copy must not.

use super::*;
use Binary::*;

const SMALLEST_NORMAL: f64 = 1.0 / 16384.0;
const SMALLEST: f64 = SMALLEST_NORMAL / 1024.0;
/// How many more bits a `float` has after the point than a `half`, and how much larger its exponent's bias is.
const EXTRA_BITS: i64 = 13;
const EXTRA_BIAS: i64 = 112;
const FLOAT_EXPONENT: i64 = 0x7F80_0000;
const QUIET: i64 = 0x200;

/// For each value, whether it only feeds arithmetic, which treats all NaNs alike.
pub fn find_mere_operands(function: &Function) -> Vec<bool> {
    let mut is_mere = vec![true; function.nodes.len()];
    function.regions.iter().flat_map(|region| &region.yields).for_each(|value| is_mere[value.index()] = false);
    for (index, node) in function.nodes.iter().enumerate().rev() {
        let hides_bits = match node.op {
            Op::Binary(FAdd | FSub | FMul | FDiv) | Op::Fma | Op::Compare(_) | Op::Unary(Unary::NearestHalf) => true,
            Op::Splat | Op::Select | Op::Unary(_) | Op::Binary(FMin | FMax) => is_mere[index],
            _ => false,
        };
        node.args.iter().for_each(|arg| is_mere[arg.index()] &= hides_bits);
    }
    is_mere
}

impl Expander<'_> {
    pub fn convert_half(&mut self, op: Op, a: Value, ty: Type, may_quieten: bool) -> Value {
        let (is_native, out) = (self.target.has_halves, &mut self.out);
        match op {
            Op::Unary(Unary::NearestHalf) if !is_native => round(out, a),
            Op::Convert(Convert::FromHalf) if !is_native => decode(out, a),
            Op::Convert(Convert::ToHalf) if !is_native => encode(out, a),
            Op::Convert(Convert::FromHalf) if !may_quieten => {
                let (float, moved) = (out.pure(op, &[a], ty), out.immediate(Shl, a, EXTRA_BITS));
                let bits = out.reinterpret(float, Scalar::I32);
                let bits = with_quiet_bit(out, bits, float, moved, QUIET << EXTRA_BITS);
                out.reinterpret(bits, Scalar::F32)
            }
            Op::Convert(Convert::ToHalf) if out[a].op != Op::Unary(Unary::NearestHalf) => {
                let (half, bits) = (out.pure(op, &[a], ty), out.reinterpret(a, Scalar::I32));
                let moved = out.immediate(ShrU, bits, EXTRA_BITS);
                with_quiet_bit(out, half, a, moved, QUIET)
            }
            _ => out.pure(op, &[a], ty),
        }
    }
}

/// Where `float` is NaN, takes the bit `quiet` from `original`.
fn with_quiet_bit(out: &mut NodeBuilder, converted: Value, float: Value, original: Value, quiet: i64) -> Value {
    let (kept, is_nan) = (out.immediate(Or, original, !quiet), out.compare(Compare::FNe, float, float));
    let restored = out.and(converted, kept);
    out.select(is_nan, restored, converted)
}

/// Adds a power of two that pushes the unwanted bits out.
fn round(out: &mut NodeBuilder, a: Value) -> Value {
    let [least, beyond, infinity] = [SMALLEST_NORMAL, 65536.0, f64::INFINITY].map(|it| out.float(out.ty(a), it));
    let size = out.unary(Unary::FAbs, a);
    let size = out.binary(FMin, beyond, size);
    let normal = out.binary(FMax, least, size);
    let normal = out.reinterpret(normal, Scalar::I32);
    let power = out.immediate(And, normal, FLOAT_EXPONENT);
    let pusher = out.immediate(Add, power, EXTRA_BITS << 23);
    let pusher = out.reinterpret(pusher, Scalar::F32);
    let pushed = out.binary(FAdd, size, pusher);
    let rounded = out.binary(FSub, pushed, pusher);
    let overflows = out.compare(Compare::FEq, rounded, beyond);
    let size = out.select(overflows, infinity, rounded);
    let [size, bits] = [size, a].map(|float| out.reinterpret(float, Scalar::I32));
    let sign = out.immediate(And, bits, i32::MIN.into());
    let signed = out.binary(Or, size, sign);
    out.reinterpret(signed, Scalar::F32)
}

fn encode(out: &mut NodeBuilder, a: Value) -> Value {
    let [least, pusher, infinity] = [SMALLEST_NORMAL, 0.5, f64::INFINITY].map(|it| out.float(out.ty(a), it));
    let size = out.unary(Unary::FAbs, a);
    // The last bit of 0.5 is worth as much as that of a subnormal half.
    let pushed = out.binary(FAdd, size, pusher);
    let [bits, size_bits, pushed] = [a, size, pushed].map(|float| out.reinterpret(float, Scalar::I32));
    let (shifted, subnormal) = (out.immediate(ShrU, size_bits, EXTRA_BITS), out.immediate(And, pushed, 0x3FF));
    let (normal, special) = (out.immediate(Sub, shifted, EXTRA_BIAS << 10), out.immediate(And, shifted, 0x7FFF));
    let [is_small, is_finite] = [least, infinity].map(|limit| out.compare(Compare::FLt, size, limit));
    let finite = out.select(is_small, subnormal, normal);
    let (unsigned, top) = (out.select(is_finite, finite, special), out.immediate(ShrU, bits, 16));
    let sign = out.immediate(And, top, 0x8000);
    out.binary(Or, unsigned, sign)
}

fn decode(out: &mut NodeBuilder, a: Value) -> Value {
    let ty = out.ty(a);
    let (size, sign) = (out.immediate(And, a, 0x7FFF), out.immediate(And, a, 0x8000));
    let [is_small, is_finite] = [0x400, 0x7C00].map(|limit| out.compare_with(Compare::LtS, size, limit));
    let [usual, double] = [EXTRA_BIAS, 2 * EXTRA_BIAS].map(|bias| out.int(ty, bias << 23));
    let (shifted, bias) = (out.immediate(Shl, size, EXTRA_BITS), out.select(is_finite, usual, double));
    let normal = out.add_values(shifted, bias);
    let (steps, step) =
        (out.convert(Convert::SignedToFloat, size, Scalar::F32), out.float(ty.with(Scalar::F32), SMALLEST));
    let subnormal = out.binary(FMul, steps, step);
    let subnormal = out.reinterpret(subnormal, Scalar::I32);
    let (unsigned, sign) = (out.select(is_small, subnormal, normal), out.immediate(Shl, sign, 16));
    let bits = out.binary(Or, unsigned, sign);
    out.reinterpret(bits, Scalar::F32)
}
