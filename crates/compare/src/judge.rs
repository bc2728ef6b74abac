//! Going through a recording, and deciding for each launch whether the platforms agree.

use crate::difference::{measure, row_length};
use crate::explain;
use crate::layout::{Description, Parameter};
use crate::number::Tolerance;
use crate::remote::{Content, Failure, Ran, Remote, Spawner};
use crate::report::{Difference, Errors, LaunchReport, Platform, Report, Verdict};
use crate::views::{View, views};
use crate::worker::Request;
use anyhow::Result;
use cranecl_binding::Code;
use cranecl_recording::{Entry, Key, Launch, Outcome, Recording};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

const MOST_DESCRIPTIONS: usize = 64;

/// A platform of the comparison.
pub struct Side {
    pub label: String,
    /// How a worker finds it. Only the one that made the recording may be absent.
    pub on: Option<String>,
}

pub struct Settings<'a> {
    /// The first is the one that made the recording.
    pub sides: &'a [Side],
    /// `None` for the default.
    pub tolerance: Option<Tolerance>,
    pub timeout: Duration,
    /// What a worker calls cranecl's own driver.
    pub own: &'a str,
    pub spawner: Spawner<'a>,
    /// Is told how many launches are done, and the kernel of the next.
    pub progress: &'a dyn Fn(usize, &str),
}

struct Judge<'a> {
    recording: &'a Recording,
    settings: &'a Settings<'a>,
    remotes: Vec<Option<Remote<'a>>>,
    descriptions: HashMap<Key, Rc<Description>>,
    /// The sides and kernels that have crashed or hung. Each further try could take as long.
    deadly: HashSet<(usize, Key, String)>,
    /// The kernels that have had a difference explained.
    explained: HashSet<(Key, String)>,
    report: Report,
}

/// How the outputs of two sides compare.
#[derive(Default)]
struct Pair {
    differences: Vec<Difference>,
    has_integers: bool,
    errors: Errors,
}

pub fn compare(recording: &Recording, settings: &Settings) -> Result<Report> {
    recording.verify()?;
    let (mut remotes, mut platforms) = (Vec::new(), Vec::new());
    for (index, side) in settings.sides.iter().enumerate() {
        let remote = side.on.as_deref().map(|on| Remote::new(on, settings.spawner, recording.path(), settings.timeout));
        let mut remote = remote.transpose()?;
        let device = match &mut remote {
            Some(remote) if index > 0 => remote.start()?,
            _ => recording.device.clone().unwrap_or_default(),
        };
        platforms.push(Platform::new(side.label.clone(), device));
        remotes.push(remote);
    }
    let report = Report::new(recording, platforms, settings.tolerance);
    let (descriptions, deadly, explained) = Default::default();
    let mut judge = Judge { recording, settings, remotes, descriptions, deadly, explained, report };
    for index in 0..recording.launch_count() {
        let (program, launch) = match recording.entry(index)? {
            Entry::Recorded(launch, outcome) => {
                (settings.progress)(index, &launch.kernel);
                (launch.program, judge.launch(index + 1, launch, outcome)?)
            }
            Entry::Skipped { kernel, reason } => {
                let problems = vec![format!("not recorded: {reason}")];
                (
                    Key::default(),
                    LaunchReport {
                        number: index + 1,
                        kernel,
                        verdict: Verdict::Trouble,
                        problems,
                        ..Default::default()
                    },
                )
            }
        };
        judge.report.add(program, launch);
    }
    Ok(judge.report)
}

fn recorded(outcome: Option<Outcome>) -> Result<Ran, Failure> {
    match outcome {
        Some(Outcome::Done { contents, nanoseconds }) => {
            let contents = contents.into_iter().map(|key| Content { key, bytes: None }).collect();
            Ok(Ran { contents, nanoseconds, parameters: Vec::new() })
        }
        Some(Outcome::Failed { code } | Outcome::Refused { code }) => {
            Err(Failure::Failed(format!("the command failed with {}", Code(code))))
        }
        None => Err(Failure::Died("the program crashed or was stopped during this launch".into())),
    }
}

fn keys(ran: &Ran) -> Vec<Key> {
    ran.contents.iter().map(|content| content.key).collect()
}

