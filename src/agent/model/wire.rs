//! A request to a model and its answer, apart from how either is written on the wire.

use serde::Deserialize;
use serde_json::Value;

use crate::agent::web::Response;
use crate::protocol::JsonObject;
use crate::protocol::observation::Tool;
use crate::protocol::requests::{Purpose, Role};

/// One provider's way of writing requests and answers.
pub trait WireFormat: Sync {
    /// `None` unless the request has this format's shape.
    fn read(&self, path: &str, body: &JsonObject) -> Option<ChatRequest>;
    fn write(&self, answer: ModelAnswer, streams: bool) -> Option<Response>;
}

#[derive(Clone, Default)]
pub struct ChatRequest {
    pub model: String,
    pub messages: Vec<Message>,
    pub tools: Vec<ToolOffer>,
    pub streams: bool,
    pub label: Label,
    /// It went to the lab's own model, and not to a vendor's stand-in.
    pub is_for_lab: bool,
    /// The values of such a request's headers.
    pub headers: String,
    /// Every string in the request.
    pub text: String,
}

/// Whose a request is, as the lab's last marker says in a header.
#[derive(Clone, Default, Deserialize)]
pub struct Label {
    pub session: String,
    pub agent: String,
    pub purpose: Purpose,
}

#[derive(Clone, Default)]
pub struct Message {
    pub role: Role,
    pub text: String,
    pub has_other_content: bool,
    pub calls: Vec<String>,
    pub result_of: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct ToolOffer {
    pub name: String,
    pub description: Value,
    pub parameters: Option<Value>,
}

pub struct ModelAnswer {
    pub utterance: Utterance,
    /// What the provider says that the request cost.
    pub input_tokens: u64,
}

pub enum Utterance {
    Text(String),
    Calls(Vec<ToolCall>),
    /// The start of a text whose end never comes.
    Unfinished(String),
    /// An HTTP error of this status.
    Error(u16),
}

pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

impl From<Utterance> for ModelAnswer {
    fn from(utterance: Utterance) -> ModelAnswer {
        ModelAnswer { utterance, input_tokens: 1000 }
    }
}

impl ChatRequest {
    pub fn direct_tools(&self) -> impl Iterator<Item = Tool> {
        self.tools.iter().map(|tool| Tool {
            id: tool.name.clone(),
            code_path: Vec::new(),
            schema: tool.parameters.clone(),
        })
    }

    pub fn offers(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.name == name)
    }
}
