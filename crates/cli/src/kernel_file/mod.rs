//! Kernel files: OpenCL C whose `//!` lines describe a launch. docs/kernel-files.md gives the format.

mod number;
mod parse;
mod session;

pub use number::Type;
pub use session::{Inputs, Output, Session};

use anyhow::{Context as _, Result, anyhow, ensure};
use cranecl_binding::{Context, Program};
use cranecl_clc_frontend::limits::SOURCE_BYTES;
use cranecl_clc_frontend::spirv;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The text of a program, with its build options.
pub struct Source {
    pub path: PathBuf,
    pub text: Vec<u8>,
    pub options: String,
    /// What is built in place of the text.
    pub module: Option<Module>,
}

/// A SPIR-V module.
pub struct Module {
    pub bytes: Vec<u8>,
    pub constants: Vec<Constant>,
}

/// The value of a specialisation constant.
pub struct Constant {
    pub id: u32,
    pub bytes: Vec<u8>,
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() <= SOURCE_BYTES, "{} is over the limit of {SOURCE_BYTES} bytes", path.display());
    Ok(bytes)
}

impl Module {
    /// Reads enough of it to tell that it is one, since other drivers do not all check.
    fn read(path: &Path, constants: Vec<Constant>) -> Result<Self> {
        let bytes = read_file(path)?;
        spirv::Module::parse(&bytes).map_err(|cause| anyhow!("{} is not usable SPIR-V: {cause}", path.display()))?;
        Ok(Self { bytes, constants })
    }

    fn program(&self, context: &Context) -> cranecl_binding::Result<Program> {
        // SAFETY: the user has asked for this module to be run, and could as well run any kernel.
        let program = unsafe { Program::with_spirv(context, &self.bytes) }?;
        self.constants.iter().try_for_each(|constant| program.specialise(constant.id, &constant.bytes))?;
        Ok(program)
    }
}

impl Source {
    /// Reads a `.spv` file, or any OpenCL C file. The options are those of its `//! options` lines.
    pub fn read(path: &Path) -> Result<Self> {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv")) {
            let module = Some(Module::read(path, Vec::new())?);
            return Ok(Self { path: path.to_owned(), text: Vec::new(), options: String::new(), module });
        }
        let text = parse::normalised(read_file(path)?);
        let named = parse::module(&path.display().to_string(), &text)?;
        let module =
            named.map(|(name, constants)| Module::read(&path.with_file_name("").join(name), constants)).transpose()?;
        Ok(Self { path: path.to_owned(), options: parse::options(&text), text, module })
    }

    /// Builds it so that messages name the file, and `#include` looks beside it.
    pub fn build(&self, context: &Context) -> cranecl_binding::Result<Program> {
        if let Some(module) = &self.module {
            return module.program(context)?.builder().option(&self.options).build();
        }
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
