//! Chooses how many work-items run at once, and in which order.

use crate::ir::*;
use crate::legalise::Target;

/// Past this cost, more code would miss the instruction cache more than it would hide latency.
const MOST_REPEATED_COST: u32 = 12_000;
/// About how many independent operations keep a core busy: its vector units times their latency.
const BUSY_PARALLELISM: u32 = 12;

/// Whether the work-items must run one after another: to keep what each prints together, or because one may wait in
/// a loop for a lock that another holds. A loop that retries an update is no such wait, since one lane always wins.
pub fn is_serial(module: &Module) -> bool {
    module.functions.iter().any(|function| {
        let is_global = |node: &Node| function.object(node.args[0]).is_none_or(|object| !module.is_in_frame(object));
        let waits_and_retries = |node: &Node| match node.op {
            Op::Atomic(Atomic::CompareExchange, _) => {
                (true, node.args[2..].iter().all(|&arg| function.constant(arg).is_none()))
            }
            Op::Atomic(Atomic::Exchange, _) => (true, false),
            Op::Atomic(..) => (function.constant(node.args[2]) == Some(0), false),
            Op::Load(access) => (access.volatile && is_global(node), false),
            _ => (false, false),
        };
        let found = function.summarise(waits_and_retries, |a, b| (a.0 || b.0, a.1 || b.1));
        function.has(|op| {
            matches!(op, Op::Print(_)) || matches!(op, Op::Loop { body, .. } if found[body.index()] == (true, false))
        })
    })
}

/// What a kernel that cannot tell its groups gains from running a tile column by column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Columns {
    #[default]
    Nothing,
    /// A loop reads the same memory in each row.
    Reuse,
    /// Each lane has a cache line of its own, which the next row comes back to.
    Lines,
}

impl Columns {
    pub fn of(module: &Module) -> Self {
        let kernel = module.kernel();
        let gain = |node: &Node| {
            let size = node.op.access()?.size();
            match (kernel.stride(node, 0)?.unsigned_abs(), kernel.stride(node, 1)?.unsigned_abs()) {
                (1.., 0) => Some(Self::Reuse),
                (64.., down) if down <= 2 * size => Some(Self::Lines),
                _ => None,
            }
        };
        let gains = kernel.summarise(|node| gain(node).unwrap_or_default(), Ord::max);
        let whole = gains[Function::BODY.index()];
        let is_in_loop = kernel.has(|op| matches!(op, Op::Loop { body, .. } if gains[body.index()] == whole));
        match (whole, is_in_loop) {
            (Self::Reuse, false) => Self::Nothing,
            (Self::Lines, true) => Self::Reuse,
            _ => whole,
        }
    }
}

/// `row` holds the shortest row of work-items, and `alignment` divides every one.
pub fn choose_lanes(module: &Module, target: &Target, row: u8, alignment: u8) -> u8 {
    if row < 4 || is_serial(module) {
        return 1;
    }
    // Several registers' worth of work-items hide one another's latency, until too many values are spilled.
    let demand = module.functions.iter().map(register_demand).max().unwrap_or(1);
    let cost =
        module.functions.iter().map(|function| function.costs()[Function::BODY.index()]).fold(1, u32::saturating_add);
    let parallel = module.functions.iter().map(parallelism).min().unwrap_or(1);
    let suits = |&times: &u32| {
        // Spills are cheaper than waiting.
        let room = u32::from(target.registers) * if parallel * times <= BUSY_PARALLELISM { 16 } else { 5 } / 4;
        times * demand <= room && times * cost.min(1 << 20) <= MOST_REPEATED_COST
    };
    let register = target.register_bytes / 4;
    let lanes = register * [4, 2].into_iter().find(suits).unwrap_or(1) as u8;
    let lanes = lanes.min(row);
    if alignment >= register { lanes.min(alignment) } else { lanes }
}

