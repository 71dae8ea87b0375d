//! Compares texts and JSON with what a step expects of them.

use serde_json::Value;

use crate::protocol::observation::Unmet;
use crate::protocol::scenario::TextMatch;
use crate::text::clip;

pub fn unmet(expected: impl Into<String>, actual: impl Into<String>) -> Unmet {
    Unmet { expected: expected.into(), actual: actual.into() }
}

/// The end of a long text, where a prompt's or a log's news is; or the part around `focus`.
fn excerpt(text: &str, focus: Option<usize>) -> String {
    let start = text.floor_char_boundary(focus.map_or(text.len().saturating_sub(400), |at| at.saturating_sub(100)));
    format!("{:?}", clip(&format!("{}{}", if start > 0 { "…" } else { "" }, &text[start..]), 420))
}

/// `is_whole` is false when part of the text was not kept, and so nothing can be proven absent from it.
pub fn text(what: &str, wanted: &TextMatch, actual: &str, is_whole: bool) -> Vec<Unmet> {
    let shown = || excerpt(actual, None);
    let mut all = Vec::new();
    for part in wanted.contains.iter().filter(|part| !actual.contains(&part.0)) {
        all.push(unmet(format!("{what} to contain {:?}", part.0), shown()));
    }
    for part in wanted.not_contains.iter() {
        let found = actual
            .find(&part.0)
            .map(|at| excerpt(actual, Some(at)))
            .or((!is_whole).then(|| "it was too long to keep whole".to_owned()));
        all.extend(found.map(|actual| unmet(format!("{what} not to contain {:?}", part.0), actual)));
    }
    if let Some(whole) = wanted.equals.as_ref().filter(|it| !is_whole || it.0.trim() != actual.trim()) {
        all.push(unmet(format!("{what} to equal {:?}", whole.0), shown()));
    }
    if let Some(pattern) =
        wanted.matches.as_ref().filter(|it| !regex::Regex::new(it).is_ok_and(|it| it.is_match(actual)))
    {
        all.push(unmet(format!("{what} to match /{pattern}/"), shown()));
    }
    all
}

/// Objects may have more keys than `wanted`; arrays match item by item.
pub fn holds(actual: &Value, wanted: &Value) -> bool {
    match (actual, wanted) {
        (Value::Object(actual), Value::Object(wanted)) => {
            wanted.iter().all(|(key, value)| actual.get(key).is_some_and(|it| holds(it, value)))
        }
        (Value::Array(actual), Value::Array(wanted)) => {
            actual.len() == wanted.len() && actual.iter().zip(wanted).all(|(a, b)| holds(a, b))
        }
        (Value::Number(actual), Value::Number(wanted)) => actual.as_f64() == wanted.as_f64(),
        _ => actual == wanted,
    }
}
