//! Shared virtual memory.

use super::buffer::fill_pattern;
use super::memory::check_migration_flags;
use super::prelude::*;
use super::queue::wait_list;
use runtime::{Argument, MapAccess, SvmCapabilities};

type Free = unsafe extern "C" fn(cl_command_queue, u32, *mut *mut c_void, *mut c_void);

c_function! {
    fn clSVMAlloc(context: cl_context, flags: u64, size: usize, alignment: u32) -> *mut c_void {
        let mut address = 0;
        guarded!(clSVMAlloc(context: Ref<Context>) {
            context.inner.allocate_shared(flags, size, alignment as usize).map(|allocated| address = allocated)
        });
        std::ptr::with_exposed_provenance_mut(address)
    }
}

c_function! {
    fn clSVMFree(context: cl_context, pointer: *mut c_void) -> () {
        guarded!(clSVMFree(context: Ref<Context>) { context.inner.free_shared(pointer.addr()) });
    }
}

calls!(
    fn clSetKernelArgSVMPointer(kernel: Ref<Kernel>, index: u32, pointer: *const c_void) -> Result<()> {
        kernel.program.context.inner.device_with_svm(SvmCapabilities::COARSE_GRAIN_BUFFER)?;
        kernel.inner.set_argument(index as usize, Argument::Shared(pointer.addr()))
    }

    fn clSetKernelExecInfo(kernel: Ref<Kernel>, name: u32, size: usize, param_value: In<c_void>) -> Result<()> {
        let context = &kernel.program.context.inner;
        context.device_with_svm(SvmCapabilities::COARSE_GRAIN_BUFFER)?;
        require!(size == 0 || !param_value.is_null(), InvalidValue, "param_value is null, and its size is {size}");
        match name {
            // Every launch may use all of its context's allocations, so the list is not needed.
            CL_KERNEL_EXEC_INFO_SVM_PTRS if size.is_multiple_of(size_of::<usize>()) => Ok(()),
            CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM if size == size_of::<cl_bool>() => {
                require!(
                    param_value.cast::<cl_bool>().get()? == CL_FALSE,
                    InvalidOperation,
                    "no device shares all memory"
                );
                Ok(())
            }
            _ => refuse!(InvalidValue, "{name:#x} with {size} bytes is not a setting of kernels"),
        }
    }

    fn clEnqueueSVMFree(
        queue: Ref<Queue>,
        count: u32,
        svm_pointers: Out<*mut c_void>,
        pfn_free_func: Callback<Free>,
        data: UserData,
        wait_count: u32,
        event_wait_list: In<cl_event>,
        event: Out<cl_event>,
    ) -> Result<()> {
        queue.device.inner.check_svm_support()?;
        let pointers: Vec<_> = svm_pointers.input().list(count)?.iter().copied().map(UserData::new).collect();
        let (wait_list, kept) = (wait_list(&queue, wait_count, event_wait_list)?, queue.clone());
        let free = move || {
            let mut pointers: Vec<_> = pointers.into_iter().map(UserData::get).collect();
            match pfn_free_func.0 {
                // SAFETY: the program has given the function for this call.
                Some(free) => unsafe { free(kept.handle(), count, pointers.as_mut_ptr(), data.get()) },
                // SAFETY: the handle is live, and the pointers are only looked up.
                None => pointers.into_iter().for_each(|pointer| unsafe { clSVMFree(kept.context.handle(), pointer) }),
            }
        };
        Submission::new(CL_COMMAND_SVM_FREE, Command::call(free)).submit(&queue, &wait_list, event)
    }
);

commands!(
    fn clEnqueueSVMMemcpy(
        queue: &runtime::Queue,
        blocks: bool,
        dst_ptr: Out<c_void>,
        src_ptr: In<c_void>,
        size: usize,
    ) -> Result<Submission> {
        Ok(Submission::new(CL_COMMAND_SVM_MEMCPY, copy(queue, dst_ptr, src_ptr, size)?).blocking_if(blocks))
    }

    #[recorded_by(clCommandSVMMemFillKHR)]
    fn clEnqueueSVMMemFill(
        queue: &runtime::Queue,
        svm_ptr: Out<c_void>,
        pattern: In<c_void>,
        pattern_size: usize,
        size: usize,
    ) -> Result<Submission> {
        queue.device().check_svm_support()?;
        let fill =
            Command::fill_shared(queue, svm_ptr.input().required_host()?, size, fill_pattern(pattern, pattern_size)?)?;
        Ok(Submission::new(CL_COMMAND_SVM_MEMFILL, fill))
    }

    fn clEnqueueSVMMap(
        queue: &runtime::Queue,
        blocks: bool,
        flags: u64,
        pointer: *mut c_void,
        size: usize,
    ) -> Result<Submission> {
        queue.device().check_svm_support()?;
        require!(size > 0, InvalidValue, "the size is 0");
        queue.context().map_shared(pointer.addr(), size, MapAccess::checked(flags)?)?;
        Ok(Submission::new(CL_COMMAND_SVM_MAP, Command::nothing()).blocking_if(blocks))
    }

    fn clEnqueueSVMUnmap(queue: &runtime::Queue, pointer: *mut c_void) -> Result<Submission> {
        queue.device().check_svm_support()?;
        queue.context().unmap_shared(pointer.addr())?;
        Ok(Submission::new(CL_COMMAND_SVM_UNMAP, Command::nothing()))
    }

    fn clEnqueueSVMMigrateMem(
        queue: &runtime::Queue,
        count: u32,
        svm_pointers: Pointers<c_void>,
        sizes: In<usize>,
        flags: u64,
    ) -> Result<Submission> {
        queue.device().check_svm_support()?;
        check_migration_flags(flags)?;
        for (index, pointer) in svm_pointers.nonempty_list(count)?.iter().enumerate() {
            queue
                .context()
                .check_shared(pointer.addr(), sizes.optional_slice(count as usize).map_or(0, |sizes| sizes[index]))?;
        }
        Ok(Submission::new(CL_COMMAND_SVM_MIGRATE_MEM, Command::nothing()))
    }
);

pub fn copy(queue: &runtime::Queue, target: Out<c_void>, source: In<c_void>, size: usize) -> Result<Command> {
    queue.device().check_svm_support()?;
    Command::copy_shared(queue, source.required_host()?, target.input().required_host()?, size)
}
