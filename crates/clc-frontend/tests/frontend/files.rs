//! Tests that are files. A first line of `// options: ...` gives build options.

use crate::{build, clean};
use cranecl_clc_frontend::{Target, compile_preprocessed};
use std::path::{Path, PathBuf};

pub struct Case {
    path: PathBuf,
    pub text: String,
    pub options: String,
}

pub fn cases(folder: &str) -> Vec<Case> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder).read_dir().unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "cl"));
    paths.sort();
    assert!(!paths.is_empty());
    let read = |path: PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        let options = text.lines().next().and_then(|line| line.strip_prefix("// options:")).unwrap_or("").into();
        Case { path, text, options }
    };
    paths.into_iter().map(read).collect()
}

/// These programs check types and values with `_Static_assert`.
#[test]
fn accepted_programs_build_silently_and_again_from_their_stored_form() {
    for case in cases("accepted") {
        println!("{}", case.path.display());
        let unit = clean(build(&case.text, &case.options));
        let again = clean(compile_preprocessed(&unit.preprocessed, &Target::FULL));
        assert_eq!(again.preprocessed, unit.preprocessed);
        let lines = |unit: &crate::Unit| -> Vec<_> {
            unit.exprs
                .iter()
                .map(|it| (it.ty, unit.files[it.location.file as usize].clone(), it.location.line))
                .collect()
        };
        assert_eq!(lines(&again), lines(&unit));
    }
}

/// `UPDATE_LOGS=1` rewrites the expected logs.
#[test]
fn build_logs_are_as_pinned() {
    for case in cases("diagnostics") {
        let (compilation, expected) = (build(&case.text, &case.options), case.path.with_extension("log"));
        if std::env::var_os("UPDATE_LOGS").is_some() {
            std::fs::write(&expected, &compilation.log).unwrap();
        }
        let log = compilation.log;
        assert!(log == std::fs::read_to_string(&expected).unwrap(), "{} is now:\n{log}", expected.display());
        assert_eq!(compilation.unit.is_none(), log.lines().any(|line| line.starts_with("error")));
    }
}
