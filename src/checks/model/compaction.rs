use crate::checks::{About, Check, Family, Judgement, Needs, View};
use crate::trace::motive::Depth;
use crate::trace::motive::StepKind;

pub const CHECK: Check = Check {
    about: About {
        id: "model.compaction",
        family: Family::Model,
        passes_when: "A session can be compacted.",
        remedy: "Catch errors in the compaction hook. Long sessions cannot go on without it.",
    },
    needs: Needs::Prompted,
    run,
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    match &view.visit().compaction {
        Some(attempt) => view.expect_done("the compaction", attempt),
        None if view.visit().steps.contains(&StepKind::Compaction) => Judgement::Blocked,
        None => Judgement::not_applicable("nothing that the plugin registered could notice a compaction"),
    }
}
