//! Finds how each value differs between the lanes of a vector.
//!
//! Shapes only ever become more general, and there are three steps to `Varying`, so the iteration ends.

use super::Context;
use crate::ir::*;

/// How sure it is that a value is linear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// Except in the vectors that straddle some edge, as that of a `clamp` or a `%`.
    BetweenEdges,
    /// Unless a number overflows.
    Likely,
    Exact,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Undefined,
    /// Each lane is this much more than the one before, with wrapping. Only integers have strides other than 0.
    Linear(i32, Certainty),
    Varying,
}

impl Shape {
    pub const UNIFORM: Self = Self::Linear(0, Certainty::Exact);

    pub fn is_uniform(self) -> bool {
        matches!(self, Self::UNIFORM | Self::Undefined)
    }

    /// Whether the first lane always tells all the others.
    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Undefined | Self::Linear(_, Certainty::Exact))
    }

    pub fn stride(self) -> Option<i32> {
        match self {
            Self::Undefined => Some(0),
            Self::Linear(stride, _) => Some(stride),
            Self::Varying => None,
        }
    }

    pub fn certainty(self) -> Certainty {
        if let Self::Linear(_, certainty) = self { certainty } else { Certainty::Exact }
    }

    /// The shape of something that holds either, for all lanes alike.
    pub fn join(self, other: Self) -> Self {
        let joined = match (self, other) {
            (Self::Undefined, only) | (only, Self::Undefined) => only,
            _ if self == other => self,
            _ => Self::Varying,
        };
        if joined.is_scalar() { joined } else { Self::Varying }
    }
}

/// What must be tested for an operation on a linear value to give a linear one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Test {
    None,
    /// The operand does not wrap in this order, and the operation gives the right value in the first and the last
    /// lane. That is enough for one that is monotonic, or that only ever jumps down.
    Ends(Compare),
    /// The operation leaves the first and the last lane alone, and the operand does not wrap.
    Unchanged(Compare),
    /// Neither operand has any of the bits that number the lanes.
    Aligned,
}

/// The stride of an operation's result, from those of its operands.
pub fn linear_rule(function: &Function, value: Value, strides: &[i32], lanes: u8) -> Option<(i64, Certainty, Test)> {
    use {Binary::*, Certainty::*};
    let node = &function[value];
    let exact = |stride: i64| Some((stride, Exact, Test::None));
    if strides.iter().all(|&stride| stride == 0) {
        return exact(0);
    }
    let first = i64::from(strides[0]);
    let span = first.unsigned_abs() * (u64::from(lanes) - 1);
    let constant = node.args.get(1).and_then(|&arg| function.constant(arg));
    let order = |op| if matches!(op, DivS | RemS | ShrS | MinS | MaxS) { Compare::LeS } else { Compare::LeU };
    let steps = |stride, op, period: Option<u64>| {
        (first > 0 && period.is_none_or(|period| period > span)).then_some((
            stride,
            BetweenEdges,
            Test::Ends(order(op)),
        ))
    };
    let ones = node.ty.scalar.ones();
    match (node.op, strides) {
        (Op::Binary(Add), &[_, b]) => exact(first + i64::from(b)),
        (Op::Binary(Sub), &[_, b]) => exact(first - i64::from(b)),
        (Op::Binary(Mul | Shl), _) => exact(first.wrapping_mul(function.scaled(value)?.1 as i64)),
        (Op::Convert(Convert::Narrow) | Op::OffsetOf, _) => exact(first),
        (Op::Select, &[_, a, b]) if a == b => exact(a.into()),
        _ if strides.iter().any(|stride| stride.unsigned_abs() >= 1 << 23) => None,
        (Op::Convert(Convert::ExtendSmall), _) => exact(first),
        (Op::Convert(Convert::SignExtend), _) => Some((first, Likely, Test::Ends(Compare::LeS))),
        (Op::Convert(Convert::ZeroExtend), _) => Some((first, Likely, Test::Ends(Compare::LeU))),
        (Op::Binary(op @ (MinS | MinU | MaxS | MaxU)), &[stride, 0] | &[0, stride]) => {
            Some((stride.into(), BetweenEdges, Test::Unchanged(order(op))))
        }
        (Op::Binary(op @ (RemS | RemU)), [_, 0]) => steps(first, op, constant),
        (Op::Binary(op @ (DivS | DivU)), [_, 0]) => steps(0, op, constant),
        (Op::Binary(op @ (ShrS | ShrU)), [_, 0]) => steps(0, op, constant.map(|count| 1 << (count % 64))),
        (Op::Binary(And), [_, 0]) if constant?.wrapping_add(1).is_power_of_two() => {
            steps(first, And, Some(constant? + 1))
        }
        (Op::Binary(And), [_, 0]) if (ones - constant?).wrapping_add(1).is_power_of_two() => {
            steps(0, And, Some(ones - constant? + 1))
        }
        (Op::Binary(Xor), [1, 0] | [0, 1]) if constant.is_none_or(|bits| bits % u64::from(lanes) == 0) => {
            Some((1, BetweenEdges, Test::Aligned))
        }
        _ => None,
    }
}

