//! Places the private objects that are still in memory in a vector's record.

use crate::frame::{Bump, GAP};
use crate::ir::*;

#[derive(Clone, Copy, Debug)]
pub struct Private {
    /// Where it starts in the record.
    pub start: u64,
    /// How far one lane's copy is from the next.
    pub stride: u64,
    /// The copies are interleaved in pieces of `stride` bytes, so that all lanes reach one element with one access.
    pub is_interleaved: bool,
}

impl Private {
    /// Where a byte of a lane's copy is in the record.
    pub fn locate(self, lane: u64, offset: u64, lanes: u8) -> u64 {
        let within = if self.is_interleaved { offset % self.stride } else { offset };
        self.start + (offset - within) * u64::from(lanes) + lane * self.stride + within
    }
}

/// An object is interleaved only if all its accesses are known, and none of their elements can straddle two pieces.
pub fn place(module: &Module, escapes: &[bool], lanes: u8, record: &mut Bump) -> Vec<Option<Private>> {
    let mut is_contiguous = escapes.to_vec();
    let mut pieces = vec![0; escapes.len()];
    for function in &module.functions {
        function.walk(Function::BODY, &mut |_, node| {
            if let Some((access, object)) =
                node.op.access().and_then(|access| Some((access, function.object(node.args[0])?)))
            {
                let size = access.element.size();
                pieces[object.index()] = size.max(pieces[object.index()]);
                is_contiguous[object.index()] |= lanes == 1
                    || matches!(node.op, Op::Atomic(..))
                    || !function.possible_bits(node.args[1], 6).is_multiple_of(size);
            }
        });
    }
    let place = |(index, object): (usize, &Object)| {
        let Storage::Private { size, align } = object.storage else { return None };
        let (is_interleaved, piece) = (!is_contiguous[index], pieces[index]);
        (escapes[index] || piece > 0).then(|| {
            let size = size.next_multiple_of(if is_interleaved { piece } else { align });
            let start = record.take(
                size * u64::from(lanes) + if escapes[index] { GAP } else { 0 },
                align.max((4 * u64::from(lanes)).min(64)),
            );
            Private { start, stride: if is_interleaved { piece } else { size }, is_interleaved }
        })
    };
    module.objects.iter().enumerate().map(place).collect()
}
