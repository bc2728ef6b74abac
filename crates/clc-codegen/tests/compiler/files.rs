//! Each file in `files` says what must come of it.
//!
//! A `.cl` file has a line `// launch: GLOBAL LOCAL ARGUMENTS...`, with the bytes of each buffer and the value of each
//! number, and lines `// STAGE count N: TEXT`, which say how often the text occurs in that form of the kernel. An `.ir`
//! file has a line `; error: TEXT`, with what the parser or the verifier says of it.

use crate::{buffer, lower, row, value};
use cranecl_clc_codegen::{Backend, Kernel, Recipe, Stage, ir};

fn check_source(name: &str, text: &str) {
    let directives: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("// ")?.split_once(": ")).collect();
    let launch = directives.iter().find(|directive| directive.0 == "launch").expect("the file has a launch").1;
    let numbers: Vec<u32> = launch.split(' ').map(|number| number.parse().unwrap()).collect();
    let module = lower(text);
    let sizes =
        module.parameters.iter().zip(&numbers[2..]).map(|(it, &bytes)| if it.size == 0 { bytes / 4 } else { 0 });
    let mut buffers: Vec<_> = sizes.map(|words| vec![0; words as usize]).collect();
    let arguments = buffers
        .iter_mut()
        .zip(&numbers[2..])
        .map(|(words, number)| if words.is_empty() { value(number) } else { buffer(words) });
    let kernel = Kernel::with_recipe(module, Some(Recipe { lanes: Some(8), ..Recipe::best(Backend::Cranelift) }));
    let launch = kernel.prepare(&row(numbers[0].into(), numbers[1].into()), &arguments.collect::<Vec<_>>()).unwrap();
    let stages = [("optimised", Stage::Optimised), ("vectorised", Stage::Vectorised), ("remarks", Stage::Remarks)];
    let counts: Vec<_> =
        directives.iter().filter_map(|&(head, wanted)| Some((head.split_once(" count ")?, wanted))).collect();
    assert!(!counts.is_empty(), "{name} checks nothing");
    for ((stage, count), wanted) in counts {
        let form = launch.describe(stages.iter().find(|it| it.0 == stage).expect("the stage exists").1).unwrap();
        assert_eq!(form.matches(wanted).count().to_string(), count, "{name}: '{wanted}' in\n{form}");
    }
}

fn check_ir(name: &str, text: &str) {
    let wanted = text.lines().find_map(|line| line.strip_prefix("; error: ")).expect("the file names an error");
    let error = ir::parse(text).and_then(|module| ir::verify(&module.functions)).expect_err(name);
    assert!(error.contains(wanted), "{name}: {error}");
}

#[test]
fn files_compile_as_they_say() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compiler/files")).unwrap() {
        let path = entry.unwrap().path();
        let check = if path.extension().is_some_and(|extension| extension == "ir") { check_ir } else { check_source };
        check(&path.display().to_string(), &std::fs::read_to_string(&path).unwrap());
    }
}
