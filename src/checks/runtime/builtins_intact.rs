use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::observation::{Kind, VisitSeen};

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.builtins-intact",
        family: Family::Runtime,
        passes_when: "Warns when the plugin replaces or removes a built-in tool, command or agent.",
        remedy: "Pick another name, or declare the built-in in `allow.builtins`.",
    },
    needs: Needs::Loaded,
    run: |view| run(view).certain(),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let (visit, control) = (view.visit(), view.control_visit());
    let registered = &visit.registered;
    let replaced = registered.tools.iter().filter(|tool| registered.builtin_tools.iter().any(|it| it.id == tool.id));
    let mut changes: Vec<(&str, &str, &String)> =
        replaced.map(|tool| ("replaced or changed", "tool", &tool.id)).collect();
    changes.extend(registered.removed_tools.iter().map(|id| ("removed", "tool", id)));
    // Another agent has other permissions, and so other tools.
    let agent_of =
        |visit: &VisitSeen| visit.requests.turns_of(&visit.session).next().map(|request| request.agent.clone());
    if !visit.model.offered.is_empty() && agent_of(visit) == agent_of(control) {
        let is_builtin = |id: &&String| registered.builtin_tools.iter().any(|it| it.id == **id);
        changes.extend(
            control.model.offered.difference(&visit.model.offered).filter(is_builtin).map(|id| ("removed", "tool", id)),
        );
    }
    for (kind, word) in [(Kind::Command, "command"), (Kind::Agent, "agent")] {
        for (name, before) in control.registered.listed.get(&kind).into_iter().flatten() {
            match registered.listed.get(&kind).and_then(|now| now.get(name)) {
                None => changes.push(("removed", word, name)),
                Some(now) if now != before => changes.push(("replaced", word, name)),
                Some(_) => {}
            }
        }
    }
    let undeclared = changes.into_iter().filter(|(.., name)| !view.allows(|it| &it.builtins, name));
    Judgement::unless(
        undeclared.map(|(how, word, name)| {
            Issue::warn(format!("it {how} the built-in {word} {name}")).at(&view.where_is(&format!("{word} {name}")))
        }),
        "all are as in the control",
    )
    .at(&view.where_it_edits_settings())
}
