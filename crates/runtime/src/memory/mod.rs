//! Buffers, sub-buffers and images. Each is one range of the host's memory, so mapping copies nothing.

mod flags;
mod image;
mod shared;
mod storage;
mod tracking;
mod window;

pub use flags::{MapAccess, MemoryFlags};
pub use image::{Image, ImageShape};
pub(crate) use shared::{SharedMemory, Snapshot};
pub use window::{Pitches, Window};

use crate::device::Reservation;
use crate::sync::{Destructors, Lock};
use crate::{Code, Context, Queue, Result, error, refuse, require, transfer};
use std::sync::Arc;
use storage::Storage;
use tracking::Tracking;

/// The address of some of the host's memory. Whoever makes one vouches for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostPointer(usize);

impl HostPointer {
    /// It is `None` for a null pointer.
    ///
    /// # Safety
    /// The memory must be valid for all that the object or command made from it does, for as long as that lasts.
    pub unsafe fn new(pointer: *const u8) -> Option<Self> {
        (!pointer.is_null()).then(|| Self(pointer.expose_provenance()))
    }
}

enum Backing {
    Own { _storage: Storage, _reservation: Reservation },
    Host { _reservation: Reservation },
    Shared(Arc<shared::Allocation>),
    Parent(Arc<Memory>),
}

pub struct Memory {
    // Dropped in this order: a destructor may free the host's memory, and the context goes last.
    destructors: Destructors,
    backing: Backing,
    context: Arc<Context>,
    flags: MemoryFlags,
    address: usize,
    size: usize,
    /// Where a sub-buffer starts in its parent.
    offset: usize,
    image: Option<Image>,
    /// The addresses that have been mapped and not yet unmapped.
    mappings: Lock<Vec<usize>>,
    tracking: Option<Arc<Tracking>>,
}

impl Memory {
    pub fn buffer(
        context: Arc<Context>,
        flags: MemoryFlags,
        size: usize,
        host: Option<HostPointer>,
    ) -> Result<Arc<Self>> {
        require!(size > 0, InvalidBufferSize, "the size is 0");
        check_host_pointer(flags, host)?;
        let mut buffer = Self::allocate(context, flags, size, host)?;
        if host.is_none() {
            buffer.track_contents()?;
        }
        let buffer = Arc::new(buffer);
        if let Some(host) = host.filter(|_| flags.contains(MemoryFlags::COPY_HOST_PTR)) {
            transfer::copy_now(&Window::of_host(host, size)?, &buffer.range(0, size)?);
        }
        Ok(buffer)
    }

    /// With `COPY_HOST_PTR`, the caller must write every byte.
    fn allocate(context: Arc<Context>, flags: MemoryFlags, size: usize, host: Option<HostPointer>) -> Result<Self> {
        if let Some(HostPointer(address)) = host.filter(|_| flags.contains(MemoryFlags::USE_HOST_PTR))
            && let Some(allocation) =
                context.shared_around(address, size).map_err(|error| error.with_code(Code::InvalidBufferSize))?
        {
            return Ok(Self::new(context, flags, address, size, Backing::Shared(allocation)));
        }
        let devices = context.devices();
        let mut able = devices.iter().filter(|device| device.allows_allocation(size as u64));
        let Some(first) = able.next() else {
            let most = devices.iter().map(|device| device.max_allocation_size()).max().unwrap_or(0);
            refuse!(InvalidBufferSize, "{size} bytes exceed the largest allocation, of {most}");
        };
        let reserve = |error| able.find_map(|device| device.reserve(size as u64).ok()).ok_or(error);
        let _reservation = first.reserve(size as u64).or_else(reserve)?;
        let (address, backing) = match host {
            Some(host) if flags.contains(MemoryFlags::USE_HOST_PTR) => (host.0, Backing::Host { _reservation }),
            _ => {
                let alignment = devices.iter().map(|device| device.base_alignment()).max().unwrap_or(1);
                let _storage = Storage::new(size, alignment, host.is_some())?;
                (_storage.address(), Backing::Own { _storage, _reservation })
            }
        };
        Ok(Self::new(context, flags, address, size, backing))
    }

    fn new(context: Arc<Context>, flags: MemoryFlags, address: usize, size: usize, backing: Backing) -> Self {
        let (destructors, mappings) = Default::default();
        Self {
            destructors,
            backing,
            context,
            flags,
            address,
            size,
            offset: 0,
            image: None,
            mappings,
            tracking: Tracking::new(),
        }
    }

