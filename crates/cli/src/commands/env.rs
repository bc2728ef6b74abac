//! `cranecl env` and `cranecl completions`

use crate::setup::environment::{self, Variable};
use crate::setup::{driver, naming};
use anyhow::{Context, Result, ensure};
use clap::CommandFactory;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, default_value = "sh")]
    format: Format,
}

// fish would run any shell syntax in these descriptions, which its completions quote.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// For eval in sh, bash or zsh
    #[value(alias = "bash", alias = "zsh")]
    Sh,
    /// For piping to source in fish
    Fish,
    /// NAME=VALUE without quotes, as for GITHUB_ENV
    #[value(alias = "github")]
    Plain,
}

impl Format {
    pub fn line(self, (name, value): &Variable) -> Result<String> {
        let value = value.as_ref().map(|value| value.to_str().with_context(|| format!("{name} would not be UTF-8")));
        Ok(match (self, value.transpose()?) {
            (Self::Sh, Some(value)) => format!("export {name}='{}'\n", value.replace('\'', r"'\''")),
            (Self::Sh, None) => format!("unset {name}\n"),
            (Self::Fish, Some(value)) => {
                format!("set -gx {name} '{}'\n", value.replace('\\', r"\\").replace('\'', r"\'"))
            }
            (Self::Fish, None) => format!("set -e {name}\n"),
            (Self::Plain, None) if std::env::var_os(name).is_none() => String::new(),
            (Self::Plain, value) => {
                let value = value.unwrap_or_default();
                ensure!(!value.contains(['\n', '\r']), "{name} would hold a line break");
                format!("{name}={value}\n")
            }
        })
    }
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let library = driver::path()?;
        let mut variables = environment::only(&library, &driver::cache(&naming(&library))?)?;
        variables.extend(std::env::var_os("CRANECL_DEVICES").map(|devices| ("CRANECL_DEVICES", Some(devices))));
        print!("{}", variables.iter().map(|variable| self.format.line(variable)).collect::<Result<String>>()?);
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<ExitCode> {
        // The generators would list hidden commands too.
        let all = crate::Arguments::command();
        let mut shown = clap::Command::new("cranecl")
            .version(env!("CARGO_PKG_VERSION"))
            .args(all.get_arguments().cloned())
            .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()).cloned());
        clap_complete::generate(self.shell, &mut shown, "cranecl", &mut std::io::stdout());
        Ok(ExitCode::SUCCESS)
    }
}
