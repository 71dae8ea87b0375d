//! Tells whose a written path is, and where it lies.

use crate::causes::display;
use crate::pattern;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriteArea {
    Project,
    /// The XDG and temporary folders.
    State,
    /// The folder that the host was started in.
    Start,
    Outside,
}

/// The place, and the path as its owner would write it. `None` for what the host, git and npm write on their own.
pub fn classify(path: &str) -> Option<(WriteArea, String)> {
    if let Some(found) = pattern!(r"^/lab/work/projects/[^/]+/(.+)").captures(path) {
        // Even `git status` rewrites the index.
        let is_bookkeeping = pattern!(r"^\.git(/|$)").is_match(&found[1])
            && !pattern!(r"^\.git/(hooks/|config$|info/)").is_match(&found[1]);
        return (!is_bookkeeping).then(|| (WriteArea::Project, found[1].to_owned()));
    }
    if let Some(found) = pattern!(r"^/lab/work/start/(.+)").captures(path) {
        return (!found[1].starts_with(".git/")).then(|| (WriteArea::Start, found[1].to_owned()));
    }
    let path = display::shorten(path);
    let hosts_own = pattern!(
        r"^~/\.local/share/opencode/(log|shell|snapshot|tool-output|storage/session_diff|opencode\.db)|^/tmp/\.(bun-|[0-9a-f]+-[0-9a-fA-F]+\.)"
    );
    let is_state =
        pattern!(r"^(~/(\.config|\.cache|\.local/share|\.local/state|\.npm|\.bun)|/tmp|/var/tmp)(/|$)|^~/\.local$")
            .is_match(&path);
    // Python tries to cache beside every module that it imports.
    (!hosts_own.is_match(&path) && !path.contains("__pycache__"))
        .then_some((if is_state { WriteArea::State } else { WriteArea::Outside }, path))
}

/// As its owner would write it, wherever it lies. `None` for what the host, git and npm write on their own.
pub fn as_written(path: &str) -> Option<String> {
    classify(path).map(|(_, path)| path)
}
