//! Builds the stand-in for the ICD loader.

use std::path::PathBuf;

fn main() {
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets it"));
    let compiler = cc::Build::new().warnings(false).debug(false).get_compiler();
    let link = |name: &str, inputs: &[&str]| {
        let mut command = compiler.to_command();
        command.args(["-shared", "-nostdlib", &format!("-Wl,-soname,{name}"), "-L"]).arg(&out);
        assert!(
            command.arg("-o").arg(out.join(name)).args(inputs).status().is_ok_and(|it| it.success()),
            "{command:?}"
        );
    };
    // The linker needs only the driver's name.
    link("libcranecl.so", &["-xc", "/dev/null"]);
    link(
        "libOpenCL.so.1",
        &["loader/stand_in.c", "-Wl,--version-script=loader/versions.map,--no-as-needed", "-lcranecl"],
    );
    println!("cargo::rerun-if-changed=loader");
}
