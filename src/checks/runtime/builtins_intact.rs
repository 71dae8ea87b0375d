use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Needs, Occasion, View};
use crate::protocol::registered::Kind;
use crate::trace::visit::VisitSeen;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.builtins-intact",
        family: Family::Runtime,
        passes_when: "Warns when the plugin replaces or removes a built-in tool, command or agent.",
        remedy: "Pick another name, or declare the built-in in `allow.builtins`.",
    },
    needs: Needs::Loaded,
    run: |view| run(view).certain(),
    holds: Holds::OnlyIn(Occasion::Exercise),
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
    let agent_of = |visit: &VisitSeen| visit.turns_of(&visit.session).next().map(|request| request.agent.clone());
    if !visit.first_offers().is_empty() && agent_of(visit) == agent_of(control) {
        let is_builtin = |id: &&String| registered.builtin_tools.iter().any(|it| it.id == **id);
        let is_gone = |name: &&String| visit.first_offers().iter().all(|offer| offer.name != **name);
        let removed = control.first_offers().iter().map(|offer| &offer.name).filter(is_gone).filter(is_builtin);
        changes.extend(removed.map(|id| ("removed", "tool", id)));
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
            Issue::warn(format!("it {how} the built-in {word} {name}"))
                .allowed_by("builtins", [name])
                .at(&view.where_is(&format!("{word} {name}")))
        }),
        "all are as in the control",
    )
    .at(&view.where_it_edits_settings())
}