struct Analysis<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    shapes: Vec<Shape>,
    changed: bool,
}

/// The shape of each value, given those of the parameters.
pub fn analyse(context: &Context, function: &Function, params: &[Shape]) -> Vec<Shape> {
    let initial = |node: &Node| match node.op {
        Op::Undef | Op::Param if context.lanes > 1 => Shape::Undefined,
        _ => Shape::UNIFORM,
    };
    let mut this = Analysis {
        context,
        function,
        shapes: function.nodes.iter().map(initial).collect(),
        changed: context.lanes > 1,
    };
    function[Function::BODY].params.iter().zip(params).for_each(|(param, &shape)| this.shapes[param.index()] = shape);
    while std::mem::take(&mut this.changed) {
        this.region(Function::BODY);
    }
    this.shapes
}

impl Analysis<'_> {
    fn shape(&self, value: Value) -> Shape {
        self.shapes[value.index()]
    }

    fn widen(&mut self, params: &[Value], given: &[Value]) -> bool {
        params.iter().zip(given).fold(false, |changed, (param, &value)| {
            let shape = self.shape(*param).join(self.shape(value));
            changed | (std::mem::replace(&mut self.shapes[param.index()], shape) != shape)
        })
    }

    fn region(&mut self, region: RegionId) {
        let function = self.function;
        for &value in &function[region].nodes {
            let node = &function[value];
            if let Op::Loop { body, .. } = node.op {
                self.widen(&function[body].params, &node.args);
                deeper(|| self.region(body));
                self.changed |= self.widen(&function[body].params, function.loop_yields(body).1);
            } else if node.op.is_pure() {
                self.shapes[value.index()] = self.pure(value, node).unwrap_or(Shape::Varying);
            } else {
                node.op.regions().for_each(|inner| deeper(|| self.region(inner)));
            }
            for (index, result) in function.results(value).enumerate() {
                self.shapes[result.index()] = self.result(node, index);
            }
        }
    }

    fn result(&self, node: &Node, index: usize) -> Shape {
        let function = self.function;
        match node.op {
            Op::If { then, otherwise, .. } => {
                let sides = [then, otherwise].map(|region| self.shape(function[region].yields[index]));
                let agree = self.shape(node.args[0]).is_uniform() || sides.contains(&Shape::Undefined);
                if agree { sides[0].join(sides[1]) } else { Shape::Varying }
            }
            Op::Loop { body, .. } => match function.loop_yields(body) {
                (repeat, _, results) if self.shape(repeat).is_uniform() => {
                    self.shape(results[index]).join(Shape::Undefined)
                }
                _ => Shape::Varying,
            },
            Op::Load(_) if self.is_common(node) && self.shape(node.args[1]).is_uniform() => Shape::UNIFORM,
            Op::Ballot => Shape::UNIFORM,
            Op::Borrow if self.shape(node.args[1]).is_uniform() => Shape::UNIFORM,
            Op::Combine(Span::Cluster, _) if function.constant(node.args[1]) >= Some(self.context.lanes.into()) => {
                Shape::UNIFORM
            }
            _ => Shape::Varying,
        }
    }

    /// Whether the object of a pointer is the same memory in every lane.
    fn is_common(&self, node: &Node) -> bool {
        self.shape(node.args[0]).is_uniform() && !self.context.may_be_private(self.function, node.args[0])
    }

    fn pure(&self, value: Value, node: &Node) -> Option<Shape> {
        let shapes = node.args.iter().map(|&arg| self.shape(arg));
        let certainty = shapes.clone().map(Shape::certainty).min().unwrap_or(Certainty::Exact);
        let strides = || shapes.clone().map(Shape::stride).collect::<Option<smallvec::SmallVec<[_; 3]>>>();
        let (stride, own) = match node.op {
            Op::WorkItem(Query::GlobalId | Query::LocalId, dimension) => {
                ((usize::from(dimension) == self.context.axis).into(), certainty)
            }
            Op::WorkItem(Query::SubGroupLane, _) => (1, certainty),
            Op::ObjectOf => return Some(Shape::UNIFORM),
            Op::Address if self.is_common(node) => (strides()?[1].into(), certainty),
            Op::Address => (
                i64::from(strides()?[1]) + self.context.private(self.function.object(node.args[0])?)?.stride as i64,
                certainty,
            ),
            _ => linear_rule(self.function, value, &strides()?, self.context.lanes).map(|rule| (rule.0, rule.1))?,
        };
        let stride = if node.ty.scalar.is_wide() { i32::try_from(stride).ok()? } else { stride as i32 };
        Some(Shape::Linear(stride, certainty.min(own)))
    }
}
