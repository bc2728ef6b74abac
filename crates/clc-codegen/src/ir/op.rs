//! Types and operations. Every operation is total: none traps, and none has an undefined result.

use super::{FunctionId, ObjectId, RegionId};

/// Declares an enum whose variants have names in the IR's text form.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$variant_doc])* $variant),* }

        impl $name {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

named! {
    /// The type of one lane. `char` and `short` values live extended in `I32`.
    Scalar { Bool = "bool", I32 = "i32", I64 = "i64", F32 = "f32", F64 = "f64" }
}

impl Scalar {
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    pub fn is_wide(self) -> bool {
        self.bits() == 64
    }

    /// The integer type with as many bits.
    pub fn integer(self) -> Self {
        if self.is_wide() { Self::I64 } else { Self::I32 }
    }

    /// Every bit of the type set. Constants keep the bits above these clear.
    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// Reads the bits of a constant as a signed number.
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        ((bits << unused) as i64) >> unused
    }

    /// The bits of `value` in this floating-point type.
    pub fn float_bits(self, value: f64) -> u64 {
        if self == Self::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
    }

    pub fn lanes(self, lanes: usize) -> Type {
        Type { scalar: self, lanes: lanes as u8 }
    }
}

/// A scalar type in some lanes. Until the vectoriser has run there is always one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u8,
}

impl Type {
    /// The type of a node that is no value itself.
    pub const VOID: Self = Self { scalar: Scalar::Bool, lanes: 0 };

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    pub fn bytes(self) -> u32 {
        self.scalar.bits() / 8 * u32::from(self.lanes)
    }

    pub fn with(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self { scalar, lanes: 1 }
    }
}

named! {
    /// A number in memory. Loads extend the narrow ones to `I32`, and stores keep the low bits.
    Element { S8 = "s8", U8 = "u8", S16 = "s16", U16 = "u16", I32 = "i32", I64 = "i64", F32 = "f32", F64 = "f64" }
}

impl Element {
    pub fn size(self) -> u64 {
        match self {
            Self::S8 | Self::U8 => 1,
            Self::S16 | Self::U16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }

    pub fn scalar(self) -> Scalar {
        match self {
            Self::I64 => Scalar::I64,
            Self::F32 => Scalar::F32,
            Self::F64 => Scalar::F64,
            _ => Scalar::I32,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::S8 | Self::S16)
    }

    /// The element that holds a whole value of this type.
    pub fn of(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Bool | Scalar::I32 => Self::I32,
            Scalar::I64 => Self::I64,
            Scalar::F32 => Self::F32,
            Scalar::F64 => Self::F64,
        }
    }

    /// The bits of the value that a load finds at the start of `bytes`.
    pub fn decode(self, bytes: &[u8]) -> u64 {
        let mut word = [0; 8];
        let size = self.size() as usize;
        word[..size].copy_from_slice(&bytes[..size]);
        let bits = u64::from_le_bytes(word);
        match self {
            Self::S8 => (bits as i8 as u32).into(),
            Self::S16 => (bits as i16 as u32).into(),
            _ => bits,
        }
    }
}

named! {
    /// The result has the operand's type. `Clz` of zero is the number of bits.
    Unary {
        FNeg = "fneg", FAbs = "fabs", Sqrt = "sqrt", Floor = "floor", Ceil = "ceil", Trunc = "trunc",
        /// To the nearest integer, ties to even.
        Nearest = "nearest",
        /// An `F32` to the nearest value that a half can hold, ties to even.
        NearestHalf = "nearest_half",
        Clz = "clz", Popcount = "popcount",
    }
}

