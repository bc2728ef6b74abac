//! Kernels and their arguments.

mod launch;
mod range;
mod run;
mod watchdog;

pub use range::Range;

use crate::program::Attachment;
use crate::sync::Lock;
use crate::{Access, AddressSpace, Device, KernelInfo, Memory, MemoryFlags, ParameterInfo, ParameterKind, Program};
use crate::{Result, Sampler, Version, error, refuse, require, sandbox, settings};
use cranecl_clc_codegen as codegen;
use smallvec::SmallVec;
use std::sync::{Arc, OnceLock, Weak};

/// What a kernel's parameter can be set to.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// A buffer, an image or a null pointer.
    Memory(Option<&'a Arc<Memory>>),
    /// An address in shared virtual memory, or 0.
    Shared(usize),
    /// This many bytes of local memory.
    Local(usize),
    Value(&'a [u8]),
    Sampler(Sampler),
}

/// An argument as it is kept. OpenCL does not let a kernel keep memory objects alive.
#[derive(Clone, Default)]
struct Slot {
    is_set: bool,
    memory: Option<Weak<Memory>>,
    /// With no `memory`, one in shared virtual memory, whose allocation each launch looks up.
    address: usize,
    size: u64,
    bytes: SmallVec<[u8; 32]>,
}

/// The kernel in one device's executable.
struct Entry {
    executable: Arc<codegen::Program>,
    index: usize,
    lowered: OnceLock<Arc<codegen::Kernel>>,
}

impl Entry {
    fn info(&self) -> &KernelInfo {
        &self.executable.kernels()[self.index]
    }

    fn lowered(&self) -> Result<&Arc<codegen::Kernel>> {
        if let Some(kernel) = self.lowered.get() {
            return Ok(kernel);
        }
        settings::configure_compiler();
        let kernel = sandbox::run(|| self.executable.kernel(self.index))?.map_err(|cause| self.explain(cause))?;
        Ok(self.lowered.get_or_init(|| kernel))
    }

    fn explain(&self, cause: codegen::Error) -> crate::Error {
        let error = error!(OutOfResources, "kernel '{}': {cause}", self.info().name);
        match cause {
            codegen::Error::OutOfMemory(_) => error.with_code(crate::Code::OutOfHostMemory),
            // It is no fault of the caller's, who has no other way to learn of it.
            codegen::Error::Internal(_) => {
                settings::warn(error.reason());
                error
            }
            _ => error,
        }
    }
}

pub struct Kernel {
    attachment: Attachment,
    /// One for each of the program's devices. At least one is there.
    entries: Vec<Option<Entry>>,
    slots: Lock<Vec<Slot>>,
}

impl Kernel {
    pub fn new(program: &Arc<Program>, name: &str) -> Result<Self> {
        let attachment = program.attach()?;
        let entry = |executable: &Option<Arc<codegen::Program>>| {
            let executable = executable.clone()?;
            let index = executable.kernels().iter().position(|kernel| kernel.name == name)?;
            Some(Entry { executable, index, lowered: OnceLock::new() })
        };
        let entries: Vec<_> = attachment.executables.iter().map(entry).collect();
        let Some(first) = entries.iter().flatten().next() else {
            refuse!(InvalidKernelName, "there is no kernel '{name}' among {:?}", program.kernel_names()?);
        };
        fn kinds(entry: &Entry) -> impl Iterator<Item = ParameterKind> {
            entry.info().parameters.iter().map(|parameter| parameter.kind)
        }
        let agree = entries.iter().zip(&attachment.executables).all(|(entry, executable)| {
            entry.as_ref().map_or(executable.is_none(), |entry| kinds(entry).eq(kinds(first)))
        });
        require!(agree, InvalidKernelDefinition, "kernel '{name}' is not the same on all devices");
        let slots = Lock::new(vec![Slot::default(); first.info().parameters.len()]);
        Ok(Self { attachment, entries, slots })
    }

    /// Another kernel with the same arguments.
    pub fn duplicate(&self) -> Result<Self> {
        Ok(Self { slots: Lock::new(self.slots.lock().clone()), ..Self::new(self.program(), &self.info().name)? })
    }

    pub fn program(&self) -> &Arc<Program> {
        &self.attachment.program
    }

    pub fn info(&self) -> &KernelInfo {
        self.entries.iter().flatten().next().expect("a kernel exists on some device").info()
    }

    pub fn parameter(&self, index: usize) -> Result<&ParameterInfo> {
        let KernelInfo { name, parameters, .. } = self.info();
        let count = parameters.len();
        parameters
            .get(index)
            .ok_or_else(|| error!(InvalidArgIndex, "there is no argument {index}: kernel '{name}' has {count}"))
    }

    /// Names a parameter in a message.
    pub fn describe_parameter(&self, index: usize) -> String {
        let info = self.info();
        let declared = &info.parameters[index].declared;
        format!("argument {index} ({} {}) of kernel '{}'", declared.type_name, declared.name, info.name)
    }

    pub fn set_argument(&self, index: usize, argument: Argument<'_>) -> Result<()> {
        let parameter = self.parameter(index)?;
        let name = || self.describe_parameter(index);
        let mut slot = Slot { is_set: true, ..Slot::default() };
        match (parameter.kind, argument) {
            (ParameterKind::Value(size), Argument::Value(bytes)) => {
                require!(bytes.len() == size, InvalidArgSize, "{} takes {size} bytes, not {}", name(), bytes.len());
                slot.bytes.extend_from_slice(bytes);
            }
            (ParameterKind::Local, Argument::Local(size)) => {
                let allows_none = |device: &Arc<Device>| device.profile().version >= Version::V3_1;
                let is_allowed = size > 0 || self.program().context().devices().iter().any(allows_none);
                require!(is_allowed, InvalidArgSize, "{} is given 0 bytes, which needs OpenCL 3.1", name());
                slot.size = size as u64;
            }
            (ParameterKind::Sampler, Argument::Sampler(sampler)) => slot.bytes.extend(sampler.to_bytes()),
            (ParameterKind::Buffer, Argument::Memory(None)) => {}
            (ParameterKind::Buffer, Argument::Shared(address)) => slot.address = address,
            (ParameterKind::Buffer | ParameterKind::Image(_), Argument::Memory(Some(memory))) => {
                self.check_memory(index, parameter, memory)?;
                if let Some(image) = memory.as_image() {
                    slot.bytes.extend_from_slice(&image.descriptor.to_bytes());
                }
                (slot.memory, slot.address, slot.size) =
                    (Some(Arc::downgrade(memory)), memory.address(), memory.size() as u64);
            }
            _ => refuse!(InvalidArgValue, "{} does not take this kind of value", name()),
        }
        self.slots.lock()[index] = slot;
        Ok(())
    }

    fn check_memory(&self, index: usize, parameter: &ParameterInfo, memory: &Memory) -> Result<()> {
        let name = || self.describe_parameter(index);
        let is_ours = Arc::ptr_eq(memory.context(), self.program().context());
        require!(is_ours, InvalidMemObject, "{} is given memory from another context", name());
        let kind = memory.as_image().map_or(ParameterKind::Buffer, |image| ParameterKind::Image(image.kind));
        require!(kind == parameter.kind, InvalidMemObject, "{} is given a memory object of the kind {kind:?}", name());
        let conflict = match parameter.declared.access {
            Some(Access::ReadOnly) => MemoryFlags::WRITE_ONLY,
            Some(Access::WriteOnly) => MemoryFlags::READ_ONLY,
            Some(Access::ReadWrite) | None => MemoryFlags::empty(),
        } & memory.flags();
        require!(conflict.is_empty(), InvalidArgValue, "{} is given an image with {}", name(), conflict.names());
        Ok(())
    }

    fn entry(&self, device: &Device) -> Result<&Entry> {
        let entry = self.entries[self.program().index_of(device)?].as_ref();
        entry.ok_or_else(|| error!(InvalidProgramExecutable, "the program has not been built for '{}'", device.name()))
    }

    /// The size that `reqd_work_group_size` gives it on this device.
    pub fn required_group_size(&self, device: &Device) -> Result<Option<[u64; 3]>> {
        Ok(self.entry(device)?.info().attributes.reqd_work_group_size)
    }

    /// That of all sub-groups but the last of a group.
    pub fn sub_group_size(&self, device: &Device) -> Result<usize> {
        let entry = self.entry(device)?;
        require!(device.max_sub_groups() > 0, InvalidOperation, "'{}' has no sub-groups", device.name());
        Ok(entry.executable.sub_group_size(entry.index).into())
    }

    /// The bytes of local memory that it uses with its present arguments.
    pub fn local_memory_size(&self, device: &Device) -> Result<u64> {
        Ok(self.local_memory_with(self.entry(device)?.lowered()?, &self.slots.lock()))
    }

    fn local_memory_with(&self, lowered: &codegen::Kernel, slots: &[Slot]) -> u64 {
        let arguments = self.info().parameters.iter().zip(slots);
        let local = arguments.filter(|(parameter, _)| parameter.declared.space == AddressSpace::Local);
        local.fold(lowered.local_memory_size(), |total, (_, slot)| total.saturating_add(slot.size))
    }

    pub fn private_memory_size(&self, device: &Device) -> Result<u64> {
        Ok(self.entry(device)?.lowered()?.private_memory_size())
    }
}
