//! Random kernels must give the same bits however they are compiled as they do unoptimised, one work-item at a time.
//!
//! `SEEDS=first..end` picks other kernels than the usual ones.

use crate::generator::{COUNTERS, Generator, INPUT_WORDS, WORDS_PER_ITEM};
use crate::{buffer, lower, value};
use cranecl_clc_codegen::{Backend, Effort, Kernel, NdRange, Recipe, ir};
use fastrand::Rng;

struct Case {
    range: NdRange,
    input: Vec<u32>,
    scalars: [u32; 2],
    /// The output has four more words for each work-item and each of these.
    statements: usize,
}

impl Case {
    fn new(rng: &mut Rng, statements: usize) -> Self {
        let dimensions = rng.u32(1..4);
        let mut range = NdRange { dimensions, offset: [0; 3], global: [1; 3], local: [1; 3] };
        let long = if rng.u8(0..4) == 0 { rng.usize(..dimensions as usize) } else { 0 };
        for dimension in 0..dimensions as usize {
            let local =
                if dimension == long { [1, 3, 4, 8, 12, 16, 32, 37, 64][rng.usize(..9)] } else { rng.u64(1..3) };
            range.local[dimension] = local;
            range.global[dimension] = local * rng.u64(1..4);
            range.offset[dimension] = if rng.u8(0..4) == 0 { rng.u64(0..40) } else { 0 };
        }
        Self {
            range,
            input: (0..INPUT_WORDS).map(|_| rng.u32(..)).collect(),
            scalars: [rng.u32(0..70), rng.u32(0..300)],
            statements,
        }
    }

    /// The output, the counters, and whether the launch failed.
    fn run(&self, module: &ir::Module, recipe: Recipe, rng: &mut Rng) -> (Vec<u32>, Vec<u32>, bool) {
        let items = self.range.global.iter().product::<u64>() as usize;
        let (mut output, mut counters) =
            (vec![0; items * (2 * WORDS_PER_ITEM + 4 * self.statements)], vec![0; COUNTERS]);
        let mut input = self.input.clone();
        let [n, m] = self.scalars.each_ref().map(value);
        let arguments = [buffer(&mut input), buffer(&mut output), buffer(&mut counters), n, m];
        let launch = Kernel::with_recipe(module.clone(), Some(recipe)).prepare(&self.range, &arguments).unwrap();
        let middle = rng.u64(0..=launch.piece_count());
        for pieces in [middle..launch.piece_count(), 0..middle] {
            // SAFETY: the buffers outlive the launch.
            unsafe { launch.run(pieces) };
        }
        (output, counters, launch.finish().failed)
    }
}

fn check(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let source = Generator::kernel(&mut rng);
    let (module, case) = (lower(&source), Case::new(&mut rng, source.lines().count()));
    let text = module.to_string();
    assert_eq!(ir::parse(&text).unwrap().to_string(), text);
    let expected = case.run(&module, Recipe { effort: Effort::None, ..Recipe::QUICK }, &mut rng);
    let mut recipes = vec![Recipe::QUICK];
    for backend in Backend::ALL.into_iter().filter(|backend| backend.is_available()) {
        let lanes = rng.choice([[1, 4, 8], [8, 8, 16], [16, 32, 64]][backend as usize]);
        let effort = [Effort::None, Effort::Quick, Effort::Full, Effort::Full, Effort::Full][rng.usize(..5)];
        recipes.push(Recipe { effort, backend, lanes: lanes.filter(|_| rng.u8(0..4) > 0) });
    }
    for recipe in recipes {
        eprintln!("seed {seed}: {recipe:?}");
        let found = case.run(&module, recipe, &mut rng);
        let first = found.0.iter().zip(&expected.0).position(|(found, expected)| found != expected);
        assert!(
            found == expected,
            "{source}\nseed {seed}, {recipe:?}, {:?}, {:?}: word {first:?} differs",
            case.range,
            case.scalars
        );
    }
}

#[test]
fn every_compilation_agrees() {
    let seeds = std::env::var("SEEDS").unwrap_or("0..150".into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is a range");
    let seeds = first.parse().unwrap()..end.parse().unwrap();
    let failed: Vec<_> = seeds.filter(|&seed| std::panic::catch_unwind(|| check(seed)).is_err()).collect();
    assert!(failed.is_empty(), "seeds {failed:?} fail");
}
