use crate::checks::causes;
use crate::checks::{About, Check, Issue, Needs, Outcome, View};

pub const CHECK: Check = Check {
    about: About {
        id: "model.tools-run",
        passes_when: "No tool dies of a programming error on arguments that fit its schema. Rejecting them is fine.",
        remedy: "Mend the error. If the schema allows input that the tool cannot take, tighten it; or set `tools.ID.input` or `tools.ID.skip`.",
    },
    needs: Needs::Prompted,
    run,
};

fn run(view: &View) -> Outcome {
    let others = view.own_call_errors().filter(|(_, error)| !causes::is_wrong_shape(error));
    let issues = others.filter_map(|(call, error)| {
        let fuller = call.stack.as_deref().filter(|stack| stack.contains(error)).unwrap_or(error);
        let what = format!("the tool {} crashed on {}", call.tool, crate::text::clip(&call.input.to_string(), 200));
        [error, fuller].into_iter().any(causes::is_programming_error).then(|| view.issue(&what, fuller))
    });
    let caught = view.visit().calls.iter().filter(|call| !call.harmless && reports_a_crash(&call.result)).map(|call| {
        let message = format!(
            "the tool {} caught a programming error and returned it: {}",
            call.tool,
            causes::brief(&call.result)
        );
        Issue::warn(message).keyed(&call.tool)
    });
    view.of_own_tools(issues.chain(caught))
}

/// A longer result is more likely a document that mentions an error.
fn reports_a_crash(result: &str) -> bool {
    let first_line = result.lines().next().unwrap_or_default();
    result.len() < 1000
        && crate::pattern!("(?i)error|fail").is_match(first_line)
        && causes::is_programming_error(first_line)
}
