use super::*;

const INDEX: &str =
    "(get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0)";

#[test]
fn every_work_item_runs_once_however_the_groups_are_dealt() {
    let rig = Rig::new();
    let kernel = rig.kernel(&format!("kernel void k(global uint *out) {{ out[{INDEX}] += {INDEX} + 1; }}"));
    for global in [&[1][..], &[100_003], &[1 << 20], &[48, 35], &[5, 7, 129]] {
        // Later launches have an estimate, and so take other paths.
        for _ in 0..3 {
            let counts = rig.launch(&kernel, global, None).unwrap();
            assert!(counts.iter().copied().eq(1..=counts.len() as u32), "{global:?}");
        }
    }
}

#[test]
fn the_default_group_fills_vectors_and_leaves_enough_groups() {
    let rig = Rig::new();
    let kernel = rig.kernel("kernel void k() {}");
    for (global, group) in [
        (&[1 << 20][..], [256, 1, 1]),
        (&[1024], [64, 1, 1]),
        (&[192 * 1001], [192, 1, 1]),
        (&[16 * 1009], [16, 1, 1]),
        (&[1000], [250, 1, 1]),
        (&[1009], [1009, 1, 1]),
        (&[100_003], [1, 1, 1]),
        (&[64, 4096], [64, 4, 1]),
        (&[4, 4, 4096], [4, 4, 16]),
    ] {
        let range = Range { offset: None, global, local: None };
        assert_eq!(kernel.suggested_group_size(rig.queue.device(), range).unwrap(), group, "{global:?}");
    }
}

#[test]
fn wrong_launches_are_explained() {
    let rig = Rig::new();
    let kernel = rig.kernel("kernel void k(global uint *out, global uint *other, int scale) { *out = scale; }");
    assert_refused(rig.launch(&kernel, &[4], None), Code::InvalidKernelArgs, "argument 1 (uint* other) of kernel 'k'");
    assert_refused(kernel.set_argument(2, Argument::Value(&[0; 8])), Code::InvalidArgSize, "takes 4 bytes, not 8");
    assert_refused(kernel.set_argument(3, Argument::Local(1)), Code::InvalidArgIndex, "has 3");
    kernel.set_argument(2, Argument::Value(&[0; 4])).unwrap();
    kernel.set_argument(1, Argument::Memory(Some(&rig.buffer(&[0])))).unwrap();
    assert_refused(rig.launch(&kernel, &[4], None), Code::InvalidKernelArgs, "has been released");
    kernel.set_argument(1, Argument::Memory(None)).unwrap();
    assert_refused(
        rig.launch(&kernel, &[10], Some(&[4])),
        Code::InvalidWorkGroupSize,
        "4 does not divide global size [10]",
    );
}

#[test]
fn a_program_is_rebuilt_only_when_it_has_no_kernels() {
    let rig = Rig::new();
    let (program, devices) = (rig.source("kernel void k(global uint *out) { *out = N; }"), rig.context.devices());
    assert_refused(program.build(devices, "-frobnicate"), Code::InvalidBuildOptions, "-frobnicate");
    assert_refused(program.build(devices, ""), Code::BuildProgramFailure, "'N'");
    assert_eq!(program.build_info(&devices[0]).unwrap().status, BuildStatus::Error);
    for value in 1..3 {
        program.build(devices, &format!("-D N={value}")).unwrap();
        let kernel = Kernel::new(&program, "k").unwrap();
        assert_refused(program.build(devices, ""), Code::InvalidOperation, "1 kernel objects");
        assert_eq!(rig.launch(&kernel.duplicate().unwrap(), &[1], None).unwrap(), [value]);
    }
}

#[test]
fn a_small_stack_is_enough_to_build_and_launch() {
    let source = format!("kernel void k(global uint *out) {{ *out = {}0{}; }}", "(1 + ".repeat(900), ")".repeat(900));
    let work = move || {
        let rig = Rig::new();
        rig.launch(&rig.kernel(&source), &[1], None).unwrap()
    };
    assert_eq!(std::thread::Builder::new().stack_size(64 << 10).spawn(work).unwrap().join().unwrap(), [900]);
}

#[test]
fn the_last_groups_of_a_non_uniform_range_are_smaller_and_know_the_whole() {
    let rig = Rig::new();
    let program = rig.source(
        "kernel void k(global uint *out, uint d) {
            local uint arrived;
            arrived = 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            atomic_inc(&arrived);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_linear_id()] = arrived << 24 | get_global_offset(d) << 20 | get_num_groups(d) << 16
                | get_enqueued_local_size(d) << 12 | get_local_size(d) << 8 | get_group_id(d) << 4 | get_local_id(d);
        }",
    );
    program.build(rig.context.devices(), "-cl-std=CL3.0").unwrap();
    let (kernel, global, local) = (Kernel::new(&program, "k").unwrap(), [11, 5, 2], [4, 2, 3]);
    for d in 0..3 {
        kernel.set_argument(1, Argument::Value(&(d as u32).to_ne_bytes())).unwrap();
        for (index, word) in rig.launch(&kernel, &global, Some(&local)).unwrap().into_iter().enumerate() {
            let id = [index % 11, index / 11 % 5, index / 55];
            let size = [0, 1, 2].map(|axis| local[axis].min(global[axis] - id[axis] / local[axis] * local[axis]));
            let fields = [0, global[d].div_ceil(local[d]), local[d], size[d], id[d] / local[d], id[d] % local[d]];
            assert_eq!(
                word as usize,
                fields.into_iter().fold(size.iter().product(), |word: usize, field| word << 4 | field)
            );
        }
    }
    drop(kernel);
    program.build(rig.context.devices(), "-cl-std=CL3.0 -cl-uniform-work-group-size").unwrap();
    let kernel = Kernel::new(&program, "k").unwrap();
    kernel.set_argument(1, Argument::Value(&[0; 4])).unwrap();
    assert_refused(rig.launch(&kernel, &global, Some(&local)), Code::InvalidWorkGroupSize, "does not divide");
}
