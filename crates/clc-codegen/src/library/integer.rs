//! The integer functions.

use super::{Call, one};
use crate::emit::{Number, Parts};
use crate::ir::{Binary, Unary};
use cranecl_clc_frontend::types::Scalar;

pub fn call<'e>(call: &Call<'_, 'e>) -> Option<Parts<'e>> {
    let ty = call.first_element().filter(|ty| !ty.is_float())?;
    let width = i64::from(ty.bits());
    Some(match call.name {
        "abs" => call.each(|[x]| if ty.is_signed() { x.max(-x) } else { x }),
        "abs_diff" => call.each(|[x, y]| x.max(y) - x.min(y)),
        "add_sat" => call.each(|[x, y]| add_sat(x, y)),
        "sub_sat" => call.each(|[x, y]| sub_sat(x, y)),
        "hadd" => call.each(|[x, y]| (x & y) + ((x ^ y) >> 1)),
        "rhadd" => call.each(|[x, y]| (x | y) - ((x ^ y) >> 1)),
        "clz" => call.each(|[x]| whole(x.bits()).unary(Unary::Clz) - (32 - width).max(0)),
        "ctz" => call.each(|[x]| popcount(!x & (x - 1))),
        "popcount" => call.each(|[x]| popcount(x)),
        "mul_hi" => call.each(|[x, y]| mul_hi(x, y)),
        "mad_hi" => call.each(|[x, y, z]| mul_hi(x, y) + z),
        "mad_sat" => call.each(|[x, y, z]| mad_sat(x, y, z)),
        "mul24" => call.each(|[x, y]| x * y),
        "mad24" => call.each(|[x, y, z]| x * y + z),
        "rotate" if width < 32 => call.each(|[x, count]| x.bits() << count | x.bits() >> -count),
        "rotate" => call.each(|[x, count]| x.binary(Binary::RotateLeft, count)),
        "upsample" => call.each(|[high, low]| high.to(call.result_element()) << width | low.to(call.result_element())),

        "bit_reverse" => call.each(|[x]| bit_reverse(x)),
        "bitfield_insert" => call.each(|[base, field, offset, count]| {
            let mask = low_bits(base.bits(), count) << offset;
            base.bits() & !mask | field.bits() << offset & mask
        }),
        "bitfield_extract_unsigned" => call.each(|[x, offset, count]| x.bits() >> offset & low_bits(x.bits(), count)),
        "bitfield_extract_signed" => call.each(|[x, offset, count]| {
            let unused = count.constant(width) - count;
            (x.to(ty.signed()) << (unused - offset) >> unused).unless(count.eq(0), 0)
        }),
        "dot" | "dot_acc_sat" => dot(call, call.parts(0), call.parts(1)),
        name => {
            let signs = name.split_once("_4x8packed_")?.1.as_bytes();
            let bytes = |index: usize| {
                let ty = if signs[index] == b's' { Scalar::Char } else { Scalar::UChar };
                [0, 8, 16, 24].map(|shift| (call.scalar(index) >> shift).to(ty))
            };
            dot(call, &bytes(0), &bytes(1))
        }
    })
}

/// A narrow integer as one of 32 bits, and any other as it is.
fn whole(x: Number) -> Number {
    if x.ty.size() < 4 { x.to(Scalar::Int) } else { x }
}

fn popcount(x: Number) -> Number {
    whole(x.bits()).unary(Unary::Popcount)
}

/// The greatest signed number, or the least if `sign` is negative.
fn extreme(sign: Number) -> Number {
    let width = sign.ty.bits();
    sign >> i64::from(width - 1) ^ (i64::MAX >> (64 - width))
}

fn add_sat<'e>(x: Number<'e>, y: Number<'e>) -> Number<'e> {
    if x.ty.size() < 4 {
        (whole(x) + whole(y)).saturate(x.ty)
    } else if x.ty.is_signed() {
        let sum = x + y;
        sum.unless(((sum ^ x) & (sum ^ y)).lt(0), extreme(x))
    } else {
        x.min(!y) + y
    }
}

fn sub_sat<'e>(x: Number<'e>, y: Number<'e>) -> Number<'e> {
    if !x.ty.is_signed() {
        x.max(y) - y
    } else if x.ty.size() < 4 {
        (whole(x) - whole(y)).saturate(x.ty)
    } else {
        let difference = x - y;
        difference.unless(((x ^ y) & (x ^ difference)).lt(0), extreme(x))
    }
}

/// The type of 32 or 64 bits, signed like this number, that holds any product of two such, if there is one.
fn product_type(x: Number) -> Scalar {
    let signed = if x.ty.size() < 4 { Scalar::Int } else { Scalar::Long };
    if x.ty.is_signed() { signed } else { signed.unsigned() }
}

fn mul_hi<'e>(x: Number<'e>, y: Number<'e>) -> Number<'e> {
    if x.ty.size() < 4 {
        return ((x.to(product_type(x)) * y.to(product_type(x))) >> i64::from(x.ty.bits())).retyped(x.ty);
    }
    x.binary(if x.ty.is_signed() { Binary::MulHighS } else { Binary::MulHighU }, y)
}

fn mad_sat<'e>(x: Number<'e>, y: Number<'e>, z: Number<'e>) -> Number<'e> {
    if x.ty.size() < 8 {
        let wide = product_type(x);
        return (x.to(wide) * y.to(wide) + z.to(wide)).saturate(x.ty);
    }
    let low = x * y + z;
    let high = mul_hi(x, y) + low.bits().lt(z.bits()).to(x.ty);
    if !x.ty.is_signed() {
        return low.unless(high.ne(0), -1);
    }
    let high = high + (z >> 63);
    low.unless(high.ne(low >> 63), extreme(high))
}

/// Swaps neighbouring bits, then pairs, and so on.
fn bit_reverse(x: Number) -> Number {
    (0..x.ty.bits().ilog2()).fold(x.bits(), |x, level| {
        let shift = 1i64 << level;
        let lower = (u64::MAX / ((1 << shift) + 1)) as i64;
        (x & lower) << shift | x >> shift & lower
    })
}

/// The lowest `count` bits set, in the unsigned type of `like`.
fn low_bits<'e>(like: Number<'e>, count: Number<'e>) -> Number<'e> {
    (!(like.constant(-1) << count)).unless(count.ge(i64::from(like.ty.bits())), -1)
}

/// The product of two vectors of bytes, with a saturating accumulator if there is a third argument.
fn dot<'e>(call: &Call<'_, 'e>, x: &[Number<'e>], y: &[Number<'e>]) -> Parts<'e> {
    let ty = call.result_element();
    let sum = x.iter().zip(y).fold(call.emitter.int(ty, 0), |sum, (x, y)| sum + x.to(ty) * y.to(ty));
    one(if call.arguments.len() > 2 { add_sat(sum, call.scalar(2)) } else { sum })
}
