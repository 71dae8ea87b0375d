//! All that the agent sees. An event says what happened, and answers no check's question.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Variables;
use super::ending::Attempt;
use super::inside::{InsideEvent, Toast};
use super::requests::{Envelope, SentRequest};
use super::service::Receipt;
use super::terminal::TerminalEvent;
use super::thrown::Frame;
use super::vendor::Exchange;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// A host has started on this port.
    Listening(u16),
    /// The host ended without being told to. Such as `exited with status 7`.
    Crashed(String),
    /// A record of the host's log that tells of trouble, or one of its error events.
    Error(HostError),
    /// A line on the host's stdout or stderr that is not its log.
    Printed(OutputLine),
    /// One of the rig's markers was seen.
    Marker {
        marker: String,
        place: MarkerPlace,
    },
    /// One of the host's own events. It has its data if the rig keeps things whole.
    Host {
        kind: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        session: Option<String>,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        data: Value,
    },
    Toast(Toast),
    /// The host asked for a permission: its action and resources.
    Asked {
        session: String,
        what: String,
    },

    Request(Box<SentRequest>),
    /// The model gave a scripted answer that calls no tool.
    Answered {
        session: String,
        answer: Answer,
        at_ms: u64,
    },
    /// The model called tools, side by side.
    Called {
        session: String,
        calls: Vec<Call>,
        at_ms: u64,
    },
    /// A call that was left running ends twice. One whose result could not be read never does.
    CallEnded {
        id: String,
        attempt: Attempt,
        result: String,
    },
    /// The script has a tool that the model was not offered.
    NotOffered {
        session: String,
        tool: String,
    },
    /// The session has been prompted so often that the model no longer answers it.
    Flooded {
        session: String,
    },

    /// The host began, or ended, its calls of the plugins' hooks of this name.
    HookEntered(String),
    HookLeft(String),
    /// A shell hook has set, changed or removed these variables.
    ShellVariables(Vec<String>),
    TimerSet(Timer),
    TimerCleared(u32),
    /// The lab moved the clock to the plugin's next timer.
    Skipped {
        ms: u64,
    },
    /// A plugin listens for this event of the process.
    Handler(String),
    /// A plugin called `process.exit` there.
    Exited(Vec<Frame>),
    Inside(InsideEvent),
    Terminal(TerminalEvent),

    Ran(Program),
    ScriptDied(DeadScript),
    /// One of the rig's fake programs was run.
    FakeRan(FakeCall),
    /// A host name was looked up or an address dialled, loopback and services aside.
    Dialled(String),
    /// A loopback port was dialled while nothing listened there.
    DialledInVain(u16),
    /// A service was sent a request.
    Received(Receipt),
    /// The vendor's stand-in was.
    VendorAsked(Exchange),
    File {
        written: String,
        change: FileChange,
        is_folder: bool,
    },

    /// On a steady rig: what a file that has changed now holds. Unset if that is no text, or too long.
    Content {
        written: String,
        text: Option<String>,
    },
    /// On a steady rig: what a request to a model or a vendor holds, apart from the conversation.
    Envelope(Envelope),

    /// Why programs and connections cannot be watched.
    Unwatched(String),
    /// More of this kind happened than is reported.
    Overflowed(Flow),
}

/// A kind of event that has a limit of its own, so that a flood of one cannot hide another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Flow {
    Errors(ErrorKind),
    Output,
    HostEvents,
    Toasts,
    Requests,
    Hooks,
    Timers,
    Deeds,
    Clues,
    /// What else is seen inside a plugin.
    Inside,
    Terminal,
    Programs {
        is_host: bool,
    },
    MissingScripts,
    DeadScripts,
    FakeCalls,
    Dials,
    Receipts,
    Contents,
    /// By the index of a watched folder. Attempts elsewhere come after the last.
    Files(usize),
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MarkerPlace {
    Output,
    /// In a message of the host's log.
    Log,
    Request,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Answer {
    Text(String),
    /// An HTTP error of this status.
    Refusal(u16),
    /// The start of a text, during which the user aborts.
    Unfinished,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    /// The host's id for it.
    pub tool: String,
    pub input: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostError {
    pub kind: ErrorKind,
    /// The host's own words.
    pub message: String,
    /// The error behind it, with its stack.
    pub cause: String,
    /// The record's other fields, such as the plugin or the reference that it is about.
    pub subject: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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

/// A Node process or a worker that ran a plugin's script, and ended of an uncaught error.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeadScript {
    pub script: String,
    /// Such as `Node v22.1.0`.
    pub runner: String,
    pub cause: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    pub is_host: bool,
    pub arguments: Vec<String>,
    /// `BUN_BE_BUN` was set, which makes the host binary a script runner.
    pub as_bun: bool,
    /// The script that this interpreter was told to run, if it should lie in an installed plugin and does not.
    pub missing_script: Option<String>,
    /// Only of the lab's harmless command.
    pub env: Option<Variables>,
}

#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct FakeCall {
    pub name: String,
    pub args: Vec<String>,
    pub stdin: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileChange {
    Made,
    Changed,
    Removed,
    /// At a place that is read-only.
    Attempted,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Timer {
    pub id: u32,
    pub delay_ms: u32,
    pub repeats: bool,
    /// Since the epoch, on the plugins' clock.
    pub set_at_ms: i64,
}

impl Timer {
    /// `None` once it has fired for the last time.
    pub fn next_due_ms(&self, now_ms: i64) -> Option<i64> {
        match now_ms - self.due_ms() {
            ..0 => Some(self.due_ms()),
            late_ms => {
                self.repeats.then(|| now_ms + i64::from(self.delay_ms) - late_ms % i64::from(self.delay_ms.max(1)))
            }
        }
    }

    /// When it first fires, since the epoch.
    pub fn due_ms(&self) -> i64 {
        self.set_at_ms.saturating_add(self.delay_ms.into())
    }
}

impl Event {
    /// The host's id of the session that it names. Any other belongs to the session of its action.
    pub fn session(&self) -> Option<&str> {
        match self {
            Event::Host { session, .. } => session.as_deref(),
            Event::Request(request) => Some(&request.label.session),
            Event::Asked { session, .. }
            | Event::Answered { session, .. }
            | Event::Called { session, .. }
            | Event::NotOffered { session, .. }
            | Event::Flooded { session } => Some(session),
            _ => None,
        }
    }
}
