//! Makes the most of memory in which each work-item has a row or a record of its own.
//!
//! Such accesses would be gathers. Neighbouring ones are merged, so that each lane moves a run of elements at once,
//! and a loop that walks along a row is unrolled to make neighbours. Only accesses that are proved to be in bounds are
//! merged, since one guard for several would change what a stray one does.

use super::alias::Aliases;
use super::rewrite::{Rewrite, Source, emits};
use crate::ir::*;
use rustc_hash::FxHashMap;

const MOST_MERGED: usize = 16;
const CACHE_LINE: u64 = 64;
const MOST_UNROLLED_COST: u32 = 48;
const MOST_OPEN_GROUPS: usize = 16;

#[derive(Clone, Copy)]
pub struct Rows<'a> {
    module: &'a Module,
    aliases: &'a Aliases,
    axis: usize,
}

impl<'a> Rows<'a> {
    pub fn new(module: &'a Module, aliases: &'a Aliases, axis: usize) -> Self {
        Self { module, aliases, axis }
    }

    pub fn are_present(self) -> bool {
        self.module
            .functions
            .iter()
            .any(|function| function.nodes.iter().any(|node| self.spread_access(function, node).is_some()))
    }

    /// The access of a node, if neighbouring work-items reach neither the same element nor neighbouring ones.
    fn spread_access(self, function: &Function, node: &Node) -> Option<Access> {
        let (Op::Load(access) | Op::Store(access)) = node.op else { return None };
        let is_shared = !matches!(self.module.storage(function.object(node.args[0])?), Storage::Private { .. });
        let is_close = || function.stride(node, self.axis).is_some_and(|step| step.unsigned_abs() <= access.size());
        (access.in_bounds && !access.volatile && is_shared && !is_close()).then_some(access)
    }

    pub fn unroll(self, function: &Function) -> Function {
        let costs = function
            .summarise(|node| if node.op.regions().next().is_some() { 8 } else { node.op.cost() }, u32::saturating_add);
        let mut unroller = Unroller { out: NodeBuilder::like(function), rows: self, costs };
        let results = unroller.function(function);
        unroller.out.finish(&results)
    }

    pub fn merge(self, function: &Function) -> Function {
        let mut merger = Merger { out: NodeBuilder::like(function), runs: Vec::new(), members: FxHashMap::default() };
        for region in &function.regions {
            merger.find_runs(self, function, region);
        }
        let results = merger.function(function);
        merger.out.finish(&results)
    }
}

struct Unroller<'a> {
    out: NodeBuilder,
    rows: Rows<'a>,
    costs: Vec<u32>,
}

emits!(Unroller<'_>);

impl Rewrite for Unroller<'_> {
    fn node(&mut self, source: &mut Source, value: Value) -> Values {
        let function = source.function;
        let Op::Loop { body, unroll } = function[value].op else { return self.copy(source, value) };
        let Some((rounds, factor)) = self.plan(source, value, body) else { return self.copy(source, value) };
        let params = &function[body].params;
        let mut first = source.all(&mut self.out, &function[value].args);
        let mut run = |this: &mut Self, mut values: Values, rounds| {
            for _ in 0..rounds {
                source.set(params, &values);
                values = this.region(source, body)[1..].into();
            }
            values
        };
        first.push(self.out.long(rounds / factor));
        let inside = self.out.open_loop(&first);
        let (values, left) = (run(self, inside.clone(), factor), self.out.offset(inside[params.len()], -1));
        let next: Values = values[..params.len()].iter().copied().chain([left]).collect();
        let again = self.out.compare_with(Compare::Ne, left, 0);
        let values = self.out.close_loop(&first, again, &next, &values, unroll);
        run(self, values, rounds % factor)[params.len()..].into()
    }
}

impl Unroller<'_> {
    /// For a short loop that walks along a row a known number of times: that number, and how many rounds to join.
    fn plan(&self, source: &Source, value: Value, body: RegionId) -> Option<(u64, u64)> {
        let function = source.function;
        let (repeat, next, _) = function.loop_yields(body);
        let (Op::Compare(op), &[stepped, limit]) = (function[repeat].op, &function[repeat].args[..]) else {
            return None;
        };
        let counter =
            next.iter().position(|&next| next == stepped).filter(|_| self.costs[body.index()] <= MOST_UNROLLED_COST)?;
        let step = |index: usize| {
            Some(function.displaced(next[index])).filter(|it| it.0 == Some(function[body].params[index])).map(|it| it.1)
        };
        let small = |value| function.constant(value).filter(|&bits| bits < 1 << 30);
        let end = small(limit)? + [Compare::LtS, Compare::LeS].iter().position(|&it| it == op.signed())? as u64;
        let stride = u64::try_from(step(counter)?).ok().filter(|&stride| (1..1 << 30).contains(&stride))?;
        let rounds = end.checked_sub(small(function[value].args[counter])?)?.div_ceil(stride);
        let along = |value: Value| match function[body].params.iter().position(|&param| param == value) {
            Some(index) => step(index),
            None => source.is_copied(value).then_some(0),
        };
        let walked = function[body].nodes.iter().map(|&value| &function[value]).filter_map(|node| {
            let access = self.rows.spread_access(function, node)?;
            (function.slope(node.args[1], 10, &along)? == access.size() as i64).then_some(access)
        });
        let factor = walked
            .map(|access| (CACHE_LINE / access.size()).min(MOST_MERGED as u64 / u64::from(access.count)))
            .min()?;
        (factor > 1 && rounds >= factor).then_some((rounds, factor))
    }
}

