//! The functions of sub-groups. All of them work among whichever work-items reach them together.

use super::collective::Collective;
use super::work_item::{ask, enqueued_local_size, group_size};
use super::{Call, one, widen};
use crate::emit::{Emitter, Number, Parts};
use crate::ir::{Binary, Op, Query, Span, Unary};
use cranecl_clc_frontend::types::Scalar;

/// Whether the standard lets only all of a sub-group call it.
pub fn needs_whole_sub_group(name: &str) -> bool {
    name.strip_prefix("sub_group_").is_some_and(|name| {
        matches!(name, "all" | "any" | "broadcast") || name.starts_with("reduce_") || name.starts_with("scan_")
    })
}

fn place(emitter: &Emitter, query: Query) -> Number<'_> {
    ask(emitter, query, 0).to(Scalar::UInt)
}

fn own_lane(emitter: &Emitter) -> Number<'_> {
    place(emitter, Query::SubGroupLane)
}

fn full_size(emitter: &Emitter) -> Number<'_> {
    place(emitter, Query::SubGroupSize)
}

fn enqueued_group_size(emitter: &Emitter) -> Number<'_> {
    (enqueued_local_size(emitter, 0) * enqueued_local_size(emitter, 1) * enqueued_local_size(emitter, 2))
        .to(Scalar::UInt)
}

/// A group that is smaller than a full sub-group has no larger one.
fn max_size(emitter: &Emitter) -> Number<'_> {
    full_size(emitter).min(enqueued_group_size(emitter))
}

/// A `ulong` with the bits of the lanes below this one, which is at most 64.
fn below(lane: Number) -> Number {
    let ones = lane.emitter.int(Scalar::ULong, -1);
    (ones ^ ones << lane.to(Scalar::ULong)).unless(lane.ge(64), -1)
}

fn ballot(condition: Number) -> Number {
    condition.emitter.op(Op::Ballot, &[condition], Scalar::ULong)
}

fn lowest_bit(bits: Number) -> Number {
    ((bits - 1) & (bits ^ -1)).unary(Unary::Popcount).to(Scalar::UInt)
}

fn first_lane(emitter: &Emitter) -> Number<'_> {
    lowest_bit(ballot(emitter.truth(true)))
}

fn borrow<'e>(x: Number<'e>, lane: Number<'e>) -> Number<'e> {
    x.emitter.op(Op::Borrow, &[x, lane.to(Scalar::UInt)], x.ty)
}

fn as_uint4(bits: Number) -> Parts {
    let zero = bits.emitter.int(Scalar::UInt, 0);
    [bits.to(Scalar::UInt), (bits >> 32).to(Scalar::UInt), zero, zero].into()
}

pub fn call<'e>(call: &Call<'_, 'e>) -> Option<Parts<'e>> {
    if !call.name.contains("sub_group") {
        return None;
    }
    let Some(name) = call.name.strip_prefix("sub_group_") else { return query(call.emitter, call.name) };
    let (emitter, name) = (call.emitter, name.trim_start_matches("non_uniform_"));
    let (own, second) = (own_lane(emitter), || call.scalar(1).to(Scalar::UInt));
    let from = |lane: Number<'e>| call.parts(0).iter().map(|&part| borrow(part, lane)).collect();
    let truth = |holds: Number<'e>| one(holds.to(Scalar::Int));
    Some(match name {
        "barrier" => emitter.node(Op::SubGroupBarrier, &[], &[]),
        "elect" => truth(own.eq(first_lane(emitter))),
        "all" => truth(ballot(call.scalar(0).eq(0)).eq(0)),
        "any" => truth(ballot(call.scalar(0).ne(0)).ne(0)),
        "all_equal" => truth(ballot(call.scalar(0).ne(borrow(call.scalar(0), first_lane(emitter)))).eq(0)),
        "ballot" => as_uint4(ballot(call.scalar(0).ne(0))),
        "broadcast" | "shuffle" => from(second()),
        "broadcast_first" => from(first_lane(emitter)),
        "shuffle_xor" => from(own ^ second()),
        "shuffle_up" => from(own - second()),
        "shuffle_down" => from(own + second()),
        "rotate" => {
            let size = max_size(emitter).to(Scalar::Int);
            from(
                (own.to(Scalar::Int) + call.scalar(1).to(Scalar::Int) % size + size).to(Scalar::UInt)
                    % max_size(emitter),
            )
        }
        "clustered_rotate" => {
            let within = call.scalar(2).to(Scalar::UInt) - 1;
            from(own & (within ^ -1) | (own + second()) & within)
        }
        _ if name.contains("ballot") => one(read_ballot(call, name)?),
        _ => match name.strip_prefix("clustered_") {
            Some(name) => one(combine(Collective::named(name, call.scalar(0))?, second())),
            None => one(combine(Collective::named(name, call.scalar(0))?, full_size(emitter))),
        },
    })
}

