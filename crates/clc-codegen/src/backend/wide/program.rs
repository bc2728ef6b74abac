//! Machine instructions on virtual registers, as the register allocator sees them.

use iced_x86::{Code, OpKind};
use regalloc2::{
    Block, Inst, InstRange, Operand, OperandConstraint, OperandKind, OperandPos, PReg, PRegSet, RegClass, VReg,
};
use smallvec::SmallVec;

pub const MASK: RegClass = RegClass::Float;

#[derive(Clone, Copy, Default)]
pub struct Address {
    /// Without one, the displacement is into the constant pool.
    pub base: Option<VReg>,
    /// With its register's size, and its scale.
    pub index: Option<(VReg, u8, u8)>,
    pub displacement: i32,
    pub is_broadcast: bool,
}

/// An operand of a machine instruction. Each register comes with how many bytes of it are meant.
#[derive(Clone, Copy)]
pub enum Arg {
    Use(VReg, u8),
    /// A register, or its spill slot.
    Source(VReg, u8),
    Def(VReg, u8),
    /// Written before the uses are read, so it shares a register with none.
    Temporary(VReg, u8),
    /// The same, in this register.
    Fixed(VReg, u8, PReg),
    /// The first starts as a copy of the second.
    Update(VReg, VReg, u8),
    Memory(Address),
    Immediate(OpKind, i64),
}

pub fn byte(value: impl Into<i64>) -> Arg {
    Arg::Immediate(OpKind::Immediate8, value.into())
}

pub struct Step {
    pub code: Code,
    pub args: SmallVec<[Arg; 4]>,
    /// With whether the other lanes become zero.
    pub mask: Option<(VReg, bool)>,
    pub is_locked: bool,
}

#[derive(Default)]
pub enum Control {
    #[default]
    Next,
    /// Starts a block. It is no instruction.
    Label(Block),
    Jump(Block, SmallVec<[VReg; 4]>),
    /// With the code of the jump to the first target.
    Branch(Code, [Block; 2]),
    /// An ordinary call, which keeps only some integer registers.
    Call,
    Return,
}

/// Some steps between which the allocator puts nothing.
#[derive(Default)]
pub struct Instruction {
    pub operands: SmallVec<[Operand; 4]>,
    pub steps: SmallVec<[Step; 1]>,
    pub control: Control,
}

impl Instruction {
    /// Adds an operand, unless its register has one that will do, and gives its index.
    pub fn require(&mut self, operand: Operand) -> usize {
        let Some(index) = self.operands.iter().position(|known| known.vreg() == operand.vreg()) else {
            self.operands.push(operand);
            return self.operands.len() - 1;
        };
        if self.operands[index].constraint() == OperandConstraint::Any {
            self.operands[index] = operand;
        }
        index
    }

    pub fn then(&mut self, code: Code, args: &[Arg]) -> &mut Self {
        for &arg in args {
            match arg {
                Arg::Use(register, _) => _ = self.require(Operand::reg_use(register)),
                Arg::Source(register, _) => _ = self.require(Operand::any_use(register)),
                Arg::Def(register, _) => _ = self.require(Operand::reg_def(register)),
                Arg::Temporary(register, _) => _ = self.require(Operand::reg_temp(register)),
                Arg::Fixed(register, _, fixed) => {
                    self.require(Operand::new(
                        register,
                        OperandConstraint::FixedReg(fixed),
                        OperandKind::Def,
                        OperandPos::Early,
                    ));
                }
                Arg::Update(register, from, _) => {
                    let index = self.require(Operand::reg_use(from));
                    self.require(Operand::reg_reuse_def(register, index));
                }
                Arg::Memory(Address { base, index, .. }) => {
                    base.into_iter()
                        .chain(index.map(|index| index.0))
                        .for_each(|register| _ = self.require(Operand::reg_use(register)));
                }
                Arg::Immediate(..) => {}
            }
        }
        self.steps.push(Step { code, args: args.into(), mask: None, is_locked: false });
        self
    }

    fn last(&mut self) -> &mut Step {
        self.steps.last_mut().expect("there is a step")
    }

