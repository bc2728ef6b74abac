//! What happens from one launch, or one piece of it, to the next.

use crate::{buffer, lower, row, value};
use cranecl_clc_codegen::{
    Argument, Backend, Effort, Error, FaultKind, Kernel, Launch, NdRange, Outcome, Recipe, Stage,
};
use std::sync::Arc;

pub fn finish(launch: &Launch, pieces_at_once: u64) -> Outcome {
    for start in (0..launch.piece_count()).step_by(pieces_at_once as usize) {
        // SAFETY: each test's buffers outlive its launches.
        unsafe { launch.run(start..launch.piece_count().min(start + pieces_at_once)) };
    }
    launch.finish()
}

pub fn run(kernel: &Arc<Kernel>, range: NdRange, arguments: &[Argument]) -> Outcome {
    finish(&kernel.prepare(&range, arguments).unwrap(), 7)
}

pub fn recipes() -> impl Iterator<Item = Recipe> {
    Backend::ALL.into_iter().filter(|backend| backend.is_available()).map(Recipe::best).chain([Recipe::QUICK])
}

pub fn on_each_backend(source: &str) -> impl Iterator<Item = Arc<Kernel>> {
    recipes().map(|recipe| Kernel::with_recipe(lower(source), Some(recipe)))
}

#[test]
fn better_code_takes_over_during_a_long_launch() {
    let source = "kernel void run(global uint *out, int rounds) {
        uint x = get_global_id(0);
        for (int i = 0; i < rounds; i++) x = x * 5 + 1;
        out[get_global_id(0) % 64] = x;
    }";
    // Far more than could ever finish, so only its first pieces are run.
    let (mut out, rounds) = ([0; 64], 1000);
    let launch = Kernel::new(lower(source)).prepare(&row(1 << 40, 64), &[buffer(&mut out), value(&rounds)]).unwrap();
    let mut efforts = Vec::new();
    while efforts.last() != Some(&Effort::Full) {
        let piece = efforts.len() as u64;
        efforts.push(launch.recipe().effort);
        // SAFETY: the buffer outlives the launch.
        unsafe { launch.run(piece..piece + 1) };
        let expected =
            (0..64).map(|id| (0..rounds).fold(64 * piece as u32 + id, |x, _| x.wrapping_mul(5).wrapping_add(1)));
        assert!(expected.eq(out) && piece < 1 << 20);
    }
    assert_eq!(efforts[0], Effort::Quick);
    assert!(launch.recipe().lanes > Some(1));
}

#[test]
fn code_is_only_used_where_its_assumptions_hold() {
    let source = "kernel void run(global uint *a, global uint *b, int n) {
        int i = get_global_id(0);
        if (i < n) a[i] = 1, b[i] = 2, a[i] += 10;
    }";
    for kernel in on_each_backend(source) {
        let (mut a, mut b) = ([0; 65], [0; 64]);
        assert!(!run(&kernel, row(64, 16), &[buffer(&mut a[..40]), buffer(&mut b), value(&40)]).failed);
        assert_eq!(a[39..41], [11, 0]);
        assert!(run(&kernel, row(64, 16), &[buffer(&mut a[..40]), buffer(&mut b), value(&41)]).failed);
        assert!(run(&kernel, row(64, 16), &[buffer(&mut a[..39]), buffer(&mut b), value(&40)]).failed);
        assert_eq!(a[40], 0);
        let both = buffer(&mut a[..64]);
        for n in 40..60 {
            assert!(!run(&kernel, row(64, 16), &[both, both, value(&n)]).failed);
            assert_eq!(a[n as usize - 1..][..2], [12, 0]);
        }
    }
}

#[test]
fn every_work_item_of_a_tiled_range_runs_once() {
    let source = "kernel void run(global uint *out, int rows) {
        size_t x = get_global_id(0) - 5, y = get_global_id(1) - 3;
        out[x * rows + y + get_global_id(2) * 333 * rows] += x + 1000 * y;
    }";
    for kernel in on_each_backend(source) {
        let mut out = vec![0; 333 * 250 * 2];
        let range = NdRange { dimensions: 3, offset: [5, 3, 0], global: [333, 250, 2], local: [3, 5, 1] };
        assert!(!run(&kernel, range, &[buffer(&mut out), value(&250)]).failed);
        assert!((0..333 * 250 * 2).map(|index| index / 250 % 333 + 1000 * (index % 250)).eq(out));
    }
}

#[test]
fn faults_name_the_line_the_index_and_the_work_item() {
    let source = "kernel void run(global uint *out) {
        out[get_global_id(0) % 37] = out[get_global_id(0) * 2 + 1];
        out[get_global_id(0)] = 1;
    }";
    for kernel in on_each_backend(source) {
        let mut out = [0; 37];
        let outcome = run(&kernel, row(64, 64), &[buffer(&mut out)]);
        let faults: Vec<_> = outcome.faults.iter().map(|fault| (fault.kind, fault.message.as_str())).collect();
        let read = "test.cl:2: in kernel 'run', work-item (18): out-of-bounds read of out[37], whose length is 37";
        let write = "test.cl:3: in kernel 'run', work-item (37): out-of-bounds write to out[37], whose length is 37";
        assert_eq!(faults, [(FaultKind::StrayRead, read), (FaultKind::StrayWrite, write)]);
        let again = run(&kernel, row(64, 64), &[buffer(&mut out)]);
        assert!(outcome.failed && again.failed && again.faults.is_empty());
    }
}

