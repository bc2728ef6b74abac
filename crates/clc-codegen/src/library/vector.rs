//! Loads, stores and shuffles of vectors.

use super::Call;
use crate::emit::{Number, Parts, Pointer, Rounding};
use crate::ir::{Op, Storage};
use cranecl_clc_frontend::types::Scalar;

pub fn call<'e>(call: &Call<'_, 'e>) -> Option<Parts<'e>> {
    if let Some(suffixes) = call.name.strip_prefix("vload") {
        let (lanes, element) = (call.result.lanes().into(), call.result_element());
        let stored = if suffixes.contains("half") { Scalar::Half } else { element };
        return Some(start(call, 0, stored, lanes).load(stored, lanes).into_iter().map(|x| x.to(element)).collect());
    }
    if let Some(suffixes) = call.name.strip_prefix("vstore") {
        let stored = if suffixes.contains("half") { Scalar::Half } else { call.scalar(0).ty };
        let rounding = Rounding::in_name(suffixes).unwrap_or(Rounding::Nearest);
        let lanes: Parts = call.parts(0).iter().map(|x| x.to_float(stored, rounding)).collect();
        start(call, 1, stored, lanes.len()).store(&lanes);
        return Some(Parts::new());
    }
    Some(match call.name {
        "shuffle" => shuffle(call.parts(0), call.parts(1)),
        "shuffle2" => shuffle(&[call.parts(0), call.parts(1)].concat(), call.parts(2)),
        _ => return None,
    })
}

/// Where a vector is, given an offset and a pointer from argument `first` on.
fn start<'e>(call: &Call<'_, 'e>, first: usize, stored: Scalar, lanes: usize) -> Pointer<'e> {
    let room = if call.name.contains("a_half") { lanes.next_power_of_two() } else { lanes };
    call.pointer(first + 1).step(call.scalar(first), stored.size() * room as u64)
}

fn shuffle<'e>(choices: &[Number<'e>], mask: &[Number<'e>]) -> Parts<'e> {
    let (emitter, ty, last) = (choices[0].emitter, choices[0].ty, choices.len() as i64 - 1);
    let index = |lane: &Number<'e>| match lane.known() {
        Some(known) => emitter.int(Scalar::UInt, known & last),
        None => lane.to(Scalar::UInt) & last,
    };
    if choices.len() <= 4 || mask.iter().all(|lane| lane.known().is_some()) {
        return mask.iter().map(|lane| index(lane).pick(choices)).collect();
    }
    // Selecting would take an instruction for each choice and each lane.
    let size = ty.size() * choices.len() as u64;
    let object = emitter.new_object("", ty.size(), Storage::Private { size, align: ty.size() });
    emitter.node(Op::Fresh(object), &[], &[]);
    let table = emitter.pointer_to(object);
    (0..).zip(choices.chunks(16)).for_each(|(chunk, lanes)| table.step(chunk, 16 * ty.size()).store(lanes));
    mask.iter().map(|lane| table.step(index(lane), ty.size()).load(ty, 1)[0]).collect()
}
