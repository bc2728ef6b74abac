//! Platforms, devices and contexts.

use super::{ADD, counting};
use crate::harness::{Rig, Test, equal, launch, needs, refused, same, tests};
use anyhow::{Result, anyhow, ensure};
use cranecl_binding::{
    Buffer, Code, Context, DeviceType, ExecCapabilities, FpConfig, Partition, Queue, QueueProperties, sys,
};
use std::ptr::null_mut;
use std::sync::Barrier;

pub fn tests() -> Vec<Test> {
    tests!("device": platform_strings required_limits required_capabilities extensions_match_macros versioned_lists
        query_protocol default_device context_queries partition buffer_shared_by_two_devices
        threads_on_two_devices_while_context_is_released objects_outlive_their_context)
}

fn platform_strings(rig: &Rig) -> Result<()> {
    let platform = rig.device.platform();
    ensure!(["FULL_PROFILE", "EMBEDDED_PROFILE"].contains(&platform.profile()?.as_str()));
    for text in [platform.version_text()?, rig.device.version_text()?] {
        ensure!(text.starts_with("OpenCL ") && text.splitn(3, ' ').count() == 3, "the version is \"{text}\"");
    }
    ensure!(!platform.name()?.is_empty() && !platform.vendor()?.is_empty() && !rig.device.name()?.is_empty());
    ensure!(rig.version <= platform.version());
    Ok(())
}

fn required_limits(rig: &Rig) -> Result<()> {
    let device = &rig.device;
    needs(device.profile()? == "FULL_PROFILE", "the full profile")?;
    let is_new = rig.has_version(1, 1);
    ensure!(device.max_compute_units()? >= 1);
    ensure!(device.max_work_item_dimensions()? >= 3);
    equal!(device.max_work_item_sizes()?.len(), device.max_work_item_dimensions()? as usize);
    ensure!(device.max_work_group_size()? >= 1);
    ensure!(device.max_mem_alloc_size()? >= 32 << 20 && device.max_mem_alloc_size()? <= device.global_mem_size()?);
    ensure!(device.local_mem_size()? >= if is_new { 32 << 10 } else { 16 << 10 });
    ensure!(device.max_parameter_size()? >= if is_new { 1024 } else { 256 });
    ensure!(device.max_constant_buffer_size()? >= 64 << 10 && device.max_constant_args()? >= 8);
    ensure!(device.mem_base_addr_align()? >= 1024);
    ensure!([32, 64].contains(&device.address_bits()?));
    ensure!(!rig.has_version(1, 2) || device.printf_buffer_size()? >= 1 << 20);
    Ok(())
}

fn required_capabilities(rig: &Rig) -> Result<()> {
    let (device, basic) = (&rig.device, FpConfig::INF_NAN | FpConfig::ROUND_TO_NEAREST);
    ensure!(device.available()? && device.compiler_available()?);
    ensure!(device.execution_capabilities()?.contains(ExecCapabilities::KERNEL));
    ensure!(device.queue_properties()?.contains(QueueProperties::PROFILING));
    ensure!(device.single_fp_config()?.contains(basic));
    let has_doubles = device.has_extension("cl_khr_fp64")?;
    equal!(device.preferred_vector_width_double()? > 0, has_doubles);
    ensure!(!has_doubles || device.double_fp_config()?.contains(basic | FpConfig::DENORM | FpConfig::FMA));
    Ok(())
}

fn extensions_match_macros(rig: &Rig) -> Result<()> {
    let names = [
        "cl_khr_fp64",
        "cl_khr_global_int32_base_atomics",
        "cl_khr_local_int32_extended_atomics",
        "cl_khr_int64_base_atomics",
    ];
    let line = |(index, name)| format!("#ifdef {name}\nout[{index}] = 1;\n#endif\n");
    let body: String = names.iter().enumerate().map(line).collect();
    let mut kernel =
        rig.kernel(&format!("kernel void k(global int *out) {{\nout[4] = __OPENCL_VERSION__;\n{body}}}"))?;
    let out = rig.zeroed::<i32>(names.len() + 1)?;
    kernel.set_args((&out,))?;
    rig.launch(&kernel, 1)?;
    let defined = rig.read(&out)?;
    for (name, &defined) in names.iter().zip(&defined) {
        ensure!(rig.device.has_extension(name)? == (defined == 1), "the macro {name} and the device's list disagree");
    }
    equal!(defined[4] as u32, rig.version.major * 100 + rig.version.minor * 10);
    Ok(())
}

fn versioned_lists(rig: &Rig) -> Result<()> {
    rig.needs_version(3, 0)?;
    let mut plain = rig.device.extensions()?;
    let mut versioned: Vec<_> = rig.device.extensions_with_version()?.into_iter().map(|it| it.name).collect();
    plain.sort();
    versioned.sort();
    same(&versioned, &plain)?;
    let (languages, newest) = (rig.device.opencl_c_all_versions()?, rig.device.opencl_c_version()?);
    ensure!(languages.iter().any(|language| language.version == newest));
    let has_feature = |name| anyhow::Ok(rig.device.opencl_c_features()?.iter().any(|feature| feature.name == name));
    equal!(has_feature("__opencl_c_images")?, rig.device.image_support()?);
    equal!(has_feature("__opencl_c_fp64")?, rig.device.has_extension("cl_khr_fp64")?);
    Ok(())
}

