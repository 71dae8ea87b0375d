//! The report as JUnit XML.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{CheckResult, Finding, Report, Status, Suite, Verdict};
use crate::text::{clip, one_line, printable};

pub fn render(report: &Report) -> anyhow::Result<String> {
    let mut junit = quick_junit::Report::new("lab-ci");
    junit.set_time(Duration::from_millis(report.duration_ms));
    junit.add_test_suites(report.facts.suites.iter().map(suite));
    if report.verdict == Verdict::Error {
        junit.add_test_suite(lab_error(report));
    }
    // The usual schema, Jenkins's junit-10.xsd, allows `skipped` on each suite but not on the root.
    Ok(junit.to_string()?.replacen(&format!(r#" skipped="{}""#, junit.skipped), "", 1))
}

fn suite(suite: &Suite) -> TestSuite {
    let mut junit = TestSuite::new(one_line(&suite.suite));
    junit.set_time(suite.finished_at.duration_since(suite.started_at).try_into().unwrap_or_default());
    junit.add_test_cases(suite.results.iter().map(|result| case(&suite.suite, result)));
    junit
}

fn case(suite: &str, result: &CheckResult) -> TestCase {
    let mut status = match result.status {
        Status::Pass => TestCaseStatus::success(),
        Status::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Skipped => TestCaseStatus::skipped(),
    };
    if let Some(message) = result.error.as_ref().or(result.notes.as_ref()) {
        status.set_message(clip(&one_line(message), 500));
    }
    if let Some(finding) = result.failure() {
        status.set_type(one_line(&result.check)).set_description(explanation(finding));
    }
    // Viewers key a test by class and name, and one id recurs for each plugin and host.
    let subjects: String = [&result.plugin, &result.host].into_iter().flatten().map(|it| format!(" [{it}]")).collect();
    let mut case = TestCase::new(one_line(&format!("{}{subjects}", result.id)), status);
    case.set_classname(one_line(suite)).set_time(Duration::from_millis(result.duration_ms));
    if let Some(finding) = result.warning() {
        case.set_system_out(format!("warning: {}", explanation(finding)));
    }
    case
}

fn explanation(finding: &Finding) -> String {
    printable(&format!("{}\n\nRemedy: {}\nReproduce: {}", finding.message, finding.remedy, finding.reproduce))
}

/// Without this, a viewer would show a run that the lab could not finish as green.
fn lab_error(report: &Report) -> TestSuite {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_message(super::overview::headline(report));
    status.set_description(printable(&report.facts.lab_errors.join("\n")));
    let mut case = TestCase::new("lab.completed", status);
    case.set_classname("lab");
    let mut suite = TestSuite::new("lab");
    suite.add_test_case(case);
    suite
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::report::SkipKind;
    use crate::report::samples::{self, hostile_text, seeded};

    fn count(xml: &str, tag: &str) -> usize {
        roxmltree::Document::parse(xml).unwrap().descendants().filter(|it| it.has_tag_name(tag)).count()
    }

    #[test]
    fn a_run_that_tested_nothing_is_an_error() {
        let xml = render(&samples::report(vec![samples::skipped("a", SkipKind::Blocked)])).unwrap();
        assert_eq!((count(&xml, "error"), count(&xml, "skipped")), (1, 1));
        assert!(xml.contains(r#"<testsuites name="lab-ci" tests="2" failures="0" errors="1""#), "{xml}");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_text_gives_the_same_elements(text in hostile_text()) {
            let xml = render(&samples::saying(&text)).unwrap();
            let counts = ["testcase", "failure", "skipped", "error", "system-out"].map(|tag| count(&xml, tag));
            prop_assert_eq!(counts, [4, 1, 1, 1, 1]);
        }
    }
}
