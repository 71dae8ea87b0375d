use crate::checks::causes;
use crate::checks::{About, Check, Issue, Needs, Outcome, View};
use crate::host::Generation;
use crate::protocol::observation::CallSeen;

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
    // What V2 makes of an object with neither `content` nor `output`.
    let is_lost =
        |call: &&CallSeen| !call.harmless && call.result == "undefined" && view.host.generation() == Generation::V2;
    let lost = view.visit().calls.iter().filter(is_lost).map(|call| {
        let message = format!(
            "the model received \"undefined\" from the tool {}, whose result has no text in `content`",
            call.tool
        );
        Issue::fail(message).keyed(&call.tool)
    });
    view.of_own_tools(issues.chain(lost))
}
