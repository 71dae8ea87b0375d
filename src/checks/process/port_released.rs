use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::deed::DeedKind;

pub const CHECK: Check = Check {
    about: About {
        id: "process-cleanup.port-released",
        family: Family::ProcessCleanup,
        passes_when: "Nothing listens on OpenCode's port once it has exited.",
        remedy: "Do not pass OpenCode's socket to a child, or listen on its port.",
    },
    needs: Needs::Stopped,
    run: |view| run(view).at(&view.where_it(DeedKind::Spawn, |_| true)),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let is_held = view.seen.shutdown().is_some_and(|it| !it.port_released);
    Judgement::unless(
        is_held.then(|| Issue::fail("the host's port still accepts connections after its exit")),
        "the port is free",
    )
}
