//! Programs, and building them.

use crate::api::{c_string, call, create, list};
use crate::handle::{Handle, kind, raw_access};
use crate::info::{device_queries, enumerate, queries, query};
use crate::{BinaryType, BuildStatus, Code, Context, Device, Error, ErrorKind, Kernel, Pending, Result, Version};
use opencl_sys::{CL_PROGRAM_BINARIES, cl_context, cl_device_id};
use std::fmt::Display;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};

/// Source text, SPIR-V or binaries, and what has been built from them.
#[derive(Clone, Debug)]
pub struct Program {
    handle: Handle<kind::Program>,
    /// Held by a build, which changes the binaries' sizes, and by whoever is reading the binaries.
    building: Arc<Mutex<()>>,
    /// Whether any of it is SPIR-V, which says less about its parameters.
    has_spirv: bool,
}

impl Program {
    fn new(handle: Handle<kind::Program>) -> Self {
        Self { handle, building: Arc::default(), has_spirv: false }
    }

    /// An unbuilt program. The source need not be UTF-8.
    pub fn with_source(context: &Context, source: impl AsRef<[u8]>) -> Result<Self> {
        Self::with_sources(context, &[source])
    }

    /// An unbuilt program whose source is these texts, one after another.
    pub fn with_sources(context: &Context, sources: &[impl AsRef<[u8]>]) -> Result<Self> {
        // To OpenCL a length of zero means that the text ends at a NUL, so an empty one needs that.
        let texts = sources.iter().map(AsRef::as_ref);
        let (mut starts, lengths): (Vec<_>, Vec<_>) =
            texts.map(|text| (if text.is_empty() { c"".as_ptr() } else { text.as_ptr().cast() }, text.len())).unzip();
        // SAFETY: each text has its length, and the program comes with one reference.
        unsafe {
            let raw = create!(
                context.api(),
                clCreateProgramWithSource(context.raw(), lengths.len() as u32, starts.as_mut_ptr(), lengths.as_ptr()),
                "lengths {lengths:?}"
            )?;
            Ok(Self::new(Handle::adopt(context.api(), raw)))
        }
    }

    /// An unbuilt program from what [`binaries`](Self::binaries) gave.
    ///
    /// # Safety
    /// Vendors' drivers trust a binary: each must be one that this driver made, unchanged.
    pub unsafe fn with_binaries(context: &Context, binaries: &[(Device, Vec<u8>)]) -> Result<Self> {
        let api = context.api();
        let ids = binaries.iter().map(|(device, _)| device.0.raw_for(api)).collect::<Result<Vec<_>>>()?;
        let (mut starts, lengths): (Vec<_>, Vec<_>) = binaries.iter().map(|(_, it)| (it.as_ptr(), it.len())).unzip();
        let (count, ids) = list(&ids);
        // SAFETY: the lists are equally long, and the program comes with one reference.
        unsafe {
            let raw = create!(
                api,
                clCreateProgramWithBinary(context.raw(), count, ids, lengths.as_ptr(), starts.as_mut_ptr(), null_mut()),
                "lengths {lengths:?}"
            )?;
            Ok(Self::new(Handle::adopt(api, raw)))
        }
    }

    /// An unbuilt program from a SPIR-V module. It needs OpenCL 2.1.
    ///
    /// # Safety
    /// Vendors' drivers trust a module: it must be valid.
    pub unsafe fn with_spirv(context: &Context, module: &[u8]) -> Result<Self> {
        let (api, length) = (context.api(), module.len());
        // SAFETY: the module has this length, and the program comes with one reference.
        unsafe {
            let raw =
                create!(api, clCreateProgramWithIL(context.raw(), module.as_ptr().cast(), length), "{length} bytes")?;
            Ok(Self { has_spirv: true, ..Self::new(Handle::adopt(api, raw)) })
        }
    }

    /// Gives a module's specialisation constant these bytes for the builds to come. A `bool` takes one.
    pub fn specialise(&self, id: u32, value: &[u8]) -> Result<()> {
        let (size, value) = (value.len(), value.as_ptr().cast());
        // SAFETY: the value has this size.
        unsafe {
            call!(self.api(), clSetProgramSpecializationConstant(self.raw(), id, size, value), "{id}, {size} bytes")
        }
    }

    /// Starts a build, a rebuild or a compilation.
    pub fn builder(&self) -> ProgramBuilder {
        ProgramBuilder { program: self.clone(), options: Vec::new(), devices: Vec::new(), argument_info: true }
    }

