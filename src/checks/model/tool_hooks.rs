use crate::causes::display;
use crate::checks::{About, Check, Family, Judgement, Needs, View};
use crate::protocol::ending::Ending;
use crate::trace::motive::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "model.tool-hooks",
        family: Family::Model,
        passes_when: "No hook around a tool call throws or hangs, other than to refuse the call.",
        remedy: "Catch errors in the hook. It sees every tool, so expect any input and result: a file read or write, a shell command, an MCP tool, a call that failed.",
    },
    needs: Needs::Used,
    run,
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let mut issues = Vec::new();
    for call in view.spoiled_calls() {
        let culprit = call.attempt.hook.as_ref().map_or("a hook".to_owned(), |hook| format!("the {hook} hook"));
        let site = view.where_is_named("hook", call.attempt.hook.as_deref().unwrap_or("execute.after"));
        match &call.attempt.ending {
            Ending::Failed(_) if view.is_refusal(&call.attempt) => {}
            Ending::Failed(error) => {
                issues.push(view.issue(&format!("{culprit} threw on a call of {}", call.tool), error).at(&site))
            }
            // Around a plugin's own tool the deadline is short, and `model.calls-return` judges the wait.
            Ending::Hung(ms) if call.harmless => {
                let message = format!("{culprit} held a call of {} for more than {}", call.tool, display::seconds(*ms));
                issues.push(view.stall(&message, call.attempt.dialling()).keyed(culprit).at(&site));
            }
            _ => {}
        }
    }
    match view.visit().calls.len() {
        0 => Judgement::not_applicable("the default agent was offered none of the lab's harmless tools"),
        count => Judgement::unless(issues, format!("{count} calls")),
    }
}
