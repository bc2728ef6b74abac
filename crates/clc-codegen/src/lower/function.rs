//! Functions, their parameters, and calls of them.

use super::place::Place;
use super::table::Table;
use super::{Context, layout};
use crate::emit::{Emitter, Number, Parts, Pointer, registers};
use crate::ir::cfg::Block;
use crate::ir::{self, Inline, Op, Storage};
use crate::program::Symbol;
use cranecl_clc_frontend::tree::{Body, ExprId, FunctionId, LocalId, Location, Unit};
use cranecl_clc_frontend::types::{AddressSpace, Scalar, Type};
use rustc_hash::FxHashMap;
use std::cell::{Cell, OnceCell, RefCell};

/// The parts of a function's parameters and result. A large result goes through a pointer after the parameters.
#[derive(Default)]
pub struct Signature {
    params: Vec<Scalar>,
    results: Vec<Scalar>,
}

/// Where `break` and `continue` go.
#[derive(Clone, Copy, Default)]
pub struct Exits {
    pub on_break: Option<Block>,
    pub on_continue: Option<Block>,
}

/// The place of a compound assignment, and what was read from it.
pub struct Modified<'e> {
    pub place: Place<'e>,
    pub ty: Type,
    pub old: Parts<'e>,
}

/// Lowers one function.
pub struct Lowering<'e> {
    pub context: &'e Context<'e>,
    pub unit: &'e Unit,
    pub unit_index: usize,
    pub body: &'e Body,
    pub emitter: &'e Emitter,
    pub locals: Vec<OnceCell<Place<'e>>>,
    /// The locals that are in private memory.
    pub private_objects: RefCell<FxHashMap<LocalId, ir::ObjectId>>,
    pub tables: RefCell<FxHashMap<LocalId, Table<'e>>>,
    pub labels: Vec<Block>,
    pub exits: Cell<Exits>,
    pub modified: RefCell<Vec<Modified<'e>>>,
    /// Where a large result goes.
    pub result: Option<Pointer<'e>>,
    /// How many statement expressions have been lowered.
    pub statement_expressions: Cell<usize>,
    location: Cell<Option<Location>>,
}

pub fn lower(context: &Context, symbol: Symbol<FunctionId>, is_entry: bool) -> (ir::FunctionId, Signature) {
    let (unit, function) = (context.linked.unit(symbol), context.linked.function(symbol));
    let body = function.body.as_ref().expect("only definitions are reached");
    let has_large_result = layout::is_large(&unit.types, function.result);
    let mut signature = Signature::default();
    if !is_entry {
        signature.params.extend(function.params.iter().flat_map(|param| layout::part_types(&unit.types, param.ty)));
        let home = if has_large_result { &mut signature.params } else { &mut signature.results };
        home.extend(layout::part_types(&unit.types, function.result));
    }
    let emitter = Emitter::new(context.output.clone(), &function.name, &signature.params, &signature.results);
    // An image's format is only a constant in the kernel itself.
    let takes_image = function.params.iter().any(|param| matches!(param.ty, Type::Image(..) | Type::Sampler));
    emitter.builder().inline = match &function.attributes {
        attributes if attributes.noinline => Inline::Never,
        attributes if attributes.always_inline || takes_image => Inline::Always,
        _ => Inline::Unspecified,
    };
    {
        let params = emitter.params();
        let lowering = Lowering {
            context,
            unit,
            unit_index: symbol.unit,
            body,
            emitter: &emitter,
            locals: vec![OnceCell::new(); body.locals.len()],
            labels: (0..body.label_count).map(|_| emitter.block()).collect(),
            private_objects: RefCell::default(),
            tables: RefCell::default(),
            exits: Cell::default(),
            modified: RefCell::default(),
            result: has_large_result.then(|| Pointer::from_parts(&params[params.len() - Pointer::PARTS.len()..])),
            statement_expressions: Cell::new(0),
            location: Cell::new(None),
        };
        lowering.locate(function.location);
        let mut rest = &params[..];
        for id in (0..function.params.len() as u32).map(LocalId) {
            if is_entry { lowering.receive_argument(id) } else { lowering.receive_parameter(id, &mut rest) }
        }
        body.unroll_hints.iter().for_each(|&(label, hint)| lowering.hint_unroll(lowering.label(label), Some(hint)));
        lowering.statements(&body.statements);
        lowering.finish_tables();
    }
    (emitter.finish(), signature)
}

