//! The instruction set `OpenCL.std`, whose names are nearly all those of OpenCL C.

use super::build::Class;
use super::operators::rounding_suffix;
use super::{Entry, Instruction, Read, Reader};
use crate::tree::{ExprId, ExprKind};
use crate::types::{Scalar, Type};
use spirv::{FPRoundingMode, OpenclStd100Op as Standard};

/// Turns the `n` at the end of a name into the length of a vector.
fn with_length(name: &str, ty: Type) -> String {
    let stem = name.trim_end_matches('n');
    if ty.is_vector() { format!("{stem}{}", ty.lanes()) } else { stem.into() }
}

impl Reader<'_> {
    pub(super) fn extended(&mut self, ty: Type, operands: &mut Instruction) -> Read<ExprId> {
        ensure!(matches!(self.entry(operands.word()?)?, Entry::StandardSet), "the instruction set is not OpenCL.std");
        let op = operands.enumerant(Standard::from_u32)?;
        let spelling = format!("{op:?}");
        if spelling.starts_with("vload") {
            let args = [self.integer(operands, Scalar::ULong)?, self.pointer(operands)?];
            return self.builtin(&with_length(&spelling, ty), &args);
        }
        if spelling.starts_with("vstore") {
            let args = [self.any(operands)?, self.integer(operands, Scalar::ULong)?, self.pointer(operands)?];
            let (stem, rounding) = match spelling.strip_suffix("_r") {
                Some(stem) => (stem, rounding_suffix(operands.enumerant(FPRoundingMode::from_u32)?)),
                None => (spelling.as_str(), ""),
            };
            return self.builtin(&(with_length(stem, self.type_of(args[0])) + rounding), &args);
        }
        let mut args = self.remaining(operands)?;
        let name = match (op, spelling.split_once('_')) {
            (Standard::printf, _) => return self.printf(args),
            (Standard::fclamp, _) => "clamp",
            (Standard::fmax_common, _) => "max",
            (Standard::fmin_common, _) => "min",
            (_, Some((sign @ ("s" | "u"), name))) => {
                let class = if sign == "s" { Class::Signed } else { Class::Unsigned };
                args = args.into_iter().map(|arg| self.as_class(arg, class)).collect::<Read<_>>()?;
                name
            }
            _ => &spelling,
        };
        self.builtin(name, &args)
    }

    fn printf(&mut self, args: Vec<ExprId>) -> Read<ExprId> {
        ensure!(args.first().is_some_and(|&format| self.type_of(format).is_pointer()), "printf needs a format");
        for ty in args.iter().map(|&arg| self.type_of(arg)) {
            ensure!(ty.is_pointer() || ty.element().is_some(), "printf cannot take {}", self.show(ty));
        }
        Ok(self.add(ExprKind::Builtin("printf".into(), args), Type::INT))
    }
}
