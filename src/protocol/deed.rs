//! What a probed copy was seen to do, with the place in its code. `js/host/deeds.cjs` reports these.

use serde::{Deserialize, Serialize};

use super::thrown::Frame;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Deed {
    pub kind: DeedKind,
    pub subject: String,
    /// Such as `setup`, `tool search` or `hook session.prompt`. Empty outside any of them.
    pub within: String,
    /// Empty after a tail call.
    pub frames: Vec<Frame>,
}

impl Deed {
    /// The tool that was running, as the plugin named it.
    pub fn tool(&self) -> Option<&str> {
        self.within.strip_prefix("tool ")
    }

    /// `id` is the host's, which may have a namespace in front.
    pub fn is_of_tool(&self, id: &str) -> bool {
        self.tool().is_some_and(|name| id.ends_with(name))
    }
}

/// Each with what its subject is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeedKind {
    /// A function that it gave the host, named as [`Deed::within`] would name it.
    Define,
    /// The start of the text.
    Print,
    /// The path.
    Write,
    /// The host's name.
    Dial,
    /// The command line.
    Spawn,
    /// The port that it asked for.
    Listen,
    /// A method of the host's API, such as `session.prompt`.
    Call,
    /// A variable of the process.
    Set,
    /// A part of the process that it shares: a global, or the handler of a signal.
    Patch,
    /// A timer.
    Wait,
    /// A value in the host's storage.
    Store,
    /// A random number.
    Draw,
}
