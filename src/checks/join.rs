//! The pass after the checks: it puts the results of two trials together, gives each cause to one check, and says what
//! blocked the others.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Check, Issue, Judged, Judgement};
use crate::report::SkipKind;

/// The outcome of each check of a trial, as the check itself gave it.
#[derive(Clone, Default)]
pub struct Results(pub(super) Vec<(&'static Check, Judgement)>);

impl Results {
    /// Each with its check's id.
    pub fn issues(&self) -> impl Iterator<Item = (&'static str, &Issue)> {
        self.0.iter().flat_map(|(check, outcome)| outcome.issues().iter().map(|issue| (check.about.id, issue)))
    }

    /// With the results of another trial of the same plugins. Where neither finds anything, the other's evidence is kept.
    pub fn and(self, other: Results) -> Results {
        let joined = self.0.into_iter().zip(other.0).map(|((check, ours), (_, theirs))| match (ours, theirs) {
            (Judgement::Found(ours), Judgement::Found(theirs)) => {
                (check, Judgement::unless(ours.into_iter().chain(theirs), ""))
            }
            (found @ Judgement::Found(_), _) | (_, found @ Judgement::Found(_)) => (check, found),
            (_, passed @ Judgement::Pass(_)) | (passed @ Judgement::Pass(_), _) => (check, passed),
            (ours, Judgement::Absent) => (check, ours),
            (_, theirs) => (check, theirs),
        });
        Results(joined.collect())
    }

    /// For the probed copy, whose every issue needs confirming.
    pub fn doubted(mut self) -> Results {
        for (_, outcome) in &mut self.0 {
            if let Judgement::Found(issues) = outcome {
                issues.iter_mut().for_each(|issue| issue.is_certain = false);
            }
        }
        self
    }

    /// Without the issues that need confirming, for when another trial has looked into them.
    pub fn settled(self) -> Results {
        let kept = |outcome: Judgement| match outcome
            .issues()
            .iter()
            .filter(|issue| issue.is_certain)
            .cloned()
            .collect_vec()
        {
            certain if !certain.is_empty() => Judgement::Found(certain),
            _ if matches!(outcome, Judgement::Found(_)) => Judgement::Absent,
            _ => outcome,
        };
        Results(self.0.into_iter().map(|(check, outcome)| (check, kept(outcome))).collect())
    }

    /// Without the findings that another trial has to confirm.
    pub fn only_certain(self) -> Results {
        let kept = |outcome| match outcome {
            Judgement::Found(issues) if issues.iter().any(|issue| issue.is_certain) => {
                Judgement::Found(issues.into_iter().filter(|issue| issue.is_certain).collect())
            }
            Judgement::Found(_) => Judgement::Absent,
            other => other,
        };
        Results(self.0.into_iter().map(|(check, outcome)| (check, kept(outcome))).collect())
    }

    pub fn conclude(self) -> Vec<Judged> {
        let rank = |check: &Check| (check.is_general, check.needs, check.about.id);
        let all = self.0.iter().flat_map(|(check, outcome)| outcome.issues().iter().map(move |issue| (*check, issue)));
        let owner = |issue: &Issue| {
            let is_same =
                |other: &Issue| other.key == issue.key && other.plugin.iter().chain(&issue.plugin).all_equal();
            let rivals = all.clone().filter(|(_, other)| is_same(other));
            rivals
                .min_by_key(|(check, other)| (Reverse(other.severity), rank(check)))
                .map_or("", |(check, _)| check.about.id)
        };
        let own = |(check, outcome): &(&'static Check, Judgement)| {
            let kept = outcome.issues().iter().filter(|issue| owner(issue) == check.about.id).cloned().collect_vec();
            let outcome = match outcome.issues().first() {
                None => outcome.clone(),
                Some(issue) if kept.is_empty() => {
                    Judgement::Skip(SkipKind::Blocked, format!("the same cause as {}", owner(issue)))
                }
                Some(_) => Judgement::Found(kept),
            };
            Judged { about: &check.about, outcome }
        };
        let earliest_first = self.0.iter().sorted_by_key(|(check, _)| rank(check)).map(own).collect_vec();
        self.0
            .iter()
            .map(own)
            .map(|judged| Judged { outcome: judged.outcome.pointing_at(&earliest_first), ..judged })
            .collect()
    }
}

/// The skip for a check that `earlier` prevents. With no failure to point at, the gap is the lab's, so the gate sees it.
pub fn blocker(earlier: &[Judged]) -> Judgement {
    let is_notable = |it: &&Judged| matches!(it.outcome, Judgement::Found(_) | Judgement::Skip(SkipKind::Lab, _));
    match (earlier.iter().find(|it| it.fails()), earlier.iter().find(is_notable)) {
        (Some(failed), _) => Judgement::blocked_by(failed.about.id),
        (None, Some(other)) => {
            Judgement::Skip(SkipKind::Lab, format!("the trial could not go this far here: see {}", other.about.id))
        }
        (None, None) => Judgement::Skip(SkipKind::Lab, "the trial did not go this far".to_owned()),
    }
}