named! {
    /// Both operands and the result have one type. Integers wrap. Shifts and rotations take their count modulo the
    /// number of bits. A zero divisor counts as one, and `MIN / -1` is `MIN`. `And`, `Or` and `Xor` also take `Bool`.
    Binary {
        Add = "add", Sub = "sub", Mul = "mul", MulHighS = "mulhs", MulHighU = "mulhu",
        DivS = "divs", DivU = "divu", RemS = "rems", RemU = "remu",
        And = "and", Or = "or", Xor = "xor", Shl = "shl", ShrS = "shrs", ShrU = "shru", RotateLeft = "rotl",
        MinS = "mins", MinU = "minu", MaxS = "maxs", MaxU = "maxu",
        FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv",
        /// `a < b ? a : b`, so `b` if either is NaN.
        FMin = "fmin",
        /// `a > b ? a : b`, so `b` if either is NaN.
        FMax = "fmax",
    }
}

impl Binary {
    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | MulHighS | MulHighU | And | Or | Xor | MinS | MinU | MaxS | MaxU | FAdd | FMul)
    }

    /// The bits of the operand that leaves the other unchanged, for those of `Op::Atomic` and `Op::Combine`.
    pub fn identity(self, scalar: Scalar) -> u64 {
        match self {
            Self::And | Self::MinU => scalar.ones(),
            Self::MinS => scalar.ones() >> 1,
            Self::MaxS => scalar.ones() ^ scalar.ones() >> 1,
            Self::Mul => 1,
            Self::FMul => scalar.float_bits(1.0),
            Self::FAdd => scalar.float_bits(-0.0),
            _ => 0,
        }
    }

    pub fn divides_integers(self) -> bool {
        matches!(self, Self::DivS | Self::DivU | Self::RemS | Self::RemU)
    }

    pub fn shifts(self) -> bool {
        matches!(self, Self::Shl | Self::ShrS | Self::ShrU | Self::RotateLeft)
    }
}

named! {
    /// Gives a `Bool`. For "greater", swap the operands. With a NaN, only `FNe` holds.
    Compare {
        Eq = "eq", Ne = "ne", LtS = "lts", LeS = "les", LtU = "ltu", LeU = "leu",
        FEq = "feq", FNe = "fne", FLt = "flt", FLe = "fle",
    }
}

impl Compare {
    /// The comparison of the swapped operands that holds exactly when this one does not.
    pub fn inverse(self) -> Option<Self> {
        use Compare::*;
        let pairs = [(Eq, Ne), (LtS, LeS), (LtU, LeU), (FEq, FNe)];
        pairs.into_iter().find_map(|(a, b)| (self == a).then_some(b).or((self == b).then_some(a)))
    }

    pub fn signed(self) -> Self {
        match self {
            Self::LtU => Self::LtS,
            Self::LeU => Self::LeS,
            other => other,
        }
    }
}

named! {
    /// Converts to the node's type. A `Bool` becomes a number through `Select`.
    Convert {
        /// `I32` to `I64`.
        SignExtend = "sext",
        /// `I32` to `I64`.
        ZeroExtend = "zext",
        /// `I64` to `I32`.
        Narrow = "narrow",
        /// Either integer type to either float type, rounding once to nearest even.
        SignedToFloat = "stof",
        UnsignedToFloat = "utof",
        /// Either float type to either integer type: towards zero, saturating, and NaN gives zero.
        FloatToSigned = "ftos",
        FloatToUnsigned = "ftou",
        /// `F32` to `F64` or back.
        Resize = "resize",
        Bitcast = "bitcast",
        /// The half in the low 16 bits of an `I32`, as an `F32`. Even a signalling NaN keeps its bits.
        FromHalf = "from_half",
        /// The reverse, with the upper bits clear. A value that no half holds gives any 16 bits.
        ToHalf = "to_half",
        /// `SignExtend` of a value that is far from overflow, at about 2^30 or less, for every work-item that uses the result.
        ExtendSmall = "extend_small",
        /// `FloatToSigned`, except that NaN and what is too high give any number.
        Chop = "chop",
    }
}

