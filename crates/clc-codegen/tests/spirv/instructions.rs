//! What LLVM seldom writes, in assembly.

use crate::{assemble, build, link, module_text, output};
use cranecl_clc_frontend::spirv::{Module, SpecialisationError};

/// Declarations, code, and the values of `%a`, `%b` and so on.
const CASES: &[(&str, &str, &[u32])] = &[
    (
        "%minus_3 = OpConstant %uint 0xfffffffd",
        "%a = OpSMod %uint %minus_7 %3u
        %b = OpSMod %uint %7u %minus_3
        %c = OpSRem %uint %minus_7 %3u
        %f = OpConvertSToF %float %minus_7
        %g = OpConvertSToF %float %3u
        %m = OpFMod %float %f %g
        %d = OpConvertFToS %uint %m",
        &[2, -2i32 as u32, -1i32 as u32, 2],
    ),
    (
        "",
        "%sum = OpIAddCarry %pair %minus_7 %minus_7
        %a = OpCompositeExtract %uint %sum 1
        %difference = OpISubBorrow %pair %3u %4u
        %b = OpCompositeExtract %uint %difference 1
        %signed = OpSMulExtended %pair %minus_7 %3u
        %c = OpCompositeExtract %uint %signed 1
        %unsigned = OpUMulExtended %pair %minus_7 %3u
        %d = OpCompositeExtract %uint %unsigned 1",
        &[1, 1, u32::MAX, 2],
    ),
    (
        "%bytes = OpConstant %uint 0xff020304",
        "%a = OpSDot %uint %bytes %bytes PackedVectorFormat4x8Bit
        %b = OpUDotAccSat %uint %bytes %bytes %minus_7 PackedVectorFormat4x8Bit
        %c = OpSUDot %uint %bytes %bytes PackedVectorFormat4x8Bit
        %d = OpBitFieldSExtract %uint %5u %1u %2u
        %e = OpBitFieldInsert %uint %0u %7u %4u %2u",
        &[30, u32::MAX, -226i32 as u32, -2i32 as u32, 48],
    ),
    (
        "%pairs = OpTypeArray %pair %2u
        %zeros = OpConstantNull %pairs
        %other = OpTypeStruct %uint %uint",
        "%one = OpCompositeConstruct %pair %3u %4u
        %some = OpCompositeInsert %pairs %one %zeros 1
        %more = OpCompositeInsert %pairs %7u %some 1 0
        %a = OpCompositeExtract %uint %some 1 0
        %b = OpCompositeExtract %uint %more 1 0
        %last = OpCompositeExtract %pair %more 1
        %copy = OpCopyLogical %other %last
        %c = OpCompositeExtract %uint %copy 1",
        &[3, 7, 4],
    ),
    (
        "%vector = OpSpecConstantComposite %uint2 %3u %4u
        %turned = OpSpecConstantOp %uint2 VectorShuffle %vector %vector 1 2
        %product = OpSpecConstantOp %uint2 IMul %turned %turned
        %a = OpSpecConstantOp %uint CompositeExtract %product 0
        %less = OpSpecConstantOp %bool SLessThan %minus_7 %a
        %b = OpSpecConstantOp %uint Select %less %1u %2u
        %c = OpSpecConstantOp %uint SMod %minus_7 %5u
        %array = OpTypeArray %uint %c
        %table = OpConstantComposite %array %1u %2u %3u
        %changed = OpSpecConstantOp %array CompositeInsert %7u %table 2",
        "%d = OpCompositeExtract %uint %changed 2",
        &[16, 1, 3, 7],
    ),
    // The phis swap their values, in a loop that is tested at the top.
    (
        "",
        "OpBranch %test
        %test = OpLabel
        %a = OpPhi %uint %1u %entry %b %body
        %b = OpPhi %uint %2u %entry %a %body
        %c = OpPhi %uint %0u %entry %next %body
        %again = OpULessThan %bool %c %3u
        OpLoopMerge %done %body DontUnroll
        OpBranchConditional %again %body %done
        %body = OpLabel
        %next = OpIAdd %uint %c %1u
        OpBranch %test
        %done = OpLabel",
        &[2, 1, 3],
    ),
    (
        "",
        "%from = OpVariable %private_uint Function %minus_7
        %to = OpVariable %private_uint Function %0u
        %size = OpIAdd %uint %1u %1u
        OpCopyMemorySized %to %from %size
        %a = OpLoad %uint %to
        %later = OpPtrAccessChain %global_uint %out %5u
        %b = OpPtrDiff %uint %later %out",
        &[0xfff9, 5],
    ),
];

