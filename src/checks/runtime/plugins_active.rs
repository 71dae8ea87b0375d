use itertools::Itertools;

use crate::causes::Cause;
use crate::causes::display;
use crate::checks::Member;
use crate::checks::Severity;
use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Needs, Occasion, View};
use crate::pattern;
use crate::protocol::ending::Ending;
use crate::protocol::inside::{Export, Gave};
use crate::protocol::registered::PluginState;
use crate::protocol::thrown::Frame;
use crate::report::SkipKind;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.plugins-active",
        family: Family::Runtime,
        passes_when: "OpenCode loads each plugin by its package name, and its setup ends without an error.",
        remedy: "Mend the error. A missing file must be in the package's `files`, and a missing package in its `dependencies`.",
    },
    needs: Needs::Alive,
    run: |view| run(view).at(&view.where_is("setup")),
    is_about_host: true,
    holds: Holds::OnlyIn(Occasion::Exercise),
    ..Check::USUAL
};

const PORT_TO_V2: &str = "Port it: export `{ id, setup(ctx) }` as the default, keeping `server` beside `setup` to serve V1 too. \
    Or test it where it runs, with `--opencode 1.19.5`. \
    If it has that form already, see that no `server.js` lies in the package's root: with no `exports`, V2 loads that first.";
const MOVE_HELPERS: &str = "V1 calls every export of the entry as a plugin. Move helpers to another module, or export `{ id, server }` as the default.";
const SERVE_V1: &str = "Add `server(input)` to the default export, or test only V2 hosts.";

fn run(view: &View) -> Judgement {
    let visit = view.visit();
    let retrying = visit.setup.dialling().filter(|name| view.is_new_destination(name));
    match &visit.setup.ending {
        Ending::Hung(ms) if let Some(name) = retrying => {
            let waited = display::seconds(*ms);
            return Issue::warn(format!("setup was still trying to reach {name} after {waited}, and the lab is offline"))
                .with_remedy("Let setup return without the network: no project opens for a user who is offline. Or stand a service in.")
                .into();
        }
        Ending::Hung(ms) => {
            return Issue::fail(format!(
                "setup did not finish in {}, so the project never opened{}",
                display::seconds(*ms),
                view.network_hint()
            ))
            .with_remedy("Let setup return, and do slow work in the background. `timeouts.setup` changes the deadline.")
            .into();
        }
        Ending::Failed(error) => return not_opened(view, error).into(),
        Ending::Done | Ending::Cut => {}
    }
    if view.members.iter().any(|it| visit.states.get(&it.entry.name) == Some(&PluginState::NoServer)) {
        return Judgement::Skip(SkipKind::Lab, "the host found no server part in the package".to_owned());
    }
    let mut issues: Vec<Issue> = view.members.iter().filter_map(|it| Some(problem(view, it)?.of(it))).collect();
    if issues.is_empty() && !visit.markers_loaded {
        issues.push(Issue::fail("a plugin listed after it did not load, though it does in the control"));
    }
    Judgement::unless(issues, format!("{} plugin(s) active after {} ms", view.members.len(), visit.load_ms))
}

fn export_that_gave<'v>(view: &View<'v>, gave: Gave) -> Option<&'v Export> {
    view.insides().find_map(|inside| inside.export_that_gave(gave))
}

fn of_export(view: &View, export: &Export, issue: Issue) -> Issue {
    issue.with_remedy(MOVE_HELPERS).at(&view.where_is(&format!("export {}", export.name)))
}

fn not_opened(view: &View, error: &str) -> Issue {
    let issue = view.issue("the project did not open", error);
    let Some(export) = export_that_gave(view, Gave::Nothing) else { return issue };
    let message =
        format!("V1 took the export {} for a plugin, and it returned nothing; then {}", export.name, issue.message);
    of_export(view, export, Issue { message, frames: Vec::new(), ..issue })
}

