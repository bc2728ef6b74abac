//! The whole way from a kernel's IR to machine code.

use crate::backend::{Assembled, Backend, Code};
use crate::check::Instrumented;
use crate::facts::{Assumptions, Facts};
use crate::frame::{self, Layout};
use crate::ir::*;
use crate::launch::ARE_LOOPS_STOPPABLE;
use crate::legalise::legalise;
use crate::opt::{Effort, Setting, optimise};
use crate::sub_groups::{as_one_row, through_memory};
use crate::vectorise::{Columns, Needs, Plan, Vectorised, choose_lanes, is_serial, vectorise};
use crate::{Error, Stage, profiling};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

/// The most private memory that a work-item may keep outside of registers.
pub const MOST_PRIVATE_BYTES: u64 = 64 << 20;
/// With more than this, a work-item has the cache to itself.
const MOST_VECTORISED_PRIVATE_BYTES: u64 = 256 << 10;
const MOST_STACK_BYTES: usize = 15 << 20;

/// How to compile a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recipe {
    pub effort: Effort,
    pub backend: Backend,
    /// 1, or a power of two from 4 to 64. Without it, what suits the kernel and the launch.
    pub lanes: Option<u8>,
}

impl Recipe {
    /// What gives a first result soonest.
    pub const QUICK: Self = Self { effort: Effort::Quick, backend: Backend::Cranelift, lanes: Some(1) };

    pub fn best(backend: Backend) -> Self {
        Self { effort: Effort::Full, backend, lanes: None }
    }
}

/// A kernel's code for the launches that meet its assumptions.
pub struct Variant {
    pub assumptions: Assumptions,
    pub recipe: Recipe,
    pub code: Code,
    pub stub: usize,
    pub needs: Needs,
    pub plan: Plan,
    /// For each site, whether it has reported a fault.
    pub has_reported: Vec<AtomicBool>,
    /// Better code is to be made if this gets enough use.
    pub is_provisional: bool,
    /// The nanoseconds that it took to compile, and that it has run since better code was last begun.
    pub cost: u64,
    pub busy: AtomicU64,
    /// How fast its last launch was; 0 if there has been none.
    pub pace: AtomicU64,
}

pub struct Compilation<'a> {
    pub module: &'a Module,
    pub layout: &'a Layout,
    pub instrumented: Option<&'a Instrumented>,
    /// Only a kernel that uses sub-groups has one.
    pub mailbox: Option<ObjectId>,
    pub recipe: Recipe,
    pub assumptions: Assumptions,
}

