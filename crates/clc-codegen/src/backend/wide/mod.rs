//! The back end for hot kernels on x86, with the registers of AVX2 or of AVX-512.
//!
//! With AVX-512 a mask is a mask register. With AVX2 it is a whole vector register, in which each lane that is on has
//! all its bits set. A scalar `Bool` is 0 or 1, and the upper half of a 32-bit scalar's register means nothing.

mod control;
mod encode;
mod halves;
mod masks;
mod memory;
mod operands;
mod program;
mod scalar;
mod vector;

use super::Assembled;
use crate::Error;
use crate::ir::*;
use crate::legalise::Target;

pub use encode::stub;

pub const AVX2: Target = Target {
    registers: 16,
    register_bytes: 32,
    has: |op, ty, from| has(op, ty, from, false),
    has_lane_shifts: true,
    least_masked_bytes: 4,
    has_halves: true,
    has_gathers: true,
    has_scatters: false,
    has_lane_moves: false,
};

pub const AVX512: Target = Target {
    registers: 32,
    register_bytes: 64,
    has: |op, ty, from| has(op, ty, from, true),
    least_masked_bytes: 1,
    has_scatters: true,
    ..AVX2
};

pub fn is_available(is_512: bool) -> bool {
    use std::arch::is_x86_feature_detected as has;
    let has_avx2 = has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt");
    has_avx2
        && has!("f16c")
        && (!is_512
            || (has!("avx512f") && has!("avx512bw") && has!("avx512cd") && has!("avx512dq") && has!("avx512vl")))
}

fn has(op: Op, ty: Type, from: Scalar, is_512: bool) -> bool {
    use {Binary::*, Convert::*};
    let is_narrow = !ty.scalar.is_wide();
    match op {
        Op::Convert(FloatToSigned | FloatToUnsigned) => false,
        Op::Convert(UnsignedToFloat) => is_512,
        _ if !ty.is_vector() => true,
        Op::Binary(op) if op.divides_integers() => false,
        Op::Binary(MulHighS | MulHighU) => is_narrow,
        Op::Unary(Unary::Popcount) => is_512 && std::arch::is_x86_feature_detected!("avx512vpopcntdq"),
        _ if is_512 => true,
        Op::Unary(Unary::Clz) | Op::Binary(RotateLeft) | Op::Compare(Compare::LtU | Compare::LeU) => false,
        Op::Binary(ShrS | MinS | MinU | MaxS | MaxU) | Op::Convert(Chop) => is_narrow,
        Op::Convert(SignedToFloat) => !from.is_wide(),
        _ => true,
    }
}

pub fn assemble(function: &Function, is_512: bool, with_listing: bool) -> Result<Assembled, Error> {
    encode::encode(&control::select(function, is_512), is_512, with_listing)
}