struct Merger {
    out: NodeBuilder,
    /// Accesses that become one, in the order of their offsets, and the one in whose place that stands.
    runs: Vec<(Vec<Value>, Value)>,
    members: FxHashMap<Value, usize>,
}

emits!(Merger);

impl Merger {
    fn find_runs(&mut self, rows: Rows, function: &Function, region: &Region) {
        // Each group is of one kind of access at one base, with nothing between them that they cannot pass.
        let mut open: Vec<Vec<Value>> = Vec::new();
        let kind = |node: &Node| {
            (
                matches!(node.op, Op::Store(_)),
                node.op.access().map(|it| it.element),
                node.args[0],
                function.displaced(node.args[1]).0,
            )
        };
        for (&value, node) in
            region.nodes.iter().map(|value| (value, &function[*value])).filter(|(_, node)| !node.op.is_pure())
        {
            let (is_candidate, is_plain) =
                (rows.spread_access(function, node).is_some(), matches!(node.op, Op::Load(_) | Op::Store(_)));
            let joins = |group: &[Value]| is_candidate && kind(&function[group[0]]) == kind(node);
            let can_pass = |first: &Node| {
                let [a, b] = [first, node].map(|node| rows.aliases.class(function, node.args[0]));
                !node.op.access().is_some_and(|access| access.volatile)
                    && (!(kind(first).0 || kind(node).0) || !rows.aliases.may_meet(a, b))
            };
            let is_crowded = open.len() >= MOST_OPEN_GROUPS;
            for group in open
                .extract_if(.., |group| !joins(group) && (is_crowded || !is_plain || !can_pass(&function[group[0]])))
            {
                self.add_runs(function, group);
            }
            match open.iter_mut().find(|group| joins(group)) {
                Some(group) => group.push(value),
                None => open.extend(is_candidate.then(|| vec![value])),
            }
        }
        open.into_iter().for_each(|group| self.add_runs(function, group));
    }

    fn add_runs(&mut self, function: &Function, group: Vec<Value>) {
        let access = |value: Value| function[value].op.access().expect("the node is an access");
        let start = |value: Value| function.displaced(function[value].args[1]).1;
        let gap = |a: Value, b: Value| start(b).wrapping_sub(start(a)).wrapping_sub(access(a).size() as i64);
        let writes = matches!(function[group[0]].op, Op::Store(_));
        let mut sorted: Vec<_> = group.into_iter().enumerate().collect();
        sorted.sort_by_key(|&(_, value)| start(value));
        if writes && sorted.windows(2).any(|pair| gap(pair[0].1, pair[1].1) < 0) {
            return;
        }
        for neighbours in sorted.chunk_by(|a, b| gap(a.1, b.1) == 0) {
            let widest = neighbours.iter().map(|&(_, value)| usize::from(access(value).count)).max().unwrap_or(1);
            for run in neighbours.chunks(MOST_MERGED / widest).filter(|run| run.len() > 1) {
                // Loads move up, and stores down.
                let place = if writes { run.iter().max() } else { run.iter().min() }.expect("a run is not empty").1;
                self.members.extend(run.iter().map(|&(_, value)| (value, self.runs.len())));
                self.runs.push((run.iter().map(|&(_, value)| value).collect(), place));
            }
        }
    }
}

impl Rewrite for Merger {
    fn node(&mut self, source: &mut Source, value: Value) -> Values {
        let Some((run, place)) = self.members.get(&value).map(|&index| &self.runs[index]) else {
            return self.copy(source, value);
        };
        let function = source.function;
        if *place == value {
            let first = &function[run[0]];
            let (base, displacement) = function.displaced(first.args[1]);
            let base = base.map(|base| source.get(&mut self.out, base)).unwrap_or_else(|| self.out.long(0));
            let mut args =
                Values::from_slice(&[source.get(&mut self.out, first.args[0]), self.out.offset(base, displacement)]);
            run.iter().for_each(|&member| args.extend(source.all(&mut self.out, &function[member].args[2..])));
            let results: Values = run.iter().flat_map(|&member| function.results(member)).collect();
            let mut op = first.op;
            if let Op::Load(access) | Op::Store(access) = &mut op {
                access.count = (results.len() + args.len() - 2) as u8;
            }
            source.set(&results, &self.out.node(op, &args, results.iter().map(|&result| function.ty(result))));
        }
        Values::new()
    }
}
