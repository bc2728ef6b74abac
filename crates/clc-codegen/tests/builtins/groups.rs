//! Functions in which work-items take part together.

use crate::harness::{buffer, build, launch};

/// Runs two groups of 37 work-items, each of which has `x` and fills its `long` of `out`.
fn run(body: &str) -> Vec<i64> {
    let program = build(&format!(
        "kernel void run(global long *out, global int *counter) {{
            int i = get_global_id(0), x = i * 7 % 10 - 3;
            {body}
        }}"
    ));
    let mut output = vec![0; 74];
    launch(&program, [74, 37], &mut [buffer(&mut output), buffer(&mut [0])]);
    output
}

fn expected(result: impl Fn(&[i64], usize) -> i64) -> Vec<i64> {
    let values: Vec<i64> = (0..74).map(|i| i * 7 % 10 - 3).collect();
    (0..74).map(|i| result(&values[i / 37 * 37..][..37], i % 37)).collect()
}

#[test]
fn collectives() {
    assert_eq!(run("out[i] = work_group_reduce_add((float)x);"), expected(|all, _| all.iter().sum()));
    assert_eq!(run("out[i] = signbit(work_group_reduce_add(-0.0f));"), [1; 74]);
    assert_eq!(run("out[i] = work_group_broadcast(x, 5);"), expected(|all, _| all[5]));
    assert_eq!(run("out[i] = work_group_any(i == 3) + 2 * work_group_all(i != 3);"), [[1; 37], [2; 37]].concat());
    assert_eq!(
        run("out[i] = work_group_scan_exclusive_max(x) + (long)work_group_scan_inclusive_add(x);"),
        expected(|all, i| all[..i].iter().max().unwrap_or(&i32::MIN.into()) + all[..=i].iter().sum::<i64>())
    );
}

#[test]
fn asynchronous_copies() {
    let body = "local long tile[19];
        global long *own = out + get_group_id(0) * 37;
        out[i] = x;
        barrier(CLK_GLOBAL_MEM_FENCE);
        event_t copied = async_work_group_strided_copy(tile, own, 19, 2, 0);
        wait_group_events(1, &copied);
        copied = async_work_group_copy(own, tile, 19, 0);
        wait_group_events(1, &copied);";
    assert_eq!(run(body), expected(|all, i| all[if i < 19 { 2 * i } else { i }]));
}

#[test]
fn each_atomic_update_sees_another_value() {
    let retry = "int seen = 0;
        while (!atomic_compare_exchange_weak((global atomic_int *)counter, &seen, seen + 1)) {}
        out[i] = seen;";
    for body in ["out[i] = atomic_inc(counter);", "out[i] = -atomic_fetch_sub((global atomic_int *)counter, 1);", retry]
    {
        let mut seen = run(body);
        seen.sort_unstable();
        assert!(seen.into_iter().eq(0..74), "{body}");
    }
}
