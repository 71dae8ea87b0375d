//! What `js/host/terminal-*.js` tell from inside the terminal interface.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::protocol::inside::Forms;
use crate::protocol::screen::Size;
use crate::protocol::terminal::{Binding, Callback};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum TerminalEvent {
    Ready,
    /// With the keys of each command that a user could run now.
    Obeyed {
        id: u32,
        commands: BTreeMap<String, Vec<String>>,
        size: Option<Size>,
    },
    Refused {
        message: String,
    },
    Uncaught {
        error: String,
    },
    Logged {
        error: String,
    },
    #[serde(untagged)]
    OfPlugin {
        plugin: String,
        #[serde(flatten)]
        event: PartEvent,
    },
}

#[derive(Deserialize)]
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
