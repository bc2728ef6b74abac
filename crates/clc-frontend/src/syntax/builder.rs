//! The grammar's actions.

use super::ast::*;
use crate::names::{PerSymbol, Scopes, Symbol};
use crate::source::Pos;
use crate::token::{Kind, Op, Qualifier, Token};
use bumpalo::Bump;
use std::cell::{Cell, RefCell};

/// Which names are those of types.
#[derive(Default)]
pub struct TypeNames {
    /// Whether a name is a built-in type or has ever been a typedef. No other name enters `scopes`.
    pub ever: PerSymbol<bool>,
    pub scopes: Scopes<bool>,
}

impl TypeNames {
    pub fn may_be_type(&self, name: Symbol) -> bool {
        self.ever.get(name) == Some(&true)
    }
}

pub enum Suffix<'t> {
    Array(Option<&'t Expr<'t>>, Pos),
    Function(Parameters<'t>, Pos),
}

/// A statement that lacks only its body.
pub enum Prefix<'t> {
    Switch(Token, &'t Expr<'t>),
    Loop(LoopHead<'t>, Option<&'t Expr<'t>>),
}

/// A declaration up to its latest declarator.
pub struct Declaring<'t> {
    pub specifiers: &'t [Specifier<'t>],
    is_typedef: bool,
    pub declarators: Vec<Declared<'t>>,
}

pub fn push<T>(mut list: Vec<T>, last: T) -> Vec<T> {
    list.push(last);
    list
}

pub struct Builder<'t> {
    pub arena: &'t Bump,
    pub names: &'t RefCell<TypeNames>,
    /// Whether this declaration has turned out to be a function's definition.
    pub in_function: Cell<bool>,
}

