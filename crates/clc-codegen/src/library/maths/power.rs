//! Powers and roots.

use super::exponential::{power_limit, unscaled_exp2};
use super::logarithm::or_special;
use super::representation::{bits_of, decompose, is_ordinary, smallest_normal};
use super::{LOG2_E, horner, pick, polynomials};
use crate::emit::Number;
use crate::library::one;
use cranecl_clc_frontend::types::Scalar::{Double, Float, Int};
use std::f64::consts::FRAC_1_SQRT_2;

/// A rounded result, and what the rounding lost.
type Pair<'e> = (Number<'e>, Number<'e>);

pub fn exact_product<'e>(a: Number<'e>, b: Number<'e>) -> Pair<'e> {
    let product = a * b;
    (product, a.fma(b, -product))
}

/// The first must be the larger, or zero.
pub fn exact_sum<'e>(large: Number<'e>, small: Number<'e>) -> Pair<'e> {
    let sum = large + small;
    (sum, large - sum + small)
}

/// `s z P(z)` of the series for `log2`. A `double` power magnifies its rounding errors a thousandfold, so they are kept.
fn series_tail<'e>(s: Number<'e>) -> (Number<'e>, Option<Number<'e>>) {
    if s.ty == Float {
        return (s * (s * s) * polynomials::LOG2.at(s * s), None);
    }
    let (first, rest) = (polynomials::LOG2.double[0], &polynomials::LOG2.double[1..]);
    let (z, z_low) = exact_product(s, s);
    let (cube, cube_low) = exact_product(s, z);
    let (p, p_low) = exact_sum(s.constant(first), z * horner(rest, z));
    let (tail, tail_low) = exact_product(cube, p);
    (tail, Some(s.fma(z_low, cube_low).fma(p, cube.fma(p_low, tail_low))))
}

/// `log2(x)` in nearly twice the precision, from `2 atanh(s)` with `s = (m - 1) / (m + 1)`.
pub fn extended_log2(x: Number) -> Pair {
    let (m, exponent) = decompose(x, FRAC_1_SQRT_2);
    let (above, below) = (m - 1.0, m + 1.0);
    let (below_low, inverse) = (m - (below - 1.0), 1.0 / below);
    let s = above * inverse;
    let s_low = (-s).fma(below_low, (-s).fma(below, above)) * inverse;

    let (high, low) = LOG2_E.split(x);
    let (head, head_low) = exact_product(s, s.constant(2.0 * high));
    let slope = (s * s).fma(2.0 * high, 2.0 * high);
    let (tail, tail_low) = series_tail(s);
    let (fraction, fraction_low) = exact_sum(head, tail);
    let (sum, sum_low) = exact_sum(exponent.to(x.ty), fraction);
    let lows = s_low.fma(slope, s.fma(2.0 * low, head_low)) + fraction_low + sum_low;
    (or_special(x, sum), tail_low.map_or(lows, |tail_low| lows + tail_low))
}

/// `x` to the power of `y + y_low`. It is NaN for a negative `x`, and for the indeterminate forms.
fn raise<'e>(x: Number<'e>, y: Number<'e>, y_low: Option<Number<'e>>) -> Number<'e> {
    let (log, log_low) = extended_log2(x);
    let (product, lost) = exact_product(y, log);
    let tail = y_low.into_iter().fold(y.fma(log_low, lost), |tail, y_low| y_low.fma(log, tail));
    unscaled_exp2(product, Some(product.abs().lt(power_limit(x)).select(tail, 0.0))).scale()
}

pub fn powr<'e>(x: Number<'e>, y: Number<'e>) -> Number<'e> {
    raise(x, y, None)
}

pub fn pow<'e>(x: Number<'e>, y: Number<'e>) -> Number<'e> {
    let (size, is_whole) = (raise(x.abs(), y, None), y.trunc().eq(y));
    let is_odd = is_whole & (y * 0.5).trunc().ne(y * 0.5);
    let signed = size.unless(is_odd, size.times_sign_of(x)).unless(!is_whole & is_ordinary(-x), f64::NAN);
    signed.unless(y.eq(0.0) | x.eq(1.0) | x.eq(-1.0) & y.is_infinite(), 1.0)
}

