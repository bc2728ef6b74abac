//! Finds the loops of a control-flow graph, and gives each a single header.
//!
//! A loop is a strongly connected set of blocks; those nested in it are the ones left without its header. A set with
//! several entries gets a new header that dispatches on a variable. Each step removes a header from a set, so it ends.

use super::*;

/// Each branch in a loop carries the state of every exit after it, so more than this are gathered into one.
const MOST_EXITS: usize = 32;

pub struct Loop {
    pub header: usize,
    pub parent: usize,
    /// Loops are numbered outside in, so those nested in this one are the ones after it and before `end`.
    end: usize,
}

pub struct Forest {
    /// The first stands for the whole function.
    pub loops: Vec<Loop>,
    /// The innermost loop of each block.
    pub home: Vec<usize>,
    /// Those that can be reached, once for each edge.
    pub predecessors: Vec<SmallVec<[usize; 2]>>,
    pub reached: Vec<usize>,
}

impl Forest {
    pub fn new(graph: &mut Builder) -> Self {
        let count = graph.blocks.len();
        let mut forest = Self {
            loops: vec![Loop { header: 0, parent: 0, end: usize::MAX }],
            home: vec![0; count],
            predecessors: vec![SmallVec::new(); count],
            reached: vec![0],
        };
        let mut visited = 0;
        while let Some(&block) = forest.reached.get(visited) {
            for target in graph.blocks[block].terminator.targets() {
                if forest.predecessors[target].is_empty() {
                    forest.reached.push(target);
                }
                forest.predecessors[target].push(block);
            }
            visited += 1;
        }
        forest.split(graph, 0, &mut Vec::new());
        forest
    }

    pub fn contains(&self, outer: usize, block: usize) -> bool {
        (outer..self.loops[outer].end).contains(&self.home[block])
    }

    /// The blocks must be in order of their homes.
    pub fn contains_any(&self, outer: usize, blocks: &[u32]) -> bool {
        let first = blocks.partition_point(|&block| self.home[block as usize] < outer);
        blocks.get(first).is_some_and(|&block| self.contains(outer, block as usize))
    }

    pub fn is_header(&self, block: usize) -> bool {
        self.home[block] != 0 && self.loops[self.home[block]].header == block
    }

    /// Finds the loops directly inside `outer`. `marks` is scratch space.
    fn split(&mut self, graph: &mut Builder, outer: usize, marks: &mut Vec<bool>) {
        for members in self.cycles(graph, outer, marks) {
            let id = self.loops.len();
            members.iter().for_each(|&block| self.home[block] = id);
            let is_entry = |&block: &usize| self.predecessors[block].iter().any(|&from| self.home[from] != id);
            let entries: Vec<_> = members.iter().copied().filter(is_entry).collect();
            let targets = members.iter().flat_map(|&block| graph.blocks[block].terminator.targets());
            let mut exits: Vec<_> = targets.filter(|&target| self.home[target] != id).collect();
            exits.sort_unstable();
            exits.dedup();
            if exits.len() > MOST_EXITS {
                self.add_dispatcher(graph, outer, &exits, |home| home == id);
            }
            let header = match entries[..] {
                [only] => only,
                _ => self.add_dispatcher(graph, id, &entries, |_| true),
            };
            self.loops.push(Loop { header, parent: outer, end: usize::MAX });
            deeper(|| self.split(graph, id, marks));
            self.loops[id].end = self.loops.len();
        }
    }

    /// The strongly connected sets that have a cycle, by Kosaraju's two searches.
    fn cycles(&self, graph: &Builder, outer: usize, marks: &mut Vec<bool>) -> Vec<Vec<usize>> {
        marks.resize(graph.blocks.len(), false);
        let header = self.loops[outer].header;
        let is_inside = |block: usize| self.home[block] == outer && block != header;
        let targets = |block: usize| graph.blocks[block].terminator.targets();
        let mut finished = Vec::new();
        let mut path = vec![(header, targets(header))];
        while let Some((block, rest)) = path.last_mut() {
            match rest.find(|&target| is_inside(target) && !marks[target]) {
                Some(target) => {
                    marks[target] = true;
                    path.push((target, targets(target)));
                }
                None => {
                    finished.push(*block);
                    path.pop();
                }
            }
        }
        let mut cycles = Vec::new();
        let mut members = Vec::new();
        for &root in finished.iter().rev() {
            members.clear();
            members.extend(std::mem::take(&mut marks[root]).then_some(root));
            let mut visited = 0;
            while let Some(&block) = members.get(visited) {
                members.extend(self.predecessors[block].iter().filter(|&&from| std::mem::take(&mut marks[from])));
                visited += 1;
            }
            if members.len() > 1 || (members.len() == 1 && targets(root).any(|target| target == root)) {
                cycles.push(members.clone());
            }
        }
        cycles
    }

    /// Sends the edges to these entries, from the loops that `is_source` accepts, through a new block in the loop `id`.
    fn add_dispatcher(
        &mut self,
        graph: &mut Builder,
        id: usize,
        entries: &[usize],
        is_source: impl Fn(usize) -> bool,
    ) -> usize {
        let (selector, header) = (graph.variable(Scalar::I32), graph.block());
        self.home.push(id);
        let mut cases = Vec::new();
        for (number, &entry) in (0..).zip(entries) {
            let entry_block = Block(entry as u32);
            cases.push((number, entry_block));
            for from in std::mem::take(&mut self.predecessors[entry]) {
                if !is_source(self.home[from]) {
                    self.predecessors[entry].push(from);
                    continue;
                }
                let detour = graph.block();
                graph.switch_to(detour);
                let number = graph.constant(Scalar::I32, number);
                graph.set(selector, number);
                graph.jump(header);
                match &mut graph.blocks[from].terminator {
                    Terminator::Jump(to) => *to = detour,
                    Terminator::Branch(_, then, _) if *then == entry_block => *then = detour,
                    Terminator::Branch(_, _, otherwise) => *otherwise = detour,
                    Terminator::Return => unreachable!("a predecessor has a successor"),
                }
                self.home.push(self.home[from]);
                self.predecessors.resize(graph.blocks.len(), SmallVec::new());
                self.predecessors[detour.0 as usize].push(from);
            }
        }
        graph.switch_to(header);
        let number = graph.get(selector);
        graph.switch(number, &cases[1..], cases[0].1);
        self.home.resize(graph.blocks.len(), id);
        self.predecessors.resize(graph.blocks.len(), SmallVec::new());
        for block in header.0 as usize..graph.blocks.len() {
            self.reached.push(block);
            graph.blocks[block].terminator.targets().for_each(|target| self.predecessors[target].push(block));
        }
        header.0 as usize
    }
}
