//! Declarations of typedefs and variables.

use super::declarator::Declared;
use super::specifiers::Base;
use super::{Checker, Meaning, Qualified};
use crate::limits;
use crate::session::{Checked, Reported};
use crate::syntax::ast;
use crate::token::{Qualifier, Token};
use crate::tree::*;
use crate::types::{AddressSpace, Pointee, Type};

impl Checker<'_, '_> {
    pub(super) fn declaration(&mut self, declaration: &ast::Declaration, output: &mut Vec<Stmt>) {
        let base = self.specifiers(declaration.specifiers, declaration.declarators.is_empty());
        for &(declarator, init) in declaration.declarators {
            let Some(name) = declarator.name() else { continue };
            let outcome = self.at(name.pos, |this| {
                let base = base.as_ref().map_err(|_| Reported)?;
                let declared = this.declarator(base, declarator)?;
                match (base.storage == Some(Qualifier::Typedef), declared.parameters.is_some(), init) {
                    (false, false, _) => this.variable(base, name, &declared, init, output),
                    (_, _, Some(_)) => this.fail("only a variable can have an initialiser"),
                    (true, true, _) => this.fail("function types are not allowed in OpenCL C"),
                    (true, false, _) => this.declare_typedef(name, &declared),
                    (false, true, _) => this.declare_function(base, name, &declared, false).map(drop),
                }
            });
            if outcome.is_err() {
                self.poison(name);
            }
        }
    }

    pub(super) fn poison(&mut self, name: Token) {
        if self.names.get_here(name.symbol).is_none() {
            self.names.declare(name.symbol, (Meaning::Poisoned, name.pos));
        }
    }

    /// Gives a name its meaning in the innermost scope.
    pub(super) fn declare(&mut self, name: Token, meaning: Meaning) -> Checked<()> {
        if let Some((old, pos)) = self.names.get_here(name.symbol) {
            let is_compatible = match (old, meaning) {
                (Meaning::Poisoned, _) | (Meaning::Function, Meaning::Function) => true,
                (Meaning::Typedef(old), Meaning::Typedef(new)) => old.ty == new.ty && old.space == new.space,
                (Meaning::Global(old, _), Meaning::Global(new, _)) => old == new,
                _ => false,
            };
            if !is_compatible {
                return Err(self.conflict("redefinition of", name, pos));
            }
        }
        self.names.declare(name.symbol, (meaning, name.pos));
        Ok(())
    }

    fn declare_typedef(&mut self, name: Token, declared: &Declared) -> Checked<()> {
        if let Type::Record(id) = declared.ty.ty
            && self.unit.types[id].name.is_empty()
        {
            self.unit.types[id].name = self.text(name.symbol).into();
        }
        let align = declared.requests.align.or(declared.ty.align);
        self.declare(name, Meaning::Typedef(Qualified { align, ..declared.ty }))
    }

    fn variable(
        &mut self,
        base: &Base,
        name: Token,
        declared: &Declared,
        init: Option<&ast::Expr>,
        output: &mut Vec<Stmt>,
    ) -> Checked<()> {
        let mut object = declared.ty.in_space(AddressSpace::Private);
        object.space = self.variable_space(base, declared.ty)?;
        let element = self.innermost(object.ty);
        self.require_half(element)?;
        if base.storage != Some(Qualifier::Extern) || init.is_some() {
            self.complete_size(element, "the variable")?;
        }
        if matches!(element, Type::Image(..)) {
            return self.fail("an image can only be a parameter");
        }
        if element == Type::Event && object.space != AddressSpace::Private {
            return self.fail("an event can only be in private memory");
        }
        if base.is_kernel || base.is_inline {
            return self.fail("only a function can be 'kernel' or 'inline'");
        }
        let align = self.align_of(declared.ty).max(declared.requests.align.unwrap_or(1).into());
        if matches!(object.space, AddressSpace::Constant | AddressSpace::Global) {
            return self.global_variable(base, name, object, align, init);
        }
        if init.is_none() {
            self.complete_size(object.ty, "the variable")?;
        } else if object.space == AddressSpace::Local {
            return self.fail("a __local variable cannot have an initialiser");
        }
        let id = self.add_local(self.text(name.symbol), object, align);
        self.declare(name, Meaning::Local(id, object))?;
        let init = init.map(|init| self.initializer(object.ty, init)).transpose()?.map(|(init, ty)| {
            if ty != object.ty {
                self.function.body[id].ty = ty;
                self.names.declare(name.symbol, (Meaning::Local(id, Pointee { ty, ..object }), name.pos));
            }
            init
        });
        if let Some(Init::Value(value)) = init
            && object.is_const
            && !object.is_volatile
        {
            self.function.values[id.0 as usize] = self.number(value);
        }
        output.push(Stmt::Declare(id, init));
        Ok(())
    }

