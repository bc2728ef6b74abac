//! Turns blocks and variables into regions and SSA values.
//!
//! Code is emitted while a list of pending jumps is kept, of which exactly one is taken. Each has a flag that says so,
//! and the values of the registers that are live at its target. A target is emitted once all its edges have been
//! merged into one jump: under an `If` on the flag, unless no other jump is pending. No code is ever duplicated.

use super::loops::Forest;
use super::*;
use cranecl_clc_frontend::headroom::OutOfMemory;

/// Both counts can grow with the square of a graph's size: its nodes once it is structured, and its pairs of a block
/// and a register that is live there.
const MOST_NODES: usize = 8_000_000;
const MOST_LIVE_PAIRS: usize = 1 << 28;

/// Gives up as if memory had run out, before it does.
fn keep_within(count: usize, limit: usize) {
    if count > limit {
        std::panic::resume_unwind(Box::new(OutOfMemory));
    }
}

struct Jump {
    target: usize,
    /// How many edges have been merged into it.
    edges: usize,
    flag: Value,
    values: Vec<Value>,
}

struct Structurer<'a> {
    graph: &'a Builder,
    forest: &'a Forest,
    /// The registers that are live at the start of each block.
    live: Vec<Vec<Value>>,
    /// The blocks that write each register, in order of their loops.
    writers: Vec<SmallVec<[u32; 2]>>,
    /// The present value of each register.
    values: Vec<Option<Value>>,
    out: NodeBuilder,
}

pub fn structure(graph: &Builder, forest: &Forest) -> Function {
    let mut out = NodeBuilder::new(&graph.name, graph.inline);
    let mut values = vec![None; graph.registers.len()];
    for (value, register) in values.iter_mut().zip(&graph.registers).take(graph.params) {
        *value = Some(out.param(register.ty.into()));
    }
    let mut this = Structurer { graph, forest, live: Vec::new(), writers: Vec::new(), values, out };
    this.find_live_registers();
    let pending = this.block(0, 0);
    if let Some(exit) = this.run(pending, 0).pop() {
        this.arrive(&exit);
    } else {
        this.values.fill(None);
    }
    let results: Values = graph.results.iter().map(|result| this.read(result.0)).collect();
    this.out.finish(&results)
}

