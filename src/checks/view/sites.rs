//! Finds the place in a plugin's code for what was seen from outside, among the deeds of its probed copy.

use regex::Regex;

use super::{Member, View};
use crate::causes::Fault;
use crate::protocol::deed::{Deed, DeedKind};
use crate::protocol::thrown::Frame;

impl<'a> View<'a> {
    pub(in crate::checks) fn deeds(&self, kind: DeedKind) -> impl Iterator<Item = &'a Deed> {
        self.insides().flat_map(|inside| &inside.deeds).filter(move |deed| deed.kind == kind)
    }

    /// Where it first did that, or else the function that it was running then.
    pub(in crate::checks) fn where_it(&self, kind: DeedKind, is_it: impl Fn(&str) -> bool) -> Vec<Frame> {
        self.deeds(kind).find(|deed| is_it(&deed.subject)).map(|deed| self.frames_of(deed)).unwrap_or_default()
    }

    fn frames_of(&self, deed: &Deed) -> Vec<Frame> {
        let around = self.deeds(DeedKind::Define).find(|function| function.subject == deed.within);
        deed.frames.iter().chain(around.into_iter().flat_map(|function| &function.frames)).cloned().collect()
    }

    /// `function` is such as `setup`, `cleanup` or `slot sidebar.content`.
    pub(in crate::checks) fn where_is(&self, function: &str) -> Vec<Frame> {
        self.where_it(DeedKind::Define, |subject| subject == function)
    }

    /// The same in one of several plugins, or else its setup.
    pub(in crate::checks) fn where_is_in(&self, member: &Member, function: &str) -> Vec<Frame> {
        let alone = View { members: std::slice::from_ref(member), ..self.clone() };
        [alone.where_is(function), alone.where_is("setup")].concat()
    }

    /// `noun` is `tool`, `command` or `hook`. A namespace may stand before either side's name.
    pub(in crate::checks) fn where_is_named(&self, noun: &str, name: &str) -> Vec<Frame> {
        let is_alike = |subject: &str| {
            let own = subject.split_once(' ').filter(|(kind, _)| *kind == noun);
            own.is_some_and(|(_, own)| name.ends_with(own) || own.ends_with(name))
        };
        [self.where_is(&format!("{noun} {name}")), self.where_it(DeedKind::Define, is_alike)].concat()
    }

    /// The first hook or transform whose name, such as `hook config`, matches.
    pub(in crate::checks) fn where_is_any(&self, names: &Regex) -> Vec<Frame> {
        self.where_it(DeedKind::Define, |subject| names.is_match(subject))
    }

    /// For an error whose own frames a tail call or a library has taken.
    pub(in crate::checks) fn where_it_threw(&self, fault: &Fault) -> Vec<Frame> {
        let mut sightings = self.insides().flat_map(|inside| &inside.errors);
        let same =
            sightings.find(|seen| !seen.error.message.is_empty() && fault.error.message.contains(&seen.error.message));
        same.map(|sighting| self.where_is(&sighting.within)).unwrap_or_default()
    }

    pub(in crate::checks) fn where_it_cleans_up(&self) -> Vec<Frame> {
        self.where_is_any(crate::pattern!("^(cleanup|hook dispose)$"))
    }

    /// A tool prompts because the model called it, so any other place is the likelier.
    pub(in crate::checks) fn where_it_prompts(&self) -> Vec<Frame> {
        let is_prompt = |call: &str| crate::pattern!(r"^session\.(prompt|command|synthetic)").is_match(call);
        let unasked = self.deeds(DeedKind::Call).find(|deed| is_prompt(&deed.subject) && deed.tool().is_none());
        [unasked.map(|deed| self.frames_of(deed)).unwrap_or_default(), self.where_it(DeedKind::Call, is_prompt)]
            .concat()
    }

    pub(in crate::checks) fn where_it_edits_requests(&self) -> Vec<Frame> {
        let hooks = [
            crate::pattern!(r"^hook (.*messages\.transform|session\.context)$"),
            crate::pattern!(r"^hook (chat\.message|session\.(prompt|http\.request))$"),
        ];
        hooks.into_iter().flat_map(|names| self.where_is_any(names)).collect()
    }

    pub(in crate::checks) fn where_it_adds_system_text(&self) -> Vec<Frame> {
        [self.where_is_any(crate::pattern!(r"^hook .*system\.transform$")), self.where_it_edits_requests()].concat()
    }

    pub(in crate::checks) fn where_it_edits_settings(&self) -> Vec<Frame> {
        self.where_is_any(crate::pattern!("^(hook config$|transform )"))
    }

    /// A variable that shell commands get: from the process, or from a hook.
    pub(in crate::checks) fn where_it_sets(&self, is_it: impl Fn(&str) -> bool) -> Vec<Frame> {
        [self.where_it(DeedKind::Set, is_it), self.where_is_any(crate::pattern!(r"^hook shell\."))].concat()
    }

    /// `command` may be as the program has rewritten it, or as a shell has split it.
    pub(in crate::checks) fn where_it_spawns(&self, command: &str) -> Vec<Frame> {
        let last_word = command.split_whitespace().last().unwrap_or(command);
        let exact = self.where_it(DeedKind::Spawn, |spawned| spawned.contains(command) || command.starts_with(spawned));
        [exact, self.where_it(DeedKind::Spawn, |spawned| spawned.contains(last_word))].concat()
    }

    /// `path` is as its owner would write it. A file may have had another name first, or be a folder's.
    pub(in crate::checks) fn where_it_writes(&self, path: &str) -> Vec<Frame> {
        let path = path.trim_start_matches('~');
        let exact = self.where_it(DeedKind::Write, |written| written.ends_with(path));
        [exact, self.where_it(DeedKind::Write, |written| written.contains(path))].concat()
    }
}
