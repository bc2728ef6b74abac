//! Copies a kernel with a shadow beside each value, and with probes that tell the host what it does.

use super::private::{Twin, add_twins};
use super::races::WIDEST_CELL;
use super::{Check, Checks, Described, GLOBAL_FENCE, LOCAL_FENCE, Manner, ORIGIN_SHIFT, Use};
use crate::FaultKind;
use crate::ir::*;
use crate::opt::alias::escaping_objects;
use crate::opt::rewrite::{Source, emits};
use rustc_hash::FxHashSet;
use std::sync::Mutex;

/// What the host must know of an instrumented kernel.
pub struct Instrumented {
    pub checks: Checks,
    /// The variables that are declared without a value.
    pub variables: Vec<(ObjectId, Location)>,
    /// For each object that may have races, how many of its bytes share a cell of history.
    pub cell_sizes: Vec<Option<u64>>,
    pub has_sub_group_barriers: bool,
    /// With the line of each side of a race.
    pub reported: Mutex<FxHashSet<(FaultKind, [SourceLine; 2])>>,
}

pub fn instrument(module: &Module, checks: Checks) -> (Module, Instrumented) {
    let has_fence = module.functions.iter().any(|function| function.has(|op| op == Op::Probe(Probe::Fence, 0)));
    let (mut variables, mut checked) = (Vec::new(), module.with_functions(Vec::new()));
    let twins = add_twins(module, &mut checked);
    let copy = |(index, function): (usize, &Function)| {
        let out = NodeBuilder::like(function);
        let mut this = Instrumenter {
            out,
            source: Source::new(function),
            shadows: vec![None; function.nodes.len()],
            module,
            twins: &twins,
            checks,
            variables: &mut variables,
            manner: Manner::Plain,
            fences: None,
            has_fence,
        };
        let params = &function[Function::BODY].params;
        let types = params.iter().map(|&param| function.ty(param)).chain(params.iter().map(|_| SHADOW));
        let given: Values = types.map(|ty| this.out.param(ty)).collect();
        this.define(params, &given);
        if index + 1 == module.functions.len() {
            this.begin_group();
        }
        this.region(Function::BODY);
        let results = this.with_shadows(&function[Function::BODY].yields);
        this.out.finish(&results)
    };
    checked.functions = module.functions.iter().enumerate().map(copy).collect();
    let cell_size = |written: Option<u64>| Some(written.filter(|_| checks.has(Check::Races))?.min(WIDEST_CELL));
    let mut cell_sizes: Vec<_> = smallest_writes(module).into_iter().map(cell_size).collect();
    cell_sizes.resize(checked.objects.len(), None);
    let has_sub_group_barriers = module.functions.iter().any(|function| function.has(|op| op == Op::SubGroupBarrier));
    (checked, Instrumented { checks, variables, cell_sizes, has_sub_group_barriers, reported: Mutex::default() })
}

fn smallest_writes(module: &Module) -> Vec<Option<u64>> {
    let mut sizes = vec![None; module.objects.len()];
    let least = |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).min();
    for function in &module.functions {
        function.walk(Function::BODY, &mut |_, node| {
            if let Op::Store(access) | Op::Atomic(_, access) = node.op {
                let size = &mut sizes[function.object(node.args[0]).unwrap_or(ObjectId::ANYWHERE).index()];
                *size = least(*size, Some(access.element.size()));
            }
        });
    }
    let unknown = sizes[ObjectId::ANYWHERE.index()];
    let with_unknown = |(size, escapes): (_, bool)| least(size, unknown.filter(|_| escapes));
    sizes.into_iter().zip(escaping_objects(module)).map(with_unknown).collect()
}

const SHADOW: Type = Type { scalar: Scalar::I32, lanes: 1 };

struct Instrumenter<'a> {
    out: NodeBuilder,
    source: Source<'a>,
    /// For each value of the source.
    shadows: Vec<Option<Value>>,
    module: &'a Module,
    twins: &'a [Option<Twin>],
    checks: Checks,
    variables: &'a mut Vec<(ObjectId, Location)>,
    manner: Manner,
    /// Those of the next barrier, if the source gave any.
    fences: Option<Value>,
    /// With a fence beside it, any atomic may hand data over.
    has_fence: bool,
}

