//! All that a user, a model, a vendor or the clock can do. An action is plain data, and holds no expectation.
//!
//! Snapshots store actions in this form, so a field that is added needs a default, and none may be renamed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::login::LoginAction;
use super::look::Look;
use super::rig::{Extension, PluginEntry};
use super::samples::{MODEL, PROVIDER};
use super::service::ServiceAction;
use super::terminal::TerminalAction;
use super::vendor::{Supplied, Trouble};

/// Each takes place in one project. A session goes by a number that the program gives it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    /// A second one starts beside the first, and takes the actions until it is stopped.
    StartHost,
    /// With SIGTERM, as a user's terminal does.
    StopHost,
    KillHost,
    /// Sends the host's process `SIGINT`, or has `uncaughtException` or `unhandledRejection` happen in it.
    Provoke(String),
    /// Puts this version of the plugin in the place of the installed one, while no host runs.
    Upgrade(Box<PluginEntry>),
    /// Returns when every setup has ended.
    OpenProject,
    /// Returns when the plugins' cleanups have ended.
    CloseProject,
    /// One with a title saves a request to the model.
    NewSession {
        session: usize,
        is_titled: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        speaker: Speaker,
    },
    Pick {
        session: usize,
        speaker: Speaker,
    },
    Turn(Box<Turn>),
    Abort {
        session: usize,
    },
    /// Takes back the session's latest prompt.
    Undo {
        session: usize,
    },
    DeleteSession {
        session: usize,
    },
    /// Opens an address of the sandbox's own, as a browser does.
    Browse(String),
    /// In the project, outside the host.
    Shell(String),
    /// `path` is relative to the project.
    WriteFile {
        path: String,
        text: String,
    },
    Service {
        name: String,
        action: ServiceAction,
    },
    /// From now on the vendor's stand-in fails in this way, or no longer does.
    Vendor(Option<Trouble>),
    Supply(Supplied),
    Login {
        provider: String,
        action: LoginAction,
    },
    Terminal(TerminalAction),
    Invoke(Invocation),
    /// Moves the plugins' timers and clock forward.
    Advance {
        ms: u32,
    },
    Wait(Until),
    Look(Look),
}

/// Who answers in a session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Speaker {
    /// Unset for the default agent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub agent: Option<String>,
    pub provider: String,
    pub model: String,
}

