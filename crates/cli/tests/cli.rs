//! The program, as a user runs it.

use cranecl_binding::{Buffer, Context, Library};
use std::path::Path;
use std::process::Command;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

struct Outcome {
    code: i32,
    out: String,
    err: String,
}

fn cranecl_in(folder: &Path, arguments: &[&str]) -> Outcome {
    let output = Command::new(env!("CARGO_BIN_EXE_cranecl")).current_dir(folder).args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

fn cranecl(arguments: &[&str]) -> Outcome {
    cranecl_in(ROOT.as_ref(), arguments)
}

/// Runs it in a folder with these files.
fn with_files(files: &[(&str, &str)], arguments: &[&str]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
    }
    cranecl_in(folder.path(), arguments)
}

impl Outcome {
    #[track_caller]
    fn succeeds(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.out, self.err);
        self.out
    }

    #[track_caller]
    fn fails(self, code: i32, parts: &[&str]) {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        assert!(parts.iter().all(|part| self.err.contains(part)), "{parts:?} in {}", self.err);
    }
}

/// The library that `run` gives to programs.
fn driver() -> String {
    cranecl(&["run", "--", "sh", "-c", "cat $OCL_ICD_VENDORS/*.icd"]).succeeds().trim().to_owned()
}

#[test]
fn the_conformance_suite_passes_under_every_profile() {
    for profile in cranecl(&["profile", "list"]).succeeds().lines() {
        let devices = format!("--device={profile},{profile}");
        let report = cranecl(&["conformance", &devices, "--skip=opengl/"]).succeeds();
        // A single core cannot be split, and the processor lacks nothing else.
        assert!(profile != "cpu" || report.matches("skipped:").count() <= 1, "{report}");
    }
}

#[test]
fn sharing_with_opengl_passes_on_mesa_under_glx_and_egl() {
    let mut command = Command::new("xvfb-run");
    // Otherwise the server refuses clients for a moment whenever its last one has gone.
    command.args([
        "--auto-servernum",
        "--server-args=-noreset",
        env!("CARGO_BIN_EXE_cranecl"),
        "conformance",
        "opengl/",
    ]);
    let output =
        command.env("LIBGL_ALWAYS_SOFTWARE", "1").output().expect("xvfb-run is needed, as .ci/run installs it");
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && !report.contains("skipped:"), "{output:?}");
}

#[test]
fn conformance_reports_platforms_side_by_side() {
    let folder = tempfile::tempdir().unwrap();
    let (driver, filter) = (driver(), ["language/doubles", "Language/L", "--skip=loop"]);
    let options =
        ["conformance", "--device=geforce-320m", "--on=CraneCL", "--on", &driver, "--junit=r.xml", "--json=r.json"];
    let table = cranecl_in(folder.path(), &[&options[..], &filter].concat()).succeeds();
    assert_eq!(table.matches("skipped: needs cl_khr_fp64").count(), 2, "{table}");
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    let json: serde_json::Value = serde_json::from_str(&read("r.json")).unwrap();
    assert_eq!(json[1]["tests"][1]["name"], "language/literals");
    assert_eq!(json[1]["tests"][1]["verdict"], "passed");
    assert_eq!(read("r.xml").matches("<skipped message=\"needs cl_khr_fp64\"").count(), 2);
    cranecl(&["conformance", "no-such-test"]).fails(2, &["no test's name contains no-such-test"]);
}

#[test]
fn a_group_of_1024_works_on_the_cpu_and_is_explained_on_a_small_gpu() {
    let file = "//! global 2048\n//! group 1024\n//! out i32 1\n
        kernel void run(global int *size) { if (get_global_id(0) == 2047) *size = get_local_size(0); }";
    let on = |profile| with_files(&[("k.cl", file)], &["exec", "--device", profile, "k.cl"]);
    assert_eq!(on("cpu").succeeds(), "size: i32[1] = 1024\n");
    on("geforce-320m").fails(2, &["CL_INVALID_WORK_GROUP_SIZE: local size 1024 exceeds this device's 512"]);
}

#[test]
fn a_deep_tree_of_calls_is_compiled_unless_it_must_be_inlined() {
    let run = |leaf: &str| {
        let calls: String = (1..=30).map(|n| format!("int f{n}(int x) {{ return f{0}(f{0}(x)); }}\n", n - 1)).collect();
        let kernel = "kernel void run(global int *out) { *out = *out ? f30(*out) : 7; }";
        let file =
            format!("//! global 1\n//! out i32 1\nint f0(int x) {{ {leaf} return x * x + 1; }}\n{calls}{kernel}");
        with_files(&[("k.cl", &file)], &["exec", "k.cl"])
    };
    assert_eq!(run("").succeeds(), "out: i32[1] = 7\n");
    run("barrier(CLK_LOCAL_MEM_FENCE);").fails(2, &["function 'f21' grows past 4000000 operations"]);
}

