//! Living inside someone else's process.

use super::*;

/// Enough work for every thread to be called.
const BUSY: &str = "uint x = out[i]; for (long j = 0; j < n; j++) x = x * x + j; out[i] = x;";

#[test]
fn signal_handlers_are_left_alone() {
    let handlers = || {
        [libc::SIGSEGV, libc::SIGFPE, libc::SIGILL, libc::SIGBUS].map(|signal| {
            // SAFETY: it only reads the action into plain data.
            unsafe {
                let mut action: libc::sigaction = std::mem::zeroed();
                libc::sigaction(signal, null(), &mut action);
                action.sa_sigaction
            }
        })
    };
    in_own_process(&[], || {
        let before = handlers();
        Session::new().assert_works(1);
        assert_eq!(handlers(), before);
    });
}

#[cfg(target_arch = "x86_64")]
#[test]
fn float_modes_neither_reach_kernels_nor_leak_from_them() {
    const ROUND_UP_AND_FLUSH: u32 = 0x1f80 | 0x4000 | 0x8000;
    // A process of its own, so that the workers start from a thread with these modes.
    in_own_process(&[], || {
        let mut modes = ROUND_UP_AND_FLUSH;
        // SAFETY: this thread does no floating-point arithmetic of its own afterwards.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const modes) };
        let session = Session::new();
        let body = "float x = n; out[i] = as_int(i % 4 == 0 ? x + 0x1p-30f : i % 4 == 1 ? FLT_MIN * (x / 2)
                    : i % 4 == 2 ? 1.0f + 0x1p-30f : FLT_MIN / 2);";
        assert_eq!(session.results(body, 1), [0x3f80_0000, 0x0040_0000].repeat(ITEMS / 2));
        session.launch(session.kernel_with(BUSY, "-cl-denorms-are-zero"), session.buffer(ITEMS), 3, ITEMS);
        // SAFETY: it writes four bytes to `modes`.
        unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut modes) };
        assert_eq!(modes & !0x3f, ROUND_UP_AND_FLUSH);
    });
}

#[test]
fn the_child_of_a_fork_gets_workers_of_its_own_and_does_not_wait_for_its_parents() {
    in_own_process(&[], || {
        let session = Session::new();
        let (busy, out, gate) =
            (session.kernel(BUSY), session.buffer(ITEMS), create!(clCreateUserEvent(session.context)).unwrap());
        assert_eq!(session.launch(busy, out, 1000, ITEMS), CL_COMPLETE);
        let mut pending = null_mut();
        ok!(clEnqueueMarkerWithWaitList(session.queue, 1, &gate, &mut pending));
        // SAFETY: the test's other thread only waits, and the child leaves with `_exit`.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let outcome = std::panic::catch_unwind(|| {
                assert_eq!(cl!(clWaitForEvents(1, &pending)), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
                Session::new().assert_works(2);
                let mut event = null_mut();
                session.enqueue(busy, out, 2000, ITEMS, &mut event);
                // Polling does none of the work, so only a worker can end this.
                while query!(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS) -> cl_int) > CL_COMPLETE {
                    std::thread::yield_now();
                }
            });
            // SAFETY: it ends the child.
            unsafe { libc::_exit(outcome.is_err().into()) };
        }
        let mut status = -1;
        // SAFETY: `status` is valid for writes.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!(status, 0);
    });
}

#[test]
fn a_process_may_exit_with_kernels_running() {
    let [_, errors] = in_own_process(&[], || {
        let session = Session::new();
        let (kernel, out) = (session.kernel(BUSY), session.buffer(ITEMS));
        (0..100).for_each(|_| assert_eq!(session.enqueue(kernel, out, 200_000, ITEMS, null_mut()), CL_SUCCESS));
        std::thread::sleep(std::time::Duration::from_millis(20));
    });
    assert_eq!(errors, "");
}

#[test]
fn threads_may_make_the_first_call_together_and_share_a_context() {
    in_own_process(&[("CRANECL_THREADS", "5")], || {
        let (start, shared) = (std::sync::Barrier::new(8), std::sync::OnceLock::new());
        let work = |seed| {
            start.wait();
            let own = Session::new();
            let session = shared.get_or_init(|| own.with_new_queue()).with_new_queue();
            (0..3).for_each(|round| session.assert_works(100 * seed + round));
        };
        std::thread::scope(|scope| (0..8).for_each(|seed| drop(scope.spawn(move || work(seed)))));
    });
}

