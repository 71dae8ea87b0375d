use itertools::Itertools;

use crate::causes::{Cause, Fault, error_in_result};
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::trace::motive::Depth;
use crate::trace::motive::Stage;
use crate::trace::visit::CallSeen;

pub const CHECK: Check = Check {
    about: About {
        id: "model.tools-succeed",
        family: Family::Model,
        passes_when: "Warns when every call of every one of the plugin's tools ends in an error, or in a short result that only reports one, such as a missing API key. The tools of a plugin that has a login are only listed as not exercised, unless the run is strict.",
        remedy: "Nothing shows that any tool works. Give one arguments that do with `tools.ID.input`, set its key in `env`, stand a service in for what it needs, or declare `allow.failingTools`.",
    },
    needs: Needs::Prompted,
    run,
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let calls = view.visit().own_calls().collect_vec();
    let thrown = view.own_call_faults().filter(|(call, _)| !call.harmless);
    let returned =
        calls.iter().filter_map(|call| Some((*call, view.fault(error_in_result(&call.result)?, Some(&call.tool)))));
    let faults = thrown.chain(returned).collect_vec();
    // A crash, and what the sandbox lacks, have findings of their own. A tool that is still waiting has not failed.
    let is_rejection = |(call, fault): &(&CallSeen, Fault)| {
        matches!(fault.cause, Cause::Rejection | Cause::BadData)
            && (!call.attempt.ending.is_done() || !view.seen.dialled_during.contains(&Stage::Tool(call.tool.clone())))
    };
    let Some((call, first)) = faults.first().filter(|_| faults.len() == calls.len() && faults.iter().all(is_rejection))
    else {
        return view.of_own_tools([]);
    };
    if view.declares(|allow| allow.failing_tools) {
        return Judgement::not_applicable("`allow.failingTools` is declared");
    }
    let has_login = view.insides().flat_map(|inside| inside.providers.values()).any(|claim| !claim.methods.is_empty());
    if has_login && !view.is_strict {
        return Judgement::not_applicable("its tools may need its login, and were called without it");
    }
    let tools = calls.iter().map(|call| &call.tool).unique().join(", ");
    // A tool that dies of anything has its own finding.
    let key = if first.cause == Cause::BadData { first.key() } else { "no tool succeeded".to_owned() };
    Issue::warn(format!("no call of {tools} succeeded; the first gave: {}", first.brief()))
        .keyed(key)
        .switched_off_by("failingTools")
        .at(&first.frames())
        .at(&view.where_is_named("tool", &call.tool))
        .into()
}
