use itertools::Itertools;

use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::observation::VisitSeen;
use crate::protocol::requests::{ModelRequest, Requests};
use crate::protocol::trial::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "model.prompt-caching",
        family: Family::Model,
        passes_when: "Warns when the system text or the tools keep changing between the requests of one session.",
        remedy: "Anthropic, OpenAI and Gemini reuse a cached prompt only up to its first changed byte, so the user pays for the whole conversation again. Put what changes in the latest message, or declare `allow.changingPrompt`.",
    },
    needs: Needs::Prompted,
    run: |view| run(view).at(&view.where_it_adds_system_text()),
    depth: Depth::Full,
    ..Check::USUAL
};

/// One change, such as a note that arrives or a new day, costs one miss.
const MOST_CHANGES: usize = 1;

fn run(view: &View) -> Judgement {
    if view.declares(|allow| allow.changing_prompt) {
        return Judgement::not_applicable("`allow.changingPrompt` is declared");
    }
    let (visit, control) = (view.visit(), view.control_visit());
    let issues = [("system text", changed_text as Change), ("tools", changed_tool)].into_iter().filter_map(|(what, change)| {
    let all = changes(visit, change);
    let example = all.last().filter(|_| all.len() > MOST_CHANGES + changes(control, change).len())?;
    let message = format!("the {what} changed from one request of a session to the next, which defeats prompt caching at Anthropic, OpenAI and Gemini: {example}");
    Some(Issue::warn(message).keyed(format!("changing {what}")))
});
    Judgement::unless(
        issues.map(Issue::certain),
        format!("{} requests of one session", visit.requests.turns_of(&visit.session).count()),
    )
}

/// Says what differs between two requests, if anything does.
type Change = fn(&Requests, &ModelRequest, &ModelRequest) -> Option<String>;

fn changes(visit: &VisitSeen, change: Change) -> Vec<String> {
    let pairs =
        visit.requests.turns_of(&visit.session).tuple_windows().filter(|(earlier, later)| earlier.agent == later.agent);
    pairs.filter_map(|(earlier, later)| change(&visit.requests, earlier, later)).collect()
}

fn changed_text(sent: &Requests, earlier: &ModelRequest, later: &ModelRequest) -> Option<String> {
    let mut lines = earlier.system_lines().zip_longest(later.system_lines());
    let differing = lines.find(|pair| pair.as_ref().both().is_none_or(|(old, new)| old != new))?;
    Some(format!("{:?}", sent.text(differing.reduce(|_, new| new))))
}

fn changed_tool(sent: &Requests, earlier: &ModelRequest, later: &ModelRequest) -> Option<String> {
    let mut tools = sent.tools_of(earlier).iter().zip_longest(sent.tools_of(later));
    let differing = tools.find(|pair| pair.as_ref().both().is_none_or(|(old, new)| old != new))?;
    Some(format!("the tool {}", differing.reduce(|_, new| new).name))
}
