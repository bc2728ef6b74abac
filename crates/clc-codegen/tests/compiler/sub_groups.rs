//! Sub-groups give the same results in registers as through memory, at each size and for each shape of group.

use crate::launches::{finish, recipes};
use crate::{buffer, lower};
use cranecl_clc_codegen::{Kernel, NdRange, Recipe};

/// What one work-item sees: the values of its sub-group's lanes, with `None` for those that are elsewhere.
struct View<'a> {
    lanes: &'a [Option<u32>],
    own: usize,
}

impl View<'_> {
    fn x(&self) -> u32 {
        self.lanes[self.own].unwrap()
    }

    fn among(&self, is_wanted: impl Fn(usize) -> bool) -> impl Iterator<Item = u32> {
        self.lanes.iter().enumerate().filter_map(move |(lane, x)| x.filter(|_| is_wanted(lane)))
    }

    fn all(&self) -> impl Iterator<Item = u32> {
        self.among(|_| true)
    }

    /// The standard leaves the value of an absent lane open. It is 0.
    fn lane(&self, lane: usize) -> u32 {
        self.lanes.get(lane).copied().flatten().unwrap_or(0)
    }
}

type Model = fn(&View) -> u32;

const CASES: &[(&str, Model)] = &[
    ("get_sub_group_local_id() * 100 + get_sub_group_size()", |it| (it.own * 100 + it.lanes.len()) as u32),
    ("sub_group_non_uniform_reduce_add(x)", |it| it.all().sum()),
    ("sub_group_non_uniform_reduce_min((float)x - 50) + 50", |it| it.all().min().unwrap()),
    ("sub_group_non_uniform_scan_inclusive_add((ulong)x << 32) >> 32", |it| it.among(|lane| lane <= it.own).sum()),
    ("sub_group_non_uniform_scan_exclusive_add((double)x)", |it| it.among(|lane| lane < it.own).sum()),
    ("sub_group_non_uniform_scan_exclusive_min((uchar)x)", |it| it.among(|lane| lane < it.own).fold(255, u32::min)),
    ("sub_group_clustered_reduce_xor(x, 4)", |it| it.among(|lane| lane / 4 == it.own / 4).fold(0, |a, b| a ^ b)),
    ("sub_group_broadcast_first(x)", |it| it.all().next().unwrap()),
    ("sub_group_elect()", |it| it.among(|lane| lane < it.own).next().is_none().into()),
    ("sub_group_non_uniform_any(x > 90)", |it| it.all().any(|x| x > 90).into()),
    ("sub_group_ballot_exclusive_scan(sub_group_ballot(x & 1))", |it| it.among(|at| at < it.own).map(|x| x & 1).sum()),
    ("sub_group_shuffle(x, x % get_sub_group_size())", |it| it.lane(it.x() as usize % it.lanes.len())),
    ("sub_group_shuffle_xor(x, get_max_sub_group_size() > 1)", |it| it.lane(it.own ^ 1)),
];

#[test]
fn every_way_of_running_them_agrees_with_a_model() {
    let stores = CASES.iter().enumerate().map(|(index, (text, _))| format!("out[{index}] = {text};\n"));
    let source = format!(
        "kernel void run(global uint *in, global uint *out) {{
            size_t row = get_local_size(0), item = get_local_id(1) * row + get_local_id(0);
            item += get_group_id(0) * row * get_local_size(1);
            uint x = in[item];
            out += item * {};
            for (uint round = 0; round <= x % 3; round++) {{
                if (round < x % 3) continue;
                if (x % 5 == 0) return;
                {}
            }}
        }}",
        CASES.len(),
        stores.collect::<String>()
    );
    let (module, mut random) = (lower(&source), fastrand::Rng::with_seed(1));
    for (size, [width, height]) in [
        (2, [5, 1]),
        (4, [8, 3]),
        (16, [64, 1]),
        (16, [37, 1]),
        (16, [6, 7]),
        (16, [8, 8]),
        (8, [1, 19]),
        (32, [32, 2]),
        (64, [100, 1]),
    ] {
        let mut inputs: Vec<_> = (0..2 * width * height).map(|_| random.u32(..100)).collect();
        let mut expected = Vec::new();
        for sub_group in inputs.chunks(width * height).flat_map(|group| group.chunks(size)) {
            for (own, x) in sub_group.iter().enumerate() {
                let lanes: Vec<_> =
                    sub_group.iter().map(|&it| (it % 3 == x % 3 && it % 5 != 0).then_some(it)).collect();
                expected.extend(
                    CASES.iter().map(|(_, model)| lanes[own].map_or(0, |_| model(&View { lanes: &lanes, own }))),
                );
            }
        }
        let [width, height] = [width as u64, height as u64];
        let range =
            NdRange { dimensions: 2, offset: [0; 3], global: [2 * width, height, 1], local: [width, height, 1] };
        for recipe in recipes().chain([Recipe { lanes: Some(8), ..Recipe::QUICK }]) {
            let mut module = module.clone();
            module.sub_group_size = size as u8;
            let mut out = vec![0; expected.len()];
            let launch =
                Kernel::with_recipe(module, Some(recipe)).prepare(&range, &[buffer(&mut inputs), buffer(&mut out)]);
            assert!(finish(&launch.unwrap(), 1).faults.is_empty());
            for (index, (got, expected)) in out.iter().zip(&expected).enumerate() {
                let (item, (text, _)) = (index / CASES.len(), CASES[index % CASES.len()]);
                assert_eq!(got, expected, "{text} in work-item {item}: size {size}, {width}x{height}, {recipe:?}");
            }
        }
    }
}

#[test]
fn ids_are_right_when_sub_groups_span_rows() {
    let source = "__attribute__((noinline)) size_t id(uint at) { return get_global_id(at) - get_global_offset(at); }
    kernel void run(global uint *out) {
        out[(id(2) * 6 + id(1)) * 10 + id(0)] = get_sub_group_id() * 16 + get_sub_group_local_id();
    }";
    let range = NdRange { dimensions: 3, offset: [100, 200, 300], global: [10, 6, 4], local: [5, 3, 2] };
    for recipe in recipes() {
        let mut out = [0; 239];
        let launch = Kernel::with_recipe(lower(source), Some(recipe)).prepare(&range, &[buffer(&mut out)]).unwrap();
        let message = &finish(&launch, 1).faults[0].message;
        assert!(message.contains("work-item (109, 205, 303): out-of-bounds write to out[239]"), "{message}");
        assert!((0..239).map(|at| at % 5 + at / 10 % 3 * 5 + at / 60 % 2 * 15).eq(out), "{recipe:?}");
    }
}
