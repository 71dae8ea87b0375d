use crate::causes::display;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use itertools::Itertools;

pub const CHECK: Check = Check {
    about: About {
        id: "process-cleanup.no-inherited-variables",
        family: Family::ProcessCleanup,
        passes_when: "Warns when a child that runs `opencode`, or that the plugin's cleanup does not end, holds OpenCode's own variables, such as `OPENCODE_DB`.",
        remedy: "Give the child an environment without them, or it shares OpenCode's database and password. Or list them in `allow.inheritedEnv`.",
    },
    needs: Needs::Loaded,
    run,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let leftovers = view.seen.shutdown().map(|shutdown| shutdown.leftovers).unwrap_or_default();
    // An orphan has its finding already, and the host itself starts a plugin's MCP servers.
    let own = view
        .seen
        .long_lived()
        .filter(|child| !child.is_mcp_server && leftovers.iter().all(|orphan| orphan.command != child.command));
    // What the cleanup ends cannot outlast the host, and can misuse the variables only if it is an OpenCode itself.
    let own = own.filter(|child| child.runs_host || !view.seen.was_ended_by_cleanup(child));
    let issues =
        own.filter(|child| view.control.long_lived().all(|usual| usual.command != child.command)).filter_map(|child| {
            let names =
                child.inherited.iter().filter(|name| !view.allows(|allow| &allow.inherited_env, name)).collect_vec();
            let command = crate::text::clip(&display::shorten(&child.command), 300);
            let issue = Issue::warn(format!("a long-lived child inherited {}: {command}", names.iter().join(" and ")));
            (!names.is_empty())
                .then(|| issue.at(&view.where_it_spawns(&child.command)).allowed_by("inheritedEnv", names))
        });
    Judgement::unless(issues, "no child holds them")
}
