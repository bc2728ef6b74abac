//! Statements.

use super::attributes::Requests;
use super::convert::Purpose;
use super::{Checker, Operand};
use crate::arithmetic;
use crate::limits::CASE_RANGE;
use crate::names::Symbol;
use crate::session::{Checked, Reported};
use crate::source::Pos;
use crate::syntax::ast::{self, Specifier, StmtKind};
use crate::token::{Kind, Token, UNROLL_FULLY};
use crate::tree::*;
use crate::types::{Scalar, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use std::mem::{replace, take};

/// Where a function's jumps can go. A *region* is the function or a statement expression, numbered in source order.
#[derive(Default)]
pub struct Jumps {
    /// Each with its position and region, once it is defined.
    labels: FxHashMap<Symbol, (LabelId, Option<(Pos, u32)>)>,
    gotos: Vec<(Symbol, Pos, u32)>,
    region: u32,
    /// For each statement expression, the last region inside it.
    last_regions: Vec<u32>,
    switch: Option<Cases>,
    can_break: bool,
    can_continue: bool,
}

struct Cases {
    ty: Scalar,
    cases: Vec<(u64, LabelId)>,
    seen: FxHashSet<u64>,
    default: Option<LabelId>,
}

impl Checker<'_, '_> {
    pub(super) fn statements(&mut self, statements: &[&ast::Stmt]) -> Vec<Stmt> {
        let mut output = Vec::with_capacity(statements.len());
        statements.iter().for_each(|statement| self.statement(statement, &mut output));
        output
    }

    /// The body of a branch or a loop.
    fn body(&mut self, body: &ast::Stmt) -> Vec<Stmt> {
        self.scoped(|this| {
            if let StmtKind::Block(list) = body.kind { this.statements(list) } else { this.statements(&[body]) }
        })
    }

    pub(super) fn statement(&mut self, statement: &ast::Stmt, output: &mut Vec<Stmt>) {
        if !self.session.stopped()
            && let Ok(Some(checked)) = self.at(statement.pos, |this| this.check_statement(statement, output))
        {
            output.push(checked);
        }
    }

    fn check_statement(&mut self, statement: &ast::Stmt, output: &mut Vec<Stmt>) -> Checked<Option<Stmt>> {
        Ok(Some(match statement.kind {
            StmtKind::Empty => return Ok(None),
            StmtKind::Broken => {
                (self.function.is_broken, self.function.has_return) = (true, true);
                return Err(Reported);
            }
            StmtKind::Declaration(declaration) => {
                self.declaration(declaration, output);
                return Ok(None);
            }
            StmtKind::Assert(condition, message) => return self.static_assert(condition, message).map(|()| None),
            StmtKind::Function(head, body) => return self.define_function(head, body).map(|()| None),
            StmtKind::Expr(expr) => Stmt::Expr(self.discarded(expr)?),
            StmtKind::Block(_) => Stmt::Block(self.body(statement)),
            StmtKind::If(condition, then, otherwise) => {
                let (condition, then) = (self.test(condition), self.body(then));
                let otherwise = otherwise.map(|otherwise| self.body(otherwise)).unwrap_or_default();
                Stmt::If { condition: condition?, then, otherwise }
            }
            StmtKind::Loop(head, condition, body) => {
                self.scoped(|this| this.check_loop(head, condition, body, output))?
            }
            StmtKind::Switch(value, body) => self.switch(value, body)?,
            StmtKind::Label(name) => Stmt::Label(self.define_label(name)?),
            StmtKind::Case(first, last) => Stmt::Label(self.case(Some(first), last)?),
            StmtKind::Default => Stmt::Label(self.case(None, None)?),
            StmtKind::Goto(name) => {
                self.function.jumps.gotos.push((name, self.pos, self.function.jumps.region));
                Stmt::Goto(self.label(name).0)
            }
            StmtKind::Break if self.function.jumps.can_break => Stmt::Break,
            StmtKind::Break => return self.fail("'break' is not in a loop or a switch"),
            StmtKind::Continue if self.function.jumps.can_continue => Stmt::Continue,
            StmtKind::Continue => return self.fail("'continue' is not in a loop"),
            StmtKind::Return(value) => self.check_return(value, output)?,
        }))
    }

    fn static_assert(&mut self, condition: &ast::Expr, message: &[Token]) -> Checked<()> {
        if self.integer_constant(condition)? != 0 {
            return Ok(());
        }
        let message: String = message.iter().map(|part| format!(" {}", self.text(part.symbol))).collect();
        Err(self.session.error(condition.pos, format!("static assertion failed{message}")))
    }

    /// The condition of a branch or a loop.
    fn test(&mut self, condition: &ast::Expr) -> Checked<ExprId> {
        if let ast::ExprKind::Assign { op: None, .. } = condition.kind {
            self.session.warn(condition.pos, "an assignment is used as a condition; use '==', or add parentheses");
        }
        let value = self.value(condition)?;
        self.at(condition.pos, |this| this.truth(value))
    }

    fn check_return(&mut self, value: Option<&ast::Expr>, output: &mut Vec<Stmt>) -> Checked<Stmt> {
        self.function.has_return = true;
        let result = self.function.id.map_or(Type::Void, |id| self.unit[id].result);
        match value {
            None if result != Type::Void => self.fail(format!("this function must return {}", self.show(result))),
            None => Ok(Stmt::Return(None)),
            Some(value) if result != Type::Void => {
                Ok(Stmt::Return(Some(self.value_as(value, result, Purpose::Return)?)))
            }
            Some(value) => {
                let value = self.value(value)?;
                if self.ty(value) != Type::Void {
                    return self.fail("a 'void' function cannot return a value");
                }
                output.push(Stmt::Expr(value));
                Ok(Stmt::Return(None))
            }
        }
    }

    /// Checks something with other answers to whether `break` and `continue` are allowed.
    fn with_exits<T>(&mut self, can_break: bool, can_continue: bool, check: impl FnOnce(&mut Self) -> T) -> T {
        let jumps = &mut self.function.jumps;
        let outer = (replace(&mut jumps.can_break, can_break), replace(&mut jumps.can_continue, can_continue));
        let result = check(self);
        (self.function.jumps.can_break, self.function.jumps.can_continue) = outer;
        result
    }

    fn check_loop(
        &mut self,
        head: &ast::LoopHead,
        condition: Option<&ast::Expr>,
        body: &ast::Stmt,
        output: &mut Vec<Stmt>,
    ) -> Checked<Stmt> {
        let unroll = match head.keyword.symbol.0 {
            0 => None,
            UNROLL_FULLY => Some(Unroll::Full),
            count => Some(Unroll::By(count)),
        };
        let mut requests = Requests { unroll, ..Requests::default() };
        for specifier in head.attributes {
            let Specifier::Attributes(list) = specifier else { return self.fail("only attributes can precede a loop") };
            self.attributes(list, &mut requests);
        }
        head.start.into_iter().for_each(|start| self.statement(start, output));
        let (condition, step) = self.with_exits(false, false, |this| {
            (condition.map(|it| this.test(it)).transpose(), head.step.map(|it| this.discarded(it)).transpose())
        });
        let body = self.with_exits(true, true, |this| this.body(body));
        let (test_first, unroll, location) = (head.keyword.kind != Kind::Do, requests.unroll, self.location());
        Ok(Stmt::Loop(Box::new(Loop { condition: condition?, test_first, body, step: step?, unroll, location })))
    }

    fn switch(&mut self, value: &ast::Expr, body: &ast::Stmt) -> Checked<Stmt> {
        let value = self.value(value).and_then(|value| match self.ty(value) {
            ty if ty.is_integer() => Ok(self.promote(value)),
            other => self.fail(format!("a switch needs an integer, not {}", self.show(other))),
        });
        let ty = value.ok().and_then(|value| self.ty(value).element()).unwrap_or(Scalar::Long);
        let inner = Cases { ty, cases: Vec::new(), seen: FxHashSet::default(), default: None };
        let outer = self.function.jumps.switch.replace(inner);
        let body = self.with_exits(true, self.function.jumps.can_continue, |this| this.body(body));
        let Cases { cases, default, .. } = replace(&mut self.function.jumps.switch, outer).ok_or(Reported)?;
        Ok(Stmt::Switch(Box::new(Switch { value: value?, cases, default, body })))
    }

    fn case(&mut self, first: Option<&ast::Expr>, last: Option<&ast::Expr>) -> Checked<LabelId> {
        let first = first.map(|first| self.integer_constant(first)).transpose()?;
        let last = last.map(|last| self.integer_constant(last)).transpose()?;
        let label = self.new_label();
        let Some(switch) = &mut self.function.jumps.switch else { return self.fail("this label is not in a switch") };
        let Some(first) = first else {
            let is_first = switch.default.replace(label).is_none();
            return if is_first { Ok(label) } else { self.fail("the switch already has a 'default'") };
        };
        let last = last.unwrap_or(first);
        if last - first >= CASE_RANGE {
            return self.fail(format!("a case range has at most {CASE_RANGE} values"));
        }
        for value in first..=last {
            let bits = arithmetic::wrap(value as u64, switch.ty);
            if !switch.seen.insert(bits) {
                return self.fail(format!("duplicate case value {value}"));
            }
            switch.cases.push((bits, label));
        }
        Ok(label)
    }

    fn new_label(&mut self) -> LabelId {
        self.function.body.label_count += 1;
        LabelId(self.function.body.label_count - 1)
    }

    fn label(&mut self, name: Symbol) -> &mut (LabelId, Option<(Pos, u32)>) {
        let known = self.function.jumps.labels.get(&name).map(|label| label.0);
        let id = known.unwrap_or_else(|| self.new_label());
        self.function.jumps.labels.entry(name).or_insert((id, None))
    }

    fn define_label(&mut self, name: Symbol) -> Checked<LabelId> {
        let (pos, region) = (self.pos, self.function.jumps.region);
        let (id, definition) = self.label(name);
        match (*id, definition.replace((pos, region))) {
            (id, None) => Ok(id),
            (_, Some((previous, _))) => {
                Err(self.conflict("redefinition of the label", Token::new(Kind::Identifier, name, pos), previous))
            }
        }
    }

    pub(super) fn check_jumps(&self) {
        let Jumps { labels, gotos, last_regions, .. } = &self.function.jumps;
        for &(name, pos, from) in gotos.iter().filter(|_| !self.function.is_broken) {
            match labels[&name].1 {
                None => drop(self.session.error(pos, format!("there is no label '{}'", self.text(name)))),
                Some((_, to)) if to > 0 && !(to..=last_regions[to as usize - 1]).contains(&from) => {
                    self.session.error(pos, "cannot jump into a statement expression");
                }
                Some(_) => {}
            }
        }
    }

    pub(super) fn statement_expression(&mut self, list: &[&ast::Stmt]) -> Checked<Operand> {
        if self.function.id.is_none() || self.static_init {
            return self.fail("a statement expression is not a constant");
        }
        let jumps = &mut self.function.jumps;
        jumps.last_regions.push(0);
        let region = jumps.last_regions.len();
        let outer = (replace(&mut jumps.region, region as u32), take(&mut jumps.switch));
        let (statements, value) = self.scoped(|this| match list.split_last() {
            Some((ast::Stmt { kind: StmtKind::Expr(last), .. }, rest)) => {
                (this.statements(rest), Some(this.value(last)))
            }
            _ => (this.statements(list), None),
        });
        let jumps = &mut self.function.jumps;
        jumps.last_regions[region - 1] = jumps.last_regions.len() as u32;
        (jumps.region, jumps.switch) = outer;
        let value = value.transpose()?;
        let ty = value.map_or(Type::Void, |value| self.ty(value));
        Ok(self.add(ExprKind::Statements(statements, value), ty).into())
    }
}
