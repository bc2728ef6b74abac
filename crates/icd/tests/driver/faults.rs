//! Wrong kernels, source and handles.

use super::*;

const FAR: i64 = 1 << 38;
const SHORT: usize = ITEMS - 63;

/// The write must fail its command, be reported once, and harm nothing.
fn assert_contained(session: &Session, body: &str, n: i64, out: cl_mem, name: &str) {
    let (kernel, neighbours) = (session.kernel(body), [(); 4].map(|()| session.buffer(SHORT)));
    for _ in 0..2 {
        assert_eq!(session.launch(kernel, out, n, ITEMS), CL_OUT_OF_RESOURCES);
    }
    let messages = session.take_messages();
    let reports: Vec<_> = messages.iter().filter(|message| message.contains("write")).collect();
    assert!(matches!(reports[..], [report] if report.contains(name) && report.contains("<source>:3")), "{messages:?}");
    assert_eq!(session.read(neighbours[0], SHORT), Err(CL_OUT_OF_RESOURCES));
    for neighbour in neighbours {
        assert_eq!(session.read(neighbour, SHORT).unwrap(), [CANARY; SHORT]);
    }
    session.assert_works(1);
}

#[test]
fn stray_writes_to_buffers() {
    let session = Session::new();
    assert_contained(&session, "out[i + n] = 1;", FAR, session.buffer(ITEMS), "out");
    assert_contained(&session, "out[i] = 1;", 0, session.buffer(SHORT), "out");
    assert_contained(&session, "out[i] = 1;", 0, null_mut(), "out");
}

#[test]
fn a_stray_write_past_the_hosts_memory() {
    let (session, mut host) = (Session::new(), vec![CANARY; 3 * ITEMS]);
    let middle = host[ITEMS..].as_mut_ptr().cast();
    let out = create!(clCreateBuffer(session.context, CL_MEM_USE_HOST_PTR, 4 * SHORT, middle)).unwrap();
    assert_contained(&session, "out[i] = 1;", 0, out, "out");
    assert_eq!(host, [vec![CANARY; ITEMS], vec![1; SHORT], vec![CANARY; 2 * ITEMS - SHORT]].concat());
}

#[test]
fn a_stray_write_out_of_a_sub_buffer() {
    let session = Session::new();
    let (whole, region) = (session.buffer(ITEMS), cl_buffer_region { origin: 128, size: 128 });
    let part = create!(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast())).unwrap();
    assert_contained(&session, "out[i - 32] = 1;", 0, part, "out");
    assert_eq!(session.read(whole, 96).unwrap(), [[CANARY; 32], [1; 32], [CANARY; 32]].concat());
}

#[test]
fn stray_writes_to_local_and_private_arrays() {
    let session = Session::new();
    let local = "volatile local int tile[64]; size_t l = get_local_id(0); tile[l] = 1; tile[l + n] = 2; \
                 barrier(CLK_LOCAL_MEM_FENCE); out[i] = tile[63 - l];";
    assert_contained(&session, local, 64, session.buffer(ITEMS), "tile");
    let private = "volatile int own[16]; for (long j = 0; j < n; j++) own[j] = j; out[i] = own[i % 16];";
    assert_contained(&session, private, 256, session.buffer(ITEMS), "own");
}

#[test]
fn finish_tells_of_a_failure_once_and_later_commands_run() {
    let session = Session::new();
    let (kernel, out) = (session.kernel("out[i + n] = 1;"), session.buffer(ITEMS));
    for n in [FAR, 0] {
        assert_eq!(session.enqueue(kernel, out, n, ITEMS, null_mut()), CL_SUCCESS);
    }
    assert_eq!([cl!(clFinish(session.queue)), cl!(clFinish(session.queue))], [CL_OUT_OF_RESOURCES, CL_SUCCESS]);
    assert_eq!(session.read(out, ITEMS).unwrap(), [1; ITEMS]);
}

#[test]
fn a_stray_read_gives_zero_and_is_reported_on_standard_error() {
    let [_, errors] =
        in_own_process(&[], || assert_eq!(Session::new().results("out[i] = out[i + n];", FAR), [0; ITEMS]));
    assert!(errors.starts_with("cranecl: ") && errors.matches("<source>:3").count() == 1, "{errors}");
}

#[test]
fn division_never_traps() {
    let session = Session::new();
    session.results("out[i] = out[i] / (int)n + (int)(i % (ulong)n);", 0);
    session.results(
        "int zero = out[i] - 0x5a5a5a5a; out[i] = (INT_MIN + zero) / (int)n ^ (int)((LONG_MIN + zero) % n);",
        -1,
    );
}

#[test]
fn a_barrier_that_not_all_reach_does_not_hang() {
    let body = "local int a[64]; size_t l = get_local_id(0); a[l] = l; if (l % 3 == 1) return;
                if (l < n) barrier(CLK_LOCAL_MEM_FENCE);
                for (size_t j = 0; j < l % 4; j++) { a[l]++; barrier(CLK_LOCAL_MEM_FENCE); }
                out[i] = a[63 - l];";
    assert_eq!(Session::new().results(body, 20)[1], CANARY);
}

#[test]
fn a_huge_private_array_works() {
    let session = Session::new();
    let body = "volatile int a[1 << 23]; for (int j = 0; j < 1 << 23; j += 1024) a[j] = j + i; out[i] = a[n];";
    let out = session.buffer(2);
    assert_eq!(session.launch(session.kernel(body), out, 4096, 2), CL_COMPLETE);
    assert_eq!(session.read(out, 2).unwrap(), [4096, 4097]);
}

