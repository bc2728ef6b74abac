//! `cranecl compare` and `cranecl replay`

use super::record::{NOTHING_RECORDED, Subject, extract};
use crate::platforms::{self, OWN, On};
use anyhow::{Context, Result, ensure};
use cranecl_compare::report::{Report, Verdict};
use cranecl_compare::{Settings, Side, Tolerance};
use cranecl_recording::Recording;
use indicatif::{ProgressBar, ProgressStyle};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

#[derive(clap::Args)]
pub struct Arguments {
    /// Part of a platform's name, or a library's path. Give two or more; the program itself runs on the first
    #[arg(long, value_name = "PLATFORM", required = true)]
    on: Vec<String>,
    /// Keep the recording
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    subject: Subject,
}

#[derive(clap::Args)]
pub struct Replay {
    recording: PathBuf,
    /// Part of a platform's name, or a library's path. Give one or more
    #[arg(long, value_name = "PLATFORM", default_value = OWN)]
    on: Vec<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
struct Options {
    /// Floats may differ by this many units in the last place. Any of --ulp, --rel and --abs replaces all the defaults
    #[arg(long, value_name = "COUNT")]
    ulp: Option<u64>,
    /// Floats may differ by this share of the larger
    #[arg(long, value_name = "SHARE", value_parser = amount)]
    rel: Option<f64>,
    /// Floats may differ by this much
    #[arg(long, value_name = "ERROR", value_parser = amount)]
    abs: Option<f64>,
    /// How long a platform may take to build and run one launch
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    timeout: Duration,
    /// Write the report as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the report as one HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the report's first launch as a stand-alone C program
    #[arg(long, value_name = "FOLDER")]
    reproducer: Option<PathBuf>,
}

fn amount(text: &str) -> Result<f64> {
    text.parse().ok().filter(|it: &f64| it.is_finite() && *it >= 0.0).context("expected a number that is 0 or more")
}

fn seconds(text: &str) -> Result<Duration> {
    Duration::try_from_secs_f64(amount(text)?).ok().filter(|it| !it.is_zero()).context("expected a positive number")
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(self.on.len() >= 2, "give --on at least twice");
        // A mistake should not cost a whole run.
        self.on[1..].iter().try_for_each(|on| platforms::find(on).map(drop))?;
        self.options.try_files()?;
        let folder = tempfile::Builder::new().prefix("cranecl-").tempdir().context("cannot make a temporary folder")?;
        let path = self.output.unwrap_or_else(|| folder.path().join("recording"));
        let recording = self.subject.record(&self.on[0], &path)?;
        let failure = failure(&recording);
        ensure!(recording.launch_count() > 0, failure.unwrap_or(NOTHING_RECORDED.into()));
        let sides =
            platforms::labels(&self.on).into_iter().zip(self.on).map(|(label, on)| Side { label, on: Some(on) });
        let mut report = self.options.compare(&recording, &sides.collect::<Vec<_>>())?;
        failure.into_iter().for_each(|failure| report.add_problem(failure));
        self.options.deliver(&recording, &report)
    }
}

impl Replay {
    pub fn run(self) -> Result<ExitCode> {
        let recording = Recording::open(&self.recording)?;
        self.options.try_files()?;
        let platform = recording.device.as_ref().map_or("", |device| &device.platform);
        // Only our own driver is sure to be here, to run a launch again.
        let recorded = Side { label: format!("{platform} (recorded)"), on: (platform == OWN).then(|| OWN.into()) };
        let others =
            platforms::labels(&self.on).into_iter().zip(self.on).map(|(label, on)| Side { label, on: Some(on) });
        let mut report = self.options.compare(&recording, &[recorded].into_iter().chain(others).collect::<Vec<_>>())?;
        report.notes.extend(failure(&recording));
        self.options.deliver(&recording, &report)
    }
}

fn failure(recording: &Recording) -> Option<String> {
    recording.exit_code.filter(|&code| code != 0).map(|code| format!("the recorded command exited with {code}"))
}

impl Options {
    fn try_files(&self) -> Result<()> {
        for path in [&self.json, &self.junit, &self.html].into_iter().flatten() {
            let opened = std::fs::File::options().create(true).append(true).open(path);
            opened.with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    fn compare(&self, recording: &Recording, sides: &[Side]) -> Result<Report> {
        // SAFETY: it touches no memory. A write to a worker that has crashed must fail, and not end this process.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
        let program = std::env::current_exe()?;
        let spawner = |on: &str, recording: &Path, folder: &Path| {
            let mut command = Command::new(&program);
            command.arg("replay-worker").arg(format!("--on={on}")).arg("--").args([recording, folder]);
            command
        };
        let bar = ProgressBar::new(recording.launch_count() as u64);
        bar.set_style(ProgressStyle::with_template("{bar:30} {pos}/{len} launches, {eta} left {wide_msg}")?);
        let progress = |done: usize, kernel: &str| {
            bar.set_position(done as u64);
            bar.set_message(kernel.escape_debug().to_string());
        };
        let is_given = self.ulp.is_some() || self.rel.is_some() || self.abs.is_some();
        let given =
            Tolerance { ulp: self.ulp.unwrap_or(0), rel: self.rel.unwrap_or(0.0), abs: self.abs.unwrap_or(0.0) };
        let (tolerance, timeout) = (is_given.then_some(given), self.timeout);
        let report = cranecl_compare::compare(
            recording,
            &Settings { sides, tolerance, timeout, own: OWN, spawner: &spawner, progress: &progress },
        );
        bar.finish_and_clear();
        // SAFETY: as above.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        report
    }

    fn deliver(&self, recording: &Recording, report: &Report) -> Result<ExitCode> {
        let write = |path: &Option<PathBuf>, render: &dyn Fn() -> Result<String>| match path {
            Some(path) => std::fs::write(path, render()?).with_context(|| format!("cannot write {}", path.display())),
            None => Ok(()),
        };
        write(&self.json, &|| Ok(serde_json::to_string(report)? + "\n"))?;
        write(&self.junit, &|| report.junit())?;
        write(&self.html, &|| Ok(report.html()))?;
        print!("{report}");
        if let (Some(folder), Some(launch)) = (&self.reproducer, report.launches.first()) {
            extract(recording, launch.number, folder)?;
        }
        Ok(ExitCode::from(match report.verdict {
            Verdict::Same => 0,
            Verdict::Different => 1,
            Verdict::Trouble => crate::TROUBLE,
        }))
    }
}

#[derive(clap::Args)]
pub struct Worker {
    #[command(flatten)]
    on: On,
    recording: PathBuf,
    folder: PathBuf,
}

impl Worker {
    pub fn run(self) -> Result<ExitCode> {
        cranecl_compare::worker::serve(&self.recording, &self.folder, self.on.device())?;
        Ok(ExitCode::SUCCESS)
    }
}