/// What the user asks of a session, and how the model and the user go on until it is idle again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub session: usize,
    pub input: Input,
    /// To a prompt: what the model answers, in turn. After them it says `OK`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replies: Vec<Line>,
    /// For the first other session that asks the model meanwhile.
    #[serde(default, skip_serializing_if = "is_default")]
    pub subagent_replies: Vec<Line>,
    /// For the questions of the `question` tool. Default: the first option.
    #[serde(default, skip_serializing_if = "is_default")]
    pub choices: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub permission: PermissionAnswer,
    /// Once the model has a prompt's request and before it answers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mid_turn: Option<Interruption>,
    /// How long the lab waits for the host. Default: `timeouts.turn`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub patience_ms: Option<u64>,
    /// A call that outlasts its patience is left running, and not interrupted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lets_linger: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Input {
    Prompt {
        text: String,
        #[serde(default, skip_serializing_if = "is_default")]
        files: Vec<Attachment>,
    },
    Command {
        name: String,
        arguments: String,
    },
    Compact,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Attachment {
    /// Of the project.
    File(String),
    SampleText,
    /// A PNG of this size.
    SampleImage {
        bytes: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interruption {
    pub service: Option<(String, ServiceAction)>,
    pub kills: bool,
    /// Another session, and a prompt that is answered there meanwhile.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prompt: Option<(usize, String)>,
}

/// One line of the model's script.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Line {
    Say(String),
    /// In one answer, so that the host runs them side by side.
    Calls(Vec<ScriptedCall>),
    /// An HTTP error of this status. The host may try again, and then gets the next line.
    Refuse(u16),
    /// The same for this and every later request, until the user prompts again.
    RefuseForGood(u16),
    /// The start of an answer, during which the user aborts the turn.
    Abort,
    /// The next line reports that its request had this many tokens.
    Cost(u64),
    /// The model waits this long before the next line.
    Pause {
        ms: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScriptedCall {
    pub tool: String,
    pub input: Value,
    /// How long the turn waits for it. Default: as for the host.
    #[serde(default, skip_serializing_if = "is_default")]
    pub patience_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PermissionAnswer {
    #[default]
    Once,
    Always,
    Reject,
}

/// A program that does one thing and ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Invocation {
    /// One prompt with `opencode run`.
    Run,
    /// One prompt to `opencode acp`, as an editor sends it.
    Acp,
    ImportInNode {
        file: String,
    },
    /// The same as `Run` with this prompt, while a server may be running.
    RunWith {
        prompt: String,
    },
    /// Sets a V1 plugin up in Node, and calls its hooks and these tools.
    UseInNode {
        file: String,
        calls: Vec<ScriptedCall>,
    },
    /// One of the programs that the plugins' packages have under `bin`.
    Bin {
        name: String,
        arguments: Vec<String>,
    },
    /// An author's module, in Node.
    Module(Box<Extension>),
}

/// What ends a wait. Each also has a deadline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Until {
    /// The model can be offered the tools of that MCP server, or of all, or is not going to be.
    McpTools { server: Option<String> },
    /// Every hook for a title has returned.
    Titles,
    /// The plugins' timers that are set by now, and no longer than `timeouts.timers`, have fired once.
    Timers,
    /// Nothing in the sandbox is at work, and no short timer or new program is left.
    Quiet { at_most_ms: u64 },
    /// The same, and no timer that the latest action led to is left, nor any child of the host.
    Aftermath { at_most_ms: u64 },
    /// No session has been in a turn for this long, or one prompts without end.
    Rest { span_ms: u64, or_a_request: bool },
    /// The calls that were left running have ended, or have run for this long. The others are then aborted.
    LingeringCalls { patience_ms: u64 },
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Default for Speaker {
    fn default() -> Speaker {
        Speaker { agent: None, provider: PROVIDER.to_owned(), model: MODEL.to_owned() }
    }
}

impl Speaker {
    pub fn model_name(&self) -> String {
        format!("{}/{}", self.provider, self.model)
    }

    /// `name` is `provider/model`. Any other changes nothing.
    pub fn pick_model(&mut self, name: &str) {
        if let Some((provider, model)) = name.split_once('/') {
            (self.provider, self.model) = (provider.to_owned(), model.to_owned());
        }
    }
}

impl Turn {
    /// Those that the model makes in the turn's own session.
    pub fn calls(&self) -> impl Iterator<Item = &ScriptedCall> {
        self.replies.iter().filter_map(crate::pick!(Line::Calls(calls) => calls)).flatten()
    }

    pub fn new(session: usize, input: Input) -> Turn {
        let (replies, subagent_replies, choices) = Default::default();
        let permission = PermissionAnswer::Once;
        Turn {
            session,
            input,
            replies,
            subagent_replies,
            choices,
            permission,
            mid_turn: None,
            patience_ms: None,
            lets_linger: false,
        }
    }

    pub fn prompt(session: usize, text: &str, replies: impl Into<Vec<Line>>) -> Turn {
        Turn {
            replies: replies.into(),
            ..Turn::new(session, Input::Prompt { text: text.to_owned(), files: Vec::new() })
        }
    }

    pub fn command(session: usize, name: &str, arguments: &str) -> Turn {
        Turn::new(session, Input::Command { name: name.to_owned(), arguments: arguments.to_owned() })
    }
}

impl ScriptedCall {
    pub fn new(tool: &str, input: Value) -> ScriptedCall {
        ScriptedCall { tool: tool.to_owned(), input, patience_ms: None }
    }
}

impl From<ScriptedCall> for Line {
    fn from(call: ScriptedCall) -> Line {
        Line::Calls(vec![call])
    }
}

impl From<Turn> for Action {
    fn from(turn: Turn) -> Action {
        Action::Turn(Box::new(turn))
    }
}

impl Action {
    pub fn is_command(&self) -> bool {
        self.turn().is_some_and(|turn| matches!(turn.input, Input::Command { .. }))
    }

    pub fn turn(&self) -> Option<&Turn> {
        if let Action::Turn(turn) = self { Some(turn) } else { None }
    }

    /// What is written during it is no plugin's doing.
    pub fn writes_as_the_user(&self) -> bool {
        matches!(self, Action::Shell(_) | Action::WriteFile { .. } | Action::Invoke(Invocation::Bin { .. }))
    }

    pub fn session(&self) -> Option<usize> {
        match self {
            Action::Turn(turn) => Some(turn.session),
            Action::NewSession { session, .. }
            | Action::Pick { session, .. }
            | Action::Abort { session }
            | Action::Undo { session }
            | Action::DeleteSession { session } => Some(*session),
            _ => None,
        }
    }
}
