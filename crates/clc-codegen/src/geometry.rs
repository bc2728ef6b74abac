//! Cuts a range into pieces that can run apart, and joins consecutive pieces into boxes.

use crate::frame::{self, MOST_LANES};
use crate::launch::NdRange;
use std::ops::Range;

const TILE_ROWS: u64 = 16;

pub fn coordinates(linear: u64, [width, height, _]: [u64; 3]) -> [u64; 3] {
    [linear % width, linear / width % height, linear / width / height]
}

/// How much a kernel knows of its work-group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grouping {
    Unaware,
    /// It asks for its local or its group's id.
    Aware,
    /// It has barriers or local memory.
    Cooperating,
}

pub struct Geometry {
    range: NdRange,
    /// Pieces are parts of a few rows, rather than work-groups.
    is_flat: bool,
    axis: usize,
    /// The size of a piece.
    piece: [u64; 3],
    counts: [u64; 3],
}

impl Geometry {
    pub fn new(range: &NdRange, grouping: Grouping) -> Self {
        let is_flat = match grouping {
            Grouping::Unaware => true,
            Grouping::Aware => range.local.iter().all(|&size| size < 4),
            Grouping::Cooperating => false,
        };
        let sizes = if is_flat { range.global } else { range.local };
        let axis = (0..3).rev().max_by_key(|&dimension| sizes[dimension].min(8)).unwrap_or(0);
        let mut this = Self { range: *range, is_flat, axis, piece: range.local, counts: [1; 3] };
        if is_flat {
            // A few work-items may each have much to do, so they are left free to spread over the threads.
            this.piece = [1; 3];
            this.piece[axis] = match this.item_count() {
                2048.. => MOST_LANES,
                32.. => 16,
                _ => range.local[axis].next_power_of_two().min(16),
            };
            // Tiles let code that gains by it run down columns.
            if axis == 0 {
                this.piece[1] = (this.item_count() >> 13).clamp(1, TILE_ROWS);
            }
        }
        this.counts = [0, 1, 2].map(|dimension| range.global[dimension].div_ceil(this.piece[dimension]));
        this
    }

    pub fn item_count(&self) -> u64 {
        self.range.global.into_iter().fold(1, u64::saturating_mul)
    }

    pub fn piece_count(&self) -> u64 {
        self.counts.into_iter().fold(1, u64::saturating_mul)
    }

    pub fn describe(&self, header: &mut [u64]) {
        let NdRange { dimensions, offset, global, local } = self.range;
        let groups = [0, 1, 2].map(|dimension| global[dimension] / local[dimension]);
        for (at, words) in
            [(frame::OFFSET, offset), (frame::GLOBAL, global), (frame::LOCAL, local), (frame::GROUPS, groups)]
        {
            header[frame::word(at)..][..3].copy_from_slice(&words);
        }
        let is_small = (0..3).all(|dimension| offset[dimension].saturating_add(global[dimension]) <= 1 << 30);
        let (piece, whole) = (self.piece[self.axis], global[self.axis]);
        let words = [
            (frame::DIMENSIONS, dimensions.into()),
            (frame::SMALL, is_small.into()),
            (frame::AXIS, self.axis as u64),
            (frame::ALIGNMENT, 1 << (piece | whole | MOST_LANES).trailing_zeros()),
            (frame::ROW, piece.min(whole).min(MOST_LANES).next_power_of_two()),
            (frame::IS_FLAT, self.is_flat.into()),
        ];
        words.into_iter().for_each(|(at, word)| header[frame::word(at)] = word);
    }

    /// Takes the largest box from the start of some pieces, and gives its start and its end.
    pub fn take_box(&self, pieces: &mut Range<u64>) -> Option<[[u64; 3]; 2]> {
        let (mut rest, mut left) = (pieces.start, pieces.end.checked_sub(pieces.start).filter(|&left| left > 0)?);
        let (mut corners, mut taken) = ([[0; 3]; 2], 1);
        for (dimension, count) in self.counts.into_iter().enumerate() {
            let first = if rest < count { std::mem::take(&mut rest) } else { (rest % count, rest /= count).0 };
            let length = left.clamp(1, count - first);
            left = if length == count { left / count } else { 0 };
            taken *= length;
            for (corner, piece) in corners.iter_mut().zip([first, first + length]) {
                let item = || {
                    self.range.offset[dimension]
                        + piece.saturating_mul(self.piece[dimension]).min(self.range.global[dimension])
                };
                corner[dimension] = if self.is_flat { item() } else { piece };
            }
        }
        pieces.start += taken;
        Some(corners)
    }
}