fn query_protocol(rig: &Rig) -> Result<()> {
    let ask = rig.device.api().clGetDeviceInfo.ok_or_else(|| anyhow!("there is no clGetDeviceInfo"))?;
    let (mut room, mut size) = ([u32::MAX; 4], 0);
    let mut query = |name, bytes| {
        // SAFETY: no call offers more bytes than `room` has.
        Code(unsafe { ask(rig.device.raw(), name, bytes, room.as_mut_ptr().cast(), &mut size) })
    };
    equal!(query(sys::CL_DEVICE_MAX_COMPUTE_UNITS, 3), Code::INVALID_VALUE);
    equal!(query(0x0fff, 16), Code::INVALID_VALUE);
    equal!(query(sys::CL_DEVICE_MAX_COMPUTE_UNITS, 16), Code(0));
    equal!((size, room[0]), (4, rig.device.max_compute_units()?));
    Ok(())
}

fn default_device(rig: &Rig) -> Result<()> {
    let platform = rig.device.platform();
    let list = platform.api().clGetDeviceIDs.ok_or_else(|| anyhow!("there is no clGetDeviceIDs"))?;
    let devices = platform.devices()?;
    for kind in [DeviceType::DEFAULT, DeviceType::CPU, DeviceType::GPU, DeviceType::ACCELERATOR] {
        let mut count = 0;
        // SAFETY: it asks only for the number.
        let code = Code(unsafe { list(platform.raw(), kind.bits(), 0, null_mut(), &mut count) });
        let of_kind = devices.iter().filter(|device| device.kind().is_ok_and(|it| it.contains(kind))).count();
        match if kind == DeviceType::DEFAULT { 1 } else { of_kind } {
            0 => equal!((kind, code), (kind, Code::DEVICE_NOT_FOUND)),
            expected => equal!((kind, code, count as usize), (kind, Code(0), expected)),
        }
    }
    Ok(())
}

fn context_queries(rig: &Rig) -> Result<()> {
    equal!(rig.context.devices()?, std::slice::from_ref(&rig.device));
    equal!(rig.context.properties()?, [sys::CL_CONTEXT_PLATFORM, rig.device.platform().raw() as isize, 0]);
    equal!(rig.queue.device()?, rig.device);
    equal!(rig.queue.properties()?, QueueProperties::empty());
    Ok(())
}

fn partition(rig: &Rig) -> Result<()> {
    rig.needs_version(1, 2)?;
    needs(rig.device.partition_max_sub_devices()? >= 2, "a device that can be split")?;
    let parts = rig.device.partition(Partition::ByCounts(&[1, 1]))?;
    equal!(parts.len(), 2);
    equal!(parts[1].max_compute_units()?, 1);
    equal!(parts[1].parent()?, Some(rig.device.clone()));
    equal!(rig.device.parent()?, None);
    let too_many = rig.device.partition(Partition::ByCounts(&[rig.device.max_compute_units()?, 1]));
    refused(too_many, &[Code::INVALID_DEVICE_PARTITION_COUNT, Code::DEVICE_PARTITION_FAILED])
}

fn buffer_shared_by_two_devices(rig: &Rig) -> Result<()> {
    let devices = rig.two_devices()?;
    let context = Context::new(&devices)?;
    let queue = |index: usize| Queue::new(&context, &devices[index], QueueProperties::empty());
    let (first, second, buffer) = (queue(0)?, queue(1)?, Buffer::from_slice(&context, &counting(1000, 0))?);
    let mut add = context.build(ADD)?.kernel("k")?;
    add.set_args((&buffer, 3))?;
    let one = launch(&first.tracked(), &add, 1000)?;
    let two = launch(&second.after(&[&one]), &add, 1000)?;
    same(&first.after(&[&two]).read_to_vec(&buffer)?, &counting(1000, 6))
}

fn threads_on_two_devices_while_context_is_released(rig: &Rig) -> Result<()> {
    const LEN: usize = 1 << 16;
    let devices = rig.two_devices()?;
    let context = Context::new(&devices)?;
    let program = context.build(ADD)?;
    let mut shares = Vec::new();
    for device in &devices {
        let (queue, mut add) = (Queue::new(&context, device, QueueProperties::empty())?, program.kernel("k")?);
        let buffer = Buffer::<i32>::zeroed(&context, LEN)?;
        add.set_args((&buffer, 1))?;
        shares.push((queue, add, buffer));
    }
    let meeting = &Barrier::new(shares.len() + 1);
    std::thread::scope(|scope| {
        let drive = |(queue, add, buffer): (Queue, _, _)| {
            scope.spawn(move || {
                let written = queue.write_async(&buffer, 0, counting(LEN, 0));
                meeting.wait();
                written?;
                (0..20).try_for_each(|_| launch(&queue, &add, LEN))?;
                same(&queue.read_to_vec(&buffer)?, &counting(LEN, 20))
            })
        };
        let threads: Vec<_> = shares.into_iter().map(drive).collect();
        meeting.wait();
        drop((program, context));
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| anyhow!("a thread panicked"))?)
    })
}

fn objects_outlive_their_context(rig: &Rig) -> Result<()> {
    let context = Context::new(std::slice::from_ref(&rig.device))?;
    let (queue, mut add) = (context.queue()?, context.build(ADD)?.kernel("k")?);
    let buffer = Buffer::from_slice(&context, &counting(64, 0))?;
    drop(context);
    add.set_args((&buffer, 5))?;
    launch(&queue, &add, 64)?;
    drop(add);
    let reading = queue.read_async(&buffer, 0, vec![0; 64])?;
    drop((queue, buffer));
    same(&reading.wait()?, &counting(64, 5))
}
