//! Vector literals and components.

use super::convert::Purpose;
use super::{Checker, Operand};
use crate::literal::Number;
use crate::session::Checked;
use crate::syntax::ast::{self, ExprKind as Syntax};
use crate::tree::*;
use crate::types::{Pointee, Scalar, Type};

/// The lanes that a member's name picks from a vector of `count`.
fn pick(name: &str, count: u8) -> Option<Lanes> {
    let half = count.div_ceil(2);
    let by_letter = |letters: &str| name.chars().map(|letter| letters.find(letter).map(|lane| lane as u8)).collect();
    let lanes: Option<Lanes> = match name {
        "lo" => return Some((0..half).collect()),
        "hi" => return Some((half..2 * half).collect()),
        "even" => return Some((0..half).map(|lane| 2 * lane).collect()),
        "odd" => return Some((0..half).map(|lane| 2 * lane + 1).collect()),
        _ if name.starts_with(['s', 'S']) => {
            name[1..].chars().map(|it| it.to_digit(16).map(|lane| lane as u8)).collect()
        }
        _ if name.starts_with(['x', 'y', 'z', 'w']) => by_letter("xyzw"),
        _ => by_letter("rgba"),
    };
    lanes.filter(|lanes| matches!(lanes.len(), 1..=4 | 8 | 16) && lanes.iter().all(|&lane| lane < count))
}

impl Checker<'_, '_> {
    pub(super) fn swizzle(&mut self, vector: Operand, name: &str) -> Checked<Operand> {
        let ty = self.ty(vector.id);
        match pick(name, ty.lanes()) {
            Some(lanes) => Ok(self.components(vector, lanes)),
            None => self.fail(format!("{} has no component '{name}'", self.show(ty))),
        }
    }

    fn components(&mut self, vector: Operand, mut lanes: Lanes) -> Operand {
        let ty = Type::with_lanes(self.ty(vector.id).element().unwrap_or(Scalar::Int), lanes.len() as u8);
        let Some(object) = vector.place else {
            return self.add(ExprKind::Shuffle { vector: vector.id, lanes }, ty).into();
        };
        let mut base = vector.id;
        if let ExprKind::Swizzle { base: whole, lanes: outer } = &self.unit[base].kind {
            // The padding of a three-lane swizzle has no place, and may have any value.
            lanes.iter_mut().for_each(|lane| *lane = outer[usize::from(*lane).min(outer.len() - 1)]);
            base = *whole;
        }
        self.place(ExprKind::Swizzle { base, lanes }, Pointee { ty, ..object })
    }

    /// `vector[index]`.
    pub(super) fn lane(&mut self, mut vector: Operand, index: ExprId) -> Checked<Operand> {
        let ty = self.ty(vector.id);
        if let Some(Number::Int(lane)) =
            self.number(index).filter(|it| matches!(it, Number::Int(it) if *it < ty.lanes().into()))
        {
            return Ok(self.components(vector, Lanes::from_slice(&[lane as u8])));
        }
        if vector.place.is_none() || matches!(self.unit[vector.id].kind, ExprKind::Swizzle { .. }) {
            let value = self.load(vector)?;
            vector = self.temporary(Init::Value(value), ty, true);
        }
        let (index, element) = (self.convert(index, Type::LONG), Type::Scalar(ty.element().unwrap_or(Scalar::Int)));
        let id = self.add(ExprKind::Lane { base: vector.id, index }, element);
        Ok(Operand { id, place: vector.place.map(|object| Pointee { ty: element, ..object }) })
    }

    /// `(ty)(contents)`.
    pub(super) fn parenthesised_vector(&mut self, contents: &ast::Expr, ty: Type) -> Checked<ExprId> {
        if let Syntax::Comma(parts) = contents.kind {
            return self.vector_of(parts, ty, false);
        }
        let value = self.value(contents)?;
        if let Type::Scalar(_) = self.ty(value) { Ok(self.widen(value, ty)) } else { self.cast(value, ty) }
    }

    /// A vector made of `parts`. With `pads`, missing components are zero.
    pub(super) fn vector_of(&mut self, parts: &[&ast::Expr], ty: Type, pads: bool) -> Checked<ExprId> {
        let (element, wanted) = (ty.element().unwrap_or(Scalar::Int), usize::from(ty.lanes()));
        let (mut values, mut given) = (Vec::with_capacity(wanted), 0);
        for part in parts {
            let value = self.value(part)?;
            let lanes = self.ty(value).lanes();
            values.push(
                self.at(part.pos, |this| this.coerce(value, Type::with_lanes(element, lanes), Purpose::Initialize))?,
            );
            given += usize::from(lanes);
        }
        while pads && given < wanted {
            let zero = self.add(ExprKind::Int(0), Type::INT);
            values.push(self.convert(zero, Type::Scalar(element)));
            given += 1;
        }
        if given != wanted {
            return self.fail(format!("{} needs {wanted} components, not {given}", self.show(ty)));
        }
        Ok(if let [whole] = values[..] { whole } else { self.add(ExprKind::Vector(values), ty) })
    }
}
