//! What a program adds to its trace: what it chose, and what it saw in texts that are too long or too private to keep.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::gap::Gap;
use super::motive::StepKind;
use super::vendor::{Encounter, Leak};
use crate::protocol::inside::Claim;
use crate::protocol::screen::Screen;
use crate::protocol::service::Receipts;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Note {
    /// The exercise takes this step.
    Step(StepKind),
    Gap(Gap),
    /// A scenario's step has been held against its expectations.
    Checked(Box<StepSeen>),
    /// Every screen was shown, and every command and route was tried.
    Toured,
    /// By id, the providers that the vendor's trial went by.
    Claims(BTreeMap<String, Claim>),
    Encounter(Box<Encounter>),
    Leak(Leak),
    /// The action is the next of a script.
    Scripted,
    /// A script has taken this from an earlier result.
    TookId(String),
    /// The search keeps the action, or the one that it waits for.
    Kept,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StepSeen {
    pub unmet: Vec<Unmet>,
    /// It failed because the plugins did not load.
    pub is_unloaded: bool,
    /// Why some of its expectations hold whatever the plugin does.
    pub idle: Vec<String>,
    pub receipts: Receipts,
    /// The tools that ran to a result.
    pub tools: Vec<String>,

    /// Set when the step expects something of the screen, or fails while the terminal interface is open.
    pub screen: Option<Screen>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unmet {
    pub expected: String,
    pub actual: String,
}
