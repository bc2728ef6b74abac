//! Builds structured functions, and optimises them on the way: every pass gets this for free.
//!
//! A pure operation is folded, reused if an equal one is in scope, and placed outside the loops in which it does not
//! change. That is always safe, because operations are total. Small branches become selects.

use super::*;
use cranecl_clc_frontend::headroom;
use rustc_hash::FxHashMap;

/// The most that the two arms of a branch may cost, for both to be run.
const FLATTENED_COST: u32 = 6;
/// More than a pass takes for a node, with all its side tables.
pub const BYTES_PER_NODE: usize = 400;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Arm,
    Rare,
    Loop,
}

struct Open {
    region: RegionId,
    kind: Kind,
    /// The depths of the innermost rare region and of the innermost arm, up to this one.
    rare: usize,
    arm: usize,
}

/// One side of a branch that has been built.
pub struct Arm {
    region: RegionId,
    rare: bool,
}

pub struct Builder {
    function: Function,
    open: Vec<Open>,
    /// The depths of the open loops.
    loops: Vec<usize>,
    /// The region of each value.
    homes: Vec<RegionId>,
    /// The depth of each region, while it is open.
    depths: Vec<Option<u32>>,
    numbered: FxHashMap<(Op, Type, [Value; 3]), Value>,
    /// The location of the nodes to come.
    pub location: Location,
}

impl std::ops::Deref for Builder {
    type Target = Function;

    fn deref(&self) -> &Function {
        &self.function
    }
}

impl Builder {
    pub fn new(name: &str, inline: Inline) -> Self {
        Self::with_capacity(name, inline, 64)
    }

    /// Starts a function that is to take the place of this one.
    pub fn like(function: &Function) -> Self {
        let mut builder = Self::with_capacity(&function.name, function.inline, function.nodes.len());
        builder.function.patterns = function.patterns.clone();
        builder
    }

    fn with_capacity(name: &str, inline: Inline, nodes: usize) -> Self {
        headroom::before_adding(nodes, nodes * BYTES_PER_NODE);
        let (name, regions) = (name.to_owned(), vec![Region::default()]);
        Self {
            function: Function { name, inline, nodes: Vec::with_capacity(nodes), regions, patterns: Vec::new() },
            open: vec![Open { region: Function::BODY, kind: Kind::Arm, rare: 0, arm: 0 }],
            loops: Vec::new(),
            homes: Vec::with_capacity(nodes),
            depths: vec![Some(0)],
            numbered: FxHashMap::with_capacity_and_hasher(nodes, Default::default()),
            location: Location::default(),
        }
    }

    pub fn finish(mut self, results: &[Value]) -> Function {
        self.function[Function::BODY].yields = results.into();
        self.function
    }

    fn current(&self) -> RegionId {
        self.open[self.open.len() - 1].region
    }

    fn add(&mut self, op: Op, args: &[Value], ty: Type, home: RegionId) -> Value {
        headroom::before_adding(1, self.homes.len() * BYTES_PER_NODE);
        self.function.nodes.push(Node { op, ty, results: 0, location: self.location, args: Values::from_slice(args) });
        self.homes.push(home);
        Value::new(self.homes.len() - 1)
    }

    pub fn in_scope(&self, value: Value) -> bool {
        self.depths[self.homes[value.index()].index()].is_some()
    }

    /// How deeply the region of a value in scope is nested.
    pub fn depth(&self, value: Value) -> usize {
        self.depths[self.homes[value.index()].index()].expect("an operand is in scope") as usize
    }

    /// The depth of the innermost open loop in which a value may change; 0 if there is none.
    pub fn loop_depth(&self, value: Value) -> usize {
        let depth = self.depth(value);
        self.loops[..self.loops.partition_point(|&at| at <= depth)].last().copied().unwrap_or(0)
    }

    /// Adds a parameter to the current region.
    pub fn param(&mut self, ty: Type) -> Value {
        let region = self.current();
        let param = self.add(Op::Param, &[], ty, region);
        self.function[region].params.push(param);
        param
    }

