//! The report as JUnit XML: a case for each kernel.

use super::Report;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use std::collections::HashMap;
use std::time::Duration;

impl Report {
    pub fn junit(&self) -> anyhow::Result<String> {
        let (mut suite, mut names) = (TestSuite::new("cranecl compare"), HashMap::new());
        for (index, kernel) in self.kernels.iter().enumerate() {
            let (counts, mut status) = (kernel.counts, TestCaseStatus::success());
            if counts.different + counts.trouble > 0 {
                let (kind, count, what) = match counts.different {
                    0 => (NonSuccessKind::Error, counts.trouble, "could not be compared"),
                    count => (NonSuccessKind::Failure, count, "differ"),
                };
                let details = self.first_launches().filter(|launch| launch.kernel_index == index);
                status = TestCaseStatus::non_success(kind);
                status.set_message(format!("{count} of {} launches {what}", counts.launches));
                status.set_description(details.map(ToString::to_string).collect::<String>());
            }
            // Several programs may have a kernel of one name.
            let name = match *names.entry(&kernel.name).and_modify(|count| *count += 1).or_insert(1) {
                1 => kernel.name.clone(),
                count => format!("{} #{count}", kernel.name),
            };
            let mut case = TestCase::new(name, status);
            case.set_classname("kernel").set_time(kernel.nanoseconds.iter().copied().map(Duration::from_nanos).sum());
            suite.add_test_case(case);
        }
        if !self.problems.is_empty() {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
            status.set_message(self.problems.join("; "));
            suite.add_test_case(TestCase::new("recording", status));
        }
        let mut report = quick_junit::Report::new("cranecl compare");
        report.add_test_suite(suite);
        Ok(report.to_string()?)
    }
}
