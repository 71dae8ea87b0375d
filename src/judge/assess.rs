//! Judges one set of plugins: first on a tuned host, and if that finds anything, again on an untuned one.

use std::rc::Rc;

use itertools::Itertools;

use super::{Finished, Judge};
use crate::checks::causes::{brief, normalised};
use crate::checks::{Issue, Judged, Member, SERVER_BOOT, Severity, View};
use crate::plan::Setup;
use crate::protocol::observation::{Ending, Observation, VisitSeen};
use crate::protocol::trial::Depth;

pub struct Assessment<'a> {
    pub judged: Vec<Judged>,
    /// The trial that the verdict rests on.
    pub trial: &'a Finished,
    pub control: &'a Finished,
    pub recorded: Option<&'a VisitSeen>,
}

impl<'a> Assessment<'a> {
    pub fn visit(&self) -> Option<&'a VisitSeen> {
        self.trial.seen.visits.first()
    }

    pub fn is_active(&self, plugin: &str) -> bool {
        self.visit().is_some_and(|it| it.setup.is_done() && it.is_active(plugin))
    }

    /// Whether another plugin on the same host could still be judged.
    pub fn leaves_host_usable(&self) -> bool {
        let ends_well = self.trial.seen.shutdown.as_ref().is_some_and(|it| it.exit.is_done());
        ends_well
            && self.visit().is_some_and(|it| {
                it.setup.is_done() && it.markers_loaded && it.prompt.as_ref().is_none_or(|it| it.ending.is_done())
            })
    }

    pub fn issues(&self) -> impl Iterator<Item = &Issue> {
        self.judged.iter().flat_map(|it| it.outcome.issues())
    }
}

/// Why nothing can be judged against this control.
fn control_problem(seen: &Observation, depth: Depth) -> Option<String> {
    if let Some(cause) = &seen.not_started {
        return Some(cause.clone());
    }
    let problem = match (&seen.crash, seen.visits.first()) {
        (Some(crash), _) => crash.how.clone(),
        (_, None) => "opened no project".to_owned(),
        (_, Some(visit)) => {
            let prompt = visit.prompt.as_ref().map(|it| &it.ending);
            let endings = [
                ("open a project", Some(&visit.setup)),
                ("answer a prompt", prompt),
                ("close its project", visit.cleanup.as_ref()),
            ];
            match endings.into_iter().find_map(|(what, ending)| Some((what, ending.filter(|it| !it.is_done())?))) {
                Some((what, Ending::Failed(error))) => format!("could not {what}: {}", brief(error)),
                Some((what, _)) => format!("did not {what} in time"),
                None if !visit.markers_loaded => "did not load the lab's own plugins; it may have rejected the configuration's `settings` or `template`".to_owned(),
                None if depth != Depth::Load && visit.model.requests == 0 => "sent the model nothing".to_owned(),
                None if seen.shutdown.as_ref().is_none_or(|it| !it.exit.is_done()) => "did not stop cleanly".to_owned(),
                None => return None,
            }
        }
    };
    Some(format!("with no plugin, OpenCode {problem}"))
}

fn failures(judged: Vec<Judged>) -> Vec<(&'static str, Issue)> {
    let all = judged.iter().flat_map(|it| it.outcome.issues().iter().map(|issue| (it.about.id, issue.clone())));
    all.filter(|(_, it)| it.severity == Severity::Fail).collect()
}

fn recorded_visit<'a>(trial: &'a Finished, index: usize, setup: &Setup) -> Option<&'a VisitSeen> {
    trial.seen.visits.get(index).filter(|it| it.is_active(&setup.plugins[0].name))
}

