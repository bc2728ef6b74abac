//! Initialisers, with designators and omitted braces.

use super::convert::Purpose;
use super::{Checker, Operand, Qualified};
use crate::session::Checked;
use crate::syntax::ast::{self, Designator, ExprKind as Syntax, Item};
use crate::token::Token;
use crate::tree::*;
use crate::types::{AddressSpace, Scalar, Type};
use std::collections::BTreeMap;
use std::ops::Range;

/// The values found so far.
#[derive(Default)]
struct Parts {
    values: Vec<(u64, ExprId)>,
    /// The bytes that a list in braces starts afresh, each with the number of values before it.
    resets: Vec<(usize, Range<u64>)>,
    /// The end of the furthest value.
    end: u64,
}

impl Parts {
    /// The values that no later list has overridden.
    fn finish(self) -> Vec<(u64, ExprId)> {
        if self.resets.is_empty() {
            return self.values;
        }
        let (mut live, mut done) = (BTreeMap::new(), 0);
        for (count, bytes) in self.resets.into_iter().chain([(self.values.len(), 0..0)]) {
            live.extend((done..count).map(|index| ((self.values[index].0, index), ())));
            live.extract_if((bytes.start, 0)..(bytes.end, 0), |_, _| true).for_each(drop);
            done = count;
        }
        let mut kept: Vec<usize> = live.into_keys().map(|(_, index)| index).collect();
        kept.sort_unstable();
        kept.into_iter().map(|index| self.values[index]).collect()
    }
}

/// An array or record, and which of its members comes next.
struct Cursor {
    ty: Type,
    offset: u64,
    next: u64,
}

fn is_aggregate(ty: Type) -> bool {
    matches!(ty, Type::Array(_) | Type::Record(_))
}

impl Checker<'_, '_> {
    /// Also returns the type, since an initialiser can give an array its length.
    pub(super) fn initializer(&mut self, ty: Type, init: &ast::Expr) -> Checked<(Init, Type)> {
        let mut parts = Parts::default();
        let len = match (init.kind, self.string_for(ty, init)) {
            (_, Some(text)) => self.at(init.pos, |this| this.string_parts(ty, 0, text, &mut parts))?,
            (Syntax::List(items), _) if is_aggregate(ty) => {
                self.at(init.pos, |this| this.list(ty, 0, items, &mut parts))?
            }
            _ if matches!(ty, Type::Array(_)) => return self.fail("an array's initialiser is a list in braces"),
            _ => return Ok((Init::Value(self.single(ty, init)?), ty)),
        };
        let ty = match ty {
            Type::Array(id) if self.unit.types[id].len.is_none() => {
                self.array_of(self.unit.types[id].element, Some(len))?
            }
            _ => ty,
        };
        Ok((Init::Parts(parts.finish()), ty))
    }

    pub(super) fn compound_literal(&mut self, ty: Qualified, list: &ast::Expr) -> Checked<Operand> {
        self.complete_size(self.innermost(ty.ty), "the literal")?;
        if self.static_init || ty.space == Some(AddressSpace::Constant) {
            let object = ty.in_space(AddressSpace::Constant);
            let id = self.add_global("", object, self.align_of(ty), Linkage::Internal);
            self.initialize_global(id, object, list)?;
            return Ok(self.global_place(id, object));
        }
        let (init, complete) = self.initializer(ty.ty, list)?;
        Ok(self.temporary(init, complete, ty.is_const))
    }

    /// The type of a value that initialises an object of type `ty`.
    fn stored_type(&self, ty: Type) -> Checked<Type> {
        match ty {
            Type::Atomic(scalar) if self.static_init => Ok(Type::Scalar(scalar)),
            Type::Atomic(_) => self.fail("an atomic object here is initialised with atomic_init"),
            _ => Ok(ty),
        }
    }

