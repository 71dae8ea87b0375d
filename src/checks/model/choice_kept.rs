use itertools::Itertools;

use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::trace::motive::Depth;
use crate::trace::motive::StepKind;

pub const CHECK: Check = Check {
    about: About {
        id: "model.choice-kept",
        family: Family::Model,
        passes_when: "Warns when a session goes on with another agent or model than its user chose.",
        remedy: "A prompt that names no agent gets the default one, and a `plan` session can then edit files. Pass on the session's `agent` and `model`, or declare `allow.switchesAgent`.",
    },
    needs: Needs::Prompted,
    run: |view| run(view).at(&view.where_it_prompts()).at(&view.where_it_edits_requests()),
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let chosen = |visit: &'_ crate::trace::visit::VisitSeen| {
        let session = &visit.turns.iter().find(|turn| turn.step == StepKind::Plan)?.session;
        Some(visit.turns_of(session).map(|request| (request.agent.clone(), request.model.clone())).collect_vec())
    };
    let (Some(used), Some((agent, model))) =
        (chosen(view.visit()), chosen(view.control_visit()).and_then(|all| all.into_iter().next()))
    else {
        return Judgement::not_applicable("no session with another agent was tried");
    };
    let unasked = |change: String| {
        Issue::warn(format!("{change}, which its user had not asked for")).switched_off_by("switchesAgent")
    };
    let changes = used.iter().filter(|_| !view.declares(|allow| allow.switches_agent)).filter_map(|now| match now {
        (other, _) if *other != agent && !other.is_empty() => {
            Some(unasked(format!("a session of the agent {agent} went on as {other}")).certain())
        }
        // A tuned host lists fewer models, which may be why.
        (_, other) if *other != model => {
            Some(unasked(format!("a session with the model {model} went on with {other}")))
        }
        _ => None,
    });
    Judgement::unless(changes, format!("it stayed with {agent} and {model}"))
}
