use crate::causes::display::normalised;
use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Needs, Occasion, View};
use crate::protocol::samples::SAMPLE_PROMPT;
use crate::text::clip;
use crate::trace::motive::{Depth, StepKind};

pub const CHECK: Check = Check {
    about: About {
        id: "model.restart-unnoticed",
        family: Family::Model,
        passes_when: "Warns when a line that the plugin has added to the system text in every turn of a session, a compaction included, is gone after OpenCode restarts.",
        remedy: "Keep what a session needs in a file or in OpenCode's storage. After a compaction the history no longer holds it.",
    },
    needs: Needs::Prompted,
    run,
    depth: Depth::Full,
    holds: Holds::OnlyIn(Occasion::Exercise),
    ..Check::USUAL
};

const FEWEST_TURNS: usize = 3;

fn run(view: &View) -> Judgement {
    let visit = view.visit();
    let (after, before): (Vec<_>, Vec<_>) =
        visit.turns_of(&visit.session).partition(|request| request.step == Some(StepKind::Resume));
    let (Some(next), Some(last), true) = (after.first(), before.last(), before.len() >= FEWEST_TURNS) else {
        return Judgement::not_applicable("no session was resumed after a restart");
    };
    let usual: Vec<_> = view
        .control_visit()
        .requests
        .iter()
        .take(FEWEST_TURNS)
        .flat_map(|request| request.system_lines())
        .map(normalised)
        .collect();
    let now: Vec<_> = next.system_lines().map(normalised).collect();
    let start = |line: &str| line.split_whitespace().take(2).map(str::to_owned).collect::<Vec<_>>();
    // A line may hold something of the process, such as its port. What the user said must stay as it was.
    let is_there = |line: &&str| match line.contains(SAMPLE_PROMPT) {
        true => now.contains(&normalised(line)),
        false => now.iter().any(|other| start(other) == start(&normalised(line))),
    };
    let gone = last.system_lines().filter(|line| !is_there(line) && !usual.contains(&normalised(line)));
    let mut lasting =
        gone.filter(|line| before.iter().all(|request| request.system_lines().any(|other| other == *line)));
    let issue = |line| Issue::warn(format!("after a restart, the model is no longer sent: {}", clip(line, 200)));
    Judgement::unless(lasting.next().map(|line| issue(line).keyed("lost in a restart")), "its system text stayed")
        .at(&view.where_it_adds_system_text())
}