    fn view(self: &Arc<Self>, flags: MemoryFlags, offset: usize, size: usize) -> Result<Self> {
        let (flags, backing) = (flags.inherit(self.flags)?, Backing::Parent(self.clone()));
        Ok(Self {
            offset,
            tracking: self.tracking.clone(),
            ..Self::new(self.context.clone(), flags, self.address + offset, size, backing)
        })
    }

    pub fn sub_buffer(self: &Arc<Self>, flags: MemoryFlags, offset: usize, size: usize) -> Result<Arc<Self>> {
        self.check_is_buffer()?;
        require!(self.parent().is_none(), InvalidMemObject, "a sub-buffer cannot have sub-buffers");
        require!(size > 0, InvalidBufferSize, "the size is 0");
        self.range(offset, size)?;
        let sub_buffer = self.view(flags, offset, size)?;
        let alignment = self.context.devices().iter().map(|device| device.base_alignment()).min().unwrap_or(1);
        sub_buffer.check_alignment(alignment)?;
        Ok(Arc::new(sub_buffer))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn flags(&self) -> MemoryFlags {
        self.flags
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The object that this one is a view of.
    pub fn parent(&self) -> Option<&Arc<Memory>> {
        if let Backing::Parent(parent) = &self.backing { Some(parent) } else { None }
    }

    /// The address and the size of the allocation of shared virtual memory that its bytes are in, if they are in one.
    pub fn shared_allocation(&self) -> Option<(usize, u64)> {
        match &self.backing {
            Backing::Shared(allocation) => Some(allocation.range()),
            Backing::Parent(parent) => parent.shared_allocation(),
            _ => None,
        }
    }

    pub fn map_count(&self) -> usize {
        self.mappings.lock().len()
    }

    /// Calls `destructor` once no handle, view or command uses this object any more.
    pub fn on_drop(&self, destructor: impl FnOnce() + Send + 'static) {
        self.destructors.push(destructor);
    }

    /// Notes that the host has the window of this object mapped.
    pub fn map(&self, queue: &Queue, window: &Window, access: MapAccess) -> Result<()> {
        self.check_usable_on(queue)?;
        self.flags.check_host_access(access.contains(MapAccess::READ), !(access - MapAccess::READ).is_empty())?;
        self.mappings.lock().push(window.address());
        self.note_mapped(window, access);
        Ok(())
    }

    pub fn unmap(&self, queue: &Queue, address: usize) -> Result<()> {
        queue.context().check_owns(&self.context, "the memory object")?;
        let mut mappings = self.mappings.lock();
        let index = mappings.iter().rposition(|&mapped| mapped == address);
        mappings.remove(index.ok_or_else(|| error!(InvalidValue, "{address:#x} is not a mapping of this object"))?);
        self.tracking.iter().for_each(|tracking| tracking.unmap(address));
        Ok(())
    }

    pub fn check_is_buffer(&self) -> Result<()> {
        require!(self.image.is_none(), InvalidMemObject, "an image is given where a buffer is needed");
        Ok(())
    }

    /// Checks that the queue's device could work on this object.
    pub fn check_usable_on(&self, queue: &Queue) -> Result<()> {
        queue.context().check_owns(&self.context, "the memory object")?;
        let device = queue.device();
        self.check_alignment(device.base_alignment())?;
        // With one device, the rest was checked when the object was made.
        if self.context.devices().len() > 1 {
            self.image.iter().try_for_each(|image| image.check_fits(device))?;
            require!(
                device.allows_allocation(self.size as u64),
                MemObjectAllocationFailure,
                "{} bytes exceed the largest allocation of '{}', {}",
                self.size,
                device.name(),
                device.max_allocation_size()
            );
        }
        Ok(())
    }

    fn check_alignment(&self, alignment: usize) -> Result<()> {
        let offset = self.offset;
        require!(
            offset & (alignment - 1) == 0,
            MisalignedSubBufferOffset,
            "the sub-buffer's offset {offset} is not a multiple of {alignment} bytes"
        );
        Ok(())
    }
}

fn check_host_pointer(flags: MemoryFlags, host: Option<HostPointer>) -> Result<()> {
    let needing = flags & (MemoryFlags::USE_HOST_PTR | MemoryFlags::COPY_HOST_PTR);
    match host {
        None if !needing.is_empty() => refuse!(InvalidHostPtr, "{} needs a host pointer", needing.names()),
        Some(_) if needing.is_empty() => {
            refuse!(InvalidHostPtr, "a host pointer needs CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR")
        }
        _ => Ok(()),
    }
}
