//! A scenario's logins, as the manifest declares them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::protocol::JsonObject;

/// A login that a step goes through.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Login {
    /// On V2, the id of the integration.
    pub provider: String,
    /// Its label or id. Default: the first key method if `key` is given, else the first OAuth method.
    pub method: Option<String>,
    /// What the user enters for a key method.
    pub key: Option<String>,
    /// What the user pastes, or the browser brings back, for an OAuth method.
    pub code: Option<String>,
    /// To the method's questions, by key.
    #[serde(default)]
    pub answers: JsonObject,
}

/// A credential that the host has before the scenario starts: a key, or a token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StoredLogin {
    /// On V2, the id of the integration.
    pub provider: String,
    pub key: Option<String>,
    pub token: Option<StoredToken>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StoredToken {
    pub access: String,
    pub refresh: String,
    /// Otherwise it lasts an hour.
    #[serde(default)]
    pub expired: bool,
    /// On V2, the label or id of the method that refreshes it. Default: the first OAuth method.
    pub method: Option<String>,
}
