//! Replaces what is known of the launch with constants, inlines calls and unrolls loops. Each feeds the others, so
//! they happen in one copy.

use super::rewrite::{Rewrite, Source, emits};
use super::{Effort, Setting};
use crate::ir::evaluate::evaluate;
use crate::ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// Past this many nodes in one function, only what must be inlined is.
const FUNCTION_BUDGET: usize = 150_000;
/// Past this many, not even that.
pub const FUNCTION_LIMIT: usize = 4_000_000;
const MOST_ROUNDS: u32 = 1024;

/// What deciding on a call needs to know of its callee.
#[derive(Clone, Copy, Default)]
pub struct Callee {
    pub cost: u32,
    pub call_sites: u32,
    pub has_barrier: bool,
}

struct Simplifier<'a> {
    out: NodeBuilder,
    module: &'a Module,
    setting: &'a Setting<'a>,
    callees: &'a [Callee],
    /// Of the function that is being copied, the cost of each region.
    summaries: Vec<u32>,
    /// The product of the rounds of the loops that are being unrolled.
    repeats: u32,
}

emits!(Simplifier<'_>);

pub fn simplify(module: &Module, function: &Function, setting: &Setting, callees: &[Callee]) -> Function {
    let out = NodeBuilder::like(function);
    let mut this = Simplifier { out, module, setting, callees, summaries: Vec::new(), repeats: 1 };
    this.summaries = this.summarise(function);
    let results = this.function(function);
    this.out.finish(&results)
}

impl Rewrite for Simplifier<'_> {
    fn node(&mut self, source: &mut Source, value: Value) -> Values {
        let node = &source.function[value];
        let facts = self.setting.facts;
        let known = match node.op {
            Op::WorkItem(query, dimension) => facts.query(query, dimension.into()),
            Op::Argument { index, offset, element } => facts.argument(index.into(), offset, element),
            _ => None,
        };
        if let Some(bits) = known {
            return [self.out.leaf(Op::Const(bits), node.ty)][..].into();
        }
        let replaced = match node.op {
            Op::WorkItem(query @ (Query::LocalId | Query::GroupId), dimension) if self.setting.without_groups => {
                Some(self.place_in_group(query, dimension))
            }
            Op::Load(access) => self.constant_load(source, node, access),
            Op::Call(callee) if self.should_inline(callee) => Some(self.inline(source, node, callee)),
            Op::Loop { body, unroll } if self.setting.effort == Effort::Full => self.unroll(source, node, body, unroll),
            _ => None,
        };
        replaced.unwrap_or_else(|| self.copy(source, value))
    }
}

