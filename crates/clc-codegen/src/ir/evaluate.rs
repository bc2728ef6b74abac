//! What the arithmetic operations mean, on the bits of one lane.

use super::{Binary, Compare, Convert, Op, Scalar, Unary};
use half::f16;

fn float(ty: Scalar, bits: u64) -> f64 {
    if ty == Scalar::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// The result of an operation that gives `ty` and whose first operand is a `from`. It is `None` for those that are not
/// arithmetic.
pub fn evaluate(op: Op, ty: Scalar, from: Scalar, args: &[u64]) -> Option<u64> {
    let bits = match (op, args) {
        (Op::Unary(op), &[a]) => unary(op, ty, a),
        (Op::Binary(op), &[a, b]) => binary(op, ty, a, b),
        (Op::Compare(op), &[a, b]) => compare(op, from, a, b).into(),
        (Op::Convert(op), &[a]) => convert(op, from, ty, a),
        (Op::Select, &[condition, a, b]) => [b, a][condition as usize],
        (Op::Fma, &[a, b, c]) if ty == Scalar::F32 => {
            let [a, b, c] = [a, b, c].map(|bits| f32::from_bits(bits as u32));
            libm::fmaf(a, b, c).to_bits().into()
        }
        (Op::Fma, &[a, b, c]) => libm::fma(float(ty, a), float(ty, b), float(ty, c)).to_bits(),
        (Op::Splat | Op::Extract(_) | Op::Half { .. } | Op::Any, &[a]) => a,
        _ => return None,
    };
    Some(bits & ty.ones())
}

// A double has more than twice the digits of a float, so rounding through one changes none of these results.
fn unary(op: Unary, ty: Scalar, a: u64) -> u64 {
    let (sign, x) = (1 << (ty.bits() - 1), float(ty, a));
    match op {
        Unary::FNeg => a ^ sign,
        Unary::FAbs => a & !sign,
        Unary::Sqrt => ty.float_bits(x.sqrt()),
        Unary::Floor => ty.float_bits(libm::floor(x)),
        Unary::Ceil => ty.float_bits(libm::ceil(x)),
        Unary::Trunc => ty.float_bits(libm::trunc(x)),
        Unary::Nearest => ty.float_bits(libm::roundeven(x)),
        Unary::NearestHalf => f16::from_f32(x as f32).to_f32().to_bits().into(),
        Unary::Clz => (a.leading_zeros() - (64 - ty.bits())).into(),
        Unary::Popcount => a.count_ones().into(),
    }
}

pub fn binary(op: Binary, ty: Scalar, a: u64, b: u64) -> u64 {
    let (width, signed_a, signed_b) = (ty.bits(), ty.signed(a), ty.signed(b));
    let (count, x, y) = (b as u32 % width, float(ty, a), float(ty, b));
    let signed_divisor = if b == 0 { 1 } else { signed_b };
    let bits = match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::MulHighS => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        Binary::MulHighU => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Binary::DivS => signed_a.wrapping_div(signed_divisor) as u64,
        Binary::DivU => a / b.max(1),
        Binary::RemS => signed_a.wrapping_rem(signed_divisor) as u64,
        Binary::RemU => a % b.max(1),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::ShrS => (signed_a >> count) as u64,
        Binary::ShrU => a >> count,
        Binary::RotateLeft => a << count | a >> ((width - count) % width),
        Binary::MinS => signed_a.min(signed_b) as u64,
        Binary::MinU => a.min(b),
        Binary::MaxS => signed_a.max(signed_b) as u64,
        Binary::MaxU => a.max(b),
        Binary::FAdd => ty.float_bits(x + y),
        Binary::FSub => ty.float_bits(x - y),
        Binary::FMul => ty.float_bits(x * y),
        Binary::FDiv => ty.float_bits(x / y),
        Binary::FMin => [b, a][usize::from(x < y)],
        Binary::FMax => [b, a][usize::from(x > y)],
    };
    bits & ty.ones()
}

fn compare(op: Compare, ty: Scalar, a: u64, b: u64) -> bool {
    let (x, y) = (float(ty, a), float(ty, b));
    match op {
        Compare::Eq => a == b,
        Compare::Ne => a != b,
        Compare::LtS => ty.signed(a) < ty.signed(b),
        Compare::LeS => ty.signed(a) <= ty.signed(b),
        Compare::LtU => a < b,
        Compare::LeU => a <= b,
        Compare::FEq => x == y,
        Compare::FNe => x != y,
        Compare::FLt => x < y,
        Compare::FLe => x <= y,
    }
}

fn convert(op: Convert, from: Scalar, to: Scalar, a: u64) -> u64 {
    let (signed, x) = (from.signed(a), float(from, a));
    match (op, to.is_wide()) {
        (Convert::SignExtend | Convert::ExtendSmall, _) => signed as u64,
        (Convert::ZeroExtend | Convert::Narrow | Convert::Bitcast, _) => a,
        (Convert::SignedToFloat, false) => (signed as f32).to_bits().into(),
        (Convert::SignedToFloat, true) => (signed as f64).to_bits(),
        (Convert::UnsignedToFloat, false) => (a as f32).to_bits().into(),
        (Convert::UnsignedToFloat, true) => (a as f64).to_bits(),
        (Convert::FloatToSigned | Convert::Chop, false) => x as i32 as u64,
        (Convert::FloatToSigned | Convert::Chop, true) => x as i64 as u64,
        (Convert::FloatToUnsigned, false) => (x as u32).into(),
        (Convert::FloatToUnsigned, true) => x as u64,
        (Convert::FromHalf, _) => match f16::from_bits(a as u16) {
            half if half.is_nan() => (a & 0x8000) << 16 | 0x7F80_0000 | (a & 0x3FF) << 13,
            half => half.to_f32().to_bits().into(),
        },
        (Convert::ToHalf, _) if x.is_nan() => a >> 16 & 0x8000 | a >> 13 & 0x7FFF,
        (Convert::ToHalf, _) => f16::from_f32(x as f32).to_bits().into(),
        (Convert::Resize, _) => to.float_bits(x),
    }
}
