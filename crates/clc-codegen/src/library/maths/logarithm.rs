//! Logarithms, and the inverse hyperbolic functions.

use super::representation::{decompose, is_ordinary};
use super::{Extended, LN_2, polynomials};
use crate::emit::Number;
use cranecl_clc_frontend::types::Scalar;
use std::f64::consts::FRAC_1_SQRT_2;

/// A natural logarithm as `exponent * log(2) + head + tail`, where the head is exact.
struct Terms<'e> {
    exponent: Number<'e>,
    head: Number<'e>,
    tail: Number<'e>,
}

fn terms(x: Number) -> Terms {
    let (factor, exponent) = decompose(x, FRAC_1_SQRT_2);
    let f = factor - 1.0;
    let tail = if x.ty == Scalar::Double {
        // A division pays for itself here: the series in `s` is a third as long.
        let s = f / (factor + 1.0);
        s * (s * s).fma(polynomials::LOG.at(s * s), -f)
    } else {
        f * f * polynomials::LOG.at(f)
    };
    Terms { exponent: exponent.to(x.ty), head: f, tail }
}

/// `result` if `x` is positive and finite, or else the logarithm in any base.
pub fn or_special<'e>(x: Number<'e>, result: Number<'e>) -> Number<'e> {
    is_ordinary(x).select(result, x.unless(x.lt(0.0), f64::NAN).unless(x.eq(0.0), f64::NEG_INFINITY))
}

pub fn log(x: Number) -> Number {
    let Terms { exponent, head, tail } = terms(x);
    or_special(x, exponent.fma(LN_2.0, head + tail))
}

/// Takes the logarithms of e and, unless it is the base, of 2.
pub fn log_in_base(x: Number, of_e: Extended, of_two: Option<Extended>) -> Number {
    let Terms { exponent, head, tail } = terms(x);
    let fraction = of_e.times(head, tail * of_e.0);
    or_special(x, of_two.map_or_else(|| exponent + fraction, |of_two| of_two.times(exponent, fraction)))
}

/// `log(1 + x)`, plus `log(2)` if `is_doubled` holds.
pub fn log1p<'e>(x: Number<'e>, is_doubled: Option<Number<'e>>) -> Number<'e> {
    let sum = x + 1.0;
    let (Terms { exponent, head, tail }, (high, low)) = (terms(sum), LN_2.split(x));
    let exponent = is_doubled.map_or(exponent, |is_doubled| exponent.unless(is_doubled, exponent + 1.0));
    let lost = (x - (sum - 1.0)) / sum;
    or_special(sum, exponent.fma(high, head + (tail + exponent.fma(low, lost)))).unless(sum.eq(1.0), x)
}

/// Beyond this, both `asinh(x)` and `acosh(x)` are `log(2 x)`.
const LARGE: f64 = (1u64 << 30) as f64;

pub fn asinh(x: Number) -> Number {
    let (size, is_large) = (x.abs(), x.abs().gt(LARGE));
    let excess = size.fma(size / (size.fma(size, 1.0).sqrt() + 1.0), size);
    log1p(excess.unless(is_large, size - 1.0), Some(is_large)).times_sign_of(x)
}

pub fn acosh(x: Number) -> Number {
    let (t, is_large) = (x - 1.0, x.gt(LARGE));
    log1p((t + t.fma(t, t + t).sqrt()).unless(is_large, t), Some(is_large)).unless(x.lt(1.0), f64::NAN)
}

pub fn atanh(x: Number) -> Number {
    let size = x.abs();
    (log1p((size + size) / (1.0 - size), None) * 0.5).times_sign_of(x)
}
