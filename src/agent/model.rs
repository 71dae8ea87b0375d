//! The loopback model: an OpenAI-compatible endpoint that records what it is sent and says what it is told to.

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::sync::Mutex;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::stream;
use super::web::{self, Handler, Request, Response};
use crate::protocol::observation::{ModelSeen, Tool};
use crate::protocol::trial::{SAMPLE_PROMPT, SAMPLE_SECRET};
use crate::protocol::{Help, JsonObject};

/// Below the ephemeral range, so no socket of the host's takes it.
pub const ADDRESS: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 29400));
/// Fits a title, and has the heading without which the host rejects a summary.
const UNSCRIPTED: &str = "## Objective\n- OK";
const MOST_KEPT_BYTES: usize = 32 << 20;

pub enum Utterance {
    Text(String),
    Calls(Vec<ToolCall>),
}

pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct ChatRequest {
    messages: Vec<Message>,
    tools: Vec<OfferedTool>,
    stream: bool,
    /// Every string in the request.
    #[serde(skip)]
    pub text: String,
}

#[derive(Clone, Deserialize)]
struct Message {
    role: String,
    tool_call_id: Option<String>,
}

#[derive(Clone, Deserialize)]
struct OfferedTool {
    function: Function,
}

#[derive(Clone, Deserialize)]
struct Function {
    name: String,
    parameters: Option<Value>,
}

impl ChatRequest {
    pub fn direct_tools(&self) -> impl Iterator<Item = Tool> {
        self.tools.iter().map(|it| Tool {
            id: it.function.name.clone(),
            code_path: Vec::new(),
            schema: it.function.parameters.clone(),
        })
    }

    pub fn offers(&self, name: &str) -> bool {
        self.tools.iter().any(|it| it.function.name == name)
    }

    pub fn has_result_of(&self, call_id: &str) -> bool {
        self.messages.iter().any(|it| it.tool_call_id.as_deref() == Some(call_id))
    }

    /// Titles and the like are asked for without tools.
    pub fn has_tools(&self) -> bool {
        !self.tools.is_empty()
    }
}

/// Is given each request; dropping the sender leaves the answer to the model.
pub type Director = Box<dyn Fn(ChatRequest, oneshot::Sender<Utterance>) + Send>;

#[derive(Default)]
pub struct Model {
    pub director: Mutex<Option<Director>>,
    pub heard: Mutex<Heard>,
    /// Pass every request to the real provider.
    pub online: bool,
}

#[derive(Default)]
pub struct Heard {
    pub seen: ModelSeen,
    pub requests: Vec<ChatRequest>,
    /// More was sent than `requests` keeps.
    pub truncated: bool,
}

impl Heard {
    fn note(&mut self, request: &ChatRequest) {
        let seen = &mut self.seen;
        seen.requests += 1;
        seen.secret_sent |= request.text.contains(SAMPLE_SECRET);
        seen.prompt_sent |= request.text.contains(SAMPLE_PROMPT);
        seen.most_system_messages =
            seen.most_system_messages.max(request.messages.iter().filter(|it| it.role == "system").count());
        if seen.offered.is_empty() {
            seen.offered = request.direct_tools().map(|tool| tool.id).collect();
        }
        self.truncated |= self.requests.iter().map(|it| it.text.len()).sum::<usize>() > MOST_KEPT_BYTES;
        if !self.truncated {
            self.requests.push(request.clone());
        }
    }
}

impl Handler for Model {
    async fn handle(&self, request: Request) -> Option<Response> {
        let Ok(body) = super::json::parse::<JsonObject>(request.body()) else {
            return web::response(404, "application/json", "{}");
        };
        let mut chat = ChatRequest::deserialize(&body).unwrap_or_default();
        body.values().for_each(|value| gather_text(value, &mut chat.text));
        self.heard.lock().unwrap().note(&chat);
        if self.online {
            return match tokio::task::spawn_blocking(|| stream::ask(Help::Provider(body))).await.ok()? {
                Ok(reply) => web::response(reply.status, &reply.content_type, reply.body),
                Err(error) => web::response(
                    400,
                    "application/json",
                    json!({ "error": { "message": error.to_string() } }).to_string(),
                ),
            };
        }
        let (streams, (say, said)) = (chat.stream, oneshot::channel());
        match &*self.director.lock().unwrap() {
            Some(director) => director(chat, say),
            None => drop(say),
        }
        completion(said.await.unwrap_or_else(|_| Utterance::Text(UNSCRIPTED.to_owned())), streams)
    }

    fn missed(&self) {
        self.heard.lock().unwrap().truncated = true;
    }
}

fn gather_text(value: &Value, text: &mut String) {
    match value {
        Value::String(string) => *text += &format!("{string}\n"),
        Value::Array(items) => items.iter().for_each(|it| gather_text(it, text)),
        Value::Object(members) => members.values().for_each(|it| gather_text(it, text)),
        _ => {}
    }
}

fn completion(utterance: Utterance, streams: bool) -> Option<Response> {
    let (message, reason) = match utterance {
        Utterance::Text(text) => (json!({ "role": "assistant", "content": text }), "stop"),
        Utterance::Calls(calls) => {
            let call = |(index, ToolCall { id, name, arguments })| json!({ "index": index, "id": id, "type": "function", "function": { "name": name, "arguments": arguments.to_string() } });
            let calls: Vec<Value> = calls.into_iter().enumerate().map(call).collect();
            (json!({ "role": "assistant", "tool_calls": calls }), "tool_calls")
        }
    };
    let chunk = |key: &str, content: Value, reason: Option<&str>| json!({ "id": "lab", "created": 0, "model": "mock-1", "choices": [{ "index": 0, key: content, "finish_reason": reason }] });
    if !streams {
        return web::response(200, "application/json", chunk("message", message, Some(reason)).to_string());
    }
    let events = format!(
        "data: {}\n\ndata: {}\n\ndata: [DONE]\n\n",
        chunk("delta", message, None),
        chunk("delta", json!({}), Some(reason))
    );
    web::response(200, "text/event-stream", events)
}
