//! Rewrites for sub-groups that are not simply runs of a row in the lanes of a vector.

mod memory;
mod one_row;

pub use memory::{add_mailbox, through_memory};
pub use one_row::as_one_row;

use crate::ir::*;

/// The most work-items in any group.
pub const LARGEST_GROUP: u64 = 8192;

/// The local linear id, from the answers to queries.
pub fn linear_id<E: Emit>(emitter: &mut E, ask: impl Fn(&mut E, Query, usize) -> Value) -> Value {
    (0..3).rev().fold(emitter.out().long(0), |outer, dimension| {
        let (id, size) = (ask(emitter, Query::LocalId, dimension), ask(emitter, Query::LocalSize, dimension));
        let before = emitter.out().binary(Binary::Mul, outer, size);
        emitter.out().add_values(before, id)
    })
}

fn ask(out: &mut NodeBuilder, query: Query, dimension: usize) -> Value {
    out.pure(Op::WorkItem(query, dimension as u8), &[], Scalar::I64.into())
}
