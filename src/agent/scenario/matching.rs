//! Compares texts, JSON and receipts with what a step expects of them.

use itertools::Itertools;
use serde_json::Value;

use crate::protocol::observation::Unmet;
use crate::protocol::scenario::{ReceiptMatch, TextMatch};
use crate::protocol::service::{Receipt, Receipts, path_matches};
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

pub fn receipts(wanted: &ReceiptMatch, receipts: &Receipts) -> Vec<Unmet> {
    let of_service: Vec<&Receipt> = receipts.received.iter().filter(|it| it.service == wanted.name).collect();
    let is_addressed = |it: &&Receipt| {
        wanted.method.as_ref().is_none_or(|method| method.eq_ignore_ascii_case(&it.method))
            && wanted.path.as_ref().is_none_or(|path| path_matches(path, &it.path))
    };
    let addressed: Vec<&Receipt> = of_service.iter().copied().filter(is_addressed).collect();
    let selects = |matcher: &Option<TextMatch>, actual: &str| {
        matcher.as_ref().is_none_or(|it| {
            text("", &TextMatch { not_contains: Default::default(), ..it.clone() }, actual, true).is_empty()
        })
    };
    let is_selected = |it: &&&Receipt| {
        selects(&wanted.body, &it.body)
            && selects(&wanted.query, &it.query)
            && wanted.headers.iter().all(|(name, value)| it.headers.get(&name.to_lowercase()) == Some(&value.0))
            && wanted
                .json
                .as_ref()
                .is_none_or(|json| serde_json::from_str(&it.body).is_ok_and(|body| holds(&body, json)))
    };
    let count = addressed.iter().filter(is_selected).count();
    let reads_bodies = wanted.body.is_some() || wanted.json.is_some();
    let is_partial = receipts.truncated || reads_bodies && addressed.iter().any(|it| it.body_truncated);

    let target = format!(
        "{} {} {}",
        wanted.name,
        wanted.method.as_deref().unwrap_or("*"),
        wanted.path.as_deref().unwrap_or("*")
    );
    let (is_met, number) = match (wanted.count, wanted.at_least.unwrap_or(1)) {
        (Some(exactly), _) => (count == exactly && !is_partial, format!("exactly {exactly}")),
        (None, least) => (count >= least, format!("at least {least}")),
    };
    let mut all = Vec::new();
    if !is_met {
        let listed = of_service.iter().take(5).map(|it| format!("{} {}", it.method, it.path)).join(", ");
        let bound = if is_partial { "at least " } else { "" };
        let actual = format!("{bound}{count} matching, of {bound}{} received: [{listed}]", of_service.len());
        all.push(unmet(format!("{number} matching request(s) to {target}"), actual));
    }
    let bodies = (addressed.iter().map(|it| &it.body).join("\n"), addressed.iter().map(|it| &it.query).join("\n"));
    for (what, matcher, actual) in [("bodies", &wanted.body, bodies.0), ("queries", &wanted.query, bodies.1)] {
        let absent =
            TextMatch { not_contains: matcher.clone().unwrap_or_default().not_contains, ..TextMatch::default() };
        all.extend(text(&format!("the {what} sent to {target}"), &absent, &actual, !is_partial));
    }
    all
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn judged(wanted: Value, bodies: &[&str], truncated: bool) -> Vec<Unmet> {
        let receipt = |body: &&str| Receipt {
            service: "api".into(),
            method: "POST".into(),
            path: "/a".into(),
            body: body.to_string(),
            ..Receipt::default()
        };
        receipts(
            &serde_json::from_value(wanted).unwrap(),
            &Receipts { received: bodies.iter().map(receipt).collect(), truncated },
        )
    }

    #[test]
    fn a_truncated_record_proves_only_a_lower_bound() {
        assert_eq!(judged(json!({ "name": "api", "count": 1 }), &[""], false), []);
        assert_eq!(judged(json!({ "name": "api", "atLeast": 1 }), &[""], true), []);
        assert!(judged(json!({ "name": "api", "count": 1 }), &[""], true)[0].actual.starts_with("at least 1"));
        assert_eq!(judged(json!({ "name": "api", "path": "/b", "count": 0 }), &[""], true).len(), 1);
    }

    #[test]
    fn one_clean_request_does_not_excuse_a_leaking_one() {
        let wanted = json!({ "name": "api", "body": { "notContains": "secret" } });
        assert_eq!(judged(wanted.clone(), &["clean"], false), []);
        assert_eq!(judged(wanted, &["clean", "a secret"], false).len(), 1);
    }
}
