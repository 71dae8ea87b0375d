//! Runs a scenario's steps, up to the first whose expectations are not met.

mod expect;
mod idle;
mod interface;
mod login;
mod matching;
mod preparation;
mod programs;
mod receipts;
mod replies;
mod screen;
mod turns;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::host::{reports, terminal_settings};
use super::logins::{self, MethodKind};
use super::processes::wait_for;
use super::server::turn::Session;
use super::server::{Host, Project, Speaker};
use super::surroundings::Surroundings;
use super::{script, visits};
use crate::protocol::login::{Login, StoredLogin};
use crate::protocol::observation::{Attempt, Ending, PluginState, Stage, StepSeen, Unmet};
use crate::protocol::scenario::{PermissionAnswer, Preparation, ScenarioStep};
use crate::protocol::service::Receipts;
use crate::protocol::{Script, paths};
use expect::{Happened, Scene};
use screen::Interface;
use turns::{describe, outcome_of, speak, speak_with_subagent};

const MOST_SAID_BYTES: usize = 4000;

struct Runner<'a, 's> {
    around: &'a mut Surroundings<'s>,
    preparation: &'a Preparation,
    /// Unset after a kill.
    host: Option<Host>,
    /// Those that the running host has opened, by their index among the trial's visits.
    projects: BTreeMap<usize, Project>,
    /// A session goes through the whole scenario, restarts included.
    sessions: BTreeMap<SessionKey, String>,
    /// The agent and the model that the user has picked in each.
    speakers: BTreeMap<SessionKey, Speaker>,
    needs_terminal: bool,
    /// Open in the first project of the running host, if any step needs it.
    interface: Option<Interface>,
}

/// The index of its project, and its name.
type SessionKey = (usize, Option<String>);

fn session_key(step: &ScenarioStep) -> SessionKey {
    (step.project_index(), step.session.clone())
}

pub fn run(
    steps: &[ScenarioStep],
    preparation: &Preparation,
    stored: &[StoredLogin],
    around: &mut Surroundings,
) -> Result<()> {
    preparation::prepare(preparation, &mut around.env)?;
    let journal = around.journal.clone();
    let needs_terminal = steps.iter().any(ScenarioStep::needs_terminal);
    if needs_terminal {
        terminal_settings::lay_out_watched(around.trial)?;
    }
    let host = Some(around.boot().map_err(anyhow::Error::msg)?);
    let mut runner = Runner {
        around,
        preparation,
        host,
        projects: BTreeMap::new(),
        sessions: BTreeMap::new(),
        speakers: BTreeMap::new(),
        needs_terminal,
        interface: None,
    };
    // What setup does belongs to a first step that only expects.
    let mut loading = Some(runner.open(0).and_then(|()| runner.store_logins(stored)));
    let names = idle::Names::new(runner.around.trial, steps, stored);
    for step in steps {
        let loaded = loading.take();
        if loaded.is_none() || !step.actions().is_empty() {
            runner.forget();
        }
        journal.lock().enter(Stage::Step(step.label()));
        let (mut unmet, happened) = match loaded.unwrap_or(Ok(())).and_then(|()| runner.act(step)) {
            Ok(happened) => (runner.await_expectations(step, &happened), happened),
            Err(actual) => (vec![Unmet { expected: "the step to run".to_owned(), actual }], Happened::default()),
        };
        let said = runner.said(step, &happened).map(|text| crate::text::clip(&text, MOST_SAID_BYTES));
        if let (Some(interface), Some(host)) = (&mut runner.interface, &runner.host) {
            unmet.extend(
                interface.unmet(host).filter(|trouble| unmet.iter().all(|known| known.actual != trouble.actual)),
            );
        }
        let is_met = unmet.is_empty();
        let shown = runner.interface.as_ref().filter(|_| step.expects_screen() || !is_met);
        let screen = shown.map(|interface| interface.terminal.screen(&step.label()));
        let receipts = receipts::masked(runner.around.services.receipts.lock().unwrap().clone());
        unmet.splice(0..0, receipts::unrouted(&receipts).filter(|_| !is_met));
        let at_setup = journal.lock().seen.visits.iter().map(|visit| visit.registered.clone()).collect_vec();
        let registered = [at_setup, vec![happened.tools]].concat();
        let idle = names.idle_in(step, &registered, runner.projects.get(&step.project_index()));
        journal.lock().seen.steps.push(StepSeen { unmet, idle, receipts, tools: happened.succeeded, said, screen });
        if !is_met {
            journal.lock().mark_failed(&Stage::Step(step.label()));
            break;
        }
    }
    Ok(())
}

impl Runner<'_, '_> {
    /// So that nothing from before a step can satisfy it.
    fn forget(&self) {
        self.host.iter().for_each(Host::catch_up);
        self.preparation.programs.keys().for_each(|name| programs::forget_calls(name));
        self.around.journal.lock().recent_events = Default::default();
        *self.around.services.receipts.lock().unwrap() = Receipts::default();
        *self.around.model.heard.lock().unwrap() = Default::default();
        self.around.journal.lock().recent = Default::default();
    }