#[test]
fn info_lists_the_profiles_devices() {
    let listing = cranecl(&["info", "--on", "cranecl", "--device", "cpu,geforce-320m"]).succeeds();
    assert!(
        listing.contains("  cranecl cpu\n") && listing.contains("512 work-items, within [512, 512, 64]"),
        "{listing}"
    );
    assert!(cranecl(&["info", "--all", "--on", "cranecl"]).succeeds().contains("max_work_item_dimensions"));
    cranecl(&["info", "--on", "no such thing"]).fails(2, &["no platform's name contains", "there are: cranecl"]);
    with_files(&[("p.toml", "\nlocal_mem_size = true")], &["info", "--device", "p.toml"]).fails(2, &["p.toml:2:"]);
}

#[test]
fn a_captured_profile_gives_the_same_device() {
    for profile in ["geforce-320m", "nvidia-h200", "minimal"] {
        let captured = cranecl(&["profile", "capture", "--on", "cranecl", "--device", profile]).succeeds();
        let describe =
            |device| with_files(&[("p.toml", &captured)], &["info", "--all", "--on=cranecl", "--device", device]);
        assert_eq!(describe("p.toml").succeeds(), describe(profile).succeeds());
    }
}

#[test]
fn run_passes_on_the_devices_and_the_exit_code() {
    let script = "echo $CRANECL_DEVICES ${OCL_ICD_FILENAMES-unset} $0; exit 7";
    let outcome = cranecl(&["run", "--device", "cpu,gpu", "--", "sh", "-c", script, "--device"]);
    assert_eq!((outcome.code, &*outcome.out), (7, "cpu,gpu unset --device\n"));
    assert_eq!(cranecl(&["run", "--", "sh", "-c", "kill -TERM $PPID; exec sleep 10"]).code, 128 + 15);
    let folder = cranecl(&["run", "--", "sh", "-c", "echo $OCL_ICD_VENDORS"]).succeeds();
    assert!(!Path::new(folder.trim()).exists());
    cranecl(&["run", "--", "no-such-program"]).fails(2, &["cannot run no-such-program"]);
}

#[test]
fn two_drivers_work_side_by_side_and_do_not_mix() {
    // SAFETY: it is our own driver.
    let libraries = [Library::embedded().unwrap(), unsafe { Library::open(driver()) }.unwrap()];
    let [first, second] = libraries.map(|library| Context::new(&library.platforms()[0].devices().unwrap()).unwrap());
    let buffer = Buffer::from_slice(&second, &[1, 2]).unwrap();
    assert_eq!(second.queue().unwrap().read_to_vec(&buffer).unwrap(), [1, 2]);
    let error = first.queue().unwrap().read_to_vec(&buffer).unwrap_err();
    assert_eq!(error.to_string(), "the memory object belongs to another platform");
}

#[test]
fn build_prints_diagnostics_and_each_form() {
    let broken = [("bad.cl", "kernel void k(global int *p) {\n    *p = missing;\n}")];
    with_files(&broken, &["build", "bad.cl"]).fails(1, &["bad.cl:2:10", "missing"]);
    with_files(&broken, &["build", "bad.cl", "--on", &driver()]).fails(1, &["bad.cl:2:10", "missing"]);
    assert_eq!(with_files(&broken, &["build", "bad.cl", "--options", "-Dmissing=1"]).succeeds(), "");
    for form in ["lowered", "optimised", "vectorised", "assembly"] {
        let text = cranecl(&["build", "examples/squares.cl", "--emit", form]).succeeds();
        assert!(text.starts_with("; kernel run\n") && text.contains("mul"), "{text}");
    }
    cranecl(&["build", "examples/squares.cl", "--emit=ir", "--kernel=x"]).fails(2, &["no kernel `x`; there are: run"]);
}

#[test]
fn exec_runs_the_examples() {
    assert_eq!(cranecl(&["exec", "examples/squares.cl"]).succeeds(), "squares: i32[8] = 0 1 4 9 16 25 36 49\n");
    assert!(cranecl(&["exec", "examples/mandelbrot.cl"]).succeeds().contains("(min 1, mean 115."));
}

#[test]
fn exec_takes_every_directive() {
    let file = "\u{feff}//! format 1\r\n//! kernel other\r\n//! options -D TEN=10\r\n//! global 2\r\n//! group 2\r
        //! in u8 2 0 256\r\n//! out i64 2\r\n//! value f64 0.5\r\n//! local 8\r\n//! image 3 4\r\n//! counter 5\r
        #include \"beside.h\"\r
        kernel void other(global uchar *in, global long *out, double scale, local int *spare, image2d_t picture, int n) {
            out[get_global_id(0)] = in[get_global_id(0)] * THOUSAND + scale * TEN * get_image_height(picture) + n;
        }";
    let files = [("a folder/k.cl", file), ("a folder/beside.h", "#define THOUSAND 1000")];
    // The inputs are part of the format, and may never change.
    assert_eq!(
        with_files(&files, &["exec", "a folder/k.cl", "--all"]).succeeds(),
        "out[0] = 108020\nout[1] = 130020\n"
    );
}

