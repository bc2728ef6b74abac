use super::*;

const COUNT: &str = "kernel void k(global uint *out) { out[get_global_id(0)] = get_local_size(0); }";

#[test]
fn a_group_of_1024_runs_on_the_cpu_and_is_explained_on_a_geforce_320m() {
    let launch = |rig: Rig| rig.launch(&rig.kernel(COUNT), &[1024], Some(&[1024]));
    assert_eq!(launch(Rig::of("cpu")).unwrap(), [1024; 1024]);
    assert_refused(
        launch(Rig::of("geforce-320m")),
        Code::InvalidWorkGroupSize,
        "local size 1024 exceeds this device's 512",
    );
}

#[test]
fn a_geforce_320m_enforces_its_other_limits() {
    let rig = Rig::of("geforce-320m");
    assert_refused(rig.build("kernel void k(global double *out) { *out = 1; }"), Code::BuildProgramFailure, "double");
    assert_refused(rig.source(COUNT).build(rig.context.devices(), "-cl-std=CL1.2"), Code::BuildProgramFailure, "1.2");
    assert_refused(rig.launch(&rig.kernel(COUNT), &[1, 1, 128], Some(&[1, 1, 128])), Code::InvalidWorkItemSize, "64");
    let hungry = rig.kernel("kernel void k(global uint *out, local uint *more) { *out = *more; }");
    hungry.set_argument(1, Argument::Local(16385)).unwrap();
    assert_refused(rig.launch(&hungry, &[1], None), Code::OutOfResources, "needs 16385 bytes of local memory");
    let ordered = Queue::new(rig.context.clone(), rig.queue.device().clone(), QueueProperties::OUT_OF_ORDER);
    assert_refused(ordered, Code::InvalidQueueProperties, "out-of-order");
}

#[test]
fn global_memory_runs_out_and_comes_back() {
    let rig = Rig::of("geforce-320m");
    assert_refused(rig.empty_buffer((128 << 20) + 1), Code::InvalidBufferSize, "134217728");
    let both = [rig.empty_buffer(128 << 20).unwrap(), rig.empty_buffer(128 << 20).unwrap()];
    assert_refused(rig.empty_buffer(1), Code::MemObjectAllocationFailure, "268435456 in use");
    drop(both);
    rig.empty_buffer(128 << 20).unwrap();
}

#[test]
fn what_the_host_cannot_allocate_is_an_error() {
    let rig = Rig::with(Profile { global_mem_size: Some(1 << 62), ..Profile::default() }, QueueProperties::empty());
    assert_refused(rig.empty_buffer(1 << 60), Code::MemObjectAllocationFailure, "the host cannot allocate");
}

#[test]
fn built_in_profiles_survive_being_written() {
    for name in Profile::BUILT_IN {
        let profile = Profile::load(&name.to_uppercase()).unwrap();
        assert_eq!(profile.name, *name);
        assert_eq!(Profile::parse("copy.toml", &profile.to_toml().unwrap()).unwrap(), profile);
    }
}

#[test]
fn a_profile_keeps_only_what_is_implemented() {
    let text = "\u{feff}type = \"GPU\"\r\nversion = \"2.1\"\r\nextensions = [\"cl_nv_copy_opts\", \"cl_khr_fp64\"]\r\n\
                image_formats = [\"rgba float\", \"RGB UNORM_SHORT_565\"]\r\n";
    let device = Device::new(Profile::parse("some/where/mine.toml", text).unwrap());
    assert_eq!((device.name().as_str(), device.profile().version), ("cranecl mine", Version::V1_2));
    assert_eq!(device.extensions(), ["cl_khr_fp64"]);
    assert_eq!(device.image_formats(), [Format::from_codes(0x10B5, 0x10DE).unwrap()]);
}

#[test]
fn a_bad_profile_is_explained_with_its_file_and_line() {
    for (text, reason) in [
        ("type = \"gpu\"\nmax_work_groop_size = 4", "p.toml:2: unknown field `max_work_groop_size`"),
        ("\n\nmax_work_group_size = 0", "p.toml:3: `max_work_group_size` must be from 1 to 8192"),
        ("local_mem_size = \"much\"", "p.toml:1: invalid type: string \"much\""),
        ("\nversion = \"4\"", "p.toml:2: \"4\" is not a version of OpenCL"),
        ("format = 2", "p.toml:1: `format` must be 1"),
        ("global_mem_size = 1\nmax_mem_alloc_size = 2", "p.toml:2: `max_mem_alloc_size` must be at most"),
        ("name = \"a\"\n= 3", "p.toml:2: "),
    ] {
        assert_refused(Profile::parse("p.toml", text), Code::InvalidValue, reason);
    }
    assert_refused(Profile::load("geforce"), Code::InvalidValue, "geforce: not a built-in profile (cpu, gpu,");
}

