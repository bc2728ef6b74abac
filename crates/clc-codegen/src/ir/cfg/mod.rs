//! Builds a function from basic blocks and mutable variables, in any shape, irreducible ones too.
//!
//! A value may be used wherever its definition has certainly run. Constants may be used anywhere. Code after a
//! terminator goes to a block that nothing reaches. The last instruction of every reachable block must be a terminator.

mod loops;
mod structure;

use super::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(u32);

/// A mutable scalar. It reads as zero until it is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(Value);

/// An `I32` object and an `I64` byte offset into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub object: Value,
    pub offset: Value,
}

/// Values and variables are both registers here, and are told apart only by how often they are written.
enum Instruction {
    Copy { to: Value, from: Value },
    Node { op: Op, args: Values, first_result: Value, results: u32, location: Location },
}

#[derive(Default)]
enum Terminator {
    Jump(Block),
    Branch(Value, Block, Block),
    /// The function's results are in their variables.
    #[default]
    Return,
}

impl Terminator {
    fn targets(&self) -> impl Iterator<Item = usize> + use<> {
        let targets = match *self {
            Self::Jump(to) => [Some(to), None],
            Self::Branch(_, then, otherwise) => [Some(then), Some(otherwise)],
            Self::Return => [None, None],
        };
        targets.into_iter().flatten().map(|block| block.0 as usize)
    }
}

#[derive(Default)]
struct BasicBlock {
    instructions: Vec<Instruction>,
    terminator: Terminator,
    unroll: Unroll,
    is_rare: bool,
}

struct Register {
    ty: Scalar,
    constant: Option<Op>,
}

pub struct Builder {
    name: String,
    params: usize,
    results: Vec<Variable>,
    registers: Vec<Register>,
    blocks: Vec<BasicBlock>,
    current: Option<Block>,
    /// The location of the nodes to come.
    pub location: Location,
    pub inline: Inline,
}

impl Builder {
    const ENTRY: Block = Block(0);
    const EXIT: Block = Block(1);

    /// Starts in the entry block, which cannot be jumped to.
    pub fn new(name: &str, params: &[Scalar], results: &[Scalar]) -> Self {
        let mut builder = Self {
            name: name.to_owned(),
            params: params.len(),
            results: Vec::new(),
            registers: params.iter().map(|&ty| Register { ty, constant: None }).collect(),
            blocks: vec![BasicBlock::default(), BasicBlock::default()],
            current: Some(Self::ENTRY),
            location: Location::default(),
            inline: Inline::default(),
        };
        builder.results = results.iter().map(|&ty| builder.variable(ty)).collect();
        builder
    }

    /// Returns from the current block, if it is still open, with zeros as the results.
    pub fn finish(mut self) -> Function {
        self.jump(Self::EXIT);
        let forest = loops::Forest::new(&mut self);
        structure::structure(&self, &forest)
    }

    pub fn param(&self, index: usize) -> Value {
        Value::new(index)
    }

    pub fn ty(&self, value: Value) -> Scalar {
        self.registers[value.index()].ty
    }

