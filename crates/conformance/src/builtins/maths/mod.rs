//! The maths functions, against the specification's limits in units in the last place (ULP).
//!
//! The reference for `half` and `float` is computed in `f64`, and that for `double` with 128 bits.

mod functions;
mod precise;

use super::Number;
use super::elementwise::{COUNT, Case, Sample, check};
use crate::harness::{Rig, Test};
use anyhow::Result;
use functions::{Arguments, Function, Limit};
use std::cell::RefCell;
use std::collections::HashMap;

/// Fewer where the reference is slow.
const PRECISE_COUNT: usize = 1152;

pub fn tests() -> Vec<Test> {
    let mut tests = Vec::new();
    for (variant, (name, family)) in functions::all().into_iter().enumerate() {
        for number in [Number::HALF, Number::FLOAT, Number::DOUBLE] {
            if number == Number::FLOAT || !name.starts_with("half_") {
                let family = family.clone();
                tests.push(Test::new(format!("maths/{name}_{}", number.name), move |rig| {
                    run(rig, number, &family, variant)
                }));
            }
        }
    }
    tests
}

fn run(rig: &Rig, number: Number, family: &[Function], variant: usize) -> Result<()> {
    let uses = |name: &str| family.iter().any(|function| function.expression.contains(name));
    let in_pairs = uses("y)") || uses(" y");
    let is_slow = number == Number::DOUBLE && family.iter().any(|function| function.precise.is_some());
    let arguments = number.arguments(if is_slow { PRECISE_COUNT } else { COUNT }, in_pairs);
    let flushes = rig.flushes()?;
    let case = |function: &Function| {
        let (function, known) = (*function, RefCell::new(HashMap::new()));
        let judge = move |sample: Sample| {
            let [x, y, z] = sample.arguments.map(|bits| number.float(bits));
            let arguments = Arguments { x, y, z, number };
            let mut known = known.borrow_mut();
            let exact = (*known.entry(sample.arguments).or_insert_with(|| reference(&function, arguments)))?;
            judge(&function, number, number.float(sample.result), exact).filter(|_| !flushes(number, exact.nearest))
        };
        Case {
            expression: function.expression.replace('N', functions::SMALL_INTEGER),
            result: number,
            judge: Box::new(judge),
        }
    };
    check(rig, number, &arguments, variant, family.iter().map(case).collect())
}

/// A real number: a `double`, and how far beyond it the number lies, in that one's ULPs.
#[derive(Clone, Copy)]
struct Exact {
    nearest: f64,
    rest: f64,
}

/// `None` where the result is not defined.
fn reference(function: &Function, arguments: Arguments) -> Option<Exact> {
    let (nearest, number) = ((function.reference)(arguments)?, arguments.number);
    let is_ordinary = |value: f64| value.is_finite() && value != 0.0;
    let uses_y = function.expression.contains(", y)");
    let has_rest = number == Number::DOUBLE
        && is_ordinary(nearest)
        && is_ordinary(arguments.x)
        && (!uses_y || is_ordinary(arguments.y));
    let rest =
        function.precise.filter(|_| has_rest).map(|precise| (precise(arguments) - nearest) / number.ulp(nearest));
    Some(Exact { nearest, rest: rest.map_or(0.0, |rest| rest.to_f64()) })
}

fn judge(function: &Function, number: Number, got: f64, exact: Exact) -> Option<String> {
    let rounded = number.float(number.of_float(exact.nearest));
    let expected = number.show(number.of_float(rounded));
    let limit = match function.limit(number) {
        _ if got.to_bits() == rounded.to_bits() && exact.rest.abs() <= 0.5 => return None,
        _ if got.is_nan() && rounded.is_nan() => return None,
        Limit::AnyZero if got == rounded => return None,
        // Where the reference is a zero, its sign counts.
        Limit::Ulps(limit) if exact.nearest.is_finite() && (exact.nearest != 0.0 || got != 0.0) => limit,
        _ => return Some(expected),
    };
    // An infinity counts as the value after the greatest.
    let (finite, beyond) = if got.is_infinite() { (number.next(got, 0.0), got.signum()) } else { (got, 0.0) };
    let error = ((finite - exact.nearest) / number.ulp(exact.nearest) + beyond - exact.rest).abs();
    (error > limit || error.is_nan())
        .then(|| format!("{expected}, which is {error:.2e} ULP out where {limit} is allowed"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn function(expression: &str) -> Function {
        functions::all().into_iter().flat_map(|(_, family)| family).find(|it| it.expression == expression).unwrap()
    }

    /// Whether a result some steps above the host's passes.
    fn passes(expression: &str, number: Number, x: f64, steps: u64) -> bool {
        let function = function(expression);
        let exact = reference(&function, Arguments { x, y: 0.0, z: 0.0, number }).unwrap();
        judge(&function, number, number.float(number.of_float(exact.nearest) + steps), exact).is_none()
    }

    #[test]
    fn a_result_just_past_the_limit_fails() {
        for number in [Number::FLOAT, Number::DOUBLE] {
            assert!(passes("exp(x)", number, 0.75, 2) && !passes("exp(x)", number, 0.75, 4));
            assert!(passes("floor(x)", number, 2.5, 0) && !passes("floor(x)", number, 2.5, 1));
            assert!(!passes("sin(x)", number, 0.0, 1 << (number.bits - 1)));
        }
    }

    #[test]
    fn a_half_has_limits_of_its_own() {
        assert!(passes("exp(x)", Number::HALF, 0.75, 1) && !passes("exp(x)", Number::HALF, 0.75, 3));
        assert_eq!(Number::HALF.of_float(1.0 + 2f64.powi(-11) + 2f64.powi(-40)), 0x3C01);
    }

    #[test]
    fn the_precise_references_agree_with_the_plain_ones() {
        let number = Number::DOUBLE;
        for function in functions::all().into_iter().flat_map(|(_, family)| family) {
            for (x, y) in [(0.3, 3.0), (1.7, -2.5), (-4.25, 5.0), (9.1, 0.4), (1e-310, 2.0)] {
                let rest = reference(&function, Arguments { x, y, z: 0.0, number }).map_or(0.0, |exact| exact.rest);
                assert!(rest.abs() < 4.0, "{} at {x}, {y} differs by {rest} ULP", function.expression);
            }
        }
        // The square root of 2 is 1.41421356237309504880..., and the nearest double 1.41421356237309514547...
        let root = reference(&function("hypot(x, y)"), Arguments { x: 1.0, y: 1.0, z: 0.0, number }).unwrap();
        assert!((root.rest + 0.4354).abs() < 1e-4, "{}", root.rest);
    }
}
