use itertools::Itertools;

use crate::causes;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.no-missing-programs",
        family: Family::Runtime,
        passes_when: "Warns when a system program that the sandbox lacks causes an error. One whose absence the plugin handles is only listed, unless `allow.programs` is declared or the run is strict.",
        remedy: "Tell users that they need the program and handle its absence. Declare it in `allow.programs`.",
    },
    needs: Needs::Loaded,
    run,
    is_general: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let issue = |name: &str| {
        Issue::warn(format!("it needs the program `{name}`, which is not installed"))
            .keyed(causes::key_of_program(name))
            .allowed_by("programs", [name])
    };
    let is_undeclared = |name: &str| !view.allows(|allow| &allow.programs, name) && !view.is_from_the_lab(name);
    // A shell that a plugin's script started says so only in its output.
    let visit = view.visit();
    let errors = visit.errors().chain(view.seen.errors.iter().map(|(_, error)| error.cause.as_str()));
    let texts = errors
        .chain(view.new_output().map(|line| line.text.as_str()))
        .chain(visit.calls.iter().map(|call| call.result.as_str()));
    let named = texts.filter_map(causes::missing_program).filter(|name| is_undeclared(name)).collect_vec();
    let judges_all = view.judges_listed(|allow| &allow.programs);
    let spawned = view.insides().flat_map(|inside| &inside.missing_programs);
    let spawned = spawned.filter(|(name, _)| is_undeclared(name) && (judges_all || named.contains(name)));
    let spawned = spawned.map(|(name, frames)| issue(name).at(frames).seen_inside());
    Judgement::unless(spawned.chain(named.iter().map(|name| issue(name))), "none was missed")
}
