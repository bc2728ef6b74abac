//! Conversions of values and of bits between the scalar types.

use super::{Number, register};
use crate::ir::{Convert, Op, Unary};
use cranecl_clc_frontend::types::Scalar::{self, *};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Zero,
    Up,
    Down,
}

impl Rounding {
    /// The mode at the end of a built-in's name.
    pub fn in_name(name: &str) -> Option<Self> {
        match name.rsplit_once('_')?.1 {
            "rte" => Some(Self::Nearest),
            "rtz" => Some(Self::Zero),
            "rtp" => Some(Self::Up),
            "rtn" => Some(Self::Down),
            _ => None,
        }
    }
}

/// The least and the greatest value of an integer type.
fn range(ty: Scalar) -> (i128, i128) {
    let count = 1 << ty.bits();
    if ty.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}

impl Number<'_> {
    fn convert(self, op: Convert, ty: Scalar) -> Self {
        self.emitter.op(Op::Convert(op), &[self], ty)
    }

    /// C's conversion. Floats that do not fit an integer type of 32 or 64 bits saturate.
    pub fn to(self, ty: Scalar) -> Self {
        match (self.ty, ty) {
            (from, _) if from == ty => self,
            (_, Bool) => self.ne(0),
            (Bool, _) => self.select(self.emitter.int(ty, 1), 0),
            (Half, _) => self.retyped(Float).to(ty),
            (Double, Half) => self.round_to_odd_float().nearest_half(),
            (_, Half) => self.to(Float).nearest_half(),
            (Float | Double, Float | Double) => self.convert(Convert::Resize, ty),
            (Float | Double, UInt | ULong) => self.convert(Convert::FloatToUnsigned, ty),
            (Float | Double, _) => self.convert(Convert::FloatToSigned, ty).wrapped(),
            (UInt | ULong, Float | Double) => self.convert(Convert::UnsignedToFloat, ty),
            (_, Float | Double) => self.convert(Convert::SignedToFloat, ty),
            _ => self.resize_integer(ty),
        }
    }

    fn resize_integer(self, ty: Scalar) -> Self {
        if let Some(value) = self.known() {
            return self.emitter.int(ty, value);
        }
        let (from, to) = (range(self.ty), range(ty));
        match (self.ty.size() == 8, ty.size() == 8) {
            (false, true) if self.ty.is_signed() => self.convert(Convert::SignExtend, ty),
            (false, true) => self.convert(Convert::ZeroExtend, ty),
            (true, false) => self.convert(Convert::Narrow, ty).wrapped(),
            _ if to.0 <= from.0 && from.1 <= to.1 => self.retyped(ty),
            _ => self.retyped(ty).wrapped(),
        }
    }

    /// To the nearest value of an integer type. Floats are truncated, and NaN gives zero.
    pub fn saturate(self, ty: Scalar) -> Self {
        if self.ty.is_float() && ty.size() >= 4 {
            return self.to(ty);
        }
        let (from, to) = (range(self.ty), range(ty));
        if self.ty.is_float() {
            let float = if self.ty == Half { self.to(Float) } else { self };
            let number = if ty.is_signed() { float.unless(float.is_nan(), 0.0) } else { float };
            return float.constant(to.0 as f64).max(number).min(to.1 as f64).trunc().small_integer().retyped(ty);
        }
        let raised = if from.0 < to.0 { self.max(to.0 as i64) } else { self };
        let clamped = if from.1 > to.1 { raised.min(to.1 as i64) } else { raised };
        if ty.size() < 4 { clamped.to(Int).retyped(ty) } else { clamped.to(ty) }
    }

    /// The nearest `int` to a float within a million of zero. It is cheaper than a conversion that must saturate.
    pub fn small_integer(self) -> Self {
        if self.ty == Double {
            return (self + 1.5 * 2f64.powi(52)).bits().to(Int);
        }
        let pusher = 1.5 * 2f32.powi(23);
        (self + f64::from(pusher)).reinterpret(Int) - i64::from(pusher.to_bits())
    }

    /// Rounds a float to an integer of the same type.
    pub fn round(self, rounding: Rounding) -> Self {
        match rounding {
            Rounding::Nearest => self.rint(),
            Rounding::Zero => self.trunc(),
            Rounding::Up => self.unary(Unary::Ceil),
            Rounding::Down => self.floor(),
        }
    }

    /// Converts to a floating-point type: to the nearest value, and then one step back if that lies on the wrong side.
    pub fn to_float(self, ty: Scalar, rounding: Rounding) -> Self {
        let nearest = self.to(ty);
        if rounding == Rounding::Nearest || self.ty == ty || self.ty.size() < ty.size() {
            return nearest;
        }
        // An integer that this rounds is far beyond the range of a half, and stays so.
        let exact = if ty == Half && !self.ty.is_float() { self.to(Float) } else { self };
        let back = nearest.to(exact.ty);
        let (mut above, below) = (back.gt(exact), back.lt(exact));
        if !exact.ty.is_float() {
            above = above | nearest.ge((range(exact.ty).1 + 1) as f64);
        }
        let negative = nearest.has_sign();
        let (too_far, too_near) = (negative.select(below, above), negative.select(above, below));
        let (inwards, outwards) = (too_far.mask(ty.unsigned()), too_near.to(ty.unsigned()));
        let step = match rounding {
            Rounding::Up => negative.select(inwards, outwards),
            Rounding::Down => negative.select(outwards, inwards),
            _ => inwards,
        };
        (nearest.bits() + step).reinterpret(ty)
    }

    /// A `float` that rounds to the same `half` as this `double` does.
    fn round_to_odd_float(self) -> Self {
        let truncated = self.to_float(Float, Rounding::Zero);
        (truncated.bits() | truncated.to(Double).ne(self).to(UInt)).reinterpret(Float)
    }

    pub(super) fn nearest_half(self) -> Self {
        self.unary(Unary::NearestHalf).retyped(Half)
    }

    /// `fma` of halves. Their product is exact as a `float`, and a sum that is rounded to odd can be rounded again.
    pub(super) fn fma_of_halves(self, factor: Self, addend: Self) -> Self {
        let (product, addend) = (self.to(Float) * factor.to(Float), addend.to(Float));
        let sum = product + addend;
        let kept = sum - product;
        let error = (product - (sum - kept)) + (addend - kept);
        let truncated = sum.reinterpret(Int) + ((sum.reinterpret(Int) ^ error.reinterpret(Int)) >> 31);
        sum.unless(error.abs().gt(0.0), (truncated | 1).reinterpret(Float)).nearest_half()
    }

    /// The bits, as an unsigned integer.
    pub fn bits(self) -> Self {
        self.reinterpret(self.ty.unsigned())
    }

    /// The same bits as another type of the same size.
    pub fn reinterpret(self, ty: Scalar) -> Self {
        match (self.ty, ty) {
            (from, _) if from == ty => self,
            (Half, _) => self.convert(Convert::ToHalf, UShort).to(ty),
            (_, Half) => self.convert(Convert::FromHalf, Half),
            (from, _) if register(from) == register(ty) => self.to(ty),
            _ => self.convert(Convert::Bitcast, ty),
        }
    }
}