    /// Puts the last step under a mask, if there is one.
    pub fn under(&mut self, mask: Option<VReg>, zeroes: bool) -> &mut Self {
        mask.into_iter().for_each(|mask| _ = self.require(Operand::reg_use(mask)));
        self.last().mask = mask.map(|mask| (mask, zeroes));
        self
    }

    pub fn locked(&mut self) {
        self.last().is_locked = true;
    }
}

#[derive(Default)]
pub struct BasicBlock {
    pub instructions: std::ops::Range<usize>,
    pub params: Vec<VReg>,
    pub predecessors: SmallVec<[Block; 2]>,
    pub is_cold: bool,
}

#[derive(Default)]
pub struct Program {
    pub instructions: Vec<Instruction>,
    pub blocks: Vec<BasicBlock>,
    pub registers: usize,
    pub pool: Vec<u8>,
    pub vector_bytes: usize,
}

impl Program {
    /// Cuts instructions at their labels, and numbers the blocks in that order.
    pub fn arrange(&mut self, instructions: impl Iterator<Item = Instruction>, mut blocks: Vec<BasicBlock>) {
        let mut numbers = vec![Block::invalid(); blocks.len()];
        for instruction in instructions {
            let start = self.instructions.len();
            if let Control::Label(label) = instruction.control {
                numbers[label.index()] = Block::new(self.blocks.len());
                self.blocks
                    .push(BasicBlock { instructions: start..start, ..std::mem::take(&mut blocks[label.index()]) });
            } else {
                self.instructions.push(instruction);
                self.blocks.last_mut().expect("the code starts with a label").instructions.end = start + 1;
            }
        }
        for index in 0..self.blocks.len() {
            let targets = match &mut self.instructions[self.blocks[index].instructions.end - 1].control {
                Control::Jump(target, _) => std::slice::from_mut(target),
                Control::Branch(_, targets) => targets,
                _ => &mut [],
            };
            for target in targets {
                *target = numbers[target.index()];
                self.blocks[target.index()].predecessors.push(Block::new(index));
            }
        }
    }

    pub fn ending(&self, block: Block) -> &Instruction {
        &self.instructions[self.blocks[block.index()].instructions.end - 1]
    }
}

pub fn registers(class: RegClass, numbers: impl IntoIterator<Item = usize>) -> PRegSet {
    numbers.into_iter().fold(PRegSet::empty(), |set, number| set.with(PReg::new(number, class)))
}

/// The integer registers that a call may change, and those that it keeps.
pub const VOLATILE: [usize; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];
pub const KEPT: [usize; 6] = [3, 5, 12, 13, 14, 15];

impl regalloc2::Function for Program {
    fn num_insts(&self) -> usize {
        self.instructions.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let range = &self.blocks[block.index()].instructions;
        InstRange::new(Inst::new(range.start), Inst::new(range.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        match &self.ending(block).control {
            Control::Jump(target, _) => std::slice::from_ref(target),
            Control::Branch(_, targets) => targets,
            _ => &[],
        }
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_ret(&self, inst: Inst) -> bool {
        matches!(self.instructions[inst.index()].control, Control::Return)
    }

    fn is_branch(&self, inst: Inst) -> bool {
        matches!(self.instructions[inst.index()].control, Control::Jump(..) | Control::Branch(..))
    }

    fn branch_blockparams(&self, _: Block, inst: Inst, _: usize) -> &[VReg] {
        if let Control::Jump(_, passed) = &self.instructions[inst.index()].control { passed } else { &[] }
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.instructions[inst.index()].operands
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        let mut changed = PRegSet::empty();
        if matches!(self.instructions[inst.index()].control, Control::Call) {
            changed = registers(RegClass::Int, VOLATILE);
            changed.union_from(registers(MASK, 1..8));
            changed.union_from(registers(RegClass::Vector, 0..self.vector_bytes / 2));
        }
        changed
    }

    fn num_vregs(&self) -> usize {
        self.registers
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == RegClass::Vector { self.vector_bytes / 8 } else { 1 }
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].is_cold
    }
}
