//! What stands behind each type of handle: the runtime's object, and the handles and lists that queries give back.

use crate::handle::{Object, Pool, Ref};
use cranecl_runtime as runtime;
use opencl_sys::{cl_command_type, cl_context_properties, cl_device_partition_property, cl_properties};
use std::ffi::c_void;
use std::sync::Arc;

pub struct Device {
    pub inner: Arc<runtime::Device>,
    pub parent: Option<Ref<Device>>,
    pub partition: Vec<cl_device_partition_property>,
}

pub struct Context {
    pub inner: Arc<runtime::Context>,
    pub gl: Option<runtime::gl::ShareGroup>,
    pub devices: Vec<Ref<Device>>,
    pub properties: Vec<cl_context_properties>,
}

pub struct Queue {
    pub inner: runtime::Queue,
    pub context: Ref<Context>,
    pub device: Ref<Device>,
    pub properties: Vec<cl_properties>,
}

pub struct Memory {
    pub inner: Arc<runtime::Memory>,
    pub gl: Option<Arc<runtime::gl::GlObject>>,
    pub parent: Option<Ref<Memory>>,
    pub context: Ref<Context>,
    pub properties: Vec<cl_properties>,
}

pub struct Sampler {
    pub inner: runtime::Sampler,
    pub context: Ref<Context>,
    pub properties: Vec<cl_properties>,
}

pub struct Program {
    pub inner: Arc<runtime::Program>,
    pub context: Ref<Context>,
    pub devices: Vec<Ref<Device>>,
}

pub struct Kernel {
    pub inner: runtime::Kernel,
    pub program: Ref<Program>,
}

pub struct CommandBuffer {
    pub inner: runtime::Recording,
    pub queue: Ref<Queue>,
    pub properties: Vec<cl_properties>,
}

pub enum Event {
    Command {
        inner: Arc<runtime::Event>,
        /// Where a command buffer starts. `inner` is then its last command.
        start: Option<Arc<runtime::Event>>,
        queue: Ref<Queue>,
        command_type: cl_command_type,
    },
    User {
        inner: runtime::UserEvent,
        context: Ref<Context>,
    },
}

impl Event {
    pub fn inner(&self) -> &runtime::Event {
        match self {
            Self::Command { inner, .. } => inner,
            Self::User { inner, .. } => inner.event(),
        }
    }

    pub fn context(&self) -> &Ref<Context> {
        match self {
            Self::Command { queue, .. } => &queue.context,
            Self::User { context, .. } => context,
        }
    }
}

macro_rules! objects {
    ($($object:ident $name:literal $invalid:ident,)*) => {$(
        impl Object for $object {
            const NAME: &str = $name;
            const INVALID: runtime::Code = runtime::Code::$invalid;

            fn pool() -> &'static Pool<Self> {
                static POOL: Pool<$object> = Pool::new();
                &POOL
            }
        }
    )*};
}

objects! {
    Device "device" InvalidDevice,
    Context "context" InvalidContext,
    Queue "command queue" InvalidCommandQueue,
    Memory "memory object" InvalidMemObject,
    Sampler "sampler" InvalidSampler,
    Program "program" InvalidProgram,
    Kernel "kernel" InvalidKernel,
    Event "event" InvalidEvent,
    CommandBuffer "command buffer" InvalidCommandBufferKhr,
}

/// The context of a handle of any type.
pub fn context_of(handle: *mut c_void) -> Option<Ref<Context>> {
    Ref::<Context>::find(handle)
        .or_else(|| Some(Ref::<Queue>::find(handle)?.context.clone()))
        .or_else(|| Some(Ref::<Memory>::find(handle)?.context.clone()))
        .or_else(|| Some(Ref::<Sampler>::find(handle)?.context.clone()))
        .or_else(|| Some(Ref::<Program>::find(handle)?.context.clone()))
        .or_else(|| Some(Ref::<Kernel>::find(handle)?.program.context.clone()))
        .or_else(|| Some(Ref::<Event>::find(handle)?.context().clone()))
        .or_else(|| Some(Ref::<CommandBuffer>::find(handle)?.queue.context.clone()))
}

pub fn runtime_devices(devices: &[Ref<Device>]) -> Vec<Arc<runtime::Device>> {
    devices.iter().map(|device| device.inner.clone()).collect()
}
