//! Decides which code a launch runs, and when better code is worth making.
//!
//! A kernel starts on quick, general code. Once that has run, or is about to run, for as long as the best code would
//! take to compile, the best is compiled for the launch at hand. It assumes every word of the header that can help,
//! except those that have kept changing.

use crate::backend::Backend;
use crate::compile::{Compilation, Recipe, Variant};
use crate::facts::Assumptions;
use crate::frame;
use crate::ir::*;
use crate::kernel::{Error, Kernel};
use crate::launch::{Header, lock};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

/// After this many variants of the best code, the next assumes nothing that it need not.
const MOST_SPECIALISED: usize = 6;
/// A word that has changed this often is not assumed.
const MOST_CHANGES: u8 = 2;
/// The oldest variant is dropped past this many, which only a stream of new image formats or samplers brings about.
const MOST_VARIANTS: usize = 64;
/// About how many times longer the best code takes to compile than the quick code.
const EFFORT_RATIO: u64 = 2;

static FORCED: OnceLock<Backend> = OnceLock::new();

/// Makes every kernel run this back end's best code from its first launch. Only the first call counts.
pub fn force_backend(backend: Backend) {
    FORCED.get_or_init(|| backend);
}

pub fn best_recipe() -> Recipe {
    let widest = || Backend::ALL.into_iter().rfind(|backend| backend.is_available());
    Recipe::best(FORCED.get().copied().or_else(widest).unwrap_or(Backend::Cranelift))
}

#[derive(Default)]
pub struct Tiers {
    variants: Vec<Arc<Variant>>,
    last: Header,
    /// How often each word of the header has changed between launches.
    changes: Vec<u8>,
    /// It stays set if the best code cannot be made.
    is_improving: bool,
}

/// The bits of the header that all code assumes, and those that the best code may.
pub struct Masks {
    required: Vec<u64>,
    useful: Vec<u64>,
}

fn set_bytes(masks: &mut [u64], start: u32, count: u64) {
    for at in (start..).take(count as usize) {
        masks[frame::word(at)] |= 0xff << (at % 8 * 8);
    }
}

impl Masks {
    pub fn new(module: &Module, layout: &frame::Layout, has_sub_groups: bool) -> Self {
        let mut required = vec![0; frame::word(layout.table)];
        set_bytes(&mut required, frame::IS_FLAT, 8);
        if has_sub_groups {
            // They decide whether a vector can be a sub-group, which matters more than anything else.
            [frame::AXIS, frame::ALIGNMENT].into_iter().for_each(|at| set_bytes(&mut required, at, 8));
        }
        module
            .parameters
            .iter()
            .zip(&layout.arguments)
            .for_each(|(parameter, &at)| set_bytes(&mut required, at, parameter.fixed as u64));
        let mut useful = required.clone();
        useful[..=frame::word(frame::IS_FLAT)].fill(u64::MAX);
        layout.memories.iter().flatten().for_each(|at| set_bytes(&mut useful, at + frame::SIZE, 16));
        for node in module.functions.iter().flat_map(|function| &function.nodes) {
            if let Op::Argument { index, offset, element } = node.op
                && element.scalar().is_integer()
            {
                set_bytes(&mut useful, layout.arguments[usize::from(index)] + offset, element.size());
            }
        }
        Self { required, useful }
    }

    /// Knowing which dimensions are unused saves their loops.
    pub fn general(&self, header: &[u64]) -> Assumptions {
        let mut masks = self.required.clone();
        for dimension in header[frame::word(frame::DIMENSIONS)] as usize..3 {
            [frame::OFFSET, frame::GLOBAL, frame::LOCAL, frame::GROUPS]
                .into_iter()
                .for_each(|at| masks[frame::word(at) + dimension] = u64::MAX);
        }
        Assumptions::new(header, masks)
    }
}

impl Tiers {
    fn find(&self, header: &[u64], is_provisional: bool) -> Option<Arc<Variant>> {
        self.variants.iter().find(|it| it.is_provisional == is_provisional && it.assumptions.hold_for(header)).cloned()
    }

