//! Kernels and their arguments.

use super::prelude::*;
use runtime::{Access, AddressSpace, Argument, ParameterKind};

fn create(program: &Ref<Program>, name: &str) -> Result<Ref<Kernel>> {
    Ref::new(Kernel { inner: runtime::Kernel::new(&program.inner, name)?, program: program.clone() })
}

constructors!(
    fn clCreateKernel(program: Ref<Program>, kernel_name: In<c_char>) -> Result<Ref<Kernel>> {
        create(&program, &kernel_name.text()?)
    }

    fn clCloneKernel(kernel: Ref<Kernel>) -> Result<Ref<Kernel>> {
        Ref::new(Kernel { inner: kernel.inner.duplicate()?, program: kernel.program.clone() })
    }
);

counted!(Kernel, clRetainKernel, clReleaseKernel);

calls!(
    fn clCreateKernelsInProgram(
        program: Ref<Program>,
        room: u32,
        kernels: Out<cl_kernel>,
        count: Out<u32>,
    ) -> Result<()> {
        let differs =
            |kernel: &Result<_>| kernel.as_ref().is_err_and(|error| error.code() == Code::InvalidKernelDefinition);
        let names = program.inner.kernel_names()?;
        let made = names.iter().map(|name| create(&program, name)).filter(|kernel| !differs(kernel));
        let made = made.collect::<Result<Vec<_>>>()?;
        let total = made.len() as u32;
        require!(kernels.is_null() || room >= total, InvalidValue, "there are {total} kernels, and room for {room}");
        count.set(total);
        kernels.set_all(made.into_iter().map(Ref::hand_over));
        Ok(())
    }

    fn clSetKernelArg(kernel: Ref<Kernel>, index: u32, size: usize, value: In<c_void>) -> Result<()> {
        let (inner, index) = (&kernel.inner, index as usize);
        let (kind, name) = (inner.parameter(index)?.kind, || inner.describe_parameter(index));
        let expected = match kind {
            ParameterKind::Local => size,
            ParameterKind::Value(expected) => expected,
            _ => size_of::<cl_mem>(),
        };
        let may_be_null = !matches!(kind, ParameterKind::Value(_) | ParameterKind::Image(_));
        require!(may_be_null || !value.is_null(), InvalidArgValue, "{} is given a null arg_value", name());
        require!(size == expected, InvalidArgSize, "{} takes {expected} bytes, not {size}", name());
        let handle = || if value.is_null() { Ok(cl_mem::default()) } else { value.cast().get() };
        let named =
            |error: runtime::Error| runtime::Error::new(error.code(), format_args!("{}: {}", name(), error.reason()));
        match kind {
            ParameterKind::Value(_) => inner.set_argument(index, Argument::Value(value.cast().slice(size)?)),
            ParameterKind::Local => {
                require!(value.is_null(), InvalidArgValue, "{} is local memory, and takes only a size", name());
                inner.set_argument(index, Argument::Local(size))
            }
            ParameterKind::Buffer if handle()?.is_null() => inner.set_argument(index, Argument::Memory(None)),
            ParameterKind::Buffer | ParameterKind::Image(_) => {
                let memory = Ref::<Memory>::from_handle(handle()?).map_err(named)?;
                inner.set_argument(index, Argument::Memory(Some(&memory.inner)))
            }
            ParameterKind::Sampler => {
                let sampler = Ref::<Sampler>::from_handle(handle()?).map_err(named)?;
                require!(
                    sampler.context == kernel.program.context,
                    InvalidSampler,
                    "{} is given a sampler from another context",
                    name()
                );
                inner.set_argument(index, Argument::Sampler(sampler.inner))
            }
        }
    }
);

/// The device that a query about a kernel names. It may be left out if the kernel has only one.
pub fn device_of(kernel: &Kernel, device: cl_device_id) -> Result<Ref<Device>> {
    match &kernel.program.devices[..] {
        [only] if device.is_null() => Ok(only.clone()),
        _ => Ref::from_handle(device),
    }
}

queries!(
    fn clGetKernelInfo(kernel: Ref<Kernel>, query: u32) -> Result<Answer> {
        let info = kernel.inner.info();
        Ok(match query {
            CL_KERNEL_FUNCTION_NAME => text(&info.name),
            CL_KERNEL_NUM_ARGS => uint(info.parameters.len() as u32),
            CL_KERNEL_REFERENCE_COUNT => uint(kernel.reference_count()),
            CL_KERNEL_CONTEXT => pointer(kernel.program.context.handle()),
            CL_KERNEL_PROGRAM => pointer(kernel.program.handle()),
            CL_KERNEL_ATTRIBUTES => text(&info.attributes.text),
            _ => return Err(unknown(query)),
        })
    }

    fn clGetKernelArgInfo(kernel: Ref<Kernel>, index: u32, query: u32) -> Result<Answer> {
        let declared = &kernel.inner.parameter(index as usize)?.declared;
        let flag = |is_set: bool, bit: u32| if is_set { bit.into() } else { 0 };
        let answer = match query {
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => uint(match declared.space {
                AddressSpace::Global => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                AddressSpace::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                AddressSpace::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
                AddressSpace::Private | AddressSpace::Generic => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => uint(match declared.access {
                Some(Access::ReadOnly) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                Some(Access::WriteOnly) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                Some(Access::ReadWrite) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
                None => CL_KERNEL_ARG_ACCESS_NONE,
            }),
            CL_KERNEL_ARG_TYPE_NAME => text(&declared.type_name),
            CL_KERNEL_ARG_TYPE_QUALIFIER => ulong(
                flag(declared.is_const, CL_KERNEL_ARG_TYPE_CONST)
                    | flag(declared.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT)
                    | flag(declared.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
            ),
            CL_KERNEL_ARG_NAME => text(&declared.name),
            _ => return Err(unknown(query)),
        };
        require!(kernel.inner.info().has_argument_info, KernelArgInfoNotAvailable, "it needs -cl-kernel-arg-info");
        Ok(answer)
    }

    fn clGetKernelWorkGroupInfo(kernel: Ref<Kernel>, device: cl_device_id, query: u32) -> Result<Answer> {
        let (inner, device) = (&kernel.inner, &device_of(&kernel, device)?.inner);
        let required = inner.required_group_size(device)?;
        Ok(match query {
            CL_KERNEL_WORK_GROUP_SIZE => size(device.profile().max_work_group_size),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => list(&required.unwrap_or_default().map(|size| size as usize)),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => size(device.profile().preferred_work_group_size_multiple),
            CL_KERNEL_LOCAL_MEM_SIZE => ulong(inner.local_memory_size(device)?),
            CL_KERNEL_PRIVATE_MEM_SIZE => ulong(inner.private_memory_size(device)?),
            CL_KERNEL_GLOBAL_WORK_SIZE => refuse!(InvalidValue, "only a built-in kernel has a largest global size"),
            _ => return Err(unknown(query)),
        })
    }
);
