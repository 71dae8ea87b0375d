//! Refuses the expectations that can be seen, before any run, to hold whatever the plugin does.

use serde_json::Value;

use super::document::child;
use super::problems::Problems;
use super::scenario::{Expect, ScenarioStep};
use crate::generation::Generation;
use crate::pattern;
use crate::protocol::service::Service;

/// With null these take their default, which still expects something. `error: null` says just what it means.
const HAVE_A_DEFAULT: [&str; 7] = ["error", "exists", "alive", "count", "atLeast", "method", "path"];
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

pub struct Steps<'a> {
    /// Where they are in the document, and what is written there.
    pub at: String,
    pub written: &'a Value,
    pub steps: &'a [ScenarioStep],
    pub generation: Option<Generation>,
    pub services: &'a [Service],
}

impl Steps<'_> {
    pub fn refuse_idle(&self, problems: &mut Problems) {
        for (index, step) in self.steps.iter().enumerate() {
            let at = format!("{}/{index}/expect", self.at);
            if let Some(written) = self.written[index].get("expect") {
                refuse_nulls(&at, "expect", written, problems);
            }
            for (key, problem) in step.expect.iter().flat_map(|expect| self.idle_parts(expect)) {
                problems.add(format!("{at}/{key}"), problem);
            }
        }
    }

    /// Each with its key.
    fn idle_parts(&self, expect: &Expect) -> Vec<(&'static str, String)> {
        let mut all = Vec::new();
        if expect.toast.is_some() && self.generation.is_some_and(|generation| !generation.facts().server_shows_toasts) {
            all.push(("toast", "no toast passes through the server of V2; expect `screen`".to_owned()));
        }
        // Of the other texts, such a pattern still says that there is one.
        for (key, text) in [("log", &expect.log), ("toast", &expect.toast), ("asked", &expect.asked)] {
            if let Some(pattern) =
                text.as_ref().and_then(|text| text.matches.as_ref()).filter(|pattern| matches_all(pattern))
            {
                all.push((key, format!("/{pattern}/ matches every text, even an empty one")));
            }
        }
        for file in expect.file.iter().filter(|file| file.exists == Some(false)) {
            if pattern!(r"\*|^\$").is_match(&file.path) {
                all.push(("file", format!("{:?} is taken as it is written, with no glob or variable", file.path)));
            }
        }
        for receipt in expect.service.iter() {
            if let Some(path) = receipt.path.as_ref().filter(|path| !pattern!(r"^/[^?]*$|\*").is_match(path)) {
                all.push((
                    "service",
                    format!("no request has the path {path:?}: start with `/`, and match `query` apart"),
                ));
            }
            let routed = self.services.iter().flat_map(|service| &service.routes).flat_map(|route| &route.method);
            let known: Vec<&str> = METHODS.into_iter().chain(routed.map(String::as_str)).collect();
            let is_unknown = |method: &&String| !known.iter().any(|other| other.eq_ignore_ascii_case(method));
            if let Some(method) = receipt.method.as_ref().filter(is_unknown).filter(|_| receipt.count == Some(0)) {
                all.push(("service", format!("unknown method `{method}`{}", super::suggestion(method, known))));
            }
        }
        all
    }
}

/// A null reads as a key that was left out, so it would expect nothing.
fn refuse_nulls(at: &str, key: &str, written: &Value, problems: &mut Problems) {
    match written {
        Value::Null if !HAVE_A_DEFAULT.contains(&key) => {
            problems
                .add(at, format!("`{key}` is null, so it expects nothing: give it a value, with \"null\" in quotes"));
        }
        // These hold the plugin's own JSON, in which null is a value.
        _ if ["json", "last", "contains"].contains(&key) => {}
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| refuse_nulls(&child(at, key), key, member, problems));
        }
        Value::Array(items) => {
            (0..).zip(items).for_each(|(index, item)| refuse_nulls(&format!("{at}/{index}"), key, item, problems));
        }
        _ => {}
    }
}

/// What matches an empty text without looking ahead matches at the start of any.
fn matches_all(pattern: &str) -> bool {
    !pattern!(r"\$|\\[zbB<>]").is_match(pattern) && regex::Regex::new(pattern).is_ok_and(|regex| regex.is_match(""))
}
