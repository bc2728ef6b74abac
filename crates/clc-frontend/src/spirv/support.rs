//! The versions, capabilities, extensions and instruction sets that a module may ask for.

use super::{Entry, Instruction, Read, Reader};
use crate::Target;
use spirv::{AddressingModel, Capability, MemoryModel, Op};
use std::ffi::CStr;
use std::ops::RangeInclusive;

/// Of SPIR-V 1.
pub const MINOR_VERSIONS: RangeInclusive<u8> = 0..=4;

pub const INSTRUCTION_SETS: [&CStr; 2] = [c"OpenCL.std", c"OpenCL.DebugInfo.100"];

const FLOAT_ATOMICS: &str = "cl_ext_float_atomics";
const SUB_GROUPS: &str = "__opencl_c_subgroups";

/// With the OpenCL extensions and features that they need, all of them.
const CAPABILITIES: &[(&[Capability], &[&str])] = {
    use Capability::*;
    &[
        (&[Addresses, ExpectAssumeKHR, Float16Buffer, Int8, Int16, Int64, Kernel, Linkage, Vector16], &[]),
        (&[Image1D, ImageBasic, ImageBuffer, LiteralSampler, Sampled1D, SampledBuffer], &["__opencl_c_images"]),
        (&[ImageReadWrite], &["__opencl_c_read_write_images"]),
        (&[Float16], &["cl_khr_fp16"]),
        (&[Float64], &["cl_khr_fp64"]),
        (&[Int64Atomics], &["cl_khr_int64_base_atomics"]),
        (&[GenericPointer], &["__opencl_c_generic_address_space"]),
        (&[BitInstructions], &["cl_khr_extended_bit_ops"]),
        (&[DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked], &["cl_khr_integer_dot_product"]),
        (&[AtomicFloat32AddEXT, AtomicFloat32MinMaxEXT], &[FLOAT_ATOMICS]),
        (&[AtomicFloat64AddEXT, AtomicFloat64MinMaxEXT], &[FLOAT_ATOMICS, "cl_khr_fp64"]),
        (&[Groups], &["__opencl_c_work_group_collective_functions"]),
        (&[GroupUniformArithmeticKHR], &["cl_khr_work_group_uniform_arithmetic"]),
        (&[Groups, GroupNonUniform, SubgroupDispatch], &[SUB_GROUPS]),
        (&[GroupNonUniformArithmetic], &["cl_khr_subgroup_non_uniform_arithmetic"]),
        (&[GroupNonUniformBallot], &["cl_khr_subgroup_ballot"]),
        (&[GroupNonUniformClustered], &["cl_khr_subgroup_clustered_reduce"]),
        (&[GroupNonUniformRotateKHR], &["cl_khr_subgroup_rotate"]),
        (&[GroupNonUniformShuffle], &["cl_khr_subgroup_shuffle"]),
        (&[GroupNonUniformShuffleRelative], &["cl_khr_subgroup_shuffle_relative"]),
        (&[GroupNonUniformVote], &["cl_khr_subgroup_non_uniform_vote"]),
    ]
};

const EXTENSIONS: &[(&CStr, &[&str])] = &[
    (c"SPV_EXT_shader_atomic_float_add", &[FLOAT_ATOMICS]),
    (c"SPV_EXT_shader_atomic_float_min_max", &[FLOAT_ATOMICS]),
    (c"SPV_KHR_bit_instructions", &["cl_khr_extended_bit_ops"]),
    (c"SPV_KHR_expect_assume", &[]),
    (c"SPV_KHR_integer_dot_product", &["cl_khr_integer_dot_product"]),
    (c"SPV_KHR_linkonce_odr", &[]),
    (c"SPV_KHR_no_integer_wrap_decoration", &[]),
    (c"SPV_KHR_non_semantic_info", &[]),
    (c"SPV_KHR_subgroup_rotate", &["cl_khr_subgroup_rotate"]),
    (c"SPV_KHR_uniform_group_instructions", &["cl_khr_work_group_uniform_arithmetic"]),
];

fn offered<T: Copy>(table: &[(T, &[&str])], target: &Target) -> Vec<T> {
    table.iter().filter(|(_, needs)| needs.iter().all(|name| target.has(name))).map(|&(item, _)| item).collect()
}

/// The numbers of the capabilities that a device has, in order.
pub fn capabilities(target: &Target) -> Vec<u32> {
    let mut numbers: Vec<_> = offered(CAPABILITIES, target).concat().into_iter().map(|it| it as u32).collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

pub fn extensions(target: &Target) -> Vec<&'static CStr> {
    offered(EXTENSIONS, target)
}

impl Reader<'_> {
    pub(super) fn requirement(&mut self, operands: &mut Instruction) -> Read<()> {
        let target = self.session.target;
        match operands.op {
            Op::Capability => {
                let wanted = operands.enumerant(Capability::from_u32)?;
                ensure!(capabilities(target).contains(&(wanted as u32)), "this device lacks the capability {wanted:?}");
            }
            Op::Extension => {
                let name = operands.string()?;
                let is_known = extensions(target).iter().any(|known| known.to_bytes() == name.as_bytes());
                ensure!(is_known, "this device lacks the extension {name:?}");
            }
            Op::ExtInstImport => {
                let (id, name) = (operands.word()?, operands.string()?);
                let entry = match name.as_str() {
                    "OpenCL.std" => Entry::StandardSet,
                    "OpenCL.DebugInfo.100" | "SPIRV.debug" => Entry::DebugSet,
                    _ if name.starts_with("NonSemantic.") => Entry::DebugSet,
                    _ => bail!("this device lacks the instruction set {name:?}"),
                };
                self.define(id, entry)?;
            }
            _ => {
                let addressing = operands.enumerant(AddressingModel::from_u32)?;
                let model = operands.enumerant(MemoryModel::from_u32)?;
                ensure!(
                    (addressing, model) == (AddressingModel::Physical64, MemoryModel::OpenCL),
                    "the module is for {addressing:?} {model:?}, and this device needs Physical64 OpenCL"
                );
            }
        }
        Ok(())
    }

    /// Whether an `OpExtInst` is of a set that changes nothing.
    pub(super) fn is_debug_information(&self, instruction: Instruction) -> bool {
        matches!(instruction.rest.get(2).and_then(|set| self.entries.get(set)), Some(Entry::DebugSet))
    }
}
