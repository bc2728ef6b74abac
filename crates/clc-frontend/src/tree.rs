//! The typed tree: a checked translation unit in which nothing is implicit.
//!
//! An expression is a *place* or a *value*. Places appear only where a variant says "place", and reading one takes a
//! [`ExprKind::Load`]. Conversions, splats and array decay are all spelt out.
//!
//! A unit from SPIR-V also has vectors of `bool`, which comparisons give and selections take, and arrays as values.

use crate::options::Options;
use crate::types::{Access, AddressSpace, Type, Types};
use smallvec::SmallVec;

macro_rules! ids {
    ($($id:ident in $owner:ident . $field:ident : $item:ty;)*) => {$(
        #[doc = concat!("An index into [`", stringify!($owner), "::", stringify!($field), "`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $id(pub u32);

        impl std::ops::Index<$id> for $owner {
            type Output = $item;
            fn index(&self, id: $id) -> &$item {
                &self.$field[id.0 as usize]
            }
        }

        impl std::ops::IndexMut<$id> for $owner {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.0 as usize]
            }
        }
    )*};
}

ids! {
    ExprId in Unit.exprs: Expr;
    FunctionId in Unit.functions: Function;
    GlobalId in Unit.globals: Global;
    LocalId in Body.locals: Local;
}

/// A jump target, below [`Body::label_count`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LabelId(pub u32);

/// One checked source file or SPIR-V module.
#[derive(Debug, Default)]
pub struct Unit {
    pub types: Types,
    /// In order of first declaration.
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
    pub exprs: Vec<Expr>,
    /// The names that [`Location::file`] refers to.
    pub files: Vec<String>,
    pub options: Options,
    /// The self-contained form of this unit, which [`crate::compile_preprocessed`] turns back into it: preprocessed
    /// source with its options, pragmas and `#line` directives. Empty for SPIR-V.
    pub preprocessed: String,
}

/// A source line. For code that came from a macro, the line that used the macro.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: u32,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Other units can refer to it, and only one may define it.
    External,
    /// `static`, or a literal.
    Internal,
    /// Declared `inline` and never `extern`: this unit uses its own definition, and others may have theirs.
    Inline,
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    /// The name to link by: `name`, followed by the parameter types if the function is `overloadable`.
    pub symbol: String,
    pub result: Type,
    pub params: Vec<Param>,
    pub is_kernel: bool,
    pub linkage: Linkage,
    pub attributes: Attributes,
    /// `None` if this unit only declares the function.
    pub body: Option<Body>,
    pub location: Location,
}

/// A parameter, with what `clGetKernelArgInfo` reports.
#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub ty: Type,
    /// The type as written, without qualifiers: `uint`, `real*`, `struct body*`. Empty outside kernels.
    pub type_name: String,
    /// Where a pointer points; `Global` for an image and `Private` for the rest.
    pub space: AddressSpace,
    /// Images only.
    pub access: Option<Access>,
    /// Whether this points to `const` or `constant` data.
    pub is_const: bool,
    /// Whether this points to `volatile` data.
    pub is_volatile: bool,
    pub is_restrict: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub reqd_work_group_size: Option<[u64; 3]>,
    pub work_group_size_hint: Option<[u64; 3]>,
    /// A power of two up to 64.
    pub sub_group_size: Option<u8>,
    /// How many sub-groups a work-group must have. Only SPIR-V can say.
    pub sub_group_count: Option<u32>,
    pub always_inline: bool,
    pub noinline: bool,
    pub overloadable: bool,
    /// The value of `CL_KERNEL_ATTRIBUTES`.
    pub text: String,
}

#[derive(Debug, Default)]
pub struct Body {
    /// The parameters come first, in order.
    pub locals: Vec<Local>,
    /// Control may run off the end, even if the function has a result.
    pub statements: Vec<Stmt>,
    pub label_count: u32,
    /// For loops that are made of jumps back to these labels.
    pub unroll_hints: Vec<(LabelId, Unroll)>,
    /// The functions that this one calls, each once.
    pub callees: Vec<FunctionId>,
    /// The globals that this function names, each once.
    pub globals: Vec<GlobalId>,
}

#[derive(Clone, Debug)]
pub struct Local {
    /// Empty for a temporary.
    pub name: String,
    pub ty: Type,
    /// `Private`, or `Local` in a kernel.
    pub space: AddressSpace,
    pub align: u64,
    /// Whether an [`ExprKind::Address`] names it or a part of it, as indexing an array does.
    pub address_taken: bool,
    pub is_volatile: bool,
    pub location: Location,
}

