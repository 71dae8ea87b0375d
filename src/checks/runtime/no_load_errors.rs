use crate::checks::{About, Check, Family, Judgement, Needs, View};
use crate::protocol::observation::Stage;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.no-load-errors",
        family: Family::Runtime,
        passes_when: "While the plugins load, the host logs no error that the control lacks.",
        remedy: "Mend the cause that the host gives. The plugin is active, but part of what it registered may be lost.",
    },
    needs: Needs::Loaded,
    run,
    is_general: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    Judgement::unless(view.logged_issues(|stage| matches!(stage, Stage::Boot | Stage::Setup)), "the log has none")
}
