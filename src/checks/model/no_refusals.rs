use crate::checks::causes;
use crate::checks::{About, Check, Issue, Needs, Outcome, View};
use crate::protocol::observation::Ending;
use itertools::Itertools;

pub const CHECK: Check = Check {
    about: About {
        id: "model.no-refusals",
        passes_when: "Warns when the plugin refuses to read or write a text file, an `echo` or a call of the lab's MCP tool.",
        remedy: "If the plugin refuses such calls on purpose, list the tools in `allow.refusals`.",
    },
    needs: Needs::Prompted,
    run,
};

fn run(view: &View) -> Outcome {
    let refused = view.spoiled_calls().filter(|it| it.harmless && view.is_refusal(&it.attempt));
    // V1 calls the shell tool `bash`.
    let undeclared = refused.filter(|it| {
        ![it.tool.as_str(), &it.tool.replace("bash", "shell")].iter().any(|name| view.allows(|it| &it.refusals, name))
    });
    let errors = undeclared.filter_map(|call| match &call.attempt.ending {
        Ending::Failed(error) => Some((causes::brief(error), &call.tool)),
        _ => None,
    });
    let issues = errors.into_group_map().into_iter().sorted().map(|(error, tools)| {
        Issue::warn(format!("it refused a harmless call of {}: {error}", tools.iter().join(", ")))
            .keyed(causes::normalised(&causes::core(&error)))
    });
    Outcome::unless(issues, "no undeclared refusal")
}