    /// A constant of any kind.
    pub fn leaf(&mut self, op: Op, ty: Type) -> Value {
        let next = Value::new(self.homes.len());
        let value = *self.numbered.entry((op, ty, Default::default())).or_insert(next);
        if value == next { self.add(op, &[], ty, Function::BODY) } else { value }
    }

    pub fn int(&mut self, ty: impl Into<Type>, value: i64) -> Value {
        let ty = ty.into();
        self.leaf(Op::Const(value as u64 & ty.scalar.ones()), ty)
    }

    pub fn long(&mut self, value: u64) -> Value {
        self.leaf(Op::Const(value), Scalar::I64.into())
    }

    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.leaf(Op::Const(ty.scalar.float_bits(value)), ty)
    }

    pub fn boolean(&mut self, value: bool) -> Value {
        self.int(Scalar::Bool, value.into())
    }

    pub fn undefined(&mut self, ty: Type) -> Value {
        self.leaf(Op::Undef, ty)
    }

    pub fn pure(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.fold(op, args, ty).unwrap_or_else(|| self.place(op, args, ty))
    }

    fn key(op: Op, args: &[Value], ty: Type) -> (Op, Type, [Value; 3]) {
        let mut operands = [Value(u32::MAX); 3];
        operands[..args.len()].copy_from_slice(args);
        if matches!(op, Op::Binary(op) if op.commutes()) && operands[0] > operands[1] {
            operands.swap(0, 1);
        }
        (op, ty, operands)
    }

    /// Adds a pure operation as it is.
    pub(super) fn place(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let key = Self::key(op, args, ty);
        if let Some(&known) = self.numbered.get(&key).filter(|&&known| self.in_scope(known)) {
            return known;
        }
        let innermost = &self.open[self.open.len() - 1];
        let floor = if op.cost() > 1 { innermost.arm } else { innermost.rare };
        let needed = args.iter().map(|&arg| self.depth(arg)).fold(floor, usize::max);
        let left = self.loops.get(self.loops.partition_point(|&depth| depth <= needed));
        let region = left.map_or(innermost.region, |&depth| self.open[depth - 1].region);
        let value = self.add(op, args, ty, region);
        self.function[region].nodes.push(value);
        self.numbered.insert(key, value);
        value
    }

    /// Adds any node without regions.
    pub fn node(&mut self, op: Op, args: &[Value], results: impl IntoIterator<Item = Type>) -> Values {
        let mut results = results.into_iter();
        if op.is_pure() {
            return Values::from_slice(&[self.pure(op, args, results.next().expect("a pure node has a type"))]);
        }
        self.statement(self.current(), op, args, results)
    }

    /// Adds a node that is not pure before the innermost open loops, as many as `may_leave` allows. It is asked with
    /// the number that were left so far, and only if the operands do not change and the node runs in every round.
    pub fn hoisted(&mut self, op: Op, args: &[Value], results: &[Type], may_leave: impl Fn(usize) -> bool) -> Values {
        let needed = args.iter().map(|&arg| self.depth(arg)).max().unwrap_or(0);
        let loops = self.open[needed + 1..].iter().rev().take_while(|open| open.kind == Kind::Loop).count();
        let left = (0..loops).take_while(|&left| may_leave(left)).count();
        self.statement(self.open[self.open.len() - 1 - left].region, op, args, results.iter().copied())
    }

    fn statement(&mut self, region: RegionId, op: Op, args: &[Value], results: impl Iterator<Item = Type>) -> Values {
        let node = self.add(op, args, Type::VOID, region);
        self.function[region].nodes.push(node);
        let values: Values = results.map(|ty| self.add(Op::Result, &[], ty, region)).collect();
        self.function[node].results = values.len() as u32;
        values
    }

    fn push(&mut self, kind: Kind) {
        let (region, depth) = (RegionId::new(self.depths.len()), self.open.len());
        self.function.regions.push(Region::default());
        self.depths.push(Some(depth as u32));
        let outer = &self.open[depth - 1];
        let rare = if kind == Kind::Rare { depth } else { outer.rare };
        let arm = if kind == Kind::Loop { outer.arm } else { depth };
        self.open.push(Open { region, kind, rare, arm });
    }

    fn pop(&mut self) -> Open {
        let open = self.open.pop().expect("a region is open");
        self.depths[open.region.index()] = None;
        open
    }

    pub fn open_arm(&mut self, rare: bool) {
        self.push(if rare { Kind::Rare } else { Kind::Arm });
    }

    pub fn close_arm(&mut self) -> Arm {
        let Open { region, kind, .. } = self.pop();
        Arm { region, rare: kind == Kind::Rare }
    }

    /// Makes a branch of two arms and what they yield. Only the first may be rare.
    pub fn join_arms(&mut self, condition: Value, then: (Arm, Values), otherwise: (Arm, Values)) -> Values {
        let ((Arm { region: then, rare }, first), (Arm { region: otherwise, .. }, second)) = (then, otherwise);
        let mut nodes = self[then].nodes.iter().chain(&self[otherwise].nodes).map(|&value| self[value].op);
        let limit = if rare { 0 } else { FLATTENED_COST };
        let is_small = nodes.try_fold(0, |sum, op| Some(sum + op.cost()).filter(|&sum| op.is_pure() && sum <= limit));
        if is_small.is_some() {
            let home = self.current();
            for region in [then, otherwise] {
                for value in std::mem::take(&mut self.function[region].nodes) {
                    self.homes[value.index()] = home;
                    self.function[home].nodes.push(value);
                }
            }
        }
        let mut results = Values::new();
        let mut kept = FxHashMap::default();
        let mut waiting = Vec::new();
        for (index, (&a, &b)) in first.iter().zip(&second).enumerate() {
            let is_trivial = |value| self.is_undefined(value) || self.ty(value).scalar == Scalar::Bool;
            // Seeing through these keeps the counters and the conditions of loops with several exits plain.
            let budget = if !rare && (is_trivial(a) || is_trivial(b)) { 3 } else { 0 };
            let is_cheap = is_small.is_some() || a == b || budget > 0 || !self.ty(a).is_vector();
            if is_cheap && self.is_liftable(a, budget) && self.is_liftable(b, budget) {
                let (a, b) = (self.lift(a), self.lift(b));
                results.push(self.select(condition, a, b));
                continue;
            }
            let next = kept.len();
            let slot = *kept.entry((a, b)).or_insert(next);
            if slot == next {
                self.function[then].yields.push(a);
                self.function[otherwise].yields.push(b);
            }
            waiting.push((index, slot));
            results.push(a);
        }
        if is_small.is_none() {
            let types: Vec<_> = self[then].yields.iter().map(|&value| self.ty(value)).collect();
            let values = self.node(Op::If { then, otherwise, rare }, &[condition], types);
            waiting.into_iter().for_each(|(index, slot)| results[index] = values[slot]);
        }
        results
    }

    /// Whether a value is in scope, or would be after repeating some levels of cheap operations.
    fn is_liftable(&self, value: Value, levels: u32) -> bool {
        let node = &self[value];
        self.in_scope(value)
            || (levels > 0
                && node.op.is_pure()
                && node.op.cost() <= 1
                && !node.ty.scalar.is_float()
                && node.args.iter().all(|&arg| self.is_liftable(arg, levels - 1)))
    }

    fn lift(&mut self, value: Value) -> Value {
        if self.in_scope(value) {
            return value;
        }
        let Node { op, ty, args, .. } = self[value].clone();
        let args: Values = args.into_iter().map(|arg| self.lift(arg)).collect();
        self.pure(op, &args, ty)
    }

    /// Starts a loop, and gives its parameters.
    pub fn open_loop(&mut self, first: &[Value]) -> Values {
        self.loops.push(self.open.len());
        self.push(Kind::Loop);
        first.iter().map(|&value| self.param(self.ty(value))).collect()
    }

    /// Ends a loop, and gives the values that `results` had in its last round.
    pub fn close_loop(
        &mut self,
        first: &[Value],
        repeat: Value,
        next: &[Value],
        results: &[Value],
        unroll: Unroll,
    ) -> Values {
        let body = self.pop().region;
        self.loops.pop();
        let mut inner: Values = results.iter().copied().filter(|&value| !self.in_scope(value)).collect();
        inner.sort_unstable();
        inner.dedup();
        self.function[body].yields = [repeat].iter().chain(next).chain(&inner).copied().collect();
        let types: Vec<_> = inner.iter().map(|&value| self.ty(value)).collect();
        let values = self.node(Op::Loop { body, unroll }, first, types);
        results.iter().map(|value| inner.binary_search(value).map_or(*value, |index| values[index])).collect()
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.pure(Op::Unary(op), &[a], self.ty(a))
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.pure(Op::Binary(op), &[a, b], self.ty(a))
    }

    /// A binary operation whose second operand is a constant.
    pub fn immediate(&mut self, op: Binary, a: Value, b: i64) -> Value {
        let b = self.int(self.ty(a), b);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.pure(Op::Compare(op), &[a, b], self.ty(a).with(Scalar::Bool))
    }

    pub fn compare_with(&mut self, op: Compare, a: Value, b: i64) -> Value {
        let b = self.int(self.ty(a), b);
        self.compare(op, a, b)
    }

    pub fn convert(&mut self, op: Convert, a: Value, to: Scalar) -> Value {
        self.pure(Op::Convert(op), &[a], self.ty(a).with(to))
    }

    /// Keeps the low bits of a number, or extends them with zeros.
    pub fn reinterpret(&mut self, a: Value, to: Scalar) -> Value {
        let from = self.ty(a).scalar;
        let mut bits = self.convert(Convert::Bitcast, a, from.integer());
        if from.bits() != to.bits() {
            bits = self.convert(if to.is_wide() { Convert::ZeroExtend } else { Convert::Narrow }, bits, to.integer());
        }
        self.convert(Convert::Bitcast, bits, to)
    }

    /// What a load of `element` gives after a store of `a`.
    pub fn as_loaded(&mut self, a: Value, element: Element) -> Value {
        let (a, unused) = (self.reinterpret(a, element.scalar()), 32 - 8 * element.size() as i64);
        if element.is_signed() {
            let top = self.immediate(Binary::Shl, a, unused);
            self.immediate(Binary::ShrS, top, unused)
        } else if unused > 0 {
            self.immediate(Binary::And, a, (u32::MAX >> unused).into())
        } else {
            a
        }
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        let ty = self.ty(then);
        if then == otherwise {
            return then;
        }
        let condition = self.splat(condition, ty.lanes);
        self.pure(Op::Select, &[condition, then, otherwise], ty)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.immediate(Binary::Xor, a, -1)
    }

    pub fn and(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::And, a, b)
    }

    pub fn and_not(&mut self, a: Value, b: Value) -> Value {
        let b = self.not(b);
        self.and(a, b)
    }

    pub fn add_values(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Add, a, b)
    }

    pub fn offset(&mut self, a: Value, by: i64) -> Value {
        self.immediate(Binary::Add, a, by)
    }

    /// Spreads a value over these lanes, unless it has them already.
    pub fn splat(&mut self, a: Value, lanes: u8) -> Value {
        let ty = self.ty(a);
        if ty.lanes == lanes { a } else { self.pure(Op::Splat, &[a], Type { lanes, ..ty }) }
    }

    pub fn any(&mut self, mask: Value) -> Value {
        if self.ty(mask).is_vector() { self.pure(Op::Any, &[mask], Scalar::Bool.into()) } else { mask }
    }

    pub fn shuffle(&mut self, a: Value, b: Value, pattern: Vec<u8>) -> Value {
        let patterns = &mut self.function.patterns;
        let index = patterns.iter().position(|known| *known == pattern).unwrap_or(patterns.len());
        if index == patterns.len() {
            patterns.push(pattern);
        }
        self.pure(Op::Shuffle(index as u32), &[a, b], self.ty(a))
    }

    /// Reads, or writes `values` if there are any.
    pub fn transfer(&mut self, transfer: Transfer, [address, mask, index]: [Value; 3], values: &[Value]) -> Values {
        let args: Values = [address, mask, index].iter().chain(values).copied().collect();
        let (op, results) =
            if values.is_empty() { (Op::Read(transfer), transfer.count) } else { (Op::Write(transfer), 0) };
        let ty = self.ty(mask).with(transfer.element.scalar());
        self.node(op, &args, std::iter::repeat_n(ty, results.into()))
    }

    /// Reads an element for each of these lanes.
    pub fn read(&mut self, address: Value, element: Element, lanes: u8) -> Value {
        let ty = element.scalar().lanes(lanes.into());
        let args = [address, self.int(ty.with(Scalar::Bool), 1), self.undefined(Scalar::I32.into())];
        self.node(Op::Read(Transfer::dense(element)), &args, [ty])[0]
    }

    pub fn write(&mut self, address: Value, element: Element, value: Value) {
        let mask = self.int(self.ty(value).with(Scalar::Bool), 1);
        let args = [address, mask, self.undefined(Scalar::I32.into()), value];
        self.node(Op::Write(Transfer::dense(element)), &args, []);
    }

    /// Puts a value of any type in memory, for `restore`. A `Bool` takes four bytes.
    pub fn save(&mut self, address: Value, mut value: Value) {
        let ty = self.ty(value);
        if ty.scalar == Scalar::Bool {
            let (on, off) = (self.int(ty.with(Scalar::I32), -1), self.int(ty.with(Scalar::I32), 0));
            value = self.select(value, on, off);
        }
        self.write(address, Element::of(ty.scalar), value);
    }

    pub fn restore(&mut self, address: Value, ty: Type) -> Value {
        let value = self.read(address, Element::of(ty.scalar), ty.lanes);
        if ty.scalar == Scalar::Bool { self.compare_with(Compare::LtS, value, 0) } else { value }
    }
}

