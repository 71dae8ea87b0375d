//! What the checks of any use come across in a scenario, a tour or a vendor's trial.

use super::{Judge, Settled};
use crate::checks::{Issue, Results, View};
use crate::plan::selection::Unit;
use crate::plan::{Planned, Setup};

impl Judge<'_> {
    /// Judges the view. Of what it finds in passing, it keeps what none of the `controls` explains and the exercise has
    /// not found, with `place` before each message. Those trials are asked for only if there is something to explain.
    pub(super) fn judge_away(
        &self,
        view: &View,
        place: &str,
        controls: impl IntoIterator<Item = Planned>,
        known: &dyn Fn() -> Settled<Vec<Issue>>,
    ) -> Settled<Results> {
        let mut results = view.judge().retain(self.matters);
        for control in controls {
            if results.has_any_in_passing() {
                let control = &self.need(control)?.seen;
                if let Some(cause) = control.not_started() {
                    return Ok(results.leave_unjudged_in_passing(cause));
                }
                let beside_it = View { control, ..view.clone() }.judge();
                results = results.filter_map_in_passing(|issue| beside_it.has(&issue).then_some(issue));
            }
        }
        let known = if results.has_any_in_passing() { known()? } else { Vec::new() };
        Ok(results.filter_map_in_passing(|issue| {
            let is_new =
                !known.iter().any(|other| other.severity >= issue.severity && other.is_of_the_same_cause(&issue));
            is_new.then(|| Issue { message: format!("{place}, {}", issue.message), ..issue })
        }))
    }

    /// What the exercise finds of these plugins, if the run has it for that configuration.
    pub(super) fn found_by_exercise(&self, setup: &Setup, config: &str) -> Settled<Vec<Issue>> {
        let is_selected =
            self.selection.units.iter().any(|unit| matches!(unit, Unit::Config(selected) if selected.name == config));
        if !is_selected || self.has_only_the_terminal() {
            return Ok(Vec::new());
        }
        let group = self.group(setup)?;
        let assessments = group.alone.iter().map(|(_, alone)| alone).chain(&group.together);
        Ok(assessments.flat_map(|assessment| assessment.issues()).cloned().collect())
    }
}
