//! Built-in functions with rules of their own: `printf`, `as_type`, address spaces, and the compiler's `__builtin_`s.

use super::Checker;
use super::call::wrong_count;
use super::convert::Purpose;
use crate::builtins;
use crate::session::Checked;
use crate::syntax::ast::{self, ExprKind as Syntax};
use crate::tree::*;
use crate::types::{AddressSpace, Pointee, Scalar, Type};

/// The number of arguments of one of the compiler's own built-ins.
fn arity(name: &str) -> Option<usize> {
    Some(match name.strip_prefix("__builtin_")? {
        "inf" | "inff" | "huge_val" | "huge_valf" | "unreachable" => 0,
        "nan" | "nanf" | "assume" | "constant_p" => 1,
        "expect" | "astype" | "offsetof" | "types_compatible_p" => 2,
        _ => return None,
    })
}

pub fn is_intrinsic(name: &str) -> bool {
    arity(name).is_some()
}

impl Checker<'_, '_> {
    /// `None` if `name` is an ordinary function.
    pub(super) fn intrinsic(&mut self, name: &str, args: &[&ast::Expr]) -> Option<Checked<ExprId>> {
        let as_type = name.strip_prefix("as_").and_then(|ty| builtins::named_type(self.session, ty));
        let as_type = as_type.filter(|ty| ty.element().is_some());
        let is_space_query = matches!(name, "to_global" | "to_local" | "to_private" | "get_fence")
            && builtins::exists(self.session, name);
        let wanted = match name {
            "printf" => args.len().max(1),
            _ if as_type.is_some() || is_space_query => 1,
            _ => arity(name)?,
        };
        Some(match as_type {
            _ if args.len() != wanted => self.fail(wrong_count(name, &[wanted], args.len())),
            Some(ty) => self.reinterpret(args[0], ty),
            _ if is_space_query => self.space_query(name, args[0]),
            _ => match name.strip_prefix("__builtin_") {
                Some(name) => self.compiler_builtin(name, args),
                None => self.printf(args[0], &args[1..]),
            },
        })
    }

    fn reinterpret(&mut self, operand: &ast::Expr, to: Type) -> Checked<ExprId> {
        let mut value = self.value(operand)?;
        if self.ty(value).is_pointer() {
            value = self.convert(value, Type::ULONG);
        }
        let (from, types) = (self.ty(value), &self.unit.types);
        if from.element().and(to.element()).is_none() || from == Type::BOOL || types.size(from) != types.size(to) {
            return self.fail(format!(
                "cannot reinterpret {} as {}: the sizes must match",
                self.show(from),
                self.show(to)
            ));
        }
        Ok(if from == to { value } else { self.add(ExprKind::Reinterpret(value), to) })
    }

    fn space_query(&mut self, name: &str, operand: &ast::Expr) -> Checked<ExprId> {
        let value = self.value(operand)?;
        let Some(target) = self.unit.types.pointee(self.ty(value)) else {
            return self.fail(format!("'{name}' needs a pointer, not {}", self.show(self.ty(value))));
        };
        let mut pointer_into = |space| self.unit.types.pointer_to(Pointee { space, ..target });
        let generic = pointer_into(AddressSpace::Generic);
        let result = match name {
            "to_global" => pointer_into(AddressSpace::Global),
            "to_local" => pointer_into(AddressSpace::Local),
            "to_private" => pointer_into(AddressSpace::Private),
            _ => Type::UINT,
        };
        let pointer = self.coerce(value, generic, Purpose::Pass)?;
        Ok(self.add(ExprKind::Builtin(name.into(), vec![pointer]), result))
    }

    fn compiler_builtin(&mut self, name: &str, args: &[&ast::Expr]) -> Checked<ExprId> {
        let is_single = matches!(name, "inff" | "huge_valf" | "nanf") || !self.has_double;
        let real = Type::Scalar(if is_single { Scalar::Float } else { Scalar::Double });
        let (kind, ty) = match name {
            "nan" | "nanf" => (ExprKind::Float(f64::NAN), real),
            "unreachable" | "assume" => (ExprKind::Convert(self.add(ExprKind::Int(0), Type::INT)), Type::Void),
            "expect" => return self.value_as(args[0], Type::LONG, Purpose::Pass),
            "astype" => return self.type_of(args[1]).and_then(|to| self.reinterpret(args[0], to.ty)),
            "constant_p" => {
                let value = self.value(args[0])?;
                (ExprKind::Int(self.number(value).is_some().into()), Type::INT)
            }
            "types_compatible_p" => {
                (ExprKind::Int((self.type_of(args[0])?.ty == self.type_of(args[1])?.ty).into()), Type::INT)
            }
            "offsetof" => {
                let record = self.type_of(args[0])?.ty;
                (ExprKind::Int(self.offset_of(record, args[1])?.1), Type::ULONG)
            }
            _ => (ExprKind::Float(f64::INFINITY), real),
        };
        Ok(self.add(kind, ty))
    }

