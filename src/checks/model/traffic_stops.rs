use itertools::Itertools;

use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::observation::AbortedLoop;
use crate::protocol::steps::MOST_NUDGES;
use crate::protocol::steps::StepKind;
use crate::protocol::trial::Depth;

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
    let (visit, sent) = (view.visit(), &view.visit().requests);
    let sessions = sent.all.iter().map(|request| request.session.as_str()).unique();
    let endless = sessions.filter_map(|session| {
        if let Some(AbortedLoop { command, requests_before }) = visit.aborted_loops.get(session) {
            let later = sent.all.iter().skip(*requests_before).filter(|request| request.session == session && request.unprompted);
            let message = format!("the command {command} keeps prompting, and did so more than {MOST_NUDGES} times after the user had aborted it");
            return (later.count() > MOST_NUDGES).then(|| Issue::fail(message));
        }
        let turns = sent.turns_of(session).collect_vec();
        let last = *turns.split(|request| !request.unprompted).find(|nudges| nudges.len() > MOST_NUDGES)?.last()?;
        let was_refused = visit.turns.iter().any(|turn| turn.session == session && turn.step == StepKind::BadRequest);
        let after = if was_refused { "a permanent error" } else { "a finished turn" };
        Some(Issue::fail(format!(
            "after {after} it prompted more than {MOST_NUDGES} times and had not stopped: {:?}",
            sent.last_prompt(last)
        )))
    });
    let outcome =
        Judgement::unless(endless.take(1).map(|issue| issue.keyed("endless prompts").certain()), "the traffic stopped");
    match outcome {
        Judgement::Pass(_) if !visit.steps.contains(&StepKind::Settle) => Judgement::Absent,
        outcome => outcome,
    }
}
