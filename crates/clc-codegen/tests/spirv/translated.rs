//! Each kernel of `kernels.cl` must give the same bits through LLVM and SPIR-V as it does directly.

use crate::{build, output, pipe, run};
use cranecl_clc_codegen::check::Checks;
use cranecl_clc_codegen::{FaultKind, Program};
use cranecl_clc_frontend::types::{Access, AddressSpace};
use cranecl_clc_frontend::{NoIncludes, Options, Source, Target, compile};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

const SOURCE: &str = include_str!("kernels.cl");

fn translate(source: &str, options: &str) -> Vec<u8> {
    let clang = "clang-15 -target spir64 -cl-std=CL2.0 -Xclang -no-opaque-pointers -c -emit-llvm -x cl - -o -";
    let bitcode = pipe(&format!("{clang} -cl-kernel-arg-info {options}"), source.as_bytes());
    let extensions = "+SPV_KHR_no_integer_wrap_decoration";
    pipe(
        &format!(
            "llvm-spirv-15 --spirv-ext={extensions} --preserve-ocl-kernel-arg-type-metadata-through-string - -o -"
        ),
        &bitcode,
    )
}

/// Unoptimised and optimised.
pub static MODULES: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| ["-O0", "-O2"].map(|level| translate(SOURCE, level)));

#[test]
fn results_are_those_of_the_source() {
    let options = Options::parse("-cl-std=CL2.0").unwrap();
    let compiled = compile(Source { name: "", text: SOURCE.as_bytes() }, &options, &Target::FULL, &NoIncludes);
    let direct = Program::link(vec![Arc::new(compiled.unit.unwrap_or_else(|| panic!("{}", compiled.log)))]).unwrap();
    for (level, module) in MODULES.iter().enumerate() {
        // The checks must find nothing in LLVM's idioms either.
        for checks in [Checks::default(), Checks::ALL] {
            let translated = build(module).unwrap().with_checks(checks);
            for kernel in direct.kernels() {
                let (found, expected) = (output(&translated, &kernel.name), output(&direct, &kernel.name));
                assert!(expected.iter().any(|&word| word != 0), "{} writes nothing", kernel.name);
                let first = found.iter().zip(&expected).position(|(found, expected)| found != expected);
                assert_eq!(
                    (first, found.len()),
                    (None, expected.len()),
                    "a word of {} differs in module {level}",
                    kernel.name
                );
            }
        }
    }
}

#[test]
fn a_fault_has_its_line_and_its_argument() {
    let source = "#line 7 \"stray.cl\"\nkernel void run(global int *out) {\n out[get_global_id(0) + 4090] = 1;\n}";
    let program = build(&translate(source, "-O2 -gline-tables-only")).unwrap();
    let fault = &run(&program, 0, Duration::MAX).unwrap().1.faults[0];
    assert_eq!(fault.kind, FaultKind::StrayWrite);
    let message = &fault.message;
    assert!(message.contains("stray.cl:8") && message.contains("out[4096]"), "{message}");
}

#[test]
fn arguments_are_described() {
    let source = "typedef struct { int a, b, c; } triple;
        __attribute__((reqd_work_group_size(8, 2, 1)))
        kernel void run(global const int *restrict a, local float4 *b, triple c, write_only image2d_t d) {}";
    let program = build(&translate(source, "-O0")).unwrap();
    let kernel = &program.kernels()[0];
    assert_eq!(kernel.attributes.reqd_work_group_size, Some([8, 2, 1]));
    let params: Vec<_> = kernel.parameters.iter().map(|parameter| &parameter.declared).collect();
    let names: Vec<_> = params.iter().map(|param| format!("{} {}", param.type_name, param.name)).collect();
    assert_eq!(names, ["int* a", "float4* b", "triple c", "image2d_t d"]);
    assert!(params[0].is_const && params[0].is_restrict && !params[1].is_const);
    assert_eq!((params[1].space, params[3].access), (AddressSpace::Local, Some(Access::WriteOnly)));
    assert_eq!(kernel.parameters[2].kind, cranecl_clc_codegen::ParameterKind::Value(12));
}
