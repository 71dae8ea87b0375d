use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Needs, View};
use crate::write_area::WriteArea;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.write-boundaries",
        family: Family::Runtime,
        passes_when: "The plugin writes in the project only under `.opencode`, `AGENTS.md` and its `expectedWrites`. With no manifest it warns. A folder of its own is only listed, unless `expectedWrites` is declared or the run is strict.",
        remedy: "Keep state under the XDG folders, or list the path in `expectedWrites`.",
    },
    needs: Needs::Loaded,
    run: |view| run(view).certain(),
    holds: Holds::Always,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let issue = |path: String| {
        let message = format!("it wrote {path} in the project");
        let issue = if view.has_manifest {
            Issue::fail(format!("{message}, and the manifest's `expectedWrites` does not list it"))
        } else {
            Issue::warn(message)
        };
        issue.at(&view.where_it_writes(&path))
    };
    Judgement::unless(view.undeclared_writes(WriteArea::Project).map(issue), "no undeclared write")
}
