//! Operations on vectors of numbers, and on floating-point scalars.

use super::control::Selector;
use super::program::*;
use crate::ir::*;
use iced_x86::{Code::*, Mnemonic, Mnemonic::*};
use regalloc2::{RegClass, VReg};

/// Of the mnemonics for packed floats, packed doubles, one float and one double, that for this type. Integers have
/// only the first two.
fn for_type(mnemonics: &[Mnemonic], ty: Type) -> Mnemonic {
    mnemonics[usize::from(ty.scalar.is_wide()) + if ty.is_vector() { 0 } else { 2 }]
}

fn binary_mnemonics(op: Binary) -> &'static [Mnemonic] {
    match op {
        Binary::Add => &[Vpaddd, Vpaddq],
        Binary::Sub => &[Vpsubd, Vpsubq],
        Binary::Mul => &[Vpmulld, Vpmullq],
        Binary::And => &[Vandps, Vandpd, Vandps, Vandpd],
        Binary::Or => &[Vorps, Vorpd],
        Binary::Xor => &[Vxorps, Vxorpd, Vxorps, Vxorpd],
        Binary::Shl => &[Vpsllvd, Vpsllvq],
        Binary::ShrS => &[Vpsravd, Vpsravq],
        Binary::ShrU => &[Vpsrlvd, Vpsrlvq],
        Binary::RotateLeft => &[Vprolvd, Vprolvq],
        Binary::MinS => &[Vpminsd, Vpminsq],
        Binary::MinU => &[Vpminud, Vpminuq],
        Binary::MaxS => &[Vpmaxsd, Vpmaxsq],
        Binary::MaxU => &[Vpmaxud, Vpmaxuq],
        Binary::FAdd => &[Vaddps, Vaddpd, Vaddss, Vaddsd],
        Binary::FSub => &[Vsubps, Vsubpd, Vsubss, Vsubsd],
        Binary::FMul => &[Vmulps, Vmulpd, Vmulss, Vmulsd],
        Binary::FDiv => &[Vdivps, Vdivpd, Vdivss, Vdivsd],
        Binary::FMin => &[Vminps, Vminpd, Vminss, Vminsd],
        Binary::FMax => &[Vmaxps, Vmaxpd, Vmaxss, Vmaxsd],
        op => unreachable!("{op:?} has no one instruction"),
    }
}

/// By the sign of the product and that of the addend, and then by the form: 132, 213 and 231.
#[rustfmt::skip]
const FUSED: [[[Mnemonic; 4]; 3]; 4] = [
    [[Vfmadd132ps, Vfmadd132pd, Vfmadd132ss, Vfmadd132sd], [Vfmadd213ps, Vfmadd213pd, Vfmadd213ss, Vfmadd213sd], [Vfmadd231ps, Vfmadd231pd, Vfmadd231ss, Vfmadd231sd]],
    [[Vfmsub132ps, Vfmsub132pd, Vfmsub132ss, Vfmsub132sd], [Vfmsub213ps, Vfmsub213pd, Vfmsub213ss, Vfmsub213sd], [Vfmsub231ps, Vfmsub231pd, Vfmsub231ss, Vfmsub231sd]],
    [[Vfnmadd132ps, Vfnmadd132pd, Vfnmadd132ss, Vfnmadd132sd], [Vfnmadd213ps, Vfnmadd213pd, Vfnmadd213ss, Vfnmadd213sd], [Vfnmadd231ps, Vfnmadd231pd, Vfnmadd231ss, Vfnmadd231sd]],
    [[Vfnmsub132ps, Vfnmsub132pd, Vfnmsub132ss, Vfnmsub132sd], [Vfnmsub213ps, Vfnmsub213pd, Vfnmsub213ss, Vfnmsub213sd], [Vfnmsub231ps, Vfnmsub231pd, Vfnmsub231ss, Vfnmsub231sd]],
];

