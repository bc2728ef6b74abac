//! Writes IR in the terms of OpenCL C's scalar types, with operators. Lowering and the built-in library share it.

mod convert;
mod memory;
mod number;

pub use convert::Rounding;
pub use memory::Pointer;
pub use number::{Number, Operand};

use crate::ir::cfg::{self, Builder};
use crate::ir::{self, FunctionId, Inline, Op};
use cranecl_clc_frontend::types::Scalar;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::{RefCell, RefMut};
use std::rc::Rc;

/// The scalars that stand for one value of the language: a vector's lanes, say, or a pointer's object and offset.
pub type Parts<'e> = SmallVec<[Number<'e>; 4]>;

/// The module that several functions are written into.
#[derive(Default)]
pub struct Output {
    pub module: ir::Module,
    /// In a kernel's general form, the parameter that describes the whole range.
    pub whole: Option<usize>,
    /// By name and the type of the first parameter.
    routines: FxHashMap<(&'static str, Scalar), FunctionId>,
    /// The library's own objects, by name and element.
    objects: FxHashMap<(&'static str, Scalar), ir::ObjectId>,
}

/// A function of the library that is written at most once for each type, and then called.
pub struct Routine<'a> {
    pub name: &'static str,
    pub results: &'a [Scalar],
    pub inline: Inline,
}

#[derive(Clone, Copy)]
pub struct Variable {
    variable: cfg::Variable,
    ty: Scalar,
}

/// Writes one function.
pub struct Emitter {
    builder: RefCell<Builder>,
    params: Vec<Scalar>,
    output: Rc<RefCell<Output>>,
}

/// The IR type that holds a scalar. Narrow integers are extended, and a `half` is a `float` of the same value.
fn register(ty: Scalar) -> ir::Scalar {
    match ty {
        Scalar::Bool => ir::Scalar::Bool,
        Scalar::Long | Scalar::ULong => ir::Scalar::I64,
        Scalar::Half | Scalar::Float => ir::Scalar::F32,
        Scalar::Double => ir::Scalar::F64,
        _ => ir::Scalar::I32,
    }
}

pub fn registers(types: &[Scalar]) -> SmallVec<[ir::Scalar; 16]> {
    types.iter().map(|&ty| register(ty)).collect()
}

fn values(numbers: &[Number]) -> SmallVec<[ir::Value; 8]> {
    numbers.iter().map(|number| number.value).collect()
}

impl Emitter {
    pub fn new(output: Rc<RefCell<Output>>, name: &str, params: &[Scalar], results: &[Scalar]) -> Self {
        let builder = RefCell::new(Builder::new(name, &registers(params), &registers(results)));
        Self { builder, params: params.to_vec(), output }
    }

    pub fn finish(self) -> FunctionId {
        let function = self.builder.into_inner().finish();
        self.output.borrow_mut().module.add_function(function)
    }

    pub fn builder(&self) -> RefMut<'_, Builder> {
        self.builder.borrow_mut()
    }

