//! Lowering and the built-in functions, from source text to results.

mod conversions;
mod groups;
mod harness;
mod images;
mod integers;
mod language;
mod maths;
mod printing;
