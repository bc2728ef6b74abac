//! Function declarations and definitions.

use super::declarator::Declared;
use super::specifiers::Base;
use super::statement::Jumps;
use super::{Checker, Meaning, Qualified};
use crate::diagnostics::Diagnostic;
use crate::limits;
use crate::literal::Number;
use crate::options::Version;
use crate::session::{Checked, Reported};
use crate::syntax::ast::{self, Declarator, Parameters};
use crate::token::{Qualifier, Token};
use crate::tree::*;
use crate::types::{AddressSpace, Type};
use rustc_hash::FxHashSet;

/// The function being defined. Outside functions it only collects temporaries, which are dropped.
#[derive(Default)]
pub struct State {
    pub id: Option<FunctionId>,
    pub is_kernel: bool,
    pub body: Body,
    /// The value of each local that is a scalar constant.
    pub values: Vec<Option<Number>>,
    pub named_globals: FxHashSet<GlobalId>,
    pub jumps: Jumps,
    pub has_return: bool,
    /// Whether a statement was lost to a syntax error, and with it perhaps some names.
    pub is_broken: bool,
}

/// The parameters' names and types inside the function.
type Formals = Vec<(Option<Token>, Qualified)>;

impl Checker<'_, '_> {
    /// A wrong parameter gets [`Type::Error`].
    fn parameters(&mut self, parameters: Parameters, is_kernel: bool) -> (Vec<Param>, Formals) {
        if parameters.variadic {
            self.session.error(self.pos, "functions with variable arguments are not allowed in OpenCL C");
        }
        let (mut params, mut formals) = (Vec::with_capacity(parameters.list.len()), Vec::new());
        for parameter in parameters.list {
            let name = parameter.declarator.name();
            let pos = name.map_or_else(|| ast::position(parameter.specifiers), |name| name.pos);
            let checked = self.at(pos, |this| this.parameter(parameter, parameters.list.len() == 1, is_kernel));
            let (formal, type_name) = checked.unwrap_or((Type::Error.into(), String::new()));
            if formal.ty == Type::Void {
                break;
            }
            let pointee = self.unit.types.pointee(formal.ty);
            let access = if let Type::Image(_, access) = formal.ty { Some(access) } else { None };
            let space = pointee.map(|it| it.space).or(access.map(|_| AddressSpace::Global));
            params.push(Param {
                name: name.map_or("", |name| self.text(name.symbol)).into(),
                ty: formal.ty,
                type_name,
                space: space.unwrap_or(AddressSpace::Private),
                access,
                is_const: pointee.is_some_and(|it| it.is_const || it.space == AddressSpace::Constant),
                is_volatile: pointee.is_some_and(|it| it.is_volatile),
                is_restrict: formal.is_restrict,
            });
            formals.push((name, formal));
        }
        (params, formals)
    }

    fn parameter(
        &mut self,
        parameter: &ast::Parameter,
        is_only: bool,
        is_kernel: bool,
    ) -> Checked<(Qualified, String)> {
        let base = self.specifiers(parameter.specifiers, false)?;
        let Declared { name, mut ty, parameters, .. } = self.declarator(&base, parameter.declarator)?;
        if parameters.is_some() || base.storage.is_some() {
            return self.fail("a parameter cannot be a function or have a storage class");
        }
        match ty.ty {
            Type::Void if is_only && name.is_none() => return Ok((ty, String::new())),
            Type::Void => return self.fail("a parameter cannot have the type 'void'"),
            Type::Array(id) => ty = self.pointer_to(Qualified { ty: self.unit.types[id].element, ..ty })?.into(),
            Type::Image(..) => ty.space = None,
            _ => self.require_half(ty.ty)?,
        }
        if ty.space.is_some_and(|space| space != AddressSpace::Private) {
            return self.fail("a parameter itself is always in private memory");
        }
        if !is_kernel {
            return Ok((ty, String::new()));
        }
        self.check_kernel_parameter(ty)?;
        let stars =
            parameter.declarator.chain().filter(|it| matches!(it, Declarator::Pointer(..) | Declarator::Array(..)));
        Ok((ty, self.written_type(parameter.specifiers, base.ty.ty) + &"*".repeat(stars.count())))
    }

