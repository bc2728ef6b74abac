//! A work-item's place, barriers, and the instructions of work-groups and sub-groups.

use super::build::Class::{self, *};
use super::{Instruction, Read, Reader};
use crate::tree::{BinaryOp, ExprId, Stmt};
use crate::types::{Scalar, Type};
use spirv::{BuiltIn, GroupOperation, Op, Scope};

/// How much further up memory semantics have the bits of `CLK_LOCAL_MEM_FENCE` and `CLK_GLOBAL_MEM_FENCE`.
pub const FENCE_SHIFT: u64 = 8;
const LOCAL_AND_GLOBAL_FENCES: u64 = 3;

/// The operation of a reduction or a scan, and whether a part of a sub-group may take it.
fn collective(op: Op) -> Option<(&'static str, Class, bool)> {
    Some(match op {
        Op::GroupIAdd => ("add", Unsigned, false),
        Op::GroupFAdd => ("add", Float, false),
        Op::GroupUMin => ("min", Unsigned, false),
        Op::GroupSMin => ("min", Signed, false),
        Op::GroupFMin => ("min", Float, false),
        Op::GroupUMax => ("max", Unsigned, false),
        Op::GroupSMax => ("max", Signed, false),
        Op::GroupFMax => ("max", Float, false),
        Op::GroupIMulKHR => ("mul", Unsigned, false),
        Op::GroupFMulKHR => ("mul", Float, false),
        Op::GroupBitwiseAndKHR => ("and", Unsigned, false),
        Op::GroupBitwiseOrKHR => ("or", Unsigned, false),
        Op::GroupBitwiseXorKHR => ("xor", Unsigned, false),
        Op::GroupLogicalAndKHR => ("logical_and", Bool, false),
        Op::GroupLogicalOrKHR => ("logical_or", Bool, false),
        Op::GroupLogicalXorKHR => ("logical_xor", Bool, false),
        Op::GroupNonUniformIAdd => ("add", Unsigned, true),
        Op::GroupNonUniformFAdd => ("add", Float, true),
        Op::GroupNonUniformIMul => ("mul", Unsigned, true),
        Op::GroupNonUniformFMul => ("mul", Float, true),
        Op::GroupNonUniformUMin => ("min", Unsigned, true),
        Op::GroupNonUniformSMin => ("min", Signed, true),
        Op::GroupNonUniformFMin => ("min", Float, true),
        Op::GroupNonUniformUMax => ("max", Unsigned, true),
        Op::GroupNonUniformSMax => ("max", Signed, true),
        Op::GroupNonUniformFMax => ("max", Float, true),
        Op::GroupNonUniformBitwiseAnd => ("and", Unsigned, true),
        Op::GroupNonUniformBitwiseOr => ("or", Unsigned, true),
        Op::GroupNonUniformBitwiseXor => ("xor", Unsigned, true),
        Op::GroupNonUniformLogicalAnd => ("logical_and", Bool, true),
        Op::GroupNonUniformLogicalOr => ("logical_or", Bool, true),
        Op::GroupNonUniformLogicalXor => ("logical_xor", Bool, true),
        _ => return None,
    })
}

/// The function of a group that takes a value, if any, and then lanes or counts.
fn exchange(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::GroupAll => "all",
        Op::GroupAny => "any",
        Op::GroupBroadcast => "broadcast",
        Op::GroupNonUniformElect => "elect",
        Op::GroupNonUniformAll => "non_uniform_all",
        Op::GroupNonUniformAny => "non_uniform_any",
        Op::GroupNonUniformAllEqual => "non_uniform_all_equal",
        Op::GroupNonUniformBroadcast => "non_uniform_broadcast",
        Op::GroupNonUniformBroadcastFirst => "broadcast_first",
        Op::GroupNonUniformBallot => "ballot",
        Op::GroupNonUniformInverseBallot => "inverse_ballot",
        Op::GroupNonUniformBallotBitExtract => "ballot_bit_extract",
        Op::GroupNonUniformBallotBitCount => "ballot_bit_count",
        Op::GroupNonUniformBallotFindLSB => "ballot_find_lsb",
        Op::GroupNonUniformBallotFindMSB => "ballot_find_msb",
        Op::GroupNonUniformShuffle => "shuffle",
        Op::GroupNonUniformShuffleXor => "shuffle_xor",
        Op::GroupNonUniformShuffleUp => "shuffle_up",
        Op::GroupNonUniformShuffleDown => "shuffle_down",
        Op::GroupNonUniformRotateKHR => "rotate",
        _ => return None,
    })
}

