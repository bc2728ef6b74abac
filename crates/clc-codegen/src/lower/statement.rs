//! Statements.

use super::function::{Exits, Lowering};
use super::place::Place;
use crate::ir;
use crate::ir::cfg::Block;
use crate::stack::deeper;
use cranecl_clc_frontend::tree::{ExprId, LabelId, Loop, Stmt, Switch, Unroll};

impl<'e> Lowering<'e> {
    pub fn statements(&self, statements: &'e [Stmt]) {
        deeper(|| statements.iter().for_each(|statement| self.statement(statement)));
    }

    fn statement(&self, statement: &'e Stmt) {
        let emitter = self.emitter;
        match *statement {
            Stmt::Expr(value) => drop(self.value(value)),
            Stmt::Declare(local, ref init) => self.declare(local, init.as_ref()),
            Stmt::Block(ref statements) => self.statements(statements),
            Stmt::If { condition, ref then, ref otherwise } if otherwise.is_empty() => {
                emitter.when(self.condition(condition), || self.statements(then));
            }
            Stmt::If { condition, ref then, ref otherwise } => {
                let side = |statements| {
                    self.statements(statements);
                    Default::default()
                };
                emitter.choose(self.condition(condition), || side(then), || side(otherwise));
            }
            Stmt::Loop(ref repeated) => self.repeat(repeated),
            Stmt::Switch(ref switch) => self.switch(switch),
            Stmt::Label(label) => emitter.switch_to(self.label(label)),
            Stmt::Goto(label) => emitter.jump(self.label(label)),
            Stmt::Break => emitter.jump(self.exits.get().on_break.expect("a break is in a loop or a switch")),
            Stmt::Continue => emitter.jump(self.exits.get().on_continue.expect("a continue is in a loop")),
            Stmt::Return(None) => emitter.ret(&[]),
            Stmt::Return(Some(value)) => {
                let parts = self.value(value);
                if let Some(result) = self.result {
                    self.write(&Place::Memory(result), self.unit[value].ty, &parts);
                }
                emitter.ret(if self.result.is_some() { &[] } else { &parts });
            }
        }
    }

    pub fn label(&self, label: LabelId) -> Block {
        self.labels[label.0 as usize]
    }

    pub fn hint_unroll(&self, header: Block, hint: Option<Unroll>) {
        let unroll = match hint {
            Some(Unroll::Full) => ir::Unroll::Always,
            Some(Unroll::By(1)) => ir::Unroll::Never,
            _ => ir::Unroll::Unspecified,
        };
        self.emitter.builder().hint_unroll(header, unroll);
    }

    fn with_exits(&self, exits: Exits, body: &'e [Stmt]) {
        let outer = self.exits.replace(exits);
        self.statements(body);
        self.exits.set(outer);
    }

    fn test(&self, condition: Option<ExprId>, then: Block, otherwise: Block) {
        match condition {
            Some(condition) => self.emitter.branch(self.condition(condition), then, otherwise),
            None => self.emitter.jump(then),
        }
    }

    /// Tests before the loop and again at its bottom, unless the test holds statements, which cannot be repeated.
    fn repeat(&self, repeated: &'e Loop) {
        let emitter = self.emitter;
        let [top, body, next, after] = [(); 4].map(|()| emitter.block());
        let statements_before = self.statement_expressions.get();
        if repeated.test_first {
            emitter.switch_to(top);
            self.test(repeated.condition, body, after);
        }
        let tests_at_bottom = self.statement_expressions.get() == statements_before;
        self.hint_unroll(if tests_at_bottom { body } else { top }, repeated.unroll);
        emitter.switch_to(body);
        self.with_exits(Exits { on_break: Some(after), on_continue: Some(next) }, &repeated.body);
        emitter.switch_to(next);
        if let Some(step) = repeated.step {
            self.value(step);
        }
        if tests_at_bottom {
            self.test(repeated.condition, body, after)
        } else {
            emitter.jump(top)
        }
        emitter.switch_to(after);
    }

    fn switch(&self, switch: &'e Switch) {
        let (value, after) = (self.condition(switch.value), self.emitter.block());
        let cases: Vec<_> = switch.cases.iter().map(|&(bits, label)| (bits, self.label(label))).collect();
        self.emitter.builder().switch(value.value, &cases, switch.default.map_or(after, |label| self.label(label)));
        self.with_exits(Exits { on_break: Some(after), ..self.exits.get() }, &switch.body);
        self.emitter.switch_to(after);
    }
}
