use crate::checks::{About, Check, Family, Holds, Judgement, Occasion, View};
use crate::protocol::terminal::CallbackKind;

pub const CHECK: Check = Check {
    about: About {
        id: "terminal.commands-run",
        family: Family::Terminal,
        passes_when: "Each terminal command runs without an error, and the interface still answers afterwards.",
        remedy: "The user sees nothing of the error. Mend it, or catch it and show a toast. `commands.NAME.skip` leaves a command out.",
    },
    run,
    holds: Holds::OnlyIn(Occasion::Tour),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.judge_each(CallbackKind::Command, "command")
}
