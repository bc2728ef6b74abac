//! Constant expressions that folding leaves: vectors, addresses, and reads of constant memory.

use super::Checker;
use crate::arithmetic;
use crate::literal::Number;
use crate::session::{Checked, with_stack};
use crate::syntax::ast;
use crate::tree::*;
use crate::types::{AddressSpace, Scalar, Type};
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeMap;

type Numbers = SmallVec<[Number; 4]>;
/// A byte offset from a global, or from null.
type Address = (Option<GlobalId>, i64);

impl Checker<'_, '_> {
    pub(super) fn integer_constant(&mut self, expr: &ast::Expr) -> Checked<i128> {
        self.integer_if_constant(expr)?.ok_or_else(|| self.session.error(expr.pos, "expected an integer constant"))
    }

    pub(super) fn integer_if_constant(&mut self, expr: &ast::Expr) -> Checked<Option<i128>> {
        let value = self.value(expr)?;
        match (self.ty(value), Evaluator { unit: &self.unit, depth: 0 }.numbers(value).as_deref()) {
            (Type::Scalar(ty), Some(&[Number::Int(bits)])) => Ok(Some(arithmetic::exact(bits, ty))),
            (ty, _) if ty.is_integer() => Ok(None),
            (ty, _) => Err(self.session.error(expr.pos, format!("expected an integer, not {}", self.show(ty)))),
        }
    }

    /// The initial contents of a global, from values at byte offsets. Its relocations are in order.
    pub(super) fn constant_data(&mut self, ty: Type, parts: Vec<(u64, ExprId)>) -> Checked<Data> {
        let (mut data, mut relocations) = (self.zeroed(ty)?, BTreeMap::new());
        for (offset, value) in parts {
            let size = self.unit.types.size(self.ty(value));
            if matches!(self.ty(value), Type::Record(_)) {
                // Otherwise a short source could copy a large record without end.
                self.reserve(size)?;
            }
            let Some((bytes, pointers)) = (Evaluator { unit: &self.unit, depth: 0 }).contents(value) else {
                return self.fail("the initialiser is not a compile-time constant");
            };
            data.bytes[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
            relocations.extract_if(offset.saturating_sub(7)..offset + size, |_, _| true).for_each(drop);
            let moved = pointers.into_iter().map(|it| Relocation { offset: it.offset + offset, ..it });
            relocations.extend(moved.map(|it| (it.offset, it)));
        }
        data.relocations = relocations.into_values().collect();
        Ok(data)
    }
}

/// The bytes of an expression, if it is constant.
pub fn constant_contents(unit: &Unit, value: ExprId) -> Option<Data> {
    let (bytes, relocations) = Evaluator { unit, depth: 0 }.contents(value)?;
    Some(Data { bytes: bytes.into_vec(), relocations })
}

#[derive(Clone, Copy)]
struct Evaluator<'u> {
    unit: &'u Unit,
    depth: usize,
}

impl<'u> Evaluator<'u> {
    fn contents(self, value: ExprId) -> Option<(SmallVec<[u8; 32]>, Vec<Relocation>)> {
        Some(match (&self.unit[value].kind, self.unit[value].ty) {
            (&ExprKind::Load { place, .. }, Type::Record(_) | Type::Pointer(_)) => {
                self.read(place).map(|(bytes, relocations)| (bytes.into(), relocations))?
            }
            (_, Type::Pointer(_)) => match self.address(value)? {
                (Some(target), addend) => (smallvec![0; 8], vec![Relocation { offset: 0, target, addend }]),
                (None, address) => (address.to_le_bytes()[..].into(), Vec::new()),
            },
            _ => (self.bytes(value)?, Vec::new()),
        })
    }

    /// The bytes of a scalar or a vector.
    fn bytes(self, value: ExprId) -> Option<SmallVec<[u8; 32]>> {
        let (ty, mut bytes) = (self.unit[value].ty, SmallVec::new());
        for number in self.numbers(value)? {
            arithmetic::encode(number, ty.element().unwrap_or(Scalar::ULong), &mut bytes);
        }
        bytes.resize(self.unit.types.size(ty) as usize, 0);
        Some(bytes)
    }

    /// The contents of a place in constant memory.
    fn read(self, place: ExprId) -> Option<(&'u [u8], Vec<Relocation>)> {
        let (id, start) = self.place(place)?;
        let (global, start) = (&self.unit[id?], u64::try_from(start).ok()?);
        let data = global.data.as_ref().filter(|_| global.space == AddressSpace::Constant)?;
        let range = start..start + self.unit.types.size(self.unit[place].ty);
        let later = &data.relocations[data.relocations.partition_point(|it| it.offset < start)..];
        let inside = later.iter().take_while(|it| it.offset + 8 <= range.end);
        let relocations = inside.map(|it| Relocation { offset: it.offset - start, ..*it }).collect();
        Some((data.bytes.get(range.start as usize..range.end as usize)?, relocations))
    }

    fn deeper<T>(self, evaluate: impl FnOnce(Self) -> T) -> T {
        with_stack(self.depth, || evaluate(Evaluator { depth: self.depth + 1, ..self }))
    }

    fn place(self, place: ExprId) -> Option<Address> {
        self.deeper(|this| match this.unit[place].kind {
            ExprKind::Global(id) => Some((Some(id), 0)),
            ExprKind::Deref(pointer) => this.address(pointer),
            ExprKind::Field { base, offset } => this.place(base).map(|(id, at)| (id, at.wrapping_add(offset as i64))),
            _ => None,
        })
    }