/// Thirty functions that each call the next twice, behind a condition that is never true.
fn call_tree(leaf: &str) -> String {
    let calls: String = (1..=30)
        .map(|level| format!("uint f{level}(uint x) {{ return f{0}(x) + f{0}(x ^ {level}); }}\n", level - 1))
        .collect();
    format!(
        "uint f0(uint x) {{ {leaf} return x * x; }}\n{calls} kernel void run(global uint *out) {{ out[1] = out[0] ? f30(out[0]) : f2(3); }}"
    )
}

#[test]
fn a_deep_tree_of_calls_stays_small() {
    for kernel in on_each_backend(&call_tree("")) {
        let mut out = [0; 2];
        let launch = kernel.prepare(&row(1, 1), &[buffer(&mut out)]).unwrap();
        assert!(launch.describe(Stage::Optimised).unwrap().lines().count() < 40_000);
        assert!(!finish(&launch, 1).failed);
        assert_eq!(out[1], 9 + 4 + 1);
    }
}

#[test]
fn a_deep_tree_of_barriers_is_refused() {
    let kernel = Kernel::new(lower(&call_tree("barrier(CLK_LOCAL_MEM_FENCE);")));
    assert!(matches!(kernel.prepare(&row(1, 1), &[buffer(&mut [0; 2])]), Err(Error::TooLarge { .. })));
}

#[test]
fn writes_to_protected_memory_are_dropped() {
    static TABLE: [u32; 64] = [5; 64];
    let source = "kernel void run(global uint *table, global uint *out) {
        int i = get_global_id(0);
        global uint *either = i & 1 ? table : out, *lost = (global uint *)((ulong)table + 4 * i);
        table[i] = 1, either[i] = 2, *lost = 3, atomic_inc(table);
        out[i] += table[i];
    }";
    for kernel in on_each_backend(source) {
        let table = Argument { address: TABLE.as_ptr() as usize, size: 256, is_protected: true, bytes: &[] };
        let mut out = [0; 64];
        let outcome = run(&kernel, row(64, 64), &[table, buffer(&mut out)]);
        assert!(outcome.failed && outcome.faults[0].message.contains("write to read-only memory: table[0]"));
        assert_eq!(out[..], [7, 5].repeat(32));
    }
}

#[test]
fn a_pointer_from_memory_does_not_run_into_the_next_array() {
    for space in ["local", "private"] {
        let source = format!(
            "kernel void run(global uint *out) {{
                {space} uint a[32], b[32];
                {space} uint *both[2] = {{a, b}};
                b[0] = 1;
                both[out[1]][32] = 7;
                out[0] = b[0];
            }}"
        );
        for kernel in on_each_backend(&source) {
            let mut out = [0; 2];
            assert!(run(&kernel, row(16, 16), &[buffer(&mut out)]).failed);
            assert_eq!(out[0], 1);
        }
    }
}

#[test]
fn a_ticket_lock_is_not_vectorised() {
    let source = "kernel void run(global uint *lock) {
        uint ticket = atomic_inc(lock);
        while (atomic_add(lock + 1, 0) != ticket);
        atomic_inc(lock + 1);
    }";
    for kernel in on_each_backend(source) {
        let launch = kernel.prepare(&row(64, 64), &[buffer(&mut [0; 2])]).unwrap();
        assert_eq!(launch.recipe().lanes, Some(1));
    }
}

#[test]
fn a_huge_kernel_is_compiled_in_pieces() {
    const STEPS: u32 = 2500;
    let step =
        |k| format!("a = a * 5 + {k} + first; if (a % 8191 == 7) break; if (a & 16) b += a >> 3; else b ^= round;\n");
    let source = format!(
        "kernel void run(global uint *out) {{
            uint first = out[get_global_id(0)], a = 1, b = 2;
            for (uint round = 0; round < 2 + first % 2; round++) {{ {} }}
            out[get_global_id(0)] = a + b;
        }}",
        (0..STEPS).map(step).collect::<String>()
    );
    let expected = |first: u32| {
        let (mut a, mut b) = (1u32, 2u32);
        for (round, k) in (0..2 + first % 2).flat_map(|round| (0..STEPS).map(move |k| (round, k))) {
            a = a.wrapping_mul(5).wrapping_add(k + first);
            if a % 8191 == 7 {
                break;
            }
            b = if a & 16 != 0 { b.wrapping_add(a >> 3) } else { b ^ round };
        }
        a.wrapping_add(b)
    };
    for kernel in on_each_backend(&source) {
        let mut out: Vec<u32> = (0..32).collect();
        let launch = kernel.prepare(&row(32, 32), &[buffer(&mut out)]).unwrap();
        assert!(!finish(&launch, 1).failed);
        assert!((0..32).map(expected).eq(out));
        assert!(launch.describe(Stage::Vectorised).unwrap().contains("run.3"));
    }
}
