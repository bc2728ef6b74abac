//! Passes over the calls that are left after inlining.

use super::rewrite::{Rewrite, Source};
use crate::ir::*;

/// Visits each call in a function.
pub fn each_call(function: &Function, mut visit: impl FnMut(FunctionId, &Node)) {
    function.walk(Function::BODY, &mut |_, node| {
        if let Op::Call(callee) = node.op {
            visit(callee, node);
        }
    });
}

/// Drops the functions that the kernel does not reach.
pub fn drop_unreached(functions: &mut Vec<Function>) {
    let mut reached = vec![false; functions.len() - 1];
    reached.push(true);
    for (index, function) in functions.iter().enumerate().rev() {
        if reached[index] {
            each_call(function, |callee, _| reached[callee.index()] = true);
        }
    }
    let renumbered: Vec<_> =
        reached.iter().scan(0, |next, &is| Some(std::mem::replace(next, *next + u32::from(is)))).collect();
    let mut reached = reached.into_iter();
    functions.retain(|_| reached.next() == Some(true));
    for node in functions.iter_mut().flat_map(|function| &mut function.nodes) {
        if let Op::Call(callee) = &mut node.op {
            callee.0 = renumbered[callee.index()];
        }
    }
}

/// Replaces each parameter for which every call gives the same constant. Afterwards a private object may be named in
/// several functions at once, so none may be promoted any more.
pub fn pass_constants(functions: &mut [Function]) {
    let mut given: Vec<Option<Vec<Option<Op>>>> = vec![None; functions.len()];
    for (index, function) in functions.iter_mut().enumerate().rev() {
        if let Some(constants) = given[index].take().filter(|constants| constants.iter().any(Option::is_some)) {
            let (mut out, mut source) = (NodeBuilder::like(function), Source::new(function));
            for (&param, constant) in function[Function::BODY].params.iter().zip(constants) {
                let copy = out.param(function.ty(param));
                source.set(&[param], &[constant.map_or(copy, |op| out.leaf(op, function.ty(param)))]);
            }
            let results = out.region(&mut source, Function::BODY);
            *function = out.finish(&results);
        }
        each_call(function, |callee, call| {
            let constants = call.args.iter().map(|&arg| Some(function[arg].op).filter(|op| op.is_constant()));
            let earlier = given[callee.index()].get_or_insert_with(|| constants.clone().collect());
            earlier.iter_mut().zip(constants).for_each(|(earlier, now)| *earlier = earlier.filter(|_| *earlier == now));
        });
    }
}

/// The first function that has more than `limit` nodes once the calls that reach a barrier are inlined.
pub fn find_too_large(functions: &[Function], limit: usize) -> Option<&Function> {
    // For each function so far, its nodes if it must be inlined.
    let mut sizes: Vec<Option<usize>> = Vec::with_capacity(functions.len());
    functions.iter().find(|function| {
        let (mut size, mut has_barrier) = (0usize, false);
        function.walk(Function::BODY, &mut |_, node| {
            let inlined = if let Op::Call(callee) = node.op { sizes[callee.index()] } else { None };
            size = size.saturating_add(inlined.unwrap_or(1));
            has_barrier |= node.op == Op::Barrier || inlined.is_some();
        });
        sizes.push(has_barrier.then_some(size));
        size > limit
    })
}
