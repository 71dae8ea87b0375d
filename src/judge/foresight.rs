//! Guesses, while a plugin's first pass is under way, which trials will follow it, so that no sandbox idles. No verdict
//! rests on a guess: a trial counts only once the judge needs it.

use super::assess::{is_active, steps_to_confirm, study_of};
use super::invocations::{could_disturb_acp, has_hook_on_every_turn};
use super::{Finished, Judge};
use crate::checks::{Family, Member, registry};
use crate::plan::{Planned, Setup, vendor};
use crate::protocol::steps::Steps;
use crate::protocol::trial::Work;

impl Judge<'_> {
    pub(super) fn foresee(&self, setup: &Setup, member: &Member) -> Vec<Planned> {
        let (planner, name) = (self.planner, &member.entry.name);
        let done = |planned: Planned| self.done.get(&planned.key);
        let loaded = |planned| done(planned).filter(|trial| is_active(trial, name));
        let (plain, study) = (loaded(planner.two_projects(setup, true)), loaded(planner.study(setup, true)));
        let (Some(control), Some(latest)) = (done(planner.control(setup, true)), study.or(plain)) else {
            return Vec::new();
        };
        let mut likely = Vec::new();

        let members = [Member { study: study_of(study, name), ..member.clone() }];
        let view = |trial| self.view(setup, &members, trial, control);
        let is_doubtful = |trial| view(trial).judge(registry::TRIAL).issues().any(|(_, issue)| !issue.is_certain);
        if plain.into_iter().chain(study).any(|trial| is_doubtful(trial as &Finished)) {
            let steps = Steps::Listed(steps_to_confirm(study.map(|study| &study.seen.visits[0])));
            likely.extend([planner.control_for(setup, &steps, false), planner.untouched(setup, steps, false)]);
        }
        if view(latest).dials_in_setup() {
            likely.push(planner.stalled(setup, true));
        }
        let plan = study.and_then(|study| vendor::needed(&study.seen, &control.seen));
        likely.extend(plan.map(|plan| planner.probed_with_vendor(setup, plan, true)));

        let invocations = [
            // A study that outlasts the other trials is that of a plugin with hooks.
            (Family::RunCommand, Work::RunCommand, study.is_none_or(|study| has_hook_on_every_turn(&study.seen))),
            (Family::Acp, Work::Acp, could_disturb_acp(setup.host, &latest.seen, &control.seen)),
        ];
        for (family, work, is_called_for) in invocations {
            if is_called_for && self.selection.families.contains(&family) {
                likely.push(planner.invocation(setup, work, true));
            }
        }
        likely
    }
}
