//! Allocates registers, lays out the blocks and encodes them. The constant pool comes before the code.

use super::operands::nth;
use super::program::*;
use crate::Error;
use crate::backend::Assembled;
use crate::frame;
use iced_x86::{
    Code, Code::*, Encoder, FastFormatter, IcedError, Instruction as Machine, MemoryOperand, OpKind, Register,
};
use regalloc2::{
    Allocation, Block, Edit, InstOrEdit, MachineEnv, Output, PReg, PRegSet, RegClass, RegallocOptions, VReg,
};
use std::fmt::Write;

impl From<IcedError> for Error {
    fn from(error: IcedError) -> Self {
        Self::Internal(error.to_string())
    }
}

struct Writer {
    encoder: Encoder,
    position: usize,
    is_512: bool,
    listing: Option<String>,
}

fn register(physical: PReg, bytes: u8) -> Register {
    let (number, class) = (physical.hw_enc() as u32, physical.class());
    number
        + match (class, bytes) {
            // The high bytes of the first four come between.
            (RegClass::Int, 1) if number >= 4 => Register::AH,
            (RegClass::Int, 1) => Register::AL,
            (RegClass::Int, 2) => Register::AX,
            (RegClass::Int, 4) => Register::EAX,
            (RegClass::Int, _) => Register::RAX,
            (RegClass::Vector, ..=16) => Register::XMM0,
            (RegClass::Vector, 32) => Register::YMM0,
            (RegClass::Vector, _) => Register::ZMM0,
            (MASK, _) => Register::K0,
        }
}

fn on_stack(offset: usize) -> MemoryOperand {
    MemoryOperand::with_base_displ(Register::RSP, offset as i64)
}

impl Writer {
    fn new(start: usize, is_512: bool, with_listing: bool) -> Self {
        Self { encoder: Encoder::new(64), position: start, is_512, listing: with_listing.then(String::new) }
    }

    fn put(&mut self, machine: Result<Machine, IcedError>) -> Result<(), Error> {
        let machine = machine?;
        if let Some(listing) = &mut self.listing {
            listing.push_str("  ");
            FastFormatter::new().format(&machine, listing);
            listing.push('\n');
        }
        let encoded = self.encoder.encode(&machine, self.position as u64);
        self.position += encoded.map_err(|error| Error::Internal(format!("{:?}: {error}", machine.code())))?;
        Ok(())
    }

    /// A whole register, and the codes that load and store it.
    fn whole(&self, physical: PReg) -> (Register, Code, Code) {
        let (bytes, load, store) = match physical.class() {
            RegClass::Int => (8, Mov_r64_rm64, Mov_rm64_r64),
            MASK => (2, VEX_Kmovw_kr_km16, VEX_Kmovw_m16_kr),
            RegClass::Vector if self.is_512 => (64, EVEX_Vmovups_zmm_k1z_zmmm512, EVEX_Vmovups_zmmm512_k1z_zmm),
            RegClass::Vector => (32, VEX_Vmovups_ymm_ymmm256, VEX_Vmovups_ymmm256_ymm),
        };
        (register(physical, bytes), load, store)
    }

    fn spill(&mut self, physical: PReg, offset: usize, is_reload: bool) -> Result<(), Error> {
        let ((register, load, store), slot) = (self.whole(physical), on_stack(offset));
        self.put(if is_reload { Machine::with2(load, register, slot) } else { Machine::with2(store, slot, register) })
    }

    fn copy(&mut self, from: Allocation, to: Allocation) -> Result<(), Error> {
        match (from.as_reg(), to.as_reg()) {
            (Some(from), Some(to)) => self.put(Machine::with2(self.whole(to).1, self.whole(to).0, self.whole(from).0)),
            (Some(from), None) => self.spill(from, 8 * to.index(), false),
            (None, Some(to)) => self.spill(to, 8 * from.index(), true),
            (None, None) => unreachable!("the allocator moves through a register"),
        }
    }

