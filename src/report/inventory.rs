//! What each plugin registered, and what happened when.

use serde::{Deserialize, Serialize};

use crate::trace::gap::Gap;

/// One plugin on one host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Inventory {
    pub plugin: String,
    pub host: String,
    pub id: Option<String>,
    pub tools: Vec<ToolEntry>,
    pub commands: Vec<String>,
    pub agents: Vec<String>,
    pub skills: Vec<String>,
    pub mcp_servers: Vec<String>,
    pub providers: Vec<String>,
    pub auth_methods: Vec<String>,
    pub hooks: Vec<HookEntry>,
    /// The plugin's own time to be imported and set up.
    pub load_ms: u64,
    /// By how much a session's first request to the model is longer than with no plugin.
    #[serde(default)]
    pub added_request_bytes: Option<i64>,
    pub installed_bytes: u64,
    /// The host names and addresses that it tried to reach.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    /// Files written in places of its own, and under the XDG and temporary folders.
    pub state: Vec<String>,
    /// The folders, or lone files, that hold those. Temporary ones are left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keeps_state_in: Vec<String>,
    /// The variables that its hooks give shell commands.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shell_variables: Vec<String>,
    /// The system programs that it tried to run, and that the sandbox lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_programs: Vec<String>,
    /// For a plugin that has no V2 form: each hook that it uses, with what takes its place there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub in_v2: Vec<String>,
    /// Those that it showed in the default checks, each as `VARIANT: TEXT`.
    #[serde(default)]
    pub toasts: Vec<String>,
    /// The same as `gaps`, as sentences. A report of 1.0 has only these.
    pub not_exercised: Vec<String>,
    #[serde(default)]
    pub gaps: Vec<Gap>,
    /// Set when its `./tui` entry was active.
    #[serde(default)]
    pub terminal: Option<TerminalInventory>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TerminalInventory {
    pub slots: Vec<String>,
    pub routes: Vec<String>,
    pub commands: Vec<String>,
    /// Each with its command, such as `ctrl+y (notes.show)`.
    pub keys: Vec<String>,
}

impl Inventory {
    /// Adds the inventory of the same plugin's `./tui` entry to that of its server part.
    pub fn take_terminal_part(&mut self, other: Inventory) {
        self.terminal = other.terminal;
        self.not_exercised.extend(other.not_exercised);
        self.gaps.extend(other.gaps);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolEntry {
    pub id: String,
    pub code_mode: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HookEntry {
    pub name: String,
    pub fired: bool,
}

/// One host process, from start to exit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TrialRecord {
    pub label: String,
    pub host: String,
    pub plugins: Vec<String>,
    pub tuned: bool,
    /// From the start of the run.
    pub start_ms: u64,
    pub duration_ms: u64,
    /// Times count from the start of the trial.
    pub timeline: Vec<Span>,
    /// Relative to the run's folder.
    pub log: String,
    /// The last lines of that log: untrusted text.
    pub log_tail: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Span {
    /// Such as `boot`, `setup`, `prompt`, `tool read`, `cleanup` or `shutdown`.
    pub name: String,
    pub start_ms: u64,
    pub duration_ms: u64,
    pub ok: bool,
}
