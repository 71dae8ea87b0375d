use crate::checks::{About, Check, Family, Holds, Judgement, Occasion, View};
use crate::protocol::terminal::CallbackKind;

pub const CHECK: Check = Check {
    about: About {
        id: "terminal.routes-open",
        family: Family::Terminal,
        passes_when: "Each route opens without an error. The lab gives a route no data, so one that needs some is listed as not exercised.",
        remedy: "Mend the error. A route returns elements, and its text must be inside `<text>`.",
    },
    run,
    holds: Holds::OnlyIn(Occasion::Tour),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.judge_each(CallbackKind::Route, "route")
}
