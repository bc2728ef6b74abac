//! Programs: their source, SPIR-V or binaries, and the state of their build on each device.

mod binary;
mod code;

pub use binary::BinaryType;

use crate::sync::Lock;
use crate::{Code as ErrorCode, Context, Device, Error, Result, error, refuse, require, sandbox};
use code::Code;
use cranecl_clc_codegen as codegen;
use cranecl_clc_frontend::Options;
use cranecl_clc_frontend::spirv::{Module, SpecialisationError};
use std::sync::Arc;

/// With the values of `cl_build_status`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BuildStatus {
    Success = 0,
    #[default]
    None = -1,
    Error = -2,
    InProgress = -3,
}

/// How the last build, compilation or link went on one device.
#[derive(Clone, Debug, Default)]
pub struct BuildInfo {
    pub status: BuildStatus,
    pub options: String,
    pub log: String,
    pub binary_type: Option<BinaryType>,
    /// The bytes of an executable's program-scope variables in global memory.
    pub variables_size: u64,
}

#[derive(Default)]
struct Build {
    info: BuildInfo,
    code: Option<Code>,
}

enum Origin {
    Source(Vec<u8>),
    /// As it was given, and with the specialisation constants that have been set since.
    Spirv(Vec<u8>, Lock<Arc<Module>>),
    /// One for each device.
    Binaries(Vec<Code>),
    Link,
}

struct State {
    /// One for each device.
    builds: Vec<Build>,
    kernels: usize,
}

pub struct Program {
    context: Arc<Context>,
    devices: Vec<Arc<Device>>,
    origin: Origin,
    state: Lock<State>,
}

impl Program {
    pub fn from_source(context: Arc<Context>, source: Vec<u8>) -> Arc<Self> {
        let devices = context.devices().to_vec();
        Self::new(context, devices, Origin::Source(source))
    }

    /// Checks only the module's version, and that it is a list of instructions. A build checks the rest.
    pub fn from_spirv(context: Arc<Context>, bytes: &[u8]) -> Result<Arc<Self>> {
        let devices = context.devices().to_vec();
        require_spirv(&devices)?;
        let module = sandbox::run(|| Module::parse(bytes))?;
        let module = module.map_err(|cause| error!(InvalidValue, "this is not a usable SPIR-V module: {cause}"))?;
        Ok(Self::new(context, devices, Origin::Spirv(bytes.into(), Lock::new(Arc::new(module)))))
    }

    /// Checks a binary's container, without compiling what is in it.
    pub fn check_binary(binary: &[u8]) -> Result<()> {
        binary::decode(binary).map(drop)
    }

    /// The program must still be built before it has kernels.
    pub fn from_binaries(context: Arc<Context>, binaries: &[(Arc<Device>, &[u8])]) -> Result<Arc<Self>> {
        binaries.iter().try_for_each(|(device, _)| context.check_device(device))?;
        let codes = binaries.iter().map(|(_, binary)| Code::from_binary(binary)).collect::<Result<_>>()?;
        Ok(Self::new(context, binaries.iter().map(|(device, _)| device.clone()).collect(), Origin::Binaries(codes)))
    }

