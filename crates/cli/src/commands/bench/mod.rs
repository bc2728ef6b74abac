//! `cranecl bench`

mod api;
mod report;
pub mod worker;

use crate::kernel_file::KernelFile;
use crate::platforms::{self, OWN};
use anyhow::{Context, Result, bail, ensure};
use report::Times;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

#[derive(clap::Args)]
pub struct Arguments {
    /// Kernel files, or folders of them
    #[arg(required_unless_present = "api")]
    paths: Vec<PathBuf>,
    /// Part of a platform's name, or a library's path. The first is compared with the others
    #[arg(long, value_name = "PLATFORM", default_value = OWN)]
    on: Vec<String>,
    /// Also time small launches and large transfers
    #[arg(long)]
    api: bool,
    /// Fresh processes for each figure; the best counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// How long each process warms up and then measures, in all
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 700)]
    time: u64,
    /// Write the times, in seconds, to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let files = kernel_files(&self.paths)?;
        files.iter().try_for_each(|file| KernelFile::read(file).map(drop))?;
        // The library rather than the built-in driver, so that `first` pays for loading it as the others do.
        let loadable = |wanted: &String| {
            platforms::find(wanted)?;
            anyhow::Ok(if wanted.eq_ignore_ascii_case(OWN) { platforms::driver_library()? } else { wanted.into() })
        };
        let choices = self.on.iter().map(loadable).collect::<Result<Vec<_>>>()?;
        let jobs: Vec<_> = files.iter().map(|file| Some(file.as_path())).chain(self.api.then_some(None)).collect();
        let progress = indicatif::ProgressBar::new((jobs.len() * choices.len()) as u64 * u64::from(self.rounds));
        let mut times = Times::new(platforms::labels(&self.on));
        for job in jobs {
            let name = job.map_or("api".into(), |file| row_name(file, &files));
            let results = tempfile::tempdir().context("cannot make a temporary folder")?;
            let mut has_failed = vec![false; choices.len()];
            // The platform under comparison runs last, so that its results are checked against another's.
            for column in (0..self.rounds).flat_map(|_| (1..choices.len()).chain([0])) {
                progress.inc(1);
                if has_failed[column] {
                    continue;
                }
                match self.measure(job, &choices[column], results.path()) {
                    Ok(figures) => times.record(column, &name, figures),
                    Err(error) => {
                        has_failed[column] = true;
                        progress.suspend(|| eprintln!("{}", times.record_failure(column, &name, &error)));
                    }
                }
            }
        }
        progress.finish_and_clear();
        print!("{times}");
        if let Some(path) = &self.json {
            let json = serde_json::to_string_pretty(&times)?;
            std::fs::write(path, json).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(super::exit_code(times.failures.is_empty()))
    }

    /// Runs one job in a fresh process with empty caches.
    fn measure(&self, file: Option<&Path>, platform: &Path, results: &Path) -> Result<worker::Figures> {
        let scratch = tempfile::tempdir()?;
        let figures = scratch.path().join("figures.json");
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("bench-worker").arg("--on").arg(platform).arg("--time").arg(self.time.to_string()).arg("--");
        command.arg(&figures).arg(results).args(file);
        let output = command.env("XDG_CACHE_HOME", scratch.path()).env("CUDA_CACHE_PATH", scratch.path()).output()?;
        let message = String::from_utf8_lossy(&output.stderr);
        match output.status.code() {
            Some(0) => Ok(serde_json::from_slice(&std::fs::read(figures)?)?),
            Some(_) => bail!("{}", message.trim().trim_start_matches("error: ")),
            None => bail!("{}", format!("the process ended with {}\n{message}", output.status).trim()),
        }
    }
}

fn kernel_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut inside: Vec<_> = entries.with_context(|| format!("cannot read {}", path.display()))?;
        inside.retain(|file: &PathBuf| file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cl")));
        ensure!(!inside.is_empty(), "{} has no .cl files", path.display());
        inside.sort();
        files.extend(inside);
    }
    Ok(files)
}

/// A file's stem, or its path if another has that stem.
fn row_name(file: &Path, all: &[PathBuf]) -> String {
    let is_shared = all.iter().any(|other| other != file && other.file_stem() == file.file_stem());
    file.file_stem().filter(|_| !is_shared).unwrap_or(file.as_os_str()).to_string_lossy().into_owned()
}
