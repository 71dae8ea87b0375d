use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::trace::motive::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.lived-in-project",
        family: Family::Runtime,
        passes_when: "The plugin works in a project that is outside git, has a space and an accent in its path, and keeps its settings in `opencode.jsonc`.",
        remedy: "Outside git V1's `worktree` is `/`, so fall back on `directory`. Quote paths for a shell, use `fileURLToPath`, and expect comments in the settings.",
    },
    needs: Needs::Prompted,
    run,
    depth: Depth::Full,
    is_general: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let Some(second) = &view.second_project else { return Judgement::Absent };
    let place = "in a project outside git, with a space and an accent in its path and an opencode.jsonc";
    let issue =
        |failure: &Issue| Issue { message: format!("{place}, {}", failure.message), ..failure.clone() }.certain();
    Judgement::unless(second.by_itself.iter().map(issue), "it worked there")
}
