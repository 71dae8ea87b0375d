//! The steps of the default exercise, and what was seen of each. `agent/steps` has a file for each one.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::observation::Attempt;

/// More requests than this in one session, with no prompt of the user's between them, count as endless.
pub const MOST_NUDGES: usize = 10;

/// What may follow the first prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum StepKind {
    FollowUp,
    ShellPrograms,
    OwnTools,
    Commands,
    TodoAndQuestion,
    Attachments,
    Subagent,
    OwnAgents,
    Plan,
    Abort,
    RateLimit,
    BadRequest,
    NearLimit,
    Compaction,
    /// Wait for slow tools and timers, and for the traffic to stop.
    Settle,
    Deletion,
    /// In a second host, after the first has stopped.
    Resume,
}

impl StepKind {
    pub fn is_idle_without_a_plugin(&self) -> bool {
        matches!(self, StepKind::OwnTools | StepKind::Commands | StepKind::OwnAgents | StepKind::Settle)
    }
}

/// Which steps a visit takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Steps {
    /// Those that something the plugin registered could notice. Only a recorded visit knows of its hooks.
    Noticed,
    Listed(BTreeSet<StepKind>),
    /// For the control, which stands beside any plugin.
    All,
}

impl Steps {
    pub fn only(kinds: impl IntoIterator<Item = StepKind>) -> Steps {
        Steps::Listed(kinds.into_iter().collect())
    }
}

/// One prompt of a step, or another request that a user makes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TurnSeen {
    pub step: StepKind,
    /// Completes "… failed", such as `a second prompt`.
    pub what: String,
    pub session: String,
    pub attempt: Attempt,
}

/// Something of the plugin's that the lab did not run to its end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub kind: GapKind,
    /// Empty when the gap is about everything of its kind.
    pub name: String,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GapKind {
    Tool,
    Command,
    Hook,
    Agent,
    Timer,
    Provider,
    AuthMethod,
    McpServer,
    Entry,
    Slot,
    Route,
    TerminalCommand,
    /// To a vendor.
    Request,
    /// A function of an RPC, a web search provider, a version control system or a worktree strategy.
    Handler,
    /// Values of a tool's argument.
    Choice,
}

impl Gap {
    pub fn new(kind: GapKind, name: impl Into<String>, reason: impl Into<String>) -> Gap {
        Gap { kind, name: name.into(), reason: reason.into() }
    }

    pub fn sentence(&self) -> String {
        format!("{}: {}", self.subject(), self.reason)
    }

    /// Such as `tool search` or `its providers`.
    pub fn subject(&self) -> String {
        let word = match self.kind {
            GapKind::AuthMethod => "auth method".to_owned(),
            GapKind::McpServer => "MCP server".to_owned(),
            GapKind::TerminalCommand => "terminal command".to_owned(),
            plain => format!("{plain:?}").to_lowercase(),
        };
        match self.kind {
            _ if self.name.is_empty() => format!("its {word}s"),
            GapKind::Timer => format!("a timer of {}", self.name),
            GapKind::Choice => format!("some choices of tool {}", self.name),
            GapKind::Entry => format!("the {} entry", self.name),
            _ => format!("{word} {}", self.name),
        }
    }
}
