//! SPIR-V to the typed tree, so that all that follows is shared with OpenCL C.
//!
//! Each result becomes a local, each block a label, and each branch a `goto`. Integers are unsigned, and are converted
//! for the instructions that take them as signed. What OpenCL C spells as a built-in function becomes a call of it,
//! checked against the same table of overloads.
//!
//! Nothing in a module is trusted: the type of every operand is checked, and the work is bounded by the module's
//! length. Dominance is not checked, since a local that was never set reads as zero.

/// Gives up with a message.
macro_rules! bail {
    ($($message:tt)*) => { return Err(format!($($message)*)) };
}

macro_rules! ensure {
    ($holds:expr, $($message:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            bail!($($message)*);
        }
    };
}

mod annotations;
mod atomics;
mod build;
mod composites;
mod constants;
mod control;
mod extended;
mod functions;
mod groups;
mod images;
mod memory;
mod module;
mod operators;
mod support;
mod types;

pub use module::{Module, SpecialisationError};
pub use support::{INSTRUCTION_SETS, MINOR_VERSIONS, capabilities, extensions};

use crate::builtins::{Signature, TypeList};
use crate::session::Session;
use crate::tree::{Body, Data, ExprId, FunctionId, GlobalId, LocalId, Location};
use crate::types::{RecordId, Type};
use crate::{Compilation, Options, Target, Unit, Version, limits};
use annotations::Annotations;
use module::Instruction;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, Op};
use std::rc::Rc;

/// The file in messages about code that has no `OpLine`. Its lines are the instructions, counted from 1.
const FILE_NAME: &str = "<SPIR-V>";

/// The steps that reading may take for each word of a module, and beside them.
const STEPS_PER_WORD: usize = 128;
const SPARE_STEPS: usize = 1 << 16;

/// In expressions, with those of its deferred operands.
const LARGEST_DEFERRED: usize = 24;

type Id = u32;
/// The error is a message about the instruction being read.
type Read<T> = Result<T, String>;

/// What an id stands for. The type of a variable is that of the pointer to it.
#[derive(Clone)]
enum Entry {
    Type(Type),
    /// A pointer type that has only been announced.
    ForwardPointer(Type),
    FunctionType(Type, Rc<[Type]>),
    SampledImageType,
    /// It is all zeros if it has no data. The address of a module's variable is a constant too.
    Constant(Type, Option<Rc<Data>>),
    BuiltIn(Type, BuiltIn),
    Variable(Type, LocalId),
    Value(LocalId),
    /// A step towards an address, which is evaluated wherever it is used, with its size in expressions.
    Deferred(ExprId, usize),
    SampledImage {
        image: Id,
        sampler: Id,
    },
    /// With whether each parameter is a pointer to something that is passed by value.
    Function(FunctionId, Rc<[bool]>),
    /// An index into `Unit::files`.
    String(u32),
    StandardSet,
    DebugSet,
}

/// What is forgotten at the end of a function.
#[derive(Default)]
struct Scope {
    body: Body,
    entries: FxHashMap<Id, Entry>,
    callees: FxHashSet<FunctionId>,
    globals: FxHashSet<GlobalId>,
    /// For each pointer that is a cast of another, the first of the chain.
    cast_from: FxHashMap<Id, Id>,
}

struct Reader<'a> {
    session: &'a Session<'a>,
    unit: Unit,
    annotations: Annotations<'a>,
    entries: FxHashMap<Id, Entry>,
    scope: Scope,
    /// How deeply each array and record nests.
    depths: FxHashMap<Type, usize>,
    padded: FxHashSet<RecordId>,
    /// The globals that hold constant arrays and records.
    tables: FxHashMap<Id, GlobalId>,
    overloads: FxHashMap<(String, TypeList), Signature>,
    current: (Op, u32),
    line: Option<Location>,
    steps_left: usize,
    bytes_left: u64,
}

/// Checks a module, and translates it.
pub fn compile(module: &Module, options: &Options, target: &Target) -> Compilation {
    let options = Options { version: target.version.max(Version::V3_0), ..options.clone() };
    let arena = bumpalo::Bump::new();
    let session = Session::new(&arena, &options, target);
    let mut reader = Reader {
        session: &session,
        unit: Unit { files: vec![FILE_NAME.into()], options: options.clone(), ..Unit::default() },
        annotations: Annotations::default(),
        entries: FxHashMap::default(),
        scope: Scope::default(),
        depths: FxHashMap::default(),
        padded: FxHashSet::default(),
        tables: FxHashMap::default(),
        overloads: FxHashMap::default(),
        current: (Op::Nop, 0),
        line: None,
        steps_left: limits::TREE_NODES.min(SPARE_STEPS + STEPS_PER_WORD * module.word_count()),
        bytes_left: limits::GLOBAL_BYTES,
    };
    match reader.read(&module.instructions()) {
        Ok(()) => Compilation { unit: Some(reader.unit), log: String::new() },
        Err(message) => {
            let (op, number) = reader.current;
            Compilation { unit: None, log: format!("{FILE_NAME}:{number}: error: Op{op:?}: {message}\n") }
        }
    }
}