    fn variable_space(&self, base: &Base, ty: Qualified) -> Checked<AddressSpace> {
        use AddressSpace::*;
        let is_static = self.names.at_file_scope() || base.storage.is_some();
        let has_globals = || self.session.has_modern("__opencl_c_program_scope_global_variables");
        match ty.space {
            Some(Constant) => Ok(Constant),
            None if is_static && ty.ty == Type::Sampler && ty.is_const => Ok(Constant),
            _ if is_static && ty.ty == Type::Sampler => self.fail("a sampler here must be 'const' or '__constant'"),
            None | Some(Global) if is_static && has_globals() => Ok(Global),
            _ if is_static && has_globals() => {
                self.fail("a program-scope or static variable must be __global or __constant")
            }
            _ if is_static => self.fail("a program-scope or static variable must be in the __constant address space"),
            None | Some(Private) => Ok(Private),
            Some(Local) if self.function.is_kernel => Ok(Local),
            Some(Local) => self.fail("only a kernel can declare a __local variable"),
            Some(space) => self.fail(format!("a variable in a function cannot be in {} memory", space.name())),
        }
    }

    pub(super) fn add_local(&mut self, name: &str, object: Pointee, align: u64) -> LocalId {
        let Pointee { ty, space, is_volatile, .. } = object;
        let location = self.location();
        let local = Local { name: name.into(), ty, space, align, address_taken: false, is_volatile, location };
        self.function.body.locals.push(local);
        self.function.values.push(None);
        LocalId(self.function.values.len() as u32 - 1)
    }

    pub(super) fn add_global(&mut self, name: &str, object: Pointee, align: u64, linkage: Linkage) -> GlobalId {
        let (Pointee { ty, space, .. }, location) = (object, self.location());
        self.unit.globals.push(Global { name: name.into(), ty, space, align, linkage, data: None, location });
        GlobalId(self.unit.globals.len() as u32 - 1)
    }

    fn global_variable(
        &mut self,
        base: &Base,
        name: Token,
        mut object: Pointee,
        align: u64,
        init: Option<&ast::Expr>,
    ) -> Checked<()> {
        let is_extern = base.storage == Some(Qualifier::Extern);
        let has_linkage = is_extern || self.names.at_file_scope();
        let is_external = has_linkage && base.storage != Some(Qualifier::Static) && object.ty != Type::Sampler;
        let previous = self.globals.get(&name.symbol).copied().filter(|_| has_linkage);
        let id = match previous {
            Some((id, pos)) => {
                let old = &self.unit[id];
                let merged = self.composite(old.ty, object.ty).filter(|_| old.space == object.space);
                object.ty = merged.ok_or_else(|| self.conflict("conflicting types for", name, pos))?;
                if init.is_some() && self.initialized.contains(&id) {
                    return Err(self.conflict("redefinition of", name, pos));
                }
                id
            }
            None => {
                let linkage = if is_external { Linkage::External } else { Linkage::Internal };
                self.add_global(self.text(name.symbol), object, align, linkage)
            }
        };
        if has_linkage {
            self.globals.insert(name.symbol, (id, name.pos));
        }
        (self.unit[id].ty, self.unit[id].align) = (object.ty, self.unit[id].align.max(align));
        self.declare(name, Meaning::Global(id, object))?;
        match init {
            Some(init) => self.initialize_global(id, object, init),
            None if is_extern || self.unit[id].data.is_some() => Ok(()),
            None if object.space == AddressSpace::Constant => self.fail("a __constant variable needs an initialiser"),
            None => {
                self.unit[id].data = Some(self.zeroed(object.ty)?);
                Ok(())
            }
        }
    }

    /// The type that two declarations of one variable agree on.
    fn composite(&self, old: Type, new: Type) -> Option<Type> {
        let (Type::Array(a), Type::Array(b)) = (old, new) else { return (old == new).then_some(old) };
        let (a, b) = (self.unit.types[a], self.unit.types[b]);
        let agree = a.element == b.element && (a.len == b.len || a.len.is_none() || b.len.is_none());
        agree.then_some(if a.len.is_some() { old } else { new })
    }

    pub(super) fn initialize_global(&mut self, id: GlobalId, object: Pointee, init: &ast::Expr) -> Checked<()> {
        let (outer, exprs) = (std::mem::replace(&mut self.static_init, true), self.unit.exprs.len());
        let checked = self.initializer(object.ty, init);
        self.static_init = outer;
        let (init, ty) = checked?;
        let parts = match init {
            Init::Value(value) => {
                let is_fixed = (object.is_const || object.space == AddressSpace::Constant) && !object.is_volatile;
                self.global_values.extend(self.number(value).filter(|_| is_fixed).map(|number| (id, number)));
                vec![(0, value)]
            }
            Init::Parts(parts) => parts,
        };
        let data = self.constant_data(ty, parts)?;
        self.unit.exprs.truncate(exprs);
        self.initialized.insert(id);
        (self.unit[id].ty, self.unit[id].data) = (ty, Some(data));
        Ok(())
    }

    /// Room for a global.
    pub(super) fn zeroed(&mut self, ty: Type) -> Checked<Data> {
        let size = self.complete_size(ty, "the variable")?;
        self.reserve(size)?;
        Ok(Data { bytes: vec![0; size as usize], relocations: Vec::new() })
    }

    pub(super) fn reserve(&mut self, size: u64) -> Checked<()> {
        self.global_bytes += size;
        if self.global_bytes > limits::GLOBAL_BYTES {
            let message = format!("program-scope variables and strings exceed {} MiB", limits::GLOBAL_BYTES >> 20);
            return Err(self.session.fatal(self.pos, message));
        }
        crate::headroom::before_taking(size as usize);
        Ok(())
    }
}
