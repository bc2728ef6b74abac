//! Exponentials, and the functions that are made of them.

use super::representation::{bias, fraction_bits, from_exponent_field};
use super::{Extended, LN_2, LOG10_2, Polynomial, Rounded, pick, polynomials};
use crate::emit::Number;
use std::f64::consts::{LOG2_10, LOG2_E};

/// A result before its power of two is applied.
pub struct Unscaled<'e> {
    pub factor: Number<'e>,
    /// Its low bits are the power plus twice the exponent's bias.
    power: Number<'e>,
}

impl<'e> Unscaled<'e> {
    /// Multiplies by two halves of the power, so that overflow and underflow come out by themselves.
    pub fn scale(self) -> Number<'e> {
        let (factor, half) = (self.factor, self.power >> 1);
        factor * from_exponent_field(factor, half) * from_exponent_field(factor, self.power - half)
    }
}

/// Powers of two beyond this give zero or infinity. It lies so far out that no step is subnormal, which would be slow.
pub fn power_limit(like: Number) -> f64 {
    pick(like, 240.0, 2000.0)
}

/// Writes `x` as `n * step + r`, with `r` small.
fn reduce(x: Number, steps_per_unit: f64, step: Extended, offset: i64) -> (Rounded, Number) {
    let (n, (high, low)) = (Rounded::product(x, steps_per_unit, offset), step.split(x));
    (n, n.whole.fma(-low, n.whole.fma(-high, x)))
}

fn power<'e>(x: Number<'e>, log2_base: f64, step: Extended, polynomial: &Polynomial) -> Unscaled<'e> {
    let limit = (power_limit(x) / log2_base).round();
    let (n, r) = reduce(x.clamp(-limit, limit), log2_base, step, 2 * bias(x));
    Unscaled { factor: r.fma(polynomial.at(r), 1.0), power: n.bits }
}

fn unscaled_exp(x: Number) -> Unscaled {
    power(x, LOG2_E, LN_2, &polynomials::EXP)
}

pub fn exp(x: Number) -> Number {
    unscaled_exp(x).scale()
}

pub fn exp10(x: Number) -> Number {
    power(x, LOG2_10, LOG10_2, &polynomials::EXP10).scale()
}

/// Two to the power of `x + tail`, where the tail is tiny.
pub fn unscaled_exp2<'e>(x: Number<'e>, tail: Option<Number<'e>>) -> Unscaled<'e> {
    let x = x.clamp(-power_limit(x), power_limit(x));
    let n = Rounded::product(x, 1.0, 2 * bias(x));
    let r = tail.into_iter().fold(x - n.whole, |r, tail| r + tail);
    Unscaled { factor: r.fma(polynomials::EXP2.at(r), 1.0), power: n.bits }
}

/// `2^n (e^r - 1) + 2^n - 1` with everything halved, so that the largest `n` does not overflow. It is only accurate
/// where half of `x` is exact, and it loses the sign of zero.
fn expm1_of_normal(x: Number) -> Number {
    let (n, r) = reduce(x, LOG2_E, LN_2, bias(x) - 1);
    let half_power = from_exponent_field(x, n.bits);
    half_power.fma((r * r).fma(polynomials::EXPM1.at(r), r), half_power - 0.5) * 2.0
}

/// Below this, `expm1` and `tanh` give their argument.
fn negligible(like: Number) -> f64 {
    2f64.powi(-2 - fraction_bits(like) as i32)
}

pub fn expm1(x: Number) -> Number {
    expm1_of_normal(x.clamp(-40.0, pick(x, 89.0, 710.0))).unless(x.abs().lt(negligible(x)), x)
}

/// Half of `e^|x|`, and half of `e^-|x|`.
fn halves(x: Number) -> (Number, Number) {
    let whole = unscaled_exp(x.abs());
    let half = Unscaled { power: whole.power - 1, ..whole }.scale();
    (half, 0.25 / half)
}

pub fn cosh(x: Number) -> Number {
    let (large, small) = halves(x);
    large + small
}

pub fn sinh(x: Number) -> Number {
    let ((large, small), size) = (halves(x), x.abs());
    (large - small).unless(size.lt(1.0), polynomials::SINH.odd(size, x * x)).times_sign_of(x)
}

pub fn tanh(x: Number) -> Number {
    let grown = expm1_of_normal(x.abs().min(20.0) * 2.0);
    (grown / (grown + 2.0)).times_sign_of(x).unless(x.abs().lt(negligible(x)), x)
}

pub fn erf(x: Number) -> Number {
    let end = pick(x, 4.0, 6.0);
    let size = x.abs().min(end);
    let exponent = size * polynomials::ERF.at(size);
    expm1_of_normal(exponent).unless(size.lt(negligible(x)), exponent).unless(size.eq(end), 1.0).copysign(x)
}

pub fn erfc(x: Number) -> Number {
    let (size, pole) = (x.abs().min(pick(x, 10.1, 27.3)), pick(x, 2.0, 4.0));
    let (inverse, square) = (1.0 / (size + pole), size * size);
    let gaussian = unscaled_exp(-square);
    let rough = polynomials::ERFC.at((size - pole) * inverse) * inverse * gaussian.factor;
    // The square's rounding error would grow with the square.
    let tail = Unscaled { factor: rough.fma((-size).fma(size, square), rough), ..gaussian }.scale();
    tail.unless(x.lt(0.0), 2.0 - tail).unless(x.eq(0.0), 1.0)
}
