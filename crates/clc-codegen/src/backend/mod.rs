//! The back ends select instructions for legalised IR, and nothing else.

mod cranelift;

use crate::Error;
use crate::ir::Function;
use crate::legalise::Target;
use memmap2::{Mmap, MmapMut};
use std::sync::OnceLock;

/// What turns IR into machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Cranelift,
}

/// The machine code of one function, which runs at any address that is a multiple of 64.
#[derive(Default)]
pub struct Assembled {
    pub bytes: Vec<u8>,
    /// The most stack that it uses itself.
    pub stack: usize,
    /// Only on request.
    pub listing: String,
}

impl Backend {
    pub const ALL: [Self; 1] = [Self::Cranelift];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cranelift => "cranelift",
        }
    }

    /// Whether this CPU runs its code.
    pub fn is_available(self) -> bool {
        true
    }

    pub(crate) fn target(self) -> Target {
        cranelift::TARGET
    }

    pub(crate) fn assemble(self, function: &Function, with_listing: bool) -> Result<Assembled, Error> {
        cranelift::assemble(function, with_listing)
    }

    /// The address of the code that `frame::STUB` holds.
    pub(crate) fn stub(self) -> Result<usize, Error> {
        static STUBS: [OnceLock<Code>; Backend::ALL.len()] = [const { OnceLock::new() }; Backend::ALL.len()];
        let slot = &STUBS[self as usize];
        if slot.get().is_none() {
            let code = Code::load(&[cranelift::stub()?])?;
            slot.get_or_init(|| code);
        }
        Ok(slot.wait().entries[0])
    }
}

/// Functions in executable memory.
pub struct Code {
    _memory: Mmap,
    pub entries: Box<[usize]>,
    /// Enough for any chain of calls.
    pub stack: usize,
}

impl Code {
    pub fn load(functions: &[Assembled]) -> Result<Self, Error> {
        let mut room = crate::frame::Bump(0);
        let starts: Vec<_> =
            functions.iter().map(|function| room.take(function.bytes.len() as u64, 64) as usize).collect();
        let mut memory = MmapMut::map_anon(room.0 as usize)?;
        for (function, &start) in functions.iter().zip(&starts) {
            memory[start..][..function.bytes.len()].copy_from_slice(&function.bytes);
        }
        // SAFETY: the range is the whole of a live mapping.
        unsafe { wasmtime_internal_jit_icache_coherence::clear_cache(memory.as_ptr().cast(), memory.len()) }
            .and_then(|()| wasmtime_internal_jit_icache_coherence::pipeline_flush_mt())
            .map_err(|error| Error::Internal(error.to_string()))?;
        let memory = memory.make_exec()?;
        let entries = starts.iter().map(|start| memory.as_ptr() as usize + start).collect();
        Ok(Self { _memory: memory, entries, stack: functions.iter().map(|function| function.stack).sum() })
    }
}
