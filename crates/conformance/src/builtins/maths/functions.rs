//! Each function's limits and references.

use super::precise::{self, Big, big, pi};
use crate::builtins::Number;
use std::f64::consts::PI;

#[derive(Clone, Copy)]
pub struct Arguments {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub number: Number,
}

/// What `N` stands for in an expression: an integer from -40 to 40, made of `y`.
pub const SMALL_INTEGER: &str = "min(max(convert_int#_sat(y), (int#)(-40)), (int#)40)";

#[derive(Clone, Copy)]
pub enum Limit {
    /// Correctly rounded.
    Exact,
    /// The same, but a zero may have either sign.
    AnyZero,
    Ulps(f64),
}

#[derive(Clone, Copy)]
pub struct Function {
    pub expression: &'static str,
    /// For `float` and for `double`.
    limits: [Limit; 2],
    /// Right at every special value, and otherwise within a few ULP of `double`. `None` where it is not defined.
    pub reference: fn(Arguments) -> Option<f64>,
    /// For arguments and results that are finite and not zero.
    pub precise: Option<fn(Arguments) -> Big>,
}

impl Function {
    pub fn limit(&self, number: Number) -> Limit {
        match self.limits[usize::from(number == Number::DOUBLE)] {
            Limit::Ulps(of_float) if number == Number::HALF => Limit::Ulps(match self.expression {
                "x / y" | "rsqrt(x)" => 1.0,
                "sqrt(x)" => 1.5,
                "tan(x)" => 2.5,
                _ if of_float == 16.0 => 4.0,
                _ => 2.0,
            }),
            limit => limit,
        }
    }
}

/// `"name": "expression" [limits] |arguments| reference => precise, ...;` A name is one test.
macro_rules! families {
    ($($name:literal: $($expression:literal [$($limit:tt)*] |$($argument:ident),*| $reference:expr $(=> $precise:expr)?),+;)*) => {
        vec![$(($name, vec![$(Function {
            expression: $expression,
            limits: families!(@limits $($limit)*),
            reference: |Arguments { $($argument,)* .. }| $reference.into(),
            precise: families!(@precise [$($argument)*] $($precise)?),
        }),+])),*]
    };
    (@limits $limit:ident) => { [Limit::$limit; 2] };
    (@limits $both:literal) => { [Limit::Ulps($both as f64); 2] };
    (@limits $float:literal Exact) => { [Limit::Ulps($float as f64), Limit::Exact] };
    (@precise $arguments:tt) => { None };
    (@precise [$($argument:ident)*] $precise:expr) => { Some(|Arguments { $($argument,)* .. }| $precise) };
}

