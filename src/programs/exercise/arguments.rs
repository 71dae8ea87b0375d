//! Makes up arguments that satisfy a tool's JSON Schema, and that point at nothing but the lab's own samples.

use itertools::Itertools;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Map, Value, json};

use super::hints::Hints;
use crate::protocol::paths::SAMPLE;

/// Ends the descent into a recursive schema.
const DEEPEST: usize = 8;
const LONGEST: u64 = 64;

/// Of an `enum`'s values or a union's members.
const MOST_CHOICES: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Fill {
    Required,
    Everything,
}

/// The required arguments alone, then all of them, once for each choice that the schema offers.
pub fn of_any_type(schema: &Value, hints: &Hints) -> Vec<Value> {
    let choices = (0..most_choices(schema).clamp(1, MOST_CHOICES)).map(|choice| (Fill::Everything, choice));
    let arguments = |(fill, choice)| (Generator { root: schema, hints, fill, choice }).value(schema, "", 0, 0);
    [(Fill::Required, 0)].into_iter().chain(choices).map(arguments).unique().collect()
}

/// The same, but always objects.
pub fn generate(schema: &Value, hints: &Hints) -> Vec<Value> {
    let object = |value: Value| if value.is_object() { value } else { json!({}) };
    of_any_type(schema, hints).into_iter().map(object).unique().collect()
}

pub fn choices_left_out(schema: &Value) -> usize {
    most_choices(schema).saturating_sub(MOST_CHOICES)
}

fn most_choices(schema: &Value) -> usize {
    let own = ["enum", "anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array());
    let inner = schema.as_object().into_iter().flat_map(Map::values).chain(schema.as_array().into_iter().flatten());
    own.map(|all| all.iter().filter(|it| it["type"] != "null").count())
        .chain(inner.map(most_choices))
        .max()
        .unwrap_or(0)
}

struct Generator<'a> {
    root: &'a Value,
    hints: &'a Hints,
    fill: Fill,
    /// Which value of each `enum` and member of each union to take.
    choice: usize,
}

impl Generator<'_> {
    /// `variant` makes the items of one array differ.
    fn value(&self, schema: &Value, name: &str, depth: usize, variant: usize) -> Value {
        if depth > 2 * DEEPEST {
            return Value::Null;
        }
        if let Some(simpler) = self.simplified(schema) {
            return self.value(&simpler, name, depth + 1, variant);
        }
        if self.hints.flips_switches
            && schema["type"] == "boolean"
            && schema.get("const").or(schema.get("enum")).is_none()
        {
            return (schema["default"] != true).into();
        }
        let listed = schema["enum"].as_array().and_then(|all| all.get((variant + self.choice) % all.len().max(1)));
        let suggested = [&schema["default"], &schema["examples"][0]]
            .into_iter()
            .find(|it| !it.is_null() && variant == 0 && depth > 0);
        if let Some(given) = schema.get("const").or(listed).or(suggested) {
            return given.clone();
        }
        let kinds = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let implied = if schema["properties"].is_object() {
            "object"
        } else if schema["items"].is_null() {
            "string"
        } else {
            "array"
        };
        match kinds.iter().filter_map(Value::as_str).min_by_key(|kind| *kind == "null").unwrap_or(implied) {
            "object" => self.object(schema, depth, variant),
            "array" => self.array(schema, name, depth),
            kind @ ("integer" | "number") => number(schema, kind == "integer", self.usual_number(name) + variant),
            "boolean" => (variant % 2 == 1).into(),
            "null" => Value::Null,
            _ => string(schema, self.hints.text(name, schema, self.root), variant).into(),
        }
    }

    /// One less than the number to try first.
    fn usual_number(&self, name: &str) -> usize {
        let id = self.hints.id_for(name).and_then(|id| id.parse::<usize>().ok());
        // A deadline of one millisecond would end every call early.
        id.unwrap_or(if name.to_lowercase().contains("timeout") { 1000 } else { 1 }).saturating_sub(1)
    }

    /// The schema with one reference or combination folded into it.
    fn simplified(&self, schema: &Value) -> Option<Value> {
        let key = ["$ref", "allOf", "anyOf", "oneOf"].into_iter().find(|key| schema.get(key).is_some())?;
        let mut merged = schema.as_object()?.clone();
        let parts = match merged.shift_remove(key)? {
            Value::String(reference) => Vec::from_iter(self.root.pointer(reference.trim_start_matches('#')).cloned()),
            Value::Array(all) if key == "allOf" => all,
            Value::Array(choices) => {
                let real = choices.iter().filter(|it| it["type"] != "null").cycle().nth(self.choice);
                Vec::from_iter(real.or(choices.first()).cloned())
            }
            _ => Vec::new(),
        };
        for (key, value) in parts.iter().filter_map(Value::as_object).flatten() {
            match (merged.get_mut(key), value) {
                (Some(Value::Object(ours)), Value::Object(theirs)) => ours.extend(theirs.clone()),
                (Some(Value::Array(ours)), Value::Array(theirs)) if key == "required" => ours.extend(theirs.clone()),
                _ => drop(merged.insert(key.clone(), value.clone())),
            }
        }
        Some(merged.into())
    }

    fn object(&self, schema: &Value, depth: usize, variant: usize) -> Value {
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let all = schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        let names =
            required.chain(all.filter(|_| self.fill == Fill::Everything && depth < DEEPEST / 2)).take(LONGEST as usize);
        names
            .map(|name| (name.to_owned(), self.value(&schema["properties"][name], name, depth + 1, variant)))
            .collect::<Map<_, _>>()
            .into()
    }

    fn array(&self, schema: &Value, name: &str, depth: usize) -> Value {
        let fixed = schema["prefixItems"].as_array().or(schema["items"].as_array()).map_or(&[][..], Vec::as_slice);
        let least = schema["minItems"].as_u64().unwrap_or(0).max(fixed.len() as u64).max(u64::from(depth < DEEPEST));
        let count =
            least.min(schema["maxItems"].as_u64().unwrap_or(LONGEST)).min(if depth < 3 { LONGEST } else { 4 }) as usize;
        (0..count)
            .map(|index| self.value(fixed.get(index).unwrap_or(&schema["items"]), name, depth + 1, index))
            .collect()
    }
}

