//! What the source proves about a program: which arguments its kernels leave alone, and whether it has variables.
//!
//! `const` proves nothing, since it can be cast away. A pointer is followed through arithmetic, casts, local variables
//! and calls, and any use of it but a load or a comparison counts as a write.

use crate::includes;
use cranecl_clc_frontend::tree::{Body, ExprId, ExprKind, FunctionId, Init, LocalId, Stmt, Unit};
use cranecl_clc_frontend::types::{Access, AddressSpace, Type};
use cranecl_clc_frontend::{self as frontend, Files};
use rustc_hash::{FxHashMap, FxHashSet};

/// A set of one function's parameters. Those that do not fit count as written.
type Parameters = u128;

fn only(index: usize) -> Parameters {
    Parameters::checked_shl(1, index as u32).unwrap_or(0)
}

#[derive(Clone, Default)]
pub struct Facts {
    /// For each kernel, the parameters that it cannot write through.
    unwritten: FxHashMap<String, Parameters>,
    /// In global memory, at program scope or `static`.
    pub has_variables: bool,
    /// Whether the rest holds for all of the program, on every platform.
    pub is_complete: bool,
}

impl Facts {
    /// `files` are the texts that it may include.
    pub fn of_source(text: &[u8], options: &str, embedded: &[(&str, &[u8])], files: &[&[u8]]) -> Self {
        let options = frontend::Options { no_warnings: true, ..includes::known_options(options) };
        let analyse = || {
            let source = frontend::Source { name: "", text };
            Some(Self::of(&frontend::compile(source, &options, &frontend::Target::FULL, &Files { embedded }).unit?))
        };
        let facts = includes::with_front_end(analyse).flatten().unwrap_or_default();
        let mut texts = embedded.iter().map(|(_, text)| text).chain(files).chain([&text]);
        if texts.any(|text| depends_on_platform(text)) {
            return Self { has_variables: facts.has_variables, ..Self::default() };
        }
        facts
    }

    fn of(unit: &Unit) -> Self {
        let mut known = FxHashMap::default();
        let kernels = (0..).map(FunctionId).zip(&unit.functions).filter(|(_, it)| it.is_kernel && it.body.is_some());
        let unwritten = kernels.map(|(id, kernel)| (kernel.name.clone(), !written(unit, id, &mut known))).collect();
        let has_variables = unit.globals.iter().any(|global| global.space == AddressSpace::Global);
        Self { unwritten, has_variables, is_complete: true }
    }

    pub fn of_linked<'a>(inputs: impl Iterator<Item = &'a Self>) -> Self {
        inputs.fold(Self { is_complete: true, ..Self::default() }, |mut all, input| {
            all.unwritten.extend(input.unwritten.clone());
            all.has_variables |= input.has_variables;
            all.is_complete &= input.is_complete;
            all
        })
    }

    pub fn may_write(&self, kernel: &str, argument: usize) -> bool {
        self.unwritten.get(kernel).is_none_or(|unwritten| unwritten & only(argument) == 0)
    }
}

/// Whether an `#if` on a platform's own macros chooses between more than pragmas, so that others see other code.
fn depends_on_platform(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text).replace("\r\n", "\n").replace('\r', "\n").replace("\\\n", "");
    let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim()).filter(|line| !line.is_empty());
    let directives: Vec<Vec<&str>> = lines
        .map(|line| line.strip_prefix('#').unwrap_or("").split(|it: char| !it.is_alphanumeric() && it != '_'))
        .map(|words| words.filter(|word| !word.is_empty()).collect())
        .collect();
    let starts_with = |words: &[&str], names: &[&str]| words.first().is_some_and(|first| names.contains(first));
    let defines = directives.iter().filter(|words| starts_with(words, &["define"]));
    let own: FxHashSet<_> = defines.filter_map(|words| words.get(1)).collect();
    let is_platforms = |name| {
        ["_", "cl_", "CL_", "FP_FAST", "POCL_"].iter().any(|start| str::starts_with(name, start))
            && !own.contains(&name)
    };
    // Going backwards: whether all from here to the `#endif` is harmless.
    let mut is_harmless = false;
    directives.iter().rev().any(|words| {
        let asks = starts_with(words, &["if", "ifdef", "ifndef", "elif"]) && words.iter().copied().any(is_platforms);
        let depends = asks && !is_harmless;
        is_harmless &= starts_with(words, &["pragma", "error", "warning", "else", "elif"]);
        is_harmless |= starts_with(words, &["endif"]);
        depends
    })
}

