//! Turns each step of a scenario into actions.

use std::collections::{BTreeMap, BTreeSet};

use super::ScenarioPlan;
use crate::checks::expectation::Happened;
use crate::manifest::scenario::ScenarioStep;
use crate::programs::conversation::{Conversation, Mark, Session, Tried, response};
use crate::programs::projects;
use crate::protocol::action::{Action, Invocation, Speaker, Until};
use crate::protocol::ending::{Attempt, Ending};
use crate::protocol::look::{Invoked, Response};
use crate::protocol::registered::PluginState;
use crate::trace::motive::{Depth, Stage};

pub struct Runner<'r, 'a> {
    pub plan: &'r ScenarioPlan,
    pub lab: &'r mut Conversation<'a>,
    /// False after a kill.
    pub has_host: bool,
    /// Those that the running host has opened.
    pub open_projects: BTreeSet<usize>,
    /// By project and name, each with the agent and the model that its user has picked. A session goes through the whole
    /// scenario, restarts included.
    pub sessions: BTreeMap<(usize, Option<String>), (Session, Speaker)>,
    /// Set while the terminal interface is open in the first project: the session that was last brought up there.
    pub interface: Option<Option<usize>>,
}

/// An error means that the step could not be done at all.
pub type Acted<T = ()> = Result<T, String>;

impl<'r, 'a> Runner<'r, 'a> {
    pub fn new(plan: &'r ScenarioPlan, lab: &'r mut Conversation<'a>) -> Self {
        Runner { plan, lab, has_host: true, open_projects: BTreeSet::new(), sessions: BTreeMap::new(), interface: None }
    }

    pub fn session_of(&self, step: &ScenarioStep) -> Option<&Session> {
        self.sessions.get(&(step.project_index(), step.session.clone())).map(|(session, _)| session)
    }

    pub fn describe(&self, ending: &Ending) -> String {
        match ending {
            Ending::Done => String::new(),
            Ending::Failed(error) => error.clone(),
            Ending::Hung(ms) => format!("no answer in {} s", *ms as f64 / 1000.0),
            Ending::Cut => format!("the host {}", self.lab.trace.crash.as_ref().map_or("was gone", |crash| &crash.how)),
        }
    }

    /// For what a step cannot do without.
    pub fn require<T>(&mut self, act: impl FnOnce(&mut Conversation) -> Tried<T>) -> Acted<T> {
        act(self.lab).map_err(|attempt| self.describe(&attempt.ending))
    }

    /// An error that a step may expect is part of what happened.
    pub fn outcome_of(&self, Attempt { ending, .. }: &Attempt) -> Acted<Happened> {
        if ending.is_fatal() {
            Err(self.describe(ending))
        } else {
            Ok(Happened { error: ending.error().map(str::to_owned), ..Happened::default() })
        }
    }

    pub fn act(&mut self, step: &ScenarioStep, since: Mark) -> Acted<Happened> {
        let project = if step.acts_in_terminal() { 0 } else { step.project_index() };
        self.lab.project = project;
        if let Some(service) = &step.service {
            self.require(|lab| lab.try_to(Action::Service { name: service.name.clone(), action: service.action }))?;
            return Ok(Happened::default());
        }
        if let Some(command) = &step.shell {
            return self.shell(command);
        }
        if let Some(words) = step.bin.as_deref().and_then(shlex::split) {
            return self.invoke(Invocation::Bin { name: words[0].clone(), arguments: words[1..].to_vec() });
        }
        if let Some(prompt) = step.run.clone() {
            return self.invoke(Invocation::RunWith { prompt });
        }
        if step.restart.is_some() {
            self.stop()?;
        }
        if !step.actions().is_empty() || step.project.is_some() {
            self.open(project)?;
        }
        self.lab.stage = Stage::Step(step.label());
        if let Some(ms) = step.advance_ms {
            let waited = self.lab.rig.timeouts.turn.0;
            self.lab
                .try_to(Action::Advance { ms })
                .map_err(|_| format!("the timers that were due had not all fired after {waited} s"))?;
        } else if step.undo.is_some() {
            let session = self.session_of(step).ok_or("the session has no prompt to undo")?.number;
            self.require(|lab| lab.try_to(Action::Undo { session }))?;
        } else if step.acts_in_terminal() {
            self.use_interface(step)?;
        } else if let Some(login) = &step.login {
            return self.log_in(login);
        } else if !step.actions().is_empty() && step.restart.is_none() {
            return self.converse(step, since);
        }
        Ok(Happened::default())
    }

    /// Starts the host, and opens that project, unless they are so already.
    pub fn open(&mut self, project: usize) -> Acted {
        if !self.has_host {
            self.lab.stage = Stage::Boot;
            self.require(|lab| lab.try_to(Action::StartHost))?;
            self.has_host = true;
        }
        self.lab.project = project;
        if !self.open_projects.insert(project) {
            return Ok(());
        }
        let loaded = self
            .require(|lab| projects::visit(lab, Depth::Load))
            .map_err(|problem| format!("setup did not end: {problem}"))?;
        for (name, state) in &loaded.states {
            match state {
                PluginState::Active { .. } => {}
                PluginState::Failed { error, .. } => return Err(format!("{name} did not load: {error}")),
                _ => return Err(format!("{name} did not load")),
            }
        }
        self.lab.wait(Until::McpTools { server: None });
        if project == 0 && self.plan.needs.terminal { self.open_interface() } else { Ok(()) }
    }

    fn stop(&mut self) -> Acted {
        if !self.has_host {
            return Ok(());
        }
        self.quit_interface();
        let open_projects = std::mem::take(&mut self.open_projects);
        self.has_host = false;
        let stopped = self.require(|lab| {
            for project in open_projects {
                lab.project = project;
                projects::close(lab)?;
            }
            lab.stage = Stage::Shutdown;
            lab.try_to(Action::StopHost).map(drop)
        });
        stopped.map_err(|problem| format!("the host did not stop cleanly: {problem}"))
    }

    fn invoke(&mut self, invocation: Invocation) -> Acted<Happened> {
        match self.lab.act(Action::Invoke(invocation)) {
            (attempt, Response::Invoked(Invoked { answer, .. })) => Ok(match self.outcome_of(&attempt)?.error {
                Some(error) => Happened { error: Some(format!("{error}\n{answer}")), ..Happened::default() },
                None => Happened { result: Some(answer), ..Happened::default() },
            }),
            (attempt, _) => Err(self.describe(&attempt.ending)),
        }
    }

    fn shell(&mut self, command: &str) -> Acted<Happened> {
        let ran = self.require(|lab| response!(lab.try_to(Action::Shell(command.to_owned())), Shell))?;
        match ran.code {
            Some(0) => Ok(Happened { result: Some(ran.output), ..Happened::default() }),
            Some(code) => {
                Ok(Happened { error: Some(format!("exit status {code}\n{}", ran.output)), ..Happened::default() })
            }
            None => Err(format!("the command did not end in {} s", self.lab.rig.timeouts.turn.0.ceil())),
        }
    }
}
