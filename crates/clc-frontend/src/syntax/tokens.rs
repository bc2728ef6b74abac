//! Turns the preprocessor's tokens into the parser's: finds keywords, and attaches pragmas to what they govern.

use crate::builtins;
use crate::limits;
use crate::names::{PerSymbol, Symbol};
use crate::options::Version;
use crate::preprocess::Preprocessor;
use crate::session::Session;
use crate::stored::Writer;
use crate::token::{Basic, Kind, Measure, Qualifier, Token};
use crate::types::{Access, AddressSpace};

pub struct Tokens<'s, 'a> {
    session: &'s Session<'a>,
    preprocessor: Preprocessor<'s, 'a>,
    pub writer: Writer,
    /// What each identifier met so far becomes: a keyword, a `Name` for a built-in type, or itself.
    kinds: PerSymbol<Option<Kind>>,
    pack: Symbol,
    unroll: Symbol,
    contract: bool,
    /// The state of `FP_CONTRACT` outside each open bracket.
    outer_contract: Vec<bool>,
}

impl<'s, 'a> Tokens<'s, 'a> {
    pub fn new(session: &'s Session<'a>, preprocessor: Preprocessor<'s, 'a>) -> Self {
        Tokens {
            session,
            preprocessor,
            writer: Writer::new(session),
            kinds: PerSymbol::default(),
            pack: Symbol(0),
            unroll: Symbol(0),
            contract: true,
            outer_contract: Vec::new(),
        }
    }

    pub fn next(&mut self) -> Token {
        loop {
            let mut token = self.preprocessor.next();
            if token.kind == Kind::End {
                return token;
            }
            self.writer.write(self.session, token);
            if token.kind == Kind::Identifier {
                let classify = || classify(self.session, token);
                token.kind = *self.kinds.entry(token.symbol).get_or_insert_with(classify);
            }
            match token.kind {
                Kind::Pack => self.pack = token.symbol,
                Kind::Unroll => self.unroll = token.symbol,
                Kind::Contract => self.contract = token.symbol.0 != 0,
                Kind::Extension => {}
                _ => return self.annotate(token),
            }
        }
    }

    fn annotate(&mut self, mut token: Token) -> Token {
        let unroll = std::mem::take(&mut self.unroll);
        token.flags = if self.contract { Token::CONTRACT } else { 0 };
        match token.kind {
            Kind::Struct | Kind::Union => token.symbol = self.pack,
            Kind::For | Kind::While | Kind::Do => token.symbol = unroll,
            kind if kind.opens() => {
                self.outer_contract.push(self.contract);
                if self.outer_contract.len() > limits::BRACKET_NESTING {
                    let message = format!("brackets are nested more than {} deep", limits::BRACKET_NESTING);
                    self.session.fatal(token.pos, message);
                }
            }
            kind if kind.closes() => self.contract = self.outer_contract.pop().unwrap_or(self.contract),
            _ => {}
        }
        token
    }
}

fn classify(session: &Session, name: Token) -> Kind {
    let word = session.text(name.symbol);
    if word.len() > limits::NAME_BYTES {
        session.fatal(name.pos, format!("the name is longer than {} bytes", limits::NAME_BYTES));
    }
    let modern = session.options.version >= Version::V2_0;
    let plain = if builtins::named_type(session, word).is_some() { Kind::Name } else { Kind::Identifier };
    let qualifier = match word {
        "const" | "__const" | "__const__" => Qualifier::Const,
        "volatile" | "__volatile" | "__volatile__" => Qualifier::Volatile,
        "restrict" | "__restrict" | "__restrict__" => Qualifier::Restrict,
        "private" | "__private" => Qualifier::Space(AddressSpace::Private),
        "global" | "__global" => Qualifier::Space(AddressSpace::Global),
        "constant" | "__constant" => Qualifier::Space(AddressSpace::Constant),
        "local" | "__local" => Qualifier::Space(AddressSpace::Local),
        "__generic" => Qualifier::Space(AddressSpace::Generic),
        "generic" if modern => Qualifier::Space(AddressSpace::Generic),
        "read_only" | "__read_only" => Qualifier::Access(Access::ReadOnly),
        "write_only" | "__write_only" => Qualifier::Access(Access::WriteOnly),
        "read_write" | "__read_write" => Qualifier::Access(Access::ReadWrite),
        "typedef" => Qualifier::Typedef,
        "extern" => Qualifier::Extern,
        "static" => Qualifier::Static,
        "auto" | "register" => Qualifier::Automatic,
        "inline" | "__inline" | "__inline__" => Qualifier::Inline,
        "_Noreturn" => Qualifier::NoReturn,
        "kernel" | "__kernel" => Qualifier::Kernel,
        "pipe" if modern => return Kind::Pipe,
        _ => return keyword(word).unwrap_or(plain),
    };
    Kind::Qualifier(qualifier)
}

fn keyword(word: &str) -> Option<Kind> {
    Some(match word {
        "void" => Kind::Basic(Basic::Void),
        "bool" | "_Bool" => Kind::Basic(Basic::Bool),
        "char" => Kind::Basic(Basic::Char),
        "short" => Kind::Basic(Basic::Short),
        "int" => Kind::Basic(Basic::Int),
        "long" => Kind::Basic(Basic::Long),
        "half" => Kind::Basic(Basic::Half),
        "float" => Kind::Basic(Basic::Float),
        "double" => Kind::Basic(Basic::Double),
        "signed" | "__signed" | "__signed__" => Kind::Basic(Basic::Signed),
        "unsigned" => Kind::Basic(Basic::Unsigned),
        "sizeof" => Kind::Measure(Measure::Size),
        "_Alignof" | "__alignof" | "__alignof__" => Kind::Measure(Measure::Align),
        "vec_step" => Kind::Measure(Measure::VecStep),
        "struct" => Kind::Struct,
        "union" => Kind::Union,
        "enum" => Kind::Enum,
        "if" => Kind::If,
        "else" => Kind::Else,
        "for" => Kind::For,
        "while" => Kind::While,
        "do" => Kind::Do,
        "switch" => Kind::Switch,
        "case" => Kind::Case,
        "default" => Kind::Default,
        "break" => Kind::Break,
        "continue" => Kind::Continue,
        "return" => Kind::Return,
        "goto" => Kind::Goto,
        "true" => Kind::Boolean(true),
        "false" => Kind::Boolean(false),
        "__attribute__" | "__attribute" => Kind::Attribute,
        "_Alignas" => Kind::AlignAs,
        "typeof" | "__typeof" | "__typeof__" => Kind::TypeOf,
        "_Generic" => Kind::Generic,
        "_Static_assert" => Kind::StaticAssert,
        "__extension__" => Kind::Extension,
        "__asm" | "__asm__" => Kind::Asm,
        _ => return None,
    })
}