    /// The value of something that takes one, with or without braces.
    fn single(&mut self, ty: Type, init: &ast::Expr) -> Checked<ExprId> {
        let ty = self.stored_type(ty)?;
        let Syntax::List(items) = init.kind else { return self.value_as(init, ty, Purpose::Initialize) };
        self.at(init.pos, |this| match items {
            _ if items.iter().any(|item| !item.designators.is_empty()) => {
                this.fail(format!("a designator needs an array or a record, not {}", this.show(ty)))
            }
            _ if ty.is_vector() => this.vector_of(&items.iter().map(|item| item.value).collect::<Vec<_>>(), ty, true),
            [] => {
                let zero = this.add(ExprKind::Int(0), Type::INT);
                this.coerce(zero, ty, Purpose::Initialize)
            }
            [first, rest @ ..] => {
                rest.iter().take(1).for_each(|extra| this.session.warn(extra.value.pos, "too many initialisers"));
                this.single(ty, first.value)
            }
        })
    }

    /// The string in `init`, if `ty` is an array that it can fill.
    fn string_for<'t>(&self, ty: Type, init: &ast::Expr<'t>) -> Option<&'t [Token]> {
        let Type::Array(id) = ty else { return None };
        let text = match init.kind {
            Syntax::List([Item { designators: [], value }]) => value,
            Syntax::Paren(inner) => inner,
            _ => init,
        };
        match (self.unit.types[id].element, text.kind) {
            (Type::Scalar(Scalar::Char | Scalar::UChar), Syntax::Text(parts)) => Some(parts),
            _ => None,
        }
    }

    /// Returns the string's length with its terminator.
    fn string_parts(&mut self, ty: Type, offset: u64, text: &[Token], parts: &mut Parts) -> Checked<u64> {
        let (bytes, element) = (self.string_bytes(text)?, self.innermost(ty));
        self.make_room(self.pos, bytes.len())?;
        self.reset(ty, offset, parts);
        for (index, &byte) in (0..).zip(&bytes) {
            if self.member_at(&Cursor { ty, offset, next: index }, true).is_none() {
                self.warn("the string is too long for the array");
                break;
            }
            let value = crate::arithmetic::wrap(byte.into(), element.element().unwrap_or(Scalar::Char));
            let value = self.add(ExprKind::Int(value), element);
            self.push_part(offset + index, value, parts);
        }
        Ok(bytes.len() as u64 + 1)
    }

    fn push_part(&self, offset: u64, value: ExprId, parts: &mut Parts) {
        parts.values.push((offset, value));
        parts.end = parts.end.max(offset + self.unit.types.size(self.ty(value)));
    }

    fn reset(&self, ty: Type, offset: u64, parts: &mut Parts) {
        if offset < parts.end {
            parts.resets.push((parts.values.len(), offset..offset + self.unit.types.size(ty)));
        }
    }

    /// The type and offset of the next member. Only the outermost array may lack a length.
    fn member_at(&self, cursor: &Cursor, is_outermost: bool) -> Option<(Type, u64)> {
        let types = &self.unit.types;
        match cursor.ty {
            Type::Array(id) => {
                let (element, open) = (types[id].element, is_outermost && cursor.offset == 0);
                let most = if open { crate::limits::OBJECT_BYTES / types.size(element).max(1) } else { 0 };
                let is_inside = cursor.next < types[id].len.unwrap_or(most);
                is_inside.then(|| (element, cursor.offset + cursor.next * types.size(element)))
            }
            Type::Record(id) => types[id].fields.get(cursor.next as usize).map(|it| (it.ty, cursor.offset + it.offset)),
            _ => None,
        }
    }

    fn advance(&self, cursor: &mut Cursor) {
        let is_union = matches!(cursor.ty, Type::Record(id) if self.unit.types[id].is_union);
        cursor.next = if is_union { u32::MAX.into() } else { cursor.next + 1 };
    }

    /// Reads the items in one pair of braces, and returns how many members they span.
    fn list(&mut self, ty: Type, offset: u64, items: &[Item], parts: &mut Parts) -> Checked<u64> {
        self.reset(ty, offset, parts);
        // The aggregates around the next member, down from the one that has the braces.
        let mut path = vec![Cursor { ty, offset, next: 0 }];
        let (mut len, mut has_warned) = (0, false);
        for item in items {
            self.designate(item.designators, &mut path)?;
            if self.next_member(&mut path).is_none() {
                if !std::mem::replace(&mut has_warned, true) {
                    self.session.warn(item.value.pos, "too many initialisers");
                }
                continue;
            }
            len = len.max(path[0].next + 1);
            self.at(item.value.pos, |this| this.item(item.value, &mut path, parts))?;
            path.last_mut().into_iter().for_each(|cursor| self.advance(cursor));
        }
        Ok(len)
    }

    /// Leaves the aggregates that are full.
    fn next_member(&self, path: &mut Vec<Cursor>) -> Option<(Type, u64)> {
        loop {
            let member = self.member_at(path.last()?, path.len() == 1);
            if member.is_some() || path.len() == 1 {
                return member;
            }
            path.pop();
            self.advance(path.last_mut()?);
        }
    }

    /// Initialises the next member, or the first thing inside it that can take `init`.
    fn item(&mut self, init: &ast::Expr, path: &mut Vec<Cursor>, parts: &mut Parts) -> Checked<()> {
        let mut checked = None;
        loop {
            let member = path.last().and_then(|cursor| self.member_at(cursor, path.len() == 1));
            let member = member.filter(|&(ty, _)| !matches!(ty, Type::Array(id) if self.unit.types[id].len.is_none()));
            let Some((ty, offset)) = member else { return self.fail("this member has no room for an initialiser") };
            let value = match (init.kind, self.string_for(ty, init)) {
                (_, Some(text)) => return self.string_parts(ty, offset, text, parts).map(drop),
                (Syntax::List(items), _) if is_aggregate(ty) => return self.list(ty, offset, items, parts).map(drop),
                (Syntax::List(_), _) => self.single(ty, init)?,
                (Syntax::Text(_), _) | (_, None) if matches!(ty, Type::Array(_)) => {
                    path.push(Cursor { ty, offset, next: 0 });
                    continue;
                }
                _ => {
                    let value = checked.map_or_else(|| self.value(init), Ok)?;
                    checked = Some(value);
                    if is_aggregate(ty) && self.ty(value) != ty {
                        path.push(Cursor { ty, offset, next: 0 });
                        continue;
                    }
                    self.coerce(value, self.stored_type(ty)?, Purpose::Initialize)?
                }
            };
            self.push_part(offset, value, parts);
            return Ok(());
        }
    }

    /// Moves to the member that the designators name, if there are any.
    fn designate(&mut self, designators: &[Designator], path: &mut Vec<Cursor>) -> Checked<()> {
        let Some(&Cursor { ty, offset, .. }) = path.first().filter(|_| !designators.is_empty()) else { return Ok(()) };
        let mut member = (ty, offset);
        path.clear();
        for &designator in designators {
            // A member of an anonymous record takes several steps.
            let mut is_reached = false;
            while !is_reached {
                let (ty, offset) = member;
                let (next, pos);
                (next, is_reached, pos) = match designator {
                    Designator::Field(name) => self.at(name.pos, |this| {
                        this.find_field(ty, name.symbol).map(|(field, index)| (index, !field.name.is_empty(), name.pos))
                    })?,
                    Designator::Index(index) if matches!(ty, Type::Array(_)) => {
                        (self.integer_constant(index)?.try_into().unwrap_or(u64::MAX), true, index.pos)
                    }
                    Designator::Index(index) => {
                        return Err(self.session.error(index.pos, format!("{} is not an array", self.show(ty))));
                    }
                };
                let cursor = Cursor { ty, offset, next };
                let inner = self.member_at(&cursor, path.is_empty());
                member = inner.ok_or_else(|| self.session.error(pos, "the index is outside the array"))?;
                path.push(cursor);
            }
        }
        Ok(())
    }
}