pub fn all() -> Vec<(&'static str, Vec<Function>)> {
    use libm::*;
    families! {
        "arithmetic": "x + y" [Exact] |x, y| x + y, "x - y" [Exact] |x, y| x - y, "x * y" [Exact] |x, y| x * y,
            "x / y" [2.5 Exact] |x, y| x / y, "-x" [Exact] |x| -x, "fabs(x)" [Exact] |x| x.abs();
        "fma": "fma(x, y, z)" [Exact] |x, y, z, number| fused(number, x, y, z);
        "rounding": "floor(x)" [Exact] |x| floor(x), "ceil(x)" [Exact] |x| ceil(x), "trunc(x)" [Exact] |x| trunc(x),
            "round(x)" [Exact] |x| round(x), "rint(x)" [Exact] |x| rint(x);
        "choice": "fmin(x, y)" [AnyZero] |x, y| x.min(y), "fmax(x, y)" [AnyZero] |x, y| x.max(y),
            "fdim(x, y)" [Exact] |x, y| fdim(x, y), "copysign(x, y)" [Exact] |x, y| copysign(x, y),
            "nextafter(x, y)" [AnyZero] |x, y, number| number.next(x, y);
        "common": "min(x, y)" [AnyZero] |x, y| finite([x, y], x.min(y)), "max(x, y)" [AnyZero] |x, y| finite([x, y], x.max(y)),
            "step(x, y)" [Exact] |x, y| if y < x { 0.0 } else { 1.0 },
            "sign(x)" [Exact] |x| if x.is_nan() { 0.0 } else if x == 0.0 { x } else { x.signum() },
            "clamp(x, (T)(-1), (T)2)" [Exact] |x| finite([x], x.clamp(-1.0, 2.0)),
            "degrees(x)" [2] |x| x.to_degrees() => big(x) * 180.0 / pi(),
            "radians(x)" [2] |x| x.to_radians() => big(x) * pi() / 180.0;
        "parts": "modf(x, &spare)" [Exact] |x| modf(x).0, "modf(x, &spare), spare" [Exact] |x| trunc(x),
            "fract(x, &spare)" [Exact] |x, number| fraction(number, x), "fract(x, &spare), spare" [Exact] |x| floor(x),
            "frexp(x, &exponent)" [Exact] |x| frexp(x).0,
            "frexp(x, &exponent), convert_T(exponent)" [Exact] |x| if x.is_finite() { frexp(x).1.into() } else { 0.0 },
            "logb(x)" [Exact] |x| exponent(x).unwrap_or(log(x.abs())), "convert_T(ilogb(x))" [Exact] |x| exponent(x),
            "ldexp(x, N * 7)" [Exact] |x, y| ldexp(x, small(y) * 7);
        "remainders": "fmod(x, y)" [Exact] |x, y| fmod(x, y), "remainder(x, y)" [Exact] |x, y| remainder(x, y),
            "remquo(x, y, &exponent)" [Exact] |x, y| remainder(x, y),
            "remquo(x, y, &exponent), convert_T(exponent % 8)" [AnyZero]
                |x, y| finite([remainder(x, y)], (remquo(x, y).1 % 8).into());
        "sqrt": "sqrt(x)" [3 Exact] |x| sqrt(x), "rsqrt(x)" [2] |x| 1.0 / sqrt(x) => big(1.0) / big(x).sqrt();
        "cbrt": "cbrt(x)" [2] |x| cbrt(x) => precise::power(x, big(1.0) / 3.0, x < 0.0);
        "hypot": "hypot(x, y)" [4] |x, y| hypot(x, y) => (big(x).squared() + big(y).squared()).sqrt();
        "exp": "exp(x)" [3] |x| exp(x) => big(x).exp(), "exp2(x)" [3] |x| exp2(x) => precise::power(2.0, big(x), false),
            "exp10(x)" [3] |x| exp10(x) => precise::power(10.0, big(x), false);
        "expm1": "expm1(x)" [3] |x| expm1(x) => precise::expm1(x);
        "log": "log(x)" [3] |x| log(x) => big(x).ln(), "log2(x)" [3] |x| log2(x) => big(x).ln() / big(2.0).ln(),
            "log10(x)" [3] |x| log10(x) => big(x).ln() / big(10.0).ln();
        "log1p": "log1p(x)" [2] |x| log1p(x) => precise::log1p(x);
        "pow": "pow(x, y)" [16] |x, y| pow(x, y) => precise::power(x, big(y), pow(x, y) < 0.0);
        "powr": "powr(x, y)" [16] |x, y| powr(x, y) => precise::power(x, big(y), false);
        "pown": "pown(x, N)" [16] |x, y| pow(x, small(y).into())
            => precise::power(x, big(small(y).into()), x < 0.0 && small(y) % 2 != 0);
        "rootn": "rootn(x, N)" [16] |x, y| rootn(x, small(y)) => precise::power(x, big(1.0) / f64::from(small(y)), x < 0.0);
        "sin": "sin(x)" [4] |x| sin(x) => big(x).sin(), "sincos(x, &spare)" [4] |x| sin(x) => big(x).sin();
        "cos": "cos(x)" [4] |x| cos(x) => big(x).cos(), "sincos(x, &spare), spare" [4] |x| cos(x) => big(x).cos();
        "tan": "tan(x)" [5] |x| tan(x) => big(x).tan();
        "sinpi": "sinpi(x)" [4] |x| sinpi(x) => precise::sinpi(x);
        "cospi": "cospi(x)" [4] |x| cospi(x) => precise::cospi(x);
        "tanpi": "tanpi(x)" [6] |x| sinpi(x) / cospi(x) => precise::sinpi(x) / precise::cospi(x);
        "asin": "asin(x)" [4] |x| asin(x) => big(x).asin(), "asinpi(x)" [5] |x| asin(x) / PI => big(x).asin() / pi();
        "acos": "acos(x)" [4] |x| acos(x) => big(x).acos(), "acospi(x)" [5] |x| acos(x) / PI => big(x).acos() / pi();
        "atan": "atan(x)" [5] |x| atan(x) => big(x).atan(), "atanpi(x)" [5] |x| atan(x) / PI => big(x).atan() / pi();
        "atan2": "atan2(x, y)" [6] |x, y| atan2(x, y) => precise::atan2(x, y),
            "atan2pi(x, y)" [6] |x, y| atan2(x, y) / PI => precise::atan2(x, y) / pi();
        "sinh": "sinh(x)" [4] |x| sinh(x) => big(x).sinh();
        "cosh": "cosh(x)" [4] |x| cosh(x) => big(x).cosh();
        "tanh": "tanh(x)" [5] |x| tanh(x) => precise::tanh(x);
        "asinh": "asinh(x)" [4] |x| asinh(x) => big(x).asinh();
        "acosh": "acosh(x)" [4] |x| if x < 1.0 { f64::NAN } else { acosh(x) } => big(x).acosh();
        "atanh": "atanh(x)" [5] |x| atanh(x) => big(x).atanh();
        "erf": "erf(x)" [16] |x| erf(x) => precise::erf(x);
        "erfc": "erfc(x)" [16] |x| erfc(x) => precise::erfc(x);
        "tgamma": "tgamma(x)" [16] |x| Some(tgamma(x)).filter(|gamma| *gamma != 0.0) => precise::tgamma(x);
        "half_precision": "half_exp(x)" [8192] |x| moderate(x, exp(x)), "half_exp2(x)" [8192] |x| moderate(x, exp2(x)),
            "half_exp10(x)" [8192] |x| moderate(x, exp10(x)), "half_log(x)" [8192] |x| moderate(x, log(x)),
            "half_log2(x)" [8192] |x| moderate(x, log2(x)), "half_log10(x)" [8192] |x| moderate(x, log10(x)),
            "half_sin(x)" [8192] |x| moderate(x, sin(x)), "half_cos(x)" [8192] |x| moderate(x, cos(x)),
            "half_tan(x)" [8192] |x| moderate(x, tan(x)), "half_sqrt(x)" [8192] |x| moderate(x, sqrt(x)),
            "half_rsqrt(x)" [8192] |x| moderate(x, 1.0 / sqrt(x)), "half_recip(x)" [8192] |x| moderate(x, 1.0 / x),
            "half_divide(x, y)" [8192] |x, y| moderate(y, 1.0).and(moderate(x, x / y)),
            "half_powr(x, y)" [8192] |x, y| moderate(y, 1.0).and(moderate(x, powr(x, y)));
    }
}