fn storing(names: &[char]) -> String {
    let store = |(index, name)| {
        format!("\n%at_{name} = OpPtrAccessChain %global_uint %out %{index}u\nOpStore %at_{name} %{name}")
    };
    names.iter().enumerate().map(store).collect()
}

pub fn modules() -> impl Iterator<Item = Vec<u8>> {
    CASES.iter().map(|&(declarations, code, expected)| {
        let stores = storing(&['a', 'b', 'c', 'd', 'e'][..expected.len()]);
        assemble(&module_text("", declarations, &format!("{code}{stores}")))
    })
}

#[test]
fn instructions_give_their_values() {
    for (module, (_, code, expected)) in modules().zip(CASES) {
        assert_eq!(&output(&build(&module).unwrap(), "run")[..expected.len()], *expected, "{code}");
    }
}

#[test]
fn specialisation_reaches_what_depends_on_a_constant() {
    let text = module_text(
        "OpDecorate %wide SpecId 4\nOpDecorate %flag SpecId 9",
        "%wide = OpSpecConstant %ulong 10
        %flag = OpSpecConstantFalse %bool
        %high = OpSpecConstantOp %ulong ShiftRightLogical %wide %2u
        %a = OpSpecConstantOp %uint UConvert %high",
        &format!("%b = OpSelect %uint %flag %1u %2u{}", storing(&['a', 'b'])),
    );
    let mut module = Module::parse(&assemble(&text)).unwrap();
    let values = |module: &Module| output(&link(std::slice::from_ref(module)).unwrap(), "run")[..2].to_vec();
    assert_eq!(values(&module), [2, 2]);
    module.specialise(4, &(1u64 << 33).to_le_bytes()).unwrap();
    module.specialise(9, &[200]).unwrap();
    assert_eq!(values(&module), [1 << 31, 1]);
    assert_eq!(module.specialise(5, &[0]), Err(SpecialisationError::UnknownId(5)));
    assert_eq!(module.specialise(4, &[0]), Err(SpecialisationError::WrongSize { id: 4, size: 8, given: 1 }));
}

#[test]
fn modules_share_functions_and_variables() {
    let shared = |linkage: &str, body: &str, code: &str| {
        let annotations = format!(
            r#"OpDecorate %bump LinkageAttributes "bump" {linkage}
            OpDecorate %count LinkageAttributes "count" LinkOnceODR"#
        );
        let declarations = format!(
            "%count = OpVariable %global_uint CrossWorkgroup %5u
            %procedure = OpTypeFunction %void
            %bump = OpFunction %void None %procedure
            {body}
            OpFunctionEnd"
        );
        let text = module_text(&annotations, &declarations, code).replace("\"run\"", &format!("\"{linkage}\""));
        Module::parse(&assemble(&text)).unwrap()
    };
    let library = shared("Export", "%start = OpLabel\nOpStore %count %7u\nOpReturn", "");
    let user = shared("Import", "", "%call = OpFunctionCall %void %bump\n%a = OpLoad %uint %count\nOpStore %out %a");
    let log = link(std::slice::from_ref(&user)).err().unwrap();
    assert!(log.contains("function 'bump' is called but never defined"), "{log}");
    assert_eq!(output(&link(&[library, user]).unwrap(), "Import")[0], 7);
}
