//! The default exercise of the terminal interface: the home screen and a session at two widths, then each command and
//! route of the plugin's, and the way out.

use std::collections::{BTreeSet, VecDeque};

use anyhow::{Context, Result};

use super::{Order, Stopped, Terminal};
use crate::agent::host::terminal_settings;
use crate::agent::model::MODEL;
use crate::agent::server::turn::{Line, Session};
use crate::agent::server::{Host, Project, Speaker};
use crate::agent::surroundings::Surroundings;
use crate::agent::{steps, visits};
use crate::protocol::observation::Stage;
use crate::protocol::screen::Size;
use crate::protocol::steps::{Gap, GapKind};
use crate::protocol::terminal::{Callback, CallbackKind, PartSeen};
use crate::protocol::trial::{Depth, PluginEntry, SAMPLE_PROMPT};

const ANSWER: &str = "OK, from the scripted model.";
const MOST_COMMANDS: usize = 60;
const MOST_ROUTES: usize = 20;

struct Tour<'a> {
    host: &'a Host,
    terminal: Terminal,
    /// Unset in the control.
    plugin: Option<&'a PluginEntry>,
    tried: BTreeSet<String>,
}

pub fn run(around: &Surroundings) -> Result<()> {
    let trial = around.trial;
    terminal_settings::lay_out_watched(trial)?;
    let host = around.boot().map_err(anyhow::Error::msg)?;
    let project = host.project(trial.project(0));
    let opened = visits::open(&host, &project, &trial.visits[0]);
    let is_open = opened.setup.is_done();
    host.journal.lock().seen.visits.push(opened);
    if !is_open {
        return Ok(());
    }
    host.enter(Stage::Step("terminal start".to_owned()));
    let terminal = Terminal::start(around, &host).context("the terminal interface could not be run")?;
    let mut tour = Tour { host: &host, terminal, plugin: trial.terminal.first(), tried: BTreeSet::new() };
    let is_ready = tour.terminal.await_ready(&host).is_ok();
    if is_ready && trial.visits[0].depth != Depth::Survey && tour.take(&project).is_ok() {
        host.enter(Stage::Cleanup);
        tour.terminal.quit(&host);
    }
    let (forms, seen) = (tour.part().forms, tour.terminal.close(&host));
    let mut record = host.journal.lock();
    (record.seen.forms, record.seen.terminal) = (forms, Some(seen));
    Ok(())
}

impl Tour<'_> {
    fn part(&self) -> PartSeen {
        self.plugin.and_then(|plugin| self.terminal.seen().parts.get(&plugin.name)).cloned().unwrap_or_default()
    }

    fn order(&mut self, order: Order) -> Result<(), Stopped> {
        self.terminal.order(self.host, order)
    }

    fn take(&mut self, project: &Project) -> Result<(), Stopped> {
        self.host.enter(Stage::Step("home".to_owned()));
        self.order(Order::Draw)?;
        if self.plugin.is_some_and(|plugin| !self.terminal.seen().is_active(&plugin.name)) {
            self.terminal.picture("home");
            return Err(Stopped);
        }
        self.show("home", Order::ShowHome, MODEL)?;
        self.host.enter(Stage::Prompt);
        let session = self.converse(project)?;
        let in_session = session.as_deref().map(Order::ShowSession);
        if let Some(order) = in_session {
            self.show("session", order, ANSWER)?;
        }
        self.terminal.resize(self.host, Size::NARROW)?;
        if in_session.is_some() {
            self.terminal.picture("session at 80 columns");
        }
        self.order(Order::ShowHome)?;
        self.terminal.picture("home at 80 columns");
        self.terminal.resize(self.host, Size::WIDE)?;
        self.order(Order::Inspect)?;

        for view in in_session.into_iter().chain([Order::ShowHome]) {
            self.run_commands(view)?;
        }
        let part = self.part();
        for name in part.names(CallbackKind::Route).take(MOST_ROUTES) {
            let view = Order::ShowRoute { plugin_id: part.id.as_deref().unwrap_or_default(), name };
            self.host.enter(Stage::Step(format!("route {name}")));
            self.order(view)?;
            self.terminal.picture(&format!("route {name}"));
            self.run_commands(view)?;
        }
        self.host.enter(Stage::Timers);
        self.order(in_session.unwrap_or(Order::ShowHome))?;
        steps::settle::await_timers(self.host);
        self.order(Order::Inspect)?;
        self.terminal.record.seen.is_toured = true;
        Ok(())
    }

    /// A plugin may have replaced what `awaited` stands in, so its absence is no fault.
    fn show(&mut self, title: &str, order: Order, awaited: &str) -> Result<(), Stopped> {
        self.order(order)?;
        self.terminal
            .wait(self.host, self.host.timeouts.expect.duration(), |terminal| terminal.text().contains(awaited))?;
        self.order(Order::Draw)?;
        self.terminal.picture(title);
        let record = &mut self.terminal.record;
        for (command, keys) in record.commands.iter().filter(|(_, keys)| !keys.is_empty()) {
            record.seen.keys.entry(command.clone()).or_default().extend(keys.iter().cloned());
        }
        Ok(())
    }

    /// Has a turn while the interface shows it. A prompt that fails is the server's business, and still makes a session.
    fn converse(&mut self, project: &Project) -> Result<Option<String>, Stopped> {
        let Ok(session) = Session::create(self.host, project, true, Speaker::default()) else { return Ok(None) };
        self.order(Order::ShowSession(&session.id))?;
        session.turn(&SAMPLE_PROMPT.into(), &mut VecDeque::from([Line::Say(ANSWER.to_owned())]), &mut || {});
        Ok(Some(session.id))
    }

    /// Those of the plugin's commands that a user can run in that view, and that have not been run in another.
    fn run_commands(&mut self, view: Order) -> Result<(), Stopped> {
        let is_skipped =
            |name: &str| self.plugin.is_some_and(|plugin| plugin.commands.get(name).is_some_and(|usage| usage.skip));
        let part = self.part();
        let untried: Vec<_> =
            part.names(CallbackKind::Command).filter(|name| !self.tried.contains(*name) && !is_skipped(name)).collect();
        let mut is_in_view = false;
        for name in untried {
            if !is_in_view {
                self.order(view)?;
            }
            is_in_view = !self.terminal.can_run(name) || self.tried.len() >= MOST_COMMANDS;
            if !is_in_view {
                self.tried.insert(name.clone());
                self.run_command(name)?;
            }
        }
        Ok(())
    }

    fn run_command(&mut self, name: &str) -> Result<(), Stopped> {
        let (host, place) = (self.host, Callback { kind: CallbackKind::Command, name: name.to_owned() });
        let (patience, before) = (host.timeouts.tool.duration(), self.terminal.text());
        host.enter(Stage::Command(name.to_owned()));
        self.order(Order::Run(name))?;
        // One that has opened a dialog waits for its user.
        let has_ended = |terminal: &mut Terminal| !terminal.record.open.contains(&place);
        self.terminal.wait(host, patience, |terminal| has_ended(terminal) || terminal.text() != before)?;
        self.order(Order::Draw)?;
        self.terminal.picture(&place.to_string());
        self.order(Order::CloseDialogs)?;
        if !self.terminal.wait(host, patience, has_ended)? {
            let reason = format!("still waiting after {} s", patience.as_secs_f64());
            self.terminal.record.seen.gaps.push(Gap::new(GapKind::TerminalCommand, name, reason));
        }
        Ok(())
    }
}
