//! What compiled code may assume of a launch: some of the bits of its header.

use crate::frame::{self, Layout};
use crate::ir::{Element, Module, ObjectId, Query, Storage};
use crate::opt::interval::Interval;

/// The bits of each word of a header that must be as they are here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assumptions {
    words: Vec<u64>,
    masks: Vec<u64>,
}

impl Assumptions {
    pub fn new(header: &[u64], masks: Vec<u64>) -> Self {
        Self { words: header.iter().zip(&masks).map(|(word, mask)| word & mask).collect(), masks }
    }

    pub fn hold_for(&self, header: &[u64]) -> bool {
        header.iter().zip(&self.masks).zip(&self.words).all(|((word, mask), assumed)| word & mask == *assumed)
    }
}

#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub layout: &'a Layout,
    pub assumptions: &'a Assumptions,
}

impl Facts<'_> {
    fn byte(&self, offset: u32) -> Option<u8> {
        let (index, shift) = (frame::word(offset), offset % 8 * 8);
        ((self.assumptions.masks.get(index)? >> shift) as u8 == u8::MAX)
            .then(|| (self.assumptions.words[index] >> shift) as u8)
    }

    /// The number at this offset in the frame.
    pub fn element(&self, offset: u32, element: Element) -> Option<u64> {
        let mut bytes = [0; 8];
        for (at, byte) in (offset..).zip(&mut bytes).take(element.size() as usize) {
            *byte = self.byte(at)?;
        }
        Some(element.decode(&bytes))
    }

    pub fn word(&self, offset: u32) -> Option<u64> {
        self.element(offset, Element::I64)
    }

    /// Where the frame holds the answer to a query that is the same for all work-items.
    pub fn place(query: Query, dimension: usize) -> Option<u32> {
        let first = match query {
            Query::GlobalSize => frame::GLOBAL,
            Query::LocalSize => frame::LOCAL,
            Query::GroupCount => frame::GROUPS,
            Query::GlobalOffset => frame::OFFSET,
            Query::Dimensions => return Some(frame::DIMENSIONS),
            Query::GlobalId | Query::LocalId | Query::GroupId => return None,
            Query::SubGroupId | Query::SubGroupLane | Query::SubGroupSize => return None,
        };
        Some(first + 8 * dimension as u32)
    }

    pub fn query(&self, query: Query, dimension: usize) -> Option<u64> {
        let is_one = |query| self.query(query, dimension) == Some(1);
        match query {
            Query::GlobalId => self.query(Query::GlobalOffset, dimension).filter(|_| is_one(Query::GlobalSize)),
            Query::LocalId => is_one(Query::LocalSize).then_some(0),
            Query::GroupId => is_one(Query::GroupCount).then_some(0),
            Query::SubGroupSize => Some(self.layout.sub_group_size),
            _ => self.word(Self::place(query, dimension)?),
        }
    }

    pub fn group_size(&self) -> Option<u64> {
        (0..3).map(|dimension| self.query(Query::LocalSize, dimension)).product()
    }

    /// Whether each sub-group lies along one row, from a multiple of its size.
    pub fn has_sub_groups_in_rows(&self) -> bool {
        let is_one_row = (1..3).all(|dimension| self.query(Query::LocalSize, dimension) == Some(1));
        self.word(frame::AXIS) == Some(0)
            && (is_one_row || self.word(frame::ALIGNMENT) >= Some(self.layout.sub_group_size))
    }

    pub fn interval(&self, query: Query, dimension: usize) -> Interval {
        if self.word(frame::SMALL) != Some(1) {
            return Interval::new(i64::MIN, i64::MAX);
        }
        let known = |query| self.query(query, dimension).map(|number| number as i64);
        let (first, count) = match query {
            Query::GlobalId => (known(Query::GlobalOffset), known(Query::GlobalSize)),
            Query::LocalId => (Some(0), known(Query::LocalSize)),
            Query::GroupId => (Some(0), known(Query::GroupCount)),
            Query::SubGroupLane => (Some(0), known(Query::SubGroupSize)),
            Query::SubGroupId => (Some(0), self.group_size().map(|it| it.div_ceil(self.layout.sub_group_size) as i64)),
            _ => (None, None),
        };
        first.zip(count).map_or(Interval::new(0, 1 << 30), |(first, count)| Interval::new(first, first + count - 1))
    }

    pub fn argument(&self, index: usize, offset: u32, element: Element) -> Option<u64> {
        self.element(self.layout.arguments[index] + offset, element)
    }

    /// How many bytes of an object may be read, or written.
    pub fn size(&self, module: &Module, object: ObjectId, writes: bool) -> Option<u64> {
        match module.storage(object) {
            Storage::Anywhere => None,
            Storage::Argument(index) => self.word(self.layout.memories[*index]? + frame::size_for(writes)),
            Storage::Private { size, .. } | Storage::Local { size, .. } => Some(*size),
            Storage::Variable(variable) => Some(variable.size),
            Storage::Constant(constant) => Some(if writes { 0 } else { constant.bytes.len() as u64 }),
        }
    }

    pub fn may_overlap(&self, argument: usize) -> bool {
        self.word(frame::OVERLAPS).is_none_or(|bits| bits >> argument.min(63) & 1 != 0)
    }
}
