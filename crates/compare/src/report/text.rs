//! The report for a terminal, and the sentences that the other forms share with it.

use super::{Check, Difference, Errors, LaunchReport, Report, Verdict};
use std::fmt::{self, Display, Formatter};
use std::time::Duration;

const MOST_SHOWN: usize = 10;
/// Of a build log, for example.
const MOST_LINES: usize = 12;

pub fn time(nanoseconds: u64) -> String {
    format!("{:.1?}", Duration::from_nanos(nanoseconds))
}

fn launches(count: usize) -> String {
    format!("{count} launch{}", if count == 1 { "" } else { "es" })
}

impl Difference {
    pub(super) fn title(&self) -> String {
        let ([a, b], count) = (&self.between, self.differing);
        let verb = if count == 1 { "differs" } else { "differ" };
        format!(
            "`{}` ({}): {count} of {} elements {verb} between {a} and {b}",
            self.argument, self.element_type, self.elements
        )
    }

    pub(super) fn first_text(&self) -> String {
        let ([a, b], [ours, theirs], index, width) =
            (&self.between, &self.first.values, self.first.index, self.map.width);
        let place =
            if self.map.height > 1 { format!(" (x {}, y {})", index % width, index / width) } else { String::new() };
        format!("first: {}[{index}]{}{place} is {ours} on {a} and {theirs} on {b}", self.argument, self.first.field)
    }
}

impl Display for Errors {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if !self.has_floats {
            return write!(f, "largest error: {}", self.max_ulp);
        }
        let (abs, [.., special]) = (self.max_abs, self.histogram);
        let abs = if abs.fract() == 0.0 && abs < 1e9 { abs.to_string() } else { format!("{abs:.2e}") };
        write!(f, "largest error: {} ULP, {abs} absolute", self.max_ulp)?;
        if special > 0 { write!(f, ", besides {special} with a NaN or an infinity on one side") } else { Ok(()) }
    }
}

impl Check {
    fn sentences(&self) -> Vec<String> {
        let findings = self.findings.iter().map(|finding| format!("the kernel itself has a bug: {}", finding.message));
        let end = match &self.unfinished {
            Some(why) => Some(format!("the checker did not finish: {why}")),
            None => self
                .findings
                .is_empty()
                .then(|| "the checker found no race, stray access or other bug in this launch".into()),
        };
        findings.chain(end).collect()
    }
}

impl LaunchReport {
    pub(super) fn title(&self) -> String {
        let what = if self.verdict == Verdict::Different { "differs" } else { "could not be compared" };
        let global = if self.global.is_empty() { String::new() } else { format!(", global {:?}", self.global) };
        let local = self.local.as_ref().map(|local| format!(", local {local:?}")).unwrap_or_default();
        format!("launch {} {what}: kernel `{}`{global}{local}", self.number, self.kernel)
    }

    /// All that is known besides the differences.
    pub(super) fn conclusions(&self) -> Vec<String> {
        let odd = self.odd_one_out.iter().map(|label| format!("{label} is the odd one out: the other platforms agree"));
        let check = self.check.iter().flat_map(Check::sentences);
        self.problems.iter().cloned().chain(odd).chain(check).chain(self.explanations.iter().cloned()).collect()
    }
}

/// Text from a program or a driver, which must not steer the terminal.
fn line(f: &mut Formatter, indent: usize, text: &str) -> fmt::Result {
    for (number, line) in text.lines().take(MOST_LINES).enumerate() {
        let line = line.replace(|it: char| it.is_control() && it != '\t', "\u{fffd}");
        writeln!(f, "{:indent$}{line}", "", indent = if number == 0 { indent } else { indent + 2 })?;
    }
    if text.lines().count() > MOST_LINES { writeln!(f, "{:indent$}  ...", "") } else { Ok(()) }
}

impl Display for LaunchReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        line(f, 0, &self.title())?;
        for difference in &self.differences {
            line(f, 2, &[difference.title(), difference.first_text(), difference.errors.to_string()].join("\n"))?;
        }
        self.conclusions().iter().try_for_each(|conclusion| line(f, 2, conclusion))
    }
}

impl Report {
    pub(super) fn summary(&self) -> String {
        let counts = self.counts;
        let verdict = match self.verdict {
            Verdict::Same => "same",
            Verdict::Different => "different",
            Verdict::Trouble => "incomplete",
        };
        let same = counts.launches - counts.different - counts.trouble;
        let parts = [(same, "the same"), (counts.different, "different"), (counts.trouble, "not compared")];
        let parts: String =
            parts.iter().filter(|part| part.0 > 0).map(|(count, what)| format!(", {count} {what}")).collect();
        format!("{verdict}: {}{parts}", launches(counts.launches))
    }

    pub(super) fn remarks(&self) -> Vec<String> {
        let count = self.counts.fused_differently;
        let fused =
            format!("{} counted as the same, since only fused multiply-add sets the floats apart", launches(count));
        let notes = self.notes.iter().chain((count > 0).then_some(&fused)).map(|note| format!("note: {note}"));
        self.problems.iter().map(|problem| format!("error: {problem}")).chain(notes).collect()
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (mut shown, mut told) = (0, std::collections::HashSet::new());
        // A failed build is told once, and not for each of its kernels.
        let launches_with_news = self
            .first_launches()
            .filter(|it| told.insert(&it.problems) || it.check.is_some() || it.verdict == Verdict::Different);
        for launch in launches_with_news.take(MOST_SHOWN) {
            shown += 1;
            writeln!(f, "{launch}")?;
        }
        let rest = self.counts.different + self.counts.trouble - shown;
        if rest > 0 {
            writeln!(f, "({} not shown: --html and --json have more)\n", launches(rest))?;
        }
        let width = self.platforms.iter().map(|platform| platform.label.chars().count()).max().unwrap_or(0);
        for platform in &self.platforms {
            let (label, device) = (&platform.label, &platform.device.device);
            let errors = if platform.errors.max_ulp > 0 { format!("; {}", platform.errors) } else { String::new() };
            line(f, 0, &format!("{label:width$}  {:>8} on {device}{errors}", time(platform.nanoseconds)))?;
        }
        self.remarks().iter().try_for_each(|remark| line(f, 0, remark))?;
        writeln!(f, "{}", self.summary())
    }
}
