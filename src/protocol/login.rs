//! Logging in to a provider, and what a host stores of that.

use serde::{Deserialize, Serialize};

use super::{JsonObject, made_up};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LoginAction {
    EnterKey {
        method: Method,
        key: String,
    },
    /// Starts an OAuth method, and then pastes the code or follows the redirect that carries it.
    Authorize {
        method: Method,
        code: String,
        paste: Paste,
    },
    /// As if the user had logged in earlier.
    Store(Credential),
    LogOut,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Method {
    /// Its id or type on V2, and its label on V1.
    pub name: String,
    pub label: String,
    pub index: usize,
    pub kind: MethodKind,
    /// To the questions that it asks first.
    pub answers: JsonObject,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MethodKind {
    #[serde(alias = "api")]
    Key,
    OAuth,
    Env,
    #[serde(other)]
    Other,
}

/// What a user may be told to paste after logging in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Paste {
    Code,
    CodeAndState,
    RedirectUrl,
}

/// As the host stores it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Credential {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refresh: Option<String>,
    /// In milliseconds since the epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<serde_json::Number>,
    #[serde(flatten)]
    pub rest: JsonObject,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedModel {
    pub provider: String,
    pub id: String,
    pub calls_tools: bool,
    /// Its package has no address of its own, and nothing has given it one.
    pub lacks_address: bool,
}

impl Credential {
    pub fn of_key(key: &str) -> Credential {
        Credential { kind: "key".to_owned(), key: Some(key.to_owned()), ..Credential::default() }
    }

    /// `method` is the name of the method that refreshes it.
    pub fn of_token(access: &str, refresh: &str, method: &str) -> Credential {
        let expires = jiff::Timestamp::now().as_millisecond() + made_up::LIFETIME_SECONDS * 1000;
        Credential {
            kind: "oauth".to_owned(),
            key: None,
            access: Some(access.to_owned()),
            refresh: Some(refresh.to_owned()),
            expires: Some(expires.into()),
            rest: JsonObject::from_iter([("methodID".to_owned(), method.into())]),
        }
    }

    /// Not at 0, which some take for "never".
    pub fn expired(&self) -> Credential {
        Credential { expires: Some(1.into()), ..self.clone() }
    }
}
