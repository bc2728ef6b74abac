//! Comparisons of vectors, and operations on the masks that they give.

use super::control::Selector;
use super::program::*;
use super::scalar::{NO_CARRY, NOT_EQUAL};
use crate::ir::*;
use iced_x86::{Code::*, Mnemonic::*};
use regalloc2::{RegClass, VReg};

impl Selector<'_> {
    pub fn mask(&mut self, value: Value, node: &Node) {
        let (result, args) = (self.own(value), &node.args[..]);
        match node.op {
            Op::Compare(op) => self.compare(result, op, args, None),
            Op::Splat => self.splat_mask(result, args[0]),
            _ if self.is_512 => self.in_mask_registers(result, node),
            Op::Binary(op) => self.binary(value, op, args[0], args[1]),
            Op::Half { upper } => {
                self.shuffle(result, args[0], args[0], &[0, 0, 1, 1, 2, 2, 3, 3].map(|lane| lane + 4 * u8::from(upper)))
            }
            Op::Join => {
                let halves = [self.used(args[0]), self.source(args[1]), byte(0b10_00_10_00)];
                let mixed = self.compute(Vshufps, &halves);
                self.emit(VEX_Vpermq_ymm_ymmm256_imm8, &[Arg::Def(result, 32), mixed, byte(0b11_01_10_00)]);
            }
            op => unreachable!("{op} is not legal"),
        }
    }

    fn in_mask_registers(&mut self, result: VReg, node: &Node) {
        let (def, a, b) = (Arg::Def(result, 2), node.args[0], node.args[node.args.len() - 1]);
        let sides = [(a, b), (b, a)];
        let is_comparison =
            |&(side, _): &(Value, Value)| matches!(self.function[side].op, Op::Compare(_)) && self.is_private(side);
        let (code, args): (_, &[Arg]) = match node.op {
            Op::Half { .. } => (VEX_Kshiftrw_kr_kr_imm8, &[def, self.used(a), byte(8)]),
            Op::Join => (VEX_Kunpckbw_kr_kr_kr, &[def, self.used(b), self.used(a)]),
            Op::Binary(Binary::And) if let Some((comparison, mask)) = sides.into_iter().find(is_comparison) => {
                let Node { op: Op::Compare(op), ref args, .. } = self.function[comparison] else {
                    unreachable!("it is a comparison")
                };
                let mask = self.register(mask);
                return self.compare(result, op, args, Some(mask));
            }
            Op::Binary(Binary::And)
                if let Some((flipped, other)) =
                    sides.iter().find_map(|&(x, y)| Some((self.function.negated(x)?, y))) =>
            {
                (VEX_Kandnw_kr_kr_kr, &[def, self.used(flipped), self.used(other)])
            }
            Op::Binary(Binary::And) => (VEX_Kandw_kr_kr_kr, &[def, self.used(a), self.used(b)]),
            Op::Binary(Binary::Or) => (VEX_Korw_kr_kr_kr, &[def, self.used(a), self.used(b)]),
            Op::Binary(Binary::Xor) if self.function.constant(b) == Some(1) => (VEX_Knotw_kr_kr, &[def, self.used(a)]),
            Op::Binary(Binary::Xor) => (VEX_Kxorw_kr_kr_kr, &[def, self.used(a), self.used(b)]),
            op => unreachable!("{op} is not legal"),
        };
        self.emit(code, args);
    }

    fn splat_mask(&mut self, result: VReg, condition: Value) {
        let (ones, condition) = (self.temporary(RegClass::Int), self.register(condition));
        self.emit(Neg_rm32, &[Arg::Update(ones, condition, 4)]);
        if self.is_512 {
            self.emit(VEX_Kmovw_kr_r32, &[Arg::Def(result, 2), Arg::Use(ones, 4)]);
        } else {
            self.broadcast(result, Scalar::I32.lanes(8), Arg::Use(ones, 4));
        }
    }

    fn compare(&mut self, result: VReg, op: Compare, args: &[Value], mask: Option<VReg>) {
        use Compare::*;
        let ty = self.function.ty(args[0]);
        let pick = |mnemonics: [_; 2]| mnemonics[usize::from(ty.scalar.is_wide())];
        if !self.is_512 && !ty.scalar.is_float() {
            let (a, b) = if op == LtS { (args[1], args[0]) } else { (args[0], args[1]) };
            let (mnemonic, args) = (
                pick(if matches!(op, Eq | Ne) { [Vpcmpeqd, Vpcmpeqq] } else { [Vpcmpgtd, Vpcmpgtq] }),
                [self.used(a), self.source(b)],
            );
            if matches!(op, Eq | LtS) {
                self.compute_into(result, mnemonic, &args);
                return;
            }
            let args = [self.compute(mnemonic, &args), self.repeated(u64::MAX, ty)];
            self.compute_into(result, Vxorps, &args);
            return;
        }
        // The predicate, and that for swapped operands.
        let (mnemonics, predicates) = match op {
            Eq => ([Vpcmpd, Vpcmpq], [0, 0]),
            Ne => ([Vpcmpd, Vpcmpq], [4, 4]),
            LtS => ([Vpcmpd, Vpcmpq], [1, 6]),
            LeS => ([Vpcmpd, Vpcmpq], [2, 5]),
            LtU => ([Vpcmpud, Vpcmpuq], [1, 6]),
            LeU => ([Vpcmpud, Vpcmpuq], [2, 5]),
            FEq => ([Vcmpps, Vcmppd], [0, 0]),
            FNe => ([Vcmpps, Vcmppd], [4, 4]),
            FLt => ([Vcmpps, Vcmppd], [0x11, 0x1e]),
            FLe => ([Vcmpps, Vcmppd], [0x12, 0x1d]),
        };
        let (a, b) = self.ordered(true, args[0], args[1]);
        let args = [self.used(a), self.source(b), byte(predicates[usize::from(a != args[0])])];
        self.compute_into(result, pick(mnemonics), &args).under(mask, false);
    }

    /// Gives the condition that says that some lane is on.
    pub fn test_any(&mut self, mask: Value) -> u8 {
        let is_whole = self.function.ty(mask).lanes == self.full() / 4;
        let (either, both) = match (self.is_512, is_whole) {
            (true, true) => (VEX_Kortestw_kr_kr, VEX_Ktestw_kr_kr),
            (true, false) => (VEX_Kortestb_kr_kr, VEX_Ktestb_kr_kr),
            (false, _) => (VEX_Vtestps_ymm_ymmm256, VEX_Vtestps_ymm_ymmm256),
        };
        let (code, args, condition) = match (self.function.negated(mask), self.taken_in(Op::Binary(Binary::Or), mask)) {
            (Some(off), _) if self.is_512 => (either, [self.used(off); 2], NO_CARRY),
            (Some(off), _) => (both, [self.used(off), self.repeated(u64::MAX, Scalar::I32.lanes(8))], NO_CARRY),
            (_, Some(&[a, b])) if self.is_512 => (either, [self.used(a), self.used(b)], NOT_EQUAL),
            _ => (either, [self.used(mask); 2], NOT_EQUAL),
        };
        self.emit(code, &args);
        condition
    }

    pub fn mask_bits(&mut self, value: Value, node: &Node) {
        let codes = if self.is_512 {
            [VEX_Kmovb_r32_kr, VEX_Kmovw_r32_kr]
        } else {
            [VEX_Vmovmskpd_r32_ymm, VEX_Vmovmskps_r32_ymm]
        };
        let (is_whole, mask) = (self.function.ty(node.args[0]).lanes == self.full() / 4, self.used(node.args[0]));
        self.emit(codes[usize::from(is_whole)], &[Arg::Def(self.own(value), 4), mask]);
    }
}
