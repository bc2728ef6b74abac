//! The functions that combine or exchange values among the work-items of a work-group or of a sub-group.
//!
//! The kernel reports each work-item's team and its lane in it, so any division into sub-groups passes.

use super::Number;
use crate::harness::{Rig, Test};
use anyhow::{Context as _, Result, ensure};
use cranecl_binding::{NdRange, Untyped};
use std::collections::BTreeMap;

/// The second leaves a sub-group that is not full.
const GROUPS: [[usize; 2]; 2] = [[32, 1], [10, 5]];
const ITEMS: usize = 800;
const CLUSTER: usize = 4;

const WORK_GROUP: &str = "0, lane = get_local_linear_id(), size = get_local_size(0) * get_local_size(1), most = size";
const SUB_GROUP: &str =
    "get_sub_group_id(), lane = get_sub_group_local_id(), size = get_sub_group_size(), most = get_max_sub_group_size()";

/// The operands of each work-item. Sums and products are exact, in any order and in any type.
const OPERANDS: [&str; 3] = ["x", "term", "factor"];

/// What one work-item can see of the others.
struct Team<'a> {
    number: Number,
    /// The operands by lane, or `None` for a work-item that does not take part.
    members: &'a [Option<[u64; 3]>],
    lane: usize,
    most: usize,
}

/// `None` where the result is undefined.
type Expected = Box<dyn Fn(&Team) -> Option<u64>>;
type Case = (String, Expected);

#[derive(Clone, Copy)]
struct Family {
    name: &'static str,
    needs: &'static str,
    /// Whether a third of the work-items stay out.
    diverges: bool,
    cases: fn(Number) -> Vec<Case>,
}

pub fn tests() -> Vec<Test> {
    let family = |name, needs, diverges, cases| Family { name, needs, diverges, cases };
    let families = [
        family("work_group/collectives", "__opencl_c_work_group_collective_functions", false, work_group as fn(_) -> _),
        family("sub_group/collectives", "__opencl_c_subgroups", false, sub_group),
        family("sub_group/extended_types", "cl_khr_subgroup_extended_types", false, sub_group),
        family("sub_group/non_uniform_arithmetic", "cl_khr_subgroup_non_uniform_arithmetic", true, non_uniform),
        family("sub_group/non_uniform_broadcasts", "cl_khr_subgroup_ballot", true, broadcasts),
        family("sub_group/clustered_reductions", "cl_khr_subgroup_clustered_reduce", true, clustered),
        family("sub_group/shuffles", "cl_khr_subgroup_shuffle", true, shuffles),
        family("sub_group/relative_shuffles", "cl_khr_subgroup_shuffle_relative", true, relative_shuffles),
        family("sub_group/rotations", "cl_khr_subgroup_rotate", true, rotations),
    ];
    families.into_iter().map(|family| Test::new(family.name, move |rig| family.run(rig))).collect()
}

impl Family {
    fn has_type(self, number: Number) -> bool {
        let is_narrow = !number.is_float() && number.bits < 32;
        self.diverges || is_narrow == self.name.ends_with("extended_types")
    }

    fn run(self, rig: &Rig) -> Result<()> {
        rig.needs(self.needs)?;
        let mut numbers = Number::ALL.into_iter().filter(|&it| self.has_type(it) && rig.needs_number(it).is_ok());
        numbers.try_for_each(|number| self.check(rig, number).context(number.name))
    }

