//! The driver of one surface: the terminal interface, in a pseudo-terminal and attached to a trial's server.

mod emulator;
mod record;

use std::io::{self, Write};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::json;

use super::host::reports;
use super::processes::{Spawned, describe_exit};
use super::pty::Pty;
use super::server::Host;
use super::surroundings::Surroundings;
use super::tap::Tap;
use super::watch::syscalls;
use crate::pattern;
use crate::protocol::ending::Ending;
use crate::protocol::event::Event;
use crate::protocol::paths;
use crate::protocol::screen::{Screen, Size};
use crate::protocol::terminal::{Callback, CallbackKind, Mishap, Order, Showing, TerminalEvent, Trouble};
use crate::waiting::wait_for;
use emulator::Emulator;
use record::Record;

/// With no output for this long, a frame is whole.
const QUIET: Duration = Duration::from_millis(40);
/// An animation is never quiet.
const LONGEST_FRAME: Duration = Duration::from_millis(400);

/// V1 gives up on its plugins' cleanups after five seconds, and exits as if they had ended.
const ABANDONED_CLEANUP: Duration = Duration::from_secs(5);

/// The interface cannot be used further. An event says why.
pub struct Stopped;

pub struct Terminal {
    child: Spawned,
    pty: Pty,
    emulator: Arc<Tap<Emulator>>,
    record: Record,
    orders: u32,
    /// What the lab last asked for, which is the title of a trouble's screen.
    doing: String,
}

impl Terminal {
    pub fn start(around: &Surroundings, host: &Host) -> io::Result<Terminal> {
        let mut command = Command::new(paths::HOST_BINARY);
        command.args([around.rig.host.facts().attach_argument, host.url()]).current_dir(around.rig.project(0));
        command.env_clear().envs(&around.env);
        // Drawing makes far more garbage than a server does.
        command.env_remove("BUN_JSC_useGC");
        let (pty, child) = syscalls::watched(&around.journal, || Pty::start(command, Size::WIDE))?;
        let emulator = Tap::open(pty.output()?, Emulator::new(Size::WIDE, Some(pty.0.try_clone()?)))?;
        Ok(Terminal { child, pty, emulator, record: Record::default(), orders: 0, doing: "start".to_owned() })
    }

    /// Returns when every plugin has had its setup.
    pub fn await_ready(&mut self, host: &Host) -> Result<(), Stopped> {
        self.require(host, host.timeouts.boot.duration(), |terminal| {
            terminal.record.is_ready || terminal.record.has_begun
        })?;
        self.require(host, host.timeouts.setup.duration(), |terminal| terminal.record.is_ready)
    }

    pub fn text(&self) -> String {
        self.emulator.caught_up().text()
    }

    pub fn showing(&self) -> Showing {
        Showing { text: self.text(), commands: self.record.commands.clone(), open: self.record.open.clone() }
    }

    pub fn is_in_command(&self, name: &str) -> bool {
        self.record.open.iter().any(|place| place.kind == CallbackKind::Command && place.name == name)
    }

    fn draw(&mut self, host: &Host) -> Result<(), Stopped> {
        self.order(host, &Order::Draw, "")
    }

    /// `session` is the host's id of the one that is to be shown. Returns when the interface has carried the order out and drawn the result.
    pub fn order(&mut self, host: &Host, order: &Order, session: &str) -> Result<(), Stopped> {
        // A trouble is pictured with the screen that it happened on.
        self.hear(host);
        if !self.record.unpictured.is_empty() && !matches!(order, Order::Draw) {
            self.draw(host)?;
        }
        let id = self.send(order, session);
        self.require(host, host.timeouts.turn.duration(), |terminal| terminal.record.obeyed == id)?;
        self.picture_troubles(host, None);
        Ok(())
    }

    fn send(&mut self, order: &Order, session: &str) -> u32 {
        let (action, name, plugin_id) = match order {
            Order::Draw => ("draw", "", ""),
            Order::CloseDialogs => ("close", "", ""),
            Order::ShowHome => ("home", "", ""),
            Order::ShowSession(_) => ("session", session, ""),
            Order::ShowRoute { plugin_id, name } => ("route", name.as_str(), plugin_id.as_str()),
            Order::Run(command) => ("run", command.as_str(), ""),
            Order::Inspect => ("inspect", "", ""),
        };
        match order {
            Order::ShowHome | Order::ShowSession(_) => self.doing = action.to_owned(),
            Order::ShowRoute { name, .. } => self.doing = format!("route {name}"),
            Order::Run(command) => self.doing = format!("command {command}"),
            Order::Draw | Order::CloseDialogs | Order::Inspect => {}
        }
        self.orders += 1;
        // An order that cannot be written is not obeyed, which its caller sees.
        let _ = reports::order(
            "terminal",
            &json!({ "id": self.orders, "action": action, "name": name, "pluginId": plugin_id }).to_string(),
        );
        self.orders
    }

    pub fn type_in(&mut self, host: &Host, text: &str) -> Result<(), Stopped> {
        let mut left = text.as_bytes();
        self.require(host, host.timeouts.turn.duration(), |terminal| {
            left = &left[(&terminal.pty.0).write(left).unwrap_or(0)..];
            left.is_empty()
        })?;
        // Keys and orders travel apart, so the first order may overtake them. A lone escape is also held back for a moment.
        self.draw(host)?;
        self.draw(host)
    }

    pub fn resize(&mut self, host: &Host, size: Size) -> Result<(), Stopped> {
        self.emulator.caught_up().resize(size);
        let _ = self.pty.resize(size);
        // The renderer waits to see whether the size changes again.
        let started = Instant::now();
        while self.record.size != Some(size) && started.elapsed() < host.timeouts.expect.duration() {
            self.draw(host)?;
        }
        self.draw(host)
    }

