//! Private arrays that start with constants and are only ever read. They become constant data, which all work-items
//! share and none has to fill.
//!
//! Whether an array is only read is known once its whole function has been lowered, so its declaration leaves a block
//! open, which is filled at the end.

use super::function::Lowering;
use crate::ir::cfg::Block;
use crate::ir::{Constant, Storage};
use cranecl_clc_frontend::tree::{ExprId, ExprKind, LocalId, Unit};
use cranecl_clc_frontend::types::{Scalar, Type};

/// In bytes. Larger arrays are mostly zeros, and too large to be private anyway.
const LARGEST: u64 = 1 << 20;

pub struct Table<'e> {
    parts: &'e [(u64, ExprId)],
    bytes: Vec<u8>,
    /// The block for the initialisation, and the one that follows it.
    blocks: [Block; 2],
    /// How often the array has been named other than to read from it.
    other_uses: isize,
}

/// Appends the bytes of a literal scalar or vector.
fn literal(unit: &Unit, id: ExprId, bytes: &mut Vec<u8>) -> Option<()> {
    let ty = unit[id].ty;
    let bits = match (&unit[id].kind, ty.element()?) {
        (&ExprKind::Int(bits), _) => bits,
        (&ExprKind::Float(value), Scalar::Float) => (value as f32).to_bits().into(),
        (&ExprKind::Float(value), Scalar::Double) => value.to_bits(),
        (&ExprKind::Splat(lane), _) => return (0..ty.lanes()).try_for_each(|_| literal(unit, lane, bytes)),
        (ExprKind::Vector(lanes), _) if lanes.iter().all(|&lane| !unit[lane].ty.is_vector()) => {
            return lanes.iter().try_for_each(|&lane| literal(unit, lane, bytes));
        }
        _ => return None,
    };
    bytes.extend_from_slice(&bits.to_le_bytes()[..unit.types.size(ty) as usize]);
    Some(())
}

impl<'e> Lowering<'e> {
    /// Puts off the initialisation of a local if it could be a table, and is `None` if not.
    pub fn declare_table(&self, id: LocalId, parts: &'e [(u64, ExprId)]) -> Option<()> {
        let (ty, mut tables) = (self.body[id].ty, self.tables.borrow_mut());
        let size = self.unit.types.size(ty);
        if !matches!(ty, Type::Array(_)) || size > LARGEST || self.body[id].name.is_empty() || tables.contains_key(&id)
        {
            return None;
        }
        let (mut bytes, mut part_bytes) = (vec![0; size as usize], Vec::new());
        for &(offset, part) in parts {
            part_bytes.clear();
            literal(self.unit, part, &mut part_bytes)?;
            bytes[offset as usize..][..part_bytes.len()].copy_from_slice(&part_bytes);
        }
        let blocks = [self.emitter.block(), self.emitter.block()];
        self.emitter.jump(blocks[0]);
        self.emitter.switch_to(blocks[1]);
        tables.insert(id, Table { parts, bytes, blocks, other_uses: 0 });
        Some(())
    }

    /// Call it whenever a local is named.
    pub fn note_use(&self, id: LocalId) {
        self.tables.borrow_mut().entry(id).and_modify(|table| table.other_uses += 1);
    }

    /// Call it whenever a place is read: if it is part of a table, that use was harmless.
    pub fn note_read(&self, mut place: ExprId) {
        let mut tables = self.tables.borrow_mut();
        while !tables.is_empty() {
            place = match self.unit[place].kind {
                ExprKind::Local(id) => {
                    tables.entry(id).and_modify(|table| table.other_uses -= 1);
                    return;
                }
                ExprKind::Deref(base)
                | ExprKind::Address(base)
                | ExprKind::Offset { pointer: base, .. }
                | ExprKind::Field { base, .. }
                | ExprKind::Swizzle { base, .. }
                | ExprKind::Lane { base, .. } => base,
                _ => return,
            };
        }
    }

    /// Ends the function's last block, and fills those that declarations left open.
    pub fn finish_tables(&self) {
        self.emitter.ret(&[]);
        for (id, Table { parts, bytes, blocks, other_uses }) in self.tables.take() {
            self.emitter.switch_to(blocks[0]);
            let object = self.private_objects.borrow().get(&id).copied();
            if let Some(object) = object.filter(|_| other_uses == 0) {
                let constant = Constant { bytes: bytes.into(), align: self.body[id].align, pointers: Vec::new() };
                self.emitter.module().objects[object.index()].storage = Storage::Constant(constant);
            } else {
                self.begin_lifetime(id);
                self.write_parts(id, parts);
            }
            self.emitter.jump(blocks[1]);
        }
    }
}
