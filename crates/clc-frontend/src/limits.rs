//! The limits past which a build stops with an error.

/// Bytes of source, counting a file each time that it is read.
pub const SOURCE_BYTES: usize = 256 << 20;
/// Files inside one another.
pub const INCLUDE_DEPTH: usize = 200;
/// `#include` directives carried out.
pub const INCLUDES: usize = 100_000;
/// Macro calls inside one another's arguments.
pub const MACRO_NESTING: usize = 1024;
/// Tokens that macro expansion may produce, beside [`EXPANSION_PER_BYTE`].
pub const EXPANSION_TOKENS: usize = 8 << 20;
/// Further tokens that macro expansion may produce for each byte of source.
pub const EXPANSION_PER_BYTE: usize = 8;
/// Brackets of any kind inside one another.
pub const BRACKET_NESTING: usize = 1024;
/// Pointers, arrays and records inside one another.
pub const TYPE_DEPTH: usize = 256;
/// The length of an identifier.
pub const NAME_BYTES: usize = 4096;
/// Overloads of one name.
pub const OVERLOADS: usize = 1024;
/// The depth of statements and expressions together. Each operator of a chain, and each `else if`, is one level.
pub const TREE_DEPTH: usize = 16_384;
/// Operands and operations in a unit, with each character of a string that initialises an array.
pub const TREE_NODES: usize = 1 << 24;
/// Values in one `case 1 ... 9`.
pub const CASE_RANGE: i128 = 256;
/// The size of a type.
pub const OBJECT_BYTES: u64 = 1 << 40;
/// The total size of a unit's program-scope variables and strings.
pub const GLOBAL_BYTES: u64 = 256 << 20;
/// Errors, and warnings, reported for one build.
pub const DIAGNOSTICS: usize = 20;
/// A stack that is enough to walk any tree by recursion. The front end itself finds the stack that it needs.
pub const STACK_BYTES: usize = 64 << 20;
