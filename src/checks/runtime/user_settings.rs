use itertools::Itertools;

use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::pick;
use crate::protocol::look::Response;
use crate::protocol::registered::Kind;
use crate::protocol::samples::{MCP_SERVER, USERS_OWN, USERS_RULE};
use crate::trace::Trace;
use crate::trace::motive::Depth;
use crate::trace::motive::Motive;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.user-settings",
        family: Family::Runtime,
        passes_when: "A command, agent, skill, MCP server and permission rule of the user's own survive the plugin.",
        remedy: "Add to what is in the settings, as in `config.command = { mine, ...config.command }`. Do not replace it.",
    },
    needs: Needs::Prompted,
    run: |view| run(view).at(&view.where_it_edits_settings()),
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let Some(second) = &view.second_project else { return Judgement::Absent };
    let (Some(lost), Some(usual)) = (lost_settings(second.seen), lost_settings(view.control)) else {
        return Judgement::Blocked;
    };
    let lost = lost.iter().filter(|what| !usual.contains(what)).join(", ");
    Judgement::unless(
        (!lost.is_empty())
            .then(|| Issue::fail(format!("it removed what the user had in their own settings: {lost}")).certain()),
        "all survived",
    )
}

/// What of the user's own is gone from the lived-in project. Unset if that did not open.
fn lost_settings(seen: &Trace) -> Option<Vec<&'static str>> {
    let visit = seen.visits.iter().find(|visit| visit.is_lived_in && visit.is_open())?;
    let is_listed = |kind, name: &str| visit.registered.names(kind).any(|listed| listed == name);
    let responses =
        seen.taken_for(Motive::Opening).filter(|taken| taken.project == visit.project).map(|taken| &taken.response);
    let mut agents = responses.filter_map(pick!(Response::Agents(agents) => agents)).flatten();
    let kept = [
        ("command", is_listed(Kind::Command, USERS_OWN)),
        ("agent", is_listed(Kind::Agent, USERS_OWN)),
        ("skill", is_listed(Kind::Skill, USERS_OWN)),
        ("MCP server", is_listed(Kind::McpServer, MCP_SERVER)),
        ("permission rule", agents.any(|agent| agent.permissions.to_string().contains(USERS_RULE))),
    ];
    Some(kept.into_iter().filter(|(_, is_kept)| !is_kept).map(|(what, _)| what).collect())
}
