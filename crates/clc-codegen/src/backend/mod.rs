//! The back ends select instructions for legalised IR, and nothing else.

mod cranelift;
#[cfg(all(target_arch = "x86_64", unix))]
mod wide;

use crate::Error;
use crate::ir::Function;
use crate::legalise::Target;
use cranecl_clc_frontend::headroom;
use memmap2::{Mmap, MmapMut};
use std::sync::OnceLock;

/// More than a back end takes for a node, mostly to allocate registers.
const BYTES_PER_NODE: usize = 2500;

/// What turns IR into machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Cranelift,
    Avx2,
    Avx512,
}

/// The machine code of one function, which runs at any address that is a multiple of 64.
#[derive(Default)]
pub struct Assembled {
    pub bytes: Vec<u8>,
    /// Where in them it starts.
    pub entry: usize,
    /// The most stack that it uses itself.
    pub stack: usize,
    /// Only on request.
    pub listing: String,
}

impl Backend {
    /// The widest is last.
    pub const ALL: [Self; 3] = [Self::Cranelift, Self::Avx2, Self::Avx512];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cranelift => "cranelift",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    /// Whether this CPU runs its code.
    pub fn is_available(self) -> bool {
        match self {
            Self::Cranelift => true,
            #[cfg(all(target_arch = "x86_64", unix))]
            _ => wide::is_available(self == Self::Avx512),
            #[cfg(not(all(target_arch = "x86_64", unix)))]
            _ => false,
        }
    }

    /// This one, or the next narrower one whose registers these lanes fill.
    pub(crate) fn for_lanes(self, lanes: u8) -> Self {
        let fits = |backend: &Self| *backend as u8 <= self as u8 && backend.target().register_bytes / 4 <= lanes;
        Self::ALL.into_iter().rfind(fits).unwrap_or(Self::Cranelift)
    }

    pub(crate) fn target(self) -> Target {
        match self {
            #[cfg(all(target_arch = "x86_64", unix))]
            Self::Avx2 => wide::AVX2,
            #[cfg(all(target_arch = "x86_64", unix))]
            Self::Avx512 => wide::AVX512,
            _ => cranelift::TARGET,
        }
    }

    pub(crate) fn assemble(self, function: &Function, with_listing: bool) -> Result<Assembled, Error> {
        headroom::before_adding(function.nodes.len(), function.nodes.len() * BYTES_PER_NODE);
        match self {
            #[cfg(all(target_arch = "x86_64", unix))]
            Self::Avx2 | Self::Avx512 => wide::assemble(function, self == Self::Avx512, with_listing),
            _ => cranelift::assemble(function, with_listing),
        }
    }

    /// The address of the code that `frame::STUB` holds.
    pub(crate) fn stub(self) -> Result<usize, Error> {
        static STUBS: [OnceLock<Code>; Backend::ALL.len()] = [const { OnceLock::new() }; Backend::ALL.len()];
        let slot = &STUBS[self as usize];
        if slot.get().is_none() {
            let code = Code::load(&[match self {
                #[cfg(all(target_arch = "x86_64", unix))]
                Self::Avx2 | Self::Avx512 => wide::stub(self == Self::Avx512)?,
                _ => cranelift::stub()?,
            }])?;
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
        let entries = functions
            .iter()
            .zip(starts)
            .map(|(function, start)| memory.as_ptr() as usize + start + function.entry)
            .collect();
        Ok(Self { _memory: memory, entries, stack: functions.iter().map(|function| function.stack).sum() })
    }
}
