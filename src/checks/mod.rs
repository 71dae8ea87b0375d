//! Checks: pure functions from what was observed to findings. One file a check; [`registry`] lists them.

pub mod authored;
pub mod causes;
pub mod layout;
mod model;
pub mod online;
pub mod package;
mod process;
pub mod registry;
mod runtime;
mod view;
pub mod writes;

use itertools::Itertools;

use crate::report::SkipKind;

pub use view::{Member, View};

pub const SERVER_BOOT: &About = &runtime::server_boot::CHECK.about;
pub const PLUGINS_ACTIVE: &About = &runtime::plugins_active::CHECK.about;
pub const NO_COLLISIONS: &About = &runtime::no_collisions::CHECK.about;
pub const RUN_COMPLETES: &About = &model::run_completes::CHECK.about;

#[derive(Debug)]
pub struct About {
    /// Also the ignore key and the docs anchor.
    pub id: &'static str,
    pub passes_when: &'static str,
    pub remedy: &'static str,
}

/// A check of one trial.
pub struct Check {
    pub about: About,
    needs: Needs,
    run: fn(&View) -> Outcome,
}

/// How far a trial must have got for a check to mean anything.
#[derive(Clone, Copy)]
enum Needs {
    Nothing,
    Boot,
    /// Booted, and its programs could be watched.
    Watched,
    /// The host lived through setup.
    Alive,
    /// The project opened, whatever became of its plugins.
    Opened,
    /// A plugin is active.
    Loaded,
    /// A prompt was sent.
    Exercised,
    /// And answered.
    Prompted,
    Disposed,
    CleanedUp,
    Stopped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Warn,
    Fail,
}

#[derive(Clone, Debug)]
pub struct Issue {
    pub severity: Severity,
    pub message: String,
    /// Equal for the same cause, wherever it is met.
    pub key: String,
    pub plugin: Option<String>,
    /// In place of the check's own.
    pub remedy: Option<&'static str>,
    /// The whole error, for the place that its stack names.
    pub trace: String,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    /// With the evidence.
    Pass(String),
    Found(Vec<Issue>),
    Skip(SkipKind, String),
    /// An earlier finding prevents the check. [`Outcome::pointing_at`] turns this into a skip.
    Blocked,
    /// The check is not part of this kind of trial.
    Absent,
}

#[derive(Clone, Debug)]
pub struct Judged {
    pub about: &'static About,
    pub outcome: Outcome,
}

impl Issue {
    pub fn fail(message: impl Into<String>) -> Issue {
        let message = message.into();
        Issue {
            severity: Severity::Fail,
            key: message.clone(),
            trace: message.clone(),
            message,
            plugin: None,
            remedy: None,
        }
    }

    pub fn warn(message: impl Into<String>) -> Issue {
        Issue { severity: Severity::Warn, ..Issue::fail(message) }
    }

    fn with_remedy(self, remedy: &'static str) -> Issue {
        Issue { remedy: Some(remedy), ..self }
    }

    fn keyed(self, key: impl Into<String>) -> Issue {
        Issue { key: key.into(), ..self }
    }

    fn of(self, member: &Member) -> Issue {
        Issue { plugin: Some(member.entry.name.clone()), ..self }
    }
}

impl From<Issue> for Outcome {
    fn from(issue: Issue) -> Outcome {
        Outcome::Found(vec![issue])
    }
}

impl Outcome {
    pub fn pass(evidence: impl Into<String>) -> Outcome {
        Outcome::Pass(evidence.into())
    }

    pub fn not_applicable(reason: &str) -> Outcome {
        Outcome::Skip(SkipKind::NotApplicable, reason.to_owned())
    }

    pub fn blocked_by(check: &str) -> Outcome {
        Outcome::Skip(SkipKind::Blocked, format!("blocked by {check}"))
    }

    /// A pass with `evidence`, unless there are issues.
    pub fn unless(issues: impl IntoIterator<Item = Issue>, evidence: impl Into<String>) -> Outcome {
        let issues = issues.into_iter().unique_by(|it| (it.plugin.clone(), it.key.clone())).collect_vec();
        if issues.is_empty() { Outcome::pass(evidence) } else { Outcome::Found(issues) }
    }

    pub fn issues(&self) -> &[Issue] {
        if let Outcome::Found(issues) = self { issues } else { &[] }
    }

    fn pointing_at(self, earlier: &[Judged]) -> Outcome {
        if matches!(self, Outcome::Blocked) { blocker(earlier) } else { self }
    }
}

impl Judged {
    /// Whether the check says anything about a host with no plugin. The others would compare the control with itself.
    pub fn is_about_host(&self) -> bool {
        let of_host = [
            "server-boot",
            "host-survives",
            "plugins-active",
            "run-completes",
            "request-reached-provider",
            "control-transmits-secret",
            "cleanup",
            "shutdown-exits",
        ];
        self.about.id.split_once('.').is_some_and(|(_, name)| of_host.contains(&name))
    }

    pub fn fails(&self) -> bool {
        self.outcome.issues().iter().any(|it| it.severity == Severity::Fail)
    }
}

/// The skip for a check that `earlier` prevents. With no failure to point at, the gap is the lab's, so the gate sees it.
pub fn blocker(earlier: &[Judged]) -> Outcome {
    let is_notable = |it: &&Judged| matches!(it.outcome, Outcome::Found(_) | Outcome::Skip(SkipKind::Lab, _));
    match (earlier.iter().find(|it| it.fails()), earlier.iter().find(is_notable)) {
        (Some(failed), _) => Outcome::blocked_by(failed.about.id),
        (None, Some(other)) => {
            Outcome::Skip(SkipKind::Lab, format!("the trial could not go this far here: see {}", other.about.id))
        }
        (None, None) => Outcome::Skip(SkipKind::Lab, "the trial did not go this far".to_owned()),
    }
}
