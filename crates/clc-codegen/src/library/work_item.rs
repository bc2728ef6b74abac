//! A work-item's place, synchronisation, and copies by a whole group.

use super::space::LOCAL_FENCE;
use super::{Call, one};
use crate::LARGEST_LOCAL_MEMORY;
use crate::emit::{Emitter, Number, Parts};
use crate::ir::{Op, Query};
use crate::program::Whole;
use cranecl_clc_frontend::types::{AddressSpace, Scalar};

pub fn query(name: &str) -> Option<Query> {
    Some(match name {
        "get_global_id" => Query::GlobalId,
        "get_local_id" => Query::LocalId,
        "get_group_id" => Query::GroupId,
        "get_global_size" => Query::GlobalSize,
        "get_local_size" | "get_enqueued_local_size" => Query::LocalSize,
        "get_num_groups" => Query::GroupCount,
        "get_global_offset" => Query::GlobalOffset,
        _ => return None,
    })
}

pub fn ask(emitter: &Emitter, query: Query, dimension: u8) -> Number<'_> {
    let in_part = || emitter.op(Op::WorkItem(query, dimension), &[], Scalar::ULong);
    let of_whole = |field| ask_whole(emitter, field, dimension);
    match query {
        Query::GlobalSize => of_whole(Whole::GlobalSize),
        Query::GroupCount => of_whole(Whole::GroupCount),
        Query::GlobalOffset => of_whole(Whole::GlobalOffset),
        Query::GroupId => of_whole(Whole::FirstGroup).map(|first| first + in_part()),
        _ => None,
    }
    .unwrap_or_else(in_part)
}

/// It is `None` unless this is a kernel's general form, which runs over a part of the range.
fn ask_whole(emitter: &Emitter, field: Whole, dimension: u8) -> Option<Number<'_>> {
    Some(emitter.argument(emitter.whole()?, field.offset(dimension), Scalar::ULong))
}

pub fn enqueued_local_size(emitter: &Emitter, dimension: u8) -> Number<'_> {
    ask_whole(emitter, Whole::EnqueuedLocalSize, dimension).unwrap_or_else(|| ask(emitter, Query::LocalSize, dimension))
}

/// Past the third dimension, sizes are 1 and the rest is 0.
fn ask_any<'e>(query: Query, dimension: Number<'e>, ask: impl Fn(u8) -> Number<'e>) -> Number<'e> {
    let emitter = dimension.emitter;
    let is_size = matches!(query, Query::GlobalSize | Query::LocalSize | Query::GroupCount);
    let beyond = || emitter.int(Scalar::ULong, is_size.into());
    match dimension.known() {
        Some(known @ 0..3) => ask(known as u8),
        Some(_) => beyond(),
        None => (0..3).fold(beyond(), |rest, each| rest.unless(dimension.eq(i64::from(each)), ask(each))),
    }
}

fn linear<'e>(emitter: &'e Emitter, id: impl Fn(u8) -> Number<'e>, size: Query) -> Number<'e> {
    id(0) + ask(emitter, size, 0) * (id(1) + ask(emitter, size, 1) * id(2))
}

pub fn local_id(emitter: &Emitter, dimension: u8) -> Number<'_> {
    ask(emitter, Query::LocalId, dimension)
}

pub fn local_linear_id(emitter: &Emitter) -> Number<'_> {
    linear(emitter, |dimension| local_id(emitter, dimension), Query::LocalSize)
}

pub fn group_size(emitter: &Emitter) -> Number<'_> {
    ask(emitter, Query::LocalSize, 0) * ask(emitter, Query::LocalSize, 1) * ask(emitter, Query::LocalSize, 2)
}

pub fn call<'e>(call: &Call<'_, 'e>) -> Option<Parts<'e>> {
    let emitter = call.emitter;
    if let Some(query) = query(call.name) {
        let is_enqueued = call.name == "get_enqueued_local_size";
        let ask = |each| if is_enqueued { enqueued_local_size(emitter, each) } else { ask(emitter, query, each) };
        return Some(one(ask_any(query, call.scalar(0), ask)));
    }
    Some(match call.name {
        "get_work_dim" => one(ask(emitter, Query::Dimensions, 0).to(Scalar::UInt)),
        "get_local_linear_id" => one(local_linear_id(emitter)),
        "get_global_linear_id" => {
            let id =
                |dimension| ask(emitter, Query::GlobalId, dimension) - ask(emitter, Query::GlobalOffset, dimension);
            one(linear(emitter, id, Query::GlobalSize))
        }
        "barrier" | "work_group_barrier" | "wait_group_events" => emitter.node(Op::Barrier, &[], &[]),
        "mem_fence" | "read_mem_fence" | "write_mem_fence" | "atomic_work_item_fence" => match call.scalar(0).known() {
            // A group runs on one thread.
            Some(LOCAL_FENCE) => Parts::new(),
            _ => emitter.node(Op::Fence, &[], &[]),
        },
        "prefetch" => Parts::new(),
        "async_work_group_copy" => copy(call, emitter.int(Scalar::ULong, 1)),
        "async_work_group_strided_copy" => copy(call, call.scalar(3)),
        _ => return None,
    })
}

/// The work-items share the elements out and copy them at once, so waiting for the event is a barrier.
fn copy<'e>(call: &Call<'_, 'e>, global_stride: Number<'e>) -> Parts<'e> {
    let (emitter, ty) = (call.emitter, call.target(0));
    let word = ty.element().expect("copies are of scalars or vectors").unsigned();
    let lanes = ty.lanes().next_power_of_two();
    let (own, step, count) = (local_linear_id(emitter), group_size(emitter), call.scalar(2));
    // With a neighbour's share, a work-item that uses its own element without waiting has a race.
    let first = if call.is_checked { (own + 1).unless((own + 1).eq(step), 0) } else { own };
    // A count that no local memory holds, such as -1, gets one stray access instead of endless ones.
    let limit = emitter.int(Scalar::ULong, LARGEST_LOCAL_MEMORY as i64);
    let (first, end) = (first.unless(limit.lt(count), limit + first), count.min(limit + 1));
    emitter.count(first, end, step, |index| {
        let element = |argument: usize| {
            let is_local = call.arguments[argument].pointee.is_some_and(|pointee| pointee.space == AddressSpace::Local);
            call.pointer(argument)
                .step(if is_local { index } else { index * global_stride }, word.size() * u64::from(lanes))
        };
        element(0).store(&element(1).load(word, lanes.into()));
    });
    let event = call.scalar(call.arguments.len() - 1);
    one(event.unless(event.eq(0), 1))
}
