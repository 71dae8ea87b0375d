//! The actions of one program with their events, and the questions that several checks ask of them.

mod clues;
mod fold;
pub mod gap;
pub mod inside;
pub mod installation;
pub mod motive;
pub mod note;
pub mod processes;
pub mod requests;
pub mod terminal;
pub mod vendor;
pub mod visit;
mod writes;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::protocol::Variables;
use crate::protocol::action::Action;
use crate::protocol::ending::{Attempt, Ending};
use crate::protocol::event::{Event, HostError, MarkerPlace, OutputLine};
use crate::protocol::inside::Toast;
use crate::protocol::look::Response;
use crate::protocol::terminal::Mishap;
use gap::Gap;
use inside::Inside;
use motive::{Motive, Stage};
use note::{Note, StepSeen};
use terminal::TerminalSeen;
use vendor::VendorSeen;
use visit::VisitSeen;

/// A closure that gives what a pattern binds, for `filter_map` and `find_map`.
#[macro_export]
macro_rules! pick {
    ($pattern:pat $(if $guard:expr)? => $value:expr) => {
        |item| match item {
            $pattern $(if $guard)? => Some($value),
            _ => None,
        }
    };
}

/// All that is stored of a trace.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Story {
    pub taken: Vec<Taken>,
    /// Why the lab could not set the trial up, or the host did not start.
    pub not_started: Option<String>,
    /// The index of the lived-in project.
    pub lived_in: Option<usize>,
    pub log: String,
}

/// One action, with all that came of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Taken {
    pub action: Action,
    pub project: usize,
    pub motive: Motive,
    pub stage: Stage,
    pub start_ms: u64,
    pub duration_ms: u64,
    pub attempt: Attempt,
    pub response: Response,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub during: Vec<Event>,
    /// Until the next action.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub afterwards: Vec<Event>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Note>,
}