fn number(schema: &Value, whole: bool, variant: usize) -> Value {
    let bound = |key: &str| schema[key].as_f64();
    let fits = |it: &f64| {
        bound("minimum").is_none_or(|low| *it >= low)
            && bound("exclusiveMinimum").is_none_or(|low| *it > low)
            && bound("maximum").is_none_or(|high| *it <= high)
            && bound("exclusiveMaximum").is_none_or(|high| *it < high)
    };
    let (low, high) = (bound("minimum").or(bound("exclusiveMinimum")), bound("maximum").or(bound("exclusiveMaximum")));
    let step = bound("multipleOf").unwrap_or(1.0);
    let near = |anchor: f64| [0.0, 1.0, -1.0].map(|offset| ((anchor / step).round() + offset) * step);
    let middle = low.zip(high).filter(|_| !whole).map(|(low, high)| f64::midpoint(low, high));
    let anchors =
        [Some(step * (1 + variant) as f64), low.map(|it| it + step * variant as f64), high, low].into_iter().flatten();
    let chosen = anchors.flat_map(near).chain(middle).find(fits).unwrap_or(1.0);
    if chosen.fract() == 0.0 { (chosen as i64).into() } else { chosen.into() }
}

/// `hinted` is taken unless the schema asks for something else.
fn string(schema: &Value, hinted: String, variant: usize) -> String {
    let mut text = match schema["format"].as_str().unwrap_or_default() {
        "date-time" => "2020-01-01T00:00:00Z".to_owned(),
        "date" => "2020-01-01".to_owned(),
        "time" => "00:00:00Z".to_owned(),
        "duration" => "PT1S".to_owned(),
        "uuid" if variant == 0 && hinted.len() == 36 => hinted,
        "uuid" => format!("00000000-0000-4000-8000-{variant:012}"),
        "ipv4" => "127.0.0.1".to_owned(),
        "ipv6" => "::1".to_owned(),
        "email" => format!("lab@{SAMPLE}.invalid"),
        "hostname" => format!("{SAMPLE}.invalid"),
        _ if variant > 0 => format!("{hinted}-{variant}"),
        _ => hinted,
    };
    let (least, most) = (
        schema["minLength"].as_u64().unwrap_or(0).min(10_000) as usize,
        schema["maxLength"].as_u64().map_or(usize::MAX, |it| it as usize),
    );
    text = format!("{text:x<least$}").chars().take(most).collect();
    let Some(wanted) = schema["pattern"].as_str() else { return text };
    if regex::Regex::new(wanted).is_ok_and(|it| it.is_match(&text)) {
        return text;
    }
    let Ok(parsed) = regex_syntax::parse(wanted) else { return text };
    let mut examples = (1..=least.clamp(1, LONGEST as usize)).map(|repeats| example(&parsed, repeats as u32, 0));
    examples.find(|it| (least..=most).contains(&it.chars().count())).unwrap_or_else(|| example(&parsed, 0, 0))
}

