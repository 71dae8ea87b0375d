use itertools::Itertools;

use crate::causes::Cause;
use crate::checks::{About, Check, Family, Holds, Judgement, Needs, Occasion, View};
use crate::pattern;
use crate::protocol::clue::Clue;
use crate::protocol::deed::DeedKind;
use crate::protocol::thrown::Origin;
use crate::trace::Trace;
use crate::trace::motive::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "model.commands-succeed",
        family: Family::Model,
        passes_when: "No command throws the same error of its own whatever it is given, without doing anything else. It is not judged if an argument, a variable, a file, a program or a service that the lab lacks could be behind that.",
        remedy: "Mend the condition that throws. If the command needs certain arguments, set `commands.NAME.arguments`.",
    },
    needs: Needs::Prompted,
    run,
    depth: Depth::Full,
    holds: Holds::OnlyIn(Occasion::Exercise),
    ..Check::USUAL
};

/// With no arguments, and with a word, a number, a path and an address.
const FEWEST_TRIES: usize = 5;

fn run(view: &View) -> Judgement {
    let (Some(study), runs) = (view.studies().next(), &view.visit().commands) else { return Judgement::Absent };
    let names = runs.iter().map(|(name, _)| name).unique().collect_vec();
    if names.is_empty() {
        return Judgement::not_applicable("no command of the plugin's was run");
    }
    let issue = |name: &&String| {
        let tries = runs.iter().filter(|(other, _)| other == *name);
        let faults: Vec<_> =
            tries.map(|(_, attempt)| Some(view.fault(attempt.ending.error()?, Some(name)))).collect::<Option<_>>()?;
        let asks_for_something = pattern!(r"(?i)usage|invalid|expect|must|require|provide|specify|\bno \w|\bnothing\b");
        let is_broken = faults.len() >= FEWEST_TRIES
            && faults.iter().map(|fault| fault.key()).all_equal()
            && (&faults[0].cause, faults[0].error.origin) == (&Cause::Rejection, Origin::Plugin)
            && !asks_for_something.is_match(&faults[0].error.message)
            && depends_on_nothing(study, name);
        is_broken.then(|| {
            view.issue_of(&format!("the command {name} throws on every input"), &faults[0])
                .at(&view.where_is_named("command", name))
        })
    };
    Judgement::unless(names.iter().filter_map(issue), names.iter().join(", "))
}

/// On V1 a command may do its work and then throw, to keep the host from prompting.
fn depends_on_nothing(study: &Trace, command: &str) -> bool {
    let is_its_scope = |scope: &str| {
        scope == "hook command.execute.before"
            || scope.strip_prefix("command ").is_some_and(|own| command.ends_with(own))
    };
    let could_matter = |clue: &Clue| match clue {
        Clue::Compared(comparison) => comparison.is_of_an_input() && is_its_scope(&comparison.within),
        other => matches!(other, Clue::Variable { .. } | Clue::File { .. }),
    };
    let mut deeds = study.inside.deeds.iter().filter(|deed| deed.kind != DeedKind::Define);
    !study.clues().any(could_matter)
        && !deeds.any(|deed| is_its_scope(&deed.within) || matches!(deed.kind, DeedKind::Dial | DeedKind::Spawn))
}
