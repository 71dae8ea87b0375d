//! All that was seen of one trial, as plain data.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Variables;
use super::inside::{Forms, Inside};
use super::requests::Requests;
use super::screen::Screen;
use super::service::Receipts;
use super::steps::{Gap, StepKind, TurnSeen};
use super::terminal::{Mishap, TerminalSeen};
use super::thrown::Frame;
use super::vendor::VendorSeen;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observation {
    /// Why the lab could not set the trial up or the host did not start.
    pub not_started: Option<String>,
    /// Set when the host ended without being told to.
    pub crash: Option<Crash>,
    /// Those that were reached.
    pub visits: Vec<VisitSeen>,
    /// Unset when the host had to be killed before this point.
    pub shutdown: Option<Shutdown>,
    /// Records of the host's log that tell of trouble, and its error events.
    pub errors: Vec<HostError>,
    /// Lines on stdout or stderr that are not the host's log.
    pub output: Vec<OutputLine>,
    /// The markers in those lines, and the markers in messages of the host's log.
    pub markers_printed: BTreeSet<String>,
    pub markers_logged: BTreeSet<String>,
    /// Why programs and connections could not be watched.
    pub unwatched: Option<String>,
    pub programs: Vec<Program>,
    /// Paths inside an installed plugin that an interpreter was told to run, and that were not there.
    pub missing_scripts: BTreeSet<String>,
    pub dead_scripts: Vec<DeadScript>,
    /// Host names looked up and addresses dialled, loopback and services aside.
    pub destinations: BTreeSet<String>,
    /// The variables that a shell hook has set, changed or removed.
    pub hooked_variables: BTreeSet<String>,
    /// Loopback ports that were dialled while nothing listened there.
    #[serde(default)]
    pub closed_ports: BTreeSet<u16>,
    /// The stages in which either of those happened.
    #[serde(default)]
    pub dialled_during: Vec<Stage>,
    #[serde(default)]
    pub vendor: VendorSeen,
    /// Files made, changed or removed, and attempts at read-only places.
    pub writes: BTreeSet<String>,
    /// Children that were running when the work was done.
    pub long_lived: Vec<Process>,
    /// From the probes and the recorder. Empty in a trial of the untouched tarball.
    pub inside: Inside,
    /// From a survey; unset when the entry could not be imported.
    pub forms: Option<Forms>,
    /// The project as a second OpenCode process opened it, while the first still ran.
    pub second_process: Option<SecondProcess>,
    /// Each of the plugin's handlers on the process that was tried.
    pub handlers: Vec<HandlerSeen>,
    pub steps: Vec<StepSeen>,
    pub terminal: Option<TerminalSeen>,
    pub invocation: Option<Invocation>,
    pub extension: Option<Result<ExtensionSuite, String>>,
    pub timeline: Vec<Interval>,
    pub log: String,
}

impl Observation {
    /// Whether the lab stopped waiting for something, as a busy machine can make it do.
    pub fn met_a_deadline(&self) -> bool {
        let is_hung = |ending: &Ending| matches!(ending, Ending::Hung(_));
        let in_visit = |visit: &VisitSeen| visit.title_stuck || visit.endings().any(is_hung);
        let in_shutdown =
            |shutdown: &Shutdown| is_hung(&shutdown.exit) || !shutdown.alive_before || !shutdown.leftovers.is_empty();
        let mut troubles = self.terminal.iter().flat_map(|terminal| &terminal.troubles);
        self.visits.iter().any(in_visit)
            || self.shutdown.iter().any(in_shutdown)
            || self.invocation.iter().any(|invocation| is_hung(&invocation.ending))
            || troubles.any(|trouble| matches!(trouble.mishap, Mishap::Hung(_)))
    }
}