    /// Starts the host, and opens that project, unless they are so already.
    fn open(&mut self, index: usize) -> Result<(), String> {
        if self.host.is_none() {
            self.projects.clear();
            self.host = Some(self.around.boot()?);
        }
        let Some(host) = self.host.as_ref().filter(|_| !self.projects.contains_key(&index)) else { return Ok(()) };
        let project = host.project(paths::project(index));
        let seen = visits::open(host, &project, &self.around.trial.visits[index]);
        let inactive = seen.states.iter().find_map(|(name, state)| match state {
            PluginState::Active { .. } => None,
            PluginState::Failed { error, .. } => Some(format!("{name} did not load: {error}")),
            _ => Some(format!("{name} did not load")),
        });
        let mut problem = describe(&seen.setup, host).map(|it| format!("setup did not end: {it}")).or(inactive);
        if problem.is_none() {
            project.dialect.await_mcp(host, &project.api, None);
        }
        self.projects.insert(index, project);
        if problem.is_none() && self.needs_terminal && index == 0 {
            problem = self.open_interface().err();
        }
        self.around.journal.lock().seen.visits.extend(problem.is_none().then_some(seen));
        problem.map_or(Ok(()), Err)
    }

    fn open_interface(&mut self) -> Result<(), String> {
        let host = self.host.as_ref().expect("the host was started");
        let interface = self.interface.insert(Interface::open(self.around, host)?);
        self.sessions.get(&(0, None)).map_or(Ok(()), |session| interface.show_session(host, session))
    }

    fn store_logins(&mut self, stored: &[StoredLogin]) -> Result<(), String> {
        if stored.is_empty() {
            return Ok(());
        }
        let host = self.host.as_ref().expect("the host was started");
        let project = self.projects.remove(&0).expect("the project was opened");
        if let Some(mut interface) = self.interface.take() {
            interface.terminal.quit(host);
        }
        let logins = logins::of(self.around.trial.host.generation());
        if let Some(problem) = describe(&host.conclude(login::store(logins, host, &project, stored)), host) {
            return Err(format!("the logins could not be stored: {problem}"));
        }
        self.open(0)
    }

    fn log_in(&self, login: &Login, project: usize) -> Result<Happened, String> {
        let (host, project) = (self.host.as_ref().expect("the host was started"), &self.projects[&project]);
        let logins = logins::of(self.around.trial.host.generation());
        let kind = if login.key.is_some() { MethodKind::Key } else { MethodKind::OAuth };
        let method = login::find_method(logins, project, &login.provider, login.method.as_deref(), kind);
        let method = method.map_err(|ending| describe(&ending, host).unwrap_or_default())?;
        let ending = host.conclude(login::log_in(logins, host, project, login, method));
        outcome_of(&Attempt { ending, ..Attempt::default() }, host)
    }

    /// An error means that the step could not be done at all.
    fn act(&mut self, step: &ScenarioStep) -> Result<Happened, String> {
        if let Some(service) = &step.service {
            self.around.services.apply(&service.name, service.action).map_err(|error| format!("{error:#}"))?;
        } else if let Some(command) = &step.shell {
            return self.shell(command, step.project_index());
        } else if step.restart.is_some() {
            self.stop()?;
            self.open(step.project_index())?;
        } else if let Some(span_ms) = step.advance_ms {
            self.open(step.project_index())?;
            self.advance(span_ms)?;
        } else if step.acts_in_terminal() {
            self.open(0)?;
            if let (Some(interface), Some(host)) = (&mut self.interface, &self.host) {
                interface.act(host, step)?;
            }
        } else if let Some(login) = &step.login {
            self.open(step.project_index())?;
            return self.log_in(login, step.project_index());
        } else if !step.actions().is_empty() {
            self.open(step.project_index())?;
            return self.converse(step);
        } else if step.project.is_some() {
            self.open(step.project_index())?;
        }
        Ok(Happened::default())
    }

    fn stop(&mut self) -> Result<(), String> {
        let Some(host) = self.host.take() else { return Ok(()) };
        if let Some(mut interface) = self.interface.take() {
            interface.terminal.quit(&host);
        }
        let projects = std::mem::take(&mut self.projects);
        let problem = projects.values().find_map(|project| describe(&visits::dispose(&host, project), &host));
        match problem.or_else(|| describe(&host.terminate(), &host)) {
            Some(problem) => Err(format!("the host did not stop cleanly: {problem}")),
            None => Ok(()),
        }
    }

    fn advance(&self, span_ms: u32) -> Result<(), String> {
        let host = self.host.as_ref().expect("the host was started");
        reports::order("advance", &span_ms.to_string()).map_err(|error| error.to_string())?;
        let deadline = host.timeouts.turn.duration();
        let has_ended =
            || host.reports(|reports| std::mem::take(&mut reports.has_advanced)) || host.has_crashed(Duration::ZERO);
        wait_for(deadline, || has_ended().then_some(()))
            .ok_or_else(|| format!("the timers that were due had not all fired after {} s", deadline.as_secs_f64()))
    }

