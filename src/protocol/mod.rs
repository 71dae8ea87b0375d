//! Everything that crosses the sandbox wall: rigs and actions in, events out.

pub mod action;
pub mod clue;
pub mod deed;
pub mod ending;
pub mod event;
pub mod inside;
pub mod keys;
pub mod login;
pub mod look;
pub mod made_up;
pub mod message;
pub mod paths;
pub mod registered;
pub mod requests;
pub mod rig;
pub mod samples;
pub mod screen;
pub mod service;
pub mod shapes;
pub mod terminal;
pub mod thrown;
pub mod vendor;
pub mod wire;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub type JsonObject = serde_json::Map<String, serde_json::Value>;
pub type Variables = BTreeMap<String, String>;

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
