//! Checks a file and times the front end: `check FILE [OPTIONS [REPEATS]]`.

use cranecl_clc_frontend::{Files, Options, Source, Target, compile};
use std::process::ExitCode;
use std::time::Instant;

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let mut args = std::env::args().skip(1);
    let name = args.next().ok_or("usage: check FILE [OPTIONS [REPEATS]]")?;
    let options = Options::parse(&args.next().unwrap_or_default())?;
    let repeats: usize = args.next().map_or(Ok(0), |count| count.parse())?;
    let text = std::fs::read(&name)?;
    let timed = || {
        let start = Instant::now();
        (compile(Source { name: &name, text: &text }, &options, &Target::FULL, &Files::default()), start.elapsed())
    };
    let (compilation, first) = timed();
    eprint!("{}", compilation.log);
    if let Some(best) = (0..repeats).map(|_| timed().1).min() {
        println!("first {first:?}, best {best:?}");
    }
    Ok(if compilation.unit.is_some() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
