//! Reads what `opencode export` of V1 and `opencode session export` of V2 write, into one form.

use base64::Engine;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::privacy;
use crate::generation::Generation;
use crate::protocol::JsonObject;

const NO_EXPORT: &str = "it is not what `opencode export` or `opencode session export` writes";

pub struct Session {
    pub generation: Generation,
    pub entries: Vec<Entry>,
}

pub enum Entry {
    Prompt {
        text: String,
        files: Vec<Attached>,
    },
    Answer(Answer),
    Compaction,
    /// A message of this kind, for which a scenario has no step.
    Other(String),
}

pub struct Attached {
    pub name: String,
    /// Unset if the export does not hold it, or if it is no text.
    pub text: Option<String>,
}

pub struct Answer {
    pub agent: String,
    /// As `PROVIDER/MODEL`.
    pub model: String,
    pub text: String,
    pub calls: Vec<Call>,
    pub failure: Option<Failure>,
}

pub enum Failure {
    Aborted,
    Status(u16),
    Other(String),
}

pub struct Call {
    pub tool: String,
    pub input: JsonObject,
    /// Its result or its error. Unset if it never ended.
    pub outcome: Option<Result<String, String>>,
}

/// The two generations' keys do not clash, so one type has both.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    /// V1 has these two.
    info: Option<Box<Message>>,
    parts: Vec<Part>,
    #[serde(rename = "type", alias = "role")]
    kind: String,
    text: Option<String>,
    files: Vec<Part>,
    content: Vec<Part>,
    agent: String,
    model: Option<Model>,
    #[serde(rename = "providerID")]
    provider: String,
    #[serde(rename = "modelID")]
    model_id: String,
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Model {
    #[serde(rename = "providerID")]
    provider: String,
    id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part {
    #[serde(rename = "type")]
    kind: String,
    text: String,
    synthetic: bool,
    ignored: bool,
    /// Of a tool or a file.
    #[serde(alias = "tool", alias = "filename")]
    name: Option<String>,
    #[serde(alias = "url")]
    data: String,
    state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    status: String,
    /// A text while the model is still writing it.
    input: Value,
    output: String,
    content: Vec<Part>,
    error: Value,
    metadata: Value,
}

/// One that the code of V2's `execute` has made.
#[derive(Deserialize)]
struct InnerCall {
    tool: String,
    status: String,
    #[serde(default)]
    input: JsonObject,
}

/// With credentials and the user's paths masked. The error says why it is no export.
pub fn parse(text: &str) -> Result<Session, String> {
    // V1 says this on its standard error, which users often save too.
    let text = crate::pattern!(r"^\u{feff}?(Exporting session: \w+\s*)?").replace(text, "");
    let parsed = jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default());
    let parsed = parsed.map_err(|error| format!("it is not JSON, or was cut short: {error}"))?;
    let mut whole = Value::from(parsed.value.ok_or("the file is empty")?);
    let info = &whole["info"];
    let (generation, directory) = match (info["directory"].as_str(), info["location"]["directory"].as_str()) {
        (Some(directory), _) => (Generation::V1, directory.to_owned()),
        (_, Some(directory)) => (Generation::V2, directory.to_owned()),
        _ => return Err(NO_EXPORT.to_owned()),
    };
    if directory.starts_with("[redacted") {
        return Err("it was exported with --sanitize, which removes every prompt and call".to_owned());
    }
    let mask = privacy::Mask::new(&directory);
    mask.apply("", &mut whole["messages"]);
    let messages: Vec<Message> =
        serde_json::from_value(whole["messages"].take()).map_err(|error| format!("{NO_EXPORT}: {error}"))?;
    Ok(Session { generation, entries: messages.into_iter().filter_map(|message| entry(message, &mask)).collect() })
}

fn texts(parts: &[Part]) -> String {
    let own = parts.iter().filter(|part| part.kind == "text" && !part.synthetic && !part.ignored);
    own.map(|part| &part.text).join("\n")
}

fn entry(mut message: Message, mask: &privacy::Mask) -> Option<Entry> {
    if let Some(info) = message.info.take() {
        let (files, content) = message.parts.into_iter().partition(|part| part.kind == "file");
        message = Message { files, content, ..*info };
    }
    let text = message.text.unwrap_or_else(|| texts(&message.content));
    Some(match message.kind.as_str() {
        "user" if message.content.iter().any(|part| part.kind == "compaction") => Entry::Compaction,
        "user" if text.is_empty() => Entry::Other("prompts that OpenCode or a plugin made".to_owned()),
        "user" => Entry::Prompt { text, files: message.files.iter().map(|file| attached(file, mask)).collect() },
        // That is V1's summary, which the step for the compaction asks for again.
        "assistant" if message.agent == "compaction" => return None,
        "assistant" => {
            let Model { provider, id } =
                message.model.unwrap_or(Model { provider: message.provider, id: message.model_id });
            let calls = message.content.into_iter().filter(|part| part.kind == "tool").flat_map(calls).collect();
            let (model, failure) = (format!("{provider}/{id}"), failure(&message.error));
            Entry::Answer(Answer { agent: message.agent, model, text, calls, failure })
        }
        "compaction" => Entry::Compaction,
        kind if kind == "idle" || kind.ends_with("-switched") => return None,
        kind => Entry::Other(format!("messages of the kind `{kind}`")),
    })
}

fn attached(file: &Part, mask: &privacy::Mask) -> Attached {
    let encoded = file.data.split_once(";base64,").map_or(file.data.as_str(), |(_, encoded)| encoded);
    let bytes = base64::prelude::BASE64_STANDARD.decode(encoded).ok().filter(|bytes| !bytes.is_empty());
    let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok()).map(|text| mask.text(&text));
    Attached { name: file.name.clone().unwrap_or_default(), text }
}

fn said(error: &Value) -> String {
    [error, &error["message"], &error["data"]["message"]]
        .into_iter()
        .find_map(Value::as_str)
        .unwrap_or_default()
        .to_owned()
}

fn failure(error: &Value) -> Option<Failure> {
    let status = error["status"].as_u64().or(error["data"]["statusCode"].as_u64());
    match status.filter(|status| (400..600).contains(status)) {
        _ if error.is_null() => None,
        _ if error["type"] == "aborted" || error["name"] == "MessageAbortedError" => Some(Failure::Aborted),
        Some(status) => Some(Failure::Status(status as u16)),
        None => Some(Failure::Other(said(error))),
    }
}

/// `execute` reports no error of the tools that its code calls, so those are taken in its place.
fn calls(Part { name, state, .. }: Part) -> Vec<Call> {
    let (tool, result) = (name.unwrap_or_default(), state.output + &texts(&state.content));
    let call = |tool: &str, status: &str, input, error| {
        let outcome =
            [("completed", Ok(result.clone())), ("error", Err(error))].into_iter().find(|(end, _)| *end == status);
        Call { tool: tool.to_owned(), input, outcome: outcome.map(|(_, outcome)| outcome) }
    };
    match Vec::<InnerCall>::deserialize(&state.metadata["toolCalls"]) {
        Ok(inner) if tool == "execute" && !inner.is_empty() => {
            let of_inner = |it: InnerCall| {
                call(it.tool.rsplit('.').next().unwrap_or_default(), &it.status, it.input, result.clone())
            };
            inner.into_iter().map(of_inner).collect()
        }
        _ => vec![call(&tool, &state.status, state.input.as_object().cloned().unwrap_or_default(), said(&state.error))],
    }
}
