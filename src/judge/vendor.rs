//! Judges a plugin beside a stand-in for its vendor. The probed copy goes first, and whatever a probe or tuning could
//! have caused is confirmed with the untouched tarball on an untuned host.

use std::rc::Rc;

use super::assess::Assessment;
use super::{Finished, Judge, Settled};
use crate::checks::{Judged, Judgement, Member, Study, registry};
use crate::plan::{Setup, vendor};
use crate::protocol::vendor::VendorPlan;

impl Judge<'_> {
    /// Adds to `assessment`, if the plugin has a provider or calls out.
    pub(super) fn assess_with_vendor(
        &self,
        setup: &Setup,
        member: &Member,
        mut assessment: Assessment,
    ) -> Settled<Assessment> {
        let (name, control) = (&member.entry.name, assessment.control.clone());
        let works = assessment.is_active(name) && assessment.leaves_host_usable();
        let Some(plan) =
            assessment.study.as_ref().filter(|_| works).and_then(|study| vendor::needed(&study.seen, &control.seen))
        else {
            return Ok(assessment);
        };
        let trial = self.need(self.planner.probed_with_vendor(setup, plan.clone(), !self.isolate))?;
        if let Some(cause) = &trial.seen.not_started {
            return Ok(Assessment { lab_error: Some(cause.clone()), ..assessment });
        }
        let members = [Member { study: Study::Seen(&trial.seen.inside), ..member.clone() }];
        let view = self.view(setup, &members, &trial, &control);
        let mut results = view.judge(registry::VENDOR);
        let mut confirming = None;
        if results.issues().any(|(_, issue)| !issue.is_certain) {
            let plan = VendorPlan { providers: trial.seen.vendor.providers.clone(), ..plan };
            let untouched = self.need(self.planner.untouched_with_vendor(setup, plan))?;
            assessment.lab_error = untouched.seen.not_started.clone();
            results =
                results.only_certain().and(self.view(setup, &members, &untouched, &control).judge(registry::VENDOR));
            confirming = Some(untouched).filter(|_| assessment.lab_error.is_none());
        }
        let mut judged = results.conclude();
        if let Some(untouched) = confirming {
            let checks = |tried: &Rc<Finished>| {
                Ok(self.view(setup, &members, tried, &control).judge(registry::VENDOR).conclude())
            };
            judged = self.with_intermittent(judged, &[&trial], &untouched, &checks)?;
        }
        for Judged { about, outcome } in view.judge(registry::ALSO_WITH_VENDOR).conclude() {
            let known = assessment.judged.iter_mut().find(|judged| judged.about.id == about.id);
            if let (Some(known), Judgement::Found(issues)) = (known, outcome) {
                known.outcome = Judgement::unless(known.outcome.issues().iter().cloned().chain(issues), "");
            }
        }
        assessment.judged.extend(judged);
        Ok(Assessment { vendor: Some(trial), ..assessment })
    }
}
