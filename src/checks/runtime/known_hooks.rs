use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::manifest::suggestion;
use crate::trace::Trace;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.known-hooks",
        family: Family::Runtime,
        passes_when: "Warns when the plugin registers a hook that this version of OpenCode never calls.",
        remedy: "OpenCode accepts any name and never calls an unknown one. Correct it, or declare it in `allow.hooks`.",
    },
    needs: Needs::Loaded,
    run,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.look_inside(|Trace { inside, .. }| {
        if inside.hooks.is_empty() {
            return Judgement::not_applicable("it registers no hook");
        }
        let (host, known) = (view.host, view.host.hooks());
        // One that fired is known to this host, however new it is.
        let silent = inside.hooks.iter().filter(|(_, fired)| !**fired).map(|(name, _)| name.as_str());
        let unknown =
            silent.filter(|name| !known.clone().any(|hook| hook == *name) && !view.allows(|allow| &allow.hooks, name));
        let issue = |name: &str| {
            let facts = host.facts();
            if facts.dead_hooks.contains(&name) || facts.later_hooks.iter().any(|(hook, _)| *hook == name) {
                return Issue::warn(format!(
                    "OpenCode {host} never calls the hook {name}, though the SDK's types list it"
                ));
            }
            let hint = Some(suggestion(name, known.clone())).filter(|hint| hint.ends_with('?')).unwrap_or_default();
            Issue::warn(format!("the host has no hook {name}{hint}"))
        };
        Judgement::unless(
            unknown.map(|name| issue(name).allowed_by("hooks", [name]).at(&view.where_is_named("hook", name))),
            format!("{} hooks", inside.hooks.len()),
        )
    })
}
