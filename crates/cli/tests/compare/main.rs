//! `record`, `replay`, `compare` and `extract`, as a user runs them.

mod features;
mod files;
mod recorder;
mod reports;

use cranecl_recording::{Entry, Event, Launch, Outcome, Recording, Writer};
use std::path::{Path, PathBuf};
use std::process::Command;

/// A folder to run the program in.
struct Place(tempfile::TempDir);

impl Place {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Checks the exit code, and that each part is in the output.
    #[track_caller]
    fn expect(&self, arguments: &[&str], code: i32, parts: &[&str]) -> String {
        let output = Command::new(env!("CARGO_BIN_EXE_cranecl")).current_dir(&self.0).args(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{text}");
        parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in {text}"));
        text
    }

    /// Records a kernel file as `a.rec`.
    fn with_recording(kernel_file: &str) -> Self {
        let place = Self::new();
        std::fs::write(place.path("k.cl"), kernel_file).unwrap();
        place.expect(&["record", "-o", "a.rec", "k.cl"], 0, &["recorded 1 launch"]);
        place
    }

    /// Extracts a launch of `a.rec`, builds it and runs it.
    fn reproduces(&self, launch: usize) {
        self.expect(&["extract", "a.rec", "--launch", &launch.to_string(), "-o", "alone"], 0, &[]);
        let script = "cd alone && cc -Wall -Werror main.c -lOpenCL -o reproduce && ./reproduce";
        self.expect(&["run", "--", "sh", "-c", script], 0, &[": the same"]);
    }

    /// Adds another launch to `a.rec`: the first, as `change` leaves it and its last output.
    fn plant(&self, change: impl FnOnce(&mut Launch, &mut Vec<u8>)) {
        self.plant_in(usize::MAX, change);
    }

    /// The same for the output in this memory, or else in the last.
    fn plant_in(&self, memory: usize, change: impl FnOnce(&mut Launch, &mut Vec<u8>)) {
        let (recording, mut writer) = (open(&self.path("a.rec")), Writer::append(&self.path("a.rec")).unwrap());
        let Entry::Recorded(mut launch, Some(Outcome::Done { mut contents, .. })) = recording.entry(0).unwrap() else {
            panic!("the launch has no outputs")
        };
        let memory = memory.min(contents.len() - 1);
        let mut output = recording.data(contents[memory]).unwrap();
        change(&mut launch, &mut output);
        contents[memory] = writer.data(&output).unwrap();
        writer.event(&Event::Launch { id: 0, launch }).unwrap();
        writer.event(&Event::Outcome { id: 0, outcome: Outcome::Done { contents, nanoseconds: None } }).unwrap();
    }
}

fn open(path: &Path) -> Recording {
    Recording::open(path).unwrap()
}

fn put<T: bytemuck::Pod>(bytes: &mut [u8], offset: usize, value: T) {
    bytes[offset..][..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
}

const GRID: &str = "//! global 32 16\n//! out f32 512\n\
    kernel void run(global float *out) { // </pre><script>alert(1)</script>\n\
        out[get_global_id(1) * 32 + get_global_id(0)] = 1.5f;\n}";
