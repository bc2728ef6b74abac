//! Following programs from their sources, modules or binaries.

use super::facts::Facts;
use super::{Handle, emit, list, new_id, state, store, text, trimmed};
use crate::{Event, Key, Program, Unit, includes};
use opencl_sys::*;
use std::ffi::c_char;
use std::sync::Arc;

#[derive(Clone)]
pub enum Origin {
    Source,
    /// With the specialisation constants so far.
    Module(Key, Vec<(u32, Vec<u8>)>),
    Binary(Key),
    Link,
    /// Something that cannot be recorded.
    Opaque(&'static str),
}

/// What a build, a compilation or a link has made.
#[derive(Clone)]
pub struct Built {
    /// Of a [`Program`].
    pub description: Key,
    pub facts: Arc<Facts>,
    /// Each build has its own variables.
    pub id: u64,
}

pub type Known = (Origin, Option<Built>);

fn known(program: Handle) -> Known {
    state().programs.get(&program.addr()).cloned().unwrap_or((Origin::Opaque("an extension's function"), None))
}

fn remember(program: Handle, known: Known) -> Handle {
    if !program.is_null() {
        state().programs.insert(program.addr(), known);
    }
    program
}

/// Fails with the reason why it cannot be recorded.
pub fn built(program: Handle) -> Result<Built, String> {
    match known(program) {
        (_, Some(built)) => Ok(built),
        (Origin::Opaque(origin), _) => Err(format!("its program comes from {origin}")),
        _ => Err("its program was not seen being built".into()),
    }
}

fn describe(program: &Program, facts: impl FnOnce() -> Facts) -> Built {
    let description = store(&serde_json::to_vec(program).expect("a program is plain data"));
    let known = state().facts.get(&description).cloned();
    let facts = known.unwrap_or_else(|| facts().into());
    state().facts.insert(description, facts.clone());
    Built { description, facts, id: new_id() }
}

fn from_binary(binary: Key, options: String) -> Built {
    let facts = || state().facts.get(&binary).map(|facts| Facts::clone(facts)).unwrap_or_default();
    describe(&Program::Binary { binary, options }, facts)
}

pub fn created(program: Handle, origin: Origin) -> Handle {
    remember(program, (origin, None))
}

pub unsafe fn created_from_module(program: Handle, start: *const u8, length: usize) -> Handle {
    if program.is_null() {
        return program;
    }
    // SAFETY: the driver has read as much.
    created(program, Origin::Module(store(unsafe { list(start, length) }), Vec::new()))
}

pub unsafe fn specialised(code: i32, program: Handle, id: u32, start: *const u8, size: usize) -> i32 {
    if let (0, Some((Origin::Module(_, constants), _))) = (code, state().programs.get_mut(&program.addr())) {
        constants.retain(|(other, _)| *other != id);
        // SAFETY: the driver has read as much.
        constants.push((id, unsafe { list(start, size) }.to_vec()));
    }
    code
}

pub unsafe fn loaded(program: Handle, lengths: *const usize, binaries: *mut *const u8) -> Handle {
    if program.is_null() {
        return program;
    }
    // SAFETY: the driver has accepted at least one binary.
    let binary = store(unsafe { list(*binaries, *lengths) });
    remember(program, (Origin::Binary(binary), Some(from_binary(binary, String::new()))))
}

pub unsafe fn fetched(program: Handle, binaries: &[*const u8]) {
    let Ok(built) = built(program) else { return };
    // SAFETY: the driver has just filled each place with a binary of the size that it gives.
    unsafe {
        let sizes = query!(bytes clGetProgramInfo(program), CL_PROGRAM_BINARY_SIZES).unwrap_or_default();
        for (&start, &size) in binaries.iter().zip(sizes.as_chunks().0) {
            let binary = Key::of(list(start, usize::from_ne_bytes(size)));
            if !matches!(known(program).0, Origin::Binary(loaded) if loaded == binary) {
                state().facts.insert(binary, built.facts.clone());
                emit(Event::Binary { binary, program: built.description });
            }
        }
    }
}

pub fn linked(program: Handle, inputs: &[Handle], options: String) -> Handle {
    let Ok(inputs) = inputs.iter().map(|&input| built(input)).collect::<Result<Vec<_>, _>>() else {
        return created(program, Origin::Opaque("linking one that has no source"));
    };
    let description = Program::Linked { inputs: inputs.iter().map(|input| input.description).collect(), options };
    let built = describe(&description, || Facts::of_linked(inputs.iter().map(|input| &*input.facts)));
    remember(program, (Origin::Link, Some(built)))
}

/// The names and the programs of a compilation's headers.
type Headers<'a> = (&'a [*const c_char], &'a [Handle]);

/// A build, or with `headers` a compilation. It is noted first, since its callback may launch kernels.
pub unsafe fn build(program: Handle, options: String, headers: Option<Headers>, call: impl Fn() -> i32) -> i32 {
    let (before, step) = (known(program), if headers.is_some() { Program::Compiled } else { Program::Built });
    let built = match &before.0 {
        // SAFETY: the caller's promise.
        Origin::Source => Some(unsafe { from_source(program, options, headers.unwrap_or((&[], &[])), step) }),
        Origin::Module(module, constants) => {
            let unit = Unit { source: *module, options, constants: Some(constants.clone()), ..Unit::default() };
            Some(describe(&step(unit), Facts::default))
        }
        Origin::Binary(binary) => Some(from_binary(*binary, options)),
        Origin::Link | Origin::Opaque(_) => before.1.clone(),
    };
    remember(program, (before.0.clone(), built));
    let code = call();
    if matches!(code, CL_INVALID_OPERATION | CL_INVALID_VALUE | CL_INVALID_DEVICE) {
        remember(program, before);
    }
    code
}

unsafe fn from_source(program: Handle, options: String, (names, headers): Headers, step: fn(Unit) -> Program) -> Built {
    // SAFETY: the caller's promise.
    let source =
        |program| trimmed(unsafe { query!(bytes clGetProgramInfo(program), CL_PROGRAM_SOURCE) }.unwrap_or_default());
    // SAFETY: the caller's promise.
    let headers: Vec<_> = names.iter().zip(headers).map(|(&name, &it)| (unsafe { text(name) }, source(it))).collect();
    let embedded: Vec<_> = headers.iter().map(|(name, text)| (name.as_str(), text.as_slice())).collect();
    let (source, folder) = (source(program), std::env::current_dir().unwrap_or_else(|_| "/".into()));
    let files = includes::find(&source, &options, &embedded, &folder);
    let unit = Unit {
        source: store(&source),
        options: options.clone(),
        folder: folder.to_string_lossy().into_owned(),
        headers: headers.iter().map(|(name, text)| (name.clone(), store(text))).collect(),
        files: files.iter().map(|(path, text)| (path.to_string_lossy().into_owned(), store(text))).collect(),
        constants: None,
    };
    let files: Vec<_> = files.values().map(Vec::as_slice).collect();
    describe(&step(unit), || Facts::of_source(&source, &options, &embedded, &files))
}
