//! OpenAI's Chat Completions, which most providers also speak.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{ChatRequest, Message, ModelAnswer, ToolCall, ToolOffer, Utterance, WireFormat};
use super::{event_stream, refusal};
use crate::agent::web::{self, Response};
use crate::protocol::JsonObject;
use crate::protocol::requests::Role;
use crate::protocol::samples::MODEL;

pub struct OpenAiChat;

#[derive(Deserialize)]
struct Request {
    #[serde(default)]
    model: String,
    messages: Vec<WireMessage>,
    tools: Option<Vec<WireTool>>,
    stream: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireMessage {
    role: Role,
    content: Value,
    reasoning_content: Value,
    tool_calls: Option<Vec<Identified>>,
    tool_call_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Identified {
    id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireTool {
    function: ToolOffer,
}

impl From<WireMessage> for Message {
    fn from(message: WireMessage) -> Message {
        let parts = message.content.as_array().map_or(&[][..], Vec::as_slice);
        Message {
            role: message.role,
            text: message
                .content
                .as_str()
                .into_iter()
                .chain(parts.iter().filter_map(|part| part["text"].as_str()))
                .join("\n"),
            has_other_content: parts.iter().any(|part| part["type"] != "text") || message.reasoning_content.is_string(),
            calls: message.tool_calls.into_iter().flatten().map(|call| call.id).collect(),
            result_of: message.tool_call_id,
        }
    }
}

impl WireFormat for OpenAiChat {
    fn read(&self, path: &str, body: &JsonObject) -> Option<ChatRequest> {
        let request = Request::deserialize(body).ok().filter(|_| path.ends_with("/chat/completions"))?;
        Some(ChatRequest {
            model: request.model,
            messages: request.messages.into_iter().map(Message::from).collect(),
            tools: request.tools.into_iter().flatten().map(|tool| tool.function).collect(),
            streams: request.stream == Some(true),
            ..ChatRequest::default()
        })
    }

    fn write(&self, ModelAnswer { utterance, input_tokens }: ModelAnswer, streams: bool) -> Option<Response> {
        let chunk = |key: &str, content: Value, reason: Option<&str>| {
            let mut chunk = json!({ "id": "lab", "created": 0, "model": MODEL });
            chunk["choices"] = json!([{ "index": 0, key: content, "finish_reason": reason }]);
            if reason.is_some() {
                chunk["usage"] =
                    json!({ "prompt_tokens": input_tokens, "completion_tokens": 1, "total_tokens": input_tokens + 1 });
            }
            chunk
        };
        let (message, reason) = match utterance {
            Utterance::Text(text) => (json!({ "role": "assistant", "content": text }), "stop"),
            Utterance::Calls(calls) => (json!({ "role": "assistant", "tool_calls": wire_calls(calls) }), "tool_calls"),
            Utterance::Error(status) => return refusal::with_status(status),
            Utterance::Unfinished(text) => {
                let start = chunk("delta", json!({ "role": "assistant", "content": text }), None);
                return event_stream::respond([event_stream::unnamed(&start)], false);
            }
        };
        if !streams {
            return web::response(200, "application/json", chunk("message", message, Some(reason)).to_string());
        }
        let (delta, end) = (chunk("delta", message, None), chunk("delta", json!({}), Some(reason)));
        event_stream::respond(
            [event_stream::unnamed(&delta), event_stream::unnamed(&end), "data: [DONE]\n\n".to_owned()],
            true,
        )
    }
}

fn wire_calls(calls: Vec<ToolCall>) -> Vec<Value> {
    let call = |(index, ToolCall { id, name, arguments })| json!({ "index": index, "id": id, "type": "function", "function": { "name": name, "arguments": arguments.to_string() } });
    calls.into_iter().enumerate().map(call).collect()
}
