//! What only the lab's code inside a plugin can see.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::clue::Clue;
use super::deed::Deed;
use super::thrown::{Frame, Sighting};

/// From the recorder and the probes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum InsideEvent {
    /// A hook was registered, or has fired for the first time.
    Hook {
        hook: String,
        fired: bool,
    },
    /// The same for a function of an RPC, a web search provider and the like.
    Served {
        name: String,
        fired: bool,
    },
    Thrown(Sighting),
    Deed(Deed),
    Clue(Clue),
    /// It defines or adjusts that provider, or logs in to it.
    Provider {
        id: String,
        claim: Claim,
    },
    /// An editor's method was called after its transform had returned.
    LateEdit {
        edit: String,
        frames: Vec<Frame>,
    },
    /// A V1 hook replaced a field of its output, though the host reads only the old object.
    Replaced {
        hook: String,
        field: String,
    },
    /// So many more calls of V1's `event` hook are open, with nothing to wait for.
    Stuck {
        event: String,
        change: i32,
    },
    /// V1 took an export for a plugin.
    Export(Export),
    Refused(RefusedCall),
    MissingProgram {
        program: String,
        frames: Vec<Frame>,
    },
    /// A file was looked for in a project or in the host's own folder.
    Sought {
        path: String,
        frames: Vec<Frame>,
    },
    /// Points that were hit for the first time. `global` is the variable of that plugin's probes.
    Covered {
        global: String,
        points: Vec<u32>,
    },
    /// From a survey.
    Forms(Forms),
}

/// What a plugin has to do with one provider.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// The names of the auth methods that it adds.
    pub methods: BTreeSet<String>,
    /// It defines the provider, and does not just adjust one of the host's.
    pub defines: bool,
    /// It says which package speaks to the provider, so the host's catalogue need not.
    pub names_package: bool,
    /// Some code of the plugin's sees how the model's requests end.
    pub sees_replies: bool,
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

/// A short notice that a plugin asked the interface to show.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Toast {
    /// `info`, `success`, `warning` or `error`.
    pub variant: String,
    /// With its title, if it has one.
    pub text: String,
}

impl Toast {
    pub const EVENT: &str = "tui.toast.show";

    pub fn of_event(data: &serde_json::Value) -> Toast {
        let parts: Vec<&str> = ["title", "message"].iter().filter_map(|key| data[key].as_str()).collect();
        Toast {
            variant: crate::text::clip(data["variant"].as_str().unwrap_or("info"), 20),
            text: crate::text::clip(&crate::text::one_line(&parts.join(": ")), 4000),
        }
    }

    pub fn line(&self) -> String {
        format!("{}: {}", self.variant, self.text)
    }
}
