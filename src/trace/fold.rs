//! Adds to a trace, and keeps its indexes up. A stored story gives the same trace as it did while it grew.

use std::collections::HashMap;

use itertools::Itertools;

use super::motive::{Motive, Stage, StepKind};
use super::note::Note;
use super::requests::SharedParts;
use super::visit::{CallSeen, VisitSeen};
use super::{Crash, Interval, Story, Taken, Trace};
use crate::protocol::action::Action;
use crate::protocol::ending::Attempt;
use crate::protocol::event::{Answer, Event};
use crate::protocol::login::LoginAction;
use crate::protocol::look::{Look, Response};

#[derive(Clone, Debug, Default)]
pub(super) struct Folding {
    /// The host's ids, by the program's numbers.
    pub(super) sessions: HashMap<usize, String>,
    /// By id.
    calls: HashMap<String, CallSeen>,
    shared: SharedParts,
}

impl From<Story> for Trace {
    fn from(mut story: Story) -> Trace {
        let all = std::mem::take(&mut story.taken);
        let mut trace = Trace { story, ..Trace::default() };
        for mut taken in all {
            let (afterwards, notes) = (std::mem::take(&mut taken.afterwards), std::mem::take(&mut taken.notes));
            trace.push(taken);
            trace.extend(afterwards);
            notes.into_iter().for_each(|note| trace.note(note));
        }
        trace
    }
}

impl Trace {
    pub fn push(&mut self, taken: Taken) {
        if taken.motive == Motive::Opening && self.visit_of(taken.project).is_none() {
            self.visits.push(VisitSeen::new(taken.project, self.story.lived_in == Some(taken.project)));
        }
        self.enter(&taken.stage, taken.start_ms);
        taken.during.iter().for_each(|event| self.fold_event(&taken, event));
        self.fold_ending(&taken);
        self.story.taken.push(taken);
    }

    /// With what has happened since the latest action.
    pub fn extend(&mut self, events: Vec<Event>) {
        let Some(mut latest) = self.story.taken.pop() else { return };
        events.iter().for_each(|event| self.fold_event(&latest, event));
        latest.afterwards.extend(events);
        self.story.taken.push(latest);
    }

    pub fn note(&mut self, note: Note) {
        let Some(mut latest) = self.story.taken.pop() else { return };
        match &note {
            Note::Step(kind) => {
                self.visit_mut(latest.project).into_iter().for_each(|visit| visit.steps.extend([*kind]))
            }
            Note::Checked(step) if !step.unmet.is_empty() => self.mark_failed(None),
            Note::Toured => self.terminal.get_or_insert_default().is_toured = true,
            Note::Claims(claims) => self.vendor.providers = claims.clone(),
            Note::Encounter(encounter) => self.vendor.encounters.push((**encounter).clone()),
            Note::Checked(_) | Note::Gap(_) | Note::Leak(_) | Note::Scripted | Note::TookId(_) | Note::Kept => {}
        }
        latest.notes.push(note);
        self.story.taken.push(latest);
    }

    pub fn set_not_started(&mut self, cause: String) {
        self.story.not_started = Some(cause);
    }

    /// Drops the texts that only the program itself had a use for. No index holds them.
    pub fn lighten(&mut self, keeps_bodies: bool) {
        let events = self.story.taken.iter_mut().flat_map(|taken| taken.during.iter_mut().chain(&mut taken.afterwards));
        for event in events {
            match event {
                Event::Request(request) => request.whole = None,
                Event::Host { data, .. } => *data = Default::default(),
                Event::Received(receipt) if keeps_bodies => {
                    let is_telling = |name: &String| {
                        !crate::pattern!("^(host|content-length|connection|accept-encoding|user-agent)$").is_match(name)
                    };
                    receipt.headers.retain(|name, _| is_telling(name));
                    for (_, value) in receipt
                        .headers
                        .iter_mut()
                        .filter(|(name, _)| !["accept", "content-type"].contains(&name.as_str()))
                    {
                        *value = format!("digest {}", &crate::digest::of_value(value)[..4]);
                    }
                }
                // These may hold a credential under any name.
                Event::Received(receipt) => (receipt.query, receipt.headers, receipt.body) = Default::default(),
                Event::FakeRan(call) => call.stdin.truncate(call.stdin.floor_char_boundary(1000)),
                _ => {}
            }
        }
    }

    fn visit_mut(&mut self, project: usize) -> Option<&mut VisitSeen> {
        self.visits.iter_mut().find(|visit| visit.project == project)
    }

    fn stage(&self) -> Stage {
        self.timeline.last().map(|interval| interval.stage.clone()).unwrap_or_default()
    }

    fn enter(&mut self, stage: &Stage, start_ms: u64) {
        self.pass_time(start_ms);
        if self.timeline.last().is_none_or(|latest| latest.stage != *stage) {
            self.timeline.push(Interval { stage: stage.clone(), start_ms, duration_ms: 0, ok: true });
        }
    }

    fn pass_time(&mut self, now_ms: u64) {
        self.timeline
            .last_mut()
            .into_iter()
            .for_each(|latest| latest.duration_ms = now_ms.saturating_sub(latest.start_ms));
    }

