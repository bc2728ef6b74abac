//! The intermediate representation: SSA with structured control flow.
//!
//! A function is a tree of regions. A region is a list of nodes that run in order, and then it yields values to the
//! `If` or `Loop` that holds it. There are no jumps: [`cfg`] turns any control-flow graph into this form. A value is
//! in scope from its node to the end of its region.

mod build;
pub mod cfg;
pub(crate) mod evaluate;
mod fold;
mod module;
mod op;
mod patterns;

mod text;
mod verify;

pub(crate) use crate::stack::deeper;
pub(crate) use build::{Builder as NodeBuilder, Emit};
pub use module::*;
pub use op::*;
pub use text::parse;
pub use verify::verify;

use smallvec::SmallVec;
use std::ops::{Index, IndexMut};

macro_rules! indices {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

indices! {
    /// A node of a function, and the value that it computes.
    Value,
    RegionId,
    FunctionId,
    ObjectId,
    /// An entry of `Module::lines`. The default is no line: inlined code without one takes that of the call.
    Location,
}

impl ObjectId {
    /// The object of a pointer that was made from an integer, the null pointer included. Its offset is the address,
    /// and each access looks for the real object.
    pub const ANYWHERE: Self = Self(0);
}

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    /// `Type::VOID` unless the node is a value itself, as constants and pure operations are.
    pub ty: Type,
    /// How many `Op::Result` nodes follow it in the function's table.
    pub results: u32,
    pub location: Location,
    pub args: Values,
}

#[derive(Clone, Debug, Default)]
pub struct Region {
    pub params: Values,
    pub nodes: Vec<Value>,
    pub yields: Values,
}

/// What the author asked of calls to a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inline {
    #[default]
    Unspecified,
    Always,
    Never,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub inline: Inline,
    pub nodes: Vec<Node>,
    pub regions: Vec<Region>,
    /// For `Op::Shuffle`: the lane of its operands that each lane takes.
    pub patterns: Vec<Vec<u8>>,
}

impl Function {
    /// The region whose parameters and yields are the function's parameters and results.
    pub const BODY: RegionId = RegionId(0);

    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    pub fn results(&self, node: Value) -> impl ExactSizeIterator<Item = Value> + Clone + use<> {
        (node.0 + 1..node.0 + 1 + self[node].results).map(Value)
    }

    /// The bits of a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self[value].op { Some(bits) } else { None }
    }

    /// The object that a value is known to name.
    pub fn object(&self, value: Value) -> Option<ObjectId> {
        if let Op::Object(object) = self[value].op { Some(object) } else { None }
    }

    /// What the body of a loop yields: whether to repeat, the next values of its parameters, and the results.
    pub fn loop_yields(&self, body: RegionId) -> (Value, &[Value], &[Value]) {
        let (next, results) = self[body].yields[1..].split_at(self[body].params.len());
        (self[body].yields[0], next, results)
    }

    /// For each region, a summary of all the nodes in it and in those nested in it.
    pub fn summarise<T: Copy + Default>(&self, of: impl Fn(&Node) -> T, join: impl Fn(T, T) -> T) -> Vec<T> {
        let mut summaries = vec![T::default(); self.regions.len()];
        // A region is numbered after the one that holds it.
        for (index, region) in self.regions.iter().enumerate().rev() {
            summaries[index] = region.nodes.iter().fold(T::default(), |sum, &value| {
                let node = &self[value];
                node.op.regions().fold(join(sum, of(node)), |sum, inner| join(sum, summaries[inner.index()]))
            });
        }
        summaries
    }

    /// The cost of running each node of each region once.
    pub fn costs(&self) -> Vec<u32> {
        self.summarise(|node| node.op.cost(), u32::saturating_add)
    }

    /// Whether any node is of this kind.
    pub fn has(&self, kind: impl Fn(Op) -> bool) -> bool {
        let mut found = false;
        self.walk(Self::BODY, &mut |_, node| found |= kind(node.op));
        found
    }

    /// Visits the nodes of a region and of those nested in it, in order.
    pub fn walk(&self, region: RegionId, visit: &mut impl FnMut(Value, &Node)) {
        for &value in &self[region].nodes {
            let node = &self[value];
            visit(value, node);
            node.op.regions().for_each(|inner| deeper(|| self.walk(inner, visit)));
        }
    }
}

macro_rules! tables {
    ($($index:ident => $field:ident: $item:ident),*) => {$(
        impl Index<$index> for Function {
            type Output = $item;

            fn index(&self, index: $index) -> &$item {
                &self.$field[index.index()]
            }
        }

        impl IndexMut<$index> for Function {
            fn index_mut(&mut self, index: $index) -> &mut $item {
                &mut self.$field[index.index()]
            }
        }
    )*};
}

tables!(Value => nodes: Node, RegionId => regions: Region);
