//! Judges one set of plugins by the default exercise. For one plugin the first pass is the untouched tarball in two
//! projects, and the probed copy through every step.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use itertools::Itertools;

use super::assessment::{Assessment, is_active, study_of};
use super::confirm::{Inquiry, Tried};
use super::{Finished, Judge, Settled};
use crate::checks::{Issue, Member, Occasion, Results, Severity, Study, View};
use crate::host::{Generation, HostVersion};
use crate::plan::{Planned, Setup};
use crate::programs::trial::{Steps, Trial};
use crate::protocol::rig::PluginEntry;
use crate::trace::Trace;
use crate::trace::motive::{Depth, StepKind};
use crate::trace::visit::VisitSeen;

/// The steps in which something went wrong.
fn troubled_steps(visit: &VisitSeen) -> BTreeSet<StepKind> {
    let calls = visit.calls.iter().filter(|call| !call.attempt.ending.is_done()).filter_map(|call| call.step);
    let turns = visit.turns.iter().filter(|turn| !turn.attempt.ending.is_done()).map(|turn| turn.step);
    // These are meant to end in an error.
    let turns = turns.filter(|step| !matches!(step, StepKind::Abort | StepKind::BadRequest));
    let commands = visit.commands.iter().filter(|(_, attempt)| !attempt.ending.is_done()).map(|_| StepKind::Commands);
    let compaction = visit.compaction.iter().filter(|attempt| !attempt.ending.is_done()).map(|_| StepKind::Compaction);
    calls.chain(turns).chain(commands).chain(compaction).collect()
}

/// The study's visit, if it got through its steps.
fn noticed(study: &Finished) -> Option<&VisitSeen> {
    study.seen.visits.first().filter(|visit| visit.steps.contains(&StepKind::Settle))
}

fn has_certain_failure(results: &Results) -> bool {
    results.issues().any(|(_, issue)| issue.is_certain && issue.severity == Severity::Fail)
}

