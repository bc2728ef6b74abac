//! Runs independent strands of vector code one batch after another, where together they would not fit the registers.
//!
//! Splitting leaves them interleaved, which is best only while nothing is spilled.

use crate::ir::*;
use rustc_hash::FxHashMap;

/// Strands that are both at least this long are not joined: the stretch ends where they meet.
const LONG_STRAND: u32 = 16;
/// The batches take turns within this many nodes, so that the processor still overlaps one with the next.
const TURN: usize = 128;

/// Nodes that may run in any order that their operands allow, and the strands that they form.
struct Stretch {
    positions: FxHashMap<Value, usize>,
    /// For each node: an earlier one of its strand, or itself, and the strand's length if it is the first.
    links: Vec<(usize, u32)>,
}

impl Stretch {
    fn first(&mut self, mut node: usize) -> usize {
        while self.links[node].0 != node {
            self.links[node].0 = self.links[self.links[node].0].0;
            node = self.links[node].0;
        }
        node
    }

    /// Takes as many nodes as can be. Those that need no vector of the stretch but a splat come first, as strand 0.
    fn new(function: &Function, nodes: &[Value]) -> Self {
        let mut this = Self { positions: FxHashMap::default(), links: vec![(0, 0)] };
        for &value in nodes {
            let node = &function[value];
            let inside: Vec<_> = node.args.iter().filter_map(|arg| this.positions.get(arg).copied()).collect();
            let mut strands: Vec<_> =
                inside.into_iter().map(|node| this.first(node)).filter(|&first| first != 0).collect();
            strands.sort_unstable();
            strands.dedup();
            let is_movable = node.op.is_pure() || matches!(node.op, Op::Read(_));
            if !is_movable || strands.iter().filter(|&&first| this.links[first].1 >= LONG_STRAND).count() > 1 {
                break;
            }
            let (own, result) = (this.links.len(), function.results(value).next().unwrap_or(value));
            let is_shared = strands.is_empty() && (node.op == Op::Splat || !function.ty(result).is_vector());
            let first = if is_shared { 0 } else { strands.first().copied().unwrap_or(own) };
            this.links.push((first, 0));
            let length =
                strands.iter().map(|&strand| std::mem::replace(&mut this.links[strand], (first, 0)).1).sum::<u32>();
            this.links[first].1 = length + 1;
            this.positions.insert(result, own);
        }
        this
    }

    /// The most vectors that each strand has in use at once, by its first node.
    fn demands(&mut self, function: &Function, nodes: &[Value]) -> Vec<u32> {
        let mut last_uses = FxHashMap::default();
        for (position, &value) in (1..).zip(nodes) {
            let vectors = function[value]
                .args
                .iter()
                .filter(|&&arg| function.ty(arg).is_vector() && !function[arg].op.is_constant());
            last_uses.extend(vectors.filter(|&&arg| function[arg].op != Op::Splat).map(|&arg| (arg, position)));
        }
        let (mut live, mut most) = (vec![0u32; self.links.len()], vec![0; self.links.len()]);
        for (position, &value) in (1..).zip(nodes) {
            let (strand, args) = (self.first(position), &function[value].args);
            let ending = args
                .iter()
                .filter(|&arg| self.positions.contains_key(arg) && last_uses.get(arg) == Some(&position))
                .count();
            live[strand] = live[strand].saturating_sub(ending as u32) + 1;
            most[strand] = most[strand].max(live[strand]);
        }
        most
    }
}

pub fn schedule(function: &mut Function, registers: u8) {
    for index in 0..function.regions.len() {
        let mut nodes = std::mem::take(&mut function.regions[index].nodes);
        let mut start = 0;
        while start < nodes.len() {
            let mut stretch = Stretch::new(function, &nodes[start..]);
            let run = &mut nodes[start..start + stretch.links.len() - 1];
            start += run.len().max(1);
            if run.len() > 4 * usize::from(registers) {
                batch(function, &mut stretch, run, registers.into());
            }
        }
        function.regions[index].nodes = nodes;
    }
}

fn batch(function: &Function, stretch: &mut Stretch, run: &mut [Value], registers: u32) {
    let demands = stretch.demands(function, run);
    let total: u32 = demands[1..].iter().sum();
    let is_long = |strand: usize| stretch.links[strand].1 >= LONG_STRAND / 2;
    if total < registers || (1..demands.len()).filter(|&strand| is_long(strand)).count() < 2 {
        return;
    }
    // Equal batches, each of which leaves some registers to constants and to the others' values.
    // With fewer than four strands, one would wait on itself.
    let widest = demands[1..].iter().copied().fold(1, u32::max);
    let (batches, mut before) = (total.div_ceil(registers * 5 / 8).min(total / widest / 4), 0);
    let number = |(strand, &demand): (usize, &u32)| {
        before += if strand == 0 { 0 } else { demand };
        (before * batches).div_ceil(total)
    };
    let numbers: Vec<_> = demands.iter().enumerate().map(number).collect();
    let mut ordered: Vec<_> = (1..)
        .zip(&*run)
        .map(|(position, &value)| ((position / TURN, numbers[stretch.first(position)]), value))
        .collect();
    if batches > 1 {
        ordered.sort_by_key(|entry| entry.0);
        run.iter_mut().zip(ordered).for_each(|(place, entry)| *place = entry.1);
    }
}
