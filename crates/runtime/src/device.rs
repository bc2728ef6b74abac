//! Devices and sub-devices. All of them share the host's memory and one pool of threads.

use crate::profile::{Capabilities, SUB_GROUPS};
use crate::{Format, Profile, Result, SvmCapabilities, Version, os, require, settings};
use cranecl_clc_frontend::Target;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Every host has this much to give, so smaller requests need not look up its size.
const ASSUMED_MEMORY: u64 = 32 << 20;

/// What a device shares with its sub-devices.
#[derive(Debug)]
struct Root {
    profile: Profile,
    capabilities: Capabilities,
    allocated: AtomicU64,
}

#[derive(Debug)]
pub struct Device {
    root: Arc<Root>,
    parent: Option<Arc<Device>>,
    compute_units: Option<u32>,
}

/// How to divide a device's compute units.
#[derive(Clone, Copy, Debug)]
pub enum Partition<'a> {
    /// As many sub-devices of this size as fit.
    Equally(usize),
    ByCounts(&'a [usize]),
}

impl Device {
    pub fn new(mut profile: Profile) -> Arc<Self> {
        let (compute_units, capabilities) = (profile.max_compute_units, Capabilities::of(&profile));
        profile.version = profile.version.min(capabilities.newest_version());
        let root = Root { capabilities, profile, allocated: AtomicU64::new(0) };
        Arc::new(Self { root: Arc::new(root), parent: None, compute_units })
    }

    /// The devices that `CRANECL_DEVICES` asks for. If one is bad it is reported, and there are none, so that a test
    /// cannot pass on another device than was meant.
    pub fn from_environment() -> Vec<Arc<Self>> {
        let devices: Result<_> = settings::devices().iter().map(|name| Profile::load(name).map(Self::new)).collect();
        devices.inspect_err(|error| settings::warn(&format!("CRANECL_DEVICES: {}", error.reason()))).unwrap_or_default()
    }

    pub fn profile(&self) -> &Profile {
        &self.root.profile
    }

    pub fn name(&self) -> String {
        format!("cranecl {}", self.profile().name)
    }

    pub fn extensions(&self) -> &[&'static str] {
        &self.root.capabilities.extensions
    }

    /// The feature macros of OpenCL C 3.0.
    pub fn features(&self) -> &[&'static str] {
        &self.root.capabilities.features
    }

    /// Whether it has an extension or a feature.
    pub fn has(&self, name: &str) -> bool {
        self.target().has(name)
    }

    pub fn image_formats(&self) -> &[Format] {
        &self.root.capabilities.image_formats
    }

    pub fn svm_capabilities(&self) -> SvmCapabilities {
        let is_recent = self.profile().version >= Version::V2_0;
        SvmCapabilities::from_bits_truncate(if is_recent { self.profile().svm_capabilities } else { 0 })
    }

    pub fn has_non_uniform_groups(&self) -> bool {
        self.profile().non_uniform_work_group_support && self.profile().version >= Version::V2_0
    }

    /// In one work-group; 0 if it has no sub-groups.
    pub fn max_sub_groups(&self) -> usize {
        let profile = self.profile();
        if self.has(SUB_GROUPS) { profile.max_work_group_size.div_ceil(profile.sub_group_size.into()) } else { 0 }
    }

    /// The language of a program that does not ask for one.
    pub fn default_language(&self) -> Version {
        self.profile().version.min(Version::V1_2)
    }

    pub fn compute_units(&self) -> u32 {
        self.compute_units.unwrap_or_else(|| settings::threads() as u32)
    }

    pub fn clock_frequency(&self) -> u32 {
        self.profile().max_clock_frequency.unwrap_or_else(os::clock_frequency)
    }

    pub fn cache_size(&self) -> u64 {
        self.profile().global_mem_cache_size.unwrap_or_else(os::cache_size)
    }

    /// By default three quarters of the host's, which needs some for itself.
    pub fn global_memory_size(&self) -> u64 {
        self.profile().global_mem_size.unwrap_or_else(|| (os::memory_size() / 4 * 3).max(4 * ASSUMED_MEMORY) & !0xfffff)
    }

