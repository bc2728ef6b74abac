//! Conversions of halves. The instructions take them side by side, where the IR has one in each 32-bit lane.

use super::control::Selector;
use super::program::*;
use crate::ir::*;
use iced_x86::{Code::Movzx_r32_rm16, Mnemonic::*};
use regalloc2::RegClass;

/// The immediate that ignores the thread's rounding mode.
const TO_NEAREST: i64 = 0;

impl Selector<'_> {
    pub fn convert_half(&mut self, value: Value, node: &Node) {
        let (result, a, bytes) = (self.own(value), node.args[0], self.bytes(node.ty));
        let halves =
            if node.op == Op::Convert(Convert::FromHalf) { self.gather_halves(a) } else { self.round_to_halves(a) };
        if node.ty.scalar.is_float() {
            self.emit(self.code(Vcvtph2ps, bytes), &[Arg::Def(result, bytes), halves]);
        } else if node.ty.is_vector() {
            self.emit(self.code(Vpmovzxwd, bytes), &[Arg::Def(result, bytes), halves]);
        } else if let Arg::Use(halves, _) = halves {
            let pair = self.temporary(RegClass::Int);
            self.cross(pair, halves, 4);
            self.emit(Movzx_r32_rm16, &[Arg::Def(result, 4), Arg::Use(pair, 2)]);
        }
    }

    fn round_to_halves(&mut self, floats: Value) -> Arg {
        let (halves, bytes) = (self.temporary(RegClass::Vector), self.bytes(self.function.ty(floats)));
        let unrounded = self.taken_in(Op::Unary(Unary::NearestHalf), floats).map_or(floats, |args| args[0]);
        let args = [Arg::Def(halves, bytes / 2), self.used(unrounded), byte(TO_NEAREST)];
        self.emit(self.code(Vcvtps2ph, bytes), &args);
        Arg::Use(halves, bytes / 2)
    }

    fn gather_halves(&mut self, words: Value) -> Arg {
        let ty = self.function.ty(words);
        if let Some(address) = self.read_from(words, 2..=2).filter(|_| ty.is_vector()) {
            return Arg::Memory(self.address(address));
        }
        let words = self.register(words);
        if ty.is_vector() && !self.is_512 {
            return Arg::Use(self.pack_narrow(words, 2), 16);
        }
        let halves = self.temporary(RegClass::Vector);
        if ty.is_vector() {
            self.emit(self.code(Vpmovdw, 64), &[Arg::Def(halves, 32), Arg::Use(words, 64)]);
        } else {
            self.cross(halves, words, 4);
        }
        Arg::Use(halves, self.bytes(ty) / 2)
    }
}
