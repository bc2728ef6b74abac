//! Selects instructions for regions, from the last node to the first.
//!
//! A value gets instructions only if a later one has asked for its register. So an instruction can take in the nodes
//! that feed it, just by asking for their operands instead.

use super::operands::{Usage, nth};
use super::program::*;
use crate::ir::*;
use iced_x86::{Code, Code::*, OpKind};
use regalloc2::{Block, Operand, PReg, RegClass, VReg};
use rustc_hash::FxHashMap;

pub struct Selector<'a> {
    pub function: &'a Function,
    pub is_512: bool,
    pub usage: Vec<Usage>,
    pub is_wanted: Vec<bool>,
    /// The node that is being selected.
    pub user: Value,
    /// Last first, except for those of the present node.
    pub instructions: Vec<Instruction>,
    pub program: Program,
    pub constants: FxHashMap<Vec<u8>, i32>,
    blocks: Vec<BasicBlock>,
    is_cold: bool,
}

pub const RAX: PReg = PReg::new(0, RegClass::Int);
pub const RCX: PReg = PReg::new(1, RegClass::Int);
pub const RDX: PReg = PReg::new(2, RegClass::Int);
const RDI: PReg = PReg::new(7, RegClass::Int);

pub fn select(function: &Function, is_512: bool) -> Program {
    let mut this = Selector {
        function,
        is_512,
        usage: Usage::of(function),
        is_wanted: vec![false; function.nodes.len()],
        user: Value::default(),
        instructions: Vec::with_capacity(2 * function.nodes.len()),
        program: Program {
            registers: function.nodes.len(),
            vector_bytes: if is_512 { 64 } else { 32 },
            ..Program::default()
        },
        constants: FxHashMap::default(),
        blocks: Vec::new(),
        is_cold: false,
    };
    this.control(Control::Return);
    this.region(Function::BODY);
    let frame = this.own(function[Function::BODY].params[0]);
    this.control(Control::Next).require(Operand::reg_fixed_def(frame, RDI));
    let entry = this.block(&[]);
    this.control(Control::Label(entry));
    this.program.arrange(this.instructions.into_iter().rev(), this.blocks);
    this.program
}

