//! Cleans every text of a finished story in one place, so that no later step can forget to.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Value, json};

use super::trial::ScenarioPlan;
use crate::protocol::rig::Rig;
use crate::trace::{Story, Trace};
use crate::{pattern, probes, text};

/// These are compared with the manifest, whose own values may well be part of them, and with the probes' names.
const NAMES: [&str; 5] = ["id", "tool", "written", "marker", "global"];

pub fn seal(story: &Story, rig: &Rig, scenario: Option<&ScenarioPlan>, password: &str) -> Trace {
    let mut cleaner = Cleaner {
        secrets: secrets_of(rig, scenario, password),
        is_probed: rig.plugins().any(|plugin| plugin.probed),
        known: HashMap::new(),
    };
    let mut value = serde_json::to_value(story).expect("plain data serialises");
    cleaner.clean(&mut value, false);
    serde_json::from_value::<Story>(value)
        .map_or_else(|error| Trace::not_started_because(error.to_string()), Trace::from)
}

struct Cleaner {
    secrets: Vec<String>,
    is_probed: bool,
    /// Most texts come many times.
    known: HashMap<String, String>,
}

impl Cleaner {
    /// `is_foreign` is set within data of the plugin's own, where a key means nothing to the lab.
    fn clean(&mut self, value: &mut Value, is_foreign: bool) {
        match value {
            Value::String(text) if let Some(clean) = self.known.get(text) => text.clone_from(clean),
            Value::String(text) => {
                let clean = self.clean_text(text);
                self.known.insert(std::mem::replace(text, clean.clone()), clean);
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.clean(item, is_foreign)),
            Value::Object(members) => {
                for (key, member) in members {
                    match member {
                        // A frame's column then counts the probes too.
                        Value::Bool(is_probed) if key == "is_probed" => *is_probed = self.is_probed,
                        Value::String(_) if !is_foreign && NAMES.contains(&key.as_str()) => {}
                        _ => self.clean(member, is_foreign || ["Envelope", "Definitions"].contains(&key.as_str())),
                    }
                }
            }
            _ => {}
        }
    }

    fn clean_text(&self, text: &str) -> String {
        let masked = self
            .secrets
            .iter()
            .fold(text::mask_credentials(&text::printable(text)), |text, secret| text.replace(secret, text::MASK));
        if self.is_probed { probes::without_probes(&masked) } else { masked }
    }
}

/// The server's password, and whatever the manifest gives under a name that says it is secret.
fn secrets_of(rig: &Rig, scenario: Option<&ScenarioPlan>, password: &str) -> Vec<String> {
    fn gather(name: &str, value: &Value, secrets: &mut Vec<String>) {
        match value {
            Value::String(text)
                if text.len() >= 8 && pattern!("(?i)(key|token|secret|password|credential)s?$").is_match(name) =>
            {
                secrets.push(text.clone())
            }
            Value::Array(items) => items.iter().for_each(|item| gather(name, item, secrets)),
            Value::Object(members) => members.iter().for_each(|(name, value)| gather(name, value, secrets)),
            _ => {}
        }
    }
    let mut secrets = vec![password.to_owned()];
    let options =
        rig.plugins().map(|plugin| &plugin.options).chain(rig.projects.iter().map(|project| &project.settings));
    options.flatten().for_each(|(name, value)| gather(name, value, &mut secrets));
    let of_services = rig.services.iter().flat_map(|service| &service.env).map(|(name, value)| (name, &value.0));
    rig.env.iter().chain(of_services).for_each(|(name, value)| gather(name, &value.as_str().into(), &mut secrets));
    if let Some(plan) = scenario {
        let deeds: Vec<_> =
            plan.steps.iter().map(|step| (&step.call, &step.login, &step.reply, &step.subagent_reply)).collect();
        gather("", &json!([plan.logins, deeds]), &mut secrets);
    }
    secrets.iter().flat_map(|secret| as_it_is_sent(secret)).unique().collect()
}

/// As it is, in JSON, in a form and in a URL.
fn as_it_is_sent(secret: &str) -> [String; 4] {
    let (in_json, in_form) = (json!(secret).to_string(), form_urlencoded::byte_serialize(secret.as_bytes()).join(""));
    [secret.to_owned(), in_json[1..in_json.len() - 1].to_owned(), in_form.replace('+', "%20"), in_form]
}
