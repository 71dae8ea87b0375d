//! Which trials of a scenario its verdict rests on. Only the untouched tarball passes or fails it.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Finished, Judge, Settled};
use crate::checks::authored::{self, SCENARIO};
use crate::checks::{Judged, Judgement};
use crate::manifest::Scenario;
use crate::plan::Setup;
use crate::protocol::scenario::ScenarioStep;

pub(super) struct Tried {
    pub outcome: Judgement,
    /// The index of the step that failed.
    pub step: Option<usize>,
    /// The one that shows the outcome.
    pub trial: Rc<Finished>,
    pub fails_with_probes: bool,
}

impl Judge<'_> {
    pub(super) fn try_scenario(&self, setup: &Setup, scenario: &Scenario) -> Settled<Tried> {
        let planned = |tuned, probed| self.planner.scenario(setup, scenario, tuned, probed);
        // A tuned host has no providers of its own, so they would be absent whatever the plugin did.
        let tuned = !self.isolate && !scenario.steps.iter().any(ScenarioStep::expects_a_provider_absent);
        let [first, probed] = self.need_all([planned(tuned, false), planned(!self.isolate, true)])?;
        let judged =
            |trial: &Finished| Judged { about: &SCENARIO, outcome: authored::scenario(&scenario.steps, &trial.seen).0 };
        let fails_with_probes = judged(&probed).fails();
        let shown_by = |trial: Rc<Finished>, Judged { outcome, .. }| Tried {
            outcome,
            step: authored::scenario(&scenario.steps, &trial.seen).1,
            trial,
            fails_with_probes,
        };
        if !judged(&first).fails() && !fails_with_probes {
            return Ok(shown_by(first.clone(), judged(&first)));
        }

        let confirming = self.need(planned(false, false))?;
        let (confirmed, tries) = (judged(&confirming), RefCell::new(Vec::new()));
        let checks = |trial: &Rc<Finished>| {
            tries.borrow_mut().push(trial.clone());
            Ok(Vec::from_iter(trial.seen.not_started.is_none().then(|| judged(trial))))
        };
        let is_steady = judged(&first).fails() && fails_with_probes;
        let verdict = if !confirmed.fails() {
            self.with_intermittent(vec![confirmed], &[&first, &probed], &confirming, &checks)?.remove(0)
        } else if is_steady || confirming.seen.not_started.is_some() {
            confirmed
        } else {
            self.if_it_varies(&confirmed, &confirming, &checks)?.unwrap_or(confirmed)
        };
        let cause = |judged: &Judged| judged.outcome.issues().first().map(|issue| issue.key.clone());
        let shows_it = |trial: &Rc<Finished>| trial.is_untouched() && cause(&judged(trial)) == cause(&verdict);
        let trial = [confirming.clone()].into_iter().chain(tries.take()).find(shows_it).unwrap_or(confirming);
        Ok(shown_by(trial, verdict))
    }
}
