//! Arithmetic with more bits than `double` has.

use astro_float_num::{BigFloat, Consts, RoundingMode};
use std::cell::RefCell;

const BITS: usize = 128;
/// Rounding correctly can take very long, and the last of so many bits does not matter.
const MODE: RoundingMode = RoundingMode::None;

thread_local! {
    static CONSTANTS: RefCell<Consts> = RefCell::new(Consts::new().expect("there is memory for the constants"));
}

#[derive(Clone)]
pub struct Big(BigFloat);

impl From<f64> for Big {
    fn from(value: f64) -> Self {
        // Scaling first keeps subnormal values whole.
        let (fraction, exponent) = libm::frexp(value);
        let mut big = BigFloat::from_f64(fraction, BITS);
        if let Some(own) = big.exponent().filter(|_| value != 0.0) {
            big.set_exponent(own + exponent);
        }
        Self(big)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident)*) => {$(
        impl<R: Into<Big>> std::ops::$trait<R> for Big {
            type Output = Self;

            fn $method(self, other: R) -> Self {
                Self(BigFloat::$method(&self.0, &other.into().0, BITS, MODE))
            }
        }
    )*};
}
operators!(Add add Sub sub Mul mul Div div);

macro_rules! functions {
    ($($name:ident)*) => {$(
        pub fn $name(self) -> Self {
            Self(CONSTANTS.with_borrow_mut(|constants| self.0.$name(BITS, MODE, constants)))
        }
    )*};
}

pub fn big(value: f64) -> Big {
    value.into()
}

pub fn pi() -> Big {
    Big(CONSTANTS.with_borrow_mut(|constants| constants.pi(BITS, MODE)))
}

impl Big {
    functions!(sin cos tan asin acos atan sinh cosh asinh acosh atanh ln exp);

    pub fn sqrt(self) -> Self {
        Self(self.0.sqrt(BITS, MODE))
    }

    pub fn squared(self) -> Self {
        self.clone() * self
    }

    /// To within a `double`'s own precision.
    pub fn to_f64(&self) -> f64 {
        let Some((words, _, sign, exponent, _)) = self.0.as_raw_parts() else { return f64::NAN };
        let top = words.last().map_or(0.0, |&word| word as f64);
        libm::ldexp(top, exponent.saturating_sub(64)) * f64::from(sign.to_int())
    }
}

/// `x` to a power, with the sign of `negative`.
pub fn power(x: f64, exponent: Big, negative: bool) -> Big {
    (big(x.abs()).ln() * exponent).exp() * if negative { -1.0 } else { 1.0 }
}

/// Below this, a function that starts like `x` is its first two terms, and the general formula would cancel.
const TINY: f64 = 1e-12;

pub fn expm1(x: f64) -> Big {
    if x.abs() < TINY { big(x) + big(x).squared() / 2.0 } else { big(x.max(-200.0)).exp() - 1.0 }
}

pub fn log1p(x: f64) -> Big {
    if x.abs() < TINY { big(x) - big(x).squared() / 2.0 } else { (big(x) + 1.0).ln() }
}

pub fn tanh(x: f64) -> Big {
    let grown = expm1(2.0 * x.clamp(-100.0, 100.0));
    grown.clone() / (grown + 2.0)
}

pub fn atan2(y: f64, x: f64) -> Big {
    (big(y) / x).atan() + if x < 0.0 { pi() * y.signum() } else { big(0.0) }
}

pub fn sinpi(x: f64) -> Big {
    (pi() * (x % 2.0)).sin()
}

pub fn cospi(x: f64) -> Big {
    (pi() * (x % 2.0)).cos()
}

/// Where `erf`'s series gives way to `erfc`'s continued fraction.
const TAIL: f64 = 4.0;

pub fn erf(x: f64) -> Big {
    if x.abs() >= TAIL {
        return (big(1.0) - erfc(x.abs().min(30.0))) * x.signum();
    }
    // The series whose terms are all positive: 2/sqrt(pi) e^(-x^2) sum of x (2x^2)^n / (1 * 3 * ... * (2n + 1)).
    let (square, mut term, mut sum) = (big(x).squared(), big(x), big(x));
    for n in 1..30 + (x.abs() * 25.0) as u32 {
        term = term * square.clone() / (f64::from(n) + 0.5);
        sum = sum + term.clone();
    }
    sum * 2.0 / pi().sqrt() / square.exp()
}

pub fn erfc(x: f64) -> Big {
    if x < TAIL {
        return big(1.0) - erf(x);
    }
    let fraction = (1..100).rev().fold(big(x), |rest, n| big(f64::from(n) / 2.0) / rest + x);
    big(1.0) / (big(x).squared().exp() * pi().sqrt() * fraction)
}

pub fn tgamma(x: f64) -> Big {
    /// B(2n) / (2n (2n - 1)), as fractions.
    const STIRLING: [(f64, f64); 7] =
        [(1.0, 12.0), (-1.0, 360.0), (1.0, 1260.0), (-1.0, 1680.0), (1.0, 1188.0), (-691.0, 360_360.0), (1.0, 156.0)];

    // Stirling's series needs a large argument, and gamma(x) = gamma(x + 1) / x leads to one.
    let steps = (60.0 - x).max(0.0) as u32;
    let divisor = (0..steps).fold(big(1.0), |product, step| product * (big(x) + f64::from(step)));
    let z = big(x) + f64::from(steps);
    let series =
        STIRLING.iter().rev().fold(big(0.0), |sum, &(top, bottom)| sum / z.clone().squared() + big(top) / bottom);
    ((z.clone() - 0.5) * z.clone().ln() - z.clone() + series / z).exp() * (pi() * 2.0).sqrt() / divisor
}
