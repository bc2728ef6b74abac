//! Expressions: names, literals, places and members.

use super::convert::Purpose;
use super::{Checker, Meaning, Operand};
use crate::builtins;
use crate::diagnostics::Diagnostic;
use crate::literal::{self, Number};
use crate::names::Symbol;
use crate::session::{Checked, Reported};
use crate::syntax::ast::{self, ExprKind as Syntax};
use crate::token::{Kind, Measure, Op, Token};
use crate::tree::*;
use crate::types::{AddressSpace, Pointee, Scalar, Type};

impl Checker<'_, '_> {
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Checked<Operand> {
        self.at(expr.pos, |this| this.check_expr(expr))
    }

    /// Checks an expression, and reads it if it is a place.
    pub(super) fn value(&mut self, expr: &ast::Expr) -> Checked<ExprId> {
        self.at(expr.pos, |this| this.check_expr(expr).and_then(|operand| this.load(operand)))
    }

    pub(super) fn value_as(&mut self, expr: &ast::Expr, ty: Type, purpose: Purpose) -> Checked<ExprId> {
        let value = self.value(expr)?;
        self.at(expr.pos, |this| this.coerce(value, ty, purpose))
    }

    /// An expression whose value is not used.
    pub(super) fn discarded(&mut self, expr: &ast::Expr) -> Checked<ExprId> {
        if let Syntax::Binary { op: Op::Equal, .. } = expr.kind
            && expr.pos.expansion == 0
        {
            self.session.warn(expr.pos, "the result of this comparison is unused; '=' assigns");
        }
        self.value(expr)
    }

    fn check_expr(&mut self, expr: &ast::Expr) -> Checked<Operand> {
        let value = match expr.kind {
            Syntax::Name(name) => return self.name(name),
            Syntax::Literal(token) => self.literal(token),
            Syntax::Text(parts) => return self.string_bytes(parts).and_then(|bytes| self.string(bytes)),
            Syntax::Paren(inner) => match self.vector_literal.take_if(|it| it.0 == std::ptr::from_ref(expr).addr()) {
                Some((_, ty)) => self.parenthesised_vector(inner, ty),
                None => return self.expr(inner),
            },
            Syntax::Unary(Kind::Binary(Op::Multiply), pointer) => {
                return self.value(pointer).and_then(|pointer| self.dereference(pointer));
            }
            Syntax::Unary(Kind::Binary(Op::And), operand) => self.expr(operand).and_then(|it| self.address_of(it)),
            Syntax::Unary(op, operand) => self.value(operand).and_then(|operand| self.unary(op, operand)),
            Syntax::Step { op, operand, postfix } => self.step(op, operand, postfix),
            Syntax::Binary { op, left, right, contract } => {
                let (left, right) = (self.value(left), self.value(right));
                self.binary(op, left?, right?, contract)
            }
            Syntax::Assign { op, left, right, contract } => self.assign(op, left, right, contract),
            Syntax::Conditional(condition, then, otherwise) => self.conditional(condition, then, otherwise),
            Syntax::Comma(list) => self.sequence(list),
            Syntax::Cast(ty, operand) => return self.cast_expr(ty, operand),
            Syntax::Call(callee, args) => self.call(callee, args),
            Syntax::Index(base, index) => return self.index(base, index),
            Syntax::Member { base, name, arrow } => return self.member(base, name, arrow),
            Syntax::Measure(measure, operand) => self.measure(measure, operand),
            Syntax::Statements(list) => return self.statement_expression(list),
            Syntax::Generic(subject, associations) => return self.generic(subject, associations),
            Syntax::List(_) | Syntax::Type(_) => self.fail("expected an expression"),
        };
        value.map(Operand::from)
    }

    pub(super) fn place(&mut self, kind: ExprKind, object: Pointee) -> Operand {
        Operand { id: self.add(kind, object.ty), place: Some(object) }
    }

