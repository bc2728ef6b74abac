//! The frame: the memory through which a worker and compiled code talk, and which holds local and private objects.
//!
//! In order, it has the worker's words, scratch space, the launch's header, a table of objects, the local ones, the slots of
//! one piece of compiled code, local arguments, and a record for each vector of work-items.

use crate::ir::{Element, Memory, Module, Object, ObjectId, Parameter, Storage};

/// The stub that saves every register and calls `HANDLER`.
pub const STUB: u32 = 0;
/// The function that serves the site whose number is in `SITE`.
pub const HANDLER: u32 = 8;
pub const SITE: u32 = 16;
/// The handler's state.
pub const WORKER: u32 = 24;
/// The address of a table of the functions' addresses.
pub const FUNCTIONS: u32 = 32;
/// The address of a byte that is set when the launch is to stop.
pub const STOP: u32 = 40;
pub const RECORDS: u32 = 48;
pub const RECORD_SIZE: u32 = 56;
/// The box of work-groups, or of work-items, to run: a word for each dimension.
pub const START: u32 = 64;
pub const END: u32 = 88;
/// What is running now: the global id in the first lane, the group's id, and the record.
pub const ITEM: u32 = 112;
pub const GROUP: u32 = 136;
pub const RECORD: u32 = 160;
/// What the handler answers.
pub const ANSWER: u32 = 168;
/// The address of the end of the frame. It follows the three words of a question.
pub const LIMIT: u32 = 192;
/// In a checked launch, the address of the checker's `Board`.
pub const BOARD: u32 = 200;
/// Where stray reads and stray writes go; both hold the largest access.
pub const ZEROS: u32 = 256;
pub const SINK: u32 = 384;
/// Room for some registers, to get at their lanes.
pub const SCRATCH: u32 = 512;

/// How far beside an object of the frame there is always more frame.
pub const MARGIN: u32 = 1024;

/// The header starts with the range, a word for each dimension.
pub const HEADER: u32 = MARGIN;
pub const OFFSET: u32 = HEADER;
pub const GLOBAL: u32 = HEADER + 24;
pub const LOCAL: u32 = HEADER + 48;
pub const GROUPS: u32 = HEADER + 72;
pub const DIMENSIONS: u32 = HEADER + 96;
/// Whether all ids are below 2^30.
pub const SMALL: u32 = HEADER + 104;
/// The dimension along which rows run.
pub const AXIS: u32 = HEADER + 112;
/// A power of two that divides the length of every row of a box, and one that holds the shortest.
pub const ALIGNMENT: u32 = HEADER + 120;
pub const ROW: u32 = HEADER + 128;
/// A bit for each argument that shares memory with another. The last stands for all the rest.
pub const OVERLAPS: u32 = HEADER + 136;
/// Whether boxes are of work-items rather than of work-groups.
pub const IS_FLAT: u32 = HEADER + 144;
const ARGUMENTS: u32 = HEADER + 152;

/// An object's entry in the table, if it escapes. For a private one the base counts from the record, the lanes' copies are `STRIDE`
/// apart, and `IS_PRIVATE` has all bits set.
pub const BASE: u32 = 0;
pub const SIZE: u32 = 8;
/// The size as writes see it: 0 if the object allows none.
pub const WRITABLE: u32 = 16;
pub const STRIDE: u32 = 24;
pub const IS_PRIVATE: u32 = 32;
pub const ENTRY: u32 = 40;

/// The least room after an object, so that a pointer that has lost its object and runs past the end finds no other.
pub const GAP: u64 = 256;

/// The largest alignment of any type.
pub const ALIGN: u64 = 128;
pub const MOST_LANES: u64 = 64;

/// Hands out consecutive pieces of memory.
#[derive(Clone, Copy, Default)]
pub struct Bump(pub u64);

