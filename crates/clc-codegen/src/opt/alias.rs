//! Which accesses may touch the same memory.

use crate::facts::Facts;
use crate::ir::*;

/// Objects that may overlap one another have the same class.
pub type Class = ObjectId;

pub struct Aliases {
    classes: Vec<Class>,
    /// Whether a pointer to each class is used other than in an access, so that an unknown pointer may lead there.
    escapes: Vec<bool>,
    written: Vec<bool>,
    /// Whether each class is shared between work-items.
    shared: Vec<bool>,
}

impl Aliases {
    /// The class of a pointer whose object is not known.
    pub const UNKNOWN: Class = ObjectId::ANYWHERE;

    pub fn new(module: &Module, facts: &Facts) -> Self {
        let ids = (0..module.objects.len()).map(ObjectId::new);
        let overlaps = |&object: &ObjectId| {
            matches!(*module.storage(object), Storage::Argument(index)
                if module.parameters[index].memory == Memory::Global && facts.may_overlap(index))
        };
        let overlapping = ids.clone().find(overlaps);
        let classes: Vec<_> =
            ids.clone().map(|object| overlapping.filter(|_| overlaps(&object)).unwrap_or(object)).collect();
        let shared = ids.map(|object| !matches!(module.storage(object), Storage::Private { .. })).collect();
        let mut this =
            Self { escapes: vec![false; classes.len()], written: vec![false; classes.len()], classes, shared };
        this.escapes[Self::UNKNOWN.index()] = true;
        for (index, escapes) in escaping_objects(module).into_iter().enumerate() {
            this.escapes[this.classes[index].index()] |= escapes;
        }
        for function in &module.functions {
            function.walk(Function::BODY, &mut |_, node| {
                if matches!(node.op, Op::Store(_) | Op::Atomic(..)) {
                    let class = this.class(function, node.args[0]);
                    this.written[class.index()] = true;
                }
            });
        }
        this
    }

    pub fn class(&self, function: &Function, object: Value) -> Class {
        function.object(object).map_or(Self::UNKNOWN, |object| self.classes[object.index()])
    }

    pub fn may_meet(&self, a: Class, b: Class) -> bool {
        a == b || (a == Self::UNKNOWN && self.escapes[b.index()]) || (b == Self::UNKNOWN && self.escapes[a.index()])
    }

    /// Whether anything in the kernel may write to the class.
    pub fn is_written(&self, class: Class) -> bool {
        class == Self::UNKNOWN
            || self.written[class.index()]
            || (self.written[Self::UNKNOWN.index()] && self.escapes[class.index()])
    }

    /// Whether a node, apart from its regions, may change what a load from the class gives.
    pub fn changes(&self, function: &Function, node: &Node, class: Class) -> bool {
        let is_shared = self.shared[class.index()] && self.is_written(class);
        match node.op {
            Op::Store(access) | Op::Load(access) if access.volatile && is_shared => true,
            Op::Store(_) => self.may_meet(self.class(function, node.args[0]), class),
            Op::Atomic(..) => is_shared || self.may_meet(self.class(function, node.args[0]), class),
            Op::Barrier | Op::SubGroupBarrier | Op::Fence => is_shared,
            Op::Call(_) => self.is_written(class),
            _ => false,
        }
    }
}

/// For each object, whether it is named anywhere but as the object of an access.
pub fn escaping_objects(module: &Module) -> Vec<bool> {
    let mut escapes: Vec<_> =
        module.objects.iter().map(|object| matches!(object.storage, Storage::Variable(_))).collect();
    for function in &module.functions {
        let mut note = |values: &[Value]| {
            values.iter().filter_map(|&value| function.object(value)).for_each(|object| escapes[object.index()] = true);
        };
        note(&function[Function::BODY].yields);
        function.walk(Function::BODY, &mut |_, node| {
            note(&node.args[usize::from(node.op.access().is_some())..]);
            node.op.regions().for_each(|region| note(&function[region].yields));
        });
    }
    escapes
}
