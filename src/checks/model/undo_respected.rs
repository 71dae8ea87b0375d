use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Needs, Occasion, View};
use crate::protocol::requests::Purpose;
use crate::protocol::samples::UNDONE_WORD;
use crate::trace::motive::{Depth, StepKind};

pub const CHECK: Check = Check {
    about: About {
        id: "model.undo-respected",
        family: Family::Model,
        passes_when: "Warns when the text of a prompt that the user has undone is sent to the model again. A plugin that gives it to other sessions too is taken for a memory, and passes.",
        remedy: "Forget a message when OpenCode removes it, or read the session's messages anew for each request.",
    },
    needs: Needs::Prompted,
    run,
    depth: Depth::Full,
    holds: Holds::OnlyIn(Occasion::Exercise),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let visit = view.visit();
    let turns: Vec<_> = visit.turns.iter().filter(|turn| turn.step == StepKind::Undo).collect();
    if turns.len() < 3 || turns.iter().any(|turn| !turn.attempt.ending.is_done()) {
        return Judgement::not_applicable("no prompt was undone");
    }
    let (own, others): (Vec<_>, Vec<_>) =
        visit.requests.iter().partition(|request| request.session == turns[0].session);
    let is_a_memory =
        others.iter().any(|request| request.purpose == Purpose::Turn && request.line_with(UNDONE_WORD).is_some());
    let last = own.iter().rfind(|request| request.purpose == Purpose::Turn && request.step == Some(StepKind::Undo));
    let returned = last.and_then(|request| request.line_with(UNDONE_WORD)).filter(|_| !is_a_memory);
    let issue = |line| Issue::warn(format!("after the user undid a prompt, the model was sent its text again: {line}"));
    Judgement::unless(returned.map(|line| issue(line).keyed("undone text")), "its text did not come back")
        .at(&view.where_it_adds_system_text())
}
