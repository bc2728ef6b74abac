//! `cranecl conformance`

use crate::platforms::{self, OWN, On};
use anyhow::{Context, Result, ensure};
use cranecl_conformance::{Report, Runner, TestResult, Verdict};
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Arguments {
    /// Run only the tests whose names contain one of these
    filter: Vec<String>,
    /// Leave out the tests whose names contain this
    #[arg(long, value_name = "FILTER")]
    skip: Vec<String>,
    /// Part of a platform's name, or a library's path. Several are shown side by side
    #[arg(long, value_name = "PLATFORM", default_value = OWN)]
    on: Vec<String>,
    /// Print the tests' names instead of running them
    #[arg(long)]
    list: bool,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the results as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// How many tests run at once [default: one for each core, up to 4]
    #[arg(long, short, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// How long one test may take
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let mut names = cranecl_conformance::test_names();
        let has_any = |name: &str, parts: &[String]| parts.iter().any(|part| name.contains(&part.to_lowercase()));
        names.retain(|name| self.filter.is_empty() || has_any(name, &self.filter));
        ensure!(!names.is_empty(), "no test's name contains {}; --list prints them", self.filter.join(" or "));
        names.retain(|name| !has_any(name, &self.skip));
        if self.list {
            names.iter().for_each(|name| println!("{name}"));
            return Ok(ExitCode::SUCCESS);
        }
        // A mistake in the last choice should not wait for the others' runs.
        let mut reports = self.on.iter().map(|wanted| empty_report(wanted)).collect::<Result<Vec<_>>>()?;
        let labels = platforms::labels(&self.on);
        for ((report, wanted), label) in reports.iter_mut().zip(&self.on).zip(&labels) {
            let start = Instant::now();
            report.tests = self.run_tests(&names, wanted, label)?;
            report.seconds = start.elapsed().as_secs_f64();
        }
        print_summary(&reports, &labels);
        let write = |path: &Option<PathBuf>, text: String| match path {
            Some(path) => std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display())),
            None => Ok(()),
        };
        write(&self.junit, cranecl_conformance::junit_xml(&reports)?)?;
        write(&self.json, serde_json::to_string_pretty(&reports)?)?;
        Ok(super::exit_code(reports.iter().all(|report| report.count(Verdict::Failed) == 0)))
    }

    fn run_tests(&self, names: &[String], wanted: &str, label: &str) -> Result<Vec<TestResult>> {
        let program = std::env::current_exe()?;
        let worker = || {
            let mut command = Command::new(&program);
            command.args(["conformance-worker", "--on", wanted]);
            command
        };
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(4));
        let timeout = Duration::from_secs(self.timeout.into());
        let runner = Runner { worker: &worker, jobs: self.jobs.map_or(cores, usize::from), timeout };
        let style = indicatif::ProgressStyle::with_template("{prefix} {bar:30} {pos}/{len} {wide_msg}")?;
        let progress = indicatif::ProgressBar::new(names.len() as u64).with_style(style).with_prefix(label.to_owned());
        let results = runner.run(names, |result| {
            progress.inc(1);
            progress.set_message(result.name.clone());
            if result.verdict == Verdict::Failed {
                let reason = result.reason.replace('\n', "\n    ");
                progress.suspend(|| println!("FAILED {} on {label}\n    {reason}", result.name));
            }
        });
        progress.finish_and_clear();
        results
    }
}

fn empty_report(wanted: &str) -> Result<Report> {
    let device = platforms::first_device(platforms::find(wanted)?)?;
    let (platform, driver) = (device.platform().name()?, device.driver_version()?);
    Ok(Report { platform, device: device.name()?, driver, seconds: 0.0, tests: Vec::new() })
}

/// A row for each test that did not pass everywhere, and then the totals.
fn print_summary(reports: &[Report], labels: &[String]) {
    let cell = |test: &TestResult| match test.verdict {
        Verdict::Passed => "passed".to_owned(),
        Verdict::Failed => "FAILED".to_owned(),
        Verdict::Skipped => format!("skipped: {}", test.reason),
    };
    let row = |name: &str, cell: &dyn Fn(&Report) -> String| {
        [name.to_owned()].into_iter().chain(reports.iter().map(cell)).collect()
    };
    let mut rows: Vec<Vec<_>> = vec![[String::new()].into_iter().chain(labels.iter().cloned()).collect()];
    for (index, test) in reports[0].tests.iter().enumerate() {
        if reports.iter().any(|report| report.tests[index].verdict != Verdict::Passed) {
            rows.push(row(&test.name, &|report| cell(&report.tests[index])));
        }
    }
    rows.push(row("device", &|report| report.device.clone()));
    for (name, verdict) in [("passed", Verdict::Passed), ("failed", Verdict::Failed), ("skipped", Verdict::Skipped)] {
        rows.push(row(name, &|report| report.count(verdict).to_string()));
    }
    rows.push(row("seconds", &|report| format!("{:.1}", report.seconds)));
    println!("{}", crate::table::render(rows));
}

/// The process that runs tests for the above.
#[derive(clap::Args)]
pub struct Worker {
    #[command(flatten)]
    on: On,
}

impl Worker {
    pub fn run(self) -> Result<ExitCode> {
        cranecl_conformance::serve(&self.on.device()?).map(|()| ExitCode::SUCCESS)
    }
}
