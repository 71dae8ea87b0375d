use crate::causes::display;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::deed::DeedKind;
use crate::protocol::ending::Ending;

pub const CHECK: Check = Check {
    about: About {
        id: "process-cleanup.shutdown-exits",
        family: Family::ProcessCleanup,
        passes_when: "OpenCode exits cleanly on SIGTERM.",
        remedy: "Do not take over the process's signals or its exit. Release things in the plugin's cleanup.",
    },
    needs: Needs::Stopped,
    run: |view| run(view).at(&view.where_it(DeedKind::Patch, |event| event == "SIGTERM")),
    is_about_host: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    match view.seen.shutdown().filter(|it| it.alive_before).map(|it| it.exit) {
        Some(Ending::Done) => Judgement::pass("it exited"),
        Some(Ending::Hung(ms)) => {
            Issue::fail(format!("the host was still running {} after SIGTERM", display::seconds(*ms))).into()
        }
        Some(Ending::Failed(how)) => Issue::fail(format!("on SIGTERM the host {how}")).into(),
        Some(Ending::Cut) | None => Judgement::Blocked,
    }
}
