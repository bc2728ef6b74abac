//! OpenCL C to a typed tree: preprocessor, parser, type checks and diagnostics.

mod include;
pub mod limits;
mod options;
pub mod tree;
pub mod types;

pub use include::{Files, NoIncludes, Resolver};
pub use options::{InvalidOptions, Options, Target, Version};
pub use tree::Unit;

/// The main file of a program.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// The name in messages and `__FILE__`. `#include` looks in its folder first.
    pub name: &'a str,
    pub text: &'a [u8],
}

/// The outcome of a compilation.
#[derive(Debug)]
pub struct Compilation {
    /// `None` if there were errors.
    pub unit: Option<Unit>,
    /// The errors and warnings, rendered. Empty if there were none.
    pub log: String,
}

/// Preprocesses, parses and checks a program. It needs up to [`limits::STACK_BYTES`] of stack.
pub fn compile(source: Source, options: &Options, target: &Target, resolver: &dyn Resolver) -> Compilation {
    let _ = (source, options, target, resolver);
    Compilation { unit: None, log: "error: this build has no parser\n".into() }
}

/// Compiles [`Unit::preprocessed`] again. Any other text gets an error.
pub fn compile_preprocessed(text: &str, target: &Target) -> Compilation {
    compile(Source { name: "", text: text.as_bytes() }, &Options::default(), target, &NoIncludes)
}