    pub fn max_allocation_size(&self) -> u64 {
        self.profile().max_mem_alloc_size.unwrap_or_else(|| self.global_memory_size() / 2)
    }

    /// The bytes that buffers and sub-buffers start at a multiple of.
    pub fn base_alignment(&self) -> usize {
        self.profile().mem_base_addr_align as usize / 8
    }

    /// It is 0 if the device cannot be partitioned.
    pub fn max_sub_devices(&self) -> u32 {
        let most = self.profile().partition_max_sub_devices.unwrap_or(u32::MAX).min(self.compute_units());
        if most > 1 { most } else { 0 }
    }

    pub fn partition(self: &Arc<Self>, partition: Partition<'_>) -> Result<Vec<Arc<Self>>> {
        let (units, most) = (self.compute_units() as usize, self.max_sub_devices() as usize);
        require!(most > 0, InvalidValue, "'{}' with {units} compute units cannot be partitioned", self.name());
        let sizes = match partition {
            Partition::Equally(size) => {
                require!(size > 0, InvalidValue, "a sub-device needs at least one compute unit");
                require!(
                    size <= units,
                    InvalidDevicePartitionCount,
                    "{size} compute units exceed this device's {units}"
                );
                require!(size < units, DevicePartitionFailed, "parts of {size} compute units do not divide {units}");
                vec![size; (units / size).min(most)]
            }
            Partition::ByCounts(sizes) => {
                let total = sizes.iter().fold(0usize, |total, &size| total.saturating_add(size));
                require!(
                    (1..=most).contains(&sizes.len()) && total <= units && !sizes.contains(&0),
                    InvalidDevicePartitionCount,
                    "sub-devices of sizes {sizes:?} do not fit {units} compute units in 1 to {most} parts"
                );
                sizes.to_vec()
            }
        };
        let part =
            |size| Self { root: self.root.clone(), parent: Some(self.clone()), compute_units: Some(size as u32) };
        Ok(sizes.into_iter().map(part).map(Arc::new).collect())
    }

    /// Where this device is in a list, or else the nearest device that it is a part of.
    pub(crate) fn position_in(&self, devices: &[Arc<Device>]) -> Option<usize> {
        let mut lineage = std::iter::successors(Some(self), |device| device.parent.as_deref());
        lineage.find_map(|wanted| devices.iter().position(|device| std::ptr::eq(&**device, wanted)))
    }

    pub fn has_spirv(&self) -> bool {
        self.extensions().contains(&crate::profile::SPIRV)
    }

    pub fn target(&self) -> Target<'_> {
        Target { version: self.profile().version, extensions: self.extensions(), features: self.features() }
    }

    /// Whether a program compiled for one is the same as for the other.
    pub(crate) fn compiles_like(&self, other: &Self) -> bool {
        let settings = |device: &Self| (device.profile().version, device.profile().sub_group_size);
        settings(self) == settings(other) && self.root.capabilities == other.root.capabilities
    }

    fn surely_holds(&self, bytes: u64) -> bool {
        let profile = self.profile();
        bytes <= ASSUMED_MEMORY && profile.global_mem_size.is_none() && profile.max_mem_alloc_size.is_none()
    }

    pub(crate) fn allows_allocation(&self, size: u64) -> bool {
        self.surely_holds(size) || size <= self.max_allocation_size()
    }

    /// Sets some of the global memory aside.
    pub(crate) fn reserve(&self, size: u64) -> Result<Reservation> {
        let before = self.root.allocated.fetch_add(size, Ordering::Relaxed);
        let reservation = Reservation { root: self.root.clone(), size };
        require!(
            self.surely_holds(before + size) || before + size <= self.global_memory_size(),
            MemObjectAllocationFailure,
            "{size} bytes beside the {before} in use exceed the {} of '{}'",
            self.global_memory_size(),
            self.name()
        );
        Ok(reservation)
    }
}

/// Global memory that counts as in use until this is dropped.
pub(crate) struct Reservation {
    root: Arc<Root>,
    size: u64,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.root.allocated.fetch_sub(self.size, Ordering::Relaxed);
    }
}
