//! The OpenCL entry points of cranecl, as an installable client driver.
//!
//! A program that embeds this crate starts from [`clIcdGetPlatformIDsKHR`], as a loader does, and reaches everything
//! else through the dispatch table that each handle starts with.

#[macro_use]
mod entry;

mod answer;
mod api;
mod dispatch;
mod handle;
#[cfg(feature = "exports")]
mod layer;
mod leaks;
mod objects;
mod parameter;

pub use api::platform::clIcdGetPlatformIDsKHR;
pub use dispatch::DISPATCH;