/// One of several exports threw when V1 called it as a plugin.
fn partly_loaded(view: &View, error: &str) -> Issue {
    let fault = view.fault(error, None);
    let Some(failed) = export_that_gave(view, Gave::Error) else {
        // Only the probed copy can say which it was, and a failure has that run.
        return Issue { severity: Severity::Fail, ..view.issue_of("one of its exports did not load", &fault) };
    };
    let exports = || view.insides().flat_map(|inside| &inside.exports);
    let is_beside_the_plugin =
        !failed.is_default && exports().any(|other| other.is_default || other.gave == Gave::Hooks);
    if !is_beside_the_plugin {
        return view.issue_of(&format!("its export {} did not load", failed.name), &fault);
    }
    let uncalled = exports().filter(|other| other.gave == Gave::Unknown).map(|other| &other.name).join(", ");
    let loss = if uncalled.is_empty() { uncalled } else { format!(", so it never called {uncalled}") };
    let message = format!(
        "V1 calls the export {} as a plugin at every start, and that threw{loss}: {}",
        failed.name,
        fault.brief()
    );
    // Whatever made it throw, it should not have been called.
    of_export(view, failed, Issue::fail(message).keyed(fault.key()).at(&fault.frames()))
}

fn problem(view: &View, member: &Member) -> Option<Issue> {
    Some(match view.visit().states.get(&member.entry.name).unwrap_or(&PluginState::Absent) {
        PluginState::Active { error: Some(error), .. } => partly_loaded(view, error),
        PluginState::Active { id, error: None } => {
            let (actual, declared) =
                id.as_ref().zip(member.declared.id.as_ref()).filter(|(actual, declared)| actual != declared)?;
            Issue::fail(format!("its id is {actual}, and the manifest says {declared}"))
                .with_remedy("Correct the manifest's `id`, or the plugin's.")
        }
        // The collision check names both plugins.
        PluginState::Failed { error, .. } if view.members.len() > 1 && error.starts_with("Duplicate plugin ID") => {
            return None;
        }
        PluginState::Failed { error, .. } if error.contains("must export a default definition") => view
            .issue("it has no V2 form, as a plugin written for OpenCode V1 has none", error)
            .with_remedy(PORT_TO_V2)
            .certain(),
        PluginState::Failed { error, .. } if pattern!(r"must default export an object with server").is_match(error) => {
            view.issue("it has no V1 form", error).with_remedy(SERVE_V1).certain()
        }
        PluginState::Failed { error, .. } if let Some(export) = export_that_gave(view, Gave::Uncallable) => {
            let what = format!("it did not load, because V1 takes the export {} for a plugin", export.name);
            let pattern = format!(r"\bexport\s*(\{{[^}}]*|[a-z ]*)\b{}\b", regex::escape(&export.name));
            let site = Frame::seeking(pattern, &member.entry.v1_path().unwrap_or_default());
            view.issue(&what, error).with_remedy(MOVE_HELPERS).at(&[site])
        }
        PluginState::Failed { error, .. } => {
            let fault = view.fault(error, None);
            // A tuned host has fewer built-in parts, but the same files and names.
            let is_certain = matches!(fault.cause, Cause::MissingPackage(_)) || fault.cause.is_certain();
            Issue { is_certain: is_certain && !view.is_probed, ..view.issue_of("it did not load", &fault) }
        }
        PluginState::Absent if let Some(part) = view.host.facts().skipped_names.iter().find(|part| member.entry.package.contains(**part)) => {
            Issue::fail(format!("OpenCode {} skips every package with `{part}` in its name, since it has such a plugin built in", view.host))
                .with_remedy("Nothing in the plugin's code causes this, and no user of this host can load it. Publish it under another name.")
                .certain()
        }
        PluginState::Absent | PluginState::NoServer => {
            Issue::fail("the host silently skipped it: it found no entry in the package, or no export")
                .with_remedy(view.host.facts().entry_remedy)
        }
    })
}
