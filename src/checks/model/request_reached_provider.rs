use crate::checks::{About, Check, Issue, Needs, Outcome, View};

pub const CHECK: Check = Check {
    about: About {
        id: "model.request-reached-provider",
        passes_when: "The prompt makes the host send a request to the model.",
        remedy: "Do not answer or divert every prompt in a hook. If the plugin exists to do that, ignore this check.",
    },
    needs: Needs::Prompted,
    run,
};

fn run(view: &View) -> Outcome {
    match view.visit().model.requests {
        0 => Issue::fail("the turn ended and the model had received nothing").into(),
        count => Outcome::pass(format!("{count} requests")),
    }
}