/// A text that the pattern matches. `choice` picks among its alternatives.
pub fn example(pattern: &Hir, repeats: u32, choice: usize) -> String {
    match pattern.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
        HirKind::Class(Class::Unicode(class)) => {
            let holds = |it: &char| class.ranges().iter().any(|range| (range.start()..=range.end()).contains(it));
            ['a', '1', 'A', ' ']
                .into_iter()
                .find(holds)
                .or(class.ranges().first().map(|it| it.start()))
                .map(String::from)
                .unwrap_or_default()
        }
        HirKind::Repetition(it) => {
            let (once, count) =
                (example(&it.sub, repeats, choice), repeats.clamp(it.min, it.max.unwrap_or(u32::MAX)) as usize);
            once.repeat(count.min(10_000 / once.len().max(1)))
        }
        HirKind::Capture(group) => example(&group.sub, repeats, choice),
        HirKind::Concat(parts) => parts.iter().map(|it| example(it, repeats, choice)).collect(),
        HirKind::Alternation(choices) => example(&choices[choice % choices.len()], repeats, choice),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn schemas() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            (0..40u64, 0..40u64).prop_map(|(least, more)| json!({ "type": "string", "minLength": least, "maxLength": least + more })),
            (-50..50i64, 3..20i64, 1..3i64).prop_map(|(low, span, step)| json!({ "type": "integer", "exclusiveMinimum": low, "maximum": low + span, "multipleOf": step })),
            (-5.0..5.0f64).prop_map(|low| json!({ "type": "number", "exclusiveMinimum": low, "exclusiveMaximum": low + 0.5 })),
            prop::sample::select(vec![r"^\d{3}-[A-F]+$", "^(get|put)/[a-z0-9_]{2,8}$", r"\.ts$"]).prop_map(|it| json!({ "type": "string", "pattern": it })),
            prop::sample::select(vec!["uri", "uuid", "email", "date-time"]).prop_map(|it| json!({ "type": "string", "format": it })),
            Just(json!({ "enum": ["b", 2] })),
            Just(json!({ "type": ["null", "boolean"] })),
            Just(json!({ "$ref": "#/$defs/node" })),
        ];
        leaf.prop_recursive(2, 12, 3, |inner| {
            prop_oneof![
                (inner.clone(), 0..4u64).prop_map(|(items, least)| json!({ "type": "array", "items": items, "minItems": least })),
                inner.clone().prop_map(|it| json!({ "anyOf": [{ "type": "null" }, it] })),
                (inner.clone(), inner).prop_map(|(a, b)| json!({ "type": "object", "properties": { "path": a, "b": b }, "required": ["b"], "additionalProperties": false })),
            ]
        })
    }

    #[test]
    fn each_action_is_tried() {
        let action = json!({ "anyOf": [{ "const": "list" }, { "type": "null" }, { "const": "add" }] });
        let schema = json!({ "properties": { "action": action, "order": { "enum": ["up"] } }, "required": ["action"] });
        let all = |action| json!({ "action": action, "order": "up" });
        assert_eq!(generate(&schema, &Hints::default()), [json!({ "action": "list" }), all("list"), all("add")]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 128, ..Default::default() })]

        #[test]
        fn arguments_satisfy_their_schema(member in schemas()) {
            let node = json!({ "type": "object", "properties": { "children": { "type": "array", "items": { "$ref": "#/$defs/node" } } } });
            let schema = json!({ "type": "object", "properties": { "it": member }, "required": ["it"], "$defs": { "node": node } });
            let validator = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
            for arguments in generate(&schema, &Hints::default()) {
                prop_assert!(validator.is_valid(&arguments), "{arguments}");
            }
        }
    }
}