    /// Links compiled programs and libraries, for all the devices of their context.
    pub fn link(programs: &[&Self], options: &str) -> Result<Self> {
        let first = programs.first().ok_or_else(|| Error::refused("there are no programs to link"))?;
        let api = first.api();
        let context: cl_context = query!(api, clGetProgramInfo(first.raw()), CL_PROGRAM_CONTEXT)?;
        let inputs = programs.iter().map(|program| program.handle.raw_for(api)).collect::<Result<Vec<_>>>()?;
        let ((count, inputs), text) = (list(&inputs), c_string("the link options", options)?);
        // Unlike other calls this may return an object, which holds the log, together with an error.
        let (mut raw, mut code) = (null_mut(), 0);
        let link = |link: unsafe extern "C" fn(_, _, _, _, _, _, _, _, _) -> _| {
            // SAFETY: the programs keep their context alive.
            raw = unsafe { link(context, 0, null(), text.as_ptr(), count, inputs, None, null_mut(), &raw mut code) };
            code
        };
        let outcome = crate::api::checked("clLinkProgram", api.clLinkProgram, link, || format!("{options:?}"));
        if raw.is_null() {
            return Err(outcome.err().unwrap_or_else(|| Error::refused("clLinkProgram gave no program")));
        }
        // SAFETY: the program comes with one reference.
        let linked = Self::new(unsafe { Handle::adopt(api, raw) });
        let linked = Self { has_spirv: programs.iter().any(|program| program.has_spirv), ..linked };
        linked.with_logs(outcome, &linked.devices()?)
    }

    /// Turns the failure of a compiler or a linker into an error that has its logs.
    fn with_logs(&self, outcome: Result<()>, devices: &[Device]) -> Result<Self> {
        let Err(error) = outcome else { return Ok(self.clone()) };
        let Some(code @ (Code::BUILD_PROGRAM_FAILURE | Code::COMPILE_PROGRAM_FAILURE | Code::LINK_PROGRAM_FAILURE)) =
            error.code()
        else {
            return Err(error);
        };
        let mut logs: Vec<_> = devices.iter().filter_map(|device| self.log(device).ok()).collect();
        logs.dedup();
        Err(ErrorKind::Build { code, log: logs.join("\n") }.into())
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let text = c_string("the kernel's name", name)?;
        // SAFETY: the name is a C string, and the kernel comes with one reference.
        unsafe {
            let raw = create!(self.api(), clCreateKernel(self.raw(), text.as_ptr()), "{name:?}")?;
            Kernel::new(Handle::adopt(self.api(), raw), self.has_spirv)
        }
    }

    /// One of each kernel.
    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        let raws = enumerate(null_mut(), |room, kernels, count| {
            // SAFETY: `kernels` is null or has `room` entries.
            unsafe { call!(self.api(), clCreateKernelsInProgram(self.raw(), room, kernels, count)) }
        })?;
        // SAFETY: each comes with one reference.
        let handles: Vec<_> = raws.into_iter().map(|raw| unsafe { Handle::adopt(self.api(), raw) }).collect();
        handles.into_iter().map(|handle| Kernel::new(handle, self.has_spirv)).collect()
    }

    pub fn devices(&self) -> Result<Vec<Device>> {
        let ids: Vec<cl_device_id> = query!(self.api(), clGetProgramInfo(self.raw()), CL_PROGRAM_DEVICES)?;
        Ok(ids.into_iter().map(|id| Device::named(self.api(), id)).collect())
    }

    /// The binary of each device that it has been built for.
    pub fn binaries(&self) -> Result<Vec<(Device, Vec<u8>)>> {
        let _no_builds = crate::lock(&self.building);
        let sizes: Vec<usize> = query!(self.api(), clGetProgramInfo(self.raw()), CL_PROGRAM_BINARY_SIZES)?;
        let mut binaries: Vec<_> = sizes.into_iter().map(|size| vec![0u8; size]).collect();
        let place = |binary: &mut Vec<u8>| if binary.is_empty() { null_mut() } else { binary.as_mut_ptr() };
        let mut places: Vec<_> = binaries.iter_mut().map(place).collect();
        let (room, places) = (size_of_val(&places[..]), places.as_mut_ptr().cast());
        // SAFETY: each place has the size that the driver asked for, and no build has changed it since.
        unsafe {
            call!(
                self.api(),
                clGetProgramInfo(self.raw(), CL_PROGRAM_BINARIES, room, places, null_mut()),
                "CL_PROGRAM_BINARIES"
            )?;
        }
        Ok(self.devices()?.into_iter().zip(binaries).filter(|(_, binary)| !binary.is_empty()).collect())
    }

    raw_access!(cl_program, handle);

    queries! { clGetProgramInfo;
        source: String = CL_PROGRAM_SOURCE,
        spirv: Vec<u8> = CL_PROGRAM_IL,
        kernel_names: Vec<String> = CL_PROGRAM_KERNEL_NAMES,
        reference_count: u32 = CL_PROGRAM_REFERENCE_COUNT,
    }

    device_queries! { clGetProgramBuildInfo;
        log: String = CL_PROGRAM_BUILD_LOG,
        status: BuildStatus = CL_PROGRAM_BUILD_STATUS,
        options: String = CL_PROGRAM_BUILD_OPTIONS,
        binary_type: BinaryType = CL_PROGRAM_BINARY_TYPE,
        global_variable_size: usize = CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE,
    }
}

