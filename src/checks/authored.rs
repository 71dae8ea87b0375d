//! Checks that the manifest's author writes: scenarios, extension modules and the ignore list.

use itertools::Itertools;

use super::{About, Family, Issue, Judgement};
use crate::manifest::scenario::ScenarioStep;
use crate::trace::Trace;
use crate::trace::note::Unmet;

pub static SCENARIO: About = About {
    id: "scenario.steps",
    family: Family::Scenario,
    passes_when: "Every step of the scenario runs and meets its expectations. Its results are named `scenario.NAME`.",
    remedy: "Mend the plugin or the expectation. The transcript shows what the model was sent and what the plugin did.",
};
pub static IDLE: About = About {
    id: "manifest.idle-expectation",
    family: Family::Scenario,
    passes_when: "Warns when a scenario runs on none of the tested versions of OpenCode, and when a step expects what holds whatever the plugin does, such as that a misspelt tool is not offered.",
    remedy: "Mend the name or remove the expectation. For a scenario that did not run, add a version of its generation to `opencode.versions`.",
};
pub static EXTENSION: About = About {
    id: "extension.module",
    family: Family::Extension,
    passes_when: "The module returns a suite in time. That suite's results keep the ids that the module gives them.",
    remedy: "Mend the plugin or the module. It must export `run`, which returns `suite.summary()`.",
};
pub static STALE_IGNORE: About = About {
    id: "manifest.stale-ignore",
    family: Family::Manifest,
    passes_when: "Warns when an entry of `ignore` matches no finding of a whole run.",
    remedy: "Remove the entry from the manifest.",
};

/// With the index of the step that failed.
pub fn scenario(steps: &[ScenarioStep], seen: &Trace) -> (Judgement, Option<usize>) {
    let Some((index, failed)) = seen.steps().find_position(|it| !it.unmet.is_empty()) else {
        if seen.steps().count() == steps.len() {
            return (Judgement::pass(format!("{} steps", steps.len())), None);
        }
        return (Issue::fail("it did not run to its end").into(), None);
    };
    let notes = failed.idle.iter().map(|reason| format!("      note: {reason}"));
    let sides = [described(&failed.unmet)].into_iter().chain(notes).join("\n");
    let issue = Issue::fail(format!("step {} ({}):\n{sides}", index + 1, steps[index].label()));
    (Issue { screen: failed.screen.clone(), ..issue }.into(), Some(index))
}

/// Both sides as they are: shortening a path in one could make the two look equal.
pub fn described(unmet: &[Unmet]) -> String {
    let sides =
        |it: &Unmet| format!("  expected: {}\n    actual: {}", it.expected, crate::text::clip(&it.actual, 1500));
    unmet.iter().take(4).map(sides).join("\n")
}

/// Each with the index of its step. A step that failed has them in its failure.
pub fn idle_expectations(seen: &Trace) -> impl Iterator<Item = (Judgement, usize)> {
    let idle = seen.steps().enumerate().filter(|(_, step)| step.unmet.is_empty() && !step.idle.is_empty());
    idle.map(|(index, step)| {
        let issue = |reason: &String| Issue::warn(format!("step {} proves nothing here: {reason}", index + 1));
        (Judgement::Found(step.idle.iter().map(issue).collect()), index)
    })
}
