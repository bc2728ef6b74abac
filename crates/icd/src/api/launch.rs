//! The commands that run kernels.

use super::prelude::*;
use runtime::Range;

type NativeFunction = unsafe extern "C" fn(*mut c_void);

/// A null global size is an empty range.
pub fn range<'a>(dimensions: u32, offset: In<usize>, global: In<usize>, local: Option<In<usize>>) -> Result<Range<'a>> {
    require!((1..=3).contains(&dimensions), InvalidWorkDimension, "a range has 1 to 3 dimensions, not {dimensions}");
    let count = dimensions as usize;
    Ok(Range {
        offset: offset.optional_slice(count),
        global: global.optional_slice(count).unwrap_or(&[0; 3][..count]),
        local: local.and_then(|local| local.optional_slice(count)),
    })
}

commands!(
    fn clEnqueueNDRangeKernel(
        queue: &runtime::Queue,
        kernel: Ref<Kernel>,
        dimensions: u32,
        offset: In<usize>,
        global: In<usize>,
        local: In<usize>,
    ) -> Result<Submission> {
        let launch = Command::launch(queue, &kernel.inner, range(dimensions, offset, global, Some(local))?)?;
        Ok(Submission::new(CL_COMMAND_NDRANGE_KERNEL, launch))
    }

    fn clEnqueueTask(queue: &runtime::Queue, kernel: Ref<Kernel>) -> Result<Submission> {
        let launch = Command::launch(queue, &kernel.inner, Range { offset: None, global: &[1], local: Some(&[1]) })?;
        Ok(Submission::new(CL_COMMAND_TASK, launch))
    }

    fn clEnqueueNativeKernel(
        queue: &runtime::Queue,
        user_func: Callback<NativeFunction>,
        args: Out<c_void>,
        size: usize,
        count: u32,
        mem_list: In<cl_mem>,
        args_mem_loc: Pointers<c_void>,
    ) -> Result<Submission> {
        let (function, places) = (user_func.required()?, args_mem_loc.list(count)?);
        require!(args.is_null() == (size == 0), InvalidValue, "args does not go with a size of {size}");
        let given = args.cast::<u8>().input().optional_slice(size).unwrap_or_default();
        let (mut copy, mut buffers) = (given.to_vec(), Vec::new());
        for (&handle, place) in mem_list.list(count)?.iter().zip(places) {
            let buffer = Ref::<Memory>::from_handle(handle)?.inner.clone();
            buffer.check_is_buffer()?;
            let offset = place.addr().wrapping_sub(given.as_ptr().addr());
            let field = copy.get_mut(offset..).and_then(<[u8]>::first_chunk_mut);
            *field.ok_or_else(|| error!(InvalidValue, "args_mem_loc has {place:?}, which is outside args"))? =
                buffer.address().to_ne_bytes();
            buffers.push(buffer);
        }
        // Wide elements give the copy the alignment of any C type.
        let word =
            |bytes: &[u8]| u128::from_ne_bytes(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)));
        let mut aligned: Vec<_> = copy.chunks(size_of::<u128>()).map(word).collect();
        let call = move || {
            let args = if aligned.is_empty() { std::ptr::null_mut() } else { aligned.as_mut_ptr().cast() };
            // SAFETY: the program has given the function for this call.
            unsafe { function(args) }
        };
        Ok(Submission::new(CL_COMMAND_NATIVE_KERNEL, Command::native(queue, buffers, call)?))
    }
);

calls!(
    fn clGetKernelSuggestedLocalWorkSize(
        queue: Ref<Queue>,
        kernel: Ref<Kernel>,
        dimensions: u32,
        offset: In<usize>,
        global: In<usize>,
        suggested_local_work_size: Out<usize>,
    ) -> Result<()> {
        queue.context.inner.check_owns(&kernel.program.context.inner, "the kernel")?;
        let local =
            kernel.inner.suggested_group_size(queue.inner.device(), range(dimensions, offset, global, None)?)?;
        suggested_local_work_size
            .required()?
            .set_all(local.into_iter().take(dimensions as usize).map(|size| size as usize));
        Ok(())
    }
);
