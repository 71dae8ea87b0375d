use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};

pub const CHECK: Check = Check {
    about: About {
        id: "process-cleanup.server-alive",
        family: Family::ProcessCleanup,
        passes_when: "OpenCode still answers after the plugin has been used and disposed.",
        remedy: "Stop timers and loops in the cleanup: they outlive the project.",
    },
    needs: Needs::Stopped,
    run: |view| run(view).at(&view.where_it_cleans_up()),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let is_frozen = view.seen.shutdown().is_some_and(|it| !it.alive_before);
    Judgement::unless(
        is_frozen.then(|| Issue::fail("the host stopped answering after the plugin was disposed")),
        "it answered",
    )
}
