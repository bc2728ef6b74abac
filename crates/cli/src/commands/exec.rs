//! `cranecl exec`

use crate::kernel_file::{Inputs, KernelFile, Output};
use crate::platforms::On;
use anyhow::Result;
use cranecl_binding::Context;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

#[derive(clap::Args)]
pub struct Arguments {
    file: PathBuf,
    /// Print every element of the outputs, one to a line
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    on: On,
}

/// How many elements of an output a summary shows.
const SHOWN: usize = 8;

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let file = KernelFile::read(&self.file)?;
        let device = self.on.device()?;
        let context = Context::new(std::slice::from_ref(&device))?;
        let inputs = Inputs::new(&file, &context, context.queue()?)?;
        let start = Instant::now();
        let mut session = inputs.build()?;
        session.launch()?;
        let elapsed = start.elapsed();
        let mut stdout = std::io::BufWriter::new(std::io::stdout().lock());
        for output in session.outputs()? {
            if self.all {
                (0..output.len()).try_for_each(|at| writeln!(stdout, "{}[{at}] = {}", output.name, output.text(at)))?;
            } else {
                writeln!(stdout, "{}", summary(&output))?;
            }
        }
        stdout.flush()?;
        eprintln!("built and ran in {elapsed:.1?} on {}", device.name()?);
        Ok(ExitCode::SUCCESS)
    }
}

fn summary(output: &Output) -> String {
    let first: Vec<_> = (0..output.len().min(SHOWN)).map(|at| output.text(at)).collect();
    let head = format!("{}: {}[{}] = {}", output.name, output.ty, output.len(), first.join(" "));
    if output.len() <= SHOWN {
        return head;
    }
    let order = |a: &usize, b: &usize| output.number(*a).total_cmp(&output.number(*b));
    let [least, most] =
        [(0..output.len()).min_by(order), (0..output.len()).max_by(order)].map(|at| output.text(at.unwrap_or(0)));
    let mean = (0..output.len()).map(|at| output.number(at)).sum::<f64>() / output.len() as f64;
    format!("{head} ... (min {least}, mean {}, max {most})", mean as f32)
}
