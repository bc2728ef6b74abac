//! `cranecl check`, on kernel files. Each in `buggy` ends with the messages that it must give.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const CRANECL: &str = env!("CARGO_BIN_EXE_cranecl");

fn files(folder: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder)).unwrap();
    let files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    files
}

fn buggy(name: &str) -> PathBuf {
    files("buggy").into_iter().find(|file| file.ends_with(name)).unwrap()
}

fn check(options: &[&str], file: &Path) -> Output {
    Command::new(CRANECL).arg("check").args(options).args(["--", CRANECL, "exec"]).arg(file).output().unwrap()
}

/// What was said of the kernel, without the file's folder.
fn findings(output: &Output, file: &Path) -> Vec<String> {
    let text = String::from_utf8_lossy(&output.stderr).replace(&format!("{}/", file.parent().unwrap().display()), "");
    text.lines().filter(|line| line.contains(": in kernel '")).map(|line| line.replace("cranecl: ", "")).collect()
}

#[test]
fn each_bug_is_explained() {
    for file in files("buggy") {
        let (text, output) = (std::fs::read_to_string(&file).unwrap(), check(&[], &file));
        let expected: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("// finds ")).collect();
        assert_eq!(findings(&output, &file), expected, "{}", file.display());
        assert!(!expected.is_empty() && !output.status.success(), "{}", file.display());
    }
}

#[test]
fn correct_kernels_give_no_findings_and_the_same_results() {
    for file in files("correct") {
        let (checked, plain) = (check(&[], &file), Command::new(CRANECL).arg("exec").arg(&file).output().unwrap());
        assert!(checked.status.success(), "{}: {}", file.display(), String::from_utf8_lossy(&checked.stderr));
        assert_eq!(checked.stdout, plain.stdout, "{}", file.display());
    }
}

#[test]
fn a_list_chooses_the_checks() {
    let code = |list| check(&["--checks", list], &buggy("races-sum.cl")).status.code().unwrap();
    assert_eq!(["Races, leaks", "-leaks", "-races", "uninitialized", "racing"].map(code), [1, 1, 0, 0, 2]);
}

#[test]
fn the_variable_alone_makes_a_process_fail() {
    let run = |list| Command::new(CRANECL).env("CRANECL_CHECK", list).arg("exec").arg(buggy("races-sum.cl")).output();
    let (all, other) = (run("all").unwrap(), run("division").unwrap());
    assert_eq!((all.status.code(), other.status.code()), (Some(1), Some(0)));
    assert!(all.stdout.starts_with(b"out: ") && all.stderr.ends_with(b"cranecl: 1 finding\n"));
}

#[test]
fn findings_are_written_as_json_and_xml() {
    let folder = tempfile::tempdir().unwrap();
    let [json, xml] = ["r.json", "r.xml"].map(|name| folder.path().join(name).display().to_string());
    let output = check(&["--json", &json, "--junit", &xml], &buggy("races-missing-barrier.cl"));
    assert!(output.stderr.ends_with(b"cranecl: 1 finding (races: 1)\n"));
    let report: serde_json::Value = serde_json::from_str(&std::fs::read_to_string(json).unwrap()).unwrap();
    let finding = &report["findings"][0];
    assert_eq!([&finding["check"], &finding["kernel"]], ["races", "run"]);
    assert_eq!([&report["exit_code"], &finding["location"]["line"], &finding["related"]["line"]], [0, 10, 11]);
    let xml = std::fs::read_to_string(xml).unwrap();
    assert!(xml.contains(r#"failures="1""#) && xml.contains("in kernel &apos;run&apos;"), "{xml}");
}

#[test]
fn a_command_keeps_its_own_failure_and_is_told_if_nothing_was_checked() {
    let output = Command::new(CRANECL).args(["check", "--", "sh", "-c", "exit 7"]).output().unwrap();
    assert_eq!(output.status.code(), Some(7));
    assert!(output.stderr.starts_with(b"cranecl: nothing was checked"));
}