    /// The type and offset of a member such as `a.b[2]`.
    fn offset_of(&mut self, record: Type, member: &ast::Expr) -> Checked<(Type, u64)> {
        self.at(member.pos, |this| {
            let ((mut ty, mut offset), name) = match member.kind {
                Syntax::Name(name) => ((record, 0), name),
                Syntax::Member { base, name, arrow: false } => (this.offset_of(record, base)?, name),
                Syntax::Index(base, index) => {
                    let (Type::Array(id), offset) = this.offset_of(record, base)? else {
                        return this.fail("the member is not an array");
                    };
                    let (element, index) = (this.unit.types[id].element, this.integer_constant(index)? as u64);
                    return Ok((element, offset.wrapping_add(index.wrapping_mul(this.unit.types.size(element)))));
                }
                _ => return this.fail("expected a member"),
            };
            loop {
                let (field, _) = this.find_field(ty, name)?;
                (ty, offset) = (field.ty, u64::wrapping_add(offset, field.offset));
                if !field.name.is_empty() {
                    return Ok((ty, offset));
                }
            }
        })
    }

    fn printf(&mut self, format: &ast::Expr, args: &[&ast::Expr]) -> Checked<ExprId> {
        let text = Pointee {
            ty: Type::Scalar(Scalar::Char),
            space: AddressSpace::Constant,
            is_const: true,
            is_volatile: false,
        };
        let text = self.unit.types.pointer_to(text);
        let mut values = vec![self.value_as(format, text, Purpose::Pass)?];
        let conversions =
            matches!(format.kind, Syntax::Text(_)).then(|| self.unit.string(values[0]).map(conversions)).flatten();
        if let Some(conversions) = conversions.as_ref().filter(|conversions| conversions.len() > args.len()) {
            let message =
                format!("the format has more conversions ({}) than arguments ({})", conversions.len(), args.len());
            self.session.warn(format.pos, message);
        }
        for (index, arg) in args.iter().enumerate() {
            let value = self.value(arg)?;
            let ty = self.ty(value);
            if let Some(&(letter, lanes)) = conversions.as_ref().and_then(|conversions| conversions.get(index))
                && (ty.lanes() != lanes || ty.element().is_some_and(Scalar::is_float) != "aAeEfFgG".contains(letter))
            {
                self.session.warn(arg.pos, format!("{} does not match its conversion in the format", self.show(ty)));
            }
            values.push(match ty {
                Type::Scalar(scalar) if scalar.is_float() => {
                    self.convert(value, Type::Scalar(if self.has_double { Scalar::Double } else { Scalar::Float }))
                }
                Type::Scalar(_) | Type::Vector(..) | Type::Pointer(_) => self.promote(value),
                _ => return Err(self.session.error(arg.pos, format!("printf cannot take {}", self.show(ty)))),
            });
        }
        Ok(self.add(ExprKind::Builtin("printf".into(), values), Type::INT))
    }
}

/// The letter and the vector width of each argument that a format takes.
fn conversions(format: &[u8]) -> Vec<(char, u8)> {
    let (format, mut found) = (String::from_utf8_lossy(format), Vec::new());
    let mut rest = &*format;
    while let Some((_, specification)) = rest.split_once('%') {
        let Some(end) = specification.find(|it| "%aAcdeEfFgGiopsuxX".contains(it)) else { break };
        let (options, letter) = (&specification[..end], char::from(specification.as_bytes()[end]));
        let lanes = options.split_once('v').and_then(|(_, width)| width.trim_end_matches(['h', 'l']).parse().ok());
        found.extend(options.matches('*').map(|_| ('d', 1)));
        found.extend((letter != '%').then_some((letter, lanes.unwrap_or(1))));
        rest = &specification[end + 1..];
    }
    found
}
