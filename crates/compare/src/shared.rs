//! Shared virtual memory is at other addresses in every run, so the pointers to it are moved in and back out.

use anyhow::Result;
use cranecl_binding::{AnySvm, Context, Grain, Svm};
use cranecl_recording::{Allocations, Argument, Launch};
use std::collections::BTreeMap;

/// A launch's allocations on this platform.
pub struct Shared {
    /// By their recorded addresses.
    pub arrays: BTreeMap<usize, Svm<u8>>,
    pub inwards: Move,
    pub outwards: Move,
}

/// From one set of addresses to another.
#[derive(Default)]
pub struct Move {
    from: Allocations,
    to: BTreeMap<usize, usize>,
}

impl Move {
    fn add(&mut self, from: usize, to: usize, size: usize) {
        self.from.0.insert(from, size);
        self.to.insert(from, to);
    }

    pub fn apply(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        for (at, pointer, allocation) in self.from.pointers(&bytes).collect::<Vec<_>>() {
            let moved = self.to[&allocation].wrapping_add(pointer - allocation).to_le_bytes();
            bytes[at..at + moved.len()].copy_from_slice(&moved);
        }
        bytes
    }
}

impl Shared {
    pub fn new(context: &Context, launch: &Launch) -> Result<Self> {
        let mut shared = Self { arrays: BTreeMap::new(), inwards: Move::default(), outwards: Move::default() };
        let recorded = Allocations::of(launch).0;
        // A spare byte keeps the end of one from being the start of another, and lets an argument point to an end.
        let is_at_end = |it: &Argument| matches!(it, Argument::Memory { size: 0, .. });
        let spare = usize::from(recorded.len() > 1 || launch.arguments.iter().any(is_at_end));
        for (address, size) in recorded {
            let array = Svm::<u8>::unspecified(context, Grain::Coarse, size.saturating_add(spare))?;
            shared.inwards.add(address, array.as_ptr().addr(), size);
            shared.outwards.add(array.as_ptr().addr(), address, size);
            shared.arrays.insert(address, array);
        }
        Ok(shared)
    }

    pub fn all(&self) -> Vec<&dyn AnySvm> {
        self.arrays.values().map(|array| array as _).collect()
    }
}
