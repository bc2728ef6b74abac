//! Builds a program, and runs its first kernel on this thread.

use bytemuck::Pod;
use cranecl_clc_codegen::{Argument, FaultKind, NdRange, Outcome, Program};
use cranecl_clc_frontend::{NoIncludes, Options, Source, Target, Version, compile};
use std::sync::Arc;

/// Some memory, some bytes, or both.
pub struct Given<'a>(pub &'a mut [u8], pub &'a [u8]);

pub fn buffer<T: Pod>(elements: &mut [T]) -> Given<'_> {
    Given(bytemuck::cast_slice_mut(elements), &[])
}

pub fn value<T: Pod>(value: &T) -> Given<'_> {
    Given(&mut [], bytemuck::bytes_of(value))
}

pub fn build(source: &str) -> Program {
    let text = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}");
    let options = Options { version: Version::V3_0, ..Options::default() };
    let compiled = compile(Source { name: "test.cl", text: text.as_bytes() }, &options, &Target::FULL, &NoIncludes);
    let unit = compiled.unit.unwrap_or_else(|| panic!("{}", compiled.log));
    Program::link(vec![Arc::new(unit)]).unwrap()
}

/// Runs one dimension of work-items in groups of `local`. No access may be stray, but for a write outside an image.
pub fn launch(program: &Program, [global, local]: [usize; 2], given: &mut [Given]) -> Outcome {
    let range = NdRange { dimensions: 1, offset: [0; 3], global: [global as u64, 1, 1], local: [local as u64, 1, 1] };
    let arguments: Vec<_> = given
        .iter_mut()
        .map(|Given(memory, bytes)| {
            let address = if memory.is_empty() { 0 } else { memory.as_mut_ptr() as usize };
            Argument { address, size: memory.len() as u64, is_protected: false, bytes }
        })
        .collect();
    let launch = program.kernel(0).unwrap().prepare(&range, &arguments).unwrap();
    // SAFETY: each argument's memory is a slice that is borrowed mutably until this function returns.
    unsafe { launch.run(0..launch.piece_count()) };
    let outcome = launch.finish();
    assert!(
        !outcome.failed && outcome.faults.iter().all(|fault| fault.kind == FaultKind::StrayPixel),
        "{:?}",
        outcome.faults
    );
    outcome
}

/// A scalar type that both languages have.
pub trait Element: Pod + std::fmt::Debug {
    const NAME: &str;
}

macro_rules! elements {
    ($($rust:ty = $name:literal),*) => {$(
        impl Element for $rust {
            const NAME: &str = $name;
        }
    )*};
}

elements!(
    i8 = "char",
    u8 = "uchar",
    i16 = "short",
    u16 = "ushort",
    i32 = "int",
    u32 = "uint",
    i64 = "long",
    u64 = "ulong",
    f32 = "float",
    f64 = "double"
);

/// Evaluates an expression in `x`, `y` and `z` for each row of up to three operands.
pub fn evaluate<T: Element, R: Element, const N: usize>(expression: &str, rows: &[[T; N]]) -> Vec<R> {
    let (operand, result) = (T::NAME, R::NAME);
    let operands: String = (0..N).map(|n| format!("{operand} {} = in[{N} * i + {n}];", ["x", "y", "z"][n])).collect();
    let program = build(&format!(
        "kernel void run(global {operand} *in, global {result} *out) {{
            size_t i = get_global_id(0);
            {operands}
            out[i] = {expression};
        }}"
    ));
    let (mut input, mut output) = (rows.concat(), vec![R::zeroed(); rows.len()]);
    let local = 1 << rows.len().trailing_zeros().min(6);
    launch(&program, [rows.len(), local], &mut [buffer(&mut input), buffer(&mut output)]);
    output
}

/// Runs one work-item, which fills `out`. `declarations` come before the kernel, and `body` is inside it.
pub fn expect<T: Element + PartialEq>(declarations: &str, body: &str, expected: &[T]) {
    let program = build(&format!("{declarations}\nkernel void run(global {} *out, int one) {{ {body} }}", T::NAME));
    let mut output = vec![T::zeroed(); expected.len()];
    launch(&program, [1, 1], &mut [buffer(&mut output), value(&1)]);
    assert_eq!(output, expected, "{body}");
}
