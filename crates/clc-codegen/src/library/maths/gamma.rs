//! The gamma function and its logarithm: Stirling's series from 3 on, and the reflection formula below zero.

use super::exponential::unscaled_exp2;
use super::logarithm::log;
use super::power::{exact_product, exact_sum, extended_log2};
use super::trigonometric::sinpi;
use super::{LOG2_E, polynomials};
use crate::emit::Number;
use crate::library::one;
use std::f64::consts::PI;

const SERIES_START: f64 = 3.0;
/// Closer to zero than this, gamma is the reciprocal.
const TINY: f64 = 1.0 / (1u64 << 60) as f64;

/// `log(gamma(z)) - (z - 1/2) (log(z) - 1)`.
fn stirling(z: Number) -> Number {
    let t = 1.0 / z;
    t.fma(polynomials::STIRLING.at(t * t), ((2.0 * PI).ln() - 1.0) / 2.0)
}

fn is_whole(x: Number) -> Number {
    x.trunc().eq(x)
}

pub fn tgamma(x: Number) -> Number {
    let (size, is_negative) = (x.abs().min(200.0), x.lt(0.0));
    let is_small = size.lt(SERIES_START);
    let (z, z_low) = exact_sum(is_small.select(x.constant(SERIES_START), 0.0), size);
    let z_low = is_small.select(z_low, 0.0);

    // The power of two, in twice the precision.
    let ((log, log_low), (log_e, log_e_low)) = (extended_log2(z), LOG2_E.split(x));
    let (slope, slope_low) = exact_sum(log, x.constant(-log_e));
    let (product, product_low) = exact_product(z - 0.5, slope);
    let (power, power_low) = exact_sum(product, stirling(z) * log_e);
    let tail = z_low.fma(log, (z - 0.5).fma(slope_low + (log_low - log_e_low), product_low + power_low));

    let steps = is_small.select((size + 1.0) * (size + 2.0), 1.0);
    let above = is_negative.select(steps * PI, 1.0);
    let below = is_negative.select(sinpi(x) * size.unless(is_small, 1.0), is_small.select(steps * size, 1.0));
    let mut unscaled = unscaled_exp2(power.times_sign_of(x), Some(tail.times_sign_of(x)));
    unscaled.factor = unscaled.factor * (above / below);
    let result = unscaled.scale();
    // Rounding makes small factorials exact.
    result.unless(is_whole(x), result.rint().unless(is_negative, f64::NAN)).unless(size.lt(TINY), 1.0 / x)
}

pub fn lgamma(x: Number) -> Number {
    let size = x.abs();
    let (logarithm, is_below_one) = (log(size), size.lt(1.0));
    // The zeros at 1 and 2 are factors. Below 1, these are the distances of `size + 1` from them.
    let [from_one, from_two] = [1.0, 2.0].map(|zero| size - x.constant(zero).unless(is_below_one, zero - 1.0));
    let near = (from_one * from_two).fma(polynomials::LGAMMA.at(from_two), is_below_one.select(-logarithm, 0.0));
    let positive = size.lt(SERIES_START).select(near, (size - 0.5).fma(logarithm - 1.0, stirling(size)));
    x.emitter.choose(
        x.lt(-TINY),
        || one((log(PI / (size * sinpi(x).abs())) - positive).unless(is_whole(x), f64::INFINITY)),
        || one(positive),
    )[0]
}

/// It is zero at the poles.
pub fn sign(x: Number) -> Number {
    x.constant(1.0).unless(x.lt(0.0) & !is_whole(x.floor() * 0.5), -1.0).unless(x.le(0.0) & is_whole(x), 0.0)
}
