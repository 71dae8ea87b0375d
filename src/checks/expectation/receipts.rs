//! Holds what the services received against a step's expectations, and masks it for the record.

use itertools::Itertools;

use super::matching::{absent_from_all, holds, selects, unmet};
use crate::manifest::scenario::{ReceiptMatch, TextMatch};
use crate::pattern;
use crate::protocol::service::{Receipt, Receipts, path_matches};
use crate::protocol::shapes::Scalar;
use crate::text::{MASK, clip};
use crate::trace::note::Unmet;

pub fn compare(wanted: &ReceiptMatch, receipts: &Receipts) -> Vec<Unmet> {
    let of_service: Vec<&Receipt> = receipts.received.iter().filter(|it| it.service == wanted.name).collect();
    let is_addressed = |it: &&Receipt| {
        wanted.method.as_ref().is_none_or(|method| method.eq_ignore_ascii_case(&it.method))
            && wanted.path.as_ref().is_none_or(|path| path_matches(path, &it.path))
    };
    let addressed: Vec<&Receipt> = of_service.iter().copied().filter(is_addressed).collect();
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

    let address = wanted.method.iter().chain(&wanted.path).join(" ");
    let target = if address.is_empty() { wanted.name.clone() } else { format!("{} ({address})", wanted.name) };
    let (is_met, number) = match (wanted.count, wanted.at_least.unwrap_or(1)) {
        (Some(exactly), _) => (count == exactly && !is_partial, format!("exactly {exactly}")),
        (None, least) => (count >= least, format!("at least {least}")),
    };
    let mut all = Vec::new();
    if !is_met {
        let listed = of_service.iter().take(5).map(|it| describe(it, wanted)).join(", ");
        let bound = if is_partial { "at least " } else { "" };
        let actual = format!("{bound}{count} matching, of {bound}{} received: [{listed}]", of_service.len());
        all.push(unmet(format!("{number} request(s) to {target}{}", criteria(wanted)), actual));
    }
    let bodies = (addressed.iter().map(|it| &it.body).join("\n"), addressed.iter().map(|it| &it.query).join("\n"));
    for (what, matcher, actual) in [("bodies", &wanted.body, bodies.0), ("queries", &wanted.query, bodies.1)] {
        all.extend(absent_from_all(&format!("the {what} sent to {target}"), matcher, &actual, !is_partial));
    }
    all
}

fn criteria(wanted: &ReceiptMatch) -> String {
    let of_text = |what: &str, matcher: &TextMatch| {
        matcher.rules().iter().map(|rule| format!("a {what} that {rule}")).collect_vec()
    };
    let all = (wanted.query.iter().flat_map(|it| of_text("query", it)))
        .chain(wanted.headers.iter().map(|(name, value)| format!("{name}: {}", masked_header(name, &value.0))))
        .chain(wanted.body.iter().flat_map(|it| of_text("body", it)))
        .chain(wanted.json.iter().map(|json| format!("JSON that holds {}", masked_fields(&json.to_string()))))
        .join(" and ");
    if all.is_empty() { all } else { format!(" with {all}") }
}

/// The parts of a request that the expectation looks at.
fn describe(receipt: &Receipt, wanted: &ReceiptMatch) -> String {
    let header = |(name, value): (&String, &Scalar)| match receipt.headers.get(&name.to_lowercase()) {
        None => Some(format!("(no {name})")),
        Some(sent) => (*sent != value.0).then(|| format!("(another {name}: {})", masked_header(name, sent))),
    };
    let parts = [receipt.method.clone(), receipt.path.clone()]
        .into_iter()
        .chain(wanted.query.is_some().then(|| format!("?{}", clip(&masked_fields(&receipt.query), 160))))
        .chain(wanted.headers.iter().filter_map(header))
        .chain((wanted.body.is_some() || wanted.json.is_some()).then(|| clip(&masked_fields(&receipt.body), 160)));
    { parts }.join(" ")
}

/// A likely cause of whatever else went wrong in a step.
pub fn unrouted(receipts: &Receipts) -> Option<Unmet> {
    let Receipt { service, method, path, .. } = receipts.received.iter().find(|it| it.unrouted)?;
    Some(unmet(format!("a route of {service} for {method} {path}"), "none fits, so the stub answered 404"))
}

/// Expectations see receipts as they came; the record must not.
pub fn masked(mut receipts: Receipts) -> Receipts {
    for receipt in &mut receipts.received {
        receipt.headers.iter_mut().for_each(|(name, value)| *value = masked_header(name, value).to_owned());
        for text in [&mut receipt.query, &mut receipt.body] {
            *text = clip(&masked_fields(text), 4000);
        }
    }
    receipts
}

/// What an unset variable leaves in a header is no secret, and is worth seeing.
fn masked_header<'v>(name: &str, value: &'v str) -> &'v str {
    let is_secret = pattern!("(?i)auth|cookie|key|token|secret|signature|password").is_match(name)
        && !pattern!("^(Bearer|Basic|Token)? ?(undefined|null)?$").is_match(value);
    if is_secret { MASK } else { value }
}

fn masked_fields(text: &str) -> String {
    let field = pattern!(r#"(?i)((?:key|token|secret|password|signature)"?\s*[=:]\s*"?)[^"&\s,}]+"#);
    field.replace_all(text, format!("${{1}}{MASK}")).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn judged(wanted: Value, bodies: &[&str], truncated: bool) -> Vec<Unmet> {
        let receipt = |body: &&str| Receipt {
            service: "api".into(),
            method: "POST".into(),
            path: "/a".into(),
            body: body.to_string(),
            ..Receipt::default()
        };
        compare(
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
    fn a_mismatch_shows_both_sides_without_their_secrets() {
        let wanted = json!({ "name": "api", "json": { "a": 1 }, "headers": { "X-Key": "hunter2" } });
        let expected = unmet(
            r#"at least 1 request(s) to api with X-Key: [masked] and JSON that holds {"a":1}"#,
            r#"0 matching, of 1 received: [POST /a (no X-Key) {"a":2,"token":"[masked]"}]"#,
        );
        assert_eq!(judged(wanted, &[r#"{"a":2,"token":"hunter2"}"#], false), [expected]);
    }

    #[test]
    fn one_clean_request_does_not_excuse_a_leaking_one() {
        let wanted = json!({ "name": "api", "body": { "notContains": "secret" } });
        assert_eq!(judged(wanted.clone(), &["clean"], false), []);
        assert_eq!(judged(wanted, &["clean", "a secret"], false).len(), 1);
    }
}