    /// What a user would have read.
    fn said(&self, step: &ScenarioStep, happened: &Happened) -> Option<String> {
        if step.command.is_none() {
            return happened.result.clone();
        }
        let (project, session) = (self.projects.get(&step.project_index())?, self.sessions.get(&session_key(step))?);
        Some(project.dialect.transcript(&project.api, session).ok()?.texts.join("\n"))
    }

    fn shell(&self, command: &str, project: usize) -> Result<Happened, String> {
        let seconds = self.around.trial.timeouts.turn.0.ceil() as u64;
        let ran = script::run(&Script {
            command: command.to_owned(),
            folder: paths::project(project),
            env: self.around.env.clone(),
            seconds,
        });
        let ran = ran.map_err(|error| error.to_string())?;
        Ok(match ran.code {
            Some(0) => Happened { result: Some(ran.output), ..Happened::default() },
            Some(code) => {
                Happened { error: Some(format!("exit status {code}\n{}", ran.output)), ..Happened::default() }
            }
            None => return Err(format!("the command did not end in {seconds} s")),
        })
    }

    fn converse(&mut self, step: &ScenarioStep) -> Result<Happened, String> {
        let (host, project) =
            (self.host.as_ref().expect("the host was started"), &self.projects[&step.project_index()]);
        let speaker = self.speakers.entry(session_key(step)).or_insert_with(|| {
            let mut speaker = Speaker::default();
            let in_settings = self.around.trial.visits[0].settings.get("model");
            speaker.pick_model(in_settings.and_then(Value::as_str).unwrap_or_default());
            speaker
        });
        let id = match self.sessions.get(&session_key(step)).cloned() {
            Some(id) => id,
            None => project
                .dialect
                .create_session(&project.api, true, speaker)
                .map_err(|it| describe(&it, host).unwrap_or_default())?,
        };
        self.sessions.insert(session_key(step), id.clone());
        if step.model.is_some() || step.agent.is_some() {
            speaker.pick_model(step.model.as_deref().unwrap_or_default());
            speaker.agent = step.agent.clone().or(speaker.agent.take());
            let chosen = project.dialect.choose(&project.api, &id, speaker);
            chosen.map_err(|ending| describe(&ending, host).unwrap_or_default())?;
        }
        let session = Session { speaker: speaker.clone(), ..Session::existing(host, project, id) };
        if let Some(interface) = self.interface.as_mut().filter(|_| step.project_index() == 0) {
            interface.show_session(host, &session.id)?;
        }
        *host.events.choices.lock().unwrap() = step.choose.iter().map(|choice| choice.0.clone()).collect();
        *host.events.answer.lock().unwrap() = step.answer;
        host.events.asked.lock().unwrap().clear();
        let services = &mut self.around.services;
        let mut happened = if step.subagent_reply.is_empty() {
            speak(step, &session, services)?
        } else {
            speak_with_subagent(step, &session, services)?
        };
        if let Some(choice) = host.events.choices.lock().unwrap().drain(..).next() {
            return Err(format!("no question was left to choose {choice:?} for"));
        }
        happened.asked = host.events.asked.lock().unwrap().join("\n");
        happened.tools = host.reports(|reports| reports.tools.get(&project.api.folder).cloned().unwrap_or_default());
        if step.answer.is_some() && happened.asked.is_empty() {
            return Err("the host asked for no permission, so there was nothing to answer".to_owned());
        }
        if step.mid_turn.as_ref().is_some_and(|it| it.kill) {
            (self.host, self.interface) = (None, None);
            self.projects.clear();
            self.around.journal.lock().seen.crash = None;
        }
        Ok(happened)
    }

    fn await_expectations(&self, step: &ScenarioStep, happened: &Happened) -> Vec<Unmet> {
        let expect = step.expect.clone().unwrap_or_default();
        let (host, project) = (self.host.as_ref(), self.projects.get(&step.project_index()));
        let (session, folder) = (self.sessions.get(&session_key(step)), paths::project(step.project_index()));
        let terminal = self.interface.as_ref().map(|interface| &interface.terminal);
        let scene = Scene {
            around: self.around,
            host,
            project,
            session: session.map(String::as_str),
            folder,
            terminal,
            happened,
        };
        let mut unmet =
            scene.outcome_unmet(&expect, step.answer == Some(PermissionAnswer::Reject) || happened.was_aborted);
        // The step's own outcome cannot change, so there is no point in waiting once it is wrong.
        let deadline = if unmet.is_empty() { self.around.trial.timeouts.expect.duration() } else { Duration::ZERO };
        if wait_for(deadline, || scene.state_unmet(&expect).is_empty().then_some(())).is_none() {
            unmet.extend(scene.state_unmet(&expect));
        } else if step.hold_ms > 0 {
            let broken = || Some(scene.state_unmet(&expect)).filter(|it| !it.is_empty());
            unmet.extend(wait_for(Duration::from_millis(step.hold_ms), broken).unwrap_or_default());
        }
        if let Some(host) = host.filter(|host| host.has_crashed(Duration::ZERO)) {
            unmet.push(Unmet {
                expected: "the host to keep running".to_owned(),
                actual: describe(&Ending::Cut, host).unwrap_or_default(),
            });
        }
        unmet
    }
}
