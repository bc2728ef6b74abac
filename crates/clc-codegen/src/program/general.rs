//! The general form of a kernel, for the rare launches whose last work-groups are smaller or whose pointers start inside
//! their objects. Ordinary launches pay for neither.
//!
//! Each buffer parameter has its pointer's offset as its bytes. One more parameter describes the whole range, while the
//! kernel runs over a [`Part`] of it in which all groups are alike.

use crate::NdRange;

/// The triples of `ulong` in the last parameter, in order.
#[derive(Clone, Copy)]
pub(crate) enum Whole {
    GlobalSize,
    GroupCount,
    GlobalOffset,
    EnqueuedLocalSize,
    FirstGroup,
}

pub(crate) const WHOLE_SIZE: usize = Whole::FirstGroup.offset(3) as usize;

impl Whole {
    pub const fn offset(self, dimension: u8) -> u64 {
        8 * (3 * self as u64 + dimension as u64)
    }
}

/// A box of a range's work-groups that are all of one size.
pub struct Part {
    pub range: NdRange,
    /// The bytes of the last argument.
    pub whole: [u8; WHOLE_SIZE],
}

impl Part {
    /// The 1 to 8 parts of a range whose global size need not be a multiple of its local size.
    pub fn all_of(whole: NdRange) -> impl Iterator<Item = Self> {
        (0..8).filter_map(move |edges: usize| {
            let (mut range, mut first_group) = (whole, [0; 3]);
            for (axis, first) in first_group.iter_mut().enumerate() {
                let rest = whole.global[axis] % whole.local[axis];
                range.global[axis] -= rest;
                if edges >> axis & 1 == 1 {
                    *first = range.global[axis] / whole.local[axis];
                    range.offset[axis] += range.global[axis];
                    (range.global[axis], range.local[axis]) = (rest, rest);
                }
            }
            let groups = std::array::from_fn(|axis| whole.global[axis].div_ceil(whole.local[axis]));
            let words = [whole.global, groups, whole.offset, whole.local, first_group];
            let byte = |index: usize| words.as_flattened()[index / 8].to_le_bytes()[index % 8];
            (!range.global.contains(&0)).then(|| Self { range, whole: std::array::from_fn(byte) })
        })
    }
}
