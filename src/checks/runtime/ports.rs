use itertools::Itertools;

use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::pick;
use crate::protocol::deed::DeedKind;
use crate::protocol::event::ErrorKind;
use crate::protocol::event::Event;
use crate::protocol::look::Response;
use crate::protocol::registered::PluginState;
use crate::trace::motive::Depth;
use crate::trace::motive::Motive;
use crate::trace::{Taken, Trace};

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
            .switched_off_by("ports")
            .certain()
    };
    let beside = trouble_in_second_process(view.seen).map(|error| {
        let fault = view.fault(&error, None);
        Issue::warn(format!("it listens on port {ports}, and in a second OpenCode process: {}", fault.brief()))
            .keyed(fault.key())
            .switched_off_by("ports")
            .at(&fault.frames())
    });
    Judgement::unless(reopens.then(again).into_iter().chain(beside), format!("port {ports}"))
        .at(&view.where_it(DeedKind::Listen, |_| true))
}

fn trouble_in_second_process(seen: &Trace) -> Option<String> {
    let (taken, events) =
        (seen.taken_for(Motive::SecondProcess), seen.taken_for(Motive::SecondProcess).flat_map(Taken::events));
    let refused = taken.clone().find_map(|taken| match &taken.response {
        Response::Plugins(loaded) => loaded.states.values().find_map(PluginState::error),
        Response::StartErrors(errors) => errors.values().next().map(String::as_str),
        _ => taken.attempt.ending.error(),
    });
    let uncaught = events
        .clone()
        .find_map(pick!(Event::Error(error) if error.kind == ErrorKind::Uncaught => error.cause.as_str()));
    let crash = events.clone().find_map(pick!(Event::Crashed(how) => format!("OpenCode {how}")));
    let hang =
        taken.clone().any(|taken| taken.attempt.ending.is_fatal()).then(|| "its setup did not finish".to_owned());
    refused.or(uncaught).map(str::to_owned).or(crash).or(hang)
}
