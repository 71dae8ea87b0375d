//! Sorts a trial's writes by where they went.

use std::path::Path;

use super::{View, own_state};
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
fn classify(path: &str) -> Option<(WriteArea, String)> {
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

impl View<'_> {
    /// What the plugins wrote in `place` and the control did not.
    pub fn writes(&self, place: WriteArea) -> impl Iterator<Item = String> {
        let usual: Vec<String> =
            self.control.writes().filter_map(|it| classify(it)).map(|(_, path)| display::normalised(&path)).collect();
        // The lab makes up only relative paths, so a place outside the project is the plugin's own choice.
        let is_own_choice = |(at, path): &(WriteArea, String)| {
            matches!(at, WriteArea::Outside | WriteArea::Start) || !self.is_from_the_lab(path)
        };
        let all = self.seen.writes().filter_map(|it| classify(it)).filter(is_own_choice);
        all.filter(move |(at, path)| *at == place && !usual.contains(&display::normalised(path))).map(|(_, path)| path)
    }

    fn is_own_state(&self, path: &str) -> bool {
        self.members.iter().any(|member| own_state::is_own(path, &member.entry.package))
    }

    /// What the plugins keep in places of their own, and where any program may.
    pub fn own_state(&self) -> Vec<String> {
        let elsewhere = self.writes(WriteArea::Project).chain(self.writes(WriteArea::Outside));
        let own = elsewhere.filter(|path| self.is_own_state(path) || path.starts_with(".opencode/"));
        self.writes(WriteArea::State).chain(own).collect()
    }

    /// A plugin's own state counts only under `--strict`, or beside a list that lacks it.
    pub(super) fn undeclared_writes(&self, place: WriteArea) -> impl Iterator<Item = String> {
        let declared = self
            .members
            .iter()
            .flat_map(|member| member.declared.expected_writes.iter().flatten())
            .map(String::as_str)
            .chain([".opencode", "AGENTS.md"])
            .chain(self.expectations.iter().flat_map(|expect| expect.file.iter()).map(|file| file.path.as_str()));
        let covers = |pattern: &str, path: &str| {
            let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
            // A folder that only leads to a declared path is covered too.
            Path::new(pattern).starts_with(path)
                || Path::new(path).ancestors().any(|it| super::view::glob_matches(pattern, &it.to_string_lossy()))
        };
        let is_only_listed = |path: &str| {
            let mut listless = self.members.iter().filter(|member| member.declared.expected_writes.is_none());
            !self.is_strict && listless.any(|member| own_state::is_own(path, &member.entry.package))
        };
        self.writes(place)
            .filter(move |path| !is_only_listed(path) && !declared.clone().any(|pattern| covers(pattern, path)))
    }
}
