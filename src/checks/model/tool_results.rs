use crate::checks::causes;
use crate::checks::{About, Check, Needs, Outcome, View};

pub const CHECK: Check = Check {
    about: About {
        id: "model.tool-results",
        passes_when: "Each tool returns what its host expects.",
        remedy: "On V2 return `{ content }`, and `output` only with an `output` schema. On V1 return a string, or `{ output }`.",
    },
    needs: Needs::Prompted,
    run,
};

fn run(view: &View) -> Outcome {
    let wrong = view.own_call_errors().filter(|(_, error)| causes::is_wrong_shape(error));
    let issues = wrong.map(|(call, error)| {
        view.issue(&format!("the tool {} returned a result of the wrong shape", call.tool), error).keyed(&call.tool)
    });
    view.of_own_tools(issues)
}
