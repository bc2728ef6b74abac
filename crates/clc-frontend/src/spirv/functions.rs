//! Functions, kernels and calls.

use super::memory::Access;
use super::{Entry, Id, Instruction, Read, Reader, Scope};
use crate::tree::{Attributes, ExprId, ExprKind, Function, FunctionId, Linkage, Param};
use crate::types::{AddressSpace, Scalar, Type};
use rustc_hash::FxHashSet;
use spirv::{ExecutionMode, FunctionControl, Op};

/// A function whose blocks are still to be read. A list of them is in the order of the unit's functions.
struct Declared<'i, 'm> {
    function: FunctionId,
    /// The id of each, and its pointer type if it is a pointer to something that is passed by value.
    params: Vec<(Id, Option<Type>)>,
    blocks: &'i [Instruction<'m>],
}

impl<'a> Reader<'a> {
    /// Reads everything from the first `OpFunction` on.
    pub(super) fn functions(&mut self, mut rest: &[Instruction<'a>]) -> Read<()> {
        let mut all = Vec::new();
        while let Some(mut first) = rest.split_off_first().copied() {
            self.begin(first)?;
            match first.op {
                Op::Function => {
                    let Some(end) = rest.iter().position(|it| it.op == Op::FunctionEnd) else { bail!("it has no end") };
                    self.declare_function(first, &rest[..end], &mut all)?;
                    (rest, self.line) = (&rest[end + 1..], None);
                }
                Op::Line | Op::NoLine => self.set_line(&mut first)?,
                op => {
                    let is_harmless = op == Op::Nop || op == Op::ExtInst && self.is_debug_information(first);
                    ensure!(is_harmless, "this instruction cannot stand between functions");
                }
            }
        }
        let unused = self.annotations.entry_points.values().flatten().map(|&(_, instruction)| instruction);
        if let Some(entry_point) = unused.min_by_key(|instruction| instruction.number) {
            self.begin(entry_point)?;
            bail!("the entry point is not a function");
        }
        self.name_kernels_for_linking()?;
        for declared in all.iter().filter(|declared| !declared.blocks.is_empty()) {
            self.define_function(declared.function, self.forwarded_to(declared, &all).unwrap_or(declared))?;
        }
        Ok(())
    }

    /// LLVM's translator makes each kernel a wrapper round a function. That function is read in its place, since a
    /// kernel is optimised knowing its arguments and a callee is not.
    fn forwarded_to<'d, 'i>(&self, kernel: &Declared, all: &'d [Declared<'i, 'a>]) -> Option<&'d Declared<'i, 'a>> {
        let [_, call, Instruction { op: Op::Return, .. }] = kernel.blocks else { return None };
        let (Op::FunctionCall, [_, _, callee, args @ ..]) = (call.op, call.rest) else { return None };
        let Entry::Function(callee, _) = *self.entries.get(callee)? else { return None };
        let (outer, inner, declared) = (&self.unit[kernel.function], &self.unit[callee], &all[callee.0 as usize]);
        let is_same = args.iter().eq(kernel.params.iter().map(|(id, _)| id))
            && outer.params.iter().map(|param| param.ty).eq(inner.params.iter().map(|param| param.ty));
        (outer.is_kernel && is_same && inner.result == Type::Void && !declared.blocks.is_empty()).then_some(declared)
    }

    /// `inside` is what stands between it and its `OpFunctionEnd`.
    fn declare_function<'i>(
        &mut self,
        head: Instruction,
        inside: &'i [Instruction<'a>],
        all: &mut Vec<Declared<'i, 'a>>,
    ) -> Read<()> {
        let &[_, id, control, signature] = head.rest else { bail!("it takes four operands") };
        let Entry::FunctionType(result, types) = self.entry(signature)? else { bail!("its type is not a function's") };
        let (start, blocks) = inside.split_at(inside.iter().position(|it| it.op == Op::Label).unwrap_or(inside.len()));
        let ids = start.iter().filter(|it| it.op == Op::FunctionParameter).filter_map(|it| it.rest.get(1).copied());
        let ids: Vec<_> = ids.collect();
        ensure!(ids.len() == types.len(), "it has {} parameters, and its type has {}", ids.len(), types.len());
        let params = ids.iter().zip(types.iter()).map(|(&id, &ty)| self.parameter(id, ty)).collect::<Read<Vec<_>>>()?;
        let by_value = |((&id, &ty), param): ((&Id, &Type), &Param)| (id, Some(ty).filter(|&ty| ty != param.ty));
        let sources: Vec<_> = ids.iter().zip(types.iter()).zip(&params).map(by_value).collect();
        let (symbol, linkage) = self.linkage(id)?;
        // `DontInline` is ignored: unoptimised modules have it on every function.
        let always_inline = FunctionControl::from_bits_retain(control).contains(FunctionControl::INLINE);
        let location = self.location();
        let new = |name: &str, params| Function {
            name: name.into(),
            symbol: symbol.clone(),
            result,
            params,
            is_kernel: false,
            linkage,
            attributes: Attributes { always_inline, ..Attributes::default() },
            body: None,
            location,
        };
        let first = FunctionId(self.unit.functions.len() as u32);
        self.define(id, Entry::Function(first, sources.iter().map(|(_, pointer)| pointer.is_some()).collect()))?;
        let mut functions = Vec::new();
        for (name, entry_point) in self.annotations.entry_points.remove(&id).unwrap_or_default() {
            self.begin(entry_point)?;
            self.spend(symbol.len() / 16 + params.iter().map(|param| 1 + param.name.len() / 16).sum::<usize>())?;
            ensure!(result == Type::Void && !blocks.is_empty(), "a kernel must have a body and no result");
            let mut kernel = Function { is_kernel: true, ..new(&name, params.clone()) };
            kernel.linkage = if functions.is_empty() { linkage } else { Linkage::Internal };
            self.describe_arguments(&mut kernel)?;
            self.apply_modes(id, &mut kernel.attributes)?;
            functions.push(kernel);
        }
        if functions.is_empty() {
            functions.push(new(&symbol, params));
        }
        for function in functions {
            all.push(Declared {
                function: FunctionId(self.unit.functions.len() as u32),
                params: sources.clone(),
                blocks,
            });
            self.unit.functions.push(function);
        }
        Ok(())
    }

