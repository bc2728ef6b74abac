//! Conversions in each rounding mode, and halves.

use crate::harness::{evaluate, expect};
use half::f16;
use std::cmp::Ordering;

/// Checks that `found` is the neighbour of the exact value that the mode asks for. `to_exact` compares with that value.
fn is_rounded<T: Copy>(
    mode: &str,
    found: T,
    [below, above]: [T; 2],
    is_negative: bool,
    to_exact: impl Fn(T) -> Ordering,
) -> bool {
    if mode == "rtp" || mode == "rtz" && is_negative {
        to_exact(found).is_ge() && to_exact(below).is_lt()
    } else {
        to_exact(found).is_le() && to_exact(above).is_gt()
    }
}

const DIRECTED: [&str; 3] = ["rtz", "rtp", "rtn"];

#[test]
fn integers_to_floats() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut rows = vec![[i64::MAX], [i64::MIN], [1], [-1], [i64::MAX - 1]];
    rows.resize_with(1024, || [random.i64(..) >> random.u32(..48) | 1]);
    for mode in DIRECTED {
        for (&[x], found) in rows.iter().zip(evaluate::<i64, f32, 1>(&format!("convert_float_{mode}(x)"), &rows)) {
            let to_exact = |y: f32| ((f64::from(y) * 2f64.powi(30)) as i128).cmp(&(i128::from(x) << 30));
            assert!(
                is_rounded(mode, found, [found.next_down(), found.next_up()], x < 0, to_exact),
                "{x} {mode} {found}"
            );
        }
    }
}

fn doubles(least_exponent: i32, greatest_exponent: i32) -> Vec<[f64; 1]> {
    let mut random = fastrand::Rng::with_seed(4);
    (0..4096).map(|_| [libm::ldexp(random.f64() * 2.0 - 1.0, random.i32(least_exponent..greatest_exponent))]).collect()
}

#[test]
fn doubles_to_floats() {
    let rows = doubles(-160, 140);
    for mode in DIRECTED {
        for (&[x], found) in rows.iter().zip(evaluate::<f64, f32, 1>(&format!("convert_float_{mode}(x)"), &rows)) {
            let to_exact = |y: f32| f64::from(y).total_cmp(&x);
            assert!(is_rounded(mode, found, [found.next_down(), found.next_up()], x < 0.0, to_exact), "{x} {mode}");
        }
    }
}

fn store_half(suffix: &str, operand: &str) -> String {
    format!("({{ ushort bits; vstore_half{suffix}({operand}, 0, (half *)&bits); bits; }})")
}

#[test]
fn halves_are_stored_in_each_mode() {
    let rows = doubles(-30, 20);
    for (&[x], found) in rows.iter().zip(evaluate::<f64, u16, 1>(&store_half("", "(float)x"), &rows)) {
        assert_eq!(found, f16::from_f32(x as f32).to_bits(), "{x}");
    }
    for mode in DIRECTED {
        for (&[x], found) in rows.iter().zip(evaluate::<f64, u16, 1>(&store_half(&format!("_{mode}"), "x"), &rows)) {
            let (size, sign) = (i32::from(found & 0x7FFF), if found < 0x8000 { 1 } else { -1 });
            let value = |steps: i32| f16::from_bits(steps.abs().min(0x7C00) as u16).to_f64().copysign(steps.into());
            let (steps, to_exact) = (size * sign, |steps| value(steps).total_cmp(&x));
            assert!(is_rounded(mode, steps, [steps - 1, steps + 1], x < 0.0, to_exact), "{x} {mode} {found:x}");
        }
    }
}

#[test]
fn a_double_is_rounded_to_half_only_once() {
    let just_above_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
    assert_eq!(evaluate::<f64, u16, 1>(&store_half("", "x"), &[[just_above_tie]]), [0x3C01]);
}

#[test]
fn every_half_loads_and_survives_a_copy() {
    let rows: Vec<_> = (0..=u16::MAX).map(|bits| [bits]).collect();
    for (&[bits], found) in rows.iter().zip(evaluate::<u16, f32, 1>("vload_half(0, (half *)&x)", &rows)) {
        let exact = f16::from_bits(bits).to_f32();
        assert!(found.to_bits() == exact.to_bits() || found.is_nan() && exact.is_nan(), "{bits:x}");
    }
    assert_eq!(evaluate::<u16, u16, 1>("as_ushort(as_half(x))", &rows), rows.concat());
}

#[test]
fn saturation() {
    let mut rows = doubles(-2, 70);
    rows[..4].copy_from_slice(&[[f64::NAN], [f64::INFINITY], [-0.5], [255.5]]);
    let check = |expression: &str, exact: fn(f64) -> i64| {
        let expected: Vec<_> = rows.iter().map(|&[x]| exact(x)).collect();
        assert_eq!(evaluate::<f64, i64, 1>(expression, &rows), expected, "{expression}");
    };
    check("convert_uchar_sat_rte((float)x)", |x| ((x as f32).round_ties_even() as u8).into());
    check("convert_short_sat(x)", |x| (x as i16).into());
    check("convert_uint_sat_rtp(x)", |x| (x.ceil() as u32).into());
    check("convert_char_sat(convert_ulong_sat(x))", |x| (x as u64).min(127) as i64);
    check("convert_uint_sat(convert_long_sat_rtn(x))", |x| (x.floor() as u32).into());
}

#[test]
fn bits_regroup_across_lanes() {
    let body = "uint x = 0x80FF0102u * one;
        vstore4(convert_int4(as_char4(x)), 0, out);
        vstore2(as_int2(as_double((short4)(1, -2, 3, 4) * (short)one)), 2, out);";
    expect("", body, &[2, 1, -1, -128, 0xFFFE_0001_u32 as i32, 0x4_0003]);
}
