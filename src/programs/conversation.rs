//! A program's end of the conversation with a sandbox's agent.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use crate::protocol::action::{Action, Speaker, Until};
use crate::protocol::ending::{Attempt, Ending};
use crate::protocol::event::Event;
use crate::protocol::look::{Look, Response};
use crate::protocol::message::{Done, Happenings};
use crate::protocol::rig::Rig;
use crate::stream_ends::StreamEnds;
use crate::trace::gap::{Gap, GapKind};
use crate::trace::motive::{Motive, Stage};
use crate::trace::note::Note;
use crate::trace::requests::ModelRequest;
use crate::trace::visit::VisitSeen;
use crate::trace::{Story, Taken, Trace};
use crate::waiting::wait_for;

/// One whose rig is laid out.
pub trait Sandbox {
    fn act(&mut self, project: usize, action: &Action) -> Result<Done>;
    /// Gives what has happened since the last action. `None` if the host is kept for another program.
    fn end(&mut self) -> Result<Option<Happenings>>;
}

/// The error is that of an action which did not end well.
pub type Tried<T> = Result<T, Attempt>;

/// What an action's response holds, as a [`Tried`].
macro_rules! response {
    ($tried:expr, $variant:ident) => {
        $tried.and_then(|response| match response {
            $crate::protocol::look::Response::$variant(value) => Ok(value),
            _ => Err($crate::protocol::ending::Ending::Failed("the agent answered out of turn".to_owned()).into()),
        })
    };
}
pub(super) use response;

#[derive(Clone)]
pub struct Session {
    pub number: usize,
    /// The host's.
    pub id: String,
}

pub struct Conversation<'a> {
    sandbox: &'a mut dyn Sandbox,
    pub(super) rig: &'a Rig,
    pub(super) trace: Trace,
    /// Of the actions from now on.
    pub(super) project: usize,
    pub(super) motive: Motive,
    pub(super) stage: Stage,
    pub(super) log: StreamEnds,
    /// The same since the latest [`Conversation::mark`], and whether the agent has left any of that out.
    pub(super) recent_log: (StreamEnds, bool),
    /// The sessions that the model no longer answers.
    pub(super) flooded: BTreeSet<String>,
    sessions: usize,
    /// Why the sandbox cannot be reached. Every later action is cut at once.
    lost: Option<anyhow::Error>,
}

/// A place in a trace.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    events: usize,
    /// Of each project that a scenario can have.
    requests: [usize; 4],
}

