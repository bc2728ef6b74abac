//! Kernel files: OpenCL C whose `//!` lines describe a launch. docs/kernel-files.md gives the format.

mod number;
mod parse;
mod session;

pub use number::Type;
pub use session::{Inputs, Output, Session};

use anyhow::{Context as _, Result, ensure};
use cranecl_binding::{Context, Program};
use cranecl_clc_frontend::limits::SOURCE_BYTES;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The text of a program, with its build options.
pub struct Source {
    pub path: PathBuf,
    pub text: Vec<u8>,
    pub options: String,
}

impl Source {
    /// Reads any OpenCL C file. Its options are those of its `//! options` lines.
    pub fn read(path: &Path) -> Result<Self> {
        let mut text = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(SOURCE_BYTES as u64 + 1).read_to_end(&mut text));
        read.with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(text.len() <= SOURCE_BYTES, "{} is over the limit of {SOURCE_BYTES} bytes", path.display());
        let text = parse::normalised(text);
        Ok(Self { path: path.to_owned(), options: parse::options(&text), text })
    }

    /// Builds it so that messages name the file, and `#include` looks beside it.
    pub fn build(&self, context: &Context) -> cranecl_binding::Result<Program> {
        let line = format!("#line 1 {:?}\n", self.path.to_string_lossy());
        let mut builder = Program::with_sources(context, &[line.as_bytes(), &self.text])?.builder();
        let includes = self.text.windows(7).any(|word| word == b"include");
        // Some drivers cannot take every folder's name as an option, so it is passed only if it may be needed.
        if includes && let Some(folder) = self.path.parent().filter(|folder| !folder.as_os_str().is_empty()) {
            builder = builder.include_dir(folder);
        }
        builder.option(&self.options).build()
    }
}

pub struct KernelFile {
    pub source: Source,
    pub launch: Launch,
}

impl KernelFile {
    pub fn read(path: &Path) -> Result<Self> {
        let source = Source::read(path)?;
        Ok(Self { launch: parse::launch(&source.path.display().to_string(), &source.text)?, source })
    }
}

/// What the `//!` lines say.
#[derive(Debug, PartialEq)]
pub struct Launch {
    pub kernel: String,
    pub global: Vec<usize>,
    pub group: Option<Vec<usize>>,
    /// Each with its line's number.
    pub arguments: Vec<(usize, Argument)>,
    pub tolerance: Tolerance,
}

#[derive(Debug, PartialEq)]
pub enum Argument {
    In { ty: Type, count: usize, low: f64, high: f64 },
    Out { ty: Type, count: usize },
    Value { ty: Type, bytes: Vec<u8> },
    Local { bytes: usize },
    Image { width: usize, height: usize },
    Counter { period: i32 },
}

/// How far outputs may differ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// For floats: absolute up to 1, and relative above.
    pub error: f64,
    /// The share of elements that may differ by more.
    pub share: f64,
}
