use crate::causes::display;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};

pub const CHECK: Check = Check {
    about: About {
        id: "process-cleanup.no-orphans",
        family: Family::ProcessCleanup,
        passes_when: "No process outlives OpenCode, however it detached, unless `daemons` declares it.",
        remedy: "OpenCode ends no child process. Kill yours in the cleanup, or list part of its command line in `daemons`.",
    },
    needs: Needs::Stopped,
    run,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let commands = |seen: &crate::trace::Trace| -> Vec<String> {
        seen.shutdown()
            .into_iter()
            .flat_map(|shutdown| shutdown.leftovers)
            .map(|orphan| display::shorten(&orphan.command))
            .collect()
    };
    let usual = commands(view.control);
    let orphans = commands(view.seen).into_iter().filter(|it| !usual.contains(it));
    Judgement::unless(
        orphans.map(|it| {
            Issue::fail(format!("a process outlived the host: {}", crate::text::clip(&it, 300)))
                .at(&view.where_it_spawns(&it))
        }),
        "none was left",
    )
}
