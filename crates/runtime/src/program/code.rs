//! What compiling and linking make for one device.

use super::binary::{self, BinaryType};
use crate::{Device, Result, sandbox, settings};
use cranecl_clc_codegen as codegen;
use cranecl_clc_frontend::{self as frontend, Compilation, Files, Options, Source, Unit};
use std::fmt::Write;
use std::sync::Arc;

/// The name of a program's source in messages.
const SOURCE_NAME: &str = "<source>";

#[derive(Clone)]
enum Piece {
    Checked(Arc<Unit>),
    /// From a binary, and checked when it is linked.
    Stored(Arc<str>),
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

    /// Makes a library or an executable.
    pub fn link(inputs: &[Self], binary_type: BinaryType, device: &Device, log: &mut String) -> Option<Self> {
        step(log, |log| {
            let check = |piece: &Piece| match piece {
                Piece::Checked(unit) => Some(unit.clone()),
                Piece::Stored(text) => checked(frontend::compile_preprocessed(text, &device.target()), log),
            };
            let units: Vec<_> = inputs.iter().flat_map(|input| &input.pieces).map(check).collect::<Option<_>>()?;
            let pieces = units.iter().cloned().map(Piece::Checked).collect();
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
        Ok(Self {
            binary_type,
            pieces: units.into_iter().map(|text| Piece::Stored(text.into())).collect(),
            executable: None,
        })
    }

    pub fn to_binary(&self) -> Vec<u8> {
        let texts = self.pieces.iter().map(|piece| match piece {
            Piece::Checked(unit) => unit.preprocessed.as_str(),
            Piece::Stored(text) => text,
        });
        binary::encode(self.binary_type, &texts.collect::<Vec<_>>())
    }
}
