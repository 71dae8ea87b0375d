//! A scenario's logins, as the manifest declares them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::protocol::JsonObject;

/// A login that a step goes through.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Login {
    /// The provider's id. On OpenCode 2, this is the id of the integration.
    pub provider: String,
    /// The label or id of the login method. Default: the first key method if `key` is given, else the first OAuth
    /// method.
    pub method: Option<String>,
    /// What the user enters for a key method. On OpenCode 1 the step does not call that method's `authorize`.
    pub key: Option<String>,
    /// What the user pastes, or the browser brings back, for an OAuth method.
    pub code: Option<String>,
    /// Answers to the method's questions, by key. They replace the lab's own answers.
    #[serde(default)]
    pub answers: JsonObject,
}

/// A credential that OpenCode has before the scenario starts: a key, or a token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StoredLogin {
    /// The provider's id. On OpenCode 2, this is the id of the integration.
    pub provider: String,
    /// An API key.
    pub key: Option<String>,
    /// An OAuth token, in place of a key.
    pub token: Option<StoredToken>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StoredToken {
    /// The access token.
    pub access: String,
    /// The refresh token.
    pub refresh: String,
    /// The access token has already expired. Otherwise it lasts an hour.
    #[serde(default)]
    pub expired: bool,
    /// On OpenCode 2, the label or id of the method that refreshes it. Default: the first OAuth method.
    pub method: Option<String>,
}
