//! Moves private objects that are only accessed at constant offsets into values.
//!
//! An object is cut into cells wherever an element of an access starts or ends, so that type punning works: an element
//! that covers several cells is put together with shifts. A cell's bits above its size mean nothing.

use super::rewrite::{Rewrite, Source, emits};
use crate::ir::*;
use rustc_hash::FxHashMap;
use std::ops::Range;

const MOST_CELLS: usize = 512;

struct Cell {
    bytes: Range<u64>,
    scalar: Scalar,
}

/// The bytes and the type of each.
type Elements = Vec<(Range<u64>, Element)>;

struct Promoter {
    out: NodeBuilder,
    cells: Vec<Cell>,
    /// The cells of each object that is promoted, in order of their offsets.
    objects: FxHashMap<ObjectId, Range<usize>>,
    values: Vec<Value>,
    /// Each cell that was written, with the value that it had.
    undo: Vec<(usize, Value)>,
}

emits!(Promoter);

fn elements(offset: u64, access: Access) -> impl Iterator<Item = Range<u64>> {
    let size = access.element.size();
    (0..u64::from(access.count)).map(move |index| offset + index * size..offset + (index + 1) * size)
}

/// The elements that are accessed, for each object that can be promoted.
fn find_elements(module: &Module, function: &Function) -> Vec<(ObjectId, Elements)> {
    let mut found: FxHashMap<ObjectId, Option<Vec<_>>> = FxHashMap::default();
    let mut note = |value: Value, place: Option<(u64, Access)>| {
        let Some(object) = function.object(value) else { return };
        let &Storage::Private { size, .. } = module.storage(object) else { return };
        let entry = found.entry(object).or_insert(Some(Vec::new()));
        match (place, &mut *entry) {
            (Some((offset, access)), Some(all)) if offset <= size && access.size() <= size - offset => {
                all.extend(elements(offset, access).map(|bytes| (bytes, access.element)));
            }
            _ => *entry = None,
        }
    };
    function.walk(Function::BODY, &mut |_, node| {
        for (index, &arg) in node.args.iter().enumerate() {
            let access =
                if let (0, Op::Load(access) | Op::Store(access)) = (index, node.op) { Some(access) } else { None };
            note(arg, access.and_then(|access| Some((function.constant(node.args[1])?, access))));
        }
        node.op.regions().flat_map(|region| &function[region].yields).for_each(|&value| note(value, None));
    });
    function[Function::BODY].yields.iter().for_each(|&value| note(value, None));
    found.into_iter().filter_map(|(object, elements)| Some((object, elements?))).collect()
}

fn cut(mut elements: Elements) -> Vec<Cell> {
    let mut edges: Vec<_> = elements.iter().flat_map(|(bytes, _)| [bytes.start, bytes.end]).collect();
    edges.sort_unstable();
    edges.dedup();
    let mut scalars = vec![None; edges.len()];
    // A float that fills a cell gives it its type, so floats go last.
    elements.sort_by_key(|(_, element)| element.scalar().is_float());
    for (bytes, element) in elements {
        let [first, end] = [bytes.start, bytes.end].map(|edge| edges.partition_point(|&other| other < edge));
        for index in first..end {
            let integer = if edges[index + 1] - edges[index] > 4 { Scalar::I64 } else { Scalar::I32 };
            scalars[index] = Some(if end == first + 1 { element.scalar() } else { scalars[index].unwrap_or(integer) });
        }
    }
    edges
        .windows(2)
        .zip(scalars)
        .filter_map(|(edges, scalar)| Some(Cell { bytes: edges[0]..edges[1], scalar: scalar? }))
        .collect()
}

/// It is `None` if there is nothing to promote.
pub fn promote(module: &Module, function: &Function) -> Option<Function> {
    let (mut cells, mut objects) = (Vec::new(), FxHashMap::default());
    for (object, elements) in find_elements(module, function) {
        let own = cut(elements);
        if own.len() <= MOST_CELLS {
            objects.insert(object, cells.len()..cells.len() + own.len());
            cells.extend(own);
        }
    }
    if objects.is_empty() {
        return None;
    }
    let mut out = NodeBuilder::like(function);
    let values = cells.iter().map(|cell| out.int(cell.scalar, 0)).collect();
    let mut this = Promoter { out, cells, objects, values, undo: Vec::new() };
    let results = this.function(function);
    Some(this.out.finish(&results))
}

impl Rewrite for Promoter {
    fn node(&mut self, source: &mut Source, value: Value) -> Values {
        let function = source.function;
        let node = &function[value];
        match (node.op, self.place(function, node)) {
            (Op::Load(access), Some((cells, offset))) => {
                elements(offset, access).map(|bytes| self.load(cells.clone(), bytes, access.element)).collect()
            }
            (Op::Store(access), Some((cells, offset))) => {
                for (bytes, stored) in elements(offset, access).zip(source.all(&mut self.out, &node.args[2..])) {
                    self.store(cells.clone(), bytes, stored);
                }
                Values::new()
            }
            (Op::Fresh(_), Some((cells, _))) => {
                for cell in cells {
                    let zero = self.out.int(self.cells[cell].scalar, 0);
                    self.set(cell, zero);
                }
                Values::new()
            }
            (Op::If { then, otherwise, rare }, _) => {
                let condition = source.get(&mut self.out, node.args[0]);
                self.merge(source, condition, [then, otherwise], rare)
            }
            (Op::Loop { body, .. }, _) => self.carry(source, value, body),
            _ => self.copy(source, value),
        }
    }
}

