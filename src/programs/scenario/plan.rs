//! A scenario as a trial has it.

use serde::{Deserialize, Serialize};

use crate::manifest::login::StoredLogin;
use crate::manifest::needs::Needs;
use crate::manifest::scenario::ScenarioStep;
use crate::protocol::rig::{Preparation, SupportFile};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScenarioPlan {
    pub steps: Vec<ScenarioStep>,
    pub needs: Needs,
    pub fixture: Option<SupportFile>,
    pub git: bool,
    pub ask: Vec<String>,
    pub preparation: Preparation,
    pub logins: Vec<StoredLogin>,
    /// Every step is tried, and nothing is expected of it. That shows what the steps do by themselves.
    pub is_rehearsal: bool,
    /// A test in code may go on after a step has failed, and its expectations look back on its latest action.
    pub is_in_code: bool,
}
