use crate::checks::{About, Check, Needs, Outcome, View};

pub const CHECK: Check = Check {
    about: About {
        id: "model.compaction",
        passes_when: "A session can be compacted.",
        remedy: "Catch errors in the compaction hook. Long sessions cannot go on without it.",
    },
    needs: Needs::Prompted,
    run,
};

fn run(view: &View) -> Outcome {
    view.visit().compaction.as_ref().map_or(Outcome::Blocked, |attempt| view.expect_done("the compaction", attempt))
}
