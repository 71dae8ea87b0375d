//! Check results and the suites that group them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::TranscriptLine;

use super::Excerpt;
use crate::protocol::screen::Screen;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Includes results that only warn: their `finding` is set.
    Pass,
    Fail,
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SkipKind {
    /// The plugin lacks what the check looks at.
    NotApplicable,
    /// Another finding, which the reason names, prevents the check.
    Blocked,
    /// The lab could not make the check on this machine. The gate refuses such a run.
    Lab,
    /// The manifest's `ignore` list covers the finding.
    Ignored,
}

/// A line in the author's sources.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// Absolute path on the machine that made the run.
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// The cause in a few lines. It quotes the plugin, so it is untrusted text.
    pub message: String,
    pub remedy: String,
    /// A shell command that shows the finding again.
    pub reproduce: String,
    pub location: Option<Location>,
    #[serde(default)]
    pub excerpt: Option<Excerpt>,
    /// What the terminal interface showed at that moment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub screen: Option<Screen>,
    /// What led to it, as far as the action that shows it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transcript: Vec<TranscriptLine>,
    /// YAML for the manifest, with the fewest steps that show it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    /// What the manifest could say, if the plugin does this on purpose.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub declarations: Vec<Declaration>,
    /// The log that holds the detail, relative to the run's folder.
    pub log: Option<String>,
    /// A failure that only warns because its host is advisory.
    pub advisory: bool,
    /// Whether the old version was free of it. Unset if none was tested.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub is_new: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckResult {
    /// Such as `runtime.cleanup` or `package.notes.entry-resolves`.
    pub id: String,
    /// The registry id and docs anchor: `id` without any plugin or scenario name.
    pub check: String,
    pub tier: String,
    pub status: Status,
    pub duration_ms: u64,
    /// The finding's message, when the status is `fail`.
    pub error: Option<String>,
    /// The evidence for a pass.
    pub detail: Option<serde_json::Value>,
    /// The reason for a skip.
    pub notes: Option<String>,
    /// Unset when the result is about the host alone, or about several plugins together.
    pub plugin: Option<String>,
    /// Unset when the result holds for every host, as packaging does.
    pub host: Option<String>,
    pub skip_kind: Option<SkipKind>,
    /// Set on failures, warnings and ignored findings.
    pub finding: Option<Finding>,
}

impl Finding {
    pub fn age(&self) -> Option<&'static str> {
        self.is_new.map(|is_new| if is_new { "new" } else { "already there" })
    }
}

impl CheckResult {
    pub fn failure(&self) -> Option<&Finding> {
        self.finding.as_ref().filter(|_| self.status == Status::Fail)
    }

    pub fn warning(&self) -> Option<&Finding> {
        self.finding.as_ref().filter(|_| self.status == Status::Pass)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub pass: usize,
    pub fail: usize,
    pub skipped: usize,
}

impl Counts {
    pub fn of<'a>(results: impl IntoIterator<Item = &'a CheckResult>) -> Counts {
        let mut counts = Counts::default();
        for result in results {
            match result.status {
                Status::Pass => counts.pass += 1,
                Status::Fail => counts.fail += 1,
                Status::Skipped => counts.skipped += 1,
            }
        }
        counts
    }

    pub fn total(self) -> usize {
        self.pass + self.fail + self.skipped
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SuiteMeta {
    pub tier: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
}

/// One suite holds the results of every host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Suite {
    /// `family/name`, such as `runtime/baseline`.
    pub suite: String,
    pub meta: SuiteMeta,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
    pub counts: Counts,
    pub results: Vec<CheckResult>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declaration {
    /// Of a plugin's `allow`, or else `expectedWrites`.
    pub key: String,
    /// What it would list. Empty for a key that takes `true`.
    pub names: Vec<String>,
}
