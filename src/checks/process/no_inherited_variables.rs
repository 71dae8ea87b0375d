use crate::causes::display;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use itertools::Itertools;

pub const CHECK: Check = Check {
    about: About {
        id: "process-cleanup.no-inherited-variables",
        family: Family::ProcessCleanup,
        passes_when: "Warns when a child that runs OpenCode, or that the plugin's cleanup does not end, holds the host's own variables, such as `OPENCODE_DB`.",
        remedy: "Give the child an environment without them, or it shares the host's database and password. Or list them in `allow.inheritedEnv`.",
    },
    needs: Needs::Loaded,
    run,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let leftovers = view.seen.shutdown.iter().flat_map(|it| &it.leftovers).map(|it| &it.command).collect_vec();
    // An orphan has its finding already, and the host itself starts a plugin's MCP servers.
    let own = view.seen.long_lived.iter().filter(|it| !it.is_mcp_server && !leftovers.contains(&&it.command));
    // What the cleanup ends cannot outlast the host, and can misuse the variables only if it is an OpenCode itself.
    let own = own.filter(|it| it.runs_host || !it.ended_by_cleanup);
    let issues = own.filter(|it| view.control.long_lived.iter().all(|usual| usual.command != it.command)).filter_map(
        |process| {
            let names =
                process.inherited.iter().filter(|name| !view.allows(|it| &it.inherited_env, name)).join(" and ");
            let command = crate::text::clip(&display::shorten(&process.command), 300);
            (!names.is_empty()).then(|| {
                Issue::warn(format!("a long-lived child inherited {names}: {command}"))
                    .at(&view.where_it_spawns(&process.command))
            })
        },
    );
    Judgement::unless(issues, "no child holds them")
}
