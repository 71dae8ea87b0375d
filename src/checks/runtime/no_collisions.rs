use crate::checks::Member;
use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Needs, Occasion, View};
use crate::protocol::registered::{Kind, PluginState};
use itertools::Itertools;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.no-collisions",
        family: Family::Runtime,
        passes_when: "No two plugins of a configuration share an id, tool, command or agent.",
        remedy: "Rename one of the two. OpenCode silently keeps the later tool, command or agent, and refuses the later id.",
    },
    needs: Needs::Opened,
    run,
    holds: Holds::OnlyIn(Occasion::Exercise),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    if view.members.len() < 2 {
        return Judgement::not_applicable("it takes two plugins");
    }
    let together = names(view.visit(), view);
    let alone: Vec<(&Member, Vec<(&str, String)>)> =
        view.members.iter().filter_map(|it| Some((it, names(it.alone?, view)))).collect();
    // A plugin that picks another name when its own is taken has not collided.
    let made_way =
        |kind: &str| together.iter().any(|it| it.0 == kind && alone.iter().all(|(_, names)| !names.contains(it)));
    let mut issues = Vec::new();
    for ((first, firsts), (second, seconds)) in alone.iter().tuple_combinations() {
        for (kind, name) in firsts.iter().filter(|it| seconds.contains(it) && !made_way(it.0)) {
            issues.push(
                Issue::fail(format!("{} and {} both register the {kind} {name}", first.entry.name, second.entry.name))
                    .at(&view.where_is_in(second, &format!("{kind} {name}")))
                    .of(second),
            );
        }
    }
    for member in view.members {
        if let Some(PluginState::Failed { error, .. }) = view.visit().states.get(&member.entry.name)
            && error.starts_with("Duplicate plugin ID")
            && issues.is_empty()
        {
            issues.push(Issue::fail(error).of(member));
        }
    }
    Judgement::unless(issues, format!("{} names, each with one owner", together.len()))
}

/// What the visit's plugins added to the host.
fn names(visit: &crate::trace::visit::VisitSeen, view: &View) -> Vec<(&'static str, String)> {
    let (registered, control) = (&visit.registered, &view.control_visit().registered);
    let ids = visit.states.values().filter_map(|state| match state {
        PluginState::Active { id, .. } => Some(("plugin id", id.clone()?)),
        _ => None,
    });
    // Several plugins may each wrap a built-in tool.
    let tools = registered
        .tools
        .iter()
        .filter(|tool| registered.builtin_tools.iter().all(|it| it.id != tool.id))
        .map(|it| ("tool", it.id.clone()));
    let listed = |kind, word| {
        registered
            .names(kind)
            .filter(move |name| !control.names(kind).contains(name))
            .map(move |name| (word, name.clone()))
    };
    ids.chain(tools).chain(listed(Kind::Command, "command")).chain(listed(Kind::Agent, "agent")).unique().collect()
}
