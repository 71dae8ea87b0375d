use crate::checks::Member;
use crate::checks::causes;
use crate::checks::{About, Check, Issue, Needs, Outcome, View};
use crate::host::Generation;
use crate::pattern;
use crate::protocol::observation::{Ending, PluginState};
use crate::report::SkipKind;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.plugins-active",
        passes_when: "The host loads each plugin by its package name, and its setup ends without an error.",
        remedy: "Mend the error. A missing file must be in the package's `files`, and a missing package in its `dependencies`.",
    },
    needs: Needs::Alive,
    run,
};

const PORT_TO_V2: &str = "Port it: export `{ id, setup(ctx) }` as the default, keeping `server` beside `setup` to serve V1 too. \
    Or test it where it runs, with `--opencode 1.19.5`. \
    If it has that form already, see that no `server.js` lies in the package's root: with no `exports`, V2 loads that first.";
const SERVE_V1: &str = "Add `server(input)` to the default export, or test only V2 hosts.";

fn run(view: &View) -> Outcome {
    let visit = view.visit();
    let retrying = visit.retrying.as_ref().filter(|name| view.is_new_destination(name));
    match &visit.setup {
        Ending::Hung(ms) if let Some(name) = retrying => {
            let waited = causes::seconds(*ms);
            return Issue::warn(format!("setup was still trying to reach {name} after {waited}, and the lab is offline"))
                .with_remedy("Let setup return without the network: no project opens for a user who is offline. Or stand a service in.")
                .into();
        }
        Ending::Hung(ms) => {
            return Issue::fail(format!(
                "setup did not finish in {}, so the project never opened{}",
                causes::seconds(*ms),
                view.network_hint()
            ))
            .with_remedy("Let setup return, and do slow work in the background. `timeouts.setup` changes the deadline.")
            .into();
        }
        Ending::Failed(error) => return view.issue("the project did not open", error).into(),
        Ending::Done | Ending::Cut => {}
    }
    if view.members.iter().any(|it| visit.states.get(&it.entry.name) == Some(&PluginState::NoServer)) {
        return Outcome::Skip(SkipKind::Lab, "the host found no server part in the package".to_owned());
    }
    let mut issues: Vec<Issue> = view.members.iter().filter_map(|it| Some(problem(view, it)?.of(it))).collect();
    if issues.is_empty() && !visit.markers_loaded {
        issues.push(Issue::fail("a plugin listed after it did not load, though it does in the control"));
    }
    Outcome::unless(issues, format!("{} plugin(s) active after {} ms", view.members.len(), visit.load_ms))
}

fn problem(view: &View, member: &Member) -> Option<Issue> {
    Some(match view.visit().states.get(&member.entry.name).unwrap_or(&PluginState::Absent) {
        PluginState::Active { id } => {
            let (actual, declared) =
                id.as_ref().zip(member.declared.id.as_ref()).filter(|(actual, declared)| actual != declared)?;
            Issue::fail(format!("its id is {actual}, and the manifest says {declared}"))
                .with_remedy("Correct the manifest's `id`, or the plugin's.")
        }
        // The collision check names both plugins.
        PluginState::Failed { error, .. } if view.members.len() > 1 && error.starts_with("Duplicate plugin ID") => {
            return None;
        }
        PluginState::Failed { error, .. } if error.contains("must export a default definition") => {
            view.issue("it has no V2 form, as a plugin written for OpenCode V1 has none", error).with_remedy(PORT_TO_V2)
        }
        PluginState::Failed { error, .. } if pattern!(r"must default export an object with server").is_match(error) => {
            view.issue("it has no V1 form", error).with_remedy(SERVE_V1)
        }
        PluginState::Failed { error, .. } => view.issue("it did not load", error),
        PluginState::Absent | PluginState::NoServer => {
            let remedy = match view.host.generation() {
                Generation::V1 => {
                    "Export the plugin from the entry. V1 needs `main` or `exports[\"./server\"]`; it does not read `exports[\".\"]`."
                }
                Generation::V2 => "Name the entry in `main`, `exports[\".\"]` or `exports[\"./server\"]`.",
            };
            Issue::fail("the host silently skipped it: it found no entry in the package, or no export")
                .with_remedy(remedy)
        }
    })
}
