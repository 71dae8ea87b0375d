//! Holds a document against the schema, so that every wrong key and type is reported at once.

use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use super::document::{Document, child};
use super::file::{ManifestFile, json_schema};
use super::problems::{Problems, suggestion};
use crate::text::clip;

/// Unknown keys are reported and then left out, so that the rules between fields are still checked.
pub fn conform(document: &Document, problems: &mut Problems) -> Option<ManifestFile> {
    let schema = json_schema();
    // Every keyword in it is in draft 7 too, whose validator is far quicker to build.
    let validator = jsonschema::draft7::new(&schema).expect("the generated schema is valid");
    let mut value = document.value.clone();
    let mut reported = false;
    for error in validator.iter_errors(&document.value) {
        reported = true;
        let pointer = error.instance_path.to_string();
        let ValidationErrorKind::AdditionalProperties { unexpected } = &error.kind else {
            let field = pointer.rsplit('/').find(|part| part.parse::<usize>().is_err() && !part.is_empty());
            let message = error.masked_with(clip(&error.instance.to_string(), 60));
            problems.add(&pointer, format!("`{}`: {message}", field.unwrap_or("manifest")));
            continue;
        };
        let siblings = error.schema_path.to_string();
        let siblings = format!("{}/properties", siblings.rsplit_once('/').map_or("", |(parent, _)| parent));
        let known = schema.pointer(&siblings).and_then(Value::as_object);
        for key in unexpected {
            let hint = suggestion(key, known.into_iter().flat_map(|it| it.keys()).map(String::as_str));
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
