//! Exact functions of a float's sign, exponent and fraction.

use super::{host, pick};
use crate::emit::Number;
use crate::library::one;
use cranecl_clc_frontend::types::Scalar::{self, Int};

/// The bits after the point, and the bias of the exponent.
fn format(ty: Scalar) -> (i64, i64) {
    match ty {
        Scalar::Half => (10, 15),
        Scalar::Float => (23, 127),
        _ => (52, 1023),
    }
}

pub fn fraction_bits(like: Number) -> i64 {
    format(like.ty).0
}

pub fn bias(like: Number) -> i64 {
    format(like.ty).1
}

pub fn smallest_normal(ty: Scalar) -> f64 {
    2f64.powi(1 - format(ty).1 as i32)
}

/// The bits of a constant in the type of `like`.
pub fn bits_of(like: Number, value: f64) -> i64 {
    pick(like, (value as f32).to_bits().into(), value.to_bits() as i64)
}

/// The float whose exponent field holds the low bits of an integer.
pub fn from_exponent_field<'e>(like: Number<'e>, field: Number<'e>) -> Number<'e> {
    (field.to(like.ty.unsigned()) << fraction_bits(like)).reinterpret(like.ty)
}

/// Whether a number is positive and finite.
pub fn is_ordinary(x: Number) -> Number {
    x.gt(0.0) & x.lt(f64::INFINITY)
}

/// Splits a positive finite number into a factor from `low` up to twice that, and an `int` power of two.
pub fn decompose(x: Number, low: f64) -> (Number, Number) {
    let (is_subnormal, width, start) = (x.lt(smallest_normal(x.ty)), fraction_bits(x), bits_of(x, low));
    let bits = x.unless(is_subnormal, x * (1u64 << width) as f64).bits() - start;
    let factor = ((bits & ((1 << width) - 1)) + start).reinterpret(x.ty);
    let exponent = if x.ty == Scalar::Double { (bits >> 32).to(Int) >> (width - 32) } else { bits.to(Int) >> width };
    (factor, exponent.unless(is_subnormal, exponent - width))
}

pub fn frexp(x: Number) -> (Number, Number) {
    let ((factor, exponent), is_ordinary) = (decompose(x.abs(), 0.5), is_ordinary(x.abs()));
    (is_ordinary.select(factor.times_sign_of(x), x), is_ordinary.select(exponent, 0))
}

/// Only the last product can round.
pub fn ldexp<'e>(x: Number<'e>, count: Number<'e>) -> Number<'e> {
    let ((factor, exponent), bias) = (frexp(x), bias(x));
    let total = (exponent + count.clamp(-4 * bias, 4 * bias)).clamp(8 - 2 * bias, 2 * bias);
    let first = total >> 1;
    factor * from_exponent_field(x, first + bias) * from_exponent_field(x, total - first + bias)
}

pub fn ilogb(x: Number) -> Number {
    let exponent = x.is_finite().select(decompose(x.abs(), 1.0).1, i64::from(i32::MAX));
    exponent.unless(x.eq(0.0), i64::from(i32::MIN))
}

pub fn logb(x: Number) -> Number {
    x.is_finite().select(decompose(x.abs(), 1.0).1.to(x.ty), x.abs()).unless(x.eq(0.0), f64::NEG_INFINITY)
}

pub fn nan(code: Number, ty: Scalar) -> Number {
    let quiet = (2 * format(ty).1 + 1) << format(ty).0 | 1 << (format(ty).0 - 1);
    (code.to(ty.unsigned()) & ((1 << format(ty).0) - 1) | quiet).reinterpret(ty)
}

pub fn nextafter<'e>(x: Number<'e>, towards: Number<'e>) -> Number<'e> {
    let start = x.unless(x.eq(0.0), x.copysign(towards));
    let grows = x.lt(towards) ^ start.has_sign();
    let next = (start.bits() + grows.select(start.bits().constant(1), -1)).reinterpret(x.ty);
    next.unless(x.eq(towards) | towards.is_nan(), towards).unless(x.is_nan(), x)
}

/// Adds the number just below a half, which carries exactly the halves and above.
pub fn round(x: Number) -> Number {
    (x + x.constant(0.5 - 2f64.powi(-2 - fraction_bits(x) as i32)).times_sign_of(x)).trunc()
}

/// It stays below one in the type `ty`.
pub fn fract(x: Number, ty: Scalar) -> Number {
    let fraction = (x - x.floor()).min(1.0 - 2f64.powi(-1 - format(ty).0 as i32));
    fraction.unless(x.eq(0.0) | x.is_infinite(), x.constant(0.0).times_sign_of(x))
}

/// `usual`, unless the quotient is so large that its rounded value may be more than one off.
fn for_modest_quotient<'e>(
    [x, y]: [Number<'e>; 2],
    usual: Number<'e>,
    otherwise: fn(Number<'e>, Number<'e>) -> Number<'e>,
) -> Number<'e> {
    let is_modest = (x.abs() / y.abs()).lt((1u64 << (fraction_bits(x) - 1)) as f64) & y.is_finite();
    x.emitter.unless_rarely(one(usual), !is_modest, || one(otherwise(x, y)))[0]
}

/// The truncated quotient is right or one too large, and either way the remainder is exact.
pub fn fmod<'e>(x: Number<'e>, y: Number<'e>) -> Number<'e> {
    let (dividend, divisor) = (x.abs(), y.abs());
    let rest = (dividend / divisor).trunc().fma(-divisor, dividend);
    for_modest_quotient([x, y], rest.unless(rest.lt(0.0), rest + divisor).times_sign_of(x), host::fmod)
}

/// The integer nearest to a quotient of sizes. The first guess is wrong if rounding made a tie.
fn nearest_quotient<'e>(dividend: Number<'e>, divisor: Number<'e>) -> Number<'e> {
    let guess = (dividend / divisor).rint();
    let rest = guess.fma(-divisor, dividend);
    guess.unless((rest + rest).abs().gt(divisor), guess + guess.constant(1.0).times_sign_of(rest))
}

pub fn remainder<'e>(x: Number<'e>, y: Number<'e>) -> Number<'e> {
    let rest = nearest_quotient(x.abs(), y.abs()).fma(-y.abs(), x.abs());
    for_modest_quotient([x, y], rest.times_sign_of(x), host::remainder)
}

/// The sign and the last seven bits of the quotient that goes with `remainder`.
pub fn quotient<'e>(x: Number<'e>, y: Number<'e>) -> Number<'e> {
    let whole = nearest_quotient(x.abs(), y.abs());
    let low = (whole * (1.0 / 128.0)).floor().fma(-128.0, whole);
    for_modest_quotient([x, y], low.times_sign_of(x).times_sign_of(y), host::quotient)
}
