//! Installing the driver, and finding it, from a copy of the program with nothing beside it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// A home folder, whose name needs quoting, with only the program in it.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home =
            Self(tempfile::Builder::new().prefix("it's $HOME ").tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        fs::hard_link(env!("CARGO_BIN_EXE_cranecl"), home.path("cranecl")).unwrap();
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).and_then(|()| fs::write(self.path(name), text)).unwrap();
    }

    /// Runs a shell command, which must end with this code and print all these parts.
    #[track_caller]
    fn expect(&self, script: &str, code: i32, parts: &[&str]) {
        let mut shell = Command::new("/bin/sh");
        shell.env_clear().env("HOME", self.0.path()).env("PATH", "/usr/bin:/bin").current_dir(self.0.path());
        let output = shell.args(["-c", script]).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{text}");
        assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} in {text}");
    }

    /// Makes `LD_LIBRARY_PATH=broken` hide the machine's loader, if it has one.
    fn without_loader(self) -> Self {
        self.write("broken/libOpenCL.so.1", "");
        self
    }
}

#[test]
fn a_system_install_touches_only_its_own_files() {
    let home = Home::new();
    let (entry, library) = ("root/etc/OpenCL/vendors/cranecl.icd", "root/usr/local/lib/cranecl/libcranecl.so");
    home.write("root/etc/OpenCL/vendors/system-gpu.icd", "libgpu.so\n");
    home.expect("umask 077; ./cranecl install --root root && ./cranecl install --root root", 0, &[entry, library]);
    assert_eq!(fs::read_to_string(home.path(entry)).unwrap(), "/usr/local/lib/cranecl/libcranecl.so\n");
    home.expect(&format!("./cranecl info --on {library}"), 0, &["cranecl cpu"]);
    home.expect("test -z \"$(find root/usr root/etc/OpenCL/vendors/cranecl.icd ! -perm -o+r)\"", 0, &[]);
    home.expect("./cranecl uninstall --root root", 0, &["removed"]);
    assert!(home.path("root/etc/OpenCL/vendors/system-gpu.icd").exists());
    assert!(!home.path(entry).exists() && !home.path(library).parent().is_some_and(Path::exists));

    home.write(entry, "/opt/other/libcranecl.so\n");
    home.expect("./cranecl install --root root", 2, &["already names /opt/other"]);
    home.expect("./cranecl uninstall --root root", 0, &["kept", "nothing was installed"]);
    assert!(home.path(entry).exists());
}

#[test]
fn a_user_install_works_with_the_line_that_it_prints() {
    let home = Home::new();
    let script = r#"eval "$(./cranecl install --user | grep ^export)"; ./cranecl info --on "$(cat "$OCL_ICD_VENDORS"cranecl.icd)""#;
    home.expect(script, 0, &["cranecl cpu"]);
    home.expect("./cranecl uninstall --user", 0, &["removed"]);
    assert!(!home.path(".local/share/cranecl").exists());
}

#[test]
fn run_and_env_need_no_loader() {
    let home = Home::new().without_loader();
    home.expect("LD_LIBRARY_PATH=broken ./cranecl doctor", 1, &["There is no loader"]);
    let ready = ["stand-in", "cranecl is ready"];
    home.expect("LD_LIBRARY_PATH=broken ./cranecl run -- ./cranecl run -- ./cranecl doctor", 0, &ready);
    let script = r#"export LD_LIBRARY_PATH=broken; eval "$(./cranecl env --device gpu)"; ./cranecl doctor"#;
    home.expect(script, 0, &[ready[0], ready[1], "CRANECL_DEVICES=gpu"]);
    home.expect("LD_LIBRARY_PATH=broken CRANECL_DEVICES=none ./cranecl run ./cranecl doctor", 1, &["has no device"]);
}

#[test]
fn doctor_explains_each_bad_entry() {
    let home = Home::new().without_loader();
    home.write("vendors/empty.icd", "");
    home.write("vendors/gone.icd", "/gone/libgpu.so\n");
    home.write("vendors/other.icd", "libc.so.6");
    home.write("vendors/windows.icd", "libgpu.so\r\n");
    let parts = [
        "hide /etc/OpenCL/vendors",
        "is empty",
        "cannot load /gone/libgpu.so",
        "not an OpenCL library",
        r"libgpu.so\r",
    ];
    home.expect("LD_LIBRARY_PATH=broken OCL_ICD_VENDORS=vendors ./cranecl doctor", 1, &parts);
    home.expect(
        "LD_LIBRARY_PATH=broken OCL_ICD_VENDORS=broken ./cranecl doctor",
        1,
        &["no file in broken ends in .icd"],
    );
}

#[test]
fn completions_name_the_commands() {
    let home = Home::new();
    for shell in ["bash", "zsh", "fish"] {
        home.expect(&format!("./cranecl completions {shell}"), 0, &["uninstall", "conformance"]);
    }
}
