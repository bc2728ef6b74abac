//! Optimises the code of one work-item.

pub mod alias;
mod bounds;
pub mod calls;
mod forward;
pub mod interval;
mod promote;
pub mod rewrite;
mod rows;
mod simplify;
mod sweep;

pub use sweep::sweep;

use crate::Error;
use crate::facts::Facts;
use crate::ir::*;
use simplify::{Callee, FUNCTION_LIMIT, simplify};

/// How much time goes into optimising.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Only what the later passes need.
    None,
    /// Only what makes compiling quicker.
    Quick,
    Full,
}

pub struct Setting<'a> {
    pub effort: Effort,
    pub facts: Facts<'a>,
    /// Work-items run without regard to their groups, so only their global ids are known.
    pub without_groups: bool,
    /// A loop that is stopped goes on with values that the program never computed, so nothing can be proved.
    pub stoppable: bool,
    pub instrumented: Option<&'a crate::check::Instrumented>,
}

/// In builds with debug assertions, panics unless the functions are well formed.
pub fn check(pass: &str, functions: &[Function]) {
    if cfg!(debug_assertions)
        && let Err(error) = verify(functions)
    {
        panic!("after {pass}, {error}");
    }
}

pub fn optimise(source: &Module, setting: &Setting) -> Result<Module, Error> {
    check("lowering", &source.functions);
    if source.functions.len() > 1
        && let Some(function) = calls::find_too_large(&source.functions, FUNCTION_LIMIT)
    {
        return Err(Error::TooLarge { function: function.name.clone(), limit: FUNCTION_LIMIT });
    }
    let mut module = source.with_functions(Vec::new());
    let mut callees = vec![Callee::default(); source.functions.len()];
    for function in &source.functions {
        calls::each_call(function, |callee, _| callees[callee.index()].call_sites += 1);
    }
    for (index, function) in source.functions.iter().enumerate() {
        let function = optimise_function(&module, function, setting, &callees)?;
        callees[index].cost = function.costs()[Function::BODY.index()];
        callees[index].has_barrier = function.has(|op| op == Op::Barrier);
        module.functions.push(function);
    }
    calls::drop_unreached(&mut module.functions);
    check("simplifying", &module.functions);
    if setting.effort == Effort::None {
        return Ok(module);
    }
    calls::pass_constants(&mut module.functions);
    if setting.effort == Effort::Full {
        if !setting.stoppable {
            apply("proving bounds", &mut module, |module, function| bounds::prove(module, function, setting));
        }
        let aliases = alias::Aliases::new(&module, &setting.facts);
        apply("forwarding", &mut module, |_, function| forward::forward(function, &aliases));
        let axis = setting.facts.word(crate::frame::AXIS).unwrap_or(0) as usize;
        if rows::Rows::new(&module, &aliases, axis).are_present() {
            apply("unrolling rows", &mut module, |module, function| {
                rows::Rows::new(module, &aliases, axis).unroll(function)
            });
            apply("merging rows", &mut module, |module, function| {
                rows::Rows::new(module, &aliases, axis).merge(function)
            });
        }
    }
    Ok(module)
}

fn apply(name: &str, module: &mut Module, pass: impl Fn(&Module, &Function) -> Function) {
    module.functions = module.functions.iter().map(|function| pass(module, function)).collect();
    module.functions.iter_mut().for_each(sweep);
    check(name, &module.functions);
}

fn optimise_function(
    module: &Module,
    function: &Function,
    setting: &Setting,
    callees: &[Callee],
) -> Result<Function, Error> {
    let had_calls = setting.effort == Effort::Full && function.has(|op| matches!(op, Op::Call(_)));
    let mut function = simplify(module, function, setting, callees);
    if function.nodes.len() > FUNCTION_LIMIT {
        return Err(Error::TooLarge { function: function.name, limit: FUNCTION_LIMIT });
    }
    sweep(&mut function);
    if had_calls {
        // Only now is it clear which loops index arrays.
        function = simplify(module, &function, setting, callees);
        sweep(&mut function);
    }
    // Promoting an object may turn a pointer or a loop's bound that it held into a constant.
    let rounds = match setting.effort {
        Effort::None => 0,
        Effort::Quick => 1,
        Effort::Full => 4,
    };
    for _ in 0..rounds {
        let Some(promoted) = promote::promote(module, &function) else { break };
        function = promoted;
        sweep(&mut function);
        if setting.effort == Effort::Full {
            function = simplify(module, &function, setting, callees);
            sweep(&mut function);
        }
    }
    Ok(function)
}
