//! Turns the keys that a plugin was seen to read into inputs that a user, a program or a vendor could really give.
//! `js/host/learning.cjs` does the seeing, in a trial that counts for nothing else.

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Value, json};

use super::furnishing::{Given, Place};
use super::vary;
use crate::protocol::clue::{Clue, HOLDER_KEY, Holder, SAMPLES_FILE};
use crate::protocol::paths::SAMPLE;
use crate::protocol::{JsonObject, made_up};
use crate::trace::Trace;
use crate::{pattern, pick, text};

const MOST_REPLIES: usize = 12;
const DEEPEST: usize = 8;

fn holder_of(given: &Given) -> Option<Holder> {
    match given.place {
        Place::Home | Place::Project if text::loose_json(&given.value).is_object() => {
            Some(Holder::File(format!("{:?} {}", given.place, given.name)))
        }
        Place::Programs => Some(Holder::Program(given.name.clone())),
        _ => None,
    }
}

/// What a program prints while it is learnt from holds this, so that a comparison with it is reported.
fn mark_of(program: &str) -> String {
    format!("{SAMPLE}-from-{program}")
}

/// The same givens, each of which names itself if it is parsed. `None` if the plugin reads keys from nothing.
pub fn teaching(givens: &[Given], study: &Trace, samples: &JsonObject) -> Option<Vec<Given>> {
    let has_holder = givens.iter().any(|given| holder_of(given).is_some())
        || study.clues().any(|clue| matches!(clue, Clue::TakesOptions))
        || !study.dialled_during.is_empty();
    let marked = |given: &Given| {
        let Some(holder) = holder_of(given) else { return given.clone() };
        let mut value = match given.place {
            Place::Programs => json!({ SAMPLE: mark_of(&given.name) }),
            _ => text::loose_json(&given.value),
        };
        value[HOLDER_KEY] = json!(holder);
        Given { value: value.to_string(), ..given.clone() }
    };
    let samples = Given::guessed(Place::Home, SAMPLES_FILE, json!(samples).to_string());
    has_holder.then(|| givens.iter().map(marked).chain([samples]).collect())
}

/// `givens` with what was learnt of them, and then the options and replies.
pub fn taught(givens: &[Given], lesson: &Trace, study: &Trace) -> Vec<Given> {
    let mut shapes: IndexMap<Holder, Value> = IndexMap::new();
    for (holder, keys, value) in
        lesson.clues().filter_map(pick!(Clue::Learnt { holder, keys, value } => (holder, keys, value)))
    {
        let holder = match holder {
            Holder::Reply { method, url } => Holder::Reply { method: method.to_uppercase(), url: route_of(url) },
            other => other.clone(),
        };
        if keys.len() <= DEEPEST {
            put(shapes.entry(holder).or_default(), keys, value);
        }
    }
    let with_keys = |given: &Given| {
        let value = match (holder_of(given).and_then(|holder| shapes.get(&holder)), given.place) {
            (Some(Value::Object(learnt)), Place::Home | Place::Project) => {
                let mut settings = text::loose_json(&given.value);
                learnt.iter().for_each(|(key, value)| put(&mut settings, std::slice::from_ref(key), value));
                format!("{settings:#}\n")
            }
            (Some(learnt), Place::Programs) => learnt.to_string(),
            (None, Place::Programs) => wanted_output(&given.name, lesson).unwrap_or(given.value.clone()),
            _ => return given.clone(),
        };
        Given::guessed(given.place, &given.name, value)
    };
    let options = shapes.get(&Holder::Options).and_then(Value::as_object).into_iter().flatten();
    let options = options.map(|(key, value)| {
        let value =
            if *value == SAMPLE && pattern!("(?i)(key|token)$").is_match(key) { &json!(made_up::KEY) } else { value };
        Given::guessed(Place::Options, key, value.to_string())
    });
    // A stub on its port would keep the plugin's own server from starting.
    let serves = study.visits.iter().any(|visit| !visit.ports.is_empty());
    let replies = shapes.iter().filter_map(pick!((Holder::Reply { method, url }, reply) => (method, url, reply)));
    let replies = replies
        .filter(|(_, url, _)| address_of(url).is_some_and(|(_, port, _)| port.is_none() || !serves))
        .map(|(method, url, reply)| Given::guessed(Place::Replies, &format!("{method} {url}"), reply.to_string()));
    givens.iter().map(with_keys).chain(options).chain(replies.take(MOST_REPLIES)).collect()
}

/// Without the query, and with `*` for each part that may be another next time.
fn route_of(url: &str) -> String {
    let varies = pattern!(r"lab-sample|\d{3}|[\da-f]{8}|_\w{12}");
    let parts = url.split(['?', '#']).next().unwrap_or_default().split('/').enumerate();
    parts.map(|(index, part)| if index > 2 && varies.is_match(part) { "*" } else { part }).join("/")
}

/// The host's name, the port if it is one of this machine's, and the path. `None` for an address that no stub can have.
pub fn address_of(url: &str) -> Option<(&str, Option<u16>, &str)> {
    let found = pattern!(r"^(https?)://([a-z\d][a-z\d.-]*)(?::(\d+))?(/.*)?$").captures(url)?;
    let (host, path) = (found.get(2)?.as_str(), found.get(4).map_or("/", |path| path.as_str()));
    match (["localhost", "127.0.0.1"].contains(&host), found.get(3)) {
        (true, Some(port)) if &found[1] == "http" => {
            Some((host, Some(port.as_str().parse().ok().filter(|port| (1024..29_400).contains(port))?), path))
        }
        (false, None) if host.contains(char::is_alphabetic) => Some((host, None, path)),
        _ => None,
    }
}

/// What is there already stays, unless it is still empty.
fn put(whole: &mut Value, keys: &[String], value: &Value) {
    let Some((key, rest)) = keys.split_first() else {
        if whole.is_null() || *whole == json!({}) {
            *whole = value.clone();
        }
        return;
    };
    if whole.is_null() {
        *whole = json!({});
    }
    match whole {
        Value::Array(items) if key == "0" => {
            items.resize(1, Value::Null);
            put(&mut items[0], rest, value);
        }
        Value::Object(members) => put(members.entry(key).or_insert(Value::Null), rest, value),
        _ => {}
    }
}

fn wanted_output(program: &str, lesson: &Trace) -> Option<String> {
    let comparisons = lesson.comparisons().filter(|comparison| comparison.seen.contains(&mark_of(program)));
    let mut texts = comparisons.flat_map(|it| it.wanted.iter().flat_map(|wanted| vary::texts_for(it.how, wanted)));
    texts.next().map(|text| text + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_make_a_reply_and_its_address_a_route() {
        let mut reply = Value::Null;
        for (keys, value) in [
            ("", json!({})),
            ("items", json!([])),
            ("items 0", json!({})),
            ("items 0 id", json!("a")),
            ("items", json!([])),
        ] {
            put(&mut reply, &keys.split_whitespace().map(str::to_owned).collect_vec(), &value);
        }
        assert_eq!(reply, json!({ "items": [{ "id": "a" }] }));
        let route = route_of("https://api.notes.example/v1/notes/lab-sample-00001?full=1");
        assert_eq!(address_of(&route), Some(("api.notes.example", None, "/v1/notes/*")));
        assert_eq!(address_of("http://localhost:1234"), Some(("localhost", Some(1234), "/")));
        assert_eq!(address_of("https://10.0.0.1/"), None);
    }
}
