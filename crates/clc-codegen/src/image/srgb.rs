//! The sRGB curve: a straight line up to a knee, and then a lifted power.

pub const KNEE: f64 = 0.003_130_8;
pub const SLOPE: f64 = 12.92;
pub const LIFT: f64 = 0.055;
pub const GAMMA: f64 = 2.4;

pub fn from_linear(linear: f64) -> f32 {
    (if linear < KNEE { linear * SLOPE } else { (1.0 + LIFT) * libm::pow(linear, 1.0 / GAMMA) - LIFT }) as f32
}

pub fn to_linear(curved: f64) -> f32 {
    (if curved <= KNEE * SLOPE { curved / SLOPE } else { libm::pow((curved + LIFT) / (1.0 + LIFT), GAMMA) }) as f32
}
