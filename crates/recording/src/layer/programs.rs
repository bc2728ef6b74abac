//! Following programs from their sources or binaries.

use super::{Handle, answer_text, emit, list, state, store, text, trimmed};
use crate::{Event, Key, Launch, Program, Unit, includes};
use cranecl_clc_frontend as frontend;
use opencl_sys::*;
use rustc_hash::FxHashMap;
use std::ffi::c_char;

#[derive(Clone, Copy)]
pub enum Known {
    /// With its description, once it is compiled, built or linked.
    Source(Option<Key>),
    Binary {
        binary: Key,
        description: Key,
    },
    /// Made from something that cannot be recorded.
    Opaque(&'static str),
}

fn known(program: Handle) -> Known {
    state().programs.get(&program.addr()).copied().unwrap_or(Known::Opaque("an extension's function"))
}

/// The key of a [`Program`], or why there is none.
pub fn description(program: Handle) -> Result<Key, String> {
    match known(program) {
        Known::Source(Some(description)) | Known::Binary { description, .. } => Ok(description),
        Known::Source(None) => Err("its program was not seen being built".into()),
        Known::Opaque(origin) => Err(format!("its program comes from {origin}")),
    }
}

fn describe(program: &Program) -> Key {
    store(&serde_json::to_vec(program).expect("a program is plain data"))
}

fn from_binary(binary: Key, options: String) -> Known {
    Known::Binary { binary, description: describe(&Program::Binary { binary, options }) }
}

pub fn created(program: Handle, known: Known) -> Handle {
    if !program.is_null() {
        state().programs.insert(program.addr(), known);
    }
    program
}

pub unsafe fn loaded(program: Handle, lengths: *const usize, binaries: *mut *const u8) -> Handle {
    if program.is_null() {
        return program;
    }
    // SAFETY: the driver has accepted at least one binary.
    created(program, from_binary(store(unsafe { list(*binaries, *lengths) }), String::new()))
}

pub unsafe fn fetched(program: Handle, binaries: &[*const u8]) {
    let Known::Source(Some(description)) = known(program) else { return };
    // SAFETY: the driver has just filled each place with a binary of the size that it gives.
    unsafe {
        let sizes = query!(bytes clGetProgramInfo(program), CL_PROGRAM_BINARY_SIZES).unwrap_or_default();
        for (&start, &size) in binaries.iter().zip(sizes.as_chunks().0) {
            emit(Event::Binary { binary: Key::of(list(start, usize::from_ne_bytes(size))), program: description });
        }
    }
}

pub fn linked(program: Handle, inputs: &[Handle], options: String) -> Handle {
    let known = match inputs.iter().map(|&input| description(input)).collect() {
        Ok(inputs) => Known::Source(Some(describe(&Program::Linked { inputs, options }))),
        Err(_) => Known::Opaque("linking one that has no source"),
    };
    created(program, known)
}

/// The names and the programs of a compilation's headers.
type Headers<'a> = (&'a [*const c_char], &'a [Handle]);

/// A build, or with `headers` a compilation. It is noted first, since its callback may launch kernels.
pub unsafe fn build(program: Handle, options: String, headers: Option<Headers>, call: impl Fn() -> i32) -> i32 {
    let before = known(program);
    // SAFETY: the caller's promise.
    let after = unsafe {
        match (before, headers) {
            (Known::Source(_), None) => {
                Known::Source(Some(describe(&Program::Built(unit(program, options, (&[], &[]))))))
            }
            (Known::Source(_), Some(headers)) => {
                Known::Source(Some(describe(&Program::Compiled(unit(program, options, headers)))))
            }
            (Known::Binary { binary, .. }, _) => from_binary(binary, options),
            (Known::Opaque(_), _) => before,
        }
    };
    created(program, after);
    let code = call();
    if code == CL_INVALID_OPERATION {
        created(program, before);
    }
    code
}

unsafe fn unit(program: Handle, options: String, (names, headers): Headers) -> Unit {
    // SAFETY: the caller's promise.
    let source =
        |program| trimmed(unsafe { query!(bytes clGetProgramInfo(program), CL_PROGRAM_SOURCE) }.unwrap_or_default());
    // SAFETY: the caller's promise.
    let headers: Vec<_> = names.iter().zip(headers).map(|(&name, &it)| (unsafe { text(name) }, source(it))).collect();
    let embedded: Vec<_> = headers.iter().map(|(name, text)| (name.as_str(), text.as_slice())).collect();
    let (source, folder) = (source(program), std::env::current_dir().unwrap_or_else(|_| "/".into()));
    let files = includes::find(&source, &options, &embedded, &folder);
    Unit {
        source: store(&source),
        options,
        folder: folder.to_string_lossy().into_owned(),
        headers: headers.iter().map(|(name, text)| (name.clone(), store(text))).collect(),
        files: files.iter().map(|(path, text)| (path.to_string_lossy().into_owned(), store(text))).collect(),
    }
}

/// For each kernel, whether each parameter points to `const` data.
pub type Constness = FxHashMap<String, Vec<bool>>;

/// Whether a parameter points to `const` data. A driver need only say so after `-cl-kernel-arg-info`.
pub unsafe fn is_const(kernel: Handle, launch: &Launch, index: usize) -> Option<bool> {
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(qualifiers) = query!(clGetKernelArgInfo(kernel, index as u32), CL_KERNEL_ARG_TYPE_QUALIFIER, u64) {
            return Some(qualifiers & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0);
        }
        let is_known = state().constness.contains_key(&launch.program);
        if !is_known {
            let constness = constness(kernel).unwrap_or_default();
            state().constness.insert(launch.program, constness);
        }
    }
    state().constness.get(&launch.program)?.get(&launch.kernel)?.get(index).copied()
}

/// Asks our own front end about a kernel's program.
unsafe fn constness(kernel: Handle) -> Option<Constness> {
    // SAFETY: the caller's promise.
    let (text, options) = unsafe {
        let program = query!(clGetKernelInfo(kernel), CL_KERNEL_PROGRAM, Handle)?;
        let devices = query!(bytes clGetProgramInfo(program), CL_PROGRAM_DEVICES)?;
        let device = usize::from_ne_bytes(*devices.first_chunk()?) as Handle;
        let options = answer_text(query!(bytes clGetProgramBuildInfo(program, device), CL_PROGRAM_BUILD_OPTIONS));
        (trimmed(query!(bytes clGetProgramInfo(program), CL_PROGRAM_SOURCE)?), includes::known_options(&options))
    };
    includes::with_front_end(|| {
        let source = frontend::Source { name: "", text: &text };
        let unit = frontend::compile(source, &options, &frontend::Target::FULL, &frontend::Files::default()).unit?;
        let kernels = unit.functions.into_iter().filter(|function| function.is_kernel);
        Some(kernels.map(|it| (it.name, it.params.iter().map(|param| param.is_const).collect())).collect())
    })?
}
