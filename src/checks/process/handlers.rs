use itertools::Itertools;

use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::pick;
use crate::protocol::action::Action;
use crate::protocol::event::Event;
use crate::trace::motive::Depth;
use crate::trace::motive::Motive;

pub const CHECK: Check = Check {
    about: About {
        id: "process-cleanup.handlers",
        family: Family::ProcessCleanup,
        passes_when: "None of the plugin's handlers for SIGINT, `uncaughtException` or `unhandledRejection` ends OpenCode.",
        remedy: "The process belongs to OpenCode, and such a handler also runs for other plugins' errors. Never call `process.exit`; release things in the plugin's cleanup.",
    },
    needs: Needs::Stopped,
    run,
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let (mut tried, mut issues) = (Vec::new(), Vec::new());
    for taken in view.seen.taken_for(Motive::Provocation) {
        tried.extend(if let Action::Provoke(event) = &taken.action { Some(event) } else { None });
        let exits = taken.events().filter_map(pick!(Event::Exited(frames) if !frames.is_empty() => frames));
        issues.extend(exits.zip(tried.last()).map(|(frames, event)| {
            Issue::fail(format!("its {event} handler calls process.exit, which ends OpenCode before it has cleaned up"))
                .at(frames)
                .certain()
        }));
    }
    if tried.is_empty() {
        return Judgement::not_applicable("no such handler was tried");
    }
    Judgement::unless(issues, tried.iter().join(", "))
}
