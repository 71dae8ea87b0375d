//! What only a trial of the probed copy can see.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::deed::Deed;
use super::thrown::{Frame, Sighting};
use super::vendor::Claim;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inside {
    /// From the host's events, so a trial of the untouched tarball has them too.
    #[serde(default)]
    pub toasts: Vec<Toast>,
    /// Each hook that was registered, and whether it fired.
    pub hooks: BTreeMap<String, bool>,
    pub errors: Vec<Sighting>,
    /// By id, those that it defines, adjusts or logs in to.
    #[serde(default)]
    pub providers: BTreeMap<String, Claim>,
    /// Each function of an RPC, a web search provider and the like, and whether it ran.
    pub handlers: BTreeMap<String, bool>,
    pub deeds: Vec<Deed>,
    /// The editors' methods that were called after their transform had returned, with where.
    pub late_edits: BTreeMap<String, Vec<Frame>>,
    /// By V1 hook: the fields of its output that it replaced, though the host reads only the old object.
    pub replaced_fields: BTreeMap<String, BTreeSet<String>>,
    /// By the type of the event: how many calls of V1's `event` hook are still open, with nothing to wait for.
    pub stuck_events: BTreeMap<String, i32>,
    /// The exports that V1 took for plugins, in its order.
    pub exports: Vec<Export>,
    /// By a tool whose every call ended in the engine's refusal of a value: its error on other text, if any.
    pub on_other_input: BTreeMap<String, Option<String>>,
    pub refused_calls: Vec<RefusedCall>,
    /// By name, with where each was asked for.
    pub missing_programs: BTreeMap<String, Vec<Frame>>,
    /// Files looked for in a project or in the host's own folder, with where.
    pub paths: BTreeMap<String, Vec<Frame>>,
    /// By the global variable of a plugin's probes: the points that were hit.
    pub hits: BTreeMap<String, BTreeSet<u32>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Export {
    pub name: String,
    /// The default export is the same function.
    pub is_default: bool,
    pub gave: Gave,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Gave {
    Hooks,
    /// `null` or `undefined`.
    Nothing,
    Error,
    /// It is no function.
    Uncallable,
    /// The host has yet to call it, or never did.
    Unknown,
}

impl Inside {
    pub fn export_that_gave(&self, gave: Gave) -> Option<&Export> {
        self.exports.iter().find(|export| export.gave == gave)
    }
}

/// A call of the host's API that the host refused as malformed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RefusedCall {
    /// Such as `app.log`.
    pub call: String,
    pub reason: String,
    pub input: String,
    pub frames: Vec<Frame>,
}

/// The generations that a plugin's entry is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Forms {
    pub v1: bool,
    pub v2: bool,
}

/// The stage in which the lab prompts and makes nothing fail. In the first prompt, one of its calls is meant to.
pub const PLAIN_TURNS: &str = "a further prompt";

/// A short notice that a plugin asked the interface to show.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Toast {
    /// `info`, `success`, `warning` or `error`.
    pub variant: String,
    /// With its title, if it has one.
    pub text: String,
    /// It came during [`PLAIN_TURNS`].
    pub is_in_plain_turn: bool,
}

impl Toast {
    pub const EVENT: &str = "tui.toast.show";

    pub fn of_event(data: &serde_json::Value) -> Toast {
        let parts: Vec<&str> = ["title", "message"].iter().filter_map(|key| data[key].as_str()).collect();
        Toast {
            variant: crate::text::clip(data["variant"].as_str().unwrap_or("info"), 20),
            text: crate::text::clip(&crate::text::one_line(&parts.join(": ")), 4000),
            is_in_plain_turn: false,
        }
    }

    pub fn line(&self) -> String {
        format!("{}: {}", self.variant, self.text)
    }
}