/// A program that does one thing and ends: `opencode run`, `opencode acp`, or Node importing an entry.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Invocation {
    pub ending: Ending,
    /// The model's answer, as the program gave it. For `run` that is all of its standard output.
    pub answer: String,
    /// In an ACP stream: the lines that are not messages.
    pub stray: Vec<StrayText>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StrayText {
    pub text: String,
    /// A message follows it on the same line, which an editor then cannot read.
    pub spoils_message: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SecondProcess {
    pub visit: VisitSeen,
    pub crash: Option<Crash>,
    pub errors: Vec<HostError>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HandlerSeen {
    /// `SIGINT`, `uncaughtException` or `unhandledRejection`.
    pub event: String,
    /// Where the plugin called `process.exit`, if it did.
    pub exited_at: Option<Vec<Frame>>,
}

/// A Node process or a worker that ran a plugin's script, and ended of an uncaught error.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeadScript {
    pub script: String,
    /// Such as `Node v22.1.0`.
    pub runner: String,
    pub cause: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Boot,
    Setup,
    Prompt,
    Tool(String),
    Command(String),
    Compaction,
    /// Waiting for the plugin's timers.
    Timers,
    Cleanup,
    Shutdown,
    Step(String),
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stage::Tool(name) => write!(formatter, "tool {name}"),
            Stage::Command(name) => write!(formatter, "command {name}"),
            Stage::Step(label) => formatter.write_str(label),
            plain => formatter.write_str(&format!("{plain:?}").to_lowercase()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Interval {
    pub stage: Stage,
    pub start_ms: u64,
    pub duration_ms: u64,
    pub ok: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Crash {
    pub stage: Stage,
    /// Such as `exited with status 7`.
    pub how: String,
}

/// How one request to the host ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    #[default]
    Done,
    Failed(String),
    /// The deadline of this many milliseconds passed.
    Hung(u64),
    /// The host was gone.
    Cut,
}

impl Ending {
    pub fn is_done(&self) -> bool {
        *self == Ending::Done
    }

    pub fn error(&self) -> Option<&str> {
        if let Ending::Failed(error) = self { Some(error) } else { None }
    }

    /// Whether the host cannot be used further.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Ending::Hung(_) | Ending::Cut)
    }
}

/// An ending, with the hook that was entered and never left, if any.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attempt {
    pub ending: Ending,
    pub hook: Option<String>,
    /// Where the host had tried to connect while a request that hung was waiting.
    pub dialling: Option<String>,
    /// When the lab gave up on a tool or a command, no timer, program or request that it had started was left.
    pub waits_for_nothing: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct VisitSeen {
    pub is_lived_in: bool,
    pub setup: Ending,
    /// Where the host was still trying to connect when its setup ran out of time.
    pub retrying: Option<String>,
    /// The time that the project took to open.
    pub load_ms: u64,
    /// The part of that between the lab's two markers, less any wait for a core.
    pub setup_ms: u64,
    /// The host looked a name up or dialled out while the project opened.
    pub dialled_in_setup: bool,
    /// Ports that began to listen while the project opened.
    pub ports: BTreeSet<u16>,
    /// The requests that the interface makes at its start, and that failed, by path.
    pub start_errors: BTreeMap<String, String>,
    /// In the lived-in project: what of the user's own settings is gone, such as `command`.
    pub lost_settings: Vec<String>,
    /// Whether the lab's own two plugins ran: proof that the configuration was read and packages load by name.
    pub markers_loaded: bool,
    /// By plugin name, and under `Neighbour::package` for a broken neighbour.
    pub states: BTreeMap<String, PluginState>,
    pub registered: Registered,
    /// The ids in `registered.tools` before any prompt, which is all that a visit with no prompt can compare.
    pub tools_at_setup: Vec<String>,
    pub prompt: Option<Attempt>,
    pub model: ModelSeen,
    pub calls: Vec<CallSeen>,
    pub commands: Vec<(String, Attempt)>,
    /// By session: turns that a command had set going, and that the user then aborted.
    pub aborted_loops: BTreeMap<String, AbortedLoop>,
    pub compaction: Option<Attempt>,
    /// What a command run by the shell tool found in its environment.
    pub child_env: Option<Variables>,
    /// The session of the first prompt.
    pub session: String,
    pub steps: BTreeSet<StepKind>,
    pub turns: Vec<TurnSeen>,
    pub requests: Requests,
    /// What `node` and `git` said when they would not run from the shell tool.
    pub broken_programs: Option<BTreeMap<String, String>>,
    pub gaps: Vec<Gap>,
    /// The title hook was entered and never left. The host says nothing of that.
    pub title_stuck: bool,
    pub cleanup: Option<Ending>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AbortedLoop {
    pub command: String,
    /// How many of the visit's requests to the model came before the abort.
    pub requests_before: usize,
}

impl VisitSeen {
    /// The calls of the plugin's tools, without the harmless ones that only set off its hooks.
    pub fn own_calls(&self) -> impl DoubleEndedIterator<Item = &CallSeen> {
        self.calls.iter().filter(|call| !call.harmless)
    }

    fn endings(&self) -> impl Iterator<Item = &Ending> {
        let attempts = self
            .prompt
            .iter()
            .chain(&self.compaction)
            .chain(self.calls.iter().map(|it| &it.attempt))
            .chain(self.turns.iter().map(|it| &it.attempt))
            .chain(self.commands.iter().map(|it| &it.1));
        attempts.map(|attempt| &attempt.ending).chain([&self.setup]).chain(&self.cleanup)
    }

    /// The error of each request of the visit that failed.
    pub fn errors(&self) -> impl Iterator<Item = &str> {
        let of_states = self.states.values().filter_map(PluginState::error);
        self.endings().filter_map(Ending::error).chain(of_states).chain(self.start_errors.values().map(String::as_str))
    }

    pub fn is_active(&self, plugin: &str) -> bool {
        matches!(self.states.get(plugin), Some(PluginState::Active { .. }))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PluginState {
    Active {
        id: Option<String>,
        /// One of its exports failed. V1 goes on running the hooks of those before it.
        error: Option<String>,
    },
    Failed {
        id: Option<String>,
        error: String,
    },
    /// The host accepts the package but found no server part in it.
    NoServer,
    /// The host said nothing of it.
    Absent,
}

impl PluginState {
    pub fn error(&self) -> Option<&str> {
        match self {
            PluginState::Active { error, .. } => error.as_deref(),
            PluginState::Failed { error, .. } => Some(error),
            PluginState::NoServer | PluginState::Absent => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Command,
    Agent,
    Skill,
    McpServer,
    Provider,
    AuthMethod,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Registered {
    /// Tools that the visit's plugins added or replaced.
    pub tools: Vec<Tool>,
    /// Tools that were there before the plugins.
    pub builtin_tools: Vec<Tool>,
    pub removed_tools: Vec<String>,
    /// All that the host lists, built-ins included: by name, a digest of what defines it.
    pub listed: BTreeMap<Kind, BTreeMap<String, String>>,
}

impl Registered {
    pub fn names(&self, kind: Kind) -> impl Iterator<Item = &String> {
        self.listed.get(&kind).into_iter().flat_map(BTreeMap::keys)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Tool {
    pub id: String,
    /// Its path under `tools` in code mode. Empty for a direct tool.
    pub code_path: Vec<String>,
    /// The JSON Schema of its input; for a direct tool, as the model received it.
    pub schema: Option<Value>,
}

/// What reached the model.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ModelSeen {
    pub requests: usize,
    pub secret_sent: bool,
    /// Whether the words around the secret were.
    pub prompt_sent: bool,
    pub most_system_messages: usize,
    /// The direct tools of the first request.
    pub offered: BTreeSet<String>,
    /// The last text of the assistant.
    pub answer: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CallSeen {
    pub tool: String,
    /// One of the lab's harmless calls, rather than a plugin's own tool.
    pub harmless: bool,
    /// Unset in the first prompt.
    pub step: Option<StepKind>,
    pub input: Value,
    pub attempt: Attempt,
    pub result: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostError {
    pub stage: Stage,
    pub kind: ErrorKind,
    /// The host's own words.
    pub message: String,
    /// The error behind it, with its stack.
    pub cause: String,
    /// The record's other fields, such as the plugin or the reference that it is about.
    pub subject: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// An unhandled rejection or uncaught exception.
    Uncaught,
    Error,
    /// A warning, or a lesser record that carries a cause.
    Notice,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputLine {
    pub stream: String,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    pub is_host: bool,
    pub arguments: Vec<String>,
    /// `BUN_BE_BUN` was set, which makes the host binary a script runner.
    pub as_bun: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Process {
    pub id: i32,
    pub command: String,
    /// Which of the host's private variables it holds.
    pub inherited: Vec<String>,
    /// The host started it, for a server that a plugin registered.
    pub is_mcp_server: bool,
    /// It, or a child of its, is another OpenCode.
    pub runs_host: bool,
    /// It was gone once the plugins' cleanups had run.
    pub ended_by_cleanup: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shutdown {
    /// The host still answered when the work was done.
    pub alive_before: bool,
    pub exit: Ending,
    pub port_released: bool,
    pub leftovers: Vec<Process>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StepSeen {
    pub unmet: Vec<Unmet>,
    /// Why some of its expectations hold whatever the plugin does.
    #[serde(default)]
    pub idle: Vec<String>,
    pub receipts: Receipts,
    /// The tools that ran to a result.
    #[serde(default)]
    pub tools: Vec<String>,
    /// The last tool's result, or after a command the session's messages.
    #[serde(default)]
    pub said: Option<String>,
    /// Set when the step expects something of the screen, or fails while the terminal interface is open.
    pub screen: Option<Screen>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unmet {
    pub expected: String,
    pub actual: String,
}

/// What an extension module returns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExtensionSuite {
    pub suite: String,
    pub results: Vec<ExtensionResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExtensionResult {
    pub id: String,
    pub status: ExtensionStatus,
    pub tier: Option<String>,
    pub duration_ms: Option<f64>,
    pub error: Option<String>,
    pub detail: Option<Value>,
    pub notes: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ExtensionStatus {
    Pass,
    Fail,
    Skipped,
}
