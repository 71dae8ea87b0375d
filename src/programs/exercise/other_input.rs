//! Tells a tool that dies of whatever it is given from one that only cannot parse the lab's made-up text.

use itertools::Itertools;
use serde_json::Value;

use super::user::Exercise;
use crate::causes::{self, Cause, Fault};
use crate::protocol::thrown::Origin;
use crate::trace::visit::CallSeen;

/// It is JSON, a number, a date, a pattern and a part of a URL, all at once.
const PARSES_ANYHOW: &str = "1";

/// For each tool whose every call ended in the engine's refusal of a value: the same call with text that parses.
pub fn calls(exercise: &Exercise) -> Vec<(String, Value)> {
    let (visit, sightings) = (exercise.lab.visit(), &exercise.lab.trace.inside.errors);
    let is_of_bad_data = |call: &&CallSeen| {
        let fault = call.attempt.ending.error().map(|error| Fault::of_report(error, Some(&call.tool), sightings));
        fault.is_some_and(|fault| fault.cause == Cause::BadData && fault.error.origin == Origin::Engine)
    };
    let latest = visit.own_calls().rev().unique_by(|call| &call.tool);
    let dying =
        latest.filter(|last| visit.own_calls().filter(|call| call.tool == last.tool).all(|call| is_of_bad_data(&call)));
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