    fn parameter(&mut self, id: Id, mut ty: Type) -> Read<Param> {
        let decorations = self.annotations.of(id);
        if decorations.is_by_value {
            ty = self.stored(self.pointee(ty)?.ty)?;
        }
        let pointee = self.unit.types.pointee(ty);
        let access = if let Type::Image(_, access) = ty { Some(access) } else { None };
        let space = pointee.map(|it| it.space).or(access.map(|_| AddressSpace::Global));
        let name = self.annotations.name_or_number(id);
        self.spend(name.len() / 16)?;
        Ok(Param {
            name,
            ty,
            type_name: String::new(),
            space: space.unwrap_or(AddressSpace::Private),
            access,
            is_const: pointee.is_some_and(|it| decorations.is_const || it.space == AddressSpace::Constant),
            is_volatile: pointee.is_some() && decorations.is_volatile,
            is_restrict: pointee.is_some() && decorations.is_restrict,
        })
    }

    /// Checks a kernel's parameters, and gives them the types and qualifiers of the source if the module has those.
    fn describe_arguments(&mut self, kernel: &mut Function) -> Read<()> {
        let list = |kind: &str| {
            let text = self.annotations.argument_lists.get(&format!("{kind}.{}", kernel.name))?;
            let items: Vec<_> = text.split_terminator(',').map(String::from).collect();
            Some(items).filter(|items| items.len() == kernel.params.len())
        };
        let (types, qualifiers) = (list("kernel_arg_type"), list("kernel_arg_type_qual"));
        for (index, param) in kernel.params.iter_mut().enumerate() {
            let is_allowed = match param.ty {
                Type::Pointer(_) => !matches!(param.space, AddressSpace::Private | AddressSpace::Generic),
                Type::Scalar(element) | Type::Vector(element, _) => element != Scalar::Bool,
                ty => matches!(ty, Type::Record(_) | Type::Image(..) | Type::Sampler),
            };
            ensure!(is_allowed, "a kernel's parameter cannot have the type {}", self.show(param.ty));
            param.type_name = types.as_ref().map_or_else(|| self.unqualified(param.ty), |types| types[index].clone());
            self.spend(param.type_name.len() / 16)?;
            if let Some(qualifiers) = &qualifiers {
                [param.is_const, param.is_volatile, param.is_restrict] =
                    ["const", "volatile", "restrict"].map(|word| qualifiers[index].contains(word));
            }
        }
        Ok(())
    }

