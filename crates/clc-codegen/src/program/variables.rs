//! Program-scope variables in global memory. All the kernels of a program share one copy, for as long as any is alive.

use super::{LinkError, Linked, Symbol};
use crate::frame::Bump;
use crate::ir::Variable;
use cranecl_clc_frontend::tree::GlobalId;
use cranecl_clc_frontend::types::AddressSpace;
use memmap2::{MmapMut, MmapRaw};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The variables, and the constants that they point to at first, whose addresses must not differ between kernels.
#[derive(Default)]
pub struct Variables {
    pub all: Vec<(Symbol<GlobalId>, Variable)>,
    /// The bytes of those in global memory.
    pub size: u64,
}

impl Variables {
    pub fn new(linked: &Linked) -> Result<Self, LinkError> {
        let mut roots = Vec::new();
        for (index, unit) in linked.units().iter().enumerate() {
            let defined =
                (0..).zip(&unit.globals).filter(|(_, it)| it.space == AddressSpace::Global && it.data.is_some());
            roots.extend(defined.map(|(id, _)| Symbol { unit: index, id: GlobalId(id) }));
        }
        if roots.is_empty() {
            return Ok(Self::default());
        }
        let size_of = |symbol| linked.data(symbol).bytes.len() as u64;
        let size = roots.iter().copied().map(size_of).sum();
        let symbols = linked.globals_from(roots)?;
        let room: u64 = symbols.iter().map(|&symbol| size_of(symbol) + linked.global(symbol).align).sum();
        let mut memory = MmapMut::map_anon(room as usize)
            .map_err(|cause| LinkError(format!("error: no memory for {room} bytes of variables: {cause}\n")))?;
        let start = memory.as_ptr() as u64;
        let mut free = Bump(start);
        let addresses: FxHashMap<_, _> =
            symbols.iter().map(|&symbol| (symbol, free.take(size_of(symbol), linked.global(symbol).align))).collect();
        for &symbol in &symbols {
            let data = linked.data(symbol);
            let bytes = &mut memory[(addresses[&symbol] - start) as usize..][..data.bytes.len()];
            bytes.copy_from_slice(&data.bytes);
            for relocation in &data.relocations {
                let target = addresses[&linked.resolve_global(Symbol { id: relocation.target, ..symbol })?];
                let pointer = target.wrapping_add_signed(relocation.addend);
                bytes[relocation.offset as usize..][..8].copy_from_slice(&pointer.to_le_bytes());
            }
        }
        let memory = Arc::new(MmapRaw::from(memory));
        let variable = |symbol| Variable { address: addresses[&symbol], size: size_of(symbol), memory: memory.clone() };
        Ok(Self { all: symbols.into_iter().map(|symbol| (symbol, variable(symbol))).collect(), size })
    }
}
