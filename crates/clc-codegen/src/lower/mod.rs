//! The typed tree to IR.
//!
//! Every value becomes a list of scalars, as [`layout`] describes. Only what one kernel reaches is lowered.

mod expression;
mod function;
mod layout;
mod place;
mod statement;
mod table;

use crate::emit::Output;
use crate::ir::{self, ObjectId, Storage};
use crate::program::{Linked, Symbol};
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

pub fn kernel(linked: &Linked, kernel: Symbol<FunctionId>) -> Result<ir::Module, Error> {
    let reached = linked.reached_from(&[kernel])?;
    let mut context = Context {
        linked,
        output: Rc::default(),
        functions: FxHashMap::default(),
        globals: FxHashMap::default(),
        lines: RefCell::default(),
        failure: RefCell::default(),
    };
    context.add_globals(&reached.globals)?;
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
    fn add_globals(&mut self, symbols: &[Symbol<GlobalId>]) -> Result<(), Error> {
        let first = self.output.borrow().module.objects.len();
        self.globals.extend(symbols.iter().zip(first..).map(|(&symbol, index)| (symbol, ObjectId::new(index))));
        for &symbol in symbols {
            let global = self.linked.global(symbol);
            if global.space != AddressSpace::Constant {
                return Err(Error::Internal(format!("'{}' is a program-scope variable in global memory", global.name)));
            }
            let data = global.data.as_ref().expect("only definitions are reached");
            let (mut bytes, mut pointers) = (data.bytes.clone(), Vec::new());
            for relocation in &data.relocations {
                bytes[relocation.offset as usize..][..8].copy_from_slice(&relocation.addend.to_le_bytes());
                pointers.push((relocation.offset, self.global(Symbol { id: relocation.target, ..symbol })));
            }
            self.output.borrow_mut().module.add_object(ir::Object {
                name: global.name.clone(),
                element_size: layout::element_size(&self.linked.unit(symbol).types, global.ty),
                storage: Storage::Constant(ir::Constant { bytes: bytes.into(), align: global.align, pointers }),
            });
        }
        Ok(())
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
