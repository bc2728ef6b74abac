//! The specifiers that start a declaration.

use super::attributes::Requests;
use super::{Checker, Meaning, Qualified};
use crate::builtins;
use crate::names::Symbol;
use crate::session::{Checked, Reported};
use crate::syntax::ast::{self, ExprKind, Specifier};
use crate::token::{Basic, Qualifier};
use crate::types::{Access, AddressSpace, Scalar, Type};

/// What all the declarators of a declaration share.
pub struct Base {
    pub ty: Qualified,
    /// `Typedef`, `Extern` or `Static`.
    pub storage: Option<Qualifier>,
    pub is_inline: bool,
    pub is_kernel: bool,
    pub requests: Requests,
}

impl Checker<'_, '_> {
    /// `is_alone` says that no declarator follows, as in `struct node;`.
    pub(super) fn specifiers(&mut self, list: &[Specifier], is_alone: bool) -> Checked<Base> {
        self.at(ast::position(list), |this| {
            let (ty, used) = this.specified_type(list, is_alone)?;
            let mut base =
                Base { ty, storage: None, is_inline: false, is_kernel: false, requests: Requests::default() };
            for (_, specifier) in list.iter().enumerate().filter(|(index, _)| !used.contains(index)) {
                this.apply(specifier, &mut base)?;
            }
            Ok(base)
        })
    }

    /// Also returns which specifiers are attributes that a record or enumeration has taken.
    fn specified_type(&mut self, list: &[Specifier], is_alone: bool) -> Checked<(Qualified, std::ops::Range<usize>)> {
        for (index, specifier) in list.iter().enumerate() {
            let after = |has_body: bool| {
                let count =
                    list[index + 1..].iter().take_while(|it| has_body && matches!(it, Specifier::Attributes(_)));
                index + 1..index + 1 + count.count()
            };
            return Ok(match *specifier {
                Specifier::Typedef(name) => (self.typedef(name.symbol)?, 0..0),
                Specifier::Record(record) => {
                    let used = after(record.members.is_some());
                    (self.record(record, &list[used.clone()], is_alone)?.into(), used)
                }
                Specifier::Enum(enumeration) => {
                    let used = after(enumeration.members.is_some());
                    (self.enumeration(enumeration, &list[used.clone()])?.into(), used)
                }
                Specifier::TypeOf(operand) => (self.type_of(operand)?, 0..0),
                _ => continue,
            });
        }
        Ok((self.basic_type(list)?.into(), 0..0))
    }

    fn typedef(&self, name: Symbol) -> Checked<Qualified> {
        let text = self.text(name);
        match (self.names.get(name), builtins::named_type(self.session, text)) {
            (Some((Meaning::Typedef(ty), _)), _) => Ok(ty),
            (None, Some(ty)) => Ok(Qualified { is_address_sized: builtins::is_address_sized(text), ..ty.into() }),
            _ if self.session.has_errors() => Err(Reported),
            _ => self.fail(format!("'{text}' is not a type here")),
        }
    }

    /// The type of the operand of `sizeof` or `typeof`.
    pub(super) fn type_of(&mut self, operand: &ast::Expr) -> Checked<Qualified> {
        if let ExprKind::Type(ty) = operand.kind {
            return self.type_name(ty);
        }
        let outer = std::mem::replace(&mut self.unevaluated, true);
        let operand = self.expr(operand);
        self.unevaluated = outer;
        let operand = operand?;
        let (is_const, is_volatile) = operand.place.map_or((false, false), |it| (it.is_const, it.is_volatile));
        Ok(Qualified { is_const, is_volatile, ..self.ty(operand.id).into() })
    }

