//! Devices, and every query of them.

use crate::api::{Api, call};
use crate::constants::*;
use crate::handle::{Handle, kind, raw_access};
use crate::info::{described_queries, enumerate, query};
use crate::{Filter, NameVersion, Platform, Result, Version};
use opencl_sys::*;
use std::fmt;

/// A device, or a part of one.
#[derive(Clone, PartialEq, Eq)]
pub struct Device(pub(crate) Handle<kind::Device>);

/// A way to split a device.
#[derive(Clone, Copy, Debug)]
pub enum Partition<'a> {
    /// As many parts as there can be, of this many compute units each.
    Equally(u32),
    /// One part for each number of compute units.
    ByCounts(&'a [u32]),
    ByAffinity(AffinityDomain),
}

impl Device {
    /// The device of any platform that is likely to be the fastest. See [`Filter::fastest`].
    pub fn fastest() -> Result<Self> {
        Filter::new().fastest()
    }

    /// `id` came from the driver, in answer to a query of a live object.
    pub(crate) fn named(api: &'static Api, id: cl_device_id) -> Self {
        // SAFETY: a whole device lives for ever, and a part lives as long as the object that named it.
        Self(unsafe { Handle::share(api, id) })
    }

    pub(crate) fn raw_list(devices: &[Self], api: &Api) -> Result<Vec<cl_device_id>> {
        devices.iter().map(|device| device.0.raw_for(api)).collect()
    }

    pub fn platform(&self) -> Platform {
        Platform(self.api())
    }

    pub fn has_extension(&self, name: &str) -> Result<bool> {
        Ok(self.extensions()?.iter().any(|extension| extension == name))
    }

    /// The device that this one is a part of.
    pub fn parent(&self) -> Result<Option<Self>> {
        let id: cl_device_id = query!(self.api(), clGetDeviceInfo(self.raw()), CL_DEVICE_PARENT_DEVICE)?;
        Ok((!id.is_null()).then(|| Self::named(self.api(), id)))
    }

    pub fn partition(&self, how: Partition) -> Result<Vec<Self>> {
        let mut properties = match how {
            Partition::Equally(units) => vec![CL_DEVICE_PARTITION_EQUALLY, units as isize],
            Partition::ByCounts(counts) => {
                let counts = counts.iter().filter(|&&units| units > 0).map(|&units| units as isize);
                [CL_DEVICE_PARTITION_BY_COUNTS].into_iter().chain(counts).chain([0]).collect()
            }
            Partition::ByAffinity(domain) => vec![CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain.bits() as isize],
        };
        properties.push(0);
        let ids = enumerate(std::ptr::null_mut(), |room, ids, count| {
            // SAFETY: the list ends with a zero, and `ids` is null or has `room` entries.
            unsafe {
                call!(self.api(), clCreateSubDevices(self.raw(), properties.as_ptr(), room, ids, count), "{how:?}")
            }
        })?;
        // SAFETY: each part comes with one reference.
        Ok(ids.into_iter().map(|id| Self(unsafe { Handle::adopt(self.api(), id) })).collect())
    }

    raw_access!(cl_device_id, 0);

