//! A request that reached the model, in a form that is the same for each wire format.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SentRequest {
    pub label: Label,
    pub model: String,
    /// It came when the user had asked for nothing in its session.
    pub unprompted: bool,
    pub messages: Vec<Message<Shared<String>>>,
    pub tools: Shared<Vec<ToolOffer>>,
    /// Set if the rig keeps things whole.
    pub whole: Option<WholeRequest>,
}

/// Most of a request repeats the one before it, so each text and each list of tools is sent once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Shared<T> {
    New(T),
    /// The new one with this index, counted from the program's start.
    Again(usize),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WholeRequest {
    /// Every string in its body.
    pub text: String,
    /// The values of its headers, if it went to the lab's own model and not to a vendor's stand-in.
    pub headers: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Envelope {
    /// The method, the host and the path. Unset for the lab's own model.
    pub to: Option<String>,
    pub purpose: Purpose,
    /// Its `headers`, `query` and `body`, and the kind and size of each attachment.
    pub parts: Value,
}

/// Whose a request is, as the lab's last marker says in a header.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Label {
    pub session: String,
    pub agent: String,
    pub purpose: Purpose,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Message<Text = String> {
    pub role: Role,
    pub text: Text,
    /// It holds an image, a file or reasoning.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_other_content: bool,
    /// The ids of the tool calls that it makes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result_of: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolOffer {
    pub name: String,
    pub description: Value,
    pub parameters: Option<Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    #[serde(rename = "primary")]
    Turn,
    Title,
    Compaction,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[serde(alias = "developer")]
    System,
    User,
    Assistant,
    Tool,
    #[default]
    #[serde(other)]
    Other,
}

impl<Text> Message<Text> {
    pub fn with_text<Other>(&self, text: Other) -> Message<Other> {
        let (calls, result_of) = (self.calls.clone(), self.result_of.clone());
        Message { role: self.role, text, has_other_content: self.has_other_content, calls, result_of }
    }
}
