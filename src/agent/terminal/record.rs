//! Follows what the lab's plugins tell from inside a terminal interface.

use std::collections::BTreeMap;
use std::mem::discriminant;

use crate::agent::host::terminal_reports::TerminalReport;
use crate::agent::journal::Journal;
use crate::protocol::event::Event;
use crate::protocol::screen::Size;
use crate::protocol::terminal::{Callback, Mishap, PartEvent, TerminalEvent};
use crate::text::clip;

const MOST_TROUBLES: usize = 20;

#[derive(Default)]
pub struct Record {
    pub is_ready: bool,
    /// Something of a plugin's has been told.
    pub has_begun: bool,
    /// Calls that have been entered and not left, oldest first.
    pub open: Vec<Callback>,
    /// The id of the latest order that was carried out.
    pub obeyed: u32,
    /// Those that a user could run then, each with its keys.
    pub commands: BTreeMap<String, Vec<String>>,
    /// As the renderer had it then.
    pub size: Option<Size>,
    /// Troubles whose screen has not been taken yet.
    pub unpictured: Vec<(Option<Callback>, Mishap)>,
    known_troubles: Vec<(Option<Callback>, Mishap)>,
}

impl Record {
    pub fn take_in(&mut self, report: TerminalReport, journal: &Journal) {
        match report {
            TerminalReport::Ready => {
                self.is_ready = true;
                journal.note(Event::Terminal(TerminalEvent::Ready));
            }
            TerminalReport::Obeyed { id, commands, size } => {
                (self.obeyed, self.commands, self.size) = (id, commands, size)
            }
            TerminalReport::Refused { message } => {
                journal.note(Event::Terminal(TerminalEvent::Refused(clip(&message, 4000))))
            }
            TerminalReport::Uncaught { error } => self.trouble(None, Mishap::Uncaught(clip(&error, 4000))),
            TerminalReport::Logged { error } => self.trouble(None, Mishap::Logged(clip(&error, 4000))),
            TerminalReport::OfPlugin { plugin, mut event } => {
                self.take_in_part(&mut event);
                journal.note(Event::Terminal(TerminalEvent::OfPlugin { plugin, event }));
            }
        }
    }

    fn take_in_part(&mut self, event: &mut PartEvent) {
        self.has_begun = true;
        match event {
            PartEvent::Entered { place } => self.open.push(place.clone()),
            PartEvent::Left { place, .. } => {
                if let Some(index) = self.open.iter().rposition(|open| open == place) {
                    self.open.remove(index);
                }
            }
            PartEvent::Failed { place, error, lacks_data } => {
                *error = clip(error, 4000);
                let mishap = if *lacks_data { Mishap::ThrewWithoutData } else { Mishap::Threw };
                self.trouble(Some(place.clone()), mishap(error.clone()));
            }
            _ => {}
        }
    }

    pub fn trouble(&mut self, place: Option<Callback>, mishap: Mishap) {
        // A flood of one kind must not crowd out another.
        let alike =
            self.known_troubles.iter().filter(|(_, other)| discriminant(other) == discriminant(&mishap)).count();
        let trouble = (place, mishap);
        if alike < MOST_TROUBLES && !self.known_troubles.contains(&trouble) {
            self.known_troubles.push(trouble.clone());
            self.unpictured.push(trouble);
        }
    }
}