    fn check_kernel_parameter(&self, ty: Qualified) -> Checked<()> {
        let (facts, is_old) = (self.facts(ty.ty), self.session.options.version < Version::V2_0);
        match self.unit.types.pointee(ty.ty) {
            Some(pointee) if matches!(pointee.space, AddressSpace::Private | AddressSpace::Generic) => {
                self.fail("a kernel's pointer parameter must point to __global, __constant or __local memory")
            }
            Some(pointee) if pointee.ty.is_pointer() && is_old => {
                self.fail("a kernel's parameter cannot be a pointer to a pointer before OpenCL C 2.0")
            }
            Some(_) => Ok(()),
            None if ty.is_address_sized => {
                self.fail("a kernel's parameter cannot be a size_t, ptrdiff_t, intptr_t or uintptr_t")
            }
            None if facts.has_bool => self.fail("a kernel's parameter cannot be or contain a 'bool'"),
            None if facts.has_pointer && is_old => {
                self.fail("a kernel's parameter cannot contain a pointer before OpenCL C 2.0")
            }
            None if matches!(ty.ty, Type::Event | Type::Atomic(_)) => {
                self.fail(format!("a kernel's parameter cannot have the type {}", self.show(ty.ty)))
            }
            None => Ok(()),
        }
    }

    pub(super) fn declare_function(
        &mut self,
        base: &Base,
        name: Token,
        declared: &Declared,
        defines: bool,
    ) -> Checked<(FunctionId, Formals)> {
        let Some(parameters) = declared.parameters else { return self.fail("only a function can have a body") };
        let (text, result) = (self.text(name.symbol), declared.ty.ty);
        let known = self.functions.get(&name.symbol).cloned().unwrap_or_default();
        let is_kernel = base.is_kernel || known.first().is_some_and(|&(id, _)| self.unit[id].is_kernel);
        let (params, formals) = self.parameters(parameters, is_kernel);
        self.require_half(result)?;
        match result {
            _ if is_kernel && result != Type::Void => return self.fail("a kernel must return 'void'"),
            _ if is_kernel && text == "main" => return self.fail("a kernel cannot be called 'main'"),
            Type::Array(_) | Type::Image(..) => {
                return self.fail(format!("a function cannot return {}", self.show(result)));
            }
            _ => self.declare(name, Meaning::Function)?,
        }
        let attributes = declared.requests.function.clone();
        let linkage = match base.storage {
            Some(Qualifier::Static) => Linkage::Internal,
            None if base.is_inline && !is_kernel => Linkage::Inline,
            _ => Linkage::External,
        };
        let mut symbol = String::from(text);
        if attributes.overloadable && !is_kernel {
            let types: Vec<_> = params.iter().map(|param| self.unit.types.name(param.ty)).collect();
            symbol = format!("{text}({})", types.join(", "));
        }
        let location = self.location();
        let new = Function {
            name: text.into(),
            symbol,
            result,
            params,
            is_kernel,
            linkage,
            attributes,
            body: None,
            location,
        };
        let is_same = |old: &Function| old.params.iter().map(|it| it.ty).eq(new.params.iter().map(|it| it.ty));
        let can_overload = |old: &Function| !is_kernel && (old.attributes.overloadable || new.attributes.overloadable);
        let same = known.iter().position(|&(id, _)| is_same(&self.unit[id]));
        let Some(index) = same.or_else(|| known.iter().position(|&(id, _)| !can_overload(&self.unit[id]))) else {
            if known.len() == limits::OVERLOADS {
                return self.fail(format!("'{text}' has more than {} overloads", limits::OVERLOADS));
            }
            let id = FunctionId(self.unit.functions.len() as u32);
            self.unit.functions.push(new);
            self.functions.entry(name.symbol).or_default().push((id, name.pos));
            return Ok((id, formals));
        };
        let (id, previous) = known[index];
        let old = &self.unit[id];
        if old.params.iter().chain(&new.params).any(|param| param.ty == Type::Error) {
            return Err(Reported);
        }
        if same.is_none() || old.result != result {
            return Err(self.conflict("conflicting types for", name, previous));
        }
        if defines && old.body.is_some() {
            return Err(self.conflict("redefinition of", name, previous));
        }
        merge(&mut self.unit[id], new, defines);
        Ok((id, formals))
    }

