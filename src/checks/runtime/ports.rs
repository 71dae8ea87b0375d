use itertools::Itertools;

use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::deed::DeedKind;
use crate::protocol::observation::{ErrorKind, SecondProcess};
use crate::protocol::trial::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.ports",
        family: Family::Runtime,
        passes_when: "Warns when the plugin listens on one more port for each project, or fails in a second OpenCode process because its port is taken.",
        remedy: "Keep one server for the whole process, on `globalThis`, and take a free port when yours is taken. Or declare `allow.ports`.",
    },
    needs: Needs::Prompted,
    run,
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    if view.visit().ports.is_empty() || view.declares(|allow| allow.ports) {
        return Judgement::not_applicable("it listens on no undeclared port");
    }
    let ports = view.visit().ports.iter().join(", ");
    let visits = view.second_project.iter().map(|second| second.seen.visits.as_slice());
    let reopens = { visits }
        .any(|visits| matches!(visits, [first, second] if !first.ports.is_empty() && !second.ports.is_empty()));
    let again = || {
        Issue::warn(format!("it listens on port {ports}, and on one more with each further project"))
            .keyed("port for each project")
            .certain()
    };
    let beside = view.seen.second_process.as_ref().and_then(trouble).map(|error| {
        let fault = view.fault(&error, None);
        Issue::warn(format!("it listens on port {ports}, and in a second OpenCode process: {}", fault.brief()))
            .keyed(fault.key())
            .at(&fault.frames())
    });
    Judgement::unless(reopens.then(again).into_iter().chain(beside), format!("port {ports}"))
        .at(&view.where_it(DeedKind::Listen, |_| true))
}

fn trouble(second: &SecondProcess) -> Option<String> {
    let uncaught =
        second.errors.iter().filter(|error| error.kind == ErrorKind::Uncaught).map(|error| error.cause.as_str());
    let crash = second.crash.as_ref().map(|crash| format!("OpenCode {}", crash.how));
    let hang = second.visit.setup.is_fatal().then(|| "its setup did not finish".to_owned());
    second.visit.errors().chain(uncaught).next().map(str::to_owned).or(crash).or(hang)
}
