use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::report::SkipKind;
use crate::trace::motive::Depth;
use itertools::Itertools;

pub const CHECK: Check = Check {
    about: About {
        id: "model.child-environment",
        family: Family::Model,
        passes_when: "Warns when a change to `process.env` reaches shell commands. What a shell hook sets is only listed, unless `allow.env` is declared or the run is strict.",
        remedy: "Pass variables to your own children instead of changing `process.env`, or list them in `allow.env`.",
    },
    needs: Needs::Prompted,
    run: |view| run(view).certain(),
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let (Some(now), Some(before)) =
        (view.seen.child_env(view.visit().project), view.control.child_env(view.control_visit().project))
    else {
        return match &view.seen.unwatched {
            Some(reason) => Judgement::Skip(SkipKind::Lab, reason.clone()),
            None => Judgement::not_applicable("the lab's shell command was not run"),
        };
    };
    let (judges_hooks, hooked) = (view.judges_listed(|allow| &allow.env), view.seen.hooked_variables());
    let is_judged = |name: &&String| {
        // The lab tunes the host's engine for each trial.
        !name.starts_with("BUN_JSC_") && !view.allows(|it| &it.env, name) && (judges_hooks || !hooked.contains(*name))
    };
    let issues = now.keys().chain(before.keys()).unique().filter(is_judged).filter_map(|name| {
        // These differ from one session or project to the next.
        let is_volatile = crate::pattern!(r"^(OPENCODE_\w*(ID|PASSWORD)|PWD|OLDPWD)$").is_match(name);
        let how = match (before.get(name), now.get(name)) {
            (None, _) => "sets",
            (_, None) => "removes",
            (before, now) => (before != now && !is_volatile).then_some("changes")?,
        };
        Some(
            Issue::warn(format!("it {how} {name} for every shell command"))
                .allowed_by("env", [name])
                .at(&view.where_it_sets(|set| set == name)),
        )
    });
    Judgement::unless(issues, format!("{} variables, as in the control", now.len()))
}
