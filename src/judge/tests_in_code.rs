//! Judges the trace of a test in code. The test has its own expectations, so only the checks of any use are asked.

use super::authored::unless_not_started;
use super::confirm::Inquiry;
use super::{Judge, MissingTrials, Row, Verdicts};
use crate::checks::authored::SCENARIO;
use crate::checks::{Issue, Judged, Judgement, NO_SWALLOWED_ERRORS, Severity};
use crate::manifest::Scenario;
use crate::plan::{Planned, Setup};

impl<'a> Judge<'a> {
    /// One that passes over every warning but that of a swallowed crash.
    pub fn of_crashes(self) -> Judge<'a> {
        Judge { matters: |id, issue| issue.severity == Severity::Fail || id == NO_SWALLOWED_ERRORS.id, ..self }
    }

    /// `scenario` has the steps that the test has taken in the trial `live`. What is `known` is not found again.
    pub fn test(
        &self,
        setup: &Setup,
        scenario: &Scenario,
        live: &Planned,
        known: &[Issue],
    ) -> Result<Verdicts, MissingTrials> {
        let again = |probed| self.planner.scenario(setup, scenario, false, probed);
        let probed = if live.trial.tuned { live.clone() } else { again(true) };
        let confirmed = self.confirm(&Inquiry {
            first_pass: [live.clone()].into_iter().chain((!live.trial.tuned).then(|| probed.clone())).collect(),
            replays: &|_| vec![again(false)],
            checks: &|trial, _| {
                self.beside_steps(setup, scenario, (trial, &probed), "in this test", &|| Ok(known.to_vec()))
            },
            ..Inquiry::PLAIN
        })?;
        let only = setup.plugins.first().filter(|_| setup.plugins.len() == 1).map(|entry| entry.name.as_str());
        let row = |judged| Row::new(judged, &scenario.config).on(setup.host).of(only);
        if confirmed.lab_error.is_some() {
            return Ok(unless_not_started(
                row(Judged { about: &SCENARIO, outcome: Judgement::Blocked }),
                &confirmed.trial,
            ));
        }
        Ok(confirmed.judged.into_iter().map(row).collect::<Vec<_>>().into())
    }
}
