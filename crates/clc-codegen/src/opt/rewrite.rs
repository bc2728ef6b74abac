//! A pass copies a function through the builder, and does something else for the nodes that it is about.

use crate::ir::*;
use smallvec::SmallVec;

const UNMAPPED: Value = Value(u32::MAX);

/// A function that is being copied, and the copies of its values.
pub struct Source<'a> {
    pub function: &'a Function,
    copies: Vec<Value>,
}

impl<'a> Source<'a> {
    pub fn new(function: &'a Function) -> Self {
        Self { function, copies: vec![UNMAPPED; function.nodes.len()] }
    }

    pub fn is_copied(&self, value: Value) -> bool {
        self.copies[value.index()] != UNMAPPED || self.function[value].op.is_constant()
    }

    pub fn get(&mut self, out: &mut NodeBuilder, value: Value) -> Value {
        if self.copies[value.index()] == UNMAPPED {
            let node = &self.function[value];
            debug_assert!(node.op.is_constant(), "{} is used before it is defined", node.op);
            self.copies[value.index()] = out.leaf(node.op, node.ty);
        }
        self.copies[value.index()]
    }

    pub fn all(&mut self, out: &mut NodeBuilder, values: &[Value]) -> Values {
        values.iter().map(|&value| self.get(out, value)).collect()
    }

    pub fn set(&mut self, values: &[Value], copies: &[Value]) {
        values.iter().zip(copies).for_each(|(value, &copy)| self.copies[value.index()] = copy);
    }

    /// Gives the copies of what a node defines.
    pub fn define(&mut self, node: Value, copies: &[Value]) {
        let first = node.index() + usize::from(!self.function[node].op.is_pure());
        self.copies[first..][..copies.len()].copy_from_slice(copies);
    }
}

pub trait Rewrite: Emit {
    /// Gives the copies of what the node defines.
    fn node(&mut self, source: &mut Source, value: Value) -> Values {
        self.copy(source, value)
    }

    /// Called when the region's parameters have their copies.
    fn entered(&mut self, _: &mut Source, _: RegionId) {}

    fn function(&mut self, function: &Function) -> Values {
        let mut source = Source::new(function);
        for &param in &function[Function::BODY].params {
            source.set(&[param], &[self.out().param(function.ty(param))]);
        }
        self.region(&mut source, Function::BODY)
    }

    /// Gives the copies of what the region yields.
    fn region(&mut self, source: &mut Source, region: RegionId) -> Values {
        let function = source.function;
        self.entered(source, region);
        for &value in &function[region].nodes {
            if function[value].location != Location::default() {
                self.out().location = function[value].location;
            }
            let copies = self.node(source, value);
            source.define(value, &copies);
        }
        source.all(self.out(), &function[region].yields)
    }

    fn copy(&mut self, source: &mut Source, value: Value) -> Values {
        match source.function[value].op {
            Op::If { .. } => self.copy_if(source, value, |this, source, region| this.region(source, region)),
            Op::Loop { .. } => self.copy_loop(source, value, &[], |_, _| {}, |_| Values::new()),
            op => self.copy_as(source, value, op),
        }
    }

    /// Copies a node without regions, with another operation.
    fn copy_as(&mut self, source: &mut Source, value: Value, op: Op) -> Values {
        let function = source.function;
        let args = source.all(self.out(), &function[value].args);
        let types = function.results(value).chain(op.is_pure().then_some(value)).map(|value| function.ty(value));
        self.out().node(op, &args, types)
    }

    fn copy_if(
        &mut self,
        source: &mut Source,
        value: Value,
        arm: impl Fn(&mut Self, &mut Source, RegionId) -> Values,
    ) -> Values {
        let Op::If { then, otherwise, rare } = source.function[value].op else { unreachable!("the node is an `If`") };
        let condition = source.get(self.out(), source.function[value].args[0]);
        let source = std::cell::RefCell::new(source);
        let copy = |this: &mut Self, region| arm(this, &mut source.borrow_mut(), region);
        self.branch(condition, rare, |this| copy(this, then), |this| copy(this, otherwise))
    }

    /// Copies a loop that also carries `extra` values. `enter` gets them at the start of a round, and `leave` gives
    /// them at its end. Their last values follow the loop's results.
    fn copy_loop(
        &mut self,
        source: &mut Source,
        value: Value,
        extra: &[Value],
        enter: impl FnOnce(&mut Self, &[Value]),
        leave: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let function = source.function;
        let Op::Loop { body, unroll } = function[value].op else { unreachable!("the node is a loop") };
        let (params, args, (repeat, next, _)) =
            (&function[body].params, &function[value].args, function.loop_yields(body));
        let given = source.all(self.out(), args);
        source.set(params, &given);
        if function.constant(repeat) == Some(0) {
            enter(self, extra);
            let yields = deeper(|| self.region(source, body));
            return yields[1 + params.len()..].iter().copied().chain(leave(self)).collect();
        }
        let changes = |&index: &usize| {
            !function.is_undefined(next[index]) && ![params[index], args[index]].contains(&next[index])
        };
        let carried: SmallVec<[usize; 8]> = (0..params.len()).filter(changes).collect();
        let first: Values = carried.iter().map(|&index| given[index]).chain(extra.iter().copied()).collect();
        let location = self.out().location;
        let inside = self.out().open_loop(&first);
        carried.iter().zip(&inside).for_each(|(&index, &copy)| source.set(&[params[index]], &[copy]));
        enter(self, &inside[carried.len()..]);
        let yields = deeper(|| self.region(source, body));
        let extra = leave(self);
        let next: Values = carried.iter().map(|&index| yields[1 + index]).chain(extra.iter().copied()).collect();
        let results: Values = yields[1 + params.len()..].iter().copied().chain(extra).collect();
        self.out().location = location;
        self.out().close_loop(&first, yields[0], &next, &results, unroll)
    }
}

impl Emit for NodeBuilder {
    fn out(&mut self) -> &mut NodeBuilder {
        self
    }
}

impl Rewrite for NodeBuilder {}

/// Implements `Emit` for a pass whose builder is its field `out`.
macro_rules! emits {
    ($pass:ty) => {
        impl $crate::ir::Emit for $pass {
            fn out(&mut self) -> &mut $crate::ir::NodeBuilder {
                &mut self.out
            }
        }
    };
}

pub(crate) use emits;
