//! The inverse trigonometric functions.

use super::{Extended, polynomials};
use crate::emit::Number;
use std::f64::consts::{FRAC_1_PI, FRAC_PI_2, PI};

const RIGHT_ANGLE: Extended = Extended(FRAC_PI_2, 6.123_233_995_736_766e-17);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Radian,
    HalfTurn,
}

impl Unit {
    fn half_turns(self, count: f64) -> f64 {
        if self == Self::Radian { count * PI } else { count }
    }

    fn radians(self, angle: Number) -> Number {
        if self == Self::Radian { angle } else { angle * FRAC_1_PI }
    }
}

/// Whether `|x|` is above a half. If so, the angle is half of `acos(|x|)`, and if not it is `asin(|x|)`.
fn small_angle(x: Number, unit: Unit) -> (Number, Number) {
    let (size, is_steep) = (x.abs(), x.abs().gt(0.5));
    let z = is_steep.select(size.fma(-0.5, 0.5), x * x);
    (is_steep, unit.radians(polynomials::ASIN.odd(is_steep.select(z.sqrt(), size), z)))
}

pub fn asin(x: Number, unit: Unit) -> Number {
    let (is_steep, angle) = small_angle(x, unit);
    angle.unless(is_steep, angle.fma(-2.0, unit.half_turns(0.5))).times_sign_of(x)
}

pub fn acos(x: Number, unit: Unit) -> Number {
    let (is_steep, angle) = small_angle(x, unit);
    let steep = (angle + angle).unless(x.lt(0.0), angle.fma(-2.0, unit.half_turns(1.0)));
    is_steep.select(steep, unit.half_turns(0.5) - angle.times_sign_of(x))
}

/// The angle of a slope from 0 to 1, measured from the vertical if `is_steep`.
fn slope_angle<'e>(slope: Number<'e>, is_steep: Number<'e>, unit: Unit) -> Number<'e> {
    let angle = unit.radians(polynomials::ATAN.odd(slope, slope * slope)).unless(slope.eq(1.0), unit.half_turns(0.25));
    let (right, rest) = RIGHT_ANGLE.split(angle);
    angle.unless(is_steep, if unit == Unit::Radian { right - (angle - rest) } else { 0.5 - angle })
}

pub fn atan(x: Number, unit: Unit) -> Number {
    let is_steep = x.abs().gt(1.0);
    slope_angle(x.abs().unless(is_steep, 1.0 / x.abs()), is_steep, unit).times_sign_of(x)
}

pub fn atan2<'e>(y: Number<'e>, x: Number<'e>, unit: Unit) -> Number<'e> {
    let (rise, run) = (y.abs(), x.abs());
    let is_steep = rise.gt(run);
    let slope = is_steep.select(run, rise) / is_steep.select(rise, run);
    // Two zeros or two infinities have no quotient.
    let angle = slope_angle(slope.unless(rise.eq(run), run.constant(1.0).unless(run.eq(0.0), 0.0)), is_steep, unit);
    angle.unless(x.has_sign(), unit.half_turns(1.0) - angle).times_sign_of(y)
}
