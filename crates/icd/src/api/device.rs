//! Finding, describing and partitioning devices.

use super::platform::{self, Platform, extension_versions, numeric, version_text};
use super::prelude::*;
use runtime::{DeviceType, LocalMemoryType, Partition, QueueProperties, Version};

const EXACT_FLOATS: cl_device_fp_config =
    CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;

// opencl-sys lacks `cl_ext_float_atomics`.
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4233;
/// Load and store, add, and min and max: in global memory, and 16 bits up in local memory.
const FLOAT_ATOMICS: cl_bitfield = 0b111 | 0b111 << 16;

fn type_bit(device: &Device) -> cl_device_type {
    match device.inner.profile().device_type {
        DeviceType::Cpu => CL_DEVICE_TYPE_CPU,
        DeviceType::Gpu => CL_DEVICE_TYPE_GPU,
        DeviceType::Accelerator => CL_DEVICE_TYPE_ACCELERATOR,
    }
}

/// The first of the platform's devices is the default one.
pub fn devices_of_type(types: cl_device_type) -> Result<Vec<Ref<Device>>> {
    let known = CL_DEVICE_TYPE_CUSTOM * 2 - 1;
    let is_valid = types == CL_DEVICE_TYPE_ALL || (types != 0 && types & !known == 0);
    require!(is_valid, InvalidDeviceType, "{types:#x} is not a device type");
    let all = Platform::devices();
    let is_wanted = |device: &&Ref<Device>| {
        types & type_bit(device) != 0 || (types & CL_DEVICE_TYPE_DEFAULT != 0 && **device == all[0])
    };
    let found: Vec<_> = all.iter().filter(is_wanted).cloned().collect();
    require!(
        !found.is_empty(),
        DeviceNotFound,
        "no device has the type {types:#x}; CRANECL_DEVICES=gpu would offer a GPU"
    );
    Ok(found)
}

/// The sub-devices that a property list asks for, and the list.
fn partition(
    device: &Device,
    properties: In<cl_device_partition_property>,
) -> Result<(Vec<std::sync::Arc<runtime::Device>>, Vec<cl_device_partition_property>)> {
    let mut list = vec![properties.get()?];
    let parts = match list[0] {
        CL_DEVICE_PARTITION_EQUALLY => {
            list.push(properties.nth(1)?);
            device.inner.partition(Partition::Equally(list[1].max(0) as usize))?
        }
        CL_DEVICE_PARTITION_BY_COUNTS => {
            while list.last() != Some(&CL_DEVICE_PARTITION_BY_COUNTS_LIST_END) {
                list.push(properties.nth(list.len())?);
            }
            let counts: Vec<_> = list[1..list.len() - 1].iter().map(|&count| count as usize).collect();
            device.inner.partition(Partition::ByCounts(&counts))?
        }
        other => refuse!(InvalidValue, "the device cannot be partitioned by the scheme {other:#x}"),
    };
    list.push(0);
    Ok((parts, list))
}

calls!(
    fn clGetDeviceIDs(
        _platform: Platform,
        types: u64,
        room: u32,
        devices: Out<cl_device_id>,
        count: Out<u32>,
    ) -> Result<()> {
        require!(
            !devices.is_null() || !count.is_null(),
            InvalidValue,
            "neither the devices nor their number is asked for"
        );
        devices.set_list(room, count, [].into_iter())?;
        devices.set_list(room, count, devices_of_type(types)?.iter().map(Ref::handle))
    }

    fn clCreateSubDevices(
        device: Ref<Device>,
        properties: In<cl_device_partition_property>,
        room: u32,
        out_devices: Out<cl_device_id>,
        count: Out<u32>,
    ) -> Result<()> {
        let (parts, partition) = partition(&device, properties)?;
        let made = parts.len() as u32;
        if !out_devices.is_null() {
            require!(room >= made, InvalidValue, "there are {made} sub-devices, and room for {room}");
            let with_handle =
                |inner| Ref::new(Device { inner, parent: Some(device.clone()), partition: partition.clone() });
            let parts = parts.into_iter().map(with_handle).collect::<Result<Vec<_>>>()?;
            out_devices.set_all(parts.into_iter().map(Ref::hand_over));
        }
        count.set(made);
        Ok(())
    }

    fn clRetainDevice(device: Ref<Device>) -> Result<()> {
        if device.parent.is_some() { device.retain() } else { Ok(()) }
    }

    fn clReleaseDevice(device: Ref<Device>) -> Result<()> {
        if device.parent.is_some() { device.release() } else { Ok(()) }
    }

    fn clGetDeviceAndHostTimer(
        _device: Ref<Device>,
        device_timestamp: Out<u64>,
        host_timestamp: Out<u64>,
    ) -> Result<()> {
        let now = runtime::now();
        [device_timestamp.required()?, host_timestamp.required()?].iter().for_each(|timestamp| timestamp.set(now));
        Ok(())
    }

    fn clGetHostTimer(_device: Ref<Device>, host_timestamp: Out<u64>) -> Result<()> {
        host_timestamp.required()?.set(runtime::now());
        Ok(())
    }
);