/// The parameters that a function may write through.
fn written(unit: &Unit, id: FunctionId, known: &mut FxHashMap<FunctionId, Parameters>) -> Parameters {
    let function = &unit[id];
    let (None, Some(body)) = (known.get(&id), &function.body) else { return known.get(&id).copied().unwrap_or(!0) };
    let mut walk = Walk { unit, body, known, origins: vec![0; body.locals.len()], written: 0 };
    for (index, param) in function.params.iter().enumerate() {
        match param.ty {
            Type::Pointer(_) => walk.assign(LocalId(index as u32), only(index)),
            Type::Image(_, Access::ReadOnly) => {}
            _ => walk.written |= only(index),
        }
    }
    let mut before = Vec::new();
    while before != walk.origins {
        before.clone_from(&walk.origins);
        walk.statements(&body.statements);
    }
    let written = walk.written;
    known.insert(id, written);
    written
}

struct Walk<'a> {
    unit: &'a Unit,
    body: &'a Body,
    known: &'a mut FxHashMap<FunctionId, Parameters>,
    /// For each local variable, the parameters that it may point into.
    origins: Vec<Parameters>,
    written: Parameters,
}

impl Walk<'_> {
    fn assign(&mut self, local: LocalId, origins: Parameters) {
        let is_followed = self.body[local].ty.is_pointer() && !self.body[local].address_taken;
        *if is_followed { &mut self.origins[local.0 as usize] } else { &mut self.written } |= origins;
    }

    /// Values that go where they are not followed.
    fn lose(&mut self, values: impl IntoIterator<Item = ExprId>) -> Parameters {
        values.into_iter().for_each(|value| self.written |= self.origins(value));
        0
    }

    fn initialise(&mut self, local: LocalId, init: &Init) {
        let origins = match init {
            Init::Value(value) => self.origins(*value),
            Init::Parts(parts) => self.lose(parts.iter().map(|(_, value)| *value)),
        };
        self.assign(local, origins);
    }

    fn statements(&mut self, statements: &[Stmt]) {
        for statement in statements {
            match statement {
                Stmt::Expr(value) => _ = self.origins(*value),
                Stmt::Declare(local, init) => init.iter().for_each(|init| self.initialise(*local, init)),
                Stmt::Block(body) => self.statements(body),
                Stmt::If { condition, then, otherwise } => {
                    self.origins(*condition);
                    self.statements(then);
                    self.statements(otherwise);
                }
                Stmt::Loop(it) => {
                    it.condition.iter().chain(&it.step).for_each(|&value| _ = self.origins(value));
                    self.statements(&it.body);
                }
                Stmt::Switch(it) => {
                    self.origins(it.value);
                    self.statements(&it.body);
                }
                Stmt::Return(value) => _ = self.lose(*value),
                Stmt::Label(_) | Stmt::Goto(_) | Stmt::Break | Stmt::Continue => {}
            }
        }
    }

    /// The parameters that a value may point into, or that a place may be in.
    fn origins(&mut self, id: ExprId) -> Parameters {
        use ExprKind::*;
        let unit = self.unit;
        let variable = |place: ExprId| if let Local(local) = unit[place].kind { Some(local) } else { None };
        let is_pointer = unit[id].ty.is_pointer();
        match unit[id].kind {
            Local(_) | Global(_) | Int(_) | Float(_) | Current => 0,
            Deref(inner) | Address(inner) | Field { base: inner, .. } | Swizzle { base: inner, .. } => {
                self.origins(inner)
            }
            Lane { base, index } | Offset { pointer: base, index, .. } => self.lose([index]) | self.origins(base),
            Temporary(local, ref init) => {
                self.initialise(local, init);
                self.written |= self.origins[local.0 as usize];
                0
            }
            // A pointer that is in memory was lost when it was stored.
            Load { place, .. } => {
                self.origins(place);
                variable(place).map_or(0, |local| self.origins[local.0 as usize])
            }
            Assign { place, value, .. } | Modify { place, value, .. } => {
                let Some(local) = variable(place) else { return self.lose([place, value]) };
                let origins = self.origins(value);
                self.assign(local, origins);
                self.origins[local.0 as usize]
            }
            Convert(inner) if is_pointer || matches!(unit[id].ty, Type::Void | Type::BOOL) => {
                self.origins(inner) * Parameters::from(is_pointer)
            }
            Compare(_, left, right) => {
                self.origins(left);
                self.origins(right);
                0
            }
            Conditional { condition, then, otherwise } | Select { condition, then, otherwise } => {
                self.lose([condition]) | self.origins(then) | self.origins(otherwise)
            }
            Comma(first, last) => {
                self.origins(first);
                self.origins(last)
            }
            Call(callee, ref arguments) => {
                let written = written(unit, callee, self.known);
                self.call(arguments, |index| !written & only(index) != 0)
            }
            Builtin(ref name, ref arguments) => self.call(arguments, |index| {
                ["vload", "prefetch", "atomic_load"].iter().any(|start| name.starts_with(start))
                    || (name.starts_with("async_work_group") && index == 1)
            }),
            Statements(ref statements, value) => {
                self.statements(statements);
                value.map_or(0, |value| self.origins(value))
            }
            Unary(_, it) | Convert(it) | Reinterpret(it) | Splat(it) | Shuffle { vector: it, .. } => self.lose([it]),
            Binary { left, right, .. } | And(left, right) | Or(left, right) | Distance { left, right, .. } => {
                self.lose([left, right])
            }
            Vector(ref parts) => self.lose(parts.iter().copied()),
        }
    }

    fn call(&mut self, arguments: &[ExprId], only_reads: impl Fn(usize) -> bool) -> Parameters {
        for (index, &argument) in arguments.iter().enumerate() {
            let origins = self.origins(argument);
            self.written |= if only_reads(index) { 0 } else { origins };
        }
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn may_write(before: &str, body: &str) -> bool {
        let text = format!("{before}\nkernel void k(global const int *p, global int *out, int n) {{ {body} }}");
        let facts = Facts::of_source(text.as_bytes(), "", &[], &[]);
        assert!(facts.is_complete || before.contains('#'), "{text}");
        facts.may_write("k", 0)
    }

    #[test]
    fn loads_are_told_from_all_that_may_write() {
        let helpers = "typedef global int *P; int get(P p) { return p[1]; } void set(P p) { *p = 1; }\n\
            P same(P p) { return p; } void elsewhere(global const int *p);";
        for body in [
            "*out = p[n] + vload4(0, p).y + get((P)p);",
            "for (global const int *q = n ? p : p + 1; q && q < p + n; q++) *out++ = *q;",
            "local int l[4]; async_work_group_copy(l, p, 4, 0);",
        ] {
            assert!(!may_write(helpers, body), "{body}");
        }
        for body in [
            "if (n == 7) ((P)p)[3] = 1;",
            "((global int4 *)p)->y++;",
            "set((P)p + 1);",
            "*same((P)p) = 1;",
            "elsewhere(p);",
            "*(P)(ulong)p = 1;",
            "P a = out, b = out; while (n--) { *b = 1; b = a; a = (P)p; }",
            "P a, *b = &a; a = (P)p; **b = 1;",
            "**(P *)&p = 1;",
            "union { global const int *c; P m; } u = {p}; *u.m = 1;",
            "P all[1]; all[0] = (P)p; *all[0] = 1;",
            "*(P){(P)p} = 1;",
            "out[p - out] = 1;",
            "atomic_inc((P)p);",
            "vstore2((int2)1, 0, (P)p);",
            "*({ (n, (P)p++); }) = 1;",
        ] {
            assert!(may_write(helpers, body), "{body}");
        }
    }

    #[test]
    fn nothing_is_proved_of_code_that_other_platforms_see_differently() {
        assert!(may_write("#if defined(A) || \\\r\n __NV_CL_C_VERSION\n#define W 1\n#endif", ""));
        assert!(may_write("#ifdef cl_khr_fp64\n#if 1\n#endif\n#define W\n#endif", ""));
        assert!(!may_write("#ifdef cl_khr_fp64\n#pragma A\n#elif cl_amd_fp64\n#pragma B\n#else\n#error\n#endif", ""));
        assert!(!may_write("#ifndef _GUARD\n#define _GUARD\nint f();\n#endif", ""));
    }
}