    pub fn module(&self) -> RefMut<'_, ir::Module> {
        RefMut::map(self.output.borrow_mut(), |output| &mut output.module)
    }

    /// See [`Output::whole`].
    pub fn whole(&self) -> Option<usize> {
        self.output.borrow().whole
    }

    fn wrap(&self, value: ir::Value, ty: Scalar) -> Number<'_> {
        Number { emitter: self, value, ty }
    }

    pub fn params(&self) -> Parts<'_> {
        self.params.iter().enumerate().map(|(index, &ty)| self.wrap(self.builder().param(index), ty)).collect()
    }

    /// A constant of any type. An integer must fit, apart from its sign.
    pub fn int(&self, ty: Scalar, value: i64) -> Number<'_> {
        if ty.is_float() {
            return self.float(ty, value as f64);
        }
        let unused = 64 - ty.bits();
        let value = if ty.is_signed() { value << unused >> unused } else { value & (u64::MAX >> unused) as i64 };
        self.wrap(self.builder().int(register(ty), value), ty)
    }

    pub fn float(&self, ty: Scalar, value: f64) -> Number<'_> {
        self.wrap(self.builder().float(register(ty), value), ty)
    }

    pub fn truth(&self, value: bool) -> Number<'_> {
        self.int(Scalar::Bool, value.into())
    }

    pub fn op(&self, op: Op, operands: &[Number], ty: Scalar) -> Number<'_> {
        self.wrap(self.builder().op(op, &values(operands), register(ty)), ty)
    }

    pub fn node(&self, op: Op, operands: &[Number], types: &[Scalar]) -> Parts<'_> {
        let results = self.builder().node(op, &values(operands), &registers(types));
        results.into_iter().zip(types).map(|(value, &ty)| self.wrap(value, ty)).collect()
    }

    pub fn variable(&self, ty: Scalar) -> Variable {
        Variable { variable: self.builder().variable(register(ty)), ty }
    }

    pub fn variable_from(&self, first: Number) -> Variable {
        let variable = self.variable(first.ty);
        self.set(variable, first);
        variable
    }

    pub fn get(&self, variable: Variable) -> Number<'_> {
        self.wrap(self.builder().get(variable.variable), variable.ty)
    }

    pub fn set(&self, variable: Variable, number: Number) {
        self.builder().set(variable.variable, number.value);
    }

    pub fn forget(&self, variable: Variable) {
        self.builder().forget(variable.variable);
    }

    pub fn block(&self) -> cfg::Block {
        self.builder().block()
    }

    pub fn switch_to(&self, block: cfg::Block) {
        self.builder().switch_to(block);
    }

    pub fn jump(&self, to: cfg::Block) {
        self.builder().jump(to);
    }

    pub fn branch(&self, condition: Number, then: cfg::Block, otherwise: cfg::Block) {
        self.builder().branch(condition.value, then, otherwise);
    }

    pub fn ret(&self, results: &[Number]) {
        self.builder().ret(&values(results));
    }

    pub fn when(&self, condition: Number, then: impl FnOnce()) {
        let (inside, after) = (self.block(), self.block());
        self.branch(condition, inside, after);
        self.switch_to(inside);
        then();
        self.switch_to(after);
    }

    /// Runs one of two pieces of code, which give parts of the same types.
    pub fn choose<'e>(
        &'e self,
        condition: Number,
        then: impl FnOnce() -> Parts<'e>,
        otherwise: impl FnOnce() -> Parts<'e>,
    ) -> Parts<'e> {
        let (first, second, after) = (self.block(), self.block(), self.block());
        self.branch(condition, first, second);
        self.switch_to(first);
        let variables: SmallVec<[_; 4]> = then().into_iter().map(|part| self.variable_from(part)).collect();
        self.jump(after);
        self.switch_to(second);
        variables.iter().zip(otherwise()).for_each(|(&variable, part)| self.set(variable, part));
        self.switch_to(after);
        variables.into_iter().map(|variable| self.get(variable)).collect()
    }

    pub fn hint_rare(&self) {
        self.builder.borrow_mut().hint_rare();
    }

    /// `usual`, unless a condition that seldom holds calls for other code.
    pub fn unless_rarely<'e>(
        &'e self,
        usual: Parts<'e>,
        condition: Number,
        instead: impl FnOnce() -> Parts<'e>,
    ) -> Parts<'e> {
        let instead = || {
            self.hint_rare();
            instead()
        };
        self.choose(condition, instead, || usual)
    }

    /// `for (index = first; index < end; index += step) body(index)`.
    pub fn count<'e>(&'e self, first: Number<'e>, end: Number<'e>, step: Number<'e>, body: impl FnOnce(Number<'e>)) {
        let (counter, head, after) = (self.variable_from(first), self.block(), self.block());
        self.branch(first.lt(end), head, after);
        self.switch_to(head);
        let index = self.get(counter);
        body(index);
        let next = index + step;
        self.set(counter, next);
        self.branch(next.lt(end), head, after);
        self.switch_to(after);
    }

    /// Calls a routine, which `body` writes if this module lacks it.
    pub fn call(
        &self,
        routine: Routine,
        arguments: &[Number],
        body: impl for<'a> FnOnce(&[Number<'a>]) -> Parts<'a>,
    ) -> Parts<'_> {
        let key = (routine.name, arguments[0].ty);
        let known = self.output.borrow().routines.get(&key).copied();
        let function = known.unwrap_or_else(|| {
            let params: Vec<_> = arguments.iter().map(|argument| argument.ty).collect();
            let name = format!("{}.{}", routine.name, key.1.name());
            let callee = Self::new(self.output.clone(), &name, &params, routine.results);
            callee.builder().inline = routine.inline;
            callee.ret(&body(&callee.params()));
            let function = callee.finish();
            self.output.borrow_mut().routines.insert(key, function);
            function
        });
        self.node(Op::Call(function), arguments, routine.results)
    }

    /// Calls a pure function of the host, lane by lane.
    pub fn host(&self, function: ir::HostFunction, arguments: &[Number], result: Scalar) -> Number<'_> {
        let index = {
            let functions = &mut self.module().host_functions;
            functions.iter().position(|known| known.name == function.name).unwrap_or_else(|| {
                functions.push(function);
                functions.len() - 1
            })
        };
        self.op(Op::Host(index as u32), arguments, result)
    }
}
