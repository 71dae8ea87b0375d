//! What a trace tells of a plugin beside the stand-in for its vendor.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::protocol::ending::Ending;
use crate::protocol::inside::Claim;
use crate::protocol::thrown::Sighting;
use crate::protocol::vendor::{Exchange, ReplyKind, Trouble};

#[derive(Clone, Debug, Default)]
pub struct VendorSeen {
    pub providers: BTreeMap<String, Claim>,
    pub encounters: Vec<Encounter>,
    /// Whether a credential was ever stored. If not, none could leak.
    pub has_stored: bool,
}

/// One errand of a user's, with all that the vendor was asked meanwhile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Encounter {
    pub errand: Errand,
    pub trouble: Option<Trouble>,
    pub ending: Ending,
    pub exchanges: Vec<Exchange>,
    /// By its end the plugin had been given a made-up token, setting or reply, other than a model's answer.
    pub rests_on_made_up: bool,
    /// What the plugin was doing when the lab stopped waiting.
    pub waiting: Option<Waiting>,
    pub sightings: Vec<Sighting>,
    pub uncaught: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Errand {
    Open,
    /// To the lab's own model.
    Prompt,
    Tool(String),
    Command(String),
    Login {
        provider: String,
        method: String,
    },
    ListModels {
        provider: String,
        credential: CredentialKind,
    },
    Turn {
        provider: String,
        model: String,
        credential: CredentialKind,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CredentialKind {
    Key,
    FreshToken,
    ExpiredToken,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Waiting {
    /// A timer of the plugin's was still to fire.
    OnTimer,
    Retrying,
    Silently,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Leak {
    /// The line, with the credential masked.
    Printed(String),
    SentToOtherModel,
    LogFile(String),
    ReadableFile {
        path: String,
        mode: u32,
    },
}

impl Encounter {
    pub fn replies(&self, kind: ReplyKind) -> impl Iterator<Item = &Exchange> {
        self.exchanges.iter().filter(move |exchange| exchange.reply == kind)
    }

    pub fn got(&self, kind: ReplyKind) -> bool {
        self.replies(kind).next().is_some()
    }
}

impl Errand {
    pub fn provider(&self) -> Option<&str> {
        match self {
            Errand::Login { provider, .. } | Errand::ListModels { provider, .. } | Errand::Turn { provider, .. } => {
                Some(provider)
            }
            _ => None,
        }
    }
}

impl fmt::Display for Errand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Errand::Open => write!(formatter, "opening the project"),
            Errand::Prompt => write!(formatter, "a prompt"),
            Errand::Tool(name) => write!(formatter, "tool {name}"),
            Errand::Command(name) => write!(formatter, "command {name}"),
            Errand::Login { provider, method } => write!(formatter, "logging in to {provider} with \"{method}\""),
            Errand::ListModels { provider, credential } => {
                write!(formatter, "listing the models of {provider} with {credential}")
            }
            Errand::Turn { model, credential, .. } => write!(formatter, "a turn on {model} with {credential}"),
        }
    }
}

impl fmt::Display for CredentialKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            CredentialKind::Key => "a stored key",
            CredentialKind::FreshToken => "a fresh token",
            CredentialKind::ExpiredToken => "an expired token",
        })
    }
}

impl VendorSeen {
    /// Where every name is answered, the host dials by itself: to install a package, and to reach a provider that the
    /// plugin only adjusts.
    pub(super) fn may_be_the_hosts(&self, name: &str) -> bool {
        let is_own = |provider: &str| {
            self.providers.get(provider).is_some_and(|claim| claim.defines || !claim.methods.is_empty())
        };
        let own = self.encounters.iter().filter(|encounter| encounter.errand.provider().is_some_and(is_own));
        let mut asked =
            own.flat_map(|encounter| &encounter.exchanges).filter(|exchange| exchange.reply != ReplyKind::NoPackage);
        !self.encounters.is_empty() && !asked.any(|exchange| exchange.host.split(':').next() == Some(name))
    }
}