/// A variable that outlives a work-item: one at program scope, a `constant` or `static` one in a function, or a string.
#[derive(Debug)]
pub struct Global {
    pub name: String,
    pub ty: Type,
    /// `Constant` or `Global`, or from SPIR-V `Local`, whose data is empty.
    pub space: AddressSpace,
    pub align: u64,
    pub linkage: Linkage,
    /// `None` if this unit only declares the variable.
    pub data: Option<Data>,
    pub location: Location,
}

/// The initial contents of a [`Global`].
#[derive(Clone, Debug, Default)]
pub struct Data {
    /// Little-endian, and as long as the type.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// The 8 bytes at `offset` hold the address of `target` plus `addend`.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub target: GlobalId,
    pub addend: i64,
}

/// Conditions have type `bool`.
#[derive(Clone, Debug)]
pub enum Stmt {
    /// Evaluates a value and drops it.
    Expr(ExprId),
    /// Control reaches a variable's declaration. Without an initialiser its value becomes indeterminate.
    Declare(LocalId, Option<Init>),
    Block(Vec<Stmt>),
    If {
        condition: ExprId,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    /// A named label, a `case` or a `default`.
    Label(LabelId),
    Goto(LabelId),
    Break,
    Continue,
    Return(Option<ExprId>),
}

impl Stmt {
    fn take_bodies(&mut self, bodies: &mut Vec<Vec<Stmt>>) {
        let mut take = |body: &mut Vec<Stmt>| bodies.extend((!body.is_empty()).then(|| std::mem::take(body)));
        match self {
            Stmt::Block(body) => take(body),
            Stmt::If { then, otherwise, .. } => [then, otherwise].into_iter().for_each(take),
            Stmt::Loop(inner) => take(&mut inner.body),
            Stmt::Switch(inner) => take(&mut inner.body),
            _ => {}
        }
    }
}

/// Drops nested statements without recursion, which a small stack could not hold.
impl Drop for Stmt {
    fn drop(&mut self) {
        let mut bodies = Vec::new();
        self.take_bodies(&mut bodies);
        while let Some(mut body) = bodies.pop() {
            body.iter_mut().for_each(|statement| statement.take_bodies(&mut bodies));
        }
    }
}

/// A `for`, `while` or `do` loop. The first clause of a `for` is a statement before it.
#[derive(Clone, Debug)]
pub struct Loop {
    pub condition: Option<ExprId>,
    /// False for `do`.
    pub test_first: bool,
    pub body: Vec<Stmt>,
    /// Runs after the body and after `continue`.
    pub step: Option<ExprId>,
    pub unroll: Option<Unroll>,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unroll {
    Full,
    /// `By(1)` forbids unrolling.
    By(u32),
}

/// Jumps to a [`Stmt::Label`] anywhere inside `body`, or else past it.
#[derive(Clone, Debug)]
pub struct Switch {
    /// An `int`, `uint`, `long` or `ulong`.
    pub value: ExprId,
    /// Distinct values, written as in [`ExprKind::Int`].
    pub cases: Vec<(u64, LabelId)>,
    pub default: Option<LabelId>,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub enum Init {
    /// One value of the variable's own type.
    Value(ExprId),
    /// Zero the whole array or record, then store each value at its byte offset, in order.
    Parts(Vec<(u64, ExprId)>),
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub location: Location,
}

/// The lanes that a swizzle picks. Lane 3 of a 3-vector (from `.hi` or `.odd`) is its padding.
pub type Lanes = SmallVec<[u8; 16]>;

#[derive(Debug)]
pub enum ExprKind {
    /// A place.
    Local(LocalId),
    /// A place.
    Global(GlobalId),
    /// The place that a pointer value points to. `a[i]` is a `Deref` of an `Offset`.
    Deref(ExprId),
    /// A place `offset` bytes into the record place `base`.
    Field {
        base: ExprId,
        offset: u64,
    },
    /// A place: some lanes of the vector place `base`, which is never a swizzle itself. It has no address.
    Swizzle {
        base: ExprId,
        lanes: Lanes,
    },
    /// A place: lane `index` (a `long`) of the vector place `base`, which is never a swizzle. It has no address.
    Lane {
        base: ExprId,
        index: ExprId,
    },
    /// A place: initialises a local and stands for it. For compound literals, and for record values that need a place.
    Temporary(LocalId, Init),

