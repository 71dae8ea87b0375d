use crate::checks::{About, Check, Issue, Needs, Outcome, View};
use crate::host::Generation;
use crate::manifest::suggestion;
use crate::report::SkipKind;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.known-hooks",
        passes_when: "Warns when the plugin registers a hook name that the host does not have.",
        remedy: "The host accepts any name and never calls an unknown one. Correct it, or declare it in `allow.hooks`.",
    },
    needs: Needs::Loaded,
    run,
};

/// From the types of `@opencode/plugin` 2.3.0.
const V2: [&str; 21] = [
    "session.prompt",
    "session.title",
    "session.context",
    "session.compaction",
    "session.generate",
    "session.retry",
    "session.fork",
    "session.model.request",
    "session.http.request",
    "session.http.response",
    "session.experimental.idle",
    "session.experimental.model.resolve",
    "session.experimental.ws.handshake",
    "session.experimental.ws.send",
    "session.experimental.ws.receive",
    "tool.execute.before",
    "tool.execute.after",
    "permission.evaluate",
    "shell.create.before",
    "aisdk.sdk",
    "aisdk.language",
];
/// From the types of `@opencode-ai/plugin` 1.19.3.
const V1: [&str; 18] = [
    "dispose",
    "event",
    "config",
    "chat.message",
    "chat.params",
    "chat.headers",
    "permission.ask",
    "command.execute.before",
    "tool.execute.before",
    "tool.execute.after",
    "tool.definition",
    "shell.env",
    "experimental.chat.messages.transform",
    "experimental.chat.system.transform",
    "experimental.provider.small_model",
    "experimental.session.compacting",
    "experimental.compaction.autocontinue",
    "experimental.text.complete",
];

fn run(view: &View) -> Outcome {
    let hooks = match view.recorded.map(|it| it.map(|visit| &visit.hooks)) {
        None => return Outcome::Absent,
        Some(None) => {
            return Outcome::Skip(SkipKind::Lab, "the plugin does not load through the lab's hook recorder".to_owned());
        }
        Some(Some(hooks)) if hooks.is_empty() => return Outcome::not_applicable("it registers no hook"),
        Some(Some(hooks)) => hooks,
    };
    let known: &[&str] = if view.host.generation() == Generation::V1 { &V1 } else { &V2 };
    // One that fired is known to this host, however new it is.
    let unknown = hooks
        .iter()
        .filter(|(name, fired)| !**fired && !known.contains(&name.as_str()) && !view.allows(|it| &it.hooks, name));
    let hint =
        |name: &str| Some(suggestion(name, known.iter().copied())).filter(|it| it.ends_with('?')).unwrap_or_default();
    Outcome::unless(
        unknown.map(|(name, _)| Issue::warn(format!("the host has no hook {name}{}", hint(name)))),
        format!("{} hooks", hooks.len()),
    )
}
