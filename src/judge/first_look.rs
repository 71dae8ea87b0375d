//! What one trial seems to show, for an author who has just saved a file. It is no verdict: nothing has confirmed it.

use itertools::Itertools;

use super::assessment::study_of;
use super::{Finished, Judge, Row};
use crate::checks::{Member, Severity, authored};
use crate::plan::Setup;
use crate::programs::trial::Work;
use crate::text::clip;
use crate::trace::motive::Depth;

impl Judge<'_> {
    /// The rest of a sentence about its subject. `None` for a trial that says little by itself.
    pub fn first_look(&self, finished: &Finished) -> Option<String> {
        let (trial, seen) = (&finished.planned.trial, &finished.seen);
        if !trial.tuned || seen.not_started().is_some() {
            return None;
        }
        let failures = match (&trial.work, &trial.plugins().cloned().collect_vec()[..]) {
            (Work::Scenario(plan), _) if finished.is_untouched() && !plan.is_rehearsal => {
                authored::scenario(&plan.steps, seen).0.issues().iter().map(|issue| issue.message.clone()).collect_vec()
            }
            (Work::Visits, [entry]) if entry.probed && !entry.is_old && trial.visits[0].depth == Depth::Full => {
                let (host, settings) = (&trial.host, &trial.visits[0].settings);
                let setup = Setup { host, plugins: vec![entry.clone()], settings, depth: Depth::Full };
                let control = self.done.get(&self.planner.control(&setup, true).key)?;
                let members = [Member { study: study_of(Some(finished), &entry.name), ..self.member(entry) }];
                let judged = self.view(&setup, &members, finished, &control.seen).judge().conclude();
                let rows = judged.into_iter().map(|it| Row::new(it, "").of(Some(&entry.name))).collect_vec();
                let issues = rows.iter().flat_map(|row| row.heeded_issues(&self.planner.manifest.ignore));
                issues.filter(|issue| issue.severity == Severity::Fail).map(|issue| issue.message.clone()).collect()
            }
            _ => return None,
        };
        Some(failures.first().map_or("shows no failure".to_owned(), |message| format!("fails: {}", clip(message, 200))))
    }
}