queries!(
    fn clGetDeviceInfo(device: Ref<Device>, query: u32) -> Result<Answer> {
        let inner = &*device.inner;
        identity(&device, query)
            .or_else(|| execution(inner, query))
            .or_else(|| memory(inner, query))
            .or_else(|| images(inner, query))
            .or_else(|| language(inner, query))
            .or_else(|| super::spirv::device_query(inner, query))
            .or_else(|| super::recording::device_query(inner, query))
            .ok_or_else(|| unknown(query))
    }
);

fn identity(device: &Ref<Device>, query: u32) -> Option<Answer> {
    let inner = &device.inner;
    Some(match query {
        CL_DEVICE_TYPE => ulong(type_bit(device)),
        CL_DEVICE_NAME => text(inner.name()),
        CL_DEVICE_VENDOR => text(platform::NAME),
        CL_DEVICE_VENDOR_ID => uint(0),
        CL_DRIVER_VERSION => text(platform::RELEASE),
        CL_DEVICE_PROFILE => text("FULL_PROFILE"),
        CL_DEVICE_VERSION => version_text("OpenCL", inner.profile().version),
        CL_DEVICE_NUMERIC_VERSION => uint(numeric(inner.profile().version)),
        // The form that the query must have, with a date that claims nothing.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => text("v0000-01-01-00"),
        CL_DEVICE_EXTENSIONS => text(inner.extensions().join(" ")),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => extension_versions(inner.extensions()),
        CL_DEVICE_UUID => {
            let root = std::iter::successors(Some(device), |device| device.parent.as_ref()).last();
            let position = Platform::devices().iter().position(|known| Some(known) == root);
            uuid(&format!("{} {position:?}", inner.name()))
        }
        CL_DRIVER_UUID => uuid(&format!("{} {}", platform::NAME, platform::RELEASE)),
        CL_DEVICE_LUID_VALID => boolean(false),
        CL_DEVICE_LUID => list(&[0u8; CL_LUID_SIZE as usize]),
        CL_DEVICE_NODE_MASK => uint(0),
        CL_DEVICE_PLATFORM => pointer(Platform::handle()),
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => boolean(true),
        CL_DEVICE_PARENT_DEVICE => pointer(device.parent.as_ref().map(Ref::handle)),
        CL_DEVICE_REFERENCE_COUNT => uint(if device.parent.is_some() { device.reference_count() } else { 1 }),
        CL_DEVICE_PARTITION_TYPE => list(&device.partition),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => uint(inner.max_sub_devices()),
        CL_DEVICE_PARTITION_PROPERTIES if inner.max_sub_devices() == 0 => list(&[0isize]),
        CL_DEVICE_PARTITION_PROPERTIES => list(&[CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS]),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => ulong(0),
        _ => return None,
    })
}

/// A version 8 UUID that depends only on the name.
fn uuid(name: &str) -> Answer {
    let word = |salt: usize| crc32fast::hash(format!("{}{name}", "*".repeat(salt)).as_bytes()).to_be_bytes();
    let mut bytes = [0, 1, 2, 3].map(word).concat();
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x80, bytes[8] & 0x3f | 0x80);
    list(&bytes)
}