named! {
    /// What a work-item can ask about its place, for dimensions 0 to 2. All give `I64`.
    Query {
        GlobalId = "global_id", LocalId = "local_id", GroupId = "group_id",
        GlobalSize = "global_size", LocalSize = "local_size", GroupCount = "group_count",
        GlobalOffset = "global_offset",
        /// The number of dimensions; ask it of dimension 0.
        Dimensions = "dimensions",
        /// Sub-groups are runs of local linear ids. Ask these of dimension 0. The last sub-group may fall short of the size.
        SubGroupId = "sub_group_id", SubGroupLane = "sub_group_lane", SubGroupSize = "sub_group_size",
    }
}

named! {
    /// Whose operands a work-item's result is combined from.
    Span {
        /// Those of its cluster: a run of lanes whose length is a power of two.
        Cluster = "cluster",
        /// Those up to its own.
        Inclusive = "inclusive",
        Exclusive = "exclusive",
    }
}

named! {
    /// A sequentially consistent update of an `I32` or `I64` that gives the old value.
    Atomic {
        Add = "add", And = "and", Or = "or", Xor = "xor", MinS = "mins", MinU = "minu", MaxS = "maxs", MaxU = "maxu",
        Exchange = "exchange",
        /// Takes the expected value and then the new one.
        CompareExchange = "compare_exchange",
    }
}

impl Atomic {
    /// The operation that gives the new value from the old one and the operand.
    pub fn binary(self) -> Option<Binary> {
        Binary::from_name(self.name())
    }
}

/// Consecutive elements that are loaded or stored together, under one guard. Any alignment works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub element: Element,
    /// From 1 to 16.
    pub count: u8,
    /// Never merged, moved or dropped, unless the memory is private.
    pub volatile: bool,
    /// Proved to stay inside its object, so that it needs no guard.
    pub in_bounds: bool,
}

impl Access {
    pub fn new(element: Element, count: usize) -> Self {
        Self { element, count: count as u8, volatile: false, in_bounds: false }
    }

    pub fn size(self) -> u64 {
        self.element.size() * u64::from(self.count)
    }
}

/// Where each lane's memory is, from the address of a `Transfer`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spread {
    /// This many bytes after that of the lane before.
    Stride(i32),
    /// At the lane's signed index times this many bytes. A 32-bit index times the scale must fit 32 bits, unless the
    /// scale is 1, 2, 4 or 8.
    Indexed(u32),
}

/// An unguarded access, in which each lane that is on moves `count` consecutive elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transfer {
    pub element: Element,
    pub count: u8,
    pub spread: Spread,
    /// The memory of the lanes that are off, and that between lanes, may be read.
    pub readable: bool,
    /// No other thread uses the memory, so what is readable may also be written back unchanged.
    pub exclusive: bool,
}

impl Transfer {
    /// One element for each lane, side by side.
    pub fn dense(element: Element) -> Self {
        Self { element, count: 1, spread: Spread::Stride(element.size() as i32), readable: false, exclusive: false }
    }

    pub fn size(self) -> u64 {
        self.element.size() * u64::from(self.count)
    }

    pub fn is_dense(self) -> bool {
        self.count == 1 && self.spread == Spread::Stride(self.element.size() as i32)
    }
}

/// Where an address lies. All that is neither local nor private counts as global.
#[derive(Clone, Copy)]
pub enum Space {
    Global,
    Local,
    Private,
}