impl<'a> Judge<'a> {
    pub(super) fn members(&self, setup: &Setup) -> Vec<Member<'a>> {
        let member = |entry: &crate::protocol::trial::PluginEntry| Member {
            declared: &self.planner.manifest.plugin(&entry.name).declared,
            entry: entry.clone(),
            alone: None,
        };
        setup.plugins.iter().map(member).collect()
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
            members,
            seen: &trial.seen,
            control: &control.seen,
            visit_index: 0,
            recorded: None,
            second_project: None,
            earlier: Vec::new(),
        }
    }

    /// `known` are issues that have been confirmed elsewhere, and so need no confirming here.
    pub(super) fn assess(
        &self,
        setup: &Setup<'a>,
        members: &[Member<'a>],
        known: &[Issue],
    ) -> Option<Rc<Assessment<'a>>> {
        let key = self.planner.main(setup, true).key;
        if let Some(assessed) = self.assessed.borrow().get(&key) {
            return assessed.clone();
        }
        let assessed = self.assess_anew(setup, members, known).map(Rc::new);
        self.assessed.borrow_mut().insert(key, assessed.clone());
        assessed
    }

    fn assess_anew(&self, setup: &Setup<'a>, members: &[Member<'a>], known: &[Issue]) -> Option<Assessment<'a>> {
        if self.isolate {
            return self.confirm(setup, members, None);
        }
        let (trial, control) =
            self.need(self.planner.main(setup, true)).zip(self.need(self.planner.control(setup, true)))?;
        if control_problem(&control.seen, setup.depth).is_some() {
            return self.confirm(setup, members, None);
        }
        let mut view = self.view(setup, members, trial, control);
        let mut second = Vec::new();
        if setup.is_studied() {
            second = failures(View { visit_index: 1, ..view.clone() }.judge());
            view.recorded = Some(recorded_visit(trial, 1, setup));
        }
        let recorded = view.recorded.flatten().and_then(|_| recorded_visit(trial, 1, setup));
        let judged = View { second_project: setup.is_studied().then_some(&second), ..view }.judge();
        let first = Assessment { judged, trial, control, recorded };
        let is_settled = first.issues().all(|issue| known.iter().any(|it| it.key == issue.key))
            && (recorded.is_some() || !setup.is_studied());
        if is_settled { Some(first) } else { self.confirm(setup, members, Some(first)) }
    }

    fn confirm(
        &self,
        setup: &Setup<'a>,
        members: &[Member<'a>],
        first: Option<Assessment<'a>>,
    ) -> Option<Assessment<'a>> {
        let (trial, control) =
            self.need(self.planner.main(setup, false)).zip(self.need(self.planner.control(setup, false)))?;
        if let Some(cause) = control_problem(&control.seen, setup.depth).or(trial.seen.not_started.clone()) {
            self.lab_error(setup.host, cause.clone());
            return Some(Assessment {
                judged: vec![Judged { about: SERVER_BOOT, outcome: Issue::fail(cause).into() }],
                trial: control,
                control,
                recorded: None,
            });
        }
        let view = self.view(setup, members, trial, control);
        let alone = Assessment { judged: view.clone().judge(), trial, control, recorded: None };
        let is_confirmed = |issue: &Issue| alone.issues().any(|it| normalised(&it.key) == normalised(&issue.key));
        if !(setup.is_studied() && alone.is_active(&setup.plugins[0].name) && alone.leaves_host_usable()) {
            return Some(alone);
        }
        let doubtful = first.iter().flat_map(Assessment::issues).filter(|it| !is_confirmed(it)).collect_vec();
        let needs_second = (first.is_none() || !doubtful.is_empty()) && !members[0].declared.allow.single_project;
        let second = needs_second.then(|| self.need(self.planner.second_project(setup)));
        let recorded = match first.as_ref().and_then(|it| it.recorded) {
            Some(recorded) => Some(recorded),
            None => recorded_visit(self.need(self.planner.recording(setup))?, 0, setup),
        };
        let second = match second {
            Some(second) => failures(View { seen: &second?.seen, visit_index: 1, ..view.clone() }.judge()),
            None => Vec::new(),
        };
        let judged = View { recorded: Some(recorded), second_project: Some(&second), ..view }.judge();
        let confirmed = Assessment { judged, recorded, ..alone };
        if second.is_empty() {
            let lost = doubtful.iter().filter(|it| {
                it.severity == Severity::Fail && !confirmed.issues().any(|kept| kept.severity == Severity::Fail)
            });
            let note = |it: &&Issue| {
                format!(
                    "{} on {}: seen on the tuned host only, so not reported: {}",
                    setup.plugins[0].name, setup.host, it.message
                )
            };
            self.verdicts.borrow_mut().notes.extend(lost.map(note));
        }
        Some(confirmed)
    }
}
