//! Writes the text form.

use super::*;
use std::fmt::{Display, Formatter, Result};

impl Display for Type {
    fn fmt(&self, out: &mut Formatter) -> Result {
        out.write_str(self.scalar.name())?;
        if self.is_vector() { write!(out, "x{}", self.lanes) } else { Ok(()) }
    }
}

impl Display for Op {
    fn fmt(&self, out: &mut Formatter) -> Result {
        out.write_str(&spell(*self))
    }
}

/// A name as one word.
fn word(name: &str) -> String {
    if name.is_empty() { "_".into() } else { name.replace(char::is_whitespace, "_") }
}

impl Display for Module {
    fn fmt(&self, out: &mut Formatter) -> Result {
        for Parameter { memory, size, fixed } in &self.parameters {
            writeln!(out, "parameter {} {size} {fixed}", format!("{memory:?}").to_lowercase())?;
        }
        for object in &self.objects[1..] {
            write!(out, "object {} {} ", word(&object.name), object.element_size)?;
            match &object.storage {
                Storage::Anywhere => writeln!(out, "anywhere")?,
                Storage::Argument(index) => writeln!(out, "argument {index}")?,
                Storage::Private { size, align } => writeln!(out, "private {size} {align}")?,
                Storage::Local { size, align } => writeln!(out, "local {size} {align}")?,
                Storage::Variable(variable) => writeln!(out, "variable {}", variable.size)?,
                Storage::Constant(Constant { bytes, align, pointers }) => {
                    write!(out, "constant {align} (")?;
                    bytes.iter().try_for_each(|byte| write!(out, " {byte}"))?;
                    write!(out, " ) (")?;
                    pointers.iter().try_for_each(|(at, object)| write!(out, " {at} {}", object.0))?;
                    writeln!(out, " )")?;
                }
            }
        }
        self.functions.iter().try_for_each(|function| function.fmt(out))
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> Result {
        for pattern in &self.patterns {
            write!(out, "pattern (")?;
            pattern.iter().try_for_each(|lane| write!(out, " {lane}"))?;
            writeln!(out, " )")?;
        }
        write!(out, "function {}", word(&self.name))?;
        let mut printer = Printer { function: self, out, numbers: vec![usize::MAX; self.nodes.len()], next: 0 };
        printer.region(Self::BODY, 1)?;
        writeln!(out)
    }
}

struct Printer<'a, 'b> {
    function: &'a Function,
    out: &'a mut Formatter<'b>,
    /// Values are numbered in the order of the text.
    numbers: Vec<usize>,
    next: usize,
}

impl Printer<'_, '_> {
    fn define(&mut self, value: Value) -> Result {
        self.numbers[value.index()] = self.next;
        self.next += 1;
        write!(self.out, "v{}:{} ", self.numbers[value.index()], self.function.ty(value))
    }

    fn operands(&mut self, values: &[Value]) -> Result {
        values.iter().try_for_each(|&value| match &self.function[value] {
            node if node.op.is_constant() => write!(self.out, " {}:{}", node.op, node.ty),
            _ => write!(self.out, " v{}", self.numbers[value.index()]),
        })
    }

    fn indent(&mut self, depth: usize) -> Result {
        write!(self.out, "{:1$}", "", 2 * depth.min(40))
    }

    fn region(&mut self, region: RegionId, depth: usize) -> Result {
        let function = self.function;
        write!(self.out, " ( ")?;
        function[region].params.iter().try_for_each(|&param| self.define(param))?;
        writeln!(self.out, ") {{")?;
        for &value in &function[region].nodes {
            let node = &function[value];
            self.indent(depth)?;
            let defined: Values =
                if node.op.is_pure() { [value][..].into() } else { function.results(value).collect() };
            defined.iter().try_for_each(|&value| self.define(value))?;
            write!(self.out, "{}{}", if defined.is_empty() { "" } else { "= " }, node.op)?;
            self.operands(&node.args)?;
            node.op.regions().try_for_each(|inner| deeper(|| self.region(inner, depth + 1)))?;
            writeln!(self.out)?;
        }
        if !function[region].yields.is_empty() {
            self.indent(depth)?;
            write!(self.out, "yield")?;
            self.operands(&function[region].yields)?;
            writeln!(self.out)?;
        }
        self.indent(depth - 1)?;
        write!(self.out, "}}")
    }
}