/// The function that gives a built-in variable, and whether it takes a dimension.
fn query(built_in: BuiltIn) -> Option<(&'static str, bool)> {
    Some(match built_in {
        BuiltIn::GlobalInvocationId => ("get_global_id", true),
        BuiltIn::GlobalSize => ("get_global_size", true),
        BuiltIn::GlobalOffset => ("get_global_offset", true),
        BuiltIn::LocalInvocationId => ("get_local_id", true),
        BuiltIn::WorkgroupSize => ("get_local_size", true),
        BuiltIn::EnqueuedWorkgroupSize => ("get_enqueued_local_size", true),
        BuiltIn::WorkgroupId => ("get_group_id", true),
        BuiltIn::NumWorkgroups => ("get_num_groups", true),
        BuiltIn::WorkDim => ("get_work_dim", false),
        BuiltIn::GlobalLinearId => ("get_global_linear_id", false),
        BuiltIn::LocalInvocationIndex => ("get_local_linear_id", false),
        BuiltIn::SubgroupSize => ("get_sub_group_size", false),
        BuiltIn::SubgroupMaxSize => ("get_max_sub_group_size", false),
        BuiltIn::NumSubgroups => ("get_num_sub_groups", false),
        BuiltIn::NumEnqueuedSubgroups => ("get_enqueued_num_sub_groups", false),
        BuiltIn::SubgroupId => ("get_sub_group_id", false),
        BuiltIn::SubgroupLocalInvocationId => ("get_sub_group_local_id", false),
        BuiltIn::SubgroupEqMask => ("get_sub_group_eq_mask", false),
        BuiltIn::SubgroupGeMask => ("get_sub_group_ge_mask", false),
        BuiltIn::SubgroupGtMask => ("get_sub_group_gt_mask", false),
        BuiltIn::SubgroupLeMask => ("get_sub_group_le_mask", false),
        BuiltIn::SubgroupLtMask => ("get_sub_group_lt_mask", false),
        _ => return None,
    })
}

