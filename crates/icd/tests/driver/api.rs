//! The rules of the C interface itself.

use super::*;

#[test]
fn a_query_gives_its_size_and_refuses_too_little_room() {
    let (session, mut name, mut size) = (Session::new(), [0xffu8; 16], 0);
    let (device, place) = (session.device, name.as_mut_ptr().cast());
    ok!(clGetDeviceInfo(device, CL_DEVICE_NAME, 0, null_mut(), &mut size));
    assert_eq!(cl!(clGetDeviceInfo(device, CL_DEVICE_NAME, size - 1, place, null_mut())), CL_INVALID_VALUE);
    ok!(clGetDeviceInfo(device, CL_DEVICE_NAME, 16, place, null_mut()));
    assert_eq!((&name, size), (b"cranecl cpu\0\xff\xff\xff\xff", 12));
    assert_eq!(cl!(clGetDeviceInfo(device, CL_MEM_SIZE, 16, place, null_mut())), CL_INVALID_VALUE);
}

#[test]
fn a_refusal_reaches_the_contexts_callback_with_the_callers_numbers() {
    let session = Session::new();
    assert_eq!(session.read(session.buffer(3), 5), Err(CL_INVALID_VALUE));
    let expected = "clEnqueueReadBuffer: CL_INVALID_VALUE: 20 bytes at offset 0 exceed the 12 that there are";
    assert_eq!(session.take_messages(), [expected]);
}

#[test]
fn an_object_outlives_its_release_while_another_needs_it() {
    extern "C" fn note(_: cl_context, is_gone: *mut c_void) {
        // SAFETY: it is the test's flag, on the test's thread.
        unsafe { *is_gone.cast() = true };
    }
    let (session, mut is_gone) = (Session::new(), false);
    let kernel = session.kernel("");
    ok!(clSetContextDestructorCallback(session.context, Some(note), (&raw mut is_gone).cast()));
    ok!(clReleaseCommandQueue(session.queue));
    ok!(clReleaseContext(session.context));
    let program = query!(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM) -> cl_program);
    assert_eq!(query!(clGetProgramInfo(program, CL_PROGRAM_CONTEXT) -> cl_context), session.context);
    assert_eq!(cl!(clReleaseProgram(program)), CL_INVALID_PROGRAM);
    ok!(clRetainProgram(program));
    ok!(clReleaseKernel(kernel));
    assert!(!is_gone);
    ok!(clReleaseProgram(program));
    assert!(is_gone);
}

#[test]
fn many_handles_are_distinct_and_their_slots_are_used_again() {
    let session = Session::new();
    let make = || {
        (0..5000)
            .map(|_| create!(clCreateUserEvent(session.context)).unwrap())
            .collect::<std::collections::HashSet<_>>()
    };
    let first = make();
    assert_eq!(first.len(), 5000);
    first.iter().for_each(|&event| ok!(clReleaseEvent(event)));
    assert!(make().intersection(&first).count() > 2000);
}

#[test]
fn a_failed_map_leaves_nothing_mapped() {
    let session = Session::new();
    let (buffer, failed) = (session.buffer(4), create!(clCreateUserEvent(session.context)).unwrap());
    ok!(clSetUserEventStatus(failed, -1));
    let mapped = create!(clEnqueueMapBuffer(session.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4, 1, &failed, null_mut()));
    assert_eq!(mapped, Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
    assert_eq!(query!(clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT) -> u32), 0);
}

#[test]
fn a_native_kernel_gets_a_copy_of_its_arguments_with_addresses_for_handles() {
    #[repr(C)]
    struct Arguments(i32, *mut c_void);
    extern "C" fn store(arguments: *mut c_void) {
        // SAFETY: it is the copy of `Arguments`, with the address of a buffer of one `int`.
        unsafe {
            let Arguments(value, target) = arguments.cast::<Arguments>().read();
            target.cast::<i32>().write(value);
        }
    }
    let session = Session::new();
    let (buffer, gate) = (session.buffer(1), create!(clCreateUserEvent(session.context)).unwrap());
    let mut arguments = Arguments(7, buffer);
    let (block, mut place) = ((&raw mut arguments).cast(), (&raw const arguments.1).cast());
    ok!(clEnqueueNativeKernel(session.queue, Some(store), block, 16, 1, &buffer, &mut place, 1, &gate, null_mut()));
    std::hint::black_box(&mut arguments).0 = 8;
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(session.read(buffer, 1).unwrap(), [7]);
}

