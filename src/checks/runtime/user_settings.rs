use itertools::Itertools;

use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::trial::Depth;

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
    let lived_in = |seen: &'_ crate::protocol::observation::Observation| {
        seen.visits
            .iter()
            .find(|visit| visit.is_lived_in && visit.setup.is_done())
            .map(|visit| visit.lost_settings.clone())
    };
    let Some(second) = &view.second_project else { return Judgement::Absent };
    let (Some(lost), Some(usual)) = (lived_in(second.seen), lived_in(view.control)) else { return Judgement::Blocked };
    let lost = lost.iter().filter(|what| !usual.contains(what)).join(", ");
    Judgement::unless(
        (!lost.is_empty())
            .then(|| Issue::fail(format!("it removed what the user had in their own settings: {lost}")).certain()),
        "all survived",
    )
}
