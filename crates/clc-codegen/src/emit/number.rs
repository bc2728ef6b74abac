//! Scalars, and arithmetic on them. There are no promotions: a result has its operands' type, and wraps to it.

use super::{Emitter, register};
use crate::ir::{self, Binary, Compare, Op, Unary};
use cranecl_clc_frontend::types::Scalar;

/// A scalar that the function being written will compute.
#[derive(Clone, Copy)]
pub struct Number<'e> {
    pub emitter: &'e Emitter,
    pub value: ir::Value,
    pub ty: Scalar,
}

/// A number, or a Rust constant that takes the type of the number beside it.
pub trait Operand<'e>: Copy {
    fn beside(self, other: Number<'e>) -> Number<'e>;
}

impl<'e> Operand<'e> for Number<'e> {
    fn beside(self, _: Number<'e>) -> Number<'e> {
        self
    }
}

impl<'e> Operand<'e> for i64 {
    fn beside(self, other: Number<'e>) -> Number<'e> {
        other.emitter.int(other.ty, self)
    }
}

impl<'e> Operand<'e> for f64 {
    fn beside(self, other: Number<'e>) -> Number<'e> {
        other.emitter.float(other.ty, self)
    }
}

impl<'e> Number<'e> {
    /// A constant of this number's type.
    pub fn constant(self, value: impl Operand<'e>) -> Self {
        value.beside(self)
    }

    /// The value of an integer constant.
    pub fn known(self) -> Option<i64> {
        let bits = self.emitter.builder().as_constant(self.value).filter(|_| !self.ty.is_float())?;
        Some(if self.ty.is_signed() { register(self.ty).signed(bits) } else { bits as i64 })
    }

    /// The value of a floating-point constant.
    pub fn known_float(self) -> Option<f64> {
        let bits = self.emitter.builder().as_constant(self.value).filter(|_| self.ty.is_float())?;
        Some(if self.ty == Scalar::Double { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() })
    }

    /// The same register under another type, whose range must hold the value if it is narrow.
    pub fn retyped(self, ty: Scalar) -> Self {
        Self { ty, ..self }
    }

    /// Brings a result that was computed in the whole register back into the type.
    pub(super) fn wrapped(self) -> Self {
        match self.ty {
            Scalar::Char | Scalar::Short => {
                let unused = i64::from(32 - self.ty.bits());
                (self.retyped(Scalar::Int) << unused >> unused).retyped(self.ty)
            }
            Scalar::UChar | Scalar::UShort => self & -1,
            Scalar::Half => self.retyped(Scalar::Float).nearest_half(),
            _ => self,
        }
    }

    /// An operation whose result needs no wrapping.
    pub fn unary(self, op: Unary) -> Self {
        self.emitter.op(Op::Unary(op), &[self], self.ty)
    }

    /// An operation whose result needs no wrapping.
    pub fn binary(self, op: Binary, other: impl Operand<'e>) -> Self {
        let other = other.beside(self);
        let value = self.emitter.builder().binary(op, self.value, other.value);
        Self { value, ..self }
    }

    fn by_type<T>(self, signed: T, unsigned: T, float: T) -> T {
        match self.ty {
            ty if ty.is_float() => float,
            ty if ty.is_signed() => signed,
            _ => unsigned,
        }
    }

    fn shift(self, op: Binary, count: impl Operand<'e>) -> Self {
        let count = count.beside(self).to(self.ty);
        self.binary(op, if self.ty.size() < 4 { count & i64::from(self.ty.bits() - 1) } else { count })
    }

    fn compare(self, op: Compare, other: Self) -> Self {
        if self.ty == Scalar::Bool {
            return self.to(Scalar::UInt).compare(op, other.to(Scalar::UInt));
        }
        let value = self.emitter.builder().compare(op, self.value, other.value);
        Self { value, ty: Scalar::Bool, ..self }
    }

    pub fn eq(self, other: impl Operand<'e>) -> Self {
        self.compare(self.by_type(Compare::Eq, Compare::Eq, Compare::FEq), other.beside(self))
    }

    pub fn ne(self, other: impl Operand<'e>) -> Self {
        self.compare(self.by_type(Compare::Ne, Compare::Ne, Compare::FNe), other.beside(self))
    }

    pub fn lt(self, other: impl Operand<'e>) -> Self {
        self.compare(self.by_type(Compare::LtS, Compare::LtU, Compare::FLt), other.beside(self))
    }

    pub fn le(self, other: impl Operand<'e>) -> Self {
        self.compare(self.by_type(Compare::LeS, Compare::LeU, Compare::FLe), other.beside(self))
    }

    pub fn gt(self, other: impl Operand<'e>) -> Self {
        other.beside(self).lt(self)
    }

    pub fn ge(self, other: impl Operand<'e>) -> Self {
        other.beside(self).le(self)
    }

    /// `condition ? instead : self`.
    pub fn unless(self, condition: Self, instead: impl Operand<'e>) -> Self {
        let instead = instead.beside(self);
        let value = self.emitter.builder().select(condition.value, instead.value, self.value);
        Self { value, ..self }
    }