#[test]
fn exec_takes_carriage_returns_as_line_ends() {
    let file = "//! global 1\r//! out i32 1\rkernel void run(global int *line) { *line = __LINE__; }";
    assert_eq!(with_files(&[("k.cl", file)], &["exec", "k.cl"]).succeeds(), "line: i32[1] = 3\n");
}

#[test]
fn exec_explains_arguments_that_do_not_suit() {
    for (lines, message) in [
        ("", "k.cl: `run` has 1 parameters, and the `//!` lines give 0"),
        ("//! out i32 4", "k.cl:2: i32 does not suit the parameter `global float* v`"),
        ("//! value f32 1", "k.cl:2: kernel `run`: argument 0 is a value, but the parameter is `global float* v`"),
        ("//! out f32 9999999999999", "k.cl:2: 39999999999996 bytes are more than the device's largest object"),
        ("//! kernel go", "k.cl: cannot make the kernel `go`"),
    ] {
        let file = format!("//! global 4\n{lines}\nkernel void run(global float *v) {{}}");
        with_files(&[("k.cl", &file)], &["exec", "k.cl"]).fails(2, &[message]);
    }
}

#[test]
fn bench_compares_platforms() {
    let arguments =
        ["bench", "examples/squares.cl", "--on=cranecl", "--on", &driver(), "--rounds=1", "--time=0", "--api"];
    let tables = cranecl(&arguments).succeeds();
    for part in
        ["first (ms)", "whole (ms)", "steady (ms)", "squares", "queued_launch", "fill_64m", "speed-up of cranecl #1"]
    {
        assert!(tables.contains(part), "{part} in {tables}");
    }
}

#[test]
fn bench_refuses_to_time_a_wrong_result() {
    let drifting = "//! global 1\n//! in i32 1 0 0\n//! out i32 1\nkernel void run(global int *n, global int *out) { *out = ++*n; }";
    let outcome = with_files(&[("all/drifting.CL", drifting)], &["bench", "all", "--time=0"]);
    assert!(!outcome.out.contains("drifting"));
    outcome
        .fails(1, &["drifting on cranecl: wrong result after warming up: 1 of 1 elements differ; the first is out[0]"]);
}

#[test]
fn a_kernel_file_names_a_module_and_its_constants() {
    let launch = "//! kernel k\n//! global 2\n//! out i32 2\n//! value i32 -3\n";
    let exec = |lines: &str| with_files(&[("k.cl", &format!("{launch}{lines}"))], &["exec", "k.cl", "--all"]);
    let module = format!("//! module {ROOT}/crates/conformance/modules/add.spv\n");
    assert!(exec(&format!("{module}//! constant 7 i32 111")).succeeds().contains("-333"));
    exec(&format!("{module}//! constant 8 i32 111")).fails(2, &["CL_INVALID_SPEC_ID"]);
    exec(&format!("{module}//! constant 7 i32")).fails(2, &["k.cl:6", "VALUE is missing"]);
    exec("//! constant 7 i32 1").fails(2, &["needs a line `//! module FILE`"]);
    exec("//! module k.cl").fails(2, &["k.cl is not usable SPIR-V", "magic number"]);
}

#[test]
fn every_benchmark_kernel_builds() {
    for entry in Path::new(ROOT).join("bench/kernels").read_dir().unwrap() {
        let text = cranecl(&["build", "--emit=assembly", entry.unwrap().path().to_str().unwrap()]).succeeds();
        assert!(text.starts_with("; kernel run\n"));
    }
}

#[test]
fn a_compiler_that_is_short_of_memory_gives_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let mut header = "//! global 1\n//! out i32 8\n#define S0 a = a * 3 + out[a & 7];\n".to_owned();
    header.extend((1..20).map(|power| format!("#define S{power} S{0} S{0}\n", power - 1)));
    let run = |power: u32| {
        let kernel = format!("{header}kernel void run(global int *out) {{ int a = 1; S{power} out[0] = a; }}");
        std::fs::write(folder.path().join("k.cl"), kernel).unwrap();
        let limited = ["-c", "ulimit -v 600000; exec \"$0\" exec k.cl", env!("CARGO_BIN_EXE_cranecl")];
        let output = Command::new("sh").current_dir(folder.path()).args(limited).env("CRANECL_THREADS", "1").output();
        let (status, errors) = output.map(|it| (it.status, String::from_utf8(it.stderr).unwrap())).unwrap();
        assert!(status.code().is_some() && (status.success() || errors.contains("not enough memory")), "{errors}");
        errors
    };
    let errors = [16, 17, 18, 19].map(run).concat();
    assert!(errors.contains("CL_BUILD_PROGRAM_FAILURE") && errors.contains("CL_OUT_OF_HOST_MEMORY"), "{errors}");
}
