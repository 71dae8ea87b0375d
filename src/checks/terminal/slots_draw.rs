use crate::checks::{About, Check, Family, Holds, Judgement, Occasion, View};
use crate::protocol::terminal::CallbackKind;

pub const CHECK: Check = Check {
    about: About {
        id: "terminal.slots-draw",
        family: Family::Terminal,
        passes_when: "Each slot is drawn without an error, on the home screen and in a session, in a wide terminal and at 80 columns.",
        remedy: "Mend the error. A slot returns elements, and its text must be inside `<text>`.",
    },
    run,
    holds: Holds::OnlyIn(Occasion::Tour),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.judge_each(CallbackKind::Slot, "slot")
}
