//! What the two ends of a sandbox's stream say to each other.

use serde::{Deserialize, Serialize};

use super::action::Action;
use super::ending::Attempt;
use super::event::Event;
use super::look::Response;
use super::rig::Rig;
use super::{JsonObject, ProviderReply, Script, ScriptResult, screen, service};
use crate::digest::FileDigests;

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// The first request. The agent enforces these limits itself, whatever the sandbox also does.
    Start {
        processes: u64,
        memory_bytes: u64,
    },
    /// Followed by a tar archive.
    Unpack {
        into: String,
    },
    /// Marks a folder of [`super::paths::KEPT`] as complete, and asks for the digests of the files under `read_back`.
    Seal {
        folder: String,
        read_back: Option<String>,
    },
    /// Removes all that the sandbox was sent, and all that trials wrote.
    Wipe,
    Run(Script),
    /// Answered by a tar archive of what lies under `root`, or only of the entries so named at any depth.
    Collect {
        root: String,
        names: Vec<String>,
    },
    /// Lays a rig out, and begins a conversation. Even if that fails, only the next three and [`Request::Helped`] may follow
    /// until it is closed.
    Open {
        rig: Box<Rig>,
        password: String,
    },
    /// Answered by [`Reply::Acted`].
    Do {
        project: usize,
        action: Action,
    },
    /// Begins another program on the running host. Answered by [`Reply::Done`] or [`Reply::Unclean`].
    Reset(Box<Rig>),
    /// Ends all that runs. Answered by [`Reply::Closed`].
    Close,
    /// Lays a rig out and starts a shell in its project. Followed by [`Request::Input`].
    Shell {
        rig: Box<Rig>,
        arguments: Vec<String>,
        /// The size of the user's terminal, if the shell is to have one.
        terminal: Option<screen::Size>,
    },
    /// For the shell; empty at the end of input.
    Input(Vec<u8>),
    /// For the shell's terminal.
    Resize(screen::Size),
    /// Answers [`Reply::Help`].
    Helped(Result<ProviderReply, String>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Started {
        node_version: String,
    },
    Done,
    Sealed(FileDigests),
    Ran(ScriptResult),
    Acted(Box<Done>),
    /// What the last program left in the host. The conversation must be closed.
    Unclean(String),
    Closed {
        /// Since the last action.
        last: Happenings,
        /// The kept folders that were changed. They are gone and must be sent again. It is unset when the scratch space
        /// could not be wiped, and then the sandbox must not be used again.
        spoiled: Option<Vec<String>>,
    },
    Output(Vec<u8>),
    Help(Help),
    Failed(String),
}

/// How an action went.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Done {
    /// What happened since the action before it had ended.
    pub earlier: Happenings,
    pub during: Happenings,
    pub attempt: Attempt,
    pub response: Response,
    /// Since the program began.
    pub start_ms: u64,
    pub duration_ms: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Happenings {
    pub events: Vec<Event>,
    /// What the host and the services printed.
    pub log: String,
    /// The middle of `log` is left out.
    pub is_log_cut: bool,
}

/// What the agent cannot do from inside the sandbox.
#[derive(Debug, Serialize, Deserialize)]
pub enum Help {
    /// Send this chat request to the real provider.
    Provider(JsonObject),
    Container {
        service: String,
        action: service::ServiceAction,
    },
}
