use crate::checks::{About, Check, Family, Holds, Judgement, Occasion, View};
use crate::protocol::terminal::CallbackKind;

pub const CHECK: Check = Check {
    about: About {
        id: "terminal.cleanup",
        family: Family::Terminal,
        passes_when: "The plugin's cleanup ends without an error when the user quits, and the interface exits with status 0.",
        remedy: "Let the cleanup return at once, and catch what it may throw.",
    },
    run,
    holds: Holds::OnlyIn(Occasion::Tour),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.in_terminal(|terminal, _| {
        let issues =
            terminal.troubles_in(CallbackKind::Cleanup).filter_map(|trouble| view.issue_of_trouble(terminal, trouble));
        match Judgement::unless(issues, "the interface quit") {
            Judgement::Pass(_) if !terminal.has_quit => Judgement::Blocked,
            outcome => outcome,
        }
    })
}
