//! Turns values into operands: registers, addresses, entries of the constant pool, and loads that are taken in.

use super::control::{Selector, immediate};
use super::program::*;
use crate::ir::*;
use iced_x86::{Code, Code::*, EncodingKind, Mnemonic, OpKind};
use regalloc2::{RegClass, VReg};
use std::sync::LazyLock;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub count: u32,
    /// Nodes with the same number have no branch and no write between them.
    stretch: u32,
    /// The body of the innermost loop around it.
    home: RegionId,
}

impl Usage {
    pub fn of(function: &Function) -> Vec<Self> {
        let mut usage = vec![Self::default(); function.nodes.len()];
        Self::visit(function, Function::BODY, Function::BODY, &mut 0, &mut usage);
        usage
    }

    fn visit(function: &Function, region: RegionId, home: RegionId, stretch: &mut u32, usage: &mut [Self]) {
        *stretch += 1;
        function[region].params.iter().for_each(|param| usage[param.index()].home = home);
        for &value in &function[region].nodes {
            let node = &function[value];
            node.args.iter().for_each(|arg| usage[arg.index()].count += 1);
            function
                .results(value)
                .chain([value])
                .for_each(|value| usage[value.index()] = Self { count: 0, stretch: *stretch, home });
            for inner in node.op.regions() {
                deeper(|| {
                    Self::visit(
                        function,
                        inner,
                        if matches!(node.op, Op::Loop { .. }) { inner } else { home },
                        stretch,
                        usage,
                    )
                });
            }
            *stretch += u32::from(!node.op.is_pure() && !matches!(node.op, Op::Read(_)));
        }
        function[region].yields.iter().for_each(|value| usage[value.index()].count += 1);
    }
}

/// The codes of one instruction for its sizes follow one another.
pub fn nth(code: Code, later: usize) -> Code {
    Code::try_from(code as usize + later).expect("the code exists")
}

/// The first VEX and EVEX code of each mnemonic.
static FIRST_CODES: LazyLock<Vec<[Code; 2]>> = LazyLock::new(|| {
    let mut first = vec![[INVALID; 2]; Mnemonic::values().len()];
    for code in Code::values().rev() {
        if let Some(index) = [EncodingKind::VEX, EncodingKind::EVEX].iter().position(|&kind| kind == code.encoding()) {
            first[code.mnemonic() as usize][index] = code;
        }
    }
    first
});

impl<'a> Selector<'a> {
    /// The code of a vector instruction whose widest operand has this many bytes.
    pub fn code(&self, mnemonic: Mnemonic, bytes: u8) -> Code {
        let first = FIRST_CODES[mnemonic as usize][usize::from(self.is_512)];
        self.sized([first; 2], bytes)
    }

    /// The same, from the VEX and the EVEX code for 16 bytes.
    pub fn sized(&self, codes: [Code; 2], bytes: u8) -> Code {
        nth(codes[usize::from(self.is_512)], (bytes / 16).max(1).ilog2() as usize)
    }

    /// The bytes of a whole vector register.
    pub fn full(&self) -> u8 {
        self.program.vector_bytes as u8
    }

    pub fn bytes(&self, ty: Type) -> u8 {
        match ty.scalar {
            Scalar::Bool if ty.is_vector() => self.full(),
            Scalar::Bool => 4,
            _ => ty.bytes() as u8,
        }
    }

    fn class(&self, ty: Type) -> RegClass {
        match ty.scalar {
            Scalar::Bool if ty.is_vector() && self.is_512 => MASK,
            scalar if ty.is_vector() || scalar.is_float() => RegClass::Vector,
            _ => RegClass::Int,
        }
    }

    pub fn temporary(&mut self, class: RegClass) -> VReg {
        self.program.registers += 1;
        VReg::new(self.program.registers - 1, class)
    }

    /// The register that a node defines.
    pub fn own(&self, value: Value) -> VReg {
        VReg::new(value.index(), self.class(self.function.ty(value)))
    }