/// Something that builds nodes, and so can build branches with closures.
pub trait Emit: Sized {
    fn out(&mut self) -> &mut Builder;

    /// Runs only the closure of the arm that is taken, if the condition is a constant.
    fn branch(
        &mut self,
        condition: Value,
        rare: bool,
        then: impl FnOnce(&mut Self) -> Values,
        otherwise: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        match self.out().constant(condition) {
            Some(0) => return deeper(|| otherwise(self)),
            Some(_) => return deeper(|| then(self)),
            None => {}
        }
        let location = self.out().location;
        self.out().open_arm(rare);
        let first = deeper(|| then(self));
        let then = self.out().close_arm();
        self.out().open_arm(false);
        let second = deeper(|| otherwise(self));
        let otherwise = self.out().close_arm();
        self.out().location = location;
        self.out().join_arms(condition, (then, first), (otherwise, second))
    }

    /// A branch with one arm, whose results are undefined if it is not taken.
    fn when(&mut self, condition: Value, rare: bool, then: impl FnOnce(&mut Self) -> Values) -> Values {
        if self.out().constant(condition) == Some(1) {
            return deeper(|| then(self));
        }
        self.out().open_arm(rare);
        let first = deeper(|| then(self));
        let out = self.out();
        let then = out.close_arm();
        out.open_arm(false);
        let (second, otherwise) = (first.iter().map(|&value| out.undefined(out.ty(value))).collect(), out.close_arm());
        out.join_arms(condition, (then, first), (otherwise, second))
    }
}
