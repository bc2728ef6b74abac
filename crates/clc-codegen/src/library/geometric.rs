//! The geometric functions.

use super::maths::{pick, rsqrt};
use super::{Call, one, widen};
use crate::emit::{Number, Parts};

pub fn call<'e>(call: &Call<'_, 'e>) -> Option<Parts<'e>> {
    call.first_element().filter(|ty| ty.is_float())?;
    let vector = |index| -> Parts { call.parts(index).iter().copied().map(widen).collect() };
    let difference = || -> Parts { vector(0).into_iter().zip(vector(1)).map(|(p, q)| p - q).collect() };
    let result = match call.name {
        "dot" => one(dot(&vector(0), &vector(1))),
        "cross" => {
            let (p, q) = (vector(0), vector(1));
            let lane = |lane: usize| {
                let (next, last) = ((lane + 1) % 3, (lane + 2) % 3);
                if lane < 3 { p[next] * q[last] - p[last] * q[next] } else { p[0].constant(0.0) }
            };
            (0..p.len()).map(lane).collect()
        }
        "length" => one(length(&vector(0))),
        "distance" => one(length(&difference())),
        "fast_length" => one(square(&vector(0)).sqrt()),
        "fast_distance" => one(square(&difference()).sqrt()),
        "normalize" => normalize(&vector(0)),
        "fast_normalize" => unit(&vector(0)),
        _ => return None,
    };
    Some(result.into_iter().map(|lane| lane.to(call.result_element())).collect())
}

fn dot<'e>(p: &[Number<'e>], q: &[Number<'e>]) -> Number<'e> {
    p.iter().zip(q).skip(1).fold(p[0] * q[0], |sum, (&p, &q)| p.fma(q, sum))
}

fn square<'e>(p: &[Number<'e>]) -> Number<'e> {
    dot(p, p)
}

fn scaled<'e>(p: &[Number<'e>], factor: Number<'e>) -> Parts<'e> {
    p.iter().map(|&lane| lane * factor).collect()
}

/// Whether a sum of squares has overflowed or lost bits, or is NaN.
fn is_out_of_range(square: Number) -> Number {
    !(square.ge(2f64.powi(pick(square, -100, -900))) & square.lt(f64::INFINITY))
}

/// A power of two that brings a vector whose square is out of range into it, and its reciprocal.
fn rescaling(square: Number) -> [Number; 2] {
    // Going down further than need be would make small lanes underflow.
    let (up, down, is_small) = (pick(square, 100, 700), pick(square, -66, -514), square.lt(1.0));
    [1, -1].map(|sign| square.constant(2f64.powi(sign * down)).unless(is_small, 2f64.powi(sign * up)))
}

fn has_infinity<'e>(p: &[Number<'e>]) -> Number<'e> {
    p[1..].iter().fold(p[0].is_infinite(), |found, lane| found | lane.is_infinite())
}

/// It is infinite if any lane is, even beside a NaN, as `hypot` must be.
pub fn length<'e>(p: &[Number<'e>]) -> Number<'e> {
    if let [only] = p {
        return only.abs();
    }
    let sum = square(p);
    sum.emitter.unless_rarely(one(sum.sqrt()), is_out_of_range(sum), || {
        let [factor, back] = rescaling(sum);
        one((square(&scaled(p, factor)).sqrt() * back).unless(has_infinity(p), f64::INFINITY))
    })[0]
}

/// A vector of zeros stays as it is.
fn unit<'e>(p: &[Number<'e>]) -> Parts<'e> {
    let sum = square(p);
    scaled(p, rsqrt(sum.unless(sum.eq(0.0), 1.0)))
}

fn normalize<'e>(p: &[Number<'e>]) -> Parts<'e> {
    let sum = square(p);
    unit(&sum.emitter.unless_rarely(p.into(), is_out_of_range(sum), || {
        let ([factor, _], has_infinity) = (rescaling(sum), has_infinity(p));
        let direction = |lane: Number<'e>| (lane * 0.0).unless(lane.is_infinite(), lane.constant(1.0).copysign(lane));
        p.iter().map(|&lane| (lane * factor).unless(has_infinity, direction(lane))).collect()
    }))
}