impl Promoter {
    /// The cells of the promoted object that a node is about, and the offset into it.
    fn place(&self, function: &Function, node: &Node) -> Option<(Range<usize>, u64)> {
        let (object, offset) = match node.op {
            Op::Fresh(object) => (object, 0),
            Op::Load(_) | Op::Store(_) => (function.object(node.args[0])?, function.constant(node.args[1])?),
            _ => return None,
        };
        Some((self.objects.get(&object)?.clone(), offset))
    }

    fn covered(&self, cells: Range<usize>, bytes: &Range<u64>) -> Range<usize> {
        let find = |edge| cells.start + self.cells[cells.clone()].partition_point(|cell| cell.bytes.start < edge);
        find(bytes.start)..find(bytes.end)
    }

    fn set(&mut self, cell: usize, value: Value) {
        self.undo.push((cell, std::mem::replace(&mut self.values[cell], value)));
    }

    fn load(&mut self, cells: Range<usize>, bytes: Range<u64>, element: Element) -> Value {
        let cells = self.covered(cells, &bytes);
        if cells.len() == 1 {
            return self.out.as_loaded(self.values[cells.start], element);
        }
        let integer = element.scalar().integer();
        let mut word = self.out.int(integer, 0);
        for cell in cells {
            let Range { start, end } = self.cells[cell].bytes;
            let bits = self.out.reinterpret(self.values[cell], integer);
            let field = self.out.immediate(Binary::And, bits, (1 << (8 * (end - start))) - 1);
            let field = self.out.immediate(Binary::Shl, field, 8 * (start - bytes.start) as i64);
            word = self.out.binary(Binary::Or, word, field);
        }
        self.out.as_loaded(word, element)
    }

    fn store(&mut self, cells: Range<usize>, bytes: Range<u64>, value: Value) {
        let bits = self.out.reinterpret(value, self.out.ty(value).scalar.integer());
        for cell in self.covered(cells, &bytes) {
            let field = self.out.immediate(Binary::ShrU, bits, 8 * (self.cells[cell].bytes.start - bytes.start) as i64);
            let field = self.out.reinterpret(field, self.cells[cell].scalar);
            self.set(cell, field);
        }
    }

    fn merge(&mut self, source: &mut Source, condition: Value, regions: [RegionId; 2], rare: bool) -> Values {
        if let Some(holds) = self.out.constant(condition) {
            return deeper(|| self.region(source, regions[1 - holds as usize]));
        }
        let arms = [(regions[0], rare), (regions[1], false)].map(|(region, rare)| {
            let start = self.undo.len();
            self.out.open_arm(rare);
            let yields = deeper(|| self.region(source, region));
            let written: FxHashMap<_, _> =
                self.undo[start..].iter().map(|&(cell, _)| (cell, self.values[cell])).collect();
            self.undo.drain(start..).rev().for_each(|(cell, old)| self.values[cell] = old);
            (self.out.close_arm(), yields, written)
        });
        let mut cells: Vec<_> = arms.iter().flat_map(|arm| arm.2.keys().copied()).collect();
        cells.sort_unstable();
        cells.dedup();
        let [then, otherwise] = arms.map(|(arm, mut yields, written)| {
            yields.extend(cells.iter().map(|cell| *written.get(cell).unwrap_or(&self.values[*cell])));
            (arm, yields)
        });
        let results = self.out.join_arms(condition, then, otherwise);
        self.take_cells(results, &cells)
    }

    fn carry(&mut self, source: &mut Source, value: Value, body: RegionId) -> Values {
        let mut cells = Vec::new();
        source.function.walk(body, &mut |_, node| match (node.op, self.place(source.function, node)) {
            (Op::Store(access), Some((all, offset))) => {
                cells.extend(self.covered(all, &(offset..offset + access.size())))
            }
            (Op::Fresh(_), Some((all, _))) => cells.extend(all),
            _ => {}
        });
        cells.sort_unstable();
        cells.dedup();
        let present = |this: &mut Self| cells.iter().map(|&cell| this.values[cell]).collect::<Values>();
        let first = present(self);
        let results =
            self.copy_loop(source, value, &first, |this, values| drop(this.take_cells(values.into(), &cells)), present);
        self.take_cells(results, &cells)
    }

    /// Moves the last of these values into the cells.
    fn take_cells(&mut self, mut values: Values, cells: &[usize]) -> Values {
        let first = values.len() - cells.len();
        cells.iter().zip(values.drain(first..)).for_each(|(&cell, value)| self.set(cell, value));
        values
    }
}
