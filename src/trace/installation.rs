//! What a package's `bin` has done to its user's settings.

use itertools::Itertools;

use super::{Taken, Trace};
use crate::protocol::action::Action;
use crate::protocol::event::{Event, FileChange};
use crate::protocol::look::{FileFacts, Look, Response};
use crate::{pattern, pick};

/// The user's are in one of the first two. The last is the project's.
pub const SETTINGS_FILES: [&str; 3] =
    ["~/.config/opencode/opencode.jsonc", "~/.config/opencode/opencode.json", "opencode.json"];
pub const COMMENTS: [&str; 2] = ["My own settings.", "Read these first."];
pub const USERS_INSTRUCTIONS: &str = "my-own.md";
/// One that the host can load offline.
pub const OTHER_PLUGIN: &str = "lab-ci-first@1.0.0";
const MOST_FILES: usize = 20;

/// The scripts that were put in a folder of OpenCode's plugins, or below one.
pub fn plugin_files(trace: &Trace) -> impl Iterator<Item = &String> {
    let written = trace.events().filter_map(pick!(Event::File { written, change: FileChange::Made, .. } => written));
    let is_script = |path: &&String| {
        pattern!(r"/\.?opencode/plugins?/.*\.[cm]?[jt]s$").is_match(path) && !path.contains("node_modules")
    };
    written.filter(is_script).unique().take(MOST_FILES)
}

/// What the file held each time that it was looked at.
pub fn contents<'t>(trace: &'t Trace, file: &'t str) -> impl DoubleEndedIterator<Item = &'t str> {
    let content = move |taken: &'t Taken| match (&taken.action, &taken.response) {
        (Action::Look(Look::File { path, .. }), Response::File(facts)) if path == file => Some(match facts {
            Ok(Some(FileFacts { content: Some(Ok(text)), .. })) => text.as_str(),
            _ => "",
        }),
        _ => None,
    };
    trace.taken().iter().filter_map(content)
}

/// The files of settings that now name the package in a list of plugins.
pub fn listing_files<'t>(trace: &'t Trace, package: &'t str) -> impl Iterator<Item = &'static str> + 't {
    let lists_it = move |text: &str| {
        let settings = crate::text::loose_json(text);
        ["plugin", "plugins"].iter().any(|key| settings[key].to_string().contains(package))
    };
    SETTINGS_FILES.into_iter().filter(move |file| contents(trace, file).next_back().is_some_and(lists_it))
}

pub fn has_installed(trace: &Trace, package: &str) -> bool {
    plugin_files(trace).next().is_some() || listing_files(trace, package).next().is_some()
}
