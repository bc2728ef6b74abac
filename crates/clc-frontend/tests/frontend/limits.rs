//! Deep and explosive source, built and dropped on a small stack.

use crate::{assert_refused, build, build_with, clean};
use cranecl_clc_frontend::{Target, limits};

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 10).spawn(test).unwrap().join().unwrap();
}

/// `shape` is the text before, the part that opens, the middle, the part that closes, and the text after.
fn nested(shape: [&str; 5], depth: usize) -> String {
    [shape[0], &shape[1].repeat(depth), shape[2], &shape[3].repeat(depth), shape[4]].concat()
}

#[test]
fn nesting_works_up_to_its_limit_and_is_refused_past_it() {
    let (brackets, tree) = (limits::BRACKET_NESTING, limits::TREE_DEPTH);
    let function = "void f(int x) { ";
    let shapes = [
        ([function, "(", "x", ")", "; }"], brackets),
        ([function, "{", "x;", "}", "}"], brackets),
        ([function, "abs(", "x", ")", "; }"], brackets),
        ([function, "({", "x", ";})", "; }"], brackets / 2),
        ([function, "typeof(", "int", ")", " y; }"], brackets),
        (["constant int x = ", "{", "1", "}", ";"], brackets),
        ([function, "x + ", "x", "", "; }"], tree),
        ([function, "x = ", "x", "", "; }"], tree),
        ([function, "- ", "x", "", "; }"], tree),
        ([function, "(int)", "x", "", "; }"], tree),
        ([function, "x ? x : ", "x", "", "; }"], tree),
        ([function, "if (x) x++; else ", "x++", "", "; }"], tree),
        ([function, "while (x) ", "x++", "", "; }"], tree),
        (["constant int2 x = ", "(int2)1 + ", "1", "", ";"], tree),
        (["void f(int ", "*", "x", "", ");"], limits::TYPE_DEPTH),
        (["typedef int x", "[1]", "", "", ";"], limits::TYPE_DEPTH),
        (["", "struct {", "int x;", "};", ""], limits::TYPE_DEPTH),
        (["#if ", "(", "1", ")", "\n#endif"], brackets),
        (["#define F(x) x\nconstant int x = ", "F(", "1", ")", ";"], limits::MACRO_NESTING),
    ];
    on_small_stack(move || {
        for (shape, limit) in shapes {
            println!("{shape:?}");
            clean(build(&nested(shape, limit - 8), ""));
            assert_refused(build(&nested(shape, limit + 8), ""), "nested more than");
        }
    });
}

#[test]
fn long_flat_source_has_no_limit() {
    on_small_stack(|| {
        let cases: String = (0..30_000).map(|value| format!("case {value}: ")).collect();
        clean(build(&format!("void f(int x) {{ switch (x) {cases} x++; }}"), ""));
        clean(build(&nested(["void f(int x) { ", "x++, ", "x", "", "; }"], 30_000), ""));
        clean(build(&nested(["", "#if 1\n", "", "#endif\n", ""], 30_000), ""));
        clean(build(&nested(["#define UNUSED ", "é1", " 1", "e+", ""], 300_000), ""));
        let chain: String = (1..30_000).map(|n| format!("void f{n}(void) {{ f{}(); }}\n", n - 1)).collect();
        clean(build(&format!("void f0(void);\n{chain}"), ""));
    });
}

#[test]
fn explosions_are_refused() {
    let doubling: String = (1..64).map(|n| format!("#define M{n} M{0} M{0}\n", n - 1)).collect();
    assert_refused(build(&format!("#define M0\n{doubling}M63"), ""), "macros expand to more than");
    let pasting = "#define P(x) x##x\n#define D(x) P(x)\n";
    assert_refused(build(&nested([pasting, "D(", "a", ")", ""], 64), ""), "macros expand to more than");
    let looping: [(&str, &[u8]); 1] = [("self.h", b"#include \"self.h\"")];
    assert_refused(build_with(looping[0].1, "", &Target::FULL, &looping), "#include is nested");
    assert_refused(build("constant char big[1L << 32] = {1};", ""), "variables and strings exceed");
    let text = format!("#define S \"{}\"\nconstant char s[] = ", "x".repeat(1 << 20));
    assert_refused(build(&nested([&text, "S ", "", "", ";"], 17), ""), "operands and operations");
    assert_refused(build(&"x".repeat(limits::NAME_BYTES + 1), ""), "name is longer");
    assert_refused(build("typedef int huge[1L << 30][1L << 30];", ""), "larger than");
}

#[test]
fn the_log_stays_short() {
    let log = build(&nested(["void f(void) { ", "1 = 2; ", "", "", "}"], 10_000), "").log;
    assert_eq!(log.matches("error:").count(), limits::DIAGNOSTICS);
    assert!(log.contains("too many errors") && log.len() < 20_000);
}
