//! From a kernel and its arguments to a command.

use super::{Kernel, Range, Slot, watchdog};
use crate::command::Task;
use crate::{Access, AddressSpace, Command, Context, Device, ParameterKind, Queue, Result};
use crate::{error, os, require, sandbox, settings};
use cranecl_clc_codegen::{self as codegen, FaultKind, Launch};
use smallvec::SmallVec;
use std::sync::Arc;
use std::time::Duration;

impl Command {
    /// Runs a kernel with the arguments that it has now. Its first launch compiles it, before this returns.
    pub fn launch(queue: &Queue, kernel: &Kernel, range: Range<'_>) -> Result<Self> {
        queue.context().check_owns(kernel.program().context(), "the kernel")?;
        let device = queue.device();
        let entry = kernel.entry(device).map_err(|error| error.with_code(crate::Code::InvalidProgramExecutable))?;
        let slots = kernel.slots.lock();
        let mut command = Self::nothing();
        for (index, slot) in slots.iter().enumerate() {
            require!(slot.is_set, InvalidKernelArgs, "{} has not been set", kernel.describe_parameter(index));
            if let Some(memory) = &slot.memory {
                let released = || error!(InvalidKernelArgs, "{} has been released", kernel.describe_parameter(index));
                let memory = memory.upgrade().ok_or_else(released)?;
                memory.check_usable_on(queue)?;
                command.kept.push(memory);
            }
        }
        let shared = queue.context().shared.snapshot();
        let Some(range) = range.resolve(device.profile(), entry.info().attributes.reqd_work_group_size)? else {
            return Ok(command);
        };
        let lowered = entry.lowered()?;
        kernel.check_resources(device, lowered, &slots)?;
        let mut arguments = SmallVec::<[_; 12]>::new();
        for (index, slot) in slots.iter().enumerate() {
            let mut argument = codegen::Argument { address: slot.address, size: slot.size, bytes: &slot.bytes };
            if slot.address != 0 && slot.memory.is_none() {
                let name = || kernel.describe_parameter(index);
                let stray = || {
                    error!(InvalidKernelArgs, "{} is {:#x}, which is not shared virtual memory", name(), slot.address)
                };
                let (start, size) =
                    shared.as_ref().and_then(|shared| shared.range_of(slot.address)).ok_or_else(stray)?;
                argument.size = size - (slot.address - start) as u64;
            }
            arguments.push(argument);
        }
        command.kept.extend(shared.map(|shared| shared as _));
        let (print_limit, is_timed) = (device.profile().printf_buffer_size, settings::timeout().is_some());
        let prepare = || {
            let run =
                Run { launch: lowered.prepare(&range, &arguments).map_err(|cause| entry.explain(cause))?, print_limit };
            Ok::<Box<dyn Task>, _>(if is_timed { Box::new(Timed(Arc::new(run))) } else { Box::new(run) })
        };
        command.task = Some(sandbox::run(prepare).flatten()?);
        Ok(command)
    }
}

impl Kernel {
    /// The group size that a launch over this range gets if it names none.
    pub fn suggested_group_size(&self, device: &Device, range: Range<'_>) -> Result<[u64; 3]> {
        let resolved = range.resolve(device.profile(), self.required_group_size(device)?)?;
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

pub(super) struct Run {
    pub launch: Launch,
    print_limit: usize,
}

impl Task for Run {
    fn pieces(&self) -> u64 {
        self.launch.piece_count()
    }

    fn estimate(&self) -> Option<Duration> {
        self.launch.estimate()
    }

    fn run(&self, groups: std::ops::Range<u64>) -> Result<()> {
        // SAFETY: the command keeps the memory of every argument alive.
        sandbox::run(|| unsafe { self.launch.run(groups) })
    }

    fn finish(&self, context: &Context) -> bool {
        let outcome = self.launch.finish();
        if !outcome.printed.is_empty() {
            os::print(&outcome.printed[..outcome.printed.len().min(self.print_limit)]);
        }
        for fault in &outcome.faults {
            match settings::timeout().filter(|_| fault.kind == FaultKind::Stopped) {
                Some(limit) => context.report(&format!("{} (CRANECL_TIMEOUT is {limit:?})", fault.message.trim_end())),
                None => context.report(fault.message.trim_end()),
            }
        }
        !outcome.failed
    }
}

/// A run that the watchdog stops if it takes too long.
struct Timed(Arc<Run>);

impl Task for Timed {
    fn pieces(&self) -> u64 {
        self.0.pieces()
    }

    fn estimate(&self) -> Option<Duration> {
        self.0.estimate()
    }

    fn start(&self) {
        watchdog::watch(self.0.clone());
    }

    fn run(&self, groups: std::ops::Range<u64>) -> Result<()> {
        self.0.run(groups)
    }

    fn finish(&self, context: &Context) -> bool {
        watchdog::forget(&self.0);
        self.0.finish(context)
    }
}
