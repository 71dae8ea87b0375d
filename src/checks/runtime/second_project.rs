use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::trace::motive::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.second-project",
        family: Family::Runtime,
        passes_when: "Warns when a second project in the same OpenCode process cannot use the plugin.",
        remedy: "One OpenCode process serves many projects: keep state inside setup, and do not hold a fixed port or lock for each. Or declare `allow.singleProject`.",
    },
    needs: Needs::Prompted,
    run,
    depth: Depth::Full,
    is_general: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let Some(second) = &view.second_project else { return Judgement::Absent };
    if view.declares(|allow| allow.single_project) {
        return Judgement::not_applicable("`allow.singleProject` is declared");
    }
    let issue = |failure: &Issue| {
        Issue::warn(format!("with a second project open, {}", failure.message))
            .keyed(&failure.key)
            .at(&failure.frames)
            .certain()
            .switched_off_by("singleProject")
    };
    Judgement::unless(second.beside_another.iter().map(issue), "both projects used it")
}
