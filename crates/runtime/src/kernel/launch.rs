//! From a kernel and its arguments to a command.

use super::range::is_uniform;
use super::run::Run;
use super::{Entry, Kernel, Range, Slot};
use crate::{Access, AddressSpace, Command, Device, ParameterKind, Queue, Result, error, require, sandbox, settings};
use cranecl_clc_codegen::{self as codegen, Launch, NdRange, Part};
use smallvec::{SmallVec, smallvec};

type Arguments<'a> = SmallVec<[codegen::Argument<'a>; 12]>;

impl Command {
    /// Runs a kernel with the arguments that it has now. Its first launch compiles it, before this returns.
    pub fn launch(queue: &Queue, kernel: &Kernel, range: Range<'_>) -> Result<Self> {
        queue.context().check_owns(kernel.program().context(), "the kernel")?;
        let device = queue.device();
        let entry = kernel.entry(device).map_err(|error| error.with_code(crate::Code::InvalidProgramExecutable))?;
        let (slots, shared) = (kernel.slots.lock(), queue.context().shared.snapshot());
        let (mut command, mut arguments, mut has_offsets) = (Self::nothing(), Arguments::new(), false);
        for (index, slot) in slots.iter().enumerate() {
            let unusable = |cause: &str| error!(InvalidKernelArgs, "{} {cause}", kernel.describe_parameter(index));
            let mut argument =
                codegen::Argument { address: slot.address, size: slot.size, is_protected: false, bytes: &slot.bytes };
            if !slot.is_set {
                return Err(unusable("has not been set"));
            } else if let Some(memory) = &slot.memory {
                let memory = memory.upgrade().ok_or_else(|| unusable("has been released"))?;
                memory.check_usable_on(queue)?;
                argument.is_protected =
                    memory.flags().contains(crate::MemoryFlags::READ_ONLY | crate::MemoryFlags::USE_HOST_PTR);
                // A pointer into shared memory may move through its whole allocation, even if it came from a buffer.
                if let Some(allocation) = memory.shared_allocation().filter(|_| memory.as_image().is_none()) {
                    (argument.address, argument.size) = allocation;
                }
                command.kept.push(memory);
            } else if slot.address != 0 {
                let allocation = shared.as_deref().and_then(|shared| shared.range_of(slot.address));
                (argument.address, argument.size) =
                    allocation.ok_or_else(|| unusable("is not in shared virtual memory"))?;
            }
            has_offsets |= argument.address != slot.address;
            arguments.push(argument);
        }
        let Some(range) = range.resolve(device, entry.info())? else { return Ok(command) };
        let lowered = entry.lowered()?;
        kernel.check_resources(device, lowered, &slots)?;
        let prepare = || {
            let mut launches = if has_offsets || !is_uniform(range.global, range.local) {
                prepare_general(entry, range, &arguments, &slots)?
            } else {
                smallvec![lowered.prepare(&range, &arguments)?]
            };
            if !settings::checks().is_empty() {
                let watch = |slot: &Slot| match &slot.memory {
                    Some(memory) => memory.upgrade()?.watch(),
                    None => queue.context().shared.find(slot.address)?.watch(),
                };
                let watches: Vec<_> = slots.iter().map(|slot| watch(slot).unwrap_or_default()).collect();
                launches.iter_mut().for_each(|launch| launch.watches = watches.clone());
            }
            Ok(Run::task(launches, shared, device.profile().printf_buffer_size))
        };
        command.task = Some(sandbox::run(|| prepare().map_err(|cause| entry.explain(cause))).flatten()?);
        Ok(command)
    }
}

/// For a range whose last groups are smaller, or pointers that start inside their allocations.
#[cold]
fn prepare_general(
    entry: &Entry,
    range: NdRange,
    arguments: &[codegen::Argument<'_>],
    slots: &[Slot],
) -> Result<SmallVec<[Launch; 1]>, codegen::Error> {
    let general = entry.executable.general_kernel(entry.index)?;
    let offset =
        |(argument, slot): (&codegen::Argument, &Slot)| ((slot.address - argument.address) as u64).to_le_bytes();
    let offsets: Vec<_> = arguments.iter().zip(slots).map(offset).collect();
    let prepare = |part: Part| {
        let mut arguments = Arguments::from_slice(arguments);
        for ((argument, offset), parameter) in arguments.iter_mut().zip(&offsets).zip(&entry.info().parameters) {
            if parameter.kind == ParameterKind::Buffer {
                argument.bytes = offset;
            }
        }
        arguments.push(codegen::Argument { bytes: &part.whole, ..Default::default() });
        general.prepare(&part.range, &arguments)
    };
    Part::all_of(range).map(prepare).collect()
}

impl Kernel {
    /// The group size that a launch over this range gets if it names none.
    pub fn suggested_group_size(&self, device: &Device, range: Range<'_>) -> Result<[u64; 3]> {
        let resolved = range.resolve(device, self.entry(device)?.info())?;
        Ok(resolved.ok_or_else(|| error!(InvalidGlobalWorkSize, "global size {:?} is empty", range.global))?.local)
    }

    fn check_resources(&self, device: &Device, lowered: &codegen::Kernel, slots: &[Slot]) -> Result<()> {
        let [mut bytes, mut constants, mut largest_constant, mut read, mut written, mut samplers] = [0; 6];
        for (parameter, slot) in self.info().parameters.iter().zip(slots) {
            bytes += if let ParameterKind::Value(size) = parameter.kind { size as u64 } else { 8 };
            match parameter.kind {
                ParameterKind::Buffer if parameter.declared.space == AddressSpace::Constant => {
                    (constants, largest_constant) = (constants + 1, slot.size.max(largest_constant));
                }
                ParameterKind::Image(_) if parameter.declared.access == Some(Access::ReadOnly) => read += 1,
                ParameterKind::Image(_) => written += 1,
                ParameterKind::Sampler => samplers += 1,
                _ => {}
            }
        }
        let profile = device.profile();
        let check = |needed: u64, limit: u64, what: &str| {
            let name = &self.info().name;
            require!(
                needed <= limit,
                OutOfResources,
                "kernel '{name}' needs {needed} {what}, and this device has {limit}"
            );
            Ok(())
        };
        check(self.local_memory_with(lowered, slots), profile.local_mem_size, "bytes of local memory")?;
        check(bytes, profile.max_parameter_size as u64, "bytes for its arguments")?;
        check(constants, profile.max_constant_args.into(), "constant arguments")?;
        check(largest_constant, profile.max_constant_buffer_size, "bytes for a constant argument")?;
        check(read, profile.max_read_image_args.into(), "images to read")?;
        check(written, profile.max_write_image_args.into(), "images to write")?;
        check(samplers, profile.max_samplers.into(), "samplers")
    }
}
