use std::collections::BTreeSet;

use itertools::Itertools;

use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Member, Occasion, View};
use crate::protocol::terminal::CallbackKind;
use crate::trace::terminal::{PartSeen, TerminalSeen};

pub const CHECK: Check = Check {
    about: About {
        id: "terminal.keys-free",
        family: Family::Terminal,
        passes_when: "Warns when a key that the plugin binds at all times is also that of a built-in command, or of another plugin's.",
        remedy: "Only one of the two commands gets the key. Choose another, or list it in `allow.keys`.",
    },
    run,
    holds: Holds::OnlyIn(Occasion::Tour),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.in_terminal(|terminal, part| {
        let own = undeclared_keys(&view.members[0], terminal, part);
        if part.bindings.is_empty() {
            return Judgement::not_applicable("the plugin binds no key");
        }
        if terminal.keys.is_empty() {
            return Judgement::Blocked;
        }
        let is_builtin = |command: &String| part.names(CallbackKind::Command).all(|name| name != command);
        let issue = |(key, command): &(String, &str)| {
            let mut rivals = terminal
                .keys
                .iter()
                .filter(|(other, keys)| other != command && is_builtin(other) && keys.contains(key));
            let (rival, _) = rivals.next()?;
            Some(
                Issue::warn(format!("{key}, the key of {command}, is also that of OpenCode's {rival}"))
                    .allowed_by("keys", [key])
                    .at(&view.where_is(&format!("command {command}"))),
            )
        };
        Judgement::unless(own.iter().filter_map(issue), own.iter().map(|(key, _)| key).join(", "))
    })
}

/// Each plugin comes with its own trial, in which it was alone.
pub fn between_plugins(plugins: &[(Member, &TerminalSeen)]) -> Judgement {
    let keys = plugins.iter().filter_map(|(member, terminal)| {
        let own = undeclared_keys(member, terminal, terminal.parts.get(&member.entry.name)?);
        Some(own.into_iter().map(move |(key, command)| (key, &member.entry.name, command)))
    });
    let pairs = keys.flatten().collect_vec().into_iter().tuple_combinations();
    let shared = pairs.filter(|((key, plugin, _), (other_key, other, _))| key == other_key && plugin != other);
    let issues = shared.map(|((key, plugin, command), (_, other, its_command))| {
        Issue::warn(format!("{key} is the key of {command} in {plugin}, and of {its_command} in {other}"))
    });
    Judgement::unless(issues, "no two plugins share a key")
}

/// The keys that hold at all times, each with its command. They are written as the host writes them, where it lists them.
fn undeclared_keys<'p>(member: &Member, terminal: &TerminalSeen, part: &'p PartSeen) -> BTreeSet<(String, &'p str)> {
    let mut keys = BTreeSet::new();
    for binding in part.bindings.iter().filter(|binding| !binding.is_conditional) {
        let is_own = part.names(CallbackKind::Command).contains(&binding.command);
        let written = binding.key.split(',').map(|key| key.trim().to_lowercase()).collect();
        let listed = terminal.keys.get(&binding.command).filter(|_| is_own).cloned().unwrap_or(written);
        let is_declared =
            |key: &String| member.declared.allow.keys.iter().any(|allowed| [key, &binding.key].contains(&allowed));
        keys.extend(listed.into_iter().filter(|key| !is_declared(key)).map(|key| (key, binding.command.as_str())));
    }
    keys
}
