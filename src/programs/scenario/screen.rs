//! The terminal interface in a scenario. It is attached to the scenario's host, and shows the scenario's session.

use itertools::Itertools;

use super::runner::{Acted, Runner};
use crate::checks::expectation::unmet;
use crate::manifest::scenario::ScenarioStep;
use crate::programs::conversation::response;
use crate::protocol::action::Action;
use crate::protocol::samples::MODEL;
use crate::protocol::terminal::{CallbackKind, Mishap, Order, Showing, TerminalAction, Trouble};
use crate::trace::note::Unmet;

const DRAW: TerminalAction = TerminalAction::Order(Order::Draw);

impl Runner<'_, '_> {
    pub fn open_interface(&mut self) -> Acted {
        self.interface = Some(None);
        self.in_interface(TerminalAction::Start)?;
        self.in_interface(DRAW)?;
        if let Some(plugin) =
            self.lab.rig.terminal.iter().flatten().find(|plugin| !self.lab.trace.is_active_in_terminal(&plugin.name))
        {
            return Err(format!(
                "{} did not load in the terminal: {}",
                plugin.name,
                self.trouble().unwrap_or_default()
            ));
        }
        // A prompt that is sent before the model is known is dropped. A plugin may hide the label, so it is not required.
        self.in_interface(TerminalAction::AwaitText(MODEL.to_owned()))?;
        self.sessions
            .get(&(0, None))
            .map(|(session, _)| session.number)
            .map_or(Ok(()), |session| self.show_session(session))
    }

    pub fn quit_interface(&mut self) {
        if self.interface.take().is_some() {
            self.lab.act(Action::Terminal(TerminalAction::Quit));
        }
    }

    /// Only when the session changes, so that the steps decide what is shown from then on.
    pub fn show_session(&mut self, session: usize) -> Acted {
        if self.interface.as_mut().is_some_and(|shown| shown.replace(session) != Some(session)) {
            self.in_interface(TerminalAction::Order(Order::ShowSession(session)))?;
        }
        Ok(())
    }

    pub fn use_interface(&mut self, step: &ScenarioStep) -> Acted {
        let typed = step
            .typed
            .iter()
            .cloned()
            .map(TerminalAction::Type)
            .chain(step.press.iter().cloned().map(TerminalAction::Press));
        typed
            .chain(step.resize.map(TerminalAction::Resize))
            .try_for_each(|action| self.in_interface(action).map(drop))?;
        let Some(command) = &step.terminal_command else { return Ok(()) };
        if !self.in_interface(DRAW)?.commands.contains_key(command) {
            let parts = self.lab.trace.terminal.iter().flat_map(|terminal| terminal.parts.values());
            let own = parts.flat_map(|part| part.names(CallbackKind::Command)).join(", ");
            return Err(format!("this screen offers no command {command}; the plugins have registered [{own}]"));
        }
        self.in_interface(TerminalAction::Order(Order::Run(command.clone()))).map(drop)
    }

    /// Whatever has gone wrong in the interface fails the step, as an error of a tool does.
    pub fn interface_unmet(&mut self) -> Option<Unmet> {
        self.interface?;
        self.in_interface(DRAW)
            .err()
            .or(self.trouble())
            .map(|actual| unmet("no error in the terminal interface", actual))
    }

    fn in_interface(&mut self, action: TerminalAction) -> Acted<Showing> {
        response!(self.lab.try_to(Action::Terminal(action)), Terminal).map_err(|attempt| {
            attempt.ending.error().map(str::to_owned).or(self.trouble()).unwrap_or("the interface quit".to_owned())
        })
    }

    fn trouble(&self) -> Option<String> {
        self.lab.trace.terminal.as_ref()?.troubles.iter().find_map(|Trouble { place, mishap, .. }| {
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
