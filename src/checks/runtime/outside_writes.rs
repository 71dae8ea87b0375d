use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Needs, View};
use crate::write_area::WriteArea;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.outside-writes",
        family: Family::Runtime,
        passes_when: "Warns when the plugin writes outside the project and the XDG and temporary folders. A folder of its own at home is only listed, unless `expectedWrites` is declared or the run is strict.",
        remedy: "Keep state under `XDG_DATA_HOME`, `XDG_STATE_HOME` or `XDG_CACHE_HOME`, or list the path in `expectedWrites`.",
    },
    needs: Needs::Loaded,
    run: |view| run(view).certain(),
    holds: Holds::Always,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let issue = |path: String| {
        Issue::warn(format!("it {} {path}", if path.starts_with('~') { "wrote" } else { "tried to write" }))
            .at(&view.where_it_writes(&path))
            .allowed_by("expectedWrites", [&path])
    };
    Judgement::unless(view.undeclared_writes(WriteArea::Outside).map(issue), "no undeclared write")
}
