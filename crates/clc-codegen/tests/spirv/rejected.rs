//! Modules that are wrong, or that would take too much, and what the log says of them.

use crate::{assemble, build, module_text};

fn assert_log(module: &[u8], wanted: &str) {
    let log = build(module).err().unwrap_or_else(|| panic!("it was built, and should give: {wanted}"));
    assert!(log.contains(wanted), "{log}");
}

#[test]
fn the_log_names_the_instruction_and_the_cause() {
    let wrong_sum = assemble(&module_text("", "", "%a = OpFAdd %float %1u %2u"));
    assert_log(&wrong_sum, "<SPIR-V>:31: error: OpFAdd: expected floating-point numbers, not 'uint'\n");
    for (annotations, declarations, code, wanted) in [
        ("OpCapability Pipes", "", "", "this device lacks the capability Pipes"),
        ("OpMemoryModel Physical32 OpenCL", "", "", "this device needs Physical64 OpenCL"),
        ("OpExecutionMode %run Initializer", "", "", "the mode Initializer is not supported"),
        ("", "", "%a = OpIAdd %ulong %1u %2u", "the result is 'uint', and not 'ulong'"),
        ("", "", "%a = OpIAdd %uint %a %2u", "is not defined here"),
        ("", "", "%a = OpExtInst %uint %std sin %1u", "no form of 'sin' takes (uint)"),
        ("", "", "%a = OpDPdx %float %1u", "OpDPdx: this instruction is not supported"),
        ("", "", "OpBranch %1u\n%next = OpLabel", "is not a block of this function"),
        ("", "", "%a = OpFunctionCall %void %run %out", "calls itself"),
        ("", "%p = OpConstantNull %pair", "%a = OpCompositeExtract %uint %p 2", "has no member 2"),
    ] {
        assert_log(&assemble(&module_text(annotations, declarations, code)), wanted);
    }
}

#[test]
fn the_header_and_the_lengths_are_checked() {
    let module = assemble(&module_text("", "", ""));
    let with = |at: usize, byte| [&module[..at], &[byte], &module[at + 1..]].concat();
    assert_log(b"kernel void run() {}", "magic number");
    assert_log(&module[..module.len() - 1], "not a multiple of 4");
    assert_log(&module[..24], "instruction 1, OpCapability, cannot be 2 words long");
    assert_log(&with(22, 0), "cannot be 0 words long");
    assert_log(&with(5, 5), "it has version 1.5, and the newest supported is 1.4");
}

#[test]
fn a_short_module_cannot_take_much() {
    let nested = |name: &str, levels: usize, members: &str| -> String {
        let level =
            |at: usize| format!("%{name}{} = OpTypeStruct {}\n", at + 1, members.replace('@', &format!("%{name}{at}")));
        format!("%{name}0 = OpTypeStruct %uchar\n{}", (0..levels).map(level).collect::<String>())
    };
    let variable = |class: &str| format!("{}%pointer = OpTypePointer {class} %t35\n", nested("t", 35, "@ @"));
    for (declarations, code, wanted) in [
        (nested("t", 300, "@"), "", "types nest more than 256 deep"),
        (nested("t", 50, "@ @"), "", "the type exceeds"),
        (variable("CrossWorkgroup") + "%v = OpVariable %pointer CrossWorkgroup", "", "exceed 256 MiB"),
        (variable("Function"), "%v = OpVariable %pointer Function", "bytes of private memory"),
        (
            nested("t", 35, "@ @") + &nested("u", 35, "@ @") + "%zero = OpConstantNull %t35",
            "%copy = OpCopyLogical %u35 %zero",
            "expands into too much code",
        ),
    ] {
        assert_log(&assemble(&module_text("", &declarations, code)), wanted);
    }
}