impl<'a> Reader<'a> {
    fn read(&mut self, all: &[Instruction<'a>]) -> Read<()> {
        let (head, functions) = all.split_at(all.iter().position(|it| it.op == Op::Function).unwrap_or(all.len()));
        for &instruction in head {
            self.begin(instruction)?;
            self.declaration(instruction)?;
        }
        ensure!(head.iter().any(|it| it.op == Op::MemoryModel), "the module has no OpMemoryModel");
        self.functions(functions)
    }

    /// Makes it the instruction that errors and new expressions refer to.
    fn begin(&mut self, instruction: Instruction) -> Read<()> {
        self.current = (instruction.op, instruction.number);
        self.spend(1)
    }

    fn spend(&mut self, steps: usize) -> Read<()> {
        self.steps_left = self.steps_left.saturating_sub(steps);
        ensure!(self.steps_left > 0, "the module expands into too much code");
        Ok(())
    }

    fn declaration(&mut self, mut instruction: Instruction<'a>) -> Read<()> {
        let operands = &mut instruction;
        match operands.op {
            Op::Capability | Op::Extension | Op::ExtInstImport | Op::MemoryModel => self.requirement(operands),
            Op::Line | Op::NoLine => self.set_line(operands),
            Op::Variable => self.global_variable(operands),
            Op::ExtInst if self.is_debug_information(*operands) => Ok(()),
            op if op.is_type() => self.declare_type(operands),
            op if op.is_constant() || op == Op::Undef => self.declare_constant(operands),
            _ => self.annotate(operands),
        }
    }

    fn set_line(&mut self, operands: &mut Instruction) -> Read<()> {
        self.line = None;
        if operands.op == Op::Line {
            let Entry::String(file) = self.entry(operands.word()?)? else { bail!("the file is not an OpString") };
            self.line = Some(Location { file, line: operands.word()? }).filter(|location| location.line > 0);
        }
        Ok(())
    }

    fn location(&self) -> Location {
        self.line.unwrap_or(Location { file: 0, line: self.current.1 })
    }

    fn entry(&self, id: Id) -> Read<Entry> {
        let entry = self.scope.entries.get(&id).or_else(|| self.entries.get(&id));
        entry.cloned().ok_or_else(|| format!("%{id} is not defined here"))
    }

    fn define(&mut self, id: Id, entry: Entry) -> Read<()> {
        let earlier = self.entries.insert(id, entry);
        ensure!(matches!(earlier, None | Some(Entry::ForwardPointer(_))), "%{id} is defined twice");
        Ok(())
    }

    fn define_in_function(&mut self, id: Id, entry: Entry) -> Read<()> {
        let is_new = !self.entries.contains_key(&id) && self.scope.entries.insert(id, entry).is_none();
        ensure!(is_new, "%{id} is defined twice");
        Ok(())
    }

    /// Any instruction in a block, other than those of control flow.
    fn instruction(&mut self, mut instruction: Instruction) -> Read<()> {
        let operands = &mut instruction;
        match operands.op {
            Op::Nop | Op::AssumeTrueKHR | Op::LifetimeStop | Op::SelectionMerge | Op::LoopMerge => Ok(()),
            Op::Line | Op::NoLine => self.set_line(operands),
            Op::ExtInst if self.is_debug_information(*operands) => Ok(()),
            Op::Variable => self.local_variable(operands),
            Op::LifetimeStart => self.start_lifetime(operands),
            Op::Store => self.store(operands),
            Op::CopyMemory | Op::CopyMemorySized => self.copy_memory(operands),
            Op::AtomicStore | Op::AtomicFlagClear => self.atomic_store(operands),
            Op::ControlBarrier | Op::MemoryBarrier | Op::GroupWaitEvents => self.barrier(operands),
            Op::ImageWrite => self.write_image(operands),
            Op::SampledImage => self.sampled_image(operands),
            op => {
                let ty = self.ty(operands.word()?).map_err(|cause| match operands.is_empty() {
                    true => "this instruction is not supported in a function".into(),
                    false => cause,
                })?;
                let id = operands.word()?;
                if op == Op::Undef {
                    return self.define_in_function(id, Entry::Constant(self.sized(ty)?, None));
                }
                let (may_defer, steps_before) = (self.is_address_step(*operands), self.steps_left);
                let value = self.compute(ty, id, operands)?;
                match steps_before - self.steps_left {
                    size @ ..=LARGEST_DEFERRED if may_defer => {
                        self.define_in_function(id, Entry::Deferred(value, size))
                    }
                    _ => self.bind(id, value),
                }
            }
        }
    }

    /// LLVM hoists such steps out of the branches that keep them in range. Back at the access, guards are proved away.
    fn is_address_step(&self, operands: Instruction) -> bool {
        match (operands.op, operands.rest) {
            (Op::IAdd, &[_, addend]) => matches!(self.entries.get(&addend), Some(Entry::Constant(..))),
            (op, _) => matches!(op, Op::UConvert | Op::SConvert | Op::PtrAccessChain | Op::InBoundsPtrAccessChain),
        }
    }

    /// The value of an instruction, as an expression of its result type.
    fn compute(&mut self, ty: Type, id: Id, operands: &mut Instruction) -> Read<ExprId> {
        let families =
            [Self::memory, Self::operator, Self::composite, Self::atomic, Self::group, Self::image_instruction];
        let mut value = match operands.op {
            Op::FunctionCall => Some(self.call(operands)?),
            Op::ExtInst => Some(self.extended(ty, operands)?),
            _ => self.conversion(ty, id, operands)?,
        };
        for family in families {
            if value.is_none() {
                value = family(self, ty, operands)?;
            }
        }
        let Some(value) = value else { bail!("this instruction is not supported") };
        self.as_result(value, ty)
    }
}
