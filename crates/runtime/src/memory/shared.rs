//! Shared virtual memory. Kernels use the host's addresses anyway, so it is only a list of the allocations that they
//! may touch beside their buffers.

use super::storage::Storage;
use super::{HostPointer, MapAccess, MemoryFlags, Tracking, Window};
use crate::device::Reservation;
use crate::sync::Lock;
use crate::{Command, Context, Device, Queue, Result, SvmCapabilities, error, require};
use cranecl_clc_codegen::check::Watch;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

const FINE_GRAIN_FLAG: u64 = 1 << 10;
const ATOMICS_FLAG: u64 = 1 << 11;
const LARGEST_ALIGNMENT: usize = 1 << 20;

pub(crate) struct Allocation {
    storage: Storage,
    size: usize,
    access: MemoryFlags,
    is_fine_grained: bool,
    has_atomics: bool,
    tracking: Option<Arc<Tracking>>,
    _reservation: Reservation,
}

impl Allocation {
    fn start(&self) -> usize {
        self.storage.address()
    }

    pub fn range(&self) -> (usize, u64) {
        (self.start(), self.size as u64)
    }

    pub fn watch(&self) -> Option<Watch> {
        Some(self.tracking.as_ref()?.watch(self.access))
    }

    /// The bytes from an address inside it to its end.
    pub fn room_from(&self, address: usize) -> usize {
        self.start() + self.size - address
    }
}

/// The allocations of one moment. They stay valid while it lives, even if the program frees them too soon.
pub(crate) struct Snapshot {
    /// Each one's address and size, in rising order.
    pub ranges: Arc<[(usize, u64)]>,
    /// Whether a kernel can wait for the host through one of them.
    pub has_atomics: bool,
    _allocations: Vec<Arc<Allocation>>,
}

impl Snapshot {
    /// The allocation that an address is in, or just past.
    pub fn range_of(&self, address: usize) -> Option<(usize, u64)> {
        let &(start, size) = self.ranges[..self.ranges.partition_point(|&(start, _)| start <= address)].last()?;
        ((address - start) as u64 <= size).then_some((start, size))
    }
}

#[derive(Default)]
struct Table {
    allocations: BTreeMap<usize, Arc<Allocation>>,
    /// Made when a launch needs it, and dropped when the allocations change.
    snapshot: Option<Arc<Snapshot>>,
}

/// A context's allocations.
#[derive(Default)]
pub(crate) struct SharedMemory {
    is_used: AtomicBool,
    table: Lock<Table>,
}

impl SharedMemory {
    pub fn find(&self, address: usize) -> Option<Arc<Allocation>> {
        let table = self.is_used.load(Ordering::Acquire).then(|| self.table.lock())?;
        let (&start, allocation) = table.allocations.range(..=address).next_back()?;
        (address - start < allocation.size).then(|| allocation.clone())
    }

    /// It is `None` if nothing has ever been allocated.
    pub fn snapshot(&self) -> Option<Arc<Snapshot>> {
        let mut table = self.is_used.load(Ordering::Acquire).then(|| self.table.lock())?;
        let Table { allocations, snapshot } = &mut *table;
        let take = || {
            let ranges = allocations.values().map(|allocation| allocation.range()).collect();
            let has_atomics = allocations.values().any(|allocation| allocation.has_atomics);
            Arc::new(Snapshot { ranges, has_atomics, _allocations: allocations.values().cloned().collect() })
        };
        Some(snapshot.get_or_insert_with(take).clone())
    }

    fn change<T>(&self, change: impl FnOnce(&mut BTreeMap<usize, Arc<Allocation>>) -> T) -> T {
        self.is_used.store(true, Ordering::Release);
        let mut table = self.table.lock();
        table.snapshot = None;
        change(&mut table.allocations)
    }
}

impl Device {
    pub fn check_svm_support(&self) -> Result<()> {
        require!(
            !self.svm_capabilities().is_empty(),
            InvalidOperation,
            "'{}' has no shared virtual memory",
            self.name()
        );
        Ok(())
    }
}

impl Context {
    /// The first device that has all of these capabilities.
    pub fn device_with_svm(&self, needed: SvmCapabilities) -> Result<&Arc<Device>> {
        let device = self.devices().iter().find(|device| device.svm_capabilities().contains(needed));
        device.ok_or_else(|| error!(InvalidOperation, "no device in the context has {needed:?}"))
    }