    /// The latest interval of that stage, or of any.
    fn mark_failed(&mut self, stage: Option<Stage>) {
        if let Some(interval) =
            self.timeline.iter_mut().rfind(|interval| stage.as_ref().is_none_or(|stage| interval.stage == *stage))
        {
            interval.ok = false;
        }
    }

    fn fold_event(&mut self, taken: &Taken, event: &Event) {
        let (motive, is_troublemaking) = (taken.motive, taken.motive.is_troublemaking());
        match event {
            Event::Error(_) | Event::Printed(_) if is_troublemaking => {}
            Event::Crashed(_) if matches!(motive, Motive::SecondProcess | Motive::Provocation) => {}
            Event::Crashed(how) => {
                self.crash = self.crash.take().or(Some(Crash { stage: self.stage(), how: how.clone() }))
            }
            Event::Error(error) => self.errors.push((self.stage(), error.clone())),
            Event::Printed(line) => self.output.push(line.clone()),
            Event::Unwatched(reason) => self.unwatched = Some(reason.clone()),
            Event::Dialled(_) | Event::DialledInVain(_) => {
                self.dialled.extend(if let Event::Dialled(name) = event { Some(name.clone()) } else { None });
                self.dialled_during.extend(Some(self.stage()).filter(|stage| !self.dialled_during.contains(stage)));
            }
            Event::File { .. } if taken.action.writes_as_the_user() => {}
            Event::File { written, change, is_folder } => self.writes.fold(written, *change, *is_folder),
            Event::Inside(event) => self.inside.fold(event, is_troublemaking),
            Event::Terminal(event) => self.terminal.get_or_insert_default().fold(event),
            Event::Request(sent) => {
                let stage = self.stage();
                let request = self.folding.shared.fill_in(sent, stage, motive.step());
                self.visit_mut(taken.project)
                    .filter(|_| motive.is_use())
                    .into_iter()
                    .for_each(|visit| visit.requests.push(request.clone()));
            }
            Event::Called { session, calls, at_ms } => {
                if taken.stage == Stage::Prompt {
                    self.enter(&Stage::Tool(calls.iter().map(|call| &call.tool).join(", ")), *at_ms);
                }
                let harmless = !matches!(motive, Motive::Step(StepKind::OwnTools) | Motive::Scenario);
                for call in calls.iter().filter(|_| !is_troublemaking) {
                    let (id, session, tool, input) =
                        (call.id.clone(), session.clone(), call.tool.clone(), call.input.clone());
                    self.folding.calls.insert(
                        call.id.clone(),
                        CallSeen { id, session, tool, harmless, step: motive.step(), input, ..CallSeen::default() },
                    );
                }
            }
            Event::Answered { answer: Answer::Text(_), at_ms, .. } => self.enter(&taken.stage, *at_ms),
            Event::CallEnded { id, attempt, result } => self.fold_call(taken.project, id, attempt, result),
            _ => {}
        }
    }

    fn fold_call(&mut self, project: usize, id: &str, attempt: &Attempt, result: &str) {
        let Some(begun) = self.folding.calls.get(id) else { return };
        let call = CallSeen { attempt: attempt.clone(), result: result.to_owned(), ..begun.clone() };
        // One of the lab's own calls is meant to fail.
        if attempt.ending.error().is_some() && (!call.harmless || attempt.hook.is_some()) {
            self.mark_failed(Some(Stage::Tool(call.tool.clone())));
        }
        let Some(VisitSeen { calls, .. }) = self.visit_mut(project) else { return };
        match calls.iter_mut().find(|known| known.id == id) {
            Some(left_running) => *left_running = call,
            None => calls.push(call),
        }
    }

    fn fold_ending(&mut self, taken: &Taken) {
        self.pass_time(taken.start_ms + taken.duration_ms);
        match (&taken.action, &taken.response) {
            (Action::NewSession { session, .. }, Response::Session(id)) => {
                drop(self.folding.sessions.insert(*session, id.clone()))
            }
            (Action::Login { action: LoginAction::Store(_), .. }, _) => self.vendor.has_stored = true,
            (Action::Terminal(_), Response::Screen(screen)) => {
                self.terminal.get_or_insert_default().fold_screen(screen)
            }
            (Action::Terminal(_), Response::Terminal(_)) => drop(self.terminal.get_or_insert_default()),
            (Action::Look(Look::Terminal), Response::Terminal(showing)) => {
                self.terminal.get_or_insert_default().fold_keys(showing)
            }
            _ => {}
        }
        let session = taken.action.session().and_then(|number| self.session_id(number)).unwrap_or_default().to_owned();
        let has_failed_to_load = self.visit_mut(taken.project).is_some_and(|visit| {
            visit.fold(taken, &session);
            taken.motive == Motive::Opening && visit.has_failed_to_load()
        });
        let has_start_errors = matches!(&taken.response, Response::StartErrors(errors) if !errors.is_empty());
        if (!taken.attempt.ending.is_done() || has_failed_to_load || has_start_errors)
            && !taken.motive.is_troublemaking()
        {
            self.mark_failed(None);
        }
    }
}
