//! The runtime through its Rust API.

mod binaries;
mod kernels;
mod memory;
mod ordering;
mod profiles;

use cranecl_runtime::*;
use std::sync::Arc;

/// A context with one device, and a queue on it.
struct Rig {
    context: Arc<Context>,
    queue: Queue,
}

impl Rig {
    fn new() -> Self {
        Self::with(Profile::default(), QueueProperties::empty())
    }

    fn of(profile: &str) -> Self {
        Self::with(Profile::load(profile).unwrap(), QueueProperties::empty())
    }

    fn with(profile: Profile, properties: QueueProperties) -> Self {
        let device = Device::new(profile);
        let context = Context::new(vec![device.clone()], None).unwrap();
        Self { queue: Queue::new(context.clone(), device, properties).unwrap(), context }
    }

    fn empty_buffer(&self, size: usize) -> Result<Arc<Memory>> {
        Memory::buffer(self.context.clone(), MemoryFlags::empty(), size, None)
    }

    fn buffer(&self, bytes: &[u8]) -> Arc<Memory> {
        // SAFETY: the bytes are only read, and before the call returns.
        let host = unsafe { HostPointer::new(bytes.as_ptr()) };
        Memory::buffer(self.context.clone(), MemoryFlags::COPY_HOST_PTR, bytes.len(), host).unwrap()
    }

    fn run(&self, command: Result<Command>) -> Result<()> {
        self.queue.complete(&self.queue.enqueue(command?, [].into_iter()))
    }

    fn read(&self, buffer: &Arc<Memory>) -> Vec<u8> {
        let mut bytes = vec![0; buffer.size()];
        // SAFETY: the copy is over before `bytes` is used again.
        let host = Window::of_host(unsafe { HostPointer::new(bytes.as_mut_ptr()) }.unwrap(), bytes.len()).unwrap();
        self.run(Command::copy(&self.queue, buffer.range(0, bytes.len()).unwrap(), host)).unwrap();
        bytes
    }

    fn read_words(&self, buffer: &Arc<Memory>) -> Vec<u32> {
        self.read(buffer).as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect()
    }

    fn source(&self, source: &str) -> Arc<Program> {
        Program::from_source(self.context.clone(), source.into())
    }

    fn build(&self, source: &str) -> Result<Arc<Program>> {
        let program = self.source(source);
        program.build(self.context.devices(), "").map(|()| program)
    }

    /// Runs the kernel `k`, whose first argument is a buffer of one word for each work-item, and gives those words.
    fn launch(&self, kernel: &Kernel, global: &[usize], local: Option<&[usize]>) -> Result<Vec<u32>> {
        let out = self.empty_buffer(4 * global.iter().product::<usize>())?;
        kernel.set_argument(0, Argument::Memory(Some(&out)))?;
        self.run(Command::launch(&self.queue, kernel, Range { offset: None, global, local }))?;
        Ok(self.read_words(&out))
    }

    fn kernel(&self, source: &str) -> Kernel {
        Kernel::new(&self.build(source).unwrap(), "k").unwrap()
    }
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, code: Code, reason: &str) {
    let Err(error) = outcome else { panic!("expected {code}") };
    assert!(error.code() == code && error.reason().contains(reason), "expected {code} with '{reason}', got {error}");
}