emits!(Instrumenter<'_>);

impl Instrumenter<'_> {
    fn clean(&mut self) -> Value {
        self.out.int(SHADOW, 0)
    }

    fn shadow(&mut self, value: Value) -> Value {
        self.shadows[value.index()].unwrap_or_else(|| self.clean())
    }

    /// The shadow of something that is computed from all these values.
    fn joint_shadow(&mut self, values: &[Value]) -> Value {
        values.iter().fold(self.clean(), |joint, &value| {
            let shadow = self.shadow(value);
            self.out.binary(Binary::MaxU, joint, shadow)
        })
    }

    /// The copies of some values, and then their shadows.
    fn with_shadows(&mut self, values: &[Value]) -> Values {
        let mut all = self.source.all(&mut self.out, values);
        all.extend(values.iter().map(|&value| self.shadow(value)));
        all
    }

    /// Takes what `with_shadows` gives.
    fn define(&mut self, values: &[Value], all: &[Value]) {
        self.source.set(values, all);
        values.iter().zip(&all[values.len()..]).for_each(|(value, &shadow)| self.shadows[value.index()] = Some(shadow));
    }

    fn probe(&mut self, probe: Probe, number: u32, args: &[Value]) -> Values {
        self.out.node(Op::Probe(probe, number), args, [])
    }

    fn probe_if(&mut self, condition: Value, probe: Probe, number: u32, args: &[Value]) {
        if self.out.constant(condition) != Some(0) {
            self.when(condition, true, |this| this.probe(probe, number, args));
        }
    }

    fn require_initialised(&mut self, values: &[Value], purpose: Use) {
        let shadow = self.joint_shadow(values);
        let is_unset = self.out.compare_with(Compare::Ne, shadow, 0);
        self.probe_if(is_unset, Probe::Used, purpose as u32, &[shadow]);
    }

    /// The shadow of a variable that has just been declared.
    fn declare(&mut self, name: ObjectId, location: Location) -> Value {
        self.variables.push((name, location));
        self.out.int(SHADOW, (self.variables.len() as i64 - 1) << ORIGIN_SHIFT | 0xff)
    }

    fn twin(&self, object: Value) -> Option<Twin> {
        self.twins[self.out.object(object)?.index()]
    }

    fn begin_group(&mut self) {
        let ids = (0..3).fold(self.out.long(0), |ids, dimension| {
            let id = self.out.pure(Op::WorkItem(Query::LocalId, dimension), &[], Scalar::I64.into());
            self.out.binary(Binary::Or, ids, id)
        });
        let is_first = self.out.compare_with(Compare::Eq, ids, 0);
        self.probe_if(is_first, Probe::Group, 0, &[]);
    }

    fn region(&mut self, region: RegionId) {
        let function = self.source.function;
        for &value in &function[region].nodes {
            let node = &function[value];
            if node.location != Location::default() {
                self.out.location = node.location;
            }
            let defined: Values = function.results(value).chain(node.op.is_pure().then_some(value)).collect();
            let types: Vec<_> = defined.iter().map(|&value| function.ty(value)).collect();
            let all = self.node(node, &types);
            self.define(&defined, &all);
        }
    }

    /// Gives the copies of what the node defines, and then their shadows.
    fn node(&mut self, node: &Node, types: &[Type]) -> Values {
        let (args, results) = (self.source.all(&mut self.out, &node.args), types.iter().copied());
        match node.op {
            Op::If { then, otherwise, rare } => {
                let arm = |this: &mut Self, region| {
                    this.region(region);
                    this.with_shadows(&this.source.function[region].yields)
                };
                let all = self.branch(args[0], rare, |this| arm(this, then), |this| arm(this, otherwise));
                self.decided_by(node.args[0], all)
            }
            Op::Loop { body, unroll } => deeper(|| self.repeat(node, body, unroll)),
            Op::Call(_) => {
                let args = self.with_shadows(&node.args);
                self.out.node(node.op, &args, results.chain(types.iter().map(|_| SHADOW)))
            }
            Op::Load(access) => self.load(node, access, &args, types),
            Op::Store(access) => {
                self.require_initialised(&node.args[..2], Use::Address);
                let shadows: Values = node.args[2..].iter().map(|&value| self.shadow(value)).collect();
                let twin = self.twin(args[0]);
                if twin.is_none() {
                    self.probe(Probe::Write, self.describe(access), &[&args[..], &shadows].concat());
                }
                self.out.node(node.op, &args, []);
                twin.into_iter().for_each(|twin| twin.store(&mut self.out, args[1], &shadows));
                Values::new()
            }
            Op::Atomic(op, access) => {
                self.require_initialised(&node.args[..2], Use::Address);
                self.require_initialised(&node.args[2..], Use::Atomic);
                let probe = if op == Atomic::Exchange { Probe::Exchange } else { Probe::Update };
                self.probe(probe, self.describe(access), &args[..2]);
                [self.out.node(node.op, &args, results)[0], self.clean()][..].into()
            }
            Op::Print(_) => {
                self.require_initialised(&node.args, Use::Print);
                [self.out.node(node.op, &args, results)[0], self.clean()][..].into()
            }
            Op::Fresh(object) if self.checks.has(Check::Uninitialised) => {
                if let Some(twin) = self.twins[object.index()] {
                    let shadow = self.declare(object, node.location);
                    twin.fill(&mut self.out, shadow);
                    return self.out.node(node.op, &[], []);
                }
                let object = self.out.leaf(Op::Object(object), Scalar::I32.into());
                self.probe(Probe::Fresh, 0, &[object])
            }
            Op::Barrier | Op::SubGroupBarrier => {
                let all = self.out.int(Scalar::I32, (LOCAL_FENCE | GLOBAL_FENCE) as i64);
                let fences = self.fences.take().unwrap_or(all);
                self.barrier(node.op, fences)
            }
            Op::Ballot | Op::Borrow | Op::Combine(..) => {
                [self.out.node(node.op, &args, results)[0], self.crossed_shadow(node, &args)][..].into()
            }
            Op::Probe(mark, number) => self.mark(node, mark, number, &args, types),
            _ => {
                let mut all = self.out.node(node.op, &args, results);
                all.extend(types.iter().map(|_| self.computed_shadow(node, &args)));
                all
            }
        }
    }

    fn barrier(&mut self, op: Op, fences: Value) -> Values {
        let is_of_sub_group = u32::from(op == Op::SubGroupBarrier);
        self.probe(Probe::Arrive, is_of_sub_group, &[fences]);
        self.out.node(op, &[], []);
        self.probe(Probe::Resume, is_of_sub_group, &[])
    }

    /// Shadows travel between lanes as their values do.
    fn crossed_shadow(&mut self, node: &Node, args: &[Value]) -> Value {
        let (op, operand) = match node.op {
            Op::Borrow => (node.op, args[1]),
            Op::Combine(span, _) => (Op::Combine(span, Binary::MaxU), args[1]),
            _ => (Op::Combine(Span::Cluster, Binary::MaxU), self.out.int(Scalar::I32, MAX_SUB_GROUP_SIZE.into())),
        };
        let (shadow, own) = (self.shadow(node.args[0]), self.joint_shadow(&node.args[1..]));
        let crossed = self.out.node(op, &[shadow, operand], [SHADOW])[0];
        self.out.binary(Binary::MaxU, crossed, own)
    }

    /// A branch in a built-in function is not reported, but what it computes is no better than its condition.
    fn decided_by(&mut self, condition: Value, mut all: Values) -> Values {
        let (shadow, count) = (self.shadow(condition), all.len() / 2);
        all[count..].iter_mut().for_each(|own| *own = self.out.binary(Binary::MaxU, *own, shadow));
        all
    }

    fn repeat(&mut self, node: &Node, body: RegionId, unroll: Unroll) -> Values {
        let (function, location) = (self.source.function, self.out.location);
        let (repeat, next, results) = function.loop_yields(body);
        let first = self.with_shadows(&node.args);
        let inside = self.out.open_loop(&first);
        self.define(&function[body].params, &inside);
        self.region(body);
        let (next, results) = (self.with_shadows(next), self.with_shadows(results));
        let (results, again) = (self.decided_by(repeat, results), self.source.get(&mut self.out, repeat));
        self.out.location = location;
        self.out.close_loop(&first, again, &next, &results, unroll)
    }

    fn computed_shadow(&mut self, node: &Node, args: &[Value]) -> Value {
        let absorbing = match node.op {
            Op::Select => {
                let [condition, then, otherwise] = [0, 1, 2].map(|index| self.shadow(node.args[index]));
                let chosen = self.out.select(args[0], then, otherwise);
                return self.out.binary(Binary::MaxU, condition, chosen);
            }
            Op::Binary(Binary::And) => 0,
            Op::Binary(Binary::Or) => -1,
            _ => return self.joint_shadow(&node.args),
        };
        // One operand may settle the result, as in `is_set && value > 0`.
        (0..2).fold(self.joint_shadow(&node.args), |joint, side| {
            let (shadow, other) = (self.shadow(node.args[side]), self.shadow(node.args[1 - side]));
            if self.out.constant(other) == Some(0) {
                return joint;
            }
            let settles = match self.out.ty(args[side]).scalar {
                Scalar::Bool if absorbing == 0 => self.out.not(args[side]),
                Scalar::Bool => args[side],
                _ => self.out.compare_with(Compare::Eq, args[side], absorbing),
            };
            let lesser = self.out.binary(Binary::MinU, shadow, joint);
            self.out.select(settles, lesser, joint)
        })
    }

    /// The number of an access's probe.
    fn describe(&self, access: Access) -> u32 {
        let manner = if self.manner == Manner::Plain && access.volatile { Manner::Volatile } else { self.manner };
        Described { manner, element: access.element.size(), count: access.count.into() }.to_bits()
    }

    fn load(&mut self, node: &Node, access: Access, pointer: &[Value], types: &[Type]) -> Values {
        // Volatile, so that a stray read meets its guard even if nothing uses the value.
        let load = Op::Load(Access { volatile: true, ..access });
        let mut all = self.out.node(load, pointer, types.iter().copied());
        let is_table = |object| matches!(self.module.storage(object), Storage::Constant(_));
        let shadows = if self.out.object(pointer[0]).is_some_and(is_table) {
            Values::from_elem(self.joint_shadow(&node.args), types.len())
        } else if let Some(twin) = self.twin(pointer[0]) {
            self.require_initialised(&node.args, Use::Address);
            if self.checks.has(Check::Uninitialised) {
                twin.load(&mut self.out, pointer[1], types.len())
            } else {
                Values::new()
            }
        } else {
            self.require_initialised(&node.args, Use::Address);
            let results = types.iter().filter(|_| self.checks.has(Check::Uninitialised)).map(|_| SHADOW);
            self.out.node(Op::Probe(Probe::Read, self.describe(access)), pointer, results)
        };
        all.extend(shadows);
        all.resize(2 * types.len(), self.clean());
        all
    }

    fn mark(&mut self, node: &Node, mark: Probe, number: u32, args: &[Value], types: &[Type]) -> Values {
        match mark {
            Probe::Unset => {
                return [self.out.int(types[0], 0), self.declare(ObjectId(number), node.location)][..].into();
            }
            Probe::Branch => {
                self.require_initialised(&node.args, Use::Branch);
                return [args[0], self.clean()][..].into();
            }
            Probe::Divisor => {
                let shadow = self.shadow(node.args[0]);
                let [is_zero, is_set] = [args[0], shadow].map(|value| self.out.compare_with(Compare::Eq, value, 0));
                let is_wrong = self.out.and(is_zero, is_set);
                self.probe_if(is_wrong, mark, 0, &[]);
            }
            Probe::Aligned => {
                let address = self.out.pure(Op::Address, args, Scalar::I64.into());
                let skew = self.out.immediate(Binary::And, address, i64::from(number) - 1);
                let is_wrong = self.out.compare_with(Compare::Ne, skew, 0);
                self.probe_if(is_wrong, mark, number, args);
            }
            Probe::Manner => {
                let earlier = std::mem::replace(&mut self.manner, Manner::from_bits(number));
                if earlier == Manner::Atomic && self.has_fence {
                    self.probe(Probe::Synchronise, 0, &[]);
                }
            }
            Probe::Fences => self.fences = Some(args[0]),
            Probe::Together => {
                let none = self.out.int(Scalar::I32, 0);
                return self.barrier(Op::SubGroupBarrier, none);
            }
            Probe::Synchronise => return self.probe(mark, 0, &[]),
            _ => {}
        }
        Values::new()
    }
}
