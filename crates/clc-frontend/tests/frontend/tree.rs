//! What the typed tree says that a program cannot assert about itself.

use crate::{assert_refused, build, clean};
use cranecl_clc_frontend::tree::{ExprKind, Linkage, Stmt, Unroll};
use cranecl_clc_frontend::{Target, compile_preprocessed};

#[test]
fn globals_hold_their_bytes_and_addresses() {
    let text = "constant short table[] = {1, -2, [3] = 0x0304};
        constant struct { constant short *p; half h; uchar3 v; } s = {table + 2, -0x1p-24h, (uchar3)(1, 2, 3).zyx * 2};
        constant union { constant short *p; long n; } overwritten = {.p = table, .n = 5};";
    let unit = clean(build(text, ""));
    let [table, s, overwritten] = [0, 1, 2].map(|index| unit.globals[index].data.clone().unwrap());
    assert_eq!(table.bytes, [1, 0, 0xfe, 0xff, 0, 0, 4, 3]);
    assert_eq!(s.bytes[8..], [1, 0x80, 0, 0, 6, 4, 2, 0]);
    assert_eq!(s.relocations.iter().map(|it| (it.offset, it.target.0, it.addend)).collect::<Vec<_>>(), [(0, 0, 4)]);
    assert_eq!((overwritten.bytes[0], overwritten.relocations.len()), (5, 0));
}

#[test]
fn kernels_describe_their_parameters_and_attributes() {
    let text = "typedef float real; struct body { int a; }; static void s(void) {} inline void i(void) {}
        kernel __attribute__((reqd_work_group_size(2 * 4, 1, 1), vec_type_hint(uint4)))
        void k(global const real *restrict a, local volatile struct body b[], unsigned int c, write_only image2d_t d) {}";
    let unit = clean(build(text, ""));
    let kernel = &unit.functions[2];
    let params: Vec<_> =
        kernel.params.iter().map(|it| (&*it.type_name, it.is_const, it.is_volatile, it.is_restrict)).collect();
    let plain = |name| (name, false, false, false);
    assert_eq!(
        params,
        [("real*", true, false, true), ("struct body*", false, true, false), plain("uint"), plain("image2d_t")]
    );
    assert_eq!(kernel.attributes.text, "reqd_work_group_size(8,1,1) vec_type_hint(uint4)");
    assert!(unit.functions.iter().map(|it| it.linkage).eq([Linkage::Internal, Linkage::Inline, Linkage::External]));
}

#[test]
fn pragmas_reach_the_tree_and_survive_storage() {
    let text = "#define N 2\nvoid f(float x) {
        x += x;
        {\n#pragma OPENCL FP_CONTRACT OFF\n x = x * x; }
        x = x - x;
        _Pragma(\"unroll N * 2\") while (x) {}
        __attribute__((opencl_unroll_hint)) for (;;) {}
        do {} while (x);
    }";
    let first = clean(build(text, ""));
    for unit in [clean(compile_preprocessed(&first.preprocessed, &Target::FULL)), first] {
        let contracts = unit
            .exprs
            .iter()
            .filter_map(|it| if let ExprKind::Binary { contract, .. } = it.kind { Some(contract) } else { None });
        assert!(contracts.eq([true, false, true]));
        let statements = unit.functions[0].body.as_ref().unwrap().statements.iter();
        let unrolls = statements.filter_map(|it| if let Stmt::Loop(it) = it { Some(it.unroll) } else { None });
        assert!(unrolls.eq([Some(Unroll::By(4)), Some(Unroll::Full), None]));
    }
}

/// Program binaries hold this text, so every later release must read it.
#[test]
fn version_one_of_the_stored_form_loads() {
    let text = "#pragma cranecl unit 1 -cl-std=CL3.0 -cl-mad-enable\n#line 7 \"a.cl\"\n#pragma pack(1)\n#line 8\n\
                constant struct { char NULL ; float f ; } s = { 1 , __builtin_inff ( ) } ;\n";
    let unit = clean(compile_preprocessed(text, &Target::FULL));
    assert_eq!(unit.globals[0].data.as_ref().unwrap().bytes, [1, 0, 0, 0x80, 0x7f]);
    assert!(unit.options.mad_enable && unit.globals[0].location.line == 8);
    assert_refused(compile_preprocessed(&text.replace("unit 1", "unit 2"), &Target::FULL), "known version");
}
