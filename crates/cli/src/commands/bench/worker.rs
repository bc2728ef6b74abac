//! The process that times one job on one platform.

use crate::kernel_file::{Inputs, KernelFile, Session};
use crate::platforms::On;
use anyhow::{Context as _, Result};
use cranecl_binding::Context;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

/// The kind of each figure, its row if that is not the job's, and its seconds.
pub type Figures = Vec<(String, Option<String>, f64)>;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write the figures.
    figures: PathBuf,
    /// A folder with the outputs to match. The first process fills it.
    results: PathBuf,
    /// Without one, the API is timed.
    file: Option<PathBuf>,
    #[arg(long)]
    time: u64,
    #[command(flatten)]
    on: On,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let clock = Clock(Duration::from_millis(self.time));
        let figures = match &self.file {
            Some(path) => self.time_kernel(&KernelFile::read(path)?, clock)?,
            None => super::api::time(&self.on.device()?, clock)?,
        };
        std::fs::write(&self.figures, serde_json::to_vec(&figures)?)?;
        Ok(ExitCode::SUCCESS)
    }

    fn time_kernel(&self, file: &KernelFile, clock: Clock) -> Result<Figures> {
        let start = Instant::now();
        let context = Context::new(&[self.on.device()?])?;
        let queue = context.queue()?;
        let opening = start.elapsed();

        let inputs = Inputs::new(file, &context, queue)?;
        let start = Instant::now();
        let mut session = inputs.build()?;
        session.launch_one_group()?;
        let first = (opening + start.elapsed()).as_secs_f64();
        session.launch()?;
        let whole = (opening + start.elapsed()).as_secs_f64();

        check(file, &mut session, &self.results).context("wrong result")?;
        let steady = clock.steady(|| session.launch())?;
        // A driver may have switched to other code by now.
        check(file, &mut session, &self.results).context("wrong result after warming up")?;
        Ok([("first", first), ("whole", whole), ("steady", steady)]
            .map(|(kind, time)| (kind.into(), None, time))
            .into())
    }
}

fn check(file: &KernelFile, session: &mut Session, results: &Path) -> Result<()> {
    for (index, output) in session.repeatable_outputs()?.iter().enumerate() {
        let path = results.join(index.to_string());
        if path.exists() {
            output.check(&std::fs::read(path)?, file.launch.tolerance)?;
        } else {
            std::fs::write(path, &output.bytes)?;
        }
    }
    Ok(())
}

/// The time to spend on one figure.
#[derive(Clone, Copy)]
pub struct Clock(Duration);

impl Clock {
    /// The median seconds of a step, over 4/7 of the time. The rest comes first, for the driver to warm up.
    pub fn steady(self, mut step: impl FnMut() -> Result<()>) -> Result<f64> {
        let warming = Instant::now();
        while warming.elapsed() < self.0 * 3 / 7 {
            step()?;
        }
        let (measuring, mut times) = (Instant::now(), Vec::new());
        while times.len() < 3 || (times.len() < 20_000 && measuring.elapsed() < self.0 * 4 / 7) {
            let start = Instant::now();
            step()?;
            times.push(start.elapsed());
        }
        times.sort();
        Ok(times[times.len() / 2].as_secs_f64())
    }
}
