//! The maths functions against `libm`. Set `CRANECL_TEST_SAMPLES` to try more operands, and pass `--nocapture` to see
//! the largest errors.

use crate::harness::{Element, evaluate, expect};
use std::f64::consts::PI;

trait Float: Element + Into<f64> {
    const FRACTION_BITS: i32;
    const LEAST_EXPONENT: i32;
    fn nearest(value: f64) -> Self;
    fn random(random: &mut fastrand::Rng) -> Self;
}

impl Float for f32 {
    const FRACTION_BITS: i32 = 23;
    const LEAST_EXPONENT: i32 = -126;

    fn nearest(value: f64) -> Self {
        value as f32
    }

    fn random(random: &mut fastrand::Rng) -> Self {
        Self::from_bits(random.u32(..))
    }
}

impl Float for f64 {
    const FRACTION_BITS: i32 = 52;
    const LEAST_EXPONENT: i32 = -1022;

    fn nearest(value: f64) -> Self {
        value
    }

    fn random(random: &mut fastrand::Rng) -> Self {
        Self::from_bits(random.u64(..))
    }
}

/// Every combination of some special operands, then random ones of any size, of moderate size, and near one.
fn operands<T: Float, const N: usize>() -> Vec<[T; N]> {
    let least = libm::ldexp(1.0, T::LEAST_EXPONENT - T::FRACTION_BITS);
    let sizes = [0.0, least, 3.0 * least, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, PI, 1e30, f64::INFINITY, f64::NAN];
    let special: Vec<_> = sizes.iter().flat_map(|&size| [size, -size]).map(T::nearest).collect();
    let combination =
        |index: usize| std::array::from_fn(|n| special[index / special.len().pow(n as u32) % special.len()]);
    let mut rows: Vec<_> = (0..special.len().pow(N as u32)).map(combination).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut operand = || match (random.u8(..4), random.f64() * 2.0 - 1.0) {
        (0, _) => T::random(&mut random),
        (1, unit) => T::nearest(1.0 + libm::ldexp(unit, -random.i32(0..24))),
        (_, unit) => T::nearest(libm::ldexp(unit, random.i32(-4..12))),
    };
    let count = std::env::var("CRANECL_TEST_SAMPLES").map_or(8192, |count| count.parse().unwrap());
    rows.resize_with(count, || std::array::from_fn(|_| operand()));
    rows
}

/// In units of the last place. Zeros, infinities and NaNs must be exactly right.
fn error<T: Float>(found: f64, exact: f64) -> f64 {
    let rounded: f64 = T::nearest(exact).into();
    if found.to_bits() == rounded.to_bits() || found.is_nan() && exact.is_nan() {
        return 0.0;
    }
    if !found.is_finite() || !rounded.is_finite() || found == 0.0 && rounded == 0.0 {
        return f64::INFINITY;
    }
    (found - exact).abs() / libm::ldexp(1.0, libm::ilogb(exact).max(T::LEAST_EXPONENT) - T::FRACTION_BITS)
}

fn check_type<T: Float, const N: usize>(expression: &str, limit: f64, exact: impl Fn([f64; N]) -> f64) {
    let rows = operands::<T, N>();
    let mut worst = 0f64;
    for (row, found) in rows.iter().zip(evaluate::<T, T, N>(expression, &rows)) {
        let exact = exact(row.map(Into::into));
        let error = error::<T>(found.into(), exact);
        assert!(error <= limit, "{} {expression} of {row:?} is {found:?}, not {exact:?}: {error} ulp", T::NAME);
        worst = worst.max(error);
    }
    println!("{:6} {expression:24} {worst:.2}", T::NAME);
}

/// The reference for a `double` is itself rounded, so it gets one more unit.
fn check<const N: usize>(expression: &str, limit: f64, exact: impl Fn([f64; N]) -> f64) {
    check_type::<f32, N>(expression, limit, &exact);
    check_type::<f64, N>(expression, if limit > 0.0 { limit + 1.0 } else { limit }, &exact);
}

macro_rules! like_libm {
    ($($name:ident($($operand:ident),*) $limit:literal)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name($($operand),*)), f64::from($limit), |[$($operand),*]| libm::$name($($operand),*));
        }
    )*};
}

like_libm! {
    exp(x) 3 exp2(x) 3 expm1(x) 3 log(x) 3 log2(x) 3 log10(x) 3 log1p(x) 2 cbrt(x) 2
    sin(x) 4 cos(x) 4 tan(x) 5 asin(x) 4 acos(x) 4 atan(x) 5 atan2(x, y) 6
    sinh(x) 4 cosh(x) 4 tanh(x) 5 asinh(x) 4 atanh(x) 5 erf(x) 16 erfc(x) 16
    hypot(x, y) 4 tgamma(x) 16
    fmod(x, y) 0 remainder(x, y) 0 round(x) 0 rint(x) 0 fdim(x, y) 0 copysign(x, y) 0
}

/// Programs' own tests ask more of it than the specification does.
#[test]
fn the_arctangent_of_a_steep_slope_is_nearly_exact() {
    let rows: Vec<_> = (1..=8192).map(|step| [1.0 + step as f32 / 900.0]).collect();
    for ([x], found) in rows.iter().zip(evaluate::<f32, f32, 1>("atan(x)", &rows)) {
        let exact = f64::from(*x).atan();
        assert!((f64::from(found) - exact).abs() < 1.2 * f64::from(f32::EPSILON), "atan({x}) is {found}, not {exact}");
    }
}

