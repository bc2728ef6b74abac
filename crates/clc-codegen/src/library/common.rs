//! The common and the relational functions.

use super::maths::{fmax, fmin, smallest_normal};
use super::{Call, one, widen};
use crate::emit::{Number, Parts};
use cranecl_clc_frontend::types::Scalar;
use std::f64::consts::PI;

pub fn call<'e>(call: &Call<'_, 'e>) -> Option<Parts<'e>> {
    let (ty, is_vector) = (call.first_element()?, call.result.is_vector());
    let truth = |holds: Number<'e>| if is_vector { holds.mask(call.result_element()) } else { holds };
    Some(match call.name {
        "min" => call.each(|[x, y]| x.min(y)),
        "max" => call.each(|[x, y]| x.max(y)),
        "clamp" if ty.is_float() => call.each(|[x, low, high]| fmin(fmax(x, low), high)),
        "clamp" => call.each(|[x, low, high]| x.clamp(low, high)),
        "degrees" => call.each_widened(|[x]| x * (180.0 / PI)),
        "radians" => call.each_widened(|[x]| x * (PI / 180.0)),
        "mix" => call.each_widened(|[x, y, share]| (y - x).fma(share, x)),
        "step" => call.each(|[edge, x]| x.constant(1.0).unless(x.lt(edge), 0.0)),
        "smoothstep" => call.each_widened(|[low, high, x]| {
            let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
            t * t * t.fma(-2.0, 3.0)
        }),
        "sign" => call.each(|[x]| x.unless(x.is_nan(), 0.0).unless(x.gt(0.0), 1.0).unless(x.lt(0.0), -1.0)),

        "isequal" => call.each(|[x, y]| truth(x.eq(y))),
        "isnotequal" => call.each(|[x, y]| truth(x.ne(y))),
        "isgreater" => call.each(|[x, y]| truth(x.gt(y))),
        "isgreaterequal" => call.each(|[x, y]| truth(x.ge(y))),
        "isless" => call.each(|[x, y]| truth(x.lt(y))),
        "islessequal" => call.each(|[x, y]| truth(x.le(y))),
        "islessgreater" => call.each(|[x, y]| truth(x.lt(y) | x.gt(y))),
        "isordered" => call.each(|[x, y]| truth(x.eq(x) & y.eq(y))),
        "isunordered" => call.each(|[x, y]| truth(x.is_nan() | y.is_nan())),
        "isfinite" => call.each(|[x]| truth(x.is_finite())),
        "isinf" => call.each(|[x]| truth(x.is_infinite())),
        "isnan" => call.each(|[x]| truth(x.is_nan())),
        "isnormal" => call.each(|[x]| truth(x.is_finite() & x.abs().ge(smallest_normal(ty)))),
        "signbit" => call.each(|[x]| truth(widen(x).has_sign())),
        "any" => one(call.parts(0).iter().map(|x| x.has_sign()).reduce(|a, b| a | b)?.to(Scalar::Int)),
        "all" => one(call.parts(0).iter().map(|x| x.has_sign()).reduce(|a, b| a & b)?.to(Scalar::Int)),
        "bitselect" => call.each(|operands| {
            let [a, b, chosen] = operands.map(Number::bits);
            (a ^ ((a ^ b) & chosen)).reinterpret(ty)
        }),
        "select" => call.each(|[a, b, chosen]| a.unless(if is_vector { chosen.has_sign() } else { chosen.ne(0) }, b)),
        _ => return None,
    })
}
