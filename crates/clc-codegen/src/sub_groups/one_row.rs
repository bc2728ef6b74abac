//! Where sub-groups span a group's rows, the group runs as one long row, and each work-item works out its own ids.

use super::ask;
use crate::ir::*;
use crate::opt::rewrite::{Rewrite, Source, emits};

/// Replaces the local and global ids with what the place in a sub-group gives.
pub fn as_one_row(module: &Module) -> Module {
    let copy = |function: &Function| {
        let mut this = Unfolder { out: NodeBuilder::like(function), size: module.sub_group_size };
        let results = this.function(function);
        this.out.finish(&results)
    };
    module.with_functions(module.functions.iter().map(copy).collect())
}

struct Unfolder {
    out: NodeBuilder,
    size: u8,
}

emits!(Unfolder);

impl Unfolder {
    /// A group is small, and narrow division is cheaper.
    fn narrow(&mut self, query: Query, dimension: usize) -> Value {
        let answer = ask(&mut self.out, query, dimension);
        self.out.reinterpret(answer, Scalar::I32)
    }

    fn local_id(&mut self, dimension: usize) -> Value {
        let (sub_group, lane) = (self.narrow(Query::SubGroupId, 0), self.narrow(Query::SubGroupLane, 0));
        let first = self.out.immediate(Binary::Mul, sub_group, self.size.into());
        let mut id = self.out.add_values(first, lane);
        for inner in 0..=dimension {
            let size = self.narrow(Query::LocalSize, inner);
            id = self.out.binary(if inner == dimension { Binary::RemU } else { Binary::DivU }, id, size);
        }
        self.out.reinterpret(id, Scalar::I64)
    }
}

impl Rewrite for Unfolder {
    fn node(&mut self, source: &mut Source, value: Value) -> Values {
        let id = match source.function[value].op {
            Op::WorkItem(Query::LocalId, dimension) => self.local_id(dimension.into()),
            Op::WorkItem(Query::GlobalId, dimension) => {
                let [group, size, offset] = [Query::GroupId, Query::LocalSize, Query::GlobalOffset]
                    .map(|query| ask(&mut self.out, query, dimension.into()));
                let (before, local) = (self.out.binary(Binary::Mul, group, size), self.local_id(dimension.into()));
                let first = self.out.add_values(before, offset);
                self.out.add_values(first, local)
            }
            _ => return self.copy(source, value),
        };
        [id][..].into()
    }
}
