use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Occasion, View};
use crate::protocol::terminal::CallbackKind;

pub const CHECK: Check = Check {
    about: About {
        id: "terminal.known-slots",
        family: Family::Terminal,
        passes_when: "Warns when the plugin names a slot that OpenCode lacks.",
        remedy: "OpenCode accepts any name and says nothing. Correct it, or list it in `allow.slots` if another plugin or a later version has it.",
    },
    run,
    holds: Holds::OnlyIn(Occasion::Tour),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let known = view.host.facts().slots;
    view.in_terminal(|_, part| {
        if part.names(CallbackKind::Slot).next().is_none() {
            return Judgement::not_applicable("the plugin has no slot");
        }
        let is_unknown = |name: &&String| {
            !known.contains(&name.as_str())
                && !part.has_entered(CallbackKind::Slot, name)
                && !view.allows(|allow| &allow.slots, name)
        };
        let issue = |name: &String| {
            let nearest = known.iter().min_by_key(|slot| strsim::levenshtein(slot, name)).unwrap_or(&"");
            Issue::warn(format!(
                "OpenCode {} has no slot named {name}, so it is never drawn; the nearest is {nearest}",
                view.host
            ))
            .allowed_by("slots", [name])
            .at(&view.where_is(&format!("slot {name}")))
        };
        Judgement::unless(part.names(CallbackKind::Slot).filter(is_unknown).map(issue), "the host has each of them")
    })
}