named! {
    /// What the author asked of a loop.
    #[derive(Default)]
    Unroll { #[default] Unspecified = "any", Always = "always", Never = "never" }
}

named! {
    /// What a checked kernel tells its checker. Lowering writes the marks, which end at `Aligned`. The number of an
    /// access has its manner, the size of its elements and their count, a byte each.
    Probe {
        /// One result: the value of a variable that was declared without one. The number is an object with its name.
        Unset = "unset",
        /// `[condition]`: one result, the same value.
        Branch = "branch",
        /// The number is the manner of the accesses up to the next such mark.
        Manner = "manner",
        /// `[flags]` of the barrier that follows.
        Fences = "fences",
        Fence = "fence",
        /// All of a sub-group must reach this, or none.
        Together = "together",
        /// An atomic may have handed data over.
        Synchronise = "synchronise",
        /// `[divisor]` as a mark. As a probe it has no operand, and the divisor was zero.
        Divisor = "divisor",
        /// `[pointer]` must be a multiple of the number, or as a probe was not.
        Aligned = "aligned",
        /// The first work-item of a group starts.
        Group = "group",
        /// `[pointer]`: a shadow for each element, if shadows are wanted.
        Read = "read",
        /// `[pointer, elements..., shadows...]`.
        Write = "write",
        /// `[pointer]` of an atomic that uses the old value, and of one that does not.
        Update = "update",
        Exchange = "exchange",
        /// `[object]` has no value any more.
        Fresh = "fresh",
        /// `[flags]` before a barrier, and nothing after it. The number is 1 if it is a sub-group's.
        Arrive = "arrive",
        Resume = "resume",
        /// `[shadow]` of an uninitialised value. The number says what it was used for.
        Used = "used",
    }
}

/// What a node does. Operands are listed in brackets. A pointer is two operands: an `I32` object and an `I64` byte
/// offset into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// These bits in every lane.
    Const(u64),
    /// A value that no work-item will look at.
    Undef,
    /// The `I32` that names an object.
    Object(ObjectId),
    /// A parameter of a function or of a loop's body.
    Param,
    /// One result of the nearest node before it that is not a result.
    Result,

    Unary(Unary),
    Binary(Binary),
    Compare(Compare),
    Convert(Convert),
    /// `[a, b, c]`: `a * b + c`, rounded once.
    Fma,
    /// `[condition, if true, if false]`.
    Select,

    WorkItem(Query, u8),
    /// An element of the bytes that were given for a kernel's parameter.
    Argument {
        index: u16,
        offset: u32,
        element: Element,
    },
    /// `[pointer]`: its `I64` address.
    Address,
    /// `[address]`: the object of the pointer with this address.
    ObjectOf,
    /// `[address]`: the offset that goes with `ObjectOf`.
    OffsetOf,
    /// `[address]`: its `Space`, as an `I32`.
    SpaceOf,

    /// `[pointer]`: one result for each element. They are all zero unless the whole access is inside the object.
    Load(Access),
    /// `[pointer, elements...]`: dropped and reported unless the whole access is inside the object.
    Store(Access),
    /// `[pointer, operands...]`: one result.
    Atomic(Atomic, Access),
    /// Says that a private object's contents are indeterminate, as at its declaration.
    Fresh(ObjectId),
    /// Orders memory accesses as other work-groups see them.
    Fence,
    Barrier,
    /// This and the next three are among the work-items of a sub-group that reach them together. They have one result.
    ///
    /// `[condition]`: an `I64` with a bit for each lane in which it holds.
    Ballot,
    /// `[number, lane]`: the number in that `I32` lane, modulo the size. It is zero if the lane takes no part.
    Borrow,
    /// `[number, cluster size]`, in a tree that pairs neighbours first. A scan's tree ends at its last operand.
    Combine(Span, Binary),
    /// It has no result.
    SubGroupBarrier,
    /// `[arguments...]`: the callee's results.
    Call(FunctionId),
    /// `[arguments...]`: one result, from an entry of `Module::host_functions`.
    Host(u32),
    /// `[operands...]`: an entry of `Module::prints`. Its one `I32` result is 0, or -1 if the output did not fit.
    Print(u32),
    /// Only in checked kernels.
    Probe(Probe, u32),

    /// `[condition]`: the results are what the chosen region yields. A `rare` first region is laid out apart.
    If {
        then: RegionId,
        otherwise: RegionId,
        rare: bool,
    },
    /// `[first values of the body's parameters...]`. The body runs at least once. It yields whether to repeat, then
    /// its parameters' next values, then the loop's results in case it does not repeat.
    Loop {
        body: RegionId,
        unroll: Unroll,
    },

    // The vectoriser replaces everything about work-items and objects with the operations below.
    /// The constant whose lane `i` is `start + i * step`.
    Ramp {
        start: i32,
        step: i32,
    },
    /// `[frame]`: a number at this offset, which does not change while the code runs.
    Field(u32, Element),
    /// `[scalar]` in every lane.
    Splat,
    /// `[vector]`: one lane.
    Extract(u8),
    /// `[vector, scalar]`: the vector with one lane replaced.
    Insert(u8),
    /// `[vector]`: the lower or the upper half of its lanes.
    Half {
        upper: bool,
    },
    /// `[lower, upper]`: the lanes of both.
    Join,
    /// `[a, b]`: the lanes of both that an entry of `Function::patterns` picks.
    Shuffle(u32),
    /// `[mask]`: whether any lane is on.
    Any,
    /// `[mask]`: an `I64` with a bit for each lane.
    Bits,
    /// `[address, mask, index]`: one result for each element. Lanes that are off get any value.
    Read(Transfer),
    /// `[address, mask, index, elements...]`. Where lanes overlap, the last one wins.
    Write(Transfer),
    /// `[address, operands...]`: one result.
    Update(Atomic),
    /// `[code, frame]`: calls the code with the frame. A `preserving` callee keeps every register.
    Invoke {
        preserving: bool,
    },
}

