//! What needs another host than the first: resuming a session, a second process, and the plugin's handlers, which may
//! end the process that they are tried in.

use std::collections::BTreeSet;

use super::conversation::Conversation;
use super::exercise::resume;
use super::projects;
use crate::pick;
use crate::protocol::action::{Action, Until};
use crate::protocol::event::Event;
use crate::trace::motive::{Depth, Motive, Stage, StepKind};

/// For a server that nobody awaits to fail after setup.
const AFTER_SETUP_MS: u64 = 300;
/// For a handler to tidy up and exit.
const AFTER_PROVOCATION_MS: u64 = 1500;

pub fn run(depth: Depth, first_session: Option<usize>, lab: &mut Conversation) {
    lab.project = 0;
    // Whatever is left of an unclean stop has its finding, and would only get in the next host's way.
    let has_stopped =
        lab.trace.shutdown().is_some_and(|shutdown| shutdown.exit.is_done() && shutdown.leftovers.is_empty());
    let (steps, listens) = (&lab.visit().steps, !lab.visit().ports.is_empty());
    let (session, is_settled) =
        (first_session.filter(|_| steps.contains(&StepKind::Resume)), steps.contains(&StepKind::Settle));
    if !has_stopped || !is_settled || session.is_none() && !listens && handlers(lab, 0).is_empty() {
        return;
    }
    let before = lab.trace.taken().len();
    lab.motive = Motive::Starting;
    if !lab.start_host() || !resume::in_new_host(depth, session, lab) || lab.trace.crash.is_some() {
        return;
    }
    let handled = handlers(lab, before);
    if listens {
        lab.motive = Motive::SecondProcess;
        if !lab.start_host() {
            return;
        }
        let _ = projects::open(lab, depth);
        lab.wait(Until::Quiet { at_most_ms: AFTER_SETUP_MS });
        lab.act(Action::KillHost);
    }
    // SIGINT ends a healthy host too, so it comes last.
    for event in
        ["unhandledRejection", "uncaughtException", "SIGINT"].into_iter().filter(|event| handled.contains(*event))
    {
        lab.begin(Motive::Provocation, Stage::Step(event.to_owned()));
        let mark = lab.mark();
        lab.act(Action::Provoke(event.to_owned()));
        lab.wait(Until::Aftermath { at_most_ms: AFTER_PROVOCATION_MS });
        if lab.events_since(mark).any(|event| matches!(event, Event::Crashed(_))) {
            break;
        }
    }
}

/// The events of the process that the plugin began to listen for, after that many actions.
fn handlers(lab: &Conversation, after: usize) -> BTreeSet<String> {
    let events = lab.trace.taken()[after..].iter().flat_map(|taken| taken.events());
    events.filter_map(pick!(Event::Handler(event) => event.clone())).collect()
}
