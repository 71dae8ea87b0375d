//! The driver of one surface: the terminal interface, in a pseudo-terminal and attached to a trial's server.

mod emulator;
mod record;
pub mod tour;

use std::io::{self, Write};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::json;

use super::host::reports;
use super::processes::{Spawned, describe_exit, wait_for};
use super::pty::Pty;
use super::server::Host;
use super::surroundings::Surroundings;
use super::tap::Tap;
use super::watch::syscalls;
use crate::pattern;
use crate::protocol::paths;
use crate::protocol::screen::{Screen, Size};
use crate::protocol::terminal::{Callback, CallbackKind, Mishap, TerminalSeen, Trouble};
use emulator::Emulator;
use record::Record;

/// With no output for this long, a frame is whole.
const QUIET: Duration = Duration::from_millis(40);
/// An animation is never quiet.
const LONGEST_FRAME: Duration = Duration::from_millis(400);
const MOST_SCREENS: usize = 24;
/// V1 gives up on its plugins' cleanups after five seconds, and exits as if they had ended.
const ABANDONED_CLEANUP: Duration = Duration::from_secs(5);

/// The interface cannot be used further. Its record says why.
pub struct Stopped;

/// What the lab's last plugin can do in the interface. Showing anything closes the dialogs first.
#[derive(Clone, Copy)]
pub enum Order<'a> {
    Draw,
    CloseDialogs,
    ShowHome,
    ShowSession(&'a str),
    ShowRoute {
        plugin_id: &'a str,
        name: &'a str,
    },
    Run(&'a str),
    /// Tell of second copies of the host's libraries.
    Inspect,
}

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
        command.args([around.trial.host.facts().attach_argument, host.url()]).current_dir(around.trial.project(0));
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
            terminal.seen().is_ready || !terminal.seen().parts.is_empty()
        })?;
        self.require(host, host.timeouts.setup.duration(), |terminal| terminal.seen().is_ready)
    }

    pub fn seen(&self) -> &TerminalSeen {
        &self.record.seen
    }

    pub fn text(&self) -> String {
        self.emulator.caught_up().text()
    }

    pub fn can_run(&self, command: &str) -> bool {
        self.record.commands.contains_key(command)
    }

    /// Returns when the interface has carried the order out and drawn the result.
    pub fn order(&mut self, host: &Host, order: Order) -> Result<(), Stopped> {
        // A trouble is pictured with the screen that it happened on.
        self.hear(host);
        if !self.record.unpictured.is_empty() && !matches!(order, Order::Draw) {
            self.order(host, Order::Draw)?;
        }
        let id = self.send(order);
        self.require(host, host.timeouts.turn.duration(), |terminal| terminal.record.obeyed == id)?;
        self.picture_troubles();
        Ok(())
    }

    fn send(&mut self, order: Order) -> u32 {
        let (action, name, plugin_id) = match order {
            Order::Draw => ("draw", "", ""),
            Order::CloseDialogs => ("close", "", ""),
            Order::ShowHome => ("home", "", ""),
            Order::ShowSession(id) => ("session", id, ""),
            Order::ShowRoute { plugin_id, name } => ("route", name, plugin_id),
            Order::Run(command) => ("run", command, ""),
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
        self.order(host, Order::Draw)?;
        self.order(host, Order::Draw)
    }

    pub fn resize(&mut self, host: &Host, size: Size) -> Result<(), Stopped> {
        self.emulator.caught_up().resize(size);
        let _ = self.pty.resize(size);
        // The renderer waits to see whether the size changes again.
        let started = Instant::now();
        while self.record.size != Some(size) && started.elapsed() < host.timeouts.expect.duration() {
            self.order(host, Order::Draw)?;
        }
        self.order(host, Order::Draw)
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
        self.record.seen.dialling = host.journal.lock().dialled_within(deadline / 2);
        Err(self.stop(Mishap::Hung(deadline.as_millis() as u64)))
    }

    /// Takes in all that has been told and drawn so far.
    pub fn catch_up(&mut self, host: &Host) -> Result<(), Stopped> {
        let status = self.child.status();
        self.hear(host);
        match status {
            // A plugin may have a command that quits.
            Some(status) if status.success() && self.doing.starts_with("command ") => {
                self.record.seen.has_quit = true;
                Err(Stopped)
            }
            Some(status) => Err(self.stop(Mishap::Ended(describe_exit(status)))),
            None if crash_message(&self.text()).is_some() => {
                self.await_frame();
                self.hear(host);
                Err(self.stop(Mishap::Crashed(crash_message(&self.text()).unwrap_or_default())))
            }
            None => Ok(()),
        }
    }

    fn hear(&mut self, host: &Host) {
        for event in host.reports(|reports| std::mem::take(&mut reports.terminal)) {
            self.record.note(event);
        }
    }

    fn stop(&mut self, mishap: Mishap) -> Stopped {
        // A command that waits for its user stays open, and has no part in what happens later.
        let is_current = |place: &&Callback| place.kind != CallbackKind::Command || place.to_string() == self.doing;
        let place = self.record.open.iter().rfind(is_current).cloned();
        self.record.trouble(place, mishap);
        self.picture_troubles();
        Stopped
    }

    fn await_frame(&self) {
        wait_for(LONGEST_FRAME, || (self.emulator.caught_up().written_at.elapsed() >= QUIET).then_some(()));
    }

    pub fn screen(&self, title: &str) -> Screen {
        self.await_frame();
        self.emulator.caught_up().screen(title)
    }

    /// Keeps the screen for the report, unless it has the same one already.
    pub fn picture(&mut self, title: &str) {
        let (screen, screens) = (self.screen(title), &mut self.record.seen.screens);
        if screens.len() < MOST_SCREENS && screens.iter().all(|known| known.rows != screen.rows) {
            screens.push(screen);
        }
    }

    fn picture_troubles(&mut self) {
        if self.record.unpictured.is_empty() {
            return;
        }
        let screen = self.screen(&self.doing);
        let troubles =
            self.record.unpictured.drain(..).map(|(place, mishap)| Trouble { place, mishap, screen: screen.clone() });
        self.record.seen.troubles.extend(troubles);
    }

    /// Quits as a user does, which runs the plugins' cleanups.
    pub fn quit(&mut self, host: &Host) {
        let (last_screen, deadline, started) = (self.screen("quit"), host.timeouts.cleanup.duration(), Instant::now());
        self.send(Order::Run("app.exit"));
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
            Some(_) => self.record.seen.has_quit = true,
        }
        let troubles = self.record.unpictured.drain(..).map(|(place, mishap)| Trouble {
            place,
            mishap,
            screen: last_screen.clone(),
        });
        self.record.seen.troubles.extend(troubles);
    }

    /// The trial's log gets each trouble whole, since the host logs few of them.
    pub fn close(mut self, host: &Host) -> TerminalSeen {
        self.picture_troubles();
        self.child.kill_group();
        for Trouble { place, mishap, screen } in &self.record.seen.troubles {
            let place = place.as_ref().map_or("the interface".to_owned(), Callback::to_string);
            let entry = format!("--- in {place}: {mishap:?}\n{}\n", screen.text().trim_end());
            host.journal.lock().log.push(entry.as_bytes());
        }
        self.record.seen
    }
}

/// What the host's error page says, if that is what the screen shows.
fn crash_message(screen: &str) -> Option<String> {
    let page = pattern!(r"(?s)(?i:opencode crashed).*?╭─+ Error ─(.*?)╰").captures(screen)?;
    let lines = page[1].lines().skip(1).map(|line| line.trim_matches([' ', '│']));
    Some(lines.filter(|line| !line.is_empty()).join(" "))
}
