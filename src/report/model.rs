//! `test-report.json`: the facts of a run, and the summaries derived from them.

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Change, CheckResult, Comparison, Counts, Coverage, Environment, Inventory, Picture, Span, Status, Suite,
    TrialRecord,
};
use crate::exit::Exit;

pub const SCHEMA: &str = "opencode-plugin-lab/report/v1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    /// The lab could not do its job, or tested nothing.
    Error,
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Exit {
        match verdict {
            Verdict::Pass => Exit::Passed,
            Verdict::Fail => Exit::Failed,
            Verdict::Error => Exit::LabError,
        }
    }
}

/// An entry of the manifest's `ignore` list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IgnoreRecord {
    pub check: String,
    pub plugin: Option<String>,
    pub reason: String,
    pub matched: usize,
}

/// Everything in a report that is not derived from something else in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    pub environment: Environment,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
    /// Why the lab could not do its job.
    pub lab_errors: Vec<String>,
    /// Against old versions and snapshots.
    #[serde(default)]
    pub changes: Vec<Change>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub comparisons: Vec<Comparison>,
    /// Of one version, between hosts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub host_differences: Vec<Change>,
    pub security_warnings: Vec<String>,
    pub limitations: Vec<String>,
    pub notes: Vec<String>,
    /// The plugins that met only V1, because no host was named and they have no form for V2.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub v1_only: Vec<String>,
    pub ignores: Vec<IgnoreRecord>,
    pub suites: Vec<Suite>,
    pub inventory: Vec<Inventory>,
    /// Empty in a tier that sends no prompt, and in a report of 1.0.
    #[serde(default)]
    pub coverage: Vec<Coverage>,
    #[serde(default)]
    pub pictures: Vec<Picture>,
    /// The run's own phases: `stage`, `build`, `trials` and so on.
    pub phases: Vec<Span>,
    pub trials: Vec<TrialRecord>,
}

impl Facts {
    /// Every result, with the name of its suite.
    pub fn results(&self) -> impl Iterator<Item = (&str, &CheckResult)> {
        self.suites.iter().flat_map(|suite| suite.results.iter().map(|result| (suite.suite.as_str(), result)))
    }

    pub fn verdict(&self) -> Verdict {
        let counts = Counts::of(self.results().map(|(_, result)| result));
        if !self.lab_errors.is_empty() || counts.pass + counts.fail == 0 {
            Verdict::Error
        } else if counts.fail > 0 {
            Verdict::Fail
        } else {
            Verdict::Pass
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub schema: String,
    pub verdict: Verdict,
    pub duration_ms: u64,
    pub summary: Summary,
    pub blockers: Vec<String>,
    pub failures: Vec<Failure>,
    pub warnings: Vec<Warning>,
    pub skipped: Vec<Skipped>,
    #[serde(flatten)]
    pub facts: Facts,
    /// Keyed `section0`, `section1` and so on: one for each family of suites.
    pub sections: indexmap::IndexMap<String, Section>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub counts: Counts,
    pub total: usize,
    /// How many of the passes carry a warning.
    pub warnings: usize,
}

/// Which result an entry of `failures`, `warnings` or `skipped` is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResultRef {
    pub suite: String,
    pub id: String,
    pub plugin: Option<String>,
    pub host: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    #[serde(flatten)]
    pub result: ResultRef,
    pub error: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    #[serde(flatten)]
    pub result: ResultRef,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    #[serde(flatten)]
    pub result: ResultRef,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Section {
    pub title: String,
    pub counts: Counts,
    pub results: Vec<SectionResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SectionResult {
    pub suite: String,
    #[serde(flatten)]
    pub result: CheckResult,
}

impl Report {
    pub fn new(mut facts: Facts) -> Report {
        for suite in &mut facts.suites {
            suite.counts = Counts::of(&suite.results);
        }
        let (mut failures, mut warnings, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
        for (suite, check) in facts.results() {
            let result = ResultRef {
                suite: suite.to_owned(),
                id: check.id.clone(),
                plugin: check.plugin.clone(),
                host: check.host.clone(),
            };
            match check.status {
                Status::Fail => failures.push(Failure { result, error: check.error.clone().unwrap_or_default() }),
                Status::Skipped => skipped.push(Skipped { result, reason: check.notes.clone().unwrap_or_default() }),
                Status::Pass => {
                    warnings.extend(check.warning().map(|it| Warning { result, message: it.message.clone() }))
                }
            }
        }
        let counts = Counts::of(facts.results().map(|(_, result)| result));
        Report {
            schema: SCHEMA.to_owned(),
            verdict: facts.verdict(),
            duration_ms: facts.finished_at.duration_since(facts.started_at).as_millis().try_into().unwrap_or(0),
            summary: Summary { counts, total: counts.total(), warnings: warnings.len() },
            blockers: failures.iter().map(|it| format!("{}:{}", it.result.suite, it.result.id)).unique().collect(),
            failures,
            warnings,
            skipped,
            sections: sections(&facts),
            facts,
        }
    }
}

fn sections(facts: &Facts) -> indexmap::IndexMap<String, Section> {
    let family = |suite: &str| suite.split('/').next().unwrap_or(suite).to_owned();
    let titles = facts.suites.iter().map(|suite| family(&suite.suite)).unique();
    let section = |title: String| {
        let results: Vec<_> = facts
            .results()
            .filter(|(suite, _)| family(suite) == title)
            .map(|(suite, result)| SectionResult { suite: suite.to_owned(), result: result.clone() })
            .collect();
        Section { counts: Counts::of(results.iter().map(|it| &it.result)), title, results }
    };
    titles.enumerate().map(|(index, title)| (format!("section{index}"), section(title))).collect()
}