#[test]
fn source_that_would_never_end_is_refused_with_a_log() {
    let (session, folder) = (Session::new(), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("again.h"), "#include \"again.h\"\n").unwrap();
    let doubling: String = (1..=40).map(|level| format!("#define M{level} M{0} M{0}\n", level - 1)).collect();
    for source in [
        "int f(int x) { return x < 2 ? x : f(x - 1) + f(x - 2); }\n".to_string() + &kernel_source("out[i] = f(n);"),
        kernel_source(&format!("out[i] = {}1{};", "(".repeat(100_000), ")".repeat(100_000))),
        format!("#define M0 out[i]++;\n{doubling}{}", kernel_source("M40")),
        "#include \"again.h\"\n".to_string(),
        kernel_source("int past_the_limit[1 << 25]; out[i] = past_the_limit[n];"),
    ] {
        let (program, code) = session.build(&source, &format!("-I \"{}\"", folder.path().display()));
        let mut size = 0;
        ok!(clGetProgramBuildInfo(program, session.device, CL_PROGRAM_BUILD_LOG, 0, null_mut(), &mut size));
        assert!(code == CL_BUILD_PROGRAM_FAILURE && size > 1);
    }
}

#[test]
fn damaged_binaries_are_refused_with_a_status() {
    let session = Session::new();
    let program = session.build(&kernel_source("out[i] = n;"), "").0;
    let mut binary = vec![0u8; query!(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES) -> usize)];
    let mut pointer = binary.as_mut_ptr();
    ok!(clGetProgramInfo(program, CL_PROGRAM_BINARIES, 8, (&raw mut pointer).cast(), null_mut()));
    let load = |bytes: &[u8]| {
        let (mut status, Session { context, device, .. }) = (1, &session);
        (
            create!(clCreateProgramWithBinary(*context, 1, device, &bytes.len(), &mut bytes.as_ptr(), &mut status))
                .err(),
            status,
        )
    };
    assert_eq!(load(&binary), (None, CL_SUCCESS));
    assert_eq!(load(&binary[..40]), (Some(CL_INVALID_BINARY), CL_INVALID_BINARY));
    binary[40] ^= 0x10;
    assert_eq!(load(&binary), (Some(CL_INVALID_BINARY), CL_INVALID_BINARY));
}

#[test]
fn a_released_buffer_stays_invalid_while_others_come_and_go() {
    // Other tests' buffers would count towards the time for which its slot is kept empty.
    in_own_process(&[], || {
        let session = Session::new();
        let (kernel, buffer) = (session.kernel("out[i] = n;"), session.buffer(1));
        ok!(clReleaseMemObject(buffer));
        for _ in 0..1000 {
            let other = session.buffer(1);
            assert_eq!(cl!(clSetKernelArg(kernel, 0, 8, (&raw const buffer).cast())), CL_INVALID_MEM_OBJECT);
            ok!(clReleaseMemObject(other));
        }
        assert!(session.take_messages()[0].ends_with("has been released"));
        assert_eq!(session.read(buffer, 1), Err(CL_INVALID_MEM_OBJECT));
        assert_eq!(cl!(clReleaseMemObject(buffer)), CL_INVALID_MEM_OBJECT);
    });
}

#[test]
fn handles_of_the_wrong_type_and_made_up_ones_are_refused() {
    let session = Session::new();
    let (kernel, buffer) = (session.kernel("out[i] = n;"), session.buffer(1));
    assert_eq!(session.read(kernel, 1), Err(CL_INVALID_MEM_OBJECT));
    assert_eq!(cl!(clEnqueueTask(session.queue, buffer, 0, null(), null_mut())), CL_INVALID_KERNEL);
    assert_eq!(cl!(clFinish(session.context)), CL_INVALID_COMMAND_QUEUE);
    for wrong in [session.queue, buffer.wrapping_byte_add(8), std::ptr::without_provenance_mut(42)] {
        assert_eq!(cl!(clSetKernelArg(kernel, 0, 8, (&raw const wrong).cast())), CL_INVALID_MEM_OBJECT);
    }
}

#[test]
fn a_timeout_stops_a_tree_of_calls() {
    let [_, errors] = in_own_process(&[("CRANECL_TIMEOUT", "0.3")], || {
        let (session, level) =
            (Session::new(), |n| format!("int f{n}(int x) {{ return f{0}(x) * f{0}(x + {n}); }}\n", n - 1));
        let functions: String = (1..=60).map(level).collect();
        let source = format!("int f0(int x) {{ return x ^ 5; }}\n{functions}{}", kernel_source("out[i] = f60(n);"));
        let kernel = create!(clCreateKernel(session.build(&source, "").0, c"k".as_ptr())).unwrap();
        assert_eq!(session.launch(kernel, session.buffer(ITEMS), 0, 1), CL_OUT_OF_RESOURCES);
    });
    assert!(errors.contains("stopped while it was running here"), "{errors}");
}

#[test]
fn a_timeout_stops_an_endless_kernel_and_names_its_line() {
    let [_, errors] = in_own_process(&[("CRANECL_TIMEOUT", "0.3")], || {
        let session = Session::new();
        let endless = session.kernel("while (((volatile global int *)out)[i]) n++;");
        assert_eq!(session.launch(endless, session.buffer(ITEMS), 0, ITEMS), CL_OUT_OF_RESOURCES);
        session.with_new_queue().assert_works(1);
    });
    assert!(errors.contains("<source>:3") && errors.contains("CRANECL_TIMEOUT is 300ms"), "{errors}");
}
