use itertools::Itertools;

use crate::causes::display;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::observation::{Attempt, Ending};
use crate::protocol::trial::Depth;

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

fn run(view: &View) -> Judgement {
    let visit = view.visit();
    // A browser or a helper that was started earlier may be what it waits for.
    let has_other_ends = !visit.ports.is_empty() || view.seen.long_lived.iter().any(|child| !child.is_mcp_server);
    if has_other_ends || view.declares(|allow| allow.waits) {
        return Judgement::not_applicable("it may be waiting for something that the lab does not do");
    }
    let tools = visit.own_calls().map(|call| ("tool", &call.tool, &call.attempt));
    let commands = visit.commands.iter().map(|(name, attempt)| ("command", name, attempt));
    let tried = tools.chain(commands).collect_vec();
    let stuck = tried.iter().filter_map(|(noun, name, attempt)| of_attempt(view, noun, name, attempt));
    Judgement::unless(stuck.chain(of_events(view)), format!("{} calls", tried.len()))
}

fn of_attempt(view: &View, noun: &str, name: &str, attempt: &Attempt) -> Option<Issue> {
    let (Ending::Hung(ms), true) = (&attempt.ending, attempt.waits_for_nothing) else { return None };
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

fn of_events(view: &View) -> Option<Issue> {
    let events = view.insides().flat_map(|inside| &inside.stuck_events).filter(|(_, open)| **open > 0);
    let names = events.map(|(name, _)| name).take(3).join(", ");
    let issue =
        Issue::warn(format!("its event hook never returned from {names}, and had started nothing that could end it"));
    (!names.is_empty() && view.members.len() == 1)
        .then(|| issue.keyed("event never returns").at(&view.where_is("hook event")).certain())
}
