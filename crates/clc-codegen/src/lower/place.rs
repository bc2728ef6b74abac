//! Places: variables, memory and the lanes of vectors.

use super::function::Lowering;
use super::layout;
use crate::check::Manner;
use crate::emit::{Number, Parts, Pointer, Variable};
use crate::ir::{ObjectId, Op, Storage};
use crate::program::Symbol;
use crate::stack::deeper;
use cranecl_clc_frontend::tree::{ExprId, ExprKind, Init, Lanes, LocalId};
use cranecl_clc_frontend::types::{AddressSpace, Scalar, Type};
use smallvec::SmallVec;

/// The most scalars that are cleared without a loop, so that an array can end up in registers.
const CLEARED_IN_LINE: usize = 512;

#[derive(Clone)]
pub enum Place<'e> {
    /// One for each part.
    Variables(SmallVec<[Variable; 4]>),
    Memory(Pointer<'e>),
    /// Some lanes of the vector in memory.
    Lanes(Pointer<'e>, Lanes),
    /// The variable with this index.
    Indexed(SmallVec<[Variable; 4]>, Number<'e>),
}

impl Place<'_> {
    pub fn volatile(self, is_volatile: bool) -> Self {
        match self {
            Self::Memory(pointer) => Self::Memory(pointer.volatile(is_volatile)),
            Self::Lanes(pointer, lanes) => Self::Lanes(pointer.volatile(is_volatile), lanes),
            _ => self,
        }
    }
}

/// Splits lanes into runs that are consecutive in memory, and gives where each starts and its length.
fn lane_runs<'e>(vector: Pointer<'e>, lanes: &Lanes, ty: Scalar) -> impl Iterator<Item = (Pointer<'e>, usize)> {
    lanes.chunk_by(|&a, &b| a + 1 == b).map(move |run| (vector.step(i64::from(run[0]), ty.size()), run.len()))
}

