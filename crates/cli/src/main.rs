//! The `cranecl` program. Each command is a module of `commands`.

mod commands;
mod kernel_file;
mod platforms;
mod setup;
mod table;

use clap::Parser;
use std::process::ExitCode;

/// OpenCL for CPUs: run programs, build kernels, and test and time any driver.
#[derive(Parser)]
#[command(name = "cranecl", version)]
struct Arguments {
    /// The devices that cranecl offers: built-in profiles or TOML files
    #[arg(long = "device", value_name = "PROFILE", value_delimiter = ',', global = true)]
    devices: Vec<String>,
    #[command(subcommand)]
    command: commands::Command,
}

/// Something kept the command from doing its job. 1 is for a job that was done and found a failure.
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    // SAFETY: no other thread is running. With the usual handler, `cranecl info | head` ends quietly.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let Arguments { devices, command } = Arguments::parse();
    platforms::offer(&devices).and_then(|()| command.run()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(TROUBLE)
    })
}
