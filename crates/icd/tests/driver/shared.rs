//! Shared virtual memory.

use super::*;

pub fn allocate(session: &Session, count: usize) -> *mut i32 {
    cl!(clSVMAlloc(session.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, 4 * count, 0)).cast()
}

fn contents(session: &Session, start: *mut i32, count: usize) -> Vec<i32> {
    let mut values = vec![0; count];
    let (target, source) = (values.as_mut_ptr().cast(), start.cast());
    ok!(clEnqueueSVMMemcpy(session.queue, CL_TRUE, target, source, 4 * count, 0, null(), null_mut()));
    values
}

/// The error of the enqueue, or else that of `clFinish`.
pub fn launch(session: &Session, kernel: cl_kernel, out: *mut i32, n: i64, items: usize) -> cl_int {
    ok!(clSetKernelArgSVMPointer(kernel, 0, out.cast()));
    ok!(clSetKernelArg(kernel, 1, 8, (&raw const n).cast()));
    match cl!(clEnqueueNDRangeKernel(session.queue, kernel, 1, null(), &items, null(), 0, null(), null_mut())) {
        CL_SUCCESS => cl!(clFinish(session.queue)),
        code => code,
    }
}

#[test]
fn a_pointer_into_an_allocation_reaches_all_of_it_and_no_further() {
    let session = Session::new();
    let (kernel, start) = (session.kernel("out[i + n] = i + 1;"), allocate(&session, 6));
    assert_eq!(launch(&session, kernel, start.wrapping_add(3), -2, 4), CL_SUCCESS);
    assert_eq!(contents(&session, start, 6), [0, 1, 2, 3, 4, 0]);
    assert_eq!(launch(&session, kernel, start.wrapping_add(3), 0, 4), CL_OUT_OF_RESOURCES);
    assert_eq!(contents(&session, start, 6), [0, 1, 2, 1, 2, 3]);
    cl!(clSVMFree(session.context, start.cast()));
    assert_eq!(launch(&session, kernel, start, 0, 1), CL_INVALID_KERNEL_ARGS);
}

#[test]
fn a_kernel_follows_pointers_into_other_allocations_but_not_into_the_hosts_memory() {
    let (session, mut private) = (Session::new(), [CANARY; 4]);
    let (kernel, holder, other) =
        (session.kernel("(*(global int *global *)out)[i] = 7;"), allocate(&session, 2), allocate(&session, 3));
    for (target, items, code) in
        [(other, 3, CL_SUCCESS), (other, 4, CL_OUT_OF_RESOURCES), (private.as_mut_ptr(), 4, CL_OUT_OF_RESOURCES)]
    {
        // SAFETY: the allocation is fine-grained, aligned and large enough, and no command is using it.
        unsafe { holder.cast::<*mut i32>().write(target) };
        assert_eq!(launch(&session, kernel, holder, 0, items), code);
    }
    assert_eq!((contents(&session, other, 3), private), (vec![7; 3], [CANARY; 4]));
}

#[test]
fn transfers_keep_to_their_allocation_and_keep_it_alive() {
    let session = Session::new();
    let (start, gate) = (allocate(&session, 1 << 20).cast(), create!(clCreateUserEvent(session.context)).unwrap());
    let fill =
        |size| cl!(clEnqueueSVMMemFill(session.queue, start, c"".as_ptr().cast(), 1, size, 1, &gate, null_mut()));
    assert_eq!([fill((4 << 20) + 1), fill(4 << 20)], [CL_INVALID_VALUE, CL_SUCCESS]);
    cl!(clSVMFree(session.context, start));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clFinish(session.queue));
}

#[test]
fn a_buffer_in_an_allocation_is_guarded_by_the_allocation() {
    let session = Session::new();
    let (kernel, start) = (session.kernel("out[i + n] = 1;"), allocate(&session, 4));
    let buffer =
        create!(clCreateBuffer(session.context, CL_MEM_USE_HOST_PTR, 4, start.wrapping_add(1).cast())).unwrap();
    assert_eq!(query!(clGetMemObjectInfo(buffer, CL_MEM_USES_SVM_POINTER) -> cl_bool), CL_TRUE);
    assert_eq!(session.launch(kernel, buffer, -1, 3), CL_COMPLETE);
    assert_eq!(contents(&session, start, 4), [1, 1, 1, 0]);
    assert_eq!(session.launch(kernel, buffer, 3, 1), CL_OUT_OF_RESOURCES);
}

#[test]
fn a_kernel_may_wait_for_the_host_however_quick_it_was_before() {
    use std::sync::atomic::{AtomicI32, Ordering};
    let (session, flags) = (Session::new(), CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS);
    let kernel = session.kernel_with("while (!atomic_load((global atomic_int *)out)) {}", "-cl-std=CL3.0");
    let start = cl!(clSVMAlloc(session.context, flags, 4, 0)).cast();
    // SAFETY: the allocation is aligned, lives as long as the context, and is only used atomically.
    let flag = unsafe { AtomicI32::from_ptr(start) };
    flag.store(1, Ordering::SeqCst);
    (0..5).for_each(|_| assert_eq!(launch(&session, kernel, start, 0, 1), CL_SUCCESS));
    flag.store(0, Ordering::SeqCst);
    ok!(clEnqueueNDRangeKernel(session.queue, kernel, 1, null(), &1, null(), 0, null(), null_mut()));
    flag.store(1, Ordering::SeqCst);
    ok!(clFinish(session.queue));
}
