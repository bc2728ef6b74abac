//! Checks that IR is well formed:
//!
//! - every operand is a constant, or a value in scope;
//! - every operation has the number and the types of operands and results that `Op` describes;
//! - both arms of an `If` yield its results, and a loop's body yields a `Bool`, its parameters and its results;
//! - a function calls only earlier ones, with their parameters and results.

use super::*;

struct Verifier<'a> {
    earlier: &'a [Function],
    function: &'a Function,
    in_scope: Vec<bool>,
}

/// The error names the function and the operation, and shows the function.
pub fn verify(functions: &[Function]) -> Result<(), String> {
    functions.iter().enumerate().try_for_each(|(index, function)| {
        let in_scope = function.nodes.iter().map(|node| node.op.is_constant()).collect();
        let mut verifier = Verifier { earlier: &functions[..index], function, in_scope };
        verifier.region(Function::BODY).map_err(|error| format!("in {}: {error}\n{function}", function.name))
    })
}

impl Verifier<'_> {
    fn check_scope(&self, values: &[Value]) -> bool {
        values.iter().all(|value| self.in_scope[value.index()])
    }

    fn region(&mut self, region: RegionId) -> Result<(), String> {
        let function = self.function;
        let mut defined = function[region].params.to_vec();
        defined.iter().for_each(|param| self.in_scope[param.index()] = true);
        for &value in &function[region].nodes {
            let node = &function[value];
            let (args, results) =
                (types(function, &node.args), types(function, &function.results(value).collect::<Values>()));
            let list = |types: &[Type]| types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
            if !self.check_scope(&node.args) {
                return Err(format!("an operand of {} is out of scope", node.op));
            }
            node.op.regions().try_for_each(|inner| deeper(|| self.region(inner)))?;
            if node.op.is_pure() && !is_valid_value(node.op, &args, node.ty) {
                return Err(format!("{} cannot make {} from ({})", node.op, node.ty, list(&args)));
            }
            if !node.op.is_pure() && !self.is_valid_statement(node.op, &args, &results) {
                return Err(format!("{} cannot make ({}) from ({})", node.op, list(&results), list(&args)));
            }
            for value in function.results(value).chain(node.op.is_pure().then_some(value)) {
                self.in_scope[value.index()] = true;
                defined.push(value);
            }
        }
        if !self.check_scope(&function[region].yields) {
            return Err("a yielded value is out of scope".into());
        }
        defined.iter().for_each(|value| self.in_scope[value.index()] = false);
        Ok(())
    }

    fn is_valid_statement(&self, op: Op, args: &[Type], results: &[Type]) -> bool {
        let [boolean, int, long] = [Scalar::Bool, Scalar::I32, Scalar::I64].map(Type::from);
        let yields = |region: RegionId| types(self.function, &self.function[region].yields);
        let elements =
            |element: Element, count: u8, lanes: u8| vec![element.scalar().lanes(lanes.into()); count.into()];
        let moves = |op: Op, given: &[Type], wanted: &[Type]| match op {
            Op::Load(_) | Op::Read(_) => given.is_empty() && results == wanted,
            _ => given == wanted && results.is_empty(),
        };
        let updates = |op: Atomic, operands: &[Type]| {
            matches!(results, [ty] if ty.scalar.is_integer()
                && operands == vec![*ty; 1 + usize::from(op == Atomic::CompareExchange)])
        };
        match (op, args) {
            (Op::Load(access) | Op::Store(access), [object, offset, rest @ ..]) => {
                [*object, *offset] == [int, long] && moves(op, rest, &elements(access.element, access.count, 1))
            }
            (Op::Read(transfer) | Op::Write(transfer), [address, mask, index, rest @ ..]) => {
                let is_indexed = index.scalar.is_integer() && index.lanes == mask.lanes;
                (*address, mask.scalar) == (long, Scalar::Bool)
                    && (is_indexed || matches!(transfer.spread, Spread::Stride(_)))
                    && moves(op, rest, &elements(transfer.element, transfer.count, mask.lanes))
            }
            (Op::Atomic(op, _), [object, offset, rest @ ..]) => [*object, *offset] == [int, long] && updates(op, rest),
            (Op::Update(op), [address, rest @ ..]) => *address == long && updates(op, rest),
            (Op::Fresh(_) | Op::Fence | Op::Barrier | Op::SubGroupBarrier, []) => results.is_empty(),
            (Op::Ballot, _) => args == [boolean] && results == [long],
            (Op::Borrow | Op::Combine(..), &[number, lane]) => number != boolean && lane == int && results == [number],
            (Op::Host(_) | Op::Print(_), _) => results.len() == 1,
            (Op::Probe(..), _) => true,
            (Op::Invoke { .. }, _) => args == [long, long] && results.is_empty(),
            (Op::Call(callee), _) => self.earlier.get(callee.index()).is_some_and(|callee| {
                let body = &callee[Function::BODY];
                args == types(callee, &body.params) && results == types(callee, &body.yields)
            }),
            (Op::If { then, otherwise, .. }, _) => {
                args == [boolean] && yields(then) == results && yields(otherwise) == results
            }
            (Op::Loop { body, .. }, _) => {
                types(self.function, &self.function[body].params) == args
                    && yields(body) == [&[boolean], args, results].concat()
            }
            _ => false,
        }
    }
}