impl<'e> Lowering<'e> {
    fn receive_parameter(&self, id: LocalId, rest: &mut &[Number<'e>]) {
        let ty = self.body[id].ty;
        let parts;
        (parts, *rest) = rest.split_at(layout::part_types(&self.unit.types, ty).len());
        if layout::is_large(&self.unit.types, ty) {
            self.locals[id.0 as usize].get_or_init(|| Place::Memory(Pointer::from_parts(parts)));
        } else {
            self.write(self.local(id), ty, parts);
        }
    }

    /// Reads a parameter of the kernel that is launched.
    fn receive_argument(&self, id: LocalId) {
        let (local, types, index) = (&self.body[id], &self.unit.types, id.0 as usize);
        let scalars = |offset: u64, ty: Scalar, count: usize| -> Parts {
            (0..count as u64).map(|lane| self.emitter.argument(index, offset + lane * ty.size(), ty)).collect()
        };
        let memory = |element_size: u64| {
            self.emitter.pointer_to(self.emitter.new_object(&local.name, element_size, Storage::Argument(index)))
        };
        let part_types = layout::part_types(types, local.ty);
        let parts = match local.ty {
            Type::Pointer(pointer) => {
                let start = memory(types.size(types[pointer].ty).max(1));
                let has_offset = self.emitter.whole().is_some() && types[pointer].space != AddressSpace::Local;
                if has_offset { start.step(self.emitter.argument(index, 0, Scalar::Long), 1) } else { start }.parts()
            }
            Type::Image(..) => {
                [memory(1).object].into_iter().chain(scalars(0, Scalar::UInt, part_types.len() - 1)).collect()
            }
            Type::Record(_) => {
                let start = self.address(self.local(id));
                for run in
                    layout::runs(types, local.ty, LARGEST_ARGUMENT).unwrap_or_else(|| self.fail("a huge argument"))
                {
                    start.skip(run.offset).store(&scalars(run.offset, run.ty, run.count));
                }
                return;
            }
            _ => scalars(0, part_types[0], part_types.len()),
        };
        self.write(self.local(id), local.ty, &parts);
    }

    pub fn call(&self, id: FunctionId, arguments: &[ExprId], result: Type, location: Location) -> Parts<'e> {
        let types = &self.unit.types;
        let mut operands = Parts::new();
        for &argument in arguments {
            let (ty, parts) = (self.unit[argument].ty, self.value(argument));
            if layout::is_large(types, ty) {
                let copy = self.temporary(ty);
                self.write(&Place::Memory(copy), ty, &parts);
                operands.extend(copy.parts());
            } else {
                operands.extend(parts);
            }
        }
        let large_result = layout::is_large(types, result).then(|| self.temporary(result).parts());
        operands.extend(large_result.iter().flatten().copied());
        let results = if large_result.is_some() { Default::default() } else { layout::part_types(types, result) };
        let params: Vec<_> = operands.iter().map(|operand| operand.ty).collect();

        let symbol = self.context.linked.resolve_function(Symbol { unit: self.unit_index, id }).ok();
        self.locate(location);
        match symbol.and_then(|symbol| self.context.functions.get(&symbol)) {
            Some((callee, signature))
                if registers(&signature.params) == registers(&params)
                    && registers(&signature.results) == registers(&results) =>
            {
                let results = self.emitter.node(Op::Call(*callee), &operands, &results);
                large_result.unwrap_or(results)
            }
            _ => {
                self.fail::<()>(&format!("a call of '{}', which is defined with other types", self.unit[id].name));
                self.zero(result)
            }
        }
    }

    /// Gives the nodes to come this line.
    pub fn locate(&self, location: Location) {
        if self.location.replace(Some(location)) != Some(location) {
            self.emitter.builder().location = self.context.line(self.unit_index, location);
        }
    }

    /// Fails the whole kernel, and gives a value with which lowering can go on meanwhile.
    pub fn fail<T: Default>(&self, what: &str) -> T {
        let line = self.location.get().unwrap_or_default().line;
        self.context.failure.borrow_mut().get_or_insert_with(|| format!("cannot compile {what}, on line {line}"));
        T::default()
    }
}

/// In scalars. It is far more than a device lets a kernel take.
const LARGEST_ARGUMENT: usize = 1 << 20;
