//! Programs made from SPIR-V.

use super::{ADD, counting};
use crate::harness::{Rig, Test, equal, needs, refused, tests};
use anyhow::Result;
use cranecl_binding::{Code, Program};

const MODULE: &[u8] = include_bytes!("../../modules/add.spv");
/// The `SpecId` of the module's constant.
const STEP: u32 = 7;

pub fn tests() -> Vec<Test> {
    tests!("spirv": builds_and_is_given_back specialisation_constants binary_keeps_its_constants links_with_source)
}

fn program(rig: &Rig) -> Result<Program> {
    rig.needs_version(2, 2)?;
    needs(rig.device.il_version()?.contains("SPIR-V") && rig.device.address_bits()? == 64, "SPIR-V for 64 bits")?;
    // SAFETY: the module is valid.
    Ok(unsafe { Program::with_spirv(&rig.context, MODULE) }?)
}

/// Runs a kernel like the one in `ADD`.
fn adds(rig: &Rig, program: &Program, kernel: &str, expected: i32) -> Result<()> {
    let (mut kernel, buffer) = (program.kernel(kernel)?, rig.buffer(&counting(32, 0))?);
    kernel.set_args((&buffer, 3))?;
    rig.launch(&kernel, 32)?;
    rig.holds(&buffer, &counting(32, expected))
}

fn builds_and_is_given_back(rig: &Rig) -> Result<()> {
    let program = program(rig)?.builder().build()?;
    equal!(program.spirv()?, MODULE);
    equal!(program.kernel_names()?, ["k"]);
    adds(rig, &program, "k", 3)
}

fn specialisation_constants(rig: &Rig) -> Result<()> {
    let program = program(rig)?;
    refused(program.specialise(STEP + 1, &[0; 4]), &[Code::INVALID_SPEC_ID])?;
    refused(program.specialise(STEP, &[0; 8]), &[Code::INVALID_VALUE])?;
    refused(Program::with_source(&rig.context, ADD)?.specialise(STEP, &[0; 4]), &[Code::INVALID_PROGRAM])?;
    [9, 5].map(u32::to_le_bytes).iter().try_for_each(|step| program.specialise(STEP, step))?;
    adds(rig, &program.builder().build()?, "k", 15)?;
    equal!(program.spirv()?, MODULE);
    Ok(())
}

fn binary_keeps_its_constants(rig: &Rig) -> Result<()> {
    let program = program(rig)?;
    program.specialise(STEP, &4u32.to_le_bytes())?;
    let binaries = program.builder().without_argument_info().build()?.binaries()?;
    // SAFETY: the driver has just made them.
    let loaded = unsafe { Program::with_binaries(&rig.context, &binaries) }?;
    adds(rig, &loaded.builder().without_argument_info().build()?, "k", 12)
}

fn links_with_source(rig: &Rig) -> Result<()> {
    let library = program(rig)?.builder().compile(&[])?;
    let source = "int scaled(int); kernel void twice(global int *v, int n) { v[get_global_id(0)] += 2 * scaled(n); }";
    let user = Program::with_source(&rig.context, source)?.builder().compile(&[])?;
    let linked = Program::link(&[&library, &user], "")?;
    adds(rig, &linked, "twice", 6)?;
    adds(rig, &linked, "k", 3)
}

#[test]
fn the_module_is_made_from_its_assembly() {
    let assembly = concat!(env!("CARGO_MANIFEST_DIR"), "/modules/add.spvasm");
    let mut assembler = std::process::Command::new("spirv-as");
    let made = assembler.args(["--target-env", "spv1.0", assembly, "-o", "-"]).output().expect("spirv-as runs");
    // The first three words have the assembler's version.
    assert_eq!(made.stdout.get(12..), MODULE.get(12..));
}
