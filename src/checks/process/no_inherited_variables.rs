use crate::checks::causes;
use crate::checks::{About, Check, Issue, Needs, Outcome, View};
use itertools::Itertools;

pub const CHECK: Check = Check {
    about: About {
        id: "process-cleanup.no-inherited-variables",
        passes_when: "Warns when a long-lived child holds the host's own variables, such as `OPENCODE_DB`.",
        remedy: "Give the child an environment without them, or it shares the host's database and password. Or list them in `allow.inheritedEnv`.",
    },
    needs: Needs::Loaded,
    run,
};

fn run(view: &View) -> Outcome {
    let leftovers = view.seen.shutdown.iter().flat_map(|it| &it.leftovers).map(|it| &it.command).collect_vec();
    // An orphan has its finding already, and the host itself starts a plugin's MCP servers.
    let own = view.seen.long_lived.iter().filter(|it| !it.is_mcp_server && !leftovers.contains(&&it.command));
    let issues = own.filter(|it| view.control.long_lived.iter().all(|usual| usual.command != it.command)).filter_map(
        |process| {
            let names =
                process.inherited.iter().filter(|name| !view.allows(|it| &it.inherited_env, name)).join(" and ");
            let command = crate::text::clip(&causes::shorten(&process.command), 300);
            (!names.is_empty()).then(|| Issue::warn(format!("a long-lived child inherited {names}: {command}")))
        },
    );
    Outcome::unless(issues, "no child holds them")
}