#[test]
fn devices_partition_into_smaller_ones() {
    let device = Device::new(Profile { max_compute_units: Some(7), ..Profile::default() });
    let units = |partition| {
        device.partition(partition).map(|parts| parts.iter().map(|part| part.compute_units()).collect::<Vec<_>>())
    };
    assert_eq!(units(Partition::Equally(3)).unwrap(), [3, 3]);
    assert_eq!(units(Partition::ByCounts(&[1, 6])).unwrap(), [1, 6]);
    assert_refused(units(Partition::Equally(7)), Code::DevicePartitionFailed, "7");
    assert_refused(units(Partition::Equally(8)), Code::InvalidDevicePartitionCount, "8");
    assert_refused(units(Partition::ByCounts(&[4, 4])), Code::InvalidDevicePartitionCount, "[4, 4]");
}

#[test]
fn a_build_for_a_device_serves_its_parts_and_no_other_device() {
    let whole = Device::new(Profile { max_compute_units: Some(4), ..Profile::default() });
    let (part, other) = (whole.partition(Partition::Equally(2)).unwrap().remove(0), Device::new(Profile::default()));
    let context = Context::new(vec![part.clone(), other.clone(), whole.clone()], None).unwrap();
    let program = Program::from_source(context.clone(), COUNT.into());
    program.build(&[whole], "").unwrap();
    let launch_on = |device| {
        let rig = Rig {
            queue: Queue::new(context.clone(), device, QueueProperties::empty()).unwrap(),
            context: context.clone(),
        };
        rig.launch(&Kernel::new(&program, "k").unwrap(), &[1], None)
    };
    assert_eq!(launch_on(part).unwrap(), [1]);
    assert_refused(launch_on(other), Code::InvalidProgramExecutable, "has not been built");
}

#[test]
fn a_device_is_3_1_only_with_all_that_3_1_requires() {
    let device = |text: &str| Device::new(Profile::parse("mine.toml", text).unwrap());
    let facts = |text| (device(text).profile().version, device(text).max_sub_groups());
    assert_eq!(facts(""), (Version::V3_1, 64));
    assert_eq!(facts("sub_group_size = 64\nextensions = []"), (Version::V3_0, 16));
    assert_eq!(facts("version = \"3.1\"\nopencl_c_features = []"), (Version::V3_0, 0));
    assert_refused(Profile::parse("mine.toml", "sub_group_size = 24"), Code::InvalidValue, "a power of two up to 64");
}

#[test]
fn an_empty_local_argument_needs_3_1() {
    let source = "kernel void k(global uint *out, local uint *unused) { *out = 7; }";
    let (new, old) = (Rig::of("cpu"), Rig::of("gpu"));
    let kernel = new.kernel(source);
    kernel.set_argument(1, Argument::Local(0)).unwrap();
    assert_eq!(new.launch(&kernel, &[1], None).unwrap(), [7]);
    assert_refused(old.kernel(source).set_argument(1, Argument::Local(0)), Code::InvalidArgSize, "needs OpenCL 3.1");
}

#[test]
fn a_sub_groups_size_comes_from_the_kernel_or_else_the_profile() {
    for (profile, attribute, size) in [("cpu", "", 16), ("gpu", "", 32), ("gpu", "intel_reqd_sub_group_size(8)", 8)] {
        let rig = Rig::of(profile);
        let body = "out[get_global_id(0)] = sub_group_reduce_add(1);";
        let kernel = rig.kernel(&format!("kernel __attribute__(({attribute})) void k(global uint *out) {{ {body} }}"));
        assert_eq!(kernel.sub_group_size(rig.queue.device()).unwrap(), size as usize);
        assert_eq!(rig.launch(&kernel, &[64], Some(&[64])).unwrap(), [size; 64]);
    }
}
