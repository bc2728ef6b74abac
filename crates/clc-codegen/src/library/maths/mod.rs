//! The maths functions, each written once for `float` and `double`. A `half` is computed as a `float`.
//!
//! But for some rare arguments they are straight-line code made of fused multiply-adds, so they vectorise, and they give the same
//! bits on every machine. The `native_` and `half_` functions are the precise ones.

mod exponential;
mod gamma;
mod host;
mod inverse;
mod logarithm;
mod polynomials;
mod power;
mod representation;
mod trigonometric;

pub use power::rsqrt;
pub use representation::smallest_normal;

use super::{Call, geometric, one, widen};
use crate::emit::{Number, Parts, Rounding, Routine};
use crate::ir::Inline;
use cranecl_clc_frontend::types::Scalar;
use inverse::Unit;

/// One of two things, for a `float` or for a `double`.
pub fn pick<T>(like: Number, single: T, double: T) -> T {
    if like.ty == Scalar::Double { double } else { single }
}

/// Coefficients, lowest first.
struct Polynomial {
    single: &'static [f64],
    double: &'static [f64],
}

impl Polynomial {
    fn at<'e>(&self, x: Number<'e>) -> Number<'e> {
        horner(pick(x, self.single, self.double), x)
    }

    /// `r + r z P(z)`, where `z` is the square of `r`.
    fn odd<'e>(&self, r: Number<'e>, z: Number<'e>) -> Number<'e> {
        (r * z).fma(self.at(z), r)
    }
}

fn horner<'e>(coefficients: &[f64], x: Number<'e>) -> Number<'e> {
    let (&last, rest) = coefficients.split_last().expect("a polynomial has a term");
    rest.iter().rfold(x.constant(last), |sum, &coefficient| sum.fma(x, coefficient))
}

/// A constant to twice the precision of a `double`: the nearest one, and the rest.
#[derive(Clone, Copy)]
struct Extended(f64, f64);

const LN_2: Extended = Extended(std::f64::consts::LN_2, 2.319_046_813_846_299_6e-17);
const LOG2_E: Extended = Extended(std::f64::consts::LOG2_E, 2.035_527_374_093_103_3e-17);
const LOG10_2: Extended = Extended(std::f64::consts::LOG10_2, -2.803_728_127_785_170_4e-18);
const LOG10_E: Extended = Extended(std::f64::consts::LOG10_E, 1.098_319_650_216_765e-17);

impl Extended {
    /// The nearest number of the type of `like`, and the rest.
    fn split(self, like: Number) -> (f64, f64) {
        let high = pick(like, f64::from(self.0 as f32), self.0);
        (high, self.0 - high + self.1)
    }

    /// `x * self + addend`.
    fn times<'e>(self, x: Number<'e>, addend: Number<'e>) -> Number<'e> {
        let (high, low) = self.split(x);
        x.fma(high, x.fma(low, addend))
    }
}

/// A product rounded to an integer, by adding a constant so large that the integer lands in the last bits of the sum.
#[derive(Clone, Copy)]
struct Rounded<'e> {
    whole: Number<'e>,
    /// Its low bits are the integer's, plus the offset.
    bits: Number<'e>,
}

impl<'e> Rounded<'e> {
    fn product(x: Number<'e>, factor: f64, offset: i64) -> Self {
        let pusher = (3i64 << (representation::fraction_bits(x) - 1)) as f64 + offset as f64;
        let sum = if factor == 1.0 { x + pusher } else { x.fma(factor, pusher) };
        Self { whole: sum - pusher, bits: sum.bits() }
    }
}

pub fn fmin<'e>(x: Number<'e>, y: Number<'e>) -> Number<'e> {
    if y.known_float().is_some_and(|y| !y.is_nan()) { y.min(x) } else { x.min(y).unless(x.is_nan(), y) }
}

pub fn fmax<'e>(x: Number<'e>, y: Number<'e>) -> Number<'e> {
    if y.known_float().is_some_and(|y| !y.is_nan()) { y.max(x) } else { x.max(y).unless(x.is_nan(), y) }
}

type Body = for<'e> fn(&[Number<'e>]) -> Number<'e>;

/// The functions that are long enough to be written once and called: a name, then parameters and a body.
macro_rules! routines {
    ($($name:ident($($param:ident),*) = $body:expr;)*) => {
        fn routine(name: &str) -> Option<(&'static str, Body)> {
            match name {
                $(stringify!($name) => Some((stringify!($name), |params| {
                    let &[$($param),*] = params else { unreachable!("the front end checks calls") };
                    $body
                })),)*
                _ => None,
            }
        }
    };
}

