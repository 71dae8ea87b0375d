use itertools::Itertools;

use crate::causes::Cause;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, Severity, View};
use crate::trace::motive::Depth;
use crate::trace::motive::StepKind;
use crate::trace::visit::TurnSeen;

pub const CHECK: Check = Check {
    about: About {
        id: "model.conversation",
        family: Family::Model,
        passes_when: "Each further turn that the plugin could notice is answered: more prompts, attachments, subagents, other agents, a full context, a resumed session. An aborted or refused turn ends without a programming error.",
        remedy: "Catch errors in the hook, and expect state that is not there: a session may be a subagent's, or older than the process.",
    },
    needs: Needs::Prompted,
    run,
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let turns = &view.visit().turns;
    if turns.is_empty() {
        return Judgement::not_applicable("nothing that the plugin registered could notice a further turn");
    }
    Judgement::unless(
        turns.iter().filter_map(|turn| problem(view, turn)),
        turns.iter().map(|turn| turn.step.what()).unique().join("; "),
    )
}

fn problem(view: &View, turn: &TurnSeen) -> Option<Issue> {
    let issue = view.expect_done(turn.step.what(), &turn.attempt).issues().first()?.clone();
    let Some(error) = turn.attempt.ending.error() else { return Some(issue) };
    let cause = view.fault(error, None).cause;
    let fails_anyway =
        view.control_visit().turns.iter().any(|usual| usual.step == turn.step && !usual.attempt.ending.is_done());
    match turn.step {
        _ if cause.is_defect() => Some(issue),
        // A plugin may word the provider's error as it likes, and may choose not to try again.
        StepKind::Abort | StepKind::RateLimit | StepKind::BadRequest => None,
        // An agent may be set to a model that only its users have.
        _ if fails_anyway || cause == Cause::MissingModel => None,
        StepKind::Attachments | StepKind::NearLimit if cause == Cause::Rejection => {
            let remedy = "If the plugin refuses such prompts on purpose, list `prompt` in `allow.refusals`.";
            let is_declared = view.allows(|allow| &allow.refusals, "prompt");
            (!is_declared).then(|| {
                Issue { severity: Severity::Warn, ..issue }.with_remedy(remedy).allowed_by("refusals", ["prompt"])
            })
        }
        _ => Some(issue),
    }
}
