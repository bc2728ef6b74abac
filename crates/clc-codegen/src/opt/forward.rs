//! Keeps memory in values: reuses what was loaded or stored, moves loads out of loops, and carries an element that a
//! loop keeps updating in a parameter.

use super::alias::{Aliases, Class};
use super::rewrite::{Rewrite, Source, emits};
use crate::ir::*;

const MOST_REMEMBERED: usize = 96;

/// The memory of an access, in terms of the function that is being copied.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    object: Value,
    offset: Value,
    element: Element,
    count: u8,
}

impl Place {
    fn of(node: &Node) -> Option<Self> {
        let Access { element, count, .. } = node.op.access()?;
        Some(Self { object: node.args[0], offset: node.args[1], element, count })
    }

    /// Whether two places in one object are a constant distance apart, and do not meet.
    fn is_beside(self, other: Self, function: &Function) -> bool {
        let ((base, start), (other_base, other_start)) =
            (function.displaced(self.offset), function.displaced(other.offset));
        let (gap, size) =
            (other_start.wrapping_sub(start), |place: Self| place.element.size() as i64 * i64::from(place.count));
        (self.object, base) == (other.object, other_base) && (gap >= size(self) || gap <= -size(other))
    }
}

struct Forwarder<'a> {
    out: NodeBuilder,
    aliases: &'a Aliases,
    /// What places are known to hold, and how many regions were open when that was learnt.
    known: Vec<(Place, Values, usize)>,
    depth: usize,
    /// For each open loop, its nodes that may change memory.
    loops: Vec<Vec<Value>>,
    /// The places that open loops hold in parameters.
    carried: Vec<(Place, Values)>,
}

emits!(Forwarder<'_>);

pub fn forward(function: &Function, aliases: &Aliases) -> Function {
    let out = NodeBuilder::like(function);
    let mut this = Forwarder { out, aliases, known: Vec::new(), depth: 0, loops: Vec::new(), carried: Vec::new() };
    let results = this.function(function);
    this.out.finish(&results)
}

impl Rewrite for Forwarder<'_> {
    fn node(&mut self, source: &mut Source, value: Value) -> Values {
        let function = source.function;
        let node = &function[value];
        let carried = Place::of(node).and_then(|place| self.carried.iter().position(|entry| entry.0 == place));
        match (node.op, carried) {
            (op, _) if op.is_pure() => self.copy(source, value),
            (Op::Load(_), Some(index)) => self.carried[index].1.clone(),
            (Op::Store(access), Some(index)) => {
                self.carried[index].1 = self.stored(source, node, access);
                Values::new()
            }
            (Op::Load(access), _) if !access.volatile => self.load(source, node, access),
            (Op::If { .. }, _) => {
                self.copy_if(source, value, |this, source, region| this.nested(|this| this.region(source, region)))
            }
            (Op::Loop { body, .. }, _) => self.repeat(source, value, body),
            (op, _) => {
                self.forget(function, node);
                // A stray store is dropped, so only one that is proved tells what memory holds.
                if let (Op::Store(access @ Access { in_bounds: true, volatile: false, .. }), Some(place)) =
                    (op, Place::of(node))
                {
                    let values = self.stored(source, node, access);
                    self.remember(place, values);
                }
                self.copy(source, value)
            }
        }
    }
}

