//! Recordings of kernel launches, whose format docs/comparing.md defines, and the layer that makes them.
//!
//! This crate is part of the driver's library. It reaches drivers only through a dispatch table, and never replays.

mod addresses;
mod frame;
pub mod includes;
pub mod layer;
mod model;
mod reader;
mod writer;

pub use addresses::Allocations;
pub use frame::Key;
pub use model::*;
pub use reader::{Entry, Error, Recording, Result};
pub use writer::Writer;