fn query<'e>(emitter: &'e Emitter, name: &str) -> Option<Parts<'e>> {
    let (own, full, id) = (own_lane(emitter), full_size(emitter), place(emitter, Query::SubGroupId));
    let (items, all) = (group_size(emitter).to(Scalar::UInt), || below(max_size(emitter)));
    Some(match name {
        "get_sub_group_local_id" => one(own),
        "get_sub_group_id" => one(id),
        "get_max_sub_group_size" => one(max_size(emitter)),
        // Where the launch is known, the usual case leaves a constant.
        "get_sub_group_size" => one(full.unless((items % full).ne(0), full.min(items - id * full))),
        "get_num_sub_groups" => one((items + full - 1) / full),
        "get_enqueued_num_sub_groups" => one((enqueued_group_size(emitter) + full - 1) / full),
        "get_sub_group_eq_mask" => as_uint4(below(own + 1) ^ below(own)),
        "get_sub_group_lt_mask" => as_uint4(below(own)),
        "get_sub_group_le_mask" => as_uint4(below(own + 1)),
        "get_sub_group_gt_mask" => as_uint4(all() ^ below(own + 1)),
        "get_sub_group_ge_mask" => as_uint4(all() ^ below(own)),
        _ => return None,
    })
}

fn read_ballot<'e>(call: &Call<'_, 'e>, name: &str) -> Option<Number<'e>> {
    let [low, high] = [0, 1].map(|index| call.parts(0)[index].to(Scalar::ULong));
    let (bits, own, size) = (low | high << 32, own_lane(call.emitter), max_size(call.emitter));
    let bit = |lane: Number<'e>| (bits >> lane.to(Scalar::ULong) & 1).to(Scalar::Int);
    let count = |end| (bits & below(end)).unary(Unary::Popcount).to(Scalar::UInt);
    Some(match name {
        "inverse_ballot" => bit(own),
        "ballot_bit_extract" => bit(call.scalar(1)),
        "ballot_bit_count" => count(size),
        "ballot_inclusive_scan" => count(own + 1),
        "ballot_exclusive_scan" => count(own),
        "ballot_find_lsb" => lowest_bit(bits & below(size)),
        "ballot_find_msb" => ((bits & below(size)).unary(Unary::Clz) ^ 63).to(Scalar::UInt),
        _ => return None,
    })
}

/// Turns the bits of a float into a signed integer that is ordered as it is, or back.
fn ordered(bits: Number) -> Number {
    let greatest = i64::MAX >> (64 - bits.ty.bits());
    bits ^ (bits >> (i64::from(bits.ty.bits()) - 1) & greatest)
}

fn combine<'e>(collective: Collective<'_, 'e>, cluster: Number<'e>) -> Number<'e> {
    let Collective { span, operation, operand, identity, .. } = collective;
    let (x, is_float) = (widen(operand), operand.ty.is_float());
    let across = |op, x: Number<'e>| x.emitter.op(Op::Combine(span, op), &[x, cluster], x.ty);
    let (least, greatest) =
        if is_float || x.ty.is_signed() { (Binary::MinS, Binary::MaxS) } else { (Binary::MinU, Binary::MaxU) };
    let op = match operation {
        "add" if is_float => Binary::FAdd,
        "mul" if is_float => Binary::FMul,
        "min" => least,
        "max" => greatest,
        other => Binary::from_name(other).expect("the rest have the IR's names"),
    };
    // The IR's identity, which the first lane of an exclusive scan gets, may be that of a wider type.
    let start =
        |result: Number<'e>, identity| if span == Span::Exclusive { result.binary(op, identity) } else { result };
    if is_float && [least, greatest].contains(&op) {
        // As integers, every lane finds the same of two zeros. A NaN is passed over, as by `fmin`.
        let integer = if x.ty == Scalar::Double { Scalar::Long } else { Scalar::Int };
        let [key, identity] =
            [x.unless(x.is_nan(), widen(identity)), widen(identity)].map(|it| ordered(it.reinterpret(integer)));
        return ordered(start(across(op, key), identity)).reinterpret(x.ty).to(operand.ty);
    }
    let wide = match x.ty {
        ty if is_float || ty.bits() >= 32 => ty,
        ty if ty.is_signed() => Scalar::Int,
        _ => Scalar::UInt,
    };
    start(across(op, x.to(wide)), identity.to(wide)).to(operand.ty)
}
