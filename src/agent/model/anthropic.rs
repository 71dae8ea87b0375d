//! Anthropic's Messages.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{ChatRequest, Message, ModelAnswer, ToolCall, ToolOffer, Utterance, WireFormat};
use super::{event_stream, refusal};
use crate::agent::web::{self, Response};
use crate::protocol::JsonObject;
use crate::protocol::requests::Role;
use crate::protocol::samples::MODEL;

pub struct Anthropic;

#[derive(Deserialize)]
struct Request {
    #[serde(default)]
    model: String,
    /// Required here, which tells this format from others that have `messages`.
    #[serde(rename = "max_tokens")]
    _max_tokens: u64,
    system: Option<Content>,
    messages: Vec<WireMessage>,
    tools: Option<Vec<WireTool>>,
    stream: Option<bool>,
}

#[derive(Deserialize)]
struct WireMessage {
    role: Role,
    content: Content,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    ToolUse {
        id: String,
    },
    ToolResult {
        tool_use_id: String,
        content: Option<Content>,
    },
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireTool {
    name: String,
    description: Value,
    input_schema: Option<Value>,
}

/// Each result of a tool becomes a message of its own, as in the other formats.
fn messages(role: Role, content: Content) -> Vec<Message> {
    let blocks = match content {
        Content::Text(text) => vec![Block::Text { text }],
        Content::Blocks(blocks) => blocks,
    };
    let (mut all, mut own, mut texts) = (Vec::new(), Message { role, ..Message::default() }, Vec::new());
    for block in blocks {
        match block {
            Block::Text { text } => texts.push(text),
            Block::ToolUse { id } => own.calls.push(id),
            Block::ToolResult { tool_use_id, content } => {
                let text = content
                    .into_iter()
                    .flat_map(|content| messages(Role::Tool, content))
                    .map(|part| part.text)
                    .join("\n");
                all.push(Message { role: Role::Tool, text, result_of: Some(tool_use_id), ..Message::default() });
            }
            Block::Other => own.has_other_content = true,
        }
    }
    if all.is_empty() || !texts.is_empty() {
        all.push(Message { text: texts.join("\n"), ..own });
    }
    all
}

impl WireFormat for Anthropic {
    fn read(&self, path: &str, body: &JsonObject) -> Option<ChatRequest> {
        if !path.ends_with("/messages") && !body.contains_key("anthropic_version") {
            return None;
        }
        let request = Request::deserialize(body).ok()?;
        let system = request.system.into_iter().flat_map(|content| messages(Role::System, content));
        let offer = |tool: WireTool| ToolOffer {
            name: tool.name,
            description: tool.description,
            parameters: tool.input_schema,
        };
        Some(ChatRequest {
            model: request.model,
            messages: system
                .chain(request.messages.into_iter().flat_map(|message| messages(message.role, message.content)))
                .collect(),
            tools: request.tools.into_iter().flatten().map(offer).collect(),
            streams: request.stream == Some(true),
            ..ChatRequest::default()
        })
    }

    fn write(&self, ModelAnswer { utterance, input_tokens }: ModelAnswer, streams: bool) -> Option<Response> {
        let (blocks, reason) = match utterance {
            Utterance::Text(text) => (vec![text_block(&text)], Some("end_turn")),
            Utterance::Calls(calls) => (calls.into_iter().map(call_block).collect(), Some("tool_use")),
            Utterance::Unfinished(text) => (vec![text_block(&text)], None),
            Utterance::Error(status) => return refusal::with_status(status),
        };
        let usage = json!({ "input_tokens": input_tokens, "output_tokens": 1 });
        let message = |content: Vec<&Value>, reason: Option<&str>| {
            json!({
                "id": "msg_lab", "type": "message", "role": "assistant", "model": MODEL,
                "content": content, "stop_reason": reason, "stop_sequence": null, "usage": usage,
            })
        };
        if !streams {
            return web::response(
                200,
                "application/json",
                message(blocks.iter().map(|block| &block.whole).collect(), reason).to_string(),
            );
        }
        let mut events = vec![json!({ "type": "message_start", "message": message(Vec::new(), None) })];
        for (index, block) in blocks.iter().enumerate() {
            events.push(json!({ "type": "content_block_start", "index": index, "content_block": block.start }));
            events.push(json!({ "type": "content_block_delta", "index": index, "delta": block.delta }));
            events.extend(reason.map(|_| json!({ "type": "content_block_stop", "index": index })));
        }
        if reason.is_some() {
            events.push(json!({ "type": "message_delta", "delta": { "stop_reason": reason, "stop_sequence": null }, "usage": usage }));
            events.push(json!({ "type": "message_stop" }));
        }
        event_stream::respond(events.iter().map(event_stream::named), reason.is_some())
    }
}

/// A block of an answer: as it is sent whole, and as it is streamed.
struct Written {
    whole: Value,
    start: Value,
    delta: Value,
}

fn text_block(text: &str) -> Written {
    let block = |text: &str| json!({ "type": "text", "text": text });
    Written { whole: block(text), start: block(""), delta: json!({ "type": "text_delta", "text": text }) }
}

fn call_block(ToolCall { id, name, arguments }: ToolCall) -> Written {
    let block = |input: &Value| json!({ "type": "tool_use", "id": id, "name": name, "input": input });
    let delta = json!({ "type": "input_json_delta", "partial_json": arguments.to_string() });
    Written { whole: block(&arguments), start: block(&json!({})), delta }
}
