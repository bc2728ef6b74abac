//! Sub-groups for code whose vectors are something else, such as scalar code.
//!
//! The work-items that reach an operation post their operands in local memory between two barriers. Barriers run in
//! lockstep even where only some reach them, so each meets the same others as it would in the lanes of a vector.

use super::{LARGEST_GROUP, ask, linear_id};
use crate::ir::*;
use crate::opt::rewrite::{Rewrite, Source, emits};

/// A slot has an operand, and after it a word that is 1 while that is posted.
const SLOT_SIZE: u64 = 16;
const IS_POSTED: u64 = 8;

/// Adds the local memory that `through_memory` needs, if the module uses sub-groups.
pub fn add_mailbox(module: &mut Module) -> Option<ObjectId> {
    let storage = Storage::Local { size: LARGEST_GROUP * SLOT_SIZE, align: SLOT_SIZE };
    let is_needed = module.functions.iter().flat_map(|it| &it.nodes).any(|node| node.op.concerns_sub_groups());
    is_needed
        .then(|| module.add_object(Object { name: "a sub-group's operands".into(), element_size: SLOT_SIZE, storage }))
}

/// Replaces everything about sub-groups.
pub fn through_memory(module: &Module, mailbox: ObjectId) -> Module {
    let crosses_lanes = module.functions.iter().any(|function| function.has(Op::crosses_lanes));
    let copy = |(index, function): (usize, &Function)| {
        let mut out = NodeBuilder::like(function);
        let (item, mailbox) = (linear_id(&mut out, ask), out.leaf(Op::Object(mailbox), Scalar::I32.into()));
        let mut this = Expander { out, mailbox, size: module.sub_group_size.into(), item };
        if crosses_lanes && index + 1 == module.functions.len() {
            this.set_posted(false);
        }
        let results = this.function(function);
        this.out.finish(&results)
    };
    module.with_functions(module.functions.iter().enumerate().map(copy).collect())
}

struct Expander {
    out: NodeBuilder,
    mailbox: Value,
    size: i64,
    /// The local linear id.
    item: Value,
}

emits!(Expander);

impl Rewrite for Expander {
    fn node(&mut self, source: &mut Source, value: Value) -> Values {
        let node = &source.function[value];
        if !node.op.concerns_sub_groups() {
            return self.copy(source, value);
        }
        let (args, lane) =
            (source.all(&mut self.out, &node.args), self.out.immediate(Binary::And, self.item, self.size - 1));
        let result = match node.op {
            Op::SubGroupBarrier => return self.out.node(Op::Barrier, &[], []),
            Op::WorkItem(Query::SubGroupLane, _) => lane,
            Op::WorkItem(..) => self.out.immediate(Binary::ShrU, self.item, self.size.ilog2().into()),
            Op::Borrow => self.exchange(args[0], |this, ty| {
                let (lane, wanted, zero) =
                    (this.out.reinterpret(args[1], Scalar::I64), this.out.boolean(true), this.out.int(ty, 0));
                this.fetch(lane, wanted, zero)
            }),
            Op::Combine(span, op) => self.combine(span, op, args[0], args[1], lane),
            _ => {
                let (one, zero, all) = (self.out.long(1), self.out.long(0), self.out.int(Scalar::I32, self.size));
                let bit = self.out.binary(Binary::Shl, one, lane);
                let bit = self.out.select(args[0], bit, zero);
                self.combine(Span::Cluster, Binary::Or, bit, all, lane)
            }
        };
        [result][..].into()
    }
}

impl Expander {
    /// The access to a part of a work-item's slot, and its pointer.
    fn slot(&mut self, item: Value, part: u64, ty: Type) -> (Access, [Value; 2]) {
        let item = self.out.immediate(Binary::And, item, LARGEST_GROUP as i64 - 1);
        let start = self.out.immediate(Binary::Mul, item, SLOT_SIZE as i64);
        let access = Access { in_bounds: true, ..Access::new(Element::of(ty.scalar), 1) };
        (access, [self.mailbox, self.out.offset(start, part as i64)])
    }

    fn store(&mut self, part: u64, value: Value) {
        let (access, [object, offset]) = self.slot(self.item, part, self.out.ty(value));
        self.out.node(Op::Store(access), &[object, offset, value], []);
    }

    fn load(&mut self, item: Value, part: u64, ty: Type) -> Value {
        let (access, pointer) = self.slot(item, part, ty);
        self.out.node(Op::Load(access), &pointer, [ty])[0]
    }

    fn set_posted(&mut self, is_posted: bool) {
        let flag = self.out.int(Scalar::I32, is_posted.into());
        self.store(IS_POSTED, flag);
    }

    fn exchange(&mut self, operand: Value, read: impl FnOnce(&mut Self, Type) -> Value) -> Value {
        self.store(0, operand);
        self.set_posted(true);
        self.out.node(Op::Barrier, &[], []);
        let result = read(self, self.out.ty(operand));
        self.out.node(Op::Barrier, &[], []);
        self.set_posted(false);
        result
    }

    /// The operand of a lane, modulo the size, if it is wanted and has one.
    fn fetch(&mut self, lane: Value, is_wanted: Value, otherwise: Value) -> Value {
        let (first, lane) = (
            self.out.immediate(Binary::And, self.item, -self.size),
            self.out.immediate(Binary::And, lane, self.size - 1),
        );
        let item = self.out.add_values(first, lane);
        let group_size = (0..3).fold(self.out.long(1), |product, dimension| {
            let size = ask(&mut self.out, Query::LocalSize, dimension);
            self.out.binary(Binary::Mul, product, size)
        });
        let (flag, operand) =
            (self.load(item, IS_POSTED, Scalar::I32.into()), self.load(item, 0, self.out.ty(otherwise)));
        let conditions =
            [self.out.compare(Compare::LtU, item, group_size), self.out.compare_with(Compare::Ne, flag, 0)];
        let counts = conditions.into_iter().fold(is_wanted, |all, one| self.out.and(all, one));
        self.out.select(counts, operand, otherwise)
    }

    fn combine(&mut self, span: Span, op: Binary, operand: Value, cluster: Value, own: Value) -> Value {
        let size = self.size;
        self.exchange(operand, |this, ty| {
            let (identity, cluster) =
                (this.out.leaf(Op::Const(op.identity(ty.scalar)), ty), this.out.reinterpret(cluster, Scalar::I64));
            let leaf = |position: i64| {
                let (lane, is_wanted) = if span == Span::Cluster {
                    let distance = this.out.immediate(Binary::Xor, own, position);
                    (this.out.long(position as u64), this.out.compare(Compare::LtU, distance, cluster))
                } else {
                    let lane = this.out.offset(own, position - this.size + i64::from(span == Span::Inclusive));
                    (lane, this.out.compare_with(Compare::LtU, lane, this.size))
                };
                this.fetch(lane, is_wanted, identity)
            };
            let mut level: Vec<_> = (0..size).map(leaf).collect();
            while level.len() > 1 {
                level = level.chunks(2).map(|pair| this.out.binary(op, pair[0], pair[1])).collect();
            }
            level[0]
        })
    }
}
