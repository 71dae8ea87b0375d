//! OpenAI's Responses.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{ChatRequest, Message, ModelAnswer, ToolCall, ToolOffer, Utterance, WireFormat};
use super::{event_stream, refusal};
use crate::agent::web::{self, Response};
use crate::protocol::JsonObject;
use crate::protocol::requests::Role;
use crate::protocol::samples::MODEL;

pub struct OpenAiResponses;

#[derive(Deserialize)]
struct Request {
    #[serde(default)]
    model: String,
    instructions: Option<String>,
    input: Input,
    tools: Option<Vec<ToolOffer>>,
    stream: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Input {
    Text(String),
    Items(Vec<Item>),
}

/// A message, a call or a call's result.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Item {
    role: Role,
    content: Value,
    call_id: Option<String>,
    output: Option<Value>,
}

fn message(role: Role, content: &Value) -> Message {
    let parts = content.as_array().map_or(&[][..], Vec::as_slice);
    Message {
        role,
        text: content.as_str().into_iter().chain(parts.iter().filter_map(|part| part["text"].as_str())).join("\n"),
        has_other_content: parts.iter().any(|part| !part["text"].is_string()),
        ..Message::default()
    }
}

impl From<Item> for Message {
    fn from(item: Item) -> Message {
        match (item.call_id, item.output) {
            (Some(id), Some(output)) => Message { result_of: Some(id), ..message(Role::Tool, &output) },
            (Some(id), None) => Message { role: Role::Assistant, calls: vec![id], ..Message::default() },
            (None, _) => message(item.role, &item.content),
        }
    }
}

impl WireFormat for OpenAiResponses {
    fn read(&self, path: &str, body: &JsonObject) -> Option<ChatRequest> {
        if !path.ends_with("/responses") {
            return None;
        }
        let request = Request::deserialize(body).ok()?;
        let mut messages = Vec::from_iter(request.instructions.map(|text| message(Role::System, &text.into())));
        match request.input {
            Input::Text(text) => messages.push(message(Role::User, &text.into())),
            Input::Items(items) => messages.extend(items.into_iter().map(Message::from)),
        }
        let (tools, streams) = (request.tools.unwrap_or_default(), request.stream == Some(true));
        Some(ChatRequest { model: request.model, messages, tools, streams, ..ChatRequest::default() })
    }

    fn write(&self, ModelAnswer { utterance, input_tokens }: ModelAnswer, streams: bool) -> Option<Response> {
        let (items, ends) = match utterance {
            Utterance::Text(text) => (vec![text_item(&text)], true),
            Utterance::Calls(calls) => (calls.into_iter().map(call_item).collect(), true),
            Utterance::Unfinished(text) => (vec![text_item(&text)], false),
            Utterance::Error(status) => return refusal::with_status(status),
        };
        let response = |status: &str, output: Vec<&Value>| json!({ "id": "resp_lab", "object": "response", "created_at": 0, "model": MODEL, "status": status, "output": output });
        let mut whole = response("completed", items.iter().map(|item| &item.whole).collect());
        whole["usage"] = json!({
            "input_tokens": input_tokens, "input_tokens_details": { "cached_tokens": 0 },
            "output_tokens": 1, "output_tokens_details": { "reasoning_tokens": 0 }, "total_tokens": input_tokens + 1,
        });
        if !streams {
            return web::response(200, "application/json", whole.to_string());
        }
        let mut events = vec![json!({ "type": "response.created", "response": response("in_progress", Vec::new()) })];
        for (index, item) in items.iter().enumerate() {
            events.push(json!({ "type": "response.output_item.added", "output_index": index, "item": item.start }));
            for step in item.opening.iter().chain(item.closing.iter().filter(|_| ends)) {
                let mut event = step.clone();
                (event["output_index"], event["item_id"]) = (index.into(), item.whole["id"].clone());
                events.push(event);
            }
            events.extend(
                ends.then(|| json!({ "type": "response.output_item.done", "output_index": index, "item": item.whole })),
            );
        }
        events.extend(ends.then(|| json!({ "type": "response.completed", "response": whole })));
        for (number, event) in events.iter_mut().enumerate() {
            event["sequence_number"] = number.into();
        }
        event_stream::respond(events.iter().map(event_stream::named), ends)
    }
}

/// An item of an answer: as it is sent whole, and as it is streamed.
struct Written {
    whole: Value,
    start: Value,
    /// The events up to its text, and those that end it.
    opening: Vec<Value>,
    closing: Vec<Value>,
}

fn text_item(text: &str) -> Written {
    let item = |status: &str, content: Value| json!({ "type": "message", "id": "msg_lab", "role": "assistant", "status": status, "content": content });
    let part = |text: &str| json!({ "type": "output_text", "text": text, "annotations": [] });
    Written {
        whole: item("completed", json!([part(text)])),
        start: item("in_progress", json!([])),
        opening: vec![
            json!({ "type": "response.content_part.added", "content_index": 0, "part": part("") }),
            json!({ "type": "response.output_text.delta", "content_index": 0, "delta": text }),
        ],
        closing: vec![
            json!({ "type": "response.output_text.done", "content_index": 0, "text": text }),
            json!({ "type": "response.content_part.done", "content_index": 0, "part": part(text) }),
        ],
    }
}

fn call_item(ToolCall { id, name, arguments }: ToolCall) -> Written {
    let item = |status: &str, arguments: &str| json!({ "type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name, "status": status, "arguments": arguments });
    let delta = arguments.to_string();
    Written {
        whole: item("completed", &delta),
        start: item("in_progress", ""),
        opening: vec![json!({ "type": "response.function_call_arguments.delta", "delta": delta })],
        closing: vec![json!({ "type": "response.function_call_arguments.done", "arguments": delta })],
    }
}