impl Forwarder<'_> {
    fn nested(&mut self, work: impl FnOnce(&mut Self) -> Values) -> Values {
        self.depth += 1;
        let values = work(self);
        self.depth -= 1;
        self.known.retain(|entry| entry.2 <= self.depth);
        values
    }

    fn class(&self, function: &Function, place: Place) -> Class {
        self.aliases.class(function, place.object)
    }

    fn disturbs(&self, function: &Function, node: &Node, place: Place) -> bool {
        let is_beside = matches!(node.op, Op::Store(Access { volatile: false, .. }))
            && Place::of(node).is_some_and(|other| other.is_beside(place, function));
        !is_beside && self.aliases.changes(function, node, self.class(function, place))
    }

    /// Values are also forgotten at a barrier, since loading again is cheaper than saving them.
    fn forget(&mut self, function: &Function, node: &Node) {
        let mut known = std::mem::take(&mut self.known);
        known.retain(|entry| node.op != Op::Barrier && !self.disturbs(function, node, entry.0));
        self.known = known;
    }

    fn remember(&mut self, place: Place, values: Values) {
        if self.known.len() == MOST_REMEMBERED {
            self.known.remove(0);
        }
        self.known.push((place, values, self.depth));
    }

    fn stored(&mut self, source: &mut Source, store: &Node, access: Access) -> Values {
        let values = source.all(&mut self.out, &store.args[2..]);
        values.into_iter().map(|value| self.out.as_loaded(value, access.element)).collect()
    }

    fn load(&mut self, source: &mut Source, node: &Node, access: Access) -> Values {
        let (function, place) = (source.function, Place::of(node).expect("the node is an access"));
        if let Some(entry) = self.known.iter().rfind(|entry| entry.0 == place) {
            return entry.1.clone();
        }
        let is_steady = |writers: &&Vec<Value>| {
            writers
                .iter()
                .map(|&writer| &function[writer])
                .all(|node| node.op != Op::Barrier && !self.disturbs(function, node, place))
        };
        let steady = self.loops.iter().rev().take(4).take_while(is_steady).count();
        let (pointer, types) =
            (source.all(&mut self.out, &node.args[..2]), vec![access.element.scalar().into(); access.count.into()]);
        let values = self.out.hoisted(Op::Load(access), &pointer, &types, |left| left < steady);
        self.remember(place, values.clone());
        values
    }

    fn repeat(&mut self, source: &mut Source, value: Value, body: RegionId) -> Values {
        let function = source.function;
        let mut effects = Vec::new();
        function.walk(body, &mut |value, node| effects.extend((!node.op.is_pure()).then_some(value)));
        let stores = self.find_updates(source, body, &effects);
        let (start, mut first) = (self.carried.len(), Values::new());
        for &(store, access) in &stores {
            let values = self.load(source, store, access);
            first.extend_from_slice(&values);
            self.carried.push((Place::of(store).expect("the node is an access"), values));
        }
        effects.retain(|&value| !matches!(function[value].op, Op::Load(Access { volatile: false, .. })));
        effects.iter().for_each(|&value| self.forget(function, &function[value]));
        self.loops.push(effects);
        let enter = |this: &mut Self, values: &[Value]| {
            this.carried[start..]
                .iter_mut()
                .flat_map(|entry| &mut entry.1)
                .zip(values)
                .for_each(|(to, &from)| *to = from);
        };
        let leave = |this: &mut Self| this.carried.drain(start..).flat_map(|entry| entry.1).collect();
        let mut results = self.nested(|this| this.copy_loop(source, value, &first, enter, leave));
        self.loops.pop();
        let mut last = results.drain(results.len() - first.len()..).collect::<Values>().into_iter();
        for (store, access) in stores {
            let mut args = source.all(&mut self.out, &store.args[..2]);
            args.extend(last.by_ref().take(access.count.into()));
            self.out.node(Op::Store(access), &args, []);
        }
        results
    }

    /// The stores to a steady place that run in every round, where nothing else in the loop touches that place.
    fn find_updates<'a>(&self, source: &Source<'a>, body: RegionId, effects: &[Value]) -> Vec<(&'a Node, Access)> {
        let function = source.function;
        let mut found: Vec<(&Node, Access)> = Vec::new();
        for store in function[body].nodes.iter().map(|&value| &function[value]) {
            let (Op::Store(access), Some(place)) = (store.op, Place::of(store)) else { continue };
            let keeps_out = |value: &Value| match (function[*value].op, Place::of(&function[*value])) {
                (Op::If { .. } | Op::Loop { .. } | Op::Fresh(_) | Op::Host(_), _) => true,
                (Op::Load(other) | Op::Store(other), _) if other.volatile => false,
                (Op::Load(_), Some(other)) if other == place => true,
                (Op::Store(_), Some(other)) if other == place => function[body].nodes.contains(value),
                (Op::Load(_) | Op::Store(_), Some(other)) => {
                    other.is_beside(place, function)
                        || !self.aliases.may_meet(self.class(function, other), self.class(function, place))
                }
                _ => false,
            };
            if access.in_bounds
                && found.len() < 16
                && store.args[..2].iter().all(|&arg| source.is_copied(arg))
                && found.iter().all(|(other, _)| Place::of(other) != Some(place))
                && effects.iter().all(keeps_out)
            {
                found.push((store, access));
            }
        }
        found
    }
}
