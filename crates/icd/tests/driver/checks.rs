//! The findings of `CRANECL_CHECK` that need the host's side of a program.

use super::*;

/// What the driver says in a process that runs `body` with these checks.
fn findings(checks: &str, body: impl FnOnce(&Session)) -> Vec<String> {
    let variables = [("CRANECL_CHECK", checks), ("CRANECL_CHECK_LOG", "/dev/null")];
    let [_, errors] = in_own_process(&variables, || body(&Session::new()));
    errors.lines().filter_map(|line| line.strip_prefix("cranecl: ")).map(String::from).collect()
}

fn in_kernel(item: u32, what: &str) -> String {
    format!("<source>:3: in kernel 'k', work-item ({item}): {what}")
}

impl Session {
    /// Of 8 elements.
    fn unwritten(&self, flags: cl_mem_flags) -> cl_mem {
        create!(clCreateBuffer(self.context, flags, 32, null_mut())).unwrap()
    }

    fn run(&self, body: &str, out: cl_mem, items: usize) {
        assert_eq!(self.launch(self.kernel(body), out, 0, items), CL_COMPLETE);
    }

    fn fill(&self, buffer: cl_mem, offset: usize, size: usize) {
        ok!(clEnqueueFillBuffer(self.queue, buffer, [1u8].as_ptr().cast(), 1, offset, size, 0, null(), null_mut()));
    }

    fn with_mapped(&self, buffer: cl_mem, flags: cl_map_flags, offset: usize, size: usize, work: impl FnOnce()) {
        let at = create!(clEnqueueMapBuffer(self.queue, buffer, CL_TRUE, flags, offset, size, 0, null(), null_mut()));
        work();
        ok!(clEnqueueUnmapMemObject(self.queue, buffer, at.unwrap(), 0, null(), null_mut()));
    }
}

#[test]
fn a_buffers_flags_limit_its_kernels() {
    let found = findings("access", |session| {
        session.run("if (out[i] == 0) out[i] = 1;", session.unwritten(CL_MEM_READ_ONLY), 8);
        session.run("out[i] += 1;", session.unwritten(CL_MEM_WRITE_ONLY), 8);
    });
    let expected = ["write to out[0], which is read-only", "read of out[0], which is write-only"];
    assert_eq!(found, expected.map(|what| in_kernel(0, what)));
}

#[test]
fn fills_maps_copies_and_kernels_initialise_just_their_bytes() {
    let found = findings("uninitialised", |session| {
        let [first, second] = [(); 2].map(|()| session.unwritten(0));
        session.run("out[i] = 1;", first, 2);
        session.fill(first, 8, 8);
        session.with_mapped(first, CL_MAP_WRITE, 16, 8, || {});
        session.with_mapped(first, CL_MAP_READ, 24, 8, || {});
        session.fill(second, 0, 32);
        ok!(clEnqueueCopyBuffer(session.queue, first, second, 0, 0, 32, 0, null(), null_mut()));
        session.run("out[i] += 1;", second, 8);
    });
    let what = "an uninitialised value is written to out[6]; it comes from 'out', read at <source>:3";
    assert_eq!(found, [in_kernel(6, what)]);
}

#[test]
fn only_the_mapped_bytes_are_barred() {
    let found = findings("mapped", |session| {
        let buffer = session.buffer(8);
        session.with_mapped(buffer, CL_MAP_READ, 16, 16, || {
            session.run("out[i] = out[i + 4];", buffer, 4);
            session.read(buffer, 8).unwrap();
            session.run("out[i] = 1;", buffer, 8);
            session.fill(buffer, 12, 8);
        });
        session.with_mapped(buffer, CL_MAP_WRITE, 20, 4, || session.run("out[i] = out[i + 4];", buffer, 4));
        session.run("out[i] = 1;", buffer, 8);
    });
    let expected = [
        in_kernel(4, "write to out[4], which the host has mapped for reading"),
        "a command writes 8 bytes at offset 12 of a buffer of 32 bytes, which the host has mapped for reading".into(),
        in_kernel(1, "read of out[5], which the host has mapped for writing"),
    ];
    assert_eq!(found, expected);
}

#[test]
fn shared_memory_has_flags_and_mappings_too() {
    let found = findings("access,mapped", |session| {
        for flags in [CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_SVM_FINE_GRAIN_BUFFER] {
            let start = cl!(clSVMAlloc(session.context, flags, 32, 0));
            let write = || assert_eq!(shared::launch(session, session.kernel("out[i] = 1;"), start.cast(), 0, 8), 0);
            if flags != CL_MEM_READ_ONLY {
                ok!(clEnqueueSVMMap(session.queue, CL_TRUE, CL_MAP_READ, start, 4, 0, null(), null_mut()));
                write();
                ok!(clEnqueueSVMUnmap(session.queue, start, 0, null(), null_mut()));
            }
            write();
        }
    });
    let expected = ["write to out[0], which is read-only", "write to out[0], which the host has mapped for reading"];
    assert_eq!(found, expected.map(|what| in_kernel(0, what)));
}

#[test]
fn races_are_found_through_stored_pointers() {
    let found = findings("races", |session| {
        let [holder, other] = [2, 8].map(|count| shared::allocate(session, count));
        // SAFETY: the allocation is fine-grained, aligned and large enough, and no command is using it.
        unsafe { holder.cast::<*mut i32>().write(other) };
        for body in ["(*(global int *global *)out)[i] = i;", "(*(global int *global *)out)[1] = i;"] {
            assert_eq!(shared::launch(session, session.kernel(body), holder, 0, 8), CL_SUCCESS);
        }
    });
    let what = "data race on byte 4 of a shared allocation in global memory: \
                this write conflicts with the write at <source>:3 by work-item (0)";
    assert_eq!(found, [in_kernel(1, what)]);
}

#[test]
fn objects_that_are_never_released_are_listed_at_exit() {
    let found = findings("leaks", |session| {
        session.assert_works(1);
        let _kept = (session.buffer(1), session.buffer(8), session.kernel(""));
        ok!(clReleaseContext(session.context));
    });
    let expected = [
        "2 memory objects were never released: a buffer of 4 bytes, a buffer of 32 bytes",
        "1 kernel was never released: 'k'",
        "1 command queue was never released",
    ];
    assert_eq!(found, expected);
}

#[test]
fn acquire_and_release_order_accesses_and_relaxed_atomics_do_not() {
    let found = findings("races", |session| {
        for [take, give] in [["acquire", "release"], ["relaxed"; 2]] {
            let body = format!(
                "global atomic_int *lock = (global atomic_int *)out + 1; \
                while (atomic_exchange_explicit(lock, 1, memory_order_{take}, memory_scope_device) == 1); \
                out[0]++; atomic_store_explicit(lock, 0, memory_order_{give}, memory_scope_device);"
            );
            let kernel = session.kernel_with(&body, "-cl-std=CL3.0");
            assert_eq!(session.launch(kernel, session.buffer(2), 0, 128), CL_COMPLETE);
        }
    });
    let what =
        "data race on out[0] in global memory: this read conflicts with the write at <source>:3 by work-item (0)";
    assert_eq!(found, [in_kernel(1, what)]);
}
