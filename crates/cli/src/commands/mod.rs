//! The commands. Each module has an `Arguments` with a `run`.

use anyhow::Result;
use std::process::ExitCode;

macro_rules! commands {
    ($($(#[$attribute:meta])* $name:ident($arguments:ty),)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($(#[$attribute])* $name($arguments),)*
        }

        impl Command {
            pub fn run(self) -> Result<ExitCode> {
                match self {
                    $(Self::$name(arguments) => arguments.run(),)*
                }
            }
        }
    };
}

mod bench;
mod build;
mod check;
mod compare;
mod conformance;
mod doctor;
mod env;
mod exec;
mod info;
mod install;
mod profile;
mod record;
mod run;

commands! {
    /// List platforms and their devices
    Info(info::Arguments),
    /// Run a program with cranecl as its only OpenCL platform
    Run(run::Arguments),
    /// Run a program on cranecl, and find races, uninitialised values and other bugs
    Check(check::Arguments),
    /// Run each kernel launch of a program or a kernel file on several platforms, and report where they differ
    Compare(compare::Arguments),
    /// Write the kernel launches of a program or a kernel file to a recording
    Record(record::Arguments),
    /// Run a recording's launches on other platforms, and report where they differ
    Replay(compare::Replay),
    /// Write one launch of a recording as a stand-alone C program
    Extract(record::Extract),
    /// Compile an OpenCL C file, and print its diagnostics, IR or assembly
    Build(build::Arguments),
    /// Run a kernel file, which declares its own arguments, and print its outputs
    Exec(exec::Arguments),
    /// Time kernel files on platforms side by side, and check their results
    Bench(bench::Arguments),
    /// Test any platform's API, language and built-in functions
    Conformance(conformance::Arguments),
    /// List device profiles, or capture one from a real device
    Profile(profile::Arguments),
    /// Register the driver with the ICD loader
    Install(install::Install),
    /// Remove what `install` added
    Uninstall(install::Uninstall),
    /// Print the variables that make cranecl the only platform, for a shell or a CI job
    Env(env::Arguments),
    /// Explain which platforms programs see, and why one is missing
    Doctor(doctor::Arguments),
    /// Print a shell's completion script
    Completions(env::Completions),
    #[command(hide = true)]
    DoctorWorker(doctor::Worker),
    #[command(hide = true)]
    ConformanceWorker(conformance::Worker),
    #[command(hide = true)]
    BenchWorker(bench::worker::Arguments),
    #[command(hide = true)]
    RecordWorker(record::Worker),
    #[command(hide = true)]
    ReplayWorker(compare::Worker),
}

fn exit_code(success: bool) -> ExitCode {
    if success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
