//! Tokens, and the lexer that finds them.

use crate::names::Symbol;
use crate::source::Pos;
use crate::types::{Access, AddressSpace};
use logos::{Lexer, Logos};

/// An operator with two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    And,
    Xor,
    Or,
    Less,
    Greater,
    LessEqual,
    GreaterEqual,
    Equal,
    NotEqual,
    LogicalAnd,
    LogicalOr,
}

impl Op {
    /// Higher binds tighter.
    pub fn precedence(self) -> u8 {
        [10, 10, 10, 9, 9, 8, 8, 5, 4, 3, 7, 7, 7, 7, 6, 6, 2, 1][self as usize]
    }

    pub fn text(self) -> &'static str {
        "*  /  %  +  -  << >> &  ^  |  <  >  <= >= == != && || "[self as usize * 3..][..2].trim_ascii_end()
    }

    fn assignment_text(self) -> &'static str {
        "*= /= %= += -= <<=>>=&= ^= |= "[self as usize * 3..][..3].trim_ascii_end()
    }
}

/// A keyword that names a type, alone or with others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basic {
    Void,
    Bool,
    Char,
    Short,
    Int,
    Long,
    Half,
    Float,
    Double,
    Signed,
    Unsigned,
    /// Stands for a name that has been reported as no type.
    Unknown,
}

/// A keyword of a declaration that names no type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Qualifier {
    Const,
    Volatile,
    Restrict,
    Space(AddressSpace),
    Access(Access),
    Typedef,
    Extern,
    Static,
    /// `auto` or `register`.
    Automatic,
    Inline,
    NoReturn,
    Kernel,
}

/// An operator that takes a type as well as an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Size,
    Align,
    VecStep,
}

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\x0b\x0c\x00\x1a\u{a0}\u{feff}]+")]
pub enum Kind {
    #[regex(r"([a-zA-Z_$]|[^\x00-\x7f\u{a0}\u{feff}])([a-zA-Z0-9_$]|[^\x00-\x7f\u{a0}\u{feff}])*")]
    Identifier,
    #[regex(r"\.?[0-9]([0-9a-zA-Z_.]|[eEpP][+-])*")]
    Number,
    #[regex("L?'", |lexer| quoted(lexer, b'\'', Kind::Character))]
    Character,
    #[regex("(L|u8)?\"", |lexer| quoted(lexer, b'"', Kind::Text))]
    Text,
    #[token("\n")]
    Newline,
    #[token("//", line_comment)]
    #[token("/*", block_comment)]
    Comment,
    UnclosedComment,
    UnclosedQuote,
    /// A character that starts no token.
    Stray,

    #[token("*", |_| Op::Multiply)]
    #[token("/", |_| Op::Divide)]
    #[token("%", |_| Op::Remainder)]
    #[token("+", |_| Op::Add)]
    #[token("-", |_| Op::Subtract)]
    #[token("<<", |_| Op::ShiftLeft)]
    #[token(">>", |_| Op::ShiftRight)]
    #[token("&", |_| Op::And)]
    #[token("^", |_| Op::Xor)]
    #[token("|", |_| Op::Or)]
    #[token("<", |_| Op::Less)]
    #[token(">", |_| Op::Greater)]
    #[token("<=", |_| Op::LessEqual)]
    #[token(">=", |_| Op::GreaterEqual)]
    #[token("==", |_| Op::Equal)]
    #[token("!=", |_| Op::NotEqual)]
    #[token("&&", |_| Op::LogicalAnd)]
    #[token("||", |_| Op::LogicalOr)]
    Binary(Op),
    #[token("*=", |_| Op::Multiply)]
    #[token("/=", |_| Op::Divide)]
    #[token("%=", |_| Op::Remainder)]
    #[token("+=", |_| Op::Add)]
    #[token("-=", |_| Op::Subtract)]
    #[token("<<=", |_| Op::ShiftLeft)]
    #[token(">>=", |_| Op::ShiftRight)]
    #[token("&=", |_| Op::And)]
    #[token("^=", |_| Op::Xor)]
    #[token("|=", |_| Op::Or)]
    Modify(Op),
    #[token("++", |_| Op::Add)]
    #[token("--", |_| Op::Subtract)]
    Step(Op),
    #[token("=")]
    Assign,
    #[token("!")]
    Not,
    #[token("~")]
    Complement,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    #[token("<:")]
    OpenBracket,
    #[token("]")]
    #[token(":>")]
    CloseBracket,
    #[token("{")]
    #[token("<%")]
    OpenBrace,
    #[token("}")]
    #[token("%>")]
    CloseBrace,
    #[token(",")]
    Comma,
    #[token(";")]
    Semicolon,
    #[token(":")]
    Colon,
    #[token("?")]
    Question,
    #[token(".")]
    Dot,
    #[token("->")]
    Arrow,
    #[token("...")]
    Ellipsis,
    #[token("#")]
    #[token("%:")]
    Hash,
    #[token("##")]
    #[token("%:%:")]
    Paste,

