//! Sine, cosine and tangent.

use super::{Rounded, host, pick, polynomials};
use crate::emit::Number;
use crate::library::one;
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, PI};

/// An angle as some quarter turns, and the sine and cosine of the rest.
struct Reduced<'e> {
    /// Only the last two bits count.
    quarters: Number<'e>,
    sine: Number<'e>,
    cosine: Number<'e>,
}

impl<'e> Reduced<'e> {
    fn new(quarters: Rounded<'e>, rest: Number<'e>) -> Self {
        let z = rest * rest;
        Self {
            quarters: quarters.bits,
            sine: polynomials::SIN.odd(rest, z),
            cosine: z.fma(polynomials::COS.at(z), 1.0),
        }
    }

    /// Of `|x|` radians. Three terms of a quarter turn leave enough bits, however close `x` is to a multiple.
    fn radians(x: Number<'e>) -> Self {
        let terms = pick(
            x,
            [1.570_796_370_506_286_6, -4.371_138_828_673_793e-8, -1.715_124_510_005_882e-15],
            [FRAC_PI_2, 6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33],
        );
        let quarters = Rounded::product(x.abs(), FRAC_2_PI, 0);
        Self::new(quarters, terms.iter().fold(x.abs(), |rest, term| quarters.whole.fma(-term, rest)))
    }

    /// Of `|x|` half turns. The reduction is exact.
    fn half_turns(x: Number<'e>) -> Self {
        let within_turn = (x.abs() * 0.5).rint().fma(-2.0, x.abs());
        let quarters = Rounded::product(within_turn, 2.0, 0);
        Self::new(quarters, quarters.whole.fma(-0.5, within_turn) * PI)
    }

    fn is_odd(&self) -> Number<'e> {
        (self.quarters & 1).ne(0)
    }

    /// Negates a number if the second bit of `quarters` is set.
    fn signed(number: Number<'e>, quarters: Number<'e>) -> Number<'e> {
        number.times_sign_of(quarters << i64::from(number.ty.bits() - 2))
    }

    fn sin(&self) -> Number<'e> {
        Self::signed(self.is_odd().select(self.cosine, self.sine), self.quarters)
    }

    fn cos(&self) -> Number<'e> {
        Self::signed(self.is_odd().select(self.sine, self.cosine), self.quarters + 1)
    }
}

/// `usual`, unless the angle is too large for `Reduced::radians`.
fn within_reach<'e>(x: Number<'e>, usual: Number<'e>, huge: fn(Number<'e>) -> Number<'e>) -> Number<'e> {
    x.emitter.unless_rarely(one(usual), x.abs().gt(2f64.powi(pick(x, 18, 40))), || one(huge(x)))[0]
}

pub fn sin(x: Number) -> Number {
    within_reach(x, Reduced::radians(x).sin().times_sign_of(x), host::sin)
}

pub fn cos(x: Number) -> Number {
    within_reach(x, Reduced::radians(x).cos(), host::cos)
}

pub fn tan(x: Number) -> Number {
    let angle = Reduced::radians(x);
    let (above, below) =
        (angle.is_odd().select(-angle.cosine, angle.sine), angle.is_odd().select(angle.sine, angle.cosine));
    within_reach(x, (above / below).times_sign_of(x), host::tan)
}

/// Adding zero makes the zeros positive.
pub fn sinpi(x: Number) -> Number {
    (Reduced::half_turns(x).sin() + 0.0).times_sign_of(x)
}

pub fn cospi(x: Number) -> Number {
    Reduced::half_turns(x).cos() + 0.0
}
