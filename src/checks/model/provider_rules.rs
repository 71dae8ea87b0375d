use itertools::Itertools;

use super::tool_schemas::fits_an_older_draft;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::generation::Facts;
use crate::pattern;
use crate::protocol::requests::Role;
use crate::trace::motive::Depth;
use crate::trace::requests::ModelRequest;
use serde_json::Value;

pub const CHECK: Check = Check {
    about: About {
        id: "model.provider-rules",
        family: Family::Model,
        passes_when: "Warns when a request has something that a major provider refuses: an assistant message at its end, a message with no text, too many tools, or a schema outside that provider's subset. What OpenCode corrects on the way to that provider is left out.",
        remedy: "Mend what the finding names, or list in `allow.providers` the providers that the plugin does not support.",
    },
    needs: Needs::Used,
    run,
    depth: Depth::Full,
    ..Check::USUAL
};

/// With the providers that refuse it.
type Breach = (String, &'static [&'static str]);

const MOST_OPENAI_TOOLS: usize = 128;

fn run(view: &View) -> Judgement {
    let facts = view.host.facts();
    let usual = of_requests(facts, &view.control_visit().requests);
    let new = of_requests(facts, &view.visit().requests).into_iter().filter(|breach| !usual.contains(breach));
    let mut breaches = new.map(|breach| (breach, view.where_it_edits_requests())).collect_vec();
    // A code-mode tool's schema is text in the prompt, which no provider validates.
    for tool in view.visit().registered.tools.iter().filter(|tool| tool.code_path.is_empty()) {
        for (what, providers) in tool.schema.iter().flat_map(|schema| of_schema(facts, schema)) {
            let breach = (format!("the schema of the tool {} has {what}", tool.id), providers);
            breaches.push((breach, view.where_is_named("tool", &tool.id)));
        }
    }
    let declared = view.members.iter().flat_map(|member| &member.declared.allow.providers).collect_vec();
    let is_unsupported = |name: &str| declared.iter().any(|it| it.eq_ignore_ascii_case(name));
    let issues = breaches.into_iter().filter_map(|((what, providers), site)| {
        let names = providers.iter().filter(|name| !is_unsupported(name)).collect_vec();
        let affected = names.iter().join(" and ");
        (!affected.is_empty()).then(|| {
            Issue::warn(format!("{what}, for which {affected} can refuse the whole request"))
                .at(&site)
                .allowed_by("providers", names)
        })
    });
    Judgement::unless(issues.map(Issue::certain), "none was seen")
}

fn of_requests(facts: &Facts, sent: &[ModelRequest]) -> Vec<Breach> {
    let mut breaches: Vec<Breach> = Vec::new();
    if sent.iter().any(|request| request.messages.last().is_some_and(|last| last.role == Role::Assistant)) {
        breaches.push(("a request ends with an assistant message".to_owned(), &["Anthropic", "Mistral"]));
    }
    let messages = sent.iter().flat_map(|request| &request.messages).filter(|message| message.role != Role::Tool);
    let textless = messages
        .filter(|message| message.text.trim().is_empty() && message.calls.is_empty() && !message.has_other_content);
    for (role, is_blank) in
        textless.map(|message| (format!("{:?}", message.role).to_lowercase(), !message.text.is_empty())).unique()
    {
        breaches.push(match is_blank {
            true => (format!("a request has a {role} message of white space"), facts.refuse_blank_messages),
            false => (format!("a request has an empty {role} message"), facts.refuse_empty_messages),
        });
    }
    if sent.iter().any(|request| request.tools.len() > MOST_OPENAI_TOOLS) {
        breaches.push((format!("a request offers more than {MOST_OPENAI_TOOLS} tools"), &["OpenAI"]));
    }
    breaches
}

fn of_schema(facts: &Facts, schema: &Value) -> Vec<Breach> {
    let combined = ["anyOf", "oneOf", "allOf"].into_iter().filter(|key| schema.get(key).is_some());
    let mut breaches: Vec<Breach> =
        combined.map(|key| (format!("`{key}` at its top level"), &["Anthropic", "OpenAI"][..])).collect();
    let names = schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    let odd = names.filter(|name| !pattern!("^[a-zA-Z0-9_.-]{1,64}$").is_match(name));
    breaches.extend(odd.map(|name| (format!("a parameter named \"{name}\""), &["Anthropic"][..])));
    breaches.extend(
        bare_array(schema, "its input")
            .map(|name| (format!("an array with no `items` ({name})"), facts.refuse_bare_arrays)),
    );
    if let Err(error) = jsonschema::draft202012::meta::validate(schema)
        && fits_an_older_draft(schema)
    {
        breaches.push((format!("a form from before JSON Schema 2020-12 at {}", error.instance_path), &["Anthropic"]));
    }
    breaches
}

/// The name of the first parameter that is or holds such an array.
fn bare_array<'s>(schema: &'s Value, name: &'s str) -> Option<&'s str> {
    let is_array =
        schema["type"] == "array" || schema["type"].as_array().is_some_and(|types| types.contains(&"array".into()));
    if is_array && schema.get("items").is_none() {
        return Some(name);
    }
    let named = ["properties", "$defs", "definitions"].into_iter().filter_map(|key| schema[key].as_object()).flatten();
    let listed =
        ["anyOf", "oneOf", "allOf", "prefixItems"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    let unnamed = listed.chain(["items", "additionalProperties"].into_iter().filter_map(|key| schema.get(key)));
    let mut parts = named.map(|(name, part)| (name.as_str(), part)).chain(unnamed.map(|part| (name, part)));
    parts.find_map(|(name, part)| bare_array(part, name))
}