impl Simplifier<'_> {
    /// The cost of each region once its calls are inlined, with a guess at what unrolling its loops adds.
    fn summarise(&self, function: &Function) -> Vec<u32> {
        let mut costs = vec![0u32; if self.setting.effort == Effort::Full { function.regions.len() } else { 0 }];
        for index in (0..costs.len()).rev() {
            let cost = |value: &Value| match function[*value].op {
                Op::Call(callee) => self.callees[callee.index()].cost,
                Op::Loop { body, .. } => costs[body.index()].saturating_mul(4),
                op => op.regions().map(|region| costs[region.index()]).fold(op.cost(), u32::saturating_add),
            };
            costs[index] = function.regions[index].nodes.iter().map(cost).fold(0, u32::saturating_add);
        }
        costs
    }

    /// Whether a loop's parameters choose an element of an array that may be private.
    fn indexes_private(&self, function: &Function, body: RegionId) -> bool {
        let mut moving: FxHashSet<Value> = function[body].params.iter().copied().collect();
        let mut found = false;
        function.walk(body, &mut |value, node| {
            let is_private = |object| matches!(self.module.storage(object), Storage::Private { .. });
            match node.op {
                _ if !node.args.iter().any(|arg| moving.contains(arg)) => {}
                Op::Loop { body, .. } => moving.extend(&function[body].params),
                op if op.is_pure() => _ = moving.insert(value),
                op => {
                    found |= op.access().is_some()
                        && moving.contains(&node.args[1])
                        && function.object(node.args[0]).is_none_or(is_private)
                }
            }
        });
        found
    }

    fn place_in_group(&mut self, query: Query, dimension: u8) -> Values {
        let [id, offset, size] = [Query::GlobalId, Query::GlobalOffset, Query::LocalSize].map(|query| {
            match self.setting.facts.query(query, dimension.into()) {
                Some(number) => self.out.long(number),
                None => self.out.pure(Op::WorkItem(query, dimension), &[], Scalar::I64.into()),
            }
        });
        let index = self.out.binary(Binary::Sub, id, offset);
        [self.out.binary(if query == Query::LocalId { Binary::RemU } else { Binary::DivU }, index, size)][..].into()
    }

    fn constant_load(&mut self, source: &mut Source, node: &Node, access: Access) -> Option<Values> {
        let pointer = source.all(&mut self.out, &node.args);
        let (object, offset) = (self.out.object(pointer[0])?, self.out.constant(pointer[1])?);
        let Storage::Constant(Constant { bytes, pointers, .. }) = self.module.storage(object) else { return None };
        let bytes = bytes.get(offset as usize..)?.get(..access.size() as usize).filter(|_| pointers.is_empty())?;
        let (element, ty) = (access.element, access.element.scalar().into());
        Some(
            bytes
                .chunks(element.size() as usize)
                .map(|bytes| self.out.leaf(Op::Const(element.decode(bytes)), ty))
                .collect(),
        )
    }

    fn should_inline(&self, id: FunctionId) -> bool {
        let Callee { cost, call_sites, has_barrier } = self.callees[id.index()];
        if has_barrier {
            return self.out.nodes.len() <= FUNCTION_LIMIT;
        }
        let limit = match (self.module.functions[id.index()].inline, self.setting.effort) {
            (Inline::Never, _) | (_, Effort::None) => return false,
            (_, Effort::Quick) if call_sites == 1 => 1000,
            (_, Effort::Quick) => 50,
            (Inline::Always, Effort::Full) => 20_000,
            (_, Effort::Full) if call_sites == 1 => 40_000,
            (_, Effort::Full) => 4000.min(60_000 / call_sites).max(400),
        };
        cost <= limit && self.out.nodes.len() <= FUNCTION_BUDGET
    }

    fn inline(&mut self, source: &mut Source, call: &Node, callee: FunctionId) -> Values {
        let callee = &self.module.functions[callee.index()];
        let mut inner = Source::new(callee);
        inner.set(&callee[Function::BODY].params, &source.all(&mut self.out, &call.args));
        let summaries = self.summarise(callee);
        let (summaries, location) = (std::mem::replace(&mut self.summaries, summaries), self.out.location);
        let results = deeper(|| self.region(&mut inner, Function::BODY));
        (self.summaries, self.out.location) = (summaries, location);
        results
    }

    fn unroll(&mut self, source: &mut Source, node: &Node, body: RegionId, unroll: Unroll) -> Option<Values> {
        let cost = self.summaries[body.index()];
        let budget = match unroll {
            Unroll::Never => 0,
            Unroll::Always => 30_000,
            // Constant indices move an array into registers.
            Unroll::Unspecified if cost <= 4000 && self.indexes_private(source.function, body) => 8000,
            Unroll::Unspecified => 600,
        };
        let most = (budget / cost.max(1) / self.repeats.isqrt()).clamp(1, MOST_ROUNDS);
        let mut values = source.all(&mut self.out, &node.args);
        let rounds =
            self.count_rounds(source, body, &values, most).filter(|_| self.out.nodes.len() <= FUNCTION_BUDGET)?;
        let params = &source.function[body].params;
        let repeats = self.repeats;
        self.repeats = repeats.saturating_mul(rounds);
        for _ in 0..rounds {
            source.set(params, &values);
            values = deeper(|| self.region(source, body))[1..].into();
        }
        self.repeats = repeats;
        Some(values[params.len()..].into())
    }

    /// Runs the part of a loop that depends only on constants, to see if it ends within `most` rounds.
    fn count_rounds(&mut self, source: &mut Source, body: RegionId, first: &[Value], most: u32) -> Option<u32> {
        let function = source.function;
        let (params, (repeat, next, _)) = (&function[body].params, function.loop_yields(body));
        let pure: Vec<_> = function[body].nodes.iter().filter(|&&value| function[value].op.is_pure()).collect();
        let mut known: FxHashMap<Value, Option<u64>> = params.iter().map(|&param| (param, None)).collect();
        for &value in &function[body].nodes {
            known.extend(function.results(value).chain([value]).map(|value| (value, None)));
        }
        let outside = pure.iter().flat_map(|&&value| &function[value].args).chain(next).chain([&repeat]);
        for &value in outside {
            known.entry(value).or_insert_with(|| {
                let copy = source.get(&mut self.out, value);
                self.out.constant(copy)
            });
        }
        let mut values: Vec<_> = first.iter().map(|&value| self.out.constant(value)).collect();
        for round in 1..=most {
            known.extend(params.iter().copied().zip(values));
            for &&value in &pure {
                let node = &function[value];
                let args: Option<Vec<_>> = node.args.iter().map(|arg| known[arg]).collect();
                let from = node.args.first().map(|&arg| function.ty(arg).scalar);
                known.insert(
                    value,
                    args.zip(from).and_then(|(args, from)| evaluate(node.op, node.ty.scalar, from, &args)),
                );
            }
            if known[&repeat]? == 0 {
                return Some(round);
            }
            values = next.iter().map(|value| known[value]).collect();
        }
        None
    }
}
