//! OpenCL C to a typed tree: preprocessor, parser, type checks and diagnostics. [`spirv`] reads SPIR-V into the same tree.

mod arithmetic;
mod builtins;
mod check;
mod diagnostics;
pub mod headroom;
mod include;
pub mod limits;
mod literal;
mod names;
mod options;
mod preprocess;
mod session;
mod source;
pub mod spirv;
mod stored;
mod syntax;
mod token;
pub mod tree;
pub mod types;

pub use include::{Files, NoIncludes, Resolver, normalise};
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

impl Compilation {
    fn refused(reason: &str) -> Compilation {
        Compilation { unit: None, log: format!("error: {reason}\n") }
    }
}

/// Preprocesses, parses and checks a program.
pub fn compile(source: Source, options: &Options, target: &Target, resolver: &dyn Resolver) -> Compilation {
    run(source, options, target, resolver, false)
}

/// Compiles [`Unit::preprocessed`] again. Any other text gets an error.
pub fn compile_preprocessed(text: &str, target: &Target) -> Compilation {
    match stored::options(text) {
        Some(options) => run(Source { name: "", text: text.as_bytes() }, &options, target, &NoIncludes, true),
        None => Compilation::refused("this is not a stored unit of a known version"),
    }
}

fn run(source: Source, options: &Options, target: &Target, resolver: &dyn Resolver, is_stored: bool) -> Compilation {
    if source.text.len() > limits::SOURCE_BYTES {
        return Compilation::refused(&format!("the source exceeds {} MiB", limits::SOURCE_BYTES >> 20));
    }
    if options.version > target.version {
        return Compilation::refused(&format!("this device does not support -cl-std={}", options.version.name()));
    }
    headroom::before_taking(2 * source.text.len());
    let arena = bumpalo::Bump::new();
    let session = session::Session::new(&arena, options, target);
    // A stored unit's warnings were given when it was made.
    session.quiet.set(options.no_warnings || is_stored);
    let preprocessor = preprocess::Preprocessor::new(&session, source, resolver, is_stored);
    let mut checker = check::Checker::new(&session);
    let preprocessed = syntax::parse(&session, preprocessor, |declaration| checker.external(declaration));
    let unit = checker.finish();
    let log = diagnostics::render(&session);
    let files = session.sources.take().names;
    let unit = (!session.has_errors()).then(|| Unit { files, options: options.clone(), preprocessed, ..unit });
    Compilation { unit, log }
}
