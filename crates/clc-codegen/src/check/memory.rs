//! What checks know of memory, beyond one launch.

use memmap2::{MmapOptions, MmapRaw};
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

/// Which bytes of some memory have been given a value. Its methods take addresses.
pub struct Contents {
    start: usize,
    flags: MmapRaw,
}

impl Contents {
    /// None has a value yet.
    pub fn new(bytes: Range<usize>) -> io::Result<Self> {
        Ok(Self { start: bytes.start, flags: MmapOptions::new().len(bytes.len()).no_reserve_swap().map_anon()?.into() })
    }

    #[inline]
    fn flags(&self, bytes: Range<usize>) -> &[AtomicU8] {
        // SAFETY: the mapping is ours, and is only ever used as atomics.
        let all = unsafe { std::slice::from_raw_parts(self.flags.as_ptr().cast::<AtomicU8>(), self.flags.len()) };
        &all[bytes.start - self.start..bytes.end - self.start]
    }

    /// The address of the first byte's flag, which is 1 if it has a value and 0 if not. The others follow.
    pub(super) fn address(&self, bytes: Range<usize>) -> usize {
        self.flags(bytes).as_ptr() as usize
    }

    #[inline]
    pub fn set(&self, bytes: Range<usize>, has_value: bool) {
        self.flags(bytes).iter().for_each(|flag| flag.store(has_value.into(), Relaxed));
    }

    /// Follows a copy of some bytes to `target`, at this address.
    pub fn copy(&self, bytes: Range<usize>, target: &Self, address: usize) {
        let targets = target.flags(address..address + bytes.len());
        self.flags(bytes).iter().zip(targets).for_each(|(from, to)| to.store(from.load(Relaxed), Relaxed));
    }

    /// A bit for each of up to 8 bytes that has no value.
    #[inline]
    pub(super) fn missing(&self, bytes: Range<usize>) -> u32 {
        self.flags(bytes).iter().rev().fold(0, |bits, flag| bits << 1 | u32::from(flag.load(Relaxed) ^ 1))
    }

    /// The opposite of `missing`.
    #[inline]
    pub(super) fn set_missing(&self, bytes: Range<usize>, bits: u32) {
        self.flags(bytes).iter().enumerate().for_each(|(at, flag)| flag.store(!(bits >> at) as u8 & 1, Relaxed));
    }
}

/// Memory that the host has mapped.
#[derive(Clone, Debug)]
pub struct Mapping {
    /// In rising order.
    pub rows: Arc<[Range<usize>]>,
    pub is_writable: bool,
}

impl Mapping {
    /// Whether a command may not make this access. Both sides may read.
    pub fn forbids(&self, bytes: &Range<usize>, writes: bool) -> bool {
        let row = self.rows.get(self.rows.partition_point(|row| row.end <= bytes.start));
        (writes || self.is_writable) && row.is_some_and(|row| row.start < bytes.end)
    }

    pub fn purpose(&self) -> &'static str {
        if self.is_writable { "writing" } else { "reading" }
    }
}

/// What a checked launch is told of an argument's memory.
#[derive(Clone, Default)]
pub struct Watch {
    pub is_read_only: bool,
    pub is_write_only: bool,
    /// Without it, every byte counts as initialised.
    pub contents: Option<Arc<Contents>>,
    pub mappings: Vec<Mapping>,
}
