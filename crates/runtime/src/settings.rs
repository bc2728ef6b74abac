//! The `CRANECL_` environment variables. Each is read when it is first needed.

use crate::Checks;
use cranecl_clc_codegen::{self as codegen, Backend};
use std::fmt;
use std::fs::File;
use std::io::Write;
use std::sync::{Once, OnceLock};
use std::time::Duration;

const MOST_THREADS: usize = 1024;

/// Writes a line on standard error, which may be closed.
pub fn warn(message: &str) {
    let _ = std::io::stderr().write_all(format!("cranecl: {message}\n").as_bytes());
}

/// A variable's value. An empty one counts as unset, and a bad one is reported and ignored.
fn variable<T>(name: &str, expected: impl fmt::Display, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let text = std::env::var_os(name)?;
    let text = text.to_string_lossy();
    if text.trim().is_empty() {
        return None;
    }
    let value = parse(text.trim());
    if value.is_none() {
        warn(&format!("ignoring {name}={text}: expected {expected}"));
    }
    value
}

/// The most threads that work on commands at once.
pub fn threads() -> usize {
    static THREADS: OnceLock<usize> = OnceLock::new();
    *THREADS.get_or_init(|| {
        let parse = |text: &str| text.parse().ok().filter(|count| (1..=MOST_THREADS).contains(count));
        variable("CRANECL_THREADS", format_args!("a number from 1 to {MOST_THREADS}"), parse)
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    })
}

/// How long a kernel may run.
pub fn timeout() -> Option<Duration> {
    static TIMEOUT: OnceLock<Option<Duration>> = OnceLock::new();
    *TIMEOUT.get_or_init(|| {
        let parse = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
        variable("CRANECL_TIMEOUT", "a number of seconds", parse).filter(|limit| !limit.is_zero())
    })
}

struct Checking {
    checks: Checks,
    log: Option<File>,
    /// The process that read the variables.
    process: u32,
}

static CHECKING: OnceLock<Checking> = OnceLock::new();

fn checking() -> &'static Checking {
    CHECKING.get_or_init(|| {
        let expected = format_args!("'all', or some of {}", Checks::ALL);
        let checks: Checks = variable("CRANECL_CHECK", expected, |text| text.parse().ok()).unwrap_or_default();
        if checks.is_empty() {
            return Checking { checks, log: None, process: 0 };
        }
        let open = |path: &str| File::options().append(true).create(true).open(path).ok();
        Checking { checks, log: variable("CRANECL_CHECK_LOG", "a file to write", open), process: std::process::id() }
    })
}

pub fn checks() -> Checks {
    checking().checks
}

/// The checks, if this process has begun any. The child of a `fork` is not answerable for its parent's objects.
pub fn checks_in_this_process() -> Option<Checks> {
    CHECKING.get().filter(|it| !it.checks.is_empty() && it.process == std::process::id()).map(|it| it.checks)
}

/// The file that findings are appended to.
pub fn check_log() -> Option<&'static File> {
    checking().log.as_ref()
}

/// Tells the code generator what it must know before it makes any code.
pub fn configure_compiler() {
    static CONFIGURED: Once = Once::new();
    CONFIGURED.call_once(|| {
        if timeout().is_some() {
            codegen::make_loops_stoppable();
        }
        let available = || Backend::ALL.into_iter().filter(|backend| backend.is_available());
        let expected = || {
            format!("one that this processor has: {}", available().map(Backend::name).collect::<Vec<_>>().join(", "))
        };
        let parse = |text: &str| available().find(|backend| backend.name().eq_ignore_ascii_case(text));
        if let Some(backend) = variable("CRANECL_BACKEND", fmt::from_fn(|f| f.write_str(&expected())), parse) {
            codegen::force_backend(backend);
        }
        let parse = |text: &str| ["perf", "assembly"].iter().position(|name| name.eq_ignore_ascii_case(text));
        if let Some(choice) = variable("CRANECL_CODE", "perf or assembly", parse) {
            codegen::observe_code([name_for_perf, print_assembly][choice], choice == 1);
        }
    });
}

/// `perf` looks for the names of generated code in this file.
fn name_for_perf(code: &codegen::NewCode) {
    let (path, line) = (
        format!("/tmp/perf-{}.map", std::process::id()),
        format!("{:x} {:x} {}\n", code.addresses.start, code.addresses.len(), code.name),
    );
    let file = std::fs::File::options().append(true).create(true).open(&path);
    if let Err(error) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
        warn(&format!("cannot write {path}: {error}"));
    }
}

fn print_assembly(code: &codegen::NewCode) {
    warn(&format!("{}:\n{}", code.name, code.listing));
}

/// Whether refused calls are explained on standard error.
pub fn log() -> bool {
    static LOG: OnceLock<bool> = OnceLock::new();
    let parse = |text: &str| match text.to_ascii_lowercase().as_str() {
        "1" | "true" | "on" | "yes" => Some(true),
        "0" | "false" | "off" | "no" => Some(false),
        _ => None,
    };
    *LOG.get_or_init(|| variable("CRANECL_LOG", "1 or 0", parse).unwrap_or(false))
}

/// The names or files of the profiles of the platform's devices.
pub fn devices() -> Vec<String> {
    let parse = |text: &str| {
        let names: Vec<_> = text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(String::from).collect();
        (!names.is_empty()).then_some(names)
    };
    variable("CRANECL_DEVICES", "profiles with commas between them", parse).unwrap_or_else(|| vec!["cpu".into()])
}