/// Of `x + shift` half turns, reduced exactly.
fn sin_of_half_turns(x: f64, shift: f64) -> f64 {
    let within_turn = libm::remainder(x, 2.0);
    let quarters = (within_turn * 2.0).round();
    let rest = (within_turn - quarters / 2.0) * PI;
    [rest.sin(), rest.cos(), -rest.sin(), -rest.cos()][(quarters + shift * 2.0).rem_euclid(4.0) as usize] + 0.0
}

#[test]
fn half_turns() {
    let sinpi = |x: f64| sin_of_half_turns(x.abs(), 0.0) * 1f64.copysign(x);
    check("sinpi(x)", 4.0, |[x]| sinpi(x));
    check("cospi(x)", 4.0, |[x]| sin_of_half_turns(x, 0.5));
    check("tanpi(x)", 6.0, |[x]| sinpi(x) / sin_of_half_turns(x, 0.5));
    check("asinpi(x)", 5.0, |[x]| x.asin() / PI);
    check("acospi(x)", 5.0, |[x]| x.acos() / PI);
    check("atanpi(x)", 5.0, |[x]| x.atan() / PI);
    check("atan2pi(x, y)", 6.0, |[x, y]| x.atan2(y) / PI);
}

#[test]
fn other_powers_and_roots() {
    // With a huge exponent, `libm` is far less accurate than the system.
    check("pow(x, y)", 16.0, |[x, y]| x.powf(y));
    check("exp10(x)", 3.0, |[x]| libm::pow(10.0, x));
    check("acosh(x)", 4.0, |[x]| if x < 1.0 { f64::NAN } else { libm::acosh(x) });
    check("rsqrt(x)", 2.0, |[x]| 1.0 / x.sqrt());
    check("pown(x, (int)y)", 16.0, |[x, y]| libm::pow(x, (y as i32).into()));
    check("pow(x, 3)", 16.0, |[x]| libm::pow(x, 3.0));
    check("rootn(x, 3)", 16.0, |[x]| libm::cbrt(x));
    check("rootn(x, -2)", 16.0, |[x]| 1.0 / (x + 0.0).sqrt());
}

/// Below zero it has zeros, near which only the absolute error is small.
#[test]
fn log_gamma() {
    check("lgamma(fabs(x))", 8.0, |[x]| libm::lgamma(x.abs()));
    check("fabs(lgamma(x)) + 16", 16.0, |[x]| libm::lgamma(x).abs() + 16.0);
    expect(
        "",
        "for (int n = 0; n < 8; n++) out[n] = tgamma(n + (float)one);",
        &[1f32, 1., 2., 6., 24., 120., 720., 5040.],
    );
}

#[test]
fn exponents() {
    check("ldexp(x, (int)y)", 0.0, |[x, y]| libm::ldexp(x, y as i32));
    check("({ int e; frexp(x, &e); })", 0.0, |[x]| libm::frexp(x).0);
    check("({ int e; frexp(x, &e); e; })", 0.0, |[x]| libm::frexp(x).1.into());
    check("({ int q; remquo(x, y, &q); q; })", 0.0, |[x, y]| (libm::remquo(x, y).1 % 128).into());
    check("logb(x)", 0.0, |[x]| if x == 0.0 || !x.is_finite() { x.abs().ln() } else { libm::ilogb(x).into() });
    check_type::<f64, 2>("nextafter(x, y)", 0.0, |[x, y]| libm::nextafter(x, y));
    check_type::<f32, 2>("nextafter(x, y)", 0.0, |[x, y]| libm::nextafterf(x as f32, y as f32).into());
}

#[test]
fn second_results() {
    let body = "float whole; int n;
        out[0] = fract(-1e-20f * one, &whole); out[1] = whole;
        out[2] = modf(-2.5f * one, &whole); out[3] = whole;
        out[4] = remquo(-263.0f * one, 2.0f, &n); out[5] = n;
        out[6] = sincos(0.0f * one, &whole); out[7] = whole;
        lgamma_r(-0.5f * one, &n); out[8] = n;";
    expect("", body, &[1f32.next_down(), -1.0, -0.5, -2.0, 1.0, -4.0, 0.0, 1.0, -1.0]);
}

#[test]
fn lengths_neither_overflow_nor_underflow() {
    let body = "float2 p = (float2)(3, -4) * (float)one;
        out[0] = length(p * 0x1p100f); out[1] = length(p * 0x1p-140f); out[2] = distance(p, p);
        vstore2(normalize((float2)(0, -0x1p-149f * one)), 0, out + 3);
        vstore2(normalize((float2)(INFINITY, one)), 0, out + 5);
        vstore2(normalize(p - p), 0, out + 7);
        out[9] = normalize((float2)(0x1p65f, 0x1p-70f * one)).y * 0x1p100f * 0x1p35f;";
    expect("", body, &[libm::ldexpf(5.0, 100), libm::ldexpf(5.0, -140), 0.0, 0.0, -1.0, 1.0, 0.0, 0.0, 0.0, 1.0]);
}
