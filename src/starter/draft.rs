//! A first manifest as data, and what the trials of a run add to it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::declarations::Declarations;
use crate::host::Generation;
use crate::judge::Finished;
use crate::manifest::HostRequest;
use crate::programs::trial::Work;
use crate::protocol::JsonObject;
use crate::protocol::paths::SAMPLE;

/// Of the calls that lead up to one that fails alone.
const MOST_EARLIER_CALLS: usize = 8;

#[derive(Default)]
pub struct Draft {
    pub hosts: Vec<HostRequest>,
    /// By plugin: globs for what it wrote in the project.
    pub writes: BTreeMap<String, BTreeSet<String>>,
    /// By plugin. They are written as comments.
    pub declarations: BTreeMap<String, Declarations>,
    /// The host names that get a stub.
    pub dialled: BTreeSet<String>,
    /// Set when the stubs are written as comments.
    pub why_no_stubs: Option<&'static str>,
    pub scenarios: Vec<Candidate>,
}

#[derive(Clone, PartialEq)]
pub enum Action {
    Call { tool: String, input: JsonObject },
    Command { name: String, arguments: String },
}

/// A scenario for one tool or command on one generation.
pub struct Candidate {
    pub generation: Generation,
    pub action: Action,
    /// The calls of other tools that had succeeded before it did.
    pub earlier: Vec<Action>,
    pub needs_earlier: bool,
    /// What it gave each time that it ran as a scenario.
    pub samples: Vec<String>,
}

impl Action {
    /// Such as `tool note_save`.
    pub fn subject(&self) -> String {
        match self {
            Action::Call { tool, .. } => format!("tool {tool}"),
            Action::Command { name, .. } => format!("command {name}"),
        }
    }
}

impl Candidate {
    pub fn steps(&self) -> Vec<&Action> {
        self.earlier.iter().filter(|_| self.needs_earlier).chain([&self.action]).collect()
    }
}

/// What the trials of a default run show.
#[derive(Default)]
pub struct Lessons {
    /// By generation and trial: what succeeded, in order.
    succeeded: BTreeMap<(Generation, String), Vec<Action>>,
    dialled: BTreeSet<String>,
    dialled_by_host: BTreeSet<String>,
}

impl Lessons {
    pub fn note(&mut self, Finished { planned, seen, .. }: &Finished) {
        if planned.is_control() {
            self.dialled_by_host.extend(seen.destinations().cloned());
        }
        let Some(visit) = seen.visits.first().filter(|_| planned.trial.work == Work::Visits && !planned.is_control())
        else {
            return;
        };
        self.dialled.extend(seen.destinations().cloned());
        let mut actions = Vec::new();
        for call in visit.own_calls().filter(|call| call.attempt.ending.is_done()) {
            let input = call.input.as_object().cloned().unwrap_or_default();
            actions.push(Action::Call { tool: call.tool.clone(), input });
        }
        for (name, _) in visit.commands.iter().filter(|(_, attempt)| attempt.ending.is_done()) {
            // The lab runs a command with this argument first, and then with none.
            let takes_sample =
                visit.commands.iter().find(|(first, _)| first == name).is_some_and(|(_, first)| first.ending.is_done());
            actions.push(Action::Command {
                name: name.clone(),
                arguments: if takes_sample { SAMPLE } else { "" }.to_owned(),
            });
        }
        self.succeeded.insert((planned.trial.host.generation(), planned.label.clone()), actions);
    }

    /// Names only, since a stub cannot take a bare address.
    pub fn host_names(&self) -> BTreeSet<String> {
        let is_name = crate::pattern!(r"^[a-z0-9][a-z0-9.-]*\.[a-z][a-z0-9-]*[a-z0-9]$");
        let own = self.dialled.difference(&self.dialled_by_host);
        own.filter(|name| is_name.is_match(name) && !name.contains(SAMPLE)).cloned().collect()
    }

    pub fn candidates(&self) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for ((generation, _), actions) in self.succeeded.iter().rev() {
            for (index, action) in actions.iter().enumerate() {
                let earlier = actions[..index].iter().unique_by(|action| action.subject()).take(MOST_EARLIER_CALLS);
                let (generation, action, earlier) = (*generation, action.clone(), earlier.cloned().collect());
                candidates.push(Candidate { generation, action, earlier, needs_earlier: false, samples: Vec::new() });
            }
        }
        let distinct =
            candidates.into_iter().unique_by(|candidate| (candidate.generation as u8, candidate.action.subject()));
        distinct.collect()
    }
}
