//! The functions that combine a value from each work-item of a group.
//!
//! The work-items leave their values in local memory, and the first one goes through them in order between two
//! barriers. For a reduction, a few first fold them into one short row. Sums of floats never depend on the code's width.

use super::maths::{fmax, fmin};
use super::work_item::{group_size, local_id, local_linear_id};
use super::{Call, one};
use crate::emit::{Emitter, Number, Parts, Pointer};
use crate::ir::{Op, Span, Storage};
use cranecl_clc_frontend::types::Scalar;

/// The most work-items in a group that calls a reduction or a scan.
pub const MAX_GROUP_SIZE: u64 = 1024;

/// How many values a reduction is first folded into, which vector code does at once.
const ROW: i64 = 16;

pub type Combine = for<'e> fn(Number<'e>, Number<'e>) -> Number<'e>;

/// A reduction or a scan, of a work-group or of a sub-group.
pub struct Collective<'n, 'e> {
    pub span: Span,
    /// `add`, `min` and so on. The logical ones are the bitwise ones, on an operand of 0 or 1.
    pub operation: &'n str,
    pub operand: Number<'e>,
    pub identity: Number<'e>,
    pub combine: Combine,
}

impl<'n, 'e> Collective<'n, 'e> {
    /// From the end of the function's name, such as `reduce_add`, and its first argument.
    pub fn named(name: &'n str, x: Number<'e>) -> Option<Self> {
        let prefixes =
            [("reduce_", Span::Cluster), ("scan_inclusive_", Span::Inclusive), ("scan_exclusive_", Span::Exclusive)];
        let (span, whole) = match name {
            "all" => (Span::Cluster, "logical_and"),
            "any" => (Span::Cluster, "logical_or"),
            _ => prefixes.into_iter().find_map(|(prefix, span)| Some((span, name.strip_prefix(prefix)?)))?,
        };
        let operation = whole.trim_start_matches("logical_");
        let greatest = if x.ty.is_signed() { i64::MAX >> (64 - x.ty.bits()) } else { -1 };
        let (identity, combine): (Number, Combine) = match operation {
            // Only a negative zero leaves every sum as it is, but an exclusive scan starts from 0.
            "add" if x.ty.is_float() && span != Span::Exclusive => (x.constant(-0.0), |a, b| a + b),
            "add" => (x.constant(0), |a, b| a + b),
            "mul" => (x.constant(1), |a, b| a * b),
            "min" if x.ty.is_float() => (x.constant(f64::INFINITY), fmin),
            "max" if x.ty.is_float() => (x.constant(f64::NEG_INFINITY), fmax),
            "min" => (x.constant(greatest), |a, b| a.min(b)),
            "max" => (x.constant(!greatest), |a, b| a.max(b)),
            "and" => (x.constant(if whole == "and" { -1 } else { 1 }), |a, b| a & b),
            "or" => (x.constant(0), |a, b| a | b),
            "xor" => (x.constant(0), |a, b| a ^ b),
            _ => return None,
        };
        Some(Self {
            span,
            operation,
            operand: if whole == operation { x } else { x.ne(0).to(x.ty) },
            identity,
            combine,
        })
    }
}

pub fn call<'e>(call: &Call<'_, 'e>) -> Option<Parts<'e>> {
    Some(one(match call.name.strip_prefix("work_group_")? {
        "broadcast" => broadcast(call),
        name => scan(Collective::named(name, call.scalar(0))?),
    }))
}

fn barrier(emitter: &Emitter) {
    emitter.node(Op::Barrier, &[], &[]);
}

/// Room for `count` numbers like `x`, which all calls share.
fn scratch<'e>(name: &'static str, x: Number<'e>, count: u64) -> Pointer<'e> {
    let size = x.ty.size();
    x.emitter.shared_object(name, x.ty.unsigned(), || Storage::Local { size: size * count, align: size })
}

/// It is only written between two barriers, so everyone has read it before it changes again.
fn result_slot(x: Number) -> Pointer {
    scratch("a work-group function's result", x, 1)
}

fn broadcast<'e>(call: &Call<'_, 'e>) -> Number<'e> {
    let (emitter, x) = (call.emitter, call.scalar(0));
    let is_at = |axis: usize| local_id(emitter, axis as u8).eq(call.scalar(axis + 1));
    barrier(emitter);
    let is_source = (1..call.arguments.len() - 1).fold(is_at(0), |so_far, axis| so_far & is_at(axis));
    emitter.when(is_source, || result_slot(x).store(&[x]));
    barrier(emitter);
    result_slot(x).load(x.ty, 1)[0]
}

fn scan<'e>(Collective { span, operand: x, identity, combine, .. }: Collective<'_, 'e>) -> Number<'e> {
    let (emitter, values) = (x.emitter, scratch("a work-group function's operands", x, MAX_GROUP_SIZE));
    let slot = |index| values.step(index, x.ty.size());
    let index = |value| emitter.int(Scalar::ULong, value);
    slot(local_linear_id(emitter)).store(&[x]);
    barrier(emitter);
    let (own, mut count) = (local_linear_id(emitter), group_size(emitter));
    if span == Span::Cluster {
        emitter.when(own.lt(ROW), || {
            let total = emitter.variable_from(identity);
            emitter.count(index(0), count, index(ROW), |row| {
                let value = slot(row + own).load(x.ty, 1)[0].unless((row + own).ge(count), identity);
                emitter.set(total, combine(emitter.get(total), value));
            });
            slot(own).store(&[emitter.get(total)]);
        });
        barrier(emitter);
        count = count.min(index(ROW));
    }
    emitter.when(own.eq(0), || {
        let total = emitter.variable_from(identity);
        emitter.count(index(0), count, index(1), |item| {
            let before = emitter.get(total);
            let after = combine(before, slot(item).load(x.ty, 1)[0]);
            emitter.set(total, after);
            if span != Span::Cluster {
                slot(item).store(&[if span == Span::Inclusive { after } else { before }]);
            }
        });
        result_slot(x).store(&[emitter.get(total)]);
    });
    barrier(emitter);
    if span == Span::Cluster { result_slot(x) } else { slot(own) }.load(x.ty, 1)[0]
}
