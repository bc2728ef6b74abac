//! Blocks and branches.
//!
//! An `OpPhi` has a second local, which each predecessor sets before it branches, and which is read at the top of the
//! block. So the phis of a block all change at once.

use super::build::Class;
use super::{Id, Instruction, Read, Reader};
use crate::tree::{LabelId, LocalId, Stmt, Switch, Unroll};
use crate::types::{Scalar, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{LoopControl, Op};
use std::collections::BTreeSet;
use std::ops::Range;

/// The most instructions in a loop's test, for it to be repeated at the bottom.
const LONGEST_TEST: usize = 64;

struct Block<'i, 'm> {
    /// Without the label and the terminator.
    instructions: &'i [Instruction<'m>],
    terminator: Instruction<'m>,
    /// The phis' second locals that it sets, with the values.
    outgoing: Vec<(LocalId, Id)>,
    targets: Vec<usize>,
    /// Where it is among the body's statements.
    statements: Range<usize>,
}

struct Graph<'i, 'm> {
    blocks: Vec<Block<'i, 'm>>,
    indices: FxHashMap<Id, usize>,
    incoming: FxHashMap<Id, LocalId>,
}

impl Graph<'_, '_> {
    fn index(&self, label: Id) -> Read<usize> {
        self.indices.get(&label).copied().ok_or_else(|| format!("%{label} is not a block of this function"))
    }
}

fn goto(block: usize) -> Stmt {
    Stmt::Goto(LabelId(block as u32))
}

impl Block<'_, '_> {
    /// Whether it may stand in two places: work-items that meet at an instruction must reach the same copy.
    fn is_repeatable(&self) -> bool {
        let meets = |op| matches!(op, Op::FunctionCall | Op::ControlBarrier) || format!("{op:?}").starts_with("Group");
        self.instructions.len() <= LONGEST_TEST && !self.instructions.iter().any(|it| meets(it.op))
    }

    fn unroll_hint(&self) -> Option<Unroll> {
        let merge = self.instructions.iter().rfind(|it| it.op == Op::LoopMerge)?;
        match LoopControl::from_bits_retain(*merge.rest.get(2)?) {
            control if control.contains(LoopControl::DONT_UNROLL) => Some(Unroll::By(1)),
            control => control.contains(LoopControl::UNROLL).then_some(Unroll::Full),
        }
    }
}

