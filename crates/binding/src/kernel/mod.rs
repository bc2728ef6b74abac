//! Kernels and their arguments.

mod argument;
mod parameter;
mod sub_groups;

pub use argument::{Argument, Arguments, Bytes, Local, Null, Untyped};
pub use parameter::Parameter;

use crate::api::call;
use crate::handle::{Handle, kind, raw_access};
use crate::info::{device_queries, queries, query};
use crate::queue::Shared;
use crate::{AnySvm, Error, ErrorKind, Memory, Result, Sampler};
use argument::{Described, Payload};
use parameter::{Class, Fit};
use std::cell::Cell;
use std::sync::Arc;

/// A kernel, with its arguments. It keeps their objects alive. It is not `Sync`: make one for each thread.
///
/// ```
/// use cranecl_binding::{Buffer, Context, Device};
///
/// let context = Context::new(&[Device::fastest()?])?;
/// let mut kernel = context.build("kernel void k(global float *out, float gain) {}")?.kernel("k")?;
/// let error = kernel.set_args((&Buffer::<f32>::zeroed(&context, 1)?, 2.0f64)).unwrap_err();
/// assert_eq!(error.to_string(), "kernel `k`: argument 1 is a value of double, but the parameter is `float gain`");
/// # Ok::<(), cranecl_binding::Error>(())
/// ```
#[derive(Debug)]
pub struct Kernel {
    pub(crate) handle: Handle<kind::Kernel>,
    name: String,
    parameters: Option<Vec<Parameter>>,
    slots: Vec<Slot>,
    indirect: Vec<Arc<Memory>>,
    /// Whether every argument is set and has reached the driver. Being a cell, it also keeps the kernel from `Sync`.
    complete: Cell<bool>,
}

#[derive(Debug)]
struct Slot {
    /// `None` if the driver does not describe the parameter.
    class: Option<Class>,
    held: Held,
    /// An argument that might make the driver follow a bad handle. It waits for the launch, which is `unsafe`.
    deferred: Cell<bool>,
}

/// An argument. The driver does not retain the objects.
#[derive(Debug)]
enum Held {
    Nothing,
    /// The driver has it, and it refers to no object.
    Passed,
    Bytes(Vec<u8>),
    Size(usize),
    Memory(Arc<Memory>),
    Pointer(Arc<Memory>, usize),
    Sampler(Sampler),
}

impl Held {
    #[inline]
    fn memory(&self) -> Option<&Arc<Memory>> {
        if let Self::Memory(memory) | Self::Pointer(memory, _) = self { Some(memory) } else { None }
    }
}

