//! The type checker: the syntax tree of each external declaration becomes part of the typed tree.
//!
//! An error abandons its full expression or its declarator. A name whose declaration was wrong is poisoned, so that its
//! uses fail without further messages. Operations on scalar constants are folded as they are built.

mod attributes;
mod call;
mod constant;
mod convert;
mod declarator;
mod declare;
mod expr;
mod function;
mod init;
mod intrinsic;
mod operators;
mod record;
mod specifiers;
mod statement;
mod vector;

pub use constant::constant_contents;

pub use attributes::is_known_attribute;
pub use intrinsic::is_intrinsic;

use crate::builtins::{self, Signature, TypeList};
use crate::diagnostics::Diagnostic;
use crate::limits;
use crate::literal::Number;
use crate::names::{Scopes, Symbol};
use crate::session::{Checked, Reported, Session, with_stack};
use crate::source::Pos;
use crate::syntax::ast;
use crate::token::Token;
use crate::tree::*;
use crate::types::{AddressSpace, Pointee, RecordId, Scalar, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A type with everything that a declaration can add to it. The qualifiers of an array are those of its elements.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Qualified {
    ty: Type,
    space: Option<AddressSpace>,
    is_const: bool,
    is_volatile: bool,
    is_restrict: bool,
    /// Whether it is `size_t` or one of its kin.
    is_address_sized: bool,
    /// From an attribute of a typedef.
    align: Option<u32>,
}

impl From<Type> for Qualified {
    fn from(ty: Type) -> Self {
        let (is_const, is_volatile, is_restrict, is_address_sized) = Default::default();
        Qualified { ty, space: None, is_const, is_volatile, is_restrict, is_address_sized, align: None }
    }
}

impl Qualified {
    fn in_space(self, default: AddressSpace) -> Pointee {
        let Qualified { ty, is_const, is_volatile, .. } = self;
        Pointee { ty, space: self.space.unwrap_or(default), is_const, is_volatile }
    }
}

/// What an ordinary identifier means.
#[derive(Clone, Copy)]
enum Meaning {
    Typedef(Qualified),
    Local(LocalId, Pointee),
    Global(GlobalId, Pointee),
    Enumerator(u64, Scalar),
    /// See [`Checker::functions`].
    Function,
    Poisoned,
}

/// A checked expression.
#[derive(Clone, Copy)]
struct Operand {
    id: ExprId,
    /// The object, if the expression is a place.
    place: Option<Pointee>,
}

impl From<ExprId> for Operand {
    fn from(id: ExprId) -> Self {
        Operand { id, place: None }
    }
}

pub struct Checker<'s, 'a> {
    session: &'s Session<'a>,
    unit: Unit,
    names: Scopes<(Meaning, Pos)>,
    tags: Scopes<record::Tag>,
    /// The overloads of each name, with the position of each one's latest declaration.
    functions: FxHashMap<Symbol, SmallVec<[(FunctionId, Pos); 1]>>,
    /// The variables with linkage.
    globals: FxHashMap<Symbol, (GlobalId, Pos)>,
    /// The constant globals of scalar type.
    global_values: FxHashMap<GlobalId, Number>,
    /// The globals that have had an initialiser.
    initialized: rustc_hash::FxHashSet<GlobalId>,
    global_bytes: u64,
    strings: FxHashMap<Vec<u8>, GlobalId>,
    records: FxHashMap<RecordId, record::Facts>,
    /// The index of the field that is, or contains, each member.
    members: FxHashMap<(RecordId, Symbol), u32>,
    resolved: FxHashMap<(Symbol, TypeList), Signature>,
    /// The first call of each function by each other.
    calls: FxHashMap<(FunctionId, FunctionId), Pos>,
    function: function::State,
    /// The construct being checked. Errors point at it, and new nodes take its line.
    pos: Pos,
    depth: usize,
    /// Whether this is an operand of `sizeof` or the like.
    unevaluated: bool,
    /// Whether this is the initialiser of a [`Global`].
    static_init: bool,
    /// The address of a syntax node in parentheses, which is a literal of this vector type.
    vector_literal: Option<(usize, Type)>,
    has_half: bool,
    has_double: bool,
    /// Where a pointer points if its declaration does not say.
    default_space: AddressSpace,
}

impl<'s, 'a> Checker<'s, 'a> {
    pub fn new(session: &'s Session<'a>) -> Self {
        let has_generic = session.has_modern("__opencl_c_generic_address_space");
        Checker {
            session,
            unit: Unit { exprs: Vec::with_capacity(80), ..Unit::default() },
            names: Scopes::default(),
            tags: Scopes::default(),
            functions: FxHashMap::default(),
            globals: FxHashMap::default(),
            global_values: FxHashMap::default(),
            initialized: Default::default(),
            global_bytes: 0,
            strings: FxHashMap::default(),
            records: FxHashMap::default(),
            members: FxHashMap::default(),
            resolved: FxHashMap::default(),
            calls: FxHashMap::default(),
            function: function::State::default(),
            pos: Pos::default(),
            depth: 0,
            unevaluated: false,
            static_init: false,
            vector_literal: None,
            has_half: builtins::has_scalar(session, Scalar::Half),
            has_double: builtins::has_scalar(session, Scalar::Double),
            default_space: if has_generic { AddressSpace::Generic } else { AddressSpace::Private },
        }
    }

    pub fn external(&mut self, declaration: &ast::Stmt) {
        self.statement(declaration, &mut Vec::new());
    }

    pub fn finish(self) -> Unit {
        self.refuse_recursion();
        self.unit
    }

    /// Checks a construct at `pos`, one level deeper in the tree.
    #[inline]
    fn at<T>(&mut self, pos: Pos, check: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        if self.depth == limits::TREE_DEPTH {
            let message = format!("statements and expressions are nested more than {} deep", limits::TREE_DEPTH);
            return Err(self.session.fatal(pos, message));
        }
        self.make_room(pos, 0)?;
        let outer = std::mem::replace(&mut self.pos, pos);
        self.depth += 1;
        let result = with_stack(self.depth, || check(self));
        self.depth -= 1;
        self.pos = outer;
        result
    }

    /// Fails if the tree would be too large with more nodes.
    #[inline]
    fn make_room(&self, pos: Pos, nodes: usize) -> Checked<()> {
        if self.unit.exprs.len() + nodes <= limits::TREE_NODES {
            return Ok(());
        }
        Err(self
            .session
            .fatal(pos, format!("the program has more than {} operands and operations", limits::TREE_NODES)))
    }

    fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.names.enter();
        self.tags.enter();
        let result = check(self);
        self.names.leave();
        self.tags.leave();
        result
    }

    #[cold]
    fn fail<T>(&self, message: impl Into<String>) -> Checked<T> {
        Err(self.session.error(self.pos, message))
    }

    #[cold]
    fn warn(&self, message: impl Into<String>) {
        self.session.warn(self.pos, message);
    }

    #[cold]
    fn conflict(&self, problem: &str, name: Token, previous: Pos) -> Reported {
        let error = Diagnostic::error(name.pos, format!("{problem} '{}'", self.text(name.symbol)));
        self.session.report(error.related(previous, "previously declared here"))
    }

    fn text(&self, symbol: Symbol) -> &'a str {
        self.session.text(symbol)
    }

    fn location(&self) -> Location {
        self.session.location(self.pos)
    }

    fn add(&mut self, kind: ExprKind, ty: Type) -> ExprId {
        crate::headroom::before_adding(1, 3 * self.unit.exprs.len() * size_of::<Expr>());
        self.unit.exprs.push(Expr { kind, ty, location: self.location() });
        ExprId(self.unit.exprs.len() as u32 - 1)
    }

    fn add_number(&mut self, number: Number, ty: Type) -> ExprId {
        match number {
            Number::Int(value) => self.add(ExprKind::Int(value), ty),
            Number::Float(value) => self.add(ExprKind::Float(value), ty),
        }
    }

    fn number(&self, id: ExprId) -> Option<Number> {
        match self.unit[id].kind {
            ExprKind::Int(value) => Some(Number::Int(value)),
            ExprKind::Float(value) => Some(Number::Float(value)),
            _ => None,
        }
    }

    fn ty(&self, id: ExprId) -> Type {
        self.unit[id].ty
    }

    /// A type's name in quotes.
    fn show(&self, ty: Type) -> String {
        format!("'{}'", self.unit.types.name(ty))
    }

    /// The type itself, or for an array its innermost element.
    fn innermost(&self, mut ty: Type) -> Type {
        while let Type::Array(id) = ty {
            ty = self.unit.types[id].element;
        }
        ty
    }

    /// The size of a type that must be complete for `purpose`.
    fn complete_size(&self, ty: Type, purpose: &str) -> Checked<u64> {
        let is_complete = match ty {
            Type::Error => return Err(Reported),
            Type::Void => false,
            Type::Array(id) => self.unit.types[id].len.is_some(),
            Type::Record(id) => self.unit.types[id].is_complete,
            _ => true,
        };
        if !is_complete {
            return self.fail(format!("{purpose} has the incomplete type {}", self.show(ty)));
        }
        Ok(self.unit.types.size(ty))
    }

    /// Without `cl_khr_fp16`, `half` can only be pointed to.
    fn require_half(&self, ty: Type) -> Checked<()> {
        if ty == Type::Scalar(Scalar::Half) && !self.has_half {
            return self.fail("values of type 'half' need cl_khr_fp16; use vload_half and vstore_half");
        }
        Ok(())
    }
}
