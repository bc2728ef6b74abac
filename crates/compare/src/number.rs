//! Comparing two numbers.

use cranecl_clc_frontend::types::Scalar;
use serde::Serialize;

/// Floats agree if they are within any one of these.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Tolerance {
    pub ulp: u64,
    pub rel: f64,
    pub abs: f64,
}

impl Tolerance {
    /// The default. `typical` is the size of the buffer's values: a sum that cancels keeps the errors of its terms.
    pub(crate) fn usual(scalar: Scalar, typical: f64) -> Self {
        let (rel, smallest_normal) = match scalar {
            Scalar::Half => (2e-3, half::f16::MIN_POSITIVE.into()),
            Scalar::Float => (1e-4, f32::MIN_POSITIVE.into()),
            _ => (1e-11, f64::MIN_POSITIVE),
        };
        // No function of the full profile may be off by more than 16 ULP, and any may flush a subnormal to zero.
        Self { ulp: 16, rel, abs: (rel * typical).max(smallest_normal) }
    }
}

/// A scalar in memory.
#[derive(Clone, Copy)]
pub struct Number {
    scalar: Scalar,
    bits: u64,
}

/// How far apart two numbers are. For integers both are the difference. A lone NaN or infinity is infinitely far.
#[derive(Clone, Copy, Default)]
pub struct Distance {
    pub ulp: u64,
    pub abs: f64,
}

impl Number {
    pub fn read(scalar: Scalar, bytes: &[u8]) -> Self {
        Self {
            scalar,
            bits: bytes[..scalar.size() as usize].iter().rev().fold(0, |bits, &it| bits << 8 | u64::from(it)),
        }
    }

    /// Its place among all the values of its type. Both zeros have the same.
    fn rank(self) -> i128 {
        let sign = 1u64 << (self.scalar.bits() - 1);
        let (is_negative, rest) = (self.bits & sign != 0, i128::from(self.bits & !sign));
        match self.scalar {
            scalar if scalar.is_float() && is_negative => -rest,
            scalar if scalar.is_signed() && is_negative => rest - i128::from(sign),
            _ => self.bits.into(),
        }
    }

    pub fn value(self) -> f64 {
        match self.scalar {
            Scalar::Half => half::f16::from_bits(self.bits as u16).into(),
            Scalar::Float => f32::from_bits(self.bits as u32).into(),
            Scalar::Double => f64::from_bits(self.bits),
            _ => self.rank() as f64,
        }
    }

    pub fn text(self) -> String {
        match self.scalar {
            Scalar::Half | Scalar::Float => format!("{:?}", self.value() as f32),
            Scalar::Double => format!("{:?}", self.value()),
            _ => self.rank().to_string(),
        }
    }

    pub fn distance(self, other: Self) -> Distance {
        let (a, b, ulp) = (self.value(), other.value(), self.rank().abs_diff(other.rank()) as u64);
        match () {
            () if ulp == 0 || (a.is_nan() && b.is_nan()) => Distance::default(),
            () if !self.scalar.is_float() => Distance { ulp, abs: ulp as f64 },
            () if a.is_finite() && b.is_finite() => Distance { ulp, abs: (a - b).abs() },
            () => Distance { ulp: u64::MAX, abs: f64::INFINITY },
        }
    }

    pub fn is_within(self, other: Self, tolerance: Tolerance) -> bool {
        let (Distance { ulp, abs }, larger) = (self.distance(other), self.value().abs().max(other.value().abs()));
        abs.is_finite() && (ulp <= tolerance.ulp || abs <= tolerance.abs || abs <= tolerance.rel * larger)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agree(a: f32, b: f32, typical: f64) -> bool {
        let [a, b] = [a, b].map(|value| Number::read(Scalar::Float, &value.to_le_bytes()));
        a.is_within(b, Tolerance::usual(Scalar::Float, typical))
    }

    #[test]
    fn special_values() {
        assert!(agree(0.0, -0.0, 0.0) && agree(f32::NAN, -f32::NAN, 0.0) && agree(f32::INFINITY, f32::INFINITY, 0.0));
        assert!(agree(1e-40, 0.0, 0.0));
        assert!(!agree(f32::NAN, 1.0, 1e30) && !agree(f32::INFINITY, f32::MAX, 1e30));
        assert!(!agree(f32::INFINITY, f32::NEG_INFINITY, 1.0) && !agree(f32::INFINITY, f32::NAN, 1.0));
    }

    #[test]
    fn the_absolute_limit_follows_the_size_of_the_data() {
        assert!(agree(1e-7, -1e-7, 1.0));
        assert!(!agree(1e-7, -1e-7, 1e-7) && !agree(1.0, 1.001, 1.0));
    }

    #[test]
    fn integers_of_64_bits_are_exact() {
        let [a, b, c] =
            [i64::MAX, i64::MAX - 1, i64::MIN].map(|value| Number::read(Scalar::Long, &value.to_le_bytes()));
        assert_eq!((a.distance(b).ulp, a.distance(c).ulp), (1, u64::MAX));
        assert_eq!(c.text(), "-9223372036854775808");
    }
}
