//! What a device claims to be, and the limits that it enforces.

mod capabilities;
mod file;

pub(crate) use capabilities::{Capabilities, SPIRV, SUB_GROUPS};

use crate::Version;
use cranecl_clc_codegen::PRINTF_BUFFER_SIZE;
use cranecl_clc_codegen::ir::DEFAULT_SUB_GROUP_SIZE;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceType {
    #[serde(alias = "CPU")]
    Cpu,
    #[serde(alias = "GPU")]
    Gpu,
    #[serde(alias = "ACCELERATOR")]
    Accelerator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LocalMemoryType {
    Local,
    Global,
}

bitflags::bitflags! {
    /// Those of `cl_device_svm_capabilities` that cranecl has. Sharing all of the host's memory would leave no bounds
    /// to guard.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct SvmCapabilities: u64 {
        const COARSE_GRAIN_BUFFER = 1 << 0;
        const FINE_GRAIN_BUFFER = 1 << 1;
        const ATOMICS = 1 << 3;
    }
}

/// A device's description. Fields are named after OpenCL's queries. `None` stands for the host's own figure, or for
/// everything that cranecl implements.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// The version of the file format.
    pub format: u32,
    #[serde(default)]
    pub name: String,
    #[serde(rename = "type")]
    pub device_type: DeviceType,
    #[serde(deserialize_with = "file::read_version", serialize_with = "file::write_version")]
    pub version: Version,
    pub max_compute_units: Option<u32>,
    pub max_clock_frequency: Option<u32>,
    pub partition_max_sub_devices: Option<u32>,
    pub max_work_group_size: usize,
    pub max_work_item_sizes: [usize; 3],
    pub preferred_work_group_size_multiple: usize,
    pub sub_group_size: u8,
    /// For `char`, `short`, `int`, `long`, `float` and `double`.
    pub preferred_vector_widths: [u32; 6],
    pub global_mem_size: Option<u64>,
    pub max_mem_alloc_size: Option<u64>,
    pub global_mem_cache_size: Option<u64>,
    pub global_mem_cacheline_size: u32,
    pub local_mem_type: LocalMemoryType,
    pub local_mem_size: u64,
    pub max_constant_buffer_size: u64,
    pub max_constant_args: u32,
    pub max_parameter_size: usize,
    /// In bits.
    pub mem_base_addr_align: u32,
    pub printf_buffer_size: usize,
    pub host_unified_memory: bool,
    pub error_correction_support: bool,
    pub out_of_order_queues: bool,
    pub native_kernels: bool,
    /// The bits of [`SvmCapabilities`].
    pub svm_capabilities: u64,
    pub non_uniform_work_group_support: bool,
    pub image_support: bool,
    pub image2d_max_width: usize,
    pub image2d_max_height: usize,
    pub image3d_max_width: usize,
    pub image3d_max_height: usize,
    pub image3d_max_depth: usize,
    pub image_max_buffer_size: usize,
    pub image_max_array_size: usize,
    pub max_read_image_args: u32,
    pub max_write_image_args: u32,
    pub max_samplers: u32,
    pub extensions: Option<Vec<String>>,
    pub opencl_c_features: Option<Vec<String>>,
    /// Such as `RGBA UNORM_INT8`.
    pub image_formats: Option<Vec<String>>,
}

/// The profile `cpu`. It is not a file, so that the usual start parses nothing.
impl Default for Profile {
    fn default() -> Self {
        Self {
            format: file::FORMAT,
            name: "cpu".into(),
            device_type: DeviceType::Cpu,
            version: Version::V3_1,
            max_compute_units: None,
            max_clock_frequency: None,
            partition_max_sub_devices: None,
            max_work_group_size: 1024,
            max_work_item_sizes: [1024; 3],
            preferred_work_group_size_multiple: 16,
            sub_group_size: DEFAULT_SUB_GROUP_SIZE,
            // The lanes are filled with work-items, so a kernel gains nothing by using vectors itself.
            preferred_vector_widths: [1; 6],
            global_mem_size: None,
            max_mem_alloc_size: None,
            global_mem_cache_size: None,
            global_mem_cacheline_size: 64,
            local_mem_type: LocalMemoryType::Global,
            local_mem_size: 256 << 10,
            max_constant_buffer_size: 16 << 20,
            max_constant_args: 64,
            max_parameter_size: 4096,
            mem_base_addr_align: 1024,
            printf_buffer_size: PRINTF_BUFFER_SIZE,
            host_unified_memory: true,
            error_correction_support: false,
            out_of_order_queues: true,
            native_kernels: true,
            svm_capabilities: SvmCapabilities::all().bits(),
            non_uniform_work_group_support: true,
            image_support: true,
            image2d_max_width: 16384,
            image2d_max_height: 16384,
            image3d_max_width: 2048,
            image3d_max_height: 2048,
            image3d_max_depth: 2048,
            image_max_buffer_size: 1 << 27,
            image_max_array_size: 2048,
            max_read_image_args: 128,
            max_write_image_args: 64,
            max_samplers: 32,
            extensions: None,
            opencl_c_features: None,
            image_formats: None,
        }
    }
}
