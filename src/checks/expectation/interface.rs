//! Expectations on what the host tells its interface: events, toasts, messages, providers and models.

use itertools::Itertools;
use serde_json::Value;

use super::Scene;
use super::matching::{counted, holds, text, unmet};
use crate::manifest::scenario::{EventMatch, Expect, ListMatch, TextMatch};
use crate::pick;
use crate::protocol::ending::Ending;
use crate::protocol::event::{Event, Flow};
use crate::protocol::inside::Toast;
use crate::protocol::look::{Look, Response};
use crate::protocol::registered::Kind;
use crate::text::clip;
use crate::trace::note::Unmet;

impl Scene<'_> {
    pub(super) fn events_unmet(&self, expect: &Expect) -> Vec<Unmet> {
        let events = self.events.iter().filter_map(pick!(Event::Host { kind, data, .. } => (kind, data))).collect_vec();
        let is_whole = self.is_whole(Flow::HostEvents);
        let mut all = expect.event.iter().filter_map(|wanted| event_unmet(wanted, &events, is_whole)).collect_vec();
        all.extend(
            expect.toast.iter().flat_map(|wanted| text("the toasts", wanted, &self.toasts().join("\n"), is_whole)),
        );
        all
    }

    pub fn toasts(&self) -> impl Iterator<Item = String> {
        let shown =
            self.events.iter().filter_map(pick!(Event::Host { kind, data, .. } if kind == Toast::EVENT => data));
        shown.map(|data| Toast::of_event(data).line())
    }

    pub(super) fn listings_unmet(&self, expect: &Expect) -> Vec<Unmet> {
        if !self.has_host && (expect.messages.is_some() || expect.providers.is_some() || expect.models.is_some()) {
            return vec![unmet("a host to ask", "none is running")];
        }
        let messages = expect.messages.iter().flat_map(|wanted| self.messages_unmet(wanted));
        let providers = expect
            .providers
            .iter()
            .flat_map(|wanted| list_unmet("provider", wanted, self.sight(&Look::Listed(Kind::Provider))));
        let models = expect.models.iter().flat_map(|wanted| list_unmet("model", wanted, self.sight(&Look::Models)));
        messages.chain(providers).chain(models).collect()
    }

    fn messages_unmet(&self, wanted: &TextMatch) -> Vec<Unmet> {
        let Some(session) = self.session else { return vec![unmet("a session with messages", "no step has used it")] };
        match self.sight(&Look::Messages { session }) {
            Ok(Response::Messages(messages)) => {
                text("the messages", wanted, &messages.texts.join("\n"), !messages.is_partial)
            }
            other => vec![unmet("the session's messages", refusal(other))],
        }
    }
}

fn event_unmet(wanted: &EventMatch, events: &[(&String, &Value)], is_whole: bool) -> Option<Unmet> {
    let of_type = events.iter().filter(|(kind, _)| **kind == wanted.kind).map(|(_, data)| data).collect_vec();
    let matching = of_type.iter().filter(|data| wanted.json.as_ref().is_none_or(|json| holds(data, json))).count();
    let seen = if of_type.is_empty() {
        format!("the types [{}]", events.iter().map(|(kind, _)| kind).unique().join(", "))
    } else {
        let shown = of_type.iter().take(3).map(|data| clip(&data.to_string(), 300)).join(", ");
        format!("{} of that type: {shown}", of_type.len())
    };
    let holding = wanted.json.as_ref().map(|json| format!(" holding {json}")).unwrap_or_default();
    counted(&format!("event(s) {}{holding}", wanted.kind), wanted.count, matching, is_whole, &seen)
}

fn refusal(sight: &Result<Response, Ending>) -> &str {
    sight.as_ref().err().and_then(Ending::error).unwrap_or("the host did not answer")
}

fn list_unmet(noun: &str, wanted: &ListMatch, sight: &Result<Response, Ending>) -> Vec<Unmet> {
    let names = match sight {
        Ok(Response::Names(names)) => names.iter().collect_vec(),
        Ok(Response::Listed(listed)) => listed.keys().collect(),
        other => return vec![unmet(format!("a list of {noun}s"), refusal(other))],
    };
    let missing = wanted.listed.iter().filter(|name| !names.contains(name)).map(|name| (name, "to be listed"));
    let extra = wanted.not_listed.iter().filter(|name| names.contains(name)).map(|name| (name, "not to be listed"));
    let actual = format!("listed: {}", names.iter().join(", "));
    missing.chain(extra).map(|(name, rule)| unmet(format!("the {noun} {name} {rule}"), &actual)).collect()
}