    pub(super) fn global_place(&mut self, id: GlobalId, object: Pointee) -> Operand {
        if !self.unevaluated && self.function.named_globals.insert(id) {
            self.function.body.globals.push(id);
        }
        self.place(ExprKind::Global(id), Pointee { ty: self.unit[id].ty, ..object })
    }

    fn name(&mut self, name: Symbol) -> Checked<Operand> {
        let text = self.text(name);
        match self.names.get(name).map(|(meaning, _)| meaning) {
            Some(Meaning::Local(id, object)) => Ok(self.place(ExprKind::Local(id), object)),
            Some(Meaning::Global(id, object)) => Ok(self.global_place(id, object)),
            Some(Meaning::Enumerator(value, ty)) => Ok(self.add(ExprKind::Int(value), Type::Scalar(ty)).into()),
            Some(Meaning::Poisoned) => Err(Reported),
            Some(Meaning::Typedef(_)) => self.fail(format!("'{text}' is a type, not a value")),
            None if matches!(text, "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") => {
                self.string(self.function.id.map_or("", |id| &self.unit[id].name).into())
            }
            None if !builtins::exists(self.session, text) => match builtins::named_constant(self.session, text) {
                Some(value) => Ok(self.add(ExprKind::Int(value), Type::INT).into()),
                None => Err(self.undeclared(name, "identifier")),
            },
            _ => self.fail(format!("the function '{text}' can only be called")),
        }
    }

    /// Reports a name once for its scope.
    #[cold]
    pub(super) fn undeclared(&mut self, name: Symbol, kind: &str) -> Reported {
        self.poison(Token::new(Kind::Identifier, name, self.pos));
        if self.function.is_broken || self.session.stopped() {
            return Reported;
        }
        let text = self.text(name);
        let error = Diagnostic::error(self.pos, format!("use of undeclared {kind} '{text}'"));
        let note = builtins::why_missing(self.session, text).map(String::from).or_else(|| {
            let known = self.names.iter().filter(|(_, (meaning, _))| !matches!(meaning, Meaning::Poisoned));
            let mut known = known.map(|(symbol, _)| self.text(symbol));
            known.rfind(|known| is_typo(text, known)).map(|known| format!("did you mean '{known}'?"))
        });
        self.session.report(note.into_iter().fold(error, Diagnostic::note))
    }

    fn literal(&mut self, token: Token) -> Checked<ExprId> {
        let text = self.text(token.symbol);
        let is_single = self.session.options.single_precision_constant || !self.has_double;
        let parsed = match token.kind {
            Kind::Boolean(value) => Ok((Number::Int(value.into()), Scalar::Bool)),
            Kind::Character => literal::character(text).map(|value| (Number::Int(value as u64), Scalar::Int)),
            _ => literal::number(text, if is_single { Scalar::Float } else { Scalar::Double }),
        };
        let (number, scalar) = parsed.or_else(|message| self.fail(message))?;
        self.require_half(Type::Scalar(scalar))?;
        if number == Number::Float(f64::INFINITY) {
            self.warn(format!("the constant is too large for '{}'", scalar.name()));
        }
        Ok(self.add_number(number, Type::Scalar(scalar)))
    }

    /// Without the terminating zero.
    pub(super) fn string_bytes(&self, parts: &[Token]) -> Checked<Vec<u8>> {
        let mut bytes = Vec::new();
        for part in parts {
            literal::unescape(self.text(part.symbol), &mut bytes).map_err(|why| self.session.error(part.pos, why))?;
        }
        Ok(bytes)
    }

    fn string(&mut self, bytes: Vec<u8>) -> Checked<Operand> {
        let ty = self.unit.types.array_of(Type::Scalar(Scalar::Char), Some(bytes.len() as u64 + 1));
        let object = Pointee { ty, space: AddressSpace::Constant, is_const: false, is_volatile: false };
        if let Some(&id) = self.strings.get(&bytes) {
            return Ok(self.global_place(id, object));
        }
        let (id, mut data) = (self.add_global("", object, 1, Linkage::Internal), self.zeroed(ty)?);
        data.bytes[..bytes.len()].copy_from_slice(&bytes);
        self.unit[id].data = Some(data);
        self.strings.insert(bytes, id);
        Ok(self.global_place(id, object))
    }