fn execution(device: &runtime::Device, query: u32) -> Option<Answer> {
    let profile = device.profile();
    Some(match query {
        CL_DEVICE_MAX_COMPUTE_UNITS => uint(device.compute_units()),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => uint(device.clock_frequency()),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => uint(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => list(&profile.max_work_item_sizes),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => size(profile.max_work_group_size),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => size(profile.preferred_work_group_size_multiple),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => boolean(device.has_non_uniform_groups()),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => uint(device.max_sub_groups() as u32),
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => boolean(false),
        CL_DEVICE_MAX_PARAMETER_SIZE => size(profile.max_parameter_size),
        CL_DEVICE_PRINTF_BUFFER_SIZE => size(profile.printf_buffer_size),
        CL_DEVICE_EXECUTION_CAPABILITIES => ulong(CL_EXEC_KERNEL | bit(profile.native_kernels, CL_EXEC_NATIVE_KERNEL)),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => ulong(QueueProperties::supported_by(device).bits()),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => size(1),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => boolean(true),
        CL_DEVICE_BUILT_IN_KERNELS => text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => nothing(),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => ulong(0),
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => uint(0),
        CL_DEVICE_MAX_ON_DEVICE_QUEUES | CL_DEVICE_MAX_ON_DEVICE_EVENTS => uint(0),
        CL_DEVICE_PIPE_SUPPORT => boolean(false),
        CL_DEVICE_MAX_PIPE_ARGS | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS | CL_DEVICE_PIPE_MAX_PACKET_SIZE => uint(0),
        _ => return None,
    })
}

fn memory(device: &runtime::Device, query: u32) -> Option<Answer> {
    let profile = device.profile();
    Some(match query {
        CL_DEVICE_ADDRESS_BITS => uint(64),
        CL_DEVICE_ENDIAN_LITTLE => boolean(true),
        CL_DEVICE_GLOBAL_MEM_SIZE => ulong(device.global_memory_size()),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => ulong(device.max_allocation_size()),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => uint(if device.cache_size() == 0 { CL_NONE } else { CL_READ_WRITE_CACHE }),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => ulong(device.cache_size()),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => uint(profile.global_mem_cacheline_size),
        CL_DEVICE_LOCAL_MEM_TYPE => {
            uint(if profile.local_mem_type == LocalMemoryType::Local { CL_LOCAL } else { CL_GLOBAL })
        }
        CL_DEVICE_LOCAL_MEM_SIZE => ulong(profile.local_mem_size),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => ulong(profile.max_constant_buffer_size),
        CL_DEVICE_MAX_CONSTANT_ARGS => uint(profile.max_constant_args),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => uint(profile.mem_base_addr_align),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => uint(128),
        CL_DEVICE_HOST_UNIFIED_MEMORY => boolean(profile.host_unified_memory),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => boolean(profile.error_correction_support),
        CL_DEVICE_SVM_CAPABILITIES => ulong(device.svm_capabilities().bits()),
        // Zero stands for each type's own size.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => uint(0),
        _ => return None,
    })
}

fn images(device: &runtime::Device, query: u32) -> Option<Answer> {
    let profile = device.profile();
    let extent = |limit| size(if profile.image_support { limit } else { 0 });
    let count = |limit| uint(if profile.image_support { limit } else { 0 });
    Some(match query {
        CL_DEVICE_IMAGE_SUPPORT => boolean(profile.image_support),
        CL_DEVICE_IMAGE2D_MAX_WIDTH => extent(profile.image2d_max_width),
        CL_DEVICE_IMAGE2D_MAX_HEIGHT => extent(profile.image2d_max_height),
        CL_DEVICE_IMAGE3D_MAX_WIDTH => extent(profile.image3d_max_width),
        CL_DEVICE_IMAGE3D_MAX_HEIGHT => extent(profile.image3d_max_height),
        CL_DEVICE_IMAGE3D_MAX_DEPTH => extent(profile.image3d_max_depth),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => extent(profile.image_max_buffer_size),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => extent(profile.image_max_array_size),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => count(profile.max_read_image_args),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS => count(profile.max_write_image_args),
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS if device.has("__opencl_c_read_write_images") => {
            count(profile.max_write_image_args)
        }
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => uint(0),
        CL_DEVICE_MAX_SAMPLERS => count(profile.max_samplers),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            uint(device.has("cl_khr_image2d_from_buffer").into())
        }
        _ => return None,
    })
}

fn language(device: &runtime::Device, query: u32) -> Option<Answer> {
    let profile = device.profile();
    let [char, short, int, long, float, double] = profile.preferred_vector_widths;
    let given = |name, bits| bit(device.has(name), bits);
    let float_atomics = given("cl_ext_float_atomics", FLOAT_ATOMICS);
    let atomics = || {
        CL_DEVICE_ATOMIC_ORDER_RELAXED
            | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
            | given("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL)
            | given("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST)
            | given("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE)
            | given("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES)
    };
    Some(match query {
        CL_DEVICE_OPENCL_C_VERSION => version_text("OpenCL C", device.default_language()),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => uint(numeric(device.default_language())),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            let versions = [Version::V1_0, Version::V1_1, Version::V1_2, Version::V3_0, Version::V3_1].into_iter();
            named_versions(
                versions.filter(|&version| version <= profile.version).map(|version| ("OpenCL C", numeric(version))),
            )
        }
        CL_DEVICE_OPENCL_C_FEATURES => {
            named_versions(device.features().iter().map(|&name| (name, numeric(Version::V3_0))))
        }
        CL_DEVICE_SINGLE_FP_CONFIG => ulong(EXACT_FLOATS | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        CL_DEVICE_DOUBLE_FP_CONFIG => ulong(given("cl_khr_fp64", EXACT_FLOATS)),
        CL_DEVICE_HALF_FP_CONFIG => ulong(given("cl_khr_fp16", CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST)),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => uint(char),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT | CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => uint(short),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_INT => uint(int),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG | CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG => uint(long),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => uint(float),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            uint(given("cl_khr_fp64", double.max(1).into()) as u32)
        }
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            uint(device.has("cl_khr_fp16").into())
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => ulong(atomics()),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => ulong(atomics() | CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => ulong(given(
            "cl_khr_integer_dot_product",
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
        )),
        // No dot product has an instruction of its own.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
            ..=CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => list(&[CL_FALSE; 6]),
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => ulong(float_atomics),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => ulong(given("cl_khr_fp64", float_atomics)),
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => ulong(0),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => boolean(device.has("__opencl_c_generic_address_space")),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            boolean(device.has("__opencl_c_work_group_collective_functions"))
        }
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            size(given("__opencl_c_program_scope_global_variables", profile.max_constant_buffer_size) as usize)
        }
        _ => return None,
    })
}

fn bit(is_set: bool, bits: u64) -> u64 {
    if is_set { bits } else { 0 }
}
