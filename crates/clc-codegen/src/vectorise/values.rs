//! The forms of a value: its first lane, all its lanes, and whether it is really linear. Each is made when it is first
//! needed, and again wherever the earlier one is out of scope, as it is after a barrier.

use super::shape::{Certainty, Shape, Test, linear_rule};
use super::*;
use crate::facts::Facts;
use crate::sub_groups::linear_id;

#[derive(Clone, Copy, Default)]
pub struct Forms {
    scalar: Option<Value>,
    vector: Option<Value>,
    is_linear: Option<Value>,
}

impl Vectoriser<'_> {
    pub fn shape(&self, value: Value) -> Shape {
        self.shapes[value.index()]
    }

    /// The type of the form that `held` gives.
    pub fn held_type(&self, value: Value) -> Type {
        held_as(self.function.ty(value), self.shape(value), self.lanes)
    }

    /// The smallest form that tells every lane.
    pub fn held(&mut self, value: Value) -> Value {
        self.held_like(value, self.shape(value))
    }

    pub fn held_like(&mut self, value: Value, shape: Shape) -> Value {
        if shape.is_scalar() { self.scalar(value) } else { self.vector(value) }
    }

    /// The forms that `values` must have to become the values `targets`.
    pub fn held_for(&mut self, targets: impl IntoIterator<Item = Value>, values: &[Value]) -> Values {
        targets.into_iter().zip(values).map(|(target, &value)| self.held_like(value, self.shape(target))).collect()
    }

    /// Gives a value the form that `held` would give.
    pub fn define(&mut self, value: Value, form: Value) {
        let (scalar, vector) = if self.shape(value).is_scalar() { (Some(form), None) } else { (None, Some(form)) };
        self.forms[value.index()] = Forms { scalar, vector, is_linear: None };
    }

    /// For a uniform value that is in all lanes already.
    pub fn define_both(&mut self, value: Value, scalar: Value, vector: Value) {
        self.forms[value.index()] = Forms { scalar: Some(scalar), vector: Some(vector), is_linear: None };
    }

    fn form(
        &mut self,
        value: Value,
        which: fn(&mut Forms) -> &mut Option<Value>,
        make: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if let Some(form) = which(&mut self.forms[value.index()]).filter(|&form| self.out.in_scope(form)) {
            return form;
        }
        let form = deeper(|| make(self));
        *which(&mut self.forms[value.index()]) = Some(form);
        form
    }

    fn restore(&mut self, value: Value) -> Option<Value> {
        let address = self.out.offset(self.item.record, self.saved[value.index()]? as i64);
        Some(self.out.restore(address, self.held_type(value)))
    }

    /// The first lane. For a value that is not certainly linear, it holds only if `is_linear` does.
    pub fn scalar(&mut self, value: Value) -> Value {
        self.form(
            value,
            |forms| &mut forms.scalar,
            |this| this.restore(value).unwrap_or_else(|| this.compute(value, 1)),
        )
    }

    pub fn vector(&mut self, value: Value) -> Value {
        self.form(
            value,
            |forms| &mut forms.vector,
            |this| match this.shape(value) {
                shape if shape.is_scalar() => {
                    let first = this.scalar(value);
                    this.spread(first, shape.stride().unwrap_or(0))
                }
                _ => this.restore(value).unwrap_or_else(|| this.compute(value, this.lanes)),
            },
        )
    }

    /// The lanes that start at `first` and step by `stride`.
    pub fn spread(&mut self, first: Value, stride: i32) -> Value {
        let all = self.out.splat(first, self.lanes);
        if stride == 0 || self.lanes == 1 {
            return all;
        }
        let steps = self.out.leaf(Op::Ramp { start: 0, step: stride }, self.out.ty(all));
        self.out.add_values(all, steps)
    }

    pub fn in_lanes(&mut self, value: Value, lanes: u8) -> Value {
        if lanes == 1 { self.scalar(value) } else { self.vector(value) }
    }

    /// Emits a constant or a pure operation.
    pub fn compute(&mut self, value: Value, lanes: u8) -> Value {
        let node = &self.function[value];
        let ty = Type { lanes, ..node.ty };
        match node.op {
            Op::Object(object) => self.out.int(ty, object.0.into()),
            Op::ObjectOf => self.out.int(ty, ObjectId::ANYWHERE.0.into()),
            Op::OffsetOf => self.in_lanes(node.args[0], lanes),
            Op::Address => self.address(node.args[0], node.args[1], lanes),
            Op::SpaceOf => self.space(node.args[0], lanes),
            Op::WorkItem(query, dimension) => self.query(query, dimension.into()),
            Op::Argument { index, offset, element } => {
                self.field(self.context.setting.facts.layout.arguments[usize::from(index)] + offset, element)
            }
            op if op.is_constant() => self.out.leaf(op, ty),
            op => match self.rule(value).filter(|_| lanes == 1) {
                Some((linear, Test::Unchanged(_))) => self.scalar(linear),
                _ => {
                    assert!(op.is_pure(), "{op} is out of scope");
                    let args: Values = node.args.iter().map(|&arg| self.in_lanes(arg, lanes)).collect();
                    self.out.pure(op, &args, ty)
                }
            },
        }
    }

    pub fn query(&mut self, query: Query, dimension: usize) -> Value {
        match (Facts::place(query, dimension), query) {
            (Some(offset), _) => self.word(offset),
            (_, Query::GlobalId) => self.item.global[dimension],
            (_, Query::LocalId) => self.item.local[dimension],
            (_, Query::SubGroupLane) => self.out.long(0),
            (_, Query::SubGroupId) => {
                let item = self.local_linear_id();
                self.out.immediate(Binary::ShrU, item, self.lanes.ilog2().into())
            }
            _ => self.item.group[dimension],
        }
    }

    pub fn local_linear_id(&mut self) -> Value {
        linear_id(self, Self::query)
    }

    /// For a value that is not certainly linear: the operand that has a stride, and what to test.
    fn rule(&self, value: Value) -> Option<(Value, Test)> {
        let args = &self.function[value].args;
        if self.shape(value).certainty() == Certainty::Exact {
            return None;
        }
        let strides: Vec<_> = args.iter().map(|&arg| self.shape(arg).stride()).collect::<Option<_>>()?;
        let linear = args[strides.iter().position(|&stride| stride != 0)?];
        Some((linear, linear_rule(self.function, value, &strides, self.lanes)?.2))
    }

    /// A scalar `Bool`: whether the value's lanes are what its shape says.
    pub fn is_linear(&mut self, value: Value) -> Value {
        if self.shape(value).is_scalar() {
            return self.out.boolean(true);
        }
        self.form(
            value,
            |forms| &mut forms.is_linear,
            |this| {
                let own = match this.rule(value) {
                    Some((linear, test)) => this.test(value, linear, test),
                    None => this.out.boolean(true),
                };
                this.function[value].args.iter().fold(own, |all, &arg| {
                    let holds = this.is_linear(arg);
                    this.out.and(all, holds)
                })
            },
        )
    }

    fn span(&self, value: Value) -> i64 {
        i64::from(self.shape(value).stride().unwrap_or(0)) * (i64::from(self.lanes) - 1)
    }

    fn test(&mut self, value: Value, linear: Value, test: Test) -> Value {
        let node = &self.function[value];
        let args: Values = node.args.iter().map(|&arg| self.scalar(arg)).collect();
        let (first, span) = (self.scalar(linear), self.span(linear));
        let last = self.out.offset(first, span);
        let (low, high) = if span > 0 { (first, last) } else { (last, first) };
        let (order, holds) = match test {
            Test::None => return self.out.boolean(true),
            Test::Aligned => {
                let both = self.out.binary(Binary::Or, args[0], args[1]);
                let lane = self.out.immediate(Binary::And, both, i64::from(self.lanes) - 1);
                return self.out.compare_with(Compare::Eq, lane, 0);
            }
            Test::Ends(order) if matches!(node.op, Op::Convert(_)) => (order, self.out.boolean(true)),
            Test::Ends(order) => {
                let start = self.scalar(value);
                let (found, expected) =
                    (self.out.pure(node.op, &[last, args[1]], node.ty), self.out.offset(start, self.span(value)));
                (order, self.out.compare(Compare::Eq, found, expected))
            }
            Test::Unchanged(order) => {
                let limit = args[usize::from(node.args[0] == linear)];
                let is_min = matches!(node.op, Op::Binary(Binary::MinS | Binary::MinU));
                (order, if is_min { self.out.compare(order, high, limit) } else { self.out.compare(order, limit, low) })
            }
        };
        let is_ordered = self.out.compare(order, low, high);
        self.out.and(is_ordered, holds)
    }
}
