use crate::checks::causes;
use crate::checks::{About, Check, Issue, Needs, Outcome, View};

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.no-missing-programs",
        passes_when: "Warns when the plugin needs a system program that the sandbox lacks.",
        remedy: "Tell users that they need the program and handle its absence. Declare it in `allow.programs`.",
    },
    needs: Needs::Loaded,
    run,
};

fn run(view: &View) -> Outcome {
    let visit = view.visit();
    let texts = visit
        .errors()
        .chain(view.seen.errors.iter().map(|it| it.cause.as_str()))
        .chain(view.new_output().map(|it| it.text.as_str()));
    let results = visit.calls.iter().map(|call| call.result.as_str());
    let missing = texts.chain(results).filter_map(causes::missing_program);
    let unreported = missing.filter(|name| {
        !view.allows(|it| &it.programs, name)
            && view.earlier.iter().all(|(_, it)| !it.message.contains(&format!("`{name}`")))
    });
    Outcome::unless(
        unreported.map(|name| Issue::warn(format!("it needs the program `{name}`, which is not installed"))),
        "none was missed",
    )
}
