//! What a user can do in the terminal interface, and what is seen of it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::inside::Forms;
use super::screen::{Screen, Size};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TerminalAction {
    /// Attaches an interface to the host, and returns when every plugin has had its setup.
    Start,
    Order(Order),
    Type(String),
    /// By its name in [`super::keys`].
    Press(String),
    Resize(Size),
    /// Until the screen holds this text.
    AwaitText(String),
    /// Until the plugin's command has returned, or else the screen is no longer this one.
    AwaitCommand {
        command: String,
        or_change_from: Option<String>,
    },
    /// Takes the screen, under this title.
    Picture(String),
    /// As a user does, which runs the plugins' cleanups.
    Quit,
    Kill,
}

/// What the lab's last plugin can do in the interface. Showing anything closes the dialogs first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    Draw,
    CloseDialogs,
    ShowHome,
    /// By the program's number for it.
    ShowSession(usize),
    ShowRoute {
        plugin_id: String,
        name: String,
    },
    Run(String),
    /// Tell of second copies of the host's libraries.
    Inspect,
}

/// How the interface stands after an action.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Showing {
    pub text: String,
    /// Those that a user could run now, each with its keys.
    pub commands: BTreeMap<String, Vec<String>>,
    /// Calls of a plugin's functions that have not returned.
    pub open: Vec<Callback>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum TerminalEvent {
    /// The lab's own last plugin was set up, and so every plugin before it had its turn.
    Ready,
    /// What V1 said of a plugin that it would not load.
    Refused(String),
    OfPlugin {
        plugin: String,
        event: PartEvent,
    },
    Trouble(Trouble),
    Quit,
}

/// Of one plugin's `./tui` entry.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum PartEvent {
    Imported { id: Option<String>, forms: Forms },
    Unwatchable,
    Registered { place: Callback },
    Bound(Binding),
    Entered { place: Callback },
    Left { place: Callback, took_ms: u64 },
    Failed { place: Callback, error: String, lacks_data: bool },
    Copy { library: String, file: String },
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
    /// Where the sandbox was still trying to connect, if the interface ran out of time.
    pub dialling: Option<String>,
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
