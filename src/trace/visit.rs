//! The part of a trace that took place in one project.

use std::collections::{BTreeMap, BTreeSet};

use std::sync::LazyLock;

use serde_json::Value;

use super::Taken;
use super::motive::{Motive, StepKind};
use super::requests::ModelRequest;
use crate::protocol::action::{Action, Input};
use crate::protocol::ending::{Attempt, Ending};
use crate::protocol::event::Event;
use crate::protocol::look::{Look, Response};
use crate::protocol::registered::{PluginState, Registered};
use crate::protocol::requests::{Purpose, ToolOffer};
use crate::protocol::rig::Neighbour;

#[derive(Clone, Debug, Default)]
pub struct VisitSeen {
    pub project: usize,
    pub is_lived_in: bool,
    /// Of opening the project, and of asking what it has.
    pub setup: Attempt,
    /// The time that the project took to open.
    pub load_ms: u64,
    /// The part of that between the lab's two markers, less any wait for a core.
    pub setup_ms: u64,
    /// The host looked a name up or dialled out while the project opened.
    pub dialled_in_setup: bool,
    /// Those that began to listen during the visit.
    pub ports: BTreeSet<u16>,
    pub ports_before: BTreeSet<u16>,
    /// Whether the lab's own two plugins ran.
    pub markers_loaded: bool,
    pub states: BTreeMap<String, PluginState>,
    pub registered: Registered,
    /// The ids in `registered.tools` before any prompt, which is all that a visit with no prompt can compare.
    pub tools_at_setup: Vec<String>,
    /// The first prompt of the exercise, with its session and the assistant's last text.
    pub prompt: Option<Attempt>,
    pub session: String,
    pub answer: String,
    pub steps: BTreeSet<StepKind>,
    pub turns: Vec<TurnSeen>,
    pub calls: Vec<CallSeen>,
    pub commands: Vec<(String, Attempt)>,
    pub compaction: Option<Attempt>,
    pub requests: Vec<ModelRequest>,
    pub cleanup: Option<Ending>,
}

/// One prompt of a step, or another request that the step could not do without.
#[derive(Clone, Debug)]
pub struct TurnSeen {
    pub step: StepKind,
    pub session: String,
    pub attempt: Attempt,
}

#[derive(Clone, Debug, Default)]
pub struct CallSeen {
    pub id: String,
    pub session: String,
    pub tool: String,
    /// One of the lab's harmless calls, which only set off a plugin's hooks.
    pub harmless: bool,
    /// Unset outside the steps of the exercise.
    pub step: Option<StepKind>,
    pub input: Value,
    pub attempt: Attempt,
    pub result: String,
}

impl VisitSeen {
    pub fn new(project: usize, is_lived_in: bool) -> VisitSeen {
        VisitSeen { project, is_lived_in, ..VisitSeen::default() }
    }

