//! Tells a failure that comes and goes from one that probes, tuning or a shared host caused, by trying again.

use std::rc::Rc;

use itertools::Itertools;

use super::{Finished, Judge, Settled};
use crate::checks::{Issue, Judged, Judgement, Severity};
use crate::report::SkipKind;

/// Enough to meet, in 99 runs of 100, a fault that shows in every other try.
const MOST_TRIES: usize = 8;
/// For when something else already explains the failure: the tuning, or a deadline that was only half as long.
const FEW_TRIES: usize = 4;
/// For all the repeats of one trial. A plugin with dozens of commands would otherwise keep its author waiting.
const MOST_REPEATING_MS: u64 = 150_000;

/// What the checks say of a trial, or of a repeat of it.
pub(super) type Checks<'c> = &'c dyn Fn(&Rc<Finished>) -> Settled<Vec<Judged>>;

/// One check's failure in each try, or `None` where it did not fail.
#[derive(Default)]
struct Tries(Vec<Option<Judged>>);

impl Tries {
    fn failures(&self) -> usize {
        self.0.iter().flatten().count()
    }

    fn vary(&self) -> bool {
        (1..self.0.len()).contains(&self.failures())
    }

    /// The first failure, with how often it came.
    fn intermittent(self) -> Option<Judged> {
        let count = format!("intermittent, in {} of {} tries", self.failures(), self.0.len());
        let Judged { about, outcome } = self.0.into_iter().flatten().next()?;
        let counted = |issue: &Issue| match issue.severity {
            Severity::Fail => Issue { message: format!("{count}: {}", issue.message), ..issue.clone() },
            Severity::Warn => issue.clone(),
        };
        Some(Judged { about, outcome: Judgement::Found(outcome.issues().iter().map(counted).collect()) })
    }
}

impl Judge<'_> {
    /// Gives what the checks say of `confirming`, the untouched tarball on an untuned host. A check that failed only in
    /// an `earlier` trial fails here too, if the tarball is seen to fail it in some tries and not in others.
    pub(super) fn with_intermittent(
        &self,
        mut judged: Vec<Judged>,
        earlier: &[&Rc<Finished>],
        confirming: &Rc<Finished>,
        checks: Checks,
        shares_host: bool,
    ) -> Settled<Vec<Judged>> {
        for trial in earlier.iter().filter(|trial| trial.planned.key != confirming.planned.key) {
            for lost in checks(trial)?.into_iter().filter(Judged::fails) {
                let known = judged.iter().position(|known| known.about.id == lost.about.id);
                let is_answered = |known: &Judged| {
                    known.fails() || matches!(known.outcome, Judgement::Skip(SkipKind::Blocked | SkipKind::Lab, _))
                };
                if known.is_some_and(|index| is_answered(&judged[index])) {
                    continue;
                }
                let found = if shares_host {
                    self.if_it_varies(&lost, trial, checks)?
                } else {
                    self.look_again(&lost, trial, confirming, checks)?
                };
                match (found, known) {
                    (Some(found), Some(index)) => judged[index] = found,
                    (Some(found), None) => judged.push(found),
                    (None, _) => {}
                }
            }
        }
        Ok(judged)
    }

    /// The failure with its count, if a repeat of the very same trial does not have it.
    pub(super) fn if_it_varies(
        &self,
        failed: &Judged,
        trial: &Rc<Finished>,
        checks: Checks,
    ) -> Settled<Option<Judged>> {
        let tries = self.repeat_if_telling(failed, trial, checks)?;
        Ok(if tries.vary() { tries.intermittent() } else { None })
    }

    fn look_again(
        &self,
        lost: &Judged,
        earlier: &Rc<Finished>,
        confirming: &Rc<Finished>,
        checks: Checks,
    ) -> Settled<Option<Judged>> {
        if earlier.is_untouched() && !earlier.planned.trial.tuned {
            return Ok(Tries(vec![Some(lost.clone()), None]).intermittent());
        }
        let mut tries = self.repeat_if_telling(lost, earlier, checks)?;
        if tries.vary() {
            tries.0.push(None);
            return Ok(tries.intermittent());
        }
        let is_explained = !tries.0.is_empty() || earlier.seen.met_a_deadline();
        let most = if is_explained { FEW_TRIES } else { MOST_TRIES };
        Ok(self.repeat(lost, confirming, most, checks)?.intermittent())
    }

    /// No tries, unless the trial's failure is the plugin's own doing whenever it comes and goes.
    fn repeat_if_telling(&self, failed: &Judged, trial: &Rc<Finished>, checks: Checks) -> Settled<Tries> {
        let is_own = failed.outcome.issues().iter().any(|issue| issue.severity == Severity::Fail && !issue.is_hearsay);
        // A host that has served another program is not the same from one try to the next.
        let is_repeatable = trial.is_untouched() && !trial.planned.trial.rig().stays_warm;
        if is_repeatable && is_own && !trial.seen.met_a_deadline() {
            self.repeat(failed, trial, FEW_TRIES, checks)
        } else {
            Ok(Tries::default())
        }
    }

    /// Until that check has both failed and not, or the trial has run `most` times. A long trial gets fewer, but two.
    fn repeat(&self, check: &Judged, trial: &Rc<Finished>, most: usize, checks: Checks) -> Settled<Tries> {
        let failure_in = |trial: &Rc<Finished>| {
            Ok(checks(trial)?.into_iter().find(|judged| judged.about.id == check.about.id && judged.fails()))
        };
        let mut tries = Tries(vec![failure_in(trial)?]);
        let affordable = (MOST_REPEATING_MS / trial.duration_ms.max(1)).max(1) as usize;
        let repeats = (2..=most).take(affordable).map(|number| trial.planned.again(number)).collect_vec();
        for (index, planned) in repeats.iter().enumerate() {
            let next = repeats.get(index + 1).cloned();
            let again = self.need(planned.clone()).map_err(|needs| needs.and_likely(next))?;
            if again.seen.not_started().is_none() {
                tries.0.push(failure_in(&again)?);
            }
            if tries.vary() {
                break;
            }
        }
        Ok(tries)
    }
}