    /// The value whose register holds this one as well.
    pub fn underlying(&self, mut value: Value) -> Value {
        loop {
            let node = &self.function[value];
            match node.op {
                Op::Convert(Convert::Bitcast) if node.ty.is_vector() => {}
                Op::Convert(Convert::Narrow) if !node.ty.is_vector() => {}
                Op::Half { upper: false } if self.is_512 || node.ty.scalar != Scalar::Bool => {}
                _ => return value,
            }
            value = node.args[0];
        }
    }

    pub fn register(&mut self, value: Value) -> VReg {
        let value = self.underlying(value);
        let Node { op, ty, .. } = self.function[value];
        if !op.is_constant() {
            self.is_wanted[value.index()] = true;
            return self.own(value);
        }
        let (register, bytes) = (self.temporary(self.class(ty)), self.bytes(ty));
        let bits = self.function.constant(value).unwrap_or(0);
        match register.class() {
            RegClass::Int => self.set_integer(register, bits),
            MASK => {
                _ = self
                    .emit(if bits == 0 { VEX_Kxorw_kr_kr_kr } else { VEX_Kxnorw_kr_kr_kr }, &[Arg::Def(register, 2); 3])
            }
            _ if matches!(op, Op::Const(0) | Op::Undef) => {
                _ = self.emit(self.code(Mnemonic::Vxorps, 16), &[Arg::Def(register, 16); 3])
            }
            _ => match self.pooled(value, true) {
                address if address.is_broadcast => {
                    self.broadcast(register, ty, Arg::Memory(Address { is_broadcast: false, ..address }))
                }
                address => {
                    _ = self
                        .emit(self.code(Mnemonic::Vmovups, bytes), &[Arg::Def(register, bytes), Arg::Memory(address)])
                }
            },
        }
        register
    }

    /// It leaves the flags alone.
    pub fn set_integer(&mut self, register: VReg, bits: u64) {
        let (code, args) = match (u32::try_from(bits), i32::try_from(bits as i64)) {
            (Ok(_), _) => (Mov_r32_imm32, [Arg::Def(register, 4), immediate(bits as i64, 4)]),
            (_, Ok(_)) => (Mov_rm64_imm32, [Arg::Def(register, 8), immediate(bits as i64, 8)]),
            _ => (Mov_r64_imm64, [Arg::Def(register, 8), Arg::Immediate(OpKind::Immediate64, bits as i64)]),
        };
        self.emit(code, &args);
    }

    pub fn used(&mut self, value: Value) -> Arg {
        Arg::Use(self.register(value), self.bytes(self.function.ty(value)))
    }

    pub fn pool(&mut self, bytes: Vec<u8>) -> Address {
        let pool = &mut self.program.pool;
        let displacement = *self.constants.entry(bytes).or_insert_with_key(|bytes| {
            pool.resize(pool.len().next_multiple_of(bytes.len()), 0);
            pool.extend(bytes);
            (pool.len() - bytes.len()) as i32
        });
        Address { displacement, ..Address::default() }
    }

    /// A whole register of these bits, for an instruction whose lanes are of this type.
    pub fn repeated(&mut self, bits: u64, ty: Type) -> Arg {
        Arg::Memory(self.pool_lanes(bits as i64, 0, ty, true))
    }

    fn pool_lanes(&mut self, start: i64, step: i64, ty: Type, may_broadcast: bool) -> Address {
        let is_broadcast = may_broadcast && self.is_512 && step == 0 && ty.is_vector();
        let size = usize::from(self.bytes(ty) / ty.lanes);
        let lanes = if is_broadcast { 1 } else { usize::from(self.bytes(ty).max(16)) / size };
        let bytes = (0..lanes as i64).flat_map(|lane| (start + lane * step).to_le_bytes().into_iter().take(size));
        Address { is_broadcast, ..self.pool(bytes.collect()) }
    }

    fn pooled(&mut self, constant: Value, may_broadcast: bool) -> Address {
        let Node { op, ty, .. } = self.function[constant];
        let (start, step) = match op {
            Op::Const(on) if ty.scalar == Scalar::Bool => (-(on as i64), 0),
            Op::Const(bits) => (bits as i64, 0),
            Op::Ramp { start, step } => (start.into(), step.into()),
            _ => (0, 0),
        };
        self.pool_lanes(start, step, ty, may_broadcast)
    }