impl<'e> Lowering<'e> {
    /// A local is made when it is first named, since a jump can skip its declaration.
    pub fn local(&self, id: LocalId) -> &Place<'e> {
        self.locals[id.0 as usize].get_or_init(|| {
            let (local, types) = (&self.body[id], &self.unit.types);
            if self.is_in_variables(id) {
                let parts = layout::part_types(types, local.ty);
                return Place::Variables(parts.into_iter().map(|ty| self.emitter.variable(ty)).collect());
            }
            let (size, align) = (types.size(local.ty), local.align);
            let storage = match local.space {
                AddressSpace::Local => Storage::Local { size, align },
                _ => Storage::Private { size, align },
            };
            let object = self.emitter.new_object(&local.name, layout::element_size(types, local.ty), storage);
            self.private_objects.borrow_mut().extend((local.space != AddressSpace::Local).then_some((id, object)));
            Place::Memory(self.emitter.pointer_to(object))
        })
    }

    fn is_in_variables(&self, id: LocalId) -> bool {
        let local = &self.body[id];
        let needs_memory = local.address_taken || local.space == AddressSpace::Local || layout::is_aggregate(local.ty);
        !needs_memory || matches!(local.ty, Type::Image(..))
    }

    pub fn temporary(&self, ty: Type) -> Pointer<'e> {
        let (size, align) = (self.unit.types.size(ty), self.unit.types.align(ty));
        let object = self.emitter.new_object("", size, Storage::Private { size, align });
        self.emitter.node(Op::Fresh(object), &[], &[]);
        self.emitter.pointer_to(object)
    }

    pub fn declare(&self, id: LocalId, init: Option<&'e Init>) {
        let place = self.local(id);
        if matches!(init, Some(Init::Parts(parts)) if self.declare_table(id, parts).is_some()) {
            return;
        }
        self.begin_lifetime(id);
        match (init, place) {
            (None, Place::Variables(variables)) => self.leave_unset(id, variables),
            (None, _) => {}
            (Some(&Init::Value(value)), _) => self.write(place, self.body[id].ty, &self.value(value)),
            (Some(Init::Parts(parts)), _) => self.write_parts(id, parts),
        }
    }

    pub fn begin_lifetime(&self, id: LocalId) {
        self.locate(self.body[id].location);
        if let Some(&object) = self.private_objects.borrow().get(&id) {
            self.emitter.node(Op::Fresh(object), &[], &[]);
        }
    }

    pub fn write_parts(&self, id: LocalId, parts: &[(u64, ExprId)]) {
        let (start, ty, types) = (self.address(self.local(id)), self.body[id].ty, &self.unit.types);
        let next = |end, &(offset, part): &(u64, ExprId)| (offset == end).then(|| end + types.size(self.unit[part].ty));
        if parts.iter().try_fold(0, next) != Some(types.size(ty)) {
            self.clear(start, ty);
        }
        for &(offset, part) in parts {
            self.write(&Place::Memory(start.skip(offset)), self.unit[part].ty, &self.value(part));
        }
    }

    pub fn place(&self, id: ExprId) -> Place<'e> {
        deeper(|| match self.unit[id].kind {
            ExprKind::Local(local) => {
                self.note_use(local);
                self.local(local).clone()
            }
            ExprKind::Global(id) => {
                Place::Memory(self.emitter.pointer_to(self.context.global(Symbol { unit: self.unit_index, id })))
            }
            ExprKind::Deref(pointer) => Place::Memory(self.pointer(pointer)),
            ExprKind::Field { base, offset } => Place::Memory(self.address(&self.place(base)).skip(offset)),
            ExprKind::Swizzle { base, ref lanes } => match self.place(base) {
                Place::Variables(all) => {
                    let padding = || self.emitter.variable(self.element(base));
                    let lane = |&lane: &u8| all.get(usize::from(lane)).copied().unwrap_or_else(padding);
                    Place::Variables(lanes.iter().map(lane).collect())
                }
                other => Place::Lanes(self.address(&other), lanes.clone()),
            },
            ExprKind::Lane { base, index } => {
                let (vector, last) = (self.place(base), self.unit[base].ty.lanes().next_power_of_two() - 1);
                let index = self.scalar(index).to(Scalar::UInt) & i64::from(last);
                match vector {
                    Place::Variables(all) => Place::Indexed(all, index),
                    other => Place::Memory(self.address(&other).step(index, self.element(base).size())),
                }
            }
            ExprKind::Temporary(local, ref init) => {
                self.declare(local, Some(init));
                self.local(local).clone()
            }
            _ => {
                self.fail::<()>("a value in place of an object");
                Place::Memory(self.emitter.pointer_to(ObjectId::ANYWHERE))
            }
        })
    }

    pub fn address(&self, place: &Place<'e>) -> Pointer<'e> {
        if let Place::Memory(pointer) = place {
            return *pointer;
        }
        self.fail::<()>("the address of something that has none");
        self.emitter.pointer_to(ObjectId::ANYWHERE)
    }

    pub fn read(&self, place: &Place<'e>, ty: Type) -> Parts<'e> {
        match place {
            Place::Variables(variables) => variables.iter().map(|&variable| self.emitter.get(variable)).collect(),
            Place::Memory(pointer) => self.load(*pointer, ty),
            Place::Lanes(vector, lanes) => {
                let element = ty.element().expect("lanes are scalars");
                lane_runs(*vector, lanes, element).flat_map(|(start, count)| start.load(element, count)).collect()
            }
            Place::Indexed(variables, index) => {
                let lanes: Parts = variables.iter().map(|&variable| self.emitter.get(variable)).collect();
                [index.pick(&lanes)].into_iter().collect()
            }
        }
    }

    pub fn write(&self, place: &Place<'e>, ty: Type, mut parts: &[Number<'e>]) {
        match place {
            Place::Variables(variables) => {
                variables.iter().zip(parts).for_each(|(&variable, &part)| self.emitter.set(variable, part));
            }
            Place::Memory(pointer) => self.store(*pointer, ty, parts),
            Place::Lanes(vector, lanes) => {
                for (start, count) in lane_runs(*vector, lanes, parts[0].ty) {
                    start.store(parts.split_off(..count).expect("there is a part for each lane"));
                }
            }
            Place::Indexed(variables, index) => {
                for (lane, &variable) in (0..).zip(variables) {
                    self.emitter.set(variable, self.emitter.get(variable).unless(index.eq(lane), parts[0]));
                }
            }
        }
    }

    fn load(&self, from: Pointer<'e>, ty: Type) -> Parts<'e> {
        match ty {
            Type::Pointer(_) => Pointer::at(from.load(Scalar::ULong, 1)[0]).parts(),
            Type::Record(_) | Type::Array(_) => match layout::small_runs(&self.unit.types, ty) {
                Some(runs) => runs.iter().flat_map(|run| from.skip(run.offset).load(run.ty, run.count)).collect(),
                None => from.parts(),
            },
            _ => {
                let types = layout::part_types(&self.unit.types, ty);
                types.first().map_or_else(Parts::new, |&first| from.load(first, types.len()))
            }
        }
    }

    fn store(&self, to: Pointer<'e>, ty: Type, mut parts: &[Number<'e>]) {
        match ty {
            Type::Pointer(_) => to.store(&[Pointer::from_parts(parts).address()]),
            Type::Record(_) | Type::Array(_) => {
                self.in_manner(Manner::Copy, || match layout::small_runs(&self.unit.types, ty) {
                    Some(runs) => {
                        for run in runs {
                            to.skip(run.offset).store(parts.split_off(..run.count).expect("the runs hold the parts"));
                        }
                    }
                    None => {
                        let from = Pointer::from_parts(parts);
                        self.fill(to, ty, |offset, word, count| from.step(offset, 1).load(word, count));
                    }
                })
            }
            _ => to.store(parts),
        }
    }

    fn clear(&self, start: Pointer<'e>, ty: Type) {
        let zeros = |ty, count| Parts::from_elem(self.emitter.int(ty, 0), count);
        match layout::runs(&self.unit.types, ty, CLEARED_IN_LINE) {
            Some(runs) => runs.iter().for_each(|run| start.skip(run.offset).store(&zeros(run.ty, run.count))),
            None => self.fill(start, ty, |_, word, count| zeros(word, count)),
        }
    }

    /// Writes all of a large object in a loop. `words` gives some scalars of a type for a byte offset.
    fn fill(&self, start: Pointer<'e>, ty: Type, words: impl Fn(Number<'e>, Scalar, usize) -> Parts<'e>) {
        let (size, long) = (self.unit.types.size(ty), |value: u64| self.emitter.int(Scalar::Long, value as i64));
        let word = match layout::runs(&self.unit.types, layout::innermost(&self.unit.types, ty), 16).as_deref() {
            Some([run]) if size.is_multiple_of(run.ty.size()) => run.ty,
            _ if size.is_multiple_of(4) => Scalar::UInt,
            _ => Scalar::UChar,
        };
        let write =
            |offset, bytes: u64| start.step(offset, 1).store(&words(offset, word, (bytes / word.size()) as usize));
        let (step, rest) = (4 * word.size(), size % (4 * word.size()));
        self.emitter.count(long(0), long(size - rest), long(step), |offset| write(offset, step));
        if rest > 0 {
            write(long(size - rest), rest);
        }
    }
}