    fn basic_type(&self, list: &[Specifier]) -> Checked<Type> {
        let (mut main, mut sign, mut shorts, mut longs, mut clash) = (None, None, 0, 0, false);
        for specifier in list {
            match *specifier {
                Specifier::Basic(Basic::Unknown, _) => return Err(Reported),
                Specifier::Basic(Basic::Short, _) => shorts += 1,
                Specifier::Basic(Basic::Long, _) => longs += 1,
                Specifier::Basic(word @ (Basic::Signed | Basic::Unsigned), _) => {
                    clash |= sign.replace(word).is_some_and(|old| old != word);
                }
                Specifier::Basic(word, _) => clash |= main.replace(word).is_some(),
                _ => {}
            }
        }
        let signed = |scalar: Scalar| if sign == Some(Basic::Unsigned) { scalar.unsigned() } else { scalar };
        Ok(Type::Scalar(match (main.unwrap_or(Basic::Int), shorts, longs, sign.is_some()) {
            _ if clash => return self.fail("these type specifiers cannot be combined"),
            (Basic::Void, 0, 0, false) => return Ok(Type::Void),
            (Basic::Bool, 0, 0, false) => Scalar::Bool,
            (Basic::Half, 0, 0, false) => Scalar::Half,
            (Basic::Float, 0, 0, false) => Scalar::Float,
            (Basic::Double, 0, 0, false) if self.has_double => Scalar::Double,
            (Basic::Double, 0, 0, false) => return self.fail("this device has no 'double' (cl_khr_fp64)"),
            (Basic::Double, 0, 1, false) => return self.fail("'long double' is reserved in OpenCL C"),
            (Basic::Char, 0, 0, _) => signed(Scalar::Char),
            (Basic::Int, 1, 0, _) => signed(Scalar::Short),
            (Basic::Int, 0, 0, _) => signed(Scalar::Int),
            (Basic::Int, 0, 1 | 2, _) => signed(Scalar::Long),
            _ => return self.fail("these type specifiers cannot be combined"),
        }))
    }

    fn apply(&mut self, specifier: &Specifier, base: &mut Base) -> Checked<()> {
        let &Specifier::Qualifier(qualifier, pos) = specifier else {
            return self.qualify(specifier, &mut base.ty, &mut base.requests);
        };
        match qualifier {
            Qualifier::Typedef | Qualifier::Extern | Qualifier::Static => {
                if base.storage.replace(qualifier).is_some_and(|old| old != qualifier) {
                    return Err(self.session.error(pos, "a declaration has at most one storage class"));
                }
            }
            Qualifier::Automatic => self.session.warn(pos, "OpenCL C has no 'auto' or 'register'; it is ignored"),
            Qualifier::Inline => base.is_inline = true,
            Qualifier::Kernel => base.is_kernel = true,
            Qualifier::NoReturn => {}
            _ => return self.qualify(specifier, &mut base.ty, &mut base.requests),
        }
        Ok(())
    }

    /// Applies a type qualifier or an attribute.
    pub(super) fn qualify(
        &mut self,
        specifier: &Specifier,
        ty: &mut Qualified,
        requests: &mut Requests,
    ) -> Checked<()> {
        let (qualifier, pos) = match *specifier {
            Specifier::Qualifier(qualifier, pos) => (qualifier, pos),
            Specifier::Attributes(attributes) => {
                self.attributes(attributes, requests);
                return Ok(());
            }
            Specifier::AlignAs(align) => {
                requests.align = requests.align.max(Some(self.alignment(align)?));
                return Ok(());
            }
            _ => return Ok(()),
        };
        let refuse = |message: &str| Err(self.session.error(pos, message));
        match (qualifier, ty.ty) {
            (Qualifier::Const, _) => ty.is_const = true,
            (Qualifier::Volatile, _) => ty.is_volatile = true,
            (Qualifier::Restrict, _) if self.innermost(ty.ty).is_pointer() => ty.is_restrict = true,
            (Qualifier::Restrict, _) => return refuse("'restrict' needs a pointer type"),
            (Qualifier::Space(AddressSpace::Generic), _) if self.default_space != AddressSpace::Generic => {
                return refuse("the generic address space needs OpenCL C 2.0 or later and a device that has it");
            }
            (Qualifier::Space(space), _) if ty.space.is_none_or(|old| old == space) => ty.space = Some(space),
            (Qualifier::Space(_), _) => return refuse("a type has at most one address space"),
            (Qualifier::Access(Access::ReadWrite), _) if !self.session.has_modern("__opencl_c_read_write_images") => {
                return refuse("'read_write' needs OpenCL C 2.0 or later and a device with read-write images");
            }
            (Qualifier::Access(access), Type::Image(kind, old)) if old == access || old == Access::ReadOnly => {
                ty.ty = Type::Image(kind, access);
            }
            (Qualifier::Access(_), Type::Image(..)) => return refuse("an image has at most one access qualifier"),
            (Qualifier::Access(_), _) => return refuse("only an image can have an access qualifier"),
            _ => return refuse("this keyword cannot qualify a type"),
        }
        Ok(())
    }

    /// The type that some specifiers name, as `clGetKernelArgInfo` spells it.
    pub(super) fn written_type(&self, list: &[Specifier], ty: Type) -> String {
        let written = list.iter().find_map(|specifier| match specifier {
            Specifier::Typedef(name) => Some(self.text(name.symbol).into()),
            Specifier::Enum(enumeration) => enumeration.tag.map(|tag| format!("enum {}", self.text(tag.symbol))),
            _ => None,
        });
        written.unwrap_or_else(|| self.unit.types.name(ty))
    }
}
