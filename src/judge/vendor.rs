//! Judges a plugin beside a stand-in for its vendor.

use super::assessment::Assessment;
use super::confirm::{Inquiry, Tried};
use super::{Finished, Judge, Settled};
use crate::checks::{Judged, Judgement, Member, Occasion, Study, View};
use crate::plan::{Planned, Setup, vendor};
use crate::programs::VendorPlan;
use crate::trace::Trace;

impl Judge<'_> {
    /// `None` until the study has shown that the plugin has a provider or calls out.
    fn vendor_plan(&self, setup: &Setup) -> Option<VendorPlan> {
        let control = self.done.get(&self.planner.control(setup, !self.isolate).key)?;
        vendor::needed(&self.early_study(setup)?.seen, &control.seen)
    }

    pub(super) fn first_with_vendor(&self, setup: &Setup) -> Option<Planned> {
        Some(self.planner.probed_with_vendor(setup, self.vendor_plan(setup)?, !self.isolate))
    }

    pub(super) fn assess_with_vendor(
        &self,
        setup: &Setup,
        member: &Member,
        mut assessment: Assessment,
    ) -> Settled<Assessment> {
        let works = assessment.is_active(&member.entry.name) && assessment.leaves_host_usable();
        let Some(plan) = self.vendor_plan(setup).filter(|_| works) else { return Ok(assessment) };
        let probed = self.planner.probed_with_vendor(setup, plan.clone(), !self.isolate);
        let checks = |trial: &Finished, _: &Trace| {
            let study = self.need(probed.clone())?;
            let members = [Member {
                study: Study::Seen(if trial.is_untouched() { &study.seen } else { &trial.seen }),
                ..member.clone()
            }];
            let view =
                View { occasion: Occasion::Vendor, ..self.view(setup, &members, trial, &assessment.control.seen) };
            self.judge_away(&view, "with a stand-in for its vendor", [], &|| Ok(assessment.issues().cloned().collect()))
        };
        let replays = |first: &[Tried]| {
            let seen = first.first().filter(|tried| tried.trial.seen.not_started().is_none());
            let providers = seen.map_or(&plan.providers, |tried| &tried.trial.seen.vendor.providers).clone();
            vec![self.planner.untouched_with_vendor(setup, VendorPlan { providers, ..plan.clone() })]
        };
        let confirmed = self.confirm(&Inquiry {
            first_pass: vec![probed.clone()],
            replays: &replays,
            checks: &checks,
            ..Inquiry::PLAIN
        })?;
        for judged in &confirmed.judged {
            match assessment.judged.iter_mut().find(|known| known.about.id == judged.about.id) {
                Some(Judged { outcome: Judgement::Found(issues), .. }) => {
                    issues.extend_from_slice(judged.outcome.issues());
                    continue;
                }
                Some(known) => *known = judged.clone(),
                None => assessment.judged.push(judged.clone()),
            }
            assessment.shown_in.insert(judged.about.id, confirmed.trial_of(judged).clone());
        }
        Ok(Assessment { vendor: Some(self.need(probed)?), lab_error: confirmed.lab_error, ..assessment })
    }
}
