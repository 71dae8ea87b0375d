//! Judges the untouched tarball together with what it does in a second, lived-in project.

use super::assessment::{is_active, leaves_host_usable};
use super::{Finished, Judge, Settled};
use crate::checks::{Issue, Member, Results, SecondProject, Severity, View};
use crate::plan::{Planned, Setup};
use crate::programs::trial::Steps;
use crate::trace::Trace;

impl Judge<'_> {
    /// `plain` is the first pass's trial of the untouched tarball, which has the second project unless the manifest says
    /// that the plugin takes only one.
    pub(super) fn judge_in_both_projects(
        &self,
        setup: &Setup,
        members: &[Member],
        trial: &Finished,
        control: &Trace,
        plain: &Planned,
    ) -> Settled<Results> {
        let view = self.view(setup, members, trial, control);
        let alone = view.judge();
        if !is_active(trial, &members[0].entry.name) || !view.visit().is_answered() {
            return Ok(alone);
        }
        // Those of its lived-in project, by the checks that the tidy one does not fail.
        let failures_in = |other: &Finished| -> Settled<Results> {
            let tuned = other.planned.trial.tuned;
            let control =
                self.need(self.planner.control_for(setup, &if tuned { Steps::All } else { Steps::only([]) }, tuned))?;
            let results = View { is_lived_in: true, ..self.view(setup, members, other, &control.seen) }.judge();
            let fails_alone =
                |id: &str| alone.issues().any(|(known, issue)| known == id && issue.severity == Severity::Fail);
            Ok(results
                .only_issues()
                .without(fails_alone)
                .filter_map(|issue| (issue.severity == Severity::Fail).then_some(issue)))
        };
        let issues = |results: &Results| results.issues().map(|(_, issue)| issue.clone()).collect::<Vec<Issue>>();
        let has_own_second = trial.planned.trial.visits.len() > 1;

        let (first_look, replay, lived_in_alone);
        let (second, unconfirmed) = if members[0].declared.allow.single_project {
            lived_in_alone = self.need(self.planner.lived_in(setup))?;
            let by_itself = issues(&failures_in(&lived_in_alone)?);
            (
                Some(SecondProject { seen: &lived_in_alone.seen, beside_another: Vec::new(), by_itself }),
                Results::default(),
            )
        } else if has_own_second || leaves_host_usable(trial) {
            first_look = self.need(plain.clone())?;
            let seen = if has_own_second { trial } else { &first_look };
            let suspected = failures_in(seen)?;
            if suspected.issues().next().is_none() {
                (
                    Some(SecondProject { seen: &seen.seen, beside_another: Vec::new(), by_itself: Vec::new() }),
                    Results::default(),
                )
            } else {
                replay = self.need(self.planner.two_projects(setup, false))?;
                let confirmed = failures_in(&replay)?;
                // Only a trial of that project by itself tells its own faults from those of being the second.
                let own_trial =
                    confirmed.issues().next().map(|_| self.need(self.planner.lived_in(setup))).transpose()?;
                let by_itself =
                    own_trial.map(|trial| failures_in(&trial)).transpose()?.as_ref().map(issues).unwrap_or_default();
                let beside_another = if by_itself.is_empty() { issues(&confirmed) } else { Vec::new() };
                // What that does not show again may have nothing to do with the project, and come and go in any.
                let unconfirmed = suspected.filter_map(|issue| {
                    (has_own_second && !confirmed.has(&issue)).then_some(Issue { is_certain: false, ..issue })
                });
                (Some(SecondProject { seen: &replay.seen, beside_another, by_itself }), unconfirmed)
            }
        } else {
            (None, Results::default())
        };
        Ok(self.judge_with_stalls(setup, View { second_project: second, ..view })?.and(unconfirmed))
    }
}
