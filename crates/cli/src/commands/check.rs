//! `cranecl check`

use super::run::run_on;
use crate::platforms;
use anyhow::{Context, Result, ensure};
use cranecl_runtime::{Checks, Finding};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;
use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

#[derive(clap::Args)]
pub struct Arguments {
    /// `all`, or some of bounds, races, barriers, uninitialised, alignment, division, access, mapped, leaks;
    /// `-leaks` is all but that one
    #[arg(long, value_name = "LIST", default_value = "all", allow_hyphen_values = true)]
    checks: Checks,
    /// Write the findings as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the findings as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(Serialize)]
struct Report {
    version: u32,
    checks: Vec<&'static str>,
    exit_code: u8,
    findings: Vec<Finding>,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(!self.checks.is_empty(), "--checks leaves nothing to check");
        // A path that cannot be written should not cost a whole run.
        let create = |path: &PathBuf| File::create(path).with_context(|| format!("cannot write {}", path.display()));
        let (json, junit) = (self.json.as_ref().map(create).transpose()?, self.junit.as_ref().map(create).transpose()?);
        let folder = tempfile::Builder::new().prefix("cranecl-").tempdir().context("cannot make a temporary folder")?;
        let log = folder.path().join("findings.jsonl");
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).env("CRANECL_CHECK", self.checks.to_string()).env("CRANECL_CHECK_LOG", &log);
        let exit_code = run_on(&platforms::driver_library()?, &mut command)?;
        let findings = if log.exists() {
            distinct_findings(&std::fs::read_to_string(&log)?)?
        } else {
            eprintln!("cranecl: nothing was checked, because the command made no OpenCL context on cranecl");
            Vec::new()
        };
        let checks = self.checks.iter().map(|check| check.name()).collect();
        let report = Report { version: 1, checks, exit_code, findings };
        if let Some(mut file) = json {
            writeln!(file, "{}", serde_json::to_string_pretty(&report)?)?;
        }
        if let Some(file) = junit {
            report.junit().serialize(file)?;
        }
        if !report.findings.is_empty() {
            eprintln!("cranecl: {}", report.summary());
        }
        Ok(ExitCode::from(exit_code.max((!report.findings.is_empty()).into())))
    }
}

/// Several processes, or several builds of one source, may find the same.
fn distinct_findings(log: &str) -> Result<Vec<Finding>> {
    let mut seen = HashSet::new();
    let findings = log.lines().filter(|line| seen.insert(*line)).map(serde_json::from_str);
    findings.collect::<Result<_, _>>().context("the log of findings is damaged")
}

impl Report {
    fn of(&self, check: &str) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.check == check)
    }

    fn summary(&self) -> String {
        let counts = self.checks.iter().map(|check| (check, self.of(check).count())).filter(|pair| pair.1 > 0);
        let counts: Vec<_> = counts.map(|(check, count)| format!("{check}: {count}")).collect();
        let plural = if self.findings.len() == 1 { "" } else { "s" };
        format!("{} finding{plural} ({})", self.findings.len(), counts.join(", "))
    }

    /// A failed case for each finding, and a passed one for each check without any.
    fn junit(&self) -> quick_junit::Report {
        let case = |group: &str, name: &str, failure: Option<&str>| {
            let mut status = TestCaseStatus::success();
            if let Some(message) = failure {
                status = TestCaseStatus::non_success(NonSuccessKind::Failure);
                status.set_message(message).set_type(group);
            }
            let mut case = TestCase::new(name, status);
            case.set_classname(group);
            case
        };
        let mut suite = TestSuite::new("cranecl check");
        for check in &self.checks {
            for finding in self.of(check) {
                let name = match (&finding.kernel, &finding.location) {
                    (Some(kernel), Some(at)) => format!("{kernel} at {}:{}", at.file, at.line),
                    _ => finding.message.clone(),
                };
                suite.add_test_case(case(check, &name, Some(&finding.message)));
            }
            suite.add_test_cases(self.of(check).next().is_none().then(|| case(check, "no findings", None)));
        }
        let failure = (self.exit_code != 0).then(|| format!("the command exited with {}", self.exit_code));
        suite.add_test_case(case("command", "exit code", failure.as_deref()));
        let mut report = quick_junit::Report::new("cranecl check");
        report.add_test_suite(suite);
        report
    }
}
