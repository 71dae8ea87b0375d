//! What a program can ask about the present, and what an action gives back beside its events.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ending::Attempt;
use super::login::{Credential, ListedModel, Method};
use super::registered::{Agent, Kind, Loaded, Registered};
use super::screen::Screen;
use super::terminal::Showing;
use super::{ScriptResult, Variables};

/// Looking is an action too, since a host sets some of its parts up only when it is asked for them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Look {
    /// Only brings the events so far.
    Nothing,
    Plugins,
    /// Those that the host has found by itself, or in settings that the lab did not write.
    OtherPlugins,
    Tools,
    Listed(Kind),
    Definitions(Kind),
    /// Those that plugins or the settings added or replaced.
    OwnCommands,
    Agents,
    /// Those that a user can choose, each as `PROVIDER/MODEL`.
    Models,
    /// Makes the requests that the terminal interface makes at its start.
    StartRequests,
    Messages {
        session: usize,
    },
    /// From the host's description of its own interface.
    EventTypes,
    /// Whether the host answers at all.
    Ping,
    AuthMethods {
        provider: String,
    },
    Credential {
        provider: String,
    },
    /// Those that a login to the provider serves.
    ModelsOf {
        provider: String,
    },
    /// The TCP ports that anything in the sandbox listens on.
    Ports,
    /// But for the host, the services, what the lab has given up on, and those with one of these in their command.
    Processes {
        but: Vec<String>,
    },
    /// What the host is started with.
    Environment,
    /// `path` is relative to the project, or starts with `~/` or `/`.
    File {
        path: String,
        with_content: bool,
    },
    /// Which of these files hold one of these texts.
    Search {
        files: Vec<String>,
        texts: Vec<String>,
    },
    /// Which of these words the plugins' own scripts have.
    Words(Vec<String>),
    /// The same for parts of their text.
    Phrases(Vec<String>),
    Terminal,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Response {
    #[default]
    Nothing,
    /// The host's id for it.
    Session(String),
    Turn(TurnEnd),
    Shell(ScriptResult),
    Invoked(Invoked),
    Page {
        status: u16,
        body: String,
    },
    Module(Result<ExtensionSuite, String>),
    /// Whether there was anything to wait for.
    Waited(bool),
    Terminal(Showing),
    Screen(Screen),
    Plugins(Loaded),
    Tools(Registered),
    /// By name, a digest of what defines it.
    Listed(BTreeMap<String, String>),
    /// By name, all that the host says of it.
    Definitions(BTreeMap<String, Value>),
    /// The address and the instructions that a login gives its user.
    LoginPage(String),
    Names(Vec<String>),
    Agents(Vec<Agent>),
    /// By path, the error of each request that failed.
    StartErrors(BTreeMap<String, String>),
    Messages(Messages),
    AuthMethods(Vec<Method>),
    Credential(Option<Credential>),
    Models(Vec<ListedModel>),
    Ports(BTreeSet<u16>),
    Processes(Vec<Process>),
    Environment(Variables),
    /// The error says why it could not be looked at. Unset if it does not exist.
    File(Result<Option<FileFacts>, String>),
    Found(Vec<FoundFile>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TurnEnd {
    /// The last text of the assistant.
    pub answer: String,
    /// How many of the replies, and of the choices, the turn did not reach.
    pub replies_left: usize,
    pub choices_left: usize,
    /// The session was left busy or broken, so it should not be used again.
    pub is_interrupted: bool,
    /// Set once what was to happen in mid-turn has.
    pub mid_turn: Option<Result<(), String>>,
    /// Set if another session took the subagent's replies.
    pub subagent: Option<SubagentEnd>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SubagentEnd {
    pub session: String,
    pub attempt: Attempt,
    pub replies_left: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Invoked {
    /// The model's answer, as the program gave it. For `run` that is all of its standard output, and for a `bin`
    /// all that it printed.
    pub answer: String,
    /// In an ACP stream: the lines that are not messages.
    pub stray: Vec<StrayText>,
    /// In Node: what failed there for lack of Bun.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needing_bun: Vec<NeedingBun>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NeedingBun {
    /// Such as `tool search`.
    pub within: String,
    /// With its stack.
    pub error: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StrayText {
    pub text: String,
    /// A message follows it on the same line, which an editor then cannot read.
    pub spoils_message: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Messages {
    /// Each text of the user or the assistant, as `ROLE: TEXT`.
    pub texts: Vec<String>,
    /// Older messages were not read.
    pub is_partial: bool,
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
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileFacts {
    pub mode: u32,
    pub age_ms: u64,
    /// If it was asked for. The error says why it could not be read.
    pub content: Option<Result<String, String>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FoundFile {
    pub path: String,
    pub mode: u32,
    /// A folder on its way keeps other users out.
    pub is_in_private_folder: bool,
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
