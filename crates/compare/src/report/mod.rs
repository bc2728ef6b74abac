//! What a comparison found. These types are its JSON.

mod html;
mod junit;
mod text;

use crate::Tolerance;
use cranecl_recording::{Device, Key, Recording};
use cranecl_runtime::Finding;
use serde::Serialize;
use std::collections::HashMap;

/// Only this many launches of each verdict keep their details, besides the counts of their kernels.
const MOST_DETAILED: usize = 100;
const MOST_SOURCE_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    #[default]
    Same,
    Different,
    /// It could not be compared.
    Trouble,
}

#[derive(Serialize)]
pub struct Report {
    version: u32,
    pub verdict: Verdict,
    pub command: Vec<String>,
    /// That of the recorded command.
    pub exit_code: Option<u8>,
    /// `None` for the default.
    pub tolerance: Option<Tolerance>,
    /// The first made the recording.
    pub platforms: Vec<Platform>,
    pub counts: Counts,
    /// What kept the comparison as a whole from being complete.
    pub problems: Vec<String>,
    pub notes: Vec<String>,
    pub kernels: Vec<Kernel>,
    /// Those that differ, and then those that could not be compared.
    pub launches: Vec<LaunchReport>,
    #[serde(skip)]
    places: HashMap<(Key, String), usize>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub launches: usize,
    pub different: usize,
    pub trouble: usize,
    /// Of those that are the same: how many are so only when built without fused multiply-add.
    pub fused_differently: usize,
}

#[derive(Serialize)]
pub struct Platform {
    pub label: String,
    #[serde(flatten)]
    pub device: Device,
    pub nanoseconds: u64,
    /// Against the first platform, in all launches.
    pub errors: Errors,
}

/// The launches of one kernel of one program.
#[derive(Serialize)]
pub struct Kernel {
    pub name: String,
    pub counts: Counts,
    /// For each platform.
    pub nanoseconds: Vec<u64>,
}

#[derive(Default, Serialize)]
pub struct LaunchReport {
    /// From 1.
    pub number: usize,
    pub kernel: String,
    /// In [`Report::kernels`].
    pub kernel_index: usize,
    pub verdict: Verdict,
    pub global: Vec<usize>,
    pub local: Option<Vec<usize>>,
    pub nanoseconds: Vec<Option<u64>>,
    pub differences: Vec<Difference>,
    pub problems: Vec<String>,
    pub odd_one_out: Option<String>,
    pub explanations: Vec<String>,
    /// Only the first suspect launch of each kernel has these three.
    pub check: Option<Check>,
    pub arguments: Vec<String>,
    pub program: Option<Program>,
    #[serde(skip)]
    pub is_fused_differently: bool,
}

/// One argument on two platforms.
#[derive(Serialize)]
pub struct Difference {
    pub between: [String; 2],
    pub argument: String,
    pub element_type: String,
    pub elements: usize,
    pub differing: usize,
    pub first: First,
    pub errors: Errors,
    pub map: Map,
}

#[derive(Serialize)]
pub struct First {
    pub index: usize,
    /// The part of the element, such as `.velocity.s2`.
    pub field: String,
    pub values: [String; 2],
}

/// The numbers that are not equal. A ULP of an integer is 1.
#[derive(Default, Serialize)]
pub struct Errors {
    /// Both leave out the pairs of the histogram's last bar.
    pub max_ulp: u64,
    pub max_abs: f64,
    /// By [`Errors::BARS`].
    pub histogram: [u64; Errors::BARS.len()],
    pub has_floats: bool,
}

/// Where an argument of `width` by `height` elements differs: the counts of a grid, row by row.
#[derive(Serialize)]
pub struct Map {
    pub width: usize,
    pub height: usize,
    pub columns: usize,
    pub counts: Vec<u64>,
}

#[derive(Serialize)]
pub struct Check {
    pub findings: Vec<Finding>,
    /// Why the checker did not get through the launch.
    pub unfinished: Option<String>,
}

#[derive(Serialize)]
pub struct Program {
    pub source: String,
    pub is_cut_short: bool,
    pub options: String,
}

impl Program {
    pub(crate) fn new(source: &str, options: &str) -> Self {
        let shown = &source[..source.floor_char_boundary(MOST_SOURCE_BYTES)];
        Self { source: shown.into(), is_cut_short: shown.len() < source.len(), options: options.into() }
    }
}

