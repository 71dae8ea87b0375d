//! What a probed copy was seen to look for. `js/host/clues.cjs` and `js/host/keys.cjs` report these.

use serde::{Deserialize, Serialize};

use super::thrown::Frame;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Clue {
    Compared(Comparison),
    /// It read a variable that is not set. `wanted` is the text that its code compares the value with.
    Variable {
        name: String,
        wanted: String,
    },
    /// It looked for a path where there is nothing.
    File {
        path: String,
    },
    /// A hook read a key that its input lacks, though the host sends one that is `akin` to it.
    AbsentKey {
        key: HookKey,
        akin: String,
        frames: Vec<Frame>,
    },
    /// That hook read the one that is sent, too.
    AkinKeyRead(HookKey),
    /// With the absent key filled in, that hook ran code which had not run before.
    KeyOpened(HookKey),
    /// It used the `Bun` global, or the `$` that V1 gives it.
    UsedBun,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HookKey {
    pub hook: String,
    pub key: String,
}

/// Of a text that the lab made up, or of an event's type, with texts of the plugin's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// The number of its place in the code.
    pub site: u32,
    pub how: How,
    pub seen: String,
    pub wanted: Vec<String>,
    /// Such as `tool search`.
    pub within: String,
    /// Only for an event's type.
    pub frames: Vec<Frame>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum How {
    Equals,
    /// The wanted texts are one list or set, so any of them leads the same way.
    Among,
    Starts,
    Ends,
    Contains,
    /// The wanted texts are regular expressions.
    Matches,
}
