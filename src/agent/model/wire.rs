//! A request to a model and its answer, apart from how either is written on the wire.

use serde_json::Value;

use crate::agent::web::Response;
use crate::protocol::JsonObject;
pub use crate::protocol::requests::{Label, Message, ToolOffer};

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
    /// The values of its headers, if it went to the lab's own model and not to a vendor's stand-in.
    pub headers: Option<String>,
    /// Every string in the request.
    pub text: String,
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
    pub fn offers(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.name == name)
    }
}