    fn address(self, pointer: ExprId) -> Option<Address> {
        self.deeper(|this| match this.unit[pointer].kind {
            ExprKind::Int(address) => Some((None, address as i64)),
            ExprKind::Address(place) => this.place(place),
            ExprKind::Convert(inner) if this.unit[inner].ty.is_pointer() => this.address(inner),
            ExprKind::Convert(inner) => Some((None, this.integer(inner)? as i64)),
            ExprKind::Offset { pointer, index, stride } => {
                let (id, at) = this.address(pointer)?;
                Some((id, at.wrapping_add(this.integer(index)?.wrapping_mul(stride) as i64)))
            }
            _ => None,
        })
    }

    fn integer(self, value: ExprId) -> Option<u64> {
        if let [Number::Int(bits)] = self.numbers(value)?[..] { Some(bits) } else { None }
    }

    /// The lanes of a scalar or vector value, or of such a place in constant memory.
    fn numbers(self, value: ExprId) -> Option<Numbers> {
        self.deeper(|this| this.evaluate(value))
    }

    fn evaluate(self, value: ExprId) -> Option<Numbers> {
        let Expr { kind, ty, .. } = &self.unit[value];
        let element_of = |id: ExprId| self.unit[id].ty.element();
        let split = |bytes: &[u8], element: Scalar| -> Numbers {
            let lanes = bytes.chunks(element.size() as usize).take(ty.lanes().into());
            lanes.map(|lane| arithmetic::decode(lane, element)).collect()
        };
        let pairs = |left, right| Some(self.numbers(left)?.into_iter().zip(self.numbers(right)?));
        match *kind {
            ExprKind::Int(bits) => return Some(smallvec![Number::Int(bits)]),
            ExprKind::Float(real) => return Some(smallvec![Number::Float(real)]),
            _ => {}
        }
        let element = ty.element()?;
        Some(match *kind {
            ExprKind::Load { place, is_volatile: false } => self.numbers(place)?,
            ExprKind::Global(_) | ExprKind::Deref(_) | ExprKind::Field { .. } => {
                split(self.read(value).filter(|(_, relocations)| relocations.is_empty())?.0, element)
            }
            ExprKind::Swizzle { base: vector, ref lanes } | ExprKind::Shuffle { vector, ref lanes } => {
                let whole = self.numbers(vector)?;
                lanes.iter().map(|&lane| whole[usize::from(lane).min(whole.len() - 1)]).collect()
            }
            ExprKind::Splat(lane) => smallvec![*self.numbers(lane)?.first()?; ty.lanes().into()],
            ExprKind::Vector(ref parts) => parts
                .iter()
                .map(|&part| self.numbers(part))
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .flatten()
                .collect(),
            ExprKind::Reinterpret(inner) => split(&self.bytes(inner)?, element),
            ExprKind::Convert(pointer) if self.unit[pointer].ty.is_pointer() => {
                let (None, address) = self.address(pointer)? else { return None };
                smallvec![arithmetic::convert(Number::Int(address as u64), Scalar::ULong, element)]
            }
            ExprKind::Convert(inner) => {
                let from = element_of(inner)?;
                self.numbers(inner)?.into_iter().map(|lane| arithmetic::convert(lane, from, element)).collect()
            }
            ExprKind::Unary(op, inner) => {
                self.numbers(inner)?.into_iter().map(|lane| arithmetic::unary(op, lane, element)).collect()
            }
            ExprKind::Binary { op, left, right, .. } => {
                pairs(left, right)?.map(|(a, b)| arithmetic::binary(op, a, b, element)).collect::<Option<_>>()?
            }
            ExprKind::Compare(op, left, right) => {
                let (from, yes) = (element_of(left)?, if element == Scalar::Bool { 1 } else { u64::MAX });
                pairs(left, right)?
                    .map(|(a, b)| Number::Int(yes * u64::from(arithmetic::compare(op, a, b, from))))
                    .collect()
            }
            ExprKind::Distance { left, right, stride } => {
                let (left, right) = (self.address(left)?, self.address(right)?);
                smallvec![Number::Int(
                    (left.0 == right.0).then(|| left.1.wrapping_sub(right.1).wrapping_div(stride as i64))? as u64
                )]
            }
            ExprKind::And(left, right) if self.integer(left)? != 0 => self.numbers(right)?,
            ExprKind::Or(left, right) if self.integer(left)? == 0 => self.numbers(right)?,
            ExprKind::And(..) | ExprKind::Or(..) => smallvec![Number::Int(matches!(kind, ExprKind::Or(..)).into())],
            ExprKind::Conditional { condition, then, otherwise } => {
                self.numbers(if self.integer(condition)? != 0 { then } else { otherwise })?
            }
            ExprKind::Select { condition, then, otherwise } => {
                let top = if element_of(condition)? == Scalar::Bool { 0 } else { element.bits() - 1 };
                let is_set = |mask| matches!(mask, Number::Int(bits) if bits >> top & 1 == 1);
                let lanes = self.numbers(condition)?.into_iter().zip(pairs(then, otherwise)?);
                lanes.map(|(mask, (a, b))| if is_set(mask) { a } else { b }).collect()
            }
            _ => return None,
        })
    }
}
