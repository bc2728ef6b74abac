//! Replays a recording on other platforms, and says where the results differ and why.
//!
//! Each platform runs in a [`worker`] process of its own, so that a driver's crash or hang costs one launch. Every
//! launch starts from its recorded inputs.

mod difference;
mod explain;
mod judge;
mod layout;
mod number;
mod recipe;
mod remote;
pub mod report;
mod reproducer;
mod shared;
mod views;
pub mod worker;

pub use judge::{Settings, Side, compare};
pub use number::Tolerance;
pub use reproducer::extract;
