//! Marks that tell the checks what only the source shows. Without checks, none is written.

use super::function::Lowering;
use super::place::Place;
use crate::check::{Check, Manner};
use crate::emit::{Number, Parts, Pointer, Variable};
use crate::ir::{Op, Probe, Storage};
use crate::library::{self, Call};
use crate::stack::deeper;
use cranecl_clc_frontend::tree::{ExprId, ExprKind, LocalId};
use cranecl_clc_frontend::types::Type;

impl<'e> Lowering<'e> {
    fn checks(&self, check: Check) -> bool {
        self.context.checks.has(check)
    }

    fn mark(&self, mark: Probe, number: u32, operands: &[Number]) {
        self.emitter.node(Op::Probe(mark, number), operands, &[]);
    }

    /// For a declaration without an initialiser.
    pub fn leave_unset(&self, id: LocalId, variables: &[Variable]) {
        variables.iter().for_each(|&variable| self.emitter.forget(variable));
        if self.checks(Check::Uninitialised) {
            let name = self.emitter.new_object(&self.body[id].name, 1, Storage::Private { size: 0, align: 1 });
            for &variable in variables {
                let ty = self.emitter.get(variable).ty;
                self.emitter.set(variable, self.emitter.op(Op::Probe(Probe::Unset, name.0), &[], ty));
            }
        }
    }

    /// A scalar that decides where control goes.
    pub fn condition(&self, id: ExprId) -> Number<'e> {
        self.deciding(self.scalar(id))
    }

    pub fn deciding(&self, value: Number<'e>) -> Number<'e> {
        if !self.checks(Check::Uninitialised) || value.known().is_some() {
            return value;
        }
        self.emitter.op(Op::Probe(Probe::Branch, 0), &[value], value.ty)
    }

    pub fn divisor(&self, value: Number<'e>) -> Number<'e> {
        if self.checks(Check::Division) && !value.ty.is_float() {
            self.mark(Probe::Divisor, 0, &[value]);
        }
        value
    }

    /// The place of something that is about to be read or written.
    pub fn accessed(&self, id: ExprId, is_volatile: bool) -> Place<'e> {
        let place = self.place(id).volatile(is_volatile);
        if let (true, Place::Memory(pointer) | Place::Lanes(pointer, _)) = (self.checks(Check::Alignment), &place) {
            self.require_aligned(*pointer, self.promised_alignment(id));
        }
        place
    }

    fn require_aligned(&self, pointer: Pointer, align: u64) {
        if self.checks(Check::Alignment) && align > 1 {
            self.mark(Probe::Aligned, align as u32, &pointer.parts());
        }
    }

    /// What a GPU's compiler may assume of a place that is reached through a pointer: less in a packed record.
    fn promised_alignment(&self, id: ExprId) -> u64 {
        let own = self.unit.types.align(self.unit[id].ty);
        deeper(|| match self.unit[id].kind {
            ExprKind::Deref(mut pointer) => {
                while let ExprKind::Offset { pointer: start, .. } = self.unit[pointer].kind {
                    pointer = start;
                }
                let types = &self.unit.types;
                let is_part = |whole: ExprId| match self.unit[whole].ty {
                    Type::Array(array) => types[array].element == self.unit[id].ty,
                    ty => ty == self.unit[id].ty,
                };
                match self.unit[pointer].kind {
                    ExprKind::Address(whole) if is_part(whole) => own.min(self.promised_alignment(whole)),
                    _ => own,
                }
            }
            ExprKind::Field { base, offset } => 1 << (own | self.promised_alignment(base) | offset).trailing_zeros(),
            ExprKind::Swizzle { base, .. } => self.promised_alignment(base),
            ExprKind::Lane { base, .. } => own.min(self.promised_alignment(base)),
            _ => 1,
        })
    }

    /// Gives the accesses that `write` makes a manner.
    pub fn in_manner<R>(&self, manner: Manner, write: impl FnOnce() -> R) -> R {
        if !self.context.checks.concern_kernels() {
            return write();
        }
        self.mark(Probe::Manner, manner as u32, &[]);
        let result = write();
        self.mark(Probe::Manner, Manner::Plain as u32, &[]);
        result
    }

    pub fn library_call(&self, call: &Call<'_, 'e>) -> Option<Parts<'e>> {
        let (name, write) = (call.name, || library::call(call));
        if !self.context.checks.concern_kernels() {
            return write();
        }
        let target =
            call.arguments.iter().find_map(|it| Some((Pointer::from_parts(it.parts.get(..2)?), it.pointee?.ty)));
        match (name, target) {
            ("barrier" | "work_group_barrier" | "sub_group_barrier", _) => {
                self.mark(Probe::Fences, 0, &[call.scalar(0)])
            }
            _ if library::needs_whole_sub_group(name) => self.mark(Probe::Together, 0, &[]),
            _ if name.ends_with("_fence") && name != "get_fence" => self.mark(Probe::Fence, 0, &[]),
            _ if name.starts_with("async_") => return self.in_manner(Manner::Copy, write),
            (_, Some((pointer, ty))) if name.starts_with("atom") && name != "atomic_init" => {
                self.require_aligned(pointer, self.unit.types.size(ty));
                let result = self.in_manner(Manner::Atomic, write);
                if matches!(ty, Type::Atomic(_)) && is_ordered(call) {
                    self.mark(Probe::Synchronise, 0, &[]);
                }
                return result;
            }
            (_, Some((pointer, ty))) if name.starts_with("vload") || name.starts_with("vstore") => {
                let vector = if name.starts_with("vload") { call.result } else { call.arguments[0].ty };
                let lanes = if name.contains("a_half") { vector.lanes().next_power_of_two() } else { 1 };
                self.require_aligned(pointer, self.unit.types.size(ty) * u64::from(lanes));
            }
            _ => {}
        }
        write()
    }
}

/// Whether one of C11's atomic functions may have an order other than `memory_order_relaxed`, which is 0.
fn is_ordered(call: &Call) -> bool {
    let order = match call.name {
        name if !name.ends_with("_explicit") => return true,
        name if name.contains("_load") || name.contains("_flag_") => 1,
        name if name.contains("_compare_") => 3,
        _ => 2,
    };
    call.scalar(order).known() != Some(0)
}