/// A power with a small constant exponent, as products.
pub fn small_power<'e>(x: Number<'e>, exponent: Number<'e>) -> Option<Number<'e>> {
    Some(match exponent.known_float().or(exponent.known().map(|n| n as f64))? {
        1.0 => x,
        2.0 => x * x,
        3.0 => x * x * x,
        4.0 => (x * x) * (x * x),
        _ => return None,
    })
}

/// `|x|` to a power that is given as a `double` and its rounding error, with the sign of `x` if `n` is odd.
fn raise_signed<'e>(x: Number<'e>, n: Number<'e>, y: Number<'e>, y_low: Number<'e>) -> Number<'e> {
    let rounded = y.to(x.ty);
    let size = raise(x.abs(), rounded, Some((y - rounded.to(Double) + y_low).to(x.ty)));
    size.unless((n & 1).ne(0), size.times_sign_of(x))
}

pub fn pown<'e>(x: Number<'e>, n: Number<'e>) -> Number<'e> {
    let y = n.to(Double);
    raise_signed(x, n, y, y.constant(0.0)).unless(n.eq(0), 1.0)
}

pub fn rootn<'e>(x: Number<'e>, n: Number<'e>) -> Number<'e> {
    let y = 1.0 / n.to(Double);
    raise_signed(x, n, y, (-y).fma(n.to(Double), 1.0) * y).unless(n.eq(0) | x.lt(0.0) & (n & 1).eq(0), f64::NAN)
}

/// Improves a guess `r` of an inverse root by `series`, a function of `error`, which is one less the power that
/// should be one.
fn improve<'e>(r: Number<'e>, error: Number<'e>, series: &[f64]) -> Number<'e> {
    (r * error).fma(horner(series, error), r)
}

/// Starts from a guess that is made by halving the bits, and is within 3.5%. This is several times as fast as a square
/// root and a division.
pub fn rsqrt(x: Number) -> Number {
    const SERIES: [f64; 3] = [1.0 / 2.0, 3.0 / 8.0, 5.0 / 16.0];
    let start = bits_of(x, 1.0) / 2 + bits_of(x, 0.966_215);
    let guess = (x.bits().constant(start) - (x.bits() >> 1)).reinterpret(x.ty);
    let step = |r, terms: &usize| improve(r, (-x * r).fma(r, 1.0), &SERIES[..*terms]);
    let usual = pick(x, [3, 1], [3, 3]).iter().fold(guess, step);
    let first = bits_of(x, smallest_normal(x.ty));
    let is_unusual = (x.bits() - first).ge(bits_of(x, f64::INFINITY) - first);
    x.emitter.unless_rarely(one(usual), is_unusual, || one(1.0 / x.sqrt()))[0]
}

/// Finds the inverse root without dividing, from a guess that is made by taking a third of the bits.
pub fn cbrt(x: Number) -> Number {
    const SERIES: [f64; 3] = [1.0 / 3.0, 2.0 / 9.0, 14.0 / 81.0];
    let is_tiny = x.abs().lt(2f64.powi(-60));
    let size = x.abs().unless(is_tiny, x.abs() * 2f64.powi(96));
    let lower_bits = pick(x, 0, 32);
    let third = ((size.bits() >> lower_bits).to(Int).to(Float) * (1.0 / 3.0)).to(Int);
    let start = (bits_of(x, 0.975) >> lower_bits) * 4 / 3;
    let guess = ((third.constant(start) - third).bits().to(x.ty.unsigned()) << lower_bits).reinterpret(x.ty);
    let r = (0..pick(x, 1, 2)).fold(guess, |r, _| improve(r, (-size * r).fma(r * r, 1.0), &SERIES));
    let rough = size * r * r;
    let root = (-(rough * rough)).fma(rough, size).fma(r * r * (1.0 / 3.0), rough);
    is_ordinary(size).select(root.unless(is_tiny, root * 2f64.powi(-32)).times_sign_of(x), x)
}
