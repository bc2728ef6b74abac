//! Turns the code of one work-item into code that runs a box of them, some lanes at a time.
//!
//! A value that is uniform or linear across the lanes stays a scalar: that of the first lane. Uniform branches stay
//! branches, and others become masks. Code that has effects only ever runs with at least one lane on. With one lane
//! every value is uniform, so the same path gives plain scalar code.

mod atomic;
mod calls;
mod control;
mod group;
mod lanes;
mod memory;
mod objects;
mod outline;
mod private;
mod remarks;
mod segments;
mod shape;
mod sites;
mod values;
mod width;

pub use private::Private;
pub use sites::{Request, Row, Site, Usage};
pub use width::{Columns, choose_lanes, is_serial};

use crate::frame::Bump;
use crate::ir::*;
use crate::opt::alias::escaping_objects;
use crate::opt::rewrite::emits;
use crate::opt::{Setting, check};
use shape::Shape;

/// How work-items are put into lanes.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub lanes: u8,
    /// The dimension in which the lanes' ids differ.
    pub axis: usize,
    /// The last vector of a row may be partly off.
    pub has_tail: bool,
    /// A group runs as a single row of all its work-items, whose ids only count along that.
    pub is_one_row: bool,
    /// Masks and gathers cost the target little.
    pub has_masks: bool,
    /// The second dimension changes fastest.
    pub is_by_columns: bool,
    pub has_remarks: bool,
}

/// Functions whose one parameter is the frame, and what their host must know.
pub struct Vectorised {
    pub functions: Vec<Function>,
    pub memory: Needs,
}

/// What a piece of compiled code keeps in the frame.
#[derive(Default)]
pub struct Needs {
    pub sites: Vec<Site>,
    pub remarks: Vec<(Location, String)>,
    pub privates: Vec<Option<Private>>,
    /// The objects that need an entry in the table.
    pub escaping: Vec<ObjectId>,
    pub slots: Bump,
    pub record: Bump,
    pub record_align: u64,
    /// Each vector of a work-group has its own record, because it meets barriers.
    pub has_many_records: bool,
    /// Where the host finds a site's operands, and how much room there is.
    exchange: (u64, u64),
}

/// What is the same for all functions.
struct Context<'a> {
    module: &'a Module,
    setting: &'a Setting<'a>,
    lanes: u8,
    axis: usize,
    plan: Plan,
    privates: Vec<Option<Private>>,
    /// The objects that a pointer whose object is not a constant may lead into.
    escaping: Vec<ObjectId>,
    has_escaping_private: bool,
    /// Whether any pointer is made from an integer.
    has_lost_pointers: bool,
}

impl Context<'_> {
    fn private(&self, object: ObjectId) -> Option<Private> {
        self.privates[object.index()]
    }

    fn may_be_private(&self, function: &Function, object: Value) -> bool {
        match function.object(object) {
            Some(object) => self.private(object).is_some(),
            None => self.has_escaping_private && function[object].op != Op::ObjectOf,
        }
    }
}

/// What is running: the ids in the first lane, and the vector's record.
#[derive(Clone, Copy, Default)]
struct Item {
    global: [Value; 3],
    local: [Value; 3],
    group: [Value; 3],
    record: Value,
}

struct Vectoriser<'a> {
    out: NodeBuilder,
    context: &'a Context<'a>,
    memory: &'a mut Needs,
    signatures: &'a [calls::Signature],
    function: &'a Function,
    shapes: &'a [Shape],
    /// For each region.
    costs: Vec<u32>,
    forms: Vec<values::Forms>,
    /// Where in the record each value is kept that crosses a barrier.
    saved: Vec<Option<u64>>,
    lanes: u8,
    frame: Value,
    item: Item,
    mask: Value,
}