/// How many operations there are for each step of the longest chain, within the regions.
fn parallelism(function: &Function) -> u32 {
    let (mut heights, mut work, mut steps) = (vec![0; function.nodes.len()], 0, 1);
    for region in &function.regions {
        for &value in region.nodes.iter().filter(|&&value| function[value].op.is_pure()) {
            heights[value.index()] = 1 + function[value].args.iter().map(|arg| heights[arg.index()]).max().unwrap_or(0);
            work += 1;
        }
        steps += region.nodes.iter().map(|value| std::mem::take(&mut heights[value.index()])).max().unwrap_or(0);
    }
    (work / steps).max(1)
}

/// About the most 32-bit values that differ by lane and are in use at once, in the most deeply nested loops.
fn register_demand(function: &Function) -> u32 {
    let mut demand = Demand { function, lives: vec![None; function.nodes.len()], depths: Vec::new() };
    demand.region(Function::BODY, 0);
    let mut changes = vec![0i32; demand.depths.len() + 2];
    for (life, node) in demand.lives.iter().zip(&function.nodes).filter_map(|(life, node)| Some((life.as_ref()?, node)))
    {
        let registers = node.ty.scalar.bits() as i32 / 32;
        changes[life.start] += registers;
        changes[life.end] -= registers;
    }
    let live = changes.into_iter().scan(0, |live, change| Some(std::mem::replace(live, *live + change) + change));
    let least_depth = demand.depths.iter().max().map_or(0, |&deepest| deepest.min(1));
    live.zip(demand.depths).filter(|&(_, depth)| depth >= least_depth).map(|(live, _)| live as u32).max().unwrap_or(0)
}

struct Demand<'a> {
    function: &'a Function,
    /// For each value that needs a vector register, from which node to which.
    lives: Vec<Option<std::ops::Range<usize>>>,
    /// How many loops are around each node, in order.
    depths: Vec<u32>,
}

impl Demand<'_> {
    fn note_uses(&mut self, values: &[Value]) {
        let now = self.depths.len();
        values.iter().for_each(|value| self.lives[value.index()].iter_mut().for_each(|life| life.end = now));
    }

    fn begin(&mut self, value: Value) {
        self.lives[value.index()] = Some(self.depths.len()..self.depths.len());
    }

    /// Whether a value depends on the work-item, going by some levels of its operands.
    fn varies(&self, value: Value, levels: u32) -> bool {
        let node = &self.function[value];
        self.lives[value.index()].is_some()
            || matches!(node.op, Op::WorkItem(Query::GlobalId | Query::LocalId | Query::SubGroupLane, _))
            || (levels > 0 && node.args.iter().any(|&arg| self.varies(arg, levels - 1)))
    }

    fn region(&mut self, region: RegionId, depth: u32) {
        let function = self.function;
        // A counter stays a scalar.
        for (index, &param) in function[region].params.iter().enumerate() {
            let next = function[region].yields.get(1 + index).filter(|_| region != Function::BODY);
            if next.is_none_or(|&next| function.displaced(next).0 != Some(param) && !function.is_undefined(next)) {
                self.begin(param);
            }
        }
        for &value in &function[region].nodes {
            let node = &function[value];
            self.note_uses(&node.args);
            self.depths.push(depth);
            node.op
                .regions()
                .for_each(|inner| deeper(|| self.region(inner, depth + u32::from(matches!(node.op, Op::Loop { .. })))));
            // So does arithmetic on ids, mostly.
            let is_vector = match node.op {
                Op::Load(_) => self.varies(node.args[1], 8),
                op if op.is_pure() && node.ty.scalar.is_float() => {
                    node.args.iter().any(|&arg| self.varies(arg, if matches!(op, Op::Convert(_)) { 4 } else { 0 }))
                }
                Op::Binary(Binary::Xor | Binary::RotateLeft | Binary::MulHighU) => self.varies(value, 4),
                op if op.is_pure() => {
                    !matches!(op, Op::Convert(Convert::ExtendSmall | Convert::SignExtend | Convert::ZeroExtend))
                        && node.args.iter().any(|arg| self.lives[arg.index()].is_some())
                }
                _ => true,
            };
            if is_vector {
                function.results(value).chain(node.op.is_pure().then_some(value)).for_each(|value| self.begin(value));
            }
        }
        self.note_uses(&function[region].yields);
    }
}
