//! The results of a run.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::{Deserialize, Serialize};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    Failed,
    Skipped,
}

#[derive(Clone, Debug, Serialize)]
pub struct TestResult {
    pub name: String,
    pub verdict: Verdict,
    /// Why it failed, or was skipped.
    pub reason: String,
    pub seconds: f64,
}

/// The results on one platform.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub platform: String,
    pub device: String,
    pub driver: String,
    pub seconds: f64,
    pub tests: Vec<TestResult>,
}

impl Report {
    pub fn count(&self, verdict: Verdict) -> usize {
        self.tests.iter().filter(|test| test.verdict == verdict).count()
    }
}

/// One test suite for each platform.
pub fn junit_xml(reports: &[Report]) -> anyhow::Result<String> {
    let case = |test: &TestResult| {
        let mut status = match test.verdict {
            Verdict::Passed => TestCaseStatus::success(),
            Verdict::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Verdict::Skipped => TestCaseStatus::skipped(),
        };
        status.set_message(test.reason.lines().next().unwrap_or_default()).set_description(&*test.reason);
        let (group, name) = test.name.split_once('/').unwrap_or(("", &test.name));
        let mut case = TestCase::new(name, status);
        case.set_classname(group).set_time(Duration::from_secs_f64(test.seconds));
        case
    };
    let mut xml = quick_junit::Report::new("cranecl conformance");
    for report in reports {
        let mut suite = TestSuite::new(format!("{}: {}", report.platform, report.device));
        suite.set_time(Duration::from_secs_f64(report.seconds)).add_test_cases(report.tests.iter().map(case));
        xml.add_test_suite(suite);
    }
    Ok(xml.to_string()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drivers_text_stays_text_in_the_xml() {
        let test = TestResult {
            name: "a/b".into(),
            verdict: Verdict::Failed,
            reason: "x < \"y\" &\u{1}".into(),
            seconds: 0.0,
        };
        let report = Report {
            platform: "<p>".into(),
            device: "d".into(),
            driver: String::new(),
            seconds: 0.0,
            tests: vec![test],
        };
        let xml = junit_xml(&[report]).unwrap();
        assert!(
            xml.contains("<failure message=\"x &lt; &quot;y&quot; &amp;\">") && xml.contains("&lt;p&gt;: d"),
            "{xml}"
        );
    }
}