impl Op {
    /// Constants stand in no region, and are in scope everywhere.
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Const(_) | Self::Undef | Self::Object(_) | Self::Ramp { .. })
    }

    /// Whether the node is a value that depends only on its operands, the launch and the work-item.
    pub fn is_pure(self) -> bool {
        use Op::*;
        matches!(
            self,
            Unary(_)
                | Binary(_)
                | Compare(_)
                | Convert(_)
                | Fma
                | Select
                | WorkItem(..)
                | Argument { .. }
                | Address
                | ObjectOf
                | OffsetOf
                | SpaceOf
                | Field(..)
                | Splat
                | Extract(_)
                | Insert(_)
                | Half { .. }
                | Join
                | Shuffle(_)
                | Any
                | Bits
        )
    }

    /// The access of a load, a store or an atomic.
    pub fn access(self) -> Option<Access> {
        match self {
            Self::Load(access) | Self::Store(access) | Self::Atomic(_, access) => Some(access),
            _ => None,
        }
    }

    /// Whether it needs a sub-group's work-items in step.
    pub fn crosses_lanes(self) -> bool {
        matches!(self, Self::Ballot | Self::Borrow | Self::Combine(..) | Self::SubGroupBarrier)
    }

    pub fn concerns_sub_groups(self) -> bool {
        self.crosses_lanes() || matches!(self, Self::WorkItem(Query::SubGroupId | Query::SubGroupLane, _))
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Store(_) | Self::Atomic(..))
    }

    /// Roughly how long it takes, where an addition is 1.
    pub fn cost(self) -> u32 {
        match self {
            Self::Binary(op) if op.divides_integers() => 16,
            Self::Binary(Binary::FDiv) | Self::Unary(Unary::Sqrt) => 8,
            Self::Load(access) | Self::Store(access) => 1 + u32::from(access.count),
            Self::Atomic(..) | Self::Call(_) | Self::Host(_) | Self::Print(_) => 12,
            Self::Combine(..) => 8,
            Self::Fresh(_) | Self::Convert(Convert::Bitcast) => 0,
            _ => 1,
        }
    }

    /// The regions nested in the node.
    pub fn regions(self) -> impl DoubleEndedIterator<Item = RegionId> {
        match self {
            Self::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Self::Loop { body, .. } => [Some(body), None],
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }
}