    /// For a project that the program did not get to.
    pub fn not_reached() -> &'static VisitSeen {
        static NOT_REACHED: LazyLock<VisitSeen> =
            LazyLock::new(|| VisitSeen { project: usize::MAX, setup: Ending::Cut.into(), ..VisitSeen::default() });
        &NOT_REACHED
    }

    /// `session` is the host's id for that of the action.
    pub(super) fn fold(&mut self, taken: &Taken, session: &str) {
        let (attempt, input) = (taken.attempt.clone(), taken.action.turn().map(|turn| &turn.input));
        match (taken.motive, &taken.action, &taken.response) {
            (Motive::Opening, ..) => self.fold_opening(taken),
            (Motive::Census, _, Response::Ports(now)) => self.ports = now - &self.ports_before,
            (Motive::Closing, Action::CloseProject, _) => self.cleanup = Some(attempt.ending),
            // V1's event about a failed import may trail its reply.
            (Motive::Closing, _, Response::Plugins(loaded)) => self.states = loaded.states.clone(),
            (Motive::FirstPrompt, _, Response::Session(id)) => self.session = id.clone(),
            (Motive::FirstPrompt, _, Response::Tools(now)) => self.fold_tools(now),
            (Motive::FirstPrompt, Action::NewSession { .. } | Action::Turn(_), response) => {
                self.prompt = Some(attempt);
                self.answer = if let Response::Turn(end) = response { end.answer.clone() } else { String::new() };
            }
            _ if let Some(Input::Command { name, .. }) = input => self.commands.push((name.clone(), attempt)),
            (Motive::Step(_), ..) if input == Some(&Input::Compact) => self.compaction = Some(attempt),
            (_, Action::WriteFile { .. } | Action::Browse(_) | Action::Look(Look::EventTypes), _) => {}
            (Motive::Step(step), action, response) => {
                let not_loaded =
                    if let Response::Plugins(loaded) = response { loaded.failure().cloned() } else { None };
                let attempt = not_loaded.map_or(attempt, |error| Ending::Failed(error).into());
                if !attempt.ending.is_done() || matches!(action, Action::Turn(_) | Action::DeleteSession { .. }) {
                    self.turns.push(TurnSeen { step, session: session.to_owned(), attempt });
                }
            }
            _ => {}
        }
    }

    fn fold_opening(&mut self, taken: &Taken) {
        if self.setup.ending.is_done() {
            self.setup = taken.attempt.clone();
        }
        match (&taken.action, &taken.response) {
            (Action::OpenProject, _) => {
                self.load_ms = taken.duration_ms;
                self.dialled_in_setup = taken.during.iter().any(|event| matches!(event, Event::Dialled(_)));
            }
            (_, Response::Ports(ports)) => self.ports_before = ports.clone(),
            (_, Response::Plugins(loaded)) => {
                (self.states, self.markers_loaded, self.setup_ms) =
                    (loaded.states.clone(), loaded.markers_loaded, loaded.setup_ms)
            }
            (_, Response::Tools(registered)) => {
                self.tools_at_setup = registered.tools.iter().map(|tool| tool.id.clone()).collect();
                self.registered = registered.clone();
            }
            (Action::Look(Look::Listed(kind)), Response::Listed(listed)) => {
                drop(self.registered.listed.insert(*kind, listed.clone()))
            }
            _ => {}
        }
    }

    /// Some tools appear only after setup, and a direct tool's schema counts as the model received it.
    fn fold_tools(&mut self, now: &Registered) {
        let mut tools = now.tools.clone();
        for offer in self.first_offers() {
            tools
                .iter_mut()
                .filter(|tool| tool.id == offer.name)
                .for_each(|tool| tool.schema = offer.parameters.clone());
        }
        self.registered.tools = tools;
    }

    /// The direct tools of the first request that had any.
    pub fn first_offers(&self) -> &[ToolOffer] {
        self.requests.iter().map(|request| &request.tools[..]).find(|tools| !tools.is_empty()).unwrap_or_default()
    }

    /// The requests of that session's turns, without its title and compactions.
    pub fn turns_of<'a>(&'a self, session: &'a str) -> impl Iterator<Item = &'a ModelRequest> + Clone {
        self.requests.iter().filter(move |request| request.purpose == Purpose::Turn && request.session == session)
    }

    /// Without the harmless ones.
    pub fn own_calls(&self) -> impl DoubleEndedIterator<Item = &CallSeen> {
        self.calls.iter().filter(|call| !call.harmless)
    }

    /// The error of each request of the visit that failed.
    pub fn errors(&self) -> impl Iterator<Item = &str> {
        let attempts = (self.prompt.iter().chain(&self.compaction).chain([&self.setup]))
            .chain(self.calls.iter().map(|call| &call.attempt))
            .chain(self.turns.iter().map(|turn| &turn.attempt))
            .chain(self.commands.iter().map(|(_, attempt)| attempt));
        let endings = attempts.map(|attempt| &attempt.ending).chain(&self.cleanup);
        endings.filter_map(Ending::error).chain(self.states.values().filter_map(PluginState::error))
    }

    pub fn is_open(&self) -> bool {
        self.setup.ending.is_done()
    }

    pub fn is_answered(&self) -> bool {
        self.prompt.as_ref().is_some_and(|prompt| prompt.ending.is_done())
    }

    pub fn is_active(&self, plugin: &str) -> bool {
        matches!(self.states.get(plugin), Some(PluginState::Active { .. }))
    }

    /// It has entries, and none of those under test is active.
    pub fn has_failed_to_load(&self) -> bool {
        !self.states.is_empty()
            && !self.states.keys().any(|name| !name.starts_with(Neighbour::NAME) && self.is_active(name))
    }
}