/// A story, with indexes that `fold.rs` keeps up as it grows. What only one check asks, that check reads from the events.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    story: Story,
    /// The projects that were opened.
    pub visits: Vec<VisitSeen>,
    pub crash: Option<Crash>,
    pub errors: Vec<(Stage, HostError)>,
    pub output: Vec<OutputLine>,
    /// The stages in which a place outside, or a loopback port where nothing listened, was dialled.
    pub dialled_during: Vec<Stage>,
    /// Why programs and connections could not be watched.
    pub unwatched: Option<String>,
    pub inside: Inside,
    pub terminal: Option<TerminalSeen>,
    pub vendor: VendorSeen,
    pub timeline: Vec<Interval>,
    dialled: BTreeSet<String>,
    writes: writes::Writes,
    folding: fold::Folding,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Crash {
    pub stage: Stage,
    /// Such as `exited with status 7`.
    pub how: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Interval {
    pub stage: Stage,
    pub start_ms: u64,
    pub duration_ms: u64,
    pub ok: bool,
}

impl Taken {
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> + Clone {
        self.during.iter().chain(&self.afterwards)
    }

    /// Each that shows from outside the plugin, with the id of the call that it ended.
    pub fn errors(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let of_events = self.events().filter_map(|event| match event {
            Event::CallEnded { id, attempt, .. } => Some((attempt.ending.error()?, Some(id.as_str()))),
            Event::Error(error) => Some((error.cause.as_str(), None)),
            _ => None,
        });
        let of_loading = if let Response::Plugins(loaded) = &self.response { loaded.failure() } else { None };
        let own = self.attempt.ending.error().or(of_loading.map(String::as_str));
        own.map(|error| (error, None)).into_iter().chain(of_events)
    }
}

impl Trace {
    pub fn not_started_because(cause: String) -> Trace {
        Story { not_started: Some(cause), ..Story::default() }.into()
    }

    pub fn story(&self) -> &Story {
        &self.story
    }

    pub fn into_story(self) -> Story {
        self.story
    }

    pub fn not_started(&self) -> Option<&String> {
        self.story.not_started.as_ref()
    }

    pub fn taken(&self) -> &[Taken] {
        &self.story.taken
    }

    /// As it stood after that many actions.
    pub fn prefix(&self, count: usize) -> Trace {
        Story { taken: self.story.taken[..count].to_vec(), lived_in: self.story.lived_in, ..Story::default() }.into()
    }

    pub fn log_mut(&mut self) -> &mut String {
        &mut self.story.log
    }

    pub fn taken_for(&self, motive: Motive) -> impl DoubleEndedIterator<Item = &Taken> + Clone {
        self.story.taken.iter().filter(move |taken| taken.motive == motive)
    }

    /// Without those of the lab's own troublemaking.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> + Clone {
        self.story.taken.iter().filter(|taken| !taken.motive.is_troublemaking()).flat_map(Taken::events)
    }

    pub fn notes(&self) -> impl Iterator<Item = &Note> + Clone {
        self.story.taken.iter().flat_map(|taken| &taken.notes)
    }

    pub fn visit_of(&self, project: usize) -> Option<&VisitSeen> {
        self.visits.iter().find(|visit| visit.project == project)
    }

    /// The host's id for the program's number of a session.
    pub fn session_id(&self, number: usize) -> Option<&str> {
        self.folding.sessions.get(&number).map(String::as_str)
    }

    /// Host names looked up and addresses dialled, loopback and services aside.
    pub fn destinations(&self) -> impl Iterator<Item = &String> {
        self.dialled.iter().filter(|name| !self.vendor.may_be_the_hosts(name))
    }

    pub fn has_dialled(&self, name: &str) -> bool {
        self.dialled.contains(name)
    }

    /// Loopback ports that were dialled while nothing listened there.
    pub fn closed_ports(&self) -> impl Iterator<Item = u16> {
        self.events().filter_map(pick!(Event::DialledInVain(port) => *port))
    }

    pub fn has_marker(&self, text: &str, at: MarkerPlace) -> bool {
        self.events().any(|event| matches!(event, Event::Marker { marker, place } if marker == text && *place == at))
    }

    pub fn toasts(&self) -> impl Iterator<Item = &Toast> {
        self.events().filter_map(pick!(Event::Toast(toast) => toast))
    }

    /// The variables that a shell hook has set, changed or removed.
    pub fn hooked_variables(&self) -> BTreeSet<&String> {
        self.events().filter_map(pick!(Event::ShellVariables(names) => names)).flatten().collect()
    }

    pub fn is_active_in_terminal(&self, plugin: &str) -> bool {
        self.terminal.as_ref().is_some_and(|terminal| terminal.is_active(plugin))
    }

    /// What the lab's harmless shell command found in its environment.
    pub fn child_env(&self, project: usize) -> Option<&Variables> {
        let events =
            self.taken_for(Motive::FirstPrompt).filter(|taken| taken.project == project).flat_map(Taken::events);
        events.filter_map(pick!(Event::Ran(program) => program)).find_map(|program| program.env.as_ref())
    }

    pub fn gaps(&self) -> impl Iterator<Item = &Gap> {
        self.notes().filter_map(pick!(Note::Gap(gap) => gap))
    }

    /// Of a scenario.
    pub fn steps(&self) -> impl Iterator<Item = &StepSeen> + Clone {
        self.notes().filter_map(pick!(Note::Checked(step) => &**step))
    }

    /// The one program that the trial ran, such as `opencode run`.
    pub fn invocation(&self) -> Option<&Taken> {
        self.story
            .taken
            .iter()
            .find(|taken| matches!(taken.action, Action::Invoke(_)) && self.story.not_started.is_none())
    }

    /// The host says nothing of a title hook that was entered and never left.
    pub fn is_title_stuck(&self, project: usize) -> bool {
        let events =
            self.taken_for(Motive::FirstPrompt).filter(|taken| taken.project == project).flat_map(Taken::events);
        let change = |event: &Event| match event {
            Event::HookEntered(hook) if hook == "title" => 1,
            Event::HookLeft(hook) if hook == "title" => -1,
            _ => 0,
        };
        events.map(change).sum::<i32>() > 0
    }

    /// Whether the lab stopped waiting for something, as a busy machine can make it do.
    pub fn met_a_deadline(&self) -> bool {
        let calls = self.visits.iter().flat_map(|visit| &visit.calls).map(|call| &call.attempt);
        let mut attempts = self.story.taken.iter().map(|taken| &taken.attempt).chain(calls);
        let mut troubles = self.terminal.iter().flat_map(|terminal| &terminal.troubles);
        attempts.any(|attempt| matches!(attempt.ending, Ending::Hung(_)))
            || self.visits.iter().any(|visit| self.is_title_stuck(visit.project))
            || self.shutdown().is_some_and(|shutdown| !shutdown.leftovers.is_empty())
            || troubles.any(|trouble| matches!(trouble.mishap, Mishap::Hung(_)))
    }
}
