//! `convert_T`, with every rounding mode and with saturation.

use super::Number;
use super::elementwise::{COUNT, Case, check};
use crate::harness::Test;
use std::cmp::Ordering;

#[derive(Clone, Copy, PartialEq)]
enum Rounding {
    Nearest,
    Zero,
    Up,
    Down,
}

const MODES: [(&str, Rounding); 4] =
    [("_rte", Rounding::Nearest), ("_rtz", Rounding::Zero), ("_rtp", Rounding::Up), ("_rtn", Rounding::Down)];

pub fn tests() -> Vec<Test> {
    let test = |(variant, from): (usize, Number)| {
        Test::new(format!("conversion/from_{}", from.name), move |rig| {
            let flushes = rig.flushes()?;
            let cases = Number::ALL.into_iter().flat_map(|to| cases(from, to, flushes)).collect();
            // Hundreds of conversions at width 16 would take some compilers minutes.
            check(rig, from, &from.arguments(COUNT, false), variant % 3, cases)
        })
    };
    Number::ALL.into_iter().enumerate().map(test).collect()
}

fn cases(from: Number, to: Number, flushes: impl Fn(Number, f64) -> bool + Copy + 'static) -> Vec<Case<'static>> {
    let default = ("", if to.is_float() { Rounding::Nearest } else { Rounding::Zero });
    let modes = [default].into_iter().chain(MODES.into_iter().filter(|_| from.is_float() || to.is_float()));
    let mut cases = Vec::new();
    for (suffix, mode) in modes {
        let name = |saturation| format!("convert_{}#{saturation}{suffix}(x)", to.name);
        if to.is_float() {
            let is_kept = move |bits: &u64| !flushes(to, to.float(*bits));
            cases.push(Case::exact(name(""), to, move |it| {
                Some(to_float(from, to, mode, it.arguments[0])).filter(is_kept)
            }));
            continue;
        }
        let whole =
            move |bits| if from.is_float() { round(from.float(bits), mode) as i128 } else { from.integer(bits) };
        cases.push(Case::exact(name("_sat"), to, move |sample| Some(to.wrap(to.saturate(whole(sample.arguments[0]))))));
        cases.push(Case::exact(name(""), to, move |sample| {
            let (bits, value) = (sample.arguments[0], whole(sample.arguments[0]));
            let is_defined = !from.is_float() || (to.saturate(value) == value && !from.float(bits).is_nan());
            is_defined.then(|| to.wrap(value))
        }));
    }
    cases
}

fn round(value: f64, mode: Rounding) -> f64 {
    match mode {
        Rounding::Nearest => value.round_ties_even(),
        Rounding::Zero => value.trunc(),
        Rounding::Up => value.ceil(),
        Rounding::Down => value.floor(),
    }
}

fn to_float(from: Number, to: Number, mode: Rounding, bits: u64) -> u64 {
    // The nearest value, and the side of the exact one that it lies on.
    let (nearest, side) = if from.is_float() {
        let nearest = to.float(to.of_float(from.float(bits)));
        (nearest, nearest.partial_cmp(&from.float(bits)))
    } else {
        let exact = from.integer(bits);
        let nearest = if to.bits == 32 { f64::from(exact as f32) } else { to.float(to.of_float(exact as f64)) };
        (nearest, Some((nearest as i128).cmp(&exact)))
    };
    let is_zero_mode = mode == Rounding::Zero;
    to.of_float(match side {
        Some(Ordering::Less) if mode == Rounding::Up || (is_zero_mode && nearest < 0.0) => {
            to.next(nearest, f64::INFINITY)
        }
        Some(Ordering::Greater) if mode == Rounding::Down || (is_zero_mode && nearest > 0.0) => {
            to.next(nearest, f64::NEG_INFINITY)
        }
        _ => nearest,
    })
}
