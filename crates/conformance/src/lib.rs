//! An OpenCL test suite for any driver: the API, the language and the built-in functions.
//!
//! Tests run in worker processes, so that a driver that crashes or hangs fails only one. A program calls [`Runner::run`]
//! with a command that ends up in [`serve`]. No test makes a stray access, loops for ever or passes a bad handle.

mod api;
mod builtins;
mod files;
mod harness;
mod opengl;
mod report;
mod runner;

pub use report::{Report, TestResult, Verdict, junit_xml};
pub use runner::{Runner, serve};

/// The name of every test, as `group/name`.
pub fn test_names() -> Vec<String> {
    suite().into_iter().map(|test| test.name).collect()
}

fn suite() -> Vec<harness::Test> {
    let mut tests: Vec<_> =
        [api::tests(), files::tests(), builtins::tests(), opengl::tests()].into_iter().flatten().collect();
    tests.sort_by(|a, b| a.name.cmp(&b.name));
    tests
}
