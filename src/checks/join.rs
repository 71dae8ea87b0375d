//! The pass after the checks: it puts the results of two trials together, gives each cause to one check, and says what
//! blocked the others.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{About, Check, Holds, Issue, Judged, Judgement, Needs};
use crate::causes::display::normalised;
use crate::report::SkipKind;

/// The outcome of each check of a trial, as the check itself gave it.
#[derive(Clone, Default)]
pub struct Results(Vec<Entry>);

#[derive(Clone)]
struct Entry {
    about: &'static About,
    /// Of two checks that meet one cause, the lower has it.
    rank: (bool, Needs),
    /// The check is not about this kind of program, and has only come across something in its trace.
    is_in_passing: bool,
    outcome: Judgement,
}

impl From<Judged> for Results {
    fn from(Judged { about, outcome }: Judged) -> Results {
        Results(vec![Entry { about, rank: (false, Needs::Nothing), is_in_passing: false, outcome }])
    }
}

impl Results {
    /// Away from the exercise, a check of any use reports only what it finds, and no control has yet ruled that out.
    pub(super) fn of_checks(outcomes: impl Iterator<Item = (&'static Check, Judgement)>, is_exercise: bool) -> Results {
        let entry = |(check, outcome): (&'static Check, Judgement)| {
            let is_in_passing = !is_exercise && !matches!(check.holds, Holds::OnlyIn(_));
            let outcome = match outcome {
                Judgement::Found(_) if is_in_passing => {
                    outcome.filter_map(|issue| Some(Issue { is_certain: issue.is_from_inside, ..issue }))
                }
                _ if is_in_passing => Judgement::Absent,
                _ => outcome,
            };
            Entry { about: &check.about, rank: (check.is_general, check.needs), is_in_passing, outcome }
        };
        Results(outcomes.map(entry).collect())
    }

    /// Each with its check's id.
    pub fn issues(&self) -> impl Iterator<Item = (&'static str, &Issue)> + Clone {
        self.0.iter().flat_map(|entry| entry.outcome.issues().iter().map(|issue| (entry.about.id, issue)))
    }

    /// A lesser finding of the same cause, such as that the error was caught, does not count.
    pub fn has(&self, issue: &Issue) -> bool {
        self.issues().any(|(_, other)| other.severity >= issue.severity && other.is_of_the_same_cause(issue))
    }

    pub fn has_any_in_passing(&self) -> bool {
        self.0.iter().any(|entry| entry.is_in_passing && !entry.outcome.issues().is_empty())
    }

    /// With the results of another trial of the same plugins. Where neither finds anything, the other's evidence is kept.
    pub fn and(mut self, other: Results) -> Results {
        for theirs in other.0 {
            let Some(Entry { outcome, .. }) = self.0.iter_mut().find(|ours| ours.about.id == theirs.about.id) else {
                self.0.push(theirs);
                continue;
            };
            *outcome = match (std::mem::replace(outcome, Judgement::Absent), theirs.outcome) {
                (Judgement::Found(ours), Judgement::Found(theirs)) => {
                    Judgement::unless(ours.into_iter().chain(theirs), "")
                }
                (found @ Judgement::Found(_), _) | (_, found @ Judgement::Found(_)) => found,
                (_, passed @ Judgement::Pass(_)) | (passed @ Judgement::Pass(_), _) => passed,
                (ours, Judgement::Absent) => ours,
                (_, theirs) => theirs,
            };
        }
        self
    }

    /// See [`Judgement::filter_map`].
    pub fn filter_map(self, change: impl Fn(Issue) -> Option<Issue>) -> Results {
        Results(self.0.into_iter().map(|entry| Entry { outcome: entry.outcome.filter_map(&change), ..entry }).collect())
    }

    /// With only the issues for which it holds, given their check's id.
    pub fn retain(self, is_kept: impl Fn(&str, &Issue) -> bool) -> Results {
        let kept = |entry: Entry| {
            let outcome = entry.outcome.filter_map(|issue| is_kept(entry.about.id, &issue).then_some(issue));
            Entry { outcome, ..entry }
        };
        Results(self.0.into_iter().map(kept).collect())
    }

    /// As [`Results::filter_map`], for what was found in passing.
    pub fn filter_map_in_passing(self, change: impl Fn(Issue) -> Option<Issue>) -> Results {
        let changed = |entry: Entry| {
            if entry.is_in_passing { Entry { outcome: entry.outcome.filter_map(&change), ..entry } } else { entry }
        };
        Results(self.0.into_iter().map(changed).collect())
    }

    /// For when the lab cannot tell whose those findings are.
    pub fn leave_unjudged_in_passing(mut self, cause: &str) -> Results {
        for entry in self.0.iter_mut().filter(|entry| entry.is_in_passing && !entry.outcome.issues().is_empty()) {
            entry.outcome = Judgement::Skip(SkipKind::Lab, format!("with no plugin, {cause}"));
        }
        self
    }

    pub fn without(mut self, is_left_out: impl Fn(&str) -> bool) -> Results {
        self.0.retain(|entry| !is_left_out(entry.about.id));
        self
    }

    /// With no passes and no skips.
    pub fn only_issues(self) -> Results {
        let kept = |entry: Entry| {
            if entry.outcome.issues().is_empty() { Entry { outcome: Judgement::Absent, ..entry } } else { entry }
        };
        Results(self.0.into_iter().map(kept).collect())
    }

    /// Without the checks that have nothing to say.
    pub fn conclude(self) -> Vec<Judged> {
        let rank = |entry: &Entry| (entry.is_in_passing, entry.rank, entry.about.id);
        let all = self.0.iter().flat_map(|entry| entry.outcome.issues().iter().map(move |issue| (entry, issue)));
        let owner = |issue: &Issue| {
            let is_same =
                |other: &Issue| other.key == issue.key && other.plugin.iter().chain(&issue.plugin).all_equal();
            let rivals = all.clone().filter(|(_, other)| is_same(other));
            rivals
                .min_by_key(|(entry, other)| (Reverse(other.severity), rank(entry)))
                .map_or("", |(entry, _)| entry.about.id)
        };
        let own = |Entry { about, outcome, is_in_passing, .. }: &Entry| {
            let kept = outcome.clone().filter_map(|issue| (owner(&issue) == about.id).then_some(issue));
            let outcome = match (outcome.issues().first(), kept) {
                (Some(issue), Judgement::Absent) if !is_in_passing => {
                    Judgement::Skip(SkipKind::Blocked, format!("the same cause as {}", owner(issue)))
                }
                (_, kept) => kept,
            };
            Judged { about, outcome }
        };
        let earliest_first = self.0.iter().sorted_by_key(|entry| rank(entry)).map(own).collect_vec();
        let present = self.0.iter().map(own).filter(|judged| !matches!(judged.outcome, Judgement::Absent));
        present.map(|judged| Judged { outcome: judged.outcome.pointing_at(&earliest_first), ..judged }).collect()
    }
}

impl Issue {
    pub fn is_of_the_same_cause(&self, other: &Issue) -> bool {
        self.key == other.key || normalised(&self.key) == normalised(&other.key)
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
