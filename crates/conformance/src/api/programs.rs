//! Programs, builds and binaries.

use super::{ADD, counting};
use crate::harness::{Rig, Test, equal, launch, received, refused, same, tests};
use anyhow::{Result, anyhow, ensure};
use cranecl_binding::{BinaryType, Buffer, BuildStatus, Code, Context, Device, Program, Queue, QueueProperties, sys};
use std::ffi::c_void;
use std::sync::mpsc::{Sender, channel};

pub fn tests() -> Vec<Test> {
    tests!("program": variables_last_as_long_as_their_program
        build_and_rebuild options unknown_option_is_refused include_folder failed_build_has_a_log
        explicit_lengths cut_short_by_a_wrong_length all_kernels binaries binaries_of_two_devices build_callback
        builds_on_several_threads compile_and_link library unresolved_function_fails_to_link)
}

/// Runs the kernel `k` of a program like `ADD`.
fn adds(context: &Context, device: &Device, program: &Program, expected: i32) -> Result<()> {
    let (queue, mut kernel) = (Queue::new(context, device, QueueProperties::empty())?, program.kernel("k")?);
    let buffer = Buffer::from_slice(context, &counting(32, 0))?;
    kernel.set_args((&buffer, 1))?;
    launch(&queue, &kernel, 32)?;
    same(&queue.read_to_vec(&buffer)?, &counting(32, expected))
}

impl Rig {
    fn adds(&self, program: &Program, expected: i32) -> Result<()> {
        adds(&self.context, &self.device, program, expected)
    }

    fn source(&self, text: &str) -> Result<Program> {
        Ok(Program::with_source(&self.context, text)?)
    }
}

const ADD_STEP: &str = "kernel void k(global int *v, int n) { v[get_global_id(0)] += n * STEP; }";

fn build_and_rebuild(rig: &Rig) -> Result<()> {
    let program = rig.source(ADD_STEP)?;
    equal!(program.status(&rig.device)?, BuildStatus::NONE);
    refused(program.kernel("k"), &[Code::INVALID_PROGRAM_EXECUTABLE])?;
    refused(program.kernels(), &[Code::INVALID_PROGRAM_EXECUTABLE])?;
    rig.adds(&program.builder().define("STEP", 2).build()?, 2)?;
    equal!(program.status(&rig.device)?, BuildStatus::SUCCESS);
    // The last launch may hold its kernel a moment longer, and then a rebuild is refused.
    let rebuilt = rig.source(ADD_STEP)?.builder().define("STEP", 2).build()?;
    let attached = rebuilt.kernel("k")?;
    refused(rebuilt.builder().define("STEP", 3).build(), &[Code::INVALID_OPERATION])?;
    drop(attached);
    rig.adds(&rebuilt.builder().define("STEP", 3).build()?, 3)
}

fn options(rig: &Rig) -> Result<()> {
    let options = "-cl-mad-enable -D RADIUS=5 -D ENABLE_FOOBAR";
    let program = rig.source(&format!("#if ENABLE_FOOBAR == 1\n#define STEP RADIUS\n#endif\n{ADD_STEP}"))?;
    program.builder().without_argument_info().option(options).build()?;
    equal!(program.options(&rig.device)?.trim(), options);
    rig.adds(&program, 5)
}

fn unknown_option_is_refused(rig: &Rig) -> Result<()> {
    refused(rig.source(ADD)?.builder().option("-cl-no-such-option").build(), &[Code::INVALID_BUILD_OPTIONS])
}

fn include_folder(rig: &Rig) -> Result<()> {
    let folder = tempfile::tempdir()?;
    std::fs::create_dir(folder.path().join("inner"))?;
    std::fs::write(folder.path().join("inner/outer.h"), "#include \"step.h\"\n")?;
    std::fs::write(folder.path().join("inner/step.h"), "#define STEP 6\n")?;
    let program = rig.source(&format!("#include \"inner/outer.h\"\n{ADD_STEP}"))?;
    rig.adds(&program.builder().include_dir(folder.path()).build()?, 6)
}

fn failed_build_has_a_log(rig: &Rig) -> Result<()> {
    let program = rig.source(ADD_STEP)?;
    refused(program.builder().build(), &[Code::BUILD_PROGRAM_FAILURE])?;
    equal!(program.status(&rig.device)?, BuildStatus::ERROR);
    let log = program.log(&rig.device)?;
    ensure!(log.contains("STEP"), "the log does not name the undeclared STEP: {log}");
    refused(program.kernel("k"), &[Code::INVALID_PROGRAM_EXECUTABLE])?;
    rig.adds(&program.builder().define("STEP", 4).build()?, 4)
}

fn explicit_lengths(rig: &Rig) -> Result<()> {
    // Each piece is followed in memory by text that would break the build.
    let padded = format!("{}#error\n{}#error", &ADD[..9], &ADD[9..]);
    let program = Program::with_sources(&rig.context, &[&padded[..9], "", &padded[16..padded.len() - 6]])?;
    equal!(program.source()?, ADD);
    rig.adds(&program.builder().build()?, 1)
}

fn cut_short_by_a_wrong_length(rig: &Rig) -> Result<()> {
    let program = rig.source(&ADD[..ADD.len() - 8])?;
    equal!(program.source()?, ADD[..ADD.len() - 8]);
    refused(program.builder().build(), &[Code::BUILD_PROGRAM_FAILURE])
}

