//! What compiling and linking make for one device.

use super::binary::{self, BinaryType, StoredUnit};
use crate::{Device, Result, sandbox, settings};
use cranecl_clc_codegen as codegen;
use cranecl_clc_frontend::{self as frontend, Compilation, Files, Options, Source, Unit, spirv};
use std::fmt::Write;
use std::sync::Arc;

/// The name of a program's source in messages.
const SOURCE_NAME: &str = "<source>";

#[derive(Clone)]
enum Piece {
    Checked(Arc<Unit>),
    /// From a binary, and checked when it is linked.
    Stored(Arc<str>),
    /// One from a binary has no unit until it is linked.
    Spirv(Arc<StoredModule>, Option<Arc<Unit>>),
}

struct StoredModule {
    options: String,
    bytes: Vec<u8>,
}

impl StoredModule {
    fn check(&self, device: &Device, log: &mut String) -> Option<Arc<Unit>> {
        let options = Options::parse(&self.options).map_err(|cause| cause.0);
        match options.and_then(|options| Ok((options, spirv::Module::parse(&self.bytes)?))) {
            Ok((options, module)) => checked(spirv::compile(&module, &options, &device.target()), log),
            Err(cause) => {
                let _ = writeln!(log, "error: the stored SPIR-V cannot be read: {cause}");
                None
            }
        }
    }
}

impl Piece {
    /// Its unit, and itself with that unit.
    fn check(&self, device: &Device, log: &mut String) -> Option<(Arc<Unit>, Self)> {
        let unit = match self {
            Self::Checked(unit) | Self::Spirv(_, Some(unit)) => unit.clone(),
            Self::Stored(text) => checked(frontend::compile_preprocessed(text, &device.target()), log)?,
            Self::Spirv(module, None) => module.check(device, log)?,
        };
        let piece = match self {
            Self::Spirv(module, _) => Self::Spirv(module.clone(), Some(unit.clone())),
            _ => Self::Checked(unit.clone()),
        };
        Some((unit, piece))
    }
}

#[derive(Clone)]
pub struct Code {
    pub binary_type: BinaryType,
    pieces: Vec<Piece>,
    pub executable: Option<Arc<codegen::Program>>,
}

/// Runs a step of the compiler that writes to the log, and gives `None` if it fails.
fn step<T>(log: &mut String, work: impl FnOnce(&mut String) -> Option<T>) -> Option<T> {
    sandbox::run(|| work(log)).unwrap_or_else(|error| {
        let _ = writeln!(log, "error: {}", error.reason());
        None
    })
}

fn checked(compilation: Compilation, log: &mut String) -> Option<Arc<Unit>> {
    log.push_str(&compilation.log);
    compilation.unit.map(Arc::new)
}

impl Code {
    pub fn compile(
        text: &[u8],
        options: &Options,
        headers: &[(&str, &[u8])],
        device: &Device,
        log: &mut String,
    ) -> Option<Self> {
        let (source, files) = (Source { name: SOURCE_NAME, text }, Files { embedded: headers });
        let unit = step(log, |log| checked(frontend::compile(source, options, &device.target(), &files), log))?;
        Some(Self { binary_type: BinaryType::Object, pieces: vec![Piece::Checked(unit)], executable: None })
    }

    pub fn compile_spirv(module: &spirv::Module, options: &Options, device: &Device, log: &mut String) -> Option<Self> {
        let unit = step(log, |log| checked(spirv::compile(module, options, &device.target()), log))?;
        let stored = Arc::new(StoredModule { options: options.after_preprocessing(), bytes: module.to_bytes() });
        Some(Self { binary_type: BinaryType::Object, pieces: vec![Piece::Spirv(stored, Some(unit))], executable: None })
    }

    /// Makes a library or an executable.
    pub fn link(inputs: &[Self], binary_type: BinaryType, device: &Device, log: &mut String) -> Option<Self> {
        step(log, |log| {
            let all = inputs.iter().flat_map(|input| &input.pieces);
            let (units, pieces) = all.map(|piece| piece.check(device, log)).collect::<Option<(Vec<_>, Vec<_>)>>()?;
            let executable = match binary_type {
                BinaryType::Executable => {
                    let program = codegen::Program::link(units).map_err(|error| log.push_str(&error.0)).ok()?;
                    Some(Arc::new(
                        program.with_checks(settings::checks()).with_sub_group_size(device.profile().sub_group_size),
                    ))
                }
                _ => None,
            };
            Some(Self { binary_type, pieces, executable })
        })
    }

    pub fn from_binary(bytes: &[u8]) -> Result<Self> {
        let (binary_type, units) = binary::decode(bytes)?;
        let piece = |unit| match unit {
            StoredUnit::Preprocessed(text) => Piece::Stored(text.into()),
            StoredUnit::Spirv { options, module } => {
                Piece::Spirv(Arc::new(StoredModule { options: options.into(), bytes: module.into() }), None)
            }
        };
        Ok(Self { binary_type, pieces: units.into_iter().map(piece).collect(), executable: None })
    }

    pub fn to_binary(&self) -> Vec<u8> {
        let units = self.pieces.iter().map(|piece| match piece {
            Piece::Checked(unit) => StoredUnit::Preprocessed(&unit.preprocessed),
            Piece::Stored(text) => StoredUnit::Preprocessed(text),
            Piece::Spirv(module, _) => StoredUnit::Spirv { options: &module.options, module: &module.bytes },
        });
        binary::encode(self.binary_type, &units.collect::<Vec<_>>())
    }
}