    fn unqualified(&self, ty: Type) -> String {
        match ty {
            Type::Pointer(pointer) => self.unqualified(self.unit.types[pointer].ty) + "*",
            Type::Image(kind, _) => kind.name().into(),
            _ => self.unit.types.name(ty),
        }
    }

    fn apply_modes(&mut self, function: Id, attributes: &mut Attributes) -> Read<()> {
        for mut operands in self.annotations.modes.get(&function).cloned().unwrap_or_default() {
            self.begin(operands)?;
            let (mode, are_ids) = (operands.enumerant(ExecutionMode::from_u32)?, operands.op == Op::ExecutionModeId);
            let mut size = || {
                let word = operands.word()?;
                let size = if are_ids { self.known(word)? } else { word.into() };
                ensure!((1..=u32::MAX.into()).contains(&size), "a size cannot be {size}");
                Ok(size)
            };
            match mode {
                ExecutionMode::LocalSize | ExecutionMode::LocalSizeId => {
                    attributes.reqd_work_group_size = Some([size()?, size()?, size()?]);
                }
                ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId => {
                    attributes.work_group_size_hint = Some([size()?, size()?, size()?]);
                }
                ExecutionMode::SubgroupSize => match size()? {
                    size @ (1 | 2 | 4 | 8 | 16 | 32 | 64) => attributes.sub_group_size = Some(size as u8),
                    _ => bail!("a sub-group's size is a power of two up to 64"),
                },
                ExecutionMode::SubgroupsPerWorkgroup | ExecutionMode::SubgroupsPerWorkgroupId => {
                    attributes.sub_group_count = Some(size()? as u32);
                }
                // Nothing is contracted anyway.
                ExecutionMode::VecTypeHint | ExecutionMode::ContractionOff => {}
                _ => bail!("the mode {mode:?} is not supported"),
            }
        }
        Ok(())
    }

    /// Exports each kernel under its name, as OpenCL C does, unless the module has another use for that name.
    fn name_kernels_for_linking(&mut self) -> Read<()> {
        let functions = &mut self.unit.functions;
        let shared = functions.iter().filter(|function| function.linkage != Linkage::Internal);
        let (taken, mut names): (FxHashSet<_>, FxHashSet<_>) =
            (shared.map(|it| it.symbol.clone()).collect(), FxHashSet::default());
        for kernel in functions.iter_mut().filter(|function| function.is_kernel) {
            ensure!(names.insert(kernel.name.clone()), "two entry points are called {:?}", kernel.name);
            if kernel.linkage == Linkage::Internal && !taken.contains(&kernel.name) {
                (kernel.symbol, kernel.linkage) = (kernel.name.clone(), Linkage::External);
            }
        }
        Ok(())
    }

    fn define_function(&mut self, function: FunctionId, declared: &Declared) -> Read<()> {
        (self.scope, self.line) = (Scope::default(), Some(self.unit[function].location));
        self.begin(declared.blocks[0])?;
        for (index, &(id, pointer)) in declared.params.iter().enumerate() {
            let Param { name, ty, .. } = &self.unit[function].params[index];
            let local = self.local(name.clone(), *ty);
            self.define_in_function(
                id,
                pointer.map_or(Entry::Value(local), |pointer| Entry::Variable(pointer, local)),
            )?;
        }
        self.blocks(declared.blocks, self.unit[function].result)?;
        self.unit[function].body = Some(std::mem::take(&mut self.scope).body);
        Ok(())
    }

    pub(super) fn call(&mut self, operands: &mut Instruction) -> Read<ExprId> {
        let id = operands.word()?;
        let Entry::Function(callee, by_value) = self.entry(id)? else { bail!("%{id} is not a function") };
        let (given, wanted) = (operands.rest.len(), by_value.len());
        ensure!(given == wanted, "'{}' takes {wanted} arguments, not {given}", self.unit[callee].name);
        let mut args = Vec::new();
        for (index, &arg) in operands.rest.iter().enumerate() {
            let ty = self.unit[callee].params[index].ty;
            args.push(match by_value[index] {
                true => self.load(arg, ty, Access::UNALIGNED)?,
                false => self.value_of_type(arg, ty)?,
            });
        }
        self.scope.body.callees.extend(self.scope.callees.insert(callee).then_some(callee));
        Ok(self.add(ExprKind::Call(callee, args), self.unit[callee].result))
    }
}
