use crate::checks::{About, Check, Family, Holds, Judgement, Occasion, View};
use crate::protocol::terminal::{Mishap, Trouble};

pub const CHECK: Check = Check {
    about: About {
        id: "terminal.survives",
        family: Family::Terminal,
        passes_when: "The interface does not crash, freeze or exit while it shows the plugin.",
        remedy: "See what the plugin draws on that screen. Text must be inside `<text>`, and a plugin must not end the process.",
    },
    run: |view| run(view).at(&view.where_is("setup")),
    holds: Holds::OnlyIn(Occasion::Tour),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.in_terminal(|terminal, _| {
        let is_fatal = |trouble: &&Trouble| {
            trouble.place.is_none() && matches!(trouble.mishap, Mishap::Hung(_) | Mishap::Crashed(_) | Mishap::Ended(_))
        };
        let issues =
            terminal.troubles.iter().filter(is_fatal).filter_map(|trouble| view.issue_of_trouble(terminal, trouble));
        match Judgement::unless(issues, format!("{} screens", terminal.screens.len())) {
            Judgement::Pass(_) if !terminal.is_toured && !terminal.has_quit => Judgement::Blocked,
            outcome => outcome,
        }
    })
}
