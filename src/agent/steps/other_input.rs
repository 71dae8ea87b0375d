//! Tells a tool that dies of whatever it is given from one that only cannot parse the lab's made-up text.

use itertools::Itertools;
use serde_json::Value;

use super::exercise::Exercise;
use crate::causes::{self, Cause, Fault};
use crate::protocol::observation::CallSeen;
use crate::protocol::thrown::Origin;

/// It is JSON, a number, a date, a pattern and a part of a URL, all at once.
const PARSES_ANYHOW: &str = "1";

/// For each tool whose every call ended in the engine's refusal of a value: the same call with text that parses.
pub fn calls(exercise: &Exercise) -> Vec<(String, Value)> {
    exercise.host.catch_up();
    let sightings = exercise.host.journal.lock().seen.inside.errors.clone();
    let is_of_bad_data = |call: &&CallSeen| {
        let fault = call.attempt.ending.error().map(|error| Fault::of_report(error, Some(&call.tool), &sightings));
        fault.is_some_and(|fault| fault.cause == Cause::BadData && fault.error.origin == Origin::Engine)
    };
    let latest = exercise.seen.own_calls().rev().unique_by(|call| &call.tool);
    let dying = latest.filter(|last| {
        exercise.seen.own_calls().filter(|call| call.tool == last.tool).all(|call| is_of_bad_data(&call))
    });
    dying.map(|call| (call.tool.clone(), with_other_text(&call.input))).collect()
}

fn with_other_text(input: &Value) -> Value {
    match input {
        Value::String(text) if causes::is_made_up(text) => PARSES_ANYHOW.into(),
        Value::Array(items) => items.iter().map(with_other_text).collect(),
        Value::Object(members) => members.iter().map(|(name, value)| (name.clone(), with_other_text(value))).collect(),
        other => other.clone(),
    }
}
