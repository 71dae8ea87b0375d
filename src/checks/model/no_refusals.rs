use itertools::Itertools;

use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::host::Generation;
use crate::trace::motive::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "model.no-refusals",
        family: Family::Model,
        passes_when: "Warns when the plugin refuses to read or write a text file, an `echo` or a call of the lab's MCP tool.",
        remedy: "If the plugin refuses such calls on purpose, list the tools in `allow.refusals`.",
    },
    needs: Needs::Prompted,
    run: |view| run(view).at(&view.where_is_any(crate::pattern!(r"^hook (permission\.|.*execute\.before)"))),
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let refused =
        view.spoiled_calls().filter(|call| call.harmless && call.step.is_none() && view.is_refusal(&call.attempt));
    let is_declared =
        |tool: &str| [tool, Generation::V2.name_of(tool)].iter().any(|name| view.allows(|it| &it.refusals, name));
    let undeclared = refused.filter(|call| !is_declared(&call.tool));
    let faults = undeclared.filter_map(|call| Some((view.fault(call.attempt.ending.error()?, None), &call.tool)));
    let groups = faults.into_group_map_by(|(fault, _)| fault.brief()).into_iter().sorted_by(|a, b| a.0.cmp(&b.0));
    let issues = groups.map(|(error, calls)| {
        let (fault, tools) = (&calls[0].0, calls.iter().map(|(_, tool)| tool).join(", "));
        Issue::warn(format!("it refused a harmless call of {tools}: {error}"))
            .keyed(fault.key())
            .at(&fault.frames())
            .allowed_by("refusals", calls.iter().map(|(_, tool)| tool))
    });
    Judgement::unless(issues, "no undeclared refusal")
}
