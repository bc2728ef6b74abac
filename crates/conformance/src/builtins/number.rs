//! The scalar types. A value is its bits, in the low end of a `u64`.

use half::f16;
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub name: &'static str,
    pub bits: u32,
    pub kind: Kind,
}

impl Number {
    pub const INT: Self = Self::new("int", 32, Kind::Signed);
    pub const HALF: Self = Self::new("half", 16, Kind::Float);
    pub const FLOAT: Self = Self::new("float", 32, Kind::Float);
    pub const DOUBLE: Self = Self::new("double", 64, Kind::Float);
    pub const ALL: [Self; 11] = [
        Self::new("char", 8, Kind::Signed),
        Self::new("uchar", 8, Kind::Unsigned),
        Self::new("short", 16, Kind::Signed),
        Self::new("ushort", 16, Kind::Unsigned),
        Self::INT,
        Self::new("uint", 32, Kind::Unsigned),
        Self::new("long", 64, Kind::Signed),
        Self::new("ulong", 64, Kind::Unsigned),
        Self::FLOAT,
        Self::DOUBLE,
        Self::HALF,
    ];

    const fn new(name: &'static str, bits: u32, kind: Kind) -> Self {
        Self { name, bits, kind }
    }

    /// The type of this size and kind, if there is one.
    pub fn find(bits: u32, kind: Kind) -> Option<Self> {
        Self::ALL.into_iter().find(|number| (number.bits, number.kind) == (bits, kind))
    }

    /// The integer type of the same size.
    pub fn as_kind(self, kind: Kind) -> Self {
        Self::find(self.bits, kind).unwrap_or(self)
    }

    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    pub fn size(self) -> usize {
        self.bits as usize / 8
    }

    pub fn min(self) -> i128 {
        if self.kind == Kind::Signed { -1 << (self.bits - 1) } else { 0 }
    }

    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits) - 1
    }

    pub fn wrap(self, value: i128) -> u64 {
        value as u64 & u64::MAX >> (64 - self.bits)
    }

    pub fn saturate(self, value: i128) -> i128 {
        value.clamp(self.min(), self.max())
    }

    pub fn integer(self, bits: u64) -> i128 {
        i128::from(bits) - if i128::from(bits) > self.max() { 1 << self.bits } else { 0 }
    }

    pub fn float(self, bits: u64) -> f64 {
        match self.bits {
            16 => f16::from_bits(bits as u16).into(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The nearest value.
    pub fn of_float(self, value: f64) -> u64 {
        match self.bits {
            // The library would round twice.
            16 => {
                let step = self.ulp(value.abs().min(65536.0));
                f16::from_f64((value / step).round_ties_even() * step).to_bits().into()
            }
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The distance between the values of the type around this one.
    pub fn ulp(self, value: f64) -> f64 {
        let digits = match self.bits {
            16 => f16::MANTISSA_DIGITS,
            32 => f32::MANTISSA_DIGITS,
            _ => f64::MANTISSA_DIGITS,
        };
        libm::ldexp(1.0, libm::ilogb(value.abs().max(self.least_normal())) + 1 - digits as i32)
    }

    pub fn is_subnormal(self, value: f64) -> bool {
        value != 0.0 && value.abs() < self.least_normal()
    }

    pub fn least_normal(self) -> f64 {
        match self.bits {
            16 => f16::MIN_POSITIVE.into(),
            32 => f32::MIN_POSITIVE.into(),
            _ => f64::MIN_POSITIVE,
        }
    }

    /// The next value from `value` in the direction of `towards`.
    pub fn next(self, value: f64, towards: f64) -> f64 {
        match value.partial_cmp(&towards) {
            None => f64::NAN,
            Some(Ordering::Equal) => towards,
            _ if value == 0.0 => self.float(1).copysign(towards),
            Some(order) if order.is_lt() == (value > 0.0) => self.float(self.of_float(value) + 1),
            _ => self.float(self.of_float(value) - 1),
        }
    }

    pub fn show(self, bits: u64) -> String {
        match self.kind {
            Kind::Float if self.bits == 32 => format!("{:?}", f32::from_bits(bits as u32)),
            Kind::Float => format!("{:?}", self.float(bits)),
            _ => self.integer(bits).to_string(),
        }
    }

    pub fn pack(self, values: &[u64]) -> Vec<u8> {
        values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(self.size())).collect()
    }

    pub fn unpack(self, bytes: &[u8]) -> Vec<u64> {
        bytes.chunks(self.size()).map(|it| it.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))).collect()
    }

    /// The values at which things tend to go wrong.
    fn edges(self) -> Vec<u64> {
        if !self.is_float() {
            let (min, max, half) = (self.min(), self.max(), 1 << (self.bits / 2));
            return [0, 1, -1, 2, -2, 3, min, min + 1, max, max - 1, max / 2 + 1, half, half - 1, self.bits.into()]
                .map(|it| self.wrap(it))
                .into();
        }
        let (least, greatest) = (self.next(0.0, 1.0), self.next(f64::INFINITY, 0.0));
        let sizes = [0.0, least, self.least_normal(), 0.5, 1.0, 2.0, 2.5, 3.0, greatest, f64::INFINITY];
        sizes.into_iter().flat_map(|size| [size, -size]).chain([f64::NAN]).map(|it| self.of_float(it)).collect()
    }

    pub fn random(self, random: &mut fastrand::Rng) -> u64 {
        let sign = if random.bool() { 1.0 } else { -1.0 };
        match (self.kind, random.u32(..8)) {
            // The NaNs among the edges are quiet, and a signalling one may be treated otherwise.
            (Kind::Float, 0) => self.of_float(sign * self.float(random.u64(..self.of_float(f64::INFINITY)))),
            (Kind::Float, 1) => self.of_float(sign * random.f64()),
            (Kind::Float, 2) => self.of_float(sign * (1.0 + (random.f64() - 0.5) * libm::exp2(-random.f64() * 30.0))),
            (Kind::Float, 3) => self.of_float(f64::from(random.i32(-600..600)) / 4.0),
            (Kind::Float, 4) => self.of_float(sign * libm::exp2(random.f64() * 110.0 - 40.0)),
            (Kind::Float, _) => self.of_float(sign * libm::exp2(random.f64() * 13.0 - 3.0)),
            (_, 0..4) => self.wrap(random.i128(..)),
            _ => self.wrap(i128::from(random.i64(..) >> random.u32(64 - self.bits..64))),
        }
    }

    /// Arguments for a function: each edge, or each pair of them, and then random values.
    pub fn arguments(self, count: usize, in_pairs: bool) -> Vec<[u64; 3]> {
        let (edges, mut random) = (self.edges(), fastrand::Rng::with_seed(self.bits.into()));
        let pairs = (0..edges.len().pow(if in_pairs { 2 } else { 1 })).map(|at| {
            let (row, column) = (at / edges.len(), at % edges.len());
            [edges[column], edges[row], edges[(row * 5 + column * 3) % edges.len()]]
        });
        pairs.chain(std::iter::repeat_with(|| [(); 3].map(|()| self.random(&mut random)))).take(count).collect()
    }
}