    pub(super) fn define_function(&mut self, head: &ast::Parameter, statements: &[&ast::Stmt]) -> Checked<()> {
        let (end, name) = (self.pos, head.declarator.name().ok_or(Reported)?);
        let declared = self.at(name.pos, |this| {
            let base = this.specifiers(head.specifiers, false)?;
            if base.storage == Some(Qualifier::Typedef) {
                return this.fail("a typedef cannot have a body");
            }
            let declared = this.declarator(&base, head.declarator)?;
            if declared.ty.ty != Type::Void {
                this.complete_size(declared.ty.ty, "the result")?;
            }
            this.declare_function(&base, name, &declared, true)
        });
        let (id, formals) = declared.inspect_err(|_| self.poison(name))?;
        self.function = State { id: Some(id), is_kernel: self.unit[id].is_kernel, ..State::default() };
        let statements = self.scoped(|this| {
            for (formal, ty) in formals {
                let declared = this.at(formal.unwrap_or(name).pos, |this| this.declare_parameter(formal, ty));
                formal.filter(|_| declared.is_err()).into_iter().for_each(|formal| this.poison(formal));
            }
            this.statements(statements)
        });
        self.check_jumps();
        let State { body, has_return, .. } = std::mem::take(&mut self.function);
        if !has_return && self.unit[id].result != Type::Void {
            self.session.warn(end, format!("'{}' has a result but no return statement", self.unit[id].name));
        }
        self.unit[id].body = Some(Body { statements, ..body });
        Ok(())
    }

    fn declare_parameter(&mut self, name: Option<Token>, ty: Qualified) -> Checked<()> {
        self.complete_size(ty.ty, "the parameter")?;
        let object = ty.in_space(AddressSpace::Private);
        let id = self.add_local(name.map_or("", |name| self.text(name.symbol)), object, self.align_of(ty));
        name.map_or(Ok(()), |name| self.declare(name, Meaning::Local(id, object)))
    }

    /// Reports each call that closes a cycle.
    pub(super) fn refuse_recursion(&self) {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            Waiting,
            Active,
            Done,
        }
        let mut visits = vec![Visit::Waiting; self.unit.functions.len()];
        let callees = |id: FunctionId| self.unit[id].body.as_ref().map_or(&[][..], |body| &body.callees).iter();
        let mut path = Vec::new();
        for root in (0..visits.len() as u32).map(FunctionId) {
            path.extend((visits[root.0 as usize] == Visit::Waiting).then(|| (root, callees(root))));
            while let Some((caller, rest)) = path.last_mut() {
                let next = rest.next();
                visits[caller.0 as usize] = if next.is_some() { Visit::Active } else { Visit::Done };
                match next.map(|&callee| (callee, visits[callee.0 as usize])) {
                    None => drop(path.pop()),
                    Some((callee, Visit::Waiting)) => path.push((callee, callees(callee))),
                    Some((callee, Visit::Active)) => {
                        let message = format!("this call of '{}' is recursive", self.unit[callee].name);
                        let error = Diagnostic::error(self.calls[&(*caller, callee)], message);
                        self.session.report(error.note("OpenCL C does not allow recursion"));
                    }
                    Some((_, Visit::Done)) => {}
                }
            }
        }
    }
}

/// Adds what a later declaration says about a function.
fn merge(old: &mut Function, new: Function, defines: bool) {
    if defines || new.is_kernel && !old.is_kernel {
        (old.params, old.location) = (new.params, new.location);
    }
    old.is_kernel |= new.is_kernel;
    // A header's inline definition is often repeated in several units, with or without a plain prototype.
    if old.linkage != Linkage::Internal && (defines || new.linkage == Linkage::Internal) {
        old.linkage = new.linkage;
    }
    let (old, new) = (&mut old.attributes, new.attributes);
    old.reqd_work_group_size = new.reqd_work_group_size.or(old.reqd_work_group_size);
    old.work_group_size_hint = new.work_group_size_hint.or(old.work_group_size_hint);
    old.sub_group_size = new.sub_group_size.or(old.sub_group_size);
    old.always_inline |= new.always_inline;
    old.noinline |= new.noinline;
    if !new.text.is_empty() {
        old.text = new.text;
    }
}