impl Reader<'_> {
    /// Reads the blocks of a function that can be reached. The first instruction is a label.
    pub(super) fn blocks(&mut self, instructions: &[Instruction], result: Type) -> Read<()> {
        let mut graph = self.split_blocks(instructions)?;
        self.find_phis(&mut graph)?;
        // LLVM's translator may put a block before one that dominates it. In the order of discovery, none is.
        let (mut pending, mut found) = (BTreeSet::from([0]), FxHashSet::from_iter([0]));
        while let Some(index) = pending.pop_first() {
            let (block, start) = (&graph.blocks[index], self.scope.body.statements.len());
            self.line = None;
            self.emit(Stmt::Label(LabelId(index as u32)));
            for &instruction in block.instructions {
                self.begin(instruction)?;
                if instruction.op == Op::Phi {
                    let id = instruction.rest[1];
                    let value = self.read_local(graph.incoming[&id]);
                    self.bind(id, value)?;
                } else {
                    self.instruction(instruction)?;
                }
            }
            self.begin(block.terminator)?;
            for &(local, id) in &block.outgoing {
                let (place, value) = (self.place_of(local), self.value_of_type(id, self.scope.body[local].ty)?);
                self.assign(place, value);
            }
            let targets = self.terminate(block.terminator, &graph, result)?;
            pending.extend(targets.iter().filter(|&&target| found.insert(target)));
            let block = &mut graph.blocks[index];
            (block.targets, block.statements) = (targets, start + 1..self.scope.body.statements.len());
        }
        self.scope.body.label_count = graph.blocks.len() as u32;
        self.shape_loops(&graph.blocks)
    }

    fn split_blocks<'i, 'm>(&mut self, instructions: &'i [Instruction<'m>]) -> Read<Graph<'i, 'm>> {
        let mut graph = Graph { blocks: Vec::new(), indices: FxHashMap::default(), incoming: FxHashMap::default() };
        for block in instructions.chunk_by(|_, next| next.op != Op::Label) {
            self.begin(block[0])?;
            let id = { block[0] }.word()?;
            ensure!(graph.indices.insert(id, graph.blocks.len()).is_none(), "%{id} is defined twice");
            let end = block.iter().rposition(|it| !matches!(it.op, Op::Line | Op::NoLine | Op::Nop)).unwrap_or(0);
            ensure!(end > 0, "the block is empty");
            let (instructions, terminator) = (&block[1..end], block[end]);
            graph.blocks.push(Block {
                instructions,
                terminator,
                outgoing: Vec::new(),
                targets: Vec::new(),
                statements: 0..0,
            });
        }
        Ok(graph)
    }

    fn find_phis(&mut self, graph: &mut Graph) -> Read<()> {
        for index in 0..graph.blocks.len() {
            for mut operands in graph.blocks[index].instructions.iter().copied().filter(|it| it.op == Op::Phi) {
                self.begin(operands)?;
                let (ty, id) = (self.sized(self.ty(operands.word()?)?)?, operands.word()?);
                let local = self.local(String::new(), ty);
                graph.incoming.insert(id, local);
                while let Some(value) = operands.optional() {
                    let from = graph.index(operands.word()?)?;
                    graph.blocks[from].outgoing.push((local, value));
                }
            }
        }
        Ok(())
    }

    /// Writes one statement, and gives the blocks that it leads to.
    fn terminate(&mut self, mut operands: Instruction, graph: &Graph, result: Type) -> Read<Vec<usize>> {
        let (statement, targets) = match operands.op {
            Op::Branch => graph.index(operands.word()?).map(|to| (goto(to), vec![to]))?,
            Op::BranchConditional => {
                let condition = self.value_of_type(operands.word()?, Type::BOOL)?;
                let (then, otherwise) = (graph.index(operands.word()?)?, graph.index(operands.word()?)?);
                let statement = Stmt::If { condition, then: vec![goto(then)], otherwise: vec![goto(otherwise)] };
                (statement, vec![then, otherwise])
            }
            Op::Switch => self.switch(operands, graph)?,
            Op::ReturnValue => (Stmt::Return(Some(self.value_of_type(operands.word()?, result)?)), Vec::new()),
            Op::Return if result != Type::Void => bail!("the function must return {}", self.show(result)),
            Op::Return | Op::Unreachable => (Stmt::Return(None), Vec::new()),
            _ => bail!("a block cannot end with this instruction"),
        };
        self.emit(statement);
        Ok(targets)
    }

    fn switch(&mut self, mut operands: Instruction, graph: &Graph) -> Read<(Stmt, Vec<usize>)> {
        let value = self.numbers(&mut operands, Class::Unsigned)?;
        let Type::Scalar(ty) = self.type_of(value) else { bail!("the selector is a vector") };
        let (mut targets, mut cases, mut seen) =
            (vec![graph.index(operands.word()?)?], Vec::new(), FxHashSet::default());
        while !operands.is_empty() {
            let (bits, target) = (operands.literal(ty.size())?, graph.index(operands.word()?)?);
            ensure!(seen.insert(bits), "the case {bits} appears twice");
            cases.push((bits, LabelId(target as u32)));
            targets.push(target);
        }
        let (value, default) = (self.convert_lanes(value, ty.max(Scalar::UInt)), Some(LabelId(targets[0] as u32)));
        Ok((Stmt::Switch(Box::new(Switch { value, cases, default, body: Vec::new() })), targets))
    }

    /// Passes on hints, and repeats the test at the top of a loop in place of each jump back to it, since the IR's
    /// loops are tested at the bottom. A statement may be repeated because results are variables here.
    fn shape_loops(&mut self, blocks: &[Block]) -> Read<()> {
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for (from, block) in blocks.iter().enumerate() {
            block.targets.iter().for_each(|&to| predecessors[to].push(from));
        }
        // A large function keeps some loops as they are, once this many blocks have been visited.
        let mut visits_left = 64 * blocks.len();
        for (header, block) in blocks.iter().enumerate() {
            let mut top = header;
            if let Some((latches, first)) = loop_tested_at(header, blocks, &predecessors, &mut visits_left) {
                for latch in latches {
                    self.spend(block.statements.len())?;
                    let statements = &mut self.scope.body.statements;
                    statements[blocks[latch].statements.end - 1] =
                        Stmt::Block(statements[block.statements.clone()].into());
                }
                top = first;
            }
            self.scope.body.unroll_hints.extend(block.unroll_hint().map(|hint| (LabelId(top as u32), hint)));
        }
        Ok(())
    }
}

/// If a block is a loop's short test, and is only jumped back to unconditionally: the blocks that do so, and the first
/// one after the test.
fn loop_tested_at(
    header: usize,
    blocks: &[Block],
    predecessors: &[Vec<usize>],
    visits_left: &mut usize,
) -> Option<(Vec<usize>, usize)> {
    let (Op::BranchConditional, &[then, otherwise]) = (blocks[header].terminator.op, &blocks[header].targets[..])
    else {
        return None;
    };
    let (mut latches, mut members) = (Vec::new(), FxHashSet::default());
    let is_later = |block: &usize| blocks[*block].statements.start >= blocks[header].statements.start;
    for latch in predecessors[header].iter().copied().filter(is_later) {
        let (mut pending, mut seen) = (vec![latch], FxHashSet::from_iter([header, latch]));
        // Blocks come after those that dominate them, so a way in from an earlier one shows that this is no back edge.
        while let Some(block) = pending.pop_if(|block| is_later(block)) {
            *visits_left = visits_left.checked_sub(1 + predecessors[block].len())?;
            pending.extend(predecessors[block].iter().filter(|&&from| seen.insert(from)));
        }
        if latch == header || pending.is_empty() {
            latches.push(latch);
            members.extend(seen);
        }
    }
    let first = match (members.contains(&then), members.contains(&otherwise)) {
        (true, false) => then,
        (false, true) => otherwise,
        _ => return None,
    };
    let are_jumps = latches.iter().all(|&latch| blocks[latch].terminator.op == Op::Branch);
    (are_jumps && blocks[header].is_repeatable()).then_some((latches, first))
}
