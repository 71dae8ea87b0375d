use itertools::Itertools;

use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::trace::motive::Depth;
use crate::trace::motive::StepKind;
use crate::trace::requests::ModelRequest;
use crate::trace::visit::VisitSeen;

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
    Some(Issue::warn(message).keyed(format!("changing {what}")).switched_off_by("changingPrompt"))
});
    Judgement::unless(
        issues.map(Issue::certain),
        format!("{} requests of one session", visit.turns_of(&visit.session).count()),
    )
}

/// Says what differs between two requests, if anything does.
type Change = fn(&ModelRequest, &ModelRequest) -> Option<String>;

fn changes(visit: &VisitSeen, change: Change) -> Vec<String> {
    // A cache does not outlast a restart anyway.
    let requests = visit.turns_of(&visit.session).filter(|request| request.step != Some(StepKind::Resume));
    requests
        .tuple_windows()
        .filter(|(earlier, later)| earlier.agent == later.agent)
        .filter_map(|(earlier, later)| change(earlier, later))
        .collect()
}

/// Of the first that differ, the later one if there is one.
fn first_change<T: PartialEq>(earlier: impl Iterator<Item = T>, later: impl Iterator<Item = T>) -> Option<T> {
    let differing = earlier.zip_longest(later).find(|pair| pair.as_ref().both().is_none_or(|(old, new)| old != new))?;
    Some(differing.reduce(|_, new| new))
}

fn changed_text(earlier: &ModelRequest, later: &ModelRequest) -> Option<String> {
    first_change(earlier.system_lines(), later.system_lines()).map(|line| format!("{:?}", crate::text::clip(line, 200)))
}

fn changed_tool(earlier: &ModelRequest, later: &ModelRequest) -> Option<String> {
    first_change(earlier.tools.iter(), later.tools.iter())
        .map(|tool| format!("the tool {}", crate::text::clip(&tool.name, 200)))
}
