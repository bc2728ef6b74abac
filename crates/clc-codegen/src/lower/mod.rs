//! The typed tree to IR.
//!
//! Every value becomes a list of scalars, as [`layout`] describes. Only what one kernel reaches is lowered.

mod expression;
mod function;
mod layout;
mod marks;
mod place;
mod statement;
mod table;

use crate::check::Checks;
use crate::emit::Output;
use crate::ir::{self, ObjectId, Storage};
use crate::program::{Linked, Symbol, Variables};
use crate::{Error, LinkError};
use cranecl_clc_frontend::tree::{FunctionId, GlobalId, Location};
use cranecl_clc_frontend::types::AddressSpace;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

/// What the functions of one kernel share.
struct Context<'p> {
    linked: &'p Linked,
    checks: Checks,
    output: Rc<RefCell<Output>>,
    functions: FxHashMap<Symbol<FunctionId>, (ir::FunctionId, function::Signature)>,
    globals: FxHashMap<Symbol<GlobalId>, ObjectId>,
    lines: RefCell<FxHashMap<(usize, Location), ir::Location>>,
    /// The first thing that could not be lowered.
    failure: RefCell<Option<String>>,
}

impl From<LinkError> for Error {
    fn from(error: LinkError) -> Self {
        Self::Internal(error.0)
    }
}

/// `whole` asks for the general form, and is the index of its last parameter.
pub fn kernel(
    linked: &Linked,
    variables: &Variables,
    kernel: Symbol<FunctionId>,
    whole: Option<usize>,
    checks: Checks,
) -> Result<ir::Module, Error> {
    let reached = linked.reached_from(&[kernel])?;
    let mut context = Context {
        linked,
        checks,
        output: Rc::default(),
        functions: FxHashMap::default(),
        globals: FxHashMap::default(),
        lines: RefCell::default(),
        failure: RefCell::default(),
    };
    context.output.borrow_mut().whole = whole;
    context.add_globals(variables, &reached.globals);
    for symbol in reached.functions {
        let lowered = function::lower(&context, symbol, symbol == kernel);
        context.functions.insert(symbol, lowered);
    }
    match context.failure.take() {
        Some(failure) => Err(Error::Internal(failure)),
        None => Ok(context.output.take().module),
    }
}

impl Context<'_> {
    /// The kernel gets all the program's variables, since it may be handed a pointer to any of them.
    fn add_globals(&mut self, variables: &Variables, reached: &[Symbol<GlobalId>]) {
        for (symbol, variable) in &variables.all {
            self.add_global(*symbol, Storage::Variable(variable.clone()));
        }
        for &symbol in reached.iter().filter(|&&symbol| self.linked.global(symbol).space == AddressSpace::Local) {
            let global = self.linked.global(symbol);
            let size = self.linked.unit(symbol).types.size(global.ty);
            self.add_global(symbol, Storage::Local { size, align: global.align });
        }
        let constants: Vec<_> = reached.iter().copied().filter(|symbol| !self.globals.contains_key(symbol)).collect();
        // Constants may point to one another, so all get an object before any gets its contents.
        constants.iter().for_each(|&symbol| self.add_global(symbol, Storage::Anywhere));
        for symbol in constants {
            let data = self.linked.data(symbol);
            cranecl_clc_frontend::headroom::before_taking(2 * data.bytes.len());
            let (mut bytes, mut pointers) = (data.bytes.clone(), Vec::new());
            for relocation in &data.relocations {
                bytes[relocation.offset as usize..][..8].copy_from_slice(&relocation.addend.to_le_bytes());
                pointers.push((relocation.offset, self.global(Symbol { id: relocation.target, ..symbol })));
            }
            let constant = ir::Constant { bytes: bytes.into(), align: self.linked.global(symbol).align, pointers };
            self.output.borrow_mut().module.objects[self.globals[&symbol].index()].storage =
                Storage::Constant(constant);
        }
    }

    fn add_global(&mut self, symbol: Symbol<GlobalId>, storage: Storage) {
        let global = self.linked.global(symbol);
        let element_size = layout::element_size(&self.linked.unit(symbol).types, global.ty);
        let object = ir::Object { name: global.name.clone(), element_size, storage };
        self.globals.insert(symbol, self.output.borrow_mut().module.add_object(object));
    }

    fn global(&self, symbol: Symbol<GlobalId>) -> ObjectId {
        let object = self.linked.resolve_global(symbol).ok().and_then(|symbol| self.globals.get(&symbol));
        object.copied().unwrap_or(ObjectId::ANYWHERE)
    }

    fn line(&self, unit: usize, location: Location) -> ir::Location {
        *self.lines.borrow_mut().entry((unit, location)).or_insert_with(|| {
            let name = self.linked.units()[unit].files.get(location.file as usize).map_or("", String::as_str);
            let module = &mut self.output.borrow_mut().module;
            let previous = module.lines.last().map(|line| &line.file).filter(|file| ***file == *name);
            let file = previous.cloned().unwrap_or_else(|| Arc::from(name));
            module.add_line(ir::SourceLine { file, line: location.line })
        })
    }
}
