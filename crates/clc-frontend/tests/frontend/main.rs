//! Tests of the front end through its public interface.

mod files;
mod limits;
mod options;
mod preprocessor;
mod properties;
mod tree;

use cranecl_clc_frontend::{Compilation, Files, Options, Source, Target, Unit, compile};

/// Compiles a program that may include the `headers`.
fn build_with(text: &[u8], options: &str, target: &Target, headers: &[(&str, &[u8])]) -> Compilation {
    let options = Options::parse(options).unwrap();
    compile(Source { name: "input.cl", text }, &options, target, &Files { embedded: headers })
}

fn build(text: &str, options: &str) -> Compilation {
    build_with(text.as_bytes(), options, &Target::FULL, &[])
}

/// The unit of a program that must get no message.
#[track_caller]
fn clean(compilation: Compilation) -> Unit {
    assert_eq!(compilation.log, "");
    compilation.unit.unwrap()
}

#[track_caller]
fn assert_refused(compilation: Compilation, message: &str) {
    assert!(compilation.unit.is_none() && compilation.log.contains(message), "no '{message}' in:\n{}", compilation.log);
}
