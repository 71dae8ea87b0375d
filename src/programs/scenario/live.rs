//! A scenario that is under way, and takes its steps one by one: from a manifest, or from a test in code.

use itertools::Itertools;

use super::ScenarioPlan;
use super::checking::scene;
use super::runner::{Acted, Runner};
use crate::checks::expectation::Happened;
use crate::manifest::scenario::ScenarioStep;
use crate::pick;
use crate::programs::client::{Question, Sight, Turn};
use crate::programs::conversation::{Conversation, Mark, response};
use crate::protocol::action::Until;
use crate::protocol::event::Event;
use crate::protocol::inside::InsideEvent;
use crate::protocol::look::{Look, Response};
use crate::protocol::registered::Kind;
use crate::trace::Story;
use crate::trace::motive::{Motive, Stage};
use crate::trace::note::{Note, StepSeen, Unmet};

/// For what the last step has set going to go wrong.
const LONGEST_AFTERMATH_MS: u64 = 150;

pub struct Live<'r, 'a> {
    runner: Runner<'r, 'a>,
    /// How the plugins loaded, until the first step.
    loading: Option<Acted>,
    since: Mark,
}

impl<'r, 'a> Live<'r, 'a> {
    /// `None` if the host did not start.
    pub fn begin(plan: &'r ScenarioPlan, lab: &'r mut Conversation<'a>) -> Option<Self> {
        lab.start_host().then_some(())?;
        lab.motive = Motive::Scenario;
        let mut runner = Runner::new(plan, lab);
        let loading = Some(runner.open(0).and_then(|()| runner.store_logins()));
        Some(Live { runner, loading, since: Mark::default() })
    }

    pub fn failure_to_load(&self) -> Option<&String> {
        self.loading.as_ref()?.as_ref().err()
    }

    pub(super) fn act(&mut self, step: &ScenarioStep) -> Acted<Happened> {
        // What setup does belongs to a first step that only expects.
        let loaded = self.loading.take();
        if !step.actions().is_empty() || loaded.is_none() && !self.runner.plan.is_in_code {
            self.since = self.runner.lab.mark();
            self.runner.lab.trace.lighten(false);
        }
        self.runner.lab.stage = Stage::Step(step.label());
        loaded.unwrap_or(Ok(())).and_then(|()| self.runner.act(step, self.since))
    }

    /// Does the step and holds it against its expectations.
    pub fn take(&mut self, step: &ScenarioStep) -> (Vec<Unmet>, Happened) {
        let is_unloaded = self.failure_to_load().is_some();
        let outcome = self.act(step);
        let seen = StepSeen { is_unloaded, ..self.runner.check(step, &outcome, self.since) };
        let unmet = seen.unmet.clone();
        self.runner.lab.trace.note(Note::Checked(Box::new(seen)));
        (unmet, outcome.unwrap_or_default())
    }

    pub fn finish(&mut self) {
        self.runner.lab.wait(Until::Quiet { at_most_ms: LONGEST_AFTERMATH_MS });
    }

    /// All that has come of the latest step.
    pub fn turn(&mut self, mut happened: Happened) -> Turn {
        let lab = &mut *self.runner.lab;
        if lab.requests_since(self.since).next().is_some() {
            happened.tools = response!(lab.glance(Look::Tools), Tools).unwrap_or_default();
        }
        Turn::of(&scene(lab, self.since, &happened))
    }

    /// Whether the latest step has met an error, inside the plugin or out.
    pub fn has_met_an_error(&self) -> bool {
        let mut events = self.runner.lab.events_since(self.since);
        events.any(|event| matches!(event, Event::Inside(InsideEvent::Thrown(_)) | Event::Error(_)))
    }

    pub fn story(&self) -> Story {
        self.runner.lab.story()
    }

    pub fn answer(&mut self, question: Question) -> Acted<Sight> {
        let (Question::File { project, .. } | Question::Messages { project, .. }) = question else {
            return self.look(0, question);
        };
        let project = project.map_or(0, |number| number.saturating_sub(1));
        if project > self.runner.plan.needs.project {
            return Err(format!("this needs `open({{ projects: {} }})`", project + 1));
        }
        self.look(project, question)
    }

    fn look(&mut self, project: usize, question: Question) -> Acted<Sight> {
        let look = match question {
            Question::File { path, .. } => Look::File { path, with_content: true },
            Question::Messages { session, .. } => {
                let (session, _) =
                    self.runner.sessions.get(&(project, session)).ok_or("no step has used that session")?;
                Look::Messages { session: session.number }
            }
            Question::Providers => Look::Listed(Kind::Provider),
            Question::Models => Look::Models,
            Question::Processes => Look::Processes { but: Vec::new() },
            Question::Screen if self.runner.plan.needs.terminal => Look::Terminal,
            Question::Screen => return Err("this needs `open({ terminal: true })`".to_owned()),
        };
        self.runner.lab.project = project;
        Ok(match self.runner.require(|lab| lab.glance(look))? {
            Response::File(found) => Sight::Text(found?.and_then(|file| file.content).transpose()?),
            Response::Messages(messages) => Sight::List(messages.texts),
            Response::Listed(listed) => Sight::List(listed.into_keys().collect()),
            Response::Processes(all) => Sight::List(all.into_iter().map(|process| process.command).collect_vec()),
            Response::Terminal(showing) => Sight::Text(Some(showing.text)),
            other => {
                Sight::List(pick!(Response::Names(names) => names)(other).ok_or("the agent answered out of turn")?)
            }
        })
    }
}
