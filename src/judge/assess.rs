//! Judges one set of plugins. A first pass runs on tuned hosts: the untouched tarball in two projects, and the probed copy
//! through every step. What that finds is confirmed with the untouched tarball on an untuned host.

use std::collections::BTreeSet;
use std::rc::Rc;

use itertools::Itertools;

use super::{Finished, Judge, Settled, control};
use crate::causes::display::normalised;
use crate::checks::{Issue, Judged, Member, Results, SERVER_BOOT, SecondProject, Severity, Study, View, registry};
use crate::host::{Generation, HostVersion};
use crate::plan::Setup;
use crate::protocol::inside::Gave;
use crate::protocol::observation::VisitSeen;
use crate::protocol::steps::{StepKind, Steps};
use crate::protocol::trial::{Depth, PluginEntry};

pub struct Assessment {
    pub judged: Vec<Judged>,
    /// The trial of the untouched tarball that the verdict rests on.
    pub trial: Rc<Finished>,
    pub control: Rc<Finished>,
    /// The trial of the probed copy, where there was one.
    pub study: Option<Rc<Finished>>,
    /// The trial of the probed copy beside a stand-in for its vendor, where there was one.
    pub vendor: Option<Rc<Finished>>,
    /// Why the lab could not make it.
    pub lab_error: Option<String>,
}

impl Assessment {
    fn new(results: Results, trial: &Rc<Finished>, control: &Rc<Finished>, study: Option<&Rc<Finished>>) -> Assessment {
        let (trial, control, study) = (trial.clone(), control.clone(), study.cloned());
        Assessment { judged: results.conclude(), trial, control, study, vendor: None, lab_error: None }
    }

    /// The one whose log tells of that check.
    pub fn trial_of(&self, judged: &Judged) -> &Rc<Finished> {
        let is_about_vendor = registry::VENDOR.iter().any(|check| check.about.id == judged.about.id);
        self.vendor.as_ref().filter(|_| is_about_vendor).unwrap_or(&self.trial)
    }

    pub fn visit(&self) -> Option<&VisitSeen> {
        self.trial.seen.visits.first()
    }

    pub fn is_active(&self, plugin: &str) -> bool {
        // From outside, a plugin whose first export failed looks like one whose last did.
        let has_no_hooks = |study: &Rc<Finished>| study.seen.inside.export_that_gave(Gave::Hooks).is_none();
        let has_error = self.visit().and_then(|visit| visit.states.get(plugin)?.error()).is_some();
        is_active(&self.trial, plugin) && !(has_error && self.study.as_ref().is_some_and(has_no_hooks))
    }

    pub fn leaves_host_usable(&self) -> bool {
        self.lab_error.is_none() && leaves_host_usable(&self.trial)
    }

    pub fn issues(&self) -> impl Iterator<Item = &Issue> {
        self.judged.iter().flat_map(|it| it.outcome.issues())
    }

    pub fn study_of(&self, plugin: &str) -> Study<'_> {
        study_of(self.study.as_ref(), plugin)
    }
}

pub(super) fn is_active(trial: &Finished, plugin: &str) -> bool {
    trial.seen.visits.first().is_some_and(|visit| visit.setup.is_done() && visit.is_active(plugin))
}

/// Whether another plugin on the same host could still be judged.
fn leaves_host_usable(trial: &Finished) -> bool {
    let ends_well = trial.seen.shutdown.as_ref().is_some_and(|it| it.exit.is_done());
    let is_answered = |visit: &VisitSeen| visit.prompt.as_ref().is_none_or(|it| it.ending.is_done());
    ends_well && trial.seen.visits.first().is_some_and(|it| it.setup.is_done() && it.markers_loaded && is_answered(it))
}

pub(super) fn study_of<'f>(study: Option<&'f Rc<Finished>>, plugin: &str) -> Study<'f> {
    match study {
        None => Study::NotPlanned,
        Some(study) if is_active(study, plugin) => Study::Seen(&study.seen.inside),
        Some(study) => Study::NotLoaded(&study.seen.inside),
    }
}

fn is_among(issue: &Issue, results: &Results) -> bool {
    // A lesser finding of the same cause, such as that the error was caught, does not confirm it.
    results
        .issues()
        .any(|(_, other)| other.severity >= issue.severity && normalised(&other.key) == normalised(&issue.key))
}