impl Bump {
    pub fn take(&mut self, size: u64, align: u64) -> u64 {
        let start = self.0.checked_next_multiple_of(align.max(1)).unwrap_or(u64::MAX);
        self.0 = start.saturating_add(size);
        start
    }
}

/// Where an object is.
#[derive(Clone, Copy)]
pub enum Home {
    Nowhere,
    /// The header has its address and its sizes at this offset. For a local argument the worker fills in the address.
    Argument(u32),
    Frame(u64),
    Address(u64),
    /// Each piece of compiled code decides where.
    Record,
}

/// The part of the frame that is the same for all the code of one kernel.
pub struct Layout {
    /// For each parameter, where its bytes are, and where the address and the size of its memory are.
    pub arguments: Vec<u32>,
    pub memories: Vec<Option<u32>>,
    /// It follows the header.
    pub table: u32,
    pub homes: Vec<Home>,
    pub end: u64,
    /// The frame's own.
    pub align: u64,
    pub sub_group_size: u64,
    _constants: Vec<u8>,
}

impl Layout {
    pub fn new(module: &Module) -> Self {
        let mut next = Bump(ARGUMENTS.into());
        let arguments = module.parameters.iter().map(|parameter| next.take(parameter.size as u64, 8) as u32).collect();
        let memory = |parameter: &Parameter| (parameter.memory != Memory::None).then(|| next.take(24, 8) as u32);
        let memories: Vec<_> = module.parameters.iter().map(memory).collect();
        let table = next.take(u64::from(ENTRY) * module.objects.len() as u64, 8) as u32;
        let constants = || {
            module
                .objects
                .iter()
                .map(|object| if let Storage::Constant(it) = &object.storage { Some(it) } else { None })
        };
        let pool_size = constants().flatten().map(|it| it.bytes.len() + (GAP + it.align.max(64)) as usize).sum();
        cranecl_clc_frontend::headroom::before_taking(pool_size);
        let mut pool = vec![0; pool_size];
        let (start, mut most) = (pool.as_ptr() as u64, ALIGN);
        let mut free = Bump(start);
        let place = |object: &Object| match object.storage {
            Storage::Anywhere => Home::Nowhere,
            Storage::Argument(index) => memories[index].map_or(Home::Nowhere, Home::Argument),
            Storage::Constant(ref constant) => {
                Home::Address(free.take(constant.bytes.len() as u64 + GAP, constant.align.max(64)))
            }
            Storage::Variable(ref variable) => Home::Address(variable.address),
            Storage::Private { align, .. } => {
                most = most.max(align);
                Home::Record
            }
            Storage::Local { size, align } => {
                most = most.max(align);
                Home::Frame(next.take(size.saturating_add(GAP), align.max(64)))
            }
        };
        let homes: Vec<_> = module.objects.iter().map(place).collect();
        let address = |index: usize| if let Home::Address(address) = homes[index] { address } else { 0 };
        for (index, constant) in constants().enumerate().filter_map(|(index, constant)| Some((index, constant?))) {
            let bytes = &mut pool[(address(index) - start) as usize..][..constant.bytes.len()];
            bytes.copy_from_slice(&constant.bytes);
            for &(at, target) in &constant.pointers {
                let pointer = &mut bytes[at as usize..][..8];
                pointer
                    .copy_from_slice(&Element::I64.decode(pointer).wrapping_add(address(target.index())).to_le_bytes());
            }
        }
        Self {
            arguments,
            memories,
            table,
            homes,
            end: next.0,
            align: most,
            sub_group_size: module.sub_group_size.into(),
            _constants: pool,
        }
    }

    pub fn entry(&self, object: ObjectId) -> u32 {
        self.table + ENTRY * object.0
    }
}

pub fn size_for(writes: bool) -> u32 {
    if writes { WRITABLE } else { SIZE }
}

/// The index in the header of the word at this offset in the frame.
pub fn word(offset: u32) -> usize {
    (offset - HEADER) as usize / 8
}