    /// `self ? then : otherwise`.
    pub fn select(self, then: Self, otherwise: impl Operand<'e>) -> Self {
        otherwise.beside(then).unless(self, then)
    }

    /// The choice with this index, or the first if there is none.
    pub fn pick(self, choices: &[Self]) -> Self {
        if let Some(index) = self.known() {
            return *choices.get(index as usize).unwrap_or(&choices[0]);
        }
        (1..).zip(&choices[1..]).fold(choices[0], |picked, (index, &choice)| picked.unless(self.eq(index), choice))
    }

    /// All ones in the integer type `ty` if this `bool` is true, or else zero.
    pub fn mask(self, ty: Scalar) -> Self {
        self.select(self.emitter.int(ty, -1), 0)
    }

    /// If either is NaN, the result is `self`.
    pub fn min(self, other: impl Operand<'e>) -> Self {
        other.beside(self).binary(self.by_type(Binary::MinS, Binary::MinU, Binary::FMin), self)
    }

    /// If either is NaN, the result is `self`.
    pub fn max(self, other: impl Operand<'e>) -> Self {
        other.beside(self).binary(self.by_type(Binary::MaxS, Binary::MaxU, Binary::FMax), self)
    }

    /// NaN stays NaN.
    pub fn clamp(self, low: impl Operand<'e>, high: impl Operand<'e>) -> Self {
        self.max(low).min(high)
    }

    /// `self * factor + addend`, rounded once.
    pub fn fma(self, factor: impl Operand<'e>, addend: impl Operand<'e>) -> Self {
        let operands = [self, factor.beside(self), addend.beside(self)];
        if self.ty == Scalar::Half {
            return self.fma_of_halves(operands[1], operands[2]);
        }
        self.emitter.op(Op::Fma, &operands, self.ty)
    }

    pub fn abs(self) -> Self {
        self.unary(Unary::FAbs)
    }

    pub fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt).wrapped()
    }

    pub fn floor(self) -> Self {
        self.unary(Unary::Floor)
    }

    pub fn trunc(self) -> Self {
        self.unary(Unary::Trunc)
    }

    /// To the nearest integer, ties to even.
    pub fn rint(self) -> Self {
        self.unary(Unary::Nearest)
    }

    pub fn is_nan(self) -> Self {
        self.ne(self)
    }

    pub fn is_infinite(self) -> Self {
        self.abs().eq(f64::INFINITY)
    }

    pub fn is_finite(self) -> Self {
        self.abs().lt(f64::INFINITY)
    }

    /// Whether the top bit is set, whatever the type.
    pub fn has_sign(self) -> Self {
        let whole = if self.ty == Scalar::Half { self.retyped(Scalar::Float) } else { self };
        whole.reinterpret(whole.ty.signed()).lt(0)
    }

    /// Negates this float if `other` has its sign bit set.
    pub fn times_sign_of(self, other: Self) -> Self {
        if self.ty == Scalar::Half {
            return self.retyped(Scalar::Float).times_sign_of(other.retyped(Scalar::Float)).retyped(self.ty);
        }
        (self.bits() ^ (other.bits() & (1 << (self.ty.bits() - 1)))).reinterpret(self.ty)
    }

    pub fn copysign(self, sign: Self) -> Self {
        self.abs().times_sign_of(sign)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident |$left:ident, $right:ident| $body:expr;)*) => {$(
        impl<'e, T: Operand<'e>> std::ops::$name<T> for Number<'e> {
            type Output = Self;

            fn $method(self, $right: T) -> Self {
                let $left = self;
                $body
            }
        }

        impl<'e> std::ops::$name<Number<'e>> for f64 {
            type Output = Number<'e>;

            fn $method(self, other: Number<'e>) -> Number<'e> {
                std::ops::$name::$method(self.beside(other), other)
            }
        }
    )*};
}

operators! {
    Add add |a, b| a.binary(a.by_type(Binary::Add, Binary::Add, Binary::FAdd), b).wrapped();
    Sub sub |a, b| a.binary(a.by_type(Binary::Sub, Binary::Sub, Binary::FSub), b).wrapped();
    Mul mul |a, b| a.binary(a.by_type(Binary::Mul, Binary::Mul, Binary::FMul), b).wrapped();
    Div div |a, b| a.binary(a.by_type(Binary::DivS, Binary::DivU, Binary::FDiv), b).wrapped();
    Rem rem |a, b| a.binary(if a.ty.is_signed() { Binary::RemS } else { Binary::RemU }, b);
    BitAnd bitand |a, b| a.binary(Binary::And, b);
    BitOr bitor |a, b| a.binary(Binary::Or, b);
    BitXor bitxor |a, b| a.binary(Binary::Xor, b);
    Shl shl |a, b| a.shift(Binary::Shl, b).wrapped();
    Shr shr |a, b| a.shift(if a.ty.is_signed() { Binary::ShrS } else { Binary::ShrU }, b);
}

impl std::ops::Neg for Number<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.ty.is_float() { self.unary(Unary::FNeg) } else { self.constant(0) - self }
    }
}

impl std::ops::Not for Number<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ -1
    }
}
