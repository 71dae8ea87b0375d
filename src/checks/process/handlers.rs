use itertools::Itertools;

use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::trial::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "process-cleanup.handlers",
        family: Family::ProcessCleanup,
        passes_when: "No handler of the plugin's for SIGINT, `uncaughtException` or `unhandledRejection` ends the host.",
        remedy: "The process is the host's, and such a handler also runs for other plugins' errors. Never call `process.exit`; release things in the plugin's cleanup.",
    },
    needs: Needs::Stopped,
    run,
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    if view.seen.handlers.is_empty() {
        return Judgement::not_applicable("no such handler was tried");
    }
    let issues = view.seen.handlers.iter().filter_map(|handler| {
        let message =
            format!("its {} handler calls process.exit, which ends OpenCode before it has cleaned up", handler.event);
        Some(Issue::fail(message).at(handler.exited_at.as_ref()?).certain())
    });
    Judgement::unless(issues, view.seen.handlers.iter().map(|handler| &handler.event).join(", "))
}