    /// The value of an operand. An array becomes a pointer to its first element.
    pub(super) fn load(&mut self, operand: Operand) -> Checked<ExprId> {
        let Some(object @ Pointee { ty, is_volatile, .. }) = operand.place else { return Ok(operand.id) };
        let known = match (ty, &self.unit[operand.id].kind) {
            (Type::Array(id), _) => {
                return Ok(self.address(operand.id, Pointee { ty: self.unit.types[id].element, ..object }));
            }
            (Type::Atomic(_), _) => return self.fail("an atomic object is read with atomic_load"),
            (_, &ExprKind::Local(id)) => self.function.values[id.0 as usize],
            (_, ExprKind::Global(id)) => self.global_values.get(id).copied(),
            _ => None,
        };
        if let Some(number) = known {
            return Ok(self.add_number(number, ty));
        }
        self.complete_size(ty, "the object")?;
        self.require_half(ty)?;
        Ok(self.add(ExprKind::Load { place: operand.id, is_volatile }, ty))
    }

    fn address(&mut self, place: ExprId, target: Pointee) -> ExprId {
        let mut root = place;
        while let ExprKind::Field { base, .. } = self.unit[root].kind {
            root = base;
        }
        if let ExprKind::Local(id) | ExprKind::Temporary(id, _) = self.unit[root].kind {
            self.function.body[id].address_taken |= !self.unevaluated;
        }
        let ty = self.unit.types.pointer_to(target);
        self.add(ExprKind::Address(place), ty)
    }

    fn address_of(&mut self, operand: Operand) -> Checked<ExprId> {
        match (operand.place, &self.unit[operand.id].kind) {
            (_, ExprKind::Swizzle { .. } | ExprKind::Lane { .. }) => self.fail("a vector's component has no address"),
            (Some(object), _) if !matches!(object.ty, Type::Image(..) | Type::Sampler) => {
                self.depth_around(object.ty)?;
                Ok(self.address(operand.id, object))
            }
            _ => self.fail(format!("cannot take the address of a value of type {}", self.show(self.ty(operand.id)))),
        }
    }

    fn dereference(&mut self, pointer: ExprId) -> Checked<Operand> {
        match self.unit.types.pointee(self.ty(pointer)) {
            Some(object) => Ok(self.place(ExprKind::Deref(pointer), object)),
            None => self.fail(format!("expected a pointer, not {}", self.show(self.ty(pointer)))),
        }
    }

    /// A new private object that holds `init`.
    pub(super) fn temporary(&mut self, init: Init, ty: Type, is_const: bool) -> Operand {
        let object = Pointee { ty, space: AddressSpace::Private, is_const, is_volatile: false };
        let id = self.add_local("", object, self.unit.types.align(ty));
        self.place(ExprKind::Temporary(id, init), object)
    }

    fn index(&mut self, base: &ast::Expr, index: &ast::Expr) -> Checked<Operand> {
        let (base, position) = (self.expr(base), self.value(index));
        let (base, mut position) = (base?, position?);
        let base_ty = self.ty(base.id);
        let mut pointer = if base_ty.is_vector() { base.id } else { self.load(base)? };
        if base_ty.is_integer() && self.ty(position).is_pointer() {
            (pointer, position) = (position, pointer);
        }
        if !self.ty(position).is_integer() {
            let message = format!("an index must be an integer, not {}", self.show(self.ty(position)));
            return Err(self.session.error(index.pos, message));
        }
        if base_ty.is_vector() {
            return self.lane(base, position);
        }
        if !self.ty(pointer).is_pointer() {
            return self.fail(format!("{} is not an array, a pointer or a vector", self.show(base_ty)));
        }
        if let (Type::Array(id), Some(Number::Int(at))) = (base_ty, self.number(position))
            && let Some(len) = self.unit.types[id].len.filter(|&len| len > 1 && at > len)
            && index.pos.expansion == 0
            && matches!(index.kind, Syntax::Literal(_))
        {
            self.session.warn(index.pos, format!("index {at} is past the end of an array of {len}"));
        }
        let element = self.offset(pointer, position, false)?;
        self.dereference(element)
    }