/// The options and the devices of a build.
///
/// ```
/// use cranecl_binding::{Context, Device, Program};
///
/// let context = Context::new(&[Device::fastest()?])?;
/// let program = Program::with_source(&context, "kernel void k(global int *out) { *out = RADIUS; }")?;
/// let error = program.builder().build().unwrap_err();
/// assert!(error.to_string().contains("RADIUS"));
/// program.builder().define("RADIUS", 5).option("-cl-mad-enable").build()?.kernel("k")?;
/// # Ok::<(), cranecl_binding::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ProgramBuilder {
    program: Program,
    options: Vec<String>,
    devices: Vec<Device>,
    argument_info: bool,
}

/// One word of the options.
fn quoted(text: impl Display) -> String {
    let text = text.to_string();
    if text.contains(|c: char| c.is_whitespace() || "\"'\\".contains(c)) {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        text
    }
}

impl ProgramBuilder {
    /// Adds options as they are.
    pub fn option(mut self, text: impl Into<String>) -> Self {
        self.options.push(text.into());
        self
    }

    pub fn define(self, name: &str, value: impl Display) -> Self {
        self.option(format!("-D {name}={}", quoted(value)))
    }

    pub fn include_dir(self, folder: impl AsRef<Path>) -> Self {
        self.option(format!("-I {}", quoted(folder.as_ref().display())))
    }

    /// Builds only for these, instead of all the program's devices.
    pub fn devices(self, devices: &[Device]) -> Self {
        Self { devices: devices.to_vec(), ..self }
    }

    /// Leaves out `-cl-kernel-arg-info`, and with it the checks of arguments' types.
    pub fn without_argument_info(self) -> Self {
        Self { argument_info: false, ..self }
    }

    /// Builds the program, and returns it.
    pub fn build(&self) -> Result<Program> {
        let (api, program) = (self.program.api(), self.program.raw());
        self.run(|count, devices, options| {
            // SAFETY: the devices are this platform's.
            unsafe {
                call!(api, clBuildProgram(program, count, devices, options.as_ptr(), None, null_mut()), "{options:?}")
            }
        })
    }

    /// Builds on a thread of its own, since most drivers block even when they are given a callback.
    pub fn build_async(self) -> Pending<Program> {
        let (promise, pending) = Pending::new();
        // If the thread does not start, the dropped promise says so.
        drop(std::thread::Builder::new().stack_size(8 << 20).spawn(move || promise.deliver(self.build())));
        pending
    }

    /// Compiles the program for [`Program::link`]. `#include` finds each header by its name.
    pub fn compile(&self, headers: &[(&str, &Program)]) -> Result<Program> {
        let (api, program) = (self.program.api(), self.program.raw());
        let raws = headers.iter().map(|(_, header)| header.handle.raw_for(api)).collect::<Result<Vec<_>>>()?;
        let names = headers.iter().map(|(name, _)| c_string("a header's name", name)).collect::<Result<Vec<_>>>()?;
        let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let ((included, raws), names) = (list(&raws), list(&names).1.cast_mut());
        self.run(|count, devices, options| {
            // SAFETY: the devices and the headers are this platform's, and each header has a name.
            unsafe {
                call!(
                    api,
                    clCompileProgram(
                        program,
                        count,
                        devices,
                        options.as_ptr(),
                        included,
                        raws,
                        names,
                        None,
                        null_mut()
                    ),
                    "{options:?}"
                )
            }
        })
    }

    fn run(&self, step: impl Fn(u32, *const cl_device_id, &std::ffi::CStr) -> Result<()>) -> Result<Program> {
        let devices = if self.devices.is_empty() { self.program.devices()? } else { self.devices.clone() };
        let ids = Device::raw_list(&devices, self.program.api())?;
        let mut options = self.options.clone();
        let knows_option = |device: &Device| device.version().is_ok_and(|version| version >= Version::new(1, 2));
        if self.argument_info && devices.iter().all(knows_option) {
            options.insert(0, "-cl-kernel-arg-info".into());
        }
        let options = c_string("the build options", &options.join(" "))?;
        let outcome = {
            let _building = crate::lock(&self.program.building);
            step(ids.len() as u32, ids.as_ptr(), &options)
        };
        match self.program.with_logs(outcome, &devices) {
            // With the option, NVIDIA's compiler writes bad assembly for a kernel that has no parameters.
            Err(error) if self.argument_info && error.to_string().contains("ptxas") => {
                self.clone().without_argument_info().run(step)
            }
            built => built,
        }
    }
}
