//! The whole way from a kernel's IR to machine code.

use crate::backend::{Assembled, Backend, Code};
use crate::facts::{Assumptions, Facts};
use crate::frame::{self, Layout};
use crate::ir::*;
use crate::launch::ARE_LOOPS_STOPPABLE;
use crate::legalise::{Target, legalise};
use crate::opt::{Effort, Setting, optimise};
use crate::vectorise::{Needs, Plan, Vectorised, vectorise};
use crate::{Error, Stage};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

/// The most private memory that a work-item may keep outside of registers.
const MOST_PRIVATE_BYTES: u64 = 64 << 20;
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
    pub recipe: Recipe,
    pub assumptions: Assumptions,
}

impl Compilation<'_> {
    fn setting(&self) -> Setting<'_> {
        let facts = Facts { layout: self.layout, assumptions: &self.assumptions };
        let (without_groups, stoppable) =
            (facts.word(frame::IS_FLAT) == Some(1), ARE_LOOPS_STOPPABLE.load(Ordering::Relaxed));
        Setting { effort: self.recipe.effort, facts, without_groups, stoppable }
    }

    fn vectorised(&self) -> Result<(Vectorised, Plan), Error> {
        let setting = self.setting();
        let module = optimise(self.module, &setting)?;
        let needed = private_bytes(&module);
        if needed > MOST_PRIVATE_BYTES {
            return Err(Error::PrivateMemory { needed, limit: MOST_PRIVATE_BYTES });
        }
        let (target, word) = (self.recipe.backend.target(), |at| setting.facts.word(at));
        let alignment = word(frame::ALIGNMENT).unwrap_or(1) as u8;
        let lanes = match self.recipe.lanes {
            _ if needed > MOST_VECTORISED_PRIVATE_BYTES => 1,
            Some(lanes) => lanes,
            None => choose_lanes(&module, &target, word(frame::ROW).unwrap_or(16) as u8, alignment),
        };
        let (axis, has_masks) =
            (word(frame::AXIS).unwrap_or(0) as usize, self.recipe.backend.for_lanes(lanes).target().has_scatters);
        let plan = Plan { lanes, axis, has_tail: alignment < lanes, has_masks };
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
        let (Vectorised { functions, memory: needs }, plan) = self.vectorised()?;
        let code = Code::load(&self.assemble(&functions, plan, false)?)?;
        if code.stack > MOST_STACK_BYTES {
            return Err(Error::PrivateMemory { needed: code.stack as u64, limit: MOST_STACK_BYTES as u64 });
        }
        Ok(Variant {
            stub: self.recipe.backend.for_lanes(plan.lanes).stub()?,
            has_reported: needs.sites.iter().map(|_| false.into()).collect(),
            assumptions: self.assumptions,
            cost: started.elapsed().as_nanos() as u64,
            busy: 0.into(),
            pace: 0.into(),
            code,
            needs,
            plan,
            is_provisional,
        })
    }

    pub fn describe(&self, stage: Stage) -> Result<String, Error> {
        Ok(match stage {
            Stage::Lowered => self.module.to_string(),
            Stage::Optimised => optimise(self.module, &self.setting())?.to_string(),
            Stage::Vectorised => self.vectorised()?.0.functions.iter().map(Function::to_string).collect(),
            Stage::Assembly => {
                let (Vectorised { functions, .. }, plan) = self.vectorised()?;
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

/// Whether the work-items must run one after another: to keep what each prints together, or because one may wait in
/// a loop for a lock that another holds.
fn is_serial(function: &Function) -> bool {
    let may_wait = |node: &Node| {
        matches!(
            node.op,
            Op::Atomic(Atomic::Exchange | Atomic::CompareExchange, _)
                | Op::Load(Access { volatile: true, .. })
                | Op::Fence
        )
    };
    let waits = function.summarise(may_wait, |a, b| a || b);
    function.has(|op| matches!(op, Op::Print(_)) || matches!(op, Op::Loop { body, .. } if waits[body.index()]))
}

fn choose_lanes(module: &Module, target: &Target, row: u8, alignment: u8) -> u8 {
    if row < 4 || module.functions.iter().any(is_serial) {
        return 1;
    }
    let register = target.register_bytes / 4;
    let mut lanes = register * registers_in_flight(module);
    if let Some(n) = std::env::var("CRANECL_TUNE_LANES").ok().and_then(|n| n.parse::<u8>().ok()) {
        lanes = n;
    }
    let lanes = lanes.min(row);
    if alignment >= register { lanes.min(alignment) } else { lanes }
}

/// Several registers' worth of work-items hide one another's latency, until they run out of registers.
fn registers_in_flight(module: &Module) -> u8 {
    let kernel = module.kernel();
    let (costs, has_loop) =
        (kernel.costs(), kernel.summarise(|node| matches!(node.op, Op::Loop { .. }), |a, b| a || b));
    let mut most = 0;
    kernel.walk(Function::BODY, &mut |_, node| match node.op {
        Op::Loop { body, .. } if !has_loop[body.index()] => most = most.max(costs[body.index()]),
        _ => {}
    });
    match (most, costs[Function::BODY.index()]) {
        (_, 3000..) => 1,
        (1..24, _) => 4,
        _ => 2,
    }
}
