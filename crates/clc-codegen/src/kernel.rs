//! A kernel, and the machine code that has been made for it.

use crate::check::{Checks, Instrumented, instrument};
use crate::compile::{Recipe, private_bytes};
use crate::frame::{self, Layout};
use crate::geometry::{Geometry, Grouping};
use crate::ir::*;
use crate::launch::{Argument, FaultKind, Header, Launch, NdRange};
use crate::sub_groups::add_mailbox;
use crate::tiers::{Masks, Tiers, best_recipe};
use rustc_hash::FxHashSet;
use std::sync::{Arc, Mutex};

/// Why a kernel cannot be launched.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the kernel needs {needed} bytes of private memory for each work-item, and the limit is {limit}")]
    PrivateMemory { needed: u64, limit: u64 },
    #[error(
        "function '{function}' grows past {limit} operations when the calls that reach a barrier or a collective function are inlined"
    )]
    TooLarge { function: String, limit: usize },
    #[error("out of memory: {0}")]
    OutOfMemory(#[from] std::io::Error),
    #[error("internal compiler error: {0}")]
    Internal(String),
}

/// A form of a kernel that `Kernel::describe` can print.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The IR as it comes from the source.
    Lowered,
    Optimised,
    Vectorised,
    Assembly,
    /// Not a form, but the lines that are slower than they might be, and why.
    Remarks,
}

/// Making one compiles nothing. It is `Send` and `Sync`, and is meant to be shared by every handle to the kernel.
pub struct Kernel {
    pub(crate) module: Module,
    pub(crate) layout: Layout,
    pub(crate) masks: Masks,
    /// The only way to compile it, if there is one.
    pub(crate) recipe: Option<Recipe>,
    pub(crate) tiers: Mutex<Tiers>,
    pub(crate) reported: Mutex<FxHashSet<(FaultKind, SourceLine)>>,
    pub(crate) instrumented: Option<Instrumented>,
    pub(crate) mailbox: Option<ObjectId>,
    grouping: Grouping,
    has_loops: bool,
    local_bytes: u64,
}

impl Kernel {
    pub fn new(module: Module) -> Arc<Self> {
        Self::with_recipe(module, None)
    }

    pub fn with_recipe(module: Module, recipe: Option<Recipe>) -> Arc<Self> {
        Self::assemble(module, recipe, None)
    }

    /// The module must have the marks for these checks.
    pub(crate) fn checked(module: &Module, checks: Checks) -> Arc<Self> {
        let (module, instrumented) = instrument(module, checks);
        Self::assemble(module, Some(Recipe::QUICK), Some(instrumented))
    }

    fn assemble(mut module: Module, recipe: Option<Recipe>, instrumented: Option<Instrumented>) -> Arc<Self> {
        let local = |object: &Object| if let Storage::Local { size, .. } = object.storage { size } else { 0 };
        let local_bytes = module.objects.iter().map(local).fold(0, u64::saturating_add);
        let mailbox = add_mailbox(&mut module);
        let layout = Layout::new(&module);
        let ops = || module.functions.iter().flat_map(|function| &function.nodes).map(|node| node.op);
        let grouping = |op: Op| match op {
            Op::Barrier | Op::Probe(..) => Grouping::Cooperating,
            Op::WorkItem(Query::LocalId | Query::GroupId, _) => Grouping::Aware,
            _ if op.concerns_sub_groups() => Grouping::Cooperating,
            _ => Grouping::Unaware,
        };
        let has_local = local_bytes > 0 || module.parameters.iter().any(|parameter| parameter.memory == Memory::Local);
        Arc::new(Self {
            grouping: ops()
                .map(grouping)
                .fold(if has_local { Grouping::Cooperating } else { Grouping::Unaware }, Ord::max),
            has_loops: ops().any(|op| matches!(op, Op::Loop { .. })),
            masks: Masks::new(&module, &layout, mailbox.is_some()),
            tiers: Mutex::default(),
            reported: Mutex::default(),
            module,
            layout,
            recipe,
            instrumented,
            mailbox,
            local_bytes,
        })
    }

    pub fn name(&self) -> &str {
        &self.module.kernel().name
    }

    /// The bytes of local memory that the kernel declares, without that of its arguments.
    pub fn local_memory_size(&self) -> u64 {
        self.local_bytes
    }

    /// The bytes of private arrays that each work-item declares.
    pub fn private_memory_size(&self) -> u64 {
        private_bytes(&self.module)
    }

    fn header(&self, geometry: &Geometry, arguments: &[Argument<'_>]) -> Header {
        let mut header = Header::from_elem(0, frame::word(self.layout.table));
        geometry.describe(&mut header);
        for (index, argument) in arguments.iter().enumerate() {
            let bytes = &argument.bytes[..self.module.parameters[index].size];
            let start = (self.layout.arguments[index] - frame::HEADER) as usize;
            bytemuck::cast_slice_mut(&mut header)[start..][..bytes.len()].copy_from_slice(bytes);
            let Some(at) = self.layout.memories[index] else { continue };
            let (start, size) = (argument.address as u64, argument.size);
            header[frame::word(at)..][..3].copy_from_slice(&[
                start,
                size,
                if argument.is_protected { 0 } else { size },
            ]);
            for (other_index, other) in arguments[..index].iter().enumerate().filter(|(_, other)| other.address != 0) {
                if start != 0 && start < other.address as u64 + other.size && (other.address as u64) < start + size {
                    header[frame::word(frame::OVERLAPS)] |= 1 << index.min(63) | 1 << other_index.min(63);
                }
            }
        }
        header
    }

    /// Picks machine code for these arguments, and compiles some if there is none. It needs 1 MB of stack and the
    /// default floating-point modes.
    pub fn prepare(self: &Arc<Self>, range: &NdRange, arguments: &[Argument<'_>]) -> Result<Launch, Error> {
        let geometry = Geometry::new(range, self.grouping);
        let header = self.header(&geometry, arguments);
        let (variant, is_familiar) = self.choose(&header)?;
        Ok(Launch::new(self.clone(), header, geometry, variant, is_familiar || !self.has_loops))
    }

    /// The kernel as text, compiled for any launch. Images and samplers are taken to be all zeros.
    pub fn describe(&self, stage: Stage) -> Result<String, Error> {
        let mut header = vec![0; frame::word(self.layout.table)];
        Geometry::new(&NdRange { dimensions: 3, offset: [0; 3], global: [64; 3], local: [64, 1, 1] }, self.grouping)
            .describe(&mut header);
        self.compilation(self.recipe.unwrap_or_else(best_recipe), self.masks.general(&header)).describe(stage)
    }
}
