use crate::checks::{About, Check, Family, Judgement, Needs, View};
use crate::protocol::observation::Stage;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.no-host-errors",
        family: Family::Runtime,
        passes_when: "After loading, the host's log and events have no error that the control lacks.",
        remedy: "Mend the cause that the host gives. Users see only a feature that silently does nothing.",
    },
    needs: Needs::Loaded,
    run,
    is_general: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    Judgement::unless(
        view.logged_issues(|stage| !matches!(stage, Stage::Boot | Stage::Setup)),
        "the log and events have none",
    )
}
