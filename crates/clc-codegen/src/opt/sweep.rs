//! Removes what has no effect, in place.
//!
//! An unused result or loop parameter stays, but everything that flowed into it becomes undefined, so the next copy
//! of the function drops it.

use crate::ir::*;
use rustc_hash::FxHashMap;

fn has_effect(function: &Function, node: &Node) -> bool {
    match node.op {
        Op::Load(access) => access.volatile,
        // An endless loop is what its author wrote.
        Op::Loop { body, .. } => function.constant(function[body].yields[0]) == Some(1),
        Op::Host(_) | Op::Read(_) | Op::If { .. } | Op::Fresh(_) => false,
        Op::Ballot | Op::Borrow | Op::Combine(..) => false,
        op => !op.is_pure(),
    }
}

fn find_live(function: &Function) -> Vec<bool> {
    // The node that each needs beside its operands: that of a result or a parameter, or the one that holds it.
    let mut owners = vec![None; function.nodes.len()];
    let mut work = function[Function::BODY].yields.to_vec();
    function.walk(Function::BODY, &mut |value, node| {
        work.extend(has_effect(function, node).then_some(value));
        function.results(value).for_each(|result| owners[result.index()] = Some(value));
        for region in node.op.regions().map(|region| &function[region]) {
            region.nodes.iter().chain(&region.params).for_each(|inner| owners[inner.index()] = Some(value));
        }
    });
    let mut live = vec![false; function.nodes.len()];
    while let Some(value) = work.pop() {
        if std::mem::replace(&mut live[value.index()], true) {
            continue;
        }
        let (node, owner) = (&function[value], owners[value.index()]);
        work.extend(owner);
        match (node.op, owner.map(|owner| (owner, function[owner].op))) {
            (Op::Loop { body, .. }, _) => work.push(function[body].yields[0]),
            (Op::Param, Some((owner, Op::Loop { body, .. }))) => {
                let index = value.index() - function[body].params[0].index();
                work.extend([function[owner].args[index], function[body].yields[1 + index]]);
            }
            (Op::Result, Some((owner, op))) => {
                let from_end = owner.index() + function[owner].results as usize - value.index();
                work.extend(op.regions().filter_map(|region| function[region].yields.iter().nth_back(from_end)));
            }
            _ => work.extend_from_slice(&node.args),
        }
    }
    live
}

pub fn sweep(function: &mut Function) {
    let live = find_live(function);
    let mut undefined = FxHashMap::default();
    let mut forget = |function: &mut Function, value: Value| {
        let ty = function.ty(value);
        (!live[value.index()]).then(|| {
            *undefined.entry(ty).or_insert_with(|| {
                function.nodes.push(Node {
                    op: Op::Undef,
                    ty,
                    results: 0,
                    location: Location::default(),
                    args: Values::new(),
                });
                Value::new(function.nodes.len() - 1)
            })
        })
    };
    for value in (0..live.len()).filter(|&index| live[index]).map(Value::new) {
        for region in function[value].op.regions() {
            for (index, param) in function[region].params.clone().into_iter().enumerate() {
                if let Some(nothing) = forget(function, param) {
                    (function[value].args[index], function[region].yields[1 + index]) = (nothing, nothing);
                }
            }
            let first = function[region].yields.len() - function[value].results as usize;
            for (index, result) in function.results(value).enumerate() {
                if let Some(nothing) = forget(function, result) {
                    function[region].yields[first + index] = nothing;
                }
            }
        }
    }
    for region in &mut function.regions {
        region.nodes.retain(|value| live[value.index()] || matches!(function.nodes[value.index()].op, Op::Fresh(_)));
    }
}
