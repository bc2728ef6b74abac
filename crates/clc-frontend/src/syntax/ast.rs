//! The syntax tree of one external declaration. It lives in an arena, so that dropping it takes no recursion.

use crate::names::Symbol;
use crate::source::Pos;
use crate::token::{Basic, Measure, Op, Qualifier, Token};

#[derive(Clone, Copy)]
pub struct Expr<'t> {
    pub kind: ExprKind<'t>,
    /// The operator, or else the first token.
    pub pos: Pos,
}

#[derive(Clone, Copy)]
pub enum ExprKind<'t> {
    Name(Symbol),
    /// A number, a character, `true` or `false`.
    Literal(Token),
    Text(&'t [Token]),
    Paren(&'t Expr<'t>),
    /// The token is one of `+ - ! ~ * &`.
    Unary(crate::token::Kind, &'t Expr<'t>),
    Step {
        op: Op,
        operand: &'t Expr<'t>,
        postfix: bool,
    },
    Binary {
        op: Op,
        left: &'t Expr<'t>,
        right: &'t Expr<'t>,
        contract: bool,
    },
    Assign {
        op: Option<Op>,
        left: &'t Expr<'t>,
        right: &'t Expr<'t>,
        contract: bool,
    },
    Conditional(&'t Expr<'t>, Option<&'t Expr<'t>>, &'t Expr<'t>),
    Comma(&'t [&'t Expr<'t>]),
    /// With a [`Self::List`], a compound literal.
    Cast(&'t Parameter<'t>, &'t Expr<'t>),
    Call(&'t Expr<'t>, &'t [&'t Expr<'t>]),
    Index(&'t Expr<'t>, &'t Expr<'t>),
    Member {
        base: &'t Expr<'t>,
        name: Symbol,
        arrow: bool,
    },
    Measure(Measure, &'t Expr<'t>),
    Statements(&'t [&'t Stmt<'t>]),
    /// `_Generic`. The association without a type is the default.
    Generic(&'t Expr<'t>, &'t [Association<'t>]),
    /// An initialiser in braces.
    List(&'t [Item<'t>]),
    /// The operand of `sizeof`, an attribute or a compiler's built-in.
    Type(&'t Parameter<'t>),
}

pub type Association<'t> = (Option<&'t Parameter<'t>>, &'t Expr<'t>);

#[derive(Clone, Copy)]
pub struct Item<'t> {
    pub designators: &'t [Designator<'t>],
    pub value: &'t Expr<'t>,
}

#[derive(Clone, Copy)]
pub enum Designator<'t> {
    Field(Token),
    Index(&'t Expr<'t>),
}

#[derive(Clone, Copy)]
pub struct Attribute<'t> {
    pub name: Token,
    pub args: &'t [&'t Expr<'t>],
}

#[derive(Clone, Copy)]
pub enum Specifier<'t> {
    Basic(Basic, Pos),
    Qualifier(Qualifier, Pos),
    Typedef(Token),
    Record(&'t Tagged<'t, &'t Declaration<'t>>),
    Enum(&'t Tagged<'t, Enumerator<'t>>),
    TypeOf(&'t Expr<'t>),
    AlignAs(&'t Expr<'t>),
    Attributes(&'t [Attribute<'t>]),
}

/// A struct, union or enumeration.
#[derive(Clone, Copy)]
pub struct Tagged<'t, Member> {
    pub keyword: Token,
    pub attributes: &'t [Attribute<'t>],
    pub tag: Option<Token>,
    pub members: Option<&'t [Member]>,
}

pub type Enumerator<'t> = (Token, Option<&'t Expr<'t>>);

/// The outermost derivation applies first to the specifiers' type.
#[derive(Clone, Copy)]
pub enum Declarator<'t> {
    Name(Token),
    Abstract,
    Pointer(&'t Declarator<'t>, &'t [Specifier<'t>], Pos),
    Array(&'t Declarator<'t>, Option<&'t Expr<'t>>, Pos),
    Function(&'t Declarator<'t>, Parameters<'t>, Pos),
    Attributed(&'t Declarator<'t>, &'t [Attribute<'t>]),
}

impl<'t> Declarator<'t> {
    /// This and the declarators inside it, outermost first.
    pub fn chain(&self) -> impl Iterator<Item = &Declarator<'t>> {
        std::iter::successors(Some(self), |declarator| match declarator {
            Declarator::Name(_) | Declarator::Abstract => None,
            Declarator::Pointer(inner, ..)
            | Declarator::Array(inner, ..)
            | Declarator::Function(inner, ..)
            | Declarator::Attributed(inner, _) => Some(*inner),
        })
    }

    pub fn name(&self) -> Option<Token> {
        if let Some(Declarator::Name(name)) = self.chain().last() { Some(*name) } else { None }
    }
}

#[derive(Clone, Copy)]
pub struct Parameters<'t> {
    pub list: &'t [&'t Parameter<'t>],
    pub variadic: bool,
}

/// A parameter, a type name or the head of a function definition.
#[derive(Clone, Copy)]
pub struct Parameter<'t> {
    pub specifiers: &'t [Specifier<'t>],
    pub declarator: &'t Declarator<'t>,
}

#[derive(Clone, Copy)]
pub struct Declaration<'t> {
    pub specifiers: &'t [Specifier<'t>],
    /// Each with its initialiser, or in a record its width in bits.
    pub declarators: &'t [Declared<'t>],
}

pub type Declared<'t> = (&'t Declarator<'t>, Option<&'t Expr<'t>>);

#[derive(Clone, Copy)]
pub struct Stmt<'t> {
    pub kind: StmtKind<'t>,
    pub pos: Pos,
}

#[derive(Clone, Copy)]
pub enum StmtKind<'t> {
    Empty,
    /// Something with a syntax error.
    Broken,
    Expr(&'t Expr<'t>),
    Declaration(&'t Declaration<'t>),
    Assert(&'t Expr<'t>, &'t [Token]),
    Function(&'t Parameter<'t>, &'t [&'t Stmt<'t>]),
    Block(&'t [&'t Stmt<'t>]),
    If(&'t Expr<'t>, &'t Stmt<'t>, Option<&'t Stmt<'t>>),
    Loop(&'t LoopHead<'t>, Option<&'t Expr<'t>>, &'t Stmt<'t>),
    Switch(&'t Expr<'t>, &'t Stmt<'t>),
    Label(Symbol),
    /// One value, or a range.
    Case(&'t Expr<'t>, Option<&'t Expr<'t>>),
    Default,
    Goto(Symbol),
    Break,
    Continue,
    Return(Option<&'t Expr<'t>>),
}

/// All of a loop but its condition and its body.
#[derive(Clone, Copy)]
pub struct LoopHead<'t> {
    pub keyword: Token,
    pub attributes: &'t [Specifier<'t>],
    pub start: Option<&'t Stmt<'t>>,
    pub step: Option<&'t Expr<'t>>,
}

/// Where a list of specifiers names its type.
pub fn position(specifiers: &[Specifier]) -> Pos {
    let positions = specifiers.iter().filter_map(|specifier| match specifier {
        Specifier::Basic(_, pos) => Some(*pos),
        Specifier::Typedef(name) => Some(name.pos),
        Specifier::Record(record) => Some(record.keyword.pos),
        Specifier::Enum(enumeration) => Some(enumeration.keyword.pos),
        Specifier::TypeOf(operand) => Some(operand.pos),
        _ => None,
    });
    positions.take(1).last().unwrap_or_default()
}
