//! SPIR-V, from the module to results. It needs `spirv-as`, `clang-15` and `llvm-spirv-15`.

mod instructions;
mod mutations;
mod rejected;
mod translated;

use cranecl_clc_codegen::image::{ChannelType, Descriptor, Format, Order};
use cranecl_clc_codegen::{Argument, NdRange, Outcome, ParameterKind, Program};
use cranecl_clc_frontend::{Options, Target, spirv};
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

const ITEMS: u64 = 64;
const GROUP_SIZE: u64 = 32;
/// The size of every buffer.
const WORDS: usize = 4096;

/// Runs a filter.
fn pipe(command: &str, input: &[u8]) -> Vec<u8> {
    let mut words = command.split(' ');
    let mut process = Command::new(words.next().unwrap());
    let started = process.args(words).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = started.unwrap_or_else(|cause| panic!("cannot run {command}: {cause}"));
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn assemble(text: &str) -> Vec<u8> {
    pipe("spirv-as --target-env spv1.4 -o - -", text.as_bytes())
}

/// The error is the log.
fn link(modules: &[spirv::Module]) -> Result<Program, String> {
    let compile = |module| {
        let compiled = spirv::compile(module, &Options::default(), &Target::FULL);
        compiled.unit.map(Arc::new).ok_or(compiled.log)
    };
    Program::link(modules.iter().map(compile).collect::<Result<_, _>>()?).map_err(|error| error.0)
}

fn build(module: &[u8]) -> Result<Program, String> {
    link(&[spirv::Module::parse(module)?])
}

/// Runs a kernel with a zeroed buffer for its first parameter, and the same random bytes for all others. It is stopped
/// if it runs out of patience.
fn run(program: &Program, index: usize, patience: Duration) -> Result<(Vec<u32>, Outcome), cranecl_clc_codegen::Error> {
    let mut rng = fastrand::Rng::with_seed(1);
    let random: Vec<u32> = (0..WORDS).map(|_| rng.u32(..)).collect();
    let parameters = &program.kernels()[index].parameters;
    let mut buffers: Vec<_> =
        (0..parameters.len()).map(|at| if at == 0 { vec![0; WORDS] } else { random.clone() }).collect();
    let bytes = bytemuck::cast_slice(&random);
    let format = Format { order: Order::Rgba, channel_type: ChannelType::Unorm8 };
    let image = Descriptor { format, width: 64, height: 32, depth: 1, row_pitch: 256, slice_pitch: 8192 }.to_bytes();
    let arguments = parameters.iter().zip(&mut buffers).map(|(parameter, buffer)| {
        let address = if parameter.kind == ParameterKind::Local { 0 } else { buffer.as_mut_ptr() as usize };
        let bytes = if matches!(parameter.kind, ParameterKind::Image(_)) { &image[..] } else { bytes };
        Argument { address, size: 4 * WORDS as u64, is_protected: false, bytes }
    });
    let range = NdRange { dimensions: 1, offset: [0; 3], global: [ITEMS, 1, 1], local: [GROUP_SIZE, 1, 1] };
    let launch = program.kernel(index)?.prepare(&range, &arguments.collect::<Vec<_>>())?;
    std::thread::scope(|scope| {
        let ((running, finished), launch) = (channel::<()>(), &launch);
        scope.spawn(move || (finished.recv_timeout(patience) == Err(RecvTimeoutError::Timeout)).then(|| launch.stop()));
        // SAFETY: the buffers outlive the launch.
        unsafe { launch.run(0..launch.piece_count()) };
        drop(running);
    });
    Ok((buffers.into_iter().next().unwrap_or_default(), launch.finish()))
}

/// The first buffer of a kernel that must run without a fault, and then the bytes that it prints.
fn output(program: &Program, name: &str) -> Vec<u32> {
    let index = program.kernels().iter().position(|kernel| kernel.name == name).expect("the kernel exists");
    let (words, outcome) = run(program, index, Duration::MAX).unwrap();
    assert!(!outcome.failed && outcome.faults.is_empty(), "{name}: {:?}", outcome.faults);
    words.into_iter().chain(outcome.printed.into_iter().map(u32::from)).collect()
}

/// The start of a module whose kernel is `%run`, for annotations, declarations and code to be put between.
fn module_text(annotations: &str, declarations: &str, code: &str) -> String {
    let constants: String = [0, 1, 2, 3, 4, 5, 7].map(|n| format!("%{n}u = OpConstant %uint {n}\n")).concat();
    format!(
        r#"OpCapability Addresses
        OpCapability Kernel
        OpCapability Linkage
        OpCapability Int8
        OpCapability Int64
        %std = OpExtInstImport "OpenCL.std"
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %run "run"
        {annotations}
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uchar = OpTypeInt 8 0
        %uint = OpTypeInt 32 0
        %ulong = OpTypeInt 64 0
        %float = OpTypeFloat 32
        %uint2 = OpTypeVector %uint 2
        %pair = OpTypeStruct %uint %uint
        %global_uint = OpTypePointer CrossWorkgroup %uint
        %private_uint = OpTypePointer Function %uint
        %kernel = OpTypeFunction %void %global_uint
        {constants}
        %minus_7 = OpConstant %uint 0xfffffff9
        {declarations}
        %run = OpFunction %void None %kernel
        %out = OpFunctionParameter %global_uint
        %entry = OpLabel
        {code}
        OpReturn
        OpFunctionEnd"#
    )
}
