//! Resolves the names that units share.

use super::LinkError;
use crate::compile::MOST_PRIVATE_BYTES;
use cranecl_clc_frontend::tree::{Data, Function, FunctionId, Global, GlobalId, Linkage, Location, Unit};
use cranecl_clc_frontend::types::{AddressSpace, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// A function or a global of one of the units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol<Id> {
    pub unit: usize,
    pub id: Id,
}

#[derive(Default)]
pub struct Linked {
    units: Vec<Arc<Unit>>,
    functions: FxHashMap<String, Symbol<FunctionId>>,
    globals: FxHashMap<String, Symbol<GlobalId>>,
}

fn place(unit: &Unit, location: Location) -> String {
    format!("{}:{}", unit.files.get(location.file as usize).map_or("", String::as_str), location.line)
}

fn error(unit: &Unit, location: Location, message: String) -> LinkError {
    LinkError(format!("{}: error: {message}\n", place(unit, location)))
}

/// What a caller and a callee must agree on. Records and pointers have other indices in each unit.
fn passing(unit: &Unit, ty: Type) -> (Option<Type>, bool, u64) {
    let portable = match ty {
        Type::Pointer(_) | Type::Record(_) => None,
        Type::Scalar(element) | Type::Vector(element, _) if !element.is_float() && element.size() >= 4 => {
            Some(Type::with_lanes(element.signed(), ty.lanes()))
        }
        _ => Some(ty),
    };
    (portable, ty.is_pointer(), unit.types.size(ty))
}

fn signature<'a>(unit: &'a Unit, function: &'a Function) -> impl Iterator<Item = (Option<Type>, bool, u64)> + 'a {
    function.params.iter().map(|param| param.ty).chain([function.result]).map(|ty| passing(unit, ty))
}

impl Linked {
    pub fn new(units: Vec<Arc<Unit>>) -> Result<Self, LinkError> {
        let (mut functions, mut globals) = (FxHashMap::default(), FxHashMap::default());
        let mut defined = FxHashMap::default();
        // A lone unit has nothing to share.
        for (index, unit) in units.iter().enumerate().filter(|_| units.len() > 1) {
            let mut define = |name, location| match defined.insert(name, (unit, location)) {
                None => Ok(()),
                Some((other, first)) => {
                    let message = format!("'{name}' is defined twice: also at {}", place(other, first));
                    Err(error(unit, location, message))
                }
            };
            for (id, function) in (0..).zip(&unit.functions).filter(|(_, function)| function.body.is_some()) {
                let symbol = Symbol { unit: index, id: FunctionId(id) };
                if function.linkage == Linkage::External {
                    define(&function.symbol, function.location)?;
                    functions.insert(function.symbol.clone(), symbol);
                } else if function.linkage == Linkage::Inline {
                    functions.entry(function.symbol.clone()).or_insert(symbol);
                }
            }
            for (id, global) in (0..).zip(&unit.globals).filter(|(_, global)| global.data.is_some()) {
                let symbol = Symbol { unit: index, id: GlobalId(id) };
                if global.linkage == Linkage::External {
                    define(&global.name, global.location)?;
                    globals.insert(global.name.clone(), symbol);
                } else if global.linkage == Linkage::Inline {
                    globals.entry(global.name.clone()).or_insert(symbol);
                }
            }
        }
        Ok(Self { units, functions, globals })
    }

    pub fn units(&self) -> &[Arc<Unit>] {
        &self.units
    }

    pub fn unit<Id>(&self, symbol: Symbol<Id>) -> &Unit {
        &self.units[symbol.unit]
    }

    pub fn function(&self, symbol: Symbol<FunctionId>) -> &Function {
        &self.unit(symbol)[symbol.id]
    }

    pub fn global(&self, symbol: Symbol<GlobalId>) -> &Global {
        &self.unit(symbol)[symbol.id]
    }

    /// The first contents of a definition.
    pub fn data(&self, symbol: Symbol<GlobalId>) -> &Data {
        self.global(symbol).data.as_ref().expect("the global is a definition")
    }

    pub fn kernels(&self) -> Vec<Symbol<FunctionId>> {
        let all = self.units.iter().enumerate().flat_map(|(index, unit)| {
            (0..unit.functions.len() as u32).map(move |id| Symbol { unit: index, id: FunctionId(id) })
        });
        all.filter(|&symbol| self.function(symbol).is_kernel && self.function(symbol).body.is_some()).collect()
    }