emits!(Vectoriser<'_>);

pub fn vectorise(module: &Module, setting: &Setting, plan: Plan) -> Vectorised {
    let mut memory = Needs { slots: Bump(setting.facts.layout.end), ..Needs::default() };
    let escapes = escaping_objects(module);
    let privates = private::place(module, &escapes, plan.lanes, &mut memory.record);
    let align = |(object, private): (&Object, &Option<Private>)| match object.storage {
        Storage::Private { align, .. } if private.is_some() => align,
        _ => 8,
    };
    memory.record_align =
        module.objects.iter().zip(&privates).map(align).fold((4 * u64::from(plan.lanes)).min(64), u64::max);
    let escaping: Vec<_> = (1..escapes.len()).filter(|&index| escapes[index]).map(ObjectId::new).collect();
    let context = Context {
        has_escaping_private: escaping.iter().any(|object| privates[object.index()].is_some()),
        has_lost_pointers: module.functions.iter().any(|function| function.has(|op| op == Op::ObjectOf)),
        module,
        setting,
        lanes: plan.lanes,
        axis: plan.axis,
        plan,
        privates,
        escaping,
    };
    let (shapes, signatures) = calls::analyse(&context, &mut memory.slots);
    let emit = |(index, function): (usize, &Function)| {
        let mut out = NodeBuilder::like(function);
        let mut this = Vectoriser {
            frame: out.param(Scalar::I64.into()),
            mask: out.int(Scalar::Bool.lanes(plan.lanes.into()), 1),
            out,
            context: &context,
            memory: &mut memory,
            signatures: &signatures,
            function,
            shapes: &shapes[index],
            costs: function.costs(),
            forms: vec![Default::default(); function.nodes.len()],
            saved: vec![None; function.nodes.len()],
            lanes: plan.lanes,
            item: Item::default(),
        };
        if index + 1 == module.functions.len() {
            this.kernel()
        } else {
            this.callee(&signatures[index])
        }
        let mut function = this.out.finish(&[]);
        crate::opt::sweep(&mut function);
        function
    };
    let mut functions: Vec<_> = module.functions.iter().enumerate().map(emit).collect();
    outline::outline(&mut functions, &mut memory.slots);
    check("vectorising", &functions);
    Vectorised { functions, memory: Needs { privates: context.privates, escaping: context.escaping, ..memory } }
}

impl Vectoriser<'_> {
    fn in_frame(&mut self, offset: impl Into<u64>) -> Value {
        self.out.offset(self.frame, offset.into() as i64)
    }

    /// A number in the frame that does not change while the code runs.
    fn field(&mut self, offset: u32, element: Element) -> Value {
        let (facts, ty) = (self.context.setting.facts, element.scalar().into());
        match (offset >= crate::frame::HEADER).then(|| facts.element(offset, element)).flatten() {
            Some(bits) => self.out.leaf(Op::Const(bits), ty),
            None => self.out.pure(Op::Field(offset, element), &[self.frame], ty),
        }
    }

    fn word(&mut self, offset: u32) -> Value {
        self.field(offset, Element::I64)
    }

    fn put(&mut self, offset: impl Into<u64>, value: Value) {
        let address = self.in_frame(offset);
        self.out.save(address, value);
    }

    fn get(&mut self, offset: impl Into<u64>, ty: impl Into<Type>) -> Value {
        let address = self.in_frame(offset);
        self.out.restore(address, ty.into())
    }

    fn is_full(&self) -> bool {
        self.out.constant(self.mask) == Some(1)
    }

    fn with_mask<R>(&mut self, mask: Value, work: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.mask, mask);
        let result = work(self);
        self.mask = outer;
        result
    }
}

/// Takes the room that `NodeBuilder::save` needs for a value.
fn take_room(from: &mut Bump, ty: Type) -> u64 {
    let size = Element::of(ty.scalar).size() * u64::from(ty.lanes);
    from.take(size, size.min(64))
}

/// The type that holds a value of this shape.
fn held_as(ty: Type, shape: Shape, lanes: u8) -> Type {
    if shape.is_scalar() { ty } else { Type { lanes, ..ty } }
}
