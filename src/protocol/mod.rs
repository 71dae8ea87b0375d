//! Everything that crosses the sandbox wall: requests in, observations out.

pub mod deed;
pub mod inside;
pub mod keys;
pub mod login;
pub mod observation;
pub mod paths;
pub mod requests;
pub mod scenario;
pub mod screen;
pub mod service;
pub mod shapes;
pub mod steps;
pub mod terminal;
pub mod thrown;
pub mod trial;
pub mod vendor;
pub mod wire;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::digest::FileDigests;
use observation::Observation;
use trial::Trial;

pub type JsonObject = serde_json::Map<String, serde_json::Value>;
pub type Variables = BTreeMap<String, String>;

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
    /// Marks a folder of [`paths::KEPT`] as complete, and asks for the digests of the files under `read_back`.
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
    Trial(Box<Trial>),
    /// Lays the trial out and starts a shell in its project. Followed by [`Request::Input`].
    Shell {
        trial: Box<Trial>,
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
    /// `spoiled` names the kept folders that the trial changed. They are gone and must be sent again.
    /// It is unset when the scratch space could not be wiped, and then the sandbox must not be used again.
    Observed {
        observation: Box<Observation>,
        spoiled: Option<Vec<String>>,
    },
    Output(Vec<u8>),
    Help(Help),
    Failed(String),
}

/// What a trial cannot do from inside the sandbox.
#[derive(Debug, Serialize, Deserialize)]
pub enum Help {
    /// Send this chat request to the real provider.
    Provider(JsonObject),
    Container {
        service: String,
        action: service::ServiceAction,
    },
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ProviderReply {
    pub status: u16,
    pub content_type: String,
    pub body: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Script {
    pub command: String,
    pub folder: String,
    pub env: Variables,
    pub seconds: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ScriptResult {
    /// Unset when the deadline passed or a signal ended it.
    pub code: Option<i32>,
    /// Both streams, with the middle left out of a long one.
    pub output: String,
}

impl ScriptResult {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }
}
