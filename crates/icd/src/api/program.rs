//! Programs. A build is over, and its callback has been called, when the call that asked for it returns.

use super::context::{Destructor as Notify, bind};
use super::prelude::*;

/// The devices in a list, or `all` if there is none.
fn chosen(count: u32, list: In<cl_device_id>, all: &[Ref<Device>]) -> Result<Vec<Ref<Device>>> {
    match list.list(count)? {
        [] => Ok(all.to_vec()),
        handles => objects(handles),
    }
}

/// Calls the callback of a build that has taken place, whether or not it succeeded.
fn announce_build(program: &Ref<Program>, outcome: &Result<()>, notify: Option<Notify>, data: UserData) {
    let was_refused = |error: &runtime::Error| matches!(error.code(), Code::InvalidOperation | Code::InvalidDevice);
    if let Some(notify) = notify.filter(|_| !outcome.as_ref().is_err_and(was_refused)) {
        bind(notify, program.handle(), data)();
    }
}

constructors!(
    fn clCreateProgramWithSource(
        context: Ref<Context>,
        count: u32,
        strings: Pointers<c_char>,
        lengths: In<usize>,
    ) -> Result<Ref<Program>> {
        let (mut source, lengths) = (Vec::new(), lengths.optional_slice(count as usize));
        for (index, &string) in strings.nonempty_list(count)?.iter().enumerate() {
            require!(!string.is_null(), InvalidValue, "string {index} is null");
            let part = match lengths.map_or(0, |lengths| lengths[index]) {
                0 => strings.follow(string).bytes()?,
                length => strings.follow(string.cast::<u8>()).slice(length)?,
            };
            // Many programs count the terminating zero in a length.
            let part = &part[..part.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
            source.try_reserve(part.len()).map_err(|cause| error!(OutOfHostMemory, "{cause}"))?;
            source.extend_from_slice(part);
        }
        let inner = runtime::Program::from_source(context.inner.clone(), source);
        Ref::new(Program { inner, devices: context.devices.clone(), context })
    }

    fn clCreateProgramWithBinary(
        context: Ref<Context>,
        count: u32,
        device_list: In<cl_device_id>,
        lengths: In<usize>,
        binaries: Pointers<u8>,
        binary_status: Out<cl_int>,
    ) -> Result<Ref<Program>> {
        let devices = objects::<Device>(device_list.nonempty_list(count)?)?;
        devices.iter().try_for_each(|device| context.inner.check_device(&device.inner))?;
        let checked = |(&binary, &length): (&*const u8, &usize)| {
            require!(length > 0, InvalidValue, "a binary has the length 0");
            let bytes = binaries.follow(binary).slice(length)?;
            runtime::Program::check_binary(bytes).map(|()| bytes)
        };
        let outcomes: Vec<_> = binaries.list(count)?.iter().zip(lengths.list(count)?).map(checked).collect();
        let status = |outcome: &Result<_>| outcome.as_ref().map_or_else(|error| error.code() as cl_int, |_| CL_SUCCESS);
        binary_status.set_all(outcomes.iter().map(status));
        let pairs = runtime_devices(&devices).into_iter().zip(outcomes).map(|(device, bytes)| Ok((device, bytes?)));
        let inner = runtime::Program::from_binaries(context.inner.clone(), &pairs.collect::<Result<Vec<_>>>()?)?;
        Ref::new(Program { inner, context, devices })
    }

    fn clCreateProgramWithBuiltInKernels(
        context: Ref<Context>,
        count: u32,
        device_list: In<cl_device_id>,
        kernel_names: In<c_char>,
    ) -> Result<Ref<Program>> {
        let devices = objects::<Device>(device_list.nonempty_list(count)?)?;
        devices.iter().try_for_each(|device| context.inner.check_device(&device.inner))?;
        refuse!(InvalidValue, "no device has the built-in kernels '{}'", kernel_names.text()?)
    }

    fn clLinkProgram(
        context: Ref<Context>,
        device_count: u32,
        device_list: In<cl_device_id>,
        options: In<c_char>,
        input_count: u32,
        input_programs: In<cl_program>,
        pfn_notify: Callback<Notify>,
        data: UserData,
    ) -> Result<(Ref<Program>, Result<()>)> {
        let (devices, notify) = (chosen(device_count, device_list, &context.devices)?, pfn_notify.optional(data)?);
        let inputs = objects::<Program>(input_programs.nonempty_list(input_count)?)?;
        let inputs: Vec<_> = inputs.iter().map(|input| &*input.inner).collect();
        let (inner, outcome) = runtime::Program::link(
            context.inner.clone(),
            &runtime_devices(&devices),
            &options.text_or_empty(),
            &inputs,
        )?;
        let program = Ref::new(Program { inner, context, devices })?;
        announce_build(&program, &outcome, notify, data);
        Ok((program, outcome))
    }
);

counted!(Program, clRetainProgram, clReleaseProgram);

calls!(
    fn clBuildProgram(
        program: Ref<Program>,
        count: u32,
        device_list: In<cl_device_id>,
        options: In<c_char>,
        pfn_notify: Callback<Notify>,
        data: UserData,
    ) -> Result<()> {
        let (devices, notify) = (chosen(count, device_list, &program.devices)?, pfn_notify.optional(data)?);
        let outcome = program.inner.build(&runtime_devices(&devices), &options.text_or_empty());
        announce_build(&program, &outcome, notify, data);
        outcome
    }

    fn clCompileProgram(
        program: Ref<Program>,
        count: u32,
        device_list: In<cl_device_id>,
        options: In<c_char>,
        header_count: u32,
        input_headers: In<cl_program>,
        header_include_names: Pointers<c_char>,
        pfn_notify: Callback<Notify>,
        data: UserData,
    ) -> Result<()> {
        let (devices, notify) = (chosen(count, device_list, &program.devices)?, pfn_notify.optional(data)?);
        let (sources, names) = (input_headers.list(header_count)?, header_include_names);
        let texts = names.list(header_count)?.iter().map(|&name| names.follow(name).text());
        let (names, sources) = (texts.collect::<Result<Vec<_>>>()?, objects::<Program>(sources)?);
        let mut headers = Vec::new();
        for (name, header) in names.iter().zip(&sources) {
            let source =
                header.inner.source().ok_or_else(|| error!(InvalidOperation, "the header '{name}' has no source"))?;
            headers.push((&**name, source));
        }
        let outcome = program.inner.compile(&runtime_devices(&devices), &options.text_or_empty(), &headers);
        announce_build(&program, &outcome, notify, data);
        outcome
    }

    fn clGetProgramInfo(
        program: Ref<Program>,
        query: u32,
        room: usize,
        value: Out<c_void>,
        size_ret: Out<usize>,
    ) -> Result<()> {
        if query != CL_PROGRAM_BINARIES {
            return describe(&program, query)?.give(room, value, size_ret);
        }
        // This query alone writes through the pointers that it finds in its value.
        announce(program.devices.len() * size_of::<*mut u8>(), room, value.is_null(), size_ret)?;
        if let Some(targets) = value.cast::<*mut u8>().input().optional_slice(program.devices.len()) {
            targets
                .iter()
                .zip(program.inner.binaries())
                .for_each(|(&target, binary)| value.follow(target).set_all(binary));
        }
        Ok(())
    }
);

fn describe(program: &Ref<Program>, query: u32) -> Result<Answer> {
    let inner = &program.inner;
    Ok(match query {
        CL_PROGRAM_REFERENCE_COUNT => uint(program.reference_count()),
        CL_PROGRAM_CONTEXT => pointer(program.context.handle()),
        CL_PROGRAM_NUM_DEVICES => uint(program.devices.len() as u32),
        CL_PROGRAM_DEVICES => handles(&program.devices),
        CL_PROGRAM_SOURCE => text(inner.source().unwrap_or_default()),
        CL_PROGRAM_IL => list(inner.spirv().unwrap_or_default()),
        CL_PROGRAM_BINARY_SIZES => list(&inner.binaries().iter().map(Vec::len).collect::<Vec<_>>()),
        CL_PROGRAM_NUM_KERNELS => size(inner.kernel_names()?.len()),
        CL_PROGRAM_KERNEL_NAMES => text(inner.kernel_names()?.join(";")),
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => boolean(false),
        _ => return Err(unknown(query)),
    })
}

queries!(
    fn clGetProgramBuildInfo(program: Ref<Program>, device: Ref<Device>, query: u32) -> Result<Answer> {
        let info = program.inner.build_info(&device.inner)?;
        Ok(match query {
            CL_PROGRAM_BUILD_STATUS => int(info.status as i32),
            CL_PROGRAM_BUILD_OPTIONS => text(info.options),
            CL_PROGRAM_BUILD_LOG => text(info.log),
            CL_PROGRAM_BINARY_TYPE => uint(info.binary_type.map_or(CL_PROGRAM_BINARY_TYPE_NONE, |known| known as u32)),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => size(info.variables_size as usize),
            _ => return Err(unknown(query)),
        })
    }
);
