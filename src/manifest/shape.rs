//! Holds a document against the schema, so that every wrong key and type is reported at once.

use itertools::Itertools;
use jsonschema::error::{ValidationError, ValidationErrorKind};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::document::{Document, child};
use super::problems::{Problems, suggestion};
use crate::text::clip;

pub struct Shape {
    schema: Value,
    validator: jsonschema::Validator,
}

impl Shape {
    pub fn new(schema: Value) -> Shape {
        // Every keyword in it is in draft 7 too, whose validator is far quicker to build.
        Shape { validator: jsonschema::draft7::new(&schema).expect("the generated schema is valid"), schema }
    }

    pub fn of<T: JsonSchema>() -> Shape {
        let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
        Shape::new(settings.into_generator().into_root_schema_for::<T>().into())
    }

    /// Unknown keys are reported and then left out, so that the rules between fields are still checked.
    pub fn conform<T: DeserializeOwned>(&self, document: &Document, problems: &mut Problems) -> Option<T> {
        let Shape { schema, validator } = self;
        let mut value = document.value.clone();
        let mut reported = false;
        for error in validator.iter_errors(&document.value) {
            reported = true;
            let pointer = error.instance_path.to_string();
            let keyword = error.schema_path.to_string();
            let rule = keyword.rsplit_once('/').map_or("", |(parent, _)| parent);
            let ValidationErrorKind::AdditionalProperties { unexpected } = &error.kind else {
                let field = pointer.rsplit('/').find(|part| part.parse::<usize>().is_err() && !part.is_empty());
                problems.add(&pointer, format!("`{}`: {}", field.unwrap_or("manifest"), explain(&error, schema, rule)));
                continue;
            };
            for key in unexpected {
                let hint = suggestion(key, keys_at(schema, rule));
                problems.add(child(&pointer, key), format!("unknown key `{key}`{hint}"));
                value.pointer_mut(&pointer).and_then(Value::as_object_mut).map(|object| object.shift_remove(key));
            }
        }
        let file = serde_json::from_value(value);
        if let (Err(error), false) = (&file, reported) {
            problems.add("", error.to_string());
        }
        file.ok()
    }
}

fn keys_at<'s>(schema: &'s Value, rule: &str) -> impl Iterator<Item = &'s str> + use<'s> {
    let properties = schema.pointer(&format!("{rule}/properties")).and_then(Value::as_object);
    properties.into_iter().flat_map(|it| it.keys()).map(String::as_str)
}

/// In a manifest's terms rather than a schema's. `rule` points at the part of the schema that was broken.
fn explain(error: &ValidationError, schema: &Value, rule: &str) -> String {
    let given = clip(&error.instance.to_string(), 60);
    let problem = match &error.kind {
        ValidationErrorKind::Type { .. } => {
            let types = schema.pointer(&format!("{rule}/type")).unwrap_or(&Value::Null);
            let types = types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice);
            let word = |name: &str| match name {
                "object" if keys_at(schema, rule).next().is_some() => {
                    Some(format!("an object (its keys: {})", keys_at(schema, rule).join(", ")))
                }
                "object" | "integer" => Some(format!("an {name}")),
                "array" => Some("a list".to_owned()),
                "boolean" => Some("true or false".to_owned()),
                "null" => None,
                _ => Some(format!("a {name}")),
            };
            format!("expected {}, found {given}", types.iter().filter_map(Value::as_str).filter_map(word).join(" or "))
        }
        _ => error.masked_with(given).to_string(),
    };
    let described = |rule: &str| schema.pointer(&format!("{rule}/description"))?.as_str();
    match described(rule).or_else(|| described(rule.strip_suffix("/items")?)).filter(|_| !rule.is_empty()) {
        Some(description) => format!("{problem}. {}", description.replace('\n', " ")),
        None => problem,
    }
}