impl Reader<'_> {
    pub(super) fn built_in_variable(&mut self, built_in: BuiltIn, ty: Type) -> Read<ExprId> {
        let Some((name, has_dimensions)) = query(built_in) else { bail!("the built-in {built_in:?} is not supported") };
        let value = if has_dimensions {
            let dimensions = [0, 1, 2].map(|dimension| self.int(Type::UINT, dimension));
            let lanes = dimensions.iter().map(|&dimension| self.builtin(name, &[dimension])).collect::<Read<_>>()?;
            self.join(lanes)?
        } else {
            self.builtin(name, &[])?
        };
        let value = self.convert_lanes(value, self.element_in(ty, Unsigned)?);
        self.as_result(value, ty)
    }

    /// Takes a scope of execution, and gives the start of its functions' names.
    fn group_prefix(&self, operands: &mut Instruction) -> Read<&'static str> {
        match self.known(operands.word()?)?.try_into().ok().and_then(Scope::from_u32) {
            Some(Scope::Workgroup) => Ok("work_group"),
            Some(Scope::Subgroup) => Ok("sub_group"),
            _ => bail!("the scope of execution must be Workgroup or Subgroup"),
        }
    }

    /// Takes memory semantics, and gives OpenCL C's flags.
    fn fences(&mut self, operands: &mut Instruction) -> Read<ExprId> {
        if let Ok(semantics) = self.known({ *operands }.word()?) {
            return Ok(self.int(Type::UINT, semantics >> FENCE_SHIFT & LOCAL_AND_GLOBAL_FENCES));
        }
        let semantics = self.integer(operands, Scalar::UInt)?;
        let shifted = self.with_constant(BinaryOp::ShiftRight, semantics, FENCE_SHIFT);
        Ok(self.with_constant(BinaryOp::And, shifted, LOCAL_AND_GLOBAL_FENCES))
    }

    pub(super) fn barrier(&mut self, operands: &mut Instruction) -> Read<()> {
        let name = match operands.op {
            Op::MemoryBarrier => "mem_fence".into(),
            _ => format!("{}_barrier", self.group_prefix(operands)?),
        };
        let call = if operands.op == Op::GroupWaitEvents {
            let args = [self.integer(operands, Scalar::Int)?, self.pointer(operands)?];
            self.builtin("wait_group_events", &args)?
        } else {
            let (_memory_scope, fences) = (operands.word()?, self.fences(operands)?);
            self.builtin(&name, &[fences])?
        };
        self.emit(Stmt::Expr(call));
        Ok(())
    }

    pub(super) fn group(&mut self, _: Type, operands: &mut Instruction) -> Read<Option<ExprId>> {
        let (name, args) = if let Some((operation, class, is_partial)) = collective(operands.op) {
            let (group, span) = (self.group_prefix(operands)?, operands.enumerant(GroupOperation::from_u32)?);
            let (mut args, mut kind) =
                (vec![self.numbers(operands, class)?], if is_partial { "non_uniform_" } else { "" });
            let span = match span {
                GroupOperation::Reduce => "reduce",
                GroupOperation::InclusiveScan => "scan_inclusive",
                GroupOperation::ExclusiveScan => "scan_exclusive",
                GroupOperation::ClusteredReduce => {
                    args.push(self.integer(operands, Scalar::UInt)?);
                    kind = "clustered_";
                    "reduce"
                }
                _ => bail!("the operation {span:?} is not supported"),
            };
            (format!("{group}_{kind}{span}_{operation}"), args)
        } else if let Some(name) = exchange(operands.op) {
            self.exchange(name, operands)?
        } else if operands.op == Op::GroupAsyncCopy {
            ensure!(self.group_prefix(operands)? == "work_group", "the scope of execution must be Workgroup");
            let (to, from) = (self.pointer(operands)?, self.pointer(operands)?);
            let (count, stride) = (self.integer(operands, Scalar::ULong)?, self.integer(operands, Scalar::ULong)?);
            ("async_work_group_strided_copy".into(), vec![to, from, count, stride, self.any(operands)?])
        } else {
            return Ok(None);
        };
        self.builtin(&name, &args).map(Some)
    }

    fn exchange(&mut self, mut name: &str, operands: &mut Instruction) -> Read<(String, Vec<ExprId>)> {
        let (group, mut args) = (self.group_prefix(operands)?, Vec::new());
        if operands.op == Op::GroupNonUniformBallotBitCount {
            name = match operands.enumerant(GroupOperation::from_u32)? {
                GroupOperation::InclusiveScan => "ballot_inclusive_scan",
                GroupOperation::ExclusiveScan => "ballot_exclusive_scan",
                _ => name,
            };
        }
        if !operands.is_empty() {
            args.push(self.any(operands)?);
        }
        while !operands.is_empty() {
            let place = self.numbers(operands, Unsigned)?;
            let place = self.convert_lanes(place, if group == "work_group" { Scalar::ULong } else { Scalar::UInt });
            match self.type_of(place) {
                Type::Vector(_, count) => args.extend((0..count).map(|axis| self.lanes(place, [axis]))),
                _ => args.push(place),
            }
        }
        let clustered = if name == "rotate" && args.len() > 2 { "clustered_" } else { "" };
        Ok((format!("{group}_{clustered}{name}"), args))
    }
}
