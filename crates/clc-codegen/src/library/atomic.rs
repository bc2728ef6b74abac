//! The atomic functions of OpenCL 1.x and of C11. Every update is sequentially consistent, whatever was asked for.

use super::maths::{fmax, fmin};
use super::{Call, one};
use crate::emit::{Number, Parts, Pointer};
use crate::ir::Atomic;
use cranecl_clc_frontend::types::{Scalar, Type};

/// `memory_order_relaxed`.
const RELAXED: i64 = 0;

pub fn call<'e>(call: &Call<'_, 'e>) -> Option<Parts<'e>> {
    let name = call.name.strip_prefix("atomic_").or_else(|| call.name.strip_prefix("atom_"))?;
    let name = name.trim_start_matches("fetch_").trim_end_matches("_explicit");
    let (Type::Atomic(ty) | Type::Scalar(ty)) = call.target(0) else { return None };
    let (emitter, at) = (call.emitter, call.pointer(0));
    let operand = |index| call.scalar(index).to(ty);
    let is_relaxed = |index| index < call.arguments.len() && call.scalar(index).known() == Some(RELAXED);
    let update = |op, operand| one(at.atomic(op, &[operand]));
    let nothing = |_| Parts::new();
    Some(match name {
        "add" if ty.is_float() => retry(at, ty, |old| old + operand(1)),
        "sub" if ty.is_float() => retry(at, ty, |old| old - operand(1)),
        "min" if ty.is_float() => retry(at, ty, |old| fmin(old, operand(1))),
        "max" if ty.is_float() => retry(at, ty, |old| fmax(old, operand(1))),
        "add" => update(Atomic::Add, operand(1)),
        "sub" => update(Atomic::Add, -operand(1)),
        "inc" => update(Atomic::Add, emitter.int(ty, 1)),
        "dec" => update(Atomic::Add, emitter.int(ty, -1)),
        "and" => update(Atomic::And, operand(1)),
        "or" => update(Atomic::Or, operand(1)),
        "xor" => update(Atomic::Xor, operand(1)),
        "min" => update(if ty.is_signed() { Atomic::MinS } else { Atomic::MinU }, operand(1)),
        "max" => update(if ty.is_signed() { Atomic::MaxS } else { Atomic::MaxU }, operand(1)),
        "xchg" | "exchange" => update(Atomic::Exchange, operand(1)),
        "cmpxchg" => one(at.atomic(Atomic::CompareExchange, &[operand(1), operand(2)])),
        "load" if is_relaxed(1) => at.volatile(true).load(ty, 1),
        "load" => update(Atomic::Or, emitter.int(ty, 0)),
        "init" | "store" if name == "init" || is_relaxed(2) => {
            at.volatile(true).store(&[operand(1)]);
            Parts::new()
        }
        "store" => nothing(update(Atomic::Exchange, operand(1))),
        "flag_clear" => nothing(update(Atomic::Exchange, emitter.int(ty, 0))),
        "flag_test_and_set" => one(update(Atomic::Exchange, emitter.int(ty, 1))[0].ne(0)),
        "compare_exchange_strong" | "compare_exchange_weak" => {
            let expected = call.pointer(1).load(ty.unsigned(), 1)[0];
            let found = at.atomic(Atomic::CompareExchange, &[expected, operand(2).bits()]);
            emitter.when(found.ne(expected), || call.pointer(1).store(&[found]));
            one(found.eq(expected))
        }
        _ => return None,
    })
}

/// Replaces a float by a function of it, trying until no other work-item has come between.
fn retry<'e>(at: Pointer<'e>, ty: Scalar, update: impl Fn(Number<'e>) -> Number<'e>) -> Parts<'e> {
    let emitter = at.object.emitter;
    let (seen, attempt, done) =
        (emitter.variable_from(at.volatile(true).load(ty, 1)[0]), emitter.block(), emitter.block());
    emitter.switch_to(attempt);
    let expected = emitter.get(seen);
    let found = at.atomic(Atomic::CompareExchange, &[expected, update(expected)]);
    emitter.set(seen, found);
    emitter.branch(found.bits().ne(expected.bits()), attempt, done);
    emitter.switch_to(done);
    one(found)
}
