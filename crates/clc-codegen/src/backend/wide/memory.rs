//! Reads, writes, gathers, scatters and atomics.

use super::control::{RAX, Selector, immediate};
use super::program::*;
use super::scalar::widened;
use crate::ir::*;
use iced_x86::{Code::*, Mnemonic::*};
use regalloc2::{RegClass, VReg};

impl Selector<'_> {
    pub fn load_scalar(&mut self, result: VReg, element: Element, address: Address) {
        let code = match element {
            Element::S8 => Movsx_r32_rm8,
            Element::U8 => Movzx_r32_rm8,
            Element::S16 => Movsx_r32_rm16,
            Element::U16 => Movzx_r32_rm16,
            Element::I32 => Mov_r32_rm32,
            Element::I64 => Mov_r64_rm64,
            Element::F32 => self.sized([VEX_Vmovss_xmm_m32, EVEX_Vmovss_xmm_k1z_m32], 16),
            Element::F64 => self.sized([VEX_Vmovsd_xmm_m64, EVEX_Vmovsd_xmm_k1z_m64], 16),
        };
        self.emit(code, &[Arg::Def(result, element.size().max(4) as u8), Arg::Memory(address)]);
    }

    /// The register of a mask that is not known to be full.
    fn partial(&mut self, mask: Value) -> Option<VReg> {
        (self.function.constant(mask) != Some(1)).then(|| self.register(mask))
    }

    pub fn read(&mut self, result: VReg, transfer: Transfer, node: &Node) {
        let (element, ty) = (transfer.element, self.function.ty(node.args[1]).with(transfer.element.scalar()));
        if let Spread::Indexed(scale) = transfer.spread {
            return self.gather(Some(result), ty, scale, node);
        }
        let (address, mask, bytes) = (self.address(node.args[0]), self.partial(node.args[1]), self.bytes(ty));
        let mnemonic = match element {
            _ if !ty.is_vector() => return self.load_scalar(result, element, address),
            Element::S8 => Vpmovsxbd,
            Element::U8 => Vpmovzxbd,
            Element::S16 => Vpmovsxwd,
            Element::U16 => Vpmovzxwd,
            Element::I32 | Element::F32 => Vmovups,
            Element::I64 | Element::F64 => Vmovupd,
        };
        let (def, memory) = (Arg::Def(result, bytes), Arg::Memory(address));
        match mask {
            Some(mask) if !self.is_512 => self.emit(VEX_Vmaskmovps_ymm_ymm_m256, &[def, Arg::Use(mask, 32), memory]),
            _ => self.emit(self.code(mnemonic, bytes), &[def, memory]).under(mask, true),
        };
    }

    pub fn write(&mut self, transfer: Transfer, node: &Node) {
        let (element, value, ty) = (transfer.element, node.args[3], self.function.ty(node.args[3]));
        if let Spread::Indexed(scale) = transfer.spread {
            return self.gather(None, ty, scale, node);
        }
        let (memory, mask, size) =
            (Arg::Memory(self.address(node.args[0])), self.partial(node.args[1]), element.size() as u8);
        if let Some(bits) = self.function.constant(value).filter(|_| !ty.is_vector() && size == 4) {
            self.emit(Mov_rm32_imm32, &[memory, immediate(bits as i64, 4)]);
            return;
        }
        let (value, bytes) = (self.register(value), if ty.is_vector() { self.bytes(ty) } else { size });
        let code = match (ty.is_vector(), size) {
            (false, _) if element == Element::F32 => self.sized([VEX_Vmovss_m32_xmm, EVEX_Vmovss_m32_k1_xmm], 16),
            (false, _) if element == Element::F64 => self.sized([VEX_Vmovsd_m64_xmm, EVEX_Vmovsd_m64_k1_xmm], 16),
            (false, _) => [Mov_rm8_r8, Mov_rm16_r16, Mov_rm32_r32, Mov_rm64_r64][size.ilog2() as usize],
            (true, 1 | 2) if !self.is_512 => return self.write_narrow(memory, value, size),
            (true, 1 | 2) => self.code(if size == 1 { Vpmovdb } else { Vpmovdw }, bytes),
            (true, 4) => self.sized([VEX_Vmovups_xmmm128_xmm, EVEX_Vmovups_xmmm128_k1z_xmm], bytes),
            (true, _) => self.sized([VEX_Vmovupd_xmmm128_xmm, EVEX_Vmovupd_xmmm128_k1z_xmm], bytes),
        };
        match mask {
            Some(mask) if !self.is_512 => {
                self.emit(VEX_Vmaskmovps_m256_ymm_ymm, &[memory, Arg::Use(mask, 32), Arg::Use(value, 32)])
            }
            _ => self.emit(code, &[memory, Arg::Use(value, bytes)]).under(mask, false),
        };
    }

    fn write_narrow(&mut self, memory: Arg, value: VReg, size: u8) {
        let packed = Arg::Use(self.pack_narrow(value, size), 16);
        self.emit(if size == 1 { VEX_Vmovq_xmmm64_xmm } else { VEX_Vmovups_xmmm128_xmm }, &[memory, packed]);
    }

    /// Packs the low bytes within each half of an AVX2 register, and then puts the halves together.
    pub fn pack_narrow(&mut self, value: VReg, size: u8) -> VReg {
        let low_bytes = self.pool((0..32).map(|byte| (byte % 16 / size * 4 + byte % size) % 16).collect());
        let halves = self.compute(Vpshufb, &[Arg::Use(value, 32), Arg::Memory(low_bytes)]);
        let (order, packed) = (
            self.indices(if size == 1 { &[0, 4, 0, 0, 0, 0, 0, 0] } else { &[0, 1, 4, 5, 0, 0, 0, 0] }),
            self.temporary(RegClass::Vector),
        );
        self.emit(VEX_Vpermd_ymm_ymm_ymmm256, &[Arg::Def(packed, 32), Arg::Use(order, 32), halves]);
        packed
    }

    /// Without a result, it scatters. Either clears its mask, so it gets a copy.
    fn gather(&mut self, result: Option<VReg>, ty: Type, scale: u32, node: &Node) {
        let ((base, displacement), index_type, bytes) =
            (self.short_address(node.args[0]), self.function.ty(node.args[2]), self.bytes(ty));
        let index = Some((self.register(node.args[2]), self.bytes(index_type), scale as u8));
        let memory = Arg::Memory(Address { base: Some(self.register(base)), index, displacement, is_broadcast: false });
        let mnemonics = if result.is_some() {
            [Vgatherdps, Vgatherdpd, Vgatherqps, Vgatherqpd]
        } else {
            [Vscatterdps, Vscatterdpd, Vscatterqps, Vscatterqpd]
        };
        let code = self.code(
            mnemonics[2 * usize::from(index_type.scalar.is_wide()) + usize::from(ty.scalar.is_wide())],
            self.full(),
        );
        let mut mask = self.register(node.args[1]);
        let (copy, clear) = (self.temporary(mask.class()), self.code(Vxorps, 16));
        let Some(result) = result else {
            let value = self.used(node.args[3]);
            self.emit(VEX_Kmovw_kr_km16, &[Arg::Temporary(copy, 2), Arg::Use(mask, 2)])
                .then(code, &[memory, value])
                .under(Some(copy), false);
            return;
        };
        if !self.is_512 && bytes == 16 {
            let (order, narrow) = (self.indices(&[0, 2, 4, 6, 0, 0, 0, 0]), self.temporary(RegClass::Vector));
            self.emit(VEX_Vpermd_ymm_ymm_ymmm256, &[Arg::Def(narrow, 32), Arg::Use(order, 32), Arg::Use(mask, 32)]);
            mask = narrow;
        }
        let (is_512, early) = (self.is_512, Arg::Temporary(result, bytes));
        let copying = if is_512 { VEX_Kmovw_kr_km16 } else { VEX_Vmovups_ymm_ymmm256 };
        let instruction = self
            .emit(clear, &[Arg::Temporary(result, 16); 3])
            .then(copying, &[Arg::Temporary(copy, 32), Arg::Use(mask, 32)]);
        match is_512 {
            true => instruction.then(code, &[early, memory]).under(Some(copy), false),
            false => instruction.then(code, &[early, memory, Arg::Temporary(copy, bytes)]),
        };
    }

    pub fn update(&mut self, result: VReg, op: Atomic, node: &Node) {
        let bytes = self.bytes(self.function.ty(node.args[1]));
        let (memory, first, copy) =
            (Arg::Memory(self.address(node.args[0])), self.used(node.args[1]), widened(Mov_r32_rm32, bytes));
        let (code, old, operand) = match op {
            Atomic::CompareExchange => {
                (Cmpxchg_rm32_r32, Arg::Fixed(result, bytes, RAX), Some(self.used(node.args[2])))
            }
            Atomic::Exchange => (Xchg_rm32_r32, Arg::Temporary(result, bytes), None),
            _ => (Xadd_rm32_r32, Arg::Temporary(result, bytes), None),
        };
        self.emit(copy, &[old, first]).then(widened(code, bytes), &[memory, operand.unwrap_or(old)]).locked();
    }
}