#[test]
fn memory_stays_flat_over_many_programs() {
    let resident_pages = || {
        let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
        statm.split(' ').nth(1).unwrap().parse::<usize>().unwrap()
    };
    in_own_process(&[("CRANECL_THREADS", "2")], || {
        let session = Session::new();
        (0..300).for_each(|seed| session.assert_works(seed));
        // A leak shows in every round. Starting a thread or a back end, which a slow launch may cause, shows in one.
        let growth = [1, 2, 3].map(|round| {
            let before = resident_pages();
            (350 * round..350 * (round + 1)).for_each(|seed| session.assert_works(seed));
            resident_pages().saturating_sub(before)
        });
        assert!(growth.iter().any(|&pages| pages <= 128), "it grew by {growth:?} pages");
    });
}

#[test]
fn the_library_works_without_a_loader_and_stays_loaded() {
    type GetPlatforms = unsafe extern "C" fn(u32, *mut cl_platform_id, *mut u32) -> cl_int;
    type GetDevices = unsafe extern "C" fn(cl_platform_id, u64, u32, *mut cl_device_id, *mut u32) -> cl_int;
    let path = std::env::current_exe().unwrap().with_file_name("libcranecl.so");
    let (mut platform, mut count) = (null_mut(), 0);
    // SAFETY: it is our library, and these are its functions' types.
    unsafe {
        let library = libloading::Library::new(&path).unwrap();
        assert_eq!(library.get::<GetPlatforms>("clIcdGetPlatformIDsKHR").unwrap()(1, &mut platform, null_mut()), 0);
        let exported = *library.get::<GetDevices>("clGetDeviceIDs").unwrap();
        library.close().unwrap();
        let in_table = (**platform.cast::<*const cl_icd::cl_icd_dispatch>()).clGetDeviceIDs.unwrap();
        assert_ne!(in_table as usize, exported as usize);
        for function in [exported, in_table] {
            assert_eq!((function(platform, CL_DEVICE_TYPE_ALL, 0, null_mut(), &mut count), count), (CL_SUCCESS, 1));
        }
    }
}

#[test]
fn the_environment_chooses_devices_threads_and_logging() {
    let variables = [("CRANECL_DEVICES", "cpu, geforce-320m"), ("CRANECL_THREADS", "3"), ("CRANECL_LOG", "1")];
    let [_, errors] = in_own_process(&variables, || {
        assert_eq!(query!(clGetDeviceInfo(Session::new().device, CL_DEVICE_MAX_COMPUTE_UNITS) -> u32), 3);
        let context = create!(clCreateContextFromType(null(), CL_DEVICE_TYPE_GPU, None, null_mut())).unwrap();
        assert_eq!(create!(clCreateBuffer(context, 0, 1 << 28, null_mut())), Err(CL_INVALID_BUFFER_SIZE));
    });
    let reason = "268435456 bytes exceed the largest allocation, of 134217728";
    assert_eq!(errors, format!("cranecl: clCreateBuffer: CL_INVALID_BUFFER_SIZE: {reason}\n"));
}

#[test]
fn a_bad_profile_leaves_no_devices_and_says_why() {
    let [_, errors] = in_own_process(&[("CRANECL_DEVICES", "cpu,missing.toml")], || {
        assert_eq!(cl!(clGetDeviceIDs(null_mut(), CL_DEVICE_TYPE_ALL, 0, null_mut(), &mut 0)), CL_DEVICE_NOT_FOUND);
    });
    assert!(errors.starts_with("cranecl: CRANECL_DEVICES: missing.toml: not a built-in profile"), "{errors}");
}

#[test]
fn printf_has_reached_standard_output_when_its_command_is_complete() {
    let [output, _] = in_own_process(&[], || {
        Session::new().results("if (i == 70) printf(\"item %d\\n\", (int)i);", 0);
        println!("complete");
    });
    assert!(output.ends_with("item 70\ncomplete\n"), "{output}");
}
