//! How values are split into scalars.
//!
//! A vector is its lanes, a pointer is an object and an offset, and an image is an object and its descriptor's words.
//! A small record is the scalars that it holds in memory. A large one is a pointer to memory that holds it, which
//! whoever takes the value copies at once.

use crate::emit::Pointer;
use crate::library::IMAGE_PARTS;
use cranecl_clc_frontend::types::{Scalar, Type, Types};
use smallvec::{SmallVec, smallvec};

/// The most scalars in a small record.
const SMALL: usize = 64;
/// The most scalars in one access.
const LONGEST_RUN: usize = 16;

pub type PartTypes = SmallVec<[Scalar; 16]>;

/// Consecutive scalars of one type.
#[derive(Clone, Copy)]
pub struct Run {
    pub offset: u64,
    pub ty: Scalar,
    pub count: usize,
}

impl Run {
    fn end(self) -> u64 {
        self.offset + self.ty.size() * self.count as u64
    }
}

/// The scalars that hold the bits of an object, without its padding. `None` if there are more than `limit`.
pub fn runs(types: &Types, ty: Type, limit: usize) -> Option<Vec<Run>> {
    let (mut runs, mut total) = (Vec::<Run>::new(), 0);
    // Each entry is `count` objects of one type, end to end.
    let mut pending = vec![(0, ty, 1)];
    while let Some((offset, ty, count)) = pending.pop() {
        let size = types.size(ty);
        if size == 0 || count == 0 {
            continue;
        }
        pending.push((offset + size, ty, count - 1));
        let scalar = match ty {
            Type::Array(id) => {
                pending.push((offset, types[id].element, types[id].len.unwrap_or(0)));
                continue;
            }
            Type::Record(id) if types[id].is_union => {
                let whole =
                    types[id].fields.iter().find(|field| types.size(field.ty) == size && is_dense(types, field.ty));
                let word = [Scalar::UInt, Scalar::UShort].into_iter().find(|word| size.is_multiple_of(word.size()));
                let part = whole.map_or(Type::Scalar(word.unwrap_or(Scalar::UChar)), |field| field.ty);
                pending.push((offset, part, size / types.size(part)));
                continue;
            }
            Type::Record(id) => {
                pending.extend(types[id].fields.iter().rev().map(|field| (offset + field.offset, field.ty, 1)));
                continue;
            }
            Type::Scalar(scalar) | Type::Vector(scalar, _) | Type::Atomic(scalar) => scalar,
            _ => Scalar::ULong,
        };
        let scalar = if matches!(scalar, Scalar::Bool | Scalar::Half) { scalar.unsigned() } else { scalar };
        let count = usize::from(ty.lanes());
        total += count;
        match runs.last_mut() {
            _ if total > limit => return None,
            Some(last) if (last.ty, last.end()) == (scalar, offset) && last.count + count <= LONGEST_RUN => {
                last.count += count;
            }
            _ => runs.push(Run { offset, ty: scalar, count }),
        }
    }
    Some(runs)
}

pub fn innermost(types: &Types, mut ty: Type) -> Type {
    while let Type::Array(id) = ty {
        ty = types[id].element;
    }
    ty
}

/// Whether a type certainly has no padding.
fn is_dense(types: &Types, ty: Type) -> bool {
    !matches!(innermost(types, ty), Type::Record(_) | Type::Vector(_, 3))
}

/// What an index into a variable counts, for reports.
pub fn element_size(types: &Types, ty: Type) -> u64 {
    types.size(innermost(types, ty)).max(1)
}

/// The runs of a small record or array.
pub fn small_runs(types: &Types, ty: Type) -> Option<Vec<Run>> {
    runs(types, ty, SMALL)
}

pub fn is_aggregate(ty: Type) -> bool {
    matches!(ty, Type::Record(_) | Type::Array(_))
}

pub fn is_large(types: &Types, ty: Type) -> bool {
    is_aggregate(ty) && small_runs(types, ty).is_none()
}

pub fn part_types(types: &Types, ty: Type) -> PartTypes {
    match ty {
        Type::Void | Type::Error => smallvec![],
        Type::Scalar(scalar) | Type::Atomic(scalar) => smallvec![scalar],
        Type::Vector(scalar, lanes) => smallvec![scalar; lanes.into()],
        Type::Pointer(_) => Pointer::PARTS[..].into(),
        Type::Image(..) => smallvec![Scalar::UInt; IMAGE_PARTS],
        Type::Sampler => smallvec![Scalar::UInt],
        Type::Event => smallvec![Scalar::ULong],
        Type::Record(_) | Type::Array(_) => match small_runs(types, ty) {
            Some(runs) => runs.iter().flat_map(|run| std::iter::repeat_n(run.ty, run.count)).collect(),
            None => Pointer::PARTS[..].into(),
        },
    }
}