    /// Notes what has changed since the last launch, and says whether anything that matters has.
    fn observe(&mut self, header: &Header, masks: &Masks) -> bool {
        self.changes.resize(header.len(), 0);
        let mut has_changed = false;
        for (((now, last), mask), changes) in header.iter().zip(&self.last).zip(&masks.useful).zip(&mut self.changes) {
            if (now ^ last) & mask != 0 {
                (*changes, has_changed) = (changes.saturating_add(1), true);
            }
        }
        self.last.clone_from(header);
        has_changed
    }

    fn specialised(&self, header: &[u64], masks: &Masks) -> Assumptions {
        let is_full = self.variants.iter().filter(|variant| !variant.is_provisional).count() >= MOST_SPECIALISED;
        let shape = frame::word(frame::SMALL)..=frame::word(frame::ROW);
        let mask = |(index, &changes): (usize, &u8)| {
            // The shape of the rows has few values, and matters most.
            let is_steady =
                changes < MOST_CHANGES || (shape.contains(&index) && index != frame::word(frame::ALIGNMENT));
            if is_steady && !is_full { masks.useful[index] } else { masks.required[index] }
        };
        Assumptions::new(header, self.changes.iter().enumerate().map(mask).collect())
    }
}

impl Kernel {
    pub(crate) fn compilation(&self, recipe: Recipe, assumptions: Assumptions) -> Compilation<'_> {
        Compilation {
            module: &self.module,
            layout: &self.layout,
            instrumented: self.instrumented.as_ref(),
            mailbox: self.mailbox,
            recipe,
            assumptions,
        }
    }

    fn add_variant(
        &self,
        recipe: Recipe,
        assumptions: Assumptions,
        is_provisional: bool,
    ) -> Result<Arc<Variant>, Error> {
        let variant = Arc::new(self.compilation(recipe, assumptions).finish(is_provisional)?);
        let variants = &mut lock(&self.tiers).variants;
        if variants.len() == MOST_VARIANTS {
            variants.remove(0);
        }
        variants.push(variant.clone());
        Ok(variant)
    }

    /// The code to start a launch with, and whether the launch is like the last one.
    pub(crate) fn choose(self: &Arc<Self>, header: &Header) -> Result<(Arc<Variant>, bool), Error> {
        let mut tiers = lock(&self.tiers);
        let is_familiar = !tiers.observe(header, &self.masks);
        if let Some(best) = tiers.find(header, false) {
            return Ok((best, is_familiar));
        }
        if let Some(recipe) = self.recipe.or_else(|| FORCED.get().map(|_| best_recipe())) {
            let is_general = recipe.effort != crate::Effort::Full;
            let assumptions =
                if is_general { self.masks.general(header) } else { tiers.specialised(header, &self.masks) };
            drop(tiers);
            return Ok((self.add_variant(recipe, assumptions, false)?, false));
        }
        let Some(quick) = tiers.find(header, true) else {
            drop(tiers);
            return Ok((self.add_variant(Recipe::QUICK, self.masks.general(header), true)?, false));
        };
        if quick.busy.load(Relaxed) >= quick.cost * EFFORT_RATIO {
            self.start_improving(&mut tiers, header, &quick);
        }
        Ok((quick, is_familiar))
    }

    /// Better code, if there is any yet, for a launch that has this many nanoseconds left on its quick code.
    pub(crate) fn improve_during(
        self: &Arc<Self>,
        header: &Header,
        quick: &Variant,
        left: u64,
    ) -> Option<Arc<Variant>> {
        let mut tiers = lock(&self.tiers);
        let best = tiers.find(header, false);
        if best.is_none() && left >= 2 * quick.cost * EFFORT_RATIO {
            self.start_improving(&mut tiers, header, quick);
        }
        best
    }

    /// No launch waits for this, however long it takes. If it fails, the kernel stays on the code that it has.
    fn start_improving(self: &Arc<Self>, tiers: &mut Tiers, header: &Header, quick: &Variant) {
        if tiers.is_improving {
            return;
        }
        let (kernel, assumptions) = (self.clone(), tiers.specialised(header, &self.masks));
        let improve = move || {
            if kernel.add_variant(best_recipe(), assumptions, false).is_ok() {
                lock(&kernel.tiers).is_improving = false;
            }
        };
        quick.busy.store(0, Relaxed);
        let thread = std::thread::Builder::new().name("cranecl compiler".into()).stack_size(16 << 20);
        tiers.is_improving = thread.spawn(improve).is_ok();
    }
}