/// The value of `N`.
fn small(y: f64) -> i32 {
    (y as i32).clamp(-40, 40)
}

/// For a function that is defined only for finite values.
fn finite<const N: usize>(values: [f64; N], result: f64) -> Option<f64> {
    values.iter().all(|value| value.is_finite()).then_some(result)
}

/// For the `half_` functions, which have a limited range and need not support denormals.
fn moderate(x: f64, result: f64) -> Option<f64> {
    ((1e-30..=65536.0).contains(&x.abs()) && (1e-30..1e30).contains(&result.abs())).then_some(result)
}

fn fused(number: Number, x: f64, y: f64, z: f64) -> f64 {
    if number == Number::FLOAT { libm::fmaf(x as f32, y as f32, z as f32).into() } else { libm::fma(x, y, z) }
}

fn exponent(x: f64) -> Option<f64> {
    (x.is_finite() && x != 0.0).then(|| libm::ilogb(x).into())
}

fn fraction(number: Number, x: f64) -> f64 {
    match x {
        _ if x.is_nan() || x == 0.0 => x,
        _ if x.is_infinite() => 0.0f64.copysign(x),
        _ => (x - x.floor()).min(number.next(1.0, 0.0)),
    }
}

fn powr(x: f64, y: f64) -> f64 {
    // Its special values are those of exp(y log x), which `pow`'s are not.
    if (y * x.ln()).is_nan() { f64::NAN } else { libm::pow(x.abs(), y) }
}

fn rootn(x: f64, n: i32) -> f64 {
    let root = libm::pow(x.abs(), 1.0 / f64::from(n));
    match n {
        _ if n % 2 != 0 => root.copysign(x),
        _ if n == 0 || x < 0.0 => f64::NAN,
        _ => root,
    }
}

fn sinpi(x: f64) -> f64 {
    let (whole, sign) = (x.round(), if x.round() % 2.0 == 0.0 { 1.0 } else { -1.0 });
    if x == whole && x.is_finite() { 0.0f64.copysign(x) } else { sign * libm::sin(PI * (x - whole)) }
}

fn cospi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    // Adding zero makes a zero positive.
    sinpi(0.5 - turn) + 0.0
}