impl<'a> Conversation<'a> {
    pub fn new(rig: &'a Rig, sandbox: &'a mut dyn Sandbox) -> Conversation<'a> {
        let trace =
            Story { lived_in: rig.projects.iter().position(|project| project.is_lived_in), ..Story::default() }.into();
        let (motive, stage, log, recent_log, flooded) = Default::default();
        Conversation {
            sandbox,
            rig,
            trace,
            project: 0,
            motive,
            stage,
            log,
            recent_log,
            flooded,
            sessions: 0,
            lost: None,
        }
    }

    /// The error means that the sandbox was lost.
    pub fn end(mut self) -> Result<Story> {
        self.lost.take().map_or(Ok(()), Err)?;
        self.sandbox.end()?.into_iter().for_each(|last| self.add_to_latest(last));
        self.trace.lighten(self.rig.steady.is_some());
        Ok(Story { log: self.log.text(), ..self.trace.into_story() })
    }

    /// As it stands so far.
    pub(super) fn story(&self) -> Story {
        Story { log: self.log.text(), ..self.trace.story().clone() }
    }

    pub(super) fn begin(&mut self, motive: Motive, stage: Stage) {
        (self.motive, self.stage) = (motive, stage);
    }

    /// How it ended, and what it gave even if that was badly.
    pub(super) fn act(&mut self, action: impl Into<Action>) -> (Attempt, Response) {
        let action = action.into();
        let Some(Done { earlier, during, attempt, response, start_ms, duration_ms }) = self.send(&action) else {
            return (Ending::Cut.into(), Response::Nothing);
        };
        let mut events = self.hear(earlier);
        match self.trace.taken().last().map(|latest| latest.stage == self.stage) {
            Some(true) => {}
            _ => self.log.push(format!("--- {}\n", self.stage).as_bytes()),
        }
        if !self.trace.taken().is_empty() {
            self.trace.extend(std::mem::take(&mut events));
        }
        // The model answers a session again once its user has spoken or aborted.
        if let (Action::Turn(_) | Action::Abort { .. }, Some(id)) =
            (&action, action.session().and_then(|number| self.trace.session_id(number)))
        {
            self.flooded.remove(id);
        }
        events.extend(self.hear(during));
        self.sessions = self.sessions.max(action.session().unwrap_or_default());
        let (project, motive, stage, outcome) =
            (self.project, self.motive, self.stage.clone(), (attempt.clone(), response.clone()));
        let (afterwards, notes) = Default::default();
        self.trace.push(Taken {
            action,
            project,
            motive,
            stage,
            start_ms,
            duration_ms,
            attempt,
            response,
            during: events,
            afterwards,
            notes,
        });
        outcome
    }

    pub(super) fn try_to(&mut self, action: impl Into<Action>) -> Tried<Response> {
        let (attempt, response) = self.act(action);
        if attempt.ending.is_done() { Ok(response) } else { Err(attempt) }
    }

    pub(super) fn look(&mut self, look: Look) -> Tried<Response> {
        self.try_to(Action::Look(look))
    }

    /// A look that only the program has a use for. The trace gets the events that came meanwhile.
    pub(super) fn glance(&mut self, look: Look) -> Tried<Response> {
        let Done { earlier, during, attempt, response, .. } =
            self.send(&Action::Look(look)).ok_or(Attempt::from(Ending::Cut))?;
        [earlier, during].into_iter().for_each(|happenings| self.add_to_latest(happenings));
        if attempt.ending.is_done() { Ok(response) } else { Err(attempt) }
    }

    /// Brings the trace up to date.
    pub(super) fn catch_up(&mut self) {
        let _ = self.glance(Look::Nothing);
    }

    pub(super) fn wait(&mut self, until: Until) -> Response {
        self.act(Action::Wait(until)).1
    }

    /// Gives whether `is_met` came true in time.
    pub(super) fn poll(&mut self, deadline: Duration, mut is_met: impl FnMut(&mut Self) -> bool) -> bool {
        wait_for(deadline, || if is_met(self) { Some(true) } else { self.lost.as_ref().map(|_| false) }) == Some(true)
    }

    /// False if the host did not start, which makes the trial one that the lab could not set up.
    pub(super) fn start_host(&mut self) -> bool {
        self.stage = Stage::Boot;
        let ending = self.act(Action::StartHost).0.ending;
        ending.error().into_iter().for_each(|cause| self.trace.set_not_started(cause.to_owned()));
        ending.is_done()
    }

    pub(super) fn new_session(&mut self, is_titled: bool, speaker: Speaker) -> Tried<Session> {
        self.sessions += 1;
        let number = self.sessions;
        Ok(Session {
            number,
            id: response!(self.try_to(Action::NewSession { session: number, is_titled, speaker }), Session)?,
        })
    }

    pub(super) fn note_gap(&mut self, kind: GapKind, name: impl Into<String>, reason: impl Into<String>) {
        self.trace.note(Note::Gap(Gap::new(kind, name, reason)));
    }

    /// That of the present project.
    pub(super) fn visit(&self) -> &VisitSeen {
        self.trace.visit_of(self.project).unwrap_or(VisitSeen::not_reached())
    }

    pub(super) fn mark(&mut self) -> Mark {
        self.catch_up();
        self.recent_log = Default::default();
        let events = self.trace.taken().iter().map(|taken| taken.during.len() + taken.afterwards.len()).sum();
        Mark {
            events,
            requests: std::array::from_fn(|project| {
                self.trace.visit_of(project).map_or(0, |visit| visit.requests.len())
            }),
        }
    }

    pub(super) fn events_since(&self, mark: Mark) -> impl Iterator<Item = &Event> + Clone {
        self.trace.taken().iter().flat_map(Taken::events).skip(mark.events)
    }

    pub(super) fn requests_since(&self, mark: Mark) -> impl Iterator<Item = &ModelRequest> {
        self.trace.visits.iter().flat_map(move |visit| &visit.requests[mark.requests[visit.project]..])
    }

    fn send(&mut self, action: &Action) -> Option<Done> {
        if self.lost.is_some() {
            return None;
        }
        self.sandbox.act(self.project, action).map_err(|error| self.lost = Some(error)).ok()
    }

    fn add_to_latest(&mut self, happenings: Happenings) {
        let events = self.hear(happenings);
        self.trace.extend(events);
    }

    fn hear(&mut self, Happenings { events, log, is_log_cut }: Happenings) -> Vec<Event> {
        [&mut self.log, &mut self.recent_log.0].into_iter().for_each(|kept| kept.push(log.as_bytes()));
        self.recent_log.1 |= is_log_cut;
        self.flooded.extend(events.iter().filter_map(crate::pick!(Event::Flooded { session } => session.clone())));
        events
    }
}