fn all_kernels(rig: &Rig) -> Result<()> {
    let program = rig
        .context
        .build("int helper(void) { return 1; } kernel void b(global int *p) { *p = helper(); } kernel void a() {}")?;
    let mut found: Vec<_> = program.kernels()?.iter().map(|it| (it.name().to_owned(), it.parameter_count())).collect();
    found.sort();
    equal!(found, [("a".to_owned(), 0), ("b".to_owned(), 1)]);
    if rig.has_version(1, 2) {
        let mut names = program.kernel_names()?;
        names.sort();
        equal!(names, ["a", "b"]);
    }
    refused(program.kernel("helper"), &[Code::INVALID_KERNEL_NAME])
}

/// Takes the binaries from one context, and runs them in another.
fn round_trip(devices: &[Device]) -> Result<()> {
    let binaries =
        Program::with_source(&Context::new(devices)?, ADD_STEP)?.builder().define("STEP", 8).build()?.binaries()?;
    equal!(binaries.len(), devices.len());
    let context = Context::new(devices)?;
    // SAFETY: this driver has just made them.
    let program = unsafe { Program::with_binaries(&context, &binaries)? }.builder().build()?;
    devices.iter().try_for_each(|device| adds(&context, device, &program, 8))
}

fn binaries(rig: &Rig) -> Result<()> {
    round_trip(std::slice::from_ref(&rig.device))
}

fn binaries_of_two_devices(rig: &Rig) -> Result<()> {
    round_trip(&rig.two_devices()?)
}

fn build_callback(rig: &Rig) -> Result<()> {
    unsafe extern "C" fn built(program: sys::cl_program, sender: *mut c_void) {
        // SAFETY: this is the sender from below, which is never freed.
        _ = unsafe { &*sender.cast::<Sender<usize>>() }.send(program.addr());
    }

    let (program, (sender, calls)) = (rig.source(ADD)?, channel::<usize>());
    let build = program.api().clBuildProgram.ok_or_else(|| anyhow!("there is no clBuildProgram"))?;
    let sender = Box::into_raw(Box::new(sender)).cast();
    // SAFETY: the program is alive, and the callback takes this pointer.
    equal!(Code(unsafe { build(program.raw(), 0, std::ptr::null(), std::ptr::null(), Some(built), sender) }), Code(0));
    equal!(received(&calls, "the build's callback")?, program.raw().addr());
    rig.adds(&program, 1)
}

fn builds_on_several_threads(rig: &Rig) -> Result<()> {
    let start = |step| anyhow::Ok((step, rig.source(ADD_STEP)?.builder().define("STEP", step).build_async()));
    let builds = (1..=4).map(start).collect::<Result<Vec<_>>>()?;
    builds.into_iter().try_for_each(|(step, build)| rig.adds(&build.wait()?, step))
}

/// A kernel that calls `step`, and a unit that defines it with the help of a header.
fn units(rig: &Rig) -> Result<(Program, Program)> {
    rig.needs_version(1, 2)?;
    let caller = rig.source(&format!("int step_size(void);\n#define STEP step_size()\n{ADD_STEP}"))?;
    let callee = rig.source("#include \"sizes/nine.h\"\nint step_size(void) { return NINE; }")?;
    let header = rig.source("#define NINE 9\n")?;
    Ok((caller.builder().compile(&[])?, callee.builder().compile(&[("sizes/nine.h", &header)])?))
}

fn compile_and_link(rig: &Rig) -> Result<()> {
    let (caller, callee) = units(rig)?;
    equal!(caller.binary_type(&rig.device)?, BinaryType::COMPILED_OBJECT);
    let linked = Program::link(&[&caller, &callee], "")?;
    equal!(linked.binary_type(&rig.device)?, BinaryType::EXECUTABLE);
    rig.adds(&linked, 9)
}

fn library(rig: &Rig) -> Result<()> {
    let (caller, callee) = units(rig)?;
    let library = Program::link(&[&callee], "-create-library")?;
    equal!(library.binary_type(&rig.device)?, BinaryType::LIBRARY);
    rig.adds(&Program::link(&[&library, &caller], "")?, 9)
}

fn unresolved_function_fails_to_link(rig: &Rig) -> Result<()> {
    refused(Program::link(&[&units(rig)?.0], ""), &[Code::LINK_PROGRAM_FAILURE])
}

fn variables_last_as_long_as_their_program(rig: &Rig) -> Result<()> {
    rig.needs("__opencl_c_program_scope_global_variables")?;
    let source = "int total = 5; kernel void add(int n) { total += n; } kernel void get(global int *v) { *v = total; }";
    let (first, second) = (rig.build(source, "-cl-std=CL3.0")?, rig.build(source, "-cl-std=CL3.0")?);
    for amount in [10, 200] {
        let mut add = first.kernel("add")?;
        add.set_args((amount,))?;
        rig.launch(&add, 1)?;
    }
    [(first, 215), (second, 5)].iter().try_for_each(|(program, total)| {
        let (mut get, out) = (program.kernel("get")?, rig.zeroed::<i32>(1)?);
        get.set_args((&out,))?;
        rig.launch(&get, 1)?;
        rig.holds(&out, &[*total])
    })
}
