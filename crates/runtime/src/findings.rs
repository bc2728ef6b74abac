//! What the checks of `CRANECL_CHECK` have found in this process.

use crate::sync::PerProcess;
use crate::{Check, settings};
use cranecl_clc_codegen::ir::SourceLine;
use cranecl_clc_codegen::{Fault, Launch};
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

static COUNT: PerProcess<AtomicUsize> = PerProcess::new();

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
}

/// One bug. Its fields are those of a line in `CRANECL_CHECK_LOG`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Finding {
    /// The name of the check.
    pub check: String,
    pub kernel: Option<String>,
    pub location: Option<Location>,
    /// The other side of a race, or where an uninitialised value comes from.
    pub related: Option<Location>,
    pub message: String,
}

impl Finding {
    /// One in the host's program.
    pub fn of_host(check: Check, message: String) -> Self {
        Self { check: check.name().into(), kernel: None, location: None, related: None, message }
    }

    /// It is `None` unless the fault is of a kind that is being checked.
    pub(crate) fn of_fault(launch: &Launch, fault: &Fault) -> Option<Self> {
        let check = fault.kind.check().filter(|&check| settings::checks().has(check))?;
        let locate = |line: &SourceLine| Location { file: line.file.to_string(), line: line.line };
        Some(Self {
            kernel: Some(launch.kernel_name().into()),
            location: Some(locate(&fault.line)),
            related: fault.related.as_ref().map(locate),
            ..Self::of_host(check, fault.message.clone())
        })
    }

    /// Counts it, and adds it to the log.
    pub(crate) fn record(&self) {
        COUNT.get().fetch_add(1, Ordering::Relaxed);
        if let Some(mut log) = settings::check_log() {
            // One write, so that the lines of several processes stay whole.
            let line = serde_json::to_string(self).expect("a finding is plain data") + "\n";
            if let Err(error) = log.write_all(line.as_bytes()) {
                settings::warn(&format!("cannot write to CRANECL_CHECK_LOG: {error}"));
            }
        }
    }
}

/// For the end of the process: reports what `leaks` describes, and makes the process fail if anything was found. With
/// a log, that is left to whoever reads it.
pub fn conclude_checks(leaks: impl FnOnce() -> Vec<String>) {
    let Some(checks) = settings::checks_in_this_process() else { return };
    for message in checks.has(Check::Leaks).then(leaks).into_iter().flatten() {
        settings::warn(&message);
        Finding::of_host(Check::Leaks, message).record();
    }
    let count = COUNT.get().load(Ordering::Relaxed);
    if count > 0 && settings::check_log().is_none() {
        settings::warn(&format!("{count} finding{}", if count == 1 { "" } else { "s" }));
        crate::os::exit_now(1);
    }
}
