use crate::checks::writes::Place;
use crate::checks::{About, Check, Family, Issue, Needs, Outcome, View};

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.outside-writes",
        family: Family::Runtime,
        passes_when: "Warns when the plugin writes outside the project and the XDG and temporary folders. A folder of its own at home is only listed, unless `expectedWrites` is declared or the run is strict.",
        remedy: "Keep state under `XDG_DATA_HOME`, `XDG_STATE_HOME` or `XDG_CACHE_HOME`, or list the path in `expectedWrites`.",
    },
    needs: Needs::Loaded,
    run: |view| run(view).certain(),
    ..Check::USUAL
};

fn run(view: &View) -> Outcome {
    let issue = |path: String| {
        Issue::warn(format!("it {} {path}", if path.starts_with('~') { "wrote" } else { "tried to write" }))
            .at(&view.where_it_writes(&path))
    };
    Outcome::unless(view.undeclared_writes(Place::Outside).map(issue), "no undeclared write")
}