/// The one that agrees with no other, if two or more are left and they all agree.
fn odd_one_out(sides: &[usize], disagreeing: &[[usize; 2]]) -> Option<usize> {
    let is_odd = |side: &usize| disagreeing.iter().all(|pair| pair.contains(side));
    sides.iter().copied().find(is_odd).filter(|_| sides.len() >= 3 && disagreeing.len() == sides.len() - 1)
}

impl Judge<'_> {
    fn launch(&mut self, number: usize, launch: Launch, outcome: Option<Outcome>) -> Result<LaunchReport> {
        let first = recorded(outcome);
        let expected = first.as_ref().map(keys).unwrap_or_default();
        let request = Request { entry: number - 1, launch, expected, without_fusing: false };
        let results: Vec<_> =
            [first].into_iter().chain((1..self.remotes.len()).map(|at| self.run(at, &request))).collect();
        let launch = &request.launch;
        let mut report = LaunchReport {
            number,
            kernel: launch.kernel.clone(),
            global: launch.global.clone(),
            local: launch.local.clone(),
            nanoseconds: results.iter().map(|result| result.as_ref().ok()?.nanoseconds).collect(),
            ..Default::default()
        };
        // A kernel that ends with an error has a result, which differs from any output.
        let mut answered = Vec::new();
        for (side, result) in results.iter().enumerate() {
            answered.extend(matches!(result, Ok(_) | Err(Failure::Failed(_))).then_some(side));
            if let Err(Failure::Refused(why) | Failure::Failed(why) | Failure::Died(why)) = result {
                report.problems.push(format!("on {}: {why}", self.settings.sides[side].label));
                report.verdict = Verdict::Trouble;
            }
        }
        let (mut disagreeing, mut unfused) = (Vec::new(), HashMap::new());
        for sides in answered.iter().flat_map(|&b| answered.iter().take_while(move |&&a| a < b).map(move |&a| [a, b])) {
            let (a, b) = match sides.map(|side| &results[side]) {
                [Ok(a), Ok(b)] => (a, b),
                [a, b] => {
                    disagreeing.extend((a.is_ok() || b.is_ok()).then_some(sides));
                    continue;
                }
            };
            let pair = self.pair(launch, sides, [a, b])?;
            if sides[0] == 0 {
                self.report.platforms[sides[1]].errors.merge(&pair.errors);
            }
            if pair.differences.is_empty() {
                continue;
            }
            let is_rounding = self.agree_without_fusing(&request, sides, [a, b], &mut unfused)?;
            if is_rounding && !pair.has_integers && self.settings.tolerance.is_none() {
                report.is_fused_differently = true;
                continue;
            }
            if is_rounding {
                report.explanations.push(explain::fusing(sides.map(|side| self.settings.sides[side].label.as_str())));
            }
            disagreeing.push(sides);
            report.differences.extend(pair.differences);
        }
        if !disagreeing.is_empty() {
            report.verdict = Verdict::Different;
            report.odd_one_out = odd_one_out(&answered, &disagreeing).map(|at| self.settings.sides[at].label.clone());
        }
        let has_run = |result: &Result<_, _>| matches!(result, Err(Failure::Failed(_) | Failure::Died(_)));
        let is_suspect = !disagreeing.is_empty() || results.iter().any(has_run);
        if is_suspect
            && self.report.has_room(report.verdict)
            && self.explained.insert((launch.program, launch.kernel.clone()))
        {
            self.explain(&request, &results, &mut report)?;
        }
        Ok(report)
    }

    fn run(&mut self, side: usize, request: &Request) -> Result<Ran, Failure> {
        let kernel = (side, request.launch.program, request.launch.kernel.clone());
        let Some(remote) = &mut self.remotes[side] else { return Err(Failure::Refused("it is not here".into())) };
        if self.deadly.contains(&kernel) {
            return Err(Failure::Refused("not run, since this kernel has crashed or hung there".into()));
        }
        let result = remote.run(request);
        self.deadly.extend(matches!(result, Err(Failure::Died(_))).then_some(kernel));
        result
    }

    fn description(&mut self, program: Key) -> Rc<Description> {
        if self.descriptions.len() >= MOST_DESCRIPTIONS && !self.descriptions.contains_key(&program) {
            self.descriptions.clear();
        }
        self.descriptions.entry(program).or_insert_with(|| Description::of(self.recording, program).into()).clone()
    }

    fn parameters(&mut self, launch: &Launch, given: &[(String, String)]) -> Vec<Parameter> {
        self.description(launch.program).parameters(&launch.kernel, launch.arguments.len(), given)
    }

    fn pair(&mut self, launch: &Launch, sides: [usize; 2], [a, b]: [&Ran; 2]) -> Result<Pair> {
        let mut pair = Pair::default();
        if keys(a) == keys(b) {
            return Ok(pair);
        }
        let parameters = self.parameters(launch, if b.parameters.is_empty() { &a.parameters } else { &b.parameters });
        let program = self.description(launch.program);
        for View { name, layout, memory: index, bytes } in views(self.recording, launch, &program, &parameters)? {
            let (memory, [a, b]) = (&launch.memories[index], [a, b].map(|ran| &ran.contents[index]));
            if a.key == b.key || bytes.is_empty() {
                continue;
            }
            let (a, b) = (a.bytes(self.recording, memory.size)?, b.bytes(self.recording, memory.size)?);
            let elements = bytes.len().div_ceil(layout.size);
            let width = memory.image.map_or_else(|| row_length(launch, elements), |image| Some(image.extent[0].max(1)));
            let measured = measure(&layout, [&a, &b].map(|it| &it[bytes.clone()]), self.settings.tolerance, width);
            pair.has_integers |= measured.has_integers;
            pair.errors.merge(&measured.errors);
            pair.differences.extend(measured.first.map(|first| Difference {
                between: sides.map(|side| self.settings.sides[side].label.clone()),
                argument: name,
                element_type: layout.name,
                elements,
                differing: measured.count,
                first,
                errors: measured.errors,
                map: measured.map,
            }));
        }
        Ok(pair)
    }

    /// Whether two sides agree once neither may fuse a multiplication with an addition. `unfused` keeps their runs.
    fn agree_without_fusing(
        &mut self,
        request: &Request,
        sides: [usize; 2],
        originals: [&Ran; 2],
        unfused: &mut HashMap<usize, Option<Ran>>,
    ) -> Result<bool> {
        let strict = Request { without_fusing: true, ..request.clone() };
        for (side, original) in sides.into_iter().zip(originals) {
            unfused.entry(side).or_insert_with(|| {
                // A result that does not come again was not a matter of rounding.
                self.run(side, request).ok().filter(|again| keys(again) == keys(original))?;
                self.run(side, &strict).ok()
            });
        }
        let [a, b] = [0, 1].map(|at| unfused[&sides[at]].as_ref().unwrap_or(originals[at]));
        Ok(self.pair(&request.launch, sides, [a, b])?.differences.is_empty())
    }

    fn explain(
        &mut self,
        request: &Request,
        results: &[Result<Ran, Failure>],
        report: &mut LaunchReport,
    ) -> Result<()> {
        let (launch, settings) = (&request.launch, self.settings);
        for (side, ran) in results.iter().enumerate().filter_map(|(side, result)| Some((side, result.as_ref().ok()?))) {
            if let Ok(again) = self.run(side, request)
                && !self.pair(launch, [side; 2], [ran, &again])?.differences.is_empty()
            {
                report.explanations.push(explain::unrepeatable(&settings.sides[side].label));
            }
        }
        let description = self.description(launch.program);
        if report.explanations.is_empty() || description.builtins.iter().any(|name| name.starts_with("atom")) {
            report.explanations.extend(explain::freedoms(launch, &description, &report.differences));
        }
        report.explanations.extend(explain::history(self.recording.history(request.entry).len()));
        let checker = Remote::new(settings.own, settings.spawner, self.recording.path(), settings.timeout)?;
        report.check = Some(explain::check(checker, request));
        let given = results.iter().flatten().map(|ran| &ran.parameters[..]).find(|given| !given.is_empty());
        report.arguments = explain::arguments(launch, &self.parameters(launch, given.unwrap_or_default()));
        report.program = Some(crate::report::Program::new(&description.source, &description.options));
        Ok(())
    }
}
