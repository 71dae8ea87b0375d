//! What was seen of the terminal interface.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::inside::Forms;
use super::screen::Screen;
use super::steps::Gap;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TerminalSeen {
    /// By plugin.
    pub parts: BTreeMap<String, PartSeen>,
    /// The lab's own last plugin was set up, and so every plugin before it had its turn.
    pub is_ready: bool,
    /// What V1 said of the plugins that it would not load.
    pub refusals: Vec<String>,
    pub troubles: Vec<Trouble>,
    /// Where the sandbox was still trying to connect when the interface ran out of time.
    pub dialling: Option<String>,
    /// By command, on the home screen and in a session: its keys, as the host writes them.
    pub keys: BTreeMap<String, BTreeSet<String>>,
    pub screens: Vec<Screen>,
    pub gaps: Vec<Gap>,
    /// Every screen was shown, and every command and route was tried.
    pub is_toured: bool,
    pub has_quit: bool,
}

/// One plugin's `./tui` entry.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Binding {
    pub command: String,
    /// As the plugin wrote it.
    pub key: String,
    /// It holds only in some mode, or while something has the focus.
    pub is_conditional: bool,
}

/// A function of a plugin's that the interface calls.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Callback {
    pub kind: CallbackKind,
    #[serde(default)]
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CallbackKind {
    Import,
    Setup,
    Slot,
    Route,
    Command,
    Cleanup,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trouble {
    /// Unset when it happened outside any watched call.
    pub place: Option<Callback>,
    pub mishap: Mishap,
    pub screen: Screen,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mishap {
    Threw(String),
    /// A route threw after it had looked for data, of which the lab gave it none.
    ThrewWithoutData(String),
    Uncaught(String),
    /// An error from a plugin's code was written to the hidden console.
    Logged(String),
    /// The deadline of this many milliseconds passed.
    Hung(u64),
    /// The interface gave way to its error page, which said this.
    Crashed(String),
    /// Such as `exited with status 7`.
    Ended(String),
}

impl fmt::Display for Callback {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = format!("{:?}", self.kind).to_lowercase();
        formatter.write_str(format!("{kind} {}", self.name).trim_end())
    }
}

impl PartSeen {
    pub fn names(&self, kind: CallbackKind) -> impl Iterator<Item = &String> {
        self.registered.iter().filter(move |place| place.kind == kind).map(|place| &place.name)
    }

    pub fn has_entered(&self, kind: CallbackKind, name: &str) -> bool {
        self.entered.contains(&Callback { kind, name: name.to_owned() })
    }
}

impl TerminalSeen {
    pub fn troubles_in(&self, kind: CallbackKind) -> impl Iterator<Item = &Trouble> {
        self.troubles.iter().filter(move |trouble| trouble.place.as_ref().is_some_and(|place| place.kind == kind))
    }

    /// Whether the host called the plugin's setup, and that ended well.
    pub fn is_active(&self, plugin: &str) -> bool {
        let was_set_up = self.parts.get(plugin).is_some_and(|part| part.has_entered(CallbackKind::Setup, ""));
        was_set_up && self.troubles_in(CallbackKind::Setup).next().is_none()
    }
}
