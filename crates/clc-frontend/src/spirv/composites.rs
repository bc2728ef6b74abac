//! Vectors, arrays and records as values.

use super::types::{fits, is_aggregate};
use super::{Instruction, Read, Reader};
use crate::tree::{ExprId, ExprKind, Init};
use crate::types::{Scalar, Type};
use spirv::Op;

/// The lane of a shuffle that may be anything.
const ANY_LANE: u32 = u32::MAX;

impl Reader<'_> {
    pub(super) fn composite(&mut self, ty: Type, operands: &mut Instruction) -> Read<Option<ExprId>> {
        Ok(Some(match operands.op {
            Op::CompositeConstruct => {
                let members = self.remaining(operands)?;
                if is_aggregate(ty) { self.aggregate(ty, &members)? } else { self.join(members)? }
            }
            Op::CompositeExtract => {
                let whole = self.any(operands)?;
                self.extract(whole, operands.rest)?
            }
            Op::CompositeInsert => {
                let (part, whole) = (operands.word()?, self.value_of_type(operands.word()?, ty)?);
                let (offset, member) = self.nested_member(ty, operands.rest)?;
                let part = self.value_of_type(part, member)?;
                if let (Type::Vector(_, count), &[index]) = (ty, operands.rest) {
                    let both = self.join(vec![whole, part])?;
                    self.lanes(both, (0..count).map(|lane| if u32::from(lane) == index { count } else { lane }))
                } else {
                    ensure!(is_aggregate(ty), "there is no index");
                    self.modified(whole, part, |base| ExprKind::Field { base, offset })
                }
            }
            Op::VectorShuffle => {
                let vectors = vec![self.any(operands)?, self.any(operands)?];
                let both = self.join(vectors)?;
                let count = u32::from(self.type_of(both).lanes());
                ensure!(operands.rest.len() == ty.lanes().into(), "the result has another number of components");
                ensure!(operands.rest.iter().all(|&it| it < count || it == ANY_LANE), "a component is out of range");
                self.lanes(both, operands.rest.iter().map(|&lane| if lane == ANY_LANE { 0 } else { lane as u8 }))
            }
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.any(operands)?, self.integer(operands, Scalar::Long)?);
                let (base, element) = (self.as_place(vector), self.lane_of(self.type_of(vector))?);
                let place = self.add(ExprKind::Lane { base, index }, element);
                self.read_place(place)
            }
            Op::VectorInsertDynamic => {
                let vector = self.value_of_type(operands.word()?, ty)?;
                let part = self.value_of_type(operands.word()?, self.lane_of(ty)?)?;
                let index = self.integer(operands, Scalar::Long)?;
                self.modified(vector, part, |base| ExprKind::Lane { base, index })
            }
            Op::CopyLogical => {
                let source = self.any(operands)?;
                self.copy_members(source, ty)?
            }
            _ => return Ok(None),
        }))
    }

    fn lane_of(&self, ty: Type) -> Read<Type> {
        ensure!(ty.is_vector(), "expected a vector, not {}", self.show(ty));
        self.element_of(ty)
    }

    /// Scalars and vectors, end to end.
    pub(super) fn join(&mut self, pieces: Vec<ExprId>) -> Read<ExprId> {
        let types = pieces.iter().map(|&piece| self.type_of(piece));
        let count: usize = types.clone().map(|ty| usize::from(ty.lanes())).sum();
        let element = types.clone().next().and_then(Type::element);
        let element = element.filter(|_| count <= 32 && types.clone().all(|ty| ty.element() == element));
        let Some(element) = element else { bail!("the operands do not make a vector") };
        Ok(self.add(ExprKind::Vector(pieces), Type::with_lanes(element, count as u8)))
    }

    pub(super) fn aggregate(&mut self, ty: Type, members: &[ExprId]) -> Read<ExprId> {
        let is_whole = is_aggregate(self.sized(ty)?) && self.member_count(ty)? == members.len() as u64;
        ensure!(is_whole, "{} is not made of {} members", self.show(ty), members.len());
        let mut parts = Vec::new();
        for (index, &value) in (0..).zip(members) {
            let ((offset, member), given) = (self.member(ty, index)?, self.type_of(value));
            ensure!(fits(given, member), "member {index} is {}, not {}", self.show(member), self.show(given));
            parts.push((offset, value));
        }
        let place = self.temporary(ty, Init::Parts(parts));
        Ok(self.read_place(place))
    }

    fn as_place(&mut self, value: ExprId) -> ExprId {
        match self.unit[value].kind {
            ExprKind::Load { place, .. } => place,
            _ => self.temporary(self.type_of(value), Init::Value(value)),
        }
    }

    fn extract(&mut self, whole: ExprId, path: &[u32]) -> Read<ExprId> {
        let ty = self.type_of(whole);
        let (offset, member) = self.nested_member(ty, path)?;
        Ok(match path {
            [] => bail!("there is no index"),
            &[lane] if ty.is_vector() => self.lanes(whole, [lane as u8]),
            _ => {
                let base = self.as_place(whole);
                let place = self.add(ExprKind::Field { base, offset }, member);
                self.read_place(place)
            }
        })
    }

    /// A copy of `whole` with `part` in some place.
    fn modified(&mut self, whole: ExprId, part: ExprId, within: impl FnOnce(ExprId) -> ExprKind) -> ExprId {
        let copy = self.keep(whole);
        let base = self.place_of(copy);
        let place = self.add(within(base), self.type_of(part));
        self.assign(place, part);
        self.read_local(copy)
    }

    /// As another type of the same shape, which may have another layout.
    fn copy_members(&mut self, source: ExprId, ty: Type) -> Read<ExprId> {
        let from = self.type_of(source);
        if fits(from, ty) {
            return Ok(source);
        }
        let count = self.member_count(ty)?;
        ensure!(self.member_count(from)? == count, "{} and {} do not match", self.show(from), self.show(ty));
        self.spend(count as usize)?;
        let source = self.keep(source);
        let mut members = Vec::new();
        for index in 0..count {
            let whole = self.read_local(source);
            let member = self.extract(whole, &[index as u32])?;
            members.push(self.copy_members(member, self.member(ty, index)?.1)?);
        }
        self.aggregate(ty, &members)
    }
}
