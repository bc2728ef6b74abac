//! Translates legalised IR to Cranelift's.
//!
//! Every vector is a whole register. A mask has all bits set in the lanes that are on, and two 32-bit lanes are the
//! low half of four.

use super::signature;
use crate::ir::*;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, BlockArg, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use smallvec::SmallVec;

struct Selector<'a, 'f> {
    cursor: &'a mut FuncCursor<'f>,
    function: &'a Function,
    values: Vec<Option<clif::Value>>,
    /// For ordinary calls, and for those that preserve every register.
    signatures: [clif::SigRef; 2],
    is_x86: bool,
    is_cold: bool,
}

pub fn select(cursor: &mut FuncCursor, function: &Function, frame: clif::Value, isa: &dyn TargetIsa) {
    let signatures = [isa.default_call_conv(), CallConv::PreserveAll]
        .map(|convention| cursor.func.import_signature(signature(convention)));
    let mut values = vec![None; function.nodes.len()];
    values[function[Function::BODY].params[0].index()] = Some(frame);
    Selector { cursor, function, values, signatures, is_x86: isa.name() == "x64", is_cold: false }
        .region(Function::BODY);
}

fn register(ty: Type) -> clif::Type {
    let lane = match ty.scalar {
        Scalar::Bool if ty.is_vector() => {
            if ty.lanes == 2 {
                types::I64
            } else {
                types::I32
            }
        }
        Scalar::Bool => types::I8,
        Scalar::I32 => types::I32,
        Scalar::I64 => types::I64,
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
    };
    if ty.is_vector() { filled(lane) } else { lane }
}

fn filled(lane: clif::Type) -> clif::Type {
    lane.by(128 / lane.bits()).expect("lanes fill a register")
}

fn memory() -> MemFlagsData {
    MemFlagsData::new().with_notrap()
}

