//! Builds the observation of a terminal interface from what the lab's plugins tell from inside it.

use std::collections::BTreeMap;

use crate::agent::host::terminal_events::{PartEvent, TerminalEvent};
use crate::protocol::screen::Size;
use crate::protocol::terminal::{Callback, CallbackKind, Mishap, TerminalSeen};
use crate::text::clip;

const MOST_TROUBLES: usize = 20;
/// Of one plugin's slots, routes and commands, and of its keys.
const MOST_REGISTERED: usize = 500;

#[derive(Default)]
pub struct Record {
    pub seen: TerminalSeen,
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
}

impl Record {
    pub fn note(&mut self, event: TerminalEvent) {
        match event {
            TerminalEvent::Ready => self.seen.is_ready = true,
            TerminalEvent::Obeyed { id, commands, size } => {
                (self.obeyed, self.commands, self.size) = (id, commands, size)
            }
            TerminalEvent::Refused { message } if self.seen.refusals.len() < MOST_TROUBLES => {
                self.seen.refusals.push(message)
            }
            TerminalEvent::Refused { .. } => {}
            TerminalEvent::Uncaught { error } => self.trouble(None, Mishap::Uncaught(clip(&error, 4000))),
            TerminalEvent::Logged { error } => self.trouble(None, Mishap::Logged(clip(&error, 4000))),
            TerminalEvent::OfPlugin { plugin, event } => self.note_of(plugin, event),
        }
    }

    fn note_of(&mut self, plugin: String, event: PartEvent) {
        let part = self.seen.parts.entry(plugin).or_default();
        match event {
            PartEvent::Imported { id, forms } => (part.id, part.forms) = (id, Some(forms)),
            PartEvent::Unwatchable => part.is_unwatchable = true,
            PartEvent::Registered { place } if part.registered.len() < MOST_REGISTERED => {
                part.registered.insert(place);
            }
            PartEvent::Bound(binding) if part.bindings.len() < MOST_REGISTERED => drop(part.bindings.insert(binding)),
            PartEvent::Registered { .. } | PartEvent::Bound(_) => {}
            PartEvent::Copy { library, file } => drop(part.copies.entry(library).or_insert(file)),
            PartEvent::Entered { place } => {
                part.entered.insert(place.clone());
                self.open.push(place);
            }
            PartEvent::Left { place, took_ms } => {
                if place.kind <= CallbackKind::Setup && !self.seen.is_ready {
                    part.load_ms = part.load_ms.saturating_add(took_ms);
                }
                if let Some(index) = self.open.iter().rposition(|open| *open == place) {
                    self.open.remove(index);
                }
            }
            PartEvent::Failed { place, error, lacks_data } => {
                let error = clip(&error, 4000);
                self.trouble(
                    Some(place),
                    if lacks_data { Mishap::ThrewWithoutData(error) } else { Mishap::Threw(error) },
                );
            }
        }
    }

    pub fn trouble(&mut self, place: Option<Callback>, mishap: Mishap) {
        let pictured = self.seen.troubles.iter().map(|trouble| (&trouble.place, &trouble.mishap));
        let mut known = pictured.chain(self.unpictured.iter().map(|(place, mishap)| (place, mishap)));
        // A flood of one kind must not crowd out another.
        let alike =
            known.clone().filter(|(_, other)| std::mem::discriminant(*other) == std::mem::discriminant(&mishap));
        if alike.count() < MOST_TROUBLES && !known.any(|other| other == (&place, &mishap)) {
            self.unpictured.push((place, mishap));
        }
    }
}