impl<'t> Builder<'t> {
    pub fn node<T>(&self, node: T) -> &'t T {
        self.arena.alloc(node)
    }

    pub fn list<T: Copy>(&self, list: Vec<T>) -> &'t [T] {
        self.arena.alloc_slice_copy(&list)
    }

    pub fn expr(&self, token: Token, kind: ExprKind<'t>) -> &'t Expr<'t> {
        self.node(Expr { kind, pos: token.pos })
    }

    pub fn stmt(&self, token: Token, kind: StmtKind<'t>) -> &'t Stmt<'t> {
        self.node(Stmt { kind, pos: token.pos })
    }

    /// Appends an operator and an operand to a chain. It descends at most once for each level of precedence.
    pub fn binary(&self, chain: &'t Expr<'t>, token: Token, operand: &'t Expr<'t>) -> &'t Expr<'t> {
        let new = operator(token).unwrap_or(Op::Add);
        match chain.kind {
            ExprKind::Binary { op, left, right, contract } if op.precedence() < new.precedence() => {
                let right = self.binary(right, token, operand);
                self.node(Expr { kind: ExprKind::Binary { op, left, right, contract }, pos: chain.pos })
            }
            _ => {
                let contract = token.has(Token::CONTRACT);
                self.expr(token, ExprKind::Binary { op: new, left: chain, right: operand, contract })
            }
        }
    }

    pub fn assign(&self, left: &'t Expr<'t>, token: Token, right: &'t Expr<'t>) -> &'t Expr<'t> {
        self.expr(token, ExprKind::Assign { op: operator(token), left, right, contract: token.has(Token::CONTRACT) })
    }

    pub fn step(&self, token: Token, operand: &'t Expr<'t>, postfix: bool) -> &'t Expr<'t> {
        self.expr(token, ExprKind::Step { op: operator(token).unwrap_or(Op::Add), operand, postfix })
    }

    pub fn measure(&self, token: Token, operand: &'t Expr<'t>) -> &'t Expr<'t> {
        let Kind::Measure(measure) = token.kind else { unreachable!("the grammar passes a measure") };
        self.expr(token, ExprKind::Measure(measure, operand))
    }

    pub fn type_operand(&self, ty: &'t Parameter<'t>) -> &'t Expr<'t> {
        self.node(Expr { kind: ExprKind::Type(ty), pos: position(ty.specifiers) })
    }

    pub fn keyword(&self, token: Token) -> Specifier<'t> {
        match token.kind {
            Kind::Basic(basic) => Specifier::Basic(basic, token.pos),
            Kind::Qualifier(qualifier) => Specifier::Qualifier(qualifier, token.pos),
            _ => unreachable!("the grammar passes a specifier"),
        }
    }

    pub fn tagged<Member: Copy>(
        &self,
        keyword: Token,
        attributes: Option<&'t [Attribute<'t>]>,
        tag: Option<Token>,
        members: Option<Vec<Member>>,
    ) -> &'t Tagged<'t, Member> {
        let members = members.map(|members| self.list(members));
        self.node(Tagged { keyword, attributes: attributes.unwrap_or_default(), tag, members })
    }

    pub fn enumerator(&self, name: Token, value: Option<&'t Expr<'t>>) -> Enumerator<'t> {
        self.bind(Some(name), false);
        (name, value)
    }

    pub fn parameters(&self, open: Token, list: Vec<&'t Parameter<'t>>, variadic: bool) -> &'t Suffix<'t> {
        self.node(Suffix::Function(Parameters { list: self.list(list), variadic }, open.pos))
    }

    pub fn suffixed(&self, inner: &'t Declarator<'t>, suffix: &Suffix<'t>) -> &'t Declarator<'t> {
        self.node(match *suffix {
            Suffix::Array(len, pos) => Declarator::Array(inner, len, pos),
            Suffix::Function(parameters, pos) => Declarator::Function(inner, parameters, pos),
        })
    }

    pub fn declaration(&self, specifiers: &'t [Specifier<'t>], declarators: Vec<Declared<'t>>) -> &'t Declaration<'t> {
        self.node(Declaration { specifiers, declarators: self.list(declarators) })
    }

    pub fn start_declaration(&self, specifiers: &'t [Specifier<'t>]) -> Box<Declaring<'t>> {
        let is_typedef = specifiers.iter().any(|it| matches!(it, Specifier::Qualifier(Qualifier::Typedef, _)));
        Box::new(Declaring { specifiers, is_typedef, declarators: Vec::new() })
    }

    pub fn declare(&self, mut declaring: Box<Declaring<'t>>, declarator: &'t Declarator<'t>) -> Box<Declaring<'t>> {
        self.bind(declarator.name(), declaring.is_typedef);
        declaring.declarators.push((declarator, None));
        declaring
    }

    pub fn initialize(&self, mut declaring: Box<Declaring<'t>>, value: &'t Expr<'t>) -> Box<Declaring<'t>> {
        if let Some(last) = declaring.declarators.last_mut() {
            last.1 = Some(value);
        }
        declaring
    }

    pub fn enter_function(&self, specifiers: &'t [Specifier<'t>], declarator: &'t Declarator<'t>) -> &'t Parameter<'t> {
        self.in_function.set(true);
        self.bind(declarator.name(), false);
        self.enter(());
        let function = declarator.chain().filter(|it| matches!(it, Declarator::Function(..))).last();
        if let Some(Declarator::Function(_, parameters, _)) = function {
            parameters.list.iter().for_each(|parameter| self.bind(parameter.declarator.name(), false));
        }
        self.node(Parameter { specifiers, declarator })
    }

    pub fn prefixed(&self, prefix: &'t Prefix<'t>, body: &'t Stmt<'t>) -> &'t Stmt<'t> {
        self.leave(match prefix {
            Prefix::Switch(keyword, value) => self.stmt(*keyword, StmtKind::Switch(value, body)),
            Prefix::Loop(head, condition) => self.stmt(head.keyword, StmtKind::Loop(head, *condition, body)),
        })
    }

    /// Opens a scope, and passes `value` on.
    pub fn enter<T>(&self, value: T) -> T {
        self.names.borrow_mut().scopes.enter();
        value
    }

    /// Closes a scope, and passes `value` on.
    pub fn leave<T>(&self, value: T) -> T {
        self.names.borrow_mut().scopes.leave();
        value
    }

    fn bind(&self, name: Option<Token>, is_type: bool) {
        let Some(Token { symbol, .. }) = name else { return };
        let mut names = self.names.borrow_mut();
        if names.may_be_type(symbol) {
            names.scopes.declare(symbol, is_type);
        } else if is_type {
            *names.ever.entry(symbol) = true;
            names.scopes.declare(symbol, true);
        }
    }
}

fn operator(token: Token) -> Option<Op> {
    if let Kind::Binary(op) | Kind::Modify(op) | Kind::Step(op) = token.kind { Some(op) } else { None }
}