    fn step(&mut self, step: &Step, place: impl Fn(VReg) -> Allocation) -> Result<(), Error> {
        let physical =
            |virtual_register, bytes| register(place(virtual_register).as_reg().expect("it has a register"), bytes);
        let mut machine = Machine::with(step.code);
        for (index, &arg) in (0..).zip(&step.args) {
            let mut set_memory = |base: Register, displacement: i32| {
                machine.set_op_kind(index, OpKind::Memory);
                machine.set_memory_base(base);
                machine.set_memory_displacement64(i64::from(displacement) as u64);
                machine.set_memory_displ_size(if base == Register::RIP { 8 } else { (displacement != 0).into() });
            };
            match arg {
                Arg::Source(value, _) if place(value).is_stack() => {
                    set_memory(Register::RSP, 8 * place(value).index() as i32)
                }
                Arg::Memory(address) => {
                    set_memory(address.base.map_or(Register::RIP, |base| physical(base, 8)), address.displacement);
                    machine.set_is_broadcast(address.is_broadcast);
                    if let Some((index, bytes, scale)) = address.index {
                        machine.set_memory_index(physical(index, bytes));
                        machine.set_memory_index_scale(scale.into());
                    }
                }
                Arg::Immediate(kind, value) => {
                    machine.set_op_kind(index, kind);
                    machine.set_immediate_i64(index, value);
                }
                Arg::Use(value, bytes)
                | Arg::Source(value, bytes)
                | Arg::Def(value, bytes)
                | Arg::Temporary(value, bytes)
                | Arg::Fixed(value, bytes, _)
                | Arg::Update(value, _, bytes) => machine.set_op_register(index, physical(value, bytes)),
            }
        }
        if let Some((mask, zeroes)) = step.mask {
            machine.set_op_mask(physical(mask, 2));
            machine.set_zeroing_masking(zeroes);
        }
        machine.set_has_lock_prefix(step.is_locked);
        self.put(Ok(machine))
    }

    /// Makes room for `bytes` on an aligned stack. The old stack pointer is kept after them.
    fn enter(&mut self, pushed: &[usize], bytes: usize) -> Result<(), Error> {
        pushed.iter().try_for_each(|&number| self.put(Machine::with1(Push_r64, Register::RAX + number as u32)))?;
        self.put(Machine::with2(Mov_r64_rm64, Register::RAX, Register::RSP))?;
        self.put(Machine::with2(Sub_rm64_imm32, Register::RSP, bytes as i32 + 8))?;
        self.put(Machine::with2(And_rm64_imm8, Register::RSP, -64))?;
        self.put(Machine::with2(Mov_rm64_r64, on_stack(bytes), Register::RAX))
    }

    fn leave(&mut self, pushed: &[usize], bytes: usize) -> Result<(), Error> {
        self.put(Machine::with2(Mov_r64_rm64, Register::RSP, on_stack(bytes)))?;
        pushed.iter().rev().try_for_each(|&number| self.put(Machine::with1(Pop_r64, Register::RAX + number as u32)))
    }

    fn finish(mut self, pool: &[u8], stack: usize) -> Assembled {
        let bytes = [pool, &self.encoder.take_buffer()].concat();
        Assembled { bytes, entry: pool.len(), stack: stack + 4096, listing: self.listing.unwrap_or_default() }
    }
}

fn allocatable(is_512: bool) -> [PRegSet; 3] {
    [
        registers(RegClass::Int, VOLATILE),
        registers(MASK, 1..if is_512 { 8 } else { 2 }),
        registers(RegClass::Vector, 0..if is_512 { 32 } else { 16 }),
    ]
}

/// Where a jump to the block can go instead, if it does nothing but jump on.
fn threaded(program: &Program, output: &Output, mut block: Block) -> Block {
    while let Control::Jump(next, _) = program.ending(block).control
        && output.block_insts_and_edits(program, block).nth(1).is_none()
    {
        block = next;
    }
    block
}