#[test]
fn entries_of_missing_extensions_fail_instead_of_being_null() {
    let session = Session::new();
    assert_eq!(create!(clCreateFromGLBuffer(session.context, 0, 1)), Err(CL_INVALID_CONTEXT));
    assert_eq!(
        cl!(clEnqueueAcquireEGLObjectsKHR(session.queue, 0, null(), 0, null(), null_mut())),
        CL_INVALID_OPERATION
    );
}

#[test]
fn argument_information_needs_its_option() {
    let session = Session::new();
    for (options, code) in [("", CL_KERNEL_ARG_INFO_NOT_AVAILABLE), ("-cl-kernel-arg-info", CL_SUCCESS)] {
        let kernel = session.kernel_with("", options);
        assert_eq!(cl!(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, 0, null_mut(), null_mut())), code);
    }
}

#[test]
fn a_null_argument_gets_the_code_of_its_parameters_kind() {
    let program = Session::new().build("kernel void k(global int *p, sampler_t s, int i) {}", "").0;
    let kernel = create!(clCreateKernel(program, c"k".as_ptr())).unwrap();
    let codes = [(0, 8), (1, 8), (2, 4)].map(|(index, size)| cl!(clSetKernelArg(kernel, index, size, null())));
    assert_eq!(codes, [CL_SUCCESS, CL_INVALID_SAMPLER, CL_INVALID_ARG_VALUE]);
}

#[test]
fn a_command_buffer_repeats_its_commands_with_the_arguments_of_their_recording() {
    type Handle = *mut c_void;
    type Points = *const u32;
    macro_rules! extension {
        ($name:literal ($($argument:expr => $type:ty),*) -> $result:ty) => {{
            let address = cl!(clGetExtensionFunctionAddress($name.as_ptr()));
            // SAFETY: the types are those of the extension's header, and the pointers are null or valid.
            unsafe { std::mem::transmute::<Handle, extern "C" fn($($type),*) -> $result>(address)($($argument),*) }
        }};
    }
    let (session, none) = (Session::new(), null_mut());
    let (kernel, out) = (session.kernel("out[i] += n;"), session.buffer(ITEMS));
    let commands = extension!(c"clCreateCommandBufferKHR"(
        1 => u32, &session.queue => &Handle, none => Handle, none => Handle
    ) -> Handle);
    let record = |count: u32, points: Points| {
        extension!(c"clCommandNDRangeKernelKHR"(
            commands => Handle, none => Handle, none => Handle, kernel => Handle, 1 => u32, none => Handle,
            &ITEMS => &usize, none => Handle, count => u32, points => Points, none => Handle, none => Handle
        ) -> cl_int)
    };
    let replay = || {
        extension!(c"clEnqueueCommandBufferKHR"(
            0 => u32, none => Handle, commands => Handle, 0 => u32, none => Handle, none => Handle
        ) -> cl_int)
    };
    for n in [1, 10] {
        assert_eq!(session.enqueue(kernel, out, n, 0, null_mut()), CL_SUCCESS);
        assert_eq!(record(0, null()), CL_SUCCESS);
    }
    assert_eq!([record(1, &3), replay()], [CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, CL_INVALID_OPERATION]);
    assert_eq!(extension!(c"clFinalizeCommandBufferKHR"(commands => Handle) -> cl_int), CL_SUCCESS);
    assert_eq!([record(0, null()), replay(), replay()], [CL_INVALID_OPERATION, CL_SUCCESS, CL_SUCCESS]);
    assert_eq!(session.read(out, ITEMS).unwrap(), [CANARY + 22; ITEMS]);
}
