//! Keeps the shadows of plain private arrays in the kernel, which is far quicker than asking the host.

use crate::ir::*;
use crate::opt::alias::escaping_objects;

const MOST_BYTES: u64 = 64 << 10;
/// Up to this many shadows are filled without a loop, so that they can end up in registers.
const FILLED_IN_LINE: u64 = 32;
const SHADOW_SIZE: u64 = 4;

/// A private array with a shadow for each element of another.
#[derive(Clone, Copy)]
pub struct Twin {
    object: ObjectId,
    element_size: u64,
    length: u64,
}

/// The twin of each object that is declared, is only ever named in accesses, and has elements of one size.
pub fn add_twins(module: &Module, checked: &mut Module) -> Vec<Option<Twin>> {
    // A bit for each size.
    let (mut sizes, mut is_declared) = (vec![0; module.objects.len()], vec![false; module.objects.len()]);
    for function in &module.functions {
        function.walk(Function::BODY, &mut |_, node| match (
            node.op,
            node.args.first().and_then(|&it| function.object(it)),
        ) {
            (Op::Fresh(object), _) => is_declared[object.index()] = true,
            (Op::Load(access) | Op::Store(access), Some(object)) => sizes[object.index()] |= access.element.size(),
            (Op::Atomic(..), Some(object)) => sizes[object.index()] = u64::MAX,
            _ => {}
        });
    }
    let escapes = escaping_objects(module);
    let add = |(index, object): (usize, &Object)| {
        let (Storage::Private { size, .. }, element_size) = (&object.storage, sizes[index]) else { return None };
        (is_declared[index] && !escapes[index] && element_size.is_power_of_two() && *size <= MOST_BYTES).then(|| {
            let length = size / element_size;
            let storage = Storage::Private { size: length * SHADOW_SIZE, align: SHADOW_SIZE };
            let object = checked.add_object(Object { name: object.name.clone(), element_size: SHADOW_SIZE, storage });
            Twin { object, element_size, length }
        })
    };
    module.objects.iter().enumerate().map(add).collect()
}

/// Each takes the offset into the original, and must follow the access to it: the twin is then only ever missed on a
/// line that has already been reported.
impl Twin {
    fn pointer(self, out: &mut NodeBuilder, offset: Value) -> [Value; 2] {
        let index = out.immediate(Binary::ShrS, offset, self.element_size.ilog2().into());
        [out.leaf(Op::Object(self.object), Scalar::I32.into()), out.immediate(Binary::Mul, index, SHADOW_SIZE as i64)]
    }

    pub fn load(self, out: &mut NodeBuilder, offset: Value, count: usize) -> Values {
        let pointer = self.pointer(out, offset);
        out.node(Op::Load(Access::new(Element::I32, count)), &pointer, vec![Scalar::I32.into(); count])
    }

    pub fn store(self, out: &mut NodeBuilder, offset: Value, shadows: &[Value]) {
        let args = [&self.pointer(out, offset), shadows].concat();
        out.node(Op::Store(Access::new(Element::I32, shadows.len())), &args, []);
    }

    pub fn fill(self, out: &mut NodeBuilder, shadow: Value) {
        if self.length <= FILLED_IN_LINE {
            return (0..self.length).for_each(|index| {
                let offset = out.long(index * self.element_size);
                self.store(out, offset, &[shadow]);
            });
        }
        let first = [out.long(0)];
        let offset = out.open_loop(&first)[0];
        self.store(out, offset, &[shadow]);
        let next = out.offset(offset, self.element_size as i64);
        let again = out.compare_with(Compare::LtU, next, (self.length * self.element_size) as i64);
        out.close_loop(&first, again, &[next], &[], Unroll::Never);
    }
}