    /// An integer, `bool`, sampler, or null pointer or event. Signed types are sign-extended, others zero-extended.
    Int(u64),
    /// Already rounded to the expression's type.
    Float(f64),
    /// Reads a place, which may be a whole record but not an array.
    Load {
        place: ExprId,
        is_volatile: bool,
    },
    /// The address of a place. For array decay, the type is a pointer to the element.
    Address(ExprId),
    /// Stores a value of the place's type, and yields it.
    Assign {
        place: ExprId,
        value: ExprId,
        is_volatile: bool,
    },
    /// Compound assignment, `++` and `--`: finds the place once, then stores `value`, which has one [`Self::Current`]
    /// in it. Yields the new value, or with `yields_old` the one that `Current` read.
    Modify {
        place: ExprId,
        value: ExprId,
        yields_old: bool,
        is_volatile: bool,
    },
    /// Reads the place of the innermost [`Self::Modify`] whose `value` is being evaluated.
    Current,
    /// The operand has the expression's type.
    Unary(UnaryOp, ExprId),
    /// Both operands have the expression's type, in shifts too. `contract` is the state of `FP_CONTRACT`.
    Binary {
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        contract: bool,
    },
    /// Both operands have one type: scalar, vector or pointer. Scalars and pointers give a `bool`. Vectors give signed
    /// lanes of the same size, -1 for true.
    Compare(CompareOp, ExprId, ExprId),
    /// `&&` of two `bool`s, which skips the second if it can. For vectors it becomes comparisons and a bitwise and.
    And(ExprId, ExprId),
    /// `||`, likewise.
    Or(ExprId, ExprId),
    /// `?:` with a `bool` condition, which evaluates one side. The type may be a record or `void`.
    Conditional {
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
    },
    /// `?:` with an integer vector condition, whose lanes match the result's in number and size. Evaluates both sides,
    /// and takes `then` where the top bit is set.
    Select {
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
    },
    /// `pointer + index * stride`, where `index` is a `long` and `stride` is in bytes.
    Offset {
        pointer: ExprId,
        index: ExprId,
        stride: u64,
    },
    /// `(left - right) / stride` for two pointers, as a `long`.
    Distance {
        left: ExprId,
        right: ExprId,
        stride: u64,
    },
    /// C's conversion between any two scalar or pointer types (to `bool` it is `!= 0`), from `uint` to a sampler, from
    /// anything to `void`, or lane by lane between vectors of one length.
    Convert(ExprId),
    /// `as_type`: the same bytes as another scalar or vector type. A 3-vector counts as a 4-vector.
    Reinterpret(ExprId),
    /// A vector with one scalar of its element type in every lane.
    Splat(ExprId),
    /// A vector made of scalars and shorter vectors of its element type, end to end.
    Vector(Vec<ExprId>),
    /// Some lanes of a vector value. One lane gives a scalar.
    Shuffle {
        vector: ExprId,
        lanes: Lanes,
    },
    Comma(ExprId, ExprId),
    /// The arguments have the parameters' types.
    Call(FunctionId, Vec<ExprId>),
    /// A call of a built-in function, named as in the source (`convert_int4_sat`, `vload4`). The arguments have exactly
    /// the parameter types of the chosen overload, so `fmax(float4, float)` keeps its scalar. Pointer arguments keep
    /// their address space and qualifiers, and enumerations such as `memory_order` are `uint`s.
    ///
    /// `printf` takes a pointer to constant `char`, then scalars with C's default promotions, and vectors as they are.
    Builtin(Box<str>, Vec<ExprId>),
    /// `({ ... })`: runs the statements, then yields the value, if there is one.
    Statements(Vec<Stmt>, Option<ExprId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    /// `~`. A logical `!` becomes a comparison with zero.
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    /// The count is still to be taken modulo the element's width.
    ShiftLeft,
    /// Likewise.
    ShiftRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompareOp {
    Equal,
    /// The only comparison that is true for NaN.
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

impl Unit {
    /// The string that `pointer` points to, if it is the address of a literal or of another constant array.
    pub fn string(&self, pointer: ExprId) -> Option<&[u8]> {
        match self[pointer].kind {
            ExprKind::Convert(inner) => self.string(inner),
            ExprKind::Address(place) => {
                let ExprKind::Global(id) = self[place].kind else { return None };
                let data = self[id].data.as_ref().filter(|_| self[id].space == AddressSpace::Constant)?;
                data.bytes.split(|&byte| byte == 0).next()
            }
            _ => None,
        }
    }
}
