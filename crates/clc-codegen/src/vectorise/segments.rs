//! Cuts a kernel at its barriers, and decides what becomes of the values that cross a cut.
//!
//! The kernel's body and the regions that hold a barrier run once for the work-group. Between two barriers, or nodes
//! that hold one, lies a segment, which runs for each work-item. A value that is the same for the whole group is
//! computed once, before its segment. Any other that a later segment uses is computed again if that is cheap, and
//! saved if not.

use super::*;
use crate::opt::alias::Aliases;

const MOST_RECOMPUTED_COST: u32 = 6;

pub struct Segments {
    /// For each region.
    has_barrier: Vec<bool>,
    /// For each value or node that stands directly in a region of the group: whether it is the same for all of it.
    pub is_common: Vec<bool>,
    pub is_saved: Vec<bool>,
}

impl Segments {
    pub fn is_cut(&self, node: &Node) -> bool {
        node.op == Op::Barrier || node.op.regions().any(|region| self.has_barrier[region.index()])
    }

    pub fn has_cuts(&self) -> bool {
        self.has_barrier[Function::BODY.index()]
    }
}

struct Analysis<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    shapes: &'a [Shape],
    aliases: Aliases,
    found: Segments,
    changed: bool,
    /// The segment of each value of the group's regions, counted from 1.
    homes: Vec<u32>,
    segment: u32,
    /// What it costs to compute each value from the work-item's ids.
    costs: Vec<u32>,
    is_needed_later: Vec<bool>,
}

pub fn analyse(context: &Context, function: &Function, shapes: &[Shape]) -> Segments {
    let count = function.nodes.len();
    let has_barrier = function.summarise(|node| node.op == Op::Barrier, |a, b| a || b);
    let mut this = Analysis {
        context,
        function,
        shapes,
        aliases: Aliases::new(context.module, &context.setting.facts),
        found: Segments { has_barrier, is_common: vec![true; count], is_saved: vec![false; count] },
        changed: true,
        homes: vec![0; count],
        segment: 1,
        costs: vec![u32::MAX; count],
        is_needed_later: vec![false; count],
    };
    // Values only ever stop being common, so this ends.
    while std::mem::take(&mut this.changed) {
        this.find_common(Function::BODY);
    }
    if this.found.has_cuts() {
        this.find_crossings(Function::BODY);
    }
    this.found
}

impl Analysis<'_> {
    fn are_common(&self, values: &[Value]) -> bool {
        values.iter().all(|value| self.found.is_common[value.index()])
    }

    fn require(&mut self, value: Value, holds: bool) {
        self.found.is_common[value.index()] &= holds;
    }

    fn find_common(&mut self, region: RegionId) {
        let function = self.function;
        let mut follows_effect = false;
        for &value in &function[region].nodes {
            let node = &function[value];
            if self.found.is_cut(node) {
                follows_effect = false;
                deeper(|| self.find_common_in_cut(value, node));
                continue;
            }
            let mut is_common = true;
            self.each_nested(value, &mut |node, used| {
                is_common &= self.are_common(used) && self.can_run_once(node, follows_effect);
                follows_effect |= matches!(node.op, Op::Store(_) | Op::Atomic(..) | Op::Call(_) | Op::Fence);
            });
            function.results(value).chain([value]).for_each(|value| self.require(value, is_common));
        }
    }

    fn find_common_in_cut(&mut self, value: Value, node: &Node) {
        let function = self.function;
        let mut decider = node.args.first().copied();
        for region in node.op.regions() {
            let Region { params, yields, .. } = &function[region];
            params.iter().zip(&node.args).for_each(|(&param, &first)| self.require(param, self.are_common(&[first])));
            self.find_common(region);
            if matches!(node.op, Op::Loop { .. }) {
                decider = Some(yields[0]);
                for (&param, &next) in params.iter().zip(&yields[1..]) {
                    self.changed |= self.are_common(&[param]) && !self.are_common(&[next]);
                    self.require(param, self.are_common(&[next]));
                }
            }
            for (result, &yielded) in function.results(value).zip(&yields[yields.len() - node.results as usize..]) {
                self.require(result, self.are_common(&[yielded]) && self.are_common(decider.as_slice()));
            }
        }
    }

    /// Visits a node and those nested in it, with the values that each uses.
    fn each_nested(&self, value: Value, visit: &mut impl FnMut(&Node, &[Value])) {
        let function = self.function;
        let mut visit = |_, node: &Node| {
            visit(node, &node.args);
            node.op.regions().for_each(|region| visit(node, &function[region].yields));
        };
        visit(value, &function[value]);
        function[value].op.regions().for_each(|region| function.walk(region, &mut visit));
    }

    fn can_run_once(&self, node: &Node, follows_effect: bool) -> bool {
        let is_shared = || !self.context.may_be_private(self.function, node.args[0]);
        match node.op {
            Op::WorkItem(Query::GlobalId | Query::LocalId | Query::SubGroupId | Query::SubGroupLane, _) => false,
            Op::Address => is_shared(),
            Op::Load(access) => {
                let is_settled =
                    !follows_effect || !self.aliases.is_written(self.aliases.class(self.function, node.args[0]));
                self.function.object(node.args[0]).is_some() && is_shared() && !access.volatile && is_settled
            }
            Op::If { .. } | Op::Loop { .. } => true,
            op => op.is_pure(),
        }
    }

    fn find_crossings(&mut self, region: RegionId) {
        let function = self.function;
        for &value in &function[region].nodes {
            let node = &function[value];
            if self.found.is_cut(node) {
                node.args.iter().for_each(|&arg| self.note_use(arg));
                for inner in node.op.regions() {
                    self.segment += 1;
                    function[inner].params.iter().for_each(|&param| self.save(param));
                    deeper(|| self.find_crossings(inner));
                }
                function.results(value).for_each(|result| self.save(result));
                self.segment += 1;
            } else {
                let mut used = Vec::new();
                self.each_nested(value, &mut |_, values| used.extend_from_slice(values));
                used.into_iter().for_each(|value| self.note_use(value));
                function.results(value).chain([value]).for_each(|value| self.homes[value.index()] = self.segment);
                if node.op.is_pure() {
                    let costs =
                        node.args.iter().filter(|&&arg| !self.are_common(&[arg])).map(|arg| self.costs[arg.index()]);
                    self.costs[value.index()] = costs.fold(node.op.cost(), u32::saturating_add);
                }
            }
        }
        function[region].yields.iter().for_each(|&value| self.note_use(value));
    }

    fn save(&mut self, value: Value) {
        self.found.is_saved[value.index()] = !self.are_common(&[value]);
    }

    fn note_use(&mut self, value: Value) {
        if ![0, self.segment].contains(&self.homes[value.index()]) {
            self.keep(value);
        }
    }

    fn keep(&mut self, value: Value) {
        if self.are_common(&[value]) || std::mem::replace(&mut self.is_needed_later[value.index()], true) {
            return;
        }
        // Saving a value that is probably linear would lose that.
        let shape = self.shapes[value.index()];
        if self.costs[value.index()] <= MOST_RECOMPUTED_COST || !(shape.is_scalar() || shape == Shape::Varying) {
            self.function[value].args.iter().for_each(|&arg| deeper(|| self.keep(arg)));
        } else {
            self.save(value);
        }
    }
}
