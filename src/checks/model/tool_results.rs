use crate::causes::Cause;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::trace::motive::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "model.tool-results",
        family: Family::Model,
        passes_when: "Each tool returns what OpenCode expects.",
        remedy: "On V2 return `{ content }`, and `output` only with an `output` schema. On V1 return a string, or `{ output }`.",
    },
    needs: Needs::Used,
    run,
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let key = |tool: &str| format!("result of {tool}");
    let wrong = view.own_call_faults().filter(|(_, fault)| fault.cause == Cause::WrongResult).map(|(call, fault)| {
        view.issue_of(&format!("the tool {} returned a result of the wrong shape", call.tool), &fault)
            .keyed(key(&call.tool))
            .at(&view.where_is_named("tool", &call.tool))
    });
    let lost = view.visit().own_calls().filter(|call| Some(call.result.as_str()) == view.host.facts().lost_result);
    let lost = lost.map(|call| {
        let (tool, received) = (&call.tool, &call.result);
        Issue::fail(format!(
            "the model received \"{received}\" from the tool {tool}, whose result has no text in `content`"
        ))
        .keyed(key(tool))
        .at(&view.where_is_named("tool", tool))
    });
    view.of_own_tools(wrong.chain(lost))
}