/// The least that a confirming trial runs: the wait for quiet, and whatever went wrong in `visit`.
pub(super) fn steps_to_confirm(visit: Option<&VisitSeen>) -> BTreeSet<StepKind> {
    visit.into_iter().flat_map(troubled_steps).chain([StepKind::Settle]).collect()
}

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
        control: &'v Finished,
    ) -> View<'v> {
        View {
            host: setup.host,
            depth: setup.depth,
            has_manifest: self.planner.manifest.origin.is_some(),
            is_strict: self.strict,
            members,
            seen: &trial.seen,
            control: &control.seen,
            is_lived_in: false,
            is_probed: trial.planned.trial.plugins().any(|plugin| plugin.probed),
            second_project: None,
            stalled: None,
        }
    }

    /// `known` are issues that have been confirmed elsewhere, and so need no confirming here.
    pub(super) fn assess(&self, setup: &Setup, members: &[Member], known: &[Issue]) -> Settled<Rc<Assessment>> {
        let key = self.planner.main(setup, true).key;
        if let Some(assessed) = self.assessed.borrow().get(&key) {
            return Ok(assessed.clone());
        }
        let assessed = match members {
            [member] if setup.depth == Depth::Full => self
                .assess_in_depth(setup, member)
                .and_then(|assessment| self.assess_with_vendor(setup, member, assessment))
                .map_err(|needs| if self.isolate { needs } else { needs.and_likely(self.foresee(setup, member)) })?,
            _ => self.assess_briefly(setup, members, known)?,
        };
        Ok(self.assessed.borrow_mut().entry(key).or_insert(Rc::new(assessed)).clone())
    }

    /// For the control, for several plugins together, and for a tier that sends no prompt.
    fn assess_briefly(&self, setup: &Setup, members: &[Member], known: &[Issue]) -> Settled<Assessment> {
        let pair = |tuned| {
            let control = self.planner.control(setup, tuned);
            self.need_all([if members.is_empty() { control.clone() } else { self.planner.main(setup, tuned) }, control])
        };
        let first_pass = (!self.isolate).then(|| pair(true)).transpose()?;
        let first_pass = first_pass.filter(|[_, control]| control::problem(&control.seen, setup.depth).is_none());
        if let Some([trial, control]) = &first_pass {
            let results = self.judge_briefly(setup, members, trial, control)?;
            let is_known = |issue: &Issue| issue.is_certain || known.iter().any(|other| other.key == issue.key);
            if results.issues().all(|(_, issue)| is_known(issue)) {
                return Ok(Assessment::new(results, trial, control, None));
            }
        }
        let [trial, control] = pair(false)?;
        if let Some(unusable) = unusable(setup, &trial, &control) {
            return Ok(unusable);
        }
        let results = self.judge_briefly(setup, members, &trial, &control)?;
        let is_doubtful = results.issues().any(|(_, issue)| issue.severity == Severity::Fail && !issue.is_certain);
        // Only the probed copy can show that the sandbox was behind an error.
        let study = (members.len() == 1 && is_doubtful).then(|| self.need(self.planner.study(setup, !self.isolate)));
        let study = study.transpose()?;
        let studied = |member| match &study {
            Some(study) => Member { study: study_of(Some(study), &setup.plugins[0].name), ..Member::clone(member) },
            None => Member::clone(member),
        };
        let members = members.iter().map(studied).collect_vec();
        let mut assessment =
            Assessment::new(self.judge_briefly(setup, &members, &trial, &control)?, &trial, &control, study.as_ref());
        if let Some([first, first_control]) = first_pass.as_ref().filter(|_| !members.is_empty()) {
            let checks = |tried: &Rc<Finished>| {
                let control = if tried.planned.trial.tuned { first_control } else { &control };
                Ok(self.view(setup, &members, tried, control).judge(registry::TRIAL).conclude())
            };
            assessment.judged = self.with_intermittent(assessment.judged, &[first], &trial, &checks)?;
        }
        Ok(assessment)
    }

    fn judge_briefly(
        &self,
        setup: &Setup,
        members: &[Member],
        trial: &Finished,
        control: &Finished,
    ) -> Settled<Results> {
        let view = self.view(setup, members, trial, control);
        let dials_alone = matches!(members, [member] if is_active(trial, &member.entry.name)) && view.dials_in_setup();
        let stalled = dials_alone.then(|| self.need(self.planner.stalled(setup, !self.isolate))).transpose()?;
        Ok(View { stalled: stalled.as_ref().map(|trial| &trial.seen), ..view }.judge(registry::TRIAL))
    }

    fn assess_in_depth(&self, setup: &Setup, member: &Member) -> Settled<Assessment> {
        let (name, tuned) = (member.entry.name.as_str(), !self.isolate);
        let plain = match member.declared.allow.single_project {
            true => self.planner.untouched(setup, Steps::only([]), tuned),
            false => self.planner.two_projects(setup, tuned),
        };
        let [plain, study, control] =
            self.need_all([plain, self.planner.study(setup, tuned), self.planner.control(setup, tuned)])?;
        let members = [Member { study: study_of(Some(&study), name), ..member.clone() }];
        let noticed = study.seen.visits.first().filter(|visit| visit.steps.contains(&StepKind::Settle));
        let every_step = noticed.map_or(Steps::All, |visit| Steps::Listed(visit.steps.clone()));
        if self.isolate || control::problem(&control.seen, setup.depth).is_some() {
            let (_, assessment) = self.confirm(setup, &members, &study, every_step, true)?;
            let earlier = if self.isolate { vec![plain, study.clone()] } else { Vec::new() };
            return self.look_for_intermittent(setup, &members, assessment, &earlier, &control);
        }

        let of_plain = self.judge_untouched(setup, &members, &plain, &control, &plain)?;
        let of_study = self.view(setup, &members, &study, &control).judge(registry::TRIAL).doubted();
        if !is_active(&plain, name)
            && !is_active(&study, name)
            && of_plain.issues().any(|(_, issue)| issue.is_certain && issue.severity == Severity::Fail)
        {
            return Ok(Assessment::new(of_plain, &plain, &control, Some(&study)));
        }
        let first = of_plain.clone().and(of_study);
        let doubtful = first.issues().filter(|(_, issue)| !issue.is_certain).map(|(_, issue)| issue).collect_vec();
        if doubtful.is_empty() && noticed.is_some() && is_active(&plain, name) {
            return Ok(Assessment::new(first, &plain, &control, Some(&study)));
        }

        let tidy_alone = self.view(setup, &members, &plain, &control).judge(registry::TRIAL);
        let needs_second = doubtful.iter().any(|issue| is_among(issue, &of_plain) && !is_among(issue, &tidy_alone));
        let plain_shows_all = doubtful.iter().all(|issue| is_among(issue, &of_plain));
        let few_steps = steps_to_confirm(noticed.filter(|_| !plain_shows_all));
        let has_lead = few_steps.len() > 1 || plain_shows_all;
        let mut earlier = vec![plain.clone(), study.clone()];
        if noticed.is_some() && has_lead && is_active(&plain, name) {
            let (results, assessment) =
                self.confirm(setup, &members, &study, Steps::Listed(few_steps), needs_second)?;
            if assessment.lab_error.is_none() && doubtful.iter().all(|issue| is_among(issue, &results)) {
                return Ok(Assessment { judged: first.settled().and(results).conclude(), ..assessment });
            }
            earlier.extend(assessment.lab_error.is_none().then_some(assessment.trial));
        }
        // What the first project alone does not show again may have come from the second.
        let needs_second =
            doubtful.iter().any(|issue| is_among(issue, &of_plain)) && (needs_second || noticed.is_some());
        let (_, assessment) = self.confirm(setup, &members, &study, every_step, needs_second)?;
        self.look_for_intermittent(setup, &members, assessment, &earlier, &control)
    }

    /// `earlier` are the trials before that of the assessment, and `first_control` is the control of the tuned ones.
    fn look_for_intermittent(
        &self,
        setup: &Setup,
        members: &[Member],
        assessment: Assessment,
        earlier: &[Rc<Finished>],
        first_control: &Finished,
    ) -> Settled<Assessment> {
        if assessment.lab_error.is_some() {
            return Ok(assessment);
        }
        let (trial, name) = (&assessment.trial, &members[0].entry.name);
        let checks = |tried: &Rc<Finished>| {
            let control = if tried.planned.trial.tuned { first_control } else { &assessment.control };
            let view = self.view(setup, members, tried, control);
            let in_second = (tried.seen.visits.len() > 1).then(|| View { is_lived_in: true, ..view.clone() });
            let mut results = view.judge(registry::TRIAL);
            // A failure there that has been confirmed is the second project's, and has its finding.
            if let Some(second) = in_second.map(|second| second.judge(registry::TRIAL))
                && !assessment.issues().any(|known| second.issues().any(|(_, issue)| issue.key == known.key))
            {
                results = results.and(second);
            }
            Ok(results.conclude())
        };
        let mut judged = assessment.judged.clone();
        if !is_active(trial, name) && earlier.iter().any(|other| is_active(other, name)) {
            for failed in judged.iter_mut().filter(|judged| judged.fails()) {
                *failed = self.if_it_varies(failed, trial, &checks)?.unwrap_or(failed.clone());
            }
        }
        let judged = self.with_intermittent(judged, &earlier.iter().collect_vec(), trial, &checks)?;
        Ok(Assessment { judged, ..assessment })
    }

    /// The untouched tarball on an untuned host. Unless `again_in_two_projects`, the first pass stands for those.
    fn confirm(
        &self,
        setup: &Setup,
        members: &[Member],
        study: &Rc<Finished>,
        steps: Steps,
        again_in_two_projects: bool,
    ) -> Settled<(Results, Assessment)> {
        let is_single = members[0].declared.allow.single_project;
        let two_projects = (!is_single).then(|| self.planner.two_projects(setup, !again_in_two_projects));
        let control = self.planner.control_for(setup, &steps, false);
        let [trial, control] = self
            .need_all([self.planner.untouched(setup, steps, false), control])
            .map_err(|needs| needs.and_likely(two_projects.clone()))?;
        if let Some(unusable) = unusable(setup, &trial, &control) {
            return Ok((Results::default(), unusable));
        }
        let second =
            match two_projects.filter(|_| leaves_host_usable(&trial) && is_active(&trial, &members[0].entry.name)) {
                Some(planned) => self.need(planned)?,
                None => trial.clone(),
            };
        let results = self.judge_untouched(setup, members, &trial, &control, &second)?;
        Ok((results.clone(), Assessment::new(results, &trial, &control, Some(study))))
    }

    /// With the further trials that its own observation calls for. `second` has the lived-in project, if any does.
    fn judge_untouched(
        &self,
        setup: &Setup,
        members: &[Member],
        trial: &Finished,
        control: &Finished,
        second: &Rc<Finished>,
    ) -> Settled<Results> {
        let view = self.view(setup, members, trial, control);
        let (name, alone) = (&members[0].entry.name, view.judge(registry::TRIAL));
        let is_answered = view.visit().prompt.as_ref().is_some_and(|prompt| prompt.ending.is_done());
        if !is_active(trial, name) || !is_answered {
            return Ok(alone);
        }
        let stalled =
            view.dials_in_setup().then(|| self.need(self.planner.stalled(setup, !self.isolate))).transpose()?;

        let failures_in = |trial: &Finished| {
            let results =
                View { is_lived_in: true, ..self.view(setup, members, trial, control) }.judge(registry::TRIAL);
            let is_new =
                |id: &str| alone.issues().all(|(known, issue)| known != id || issue.severity != Severity::Fail);
            results
                .issues()
                .filter(|(id, issue)| issue.severity == Severity::Fail && is_new(id))
                .map(|(_, issue)| issue.clone())
                .collect_vec()
        };
        let is_shared = second.planned.trial.visits.len() > 1;
        let mut beside_another = if is_shared { failures_in(second) } else { Vec::new() };
        // Only a trial of that project by itself tells its own faults from those of being the second.
        let needs_own_trial =
            members[0].declared.allow.single_project || !beside_another.is_empty() && !second.planned.trial.tuned;
        let own_trial = needs_own_trial.then(|| self.need(self.planner.lived_in(setup))).transpose()?;
        let by_itself = own_trial.as_deref().map(failures_in).unwrap_or_default();
        beside_another.retain(|_| by_itself.is_empty());
        let lived_in = if is_shared { Some(second) } else { own_trial.as_ref() };
        let second_project = lived_in.map(|trial| SecondProject { seen: &trial.seen, beside_another, by_itself });
        Ok(View { second_project, stalled: stalled.as_ref().map(|trial| &trial.seen), ..view }.judge(registry::TRIAL))
    }
}

/// The assessment of a trial that the lab could not make, or that has no sound control.
fn unusable(setup: &Setup, trial: &Finished, control: &Rc<Finished>) -> Option<Assessment> {
    let cause = control::problem(&control.seen, setup.depth).or(trial.seen.not_started.clone())?;
    let judged = vec![Judged { about: SERVER_BOOT, outcome: Issue::fail(&cause).into() }];
    Some(Assessment { judged, lab_error: Some(cause), ..Assessment::new(Results::default(), control, control, None) })
}
