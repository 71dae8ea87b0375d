use itertools::Itertools;

use crate::causes::display;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::pick;
use crate::protocol::ending::UnderWay;
use crate::protocol::ending::{Attempt, Ending};
use crate::protocol::inside::InsideEvent;
use crate::trace::Trace;
use crate::trace::motive::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "model.calls-return",
        family: Family::Model,
        passes_when: "Warns when a tool, a command or a hook never returns, while the plugin has no timer, program, request or port that could end the wait.",
        remedy: "Settle the promise on every path, and give a wait a deadline. If it waits for a person on purpose, set `tools.ID.skip` or `commands.NAME.skip`, or declare `allow.waits`.",
    },
    needs: Needs::Prompted,
    run,
    depth: Depth::Full,
    ..Check::USUAL
};

/// A loop that sleeps, or that tries a connection again, shows within this time.
const RECENT_MS: i64 = 2000;

fn run(view: &View) -> Judgement {
    let visit = view.visit();
    // A browser or a helper that was started earlier may be what it waits for.
    let has_other_ends = !visit.ports.is_empty() || view.seen.long_lived().any(|child| !child.is_mcp_server);
    if has_other_ends || view.declares(|allow| allow.waits) {
        return Judgement::not_applicable("it may be waiting for something that the lab does not do");
    }
    let tools = visit.own_calls().map(|call| ("tool", &call.tool, &call.attempt));
    let commands = visit.commands.iter().map(|(name, attempt)| ("command", name, attempt));
    let tried = tools.chain(commands).collect_vec();
    let stuck = tried.iter().filter_map(|(noun, name, attempt)| of_attempt(view, noun, name, attempt));
    Judgement::unless(
        stuck.chain(of_events(view)).map(|issue| issue.switched_off_by("waits")),
        format!("{} calls", tried.len()),
    )
}

fn of_attempt(view: &View, noun: &str, name: &str, attempt: &Attempt) -> Option<Issue> {
    let (Ending::Hung(ms), Some(true)) = (&attempt.ending, attempt.under_way.as_deref().map(is_nothing)) else {
        return None;
    };
    let (what, key, site) = match &attempt.hook {
        Some(hook) => {
            (format!("the {hook} hook of the {noun} {name}"), hook.as_str(), view.where_is_named("hook", hook))
        }
        None => (format!("the {noun} {name}"), name, view.where_is_named(noun, name)),
    };
    let message =
        format!("{what} had not returned after {}, and nothing was left that could end it", display::seconds(*ms));
    Some(Issue::warn(message).keyed(format!("{key} never returns")).at(&site))
}

fn is_nothing(under_way: &UnderWay) -> bool {
    let has_timer = under_way.has_interval || under_way.timer_due_in_ms.is_some_and(|ms| ms >= -RECENT_MS);
    let is_dialling = under_way.dialled.as_ref().is_some_and(|(_, ms_ago)| *ms_ago < RECENT_MS as u64);
    !has_timer && !is_dialling && !under_way.has_programs && !under_way.is_in_turn
}

fn of_events(view: &View) -> Option<Issue> {
    let changes = view
        .studies()
        .flat_map(Trace::inside_events)
        .filter_map(pick!(InsideEvent::Stuck { event, change } => (event, i64::from(*change))));
    let names = changes
        .into_grouping_map()
        .sum()
        .into_iter()
        .filter(|(_, open)| *open > 0)
        .map(|(name, _)| name)
        .sorted()
        .take(3)
        .join(", ");
    let issue =
        Issue::warn(format!("its event hook never returned from {names}, and had started nothing that could end it"));
    (!names.is_empty() && view.members.len() == 1)
        .then(|| issue.keyed("event never returns").at(&view.where_is("hook event")).seen_inside())
}