    /// Takes a `cl_svm_mem_flags`, and 0 for the default alignment. It returns the address.
    pub fn allocate_shared(&self, flags: u64, size: usize, alignment: usize) -> Result<usize> {
        let access = MemoryFlags::checked(flags & !(FINE_GRAIN_FLAG | ATOMICS_FLAG))?;
        let is_valid =
            MemoryFlags::KERNEL_ACCESS.contains(access) && flags & (FINE_GRAIN_FLAG | ATOMICS_FLAG) != ATOMICS_FLAG;
        require!(is_valid, InvalidValue, "the flags {flags:#x} are not valid for shared virtual memory");
        let mut needed = SvmCapabilities::COARSE_GRAIN_BUFFER;
        needed.set(SvmCapabilities::FINE_GRAIN_BUFFER, flags & FINE_GRAIN_FLAG != 0);
        needed.set(SvmCapabilities::ATOMICS, flags & ATOMICS_FLAG != 0);
        let device = self.device_with_svm(needed)?;
        let fits = size > 0 && self.devices().iter().all(|device| device.allows_allocation(size as u64));
        require!(fits, InvalidBufferSize, "the size {size} is 0 or exceeds a device's largest allocation");
        let is_possible = alignment.count_ones() <= 1 && alignment <= LARGEST_ALIGNMENT;
        require!(
            is_possible,
            InvalidValue,
            "the alignment {alignment} is not a power of two up to {LARGEST_ALIGNMENT}"
        );
        let _reservation = device.reserve(size as u64)?;
        let (storage, is_fine_grained) = (Storage::new(size, alignment, false)?, flags & FINE_GRAIN_FLAG != 0);
        let allocation = Allocation {
            storage,
            size,
            access,
            is_fine_grained,
            has_atomics: flags & ATOMICS_FLAG != 0,
            tracking: Tracking::new(),
            _reservation,
        };
        let address = allocation.start();
        self.shared.change(|allocations| allocations.insert(address, Arc::new(allocation)));
        Ok(address)
    }

    /// It does nothing for null.
    pub fn free_shared(&self, address: usize) -> Result<()> {
        let is_known = address == 0 || self.shared.change(|allocations| allocations.remove(&address)).is_some();
        require!(is_known, InvalidValue, "{address:#x} is not an allocation of shared virtual memory in this context");
        Ok(())
    }

    /// Checks that some bytes lie in one allocation.
    pub fn check_shared(&self, address: usize, size: usize) -> Result<()> {
        require!(
            self.shared_around(address, size)?.is_some(),
            InvalidValue,
            "{address:#x} is not shared virtual memory"
        );
        Ok(())
    }

    /// The host always has the bytes, so only the checks take note.
    pub fn map_shared(&self, address: usize, size: usize, access: MapAccess) -> Result<()> {
        self.check_shared(address, size)?;
        let coarse = self.shared.find(address).filter(|allocation| !allocation.is_fine_grained);
        if let Some(tracking) = coarse.as_ref().and_then(|allocation| allocation.tracking.as_ref()) {
            tracking.map(std::iter::once(address..address + size), access);
        }
        Ok(())
    }

    pub fn unmap_shared(&self, address: usize) -> Result<()> {
        self.check_shared(address, 0)?;
        self.shared.find(address).iter().flat_map(|it| &it.tracking).for_each(|tracking| tracking.unmap(address));
        Ok(())
    }

    /// The allocation in which a range starts, and which it must not leave.
    pub(crate) fn shared_around(&self, address: usize, size: usize) -> Result<Option<Arc<Allocation>>> {
        let allocation = self.shared.find(address);
        let room = allocation.as_ref().map_or(size, |allocation| allocation.room_from(address));
        require!(size <= room, InvalidValue, "{size} bytes at {address:#x} exceed the {room} left in that allocation");
        Ok(allocation)
    }
}

impl Command {
    /// Copies between pointers, each to shared virtual memory or to any other of the host's.
    pub fn copy_shared(queue: &Queue, source: HostPointer, target: HostPointer, size: usize) -> Result<Self> {
        let (source, target) = (Window::of_host(source, size)?, Window::of_host(target, size)?);
        source.check_apart_from(&target)?;
        Self::copy(queue, source.clone(), target.clone())?.keeping(queue, &[source, target])
    }

    pub fn fill_shared(queue: &Queue, target: HostPointer, size: usize, pattern: &[u8]) -> Result<Self> {
        let target = Window::of_host(target, size)?;
        Self::fill(queue, target.clone(), pattern)?.keeping(queue, &[target])
    }

    fn keeping(mut self, queue: &Queue, windows: &[Window]) -> Result<Self> {
        queue.device().check_svm_support()?;
        for window in windows {
            let allocation = queue.context().shared_around(window.address(), window.bytes())?;
            self.kept.extend(allocation.map(|allocation| allocation as _));
        }
        Ok(self)
    }
}