    fn source(self, ty: &str, cases: &[Case]) -> String {
        let team = if self.name.starts_with("work_group") { WORK_GROUP } else { SUB_GROUP };
        let store = |(index, (expression, _)): (usize, &Case)| format!("out[{index} * {ITEMS} + i] = {expression};\n");
        format!(
            "kernel void k(global const {ty} *in, global const int *joins, global uint4 *places, global {ty} *out) {{
                size_t i = get_global_linear_id();
                uint team = {team};
                places[i] = (uint4)(get_group_id(0), team, lane, most);
                {ty} x = in[3 * i], term = in[3 * i + 1], factor = in[3 * i + 2];
                {} {{ {} }}
            }}",
            if self.diverges { "if (joins[i])" } else { "" },
            cases.iter().enumerate().map(store).collect::<String>()
        )
    }

    fn check(self, rig: &Rig, number: Number) -> Result<()> {
        let (cases, mut random) = ((self.cases)(number), fastrand::Rng::with_seed(1));
        let operands: Vec<_> = (0..ITEMS).map(|item| operands(number, item, &mut random)).collect();
        let joins: Vec<_> = (0..ITEMS).map(|_| i32::from(!self.diverges || random.u8(..3) > 0)).collect();
        let (places, out) = (rig.zeroed::<[u32; 4]>(ITEMS)?, rig.zeroed::<u8>(cases.len() * ITEMS * number.size())?);
        let mut kernel = rig.kernel_3(&self.source(number.name, &cases))?;
        let input = rig.buffer(&number.pack(operands.as_flattened()))?;
        kernel.set_args((Untyped(&input), &rig.buffer(&joins)?, &places, Untyped(&out)))?;
        for [width, height] in GROUPS {
            rig.needs_group(&kernel, [width, height, 1])?;
            rig.launch(&kernel, NdRange::new([ITEMS / height, height]).groups_of([width, height]))?;
            let (places, out) = (rig.read(&places)?, number.unpack(&rig.read(&out)?));
            for items in teams(&places)? {
                let members: Vec<_> = items.iter().map(|&item| (joins[item] != 0).then_some(operands[item])).collect();
                for (lane, &item) in items.iter().enumerate().filter(|&(_, &item)| joins[item] != 0) {
                    let team = Team { number, members: &members, lane, most: places[item][3] as usize };
                    for ((expression, expected), results) in cases.iter().zip(out.chunks(ITEMS)) {
                        team.judge(results[item], expected)
                            .with_context(|| format!("{expression} in groups of {width} x {height}"))?;
                    }
                }
            }
        }
        Ok(())
    }
}

fn operands(number: Number, item: usize, random: &mut fastrand::Rng) -> [u64; 3] {
    let sign = if random.bool() { 1 } else { -1 };
    let size = random.f64() * 200.0 + 1.0;
    let x = if number.is_float() { number.of_float(f64::from(sign) * size) } else { number.random(random) };
    [x, whole(number, random.i32(-2..=2)), whole(number, if item.is_multiple_of(23) { 2 } else { sign })]
}

fn whole(number: Number, value: i32) -> u64 {
    if number.is_float() { number.of_float(value.into()) } else { number.wrap(value.into()) }
}

/// The work-items of each team, by lane.
fn teams(places: &[[u32; 4]]) -> Result<Vec<Vec<usize>>> {
    let mut teams = BTreeMap::<_, Vec<_>>::new();
    for (item, &[group, team, lane, _]) in places.iter().enumerate() {
        teams.entry((group, team)).or_default().push((lane, item));
    }
    let by_lane = |((group, team), mut members): ((u32, u32), Vec<(u32, usize)>)| {
        members.sort_unstable();
        let (lanes, items): (Vec<_>, _) = members.into_iter().unzip();
        ensure!(
            (0..).zip(&lanes).all(|(at, &lane)| at == lane),
            "team {team} of group {group} has the lanes {lanes:?}"
        );
        Ok(items)
    };
    teams.into_iter().map(by_lane).collect()
}

impl Team<'_> {
    fn judge(&self, got: u64, expected: &Expected) -> Result<()> {
        let (number, Some(expected)) = (self.number, expected(self)) else { return Ok(()) };
        let agrees = got == expected || (number.is_float() && number.float(got) == number.float(expected));
        let (lane, size) = (self.lane, self.members.len());
        ensure!(agrees, "lane {lane} of {size} has {} instead of {}", number.show(got), number.show(expected));
        Ok(())
    }

    fn fold(&self, operation: &str, lanes: std::ops::Range<usize>) -> u64 {
        let (number, members) = (self.number, self.members.iter().take(lanes.end).skip(lanes.start));
        let values = members.flatten().map(|operands| operands[operand_of(operation)]);
        if number.is_float() {
            let values = values.map(|bits| number.float(bits));
            return number.of_float(match operation {
                "add" => values.sum(),
                "mul" => values.product(),
                "min" => values.fold(f64::INFINITY, f64::min),
                _ => values.fold(f64::NEG_INFINITY, f64::max),
            });
        }
        let values = values.map(|bits| number.integer(bits));
        number.wrap(match operation {
            "add" => values.sum(),
            "mul" => values.fold(1, i128::wrapping_mul),
            "min" => values.fold(number.max(), i128::min),
            "max" => values.fold(number.min(), i128::max),
            "and" => values.fold(-1, |a, b| a & b),
            "or" => values.fold(0, |a, b| a | b),
            _ => values.fold(0, |a, b| a ^ b),
        })
    }
}