impl<'f> Selector<'_, 'f> {
    fn ins(&mut self) -> clif::InsertBuilder<'_, &mut FuncCursor<'f>> {
        self.cursor.ins()
    }

    /// Constants are made where they are used, so that they need no register in between.
    fn get(&mut self, value: Value) -> clif::Value {
        let Node { op, ty, .. } = self.function[value];
        let (start, step) = match op {
            Op::Const(bits) if ty.scalar == Scalar::Bool && ty.is_vector() => (-(bits as i64), 0),
            Op::Const(bits) => (bits as i64, 0),
            Op::Ramp { start, step } => (start.into(), step.into()),
            Op::Undef => (0, 0),
            _ => return self.values[value.index()].expect("an operand is defined"),
        };
        match register(ty) {
            types::F32 => self.ins().f32const(Ieee32::with_bits(start as u32)),
            types::F64 => self.ins().f64const(Ieee64::with_bits(start as u64)),
            ty if ty.is_vector() => {
                let lane = |lane: u32| {
                    (start + i64::from(lane) * step).to_le_bytes().into_iter().take(ty.lane_bits() as usize / 8)
                };
                let bytes = self.cursor.func.dfg.constants.insert((0..ty.lane_count()).flat_map(lane).collect());
                self.ins().vconst(ty, bytes)
            }
            ty => self.ins().iconst(ty, start),
        }
    }

    fn block(&mut self, params: impl IntoIterator<Item = Value>) -> clif::Block {
        let block = self.cursor.func.dfg.make_block();
        for param in params {
            self.values[param.index()] =
                Some(self.cursor.func.dfg.append_block_param(block, register(self.function.ty(param))));
        }
        block
    }

    fn enter(&mut self, block: clif::Block) {
        self.cursor.insert_block(block);
        if self.is_cold {
            self.cursor.func.layout.set_cold(block);
        }
    }

    fn passed(&mut self, values: impl IntoIterator<Item = Value>) -> SmallVec<[BlockArg; 8]> {
        values.into_iter().map(|value| self.get(value).into()).collect()
    }

    fn region(&mut self, region: RegionId) {
        let function = self.function;
        for &value in &function[region].nodes {
            let node = &function[value];
            let result = match node.op {
                Op::If { then, otherwise, rare } => deeper(|| self.branch(value, [(then, rare), (otherwise, false)])),
                Op::Loop { body, .. } => deeper(|| self.repeat(value, body)),
                op if op.is_pure() => {
                    self.values[value.index()] = Some(self.pure(node));
                    None
                }
                _ => self.statement(node),
            };
            result.into_iter().for_each(|result| self.values[value.index() + 1] = Some(result));
        }
    }

    /// A comparison is made again beside what it decides, where it can stay in the flags.
    fn condition(&mut self, value: Value) -> clif::Value {
        let node = &self.function[value];
        if matches!(node.op, Op::Compare(_) | Op::Any) { self.pure(node) } else { self.get(value) }
    }

    /// Gives the condition, and the index of the target for when it holds.
    fn decider(&mut self, value: Value) -> (clif::Value, usize) {
        match self.function.negated(value) {
            Some(opposite) => (self.condition(opposite), 1),
            None => (self.condition(value), 0),
        }
    }

    fn branch(&mut self, value: Value, arms: [(RegionId, bool); 2]) -> Option<clif::Value> {
        let function = self.function;
        let used = || {
            (0..)
                .zip(function.results(value))
                .filter(|&(index, _)| arms.iter().any(|arm| !function.is_undefined(function[arm.0].yields[index])))
        };
        let (blocks, after) = (arms.map(|_| self.block([])), self.block(used().map(|used| used.1)));
        let (condition, first) = self.decider(function[value].args[0]);
        self.ins().brif(condition, blocks[first], &[], blocks[1 - first], &[]);
        let was_cold = self.is_cold;
        for ((region, rare), block) in arms.into_iter().zip(blocks) {
            self.is_cold = was_cold || rare;
            self.enter(block);
            self.region(region);
            let yields = self.passed(used().map(|used| function[region].yields[used.0]));
            self.ins().jump(after, &yields);
        }
        self.is_cold = was_cold;
        self.enter(after);
        None
    }

    fn repeat(&mut self, value: Value, body: RegionId) -> Option<clif::Value> {
        let function = self.function;
        let (repeat, next, results) = function.loop_yields(body);
        let first = self.passed(function[value].args.iter().copied());
        let blocks = [self.block(function[body].params.iter().copied()), self.block([])];
        self.ins().jump(blocks[0], &first);
        self.enter(blocks[0]);
        self.region(body);
        let passed = [self.passed(next.iter().copied()), SmallVec::new()];
        for (result, &yielded) in function.results(value).zip(results) {
            self.values[result.index()] = Some(self.get(yielded));
        }
        let (condition, first) = self.decider(repeat);
        self.ins().brif(condition, blocks[first], &passed[first], blocks[1 - first], &passed[1 - first]);
        self.enter(blocks[1]);
        None
    }

    fn address(&mut self, value: Value) -> (clif::Value, i32) {
        match self.function.displaced(value) {
            (Some(base), offset) if offset.unsigned_abs() < 1 << 30 => (self.get(base), offset as i32),
            _ => (self.get(value), 0),
        }
    }

    fn statement(&mut self, node: &Node) -> Option<clif::Value> {
        match node.op {
            Op::Read(Transfer { element, .. }) => {
                let address = self.address(node.args[0]);
                return Some(self.load(address, element, self.function.ty(node.args[1]).lanes));
            }
            Op::Write(Transfer { element, .. }) => self.store(node.args[0], element, node.args[3]),
            Op::Update(op) => return Some(self.update(op, node)),
            Op::Fence => drop(self.ins().fence()),
            Op::Invoke { preserving } => {
                let (signature, code, frame) =
                    (self.signatures[usize::from(preserving)], self.get(node.args[0]), self.get(node.args[1]));
                self.ins().call_indirect(signature, code, &[frame]);
            }
            op => unreachable!("{op} is not legal"),
        }
        None
    }

    fn update(&mut self, op: Atomic, node: &Node) -> clif::Value {
        let args: SmallVec<[_; 3]> = node.args.iter().map(|&arg| self.get(arg)).collect();
        let op = match op {
            Atomic::Exchange => AtomicRmwOp::Xchg,
            Atomic::CompareExchange => return self.ins().atomic_cas(memory(), args[0], args[1], args[2]),
            _ => AtomicRmwOp::Add,
        };
        let ty = register(self.function.ty(node.args[1]));
        self.ins().atomic_rmw(ty, memory(), op, args[0], args[1])
    }

    /// The integer type that holds all the lanes of a part of a register.
    fn part(element: Element, lanes: u8) -> Option<clif::Type> {
        clif::Type::int_with_byte_size(element.size() as u16 * u16::from(lanes)).filter(|ty| ty.bits() < 128)
    }

    fn load(&mut self, (base, offset): (clif::Value, i32), element: Element, lanes: u8) -> clif::Value {
        let ty = register(element.scalar().lanes(lanes.into()));
        let Some(part) = Self::part(element, lanes).filter(|part| part.bits() < ty.bits()) else {
            return self.ins().load(ty, memory(), base, offset);
        };
        let bits = self.ins().load(part, memory(), base, offset);
        if lanes == 1 {
            return if element.is_signed() { self.ins().sextend(ty, bits) } else { self.ins().uextend(ty, bits) };
        }
        let vector = self.ins().scalar_to_vector(filled(part), bits);
        let mut vector = self.cast(vector, filled(Self::part(element, 1).expect("an element is part of a register")));
        for _ in element.size().ilog2()..2 {
            vector = if element.is_signed() { self.ins().swiden_low(vector) } else { self.ins().uwiden_low(vector) };
        }
        self.cast(vector, ty)
    }

    fn store(&mut self, address: Value, element: Element, value: Value) {
        let ((base, offset), ty, mut value) = (self.address(address), self.function.ty(value), self.get(value));
        match Self::part(element, ty.lanes).filter(|part| part.bits() < register(ty).bits()) {
            Some(part) if ty.is_vector() => {
                let size = element.size() as u8;
                let packed =
                    self.shuffle_bytes(value, value, |byte| (byte / size * 4 + byte % size) % 16, filled(part));
                value = self.ins().extractlane(packed, 0);
            }
            Some(part) => value = self.ins().ireduce(part, value),
            None => {}
        }
        self.ins().store(memory(), value, base, offset);
    }

    fn cast(&mut self, value: clif::Value, to: clif::Type) -> clif::Value {
        let flags = MemFlagsData::new().with_endianness(clif::Endianness::Little);
        if self.cursor.func.dfg.value_type(value) == to { value } else { self.ins().bitcast(to, flags, value) }
    }

    fn shuffle_bytes(
        &mut self,
        a: clif::Value,
        b: clif::Value,
        source: impl Fn(u8) -> u8,
        ty: clif::Type,
    ) -> clif::Value {
        let pattern = self.cursor.func.dfg.immediates.push((0..16).map(source).collect());
        let [a, b] = [a, b].map(|operand| self.cast(operand, types::I8X16));
        let shuffled = self.ins().shuffle(a, b, pattern);
        self.cast(shuffled, ty)
    }

    fn shuffle(&mut self, a: clif::Value, b: clif::Value, lanes: &[u8], ty: clif::Type) -> clif::Value {
        let size = 16 / lanes.len() as u8;
        self.shuffle_bytes(a, b, |byte| lanes[usize::from(byte / size)] * size + byte % size, ty)
    }

    fn blend(&mut self, mask: clif::Value, a: clif::Value, b: clif::Value, ty: clif::Type) -> clif::Value {
        if !ty.is_vector() {
            return self.ins().select(mask, a, b);
        }
        let mask = self.cast(mask, ty);
        self.ins().bitselect(mask, a, b)
    }

    fn pure(&mut self, node: &Node) -> clif::Value {
        let (ty, from) = (register(node.ty), self.function.ty(node.args[0]));
        let a = if node.op == Op::Select && !from.is_vector() {
            self.condition(node.args[0])
        } else {
            self.get(node.args[0])
        };
        match node.op {
            Op::Binary(op) => return self.binary(op, a, node.args[1], ty),
            Op::Field(offset, element) => return self.load((a, offset as i32), element, 1),
            _ => {}
        }
        let [b, c] = [1, 2].map(|index| node.args.get(index).map_or(a, |&arg| self.get(arg)));
        let is_mask = node.ty.scalar == Scalar::Bool;
        match node.op {
            Op::Unary(op) => self.unary(op, a),
            Op::Compare(op) => self.compare(op, a, b),
            Op::Convert(op) => self.convert(op, a, from.scalar, ty),
            Op::Fma => self.ins().fma(a, b, c),
            Op::Select => self.blend(a, b, c, ty),
            Op::Splat if is_mask => {
                let one = self.ins().uextend(ty.lane_type(), a);
                let ones = self.ins().ineg(one);
                self.ins().splat(ty, ones)
            }
            Op::Splat => self.ins().splat(ty, a),
            Op::Extract(lane) => self.ins().extractlane(a, lane),
            Op::Insert(lane) => self.ins().insertlane(a, b, lane),
            Op::Half { upper } if is_mask => self.shuffle(a, a, if upper { &[2, 2, 3, 3] } else { &[0, 0, 1, 1] }, ty),
            Op::Half { upper: true } => self.shuffle(a, a, &[1, 1], ty),
            Op::Half { upper: false } => a,
            Op::Join => self.shuffle(a, b, if is_mask { &[0, 2, 4, 6] } else { &[0, 2] }, ty),
            Op::Shuffle(pattern) => self.shuffle(a, b, &self.function.patterns[pattern as usize], ty),
            // Testing the top bits is quicker than Cranelift's own test on x86.
            Op::Any if self.is_x86 => {
                let bits = self.ins().vhigh_bits(types::I32, a);
                self.ins().icmp_imm_u(IntCC::NotEqual, bits, 0)
            }
            Op::Any => self.ins().vany_true(a),
            Op::Bits => {
                let bits = if from.is_vector() { self.ins().vhigh_bits(types::I32, a) } else { a };
                self.ins().uextend(ty, bits)
            }
            op => unreachable!("{op} is not legal"),
        }
    }

    fn unary(&mut self, op: Unary, a: clif::Value) -> clif::Value {
        let ins = self.ins();
        match op {
            Unary::FNeg => ins.fneg(a),
            Unary::FAbs => ins.fabs(a),
            Unary::Sqrt => ins.sqrt(a),
            Unary::Floor => ins.floor(a),
            Unary::Ceil => ins.ceil(a),
            Unary::Trunc => ins.trunc(a),
            Unary::Nearest => ins.nearest(a),
            Unary::NearestHalf => unreachable!("{op:?} is not legal"),
            Unary::Clz => ins.clz(a),
            Unary::Popcount => ins.popcnt(a),
        }
    }

    fn binary(&mut self, op: Binary, a: clif::Value, second: Value, ty: clif::Type) -> clif::Value {
        let b = match &self.function[second] {
            &Node { op: Op::Const(count), .. } if op.shifts() => self.ins().iconst(types::I32, count as i64),
            Node { op: Op::Splat, args, .. } if op.shifts() => self.get(args[0]),
            _ => self.get(second),
        };
        let ins = self.ins();
        match op {
            Binary::Add => ins.iadd(a, b),
            Binary::Sub => ins.isub(a, b),
            Binary::Mul => ins.imul(a, b),
            Binary::MulHighS => ins.smulhi(a, b),
            Binary::MulHighU => ins.umulhi(a, b),
            Binary::DivS => ins.sdiv(a, b),
            Binary::DivU => ins.udiv(a, b),
            Binary::RemS => ins.srem(a, b),
            Binary::RemU => ins.urem(a, b),
            Binary::And => ins.band(a, b),
            Binary::Or => ins.bor(a, b),
            Binary::Xor => ins.bxor(a, b),
            Binary::Shl => ins.ishl(a, b),
            Binary::ShrS => ins.sshr(a, b),
            Binary::ShrU => ins.ushr(a, b),
            Binary::RotateLeft => ins.rotl(a, b),
            Binary::MinS => ins.smin(a, b),
            Binary::MinU => ins.umin(a, b),
            Binary::MaxS => ins.smax(a, b),
            Binary::MaxU => ins.umax(a, b),
            Binary::FAdd => ins.fadd(a, b),
            Binary::FSub => ins.fsub(a, b),
            Binary::FMul => ins.fmul(a, b),
            Binary::FDiv => ins.fdiv(a, b),
            Binary::FMin | Binary::FMax => {
                let is_first = if op == Binary::FMin {
                    ins.fcmp(FloatCC::LessThan, a, b)
                } else {
                    ins.fcmp(FloatCC::LessThan, b, a)
                };
                self.blend(is_first, a, b, ty)
            }
        }
    }

    fn compare(&mut self, op: Compare, a: clif::Value, b: clif::Value) -> clif::Value {
        let ins = self.ins();
        match op {
            Compare::Eq => ins.icmp(IntCC::Equal, a, b),
            Compare::Ne => ins.icmp(IntCC::NotEqual, a, b),
            Compare::LtS => ins.icmp(IntCC::SignedLessThan, a, b),
            Compare::LeS => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            Compare::LtU => ins.icmp(IntCC::UnsignedLessThan, a, b),
            Compare::LeU => ins.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
            Compare::FEq => ins.fcmp(FloatCC::Equal, a, b),
            Compare::FNe => ins.fcmp(FloatCC::NotEqual, a, b),
            Compare::FLt => ins.fcmp(FloatCC::LessThan, a, b),
            Compare::FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
        }
    }

    fn convert(&mut self, op: Convert, a: clif::Value, from: Scalar, ty: clif::Type) -> clif::Value {
        use Convert::*;
        match (op, ty.is_vector()) {
            (Bitcast, _) => self.cast(a, ty),
            (FromHalf | ToHalf, _) => unreachable!("{op:?} is not legal"),
            (SignExtend | ExtendSmall, false) => self.ins().sextend(ty, a),
            (SignExtend | ExtendSmall, true) => self.ins().swiden_low(a),
            (ZeroExtend, false) => self.ins().uextend(ty, a),
            (ZeroExtend, true) => self.ins().uwiden_low(a),
            (Narrow, false) => self.ins().ireduce(ty, a),
            (Narrow, true) => self.shuffle(a, a, &[0, 2, 0, 2], ty),
            (SignedToFloat, true) if ty == types::F64X2 => {
                let wide = self.ins().swiden_low(a);
                self.ins().fcvt_from_sint(ty, wide)
            }
            (SignedToFloat, _) => self.ins().fcvt_from_sint(ty, a),
            (UnsignedToFloat, _) => self.ins().fcvt_from_uint(ty, a),
            (FloatToSigned | Chop, true) if from.is_wide() => {
                let zeros = self.cursor.func.dfg.constants.insert([0; 16][..].into());
                let (wide, zeros) =
                    (self.ins().fcvt_to_sint_sat(types::I64X2, a), self.ins().vconst(types::I64X2, zeros));
                self.ins().snarrow(wide, zeros)
            }
            (Chop, true) if self.is_x86 => self.ins().x86_cvtt2dq(ty, a),
            (FloatToSigned | Chop, _) => self.ins().fcvt_to_sint_sat(ty, a),
            (FloatToUnsigned, _) => self.ins().fcvt_to_uint_sat(ty, a),
            (Resize, false) => {
                if from.is_wide() {
                    self.ins().fdemote(ty, a)
                } else {
                    self.ins().fpromote(ty, a)
                }
            }
            (Resize, true) => {
                if from.is_wide() {
                    self.ins().fvdemote(a)
                } else {
                    self.ins().fvpromote_low(a)
                }
            }
        }
    }
}
