//! The one way in which a finding is confirmed. A first pass runs on tuned hosts, some of it with probes. What tuning,
//! sharing, a moved clock or a probe could have caused is replayed with the untouched tarball on a stock host.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;

use super::{Finished, Judge, MissingTrials, Settled, control};
use crate::checks::{Issue, Judged, Judgement, Results};
use crate::plan::Planned;
use crate::programs::trial::{Trial, Work};
use crate::trace::Trace;

pub(super) struct Inquiry<'i> {
    /// If nothing is in doubt, the verdict rests on the first of these.
    pub first_pass: Vec<Planned>,
    /// From as much of the first pass as is done: the replays, shortest first. The next is made only if a doubt is left.
    pub replays: &'i dyn Fn(&[Tried]) -> Vec<Planned>,
    pub control_of: &'i dyn Fn(&Trial) -> Option<Planned>,
    /// Of a trial and its control's trace, which is empty if it has none.
    pub checks: &'i dyn Fn(&Finished, &Trace) -> Settled<Results>,
    /// Whether the first pass is no ground for a verdict, even with nothing in doubt.
    pub insists: &'i dyn Fn(&[Tried]) -> bool,
    /// The first pass shares its host with other inquiries. What fails only there comes of the sharing.
    pub shares_host: bool,
}

#[derive(Clone)]
pub(super) struct Tried {
    pub trial: Rc<Finished>,
    pub control: Option<Rc<Finished>>,
    pub results: Results,
    /// Why the trial or its control is no ground for anything.
    problem: Option<String>,
}

pub(super) struct Confirmed {
    pub judged: Vec<Judged>,
    /// The trial that the verdict rests on.
    pub trial: Rc<Finished>,
    pub control: Option<Rc<Finished>>,
    /// By check: the trial that shows its finding.
    pub shown_in: HashMap<&'static str, Rc<Finished>>,
    /// Why the lab could not make the replay. There is then no verdict.
    pub lab_error: Option<String>,
}

impl Inquiry<'_> {
    pub const PLAIN: Inquiry<'static> = Inquiry {
        first_pass: Vec::new(),
        replays: &|_| Vec::new(),
        control_of: &|_| None,
        checks: &|_, _| Ok(Results::default()),
        insists: &|_| false,
        shares_host: false,
    };
}

impl Tried {
    pub fn doubts(&self) -> impl Iterator<Item = &Issue> {
        self.results.issues().map(|(_, issue)| issue).filter(|issue| !issue.is_certain)
    }
}

impl Confirmed {
    pub fn trial_of(&self, judged: &Judged) -> &Rc<Finished> {
        self.shown_in.get(judged.about.id).unwrap_or(&self.trial)
    }
}

impl Judge<'_> {
    pub(super) fn confirm(&self, inquiry: &Inquiry) -> Settled<Confirmed> {
        let all_tried = RefCell::new(Vec::new());
        let look = |planned: &Planned| {
            self.look_at(inquiry, planned).inspect(|tried| all_tried.borrow_mut().push(tried.clone()))
        };
        let (first, missing): (Vec<Tried>, Vec<MissingTrials>) = inquiry.first_pass.iter().map(look).partition_result();
        let doubts = first.iter().flat_map(Tried::doubts).collect_vec();
        if let Some(missing) = missing.into_iter().reduce(MissingTrials::and) {
            let replay = (inquiry.replays)(&first).into_iter().next();
            let control = replay.as_ref().and_then(|replay| (inquiry.control_of)(&replay.trial));
            return Err(if doubts.is_empty() {
                missing.and_possible(replay)
            } else {
                missing.and_likely(replay.into_iter().chain(control))
            });
        }
        let of_first = first.iter().map(|tried| tried.results.clone()).reduce(Results::and).unwrap_or_default();
        let is_sound =
            !first.is_empty() && first.iter().all(|tried| tried.problem.is_none()) && !(inquiry.insists)(&first);
        let conclude = |judged, last: &Tried| Ok(self.with_transcripts(inquiry, judged, last, &all_tried.borrow()));
        if is_sound && doubts.is_empty() {
            return conclude(of_first.conclude(), &first[0]);
        }

        let certain = of_first.filter_map(|issue| issue.is_certain.then_some(issue));
        let (mut replays, mut earlier) = ((inquiry.replays)(&first), first.clone());
        let last = replays.pop().expect("an inquiry has a replay");
        for shorter in replays.iter().filter(|_| is_sound) {
            let tried = look(shorter)?;
            if tried.problem.is_none() && doubts.iter().all(|issue| tried.results.has(issue)) {
                return conclude(certain.and(tried.results.clone()).conclude(), &tried);
            }
            earlier.push(tried);
        }
        let last = look(&last)?;
        if let Some(cause) = last.problem {
            return Ok(Confirmed {
                judged: Vec::new(),
                trial: last.trial,
                control: last.control,
                shown_in: HashMap::new(),
                lab_error: Some(cause),
            });
        }
        let checks = |trial: &Rc<Finished>| Ok(look(&trial.planned)?.results.conclude());
        let mut judged = certain.only_issues().and(last.results.clone()).conclude();
        for failed in judged.iter_mut().filter(|failed| failed.fails()) {
            if earlier.iter().any(|tried| has_passed_the_same(tried, failed, &last.trial)) {
                *failed = self.if_it_varies(failed, &last.trial, &checks)?.unwrap_or(failed.clone());
            }
        }
        let earlier = earlier.iter().filter(|tried| tried.problem.is_none()).map(|tried| &tried.trial).collect_vec();
        let judged = self.with_intermittent(judged, &earlier, &last.trial, &checks, inquiry.shares_host)?;
        conclude(judged, &last)
    }

    fn look_at(&self, inquiry: &Inquiry, planned: &Planned) -> Settled<Tried> {
        let needed = [Some(planned.clone()), (inquiry.control_of)(&planned.trial)].into_iter().flatten();
        let mut done = MissingTrials::of_all(needed.map(|planned| self.need(planned)))?.into_iter();
        let (trial, control) = (done.next().expect("it was asked for"), done.next());
        let problem = control
            .as_deref()
            .and_then(|control| control::problem(&control.planned.trial, &control.seen))
            .or(trial.seen.not_started().cloned());
        let results = match problem {
            None => (inquiry.checks)(&trial, control.as_ref().map_or(&Trace::default(), |control| &control.seen))?,
            Some(_) => Results::default(),
        };
        Ok(Tried { trial, control, results, problem })
    }
}

/// Whether an earlier trial passed that check on the actions on which the replay failed it.
fn has_passed_the_same(earlier: &Tried, failed: &Judged, replay: &Finished) -> bool {
    // The trials of the exercise take different steps, and all begin by opening a project.
    let is_comparable = replay.planned.trial.work != Work::Visits
        || replay.seen.visits.first().is_none_or(|visit| !visit.is_open() || visit.has_failed_to_load());
    let has_passed =
        |judged: &Judged| judged.about.id == failed.about.id && matches!(judged.outcome, Judgement::Pass(_));
    is_comparable && earlier.results.clone().conclude().iter().any(has_passed)
}
