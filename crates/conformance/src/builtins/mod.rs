//! Operators and built-in functions, element by element against the host's results.

mod collectives;
mod conversions;
mod elementwise;
mod integer;
mod maths;
mod number;
mod relational;

pub use number::Number;

use crate::harness::Test;

pub fn tests() -> Vec<Test> {
    [integer::tests(), conversions::tests(), relational::tests(), maths::tests(), collectives::tests()]
        .into_iter()
        .flatten()
        .collect()
}
