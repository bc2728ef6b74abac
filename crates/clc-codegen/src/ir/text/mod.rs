//! The IR as text, which parses back. Source lines, host functions and prints are left out.
//!
//! ```text
//! parameter global 0 0
//! object out 4 argument 0
//! function double_it ( ) {
//!   v0:i64 = work_item[global_id,0]
//!   v1:i64 = binary[shl] v0 const[2]:i64
//!   store[i32,1,false,false] object[1]:i32 v1 const[7]:i32
//! }
//! ```

mod parse;
mod print;

pub use parse::parse;

use super::*;

type Words<'a> = std::str::Split<'a, char>;

/// A part of an operation, as words in its brackets.
trait Spelled: Sized {
    fn spell(self, words: &mut Vec<String>);
    fn read(words: &mut Words) -> Option<Self>;
}

macro_rules! spelled {
    ($($ty:ty),* => |$value:ident| $spell:expr, |$word:ident| $read:expr) => {$(
        impl Spelled for $ty {
            fn spell(self, words: &mut Vec<String>) {
                let $value = self;
                words.push($spell.to_string());
            }

            fn read(words: &mut Words) -> Option<Self> {
                let $word = words.next()?;
                $read
            }
        }
    )*};
    ($ty:ident { $($field:ident),* }) => {
        impl Spelled for $ty {
            fn spell(self, words: &mut Vec<String>) {
                $(self.$field.spell(words);)*
            }

            fn read(words: &mut Words) -> Option<Self> {
                Some(Self { $($field: Spelled::read(words)?),* })
            }
        }
    };
}

spelled!(bool, u8, u16, u32, u64, i32 => |value| value, |word| word.parse().ok());
spelled!(ObjectId, FunctionId => |id| id.0, |word| word.parse().ok().map(Self));
spelled!(Element, Unary, Binary, Compare, Convert, Query, Atomic, Unroll, Probe, Span => |op| op.name(), |word| Self::from_name(word));
spelled!(Spread => |spread| match spread {
    Spread::Stride(bytes) => format!("+{bytes}"),
    Spread::Indexed(scale) => format!("*{scale}"),
}, |word| match word.split_at_checked(1)? {
    ("+", bytes) => bytes.parse().ok().map(Spread::Stride),
    ("*", scale) => scale.parse().ok().map(Spread::Indexed),
    _ => None,
});
spelled!(Access { element, count, volatile, in_bounds });
spelled!(Transfer { element, count, spread, readable, exclusive });

/// Regions follow their operation in braces, and get their numbers from that order.
impl Spelled for RegionId {
    fn spell(self, _: &mut Vec<String>) {}

    fn read(_: &mut Words) -> Option<Self> {
        Some(Self::default())
    }
}

macro_rules! operations {
    ($($name:literal $variant:ident $(($($part:ident),*))? $({$($field:ident),*})?;)*) => {
        fn spell(op: Op) -> String {
            let mut words = Vec::new();
            let name = match op {
                $(Op::$variant $(($($part),*))? $({$($field),*})? => {
                    $($($part.spell(&mut words);)*)? $($($field.spell(&mut words);)*)?
                    $name
                })*
            };
            if words.is_empty() { name.to_owned() } else { format!("{name}[{}]", words.join(",")) }
        }

        fn read(text: &str) -> Option<Op> {
            let (name, words) = text.strip_suffix(']').and_then(|text| text.split_once('[')).unwrap_or((text, ""));
            let words = &mut words.split(',');
            match name {
                $($name => {
                    $($(let $part = Spelled::read(words)?;)*)? $($(let $field = Spelled::read(words)?;)*)?
                    Some(Op::$variant $(($($part),*))? $({$($field),*})?)
                })*
                _ => None,
            }
        }
    };
}

operations! {
    "const" Const(bits); "undef" Undef; "object" Object(object); "param" Param; "result" Result;
    "unary" Unary(op); "binary" Binary(op); "compare" Compare(op); "convert" Convert(op); "fma" Fma; "select" Select;
    "work_item" WorkItem(query, dimension); "argument" Argument { index, offset, element };
    "address" Address; "object_of" ObjectOf; "offset_of" OffsetOf; "space_of" SpaceOf;
    "load" Load(access); "store" Store(access); "atomic" Atomic(op, access);
    "fresh" Fresh(object); "fence" Fence; "barrier" Barrier;
    "ballot" Ballot; "borrow" Borrow; "combine" Combine(span, op); "sub_group_barrier" SubGroupBarrier;
    "call" Call(callee); "host" Host(index); "print" Print(index); "probe" Probe(probe, number);
    "if" If { then, otherwise, rare }; "loop" Loop { body, unroll };
    "ramp" Ramp { start, step }; "field" Field(offset, element); "splat" Splat;
    "extract" Extract(lane); "insert" Insert(lane); "half" Half { upper }; "join" Join; "shuffle" Shuffle(pattern);
    "any" Any; "bits" Bits; "read" Read(transfer); "write" Write(transfer); "update" Update(op);
    "invoke" Invoke { preserving };
}