    fn member(&mut self, base: &ast::Expr, name: Symbol, arrow: bool) -> Checked<Operand> {
        let base =
            if arrow { self.value(base).and_then(|pointer| self.dereference(pointer)) } else { self.expr(base) }?;
        let ty = self.ty(base.id);
        if ty.is_vector() {
            return self.swizzle(base, self.text(name));
        }
        if ty.is_pointer() {
            return self.fail(format!("{} is a pointer; did you mean '->'?", self.show(ty)));
        }
        let mut operand = if base.place.is_some() { base } else { self.temporary(Init::Value(base.id), ty, true) };
        while let Some(outer) = operand.place {
            let (field, _) = self.find_field(outer.ty, name)?;
            let (is_const, is_volatile) = (outer.is_const || field.is_const, outer.is_volatile || field.is_volatile);
            let (kind, is_named) = (ExprKind::Field { base: operand.id, offset: field.offset }, !field.name.is_empty());
            operand = self.place(kind, Pointee { ty: field.ty, space: outer.space, is_const, is_volatile });
            if is_named {
                break;
            }
        }
        Ok(operand)
    }

    /// Joins the values as a balanced tree, so that a long list is not deep.
    pub(super) fn sequence(&mut self, list: &[&ast::Expr]) -> Checked<ExprId> {
        if let [only] = list {
            return self.value(only);
        }
        let (first, second) = list.split_at(list.len() / 2);
        let (first, second) = (self.sequence(first)?, self.sequence(second)?);
        Ok(self.add(ExprKind::Comma(first, second), self.ty(second)))
    }

    fn measure(&mut self, measure: Measure, operand: &ast::Expr) -> Checked<ExprId> {
        let operand = self.type_of(operand)?;
        let size = if operand.ty == Type::Void { 1 } else { self.complete_size(operand.ty, "the operand")? };
        Ok(match measure {
            Measure::Size => self.add(ExprKind::Int(size), Type::ULONG),
            Measure::Align => self.add(ExprKind::Int(self.align_of(operand)), Type::ULONG),
            Measure::VecStep if operand.ty.element().is_none() => {
                return self.fail(format!("vec_step needs a scalar or a vector, not {}", self.show(operand.ty)));
            }
            Measure::VecStep => self.add(ExprKind::Int(operand.ty.lanes().next_power_of_two().into()), Type::INT),
        })
    }

    fn generic(&mut self, subject: &ast::Expr, associations: &[ast::Association]) -> Checked<Operand> {
        let outer = std::mem::replace(&mut self.unevaluated, true);
        let subject = self.value(subject);
        self.unevaluated = outer;
        let (ty, mut chosen) = (self.ty(subject?), None);
        for &(name, value) in associations {
            match name.map(|name| self.type_name(name)).transpose()? {
                Some(candidate) if candidate.ty == ty => chosen = Some(value),
                None => chosen = chosen.or(Some(value)),
                Some(_) => {}
            }
        }
        match chosen {
            Some(chosen) => self.expr(chosen),
            None => self.fail(format!("_Generic has no association for {}", self.show(ty))),
        }
    }
}

/// Whether two names differ only in case, or by one small edit.
fn is_typo(written: &str, known: &str) -> bool {
    let (a, b) = (written.as_bytes(), known.as_bytes());
    let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let end = a[start..].iter().rev().zip(b[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[start..a.len() - end], &b[start..b.len() - end]);
    let is_swap = matches!((a, b), ([p, q], [r, s]) if (p, q) == (s, r));
    written.eq_ignore_ascii_case(known) || written.len() > 3 && (a.len() <= 1 && b.len() <= 1 || is_swap)
}