impl Selector<'_> {
    pub fn control(&mut self, control: Control) -> &mut Instruction {
        self.instructions.push_mut(Instruction { control, ..Instruction::default() })
    }

    pub fn emit(&mut self, code: Code, args: &[Arg]) -> &mut Instruction {
        self.control(Control::Next).then(code, args)
    }

    /// Lets `work` emit instructions in the order in which they run.
    fn forwards(&mut self, work: impl FnOnce(&mut Self)) {
        let start = self.instructions.len();
        work(self);
        self.instructions[start..].reverse();
    }

    fn block(&mut self, params: &[Value]) -> Block {
        let params = params.iter().map(|&param| self.own(param)).collect();
        self.blocks.push(BasicBlock { params, is_cold: self.is_cold, ..BasicBlock::default() });
        Block::new(self.blocks.len() - 1)
    }

    fn start(&mut self) -> Block {
        let block = self.block(&[]);
        self.control(Control::Label(block));
        block
    }

    fn jump(&mut self, target: Block, values: impl Iterator<Item = Value>) {
        self.forwards(|this| {
            let passed = values.map(|value| this.register(value)).collect();
            this.control(Control::Jump(target, passed));
        });
    }

    fn branch(&mut self, condition: Value, targets: [Block; 2]) {
        self.forwards(|this| {
            let condition = this.flags(condition);
            this.control(Control::Branch(nth(Jo_rel32_64, 3 * condition as usize), targets));
        });
    }

    fn region(&mut self, region: RegionId) {
        let function = self.function;
        for &value in function[region].nodes.iter().rev() {
            let node = &function[value];
            self.user = value;
            match node.op {
                Op::If { then, otherwise, rare } => deeper(|| self.choose(value, [(otherwise, false), (then, rare)])),
                Op::Loop { body, .. } => deeper(|| self.repeat(value, body)),
                Op::Read(_) if !self.is_wanted[value.index() + 1] => {}
                op if op.is_pure() && !self.is_wanted[value.index()] => {}
                _ => self.forwards(|this| this.node(value, node)),
            }
        }
    }

    /// The results that are wanted, with their indices, and the block that has them as parameters.
    fn landing(&mut self, value: Value) -> (Vec<usize>, Block) {
        let wanted = self.function.results(value).enumerate().filter(|(_, result)| self.is_wanted[result.index()]);
        let (indices, results): (Vec<_>, Vec<_>) = wanted.unzip();
        let block = self.block(&results);
        self.control(Control::Label(block));
        (indices, block)
    }

    fn choose(&mut self, value: Value, arms: [(RegionId, bool); 2]) {
        let (function, was_cold) = (self.function, self.is_cold);
        let (wanted, after) = self.landing(value);
        let [otherwise, then] = arms.map(|(region, rare)| {
            self.is_cold = was_cold || rare;
            self.jump(after, wanted.iter().map(|&index| function[region].yields[index]));
            self.region(region);
            self.start()
        });
        (self.is_cold, self.user) = (was_cold, value);
        self.branch(function[value].args[0], [then, otherwise]);
    }

    fn repeat(&mut self, value: Value, body: RegionId) {
        let function = self.function;
        let (repeat, next, results) = function.loop_yields(body);
        let carried: Vec<_> = (0..next.len())
            .filter(|&index| {
                !function.is_undefined(next[index]) || self.usage[function[body].params[index].index()].count > 0
            })
            .collect();
        let head = self.block(&carried.iter().map(|&index| function[body].params[index]).collect::<Vec<_>>());
        let (wanted, after) = self.landing(value);
        self.jump(after, wanted.iter().map(|&index| results[index]));
        let exit = self.start();
        self.jump(head, carried.iter().map(|&index| next[index]));
        let back = self.start();
        self.user = repeat;
        self.branch(repeat, [back, exit]);
        self.region(body);
        self.control(Control::Label(head));
        self.jump(head, carried.iter().map(|&index| function[value].args[index]));
    }

    fn node(&mut self, value: Value, node: &Node) {
        match node.op {
            Op::Read(transfer) => self.read(self.own(Value(value.0 + 1)), transfer, node),
            Op::Write(transfer) => self.write(transfer, node),
            Op::Update(op) => self.update(self.own(Value(value.0 + 1)), op, node),
            Op::Field(offset, element) => {
                let address = Address {
                    base: Some(self.register(node.args[0])),
                    displacement: offset as i32,
                    ..Address::default()
                };
                self.load_scalar(self.own(value), element, address);
            }
            Op::Fence => _ = self.emit(Mfence, &[]),
            Op::Invoke { preserving } => {
                let (code, frame) = (self.register(node.args[0]), self.register(node.args[1]));
                self.invoke(code, frame, preserving);
            }
            Op::Unary(Unary::NearestHalf) | Op::Convert(Convert::FromHalf | Convert::ToHalf) => {
                self.convert_half(value, node)
            }
            Op::Bits if !self.function.ty(node.args[0]).is_vector() => self.scalar(value, node),
            Op::Bits => self.mask_bits(value, node),
            _ if !node.ty.is_vector() => self.scalar(value, node),
            _ if node.ty.scalar == Scalar::Bool => self.mask(value, node),
            _ => self.vector(value, node),
        }
    }

    fn invoke(&mut self, code: VReg, frame: VReg, preserving: bool) {
        if preserving {
            let frame = [Arg::Use(frame, 8)];
            self.emit(Push_r64, &frame).then(Call_rm64, &[Arg::Use(code, 8)]).then(Pop_r64, &frame);
        } else {
            let call = self.control(Control::Call);
            call.require(Operand::reg_fixed_use(frame, RDI));
            call.require(Operand::reg_fixed_use(code, RAX));
            call.then(Call_rm64, &[Arg::Use(code, 8)]);
        }
    }
}

pub fn immediate(value: i64, bytes: u8) -> Arg {
    Arg::Immediate(if bytes == 8 { OpKind::Immediate32to64 } else { OpKind::Immediate32 }, value)
}
