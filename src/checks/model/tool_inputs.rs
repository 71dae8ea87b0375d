use crate::causes::Cause;
use crate::checks::{About, Check, Family, Judgement, Needs, View};
use crate::trace::motive::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "model.tool-inputs",
        family: Family::Model,
        passes_when: "OpenCode's validator takes input that fits the schema which the tool advertises.",
        remedy: "Give plain JSON Schema, or import `effect` by that name so that OpenCode supplies its own. A schema from another copy of a library can refuse everything.",
    },
    needs: Needs::Prompted,
    run,
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let fits = |tool: &str, input| {
        let schema = view.visit().registered.tools.iter().find(|it| it.id == tool).and_then(|it| it.schema.as_ref());
        let validator =
            schema.and_then(|schema| jsonschema::options().should_validate_formats(true).build(schema).ok());
        validator.is_some_and(|validator| validator.is_valid(input))
    };
    let refused = view
        .own_call_faults()
        .filter(|(call, fault)| fault.cause == Cause::RefusedInput && fits(&call.tool, &call.input));
    view.of_own_tools(refused.map(|(call, fault)| {
        let what = format!("the host refused {}, which fits the schema of the tool {}", call.input, call.tool);
        view.issue_of(&crate::text::clip(&what, 400), &fault)
            .keyed(format!("input of {}", call.tool))
            .at(&view.where_is_named("tool", &call.tool))
    }))
}
