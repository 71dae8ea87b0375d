//! On a steady rig, notes what a request holds beside the conversation, which has an event of its own.

use serde_json::{Value, json};

use super::wire::ChatRequest;
use crate::agent::journal::Journal;
use crate::agent::web::Request;
use crate::protocol::JsonObject;
use crate::protocol::event::Event;
use crate::protocol::requests::Envelope;
use crate::{pattern, text};

/// In any wire format.
const CONVERSATION: [&str; 7] =
    ["messages", "contents", "input", "tools", "system", "systemInstruction", "instructions"];
/// These say how a request travels.
const TRANSPORT: [&str; 8] = [
    "b3",
    "traceparent",
    "host",
    "content-length",
    "connection",
    "accept-encoding",
    "transfer-encoding",
    "x-lab-request",
];
const LONGEST_BODY: usize = 64 << 10;

/// `vendor` is the host that it went to, unless that is the lab's own model.
pub fn note(journal: &Journal, request: &Request, vendor: Option<&str>, chat: Option<&ChatRequest>) {
    if !journal.lock().is_steady {
        return;
    }
    let headers: JsonObject = (request.headers().iter())
        .filter(|(name, _)| !TRANSPORT.contains(&name.as_str()))
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
        .collect();
    let is_form = headers.get("content-type").and_then(Value::as_str).is_some_and(|kind| kind.contains("urlencoded"));
    let mut body = crate::agent::json::parse(request.body()).unwrap_or_else(|_| match is_form {
        true => fields(request.body()),
        false => text::clip(&String::from_utf8_lossy(request.body()), LONGEST_BODY).into(),
    });
    let mut attachments = Vec::new();
    if let Some(chat) = chat {
        remove_conversation(&mut body);
        let data =
            chat.text.lines().filter_map(|line| pattern!("^data:([^;,]{1,80});base64,").captures(line).zip(Some(line)));
        attachments.extend(data.map(|(found, line)| format!("{} of {} kB", &found[1], line.len() / 4 * 3 / 1000)));
    }
    let query = fields(request.uri().query().unwrap_or_default().as_bytes());
    journal.note(Event::Envelope(Envelope {
        to: vendor.map(|host| text::clip(&format!("{} {host}{}", request.method(), request.uri().path()), 400)),
        purpose: chat.map(|chat| chat.label.purpose).unwrap_or_default(),
        parts: json!({ "headers": headers, "query": query, "body": body, "attachments": attachments }),
    }));
}

fn fields(form: &[u8]) -> Value {
    form_urlencoded::parse(form).collect()
}

fn remove_conversation(body: &mut Value) {
    if let Value::Object(members) = body {
        members.retain(|name, _| !CONVERSATION.contains(&name.as_str()));
        members.values_mut().for_each(remove_conversation);
    }
}