fn operand_of(operation: &str) -> usize {
    ["add", "mul"].iter().position(|&name| name == operation).map_or(0, |index| index + 1)
}

const CORE_OPERATIONS: [&str; 3] = ["add", "min", "max"];

fn all_operations(number: Number) -> &'static [&'static str] {
    &["add", "min", "max", "mul", "and", "or", "xor"][..if number.is_float() { 4 } else { 7 }]
}

fn reductions_and_scans(prefix: &str, operations: &[&'static str]) -> Vec<Case> {
    type End = fn(&Team) -> usize;
    let ends: [(&str, End); 3] = [
        ("reduce", |team| team.members.len()),
        ("scan_inclusive", |team| team.lane + 1),
        ("scan_exclusive", |team| team.lane),
    ];
    let case = |operation: &'static str, (kind, end): (&str, End)| -> Case {
        let expression = format!("{prefix}_{kind}_{operation}({})", OPERANDS[operand_of(operation)]);
        (expression, Box::new(move |team| Some(team.fold(operation, 0..end(team)))))
    };
    operations.iter().flat_map(|operation| ends.map(|end| case(operation, end))).collect()
}

/// A case that gives the `x` of another lane.
fn taken(expression: &str, source: fn(&Team) -> Option<usize>) -> Case {
    (expression.to_owned(), Box::new(move |team| Some((*team.members.get(source(team)?)?)?[0])))
}

fn work_group(_: Number) -> Vec<Case> {
    let last = "work_group_broadcast(x, get_local_size(0) - 2, get_local_size(1) - 1)";
    let mut cases = reductions_and_scans("work_group", &CORE_OPERATIONS);
    cases.push(taken(last, |team| Some(team.members.len() - 2)));
    cases
}

fn sub_group(_: Number) -> Vec<Case> {
    let mut cases = reductions_and_scans("sub_group", &CORE_OPERATIONS);
    cases.push(taken("sub_group_broadcast(x, size / 2)", |team| Some(team.members.len() / 2)));
    cases
}

fn non_uniform(number: Number) -> Vec<Case> {
    reductions_and_scans("sub_group_non_uniform", all_operations(number))
}

fn broadcasts(_: Number) -> Vec<Case> {
    vec![
        taken("sub_group_broadcast_first(x)", |team| team.members.iter().position(Option::is_some)),
        taken("sub_group_non_uniform_broadcast(x, size - 1)", |team| Some(team.members.len() - 1)),
    ]
}

fn clustered(number: Number) -> Vec<Case> {
    let case = |&operation: &&'static str| -> Case {
        let expected = move |team: &Team| {
            let first = team.lane / CLUSTER * CLUSTER;
            (team.most >= CLUSTER).then(|| team.fold(operation, first..first + CLUSTER))
        };
        let operand = OPERANDS[operand_of(operation)];
        (format!("sub_group_clustered_reduce_{operation}({operand}, {CLUSTER})"), Box::new(expected))
    };
    all_operations(number).iter().map(case).collect()
}

fn shuffles(_: Number) -> Vec<Case> {
    vec![
        taken("sub_group_shuffle(x, (lane * 5 + 3) % size)", |team| Some((team.lane * 5 + 3) % team.members.len())),
        taken("sub_group_shuffle_xor(x, 3u)", |team| Some(team.lane ^ 3)),
        taken("sub_group_shuffle_xor(x, lane / 2)", |team| Some(team.lane ^ (team.lane / 2))),
    ]
}

fn relative_shuffles(_: Number) -> Vec<Case> {
    vec![
        taken("sub_group_shuffle_up(x, 2u)", |team| team.lane.checked_sub(2)),
        taken("sub_group_shuffle_up(x, lane / 2)", |team| Some(team.lane - team.lane / 2)),
        taken("sub_group_shuffle_down(x, 1u)", |team| Some(team.lane + 1)),
        taken("sub_group_shuffle_down(x, lane % 3)", |team| Some(team.lane + team.lane % 3)),
    ]
}

fn rotations(_: Number) -> Vec<Case> {
    vec![
        taken("sub_group_rotate(x, 3)", |team| Some((team.lane + 3) % team.most)),
        taken("sub_group_rotate(x, (int)most - 1)", |team| Some((team.lane + team.most - 1) % team.most)),
        taken(&format!("sub_group_clustered_rotate(x, 1, {CLUSTER})"), |team| {
            (team.most >= CLUSTER).then_some(team.lane / CLUSTER * CLUSTER + (team.lane + 1) % CLUSTER)
        }),
    ]
}