pub fn encode(program: &Program, is_512: bool, with_listing: bool) -> Result<Assembled, Error> {
    let environment = MachineEnv {
        preferred_regs_by_class: allocatable(is_512),
        non_preferred_regs_by_class: [registers(RegClass::Int, KEPT), PRegSet::empty(), PRegSet::empty()],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let options = RegallocOptions { validate_ssa: cfg!(debug_assertions), ..RegallocOptions::default() };
    let output = regalloc2::run(program, &environment, &options).map_err(|error| Error::Internal(error.to_string()))?;
    let mut pool = program.pool.clone();
    pool.resize(pool.len().next_multiple_of(64), 0);
    let (mut writer, stack) = (Writer::new(pool.len(), is_512, with_listing), 8 * output.num_spillslots);
    let targets: Vec<_> =
        (0..program.blocks.len()).map(|index| threaded(program, &output, Block::new(index))).collect();
    let mut order: Vec<_> =
        (0..targets.len()).filter(|&index| index == 0 || targets[index].index() == index).map(Block::new).collect();
    order.sort_by_key(|block| program.blocks[block.index()].is_cold);
    let (mut starts, mut jumps) = (vec![0; targets.len()], Vec::new());
    writer.enter(&KEPT, stack)?;
    for (position, &block) in order.iter().enumerate() {
        starts[block.index()] = writer.position;
        writer.listing.iter_mut().for_each(|listing| _ = writeln!(listing, "block{}:", block.index()));
        for item in output.block_insts_and_edits(program, block) {
            match item {
                InstOrEdit::Edit(&Edit::Move { from, to }) => writer.copy(from, to)?,
                InstOrEdit::Inst(inst) => {
                    let Instruction { operands, steps, .. } = &program.instructions[inst.index()];
                    let place = |register| {
                        output.inst_allocs(inst)
                            [operands.iter().position(|it| it.vreg() == register).expect("it is an operand")]
                    };
                    steps.iter().try_for_each(|step| writer.step(step, place))?;
                }
            }
        }
        let following = order.get(position + 1).copied();
        let exits = match program.ending(block).control {
            Control::Jump(target, _) => vec![(Jmp_rel32_64, target)],
            Control::Branch(code, [taken, other]) if Some(targets[taken.index()]) == following => {
                vec![(negated(code), other)]
            }
            Control::Branch(code, [taken, other]) => vec![(code, taken), (Jmp_rel32_64, other)],
            _ => {
                writer.leave(&KEPT, stack)?;
                [VEX_Vzeroupper, Retnq].into_iter().try_for_each(|code| writer.put(Ok(Machine::with(code))))?;
                Vec::new()
            }
        };
        for (code, target) in exits.into_iter().map(|(code, target)| (code, targets[target.index()])) {
            if code != Jmp_rel32_64 || Some(target) != following {
                writer.listing.iter_mut().for_each(|listing| {
                    _ = writeln!(
                        listing,
                        "  {} block{}",
                        format!("{:?}", code.mnemonic()).to_lowercase(),
                        target.index()
                    )
                });
                writer.position += writer.encoder.encode(&Machine::with_branch(code, 0)?, writer.position as u64)?;
                jumps.push((writer.position, target));
            }
        }
    }
    let mut assembled = writer.finish(&pool, stack);
    for (end, target) in jumps {
        assembled.bytes[end - 4..end].copy_from_slice(&(starts[target.index()] as i32 - end as i32).to_le_bytes());
    }
    Ok(assembled)
}

/// Conditions come in pairs, and each has a jump for three sizes of address.
fn negated(jump: Code) -> Code {
    nth(Jo_rel32_64, (((jump as usize - Jo_rel32_64 as usize) / 3) ^ 1) * 3)
}

/// Takes the frame from the stack.
pub fn stub(is_512: bool) -> Result<Assembled, Error> {
    let mut writer = Writer::new(0, is_512, false);
    let [_, masks, vectors] = allocatable(is_512);
    let saved: Vec<_> =
        vectors.into_iter().chain(masks.into_iter().filter(|_| is_512)).zip((0..).step_by(64)).collect();
    writer.enter(&VOLATILE, 64 * saved.len())?;
    saved.iter().try_for_each(|&(physical, offset)| writer.spill(physical, offset, false))?;
    writer.put(Ok(Machine::with(VEX_Vzeroupper)))?;
    writer.put(Machine::with2(
        Mov_r64_rm64,
        Register::RDI,
        MemoryOperand::with_base_displ(Register::RAX, 8 * (VOLATILE.len() as i64 + 1)),
    ))?;
    writer.put(Machine::with1(Call_rm64, MemoryOperand::with_base_displ(Register::RDI, frame::HANDLER.into())))?;
    saved.iter().try_for_each(|&(physical, offset)| writer.spill(physical, offset, true))?;
    writer.leave(&VOLATILE, 64 * saved.len())?;
    writer.put(Ok(Machine::with(Retnq)))?;
    Ok(writer.finish(&[], 0))
}
