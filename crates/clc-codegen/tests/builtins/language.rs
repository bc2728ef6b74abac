//! What lowering makes of the language.

use crate::harness::{buffer, build, expect, launch, value};
use cranecl_clc_codegen::ir::Storage;

#[test]
fn records_are_copied_whether_small_or_large() {
    for length in [3, 1001] {
        let declarations = format!(
            "typedef struct {{ char tag; short data[{length}]; global int *to; union {{ float f; uchar b[4]; }}; }} Record;
            __attribute__((noinline)) Record changed(Record r, int n) {{ r.data[n] += 5; *r.to = r.b[3]; return r; }}"
        );
        let body = "Record a = { .tag = 7, .data[2] = 9, .to = out, .f = 1.0f }, b, c;
            c = b = one ? changed(a, one) : a;
            out[1] = a.data[1]; out[2] = b.data[1]; out[3] = c.data[2] + c.tag; out[4] = changed(c, 2).data[2];";
        expect(&declarations, body, &[0x3F, 0, 5, 16, 14]);
    }
}

#[test]
fn records_arrive_by_value() {
    let program = build(
        "struct Given { char c; float3 v; short s[2]; };
        kernel void run(global float *out, struct Given given) { out[0] = given.c + given.v.z + given.s[given.c]; }",
    );
    let (given, mut output) = ([1, 0, 0, 0, 0, 0, 20f32.to_bits(), 0, 300 << 16, 0, 0, 0], [0f32]);
    launch(&program, [1, 1], &mut [buffer(&mut output), value(&given)]);
    assert_eq!(output, [321.0]);
}

#[test]
fn lanes_are_written_one_by_one() {
    let body = "global int4 *v = (global int4 *)out; int4 w = 0; int3 three = 0;
        *v = (int4)(1, 2, 3, 4); v->wx += (int2)(10, 20); (*v)[one] = 7;
        w[one + 1] = 5; w.lo = w.hi.yx; three.hi = (int2)(8, 9); w.w = three.z; v[1] = w;";
    expect("", body, &[21, 7, 3, 14, 0, 5, 5, 8]);
}

#[test]
fn skipped_operands_are_not_evaluated() {
    let body = "int n = 0;
        out[0] = one || out[1000]; out[1] = !one && n++; out[2] = one ? n + 2 : out[1000]++; out[3] = n;";
    expect("", body, &[1, 0, 2, 0]);
}

#[test]
fn jumps_into_loops_and_switches() {
    let body = "int n = 7 * one, i = 0;
        switch (n % 3) do { case 0: out[0]++; case 2: out[1]++; case 1: out[2]++; } while ((n -= 3) > 0);
        if (one) goto inside;
        for (; i < 4; i++) { out[3] += 10; inside: if (i == 2) continue; out[3]++; }
        while (({ again: if (++i < 7) goto again; i < 9; })) out[4]++;";
    expect("", body, &[2, 2, 3, 33, 2]);
}

#[test]
fn constants_point_to_one_another() {
    let declarations = r#"constant int table[] = { 4, 5, 6 };
        constant int *constant ends[] = { table, &table[2] };
        constant char *constant words[] = { "no", "yes" };"#;
    expect(declarations, "out[0] = *ends[one]; out[1] = ends[one] - ends[0]; out[2] = words[one][2];", &[6, 2, 115]);
}

#[test]
fn private_arrays_that_are_only_read_become_constants() {
    let body = "int read[2][2] = { { 1, 2 }, { 3 } }, written[] = { 4, 5 }, lent[] = { 6, 7 }, *borrowed = lent;
        written[one] = 8; borrowed[one] = 9;
        for (int i = 0; i < 2; i++) { int fresh[2] = { 1 }; out[3] += ++fresh[one]; }
        out[0] = read[one][0] + read[one][one]; out[1] = written[one]; out[2] = lent[one];";
    expect("", body, &[3, 8, 9, 2]);
    let objects = build(&format!("kernel void run(global int *out, int one) {{ {body} }}")).lower(0).unwrap().objects;
    let constants = objects.iter().filter(|object| matches!(object.storage, Storage::Constant(_)));
    assert!(constants.map(|object| &object.name).eq(["read"]));
}

#[test]
fn products_fuse_only_within_an_expression_and_under_the_pragma() {
    let declarations = "float apart(float a, float b) {\n#pragma OPENCL FP_CONTRACT OFF\nreturn a * a - b; }";
    let body = "float a = one + 0x1p-13f, b = a * a; out[0] = a * a - b; out[1] = b - a * a; out[2] = apart(a, b);";
    expect(declarations, body, &[2f32.powi(-26), -2f32.powi(-26), 0.0]);
}

#[test]
fn a_deep_tree_is_lowered_on_a_small_stack() {
    let source = format!("kernel void run(global int *out) {{ int x = *out; *out = x{}; }}", " + x".repeat(10_000));
    let on_stack = |bytes| std::thread::Builder::new().stack_size(bytes);
    let program =
        on_stack(cranecl_clc_frontend::limits::STACK_BYTES).spawn(move || build(&source)).unwrap().join().unwrap();
    std::thread::scope(|scope| {
        on_stack(1 << 20).spawn_scoped(scope, || program.kernel(0).unwrap()).unwrap().join().unwrap()
    });
    let mut output = [2];
    launch(&program, [1, 1], &mut [buffer(&mut output)]);
    assert_eq!(output, [20_002]);
}

#[test]
fn variables_outlive_launches_and_alias_stored_pointers() {
    let program = build(
        r#"global int counts[2] = { 1, 2 }; global int *global last = &counts[1]; constant char *global word = "ab";
        kernel void run(global int *out) { static global int calls; counts[1] += 10; ++*last; out[calls++] = counts[1] + word[1]; }"#,
    );
    let mut output = [0; 2];
    (0..2).for_each(|_| drop(launch(&program, [1, 1], &mut [buffer(&mut output)])));
    assert_eq!((output, program.variables_size()), ([13 + 98, 24 + 98], 28));
}

#[test]
fn generic_pointers_know_their_space() {
    let program = build(
        "kernel void run(global int *out) {
            local int shared; int own, i = get_global_id(0), *all[] = { out, &shared, &own }, *p = all[i % 3];
            out[i] = (to_global(p) == p) + 2 * (to_local(p) != 0) + 4 * (to_private(p) != 0) + 8 * get_fence(p);
        }",
    );
    let mut output = [0; 24];
    launch(&program, [24, 24], &mut [buffer(&mut output)]);
    assert_eq!(output[..], [17, 10, 20].repeat(8));
}