    /// The bits of a value that was made by `constant`, `int` or `float`.
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        if let Some(Op::Const(bits)) = self.registers[value.index()].constant { Some(bits) } else { None }
    }

    fn register(&mut self, ty: Scalar, constant: Option<Op>) -> Value {
        cranecl_clc_frontend::headroom::before_adding(1, self.registers.len() * build::BYTES_PER_NODE);
        self.registers.push(Register { ty, constant });
        Value::new(self.registers.len() - 1)
    }

    fn push(&mut self, instruction: Instruction) {
        if let Some(block) = self.current {
            self.blocks[block.0 as usize].instructions.push(instruction);
        }
    }

    pub fn block(&mut self) -> Block {
        self.blocks.push(BasicBlock::default());
        Block(self.blocks.len() as u32 - 1)
    }

    /// Goes on in an empty block. If the current one is still open, it falls through to that block.
    pub fn switch_to(&mut self, block: Block) {
        self.jump(block);
        self.current = Some(block);
    }

    /// Attaches a hint to the loop that starts at `header`. Loops are tested at the bottom in the IR, so they come
    /// out best as `if (c) do { ... } while (c)`.
    pub fn hint_unroll(&mut self, header: Block, unroll: Unroll) {
        self.blocks[header.0 as usize].unroll = unroll;
    }

    /// Says that a branch seldom takes its first target, which is the current block.
    pub fn hint_rare(&mut self) {
        self.current.into_iter().for_each(|block| self.blocks[block.0 as usize].is_rare = true);
    }

    fn terminate(&mut self, terminator: Terminator) {
        if let Some(block) = self.current.take() {
            self.blocks[block.0 as usize].terminator = terminator;
        }
    }

    pub fn jump(&mut self, to: Block) {
        self.terminate(Terminator::Jump(to));
    }

    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block) {
        match self.as_constant(condition) {
            Some(0) => self.jump(otherwise),
            Some(_) => self.jump(then),
            None if then == otherwise => self.jump(then),
            None => self.terminate(Terminator::Branch(condition, then, otherwise)),
        }
    }

    /// Jumps to the case with the bits of `value`. The cases are distinct, and in any order.
    pub fn switch(&mut self, value: Value, cases: &[(u64, Block)], default: Block) {
        let ty = self.ty(value);
        let mut cases: Vec<_> = cases.iter().map(|&(bits, block)| (bits & ty.ones(), block)).collect();
        cases.sort_unstable_by_key(|case| case.0);
        self.bisect(value, &cases, default);
    }

    fn bisect(&mut self, value: Value, cases: &[(u64, Block)], default: Block) {
        let ty = self.ty(value);
        if cases.len() <= 3 {
            for &(bits, block) in cases {
                let (case, next) = (self.constant(ty, bits), self.block());
                let found = self.compare(Compare::Eq, value, case);
                self.branch(found, block, next);
                self.switch_to(next);
            }
            return self.jump(default);
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let (middle, low_block, high_block) = (self.constant(ty, high[0].0), self.block(), self.block());
        let is_low = self.compare(Compare::LtU, value, middle);
        self.branch(is_low, low_block, high_block);
        for (block, half) in [(low_block, low), (high_block, high)] {
            self.switch_to(block);
            self.bisect(value, half, default);
        }
    }

    pub fn ret(&mut self, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            self.set(self.results[index], value);
        }
        self.jump(Self::EXIT);
    }

    pub fn variable(&mut self, ty: Scalar) -> Variable {
        Variable(self.register(ty, None))
    }

    pub fn get(&mut self, variable: Variable) -> Value {
        let to = self.register(self.ty(variable.0), None);
        self.push(Instruction::Copy { to, from: variable.0 });
        to
    }

    pub fn set(&mut self, variable: Variable, value: Value) {
        debug_assert_eq!(self.ty(variable.0), self.ty(value));
        self.push(Instruction::Copy { to: variable.0, from: value });
    }

    /// Marks a declaration without an initialiser: the variable's value is indeterminate from here.
    pub fn forget(&mut self, variable: Variable) {
        let zero = self.constant(self.ty(variable.0), 0);
        self.set(variable, zero);
    }

    pub fn constant(&mut self, ty: Scalar, bits: u64) -> Value {
        self.register(ty, Some(Op::Const(bits & ty.ones())))
    }

    pub fn int(&mut self, ty: Scalar, value: i64) -> Value {
        self.constant(ty, value as u64)
    }

    pub fn float(&mut self, ty: Scalar, value: f64) -> Value {
        self.constant(ty, ty.float_bits(value))
    }

    /// Adds any node but an `If` or a `Loop`, with results of these types.
    pub fn node(&mut self, op: Op, args: &[Value], results: &[Scalar]) -> Values {
        let first_result = Value::new(self.registers.len());
        let values: Values = results.iter().map(|&ty| self.register(ty, None)).collect();
        let (results, location) = (results.len() as u32, self.location);
        self.push(Instruction::Node { op, args: args.into(), first_result, results, location });
        values
    }

    /// Adds a node with one result.
    pub fn op(&mut self, op: Op, args: &[Value], ty: Scalar) -> Value {
        self.node(op, args, &[ty])[0]
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.op(Op::Unary(op), &[a], self.ty(a))
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        debug_assert_eq!(self.ty(a), self.ty(b), "operands of {op:?}");
        self.op(Op::Binary(op), &[a, b], self.ty(a))
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        debug_assert_eq!(self.ty(a), self.ty(b), "operands of {op:?}");
        self.op(Op::Compare(op), &[a, b], Scalar::Bool)
    }

    pub fn convert(&mut self, op: Convert, a: Value, to: Scalar) -> Value {
        self.op(Op::Convert(op), &[a], to)
    }

    pub fn fma(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.op(Op::Fma, &[a, b, c], self.ty(a))
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        debug_assert_eq!((self.ty(condition), self.ty(then)), (Scalar::Bool, self.ty(otherwise)));
        self.op(Op::Select, &[condition, then, otherwise], self.ty(then))
    }

    /// Flips every bit of an integer or a `Bool`.
    pub fn not(&mut self, a: Value) -> Value {
        let ones = self.int(self.ty(a), -1);
        self.binary(Binary::Xor, a, ones)
    }

    /// Points at the start of an object. With `ObjectId::ANYWHERE` it is the null pointer.
    pub fn pointer_to(&mut self, object: ObjectId) -> Pointer {
        Pointer { object: self.register(Scalar::I32, Some(Op::Object(object))), offset: self.int(Scalar::I64, 0) }
    }

    /// For casting a pointer to an integer, storing it, and comparing or subtracting two.
    pub fn address(&mut self, pointer: Pointer) -> Value {
        self.op(Op::Address, &[pointer.object, pointer.offset], Scalar::I64)
    }

    /// For casting an integer to a pointer, and for one that was loaded.
    pub fn pointer_at(&mut self, address: Value) -> Pointer {
        let object = self.op(Op::ObjectOf, &[address], Scalar::I32);
        Pointer { object, offset: self.op(Op::OffsetOf, &[address], Scalar::I64) }
    }

    pub fn load(&mut self, from: Pointer, access: Access) -> Values {
        let types = [access.element.scalar(); 16];
        self.node(Op::Load(access), &[from.object, from.offset], &types[..access.count.into()])
    }

    pub fn store(&mut self, to: Pointer, access: Access, values: &[Value]) {
        let args: Values = [to.object, to.offset].iter().chain(values).copied().collect();
        self.node(Op::Store(access), &args, &[]);
    }

    pub fn atomic(&mut self, op: Atomic, at: Pointer, operands: &[Value]) -> Value {
        let ty = self.ty(operands[0]);
        let args: Values = [at.object, at.offset].iter().chain(operands).copied().collect();
        self.op(Op::Atomic(op, Access::new(Element::of(ty), 1)), &args, ty)
    }
}