    fn new(context: Arc<Context>, devices: Vec<Arc<Device>>, origin: Origin) -> Arc<Self> {
        let code = |index: usize| if let Origin::Binaries(codes) = &origin { Some(codes[index].clone()) } else { None };
        let builds = (0..devices.len()).map(|index| Build { code: code(index), ..Build::default() }).collect();
        Arc::new(Self { context, devices, origin, state: Lock::new(State { builds, kernels: 0 }) })
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn devices(&self) -> &[Arc<Device>] {
        &self.devices
    }

    pub fn source(&self) -> Option<&[u8]> {
        if let Origin::Source(source) = &self.origin { Some(source) } else { None }
    }

    pub fn spirv(&self) -> Option<&[u8]> {
        if let Origin::Spirv(bytes, _) = &self.origin { Some(bytes) } else { None }
    }

    /// Gives a specialisation constant its value for the builds to come.
    pub fn specialise(&self, id: u32, value: &[u8]) -> Result<()> {
        require_spirv(&self.devices)?;
        let Origin::Spirv(_, module) = &self.origin else { refuse!(InvalidProgram, "the program is not SPIR-V") };
        Arc::make_mut(&mut module.lock()).specialise(id, value).map_err(|cause| match cause {
            SpecialisationError::UnknownId(_) => error!(InvalidSpecId, "{cause}"),
            SpecialisationError::WrongSize { .. } => error!(InvalidValue, "{cause}"),
        })
    }

    fn compile_for(
        &self,
        device: &Device,
        options: &Options,
        headers: &[(&str, &[u8])],
        log: &mut String,
    ) -> Option<Code> {
        let Origin::Spirv(_, module) = &self.origin else {
            return Code::compile(self.source()?, options, headers, device, log);
        };
        if !device.has_spirv() {
            log.push_str("error: this device does not take SPIR-V\n");
            return None;
        }
        let module = module.lock().clone();
        Code::compile_spirv(&module, options, device, log)
    }

    /// Compiles and links for some of the program's devices.
    pub fn build(&self, devices: &[Arc<Device>], options: &str) -> Result<()> {
        require!(!matches!(self.origin, Origin::Link), InvalidOperation, "a program made by linking cannot be built");
        let parsed = parse_options(options, ErrorCode::InvalidBuildOptions);
        self.update(devices, options, parsed, ErrorCode::BuildProgramFailure, |index, options, log| {
            let device = &self.devices[index];
            let input = match &self.origin {
                Origin::Binaries(codes) => codes[index].clone(),
                _ => self.compile_for(device, options, &[], log)?,
            };
            Code::link(&[input], BinaryType::Executable, device, log)
        })
    }

    /// Compiles for some of the program's devices. `headers` are the names and sources that `#include` finds first.
    pub fn compile(&self, devices: &[Arc<Device>], options: &str, headers: &[(&str, &[u8])]) -> Result<()> {
        require!(self.source().or(self.spirv()).is_some(), InvalidOperation, "the program has no source");
        let parsed = parse_options(options, ErrorCode::InvalidCompilerOptions);
        self.update(devices, options, parsed, ErrorCode::CompileProgramFailure, |index, options, log| {
            self.compile_for(&self.devices[index], options, headers, log)
        })
    }

    /// Links compiled objects and libraries. If the link itself fails there is still a program, which holds the log.
    pub fn link(
        context: Arc<Context>,
        devices: &[Arc<Device>],
        options: &str,
        inputs: &[&Program],
    ) -> Result<(Arc<Self>, Result<()>)> {
        devices.iter().try_for_each(|device| context.check_device(device))?;
        inputs.iter().try_for_each(|input| context.check_owns(&input.context, "an input program"))?;
        let parsed = Options::parse_link(options).map_err(|cause| error!(InvalidLinkerOptions, "{cause}"))?;
        let binary_type = if parsed.create_library { BinaryType::Library } else { BinaryType::Executable };
        let mut codes = Vec::new();
        for device in devices {
            let found: Vec<_> = inputs.iter().filter_map(|input| input.linkable_code(device)).collect();
            require!(
                found.is_empty() || found.len() == inputs.len(),
                InvalidOperation,
                "only {} of the {} programs are compiled objects or libraries for '{}'",
                found.len(),
                inputs.len(),
                device.name()
            );
            codes.push(found);
        }
        let with_code = devices.iter().zip(&codes).filter(|(_, found)| !found.is_empty());
        let targets: Vec<_> = with_code.map(|(device, _)| device.clone()).collect();
        require!(!targets.is_empty(), InvalidOperation, "no input program is a compiled object or a library");
        let program = Self::new(context, devices.to_vec(), Origin::Link);
        let outcome = program.update(&targets, options, Ok(parsed), ErrorCode::LinkProgramFailure, |index, _, log| {
            Code::link(&codes[index], binary_type, &devices[index], log)
        });
        Ok((program, outcome))
    }

    fn linkable_code(&self, device: &Device) -> Option<Code> {
        let state = self.state.lock();
        let build = &state.builds[device.position_in(&self.devices)?];
        build.code.clone().filter(|code| code.binary_type != BinaryType::Executable)
    }

    /// Replaces the code for some devices with what `make` gives for each one's index.
    fn update(
        &self,
        devices: &[Arc<Device>],
        text: &str,
        options: Result<Options>,
        failure: ErrorCode,
        make: impl Fn(usize, &Options, &mut String) -> Option<Code>,
    ) -> Result<()> {
        let indices = self.begin(devices)?;
        let mut made: Vec<(usize, Option<Code>, String)> = Vec::new();
        for &index in &indices {
            let device = &self.devices[index];
            let is_alike = |other: usize| self.source().is_some() && self.devices[other].compiles_like(device);
            let (code, log) = match (&options, made.iter().find(|(other, ..)| is_alike(*other))) {
                (Err(error), _) => (None, format!("error: {}\n", error.reason())),
                (_, Some((_, code, log))) => (code.clone(), log.clone()),
                (Ok(options), None) => {
                    let mut log = String::new();
                    let version = if text.contains("-cl-std=") { options.version } else { device.default_language() };
                    (make(index, &Options { version, ..options.clone() }, &mut log), log)
                }
            };
            made.push((index, code, log));
        }
        let failed = made.iter().find(|(_, code, _)| code.is_none());
        let error = failed.map(|(.., log)| Error::new(failure, format_args!("{}", log.trim_end())));
        let mut state = self.state.lock();
        for (index, code, log) in made {
            let status = if code.is_some() { BuildStatus::Success } else { BuildStatus::Error };
            state.builds[index] =
                Build { info: BuildInfo { status, options: text.into(), log, ..BuildInfo::default() }, code };
        }
        options.and(error.map_or(Ok(()), Err))
    }

    /// Marks a build as in progress, and returns the indices of its devices and of their sub-devices.
    fn begin(&self, devices: &[Arc<Device>]) -> Result<Vec<usize>> {
        let named = devices.iter().map(|device| self.index_of(device)).collect::<Result<Vec<_>>>()?;
        let is_built = |index: &usize| named.contains(index) || self.devices[*index].position_in(devices).is_some();
        let indices: Vec<_> = (0..self.devices.len()).filter(is_built).collect();
        let mut state = self.state.lock();
        require!(state.kernels == 0, InvalidOperation, "the program still has {} kernel objects", state.kernels);
        let is_busy = indices.iter().any(|&index| state.builds[index].info.status == BuildStatus::InProgress);
        require!(!is_busy, InvalidOperation, "the program is being built already");
        for &index in &indices {
            state.builds[index] = Build::default();
            state.builds[index].info.status = BuildStatus::InProgress;
        }
        Ok(indices)
    }

    pub(crate) fn index_of(&self, device: &Device) -> Result<usize> {
        let index = device.position_in(&self.devices);
        index.ok_or_else(|| error!(InvalidDevice, "'{}' is not one of the program's devices", device.name()))
    }

    pub fn build_info(&self, device: &Device) -> Result<BuildInfo> {
        let index = self.index_of(device)?;
        let Build { info, code } = &self.state.lock().builds[index];
        let variables_size = code.iter().flat_map(|code| &code.executable).map(|linked| linked.variables_size()).sum();
        Ok(BuildInfo { variables_size, binary_type: code.as_ref().map(|code| code.binary_type), ..info.clone() })
    }

    /// One for each device, and empty where there is none.
    pub fn binaries(&self) -> Vec<Vec<u8>> {
        self.state.lock().builds.iter().map(|build| build.code.as_ref().map_or(Vec::new(), Code::to_binary)).collect()
    }

    /// The kernels that every device with an executable has.
    pub fn kernel_names(self: &Arc<Self>) -> Result<Vec<String>> {
        let attachment = self.attach()?;
        let mut executables = attachment.executables.iter().flatten();
        let first = executables.next().into_iter().flat_map(|first| first.kernels());
        let mut names: Vec<_> = first.map(|kernel| kernel.name.clone()).collect();
        for other in executables {
            let theirs: std::collections::HashSet<_> = other.kernels().iter().map(|kernel| &kernel.name).collect();
            names.retain(|name| theirs.contains(name));
        }
        Ok(names)
    }

    pub(crate) fn attach(self: &Arc<Self>) -> Result<Attachment> {
        let mut state = self.state.lock();
        let executable = |build: &Build| build.code.as_ref()?.executable.clone();
        let executables: Vec<_> = state.builds.iter().map(executable).collect();
        if executables.iter().all(Option::is_none) {
            refuse!(InvalidProgramExecutable, "the program has not been built successfully for any device");
        }
        state.kernels += 1;
        Ok(Attachment { program: self.clone(), executables })
    }
}

fn require_spirv(devices: &[Arc<Device>]) -> Result<()> {
    require!(devices.iter().any(|device| device.has_spirv()), InvalidOperation, "no device takes SPIR-V");
    Ok(())
}

fn parse_options(text: &str, code: ErrorCode) -> Result<Options> {
    Options::parse(text).map_err(|cause| Error::new(code, format_args!("{cause}")))
}

/// A kernel's hold on its program, which cannot be built again while there is one.
pub(crate) struct Attachment {
    pub program: Arc<Program>,
    /// One for each device. At least one is there.
    pub executables: Vec<Option<Arc<codegen::Program>>>,
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.program.state.lock().kernels -= 1;
    }
}