    // The preprocessor's own.
    /// In a macro's body; the symbol is the parameter's number.
    Parameter,
    /// The macro that the symbol names may be expanded again.
    EndMacro,
    /// Ends the source, or a list of tokens that is expanded by itself.
    End,
    /// `#pragma pack`. The symbol is the alignment, or 0 for none.
    Pack,
    /// `#pragma OPENCL FP_CONTRACT`. The symbol is 1 or 0.
    Contract,
    /// `#pragma unroll`. The symbol is the count, or [`UNROLL_FULLY`].
    Unroll,

    // What identifiers become for the parser.
    Basic(Basic),
    Qualifier(Qualifier),
    Measure(Measure),
    /// The symbol is the value of `#pragma pack`.
    Struct,
    /// Likewise.
    Union,
    Enum,
    If,
    Else,
    /// The symbol of a loop's keyword is the value of `#pragma unroll`, or 0.
    For,
    While,
    Do,
    Switch,
    Case,
    Default,
    Break,
    Continue,
    Return,
    Goto,
    Boolean(bool),
    Attribute,
    AlignAs,
    TypeOf,
    Generic,
    StaticAssert,
    Extension,
    Asm,
    Pipe,
    /// An identifier that some `typedef` has declared. [`Kind::IsType`] or [`Kind::IsVariable`] follows.
    Name,
    IsType,
    IsVariable,
    /// Stands for a statement with a syntax error.
    Broken,
}

pub const UNROLL_FULLY: u32 = u32::MAX;

fn quoted(lexer: &mut Lexer<Kind>, quote: u8, closed: Kind) -> Kind {
    let rest = lexer.remainder().as_bytes();
    let mut at = 0;
    while at < rest.len() && rest[at] != b'\n' {
        if rest[at] == quote {
            lexer.bump(at + 1);
            return closed;
        }
        at += if rest[at] == b'\\' && rest.get(at + 1).is_some_and(|&next| next != b'\n') { 2 } else { 1 };
    }
    lexer.bump(at);
    Kind::UnclosedQuote
}

fn line_comment(lexer: &mut Lexer<Kind>) {
    let rest = lexer.remainder().as_bytes();
    lexer.bump(memchr::memchr(b'\n', rest).unwrap_or(rest.len()));
}

fn block_comment(lexer: &mut Lexer<Kind>) -> Kind {
    let rest = lexer.remainder().as_bytes();
    let end = memchr::memchr_iter(b'/', rest).find(|&at| at > 0 && rest[at - 1] == b'*');
    lexer.bump(end.map_or(rest.len(), |at| at + 1));
    if end.is_some() { Kind::Comment } else { Kind::UnclosedComment }
}

impl Kind {
    /// The spelling of a punctuator.
    pub fn punctuation(self) -> Option<&'static str> {
        Some(match self {
            Kind::Binary(op) => op.text(),
            Kind::Modify(op) => op.assignment_text(),
            Kind::Step(Op::Add) => "++",
            Kind::Step(_) => "--",
            Kind::Assign => "=",
            Kind::Not => "!",
            Kind::Complement => "~",
            Kind::OpenParen => "(",
            Kind::CloseParen => ")",
            Kind::OpenBracket => "[",
            Kind::CloseBracket => "]",
            Kind::OpenBrace => "{",
            Kind::CloseBrace => "}",
            Kind::Comma => ",",
            Kind::Semicolon => ";",
            Kind::Colon => ":",
            Kind::Question => "?",
            Kind::Dot => ".",
            Kind::Arrow => "->",
            Kind::Ellipsis => "...",
            Kind::Hash => "#",
            Kind::Paste => "##",
            _ => return None,
        })
    }

    /// Whether a token from the lexer needs its text kept.
    pub fn has_text(self) -> bool {
        matches!(
            self,
            Kind::Identifier | Kind::Number | Kind::Character | Kind::Text | Kind::UnclosedQuote | Kind::Stray
        )
    }

    pub fn opens(self) -> bool {
        matches!(self, Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace)
    }

    pub fn closes(self) -> bool {
        matches!(self, Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub flags: u8,
    /// The text of an identifier or a literal.
    pub symbol: Symbol,
    pub pos: Pos,
}

impl Token {
    /// White space comes before it.
    pub const SPACED: u8 = 1;
    /// It named a macro during that macro's own expansion, and so is never expanded.
    pub const PAINTED: u8 = 2;
    /// `FP_CONTRACT` is on.
    pub const CONTRACT: u8 = 4;

    pub fn new(kind: Kind, symbol: Symbol, pos: Pos) -> Token {
        Token { kind, flags: 0, symbol, pos }
    }

    pub fn has(self, flag: u8) -> bool {
        self.flags & flag != 0
    }
}