    /// Whether a value is in the same loop as the present node, so that using its operands instead costs no register.
    pub fn is_near(&self, value: Value) -> bool {
        self.usage[value.index()].home == self.usage[self.user.index()].home
    }

    /// Whether only the present node needs a value.
    pub fn is_private(&self, value: Value) -> bool {
        self.usage[value.index()].count == 1 && self.is_near(value) && !self.function[value].op.is_constant()
    }

    /// The operands of a value that only the present node needs, if it is this operation.
    pub fn taken_in(&self, op: Op, value: Value) -> Option<&'a [Value]> {
        (self.function[value].op == op && self.is_private(value)).then(|| &self.function[value].args[..])
    }

    /// The address of a plain load that the present node can do itself.
    pub fn loaded_from(&self, value: Value) -> Option<Value> {
        self.read_from(value, 4..=8)
    }

    /// The same, for elements of these sizes.
    pub fn read_from(&self, value: Value, sizes: std::ops::RangeInclusive<u64>) -> Option<Value> {
        let read = &self.function[Value(value.0.checked_sub(1)?)];
        let is_plain =
            matches!(read.op, Op::Read(transfer) if transfer.is_dense() && sizes.contains(&transfer.element.size()));
        let is_close =
            self.is_private(value) && self.usage[value.index()].stretch == self.usage[self.user.index()].stretch;
        (is_plain && is_close && self.function.constant(read.args[1]) == Some(1)).then(|| read.args[0])
    }

    fn broadcast_from(&self, value: Value) -> Option<Value> {
        self.loaded_from(self.taken_in(Op::Splat, value).filter(|_| self.is_512)?[0])
    }

    /// Whether `source` gives memory.
    pub fn is_in_memory(&self, value: Value) -> bool {
        self.function[value].op.is_constant() || self.loaded_from(value).or(self.broadcast_from(value)).is_some()
    }

    /// An operand that may be memory, or one element of it for all lanes.
    pub fn source(&mut self, value: Value) -> Arg {
        self.operand(value, true)
    }

    pub fn operand(&mut self, value: Value, may_broadcast: bool) -> Arg {
        let Node { op, ty, .. } = self.function[value];
        if op.is_constant() && self.class(ty) == RegClass::Vector {
            Arg::Memory(self.pooled(value, may_broadcast))
        } else if let Some(address) = self.loaded_from(value) {
            Arg::Memory(self.address(address))
        } else if let Some(address) = self.broadcast_from(value).filter(|_| may_broadcast) {
            Arg::Memory(Address { is_broadcast: true, ..self.address(address) })
        } else {
            Arg::Source(self.register(value), self.bytes(ty))
        }
    }

    /// A base and a displacement.
    pub fn short_address(&self, value: Value) -> (Value, i32) {
        match self.function.displaced(value) {
            (Some(base), offset) if offset.unsigned_abs() < 1 << 30 => (base, offset as i32),
            _ => (value, 0),
        }
    }

    pub fn address(&mut self, value: Value) -> Address {
        let (base, displacement) = self.short_address(value);
        let Some((a, b)) = self.function.operands(Binary::Add, base).filter(|_| self.is_near(base)) else {
            return Address { base: Some(self.register(base)), displacement, ..Address::default() };
        };
        Address { displacement, ..self.sum(a, b) }
    }

    pub fn sum(&mut self, a: Value, b: Value) -> Address {
        let scaled = |value| {
            self.function.with_constant(Binary::Shl, value).filter(|&(_, count)| count <= 3 && self.is_near(value))
        };
        let (base, (index, count)) =
            scaled(b).map(|index| (a, index)).or(scaled(a).map(|index| (b, index))).unwrap_or((a, (b, 0)));
        Address {
            base: Some(self.register(base)),
            index: Some((self.register(index), 8, 1 << count)),
            ..Address::default()
        }
    }
}
