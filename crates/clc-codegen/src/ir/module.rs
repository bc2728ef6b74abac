//! Everything that one kernel reaches.

use super::{Function, FunctionId, Location, ObjectId};
use std::sync::Arc;

/// A region of memory that a pointer can lead into, and that no access may leave.
#[derive(Clone, Debug)]
pub struct Object {
    /// For reports: the variable's or the parameter's name.
    pub name: String,
    /// For reports: the size of what an index counts.
    pub element_size: u64,
    pub storage: Storage,
}

#[derive(Clone, Debug)]
pub enum Storage {
    /// Only `ObjectId::ANYWHERE`.
    Anywhere,
    /// The buffer, image or local memory given for the kernel's parameter with this index.
    Argument(usize),
    /// One copy for each work-item. Name it only in the function that declares it; those that are only accessed at
    /// constant offsets end up in registers.
    Private {
        size: u64,
        align: u64,
    },
    /// One copy for each work-group.
    Local {
        size: u64,
        align: u64,
    },
    Constant(Constant),
    Variable(Variable),
}

/// Memory of the program's, which outlives launches. Any pointer may lead there, since another kernel may have made it.
#[derive(Clone, Debug)]
pub struct Variable {
    pub address: u64,
    pub size: u64,
    /// What holds it.
    pub memory: Arc<memmap2::MmapRaw>,
}

/// Read-only data.
#[derive(Clone, Debug)]
pub struct Constant {
    pub bytes: Arc<[u8]>,
    pub align: u64,
    /// The address of each object is added to the 8 bytes at its offset.
    pub pointers: Vec<(u64, ObjectId)>,
}

/// How a kernel's parameter is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub memory: Memory,
    /// How many bytes come with it, for `Op::Argument` to read: a value, or an image's descriptor.
    pub size: usize,
    /// How many of the first bytes are constants in all compiled code, like an image's format or a sampler. A launch
    /// that changes them compiles the kernel again.
    pub fixed: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    None,
    /// A global or constant buffer, or an image's pixels.
    Global,
    Local,
}

/// A pure function of the host, called lane by lane. Values travel as their bits, zero-extended.
#[derive(Clone, Copy, Debug)]
pub struct HostFunction {
    pub name: &'static str,
    pub call: fn(&[u64]) -> u64,
}

/// One call of `printf`.
pub trait Print: Send + Sync + std::fmt::Debug {
    /// Appends what one work-item prints. `operands` are the bits of the node's operands, zero-extended. `memory`
    /// takes those of a pointer and gives the bytes from there to a zero or the end of its object: none if it is stray.
    fn render(&self, operands: &[u64], memory: &dyn Fn(u64, u64) -> Vec<u8>, output: &mut Vec<u8>);
}

/// A line of source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub file: Arc<str>,
    pub line: u32,
}

impl std::fmt::Display for SourceLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Debug)]
pub struct Module {
    /// Callees come before their callers, so the kernel is last. It has no parameters and no results.
    pub functions: Vec<Function>,
    pub parameters: Vec<Parameter>,
    pub objects: Vec<Object>,
    pub host_functions: Vec<HostFunction>,
    pub prints: Vec<Arc<dyn Print>>,
    /// Indexed by `Location`.
    pub lines: Vec<SourceLine>,
    /// A power of two up to `MAX_SUB_GROUP_SIZE`.
    pub sub_group_size: u8,
}

pub const DEFAULT_SUB_GROUP_SIZE: u8 = 16;
pub const MAX_SUB_GROUP_SIZE: u8 = 64;

impl Default for Module {
    fn default() -> Self {
        let anywhere = Object { name: String::new(), element_size: 1, storage: Storage::Anywhere };
        Self {
            functions: Vec::new(),
            parameters: Vec::new(),
            objects: vec![anywhere],
            host_functions: Vec::new(),
            prints: Vec::new(),
            lines: vec![SourceLine::default()],
            sub_group_size: DEFAULT_SUB_GROUP_SIZE,
        }
    }
}

impl Module {
    pub fn with_functions(&self, functions: Vec<Function>) -> Self {
        Self {
            functions,
            parameters: self.parameters.clone(),
            objects: self.objects.clone(),
            host_functions: self.host_functions.clone(),
            prints: self.prints.clone(),
            lines: self.lines.clone(),
            sub_group_size: self.sub_group_size,
        }
    }

    pub fn add_function(&mut self, function: Function) -> FunctionId {
        self.functions.push(function);
        FunctionId::new(self.functions.len() - 1)
    }

    pub fn add_object(&mut self, object: Object) -> ObjectId {
        self.objects.push(object);
        ObjectId::new(self.objects.len() - 1)
    }

    pub fn add_line(&mut self, line: SourceLine) -> Location {
        self.lines.push(line);
        Location::new(self.lines.len() - 1)
    }

    pub fn storage(&self, object: ObjectId) -> &Storage {
        &self.objects[object.index()].storage
    }

    /// Whether an object is local or private, so that one thread has it to itself.
    pub fn is_in_frame(&self, object: ObjectId) -> bool {
        match *self.storage(object) {
            Storage::Argument(index) => self.parameters[index].memory == Memory::Local,
            Storage::Private { .. } | Storage::Local { .. } => true,
            Storage::Anywhere | Storage::Constant(_) | Storage::Variable(_) => false,
        }
    }

    pub fn kernel(&self) -> &Function {
        self.functions.last().expect("a module has a kernel")
    }
}
