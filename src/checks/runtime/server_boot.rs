use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Needs, Occasion, View};

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.server-boot",
        family: Family::Runtime,
        passes_when: "OpenCode and the manifest's services start. Otherwise the run exits 3.",
        remedy: "Read the log. Check the OpenCode version, the manifest's `settings`, `env` and services, and `lab-ci doctor`.",
    },
    needs: Needs::Nothing,
    run,
    is_about_host: true,
    holds: Holds::OnlyIn(Occasion::Exercise),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    Judgement::unless(
        view.seen.not_started().into_iter().map(Issue::fail),
        format!("OpenCode {} is listening", view.host),
    )
}
