//! Finds the trial and the action that first show a finding, so that its transcript ends there.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::confirm::{Confirmed, Inquiry, Tried};
use super::{Finished, Judge, transcript};
use crate::checks::{Issue, Judged, Judgement, Results};
use crate::report::TranscriptLine;
use crate::trace::Trace;

/// By the keys of a trial and of a cause. The judge is asked again after every trial.
pub(super) type Transcripts = RefCell<HashMap<(String, String), Arc<[TranscriptLine]>>>;

impl Judge<'_> {
    /// `last` is the trial that the verdict rests on.
    pub(super) fn with_transcripts(
        &self,
        inquiry: &Inquiry,
        mut judged: Vec<Judged>,
        last: &Tried,
        all: &[Tried],
    ) -> Confirmed {
        let (mut shown_in, prefixes) = (HashMap::new(), RefCell::new(HashMap::new()));
        for Judged { about, outcome } in &mut judged {
            let Judgement::Found(issues) = outcome else { continue };
            let worst = issues.iter().rev().max_by_key(|issue| issue.severity).expect("a finding has an issue");
            let showing = all.iter().rev().filter(|tried| tried.results.has(worst));
            // The plainest trial tells it best, unless only a probe can see it.
            let tried = showing
                .min_by_key(|tried| {
                    (tried.trial.is_untouched() == worst.is_from_inside, tried.trial.planned.trial.tuned)
                })
                .unwrap_or(last);
            let key = (tried.trial.planned.key.clone(), worst.key.clone());
            let known = self.transcripts.borrow().get(&key).cloned();
            let lines = known.unwrap_or_else(|| {
                transcript::of(&tried.trial.seen, first_showing(inquiry, tried, worst, &prefixes)).into()
            });
            self.transcripts.borrow_mut().insert(key, lines.clone());
            issues.iter_mut().for_each(|issue| issue.transcript = lines.clone());
            shown_in.insert(about.id, tried.trial.clone());
        }
        Confirmed { judged, trial: last.trial.clone(), control: last.control.clone(), shown_in, lab_error: None }
    }
}

/// How many of the trial's actions it takes. `prefixes` has what the checks say of a trial's key and a count of actions.
fn first_showing(
    inquiry: &Inquiry,
    tried: &Tried,
    issue: &Issue,
    prefixes: &RefCell<HashMap<(String, usize), Results>>,
) -> usize {
    let (Tried { trial, control, .. }, no_control) = (tried, Trace::default());
    let judge = |count: usize| {
        let prefix =
            Finished { planned: trial.planned.clone(), seen: trial.seen.prefix(count), log: String::new(), ..**trial };
        (inquiry.checks)(&prefix, control.as_ref().map_or(&no_control, |control| &control.seen)).unwrap_or_default()
    };
    let shows = |count: usize| {
        prefixes.borrow_mut().entry((trial.planned.key.clone(), count)).or_insert_with(|| judge(count)).has(issue)
    };
    let counts = (1..trial.seen.taken().len())
        .filter(|count| transcript::may_end_before(&trial.seen.taken()[*count]))
        .collect_vec();
    counts.get(counts.partition_point(|count| !shows(*count))).copied().unwrap_or(trial.seen.taken().len())
}