routines! {
    exp(x) = exponential::exp(x);
    exp2(x) = exponential::unscaled_exp2(x, None).scale();
    exp10(x) = exponential::exp10(x);
    expm1(x) = exponential::expm1(x);
    sinh(x) = exponential::sinh(x);
    cosh(x) = exponential::cosh(x);
    tanh(x) = exponential::tanh(x);
    erf(x) = exponential::erf(x);
    erfc(x) = exponential::erfc(x);
    log(x) = logarithm::log(x);
    log2(x) = logarithm::log_in_base(x, LOG2_E, None);
    log10(x) = logarithm::log_in_base(x, LOG10_E, Some(LOG10_2));
    log1p(x) = logarithm::log1p(x, None);
    asinh(x) = logarithm::asinh(x);
    acosh(x) = logarithm::acosh(x);
    atanh(x) = logarithm::atanh(x);
    pow(x, y) = power::pow(x, y);
    powr(x, y) = power::powr(x, y);
    pown(x, n) = power::pown(x, n);
    rootn(x, n) = power::rootn(x, n);
    cbrt(x) = power::cbrt(x);
    rsqrt(x) = power::rsqrt(x);
    hypot(x, y) = geometric::length(&[x, y]);
    sin(x) = trigonometric::sin(x);
    cos(x) = trigonometric::cos(x);
    tan(x) = trigonometric::tan(x);
    sinpi(x) = trigonometric::sinpi(x);
    cospi(x) = trigonometric::cospi(x);
    tanpi(x) = trigonometric::sinpi(x) / trigonometric::cospi(x);
    asin(x) = inverse::asin(x, Unit::Radian);
    acos(x) = inverse::acos(x, Unit::Radian);
    atan(x) = inverse::atan(x, Unit::Radian);
    atan2(y, x) = inverse::atan2(y, x, Unit::Radian);
    asinpi(x) = inverse::asin(x, Unit::HalfTurn);
    acospi(x) = inverse::acos(x, Unit::HalfTurn);
    atanpi(x) = inverse::atan(x, Unit::HalfTurn);
    atan2pi(y, x) = inverse::atan2(y, x, Unit::HalfTurn);
    ldexp(x, n) = representation::ldexp(x, n);
    logb(x) = representation::logb(x);
    tgamma(x) = gamma::tgamma(x);
    lgamma(x) = gamma::lgamma(x);
    remainder(x, y) = representation::remainder(x, y);
    quotient(x, y) = representation::quotient(x, y);
    fmod(x, y) = representation::fmod(x, y);
}

pub fn call_routine<'e>(name: &str, arguments: &[Number<'e>]) -> Number<'e> {
    let (name, body) = routine(name).expect("the routine exists");
    let routine = Routine { name, results: &[arguments[0].ty], inline: Inline::Unspecified };
    arguments[0].emitter.call(routine, arguments, |params| one(body(params)))[0]
}

pub fn call<'e>(call: &Call<'_, 'e>) -> Option<Parts<'e>> {
    call.first_element()?;
    let name = call.name.trim_start_matches("native_").trim_start_matches("half_");
    Some(match name {
        "sqrt" => call.each(|[x]| x.sqrt()),
        "fabs" => call.each(|[x]| x.abs()),
        "floor" => call.each(|[x]| x.floor()),
        "ceil" => call.each(|[x]| x.round(Rounding::Up)),
        "trunc" => call.each(|[x]| x.trunc()),
        "rint" => call.each(|[x]| x.rint()),
        "round" => call.each_widened(|[x]| representation::round(x)),
        "fma" => call.each(|[x, y, z]| x.fma(y, z)),
        // Rounding only once to a `half` takes a dozen operations, and `mad` need not.
        "mad" => call.each_widened(|[x, y, z]| x.fma(y, z)),
        "divide" => call.each(|[x, y]| x / y),
        "recip" => call.each(|[x]| 1.0 / x),
        "copysign" => call.each(|[x, y]| x.copysign(y)),
        "fmin" => call.each(|[x, y]| fmin(x, y)),
        "fmax" => call.each(|[x, y]| fmax(x, y)),
        "minmag" => call.each(|[x, y]| fmin(x, y).unless(x.abs().lt(y.abs()), x).unless(y.abs().lt(x.abs()), y)),
        "maxmag" => call.each(|[x, y]| fmax(x, y).unless(x.abs().gt(y.abs()), x).unless(y.abs().gt(x.abs()), y)),
        "fdim" => call.each(|[x, y]| (x - y).unless(x.le(y), 0.0)),
        "nan" => call.each(|[code]| representation::nan(code, call.result_element())),
        "nextafter" => call.each(|[x, y]| representation::nextafter(x, y)),
        "ilogb" => call.each_widened(|[x]| representation::ilogb(x)),
        "lgamma_r" => with_second(call, |[x]| (call_routine("lgamma", &[x]), gamma::sign(x))),
        "remquo" => with_second(call, |[x, y]| (call_routine("remainder", &[x, y]), call_routine("quotient", &[x, y]))),
        "sincos" => with_second(call, |[x]| (call_routine("sin", &[x]), call_routine("cos", &[x]))),
        "frexp" => with_second(call, |[x]| representation::frexp(x)),
        "fract" => with_second(call, |[x]| (representation::fract(x, call.result_element()), x.floor())),
        "modf" => with_second(call, |[x]| ((x - x.trunc()).unless(x.is_infinite(), 0.0).copysign(x), x.trunc())),
        "pow" | "pown" => {
            call.each_widened(|[x, y]| power::small_power(x, y).unwrap_or_else(|| call_routine(name, &[x, y])))
        }
        _ if routine(name).is_none() => return None,
        _ if call.arguments.len() == 1 => call.each_widened(|[x]| call_routine(name, &[x])),
        _ => call.each_widened(|[x, y]| call_routine(name, &[x, y])),
    })
}

/// A function with a second result, which goes through the pointer after its operands.
fn with_second<'e, const N: usize>(
    call: &Call<'_, 'e>,
    compute: impl Fn([Number<'e>; N]) -> (Number<'e>, Number<'e>),
) -> Parts<'e> {
    let second_type = call.target(N).element().expect("the second result is a scalar or a vector");
    let lane = |lane| {
        let (first, second) = compute(call.lane(lane).map(widen));
        (first.to(call.result_element()), second.to(second_type))
    };
    let (firsts, seconds): (Parts, Parts) = (0..call.result.lanes().into()).map(lane).unzip();
    call.pointer(N).store(&seconds);
    firsts
}
