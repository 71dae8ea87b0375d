//! A list of models, under the keys of OpenAI, Anthropic and Gemini at once, since the request does not say whose it is.

use serde_json::{Value, json};

use crate::agent::web::Request;
use crate::protocol::paths::SAMPLE;
use crate::protocol::samples::CONTEXT_TOKENS;

pub fn reply(request: &Request) -> Option<Value> {
    if request.method() != "GET" || !request.uri().path().trim_end_matches('/').ends_with("/models") {
        return None;
    }
    // Real lists have ids with and without an owner.
    let ids = [format!("{SAMPLE}-chat"), format!("lab/{SAMPLE}-7b-instruct")];
    let in_data = |id: &String| json!({ "id": id, "object": "model", "type": "model", "created": 0, "owned_by": "lab", "name": id, "display_name": id, "context_length": CONTEXT_TOKENS });
    let in_models = |id: &String| json!({ "name": format!("models/{id}"), "displayName": id, "inputTokenLimit": CONTEXT_TOKENS, "supportedGenerationMethods": ["generateContent"] });
    Some(
        json!({ "object": "list", "has_more": false, "data": ids.each_ref().map(in_data), "models": ids.each_ref().map(in_models) }),
    )
}
