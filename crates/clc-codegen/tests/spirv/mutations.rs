//! A module with a few random changes must be refused with a log, or else compile and run without harm.
//!
//! `SEEDS=first..end` picks other changes than the usual ones.

use crate::{WORDS, build, instructions, run, translated};
use cranecl_clc_codegen::{Error, ParameterKind, Stage, make_loops_stoppable};
use fastrand::Rng;
use std::time::Duration;

const HEADER_WORDS: usize = 5;

fn split(module: &[u8]) -> Vec<Vec<u32>> {
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(module);
    let (mut pieces, mut at) = (vec![words[..HEADER_WORDS].to_vec()], HEADER_WORDS);
    while let Some(first) = words.get(at) {
        pieces.push(words[at..][..*first as usize >> 16].to_vec());
        at += *first as usize >> 16;
    }
    pieces
}

/// Most changes keep the lengths right and take words from nearby, so that they get past the first checks.
fn mutate(all: &mut Vec<Vec<u32>>, rng: &mut Rng) {
    let at = rng.usize(1..all.len());
    let near = if rng.bool() { rng.usize(1..all.len()) } else { rng.usize(at.saturating_sub(12).max(1)..=at) };
    let (other, word) = (all[near].clone(), rng.usize(..all[at].len()));
    let with_length =
        |instruction: &mut Vec<u32>| instruction[0] = instruction[0] & 0xffff | (instruction.len() as u32) << 16;
    match rng.u8(..12) {
        0 => drop(all.remove(at)),
        1 => all.swap(at, near),
        2 => all.insert(at, other),
        3 => all[at][word] ^= 1 << rng.u8(..32),
        4 => all[at][word] = [0, 1, 3, 16, 0xffff, 1 << 31, u32::MAX][rng.usize(..7)],
        5 => all[at][word] = all[at][word].wrapping_add_signed(rng.i32(-4..5)),
        6 => all[at][0] = all[at][0] & !0xffff | if rng.bool() { other[0] & 0xffff } else { rng.u32(..410) },
        7 => {
            if rng.bool() {
                all[at].truncate(word.max(1))
            } else {
                all[at].push(other[other.len() - 1])
            }
            with_length(&mut all[at]);
        }
        _ => *all[at].last_mut().unwrap() = other[rng.usize(..other.len()).max(2).min(other.len() - 1)],
    }
}

/// Gives whether the module was built.
fn check(modules: &[Vec<Vec<u32>>], seed: u64) -> bool {
    let mut rng = Rng::with_seed(seed);
    let mut module = modules[if rng.bool() { rng.usize(..2) } else { rng.usize(..modules.len()) }].clone();
    (0..rng.u8(1..3)).for_each(|_| mutate(&mut module, &mut rng));
    let program = match build(bytemuck::cast_slice(&module.concat())) {
        Ok(program) => program,
        Err(log) => return log.is_empty().then(|| panic!("there is no log")).is_some(),
    };
    let chosen = rng.usize(..program.kernels().len().max(1));
    for (index, kernel) in program.kernels().iter().enumerate() {
        program.lower(index).unwrap();
        let fits = |kind| !matches!(kind, ParameterKind::Value(size) if size > 4 * WORDS);
        if index != chosen || !kernel.parameters.iter().all(|parameter| fits(parameter.kind)) {
            continue;
        }
        let kernel = program.kernel(index).unwrap();
        if kernel.local_memory_size() < 1 << 20 {
            let outcomes =
                [kernel.describe(Stage::Vectorised).err(), run(&program, index, Duration::from_millis(20)).err()];
            assert!(!outcomes.iter().any(|error| matches!(error, Some(Error::Internal(_)))), "{outcomes:?}");
        }
    }
    true
}

#[test]
fn a_changed_module_does_no_harm() {
    make_loops_stoppable();
    let modules: Vec<_> =
        translated::MODULES.iter().cloned().chain(instructions::modules()).map(|it| split(&it)).collect();
    let seeds = std::env::var("SEEDS").unwrap_or("0..3000".into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is a range");
    let (mut built, mut failed) = (0, Vec::new());
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        match std::panic::catch_unwind(|| check(&modules, seed)) {
            Ok(was_built) => built += usize::from(was_built),
            Err(_) => failed.push(seed),
        }
    }
    assert!(failed.is_empty(), "seeds {failed:?} fail");
    assert!(built > 0, "no module got past the reader");
    eprintln!("{built} modules were built");
}
