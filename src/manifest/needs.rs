//! What a scenario's rig must have for its steps. It is laid out before the first of them.

use serde::{Deserialize, Serialize};

use super::scenario::ScenarioStep;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Needs {
    /// The index of the last.
    pub project: usize,
    pub terminal: bool,
    pub vendor: bool,
    /// A tuned host has no providers of its own, so they would be absent whatever the plugin did.
    pub stock_host: bool,
}

impl Needs {
    /// `models` are the names of the lab's own model.
    pub fn of(steps: &[ScenarioStep], models: &[String]) -> Needs {
        let meets_a_vendor =
            |step: &ScenarioStep| step.login.is_some() || step.model.iter().any(|model| !models.contains(model));
        Needs {
            project: steps.iter().map(ScenarioStep::project_index).max().unwrap_or_default(),
            terminal: steps.iter().any(ScenarioStep::needs_terminal),
            vendor: steps.iter().any(meets_a_vendor),
            stock_host: steps.iter().any(ScenarioStep::expects_a_provider_absent),
        }
    }
}
