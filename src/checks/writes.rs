//! Sorts a trial's writes by where they went.

use std::path::Path;

use super::{View, own_state};
use crate::causes::display;
use crate::write_area::{WriteArea, classify};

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
