//! The processes that a host had, and those that it left.

use super::motive::{Motive, Stage};
use super::{Taken, Trace};
use crate::pick;
use crate::protocol::action::Action;
use crate::protocol::ending::Ending;
use crate::protocol::event::Event;
use crate::protocol::look::{Look, Process, Response};

pub struct Shutdown<'t> {
    /// The host still answered when the work was done.
    pub alive_before: bool,
    pub exit: &'t Ending,
    pub port_released: bool,
    pub leftovers: &'t [Process],
}

fn processes(taken: &Taken) -> Option<&[Process]> {
    if let Response::Processes(running) = &taken.response { Some(running) } else { None }
}

impl Trace {
    /// Children that were running when the work was done, and still were a moment later.
    pub fn long_lived(&self) -> impl Iterator<Item = &Process> {
        let mut censuses = self.taken_for(Motive::Census).filter_map(processes);
        let (first, last) = (censuses.next().unwrap_or_default(), censuses.next_back());
        last.unwrap_or(first).iter().filter(move |child| first.iter().any(|was| was.id == child.id))
    }

    /// Whether it was gone once the plugins' cleanups had run.
    pub fn was_ended_by_cleanup(&self, child: &Process) -> bool {
        let mut after_cleanup =
            self.taken_for(Motive::Closing).filter(|taken| taken.stage == Stage::Cleanup).filter_map(processes);
        after_cleanup.next_back().is_some_and(|running| running.iter().all(|other| other.id != child.id))
    }

    /// Unset when the host had to be killed before this point.
    pub fn shutdown(&self) -> Option<Shutdown<'_>> {
        let closing = self.taken_for(Motive::Closing);
        let ending_of =
            |action: Action| closing.clone().find(|taken| taken.action == action).map(|taken| &taken.attempt.ending);
        let after_exit = closing.clone().filter(|taken| taken.stage == Stage::Shutdown);
        let leftovers = after_exit.clone().find_map(processes)?;
        let ports = after_exit.map(|taken| &taken.response).find_map(pick!(Response::Ports(ports) => ports))?;
        let own_port = self.events().find_map(pick!(Event::Listening(port) => port))?;
        Some(Shutdown {
            alive_before: !ending_of(Action::Look(Look::Ping))?.is_fatal(),
            exit: ending_of(Action::StopHost)?,
            port_released: !ports.contains(own_port),
            leftovers,
        })
    }
}
