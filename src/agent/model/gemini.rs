//! Gemini's `generateContent`.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{ChatRequest, Message, ModelAnswer, ToolCall, ToolOffer, Utterance, WireFormat};
use super::{event_stream, refusal};
use crate::agent::web::{self, Response};
use crate::pattern;
use crate::protocol::JsonObject;
use crate::protocol::requests::Role;
use crate::protocol::samples::MODEL;

pub enum Gemini {
    Plain,
    /// As gateways have it: the request under `request`, and each answer under `response`.
    Enveloped,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    contents: Vec<Content>,
    #[serde(alias = "system_instruction")]
    system_instruction: Option<Content>,
    tools: Option<Vec<Tools>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Content {
    role: String,
    parts: Vec<Part>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Part {
    text: Option<String>,
    function_call: Option<Function>,
    function_response: Option<Function>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Function {
    /// Older models have none, and match a result to its call by name.
    id: Option<String>,
    name: String,
    response: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tools {
    function_declarations: Vec<ToolOffer>,
}

/// Each result of a tool becomes a message of its own, as in the other formats.
fn messages(role: Role, parts: Vec<Part>) -> Vec<Message> {
    let text = parts.iter().filter_map(|part| part.text.as_ref()).join("\n");
    let (mut all, mut own) = (Vec::new(), Message { role, text, ..Message::default() });
    for part in parts {
        if let Some(call) = part.function_call {
            own.calls.push(call.id.unwrap_or(call.name));
        } else if let Some(Function { id, name, response }) = part.function_response {
            all.push(Message {
                role: Role::Tool,
                text: response.to_string(),
                result_of: id.or(Some(name)),
                ..Message::default()
            });
        } else {
            own.has_other_content |= part.text.is_none();
        }
    }
    if all.is_empty() || !own.text.is_empty() {
        all.push(own);
    }
    all
}

impl WireFormat for Gemini {
    fn read(&self, path: &str, body: &JsonObject) -> Option<ChatRequest> {
        let named = pattern!(r"([^/:]*):(streamG|g)enerateContent$").captures(path)?;
        let request = match self {
            Gemini::Plain => Request::deserialize(body).ok()?,
            Gemini::Enveloped => Request::deserialize(body.get("request")?).ok()?,
        };
        let system = request.system_instruction.into_iter().flat_map(|content| messages(Role::System, content.parts));
        let said = |content: Content| {
            messages(if content.role == "model" { Role::Assistant } else { Role::User }, content.parts)
        };
        Some(ChatRequest {
            model: body.get("model").and_then(Value::as_str).unwrap_or(&named[1]).to_owned(),
            messages: system.chain(request.contents.into_iter().flat_map(said)).collect(),
            tools: request.tools.into_iter().flatten().flat_map(|tools| tools.function_declarations).collect(),
            streams: &named[2] == "streamG",
            ..ChatRequest::default()
        })
    }

    fn write(&self, ModelAnswer { utterance, input_tokens }: ModelAnswer, streams: bool) -> Option<Response> {
        let call =
            |ToolCall { id, name, arguments }| json!({ "functionCall": { "id": id, "name": name, "args": arguments } });
        let (parts, ends) = match utterance {
            Utterance::Text(text) => (json!([{ "text": text }]), true),
            Utterance::Calls(calls) => (calls.into_iter().map(call).collect(), true),
            Utterance::Unfinished(text) => (json!([{ "text": text }]), false),
            Utterance::Error(status) => return refusal::with_status(status),
        };
        let mut answer = json!({
            "candidates": [{ "index": 0, "content": { "role": "model", "parts": parts } }],
            "usageMetadata": { "promptTokenCount": input_tokens, "candidatesTokenCount": 1, "totalTokenCount": input_tokens + 1 },
            "modelVersion": MODEL,
        });
        if ends {
            answer["candidates"][0]["finishReason"] = "STOP".into();
        }
        if matches!(self, Gemini::Enveloped) {
            answer = json!({ "response": answer });
        }
        if streams {
            event_stream::respond([event_stream::unnamed(&answer)], ends)
        } else {
            web::response(200, "application/json", answer.to_string())
        }
    }
}
