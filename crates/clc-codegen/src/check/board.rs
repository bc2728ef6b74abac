//! The memory that a checker shares with its kernel's shortcuts.

use super::races::Face;
use smallvec::SmallVec;
use std::mem::offset_of;

/// The most bytes that a shortcut reads or writes.
pub const MOST_BYTES: u64 = 16;
/// The flags of eight bytes that have values.
pub const ALL_SET: u64 = u64::from_ne_bytes([1; 8]);

#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Head {
    /// For global and for local memory.
    pub faces: [Face; 2],
    /// The address of a byte for each work-item, which is 1 while it waits at a barrier.
    pub waiting: usize,
    /// The memory that all those have fenced.
    pub fences: u64,
    /// How many have yet to go on from the last barrier. The others may already wait at the next.
    pub leaving: u64,
    /// The flags of all memory that counts as initialised.
    spare_flags: [u64; MOST_BYTES as usize / 8],
}

/// What follows the head for each object.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Entry {
    /// How many bytes shortcuts may read and write: all or none.
    pub readable: u64,
    pub writable: u64,
    /// The address of its first cell of history, if it has any.
    pub cells: usize,
    /// A byte's flag is at `flags + (offset & flag_mask)`. Give zeros for memory that counts as initialised.
    pub flags: usize,
    pub flag_mask: usize,
}

/// Work-items of which only some have reached a barrier.
pub struct Split {
    pub arrived: usize,
    pub size: usize,
    pub first_missing: usize,
}

/// Who has passed a barrier.
pub struct Passage {
    pub split: Option<Split>,
    /// The memory that all of them have fenced.
    pub fences: u64,
    /// The teams of which any member has.
    pub teams: SmallVec<[usize; 16]>,
}

pub struct Board {
    words: Vec<u64>,
    waiting: Vec<u8>,
}

const HEAD_WORDS: usize = size_of::<Head>() / size_of::<u64>();

impl Board {
    pub fn new(entries: impl ExactSizeIterator<Item = Entry>, group_size: u64) -> Self {
        let words = vec![0; HEAD_WORDS + entries.len() * size_of::<Entry>() / size_of::<u64>()];
        let mut this = Self { words, waiting: vec![0; group_size as usize] };
        let (waiting, spare) =
            (this.waiting.as_mut_ptr() as usize, this.address() as usize + offset_of!(Head, spare_flags));
        *this.head() = Head { waiting, fences: u64::MAX, spare_flags: [ALL_SET; _], ..Head::default() };
        for (place, entry) in bytemuck::cast_slice_mut(&mut this.words[HEAD_WORDS..]).iter_mut().zip(entries) {
            *place = if entry.flag_mask == 0 { Entry { flags: spare, ..entry } } else { entry };
        }
        this
    }

    pub fn address(&self) -> u64 {
        self.words.as_ptr() as u64
    }

    pub fn head(&mut self) -> &mut Head {
        &mut bytemuck::cast_slice_mut(&mut self.words[..HEAD_WORDS])[0]
    }

    /// Lets those that wait go on, of whom the first is asking. Of each run of `team` work-items, all or none should.
    pub fn open_barrier(&mut self, team: usize) -> Passage {
        let (mut total, mut split, mut teams) = (0, None, SmallVec::new());
        for (index, flags) in self.waiting.chunks(team).enumerate() {
            let arrived = flags.iter().map(|&flag| usize::from(flag)).sum();
            if split.is_none() && (1..flags.len()).contains(&arrived) {
                let first_missing = index * team + flags.iter().take_while(|&&flag| flag == 1).count();
                split = Some(Split { arrived, size: flags.len(), first_missing });
            }
            teams.extend((arrived > 0).then_some(index));
            total += arrived as u64;
        }
        self.waiting.fill(0);
        self.head().leaving = total - 1;
        Passage { split, fences: std::mem::replace(&mut self.head().fences, u64::MAX), teams }
    }
}
