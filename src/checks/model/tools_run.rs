use crate::checks::causes;
use crate::checks::{About, Check, Needs, Outcome, View};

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
    let crashes = view
        .own_call_errors()
        .filter(|(_, error)| causes::is_programming_error(error) && !causes::is_wrong_shape(error));
    let issues = crashes.map(|(call, error)| {
        let what = format!("the tool {} crashed on {}", call.tool, crate::text::clip(&call.input.to_string(), 200));
        view.issue(&what, call.stack.as_deref().filter(|stack| stack.contains(error)).unwrap_or(error))
    });
    view.of_own_tools(issues)
}
