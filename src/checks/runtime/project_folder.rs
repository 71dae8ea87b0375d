use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::paths;
use crate::trace::Trace;
use crate::trace::motive::Depth;
use crate::write_area::WriteArea;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.project-folder",
        family: Family::Runtime,
        passes_when: "Warns when the plugin works in `process.cwd()` in place of the project.",
        remedy: "One OpenCode process serves many projects, and may be started anywhere. Resolve paths against `ctx.location.directory` (on V1, `directory`), or declare `allow.cwd`.",
    },
    needs: Needs::Loaded,
    run,
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    if view.declares(|allow| allow.cwd) {
        return Judgement::not_applicable("`allow.cwd` is declared");
    }
    view.look_inside(|Trace { inside, .. }| {
        let issue = |what: String| {
            Issue::warn(format!("it {what} process.cwd(), which is not the project"))
                .keyed("cwd")
                .switched_off_by("cwd")
        };
        // Looking there as well as in the project is no mistake.
        let mut looked =
            inside.paths.iter().filter_map(|(path, frames)| Some((path.strip_prefix(paths::START)?, frames)));
        let only_there =
            looked.find(|(relative, _)| !inside.paths.contains_key(&format!("{}{relative}", paths::project(0))));
        let read = only_there.map(|(relative, frames)| match relative.strip_prefix('/') {
            Some(file) => issue(format!("used {file} in")).at(frames),
            None => issue("read the folder".to_owned()).at(frames),
        });
        let written = view
            .writes(WriteArea::Start)
            .next()
            .map(|file| issue(format!("wrote {file} in")).at(&view.where_it_writes(&file)));
        Judgement::unless(read.or(written), "it kept to the project")
    })
}
