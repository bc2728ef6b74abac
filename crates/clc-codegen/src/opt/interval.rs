//! Intervals of signed integers, and what each operation does to them. A result that may wrap may be anything.

use crate::ir::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i64,
    pub high: i64,
}

impl Interval {
    pub fn new(low: i64, high: i64) -> Self {
        Self { low, high }
    }

    /// A `Bool` is 0 or 1.
    pub fn all(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Bool => Self::new(0, 1),
            Scalar::I32 => Self::new(i32::MIN.into(), i32::MAX.into()),
            _ => Self::new(i64::MIN, i64::MAX),
        }
    }

    pub fn of_element(element: Element) -> Self {
        match element {
            Element::U8 => Self::new(0, 0xff),
            Element::U16 => Self::new(0, 0xffff),
            Element::S8 => Self::new(-0x80, 0x7f),
            Element::S16 => Self::new(-0x8000, 0x7fff),
            _ => Self::all(element.scalar()),
        }
    }

    /// The least interval with these numbers, if they all fit the type.
    pub fn around(numbers: &[i128], scalar: Scalar) -> Option<Self> {
        let bound = |number: Option<&i128>| i64::try_from(*number?).ok();
        Some(Self::new(bound(numbers.iter().min())?, bound(numbers.iter().max())?))
            .filter(|it| it.is_inside(Self::all(scalar)))
    }

    pub fn ends(self) -> [i128; 2] {
        [self.low.into(), self.high.into()]
    }

    pub fn is_inside(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    /// As `Convert::ExtendSmall` needs.
    pub fn is_small(self) -> bool {
        self.is_inside(Self::new(-1 << 30, 1 << 30))
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// Intervals that do not meet describe code that never runs, where either will do.
    pub fn meet(self, other: Self) -> Self {
        let met = Self::new(self.low.max(other.low), self.high.min(other.high));
        if met.low <= met.high { met } else { self }
    }

    /// The interval of an operation's result, where it is better than that of its type.
    pub fn of(op: Op, scalar: Scalar, args: &[Self]) -> Option<Self> {
        match (op, args) {
            (Op::Binary(op), &[a, b]) if scalar == Scalar::Bool => match op {
                Binary::And => Some(Self::new(a.low & b.low, a.high & b.high)),
                Binary::Or => Some(Self::new(a.low | b.low, a.high | b.high)),
                _ => None,
            },
            (Op::Binary(op), &[a, b]) => Self::binary(op, scalar, a, b),
            (Op::Compare(op), &[a, b]) => Self::compare(op, a, b).map(|holds| Self::new(holds.into(), holds.into())),
            (Op::Unary(Unary::Clz | Unary::Popcount), _) => Some(Self::new(0, scalar.bits().into())),
            (Op::Convert(Convert::SignExtend | Convert::Narrow), &[a]) => Self::around(&a.ends(), scalar),
            (Op::Convert(Convert::ZeroExtend), &[a]) => {
                Some(if a.is_natural() { a } else { Self::new(0, u32::MAX.into()) })
            }
            (Op::Select, &[_, a, b]) => Some(a.hull(b)),
            _ => None,
        }
    }

    fn binary(op: Binary, scalar: Scalar, a: Self, b: Self) -> Option<Self> {
        use Binary::*;
        let corners = |op: fn(i128, i128) -> i128| {
            let ([a0, a1], [b0, b1]) = (a.ends(), b.ends());
            Self::around(&[op(a0, b0), op(a0, b1), op(a1, b0), op(a1, b1)], scalar)
        };
        let is_count = b.is_inside(Self::new(0, i64::from(scalar.bits()) - 1));
        let both_natural = a.is_natural() && b.is_natural();
        let least_natural =
            [a, b].into_iter().filter(|it| it.is_natural()).map(|it| Self::new(0, it.high)).min_by_key(|it| it.high);
        match op {
            Add => corners(|a, b| a + b),
            Sub => corners(|a, b| a - b),
            Mul => corners(|a, b| a * b),
            MinS => corners(i128::min),
            MaxS => corners(i128::max),
            MinU if both_natural => corners(i128::min),
            MaxU if both_natural => corners(i128::max),
            And | MinU => least_natural,
            Or | Xor if both_natural => {
                Some(Self::new(0, ((a.high | b.high) as u64 + 1).next_power_of_two().wrapping_sub(1) as i64))
            }
            Shl if is_count => corners(|a, b| a << b),
            ShrS if is_count => corners(|a, b| a >> b),
            ShrU if is_count && a.is_natural() => corners(|a, b| a >> b),
            ShrU if is_count && b.low > 0 => Some(Self::new(0, (scalar.ones() >> b.low) as i64)),
            DivS if b.is_natural() => corners(|a, b| a / b.max(1)),
            DivU if both_natural => corners(|a, b| a / b.max(1)),
            ShrS | ShrU | DivU if a.is_natural() => Some(Self::new(0, a.high)),
            RemU if b.is_natural() => Some(Self::new(0, (b.high - 1).max(0)).meet(least_natural?)),
            RemS if b.is_natural() => Some(Self::new(a.low.max(1 - b.high).min(0), a.high.min(b.high - 1).max(0))),
            _ => None,
        }
    }

    fn compare(op: Compare, a: Self, b: Self) -> Option<bool> {
        let is_apart = a.high < b.low || b.high < a.low;
        match if a.is_natural() && b.is_natural() { op.signed() } else { op } {
            Compare::Eq if is_apart => Some(false),
            Compare::Ne if is_apart => Some(true),
            Compare::LtS if a.high < b.low || a.low >= b.high => Some(a.high < b.low),
            Compare::LeS if a.high <= b.low || a.low > b.high => Some(a.high <= b.low),
            _ => None,
        }
    }

    /// The intervals of both operands where a comparison holds.
    pub fn given(op: Compare, a: Self, b: Self) -> [Self; 2] {
        let gap = i64::from(matches!(op, Compare::LtS | Compare::LtU));
        match op {
            Compare::Eq => [a.meet(b), b.meet(a)],
            Compare::Ne if b.low == b.high && a.low < a.high => {
                [Self::new(a.low + i64::from(a.low == b.low), a.high - i64::from(a.high == b.low)), b]
            }
            Compare::LtU | Compare::LeU if b.is_natural() => {
                Self::given(op.signed(), a.meet(Self::new(0, i64::MAX)), b)
            }
            Compare::LtS | Compare::LeS => [
                a.meet(Self::new(i64::MIN, b.high.saturating_sub(gap))),
                b.meet(Self::new(a.low.saturating_add(gap), i64::MAX)),
            ],
            _ => [a, b],
        }
    }
}
