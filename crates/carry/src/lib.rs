//! Puts a dependency's shared library inside a program, so that `cargo install` brings it along.
//!
//! Stable Cargo has no way to depend on a `cdylib`, and a build script runs before the dependencies are built. But a
//! macro runs inside the compiler, whose arguments name each dependency's `rlib`, and the `cdylib` is beside that.

use proc_macro::TokenStream;
use std::env::consts::DLL_EXTENSION;

/// The bytes of the shared library of the named crate, which must be both an `rlib` and a `cdylib`. There are none
/// where nothing is linked, as under `cargo check`.
#[proc_macro]
pub fn shared_library(name: TokenStream) -> TokenStream {
    let prefix = format!("{name}=");
    let stem = |argument: String| Some(argument.strip_prefix(&prefix)?.strip_suffix(".rlib")?.to_owned());
    let code = match std::env::args_os().find_map(|argument| stem(argument.into_string().ok()?)) {
        Some(stem) => format!("include_bytes!({:?})", format!("{stem}.{DLL_EXTENSION}")),
        None => "&[]".into(),
    };
    code.parse().expect("it is an expression")
}
