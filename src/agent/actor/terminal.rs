//! What a user does in the terminal interface.

use std::sync::atomic::Ordering;

use super::Actor;
use crate::agent::server::HostResult;
use crate::agent::terminal::{Stopped, Terminal};
use crate::protocol::ending::{Attempt, Ending};
use crate::protocol::keys;
use crate::protocol::look::Response;
use crate::protocol::terminal::{Order, TerminalAction};

impl Actor<'_> {
    /// The attempt is cut if the interface has stopped.
    pub(super) fn use_terminal(&mut self, action: &TerminalAction) -> HostResult<(Attempt, Response)> {
        let session = match action {
            TerminalAction::Order(Order::ShowSession(number)) => self.session(*number)?.0.clone(),
            _ => String::new(),
        };
        let host = self.hosts.last().ok_or(Ending::Cut)?;
        if *action == TerminalAction::Start {
            let started = Terminal::start(&self.around, host);
            self.terminal = Some(
                started.map_err(|error| Ending::Failed(format!("the terminal interface could not be run: {error}")))?,
            );
            host.has_terminal.store(true, Ordering::Relaxed);
        }
        let Some(terminal) = &mut self.terminal else { return Ok((Ending::Cut.into(), Response::Nothing)) };
        let outcome = match action {
            TerminalAction::Start => terminal.await_ready(host),
            TerminalAction::Order(order) => terminal.order(host, order, &session),
            TerminalAction::Type(text) => terminal.type_in(host, text),
            TerminalAction::Press(key) => terminal.type_in(host, &keys::sequence(key).unwrap_or_default()),
            TerminalAction::Resize(size) => terminal.resize(host, *size),
            TerminalAction::AwaitText(text) => terminal
                .wait(host, host.timeouts.expect.duration(), |terminal| terminal.text().contains(text))
                .map(drop),
            TerminalAction::AwaitCommand { command, or_change_from } => {
                let is_over = |terminal: &mut Terminal| {
                    !terminal.is_in_command(command)
                        || or_change_from.as_ref().is_some_and(|before| terminal.text() != *before)
                };
                terminal.wait(host, host.timeouts.tool.duration(), is_over).map(drop)
            }
            TerminalAction::Picture(title) => {
                return Ok((Attempt::default(), Response::Screen(terminal.screen(title))));
            }
            TerminalAction::Quit => {
                terminal.quit(host);
                Ok(())
            }
            TerminalAction::Kill => Ok(()),
        };
        let (ending, showing) = (outcome.map_or_else(|Stopped| Ending::Cut, |()| Ending::Done), terminal.showing());
        if matches!(action, TerminalAction::Quit | TerminalAction::Kill) {
            self.close_terminal();
        }
        Ok((ending.into(), Response::Terminal(showing)))
    }

    pub(super) fn close_terminal(&mut self) {
        if let Some((terminal, host)) = self.terminal.take().zip(self.hosts.last()) {
            host.has_terminal.store(false, Ordering::Relaxed);
            terminal.close(host);
        }
    }
}
