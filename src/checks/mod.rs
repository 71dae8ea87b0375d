//! Checks: pure functions from traces to findings. One file a check; [`registry`] lists them.

pub mod authored;
pub mod changes;
pub mod expectation;
mod family;
pub mod installer;
pub mod invocations;
mod join;
pub mod layout;
mod model;
pub mod online;
pub mod own_state;
pub mod package;
mod process;
pub mod registry;
mod runtime;
pub mod search;
pub mod terminal;
pub mod vendor;
mod view;
pub mod writes;

use std::sync::Arc;

use itertools::Itertools;

use crate::protocol::screen::Screen;
use crate::protocol::thrown::Frame;
use crate::report::{Declaration, SkipKind, TranscriptLine};
use crate::trace::motive::Depth;
pub use family::Family;
pub use join::{Results, blocker};
pub use view::{Member, SecondProject, Study, View};

pub const SERVER_BOOT: &About = &runtime::server_boot::CHECK.about;
pub const HOST_SURVIVES: &About = &runtime::host_survives::CHECK.about;
pub const NO_SWALLOWED_ERRORS: &About = &runtime::no_swallowed_errors::CHECK.about;
pub const PLUGINS_ACTIVE: &About = &runtime::plugins_active::CHECK.about;
pub const QUIET_OUTPUT: &About = &runtime::quiet_output::CHECK.about;
pub const NO_COLLISIONS: &About = &runtime::no_collisions::CHECK.about;
pub const RUN_COMPLETES: &About = &model::run_completes::CHECK.about;

#[derive(Debug)]
pub struct About {
    /// Also the ignore key and the docs anchor.
    pub id: &'static str,
    pub family: Family,
    pub passes_when: &'static str,
    pub remedy: &'static str,
}

/// A check of one trace, beside its control.
pub struct Check {
    pub about: About,
    needs: Needs,
    run: fn(&View) -> Judgement,
    /// The least depth of a visit that it applies to.
    depth: Depth,
    holds: Holds,
    /// It says something of a host with no plugin. The others would compare the control with itself.
    pub is_about_host: bool,
    /// It meets errors of every origin, so a cause that another check meets too is that one's.
    is_general: bool,
}

/// The kind of program that a trace is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    Exercise,
    Scenario,
    Tour,
    /// Beside the vendor's stand-in.
    Vendor,
}

/// Where what a check finds is the plugin's fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Holds {
    InAnyUse,
    /// Even when the plugin has been given replies that the lab made up.
    Always,
    /// It is about what only that program does, or compares the set-up with the control's, which a scenario may change.
    OnlyIn(Occasion),
}

impl Check {
    pub fn holds_in(&self, occasion: Occasion) -> bool {
        match self.holds {
            Holds::Always => true,
            Holds::InAnyUse => occasion != Occasion::Vendor,
            Holds::OnlyIn(only) => occasion == only,
        }
    }

    const USUAL: Check = Check {
        about: About { id: "", family: Family::Runtime, passes_when: "", remedy: "" },
        needs: Needs::Nothing,
        run: |_| Judgement::Absent,
        depth: Depth::Load,
        holds: Holds::InAnyUse,
        is_about_host: false,
        is_general: false,
    };
}

/// How far a trial must have got for a check to mean anything.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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
    /// The exercise's first prompt was sent.
    Exercised,
    /// And answered.
    Prompted,
    /// The same in the exercise. In any other trace, a plugin is active.
    Used,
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
    /// The stack of its cause, for the place in the author's sources.
    pub frames: Vec<Frame>,
    /// Neither tuning, sharing a host nor a probe could have caused it, so it needs no second trial.
    pub is_certain: bool,
    /// Only the probed copy can show it.
    pub is_from_inside: bool,
    /// Only the host's log tells of it, and names no code of the plugin's. A busy host may log such a thing by itself.
    pub is_hearsay: bool,
    /// What the terminal interface showed at that moment.
    pub screen: Option<Screen>,
    /// The place of an issue of packaging.
    pub spot: Option<package::Spot>,
    /// What would tell the lab that this is meant.
    pub declaration: Option<Declaration>,
    /// A manifest's `scenarios`, with one that shows it.
    pub scenario: Option<String>,
    /// What led to it. The judge adds that.
    pub transcript: Arc<[TranscriptLine]>,
}

