//! The stand-in that answers for a plugin's vendor: how it can fail, and what it was asked.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Variables;
use super::clue::HookKey;

/// A failing vendor that is asked this often in one action is being asked without end. The host's own retries, times a
/// plugin's few, stay below it.
pub const ENDLESS_REQUESTS: usize = 100;

/// A way in which real vendors fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trouble {
    Unauthorized,
    RateLimit,
    ErrorPage,
    Dropped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub method: String,
    /// With the port, if the request named one.
    pub host: String,
    pub path: String,
    pub reply: ReplyKind,
    /// A header such as `authorization: Bearer undefined`, in a request that has the stored key nowhere.
    #[serde(default)]
    pub blank_credential: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReplyKind {
    Chat,
    ModelList,
    OAuth,
    /// 404, since the request has no shape that the stand-in knows.
    NotUnderstood,
    /// 404 to the host, which wanted to install a provider's package.
    NoPackage,
    Trouble,
}

impl Trouble {
    /// What a plugin may remember, by resting or logging out, comes last.
    pub const ALL: [Trouble; 4] = [Trouble::ErrorPage, Trouble::Dropped, Trouble::RateLimit, Trouble::Unauthorized];
}

impl fmt::Display for Trouble {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Trouble::Unauthorized => "a 401",
            Trouble::RateLimit => "a 429",
            Trouble::ErrorPage => "a 500 with an HTML body",
            Trouble::Dropped => "a dropped connection",
        })
    }
}

impl fmt::Display for Exchange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}{}", self.method, self.host, self.path)
    }
}

/// What a user would have put in the settings for a plugin's provider. `js/host/supplied.js` applies it after the
/// plugins have had their say, whenever a project opens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Supplied {
    pub providers: BTreeMap<String, SuppliedProvider>,
    pub env: Variables,
    /// To see what a hook would do with a key that the host never sends. `js/host/keys.cjs` fills it in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<HookKey>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SuppliedProvider {
    pub model: Option<String>,
    pub address: Option<String>,
}
