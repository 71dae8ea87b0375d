//! What `js/host/terminal-*.js` tell from inside the terminal interface.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::protocol::screen::Size;
use crate::protocol::terminal::PartEvent;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum TerminalReport {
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
