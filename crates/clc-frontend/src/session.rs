//! What every stage of one compilation shares.

use crate::diagnostics::{Diagnostic, Severity};
use crate::limits;
use crate::names::{Names, Symbol};
use crate::options::{Options, Target, Version};
use crate::source::{Pos, Sources};
use crate::token::Token;
use crate::tree::Location;
use bumpalo::Bump;
use std::cell::{Cell, RefCell};

/// Proof that an error has been reported.
#[derive(Clone, Copy, Debug)]
pub struct Reported;

pub type Checked<T> = Result<T, Reported>;

pub struct Session<'a> {
    pub arena: &'a Bump,
    pub options: &'a Options,
    pub target: &'a Target<'a>,
    pub names: Names<'a>,
    pub sources: RefCell<Sources<'a>>,
    pub diagnostics: RefCell<Vec<Diagnostic>>,
    /// Whether warnings are dropped.
    pub quiet: Cell<bool>,
    errors: Cell<usize>,
    warnings: Cell<usize>,
    stopped: Cell<bool>,
}

impl<'a> Session<'a> {
    pub fn new(arena: &'a Bump, options: &'a Options, target: &'a Target<'a>) -> Self {
        Session {
            arena,
            options,
            target,
            names: Names::new(arena),
            sources: RefCell::default(),
            diagnostics: RefCell::default(),
            quiet: Cell::new(options.no_warnings),
            errors: Cell::new(0),
            warnings: Cell::new(0),
            stopped: Cell::new(false),
        }
    }

    pub fn text(&self, symbol: Symbol) -> &'a str {
        self.names.text(symbol)
    }

    /// The spelling of a token from the lexer.
    pub fn spelling(&self, token: Token) -> &'a str {
        token.kind.punctuation().unwrap_or_else(|| if token.kind.has_text() { self.text(token.symbol) } else { "" })
    }

    pub fn location(&self, pos: Pos) -> Location {
        self.sources.borrow_mut().location(pos)
    }

    /// Whether the device has an optional feature that came with OpenCL C 2.0, and the program's version has it too.
    pub fn has_modern(&self, feature: &str) -> bool {
        self.options.version >= Version::V2_0 && self.target.has(feature)
    }

    pub fn has_errors(&self) -> bool {
        self.errors.get() > 0
    }

    /// Whether some diagnostics may have been left out.
    pub fn reached_limit(&self) -> bool {
        self.errors.get().max(self.warnings.get()) >= limits::DIAGNOSTICS
    }

    /// Whether every stage should finish as soon as it can.
    pub fn stopped(&self) -> bool {
        self.stopped.get()
    }

    #[cold]
    pub fn report(&self, mut diagnostic: Diagnostic) -> Reported {
        let is_warning = diagnostic.severity == Severity::Warning;
        if self.stopped() || is_warning && self.quiet.get() {
            return Reported;
        }
        if is_warning && self.options.warnings_are_errors {
            diagnostic = Diagnostic { severity: Severity::Error, ..diagnostic }.note("-Werror makes this an error");
        }
        let is_error = diagnostic.severity == Severity::Error;
        let count = if is_error { &self.errors } else { &self.warnings };
        count.set(count.get() + 1);
        self.stopped.set(self.errors.get() == limits::DIAGNOSTICS);
        if count.get() <= limits::DIAGNOSTICS {
            self.diagnostics.borrow_mut().push(diagnostic);
        }
        Reported
    }

    #[cold]
    pub fn error(&self, pos: Pos, message: impl Into<String>) -> Reported {
        self.report(Diagnostic::error(pos, message))
    }

    #[cold]
    pub fn warn(&self, pos: Pos, message: impl Into<String>) {
        self.report(Diagnostic::warning(pos, message));
    }

    /// Reports an error after which nothing useful can be done.
    #[cold]
    pub fn fatal(&self, pos: Pos, message: impl Into<String>) -> Reported {
        self.error(pos, message);
        self.stopped.set(true);
        Reported
    }
}

/// Runs one level of a recursion that is `depth` deep, on a new stack if this one is nearly full. Shallow levels skip
/// the check, because finding the end of a thread's stack costs as much as a small compilation.
#[inline]
pub fn with_stack<T>(depth: usize, level: impl FnOnce() -> T) -> T {
    if depth < 32 { level() } else { stacker::maybe_grow(128 << 10, 2 << 20, level) }
}