    described_queries! { clGetDeviceInfo;
        name: String = CL_DEVICE_NAME,
        vendor: String = CL_DEVICE_VENDOR,
        vendor_id: u32 = CL_DEVICE_VENDOR_ID,
        kind: DeviceType = CL_DEVICE_TYPE,
        version: Version = CL_DEVICE_VERSION,
        version_text: String = CL_DEVICE_VERSION,
        driver_version: String = CL_DRIVER_VERSION,
        opencl_c_version: Version = CL_DEVICE_OPENCL_C_VERSION,
        opencl_c_all_versions: Vec<NameVersion> = CL_DEVICE_OPENCL_C_ALL_VERSIONS,
        opencl_c_features: Vec<NameVersion> = CL_DEVICE_OPENCL_C_FEATURES,
        profile: String = CL_DEVICE_PROFILE,
        latest_conformance_version_passed: String = CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED,
        available: bool = CL_DEVICE_AVAILABLE,
        compiler_available: bool = CL_DEVICE_COMPILER_AVAILABLE,
        linker_available: bool = CL_DEVICE_LINKER_AVAILABLE,
        extensions: Vec<String> = CL_DEVICE_EXTENSIONS,
        extensions_with_version: Vec<NameVersion> = CL_DEVICE_EXTENSIONS_WITH_VERSION,
        il_version: String = CL_DEVICE_IL_VERSION,
        ils_with_version: Vec<NameVersion> = CL_DEVICE_ILS_WITH_VERSION,
        built_in_kernels: Vec<String> = CL_DEVICE_BUILT_IN_KERNELS,
        built_in_kernels_with_version: Vec<NameVersion> = CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION,
        max_compute_units: u32 = CL_DEVICE_MAX_COMPUTE_UNITS,
        max_clock_frequency: u32 = CL_DEVICE_MAX_CLOCK_FREQUENCY,
        max_work_item_dimensions: u32 = CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS,
        max_work_item_sizes: Vec<usize> = CL_DEVICE_MAX_WORK_ITEM_SIZES,
        max_work_group_size: usize = CL_DEVICE_MAX_WORK_GROUP_SIZE,
        preferred_work_group_size_multiple: usize = CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
        non_uniform_work_group_support: bool = CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT,
        work_group_collective_functions_support: bool = CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT,
        max_num_sub_groups: u32 = CL_DEVICE_MAX_NUM_SUB_GROUPS,
        sub_group_independent_forward_progress: bool = CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS,
        address_bits: u32 = CL_DEVICE_ADDRESS_BITS,
        endian_little: bool = CL_DEVICE_ENDIAN_LITTLE,
        global_mem_size: u64 = CL_DEVICE_GLOBAL_MEM_SIZE,
        max_mem_alloc_size: u64 = CL_DEVICE_MAX_MEM_ALLOC_SIZE,
        global_mem_cache_type: CacheType = CL_DEVICE_GLOBAL_MEM_CACHE_TYPE,
        global_mem_cache_size: u64 = CL_DEVICE_GLOBAL_MEM_CACHE_SIZE,
        global_mem_cacheline_size: u32 = CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE,
        local_mem_type: LocalMemoryType = CL_DEVICE_LOCAL_MEM_TYPE,
        local_mem_size: u64 = CL_DEVICE_LOCAL_MEM_SIZE,
        max_constant_buffer_size: u64 = CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE,
        max_constant_args: u32 = CL_DEVICE_MAX_CONSTANT_ARGS,
        max_parameter_size: usize = CL_DEVICE_MAX_PARAMETER_SIZE,
        max_global_variable_size: usize = CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE,
        global_variable_preferred_total_size: usize = CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE,
        mem_base_addr_align: u32 = CL_DEVICE_MEM_BASE_ADDR_ALIGN,
        min_data_type_align_size: u32 = CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE,
        error_correction_support: bool = CL_DEVICE_ERROR_CORRECTION_SUPPORT,
        host_unified_memory: bool = CL_DEVICE_HOST_UNIFIED_MEMORY,
        generic_address_space_support: bool = CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT,
        svm_capabilities: SvmCapabilities = CL_DEVICE_SVM_CAPABILITIES,
        atomic_memory_capabilities: AtomicCapabilities = CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES,
        atomic_fence_capabilities: AtomicCapabilities = CL_DEVICE_ATOMIC_FENCE_CAPABILITIES,
        preferred_platform_atomic_alignment: u32 = CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT,
        preferred_global_atomic_alignment: u32 = CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT,
        preferred_local_atomic_alignment: u32 = CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT,
        half_fp_config: FpConfig = CL_DEVICE_HALF_FP_CONFIG,
        single_fp_config: FpConfig = CL_DEVICE_SINGLE_FP_CONFIG,
        double_fp_config: FpConfig = CL_DEVICE_DOUBLE_FP_CONFIG,
        preferred_vector_width_char: u32 = CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR,
        preferred_vector_width_short: u32 = CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT,
        preferred_vector_width_int: u32 = CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT,
        preferred_vector_width_long: u32 = CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG,
        preferred_vector_width_half: u32 = CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF,
        preferred_vector_width_float: u32 = CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT,
        preferred_vector_width_double: u32 = CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE,
        native_vector_width_char: u32 = CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR,
        native_vector_width_short: u32 = CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT,
        native_vector_width_int: u32 = CL_DEVICE_NATIVE_VECTOR_WIDTH_INT,
        native_vector_width_long: u32 = CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG,
        native_vector_width_half: u32 = CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF,
        native_vector_width_float: u32 = CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
        native_vector_width_double: u32 = CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE,
        image_support: bool = CL_DEVICE_IMAGE_SUPPORT,
        image2d_max_width: usize = CL_DEVICE_IMAGE2D_MAX_WIDTH,
        image2d_max_height: usize = CL_DEVICE_IMAGE2D_MAX_HEIGHT,
        image3d_max_width: usize = CL_DEVICE_IMAGE3D_MAX_WIDTH,
        image3d_max_height: usize = CL_DEVICE_IMAGE3D_MAX_HEIGHT,
        image3d_max_depth: usize = CL_DEVICE_IMAGE3D_MAX_DEPTH,
        image_max_buffer_size: usize = CL_DEVICE_IMAGE_MAX_BUFFER_SIZE,
        image_max_array_size: usize = CL_DEVICE_IMAGE_MAX_ARRAY_SIZE,
        image_pitch_alignment: u32 = CL_DEVICE_IMAGE_PITCH_ALIGNMENT,
        image_base_address_alignment: u32 = CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT,
        max_read_image_args: u32 = CL_DEVICE_MAX_READ_IMAGE_ARGS,
        max_write_image_args: u32 = CL_DEVICE_MAX_WRITE_IMAGE_ARGS,
        max_read_write_image_args: u32 = CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS,
        max_samplers: u32 = CL_DEVICE_MAX_SAMPLERS,
        pipe_support: bool = CL_DEVICE_PIPE_SUPPORT,
        max_pipe_args: u32 = CL_DEVICE_MAX_PIPE_ARGS,
        pipe_max_active_reservations: u32 = CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS,
        pipe_max_packet_size: u32 = CL_DEVICE_PIPE_MAX_PACKET_SIZE,
        execution_capabilities: ExecCapabilities = CL_DEVICE_EXECUTION_CAPABILITIES,
        queue_properties: QueueProperties = CL_DEVICE_QUEUE_PROPERTIES,
        queue_on_device_properties: QueueProperties = CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES,
        queue_on_device_preferred_size: u32 = CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE,
        queue_on_device_max_size: u32 = CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE,
        max_on_device_queues: u32 = CL_DEVICE_MAX_ON_DEVICE_QUEUES,
        max_on_device_events: u32 = CL_DEVICE_MAX_ON_DEVICE_EVENTS,
        device_enqueue_capabilities: u64 = CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES,
        profiling_timer_resolution: usize = CL_DEVICE_PROFILING_TIMER_RESOLUTION,
        printf_buffer_size: usize = CL_DEVICE_PRINTF_BUFFER_SIZE,
        preferred_interop_user_sync: bool = CL_DEVICE_PREFERRED_INTEROP_USER_SYNC,
        partition_max_sub_devices: u32 = CL_DEVICE_PARTITION_MAX_SUB_DEVICES,
        partition_properties: Vec<isize> = CL_DEVICE_PARTITION_PROPERTIES,
        partition_affinity_domain: AffinityDomain = CL_DEVICE_PARTITION_AFFINITY_DOMAIN,
        partition_type: Vec<isize> = CL_DEVICE_PARTITION_TYPE,
        reference_count: u32 = CL_DEVICE_REFERENCE_COUNT,
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name().unwrap_or_default()).finish()
    }
}
