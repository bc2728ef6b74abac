//! Adds the terms of a sum in the order in which they are ready, so that the latest goes through one addition only.

use super::*;

const MOST_TERMS: usize = 12;

/// For each value, whether it is an integer addition that only another one uses.
pub fn find_partial_sums(function: &Function) -> Vec<bool> {
    let mut uses = vec![0u32; function.nodes.len()];
    let is_sum = |node: &Node| node.op == Op::Binary(Binary::Add) && node.ty.is_vector();
    let mut regions = vec![0; function.nodes.len()];
    for (index, region) in function.regions.iter().enumerate() {
        region.yields.iter().for_each(|value| uses[value.index()] += 2);
        for &value in &region.nodes {
            regions[value.index()] = index;
            let weight = |arg: &Value| if is_sum(&function[value]) && regions[arg.index()] == index { 1 } else { 2 };
            function[value].args.iter().for_each(|arg| uses[arg.index()] += weight(arg));
        }
    }
    function.nodes.iter().zip(uses).map(|(node, uses)| is_sum(node) && uses == 1).collect()
}

impl Expander<'_> {
    /// The length of the longest chain of operations that leads to a value.
    fn height(&mut self, value: Value) -> u32 {
        while self.heights.len() <= value.index() {
            let node = &self.out.nodes[self.heights.len()];
            let operands = node.args.iter().map(|arg| self.heights[arg.index()]).max();
            self.heights.push(operands.map_or(u32::from(node.op == Op::Param), |height| height + node.op.cost()));
        }
        self.heights[value.index()]
    }

    pub fn sum(&mut self, source: &mut Source, node: &Node) -> Value {
        let mut terms = node.args.clone();
        while terms.len() < MOST_TERMS
            && let Some(index) = terms.iter().position(|term| self.is_partial_sum[term.index()])
        {
            let partial = terms.swap_remove(index);
            terms.extend_from_slice(&source.function[partial].args);
        }
        let mut terms: Vec<_> =
            source.all(&mut self.out, &terms).into_iter().map(|term| (self.height(term), term)).collect();
        while terms.len() > 1 {
            terms.sort_unstable_by(|a, b| b.cmp(a));
            let earliest = terms.split_off(terms.len() - 2);
            let sum = self.out.add_values(earliest[0].1, earliest[1].1);
            terms.push((self.height(sum), sum));
        }
        terms[0].1
    }
}