impl Selector<'_> {
    /// An instruction on whole registers that gives a new one.
    pub fn compute(&mut self, mnemonic: Mnemonic, args: &[Arg]) -> Arg {
        let result = self.temporary(RegClass::Vector);
        self.compute_into(result, mnemonic, args);
        Arg::Use(result, self.full())
    }

    pub fn compute_into(&mut self, result: VReg, mnemonic: Mnemonic, args: &[Arg]) -> &mut Instruction {
        let args: smallvec::SmallVec<[_; 4]> = [Arg::Def(result, self.full())].iter().chain(args).copied().collect();
        self.emit(self.code(mnemonic, self.full()), &args)
    }

    /// Puts the operand that may be memory last.
    pub fn ordered(&self, commutes: bool, a: Value, b: Value) -> (Value, Value) {
        let prefers_memory = |value| (self.is_in_memory(value), !self.is_near(value));
        if commutes && prefers_memory(a) > prefers_memory(b) { (b, a) } else { (a, b) }
    }

    pub fn vector(&mut self, value: Value, node: &Node) {
        let (result, ty, args) = (self.own(value), node.ty, &node.args[..]);
        let (bytes, def) = (self.bytes(ty), Arg::Def(result, self.bytes(ty)));
        match node.op {
            Op::Unary(op) => self.unary(result, op, args[0], ty),
            Op::Binary(op) => self.binary(value, op, args[0], args[1]),
            Op::Fma => self.fused(result, args, ty),
            Op::Convert(op) => self.convert(result, op, args[0], ty),
            Op::Select => self.blend(result, args, ty),
            Op::Splat => {
                let scalar = match self.loaded_from(args[0]) {
                    Some(address) => Arg::Memory(self.address(address)),
                    None => self.used(args[0]),
                };
                self.broadcast(result, ty, scalar);
            }
            Op::Half { .. } => {
                let (code, whole) = (
                    if self.is_512 {
                        EVEX_Vextracti32x8_ymmm256_k1z_zmm_imm8
                    } else {
                        VEX_Vextracti128_xmmm128_ymm_imm8
                    },
                    self.used(args[0]),
                );
                self.emit(code, &[def, whole, byte(1)]);
            }
            Op::Join => {
                let code = match (self.is_512, bytes) {
                    (false, _) => VEX_Vinserti128_ymm_ymm_xmmm128_imm8,
                    (true, 32) => EVEX_Vinserti32x4_ymm_k1z_ymm_xmmm128_imm8,
                    (true, _) => EVEX_Vinserti32x8_zmm_k1z_zmm_ymmm256_imm8,
                };
                let args = [def, Arg::Use(self.register(args[0]), bytes), self.operand(args[1], false), byte(1)];
                self.emit(code, &args);
            }
            Op::Shuffle(pattern) => self.shuffle(result, args[0], args[1], &self.function.patterns[pattern as usize]),
            op => unreachable!("{op} is not legal"),
        }
    }

    pub fn broadcast(&mut self, result: VReg, ty: Type, mut scalar: Arg) {
        let (bytes, is_wide) = (self.bytes(ty), self.bytes(ty) / ty.lanes == 8);
        let mut code = self.code(if is_wide { Vpbroadcastq } else { Vpbroadcastd }, bytes);
        if let Arg::Use(integer, size) = scalar
            && integer.class() == RegClass::Int
        {
            if self.is_512 {
                code = self.sized(
                    [[EVEX_Vpbroadcastd_xmm_k1z_r32, EVEX_Vpbroadcastq_xmm_k1z_r64][usize::from(is_wide)]; 2],
                    bytes,
                );
            } else {
                let moved = self.temporary(RegClass::Vector);
                self.cross(moved, integer, size);
                scalar = Arg::Use(moved, 16);
            }
        }
        self.emit(code, &[Arg::Def(result, bytes), scalar]);
    }

    fn unary(&mut self, result: VReg, op: Unary, a: Value, ty: Type) {
        let (bytes, sign) = (self.bytes(ty), 1 << (ty.scalar.bits() - 1));
        let rounding: &[_] = if self.is_512 {
            &[Vrndscaleps, Vrndscalepd, Vrndscaless, Vrndscalesd]
        } else {
            &[Vroundps, Vroundpd, Vroundss, Vroundsd]
        };
        // The modes also keep the inexact flag from being set.
        let (mnemonics, last): (&[_], _) = match op {
            Unary::FNeg => (binary_mnemonics(Binary::Xor), Some(self.repeated(sign, ty))),
            Unary::FAbs => (binary_mnemonics(Binary::And), Some(self.repeated(!sign, ty))),
            Unary::Sqrt => (&[Vsqrtps, Vsqrtpd, Vsqrtss, Vsqrtsd], None),
            Unary::Nearest => (rounding, Some(byte(8))),
            Unary::Floor => (rounding, Some(byte(9))),
            Unary::Ceil => (rounding, Some(byte(10))),
            Unary::Trunc => (rounding, Some(byte(11))),
            Unary::NearestHalf => unreachable!("it is a conversion"),
            Unary::Clz => (&[Vplzcntd, Vplzcntq], None),
            Unary::Popcount => (&[Vpopcntd, Vpopcntq], None),
        };
        let (a, copies) = (self.used(a), if ty.is_vector() || matches!(op, Unary::FNeg | Unary::FAbs) { 1 } else { 2 });
        let args: Vec<_> =
            [Arg::Def(result, bytes)].into_iter().chain(std::iter::repeat_n(a, copies)).chain(last).collect();
        self.emit(self.code(for_type(mnemonics, ty), bytes), &args);
    }

    pub fn binary(&mut self, value: Value, op: Binary, a: Value, b: Value) {
        let (result, ty) = (self.own(value), self.function.ty(value));
        let (a, b) = self.ordered(op.commutes(), a, b);
        let mut mnemonics =
            binary_mnemonics(if matches!(op, Binary::MulHighS | Binary::MulHighU) { Binary::Mul } else { op });
        let (a, b) = match (op, self.function.constant(b)) {
            (Binary::MulHighS | Binary::MulHighU, _) => {
                return self.multiply_high(result, if op == Binary::MulHighS { Vpmuldq } else { Vpmuludq }, a, b);
            }
            (Binary::And | Binary::Or | Binary::Xor, _) if self.is_512 && self.ternary_logic(value) => return,
            (Binary::Mul, _)
                if ty.scalar.is_wide()
                    && [a, b].iter().all(|&factor| self.function.possible_bits(factor, 2) >> 32 == 0) =>
            {
                mnemonics = &[Vpmuludq; 2];
                let [a, b] = [a, b].map(|factor| {
                    self.function
                        .with_constant(Binary::And, factor)
                        .filter(|and| and.1 == 0xffff_ffff)
                        .map_or(factor, |and| and.0)
                });
                (self.used(a), self.source(b))
            }
            (Binary::Mul, _) if ty.scalar.is_wide() && !self.is_512 => return self.multiply_long(result, a, b),
            (_, Some(count)) if op.shifts() => {
                mnemonics = match op {
                    Binary::Shl => &[Vpslld, Vpsllq],
                    Binary::ShrS => &[Vpsrad, Vpsraq],
                    Binary::ShrU => &[Vpsrld, Vpsrlq],
                    _ => &[Vprold, Vprolq],
                };
                (self.used(a), byte(count as i64))
            }
            (Binary::And, _)
                if let Some((flipped, other)) =
                    [(a, b), (b, a)].iter().find_map(|&(x, y)| Some((self.function.negated(x)?, y))) =>
            {
                mnemonics = &[Vandnps, Vandnpd];
                (self.used(flipped), self.source(other))
            }
            _ => (self.used(a), self.source(b)),
        };
        let bytes = self.bytes(ty);
        self.emit(self.code(for_type(mnemonics, ty), bytes), &[Arg::Def(result, bytes), a, b]);
    }

    fn multiply_high(&mut self, result: VReg, multiply: Mnemonic, a: Value, b: Value) {
        let (is_same_in_all, a, b) =
            (matches!(self.function[b].op, Op::Const(_) | Op::Splat), self.used(a), self.used(b));
        let odd_a = self.compute(Vpsrlq, &[a, byte(32)]);
        let odd_b = if is_same_in_all { b } else { self.compute(Vpsrlq, &[b, byte(32)]) };
        let (even, odd) = (self.compute(multiply, &[a, b]), self.compute(multiply, &[odd_a, odd_b]));
        let high = self.compute(Vshufps, &[even, odd, byte(0b11_01_11_01)]);
        self.compute_into(result, Vpshufd, &[high, byte(0b11_01_10_00)]);
    }

    fn multiply_long(&mut self, result: VReg, a: Value, b: Value) {
        let (a, b) = (self.used(a), self.used(b));
        let crossed = [(a, b), (b, a)].map(|(x, y)| {
            let high = self.compute(Vpsrlq, &[x, byte(32)]);
            self.compute(Vpmuludq, &[high, y])
        });
        let crossed = self.compute(Vpaddq, &crossed);
        let parts = [self.compute(Vpsllq, &[crossed, byte(32)]), self.compute(Vpmuludq, &[a, b])];
        self.compute_into(result, Vpaddq, &parts);
    }

    /// The truth table of a tree of logic over at most three leaves, and how many operations it takes in.
    fn truth_table(&self, value: Value, levels: u32, leaves: &mut Vec<Value>) -> Option<(u8, u32)> {
        let node = &self.function[value];
        if let Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor)) = node.op
            && levels > 0
            && (value == self.user || self.is_private(value) || self.function.negated(value).is_some())
        {
            let known = leaves.len();
            for depths in [[levels - 1; 2], [0, levels - 1], [levels - 1, 0]] {
                if let [Some(a), Some(b)] = [0, 1].map(|side| self.truth_table(node.args[side], depths[side], leaves)) {
                    return Some((evaluate::binary(op, Scalar::I32, a.0.into(), b.0.into()) as u8, a.1 + b.1 + 1));
                }
                leaves.truncate(known);
            }
        }
        if self.function.constant(value) == Some(node.ty.scalar.ones()) {
            return Some((u8::MAX, 0));
        }
        if !leaves.contains(&value) {
            leaves.push(value);
        }
        Some((*[0xf0, 0xcc, 0xaa].get(leaves.iter().position(|&leaf| leaf == value)?)?, 0))
    }

    fn ternary_logic(&mut self, value: Value) -> bool {
        let mut leaves = Vec::new();
        if self.truth_table(value, 3, &mut leaves).is_none_or(|(_, operations)| operations < 2) || leaves.is_empty() {
            return false;
        }
        // The first is overwritten, and the last may be memory.
        leaves.sort_by_key(|&leaf| (self.is_in_memory(leaf), !self.is_private(leaf)));
        let count = leaves.len();
        let Some((table, _)) = self.truth_table(value, 3, &mut leaves).filter(|_| leaves.len() == count) else {
            return false;
        };
        let (ty, first) = (self.function.ty(value), self.register(leaves[0]));
        let second = leaves.get(1).map_or(Arg::Use(first, 64), |&leaf| self.used(leaf));
        let third = leaves.get(2).map_or(second, |&leaf| self.source(leaf));
        let args = [Arg::Update(self.own(value), first, 64), second, third, byte(table)];
        self.emit(self.code(for_type(&[Vpternlogd, Vpternlogq], ty), 64), &args);
        true
    }

    fn fused(&mut self, result: VReg, args: &[Value], ty: Type) {
        let mut signs = 0;
        let [a, b, c] = [(0, 2), (1, 2), (2, 1)].map(|(index, sign)| match &self.function[args[index]] {
            node if node.op == Op::Unary(Unary::FNeg) && self.is_near(args[index]) => (signs ^= sign, node.args[0]).1,
            _ => args[index],
        });
        let (a, b) = self.ordered(true, a, b);
        let (a, b) = if !self.is_private(a) && self.is_private(b) && !self.is_in_memory(b) { (b, a) } else { (a, b) };
        let keeps_sum = !self.is_in_memory(c) && (self.is_private(c) || !self.is_private(a));
        let (form, [first, second, third]) = match (keeps_sum, self.is_in_memory(b) && !self.is_in_memory(c)) {
            (true, _) => (2, [c, a, b]),
            (false, true) => (0, [a, c, b]),
            (false, false) => (1, [a, b, c]),
        };
        let args = [Arg::Update(result, self.register(first), self.bytes(ty)), self.used(second), self.source(third)];
        self.emit(self.code(for_type(&FUSED[signs][form], ty), self.bytes(ty)), &args);
    }

    fn convert(&mut self, result: VReg, op: Convert, a: Value, ty: Type) {
        let from = self.function.ty(a);
        let mnemonics = match op {
            Convert::SignExtend | Convert::ExtendSmall => [Vpmovsxdq; 4],
            Convert::ZeroExtend => [Vpmovzxdq; 4],
            Convert::Narrow => {
                return self.shuffle(
                    result,
                    a,
                    a,
                    &[0, 2, 4, 6, 8, 10, 12, 14].repeat(2)[..usize::from(self.full() / 4)],
                );
            }
            Convert::SignedToFloat => [Vcvtdq2ps, Vcvtdq2pd, Vcvtqq2ps, Vcvtqq2pd],
            Convert::UnsignedToFloat => [Vcvtudq2ps, Vcvtudq2pd, Vcvtuqq2ps, Vcvtuqq2pd],
            Convert::Chop => [Vcvttps2dq, Vcvttps2qq, Vcvttpd2dq, Vcvttpd2qq],
            Convert::Resize => [Vcvtps2pd, Vcvtps2pd, Vcvtpd2ps, Vcvtpd2ps],
            op => unreachable!("{op:?} is not legal"),
        };
        let mnemonic = mnemonics[2 * usize::from(from.scalar.is_wide()) + usize::from(ty.scalar.is_wide())];
        let args = [Arg::Def(result, self.bytes(ty)), self.operand(a, false)];
        self.emit(self.code(mnemonic, self.full()), &args);
    }

    fn blend(&mut self, result: VReg, args: &[Value], ty: Type) {
        let (mask, is_zero) = (self.register(args[0]), |value| self.function.constant(value) == Some(0));
        let (is_first_zero, is_second_zero) = (is_zero(args[1]), is_zero(args[2]));
        if self.is_512 && is_second_zero {
            let chosen = self.operand(args[1], false);
            self.compute_into(result, for_type(&[Vmovups, Vmovupd], ty), &[chosen]).under(Some(mask), true);
        } else if self.is_512 {
            let args = [self.used(args[2]), self.source(args[1])];
            self.compute_into(result, for_type(&[Vblendmps, Vblendmpd], ty), &args).under(Some(mask), false);
        } else if is_first_zero || is_second_zero {
            let args = [Arg::Use(mask, 32), self.source(args[1 + usize::from(is_first_zero)])];
            self.compute_into(result, if is_first_zero { Vandnps } else { Vandps }, &args);
        } else {
            let args = [self.used(args[2]), self.source(args[1]), Arg::Use(mask, 32)];
            self.compute_into(result, Vblendvps, &args);
        }
    }

    /// A register with the number of a 32-bit lane in each.
    pub fn indices(&mut self, lanes: &[u8]) -> VReg {
        let (indices, table) =
            (self.temporary(RegClass::Vector), self.pool(lanes.iter().flat_map(|&lane| [lane, 0, 0, 0]).collect()));
        self.compute_into(indices, Vmovups, &[Arg::Memory(table)]);
        indices
    }

    pub fn shuffle(&mut self, result: VReg, a: Value, b: Value, pattern: &[u8]) {
        let (bytes, count) = (self.full(), self.full() / 4);
        let each = count / pattern.len() as u8;
        let lanes: Vec<_> = pattern.iter().flat_map(|&lane| lane * each..(lane + 1) * each).collect();
        let picks = lanes[..4].iter().rev().fold(0, |bits, lane| bits << 2 | lane & 3);
        let within_quarters =
            (0..count).map(|lane| (lane & 2) / 2 * count + (lane & !3) + (picks >> (lane % 4 * 2) & 3));
        if within_quarters.eq(lanes.iter().copied()) {
            let args = [self.used(a), self.operand(b, false), byte(picks)];
            self.compute_into(result, Vshufps, &args);
            return;
        }
        let (indices, permute) = (
            self.indices(&lanes),
            if self.is_512 { EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32 } else { VEX_Vpermd_ymm_ymm_ymmm256 },
        );
        let permuted = |this: &mut Self, result, source| {
            let args = [Arg::Def(result, bytes), Arg::Use(indices, bytes), this.operand(source, false)];
            this.emit(permute, &args);
            Arg::Use(result, bytes)
        };
        if a == b || lanes.iter().all(|&lane| lane < count) {
            permuted(self, result, a);
        } else if self.is_512 {
            let args = [Arg::Update(result, indices, bytes), self.used(a), self.operand(b, false)];
            self.emit(self.code(Vpermi2d, bytes), &args);
        } else {
            let [a, b] = [a, b].map(|source| {
                let part = self.temporary(RegClass::Vector);
                permuted(self, part, source)
            });
            let from_second = lanes.iter().rev().fold(0, |bits, &lane| bits << 1 | i64::from(lane >= count));
            self.compute_into(result, Vpblendd, &[a, b, byte(from_second)]);
        }
    }
}