impl Kernel {
    pub(crate) fn new(handle: Handle<kind::Kernel>, is_spirv: bool) -> Result<Self> {
        let name = query!(handle.api, clGetKernelInfo(handle.raw), CL_KERNEL_FUNCTION_NAME)?;
        let count: u32 = query!(handle.api, clGetKernelInfo(handle.raw), CL_KERNEL_NUM_ARGS)?;
        let parameters: Option<Vec<_>> = (0..count).map(|index| Parameter::of(&handle, index).ok()).collect();
        let slot = |index| {
            let class = parameters.as_ref().map(|parameters| Parameter::class(&parameters[index], is_spirv));
            Slot { class, held: Held::Nothing, deferred: Cell::new(false) }
        };
        let slots = (0..count as usize).map(slot).collect();
        Ok(Self { handle, name, parameters, slots, indirect: Vec::new(), complete: Cell::new(false) })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn parameter_count(&self) -> usize {
        self.slots.len()
    }

    /// `None` if the driver does not describe them: before OpenCL 1.2, and often for a program made from binaries.
    pub fn parameters(&self) -> Option<&[Parameter]> {
        self.parameters.as_deref()
    }

    /// Sets them all, from a tuple.
    #[inline]
    pub fn set_args<A: Arguments>(&mut self, arguments: A) -> Result<()> {
        if A::COUNT != self.slots.len() {
            return Err(self.miscounted(A::COUNT));
        }
        arguments.set(self)
    }

    /// Sets the argument of the parameter with this name.
    pub fn set_named(&mut self, name: &str, argument: impl Argument) -> Result<()> {
        let index = self.parameters().and_then(|all| all.iter().position(|parameter| parameter.name == name));
        self.set_arg(index.ok_or_else(|| self.error(format!("no parameter is known to be named `{name}`")))?, argument)
    }

    #[inline(always)]
    pub fn set_arg(&mut self, index: usize, argument: impl Argument) -> Result<()> {
        let Described(class, payload) = argument.describe();
        let Some(slot) = self.slots.get(index) else { return Err(self.miscounted(index.saturating_add(1))) };
        let size = match payload {
            Payload::Bytes(bytes) => bytes.len(),
            _ => size_of::<usize>(),
        };
        let deferred = match slot.class.map_or(Fit::Unknown, |wanted| wanted.takes(class, size)) {
            Fit::Yes => false,
            Fit::Unknown => true,
            Fit::No => return Err(self.mismatched(index, class)),
        };
        if let (Payload::Memory(new), Held::Memory(old)) = (payload, &slot.held)
            && Arc::ptr_eq(new, old)
        {
            return Ok(());
        }
        if deferred {
            self.complete.set(false);
        } else {
            // SAFETY: the parameter is of the argument's kind.
            unsafe { self.pass(index, payload)? };
        }
        let slot = &mut self.slots[index];
        slot.deferred.set(deferred);
        slot.held = match payload {
            Payload::Memory(memory) => Held::Memory(memory.clone()),
            Payload::Pointer(memory, address) => Held::Pointer(memory.clone(), address),
            Payload::Sampler(sampler) => Held::Sampler(sampler.clone()),
            Payload::Bytes(bytes) if deferred => Held::Bytes(bytes.to_vec()),
            Payload::Size(size) if deferred => Held::Size(size),
            _ if matches!(slot.held, Held::Passed) => return Ok(()),
            _ => Held::Passed,
        };
        Ok(())
    }

    /// Names all the shared virtual memory that the kernel reaches through stored pointers, and keeps it alive.
    pub fn set_indirect(&mut self, arrays: &[&dyn AnySvm]) -> Result<()> {
        let pointers: Vec<_> = arrays.iter().map(|array| array.untyped()).collect();
        pointers.iter().try_for_each(|pointer| pointer.memory.handle.raw_for(self.api()).map(drop))?;
        let addresses: Vec<_> = pointers.iter().map(|pointer| pointer.address).collect();
        let (size, start) = (size_of_val(&addresses[..]), crate::api::list(&addresses).1.cast());
        // SAFETY: the list has that size, and each address is an allocation of this driver's.
        unsafe {
            call!(self.api(), clSetKernelExecInfo(self.raw(), opencl_sys::CL_KERNEL_EXEC_INFO_SVM_PTRS, size, start))?
        };
        self.indirect = pointers.iter().map(|pointer| pointer.memory.clone()).collect();
        Ok(())
    }

    /// All the memory that a launch would use.
    pub(crate) fn memory(&self) -> impl Iterator<Item = &Arc<Memory>> {
        self.slots.iter().filter_map(|slot| slot.held.memory()).chain(&self.indirect)
    }

    pub(crate) fn samplers(&self) -> impl Iterator<Item = &Sampler> {
        self.slots.iter().filter_map(|slot| if let Held::Sampler(sampler) = &slot.held { Some(sampler) } else { None })
    }

    /// # Safety
    /// If the parameter takes a handle, the argument is null or one of that kind.
    #[inline(always)]
    unsafe fn pass(&self, index: usize, payload: Payload) -> Result<()> {
        let handle;
        let (size, value) = match payload {
            Payload::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
            Payload::Size(size) => (size, std::ptr::null()),
            Payload::Memory(memory) => {
                handle = memory.handle.raw_for(self.api())?;
                (size_of_val(&handle), (&raw const handle).cast())
            }
            Payload::Pointer(memory, address) => {
                memory.handle.raw_for(self.api())?;
                let (api, pointer) = (self.api(), std::ptr::with_exposed_provenance(address));
                // SAFETY: the caller's promise, and the address is in an allocation of this driver's.
                return unsafe {
                    call!(api, clSetKernelArgSVMPointer(self.raw(), index as u32, pointer), "{}", self.label(index))
                };
            }
            Payload::Sampler(sampler) => {
                handle = sampler.0.raw_for(self.api())?;
                (size_of_val(&handle), (&raw const handle).cast())
            }
        };
        // SAFETY: the caller's promise, and `value` is null or has `size` bytes.
        unsafe {
            call!(
                self.api(),
                clSetKernelArg(self.raw(), index as u32, size, value),
                "`{}`, {}, {size} bytes",
                self.name,
                self.label(index)
            )
        }
    }

    /// The handle to launch on `queue`.
    ///
    /// # Safety
    /// The arguments that could not be checked suit their parameters.
    #[inline]
    pub(crate) unsafe fn ready_for(&self, queue: &Shared) -> Result<opencl_sys::cl_kernel> {
        if !self.complete.get() {
            // SAFETY: the caller's promise.
            unsafe { self.pass_deferred()? };
        }
        for (index, slot) in self.slots.iter().enumerate() {
            if let Some(memory) = slot.held.memory() {
                memory.note_launch(queue).map_err(|error| self.unusable(index, &error))?;
            }
        }
        self.indirect.iter().try_for_each(|memory| memory.note_launch(queue))?;
        self.handle.raw_for(queue.handle.api)
    }

    /// # Safety
    /// As for `ready_for`.
    unsafe fn pass_deferred(&self) -> Result<()> {
        for (index, slot) in self.slots.iter().enumerate() {
            let payload = match &slot.held {
                Held::Nothing => return Err(self.error(format!("{} is not set", self.label(index)))),
                Held::Passed => continue,
                Held::Bytes(bytes) => Payload::Bytes(bytes),
                Held::Size(size) => Payload::Size(*size),
                Held::Memory(memory) => Payload::Memory(memory),
                Held::Pointer(memory, address) => Payload::Pointer(memory, *address),
                Held::Sampler(sampler) => Payload::Sampler(sampler),
            };
            if slot.deferred.get() {
                // SAFETY: the caller's promise.
                unsafe { self.pass(index, payload)? };
                slot.deferred.set(false);
            }
        }
        self.complete.set(true);
        Ok(())
    }

    fn label(&self, index: usize) -> String {
        match self.parameters() {
            Some(parameters) => format!("argument {index} (`{}`)", parameters[index]),
            None => format!("argument {index}"),
        }
    }

    fn error(&self, problem: String) -> Error {
        ErrorKind::Argument { kernel: self.name.clone(), problem }.into()
    }

    #[cold]
    fn unusable(&self, index: usize, cause: &Error) -> Error {
        self.error(format!("{}: {cause}", self.label(index)))
    }

    #[cold]
    fn mismatched(&self, index: usize, given: Class) -> Error {
        let parameter = self.parameters().map(|parameters| parameters[index].to_string()).unwrap_or_default();
        self.error(format!("argument {index} is {given}, but the parameter is `{parameter}`"))
    }

    #[cold]
    fn miscounted(&self, given: usize) -> Error {
        let list = |all: &[Parameter]| all.iter().map(Parameter::to_string).collect::<Vec<_>>().join(", ");
        let list = self.parameters().map(|all| format!(" ({})", list(all))).unwrap_or_default();
        self.error(format!("it has {} parameters{list}, not {given}", self.slots.len()))
    }

    raw_access!(cl_kernel, handle);

    queries! { clGetKernelInfo;
        attributes: String = CL_KERNEL_ATTRIBUTES,
        reference_count: u32 = CL_KERNEL_REFERENCE_COUNT,
    }

    device_queries! { clGetKernelWorkGroupInfo;
        work_group_size: usize = CL_KERNEL_WORK_GROUP_SIZE,
        required_work_group_size: [usize; 3] = CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
        preferred_work_group_size_multiple: usize = CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
        local_mem_size: u64 = CL_KERNEL_LOCAL_MEM_SIZE,
        private_mem_size: u64 = CL_KERNEL_PRIVATE_MEM_SIZE,
    }
}
