use crate::checks::{About, Check, Issue, Needs, Outcome, View};
use itertools::Itertools;
use serde_json::Value;

pub const CHECK: Check = Check {
    about: About {
        id: "model.tool-schemas",
        passes_when: "Each tool's input schema, as the model receives it, is a valid JSON Schema of an object.",
        remedy: "Give plain JSON Schema, or a schema made with the host's own version of Zod (`tool.schema` on V1). Providers reject the whole request otherwise.",
    },
    needs: Needs::Loaded,
    run,
};

fn run(view: &View) -> Outcome {
    let schemas = view
        .visit()
        .registered
        .tools
        .iter()
        .filter_map(|tool| Some((tool.id.as_str(), tool.schema.as_ref()?)))
        .collect_vec();
    if schemas.is_empty() {
        return Outcome::not_applicable("the model received no tool of the plugin's");
    }
    let problems = schemas.iter().filter_map(|(id, schema)| Some((problem(schema)?, *id))).into_group_map();
    let issues = problems
        .into_iter()
        .sorted()
        .map(|(problem, ids)| Issue::fail(format!("the input schema of {} {problem}", ids.join(", "))).keyed(problem));
    Outcome::unless(issues, format!("{} schemas", schemas.len()))
}

fn problem(schema: &Value) -> Option<String> {
    if holds_library_internals(schema) {
        return Some("reaches the model as the internals of a Zod object".to_owned());
    }
    if schema.get("type").is_some_and(|it| it != "object") {
        return Some(format!("has the type {}, and providers take only an object", schema["type"]));
    }
    // Providers take the older drafts' forms too.
    let error = jsonschema::draft202012::meta::validate(schema).err()?;
    let is_older = jsonschema::draft7::meta::is_valid(schema) || jsonschema::draft4::meta::is_valid(schema);
    (!is_older).then(|| {
        format!(
            "is not valid JSON Schema at {}: {}",
            error.instance_path,
            crate::text::clip(&error.instance.to_string(), 120)
        )
    })
}

fn holds_library_internals(value: &Value) -> bool {
    match value {
        Value::Object(members) => {
            let is_zod_4 = members
                .get("def")
                .is_some_and(|def| def["type"].is_string() && Some(&def["type"]) == members.get("type"));
            is_zod_4
                || ["_def", "_zod", "~standard"].iter().any(|key| members.contains_key(*key))
                || members.values().any(holds_library_internals)
        }
        Value::Array(items) => items.iter().any(holds_library_internals),
        _ => false,
    }
}
