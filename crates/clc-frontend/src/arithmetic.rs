//! Arithmetic on constants.

use crate::literal::{Number, round};
use crate::token::Op;
use crate::tree::{BinaryOp, CompareOp, UnaryOp};
use crate::types::Scalar;

pub fn operation(op: Op) -> Option<BinaryOp> {
    use BinaryOp::*;
    [Multiply, Divide, Remainder, Add, Subtract, ShiftLeft, ShiftRight, And, Xor, Or].get(op as usize).copied()
}

pub fn comparison(op: Op) -> Option<CompareOp> {
    use CompareOp::*;
    let index = (op as usize).checked_sub(Op::Less as usize)?;
    [Less, Greater, LessEqual, GreaterEqual, Equal, NotEqual].get(index).copied()
}

/// The low bits of `value`, extended as an integer type's are.
pub fn wrap(value: u64, ty: Scalar) -> u64 {
    let unused = 64 - ty.bits();
    if ty.is_signed() { ((value << unused) as i64 >> unused) as u64 } else { value << unused >> unused }
}

/// The mathematical value of an integer.
pub fn exact(value: u64, ty: Scalar) -> i128 {
    if ty.is_signed() { (value as i64).into() } else { value.into() }
}

pub fn convert(value: Number, from: Scalar, to: Scalar) -> Number {
    match value {
        Number::Int(value) if to == Scalar::Bool => Number::Int((value != 0).into()),
        Number::Float(value) if to == Scalar::Bool => Number::Int((value != 0.0).into()),
        Number::Int(value) if to == Scalar::Float => Number::Float((exact(value, from) as f32).into()),
        Number::Int(value) if to.is_float() => Number::Float(round(exact(value, from) as f64, to)),
        Number::Int(value) => Number::Int(wrap(value, to)),
        Number::Float(value) if to.is_float() => Number::Float(round(value, to)),
        Number::Float(value) => {
            let max = (1i128 << (to.bits() - u32::from(to.is_signed()))) - 1;
            Number::Int((value as i128).clamp(if to.is_signed() { -max - 1 } else { 0 }, max) as u64)
        }
    }
}

pub fn unary(op: UnaryOp, value: Number, ty: Scalar) -> Number {
    match (op, value) {
        (UnaryOp::Negate, Number::Int(value)) => Number::Int(wrap(value.wrapping_neg(), ty)),
        (UnaryOp::Complement, Number::Int(value)) => Number::Int(wrap(!value, ty)),
        (_, Number::Float(value)) => Number::Float(-value),
    }
}

/// `None` for an integer division by zero.
pub fn binary(op: BinaryOp, left: Number, right: Number, ty: Scalar) -> Option<Number> {
    match (left, right) {
        (Number::Int(a), Number::Int(b)) => {
            let count = b % u64::from(ty.bits());
            let value = match op {
                BinaryOp::Add => a.wrapping_add(b),
                BinaryOp::Subtract => a.wrapping_sub(b),
                BinaryOp::Multiply => a.wrapping_mul(b),
                BinaryOp::Divide => exact(a, ty).checked_div(exact(b, ty))? as u64,
                BinaryOp::Remainder => exact(a, ty).checked_rem(exact(b, ty))? as u64,
                BinaryOp::And => a & b,
                BinaryOp::Or => a | b,
                BinaryOp::Xor => a ^ b,
                BinaryOp::ShiftLeft => a << count,
                BinaryOp::ShiftRight => (exact(a, ty) >> count) as u64,
            };
            Some(Number::Int(wrap(value, ty)))
        }
        (Number::Float(a), Number::Float(b)) => {
            // A double is wide enough that rounding twice gives the right float or half.
            let value = match op {
                BinaryOp::Add => a + b,
                BinaryOp::Subtract => a - b,
                BinaryOp::Multiply => a * b,
                BinaryOp::Divide => a / b,
                _ => return None,
            };
            Some(Number::Float(if value.is_nan() { f64::NAN } else { round(value, ty) }))
        }
        _ => None,
    }
}

pub fn compare(op: CompareOp, left: Number, right: Number, ty: Scalar) -> bool {
    let order = match (left, right) {
        (Number::Int(a), Number::Int(b)) => Some(exact(a, ty).cmp(&exact(b, ty))),
        (Number::Float(a), Number::Float(b)) => a.partial_cmp(&b),
        _ => None,
    };
    order.map_or(op == CompareOp::NotEqual, |order| match op {
        CompareOp::Equal => order.is_eq(),
        CompareOp::NotEqual => order.is_ne(),
        CompareOp::Less => order.is_lt(),
        CompareOp::LessEqual => order.is_le(),
        CompareOp::Greater => order.is_gt(),
        CompareOp::GreaterEqual => order.is_ge(),
    })
}

/// Appends the bytes that hold a value.
pub fn encode(value: Number, ty: Scalar, bytes: &mut impl Extend<u8>) {
    let bits = match value {
        Number::Int(bits) => bits,
        Number::Float(value) if ty == Scalar::Double => value.to_bits(),
        Number::Float(value) if ty == Scalar::Float => (value as f32).to_bits().into(),
        Number::Float(value) => {
            // Scaling lines a half's exponent up with a double's, denormals included.
            let magnitude = libm::scalbn(value.abs(), 15 - 1023).to_bits() >> 42 & 0x7fff;
            value.to_bits() >> 63 << 15 | magnitude
        }
    };
    bytes.extend(bits.to_le_bytes().into_iter().take(ty.size() as usize));
}

/// The value that some bytes hold.
pub fn decode(bytes: &[u8], ty: Scalar) -> Number {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match ty {
        Scalar::Double => Number::Float(f64::from_bits(bits)),
        Scalar::Float => Number::Float(f32::from_bits(bits as u32).into()),
        Scalar::Half => {
            let special = if bits & 0x7c00 == 0x7c00 { 0x7ff << 52 } else { 0 };
            Number::Float(libm::scalbn(f64::from_bits(bits >> 15 << 63 | (bits & 0x7fff) << 42 | special), 1023 - 15))
        }
        _ => Number::Int(wrap(bits, ty)),
    }
}
