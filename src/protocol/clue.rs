//! What a probed copy was seen to look for. `js/host/clues.cjs` and `js/host/keys.cjs` report these.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::thrown::Frame;

/// In the home folder. Where it is, `js/host/learning.cjs` makes values up from the samples that it holds.
pub const SAMPLES_FILE: &str = ".lab-ci-samples.json";
/// The key under which a JSON text names its [`Holder`] for that script.
pub const HOLDER_KEY: &str = "lab-ci-holder";

/// Whether a variable or a key of this name is likely to keep code from running when it is set.
pub fn switches_off(name: &str) -> bool {
    crate::pattern!("(?i:disable|skip)|(^|_)NO_|_OFF$|^no[A-Z_]|^(dry|quiet|silent|manual|paused)").is_match(name)
}

/// What a plugin reads keys from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Holder {
    Options,
    File(String),
    Program(String),
    Reply { method: String, url: String },
}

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
    TakesOptions,
    /// While it was learnt from, it read this key and was given that value. A list's one item has the key `0`.
    Learnt {
        holder: Holder,
        keys: Vec<String>,
        value: Value,
    },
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