fn types(function: &Function, values: &[Value]) -> Vec<Type> {
    values.iter().map(|&value| function.ty(value)).collect()
}

fn is_valid_value(op: Op, args: &[Type], ty: Type) -> bool {
    let [int, long] = [Scalar::I32, Scalar::I64].map(Type::from);
    let (mask, lane) = (ty.with(Scalar::Bool), Type::from(ty.scalar));
    let suits =
        |is_for_floats: bool, ty: Type| if is_for_floats { ty.scalar.is_float() } else { ty.scalar.is_integer() };
    match (op, args) {
        (Op::Unary(Unary::NearestHalf), &[a]) => a == ty && ty.scalar == Scalar::F32,
        (Op::Unary(op), &[a]) => a == ty && suits(!matches!(op, Unary::Clz | Unary::Popcount), ty),
        (Op::Binary(op), &[a, b]) => {
            let is_logical = ty == mask && matches!(op, Binary::And | Binary::Or | Binary::Xor);
            [a, b] == [ty; 2] && (is_logical || suits(op.name().starts_with('f'), ty))
        }
        (Op::Compare(op), &[a, b]) => a == b && a.with(Scalar::Bool) == ty && suits(op.name().starts_with('f'), a),
        (Op::Convert(op), &[a]) => a.lanes == ty.lanes && converts(op, a.scalar, ty.scalar),
        (Op::Fma, _) => args == [ty; 3] && ty.scalar.is_float(),
        (Op::Select, _) => args == [mask, ty, ty],
        (Op::WorkItem(_, dimension), []) => ty == long && dimension < 3,
        (Op::Argument { element, .. }, []) => ty == element.scalar().into(),
        (Op::Field(_, element), _) => args == [long] && ty == element.scalar().into(),
        (Op::Address, _) => args == [int, long] && ty == long,
        (Op::ObjectOf | Op::SpaceOf, _) => args == [long] && ty == int,
        (Op::OffsetOf, _) => args == [long] && ty == long,
        (Op::Splat, _) => args == [lane] && ty.is_vector(),
        (Op::Extract(index), &[a]) => ty == a.scalar.into() && index < a.lanes,
        (Op::Insert(index), _) => args == [ty, lane] && index < ty.lanes,
        (Op::Half { .. }, _) => args == [Type { lanes: ty.lanes * 2, ..ty }],
        (Op::Join, _) => args == [Type { lanes: ty.lanes / 2, ..ty }; 2],
        (Op::Shuffle(_), _) => args == [ty; 2],
        (Op::Any, &[a]) => a.scalar == Scalar::Bool && ty == Scalar::Bool.into(),
        (Op::Bits, &[a]) => a.scalar == Scalar::Bool && ty == long,
        _ => false,
    }
}

fn converts(op: Convert, from: Scalar, to: Scalar) -> bool {
    match op {
        Convert::SignExtend | Convert::ZeroExtend | Convert::ExtendSmall => (from, to) == (Scalar::I32, Scalar::I64),
        Convert::Narrow => (from, to) == (Scalar::I64, Scalar::I32),
        Convert::SignedToFloat | Convert::UnsignedToFloat => from.is_integer() && to.is_float(),
        Convert::FloatToSigned | Convert::FloatToUnsigned | Convert::Chop => from.is_float() && to.is_integer(),
        Convert::FromHalf => (from, to) == (Scalar::I32, Scalar::F32),
        Convert::ToHalf => (from, to) == (Scalar::F32, Scalar::I32),
        Convert::Resize => from.is_float() && to.is_float() && from != to,
        Convert::Bitcast => from.bits() == to.bits() && from != Scalar::Bool,
    }
}
