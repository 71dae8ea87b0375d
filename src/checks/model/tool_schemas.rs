use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::registered::Tool;
use crate::trace::motive::Depth;
use itertools::Itertools;
use serde_json::Value;

pub const CHECK: Check = Check {
    about: About {
        id: "model.tool-schemas",
        family: Family::Model,
        passes_when: "Each tool's input schema, as the model receives it, is a valid JSON Schema. Outside code mode it is that of an object.",
        remedy: "Give plain JSON Schema, or a schema made with OpenCode's own version of Zod (`tool.schema` on V1). Providers reject the whole request otherwise.",
    },
    needs: Needs::Loaded,
    run: |view| run(view).certain(),
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let tools = view.visit().registered.tools.iter().filter(|tool| tool.schema.is_some()).collect_vec();
    if tools.is_empty() {
        return Judgement::not_applicable("the model received no tool of the plugin's");
    }
    let problems = tools.iter().filter_map(|tool| Some((problem(view, tool)?, tool.id.as_str()))).into_group_map();
    let issues = problems.into_iter().sorted().map(|(problem, ids)| {
        let site = view.where_is_named("tool", ids[0]);
        Issue::fail(format!("the input schema of {} {problem}", ids.join(", "))).keyed(problem).at(&site)
    });
    Judgement::unless(issues, format!("{} schemas", tools.len()))
}

fn problem(view: &View, tool: &Tool) -> Option<String> {
    let schema = tool.schema.as_ref()?;
    if holds_library_internals(schema) {
        return Some("reaches the model as the internals of a Zod object".to_owned());
    }
    if tool.code_path.is_empty() && schema.get("type").is_some_and(|kind| kind != "object") {
        return Some(format!("has the type {}, and providers take only an object", schema["type"]));
    }
    let is_property = |(key, it): (&String, &Value)| {
        !["properties", "items", "not", "additionalProperties"].contains(&key.as_str()) && it["type"].is_string()
    };
    if schema.get("type").is_none() && schema.as_object().is_some_and(|it| !it.is_empty() && it.iter().all(is_property))
    {
        return Some("lists its arguments with no `type: \"object\"` and `properties` around them".to_owned());
    }
    let mut as_written = schema.clone();
    if view.host.facts().renames_definitions && schema.get("definitions").is_some() && schema.get("$defs").is_none() {
        as_written["$defs"] = schema["definitions"].clone();
    }
    if let Some(reference) = dangling_reference(&as_written, schema) {
        return Some(format!("refers to {reference}, which it does not define"));
    }
    // Most providers take the older drafts' forms too, and `model.provider-rules` names those that do not.
    let error = jsonschema::draft202012::meta::validate(schema).err()?;
    (!fits_an_older_draft(schema)).then(|| {
        format!(
            "is not valid JSON Schema at {}: {}",
            error.instance_path,
            crate::text::clip(&error.instance.to_string(), 120)
        )
    })
}

pub(super) fn fits_an_older_draft(schema: &Value) -> bool {
    jsonschema::draft7::meta::is_valid(schema) || jsonschema::draft4::meta::is_valid(schema)
}

fn dangling_reference<'s>(root: &Value, part: &'s Value) -> Option<&'s str> {
    // A percent sign would need decoding first.
    let is_dangling = |it: &&str| it.starts_with("#/") && !it.contains('%') && root.pointer(&it[1..]).is_none();
    let mut inner =
        part.as_object().into_iter().flat_map(|it| it.values()).chain(part.as_array().into_iter().flatten());
    part["$ref"].as_str().filter(is_dangling).or_else(|| inner.find_map(|it| dangling_reference(root, it)))
}

fn holds_library_internals(value: &Value) -> bool {
    match value {
        Value::Object(members) => {
            let is_zod_4 = members
                .get("def")
                .is_some_and(|def| def["type"].is_string() && Some(&def["type"]) == members.get("type"));
            is_zod_4
                || ["_def", "_zod", "~standard"]
                    .iter()
                    .any(|key| members.get(*key).is_some_and(|it| it.get("type").is_none()))
                || members.values().any(holds_library_internals)
        }
        Value::Array(items) => items.iter().any(holds_library_internals),
        _ => false,
    }
}