impl Structurer<'_> {
    const EXIT: usize = Builder::EXIT.0 as usize;

    fn find_live_registers(&mut self) {
        let graph = self.graph;
        self.writers = vec![SmallVec::new(); graph.registers.len()];
        let mut exposed: Vec<_> = graph.results.iter().map(|result| (result.0, Self::EXIT)).collect();
        for &block in &self.forest.reached {
            let writers = &mut self.writers;
            let mut note = |reads: &[Value], writes: std::ops::Range<u32>| {
                let is_local = |writers: &[u32]| writers.last() == Some(&(block as u32));
                for &read in reads {
                    if graph.registers[read.index()].constant.is_none() && !is_local(&writers[read.index()]) {
                        exposed.push((read, block));
                    }
                }
                for written in writes.map(|index| index as usize) {
                    if !is_local(&writers[written]) {
                        writers[written].push(block as u32);
                    }
                }
            };
            for instruction in &graph.blocks[block].instructions {
                match instruction {
                    Instruction::Copy { to, from } => note(&[*from], to.0..to.0 + 1),
                    Instruction::Node { args, first_result: first, results, .. } => {
                        note(args, first.0..first.0 + results)
                    }
                }
            }
            if let Terminator::Branch(condition, ..) = graph.blocks[block].terminator {
                note(&[condition], 0..0);
            }
        }
        self.writers
            .iter_mut()
            .for_each(|blocks| blocks.sort_unstable_by_key(|&block| self.forest.home[block as usize]));
        exposed.sort_unstable();
        exposed.dedup();
        self.live = vec![Vec::new(); graph.blocks.len()];
        let mut written_by = vec![None; graph.blocks.len()];
        let (mut work, mut pairs) = (Vec::new(), 0);
        for uses in exposed.chunk_by(|a, b| a.0 == b.0) {
            let register = uses[0].0;
            // A parameter that is never written has its value everywhere.
            if register.index() < graph.params {
                continue;
            }
            self.writers[register.index()].iter().for_each(|&block| written_by[block as usize] = Some(register));
            work.extend(uses.iter().map(|&(_, block)| block));
            while let Some(block) = work.pop() {
                if self.live[block].last() != Some(&register) {
                    self.live[block].push(register);
                    pairs += 1;
                    keep_within(pairs, MOST_LIVE_PAIRS);
                    let sources = self.forest.predecessors[block].iter();
                    work.extend(sources.filter(|&&from| written_by[from] != Some(register)));
                }
            }
        }
    }

    fn read(&mut self, register: Value) -> Value {
        let Register { ty, constant } = self.graph.registers[register.index()];
        self.values[register.index()].unwrap_or_else(|| self.out.leaf(constant.unwrap_or(Op::Const(0)), ty.into()))
    }

    fn jump(&mut self, target: Block) -> Jump {
        let target = target.0 as usize;
        let values = (0..self.live[target].len()).map(|index| self.read(self.live[target][index])).collect();
        Jump { target, edges: 1, flag: self.out.boolean(true), values }
    }

    fn arrive(&mut self, jump: &Jump) {
        for (register, &value) in self.live[jump.target].iter().zip(&jump.values) {
            self.values[register.index()] = Some(value);
        }
    }

    /// Whether the jump's target belongs directly in the body of `within`, and has no edges still to come.
    fn is_ready(&self, jump: &Jump, within: usize) -> bool {
        let (home, sources) = (self.forest.home[jump.target], &self.forest.predecessors[jump.target]);
        if self.forest.is_header(jump.target) {
            let entries = sources.iter().filter(|&&from| !self.forest.contains(home, from));
            self.forest.loops[home].parent == within && jump.edges == entries.count()
        } else {
            home == within && jump.edges == sources.len() && jump.target != Self::EXIT
        }
    }

    /// Emits all that the jumps lead to and that is ready.
    fn run(&mut self, mut pending: Vec<Jump>, within: usize) -> Vec<Jump> {
        while let Some(index) = pending.iter().position(|jump| self.is_ready(jump, within)) {
            let jump = pending.remove(index);
            pending = if pending.is_empty() {
                self.arrive(&jump);
                if self.forest.is_header(jump.target) {
                    self.repeat(jump.target)
                } else {
                    self.block(jump.target, within)
                }
            } else {
                self.choose(jump.flag, vec![jump], pending, within)
            };
        }
        pending
    }

    fn block(&mut self, block: usize, within: usize) -> Vec<Jump> {
        let block = &self.graph.blocks[block];
        for instruction in &block.instructions {
            match instruction {
                Instruction::Copy { to, from } => self.values[to.index()] = Some(self.read(*from)),
                Instruction::Node { op, args, first_result, results, location } => {
                    let args: Values = args.iter().map(|&arg| self.read(arg)).collect();
                    let registers = first_result.index()..first_result.index() + *results as usize;
                    let types = self.graph.registers[registers.clone()].iter().map(|register| register.ty.into());
                    self.out.location = *location;
                    for (register, value) in registers.zip(self.out.node(*op, &args, types)) {
                        self.values[register] = Some(value);
                    }
                }
            }
        }
        match block.terminator {
            Terminator::Jump(to) => vec![self.jump(to)],
            Terminator::Branch(condition, then, otherwise) => {
                let (condition, then, otherwise) = (self.read(condition), self.jump(then), self.jump(otherwise));
                self.choose(condition, vec![then], vec![otherwise], within)
            }
            Terminator::Return => vec![self.jump(Builder::EXIT)],
        }
    }

    fn settle(&mut self, mut jumps: Vec<Jump>) -> Vec<Jump> {
        if let [only] = &mut jumps[..] {
            only.flag = self.out.boolean(true);
        }
        jumps
    }

    /// Goes on with the first jumps if the condition holds, and else with the second.
    fn choose(&mut self, condition: Value, first: Vec<Jump>, second: Vec<Jump>, within: usize) -> Vec<Jump> {
        let location = self.out.location;
        let is_rare = self.graph.blocks[first[0].target].is_rare;
        let mut arm = |jumps, is_rare| {
            self.out.open_arm(is_rare);
            let jumps = self.settle(jumps);
            let jumps = deeper(|| self.run(jumps, within));
            (self.out.close_arm(), jumps)
        };
        let ((then, mut first), (otherwise, mut second)) = (arm(first, is_rare), arm(second, false));
        keep_within(self.out.nodes.len(), MOST_NODES);
        self.complete(&mut first, &second);
        self.complete(&mut second, &first);
        let flatten = |jumps: &[Jump]| -> Values {
            jumps.iter().flat_map(|jump| std::iter::once(jump.flag).chain(jump.values.iter().copied())).collect()
        };
        self.out.location = location;
        let mut results =
            self.out.join_arms(condition, (then, flatten(&first)), (otherwise, flatten(&second))).into_iter();
        for (jump, other) in first.iter_mut().zip(&second) {
            jump.edges += other.edges;
            std::iter::once(&mut jump.flag).chain(&mut jump.values).zip(&mut results).for_each(|(to, from)| *to = from);
        }
        self.settle(first)
    }

    /// Adds the targets of `others` that are missing, as jumps that are not taken, and puts them in order.
    fn complete(&mut self, jumps: &mut Vec<Jump>, others: &[Jump]) {
        jumps.sort_unstable_by_key(|jump| jump.target);
        let present = jumps.len();
        for other in others {
            if jumps[..present].binary_search_by_key(&other.target, |jump| jump.target).is_err() {
                let values = other.values.iter().map(|&value| self.out.undefined(self.out.ty(value))).collect();
                jumps.push(Jump { target: other.target, edges: 0, flag: self.out.boolean(false), values });
            }
        }
        jumps.sort_unstable_by_key(|jump| jump.target);
    }

    fn repeat(&mut self, header: usize) -> Vec<Jump> {
        let id = self.forest.home[header];
        let changes = |register: &Value| self.forest.contains_any(id, &self.writers[register.index()]);
        let carried: Vec<_> =
            (0..self.live[header].len()).filter(|&index| changes(&self.live[header][index])).collect();
        let first: Values = carried.iter().map(|&index| self.read(self.live[header][index])).collect();
        let location = self.out.location;
        for (&index, param) in carried.iter().zip(self.out.open_loop(&first)) {
            self.values[self.live[header][index].index()] = Some(param);
        }
        let mut exits = deeper(|| {
            let pending = self.block(header, id);
            self.run(pending, id)
        });
        let back = exits.remove(exits.iter().position(|jump| jump.target == header).expect("a loop has a back edge"));
        let next: Values = carried.iter().map(|&index| back.values[index]).collect();
        let mut exits = self.settle(exits);
        let leaving: Vec<_> =
            exits.iter_mut().flat_map(|jump| std::iter::once(&mut jump.flag).chain(&mut jump.values)).collect();
        let results: Values = leaving.iter().map(|value| **value).collect();
        self.out.location = location;
        let results = self.out.close_loop(&first, back.flag, &next, &results, self.graph.blocks[header].unroll);
        leaving.into_iter().zip(results).for_each(|(to, from)| *to = from);
        exits
    }
}
