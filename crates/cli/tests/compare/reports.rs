//! What is found, and how it is told.

use super::{GRID, Place, open, put};
use cranecl_compare::{Settings, Side};
use cranecl_recording::Argument;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

#[test]
fn a_kernel_file_is_the_same_on_one_driver() {
    let place = Place::with_recording(GRID);
    place.expect(&["compare", "--on", "cranecl", "--on", "cranecl", "k.cl"], 0, &["same: 1 launch, 1 the same"]);
}

#[test]
fn one_wrong_element_is_in_every_form_of_the_report() {
    let place = Place::with_recording(GRID);
    place.plant(|_, out| put(out, 4 * 70, 1.75f32));
    let arguments = "replay a.rec --on cranecl --on cranecl --json j --junit x --html h --reproducer r";
    let text = place.expect(
        &arguments.split(' ').collect::<Vec<_>>(),
        1,
        &[
            "`out` (float): 1 of 512 elements differs",
            "first: out[70] (x 6, y 2) is 1.75 on cranecl (recorded) and 1.5 on cranecl #1",
            "largest error: 2097152 ULP, 2.50e-1 absolute",
            "cranecl (recorded) is the odd one out",
            "the checker found no race",
        ],
    );
    assert!(text.starts_with("launch 2 differs: kernel `run`, global [32, 16]"), "{text}");
    let json: serde_json::Value = serde_json::from_str(&place.read("j")).unwrap();
    assert_eq!(json["launches"][0]["differences"][0]["first"]["index"], 70);
    assert!(place.read("x").contains("<failure message=\"1 of 2 launches differ\">"));
    let page = place.read("h");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && page.contains("<rect x=6 y=2 "));
    assert!(place.read("r/main.c").contains("verify(memory0, NULL, \"out\", 4);"));
    assert_eq!(std::fs::read(place.path("r/out.input")).unwrap(), [0; 2048]);
}

#[test]
fn a_given_tolerance_replaces_the_defaults() {
    let place = Place::with_recording(GRID);
    place.plant(|_, out| put(out, 0, 1.5f32.next_up().next_up()));
    for (option, code) in [("--timeout=60", 0), ("--ulp=1", 1), ("--ulp=2", 0), ("--rel=1e-7", 1), ("--abs=1e-6", 0)] {
        place.expect(&["replay", "a.rec", option], code, &[]);
    }
}

#[test]
fn structures_are_compared_by_field_and_not_by_padding() {
    let place = Place::with_recording(
        "//! global 4\n//! out u8 128\ntypedef struct { char tag; int count; float3 at; } body;\n\
         kernel void run(global body *all) { all[get_global_id(0)].count = 7; }",
    );
    place.plant(|_, out| [1, 3, 8, 28, 63].into_iter().for_each(|padding| out[padding] = 0xff));
    place.expect(&["replay", "a.rec"], 0, &[]);
    place.plant(|_, out| put(out, 32 + 24, f32::NAN));
    place.expect(&["replay", "a.rec"], 1, &["all[1].at.s2 is NaN", "1 with a NaN"]);
    place.plant(|_, out| put(out, 64 + 4, 8));
    place.expect(&["replay", "a.rec"], 1, &["2 different"]);
}

#[test]
fn a_result_that_only_fusing_explains_is_legal() {
    // Every output is the rounding error of a product if the kernel is fused, and zero if it is not.
    let place = Place::with_recording(
        "//! global 64\n//! in f32 64 1 2\n//! out f32 64\nkernel void run(global const float *x, global float *out) {\n\
         size_t i = get_global_id(0); volatile float square = x[i] * x[i]; out[i] = mad(x[i], x[i], -square); }",
    );
    place.plant(|_, out| out.fill(0));
    place.expect(&["replay", "a.rec"], 0, &[]);
    place.plant(|_, out| put(out, 0, 1e-3f32));
    place.expect(&["replay", "a.rec"], 1, &["launch 3 differs"]);
}

#[test]
fn the_kernels_own_bugs_are_blamed() {
    let place = Place::with_recording(
        "//! global 8\n//! group 8\n//! value i32 0\n//! out i32 1\n\
         kernel void run(int at, global int *out) { out[at] = get_global_id(0); }",
    );
    place.plant(|_, out| put(out, 0, 99));
    place.expect(&["replay", "a.rec"], 1, &["the kernel itself has a bug", "race"]);

    let place = Place::with_recording(
        "//! global 1\n//! value i32 0\n//! out i32 1\nkernel void run(int at, global int *out) { out[at] = 1; }",
    );
    place.plant(|launch, _| launch.arguments[0] = Argument::Value(5i32.to_le_bytes().into()));
    place.expect(&["replay", "a.rec"], 1, &["launch 2 differs", "the kernel itself has a bug", "out[5]"]);
}

#[test]
fn a_driver_that_crashes_or_hangs_is_reported_with_its_launch() {
    let place = Place::with_recording(GRID);
    place.plant(|_, _| {});
    for (end, told) in [("echo oops >&2; kill -ABRT $$", "SIGABRT"), ("read never", "no result within")] {
        let script = format!(r#"echo '{{"Ok":{{"platform":"","device":"","driver":""}}}}' >&0; read request; {end}"#);
        let spawner = |_: &str, _: &Path, _: &Path| {
            let mut command = Command::new("sh");
            command.args(["-c", &script]).current_dir(place.path(""));
            command
        };
        let timeout = if end.starts_with("read") { Duration::from_millis(20) } else { Duration::from_secs(60) };
        let sides = &[Side { label: "first".into(), on: None }, Side { label: "mock".into(), on: Some("mock".into()) }];
        let settings =
            Settings { sides, tolerance: None, timeout, own: "mock", spawner: &spawner, progress: &|_, _| {} };
        let report = cranecl_compare::compare(&open(&place.path("a.rec")), &settings).unwrap();
        let text = report.to_string();
        assert!(text.starts_with("launch 1 could not be compared: kernel `run`") && text.contains(told), "{text}");
        assert!(report.launches[1].problems[0].contains("has crashed or hung"));
    }
}