    /// The definition of a function.
    pub fn resolve_function(&self, symbol: Symbol<FunctionId>) -> Result<Symbol<FunctionId>, LinkError> {
        let (unit, declared) = (self.unit(symbol), self.function(symbol));
        if declared.body.is_some() {
            return Ok(symbol);
        }
        let name = &declared.name;
        let Some(&found) = self.functions.get(&declared.symbol).filter(|_| declared.linkage != Linkage::Internal)
        else {
            return Err(error(unit, declared.location, format!("function '{name}' is called but never defined")));
        };
        let (home, defined) = (self.unit(found), self.function(found));
        if !signature(unit, declared).eq(signature(home, defined)) {
            let message = format!("function '{name}' is defined with other types at {}", place(home, defined.location));
            return Err(error(unit, declared.location, message));
        }
        Ok(found)
    }

    /// The definition of a global.
    pub fn resolve_global(&self, symbol: Symbol<GlobalId>) -> Result<Symbol<GlobalId>, LinkError> {
        let declared = self.global(symbol);
        let own = declared.data.is_some().then_some(symbol);
        if own.is_some() && declared.linkage != Linkage::Inline {
            return Ok(symbol);
        }
        let found = self.globals.get(&declared.name).copied().or(own);
        let is_local = |symbol| self.global(symbol).space == AddressSpace::Local;
        found.filter(|&found| is_local(found) == is_local(symbol)).ok_or_else(|| {
            let message = format!("variable '{}' is used but never defined", declared.name);
            error(self.unit(symbol), declared.location, message)
        })
    }

    /// Refuses a chain of calls that declares more private memory than a launch would allow.
    pub fn check_private_memory(&self, reached: &Reached) -> Result<(), LinkError> {
        let mut needs = FxHashMap::default();
        for &symbol in &reached.functions {
            let (unit, function) = (self.unit(symbol), self.function(symbol));
            let body = function.body.as_ref().expect("only definitions are reached");
            let mut needed = 0u64;
            for &id in &body.callees {
                needed = needed.max(needs[&self.resolve_function(Symbol { id, ..symbol })?]);
            }
            let privates = body.locals.iter().filter(|local| local.space == AddressSpace::Private);
            needed = privates.map(|local| unit.types.size(local.ty)).fold(needed, u64::saturating_add);
            if needed > MOST_PRIVATE_BYTES {
                let name = &function.name;
                let message = format!(
                    "function '{name}' needs {needed} bytes of private memory, and the limit is {MOST_PRIVATE_BYTES}"
                );
                return Err(error(unit, function.location, message));
            }
            needs.insert(symbol, needed);
        }
        Ok(())
    }

    /// The definitions that `roots` need, with callees before their callers.
    pub fn reached_from(&self, roots: &[Symbol<FunctionId>]) -> Result<Reached, LinkError> {
        let mut reached = Reached::default();
        let mut is_finished = FxHashMap::default();
        let mut globals = Vec::new();
        let mut stack: Vec<_> = roots.iter().map(|&root| (root, false)).collect();
        while let Some((symbol, is_leaving)) = stack.pop() {
            let function = self.function(symbol);
            match (is_leaving, is_finished.get(&symbol)) {
                (true, _) => reached.functions.push(symbol),
                (false, Some(true)) => continue,
                (false, Some(false)) => {
                    let message = format!("function '{}' calls itself, which OpenCL forbids", function.name);
                    return Err(error(self.unit(symbol), function.location, message));
                }
                (false, None) => {
                    stack.push((symbol, true));
                    let body = function.body.as_ref().expect("only definitions are visited");
                    for &id in &body.callees {
                        stack.push((self.resolve_function(Symbol { unit: symbol.unit, id })?, false));
                    }
                    globals.extend(body.globals.iter().map(|&id| Symbol { unit: symbol.unit, id }));
                }
            }
            is_finished.insert(symbol, is_leaving);
        }
        Ok(Reached { globals: self.globals_from(globals)?, ..reached })
    }

    /// The definitions of some globals, and of all that they point to.
    pub fn globals_from(&self, mut globals: Vec<Symbol<GlobalId>>) -> Result<Vec<Symbol<GlobalId>>, LinkError> {
        let (mut seen, mut reached) = (FxHashSet::default(), Vec::new());
        while let Some(symbol) = globals.pop() {
            let symbol = self.resolve_global(symbol)?;
            if seen.insert(symbol) {
                reached.push(symbol);
                let relocations = self.data(symbol).relocations.iter();
                globals.extend(relocations.map(|relocation| Symbol { id: relocation.target, ..symbol }));
            }
        }
        Ok(reached)
    }
}

#[derive(Default)]
pub struct Reached {
    pub functions: Vec<Symbol<FunctionId>>,
    pub globals: Vec<Symbol<GlobalId>>,
}
