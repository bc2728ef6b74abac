//! The functions that ask which address space a generic pointer leads into.

use super::{Call, one};
use crate::emit::Parts;
use crate::ir::{ObjectId, Op, Space};
use cranecl_clc_frontend::types::Scalar;

/// `CLK_LOCAL_MEM_FENCE` and `CLK_GLOBAL_MEM_FENCE`.
pub const LOCAL_FENCE: i64 = 1;
const GLOBAL_FENCE: i64 = 2;

pub fn call<'e>(call: &Call<'_, 'e>) -> Option<Parts<'e>> {
    let emitter = call.emitter;
    let is_in = |space: Space| emitter.op(Op::SpaceOf, &[call.pointer(0).address()], Scalar::UInt).eq(space as i64);
    let fits = match call.name {
        "get_fence" => {
            return Some(one(emitter.int(Scalar::UInt, GLOBAL_FENCE).unless(is_in(Space::Local), LOCAL_FENCE)));
        }
        "to_global" => is_in(Space::Global),
        "to_local" => is_in(Space::Local),
        "to_private" => is_in(Space::Private),
        _ => return None,
    };
    let null = emitter.pointer_to(ObjectId::ANYWHERE).parts();
    Some(call.parts(0).iter().zip(null).map(|(&part, null)| fits.select(part, null)).collect())
}
