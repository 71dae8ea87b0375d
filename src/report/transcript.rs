//! What led to a finding, in order.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TranscriptLine {
    pub actor: Actor,
    /// One line, which follows the actor's name. It quotes the plugin, so it is untrusted text, as is `detail`.
    pub text: String,
    /// All of what `text` cuts short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The start of the error, if the line tells of a tool's failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Actor {
    User,
    Model,
    Tool,
    /// From outside, the host's own doings look the same.
    Plugin,
    Host,
    Vendor,
    Clock,
}

impl Actor {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}
