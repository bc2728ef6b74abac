//! Scalar operations, and conditions in the flags.

use super::control::{RAX, RCX, RDX, Selector, immediate};
use super::operands::nth;
use super::program::*;
use crate::ir::*;
use iced_x86::{Code, Code::*, Mnemonic};
use regalloc2::{RegClass, VReg};

/// The conditions that x86 tests, by their numbers. Flipping the lowest bit negates one.
const BELOW: u8 = 2;
const NOT_BELOW: u8 = 3;
const EQUAL: u8 = 4;
pub const NOT_EQUAL: u8 = 5;
const NOT_ABOVE: u8 = 6;
const ABOVE: u8 = 7;
const NO_PARITY: u8 = 11;
const LESS: u8 = 12;
const NOT_LESS: u8 = 13;
const NOT_GREATER: u8 = 14;
const GREATER: u8 = 15;
pub const NO_CARRY: u8 = NOT_BELOW;

/// From the code for 4 bytes, that for this many.
pub fn widened(code: Code, bytes: u8) -> Code {
    nth(code, usize::from(bytes == 8))
}

impl Selector<'_> {
    fn small_constant(&self, value: Value) -> Option<i64> {
        let ty = self.function.ty(value).scalar;
        let bits = self.function.constant(value)?;
        Some(if ty == Scalar::Bool { bits as i64 } else { ty.signed(bits) })
            .filter(|&number| i32::try_from(number).is_ok())
    }

    /// Sets the flags, and gives the condition that holds if the value does. Whatever must come between this and the
    /// use of the flags leaves them alone.
    pub fn flags(&mut self, value: Value) -> u8 {
        let node = &self.function[value];
        if let Some(opposite) = self.function.negated(value) {
            return self.flags(opposite) ^ 1;
        }
        match node.op {
            Op::Compare(_) | Op::Any if self.is_near(value) => self.test(node),
            _ => {
                let value = self.used(value);
                self.emit(Test_rm32_r32, &[value, value]);
                NOT_EQUAL
            }
        }
    }

    fn test(&mut self, node: &Node) -> u8 {
        let Op::Compare(op) = node.op else { return self.test_any(node.args[0]) };
        let (a, b) = (node.args[0], node.args[1]);
        let (holds, swapped) = match op {
            Compare::Eq => (EQUAL, EQUAL),
            Compare::Ne => (NOT_EQUAL, NOT_EQUAL),
            Compare::LtS => (LESS, GREATER),
            Compare::LeS => (NOT_GREATER, NOT_LESS),
            Compare::LtU => (BELOW, ABOVE),
            Compare::LeU => (NOT_ABOVE, NOT_BELOW),
            _ => return self.compare_floats(op, a, b),
        };
        let is_swapped = self.small_constant(a).is_some();
        let (a, b) = if is_swapped { (b, a) } else { (a, b) };
        self.compare_integers(a, b);
        if is_swapped { swapped } else { holds }
    }

    fn compare_integers(&mut self, a: Value, b: Value) {
        let (bytes, a) = (self.bytes(self.function.ty(a)), self.used(a));
        let (code, b) = match self.small_constant(b) {
            Some(number) => (Cmp_rm32_imm32, immediate(number, bytes)),
            None => (Cmp_r32_rm32, Arg::Source(self.register(b), bytes)),
        };
        self.emit(widened(code, bytes), &[a, b]);
    }

    fn compare_floats(&mut self, op: Compare, a: Value, b: Value) -> u8 {
        let mnemonic = if self.function.ty(a).scalar.is_wide() { Mnemonic::Vucomisd } else { Mnemonic::Vucomiss };
        let args = [self.used(b), self.used(a)];
        self.emit(self.code(mnemonic, 16), &args);
        match op {
            Compare::FLt => ABOVE,
            Compare::FLe => NOT_BELOW,
            _ => {
                let [equal, ordered] = [0; 2].map(|_| Arg::Def(self.temporary(RegClass::Int), 1));
                self.emit(nth(Seto_rm8, EQUAL.into()), &[equal])
                    .then(nth(Seto_rm8, NO_PARITY.into()), &[ordered])
                    .then(Test_rm8_r8, &[equal, ordered]);
                if op == Compare::FEq { NOT_EQUAL } else { EQUAL }
            }
        }
    }

    fn move_if(&mut self, result: VReg, bytes: u8, condition: u8, then: VReg, otherwise: VReg) {
        let code = widened(nth(Cmovo_r32_rm32, 3 * usize::from(condition)), bytes);
        self.emit(code, &[Arg::Update(result, otherwise, bytes), Arg::Source(then, bytes)]);
    }

    /// Copies bits between an integer and a vector register.
    pub fn cross(&mut self, to: VReg, from: VReg, bytes: u8) {
        let codes = if to.class() == RegClass::Int {
            [VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm]
        } else {
            [VEX_Vmovd_xmm_rm32, EVEX_Vmovd_xmm_rm32]
        };
        self.emit(widened(self.sized(codes, 16), bytes), &[Arg::Def(to, bytes), Arg::Use(from, bytes)]);
    }

    pub fn scalar(&mut self, value: Value, node: &Node) {
        let (result, bytes) = (self.own(value), self.bytes(node.ty));
        match node.op {
            Op::Compare(_) | Op::Any => {
                let (condition, low) = (self.test(node), Arg::Def(result, 1));
                self.emit(nth(Seto_rm8, condition.into()), &[low]).then(Movzx_r32_rm8, &[Arg::Def(result, 4), low]);
            }
            Op::Select if node.ty.scalar.is_float() => {
                let [then, otherwise, chosen] = [0; 3].map(|_| self.temporary(RegClass::Int));
                for (bits, &arg) in [then, otherwise].into_iter().zip(&node.args[1..]) {
                    let float = self.register(arg);
                    self.cross(bits, float, bytes);
                }
                let condition = self.flags(node.args[0]);
                self.move_if(chosen, bytes, condition, then, otherwise);
                self.cross(result, chosen, bytes);
            }
            Op::Select => {
                let (then, otherwise, condition) =
                    (self.register(node.args[1]), self.register(node.args[2]), self.flags(node.args[0]));
                self.move_if(result, bytes, condition, then, otherwise);
            }
            Op::Convert(op) => self.convert_scalar(result, op, node),
            Op::Bits => self.convert_scalar(result, Convert::ZeroExtend, node),
            _ if node.ty.scalar.is_float() => self.vector(value, node),
            Op::Unary(op) => {
                let (code, a) =
                    (if op == Unary::Clz { Lzcnt_r32_rm32 } else { Popcnt_r32_rm32 }, self.source(node.args[0]));
                self.emit(widened(code, bytes), &[Arg::Def(result, bytes), a]);
            }
            Op::Binary(op) => self.integer(result, bytes, op, node.args[0], node.args[1]),
            op => unreachable!("{op} is not legal"),
        }
    }

    fn convert_scalar(&mut self, result: VReg, op: Convert, node: &Node) {
        use Mnemonic::*;
        let (from, bytes) = (self.function.ty(node.args[0]), self.bytes(node.ty));
        if op == Convert::Bitcast {
            let a = self.register(node.args[0]);
            return self.cross(result, a, bytes);
        }
        let (a, def) = (self.source(node.args[0]), Arg::Def(result, bytes));
        let mnemonic = match (op, node.ty.scalar.is_wide()) {
            (Convert::SignExtend | Convert::ExtendSmall, _) => {
                self.emit(Movsxd_r64_rm32, &[def, a]);
                return;
            }
            (Convert::ZeroExtend, _) => {
                self.emit(Mov_r32_rm32, &[Arg::Def(result, 4), a]);
                return;
            }
            (Convert::Chop, _) => {
                let code = self.code(if from.scalar.is_wide() { Vcvttsd2si } else { Vcvttss2si }, 16);
                self.emit(widened(code, bytes), &[def, a]);
                return;
            }
            (Convert::SignedToFloat, is_wide) => [Vcvtsi2ss, Vcvtsi2sd][usize::from(is_wide)],
            (Convert::UnsignedToFloat, is_wide) => [Vcvtusi2ss, Vcvtusi2sd][usize::from(is_wide)],
            (_, is_wide) => [Vcvtsd2ss, Vcvtss2sd][usize::from(is_wide)],
        };
        let code = widened(self.code(mnemonic, 16), if from.scalar.is_integer() { self.bytes(from) } else { 4 });
        // The rest of the register is kept, so it is cleared first, or this would wait for its last writer.
        let (early, clear) = (Arg::Temporary(result, 16), self.code(Vxorps, 16));
        self.emit(clear, &[early; 3]).then(code, &[early, early, a]);
    }

    fn integer(&mut self, result: VReg, bytes: u8, op: Binary, a: Value, b: Value) {
        use Binary::*;
        let (def, constant) = (Arg::Def(result, bytes), self.small_constant(b));
        let (code, args): (_, &[Arg]) = match (op, constant) {
            (Add, Some(number)) => {
                let address =
                    Address { base: Some(self.register(a)), displacement: number as i32, ..Address::default() };
                (Lea_r32_m, &[def, Arg::Memory(address)])
            }
            (Add, None) => (Lea_r32_m, &[def, Arg::Memory(self.sum(a, b))]),
            (Mul, Some(number)) => (Imul_r32_rm32_imm32, &[def, self.source(a), immediate(number, bytes)]),
            (RotateLeft, Some(count)) => {
                (VEX_Rorx_r32_rm32_imm8, &[def, self.source(a), byte(8 * i64::from(bytes) - count)])
            }
            (Shl | ShrS | ShrU, Some(count)) => {
                let code = if op == Shl {
                    Shl_rm32_imm8
                } else if op == ShrS {
                    Sar_rm32_imm8
                } else {
                    Shr_rm32_imm8
                };
                (code, &[Arg::Update(result, self.register(a), bytes), byte(count)])
            }
            (Shl | ShrS | ShrU, None) => {
                let code = if op == Shl {
                    VEX_Shlx_r32_rm32_r32
                } else if op == ShrS {
                    VEX_Sarx_r32_rm32_r32
                } else {
                    VEX_Shrx_r32_rm32_r32
                };
                (code, &[def, self.source(a), self.used(b)])
            }
            (And | Or | Xor, Some(number)) => {
                let code = if op == And {
                    And_rm32_imm32
                } else if op == Or {
                    Or_rm32_imm32
                } else {
                    Xor_rm32_imm32
                };
                (code, &[Arg::Update(result, self.register(a), bytes), immediate(number, bytes)])
            }
            (And | Or | Xor | Sub | Mul, _) => {
                let codes = [(And, And_r32_rm32), (Or, Or_r32_rm32), (Xor, Xor_r32_rm32), (Sub, Sub_r32_rm32)];
                let code = codes.into_iter().find(|entry| entry.0 == op).map_or(Imul_r32_rm32, |entry| entry.1);
                (code, &[Arg::Update(result, self.register(a), bytes), self.source(b)])
            }
            (MinS | MinU | MaxS | MaxU, _) => {
                let (a, b) = (self.register(a), self.register(b));
                self.emit(widened(Cmp_r32_rm32, bytes), &[Arg::Use(a, bytes), Arg::Use(b, bytes)]);
                let is_second = [(MinS, GREATER), (MinU, ABOVE), (MaxS, LESS)].into_iter().find(|entry| entry.0 == op);
                return self.move_if(result, bytes, is_second.map_or(BELOW, |entry| entry.1), b, a);
            }
            _ => return self.in_fixed_registers(result, bytes, op, a, b),
        };
        self.emit(widened(code, bytes), args);
    }

    fn in_fixed_registers(&mut self, result: VReg, bytes: u8, op: Binary, a: Value, b: Value) {
        use Binary::*;
        let (a, b, other, copy) =
            (self.used(a), self.used(b), self.temporary(RegClass::Int), widened(Mov_r32_rm32, bytes));
        if op == RotateLeft {
            let (early, count) = (Arg::Temporary(result, bytes), |bytes| Arg::Fixed(other, bytes, RCX));
            self.emit(copy, &[count(bytes), b])
                .then(copy, &[early, a])
                .then(widened(Rol_rm32_CL, bytes), &[early, count(1)]);
            return;
        }
        let (low, high) = if matches!(op, DivS | DivU) { (result, other) } else { (other, result) };
        let (low, high) = (Arg::Fixed(low, bytes, RAX), Arg::Fixed(high, 4, RDX));
        let instruction = self.emit(copy, &[low, a]).then(Xor_r32_rm32, &[high, high]);
        let code = match op {
            DivS | RemS => {
                instruction.then(widened(Cdq, bytes), &[]);
                Idiv_rm32
            }
            DivU | RemU => Div_rm32,
            MulHighS => Imul_rm32,
            _ => Mul_rm32,
        };
        instruction.then(widened(code, bytes), &[b]);
    }
}
