use itertools::Itertools;

use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::pick;
use crate::protocol::action::{Action, Input};
use crate::protocol::event::Event;
use crate::protocol::samples::MOST_NUDGES;
use crate::trace::motive::Depth;
use crate::trace::motive::StepKind;
use crate::trace::{Taken, Trace};

pub const CHECK: Check = Check {
    about: About {
        id: "model.traffic-stops",
        family: Family::Model,
        passes_when: "After a finished turn or a permanent error, the plugin sends at most ten further requests in that session. A command of its own may start more, if they stop when the user aborts.",
        remedy: "Count your own prompts in each session and stop after a few, or when the user aborts a turn. Never try again after an error that will not go away, such as a 400.",
    },
    needs: Needs::Prompted,
    run: |view| run(view).at(&view.where_it_prompts()),
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let visit = view.visit();
    let endless = visit.requests.iter().map(|request| request.session.as_str()).unique().filter_map(|session| {
        if let Some((command, later)) = aborted_loop(view.seen, session) {
            let message = format!("the command {command} keeps prompting, and did so more than {MOST_NUDGES} times after the user had aborted it");
            return (later > MOST_NUDGES).then(|| Issue::fail(message));
        }
let turns = visit.turns_of(session).collect_vec();
        let last = *turns.split(|request| !request.unprompted).find(|nudges| nudges.len() > MOST_NUDGES)?.last()?;
        let was_refused = visit.turns.iter().any(|turn| turn.session == session && turn.step == StepKind::BadRequest);
        let after = if was_refused { "a permanent error" } else { "a finished turn" };
        Some(Issue::fail(format!(
            "after {after} it prompted more than {MOST_NUDGES} times and had not stopped: {:?}",
            last.last_prompt()
        )))
    });
    let outcome =
        Judgement::unless(endless.take(1).map(|issue| issue.keyed("endless prompts").certain()), "the traffic stopped");
    match outcome {
        Judgement::Pass(_) if !visit.steps.contains(&StepKind::Settle) => Judgement::Absent,
        outcome => outcome,
    }
}

/// If the user aborted the turns that a command had set going in that session: the command, and how many came afterwards.
fn aborted_loop<'s>(seen: &'s Trace, session: &str) -> Option<(&'s String, usize)> {
    let is_of_it = |taken: &&Taken| taken.action.session().and_then(|number| seen.session_id(number)) == Some(session);
    let inputs = seen.taken().iter().filter(is_of_it).filter_map(|taken| taken.action.turn()).map(|turn| &turn.input);
    let command = inputs.rev().find_map(pick!(Input::Command { name, .. } => name))?;
    let floods = |taken: &Taken| {
        taken.events().any(|event| matches!(event, Event::Flooded { session: flooded } if flooded == session))
    };
    let since_flood = seen.taken().iter().skip_while(|taken| !floods(taken));
    let mut since_abort =
        since_flood.skip_while(|taken| !(matches!(taken.action, Action::Abort { .. }) && is_of_it(taken))).peekable();
    since_abort.peek()?;
    let requests = since_abort
        .filter(|taken| taken.motive.is_use())
        .flat_map(Taken::events)
        .filter_map(pick!(Event::Request(request) => request));
    Some((command, requests.filter(|request| request.unprompted && request.label.session == session).count()))
}
