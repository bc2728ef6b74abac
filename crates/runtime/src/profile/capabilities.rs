//! The optional parts of OpenCL that cranecl implements, and which of them a profile keeps.

use super::Profile;
use crate::{Format, Version};
use cranecl_clc_codegen::MAX_GROUP_SIZE;
use cranecl_clc_codegen::image::Order;

const REQUIRED_BY_3_1: &[&str] = &[
    "cl_khr_device_uuid",
    "cl_khr_extended_bit_ops",
    "cl_khr_integer_dot_product",
    "cl_khr_spirv_queries",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_suggested_local_work_size",
];

/// What an extension or a feature cannot be offered without.
enum Needs {
    Nothing,
    Images,
    SubGroups,
    Extension(&'static str),
    Both(&'static str, &'static str),
}

pub const SUB_GROUPS: &str = "__opencl_c_subgroups";
const FLOAT_ATOMICS: &str = "cl_ext_float_atomics";
pub const SPIRV: &str = "cl_khr_il_program";

const EXTENSIONS: &[(&str, Needs)] = &[
    (FLOAT_ATOMICS, Needs::Nothing),
    ("cl_khr_3d_image_writes", Needs::Images),
    ("cl_khr_byte_addressable_store", Needs::Nothing),
    ("cl_khr_command_buffer", Needs::Nothing),
    ("cl_khr_depth_images", Needs::Images),
    ("cl_khr_device_uuid", Needs::Nothing),
    ("cl_khr_expect_assume", Needs::Extension(SPIRV)),
    ("cl_khr_extended_bit_ops", Needs::Nothing),
    ("cl_khr_extended_versioning", Needs::Nothing),
    ("cl_khr_fp16", Needs::Nothing),
    ("cl_khr_fp64", Needs::Nothing),
    ("cl_khr_gl_sharing", Needs::Nothing),
    ("cl_khr_global_int32_base_atomics", Needs::Nothing),
    ("cl_khr_global_int32_extended_atomics", Needs::Nothing),
    ("cl_khr_icd", Needs::Nothing),
    (SPIRV, Needs::Nothing),
    ("cl_khr_image2d_from_buffer", Needs::Images),
    ("cl_khr_int64_base_atomics", Needs::Nothing),
    ("cl_khr_int64_extended_atomics", Needs::Nothing),
    ("cl_khr_integer_dot_product", Needs::Nothing),
    ("cl_khr_local_int32_base_atomics", Needs::Nothing),
    ("cl_khr_local_int32_extended_atomics", Needs::Nothing),
    ("cl_khr_spirv_linkonce_odr", Needs::Extension(SPIRV)),
    ("cl_khr_spirv_no_integer_wrap_decoration", Needs::Extension(SPIRV)),
    ("cl_khr_spirv_queries", Needs::Extension(SPIRV)),
    ("cl_khr_srgb_image_writes", Needs::Images),
    ("cl_khr_subgroup_ballot", Needs::SubGroups),
    ("cl_khr_subgroup_clustered_reduce", Needs::SubGroups),
    ("cl_khr_subgroup_extended_types", Needs::SubGroups),
    ("cl_khr_subgroup_non_uniform_arithmetic", Needs::SubGroups),
    ("cl_khr_subgroup_non_uniform_vote", Needs::SubGroups),
    ("cl_khr_subgroup_rotate", Needs::SubGroups),
    ("cl_khr_subgroup_shuffle", Needs::SubGroups),
    ("cl_khr_subgroup_shuffle_relative", Needs::SubGroups),
    ("cl_khr_suggested_local_work_size", Needs::Nothing),
];

/// Features that say again what an extension or a query says, and so follow it.
const IMPLIED_FEATURES: &[(&str, Needs)] = &[
    ("__opencl_c_3d_image_writes", Needs::Extension("cl_khr_3d_image_writes")),
    ("__opencl_c_ext_fp32_global_atomic_add", Needs::Extension(FLOAT_ATOMICS)),
    ("__opencl_c_ext_fp32_global_atomic_min_max", Needs::Extension(FLOAT_ATOMICS)),
    ("__opencl_c_ext_fp32_local_atomic_add", Needs::Extension(FLOAT_ATOMICS)),
    ("__opencl_c_ext_fp32_local_atomic_min_max", Needs::Extension(FLOAT_ATOMICS)),
    ("__opencl_c_ext_fp64_global_atomic_add", Needs::Both(FLOAT_ATOMICS, "cl_khr_fp64")),
    ("__opencl_c_ext_fp64_global_atomic_min_max", Needs::Both(FLOAT_ATOMICS, "cl_khr_fp64")),
    ("__opencl_c_ext_fp64_local_atomic_add", Needs::Both(FLOAT_ATOMICS, "cl_khr_fp64")),
    ("__opencl_c_ext_fp64_local_atomic_min_max", Needs::Both(FLOAT_ATOMICS, "cl_khr_fp64")),
    ("__opencl_c_fp64", Needs::Extension("cl_khr_fp64")),
    ("__opencl_c_images", Needs::Images),
    ("__opencl_c_int64", Needs::Nothing),
    ("__opencl_c_integer_dot_product_input_4x8bit", Needs::Extension("cl_khr_integer_dot_product")),
    ("__opencl_c_integer_dot_product_input_4x8bit_packed", Needs::Extension("cl_khr_integer_dot_product")),
];

/// Features that a profile may leave out. The device's queries follow this list.
const OPTIONAL_FEATURES: &[(&str, Needs)] = &[
    ("__opencl_c_atomic_order_acq_rel", Needs::Nothing),
    ("__opencl_c_atomic_order_seq_cst", Needs::Nothing),
    ("__opencl_c_atomic_scope_all_devices", Needs::Nothing),
    ("__opencl_c_atomic_scope_device", Needs::Nothing),
    ("__opencl_c_generic_address_space", Needs::Nothing),
    ("__opencl_c_program_scope_global_variables", Needs::Nothing),
    ("__opencl_c_read_write_images", Needs::Images),
    (SUB_GROUPS, Needs::Nothing),
    ("__opencl_c_work_group_collective_functions", Needs::Nothing),
];

/// What a profile asks for, less what cranecl lacks.
#[derive(Debug, PartialEq)]
pub(crate) struct Capabilities {
    pub extensions: Vec<&'static str>,
    pub features: Vec<&'static str>,
    pub image_formats: Vec<Format>,
}

impl Capabilities {
    pub fn of(profile: &Profile) -> Self {
        let offered = |table: &[(&'static str, Needs)], wanted: &Option<Vec<String>>, extensions: &[&str]| {
            let is_met = |needs: &Needs| match needs {
                Needs::Nothing => true,
                Needs::Images => profile.image_support,
                Needs::SubGroups => {
                    profile.version >= Version::V2_0 && lists(&profile.opencl_c_features, || SUB_GROUPS.into())
                }
                Needs::Both(first, second) => extensions.contains(first) && extensions.contains(second),
                Needs::Extension(name) => extensions.contains(name),
            };
            let kept = table.iter().filter(|(name, needs)| is_met(needs) && lists(wanted, || name.to_string()));
            kept.map(|&(name, _)| name).collect::<Vec<_>>()
        };
        // Twice, since some extensions need others.
        let extensions = offered(EXTENSIONS, &profile.extensions, &offered(EXTENSIONS, &profile.extensions, &[]));
        let mut features = offered(IMPLIED_FEATURES, &None, &extensions);
        if profile.version >= Version::V2_0 {
            features.extend(offered(OPTIONAL_FEATURES, &profile.opencl_c_features, &extensions));
        }
        if profile.max_work_group_size as u64 > MAX_GROUP_SIZE {
            features.retain(|&name| name != "__opencl_c_work_group_collective_functions");
        }
        let is_wanted = |format: &Format| {
            let name = || format!("{} {}", format.order.name(), format.channel_type.name());
            let is_enabled = format.order != Order::Depth || extensions.contains(&"cl_khr_depth_images");
            profile.image_support && is_enabled && lists(&profile.image_formats, name)
        };
        Self { image_formats: Format::supported().filter(is_wanted).collect(), extensions, features }
    }

    /// The newest version whose requirements these meet.
    pub fn newest_version(&self) -> Version {
        if REQUIRED_BY_3_1.iter().all(|name| self.extensions.contains(name)) { Version::V3_1 } else { Version::V3_0 }
    }
}

fn lists(wanted: &Option<Vec<String>>, name: impl FnOnce() -> String) -> bool {
    wanted.as_ref().is_none_or(|wanted| {
        let name = name();
        wanted.iter().any(|listed| listed.eq_ignore_ascii_case(&name))
    })
}