impl<'a> Judge<'a> {
    pub(super) fn member(&self, entry: &PluginEntry) -> Member<'a> {
        let package = &self.planner.built[&entry.name].packaging.source_package;
        let optional_peers = package.peer_dependencies_meta.as_object().into_iter().flat_map(|peers| peers.keys());
        Member {
            declared: &self.planner.manifest.plugin(&entry.name).declared,
            entry: entry.clone(),
            optional_packages: package.optional_dependencies.keys().chain(optional_peers).cloned().collect(),
            has_terminal_part: self.planner.has_terminal_part(&entry.name, &HostVersion::default_of(Generation::V2)),
            alone: None,
            study: Study::NotPlanned,
        }
    }

    pub(super) fn view<'v>(
        &self,
        setup: &Setup<'v>,
        members: &'v [Member<'v>],
        trial: &'v Finished,
        control: &'v Trace,
    ) -> View<'v> {
        View {
            host: setup.host,
            occasion: Occasion::Exercise,
            depth: setup.depth,
            has_manifest: self.planner.manifest.origin.is_some(),
            is_strict: self.strict,
            members,
            seen: &trial.seen,
            control,
            is_lived_in: false,
            is_probed: !trial.is_untouched(),
            second_project: None,
            stalled: None,
            expectations: Vec::new(),
        }
    }

    /// `known` are issues that have been confirmed elsewhere, and so need no confirming here.
    pub(super) fn assess(&self, setup: &Setup, members: &[Member], known: &[Issue]) -> Settled<Rc<Assessment>> {
        let key = self.planner.main(setup, true).key;
        if let Some(assessed) = self.assessed.borrow().get(&key) {
            return Ok(assessed.clone());
        }
        let assessed = match members {
            [member] if setup.depth == Depth::Full => {
                let assessment = self
                    .assess_in_depth(setup, member)
                    .map_err(|needs| needs.and_likely(self.first_with_vendor(setup)))?;
                self.assess_with_vendor(setup, member, assessment)?
            }
            _ => self.assess_briefly(setup, members, known)?,
        };
        Ok(self.assessed.borrow_mut().entry(key).or_insert(Rc::new(assessed)).clone())
    }

    /// If it is done, and the plugin was active in it.
    pub(super) fn early_study(&self, setup: &Setup) -> Option<&Rc<Finished>> {
        self.done
            .get(&self.planner.study(setup, !self.isolate).key)
            .filter(|study| is_active(study, &setup.plugins[0].name))
    }

    /// For the control, for several plugins together, and for a tier that sends no prompt.
    fn assess_briefly(&self, setup: &Setup, members: &[Member], known: &[Issue]) -> Settled<Assessment> {
        let main = |tuned| {
            if members.is_empty() { self.planner.control(setup, tuned) } else { self.planner.main(setup, tuned) }
        };
        let study = OnceCell::new();
        let checks = |trial: &Finished, control: &Trace| {
            let results = self.judge_with_stalls(setup, self.view(setup, members, trial, control))?;
            let is_doubtful = results.issues().any(|(_, issue)| issue.severity == Severity::Fail && !issue.is_certain);
            let ([member], true, false) = (members, is_doubtful, trial.planned.trial.tuned) else {
                let is_known = |issue: &Issue| known.iter().any(|other| other.key == issue.key);
                return Ok(results
                    .filter_map(|issue| Some(Issue { is_certain: issue.is_certain || is_known(&issue), ..issue })));
            };
            // Only the probed copy can show that the sandbox was behind an error.
            let probed = self.need(self.planner.study(setup, !self.isolate))?;
            let studied =
                [Member { study: study_of(Some(study.get_or_init(|| probed)), &member.entry.name), ..member.clone() }];
            self.judge_with_stalls(setup, self.view(setup, &studied, trial, control))
        };
        let confirmed = self.confirm(&Inquiry {
            first_pass: vec![main(!self.isolate)],
            replays: &|_| vec![main(false)],
            control_of: &|trial| Some(self.planner.control(setup, trial.tuned)),
            checks: &checks,
            ..Inquiry::PLAIN
        })?;
        Ok(Assessment::new(confirmed, study.get().cloned()))
    }

    pub(super) fn judge_with_stalls(&self, setup: &Setup, view: View) -> Settled<Results> {
        let dials_alone = matches!(view.members, [member] if view.visit().is_open() && view.visit().is_active(&member.entry.name))
            && view.dials_in_setup();
        let stalled = dials_alone.then(|| self.need(self.planner.stalled(setup, !self.isolate))).transpose()?;
        Ok(View { stalled: stalled.as_ref().map(|trial| &trial.seen), ..view }.judge())
    }

    fn assess_in_depth(&self, setup: &Setup, member: &Member) -> Settled<Assessment> {
        let (name, tuned) = (member.entry.name.as_str(), !self.isolate);
        let plain = match member.declared.allow.single_project {
            true => self.planner.untouched(setup, Steps::only([]), tuned),
            false => self.planner.two_projects(setup, tuned),
        };
        let study = self.planner.study(setup, tuned);
        let judge_untouched = |trial: &Finished, control: &Trace| {
            let members =
                [Member { study: study_of(self.done.get(&study.key).map(Rc::as_ref), name), ..member.clone() }];
            self.judge_in_both_projects(setup, &members, trial, control, &plain)
        };
        // What else goes wrong with a plugin that cannot load is not worth a replay.
        let cannot_load = |trial: &Finished, results: &Results| {
            trial.planned.key == plain.key && !is_active(trial, name) && has_certain_failure(results)
        };
        let checks = |trial: &Finished, control: &Trace| {
            if trial.is_untouched() {
                let results = judge_untouched(trial, control)?;
                let is_final = cannot_load(trial, &results);
                return Ok(
                    results.filter_map(|issue| Some(Issue { is_certain: issue.is_certain || is_final, ..issue }))
                );
            }
            if !is_active(trial, name) {
                let untouched = self.need(plain.clone())?;
                if cannot_load(&untouched, &judge_untouched(&untouched, control)?) {
                    return Ok(Results::default());
                }
            }
            let members = [Member { study: study_of(Some(trial), name), ..member.clone() }];
            let results = self.view(setup, &members, trial, control).judge();
            // The copy is loaded through the recorder, and so may be active where the tarball is not.
            let loads = self.done.get(&plain.key).is_none_or(|untouched| is_active(untouched, name));
            Ok(results.filter_map(|issue| Some(Issue { is_certain: issue.is_from_inside && loads, ..issue })))
        };
        let insists = |first: &[Tried]| match [0, 1].map(|index| is_active(&first[index].trial, name)) {
            _ if self.isolate => true,
            [false, false] => !has_certain_failure(&first[0].results),
            [is_plain_active, _] => !is_plain_active || noticed(&first[1].trial).is_none(),
        };
        let control_of = |trial: &Trial| {
            Some(self.planner.control_for(
                setup,
                if trial.tuned { &Steps::All } else { &trial.visits[0].steps },
                trial.tuned,
            ))
        };
        let confirmed = self.confirm(&Inquiry {
            first_pass: vec![plain.clone(), study.clone()],
            replays: &|first| self.replays(setup, first),
            control_of: &control_of,
            checks: &checks,
            insists: &insists,
            shares_host: false,
        })?;
        Ok(Assessment::new(confirmed, Some(self.need(study)?)))
    }

    /// First only the steps that led to what is in doubt, if those are known, and then all that the study took.
    fn replays(&self, setup: &Setup, first: &[Tried]) -> Vec<Planned> {
        let (plain, study) = (
            first.iter().find(|tried| tried.trial.is_untouched()),
            first.iter().find(|tried| !tried.trial.is_untouched()),
        );
        let noticed = study.and_then(|study| noticed(&study.trial));
        let plain_shows_all =
            first.iter().flat_map(Tried::doubts).all(|issue| plain.is_some_and(|plain| plain.results.has(issue)));
        let troubled = noticed.filter(|_| !plain_shows_all).map(troubled_steps).unwrap_or_default();
        let few = (plain_shows_all || !troubled.is_empty())
            .then(|| Steps::only(troubled.into_iter().chain([StepKind::Settle])));
        let all = noticed.map_or(Steps::All, |visit| Steps::Listed(visit.steps.clone()));
        few.into_iter().chain([all]).dedup().map(|steps| self.planner.untouched(setup, steps, false)).collect()
    }
}