    /// Gives whether `is_met` came true in time.
    pub fn wait(
        &mut self,
        host: &Host,
        deadline: Duration,
        mut is_met: impl FnMut(&mut Terminal) -> bool,
    ) -> Result<bool, Stopped> {
        let outcome = wait_for(deadline, || match self.catch_up(host) {
            Err(stopped) => Some(Err(stopped)),
            Ok(()) => is_met(self).then_some(Ok(())),
        });
        outcome.transpose().map(|met| met.is_some())
    }

    fn require(
        &mut self,
        host: &Host,
        deadline: Duration,
        is_met: impl FnMut(&mut Terminal) -> bool,
    ) -> Result<(), Stopped> {
        if self.wait(host, deadline, is_met)? {
            return Ok(());
        }
        let hung = host.attempt(Ending::Hung(deadline.as_millis() as u64), host.begin());
        Err(self.stop(host, Mishap::Hung(deadline.as_millis() as u64), hung.dialling()))
    }

    /// Takes in all that has been told and drawn so far.
    pub fn catch_up(&mut self, host: &Host) -> Result<(), Stopped> {
        let status = self.child.status();
        self.hear(host);
        match status {
            // A plugin may have a command that quits.
            Some(status) if status.success() && self.doing.starts_with("command ") => {
                host.journal.note(Event::Terminal(TerminalEvent::Quit));
                Err(Stopped)
            }
            Some(status) => Err(self.stop(host, Mishap::Ended(describe_exit(status)), None)),
            None if crash_message(&self.text()).is_some() => {
                self.await_frame();
                self.hear(host);
                Err(self.stop(host, Mishap::Crashed(crash_message(&self.text()).unwrap_or_default()), None))
            }
            None => Ok(()),
        }
    }

    pub fn hear(&mut self, host: &Host) {
        for report in host.reports(|reports| std::mem::take(&mut reports.terminal)) {
            self.record.take_in(report, &host.journal);
        }
    }

    fn stop(&mut self, host: &Host, mishap: Mishap, dialling: Option<&String>) -> Stopped {
        // A command that waits for its user stays open, and has no part in what happens later.
        let is_current = |place: &&Callback| place.kind != CallbackKind::Command || place.to_string() == self.doing;
        let place = self.record.open.iter().rfind(is_current).cloned();
        self.record.trouble(place, mishap);
        self.picture_troubles(host, dialling);
        Stopped
    }

    fn await_frame(&self) {
        wait_for(LONGEST_FRAME, || (self.emulator.caught_up().written_at.elapsed() >= QUIET).then_some(()));
    }

    pub fn screen(&self, title: &str) -> Screen {
        self.await_frame();
        self.emulator.caught_up().screen(title)
    }

    fn picture_troubles(&mut self, host: &Host, dialling: Option<&String>) {
        if !self.record.unpictured.is_empty() {
            self.note_troubles(host, &self.screen(&self.doing), dialling);
        }
    }

    /// The log gets each one whole too, since the host logs few of them.
    fn note_troubles(&mut self, host: &Host, screen: &Screen, dialling: Option<&String>) {
        let mut record = host.journal.lock();
        for (place, mishap) in self.record.unpictured.drain(..) {
            let named = place.as_ref().map_or("the interface".to_owned(), Callback::to_string);
            record.log.push(format!("--- in {named}: {mishap:?}\n{}\n", screen.text().trim_end()).as_bytes());
            record.note(Event::Terminal(TerminalEvent::Trouble(Trouble {
                place,
                mishap,
                dialling: dialling.cloned(),
                screen: screen.clone(),
            })));
        }
    }

    /// Quits as a user does, which runs the plugins' cleanups.
    pub fn quit(&mut self, host: &Host) {
        let (last_screen, deadline, started) = (self.screen("quit"), host.timeouts.cleanup.duration(), Instant::now());
        self.send(&Order::Run("app.exit".to_owned()), "");
        let status = self.child.wait(deadline);
        self.hear(host);
        // Leaving cuts the host's own requests short.
        self.record
            .unpictured
            .retain(|(_, mishap)| !matches!(mishap, Mishap::Uncaught(error) if !error.contains(paths::KEPT)));
        let cleanup = self.record.open.iter().find(|place| place.kind == CallbackKind::Cleanup).cloned();
        match status {
            None => self.record.trouble(cleanup, Mishap::Hung(deadline.as_millis() as u64)),
            Some(status) if !status.success() => self.record.trouble(cleanup, Mishap::Ended(describe_exit(status))),
            Some(_) if cleanup.is_some() && started.elapsed() >= ABANDONED_CLEANUP => {
                self.record.trouble(cleanup, Mishap::Hung(ABANDONED_CLEANUP.as_millis() as u64));
            }
            Some(_) => host.journal.note(Event::Terminal(TerminalEvent::Quit)),
        }
        self.note_troubles(host, &last_screen, None);
    }

    pub fn close(mut self, host: &Host) {
        self.picture_troubles(host, None);
        self.child.kill_group();
    }
}

/// What the host's error page says, if that is what the screen shows.
fn crash_message(screen: &str) -> Option<String> {
    let page = pattern!(r"(?s)(?i:opencode crashed).*?╭─+ Error ─(.*?)╰").captures(screen)?;
    let lines = page[1].lines().skip(1).map(|line| line.trim_matches([' ', '│']));
    Some(lines.filter(|line| !line.is_empty()).join(" "))
}