impl Platform {
    pub(crate) fn new(label: String, device: Device) -> Self {
        Self { label, device, nanoseconds: 0, errors: Errors::default() }
    }
}

impl Errors {
    /// The most ULP of each bar, and its name.
    pub const BARS: [(u64, &str); 9] = [
        (1, "1"),
        (4, "≤4"),
        (16, "≤16"),
        (256, "≤256"),
        (1 << 12, "≤4Ki"),
        (1 << 16, "≤64Ki"),
        (1 << 20, "≤1Mi"),
        (u64::MAX, "more"),
        (u64::MAX, "NaN, ∞"),
    ];

    pub(crate) fn add(&mut self, ulp: u64, abs: f64) {
        if abs.is_finite() {
            (self.max_ulp, self.max_abs) = (self.max_ulp.max(ulp), self.max_abs.max(abs));
            self.histogram[Self::BARS.partition_point(|(most, _)| *most < ulp)] += 1;
        } else {
            self.histogram[Self::BARS.len() - 1] += 1;
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        (self.max_ulp, self.max_abs) = (self.max_ulp.max(other.max_ulp), self.max_abs.max(other.max_abs));
        self.has_floats |= other.has_floats;
        self.histogram.iter_mut().zip(other.histogram).for_each(|(ours, theirs)| *ours += theirs);
    }
}

impl Counts {
    fn add(&mut self, launch: &LaunchReport) {
        self.launches += 1;
        self.different += usize::from(launch.verdict == Verdict::Different);
        self.trouble += usize::from(launch.verdict == Verdict::Trouble);
        self.fused_differently += usize::from(launch.verdict == Verdict::Same && launch.is_fused_differently);
    }
}

impl Report {
    pub(crate) fn new(recording: &Recording, platforms: Vec<Platform>, tolerance: Option<Tolerance>) -> Self {
        let mut report = Self {
            version: 1,
            verdict: Verdict::Same,
            command: recording.command.clone(),
            exit_code: recording.exit_code,
            tolerance,
            platforms,
            counts: Counts::default(),
            problems: Vec::new(),
            notes: recording.notes.clone(),
            kernels: Vec::new(),
            launches: Vec::new(),
            places: HashMap::new(),
        };
        if recording.exit_code.is_none() {
            report.add_problem("the recording is cut short, so only the launches before the cut were compared".into());
        } else if recording.launch_count() == 0 {
            report.add_problem("the recording has no launches".into());
        }
        report
    }

    pub fn add_problem(&mut self, problem: String) {
        self.problems.push(problem);
        self.worsen(Verdict::Trouble);
    }

    /// A difference that was found stands, whatever else went wrong.
    fn worsen(&mut self, verdict: Verdict) {
        if self.verdict == Verdict::Same || verdict == Verdict::Different {
            self.verdict = verdict;
        }
    }

    pub(crate) fn has_room(&self, verdict: Verdict) -> bool {
        (if verdict == Verdict::Different { self.counts.different } else { self.counts.trouble }) < MOST_DETAILED
    }

    pub(crate) fn add(&mut self, program: Key, mut launch: LaunchReport) {
        let is_kept = launch.verdict != Verdict::Same && self.has_room(launch.verdict);
        launch.kernel_index = *self.places.entry((program, launch.kernel.clone())).or_insert_with(|| {
            let nanoseconds = vec![0; self.platforms.len()];
            self.kernels.push(Kernel { name: launch.kernel.clone(), counts: Counts::default(), nanoseconds });
            self.kernels.len() - 1
        });
        let kernel = &mut self.kernels[launch.kernel_index];
        for ((time, total), platform) in launch.nanoseconds.iter().zip(&mut kernel.nanoseconds).zip(&mut self.platforms)
        {
            *total = total.saturating_add(time.unwrap_or(0));
            platform.nanoseconds = platform.nanoseconds.saturating_add(time.unwrap_or(0));
        }
        kernel.counts.add(&launch);
        self.counts.add(&launch);
        self.worsen(launch.verdict);
        if is_kept {
            let place =
                if launch.verdict == Verdict::Different { self.counts.different - 1 } else { self.launches.len() };
            self.launches.insert(place, launch);
        }
    }

    /// The first launch of each kernel that has details.
    fn first_launches(&self) -> impl Iterator<Item = &LaunchReport> {
        let mut seen = std::collections::HashSet::new();
        self.launches
            .iter()
            .filter(move |launch| seen.insert((launch.kernel_index, launch.verdict == Verdict::Different)))
    }
}
