//! `cranecl record`, and `cranecl extract`

use super::run::run_on;
use crate::kernel_file::{Inputs, KernelFile};
use crate::platforms::{self, On};
use anyhow::{Context, Result, ensure};
use cranecl_recording::{Recording, Writer, layer};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    on: On,
    /// The recording to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    subject: Subject,
}

/// What is recorded.
#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Subject {
    /// A kernel file
    #[arg(value_name = "FILE.cl")]
    file: Option<PathBuf>,
    /// A program and its arguments
    #[arg(last = true)]
    command: Vec<OsString>,
}

pub const NOTHING_RECORDED: &str = "the command launched no kernel through an ICD loader that has layers \
    (ocl-icd 2.3, Khronos's of 2021, or later)";

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let recording = self.subject.record(&self.on.on, &self.output)?;
        let (count, path, exit_code) =
            (recording.launch_count(), self.output.display(), recording.exit_code.unwrap_or(0));
        ensure!(count > 0 || exit_code != 0, NOTHING_RECORDED);
        recording.notes.iter().for_each(|note| eprintln!("cranecl: {note}"));
        let bytes = indicatif::HumanBytes(self.output.metadata()?.len());
        eprintln!("cranecl: recorded {count} launch{} in {path} ({bytes})", if count == 1 { "" } else { "es" });
        Ok(ExitCode::from(exit_code))
    }
}

impl Subject {
    pub fn record(&self, on: &str, output: &Path) -> Result<Recording> {
        let library = platforms::library(on)?;
        let mut command;
        let words = if let Some(file) = &self.file {
            // Its mistakes are better told from here, and before the output is replaced.
            KernelFile::read(file)?;
            command = Command::new(std::env::current_exe()?);
            command.arg("record-worker").arg(format!("--on={on}")).arg("--").arg(file);
            vec![file.to_string_lossy().into_owned()]
        } else {
            // The recorder comes first, which is nearest the drivers, so that it sees what other layers pass on.
            let others = std::env::var_os("OPENCL_LAYERS").filter(|others| !others.is_empty());
            let layers: Vec<_> = [platforms::driver_library()?.into_os_string()].into_iter().chain(others).collect();
            command = Command::new(&self.command[0]);
            command.args(&self.command[1..]).env("OPENCL_LAYERS", layers.join(":".as_ref()));
            // A binary from its cache would have no source.
            command.env("PYOPENCL_NO_CACHE", std::env::var_os("PYOPENCL_NO_CACHE").unwrap_or("1".into()));
            self.command.iter().map(|word| word.to_string_lossy().into_owned()).collect()
        };
        let writer = Writer::create(output, words).with_context(|| format!("cannot write {}", output.display()))?;
        let exit_code = run_on(&library, command.env(layer::VARIABLE, std::path::absolute(output)?))?;
        let recording = writer.finish(output, exit_code)?;
        let has_run = self.file.is_none() || recording.launch_count() > 0;
        ensure!(has_run, "the kernel file did not run on {on}");
        Ok(recording)
    }
}

/// Runs a kernel file through the recorder, which needs no loader.
#[derive(clap::Args)]
pub struct Worker {
    #[command(flatten)]
    on: On,
    file: PathBuf,
}

impl Worker {
    pub fn run(self) -> Result<ExitCode> {
        let platform = platforms::find(&self.on.on)?;
        // SAFETY: the recorder passes every call on to the platform's own table.
        let device = platforms::first_device(unsafe { platform.through(layer::intercept(platform.api())) })?;
        let (file, context) = (KernelFile::read(&self.file)?, cranecl_binding::Context::new(&[device])?);
        Inputs::new(&file, &context, context.queue()?)?.build()?.repeatable_outputs()?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Extract {
    recording: PathBuf,
    /// The launch's number in a report
    #[arg(long, value_name = "NUMBER")]
    launch: usize,
    /// The folder to make
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
}

impl Extract {
    pub fn run(self) -> Result<ExitCode> {
        extract(&Recording::open(&self.recording)?, self.launch, &self.output)?;
        Ok(ExitCode::SUCCESS)
    }
}

pub fn extract(recording: &Recording, launch: usize, folder: &Path) -> Result<()> {
    cranecl_compare::extract(recording, launch, folder)?;
    eprintln!("cranecl: wrote launch {launch} to {}, whose main.c says how to run it", folder.display());
    Ok(())
}
