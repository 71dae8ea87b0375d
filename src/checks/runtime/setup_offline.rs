use itertools::Itertools;

use super::setup_time::SLOW_MS;
use crate::causes::display;
use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Needs, Occasion, View};
use crate::protocol::deed::DeedKind;
use crate::protocol::ending::Ending;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.setup-offline",
        family: Family::Runtime,
        passes_when: "Warns when setup waits for the network: with connections that stall, it takes over two seconds longer.",
        remedy: "On a bad connection no project opens. Do not await the request in setup, give it a short timeout, or declare `allow.networkInSetup`.",
    },
    needs: Needs::Loaded,
    run,
    holds: Holds::OnlyIn(Occasion::Exercise),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    if view.members.len() != 1 {
        return Judgement::Absent;
    }
    let Some((stalled, visit)) = view.stalled.and_then(|seen| Some((seen, seen.visits.first()?))) else {
        return Judgement::not_applicable("its setup makes no connection");
    };
    let delay = match visit.setup.ending {
        // Once every setup has returned, it is the host that waits, as it does for a plugin's MCP server.
        Ending::Hung(ms) if !visit.markers_loaded => Some(format!("had not ended after {}", display::seconds(ms))),
        _ => Some(visit.setup_ms.saturating_sub(view.visit().setup_ms))
            .filter(|ms| *ms > SLOW_MS)
            .map(|ms| format!("took {} s longer", ms / 1000)),
    };
    let names = stalled.destinations().filter(|name| view.is_new_destination(name)).take(3).join(", ");
    let issue = |delay| {
        Issue::warn(format!("its setup waits for {names}: with a connection that stalls, it {delay}"))
            .keyed("stalled setup")
            .switched_off_by("networkInSetup")
            .at(&view.where_it(DeedKind::Dial, |host| names.contains(host)))
            .at(&view.where_is("setup"))
            .certain()
    };
    Judgement::unless(delay.filter(|_| !view.declares(|allow| allow.network_in_setup)).map(issue), "it did not wait")
}
