//! Tests of the passes, the back ends and the change from one to another.

mod files;
mod generator;
mod halves;
mod launches;
mod random;
mod sub_groups;

use cranecl_clc_codegen::{Argument, NdRange, Program, ir};
use cranecl_clc_frontend::{NoIncludes, Options, Source, Target, compile};
use std::sync::Arc;

fn lower(source: &str) -> ir::Module {
    let compiled =
        compile(Source { name: "test.cl", text: source.as_bytes() }, &Options::default(), &Target::FULL, &NoIncludes);
    let unit = compiled.unit.unwrap_or_else(|| panic!("{source}\n{}", compiled.log));
    Program::link(vec![Arc::new(unit)]).unwrap().lower(0).unwrap()
}

fn row(global: u64, local: u64) -> NdRange {
    NdRange { dimensions: 1, offset: [0; 3], global: [global, 1, 1], local: [local, 1, 1] }
}

fn buffer(words: &mut [u32]) -> Argument<'static> {
    Argument { address: words.as_mut_ptr() as usize, size: 4 * words.len() as u64, ..Argument::default() }
}

fn value(word: &u32) -> Argument<'_> {
    Argument { bytes: bytemuck::bytes_of(word), ..Argument::default() }
}
