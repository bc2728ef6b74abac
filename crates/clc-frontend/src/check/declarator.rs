//! Declarators: pointers, arrays and functions.

use super::attributes::Requests;
use super::specifiers::Base;
use super::{Checker, Qualified};
use crate::limits;
use crate::session::Checked;
use crate::syntax::ast::{self, Declarator, Parameters};
use crate::token::Token;
use crate::types::Type;

/// What one declarator declares.
pub struct Declared<'t> {
    pub name: Option<Token>,
    /// For a function, its result.
    pub ty: Qualified,
    /// `Some` for a function.
    pub parameters: Option<Parameters<'t>>,
    pub requests: Requests,
}

impl Checker<'_, '_> {
    pub(super) fn declarator<'t>(&mut self, base: &Base, declarator: &Declarator<'t>) -> Checked<Declared<'t>> {
        let mut declared = Declared { name: None, ty: base.ty, parameters: None, requests: base.requests.clone() };
        for step in declarator.chain() {
            match *step {
                Declarator::Abstract => {}
                Declarator::Name(name) => declared.name = Some(name),
                Declarator::Attributed(_, attributes) => self.attributes(attributes, &mut declared.requests),
                Declarator::Pointer(.., pos) | Declarator::Array(.., pos) | Declarator::Function(.., pos) => {
                    self.at(pos, |this| this.derive(step, &mut declared))?;
                }
            }
            if let Some(lanes) = declared.requests.vector_lanes.take() {
                match declared.ty.ty {
                    Type::Scalar(element) if declared.ty.ty != Type::BOOL => {
                        declared.ty.ty = Type::Vector(element, lanes);
                    }
                    other => return self.fail(format!("a vector cannot be made of {}", self.show(other))),
                }
            }
        }
        Ok(declared)
    }

    fn derive<'t>(&mut self, step: &Declarator<'t>, declared: &mut Declared<'t>) -> Checked<()> {
        let inner = declared.ty;
        match *step {
            Declarator::Pointer(..) if declared.parameters.is_some() => {
                return self.fail("pointers to functions are not allowed");
            }
            _ if declared.parameters.is_some() => return self.fail("a function cannot be an element or a result"),
            Declarator::Function(_, parameters, _) => declared.parameters = Some(parameters),
            _ if matches!(inner.ty, Type::Image(..) | Type::Sampler) => {
                return self.fail(format!("there are no pointers to or arrays of {}", self.show(inner.ty)));
            }
            Declarator::Pointer(_, qualifiers, _) => {
                declared.ty = self.pointer_to(inner)?.into();
                for qualifier in qualifiers {
                    self.qualify(qualifier, &mut declared.ty, &mut declared.requests)?;
                }
            }
            Declarator::Array(_, len, _) => {
                let len = len.map(|len| self.array_length(len)).transpose()?;
                declared.ty.ty = self.array_of(inner.ty, len)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn array_length(&mut self, expr: &ast::Expr) -> Checked<u64> {
        let refuse = |this: &Self, message| this.session.error(expr.pos, message);
        let len = self.integer_if_constant(expr)?;
        let len = len.ok_or_else(|| refuse(self, "variable-length arrays are not allowed in OpenCL C"))?;
        len.try_into().map_err(|_| refuse(self, "the array's length is negative"))
    }

    pub(super) fn pointer_to(&mut self, target: Qualified) -> Checked<Type> {
        self.depth_around(target.ty)?;
        Ok(self.unit.types.pointer_to(target.in_space(self.default_space)))
    }

    pub(super) fn array_of(&mut self, element: Type, len: Option<u64>) -> Checked<Type> {
        self.depth_around(element)?;
        let size = self.complete_size(element, "the array's element")?;
        if size.max(1).saturating_mul(len.unwrap_or(0)) > limits::OBJECT_BYTES {
            return self.fail(format!("the array is larger than {} bytes", limits::OBJECT_BYTES));
        }
        Ok(self.unit.types.array_of(element, len))
    }

    /// The depth of a type that is derived from `inner`, or has a member of that type.
    pub(super) fn depth_around(&self, mut inner: Type) -> Checked<usize> {
        let (mut depth, mut is_contained) = (1, true);
        loop {
            inner = match inner {
                Type::Array(id) => self.unit.types[id].element,
                Type::Pointer(id) => {
                    is_contained = false;
                    self.unit.types[id].ty
                }
                _ => break,
            };
            depth += 1;
        }
        depth += if is_contained { self.facts(inner).depth } else { 0 };
        if depth > limits::TYPE_DEPTH {
            return self.fail(format!("the type is nested more than {} deep", limits::TYPE_DEPTH));
        }
        Ok(depth)
    }

    /// The type in a cast or a `sizeof`.
    pub(super) fn type_name(&mut self, name: &ast::Parameter) -> Checked<Qualified> {
        let base = self.specifiers(name.specifiers, false)?;
        let declared = self.declarator(&base, name.declarator)?;
        if base.storage.is_some() || declared.parameters.is_some() {
            return self.fail("expected the type of an object");
        }
        Ok(declared.ty)
    }

    pub(super) fn align_of(&self, ty: Qualified) -> u64 {
        ty.align.map_or_else(|| self.unit.types.align(ty.ty), u64::from)
    }
}
