use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Needs, Occasion, View};
use crate::protocol::requests::Purpose;
use crate::protocol::samples::WORDS_AT_ONCE;
use crate::trace::motive::{Depth, StepKind};

pub const CHECK: Check = Check {
    about: About {
        id: "model.sessions-apart",
        family: Family::Model,
        passes_when: "Warns when a session is sent the prompt of another that runs at the same time. A plugin that gives it to later sessions too is taken for a memory, and passes.",
        remedy: "Keep what belongs to a session under its id, and not in one variable for all.",
    },
    needs: Needs::Prompted,
    run,
    depth: Depth::Full,
    holds: Holds::OnlyIn(Occasion::Exercise),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let turns = view.visit().requests.iter().filter(|request| request.purpose == Purpose::Turn);
    let (at_once, others): (Vec<_>, Vec<_>) = turns.partition(|request| request.step == Some(StepKind::SessionsAtOnce));
    let Some(slow) = view.visit().turns.iter().find(|turn| turn.step == StepKind::SessionsAtOnce) else {
        return Judgement::not_applicable("no hook of the plugin's sees a prompt");
    };
    let mut later = others.iter().filter(|request| at_once.iter().all(|other| other.session != request.session));
    let is_a_memory = later.any(|request| WORDS_AT_ONCE.iter().any(|word| request.line_with(word).is_some()));
    // Only the session that began first can be told from one that remembers.
    let mut of_slow = at_once.iter().filter(|request| request.session == slow.session && !is_a_memory);
    let leaked = of_slow.find_map(|request| request.line_with(WORDS_AT_ONCE[1]));
    let issue =
        |line| Issue::warn(format!("a session was sent the prompt of another that ran at the same time: {line}"));
    Judgement::unless(
        leaked.map(|line| issue(line).keyed("another session's prompt")),
        "neither got the other's prompt",
    )
    .at(&view.where_it_adds_system_text())
}
