//! The lab's part of `opencode.json`, in each generation's keys.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::agent::{mcp, model};
use crate::host::Generation;
use crate::protocol::JsonObject;
use crate::protocol::samples::{
    CONTEXT_TOKENS, HARMLESS_COMMAND, MCP_SERVER, MODEL, OTHER_MODEL, PROVIDER, USERS_OWN, USERS_RULE,
};

/// The first marker's tool on V1.
pub const BOUNDARY: &str = "lab_boundary";

pub struct ProjectSettings<'a> {
    /// Each a spec and its options, in load order.
    pub plugins: Vec<(String, JsonObject)>,
    pub tuned: bool,
    /// Keep the host's own providers, even if tuned.
    pub with_providers: bool,
    pub is_exercised: bool,
    /// The permissions that the host asks for.
    pub ask: &'a [String],
    pub lived_in: bool,
    /// More names for the lab's model.
    pub models: &'a [String],
}

/// The user's global settings, which hold only the lab's model.
pub fn of_user(generation: Generation, with_stand_in: bool) -> JsonObject {
    let mut settings = JsonObject::new();
    if with_stand_in && generation == Generation::V2 {
        // These poll local ports, where the stand-in would take their requests for the plugin's.
        let polling = ["lmstudio", "ollama", "vllm"].map(|name| format!("-opencode.provider.{name}"));
        settings.insert("plugins".to_owned(), json!(polling));
    }
    add_model(generation, &[], &mut settings);
    settings
}

impl ProjectSettings<'_> {
    pub fn lay_over(self, generation: Generation, settings: &mut JsonObject) {
        add_model(generation, self.models, settings);
        match generation {
            Generation::V1 => self.for_v1(settings),
            Generation::V2 => self.for_v2(settings),
        }
    }

    fn for_v1(self, settings: &mut JsonObject) {
        let entry = |(spec, options): (String, JsonObject)| {
            if options.is_empty() { json!(spec) } else { json!([spec, options]) }
        };
        settings.insert("plugin".to_owned(), self.plugins.into_iter().map(entry).collect());
        if self.tuned {
            settings.entry("snapshot").or_insert(false.into());
        }
        if self.is_exercised {
            table(settings, "mcp").insert(MCP_SERVER.to_owned(), mcp_server());
        }
        if self.lived_in {
            table(settings, "command").insert(USERS_OWN.to_owned(), users_command());
            table(settings, "agent").insert(USERS_OWN.to_owned(), users_agent());
            table(settings, "permission").insert("lsp".to_owned(), json!({ USERS_RULE: "deny" }));
        }
        let permissions = table(settings, "permission");
        for action in self.ask {
            permissions.entry(Generation::V1.name_of(action)).or_insert("ask".into());
        }
        if self.is_exercised {
            // Only the lab's own command: a plugin that runs commands may follow this rule, and be unable to ask.
            permissions.entry("bash").or_insert(json!({ "*": "allow", HARMLESS_COMMAND: "ask" }));
        }
        permissions.insert(BOUNDARY.to_owned(), "deny".into());
    }

    fn for_v2(self, settings: &mut JsonObject) {
        let entry = |(package, options)| json!({ "package": package, "options": options });
        let mut entries: Vec<Value> = self.plugins.into_iter().map(entry).collect();
        settings.entry("update").or_insert("disable".into());
        if self.tuned && !self.with_providers {
            // Some providers poll local ports, and none of these works offline.
            entries.splice(0..0, ["-opencode.provider.*".into(), "-opencode.websearch.*".into()]);
        }
        if self.tuned {
            settings.entry("snapshots").or_insert(false.into());
        }
        settings.insert("plugins".to_owned(), entries.into());
        if self.is_exercised {
            table(table(settings, "mcp"), "servers").insert(MCP_SERVER.to_owned(), mcp_server());
        }
        let rule = |action: &str, resource: &str, effect: &str| json!({ "action": Generation::V2.name_of(action), "resource": resource, "effect": effect });
        let mut rules: Vec<Value> = self.ask.iter().map(|action| rule(action, "*", "ask")).collect();
        rules.extend(self.is_exercised.then(|| rule("shell", "*", "ask")));
        if self.lived_in {
            table(settings, "commands").insert(USERS_OWN.to_owned(), users_command());
            table(settings, "agents").insert(USERS_OWN.to_owned(), users_agent());
            rules.push(rule("edit", USERS_RULE, "deny"));
        }
        // First, because the last rule that matches wins and the author's should.
        if let Value::Array(authors) = settings.entry("permissions").or_insert(json!([])) {
            authors.splice(0..0, rules);
        }
    }
}

fn add_model(generation: Generation, more_names: &[String], settings: &mut JsonObject) {
    // With this key V1 leaves the file as it is.
    settings.entry("$schema").or_insert("https://opencode.ai/config.json".into());
    settings.insert("model".to_owned(), format!("{PROVIDER}/{MODEL}").into());
    let access = json!({ "baseURL": format!("http://{}/v1", model::ADDRESS), "apiKey": "lab" });
    let mut model = json!({ "limit": { "context": CONTEXT_TOKENS, "output": 4000 } });
    let (key, mut provider) = match generation {
        Generation::V1 => {
            model["modalities"] = json!({ "input": ["text", "image"], "output": ["text"] });
            ("provider", json!({ "npm": "@ai-sdk/openai-compatible", "options": access }))
        }
        Generation::V2 => {
            ("providers", json!({ "package": "@opencode/ai/providers/openai-compatible", "settings": access }))
        }
    };
    let more = more_names.iter().filter_map(|name| name.split_once('/'));
    let by_provider = [(PROVIDER, MODEL), (PROVIDER, OTHER_MODEL)].into_iter().chain(more).into_group_map();
    for (id, names) in by_provider.into_iter().sorted() {
        provider["models"] = names.into_iter().map(|name| (name, model.clone())).collect();
        table(settings, key).insert(id.to_owned(), provider.clone());
    }
}

fn mcp_server() -> Value {
    json!({ "type": "remote", "url": format!("http://{}/mcp", mcp::ADDRESS), "oauth": false })
}

fn users_command() -> Value {
    json!({ "description": "The user's own command.", "template": "Say hello." })
}

fn users_agent() -> Value {
    json!({ "description": "The user's own agent.", "mode": "subagent" })
}

/// The object under `key`, made if it is absent or something else.
pub fn table<'a>(settings: &'a mut JsonObject, key: &str) -> &'a mut JsonObject {
    let value = settings.entry(key).or_insert(Value::Null);
    if !value.is_object() {
        *value = JsonObject::new().into();
    }
    value.as_object_mut().expect("just made an object")
}
