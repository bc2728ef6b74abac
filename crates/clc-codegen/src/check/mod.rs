//! Finds the bugs that the guards let pass.
//!
//! Lowering leaves marks where only it knows what the source means. [`instrument`] turns them, and all accesses and
//! barriers, into probes, and gives every value a shadow that says whether it is initialised. The result is compiled
//! with one lane. Most probes find nothing, and [`Shortcuts`] settles those in the kernel's own code. A [`Checker`]
//! serves the rest. One thread runs a whole launch, so that findings do
//! not change from run to run.

mod board;
mod checker;
mod instrument;
mod memory;
mod private;
mod races;
mod shortcut;

pub(crate) use checker::Checker;
pub(crate) use instrument::{Instrumented, instrument};
pub use memory::{Contents, Mapping, Watch};
pub(crate) use shortcut::Shortcuts;

use crate::FaultKind;
use std::str::FromStr;

macro_rules! checks {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// A kind of bug to look for.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Check { $($(#[$doc])* $variant),* }

        impl Check {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }
        }
    };
}

checks! {
    Bounds "bounds",
    Races "races",
    Barriers "barriers",
    Uninitialised "uninitialised",
    Alignment "alignment",
    Division "division",
    /// Writes to read-only memory, and reads of write-only memory.
    Access "access",
    Mapped "mapped",
    /// Only the host's program can have these.
    Leaks "leaks",
}

impl FaultKind {
    /// The check that it is a finding of.
    pub fn check(self) -> Option<Check> {
        match self {
            Self::StrayRead | Self::StrayPixel | Self::StrayWrite => Some(Check::Bounds),
            Self::Found(check) => Some(check),
            Self::Stopped | Self::OutOfMemory => None,
        }
    }
}

/// A set of checks. It parses from `all`, or from names with commas between them; `-name` takes one away, from all
/// if it comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks(u16);

impl Checks {
    pub const ALL: Self = Self((1 << Check::ALL.len()) - 1);

    pub fn has(self, check: Check) -> bool {
        self.0 & 1 << check as u16 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Check> {
        Check::ALL.iter().copied().filter(move |&check| self.has(check))
    }

    pub(crate) fn concern_kernels(self) -> bool {
        self.iter().any(|check| check != Check::Leaks)
    }
}

impl std::fmt::Display for Checks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.iter().map(Check::name).collect::<Vec<_>>().join(","))
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("there is no check '{0}': give 'all', or some of {all}", all = Checks::ALL)]
pub struct UnknownCheck(String);

impl FromStr for Checks {
    type Err = UnknownCheck;

    fn from_str(text: &str) -> Result<Self, UnknownCheck> {
        let first = if text.trim_start().starts_with('-') { Self::ALL } else { Self::default() };
        text.split(',').map(str::trim).try_fold(first, |Self(bits), word| {
            let name = word.trim_start_matches('-').to_ascii_lowercase().replace("ized", "ised");
            let named = match Check::ALL.iter().find(|check| check.name() == name) {
                Some(&check) => 1 << check as u16,
                None if name == "all" => Self::ALL.0,
                None => return Err(UnknownCheck(word.into())),
            };
            Ok(Self(if word.starts_with('-') { bits & !named } else { bits | named }))
        })
    }
}

/// What kind of access the source made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Manner {
    Plain,
    Volatile,
    Atomic,
    /// Of whole records or arrays, whose bytes need not all be initialised.
    Copy,
}

impl Manner {
    pub fn from_bits(bits: u32) -> Self {
        [Self::Plain, Self::Volatile, Self::Atomic, Self::Copy][bits as usize & 3]
    }
}

/// An access, as the number of its probe has it.
#[derive(Clone, Copy)]
struct Described {
    manner: Manner,
    /// The size of an element.
    element: u64,
    count: u64,
}

impl Described {
    fn to_bits(self) -> u32 {
        self.manner as u32 | (self.element << 8 | self.count << 16) as u32
    }

    fn from_bits(bits: u32) -> Self {
        Self { manner: Manner::from_bits(bits), element: (bits >> 8 & 0xff).into(), count: (bits >> 16).into() }
    }
}

/// What an uninitialised value must not be used for.
#[derive(Clone, Copy)]
enum Use {
    Branch,
    Address,
    Atomic,
    Print,
}

impl Use {
    /// In the order of the variants.
    const PHRASES: [&str; 4] =
        ["decides a branch", "is used as an index or an address", "is given to an atomic function", "is printed"];
}

/// `CLK_LOCAL_MEM_FENCE` and `CLK_GLOBAL_MEM_FENCE`.
const LOCAL_FENCE: u64 = 1;
const GLOBAL_FENCE: u64 = 2;

/// A shadow is 0 for an initialised value. For any other, it has a bit for each byte that is not, and above those its
/// origin: an entry of `Instrumented::variables`, or past them the site of a load.
const ORIGIN_SHIFT: u32 = 8;
