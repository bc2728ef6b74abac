//! Finding pointers into shared virtual memory. Any aligned word that holds such an address counts as one.

use crate::Launch;
use std::collections::BTreeMap;

/// The size of each allocation, by its address.
#[derive(Clone, Default)]
pub struct Allocations(pub BTreeMap<usize, usize>);

impl Allocations {
    /// Those that the launch had when it was recorded.
    pub fn of(launch: &Launch) -> Self {
        Self(launch.memories.iter().filter_map(|memory| Some((memory.address?, memory.size))).collect())
    }

    /// The allocation that an address is in, or just past.
    pub fn find(&self, address: usize) -> Option<usize> {
        let (&start, &size) = self.0.range(..=address).next_back()?;
        (address - start <= size).then_some(start)
    }

    /// The offset of each pointer in the bytes, its value, and its allocation.
    pub fn pointers<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = (usize, usize, usize)> + 'a {
        let ends = self.0.first_key_value().zip(self.0.last_key_value());
        let (span, bytes) =
            ends.map_or((0..=0, &[][..]), |((&low, _), (&high, &size))| (low..=high.saturating_add(size), bytes));
        let words =
            (0..).step_by(size_of::<usize>()).zip(bytes.as_chunks().0.iter().map(|&it| usize::from_le_bytes(it)));
        words.filter(move |(_, word)| span.contains(word)).filter_map(|(at, word)| Some((at, word, self.find(word)?)))
    }
}
