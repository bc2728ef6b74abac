//! Real calls. There is no recursion, so each function has fixed slots in the frame for its mask, its arguments and
//! its results. It is compiled once, for the most general shape that each argument has anywhere.

use super::*;
use crate::frame;
use crate::opt::calls::each_call;

#[derive(Default)]
pub struct Signature {
    mask: u64,
    params: Vec<(u64, Shape)>,
    results: Vec<u64>,
}

/// The shapes of every function's values, and its signature.
pub fn analyse(context: &Context, slots: &mut Bump) -> (Vec<Vec<Shape>>, Vec<Signature>) {
    let (functions, lanes) = (&context.module.functions, context.lanes);
    let mut given: Vec<_> =
        functions.iter().map(|function| vec![Shape::Undefined; function[Function::BODY].params.len()]).collect();
    let analyse = |(index, function): (usize, &Function)| {
        let shapes = shape::analyse(context, function, &given[index]);
        each_call(function, |callee, call| {
            given[callee.index()]
                .iter_mut()
                .zip(&call.args)
                .for_each(|(shape, arg)| *shape = shape.join(shapes[arg.index()]));
        });
        let Region { params, yields, .. } = &function[Function::BODY];
        let mut slot = |ty, shape| take_room(slots, held_as(ty, shape, lanes));
        let signature = Signature {
            mask: slot(Scalar::Bool.into(), Shape::Varying),
            params: params
                .iter()
                .zip(&given[index])
                .map(|(&param, &shape)| (slot(function.ty(param), shape), shape))
                .collect(),
            results: yields.iter().map(|&value| slot(function.ty(value), Shape::Varying)).collect(),
        };
        (shapes, signature)
    };
    let callers_first: Vec<_> = functions.iter().enumerate().rev().map(analyse).collect();
    callers_first.into_iter().rev().unzip()
}

/// The address of a function, from the frame's table of them.
pub fn entry(out: &mut NodeBuilder, table: Value, index: usize) -> Value {
    let entry = out.offset(table, 8 * index as i64);
    out.read(entry, Element::I64, 1)
}

impl Vectoriser<'_> {
    pub fn call(&mut self, value: Value, callee: FunctionId) -> Values {
        let signature = &self.signatures[callee.index()];
        for (&arg, &(slot, shape)) in self.function[value].args.iter().zip(&signature.params) {
            let form = self.held_like(arg, shape);
            self.put(slot, form);
        }
        if self.lanes > 1 {
            self.put(signature.mask, self.mask);
        }
        let table = self.word(frame::FUNCTIONS);
        let code = entry(&mut self.out, table, callee.index());
        // A tree of calls can run for ever without a loop.
        let is_stopped = if self.context.setting.stoppable { self.is_stopped() } else { self.out.boolean(false) };
        let goes_on = self.out.not(is_stopped);
        self.when(goes_on, false, |this| this.out.node(Op::Invoke { preserving: false }, &[code, this.frame], []));
        self.function
            .results(value)
            .zip(&signature.results)
            .map(|(result, &slot)| self.get(slot, self.held_type(result)))
            .collect()
    }

    pub fn callee(&mut self, signature: &Signature) {
        let body = &self.function[Function::BODY];
        if self.lanes > 1 {
            self.mask = self.get(signature.mask, self.out.ty(self.mask));
        }
        self.item.record = self.word(frame::RECORD);
        for (dimension, at) in (0..3).zip([0, 8, 16]) {
            let (global, group) = (self.word(frame::ITEM + at), self.word(frame::GROUP + at));
            let first = self.first_of_group(group, dimension);
            self.item.local[dimension] = self.out.binary(Binary::Sub, global, first);
            (self.item.global[dimension], self.item.group[dimension]) = (global, group);
        }
        for (&param, &(slot, _)) in body.params.iter().zip(&signature.params) {
            let form = self.get(slot, self.held_type(param));
            self.define(param, form);
        }
        self.region(Function::BODY);
        for (&value, &slot) in body.yields.iter().zip(&signature.results) {
            let form = self.vector(value);
            self.put(slot, form);
        }
    }
}
