use crate::checks::{About, Check, Family, Judgement, Needs, View};
use crate::trace::motive::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "model.run-completes",
        family: Family::Model,
        passes_when: "A prompt is answered: no hook around it throws or hangs.",
        remedy: "Catch errors in the hook, and keep to the shapes that OpenCode expects. A failure here breaks every prompt.",
    },
    needs: Needs::Exercised,
    run,
    depth: Depth::Full,
    is_about_host: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.visit().prompt.as_ref().map_or(Judgement::Blocked, |attempt| view.expect_done("the prompt", attempt))
}