impl Compilation<'_> {
    fn setting(&self) -> Setting<'_> {
        let facts = Facts { layout: self.layout, assumptions: &self.assumptions };
        let (without_groups, stoppable) =
            (facts.word(frame::IS_FLAT) == Some(1), ARE_LOOPS_STOPPABLE.load(Ordering::Relaxed));
        Setting { effort: self.recipe.effort, facts, without_groups, stoppable, instrumented: self.instrumented }
    }

    /// The optimised module, and its lanes if they must be those of a sub-group.
    fn optimised(&self, setting: &Setting) -> Result<(Module, Option<u8>), Error> {
        let Some(mailbox) = self.mailbox else { return Ok((optimise(self.module, setting)?, None)) };
        let size = self.module.sub_group_size;
        // Even first code is better so, since it compiles sooner than exchanges through memory do.
        let may_widen = self.instrumented.is_none() && self.recipe.lanes.is_none_or(|lanes| [1, size].contains(&lanes));
        if size >= 4 && may_widen {
            let unfolded = (!setting.facts.has_sub_groups_in_rows()).then(|| as_one_row(self.module));
            let module = optimise(unfolded.as_ref().unwrap_or(self.module), setting)?;
            if !is_serial(&module) && private_bytes(&module) <= MOST_VECTORISED_PRIVATE_BYTES {
                return Ok((module, Some(size)));
            }
        }
        Ok((optimise(&through_memory(self.module, mailbox), setting)?, None))
    }

    fn vectorised(&self, has_remarks: bool) -> Result<(Vectorised, Plan), Error> {
        let setting = self.setting();
        let (module, sub_group) = self.optimised(&setting)?;
        let needed = private_bytes(&module);
        if needed > MOST_PRIVATE_BYTES {
            return Err(Error::PrivateMemory { needed, limit: MOST_PRIVATE_BYTES });
        }
        let (target, word) = (self.recipe.backend.target(), |at| setting.facts.word(at));
        let is_one_row = sub_group.is_some() && !setting.facts.has_sub_groups_in_rows();
        let (alignment, axis) = if is_one_row {
            (1 << (setting.facts.group_size().unwrap_or(1) | frame::MOST_LANES).trailing_zeros(), 0)
        } else {
            (word(frame::ALIGNMENT).unwrap_or(1) as u8, word(frame::AXIS).unwrap_or(0) as usize)
        };
        let has_tiles =
            setting.without_groups && axis == 0 && setting.effort == Effort::Full && word(frame::DIMENSIONS) != Some(1);
        let columns = if has_tiles { Columns::of(&module) } else { Columns::Nothing };
        // Lines that are a power of two apart evict one another, so few should be in use at once.
        let row =
            word(frame::ROW).unwrap_or(16).min(if columns == Columns::Lines { 8 } else { frame::MOST_LANES }) as u8;
        let lanes = match sub_group.or(self.recipe.lanes) {
            _ if needed > MOST_VECTORISED_PRIVATE_BYTES => 1,
            Some(lanes) => lanes,
            None => choose_lanes(&module, &target, row, alignment),
        };
        let has_masks = self.recipe.backend.for_lanes(lanes).target().has_scatters;
        let plan = Plan {
            lanes,
            axis,
            has_tail: alignment < lanes,
            is_one_row,
            has_masks,
            is_by_columns: columns != Columns::Nothing,
            has_remarks,
        };
        Ok((vectorise(&module, &setting, plan), plan))
    }

    fn assemble(&self, functions: &[Function], plan: Plan, with_listing: bool) -> Result<Vec<Assembled>, Error> {
        let backend = self.recipe.backend.for_lanes(plan.lanes);
        let target = backend.target();
        functions
            .iter()
            .map(|function| backend.assemble(&legalise(function, &target, plan.lanes), with_listing))
            .collect()
    }

    pub fn finish(self, is_provisional: bool) -> Result<Variant, Error> {
        let started = Instant::now();
        let (Vectorised { functions, memory: needs }, plan) = self.vectorised(false)?;
        let assembled = self.assemble(&functions, plan, profiling::wants_listings())?;
        let code = Code::load(&assembled)?;
        let label = || format!("{} x{}", self.recipe.backend.for_lanes(plan.lanes).name(), plan.lanes);
        profiling::announce(&functions, &assembled, &code, label);
        if code.stack > MOST_STACK_BYTES {
            return Err(Error::PrivateMemory { needed: code.stack as u64, limit: MOST_STACK_BYTES as u64 });
        }
        Ok(Variant {
            stub: self.recipe.backend.for_lanes(plan.lanes).stub()?,
            has_reported: needs.sites.iter().map(|_| false.into()).collect(),
            assumptions: self.assumptions,
            recipe: self.recipe,
            cost: started.elapsed().as_nanos() as u64,
            busy: 0.into(),
            pace: 0.into(),
            code,
            needs,
            plan,
            is_provisional,
        })
    }

    fn remarks(&self) -> Result<String, Error> {
        let (Vectorised { memory, .. }, plan) = self.vectorised(true)?;
        let mut lines = vec![match plan.lanes {
            1 if is_serial(self.module) => "stays scalar, because it prints or may wait for a lock\n".into(),
            1 => "stays scalar, because its private arrays are large\n".into(),
            lanes => format!("runs up to {lanes} work-items at once\n"),
        }];
        let mut remarks: Vec<_> = memory
            .remarks
            .iter()
            .map(|(at, text)| (&self.module.lines[at.index()], text))
            .map(|(at, text)| (&at.file, at.line, text))
            .collect();
        remarks.sort();
        remarks.dedup();
        lines.extend(remarks.into_iter().map(|(file, line, text)| format!("{file}:{line}: {text}\n")));
        Ok(lines.concat())
    }

    pub fn describe(&self, stage: Stage) -> Result<String, Error> {
        Ok(match stage {
            Stage::Lowered => self.module.to_string(),
            Stage::Optimised => self.optimised(&self.setting())?.0.to_string(),
            Stage::Vectorised => self.vectorised(false)?.0.functions.iter().map(Function::to_string).collect(),
            Stage::Remarks => self.remarks()?,
            Stage::Assembly => {
                let (Vectorised { functions, .. }, plan) = self.vectorised(false)?;
                let listings = functions.iter().zip(self.assemble(&functions, plan, true)?);
                listings.map(|(function, code)| format!("{}:\n{}\n", function.name, code.listing)).collect()
            }
        })
    }
}

/// The bytes of the private objects that the code names.
pub fn private_bytes(module: &Module) -> u64 {
    let mut is_named = vec![false; module.objects.len()];
    for function in &module.functions {
        function.nodes.iter().for_each(|node| {
            if let Op::Object(object) = node.op {
                is_named[object.index()] = true
            }
        });
    }
    let size = |(object, is_named): (&Object, bool)| match object.storage {
        Storage::Private { size, .. } if is_named => size,
        _ => 0,
    };
    module.objects.iter().zip(is_named).map(size).fold(0, u64::saturating_add)
}
