use itertools::Itertools;

use super::{last_command, where_it_writes};
use crate::causes::display;
use crate::checks::{About, Family, Issue, Judgement};
use crate::pick;
use crate::protocol::look::Response;
use crate::trace::Trace;
use crate::trace::installation::{contents, has_installed, listing_files, plugin_files};

pub static ABOUT: About = About {
    id: "installer.installs",
    family: Family::Installer,
    passes_when: "If the package's `bin` installs the plugin, OpenCode then finds it, and only once though the `bin` has run twice.",
    remedy: "List the package under `plugin` for V1 or `plugins` for V2, or put one file right in the folder `plugins`. Do only one of these, and replace what an earlier run has put there.",
};

/// `tools` are those that the plugin adds when the lab installs it.
pub fn judge(trace: &Trace, program: &str, package: &str, tools: &[&String]) -> Judgement {
    if !has_installed(trace, package) {
        return Judgement::not_applicable("it does not install the plugin");
    }
    let found = trace.taken().iter().map(|taken| &taken.response).find_map(pick!(Response::Names(found) => found));
    let (Some(found), Some(visit)) = (found, trace.visits.first()) else {
        return Issue::fail(format!("after {}, OpenCode does not open a project", last_command(trace)))
            .at(&where_it_writes(program))
            .into();
    };
    // It may name a version or a dependency that only a registry has.
    let names_it = |text: &String| text.contains(package) || plugin_files(trace).any(|file| text.contains(file));
    let has_tried = trace.errors.iter().any(|(_, error)| names_it(&error.subject) || names_it(&error.cause));
    if found.is_empty() && (has_tried || trace.destinations().any(|name| name.contains("registry"))) {
        return Judgement::not_applicable("the host tried to load it, and could not offline");
    }
    let offered = visit.registered.tools.iter().chain(&visit.registered.builtin_tools).map(|tool| &tool.id).counts();
    let wrote = listing_files(trace, package)
        .map(str::to_owned)
        .chain(plugin_files(trace).map(|path| display::shorten(path)))
        .take(3)
        .join(", ");
    let problem = match tools.iter().find(|tool| offered.get(**tool) > Some(&1)) {
        Some(tool) => Some(format!("loads the plugin twice, and has two tools {tool}")),
        None => found.is_empty().then(|| "does not find the plugin".to_owned()),
    };
    let issue =
        problem.map(|problem| Issue::fail(format!("after {} wrote {wrote}, OpenCode {problem}", last_command(trace))));
    Judgement::unless(issue, wrote).at(&where_it_writes(program))
}

/// `upgraded` has the old version's commands and then the new one's, and `fresh` only the new one's.
pub fn stale_copy(upgraded: &Trace, fresh: &Trace, program: &str) -> Option<Issue> {
    let is_stale = |file: &&String| {
        let (held, wanted) = (contents(upgraded, file).collect_vec(), contents(fresh, file).next_back());
        matches!((&held[..], wanted), ([old, now], Some(wanted)) if old == now && *now != wanted)
    };
    let file = display::shorten(plugin_files(upgraded).find(is_stale)?);
    let message = format!("after an upgrade, {} leaves the old version's {file} in place", last_command(upgraded));
    Some(
        Issue::fail(message)
            .with_remedy("Have the installer replace the files of an earlier version.")
            .at(&where_it_writes(program)),
    )
}
