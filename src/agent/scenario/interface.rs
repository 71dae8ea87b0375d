//! Expectations on what the host tells its interface: events, toasts, messages, providers and models.

use itertools::Itertools;

use super::matching::{counted, holds, text, unmet};
use crate::agent::journal::EventLog;
use crate::agent::server::{HostResult, Project};
use crate::protocol::inside::Toast;
use crate::protocol::observation::{Kind, Unmet};
use crate::protocol::scenario::{EventMatch, Expect, ListMatch, TextMatch};
use crate::text::clip;

pub fn events_unmet(expect: &Expect, log: &EventLog) -> Vec<Unmet> {
    let mut all = expect.event.iter().filter_map(|wanted| event_unmet(wanted, log)).collect_vec();
    if let Some(wanted) = &expect.toast {
        let toasts = log.kept.iter().filter(|(kind, _)| kind == Toast::EVENT);
        let lines = toasts.map(|(_, data)| Toast::of_event(data).line()).join("\n");
        all.extend(text("the toasts", wanted, &lines, log.is_whole()));
    }
    all
}

fn event_unmet(wanted: &EventMatch, log: &EventLog) -> Option<Unmet> {
    let of_type = log.kept.iter().filter(|(kind, _)| *kind == wanted.kind).map(|(_, data)| data).collect_vec();
    let matching = of_type.iter().filter(|data| wanted.json.as_ref().is_none_or(|json| holds(data, json))).count();
    let seen = if of_type.is_empty() {
        format!("the types [{}]", log.kept.iter().map(|(kind, _)| kind).unique().join(", "))
    } else {
        let shown = of_type.iter().take(3).map(|data| clip(&data.to_string(), 300)).join(", ");
        format!("{} of that type: {shown}", of_type.len())
    };
    let holding = wanted.json.as_ref().map(|json| format!(" holding {json}")).unwrap_or_default();
    counted(&format!("event(s) {}{holding}", wanted.kind), wanted.count, matching, log.is_whole(), &seen)
}

/// `project` is unset when no host runs, and `session` when the step's session has not begun.
pub fn listings_unmet(expect: &Expect, project: Option<&Project>, session: Option<&str>) -> Vec<Unmet> {
    if expect.messages.is_none() && expect.providers.is_none() && expect.models.is_none() {
        return Vec::new();
    }
    let Some(project @ Project { api, dialect }) = project else {
        return vec![unmet("a host to ask", "none is running")];
    };
    let mut all = Vec::new();
    if let Some(wanted) = &expect.messages {
        all.extend(messages_unmet(wanted, project, session));
    }
    if let Some(wanted) = &expect.providers {
        let providers = dialect.list(api, Kind::Provider).map(|listed| listed.into_keys().collect());
        all.extend(list_unmet("provider", wanted, providers));
    }
    if let Some(wanted) = &expect.models {
        all.extend(list_unmet("model", wanted, dialect.model_names(api)));
    }
    all
}

fn messages_unmet(wanted: &TextMatch, project: &Project, session: Option<&str>) -> Vec<Unmet> {
    let Some(session) = session else { return vec![unmet("a session with messages", "no step has used it")] };
    match project.dialect.transcript(&project.api, session) {
        Ok(transcript) => text("the messages", wanted, &transcript.texts.join("\n"), !transcript.is_partial),
        Err(ending) => vec![unmet("the session's messages", ending.error().unwrap_or("the host did not answer"))],
    }
}

fn list_unmet(noun: &str, wanted: &ListMatch, names: HostResult<Vec<String>>) -> Vec<Unmet> {
    let names = match names {
        Ok(names) => names,
        Err(ending) => {
            return vec![unmet(format!("a list of {noun}s"), ending.error().unwrap_or("the host did not answer"))];
        }
    };
    let missing = wanted.listed.iter().filter(|name| !names.contains(name)).map(|name| (name, "to be listed"));
    let extra = wanted.not_listed.iter().filter(|name| names.contains(name)).map(|name| (name, "not to be listed"));
    let actual = format!("listed: {}", names.join(", "));
    missing.chain(extra).map(|(name, rule)| unmet(format!("the {noun} {name} {rule}"), &actual)).collect()
}
