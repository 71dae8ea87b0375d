//! The terminal interface in a scenario. It is attached to the scenario's host, and shows the scenario's session.

use itertools::Itertools;

use super::matching::unmet;
use crate::agent::model::MODEL;
use crate::agent::server::Host;
use crate::agent::surroundings::Surroundings;
use crate::agent::terminal::{Order, Stopped, Terminal};
use crate::protocol::keys;
use crate::protocol::observation::Unmet;
use crate::protocol::scenario::ScenarioStep;
use crate::protocol::terminal::{CallbackKind, Mishap, Trouble};

pub struct Interface {
    pub terminal: Terminal,
    /// The session that was last brought up.
    session: Option<String>,
}

impl Interface {
    pub fn open(around: &Surroundings, host: &Host) -> Result<Interface, String> {
        let terminal = Terminal::start(around, host)
            .map_err(|error| format!("the terminal interface could not be run: {error}"))?;
        let mut interface = Interface { terminal, session: None };
        interface.attempt(|terminal| terminal.await_ready(host).and_then(|()| terminal.order(host, Order::Draw)))?;
        if let Some(plugin) =
            around.trial.terminal.iter().find(|plugin| !interface.terminal.seen().is_active(&plugin.name))
        {
            return Err(format!(
                "{} did not load in the terminal: {}",
                plugin.name,
                interface.trouble().unwrap_or_default()
            ));
        }
        // A prompt that is sent before the model is known is dropped. A plugin may hide the label, so it is not required.
        interface
            .attempt(|terminal| terminal.wait(host, host.timeouts.expect.duration(), |it| it.text().contains(MODEL)))?;
        Ok(interface)
    }

    /// Only when the session changes, so that the steps decide what is shown from then on.
    pub fn show_session(&mut self, host: &Host, session: &str) -> Result<(), String> {
        if self.session.replace(session.to_owned()).is_some_and(|shown| shown == session) {
            return Ok(());
        }
        self.attempt(|terminal| terminal.order(host, Order::ShowSession(session)))
    }

    pub fn act(&mut self, host: &Host, step: &ScenarioStep) -> Result<(), String> {
        for sent in step.typed.iter().cloned().chain(step.press.iter().filter_map(|key| keys::sequence(key))) {
            self.attempt(|terminal| terminal.type_in(host, &sent))?;
        }
        if let Some(size) = step.resize {
            self.attempt(|terminal| terminal.resize(host, size))?;
        }
        let Some(command) = &step.terminal_command else { return Ok(()) };
        self.attempt(|terminal| terminal.order(host, Order::Draw))?;
        if !self.terminal.can_run(command) {
            let own = self.terminal.seen().parts.values().flat_map(|part| part.names(CallbackKind::Command)).join(", ");
            return Err(format!("this screen offers no command {command}; the plugins have registered [{own}]"));
        }
        self.attempt(|terminal| terminal.order(host, Order::Run(command)))
    }

    /// Whatever has gone wrong in the interface fails the step, as an error of a tool does.
    pub fn unmet(&mut self, host: &Host) -> Option<Unmet> {
        let stop = self.attempt(|terminal| terminal.order(host, Order::Draw)).err();
        stop.or(self.trouble()).map(|actual| unmet("no error in the terminal interface", actual))
    }

    fn attempt<T>(&mut self, act: impl FnOnce(&mut Terminal) -> Result<T, Stopped>) -> Result<T, String> {
        act(&mut self.terminal).map_err(|Stopped| self.trouble().unwrap_or("the interface quit".to_owned()))
    }

    fn trouble(&self) -> Option<String> {
        self.terminal.seen().troubles.iter().find_map(|Trouble { place, mishap, .. }| {
            let subject = place.as_ref().map_or("the interface".to_owned(), ToString::to_string);
            Some(match mishap {
                Mishap::Logged(_) => return None,
                Mishap::Threw(error) | Mishap::ThrewWithoutData(error) | Mishap::Uncaught(error) => {
                    format!("{subject} threw {error}")
                }
                Mishap::Hung(ms) => format!("{subject} was stuck for {} s", *ms as f64 / 1000.0),
                Mishap::Crashed(message) => format!("the interface crashed: {message}"),
                Mishap::Ended(how) => format!("the interface {how}"),
            })
        })
    }
}