#[derive(Clone, Debug)]
pub enum Judgement {
    /// With the evidence.
    Pass(String),
    Found(Vec<Issue>),
    Skip(SkipKind, String),
    /// An earlier finding prevents the check. [`Judgement::pointing_at`] turns this into a skip.
    Blocked,
    /// The check is not part of this kind of trial.
    Absent,
}

#[derive(Clone, Debug)]
pub struct Judged {
    pub about: &'static About,
    pub outcome: Judgement,
}

impl Issue {
    pub fn fail(message: impl Into<String>) -> Issue {
        let message = message.into();
        Issue {
            severity: Severity::Fail,
            key: message.clone(),
            frames: Vec::new(),
            is_certain: false,
            is_from_inside: false,
            is_hearsay: false,
            transcript: Default::default(),
            declaration: None,
            scenario: None,
            message,
            plugin: None,
            remedy: None,
            screen: None,
            spot: None,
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

    /// The first of all its frames that lies in the plugin's own code gives its place.
    fn at(mut self, frames: &[Frame]) -> Issue {
        self.frames.extend_from_slice(frames);
        self
    }

    fn certain(self) -> Issue {
        Issue { is_certain: true, ..self }
    }

    fn seen_inside(self) -> Issue {
        Issue { is_from_inside: true, ..self.certain() }
    }

    /// `key` is of the manifest's `allow`, or else `expectedWrites`. It lists `names`, or with none is a switch.
    fn allowed_by<Name: ToString>(self, key: &str, names: impl IntoIterator<Item = Name>) -> Issue {
        Issue {
            declaration: Some(Declaration {
                key: key.to_owned(),
                names: names.into_iter().map(|name| name.to_string()).collect(),
            }),
            ..self
        }
    }

    fn switched_off_by(self, key: &str) -> Issue {
        self.allowed_by::<&str>(key, [])
    }

    fn of(self, member: &Member) -> Issue {
        Issue { plugin: Some(member.entry.name.clone()), ..self }
    }
}

impl From<Issue> for Judgement {
    fn from(issue: Issue) -> Judgement {
        Judgement::Found(vec![issue])
    }
}

impl Judgement {
    pub fn pass(evidence: impl Into<String>) -> Judgement {
        Judgement::Pass(evidence.into())
    }

    pub fn not_applicable(reason: &str) -> Judgement {
        Judgement::Skip(SkipKind::NotApplicable, reason.to_owned())
    }

    pub fn blocked_by(check: &str) -> Judgement {
        Judgement::Skip(SkipKind::Blocked, format!("blocked by {check}"))
    }

    /// A pass with `evidence`, unless there are issues.
    pub fn unless(issues: impl IntoIterator<Item = Issue>, evidence: impl Into<String>) -> Judgement {
        let issues = issues.into_iter().unique_by(|it| (it.plugin.clone(), it.key.clone())).collect_vec();
        if issues.is_empty() { Judgement::pass(evidence) } else { Judgement::Found(issues) }
    }

    /// Without the issues for which `change` gives none. If that is all of them, the check has nothing to say.
    pub fn filter_map(self, change: impl FnMut(Issue) -> Option<Issue>) -> Judgement {
        let Judgement::Found(issues) = self else { return self };
        Some(issues.into_iter().filter_map(change).collect_vec())
            .filter(|kept| !kept.is_empty())
            .map_or(Judgement::Absent, Judgement::Found)
    }

    /// For a check whose issues are all certain.
    fn certain(self) -> Judgement {
        self.filter_map(|issue| Some(issue.certain()))
    }

    /// For a check whose issues all lie in one place, unless they have a better one.
    fn at(self, frames: &[Frame]) -> Judgement {
        self.filter_map(|issue| Some(issue.at(frames)))
    }

    pub fn issues(&self) -> &[Issue] {
        if let Judgement::Found(issues) = self { issues } else { &[] }
    }

    fn pointing_at(self, earlier: &[Judged]) -> Judgement {
        if matches!(self, Judgement::Blocked) { blocker(earlier) } else { self }
    }
}

impl Judged {
    pub fn fails(&self) -> bool {
        self.outcome.issues().iter().any(|it| it.severity == Severity::Fail)
    }
}
