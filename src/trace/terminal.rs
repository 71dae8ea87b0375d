//! What a trace tells of the terminal interface.

use std::collections::{BTreeMap, BTreeSet};

use crate::protocol::inside::Forms;
use crate::protocol::screen::Screen;
use crate::protocol::terminal::{Binding, Callback, CallbackKind, PartEvent, Showing, TerminalEvent, Trouble};

const MOST_REFUSALS: usize = 20;
const MOST_SCREENS: usize = 24;
/// Of one plugin's slots, routes and commands, and of its keys.
const MOST_REGISTERED: usize = 500;

#[derive(Clone, Debug, Default)]
pub struct TerminalSeen {
    /// By plugin.
    pub parts: BTreeMap<String, PartSeen>,
    /// The lab's own last plugin was set up, and so every plugin before it had its turn.
    pub is_ready: bool,
    /// What V1 said of the plugins that it would not load.
    pub refusals: Vec<String>,
    pub troubles: Vec<Trouble>,
    /// By command, on the home screen and in a session: its keys, as the host writes them.
    pub keys: BTreeMap<String, BTreeSet<String>>,
    pub screens: Vec<Screen>,
    /// Every screen was shown, and every command and route was tried.
    pub is_toured: bool,
    pub has_quit: bool,
}

/// One plugin's `./tui` entry.
#[derive(Clone, Debug, Default)]
pub struct PartSeen {
    pub id: Option<String>,
    /// Unset when it could not be imported.
    pub forms: Option<Forms>,
    /// The lab could not put its watcher into the definition.
    pub is_unwatchable: bool,
    /// Its own time to be imported and set up.
    pub load_ms: u64,
    pub registered: BTreeSet<Callback>,
    /// Where the host called it.
    pub entered: BTreeSet<Callback>,
    pub bindings: BTreeSet<Binding>,
    /// By library that the host supplies: a file of another copy that ran.
    pub copies: BTreeMap<String, String>,
}

impl PartSeen {
    fn fold(&mut self, event: &PartEvent, is_ready: bool) {
        match event {
            PartEvent::Imported { id, forms } => (self.id, self.forms) = (id.clone(), Some(*forms)),
            PartEvent::Unwatchable => self.is_unwatchable = true,
            PartEvent::Registered { place } if self.registered.len() < MOST_REGISTERED => {
                self.registered.insert(place.clone());
            }
            PartEvent::Bound(binding) if self.bindings.len() < MOST_REGISTERED => {
                self.bindings.insert(binding.clone());
            }
            PartEvent::Copy { library, file } => drop(self.copies.entry(library.clone()).or_insert(file.clone())),
            PartEvent::Entered { place } => self.entered.extend([place.clone()]),
            PartEvent::Left { place, took_ms } if place.kind <= CallbackKind::Setup && !is_ready => {
                self.load_ms = self.load_ms.saturating_add(*took_ms)
            }
            _ => {}
        }
    }

    pub fn names(&self, kind: CallbackKind) -> impl Iterator<Item = &String> {
        self.registered.iter().filter(move |place| place.kind == kind).map(|place| &place.name)
    }

    pub fn has_entered(&self, kind: CallbackKind, name: &str) -> bool {
        self.entered.contains(&Callback { kind, name: name.to_owned() })
    }
}

impl TerminalSeen {
    pub(super) fn fold(&mut self, event: &TerminalEvent) {
        match event {
            TerminalEvent::Ready => self.is_ready = true,
            TerminalEvent::Refused(message) => {
                self.refusals.extend((self.refusals.len() < MOST_REFUSALS).then(|| message.clone()))
            }
            TerminalEvent::OfPlugin { plugin, event } => {
                self.parts.entry(plugin.clone()).or_default().fold(event, self.is_ready)
            }
            TerminalEvent::Trouble(trouble) => self.troubles.push(trouble.clone()),
            TerminalEvent::Quit => self.has_quit = true,
        }
    }

    pub(super) fn fold_screen(&mut self, screen: &Screen) {
        if self.screens.len() < MOST_SCREENS && self.screens.iter().all(|known| known.rows != screen.rows) {
            self.screens.push(screen.clone());
        }
    }

    pub(super) fn fold_keys(&mut self, showing: &Showing) {
        for (command, keys) in showing.commands.iter().filter(|(_, keys)| !keys.is_empty()) {
            self.keys.entry(command.clone()).or_default().extend(keys.iter().cloned());
        }
    }

    pub fn troubles_in(&self, kind: CallbackKind) -> impl Iterator<Item = &Trouble> {
        self.troubles.iter().filter(move |trouble| trouble.place.as_ref().is_some_and(|place| place.kind == kind))
    }

    /// Whether the host called the plugin's setup, and that ended well.
    pub fn is_active(&self, plugin: &str) -> bool {
        let was_set_up = self.parts.get(plugin).is_some_and(|part| part.has_entered(CallbackKind::Setup, ""));
        was_set_up && self.troubles_in(CallbackKind::Setup).next().is_none()
    }
}
