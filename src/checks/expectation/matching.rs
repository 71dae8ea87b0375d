//! Compares texts and JSON with what a step expects of them.

use std::ops::Range;

use serde_json::Value;

use crate::manifest::scenario::TextMatch;
use crate::text::clip;
use crate::trace::note::Unmet;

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
        let actual = match nearest(&part.0, actual) {
            Some(near) => {
                format!("the nearest is {:?}, in {}", &actual[near.clone()], excerpt(actual, Some(near.start)))
            }
            None => shown(),
        };
        all.push(unmet(format!("{what} to contain {:?}", part.0), actual));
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

/// Whether `line` holds something that `wanted` asks for.
pub fn is_sought(wanted: &TextMatch, line: &str) -> bool {
    wanted.contains.iter().chain(&wanted.equals).any(|part| line.contains(&part.0))
        || wanted.matches.as_ref().is_some_and(|pattern| regex::Regex::new(pattern).is_ok_and(|it| it.is_match(line)))
}

/// The part of `actual` that lines up with the longest piece of `wanted` that it holds, in either case.
fn nearest(wanted: &str, actual: &str) -> Option<Range<usize>> {
    let wanted = wanted[..wanted.floor_char_boundary(200)].to_ascii_lowercase();
    let haystack = actual.to_ascii_lowercase();
    // A shorter piece would be found by chance.
    let (mut length, mut best) = ((wanted.len() / 3).max(4), None);
    for (start, _) in wanted.char_indices() {
        while start + length <= wanted.len() {
            let end = wanted.ceil_char_boundary(start + length);
            let Some(at) = haystack.find(&wanted[start..end]) else { break };
            (length, best) = (end - start + 1, Some(at.saturating_sub(start)));
        }
    }
    best.map(|start| actual.floor_char_boundary(start)..actual.floor_char_boundary(start + wanted.len()))
}

/// Whether one of several things, such as a request, is among those that the matcher is about.
pub fn selects(matcher: &Option<TextMatch>, actual: &str) -> bool {
    let Some(matcher) = matcher else { return true };
    text("", &TextMatch { not_contains: Default::default(), ..matcher.clone() }, actual, true).is_empty()
}

/// `notContains` selects nothing: it must hold of all of them together.
pub fn absent_from_all(what: &str, matcher: &Option<TextMatch>, all: &str, is_whole: bool) -> Vec<Unmet> {
    let not_contains = matcher.clone().unwrap_or_default().not_contains;
    text(what, &TextMatch { not_contains, ..TextMatch::default() }, all, is_whole)
}

/// Wants exactly `count` of `what`, or else at least one. `seen` describes all that there were.
pub fn counted(what: &str, count: Option<usize>, matching: usize, is_whole: bool, seen: &str) -> Option<Unmet> {
    let (is_met, number) = match count {
        Some(exactly) => (matching == exactly && is_whole, format!("exactly {exactly}")),
        None => (matching > 0, "at least 1".to_owned()),
    };
    let bound = if is_whole { "" } else { "at least " };
    (!is_met).then(|| unmet(format!("{number} {what}"), format!("{bound}{matching} matching, of {seen}")))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_match_is_found_far_from_the_end() {
        let actual = format!("é{} the Deploy day is Friday. {}", "a ".repeat(500), "b ".repeat(500));
        let near = |wanted| nearest(wanted, &actual).map(|range| &actual[range]);
        assert_eq!(near("the deploy day is Monday"), Some("the Deploy day is Friday"));
        assert_eq!(near("nothing alike"), None);
    }

    #[test]
    fn a_partial_record_proves_no_exact_count() {
        assert!(counted("x", Some(0), 0, true, "").is_none() && counted("x", Some(0), 0, false, "").is_some());
        assert!(counted("x", None, 1, false, "").is_none() && counted("x", None, 0, true, "").is_some());
    }
}
